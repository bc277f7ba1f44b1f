//! burn's Adam optimizer: dense updates for layers, and sparse updates for embedding tables.

use burn::optim::{Adam, AdamConfig, AdamState, AdaptiveMomentumState, Optimizer};
use burn::tensor::{Gradients, Tensor};

use super::{Layer, RowMatrix, require_gradient};

fn create_adam() -> Adam {
    AdamConfig::new()
        .with_beta_2(0.99)
        // A loss that is a mean over many pairs gives one row a gradient below the default epsilon.
        .with_epsilon(1e-10)
        .build()
}

/// A layer with the Adam state of each of its weights.
pub struct LayerOptimizer<L> {
    pub layer: L,
    states: Vec<Option<AdamState<2>>>,
}

impl<L: Layer> LayerOptimizer<L> {
    pub fn new(mut layer: L) -> Self {
        Self {
            states: vec![None; layer.weights_mut().len()],
            layer,
        }
    }

    /// Returns a copy of the layer whose weights require gradients, for one forward pass.
    pub fn track_gradients(&self) -> L {
        let mut tracked_layer = self.layer.clone();
        for weight in tracked_layer.weights_mut() {
            weight.0 = require_gradient(weight.to_tensor());
        }
        tracked_layer
    }

    /// Takes one Adam step. `tracked_layer` is the copy that the loss was computed with.
    pub fn apply_gradients(
        &mut self,
        tracked_layer: L,
        gradients: &mut Gradients,
        learning_rate: f64,
    ) {
        self.apply_adjusted_gradients(tracked_layer, gradients, learning_rate, |_, _, gradient| {
            gradient
        });
    }

    /// Takes one Adam step on the gradients that `adjust_gradient` returns. Its arguments are a
    /// weight's index, value and gradient.
    pub fn apply_adjusted_gradients(
        &mut self,
        mut tracked_layer: L,
        gradients: &mut Gradients,
        learning_rate: f64,
        adjust_gradient: impl Fn(usize, Tensor<2>, Tensor<2>) -> Tensor<2>,
    ) {
        let weights = self.layer.weights_mut().into_iter();
        for (index, (weight, tracked)) in weights.zip(tracked_layer.weights_mut()).enumerate() {
            if let Some(gradient) = tracked.0.grad_remove(gradients) {
                let gradient = adjust_gradient(index, weight.to_tensor(), gradient);
                let state = &mut self.states[index];
                (weight.0, *state) =
                    create_adam().step(learning_rate, weight.to_tensor(), gradient, state.take());
            }
        }
    }
}

/// Embeddings with their Adam state. A step updates only the rows that its batch uses.
pub struct EmbeddingTable {
    pub embeddings: RowMatrix,
    first_moments: RowMatrix,
    second_moments: RowMatrix,
    step_count: usize,
}

/// The distinct rows of an [`EmbeddingTable`] that one batch uses.
pub struct GatheredRows {
    table_rows: Vec<usize>,
    /// A leaf tensor with one row for each of `table_rows`.
    pub embeddings: Tensor<2>,
}

impl EmbeddingTable {
    pub fn new(embeddings: RowMatrix) -> Self {
        let create_moments = || RowMatrix::zeros(embeddings.row_count(), embeddings.column_count());
        Self {
            first_moments: create_moments(),
            second_moments: create_moments(),
            embeddings,
            step_count: 0,
        }
    }

    /// Gathers each distinct row of `row_indices`, and rewrites the indices to refer to the
    /// gathered tensor instead of the table.
    pub fn gather_batch<'a>(
        &self,
        row_indices: impl IntoIterator<Item = &'a mut u32>,
    ) -> GatheredRows {
        // For each table row, its 1-based position in `table_rows`, or 0 if it is not gathered.
        let mut positions = vec![0u32; self.embeddings.row_count()];
        let mut table_rows = Vec::new();
        for row_index in row_indices {
            let position = &mut positions[*row_index as usize];
            if *position == 0 {
                table_rows.push(*row_index as usize);
                *position = table_rows.len() as u32;
            }
            *row_index = *position - 1;
        }
        GatheredRows {
            embeddings: require_gradient(self.embeddings.gather_rows(table_rows.iter().copied())),
            table_rows,
        }
    }

    /// Takes one Adam step on the `gathered` rows.
    pub fn apply_gradients(
        &mut self,
        gathered: GatheredRows,
        gradients: &mut Gradients,
        learning_rate: f64,
    ) {
        let Some(gradient) = gathered.embeddings.grad_remove(gradients) else {
            return;
        };
        let rows = &gathered.table_rows;
        let state = AdamState::new(AdaptiveMomentumState::new(
            self.step_count,
            self.first_moments.gather_rows(rows.iter().copied()),
            self.second_moments.gather_rows(rows.iter().copied()),
        ));
        let embeddings = gathered.embeddings.without_autodiff();
        let (embeddings, state) =
            create_adam().step(learning_rate, embeddings, gradient, Some(state));
        self.embeddings.scatter_rows(rows, embeddings);
        if let Some(AdamState { momentum }) = state {
            self.first_moments.scatter_rows(rows, momentum.moment_1);
            self.second_moments.scatter_rows(rows, momentum.moment_2);
        }
        self.step_count += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::super::{assert_close, create_column};
    use super::*;

    #[test]
    fn sparse_step_updates_only_the_gathered_rows() {
        let mut table = EmbeddingTable::new(create_column([1.0, 2.0, 3.0]).into());
        let mut row_indices = [2, 0, 2];
        let gathered = table.gather_batch(&mut row_indices);
        assert_eq!(row_indices, [0, 1, 0]);
        let loss = (gathered.embeddings.clone() * create_column([5.0, -0.1])).sum();
        table.apply_gradients(gathered, &mut loss.backward(), 0.25);
        // Adam's first step is the learning rate times the negated sign of the gradient.
        assert_close(table.embeddings.into_tensor(), &[1.25, 2.0, 2.75]);
    }
}
