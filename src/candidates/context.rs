//! Candidate lists under one state of the labels and the soft matching.

use super::{PairIndex, find_nearest_embeddings};
use crate::comparison::{CandidateSearch, ComparisonBuffers, FeatureMatrix, Query};
use crate::index::select_top_k;
use crate::matching::{DiffusionEmbeddings, SoftMatching, to_target_set};
use crate::network::{Account, Labels, Networks, Source, Target};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// A shorter list from a full search is padded with other available targets.
const MIN_CANDIDATE_COUNT: usize = 10;

/// The networks, with the confirmed and the predicted links between them.
#[derive(Clone, Copy)]
pub struct LinkageContext<'a> {
    pub networks: &'a Networks,
    pub index: &'a PairIndex,
    pub labels: &'a Labels,
    pub matching: &'a SoftMatching,
}

/// One thread's working memory, valid only for the context that created it.
pub struct ScratchBuffers {
    pub comparison: ComparisonBuffers,
    /// The features of the latest batch.
    pub features: FeatureMatrix,
}

impl<'a> LinkageContext<'a> {
    pub fn create_buffers(&self) -> ScratchBuffers {
        let statistics = self.index.statistics();
        let target_count = statistics.map_or(0, |_| self.networks.target.row_count());
        ScratchBuffers {
            comparison: ComparisonBuffers::new(target_count),
            features: FeatureMatrix::default(),
        }
    }

    pub(super) fn create_query(&self, source: Source) -> Query<'a> {
        Query {
            source,
            networks: self.networks,
            statistics: self.index.statistics(),
            matching: self.matching,
        }
    }

    /// Whether `source` is neither removed, linked, nor marked as having no match.
    pub fn is_undecided(&self, source: Source) -> bool {
        !self.labels.is_resolved(source) && !self.networks.source.is_removed(source)
    }

    /// For each source, the targets with the nearest diffusion embeddings.
    pub fn find_diffusion_candidates(
        &self,
        seed: u64,
        progress: &Progress,
    ) -> Result<RaggedArray<Target>> {
        if self.index.statistics().is_none() {
            return Ok(RaggedArray::empty(self.networks.source.row_count()));
        }
        let embeddings =
            DiffusionEmbeddings::compute(self.networks, self.matching, seed, progress)?;
        find_nearest_embeddings(&embeddings, self.matching, |_| true, progress)
    }

    /// The sources that are likely to have one of `targets` as a candidate, by text or by matched
    /// neighbors. A source can occur more than once.
    pub fn find_competing_sources(&self, targets: &[Target]) -> Vec<Source> {
        const NEIGHBOR_SOURCE_COUNT: usize = 16;
        const MAX_UNINDEXED_TARGETS: usize = 10;
        if targets.is_empty() {
            return Vec::new();
        }
        let Networks { source, target, .. } = self.networks;
        let target_set = to_target_set(targets.iter().copied(), target.row_count());
        let entries = self
            .index
            .text_candidates
            .find_entries(|t| target_set.contains(t.index()));
        let mut sources = Vec::from_iter(entries.iter().map(|&(row, _)| Source::from_index(row)));
        if self.index.statistics().is_none() {
            return sources;
        }
        if targets.len() > MAX_UNINDEXED_TARGETS {
            self.matching.build_target_index();
        }
        for &account in targets {
            let links = self.matching.find_links_to(target.graph.neighbors(account));
            let neighbors = links
                .iter()
                .flat_map(|&(linked, _)| source.graph.neighbors(linked));
            let mut neighbors = Vec::from_iter(neighbors.copied());
            neighbors.sort_unstable();
            let counts = neighbors
                .chunk_by(Source::eq)
                .map(|run| (run.len() as f32, run[0]));
            sources.extend(select_top_k(counts, NEIGHBOR_SOURCE_COUNT));
        }
        sources
    }

    /// The result of a full [`Self::search_candidates`].
    pub fn find_candidates(
        &self,
        source: Source,
        retained: &[Target],
        buffers: &mut ScratchBuffers,
    ) -> Vec<Target> {
        self.search_candidates(source, retained, CandidateSearch::Full, buffers)
    }

    /// `retained` and the targets that the search finds, sorted. The list has the source's confirmed
    /// targets, and no target that is rejected for it or otherwise unavailable.
    pub fn search_candidates(
        &self,
        source: Source,
        retained: &[Target],
        search: CandidateSearch,
        buffers: &mut ScratchBuffers,
    ) -> Vec<Target> {
        // A local search follows edges, so without them every search is a full one.
        let search = self
            .index
            .statistics()
            .map_or(CandidateSearch::Full, |_| search);
        let query = self.create_query(source);
        let mut targets = retained.to_vec();
        if search == CandidateSearch::Full {
            targets.extend(self.index.text_candidates.row(source.index()));
        }
        for comparison in self.index.comparisons.iter() {
            comparison.find_candidates(&query, search, &mut buffers.comparison, &mut targets);
        }
        let is_allowed = |&target: &Target| {
            !self.matching.is_unavailable(target) && !self.labels.is_rejected(source, target)
        };
        targets.sort_unstable();
        targets.dedup();
        targets.retain(is_allowed);
        if search == CandidateSearch::Full && targets.len() < MIN_CANDIDATE_COUNT {
            // Each source starts elsewhere, so that no target pads every list.
            let start = source.index() * MIN_CANDIDATE_COUNT % self.networks.target.row_count();
            let available = self.matching.available_targets();
            let first_target = self.labels.find_first_unsearched_target(source);
            let available = &available[available.partition_point(|&t| Some(t) < first_target)..];
            let (head, tail) = available.split_at(available.partition_point(|t| t.index() < start));
            let padding = tail.iter().chain(head).copied();
            let padding = padding.filter(|target| is_allowed(target) && !targets.contains(target));
            let padding = Vec::from_iter(padding.take(MIN_CANDIDATE_COUNT - targets.len()));
            targets.extend(padding);
        }
        targets.extend(self.labels.find_confirmed_targets(source));
        targets.sort_unstable();
        targets
    }
}
