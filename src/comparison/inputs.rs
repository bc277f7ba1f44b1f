//! The arguments of [`Comparison`](super::Comparison)'s methods.

use serde::{Deserialize, Serialize};

use super::TargetTopTwo;
use super::graph::NeighborCache;
use super::profile::ProfileColumn;
use crate::index::PairStatistics;
use crate::matching::{DiffusionEmbeddings, EdgeAlignment, RoleAlignment, SoftLink, SoftMatching};
use crate::network::{ColumnPair, Networks, Source, Target};
use crate::util::arrays::RaggedArray;
use crate::util::progress::Progress;

pub struct BuildContext<'a> {
    pub networks: &'a Networks,
    pub progress: &'a Progress,
    /// The paired columns, while the profile comparisons are built.
    pub(super) columns: Vec<ProfileColumn>,
}

/// The paired columns that are not compared as usual.
#[derive(Clone, Copy)]
pub struct ColumnSelection<'a> {
    /// Those that are equal for nearly all confirmed links, and may have selected them.
    pub keys: &'a [ColumnPair],
    pub ignored: &'a [ColumnPair],
}

#[derive(Clone, Copy, PartialEq)]
pub enum CandidateSearch {
    Full,
    /// Only the retained candidates and the best few by matched neighbors.
    Local,
}

/// One source, under one state of the soft matching.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub source: Source,
    pub networks: &'a Networks,
    /// `None` unless the graph comparisons are in use.
    pub statistics: Option<&'a PairStatistics>,
    pub matching: &'a SoftMatching,
}

/// The pairs of one source with each of `targets`.
pub struct PairBatch<'a> {
    pub query: Query<'a>,
    pub targets: &'a [Target],
    pub round: &'a RoundState,
}

/// What one round of propagation passes on to the next.
#[derive(Default, Serialize, Deserialize)]
pub struct RoundState {
    /// The predicted links, before any label overrides them.
    pub predicted_links: RaggedArray<SoftLink>,
    /// The links from which `predicted_links` were predicted.
    pub previous_links: RaggedArray<SoftLink>,
    pub embeddings: DiffusionEmbeddings,
    pub edge_alignment: EdgeAlignment,
    pub role_alignment: RoleAlignment,
    pub target_top_two: TargetTopTwo,
    /// By source, its best candidates so far and the targets with the nearest embeddings.
    pub retained_candidates: RaggedArray<Target>,
}

/// One thread's working memory, valid for one state of the soft matching.
pub struct ComparisonBuffers {
    /// Indexed by term id, and all zeros between uses.
    pub(super) dense_weights: Vec<f32>,
    pub(super) neighbors: NeighborCache,
    /// For each pair of the latest batch, its soft count of matched neighbors.
    pub supports: Vec<f32>,
}

impl ComparisonBuffers {
    /// `target_count` may be 0 if the graph comparisons are not in use.
    pub fn new(target_count: usize) -> Self {
        Self {
            dense_weights: Vec::new(),
            neighbors: NeighborCache::new(target_count),
            supports: Vec::new(),
        }
    }
}
