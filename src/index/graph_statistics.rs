//! Degree statistics and edge classes of each network's graph.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::{EdgeClasses, fast_log1p};
use crate::network::{Account, Graph, Networks};
use crate::util::arrays::Array;
use crate::util::error::Result;
use crate::util::progress::Progress;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct NodeStatistics {
    pub log_degree: f32,
    /// The logarithm of the sum of its neighbors' degrees.
    pub log_two_hop_count: f32,
    pub mean_neighbor_log_degree: f32,
    /// Its weight as a shared neighbor, which falls with the logarithm of its degree.
    pub hub_discount: f32,
    /// A weight that falls with the square root of its degree. The scorer mixes the two.
    pub steep_hub_discount: f32,
    /// The square root of [`Graph::compute_information`].
    pub root_information: f32,
}

#[derive(Serialize, Deserialize)]
pub struct GraphStatistics {
    pub edge_classes: EdgeClasses,
    nodes: Array<NodeStatistics>,
}

impl GraphStatistics {
    fn build<A: Account>(graph: &Graph<A>, progress: &Progress) -> Result<Self> {
        let compute_node = |row: usize| {
            let neighbors = graph.neighbors(A::from_index(row));
            let degree = neighbors.len() as f32;
            let neighbor_degrees = neighbors.iter().map(|&other| graph.degree(other) as f32);
            NodeStatistics {
                log_degree: fast_log1p(degree),
                log_two_hop_count: fast_log1p(neighbor_degrees.clone().sum()),
                mean_neighbor_log_degree: neighbor_degrees.map(fast_log1p).sum::<f32>()
                    / degree.max(1.0),
                hub_discount: (2.0 + degree).ln().powf(-0.75),
                steep_hub_discount: degree.max(1.0).sqrt().recip(),
                root_information: graph.compute_information(A::from_index(row)).sqrt(),
            }
        };
        Ok(Self {
            edge_classes: EdgeClasses::build(graph, progress)?,
            nodes: (0..graph.row_count()).map(compute_node).collect(),
        })
    }

    pub fn get_node(&self, account: impl Account) -> &NodeStatistics {
        &self.nodes[account.index()]
    }
}

#[derive(Serialize, Deserialize)]
pub struct PairStatistics {
    pub source: GraphStatistics,
    pub target: GraphStatistics,
}

impl PairStatistics {
    /// Both networks must have edges.
    pub fn build(networks: &Networks, progress: &Progress) -> Result<Self> {
        let (source, target) = rayon::join(
            || GraphStatistics::build(&networks.source.graph, progress),
            || GraphStatistics::build(&networks.target.graph, progress),
        );
        Ok(Self {
            source: source?,
            target: target?,
        })
    }
}
