//! Structural embedding nodes (section 4.1.1): one for each account and each of its edge types,
//! trained by first-order proximity.

use std::cmp::Reverse;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::model::neural::{PairBatch, WeightedSampler};
use crate::network::{Account, Graph, Networks, Source, Target};
use crate::util::arrays::RaggedArray;

/// In each network, at most this many of the most frequent edge types get their own embeddings.
const MAX_EDGE_TYPES: usize = 8;
/// The name of the edge type that includes every edge.
const ALL_EDGES_TYPE: &str = "all edges";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct StructuralNode {
    /// An index into [`StructuralNodes::edge_types`].
    pub edge_type: u32,
    /// The node's row in the structural embedding table.
    pub row: u32,
}

#[derive(Serialize, Deserialize)]
pub struct StructuralNodes {
    pub edge_types: Vec<String>,
    /// The nodes of each source row, and the nodes of each target row.
    pub by_account: [RaggedArray<StructuralNode>; 2],
}

/// The edges of one type in one network.
struct Subgraph {
    /// The node indices of each edge's endpoints.
    edges: Vec<[u32; 2]>,
    node_indices: Range<usize>,
    /// Samples an offset into `node_indices`.
    negative_sampler: WeightedSampler,
}

/// Samples the positive and negative pairs of the first-order proximity loss.
#[derive(Default)]
pub struct EdgeSampler {
    subgraphs: Vec<Subgraph>,
    /// The embedding row of each node. The two accounts of a seed link share their rows.
    node_rows: Vec<u32>,
    /// The account of each node, as an index into the source rows followed by the target rows.
    pub node_accounts: Vec<u32>,
}

/// Creates the structural embedding nodes of both networks, and a sampler of their edges.
pub fn build_structural_nodes(
    networks: &Networks,
    seed_links: &[(Source, Target)],
) -> (EdgeSampler, StructuralNodes) {
    let mut sampler = EdgeSampler::default();
    let mut edge_types = Vec::new();
    let source_nodes = sampler.add_graph(&networks.source.graph, 0, &mut edge_types);
    let target_offset = networks.source.row_count();
    let target_nodes = sampler.add_graph(&networks.target.graph, target_offset, &mut edge_types);
    for &(source, target) in seed_links {
        for target_node in target_nodes.row(target.index()) {
            let source_node = source_nodes
                .row(source.index())
                .iter()
                .find(|node| node.edge_type == target_node.edge_type);
            if let Some(source_node) = source_node {
                sampler.node_rows[target_node.row as usize] = source_node.row;
            }
        }
    }
    let by_account = [source_nodes, target_nodes].map(|nodes| {
        let entries = nodes.iter_entries().map(|(account, node)| {
            let row = sampler.node_rows[node.row as usize];
            (account, StructuralNode { row, ..node })
        });
        RaggedArray::from_entries(nodes.row_count(), entries)
    });
    let nodes = StructuralNodes {
        edge_types,
        by_account,
    };
    (sampler, nodes)
}

/// Returns the edge types that get their own embeddings, by descending frequency. A graph with a
/// single type has none, because [`ALL_EDGES_TYPE`] has the same edges.
fn select_edge_types<A: Account>(graph: &Graph<A>) -> Vec<u32> {
    let mut edge_counts = vec![0usize; graph.edge_types.len()];
    if edge_counts.len() <= 1 {
        return Vec::new();
    }
    for edge in graph.edges.iter() {
        edge_counts[edge.edge_type as usize] += 1;
    }
    let mut edge_types: Vec<u32> = (0..edge_counts.len() as u32).collect();
    edge_types.sort_by_key(|&edge_type| Reverse(edge_counts[edge_type as usize]));
    edge_types.truncate(MAX_EDGE_TYPES);
    edge_types
}

impl EdgeSampler {
    /// Adds a subgraph for each edge type of `graph`, and returns the nodes of each account, each
    /// with its own row. Appends the names that `type_names` does not have yet.
    fn add_graph<A: Account>(
        &mut self,
        graph: &Graph<A>,
        account_offset: usize,
        type_names: &mut Vec<String>,
    ) -> RaggedArray<StructuralNode> {
        let mut nodes = Vec::new();
        // Two networks may share no type name, so all edges together (`None`) are also one type.
        let type_filters = select_edge_types(graph).into_iter().map(Some);
        for type_filter in [None].into_iter().chain(type_filters) {
            let name = type_filter.map_or(ALL_EDGES_TYPE, |id| &graph.edge_types[id as usize]);
            let existing_index = type_names.iter().position(|existing| existing == name);
            let edge_type = existing_index.unwrap_or_else(|| {
                type_names.push(name.into());
                type_names.len() - 1
            }) as u32;
            let edges = graph
                .edges
                .iter()
                .filter(|edge| type_filter.is_none_or(|id| id == edge.edge_type))
                .map(|edge| [edge.from, edge.to]);
            let mut degrees = vec![0.0; graph.row_count()];
            for account in edges.clone().flatten() {
                degrees[account as usize] += 1.0;
            }
            let first_node = self.node_rows.len();
            let mut node_by_account = vec![0; graph.row_count()];
            for account in (0..graph.row_count()).filter(|&account| degrees[account] > 0.0) {
                let row = self.node_rows.len() as u32;
                node_by_account[account] = row;
                self.node_rows.push(row);
                self.node_accounts.push((account_offset + account) as u32);
                nodes.push((account, StructuralNode { edge_type, row }));
            }
            let node_degrees = degrees.into_iter().filter(|&degree| degree > 0.0);
            self.subgraphs.push(Subgraph {
                edges: edges
                    .map(|edge| edge.map(|account| node_by_account[account as usize]))
                    .collect(),
                node_indices: first_node..self.node_rows.len(),
                negative_sampler: WeightedSampler::from_degrees(node_degrees),
            });
        }
        RaggedArray::from_entries(graph.row_count(), nodes.iter().copied())
    }

    /// An edge counts once for each subgraph that has it.
    pub fn count_edges(&self) -> usize {
        let subgraphs = self.subgraphs.iter();
        subgraphs.map(|subgraph| subgraph.edges.len()).sum()
    }

    /// Samples about `edge_count` edges, in a random direction, each with up to `negative_count`
    /// negatives. The pairs are rows of the structural embedding table.
    pub fn sample_batch(
        &self,
        edge_count: usize,
        negative_count: usize,
        rng: &mut ChaCha8Rng,
    ) -> PairBatch {
        let mut batch = PairBatch::default();
        let get_row = |node: usize| self.node_rows[node] as usize;
        for subgraph in &self.subgraphs {
            for _ in 0..(subgraph.edges.len() * edge_count).div_ceil(self.count_edges()) {
                let edge = subgraph.edges[rng.random_range(0..subgraph.edges.len())];
                let endpoint = usize::from(rng.random::<bool>());
                let from_row = get_row(edge[endpoint] as usize);
                batch.push(from_row, get_row(edge[1 - endpoint] as usize), 1.0);
                for _ in 0..negative_count {
                    let offset = subgraph.negative_sampler.sample_index(rng);
                    let negative_row = get_row(subgraph.node_indices.start + offset);
                    if negative_row != from_row {
                        batch.push(from_row, negative_row, 0.0);
                    }
                }
            }
        }
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::network::Edge;

    #[test]
    fn account_has_one_node_for_each_of_its_edge_types() {
        let edges = [(0, 1, 1), (1, 2, 0), (2, 1, 0)].map(|(from, to, edge_type)| Edge {
            from,
            to,
            edge_type,
            weight: 1.0,
        });
        let graph =
            Graph::<Source>::new(4, edges.into(), vec!["friend".into(), "blacklist".into()]);
        let mut type_names = Vec::new();
        let nodes = EdgeSampler::default().add_graph(&graph, 0, &mut type_names);
        let list_edge_types = |account| {
            let nodes = nodes.row(account).iter();
            Vec::from_iter(nodes.map(|node| type_names[node.edge_type as usize].as_str()))
        };
        assert_eq!(list_edge_types(0), [ALL_EDGES_TYPE, "blacklist"]);
        assert_eq!(list_edge_types(1), [ALL_EDGES_TYPE, "friend", "blacklist"]);
        assert!(list_edge_types(3).is_empty());
    }
}
