//! Classifies each pair of neighbors by edge type, direction, weight and common neighbors.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::network::{Account, Graph};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Less frequent kinds share the last one.
const MAX_KIND_COUNT: usize = 512;
/// Embeddedness is the number of these thresholds that the overlap coefficient of the two
/// accounts' neighbors exceeds.
const OVERLAP_THRESHOLDS: [f32; 3] = [0.0, 0.15, 0.4];
pub const EMBEDDEDNESS_LEVELS: usize = OVERLAP_THRESHOLDS.len() + 1;
/// The overlap is estimated from a sample of this many neighbors.
const MAX_SAMPLED_NEIGHBORS: usize = 64;
/// The weight terciles are estimated from a sample of this many edges.
const MAX_SAMPLED_WEIGHTS: usize = 10_000;
const MAX_KINDS_PER_ROLE: usize = 8;

/// An edge kind (type, direction and weight tercile) and an embeddedness level.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct EdgeClass(u16);

impl EdgeClass {
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn kind(self) -> usize {
        self.index() / EMBEDDEDNESS_LEVELS
    }

    pub fn embeddedness(self) -> usize {
        self.index() % EMBEDDEDNESS_LEVELS
    }
}

/// One of an account's most frequent edge kinds. The weights of an account sum to 1.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct KindWeight {
    kind: u32,
    pub weight: f32,
}

impl KindWeight {
    pub fn kind(self) -> usize {
        self.kind as usize
    }
}

#[derive(Serialize, Deserialize)]
pub struct EdgeClasses {
    /// Parallel to the graph's adjacency lists.
    pub rows: RaggedArray<EdgeClass>,
    pub kind_count: usize,
    /// By account. Every row is empty unless the graph has several edge types.
    roles: RaggedArray<KindWeight>,
}

impl EdgeClasses {
    pub fn build<A: Account>(graph: &Graph<A>, progress: &Progress) -> Result<Self> {
        let (kinds, kind_count) = assign_kinds(graph, progress);
        let adjacency = graph.adjacency();
        let classify_row = |is_neighbor: &mut Vec<bool>, row, classes: &mut Vec<_>| {
            let neighbors = adjacency.row(row);
            let indexes = neighbors.iter().map(|neighbor| neighbor.index());
            indexes.clone().for_each(|index| is_neighbor[index] = true);
            let second_hops = adjacency.gather_rows(indexes.clone()).into_iter();
            for (second_hop, kind) in second_hops.zip(&kinds[adjacency.row_range(row)]) {
                let stride = second_hop.len().div_ceil(MAX_SAMPLED_NEIGHBORS);
                let sample = second_hop.iter().step_by(stride);
                let common_count = stride * sample.filter(|n| is_neighbor[n.index()]).count();
                let overlap = common_count as f32 / neighbors.len().min(second_hop.len()) as f32;
                let level = OVERLAP_THRESHOLDS.partition_point(|&threshold| overlap > threshold);
                classes.push(EdgeClass(kind * EMBEDDEDNESS_LEVELS as u16 + level as u16));
            }
            indexes.for_each(|index| is_neighbor[index] = false);
            Ok(())
        };
        let summarize_role = |_: &mut (), row, role: &mut Vec<_>| {
            if graph.edge_types.len() > 1 {
                role.extend(find_frequent_kinds(
                    kinds[adjacency.row_range(row)].to_vec(),
                ));
            }
            Ok(())
        };
        let create_flags = || vec![false; graph.row_count()];
        Ok(Self {
            rows: RaggedArray::build(graph.row_count(), progress, create_flags, classify_row)?,
            kind_count,
            roles: RaggedArray::build(graph.row_count(), progress, || (), summarize_role)?,
        })
    }

    pub fn get_classes(&self, account: impl Account) -> &[EdgeClass] {
        self.rows.row(account.index())
    }

    pub fn get_role(&self, account: impl Account) -> &[KindWeight] {
        self.roles.row(account.index())
    }
}

/// Each is weighted by the square root of its count in `kinds`.
fn find_frequent_kinds(mut kinds: Vec<u16>) -> Vec<KindWeight> {
    kinds.sort_unstable();
    let mut entries = Vec::from_iter(kinds.chunk_by(u16::eq).map(|run| KindWeight {
        kind: run[0].into(),
        weight: (run.len() as f32).sqrt(),
    }));
    entries.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    entries.truncate(MAX_KINDS_PER_ROLE);
    let total: f32 = entries.iter().map(|entry| entry.weight).sum();
    entries.iter_mut().for_each(|entry| entry.weight /= total);
    entries
}

/// What the edges between two accounts have: their lowest type, highest weight and directions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct KindKey {
    edge_type: u32,
    weight_tercile: u8,
    /// Bit 0 is outgoing, and bit 1 incoming.
    directions: u8,
}

/// The kind of each adjacency entry, numbered by descending frequency, and the number of kinds.
fn assign_kinds<A: Account>(graph: &Graph<A>, progress: &Progress) -> (Vec<u16>, usize) {
    let stride = graph.edges.len().div_ceil(MAX_SAMPLED_WEIGHTS);
    let mut weights = Vec::from_iter(graph.edges.iter().step_by(stride).map(|edge| edge.weight));
    weights.sort_unstable_by(f32::total_cmp);
    let terciles = [1, 2].map(|tercile| weights[weights.len() * tercile / 3]);

    let adjacency = graph.adjacency();
    let initial_key = KindKey {
        edge_type: u32::MAX,
        weight_tercile: 0,
        directions: 0,
    };
    let mut keys = vec![initial_key; adjacency.items().len()];
    for edge in progress.take_until_cancelled(graph.edges.iter()) {
        let weight_tercile = terciles.partition_point(|&bound| edge.weight > bound) as u8;
        for (row, other, direction) in [(edge.from, edge.to, 1), (edge.to, edge.from, 2)] {
            let neighbors = adjacency.row(row as usize);
            let offset = neighbors.partition_point(|neighbor| neighbor.index() < other as usize);
            let key = &mut keys[adjacency.row_range(row as usize).start + offset];
            key.edge_type = key.edge_type.min(edge.edge_type);
            key.weight_tercile = key.weight_tercile.max(weight_tercile);
            key.directions |= direction;
        }
    }
    let mut frequencies = HashMap::<KindKey, usize>::default();
    for &key in &keys {
        *frequencies.entry(key).or_default() += 1;
    }
    let mut distinct_keys = Vec::from_iter(frequencies.keys().copied());
    distinct_keys.sort_unstable_by_key(|key| (Reverse(frequencies[key]), *key));
    let kinds = (0..).map(|kind: usize| kind.min(MAX_KIND_COUNT - 1) as u16);
    let kinds_by_key: HashMap<&KindKey, u16> = distinct_keys.iter().zip(kinds).collect();
    (
        keys.iter().map(|key| kinds_by_key[key]).collect(),
        distinct_keys.len().min(MAX_KIND_COUNT),
    )
}
