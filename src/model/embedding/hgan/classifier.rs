//! Batch normalization, and the multi-layer perceptron that scores a pair of users (section 4.3).

use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::model::neural::{Layer, Linear, Weight, compute_cosines, create_matrix};

/// Scales cosines to about the unit variance that Glorot initialization assumes.
const COSINE_GAIN: f32 = 3.0;

/// The statistics of each coordinate of each slot, over the users that have the slot.
pub struct BatchStatistics {
    mean: Tensor<3>,
    inverse_deviation: Tensor<3>,
}

impl BatchStatistics {
    /// `slot_vectors` and `presence` have one row for each user and slot.
    pub fn new(slot_vectors: Tensor<2>, presence: Tensor<2>, slot_count: usize) -> Self {
        let vectors = group_by_user(slot_vectors, slot_count);
        let presence = group_by_user(presence, slot_count);
        let weights = presence.clone() / presence.sum_dim(0).clamp_min(1.0);
        let mean = (vectors.clone() * weights.clone()).sum_dim(0);
        let variance = ((vectors - mean.clone()).square() * weights).sum_dim(0);
        Self {
            mean,
            inverse_deviation: (variance + 1e-9).sqrt().recip(),
        }
    }

    /// Standardizes `slot_vectors`, and concatenates them into one row for each user.
    pub fn normalize_vectors(&self, slot_vectors: Tensor<2>) -> Tensor<2> {
        let vectors = group_by_user(slot_vectors, self.mean.dims()[1]);
        ((vectors - self.mean.clone()) * self.inverse_deviation.clone()).flatten(1, 2)
    }
}

/// Reshapes `[users × slots, columns]` to `[users, slots, columns]`.
fn group_by_user(slot_rows: Tensor<2>, slot_count: usize) -> Tensor<3> {
    let [row_count, column_count] = slot_rows.dims();
    slot_rows.reshape([row_count / slot_count, slot_count, column_count])
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PairClassifier {
    /// The learned scale of batch normalization.
    scale: Weight,
    /// The learned shift of batch normalization.
    shift: Weight,
    /// Two hidden layers, then the output layer.
    layers: Vec<Linear>,
}

impl PairClassifier {
    pub fn new(
        slot_count: usize,
        dimension: usize,
        hidden_size: usize,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let vector_length = slot_count * dimension;
        let create_constant =
            |value| Weight(create_matrix(vec![value; vector_length], vector_length));
        let layer_sizes = [slot_count * 2, hidden_size, hidden_size, 1];
        Self {
            scale: create_constant(1.0),
            shift: create_constant(0.0),
            layers: layer_sizes
                .array_windows()
                .map(|&[input_size, output_size]| Linear::new(input_size, output_size, rng))
                .collect(),
        }
    }

    /// Returns the logit of each pair of normalized user vectors. `slot_mask` has one row for each
    /// pair and slot: 1 to use the slot, 0 to ignore it.
    pub fn forward(
        &self,
        source_vectors: Tensor<2>,
        target_vectors: Tensor<2>,
        slot_mask: Tensor<2>,
    ) -> Tensor<2> {
        let pair_count = source_vectors.dims()[0] as i64;
        let total_slots = slot_mask.dims()[0] as i64;
        let [source_slots, target_slots] = [source_vectors, target_vectors].map(|vectors| {
            (vectors * self.scale.to_tensor() + self.shift.to_tensor()).reshape([total_slots, -1])
        });
        // The inputs are each slot's cosine and presence flag. On the raw coordinates, the
        // perceptron overfits a few hundred anchors.
        let cosines = compute_cosines(source_slots, target_slots) * COSINE_GAIN;
        let inputs = Tensor::cat(vec![cosines, slot_mask.clone()], 1);
        let inputs = (inputs * slot_mask).reshape([pair_count, -1]);
        let activations = self.layers[..2]
            .iter()
            .fold(inputs, |input, layer| relu(layer.forward(input)));
        self.layers[2].forward(activations)
    }
}

impl Layer for PairClassifier {
    fn weights_mut(&mut self) -> Vec<&mut Weight> {
        let mut weights = vec![&mut self.scale, &mut self.shift];
        weights.extend(self.layers.weights_mut());
        weights
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::neural::{assert_close, create_column};

    #[test]
    fn batch_statistics_count_only_the_users_that_have_a_slot() {
        let vectors = create_column([1.0, 5.0, 0.0, 3.0, 0.0, 0.0, 0.0, 9.0, 0.0]);
        let presence = create_column([1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
        let statistics = BatchStatistics::new(vectors.clone(), presence.clone(), 3);
        assert_close(
            statistics.normalize_vectors(vectors) * presence.reshape([3, 3]),
            &[-1.0, -1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0],
        );
    }

    #[test]
    fn classifier_matches_worked_values_and_ignores_a_masked_slot() {
        let classifier = PairClassifier {
            scale: Weight(create_matrix(vec![1.0, 2.0], 2)),
            shift: Weight(create_matrix(vec![0.0, 0.0], 2)),
            layers: vec![
                Linear::from_values(&[1.0, -1.0, 0.5, 0.0], &[0.0, 1.0]),
                Linear::from_values(&[2.0, 7.0], &[-1.0]),
                Linear::from_values(&[0.5], &[0.25]),
            ],
        };
        let source_vectors = create_matrix(vec![3.0, 2.0, 3.0, 2.0], 2);
        let target_vectors = create_matrix(vec![1.0, 0.0, 1.0, 0.0], 2);
        // The cosine is 0.6, so the first layer gives [2.3, 0]. With the slot masked, [0, 1].
        assert_close(
            classifier.forward(source_vectors, target_vectors, create_column([1.0, 0.0])),
            &[2.05, 3.25],
        );
    }
}
