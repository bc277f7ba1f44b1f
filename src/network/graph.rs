//! The edges of one network.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::Account;
use crate::util::arrays::{Array, RaggedArray};

/// A directed edge as imported. `edge_type` indexes [`Graph::edge_types`].
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Edge {
    pub from: u32,
    pub to: u32,
    pub edge_type: u32,
    pub weight: f32,
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "A: Account")]
pub struct Graph<A: 'static> {
    pub edges: Array<Edge>,
    pub edge_types: Vec<String>,
    neighbors: RaggedArray<A>,
}

impl<A: Account> Graph<A> {
    /// `edges` must be sorted by `from`, `to` and `edge_type`.
    pub fn new(row_count: usize, edges: Vec<Edge>, edge_types: Vec<String>) -> Self {
        let endpoints = edges
            .iter()
            .flat_map(|edge| [(edge.from, edge.to), (edge.to, edge.from)])
            .map(|(from, to)| (from as usize, A::from_index(to as usize)));
        let mut neighbors = RaggedArray::default();
        let mut distinct = Vec::new();
        for row in RaggedArray::from_entries(row_count, endpoints).iter() {
            distinct.extend_from_slice(row);
            distinct.sort_unstable();
            distinct.dedup();
            neighbors.push(distinct.drain(..));
        }
        Self {
            edges: edges.into(),
            edge_types,
            neighbors,
        }
    }

    /// A graph of `row_count` rows, in which the account at row `i` of this graph is at
    /// `new_rows[i]`. The edges of an account that maps to `None` are dropped.
    pub(super) fn remap_rows(&self, row_count: usize, new_rows: &[Option<u32>]) -> Self {
        let remap_edge = |edge: &Edge| {
            Some(Edge {
                from: new_rows[edge.from as usize]?,
                to: new_rows[edge.to as usize]?,
                ..*edge
            })
        };
        let mut edges: Vec<Edge> = self.edges.iter().filter_map(remap_edge).collect();
        edges.sort_unstable_by_key(|edge| (edge.from, edge.to, edge.edge_type));
        Self::new(row_count, edges, self.edge_types.clone())
    }

    /// The edges as sorted `[from, to]` pairs. A graph in which no edge is reciprocated is treated
    /// as undirected, and each of its edges is listed in both directions.
    pub fn list_directed_edges(&self) -> Vec<[u32; 2]> {
        let mut pairs: Vec<_> = self.edges.iter().map(|edge| [edge.from, edge.to]).collect();
        pairs.dedup();
        if 2 * pairs.len() == self.neighbors.items().len() {
            return self
                .neighbors
                .iter_entries()
                .map(|(from, to)| [from as u32, to.index() as u32])
                .collect();
        }
        pairs
    }

    pub fn adjacency(&self) -> &RaggedArray<A> {
        &self.neighbors
    }

    pub fn row_count(&self) -> usize {
        self.neighbors.row_count()
    }

    /// The sorted accounts that share an edge with `account`, in either direction.
    pub fn neighbors(&self, account: A) -> &[A] {
        self.neighbors.row(account.index())
    }

    pub fn degree(&self, account: A) -> usize {
        self.neighbors.row_range(account.index()).len()
    }

    /// The information, in nats, in knowing that some account is a neighbor of `account`. It is
    /// nearly 0 for a neighbor of nearly every account.
    pub fn compute_information(&self, account: A) -> f32 {
        (self.row_count() as f32 / self.degree(account).max(1) as f32).ln()
    }

    /// The distinct named types of the edges between two accounts, in either direction.
    pub fn list_edge_types(&self, account: A, other: A) -> Vec<&str> {
        let [account, other] = [account, other].map(|account| account.index() as u32);
        let edges = [(account, other), (other, account)]
            .into_iter()
            .flat_map(|ends| {
                let start = self
                    .edges
                    .partition_point(|edge| (edge.from, edge.to) < ends);
                self.edges[start..]
                    .iter()
                    .take_while(move |edge| (edge.from, edge.to) == ends)
            });
        let names = edges.map(|edge| self.edge_types[edge.edge_type as usize].as_str());
        let mut names = Vec::from_iter(names.filter(|name| !name.is_empty()));
        names.sort_unstable();
        names.dedup();
        names
    }

    pub fn are_neighbors(&self, account: A, other: A) -> bool {
        self.neighbors(account).binary_search(&other).is_ok()
    }
}
