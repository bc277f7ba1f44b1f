//! Review queues: which sources each one contains, and in which order.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};
use xxhash_rust::xxh3::xxh3_64;

use super::{Filter, LIKELY_PROBABILITY, PredictionTable};
use crate::decisions::{Status, Statuses};
use crate::model::Ranker;
use crate::network::{Account, Networks, Source, Verdict};

/// A top candidate below this probability is neither a close call nor a conflict.
const MIN_CONTESTED_PROBABILITY: f64 = 0.2;
/// In a close call, the second candidate has at least this fraction of the first one's probability.
const MIN_CLOSE_CALL_RATIO: f64 = 1.0 / 3.0;
const MIN_AUDITED_PROBABILITY: f64 = 0.5;
/// Higher than any probability, so contradicted decisions come first among the conflicts.
const CONTRADICTED_DECISION_PRIORITY: f64 = 2.0;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Queue {
    #[default]
    All,
    Likely,
    Close,
    Useful,
    Conflicts,
    Disagreements,
    Unsure,
    Audit,
    Decided,
}

impl Queue {
    /// The name in commands and in CSV output.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a source with this status can be in the queue, regardless of its scores.
    pub fn accepts_status(self, status: Status) -> bool {
        match self {
            Self::Decided => matches!(status.verdict, Some(Verdict::Confirm | Verdict::NoMatch)),
            Self::Unsure => status.verdict == Some(Verdict::Unsure),
            Self::Disagreements => status.is_disputed,
            Self::Conflicts => status.verdict != Some(Verdict::Unsure) && !status.is_reaffirmed,
            _ => status.verdict.is_none(),
        }
    }

    /// Whether membership depends on the model's scores, and therefore reveals them.
    pub fn needs_scores(self) -> bool {
        !matches!(
            self,
            Self::All | Self::Disagreements | Self::Unsure | Self::Decided
        )
    }
}

/// A pseudorandom sort key that depends only on the account's id.
pub fn compute_shuffle_key(networks: &Networks, source: Source) -> u64 {
    xxh3_64(networks.source.id(source).as_bytes())
}

/// A snapshot of a case from which queues can be built on another thread.
pub struct QueueBuilder {
    pub(crate) networks: Arc<Networks>,
    pub(crate) ranker: Option<Arc<Ranker>>,
    pub(crate) statuses: Arc<Statuses>,
}

impl QueueBuilder {
    /// The sources of `queue`, highest priority first. Without `predictions`, the result is empty
    /// if the queue needs scores or `filter` has a term.
    pub fn build_queue(
        &self,
        queue: Queue,
        predictions: Option<&PredictionTable>,
        filter: &Filter,
    ) -> Vec<Source> {
        // Priorities are not negative, so their bit patterns sort as the numbers do.
        let mut members: Vec<_> = self
            .compute_priorities(queue, predictions, filter)
            .map(|(source, priority)| (!priority.to_bits(), source))
            .collect();
        members
            .sort_unstable_by_key(|&(key, source)| u128::from(key) << 32 | source.index() as u128);
        members.into_iter().map(|(_, source)| source).collect()
    }

    /// The length of [`Self::build_queue`]'s result, without sorting.
    pub fn count_sources(
        &self,
        queue: Queue,
        predictions: Option<&PredictionTable>,
        filter: &Filter,
    ) -> usize {
        let statuses = self.statuses.iter_logged();
        match queue {
            _ if queue.needs_scores() || !filter.is_empty() => {
                self.compute_priorities(queue, predictions, filter).count()
            }
            Queue::All => {
                self.networks.source.account_count()
                    - statuses
                        .filter(|&status| !queue.accepts_status(status))
                        .count()
            }
            _ => statuses
                .filter(|&status| queue.accepts_status(status))
                .count(),
        }
    }

    /// See [`compute_shuffle_key`].
    pub fn get_shuffle_key(&self, source: Source) -> u64 {
        compute_shuffle_key(&self.networks, source)
    }

    fn compute_priorities(
        &self,
        queue: Queue,
        predictions: Option<&PredictionTable>,
        filter: &Filter,
    ) -> impl Iterator<Item = (Source, f64)> {
        let is_contested = |probability: f64| probability >= MIN_CONTESTED_PROBABILITY;
        let source_counts = predictions
            .filter(|_| queue == Queue::Conflicts)
            .map(|table| table.count_top_targets(is_contested))
            .unwrap_or_default();
        let graph = &self.networks.source.graph;
        let compute_priority = move |source: Source| -> Option<f64> {
            let prediction = predictions.map(|table| table.get(source));
            let status = self.statuses.get(source);
            if !queue.accepts_status(status)
                || !(filter.is_empty() || filter.matches_prediction(prediction?))
            {
                return None;
            }
            let top_probability = prediction.map(|prediction| prediction.get_probability(0));
            match queue {
                Queue::All => Some(top_probability.unwrap_or_else(|| match &self.ranker {
                    Some(ranker) => ranker.model().get_top_probability(source).into(),
                    // Without a model, the accounts of highest degree make the best anchors.
                    None => graph.degree(source) as f64,
                })),
                Queue::Likely => top_probability.filter(|&top| top >= LIKELY_PROBABILITY),
                Queue::Close => {
                    let top = top_probability.filter(|&top| is_contested(top))?;
                    let ratio = prediction?.get_probability(1) / top;
                    (ratio >= MIN_CLOSE_CALL_RATIO).then_some(ratio)
                }
                Queue::Useful => predictions?.compute_review_value(source, graph),
                Queue::Conflicts if prediction?.contradicts_decision() => {
                    Some(CONTRADICTED_DECISION_PRIORITY)
                }
                Queue::Conflicts => {
                    let top = top_probability.filter(|&top| is_contested(top))?;
                    let source_count = *source_counts.get(&prediction?.top_target()?)?;
                    (status.verdict.is_none() && source_count > 1).then_some(top)
                }
                Queue::Audit => (top_probability? >= MIN_AUDITED_PROBABILITY)
                    .then(|| self.get_shuffle_key(source) as f64),
                Queue::Disagreements | Queue::Unsure | Queue::Decided => {
                    Some(status.last_entry_id as f64)
                }
            }
        };
        self.networks
            .source
            .iter_accounts()
            .filter_map(move |source| Some((source, compute_priority(source)?)))
    }
}
