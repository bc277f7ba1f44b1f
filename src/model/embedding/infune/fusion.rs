//! The information fusion component (section 4.1): unified embeddings, encoders and decoders.

use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::comparison::EvidenceKind;
use crate::model::neural::{Layer, Perceptron, RowMatrix, Weight, normalize_rows};

/// The number of accounts in one forward pass at inference.
const INFERENCE_BATCH_SIZE: usize = 2048;

/// Equation 13: the mean squared error between `cosines`, truncated at 0, and `labels`.
pub fn compute_squared_error(cosines: Tensor<2>, labels: Tensor<2>) -> Tensor<1> {
    let truncated = relu(cosines.clone());
    // A straight-through estimator, with value 0. Without it, a positive pair whose cosine is
    // negative would get no gradient.
    let straight_through =
        (cosines.clone() - cosines.detach()) * (truncated.clone().detach().equal_elem(0.0).float());
    (truncated + straight_through - labels).square().mean()
}

/// The feature-specific encoder of one kind of evidence (equation 2), shared by both networks.
#[derive(Clone, Serialize, Deserialize)]
pub struct FeatureEncoder {
    pub kind: EvidenceKind,
    encoder: Perceptron,
    /// The transformation φ of equation 8, for structure only. It maps an account's embedding as
    /// the start of a directed edge to its embedding as the end of one.
    edge_transform: Option<Perceptron>,
}

impl FeatureEncoder {
    pub fn new(
        kind: EvidenceKind,
        dimension: usize,
        hidden_size: usize,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let mut create_perceptron = || Perceptron::new(dimension, hidden_size, dimension, rng);
        Self {
            kind,
            encoder: create_perceptron(),
            edge_transform: (kind == EvidenceKind::Structure).then(create_perceptron),
        }
    }

    /// Returns each account's unit vectors as the decoder's left and right argument. The inner
    /// product of a left and a right vector is the reconstructed similarity before truncation.
    pub fn forward(&self, unified_embeddings: Tensor<2>) -> [Tensor<2>; 2] {
        let feature_embeddings = self.encoder.forward(unified_embeddings);
        let left = normalize_rows(feature_embeddings.clone());
        let right = match &self.edge_transform {
            Some(transform) => normalize_rows(transform.forward(feature_embeddings)),
            None => left.clone(),
        };
        [left, right]
    }
}

impl Layer for FeatureEncoder {
    fn weights_mut(&mut self) -> Vec<&mut Weight> {
        [&mut self.encoder]
            .into_iter()
            .chain(&mut self.edge_transform)
            .flat_map(Layer::weights_mut)
            .collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FusionWeights {
    pub unified_embeddings: RowMatrix,
    /// For each joint index, its row of `unified_embeddings`.
    pub embedding_rows: Vec<u32>,
    pub feature_encoders: Vec<FeatureEncoder>,
    /// The encoders into the common latent space: the source network's, then the target network's.
    pub common_space_encoders: Vec<Perceptron>,
}

impl FusionWeights {
    pub fn gather_unified_embeddings(&self, joint_indices: &[usize]) -> Tensor<2> {
        let rows = joint_indices
            .iter()
            .map(|&index| self.embedding_rows[index] as usize);
        self.unified_embeddings.gather_rows(rows)
    }

    /// Equation 10, scaled to unit length. All `joint_indices` belong to `side`, which is 0 for the
    /// source network and 1 for the target network.
    pub fn compute_node_embeddings(
        &self,
        side: usize,
        joint_indices: impl Iterator<Item = usize>,
    ) -> RowMatrix {
        let encoder = &self.common_space_encoders[side];
        let mut node_embeddings = RowMatrix::zeros(0, self.unified_embeddings.column_count());
        for batch in Vec::from_iter(joint_indices).chunks(INFERENCE_BATCH_SIZE) {
            let encoded = encoder.forward(self.gather_unified_embeddings(batch));
            node_embeddings.append_rows(normalize_rows(encoded).into());
        }
        node_embeddings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::neural::{
        Linear, assert_close, create_column, create_matrix, require_gradient,
    };

    #[test]
    fn loss_truncates_negative_cosines_and_keeps_the_gradient_of_a_positive_pair() {
        let cosines = require_gradient(create_column([0.5, -0.3, -0.3, 0.2]));
        let loss = compute_squared_error(cosines.clone(), create_column([1.0, 1.0, 0.0, 0.0]));
        assert_close(loss.clone(), &[(0.25 + 1.0 + 0.0 + 0.04) / 4.0]);
        assert_close(
            cosines.grad(&loss.backward()).unwrap(),
            &[-0.25, -0.5, 0.0, 0.1],
        );
    }

    #[test]
    fn edge_transform_makes_the_decoder_asymmetric() {
        const IDENTITY: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
        let create_perceptron = |output_weights: &[f32]| Perceptron {
            hidden: Linear::from_values(&IDENTITY, &[0.0; 2]),
            output: Linear::from_values(output_weights, &[0.0; 2]),
        };
        let decode_all_pairs = |edge_transform| {
            let encoder = FeatureEncoder {
                kind: EvidenceKind::Structure,
                encoder: create_perceptron(&IDENTITY),
                edge_transform,
            };
            let [left, right] = encoder.forward(create_matrix(IDENTITY.into(), 2));
            left.matmul(right.transpose())
        };
        assert_close(decode_all_pairs(None), &IDENTITY);
        // φ rotates by 90 degrees, which gives an edge from account 1 to account 0 only.
        assert_close(
            decode_all_pairs(Some(create_perceptron(&[0.0, 1.0, -1.0, 0.0]))),
            &[0.0, -1.0, 1.0, 0.0],
        );
    }
}
