//! The category-level, expression-level and user-level attention layers (section 4.2), which
//! aggregate a user's nodes into the user's vector.

use burn::tensor::{IndexingUpdateOp, Tensor};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::graph::GraphBatch;
use crate::comparison::EvidenceKind;
use crate::model::neural::{
    Layer, Linear, RowMatrix, Weight, create_column, create_index_tensor, tanh,
};

const EXPRESSION_COUNT: usize = EvidenceKind::ALL.len();
/// Attention coefficients are clamped to this magnitude, so that their exponentials stay finite.
const MAX_COEFFICIENT: f32 = 20.0;

/// Each attention vector is the half of the paper's `a` that multiplies the child node. The half
/// that multiplies the parent adds the same term for every child, and cancels in the softmax.
#[derive(Clone, Serialize, Deserialize)]
pub struct AttentionLayers {
    /// The expression node of each slot.
    slot_expressions: Vec<EvidenceKind>,
    /// One attention vector, as a column, for all categories.
    category_level: Weight,
    /// One attention vector, as a row, for each slot.
    expression_level: Weight,
    /// One attention vector, as a row, for each slot.
    user_level: Weight,
    /// Maps a first-order proximity embedding to its structural embedding node (equation 6).
    structural_transform: Linear,
}

pub struct AttentionOutput {
    /// One row for each user and slot. A user's vector is the concatenation of its rows.
    pub slot_vectors: Tensor<2>,
    /// The attention weight of each feature node within its category. `None` if there is no node.
    pub feature_weights: Option<Tensor<2>>,
    /// For each user and slot, the attention weight of the slot within its expression.
    pub slot_weights: Tensor<2>,
    /// For each user and expression, the attention weight of the expression.
    pub expression_weights: Tensor<2>,
}

impl AttentionLayers {
    pub fn new(
        dimension: usize,
        slot_expressions: Vec<EvidenceKind>,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        Self {
            category_level: RowMatrix::zeros(dimension, 1).into(),
            expression_level: RowMatrix::zeros(slot_expressions.len(), dimension).into(),
            user_level: RowMatrix::zeros(slot_expressions.len(), dimension).into(),
            structural_transform: Linear::new(dimension, dimension, rng),
            slot_expressions,
        }
    }

    /// `feature_embeddings` and `structural_embeddings` have one row for each such node of `batch`,
    /// and are `None` if it has no such node.
    pub fn forward(
        &self,
        batch: &GraphBatch,
        feature_embeddings: Option<Tensor<2>>,
        structural_embeddings: Option<Tensor<2>>,
    ) -> AttentionOutput {
        let [slot_count, dimension] = self.user_level.0.dims();
        let total_slots = batch.user_count * slot_count;
        let total_expressions = batch.user_count * EXPRESSION_COUNT;

        // Category level: from the leaf nodes to one vector for each slot.
        let mut vectors = RowMatrix::zeros(total_slots, dimension).into_tensor();
        let feature_weights = feature_embeddings.map(|embeddings| {
            // Anchors are too few to learn the specificity of each feature, so TF-IDF supplies it.
            let log_tf_idf = create_column(batch.tf_idf_weights.iter().map(|weight| weight.ln()));
            let coefficients =
                embeddings.clone().matmul(self.category_level.to_tensor()) + log_tf_idf;
            let slots = &batch.feature_nodes.slots;
            let weights = normalize_by_parent(exponentiate(coefficients), slots, total_slots);
            let weighted_embeddings = embeddings * weights.clone();
            vectors = tanh(sum_by_parent(weighted_embeddings, slots, total_slots));
            weights
        });
        if let Some(embeddings) = structural_embeddings {
            let nodes = tanh(self.structural_transform.forward(embeddings));
            vectors = vectors + sum_by_parent(nodes, &batch.structural_nodes.slots, total_slots);
        }

        // Expression level: a softmax over the slots of each expression.
        let compute_coefficients = |vectors: &Tensor<2>, attention_vectors: &Weight| {
            let shape = [batch.user_count, slot_count, dimension];
            (vectors.clone().reshape(shape) * attention_vectors.to_tensor().unsqueeze())
                .sum_dim(2)
                .reshape([total_slots, 1])
        };
        let slot_presence = create_column(batch.presence.clone());
        let slot_parents = Vec::from_iter((0..total_slots).map(|index| {
            let expression = self.slot_expressions[index % slot_count];
            EXPRESSION_COUNT * (index / slot_count) + expression as usize
        }));
        let coefficients = compute_coefficients(&vectors, &self.expression_level);
        let slot_weights = normalize_by_parent(
            exponentiate(coefficients) * slot_presence.clone(),
            &slot_parents,
            total_expressions,
        );
        let vectors = tanh(vectors * slot_weights.clone());

        // User level: a softmax over the expressions of each user.
        let expression_presence =
            sum_by_parent(slot_presence, &slot_parents, total_expressions).clamp_max(1.0);
        let coefficients = sum_by_parent(
            compute_coefficients(&vectors, &self.user_level),
            &slot_parents,
            total_expressions,
        );
        let expression_weights = normalize_by_parent(
            exponentiate(coefficients) * expression_presence,
            &Vec::from_iter((0..total_expressions).map(|index| index / EXPRESSION_COUNT)),
            batch.user_count,
        );
        let parent_weights = expression_weights
            .clone()
            .select(0, create_index_tensor(slot_parents));
        AttentionOutput {
            slot_vectors: tanh(vectors * parent_weights),
            feature_weights,
            slot_weights,
            expression_weights,
        }
    }
}

/// Returns the numerators of a softmax over `coefficients`.
fn exponentiate(coefficients: Tensor<2>) -> Tensor<2> {
    coefficients.clamp(-MAX_COEFFICIENT, MAX_COEFFICIENT).exp()
}

/// Returns one row for each parent: the sum of its rows of `children`. `parents` has the parent
/// index of each child.
fn sum_by_parent(children: Tensor<2>, parents: &[usize], parent_count: usize) -> Tensor<2> {
    let zeros = RowMatrix::zeros(parent_count, children.dims()[1]).into_tensor();
    let indices = create_index_tensor(parents.iter().copied());
    zeros.select_assign(0, indices, children, IndexingUpdateOp::Add)
}

/// Divides each of `numerators` by the sum over its parent's children. A sum of 0 gives 0.
fn normalize_by_parent(numerators: Tensor<2>, parents: &[usize], parent_count: usize) -> Tensor<2> {
    let denominators = sum_by_parent(numerators.clone(), parents, parent_count) + 1e-15;
    numerators / denominators.select(0, create_index_tensor(parents.iter().copied()))
}

impl Layer for AttentionLayers {
    fn weights_mut(&mut self) -> Vec<&mut Weight> {
        let mut weights = vec![
            &mut self.category_level,
            &mut self.expression_level,
            &mut self.user_level,
        ];
        weights.extend(self.structural_transform.weights_mut());
        weights
    }
}

#[cfg(test)]
mod tests {
    use super::super::graph::LeafNodes;
    use super::*;
    use crate::model::neural::assert_close;

    #[test]
    fn all_three_attention_levels_match_worked_values() {
        let create_weight = |values: &[f32]| Weight(create_column(values.iter().copied()));
        let attention = AttentionLayers {
            slot_expressions: vec![
                EvidenceKind::Profile,
                EvidenceKind::Profile,
                EvidenceKind::Content,
                EvidenceKind::Structure,
            ],
            category_level: create_weight(&[3f32.ln() / 2.0]),
            expression_level: create_weight(&[0.0, 4f32.ln() / 0.3f32.tanh(), 5.0, 5.0]),
            user_level: create_weight(&[1.0, 0.0, 5.0, -1.0]),
            structural_transform: Linear::from_values(&[2.0], &[-0.5]),
        };
        let create_leaf_nodes = |slots: &[usize]| LeafNodes {
            slots: slots.into(),
            rows: Vec::new(),
        };
        // One user with two profile categories, no content, and one edge type.
        let batch = GraphBatch {
            user_count: 1,
            feature_nodes: create_leaf_nodes(&[0, 0, 1]),
            tf_idf_weights: vec![0.6, 0.2, 1.0],
            structural_nodes: create_leaf_nodes(&[3]),
            presence: vec![1.0, 1.0, 0.0, 1.0],
        };
        let output = attention.forward(
            &batch,
            Some(create_column([1.0, -1.0, 0.3])),
            Some(create_column([0.5])),
        );
        assert_close(output.feature_weights.unwrap(), &[0.9, 0.1, 1.0]);
        assert_close(output.slot_weights, &[0.2, 0.8, 0.0, 1.0]);
        let [name, city, friends] =
            [0.2 * 0.8f32.tanh(), 0.8 * 0.3f32.tanh(), 0.5f32.tanh()].map(f32::tanh);
        let profile_weight = name.exp() / (name.exp() + (-friends).exp());
        assert_close(
            output.expression_weights,
            &[profile_weight, 0.0, 1.0 - profile_weight],
        );
        let expected_preactivations = [
            profile_weight * name,
            profile_weight * city,
            0.0,
            (1.0 - profile_weight) * friends,
        ];
        assert_close(output.slot_vectors, &expected_preactivations.map(f32::tanh));
    }
}
