//! Ranking metrics: Hits@k, mean reciprocal rank and hit-precision@k.

use crate::model::{HoldoutResult, Ranker, Ranking};
use crate::network::{Labels, Source};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The rank of each link's true target, counted from 1. `None` if it was not a candidate.
#[derive(Clone, Debug, PartialEq)]
pub struct Metrics(pub Vec<Option<usize>>);

impl Metrics {
    pub fn measure_ranks(
        ranker: &Ranker,
        sources: &[Source],
        truth: &Labels,
        progress: &Progress,
    ) -> Result<Self> {
        let find_true_rank = |source, ranking: Ranking| {
            ranking.find_rank(|target| truth.is_confirmed(source, target))
        };
        ranker
            .map_rankings(sources, 0, progress, find_true_rank)
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn from_holdout(results: &[HoldoutResult]) -> Self {
        Self(results.iter().map(|result| result.rank).collect())
    }

    pub fn link_count(&self) -> usize {
        self.0.len()
    }

    /// The fraction of links whose true target is among the top `k` candidates.
    pub fn compute_hits(&self, k: usize) -> f64 {
        self.compute_mean(|rank| f64::from(rank <= k))
    }

    pub fn compute_mrr(&self) -> f64 {
        self.compute_mean(|rank| 1.0 / rank as f64)
    }

    /// The papers' metric: 1 at rank 1, falling linearly to 0 at rank `k` + 1.
    pub fn compute_hit_precision(&self, k: usize) -> f64 {
        self.compute_mean(|rank| (k + 1).saturating_sub(rank) as f64 / k as f64)
    }

    /// The 95% confidence interval of Hits@k.
    pub fn compute_hits_interval(&self, k: usize) -> (f64, f64) {
        compute_wilson_interval(self.compute_hits(k), self.link_count())
    }

    fn compute_mean(&self, score_rank: impl Fn(usize) -> f64) -> f64 {
        let scores = self.0.iter().map(|rank| rank.map_or(0.0, &score_rank));
        scores.sum::<f64>() / self.link_count() as f64
    }
}

/// The 95% Wilson score interval of a proportion.
pub(super) fn compute_wilson_interval(proportion: f64, sample_count: usize) -> (f64, f64) {
    const Z_SQUARED: f64 = 1.96 * 1.96;
    let correction = Z_SQUARED / sample_count as f64;
    let center = proportion + correction / 2.0;
    let margin = (correction * (proportion * (1.0 - proportion) + correction / 4.0)).sqrt();
    let compute_bound = |offset: f64| ((center + offset) / (1.0 + correction)).clamp(0.0, 1.0);
    (compute_bound(-margin), compute_bound(margin))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn metrics_match_a_worked_example() {
        let metrics = Metrics(vec![Some(1), Some(2), Some(40), None]);
        assert_eq!(metrics.compute_hits(1), 0.25);
        assert_eq!(metrics.compute_hits(10), 0.5);
        assert_eq!(metrics.compute_mrr(), (1.0 + 0.5 + 0.025) / 4.0);
        assert_eq!(metrics.compute_hit_precision(30), (1.0 + 29.0 / 30.0) / 4.0);
        let (lower, upper) = metrics.compute_hits_interval(10);
        assert!((lower - 0.150).abs() < 1e-3 && (upper - 0.850).abs() < 1e-3);
    }
}
