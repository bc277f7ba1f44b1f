//! Feature extraction. Training and ranking both go through here, so they see the same features.

use super::{LinkageContext, ScratchBuffers};
use crate::comparison::{
    CandidateSearch, ComparisonBuffers, FeatureMatrix, PairBatch, PartSchema, RoundState,
};
use crate::network::{Account, Source, Target};

#[derive(Clone, Copy)]
pub struct FeatureExtractor<'a> {
    pub context: LinkageContext<'a>,
    pub round: &'a RoundState,
}

impl FeatureExtractor<'_> {
    /// The parts and features that [`Self::extract_features`] gives, in order.
    pub fn get_schema(&self) -> Vec<PartSchema> {
        let mut buffers = self.context.create_buffers().comparison;
        FeatureMatrix::record_schema(|features| {
            self.run_comparisons(Source::from_index(0), &[], &mut buffers, features);
        })
    }

    /// The number of features that have margins.
    pub fn count_similarities(&self) -> usize {
        let mut buffers = self.context.create_buffers();
        self.extract_features(Source::from_index(0), &[], 0, &mut buffers);
        buffers.features.similarity_count()
    }

    pub fn find_candidates(
        &self,
        source: Source,
        search: CandidateSearch,
        buffers: &mut ScratchBuffers,
    ) -> Vec<Target> {
        let retained = self.round.retained_candidates.row(source.index());
        self.context
            .search_candidates(source, retained, search, buffers)
    }

    /// Fills `buffers.features` with a row for each target. The first `candidate_count` targets are
    /// the source's candidates. Any others are compared with them, and do not change their rows.
    pub fn extract_features(
        &self,
        source: Source,
        targets: &[Target],
        candidate_count: usize,
        buffers: &mut ScratchBuffers,
    ) {
        self.extract_pair_features(source, targets, buffers);
        let top_two = &self.round.target_top_two;
        buffers
            .features
            .compute_margins(source, targets, candidate_count, top_two);
    }

    /// As [`Self::extract_features`], but without the margins, so that no row depends on another.
    pub fn extract_pair_features(
        &self,
        source: Source,
        targets: &[Target],
        buffers: &mut ScratchBuffers,
    ) {
        for &target in targets {
            self.round.embeddings.prefetch_target(target);
            self.round.target_top_two.prefetch_target(target);
        }
        self.run_comparisons(
            source,
            targets,
            &mut buffers.comparison,
            &mut buffers.features,
        );
    }

    fn run_comparisons(
        &self,
        source: Source,
        targets: &[Target],
        buffers: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        features.reset(targets.len());
        buffers.supports.clear();
        buffers.supports.resize(targets.len(), 0.0);
        let batch = PairBatch {
            query: self.context.create_query(source),
            targets,
            round: self.round,
        };
        for comparison in self.context.index.comparisons.iter() {
            comparison.extract_features(&batch, buffers, features);
        }
    }
}
