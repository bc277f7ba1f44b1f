//! Losses on the inner products of sampled pairs of rows.

use burn::tensor::Tensor;
use rayon::prelude::*;

use super::{RowMatrix, add_scaled, create_column, dot, read_values, require_gradient};

/// Labeled pairs of row indices.
#[derive(Default)]
pub struct PairBatch {
    /// The left and the right row index of each pair.
    pub pairs: Vec<[u32; 2]>,
    /// The ground truth similarity of each pair, in [0, 1].
    pub labels: Vec<f32>,
}

impl PairBatch {
    pub fn push(&mut self, left: usize, right: usize, label: f32) {
        self.pairs.push([left as u32, right as u32]);
        self.labels.push(label);
    }

    pub fn indices_mut(&mut self) -> &mut [u32] {
        self.pairs.as_flattened_mut()
    }
}

pub struct SampledLoss {
    pub value: f32,
    /// A scalar that has the gradient of the loss, but not its value. Call `backward` on this.
    pub surrogate: Tensor<1>,
}

/// Applies `loss_function` to the inner products and the labels of the pairs in `batch`, which
/// index the rows of `left` and `right`.
///
/// burn has no sampled matrix product, and gathering both rows of each pair would cost more than
/// the encoders. So the products and their gradients are computed outside burn.
pub fn compute_sampled_loss(
    left: Tensor<2>,
    right: Tensor<2>,
    batch: &PairBatch,
    loss_function: impl FnOnce(Tensor<2>, Tensor<2>) -> Tensor<1>,
) -> SampledLoss {
    let operands = [RowMatrix::from(left.clone()), right.clone().into()];
    let get_row = |pair: &[u32; 2], operand: usize| operands[operand].row(pair[operand] as usize);
    let products: Vec<f32> = batch
        .pairs
        .par_iter()
        .map(|pair| dot(get_row(pair, 0), get_row(pair, 1)))
        .collect();
    let products = require_gradient(create_column(products));
    let labels = create_column(batch.labels.iter().copied());
    let loss = loss_function(products.clone(), labels);
    let derivatives = products
        .grad(&loss.backward())
        .map_or(Vec::new(), read_values);
    let compute_gradient = |operand: usize| {
        let rows = &operands[operand];
        let mut gradient = RowMatrix::zeros(rows.row_count(), rows.column_count());
        for (pair, &derivative) in batch.pairs.iter().zip(&derivatives) {
            if derivative != 0.0 {
                let gradient_row = gradient.row_mut(pair[operand] as usize);
                add_scaled(gradient_row, derivative, get_row(pair, 1 - operand));
            }
        }
        gradient.into_tensor()
    };
    let (left_gradient, right_gradient) =
        rayon::join(|| compute_gradient(0), || compute_gradient(1));
    SampledLoss {
        value: read_values(loss)[0],
        surrogate: (left * left_gradient + right * right_gradient).sum(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::{assert_close, create_matrix};
    use super::*;

    #[test]
    fn surrogate_has_the_gradient_of_the_loss() {
        let rows = require_gradient(create_matrix(vec![1.0, 2.0, 3.0, -1.0, 0.5, 0.0], 2));
        let mut batch = PairBatch::default();
        batch.push(0, 1, 0.0);
        batch.push(0, 2, 1.0);
        let loss = compute_sampled_loss(rows.clone(), rows.clone(), &batch, |products, labels| {
            (products - labels).square().sum()
        });
        // The residuals are 1 and -0.5, so the derivatives by the products are 2 and -1.
        assert_eq!(loss.value, 1.25);
        assert_close(
            rows.grad(&loss.surrogate.backward()).unwrap(),
            &[5.5, -2.0, 2.0, 4.0, -1.0, -2.0],
        );
    }
}
