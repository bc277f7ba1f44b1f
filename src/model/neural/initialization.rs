//! Initial embeddings that are already aligned across the two networks.
//!
//! From a random initialization each network converges to its own basis, and a few hundred anchors
//! are too few to learn the rotation between the two. So both accounts of each anchor get the same
//! random vector, which is diffused over each graph.

use rand_chacha::ChaCha8Rng;

use super::{RowMatrix, add_scaled, dot};
use crate::network::{Account, Graph, Networks, Source, Target};

const MAX_HOPS: usize = 3;
/// The standard deviation of the added noise, relative to the scale of the embeddings.
const RELATIVE_NOISE: f32 = 0.01;

/// Returns an embedding for each source row, then for each target row. The root mean square of an
/// embedding is at most about `scale`. An account that no anchor reaches gets only noise.
pub fn initialize_embeddings(
    networks: &Networks,
    anchors: &[(Source, Target)],
    dimension: usize,
    scale: f32,
    rng: &mut ChaCha8Rng,
) -> RowMatrix {
    let source_graph = &networks.source.graph;
    let target_graph = &networks.target.graph;
    let row_count = source_graph.row_count() + target_graph.row_count();
    let mut embeddings =
        RowMatrix::sample_uniform(row_count, dimension, scale * RELATIVE_NOISE, rng);
    // Each hop count has its own columns: in a sum, the many distant anchors would dominate.
    for hop_count in 1..=MAX_HOPS {
        let columns = dimension * (hop_count - 1) / MAX_HOPS..dimension * hop_count / MAX_HOPS;
        if columns.is_empty() {
            continue;
        }
        let anchor_vectors = RowMatrix::sample_uniform(anchors.len(), columns.len(), 1.0, rng);
        let sources = anchors.iter().map(|&(source, _)| source);
        let targets = anchors.iter().map(|&(_, target)| target);
        let (source_vectors, target_vectors) = rayon::join(
            || diffuse_vectors(source_graph, sources, &anchor_vectors, hop_count),
            || diffuse_vectors(target_graph, targets, &anchor_vectors, hop_count),
        );
        let vectors = [&source_vectors, &target_vectors]
            .into_iter()
            .flat_map(|side| (0..side.row_count()).map(|index| side.row(index)));
        for (row, vector) in vectors.enumerate() {
            let root_mean_square = (dot(vector, vector) / vector.len() as f32).sqrt();
            add_scaled(
                &mut embeddings.row_mut(row)[columns.clone()],
                scale / root_mean_square.max(1e-12),
                vector,
            );
        }
    }
    embeddings
}

/// Assigns `anchor_vectors` to `anchors`, and multiplies `hop_count` times by the adjacency matrix,
/// symmetrically normalized by 1 + degree.
fn diffuse_vectors<A: Account>(
    graph: &Graph<A>,
    anchors: impl Iterator<Item = A>,
    anchor_vectors: &RowMatrix,
    hop_count: usize,
) -> RowMatrix {
    let create_zeros = || RowMatrix::zeros(graph.row_count(), anchor_vectors.column_count());
    let mut current = create_zeros();
    for (index, anchor) in anchors.enumerate() {
        let vector = anchor_vectors.row(index);
        add_scaled(current.row_mut(anchor.index()), 1.0, vector);
    }
    let get_degree_factor = |account: A| (1.0 + graph.degree(account) as f32).sqrt().recip();
    for _ in 0..hop_count {
        let mut next = create_zeros();
        for account in (0..graph.row_count()).map(A::from_index) {
            for &neighbor in graph.neighbors(account) {
                add_scaled(
                    next.row_mut(account.index()),
                    get_degree_factor(account) * get_degree_factor(neighbor),
                    current.row(neighbor.index()),
                );
            }
        }
        current = next;
    }
    current
}

#[cfg(test)]
mod tests {
    use super::super::{assert_close, create_column};
    use super::*;
    use crate::network::Edge;

    #[test]
    fn diffusion_normalizes_each_hop_by_the_degrees() {
        let edges = (1..4).map(|to| Edge {
            from: 0,
            to,
            edge_type: 0,
            weight: 1.0,
        });
        let star_graph = Graph::<Source>::new(5, edges.collect(), Vec::new());
        let anchor_vectors = create_column([8.0]).into();
        let diffuse_from_leaf = |hop_count| {
            let anchors = [Source::from_index(1)].into_iter();
            diffuse_vectors(&star_graph, anchors, &anchor_vectors, hop_count).into_tensor()
        };
        // The normalized weight of each edge is 1 / √(4 · 2).
        assert_close(diffuse_from_leaf(1), &[8f32.sqrt(), 0.0, 0.0, 0.0, 0.0]);
        assert_close(diffuse_from_leaf(2), &[0.0, 1.0, 1.0, 1.0, 0.0]);
    }
}
