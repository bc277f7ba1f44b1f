//! The linked neighbors of a pair. One is matched if its link ends at a neighbor of the other
//! account, and unmatched if it ends elsewhere.

use serde::{Deserialize, Serialize};

use super::neighbor_cache::MatchedSums;
use crate::comparison::{
    BuildContext, CandidateSearch, Comparison, ComparisonBuffers, FeatureMatrix, Group, PairBatch,
    Query,
};
use crate::index::fast_log1p;
use crate::matching::LinkCounts;
use crate::network::{Account, Target};
use crate::util::error::Result;

/// A full search divides this many candidates among all sources, within these bounds for each.
const TOTAL_CANDIDATE_COUNT: usize = 200_000;
const MIN_CANDIDATE_COUNT: usize = 25;
const MAX_CANDIDATE_COUNT: usize = 200;
const LOCAL_CANDIDATE_COUNT: usize = 6;
/// The edges that a search reads for one source.
const FULL_EDGE_BUDGET: usize = 6000;
const LOCAL_EDGE_BUDGET: usize = 500;
/// The information, in nats, at which the factor on the matched part is half of its maximum.
const HALF_GATE_INFORMATION: f32 = 4.0;
const MAX_MATCHED_GATE: f32 = 1.25;

#[derive(Serialize, Deserialize)]
pub struct NeighborComparison;

impl Comparison for NeighborComparison {
    fn build(_: &BuildContext) -> Result<Vec<Self>> {
        Ok(vec![Self])
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        buffers: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        let query = &batch.query;
        let Some(statistics) = query.statistics else {
            return;
        };
        let cache = &mut buffers.neighbors;
        cache.load(query, statistics);
        let alignment = &batch.round.edge_alignment;
        let rows = || batch.targets.iter().map(|target| target.index());
        let neighbor_lists = query.networks.target.graph.adjacency().gather_rows(rows());
        let class_lists = statistics.target.edge_classes.rows.gather_rows(rows());
        let previous_links = batch.round.previous_links.row(query.source.index());
        let source_preservation = cache.sum_source_preservation(alignment);
        let pairs = batch.targets.iter().zip(neighbor_lists).zip(class_lists);
        let pairs = Vec::from_iter(pairs.map(|((&target, neighbors), classes)| {
            let previous_link = previous_links.iter().find(|link| link.target == target);
            let self_support = previous_link.map_or(0.0, |link| link.probability);
            PairCounts {
                source: cache.source_counts,
                target: query.matching.get_neighbor_counts(target),
                matched: cache.sum_matched(neighbors, classes, self_support, alignment),
                source_preservation,
                source_log_degree: statistics.source.get_node(query.source).log_degree,
                target_log_degree: statistics.target.get_node(target).log_degree,
            }
        }));
        push_matched_part(&pairs, features);
        push_unmatched_part(&pairs, features);
        buffers.supports.clear();
        buffers
            .supports
            .extend(pairs.iter().map(PairCounts::matched_count));
    }

    fn depends_on_matching(&self) -> bool {
        true
    }

    fn find_candidates(
        &self,
        query: &Query,
        search: CandidateSearch,
        buffers: &mut ComparisonBuffers,
        candidates: &mut Vec<Target>,
    ) {
        let Some(statistics) = query.statistics else {
            return;
        };
        let (count, edge_budget) = match search {
            CandidateSearch::Local => (LOCAL_CANDIDATE_COUNT, LOCAL_EDGE_BUDGET),
            CandidateSearch::Full => {
                let count = TOTAL_CANDIDATE_COUNT / query.networks.source.row_count();
                (
                    count.clamp(MIN_CANDIDATE_COUNT, MAX_CANDIDATE_COUNT),
                    FULL_EDGE_BUDGET,
                )
            }
        };
        buffers.neighbors.load(query, statistics);
        candidates.extend(
            buffers
                .neighbors
                .find_top_targets(query, count, edge_budget),
        );
    }
}

struct PairCounts {
    /// Over all linked neighbors of the source, and of the target.
    source: LinkCounts,
    target: LinkCounts,
    matched: MatchedSums,
    /// Over all linked neighbors of the source.
    source_preservation: f32,
    source_log_degree: f32,
    target_log_degree: f32,
}

impl PairCounts {
    fn matched_count(&self) -> f32 {
        self.matched.counts.soft
    }

    fn compute_unmatched_count(&self) -> f32 {
        (self.source.soft + self.target.soft - 2.0 * self.matched_count()).max(0.0)
    }

    fn compute_cosine(&self) -> f32 {
        let product = (self.source.discounted + 0.1) * (self.target.discounted + 0.1);
        self.matched.counts.discounted / product.sqrt()
    }

    /// `gate`, or `None` if either account has no edges.
    fn require_edges(&self, gate: f32) -> Option<f32> {
        (self.source_log_degree > 0.0 && self.target_log_degree > 0.0).then_some(gate)
    }
}

fn push_matched_part(pairs: &[PairCounts], features: &mut FeatureMatrix) {
    // One neighbor is all that a small account can share. That is no strong evidence, although a
    // complete overlap is among well-connected anchors.
    let gates = pairs.iter().map(|pair| {
        let information = pair.matched.information;
        pair.require_edges(MAX_MATCHED_GATE * information / (information + HALF_GATE_INFORMATION))
    });
    features.begin_gated_part(Group::Matched, Group::Matched.name(), gates);
    let sums = || pairs.iter().map(|pair| &pair.matched);
    features.push_feature("count", sums().map(|s| fast_log1p(s.counts.soft)));
    features.push_feature(
        "discounted count",
        sums().map(|s| fast_log1p(s.counts.discounted)),
    );
    let steep_counts = sums().map(|s| fast_log1p(10.0 * s.steeply_discounted));
    features.push_feature("steeply discounted count", steep_counts);
    features.push_feature(
        "confirmed count",
        sums().map(|s| fast_log1p(s.counts.confirmed)),
    );
    features.push_feature(
        "confident count",
        sums().map(|s| fast_log1p(s.squared_probability)),
    );
    let signed_logs = sums().map(|s| fast_log1p(s.edge_kind_pmi) - fast_log1p(-s.edge_kind_pmi));
    features.push_feature("edge kind PMI", signed_logs);
    let means = sums().map(|s| s.edge_kind_pmi / (s.counts.soft + 0.3));
    features.push_feature("mean edge kind PMI", means);
    features.push_feature(
        "source preservation",
        sums().map(|s| fast_log1p(s.source_preservation)),
    );
    features.push_feature(
        "target preservation",
        sums().map(|s| fast_log1p(s.target_preservation)),
    );
    features.push_feature("bridging count", sums().map(|s| fast_log1p(s.bridging)));
    features.push_similarity("cosine", pairs.iter().map(PairCounts::compute_cosine));
    push_size_features(pairs, features);
}

fn push_unmatched_part(pairs: &[PairCounts], features: &mut FeatureMatrix) {
    let pairs_iter = || pairs.iter();
    // Exactly 0 for no neighbor, and almost 1 for one.
    let gates =
        pairs_iter().map(|p| p.require_edges(1.0 - (1.0 + p.compute_unmatched_count()).powi(-5)));
    features.begin_gated_part(Group::Unmatched, Group::Unmatched.name(), gates);
    features.push_feature(
        "count",
        pairs_iter().map(|p| fast_log1p(p.compute_unmatched_count())),
    );
    let values = pairs_iter().map(|p| p.source_preservation - p.matched.source_preservation);
    features.push_feature("source preservation", values.map(fast_log1p));
    let values = pairs_iter().map(|p| p.source.soft - p.matched_count());
    features.push_feature("source count", values.map(fast_log1p));
    let values = pairs_iter().map(|p| p.target.soft - p.matched_count());
    features.push_feature("target count", values.map(fast_log1p));
    let values = pairs_iter().map(|p| p.source.confirmed - p.matched.counts.confirmed);
    features.push_feature("source confirmed count", values.map(fast_log1p));
    let values = pairs_iter().map(|p| p.target.confirmed - p.matched.counts.confirmed);
    features.push_feature("target confirmed count", values.map(fast_log1p));
    let values = pairs_iter().map(|p| (p.source_log_degree - p.target_log_degree).abs());
    features.push_feature("degree difference", values);
    push_size_features(pairs, features);
}

fn push_size_features(pairs: &[PairCounts], features: &mut FeatureMatrix) {
    let shares = pairs
        .iter()
        .map(|p| p.matched_count() / (p.source.soft + 0.3));
    features.push_feature("source matched share", shares);
    let shares = pairs
        .iter()
        .map(|p| p.matched_count() / (p.target.soft + 0.3));
    features.push_feature("target matched share", shares);
    features.push_feature("source degree", pairs.iter().map(|p| p.source_log_degree));
    features.push_feature("target degree", pairs.iter().map(|p| p.target_log_degree));
}
