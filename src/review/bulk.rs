//! Selects the predicted links that a bulk confirmation would record.

use super::{ErrorEstimate, PredictionTable};
use crate::decisions::Decisions;
use crate::network::{Decision, Source, Target, Verdict};
use crate::util::error::{RequestError, Result};

/// Above this, a source has at most one candidate.
const MIN_BULK_PROBABILITY: f64 = 0.5f64.next_up();

#[derive(Clone, Copy)]
pub enum BulkLimit {
    MinProbability(f64),
    /// The lowest threshold at which the expected share of wrong links is at most this.
    MaxErrorRate(f64),
}

impl BulkLimit {
    pub fn parse_probability(text: &str) -> Result<Self> {
        let threshold = text.trim().parse().ok();
        threshold
            .filter(|threshold| (MIN_BULK_PROBABILITY..=1.0).contains(threshold))
            .map(Self::MinProbability)
            .ok_or_else(|| RequestError::InvalidBulkThreshold { text: text.into() }.into())
    }

    /// Parses a share such as `0.01`, or a percentage such as `1%`.
    pub fn parse_error_rate(text: &str) -> Result<Self> {
        let (number, divisor) = match text.trim().strip_suffix('%') {
            Some(number) => (number.trim(), 100.0),
            None => (text.trim(), 1.0),
        };
        let rate = number.parse().ok().map(|number: f64| number / divisor);
        rate.filter(|&rate| rate > 0.0 && rate < 0.5)
            .map(Self::MaxErrorRate)
            .ok_or_else(|| RequestError::InvalidErrorRate { text: text.into() }.into())
    }
}

/// The predicted links at or above a threshold that can be confirmed as one step.
pub struct BulkPlan {
    /// Each link with its match probability, in ascending order, so the riskiest come first.
    pub links: Vec<(Source, Target, f64)>,
    pub min_probability: f64,
    /// Links that reach the threshold but are marked unsure, are disputed, or have a competing source.
    pub skipped_count: usize,
    /// The model that gave the probabilities.
    pub model_name: Option<String>,
}

impl BulkPlan {
    pub(crate) fn new(
        predictions: &PredictionTable,
        decisions: &Decisions,
        limit: BulkLimit,
        model_name: Option<String>,
    ) -> Self {
        let select = |min_probability| {
            Self::select_links(predictions, decisions, min_probability, model_name.clone())
        };
        select(match limit {
            BulkLimit::MinProbability(probability) => probability,
            BulkLimit::MaxErrorRate(rate) => select(MIN_BULK_PROBABILITY).find_threshold(rate),
        })
    }

    fn select_links(
        predictions: &PredictionTable,
        decisions: &Decisions,
        min_probability: f64,
        model_name: Option<String>,
    ) -> Self {
        let mut links: Vec<_> = predictions
            .iter()
            .filter(|(source, _)| !decisions.labels().is_resolved(*source))
            .filter_map(|(source, prediction)| {
                Some((
                    source,
                    prediction.top_target()?,
                    prediction.get_probability(0),
                ))
            })
            .filter(|&(_, _, probability)| probability >= min_probability)
            .collect();
        let count_above_threshold = links.len();
        let source_counts = predictions.count_top_targets(|probability| probability > 0.5);
        links.retain(|&(source, target, _)| {
            source_counts.get(&target) == Some(&1) && Self::is_eligible(decisions, source, target)
        });
        links.sort_by(|left, right| left.2.total_cmp(&right.2));
        Self {
            skipped_count: count_above_threshold - links.len(),
            links,
            min_probability,
            model_name,
        }
    }

    /// The threshold that selects the most links that meet `max_error_rate`.
    fn find_threshold(&self, max_error_rate: f64) -> f64 {
        let mut threshold = 1.0;
        let mut excluded_probability = 0.5;
        let mut error_budget = 0.0;
        for ties in self.links.chunk_by(|a, b| a.2 == b.2).rev() {
            let probability = ties[0].2;
            error_budget += ties.len() as f64 * (max_error_rate - (1.0 - probability));
            if error_budget < 0.0 {
                excluded_probability = probability;
                break;
            }
            threshold = probability;
        }
        // The fewest decimals that select the same links.
        let scales = (2..16).map(|decimal_count| 10f64.powi(decimal_count));
        let mut rounded = scales.map(|scale| (threshold * scale).floor() / scale);
        rounded
            .find(|&value| excluded_probability < value && value <= threshold)
            .unwrap_or(threshold)
    }

    pub fn estimate_errors(&self) -> ErrorEstimate {
        ErrorEstimate::from_probabilities(self.links.iter().map(|link| link.2))
    }

    /// Whether the source is undecided and undisputed, the pair has no decision, and neither account has
    /// a link, even to an absent account.
    pub(crate) fn is_eligible(decisions: &Decisions, source: Source, target: Target) -> bool {
        let link = Decision {
            source,
            target: Some(target),
            verdict: Verdict::Confirm,
        };
        decisions.find_source_verdict(source).is_none()
            && decisions.find_verdict(source, Some(target)).is_none()
            && !decisions.statuses().get(source).is_disputed
            && decisions
                .find_conflicting(link)
                .all(|(_, entry)| decisions.is_reopened(entry))
    }
}
