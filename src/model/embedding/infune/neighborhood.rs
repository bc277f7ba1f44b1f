//! Neighborhood embeddings and their similarity (equations 15 to 17).

use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use crate::model::neural::{
    Perceptron, RowMatrix, add_scaled, compute_cosines, create_matrix, read_values,
};
use crate::network::{Account, Graph, Networks, Source, Target};

/// The neighborhood encoder's three inputs for a sequence of accounts, each in row-major order:
/// the account's vector, the mean of its matched neighbors, and the mean of its unmatched ones.
type EncoderInputs = [Vec<f32>; 3];

/// Computes the means of equation 15 in one network. Each matrix has one row for each account row.
#[derive(Serialize, Deserialize)]
pub struct NeighborAggregator {
    /// An account's vector as a member of the pair.
    self_vectors: RowMatrix,
    /// An account's vector as a matched neighbor.
    matched_vectors: RowMatrix,
    /// An account's vector as an unmatched neighbor.
    unmatched_vectors: RowMatrix,
    /// The sum of `unmatched_vectors` over all neighbors of an account.
    neighbor_sums: RowMatrix,
}

impl NeighborAggregator {
    fn new<A: Account>(
        graph: &Graph<A>,
        [self_vectors, matched_vectors, unmatched_vectors]: [RowMatrix; 3],
    ) -> Self {
        let mut neighbor_sums = RowMatrix::zeros(graph.row_count(), self_vectors.column_count());
        for row in 0..graph.row_count() {
            for neighbor in graph.neighbors(A::from_index(row)) {
                let vector = unmatched_vectors.row(neighbor.index());
                add_scaled(neighbor_sums.row_mut(row), 1.0, vector);
            }
        }
        Self {
            self_vectors,
            matched_vectors,
            unmatched_vectors,
            neighbor_sums,
        }
    }

    /// Aggregates the node embeddings themselves, for training.
    pub fn from_embeddings<A: Account>(graph: &Graph<A>, node_embeddings: &RowMatrix) -> Self {
        Self::new(graph, std::array::from_fn(|_| node_embeddings.clone()))
    }

    /// Aggregates the node embeddings after projection by the hidden layer of `encoder`, for
    /// inference. The projection is linear, so it commutes with the means.
    pub fn from_projections<A: Account>(
        graph: &Graph<A>,
        node_embeddings: &RowMatrix,
        encoder: &Perceptron,
    ) -> Self {
        let dimension = node_embeddings.column_count();
        let embeddings = node_embeddings.clone().into_tensor();
        let [self_vectors, matched_vectors, unmatched_vectors] = [0, 1, 2].map(|input| {
            let weights = encoder.hidden.weight.to_tensor();
            let input_weights = weights.narrow(0, input * dimension, dimension);
            embeddings.clone().matmul(input_weights)
        });
        let self_vectors = self_vectors + encoder.hidden.bias.to_tensor();
        let vectors = [self_vectors, matched_vectors, unmatched_vectors];
        Self::new(graph, vectors.map(RowMatrix::from))
    }

    /// Appends one row for `account` to each of `inputs`. The mean of an empty set is zero.
    fn append_inputs<A: Account>(
        &self,
        account: A,
        degree: usize,
        matched_neighbors: impl ExactSizeIterator<Item = A>,
        inputs: &mut EncoderInputs,
    ) {
        let [self_vector, matched_mean, unmatched_mean] = inputs.each_mut().map(|input| {
            let start = input.len();
            input.resize(start + self.self_vectors.column_count(), 0.0);
            &mut input[start..]
        });
        self_vector.copy_from_slice(self.self_vectors.row(account.index()));
        let matched_count = matched_neighbors.len();
        let unmatched_weight = if degree > matched_count {
            1.0 / (degree - matched_count) as f32
        } else {
            0.0
        };
        // The unmatched neighbors are all neighbors minus the matched ones.
        let neighbor_sum = self.neighbor_sums.row(account.index());
        add_scaled(unmatched_mean, unmatched_weight, neighbor_sum);
        for neighbor in matched_neighbors {
            let matched_vector = self.matched_vectors.row(neighbor.index());
            let unmatched_vector = self.unmatched_vectors.row(neighbor.index());
            add_scaled(matched_mean, 1.0 / matched_count as f32, matched_vector);
            add_scaled(unmatched_mean, -unmatched_weight, unmatched_vector);
        }
    }
}

/// The encoder inputs of a sequence of pairs.
#[derive(Default)]
pub struct NeighborhoodBatch {
    source_inputs: EncoderInputs,
    target_inputs: EncoderInputs,
}

impl NeighborhoodBatch {
    /// `matches` are the pair's matched neighbors. If either account has no neighbors, the means
    /// of both are zero.
    pub fn push_pair(
        &mut self,
        [source_aggregator, target_aggregator]: &[NeighborAggregator; 2],
        networks: &Networks,
        source: Source,
        target: Target,
        matches: &[(Source, Target)],
    ) {
        let degrees = [
            networks.source.graph.degree(source),
            networks.target.graph.degree(target),
        ];
        let [source_degree, target_degree] = if degrees.contains(&0) {
            [0, 0]
        } else {
            degrees
        };
        let sources = matches.iter().map(|&(source, _)| source);
        let targets = matches.iter().map(|&(_, target)| target);
        source_aggregator.append_inputs(source, source_degree, sources, &mut self.source_inputs);
        target_aggregator.append_inputs(target, target_degree, targets, &mut self.target_inputs);
    }

    /// Equations 16 and 17 before truncation, for a batch that was aggregated by
    /// [`NeighborAggregator::from_embeddings`].
    pub fn compute_training_cosines(self, encoder: &Perceptron, dimension: usize) -> Tensor<2> {
        let encode_inputs = |inputs: EncoderInputs| {
            let inputs = inputs.map(|input| create_matrix(input, dimension));
            encoder.forward(Tensor::cat(inputs.into(), 1))
        };
        compute_cosines(
            encode_inputs(self.source_inputs),
            encode_inputs(self.target_inputs),
        )
    }

    /// Equations 16 and 17, for a batch that was aggregated by
    /// [`NeighborAggregator::from_projections`]. `included_means` selects the matched mean and the
    /// unmatched mean; an excluded mean is zero.
    pub fn compute_similarities(
        &self,
        encoder: &Perceptron,
        included_means: [bool; 2],
    ) -> Vec<f32> {
        let encode_inputs = |[self_vectors, means @ ..]: &EncoderInputs| {
            let mut preactivations = self_vectors.clone();
            for (mean, is_included) in means.iter().zip(included_means) {
                if is_included {
                    add_scaled(&mut preactivations, 1.0, mean);
                }
            }
            encoder.forward_from_hidden(create_matrix(preactivations, encoder.hidden_size()))
        };
        let cosines = compute_cosines(
            encode_inputs(&self.source_inputs),
            encode_inputs(&self.target_inputs),
        );
        read_values(cosines.clamp_min(0.0))
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::model::neural::{assert_close, create_column};
    use crate::network::Edge;

    /// Account 0 is the center, and accounts 1 to 3 are the leaves.
    fn create_star_graph() -> Graph<Source> {
        let edges = (1..4).map(|to| Edge {
            from: 0,
            to,
            edge_type: 0,
            weight: 1.0,
        });
        Graph::new(4, edges.collect(), Vec::new())
    }

    fn append_center(
        aggregator: &NeighborAggregator,
        matched_leaves: &[usize],
        inputs: &mut EncoderInputs,
    ) {
        let matched_neighbors = matched_leaves.iter().copied().map(Source::from_index);
        aggregator.append_inputs(Source::from_index(0), 3, matched_neighbors, inputs);
    }

    #[test]
    fn matched_and_unmatched_neighbors_are_averaged_separately() {
        let embeddings = create_column([1.0, 2.0, 4.0, 8.0]).into();
        let aggregator = NeighborAggregator::from_embeddings(&create_star_graph(), &embeddings);
        let mut inputs = EncoderInputs::default();
        for matched_leaves in [&[1, 2][..], &[], &[1, 2, 3]] {
            append_center(&aggregator, matched_leaves, &mut inputs);
        }
        let [self_vectors, matched_means, unmatched_means] = inputs.map(create_column);
        assert_close(self_vectors, &[1.0; 3]);
        assert_close(matched_means, &[3.0, 0.0, 14.0 / 3.0]);
        assert_close(unmatched_means, &[8.0, 14.0 / 3.0, 0.0]);
    }

    #[test]
    fn projection_before_aggregation_gives_the_same_similarity() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let embeddings = RowMatrix::sample_uniform(4, 3, 1.0, &mut rng);
        let mut encoder = Perceptron::new(9, 5, 3, &mut rng);
        encoder.hidden.bias = RowMatrix::sample_uniform(1, 5, 1.0, &mut rng).into();
        let build_batch = |aggregator: NeighborAggregator| {
            let mut batch = NeighborhoodBatch::default();
            append_center(&aggregator, &[1], &mut batch.source_inputs);
            append_center(&aggregator, &[2, 1], &mut batch.target_inputs);
            batch
        };
        let graph = create_star_graph();
        let projected = NeighborAggregator::from_projections(&graph, &embeddings, &encoder);
        let similarities = build_batch(projected).compute_similarities(&encoder, [true; 2]);
        assert!(similarities[0] > 0.1 && similarities[0] < 0.999);
        let unprojected = NeighborAggregator::from_embeddings(&graph, &embeddings);
        assert_close(
            build_batch(unprojected).compute_training_cosines(&encoder, 3),
            &similarities,
        );
    }
}
