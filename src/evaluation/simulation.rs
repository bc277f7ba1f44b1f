//! Simulates a review in which the ground truth makes the decisions, to compare the `useful` queue
//! with a random order. Nothing is stored.

use std::cmp::Reverse;
use std::sync::Arc;

use super::Metrics;
use crate::model::{Model, Ranker};
use crate::network::{Decision, Labels, Networks, Source, Verdict};
use crate::review::{PredictionTable, compute_shuffle_key};
use crate::util::error::Result;
use crate::util::progress::Progress;

const DECISIONS_PER_TRAINING: usize = 25;
const DECISIONS_PER_REORDERING: usize = 5;

/// The accuracy of each review order after the same number of decisions.
pub struct SimulationStep {
    pub decision_count: usize,
    pub useful: Metrics,
    pub random: Metrics,
}

#[derive(Clone, Copy, PartialEq)]
enum ReviewOrder {
    Useful,
    Random,
}

/// Half of the undecided sources in `truth` can be reviewed, and the other half is the test set.
/// The first step is the accuracy of `initial_ranker`.
pub fn simulate_review(
    networks: &Arc<Networks>,
    initial_ranker: &Arc<Ranker>,
    truth: &Labels,
    max_decisions: usize,
    progress: &Progress,
) -> Result<Vec<SimulationStep>> {
    let mut sources = [truth.list_linked_sources(), truth.no_match.clone()].concat();
    sources.retain(|&source| !initial_ranker.labels().is_resolved(source));
    sources.sort_by_cached_key(|&source| compute_shuffle_key(networks, source));
    let mut test_sources = sources.split_off(sources.len() / 2);
    test_sources.retain(|&source| truth.is_linked(source));
    let total_count = max_decisions.min(sources.len());
    let simulation = Simulation {
        networks,
        truth,
        reviewable_sources: sources,
        progress: progress.to_silent(),
    };
    let measure_step = |decision_count, useful: &Ranker, random: &Ranker| -> Result<_> {
        Ok(SimulationStep {
            decision_count,
            useful: Metrics::measure_ranks(useful, &test_sources, truth, &simulation.progress)?,
            random: Metrics::measure_ranks(random, &test_sources, truth, &simulation.progress)?,
        })
    };
    let mut useful = initial_ranker.clone();
    let mut random = initial_ranker.clone();
    let mut steps = vec![measure_step(0, &useful, &random)?];
    for completed_count in (0..total_count).step_by(DECISIONS_PER_TRAINING) {
        progress.report_step(
            format!("{completed_count} of {total_count} decisions"),
            completed_count as f64 / total_count as f64,
        )?;
        let batch_size = DECISIONS_PER_TRAINING.min(total_count - completed_count);
        useful = simulation.review_batch(useful, ReviewOrder::Useful, batch_size)?;
        random = simulation.review_batch(random, ReviewOrder::Random, batch_size)?;
        steps.push(measure_step(
            completed_count + batch_size,
            &useful,
            &random,
        )?);
    }
    Ok(steps)
}

struct Simulation<'a> {
    networks: &'a Arc<Networks>,
    truth: &'a Labels,
    /// In random order.
    reviewable_sources: Vec<Source>,
    progress: Progress,
}

impl Simulation<'_> {
    /// Makes `batch_size` decisions, and returns the ranker of a model that is retrained on them.
    fn review_batch(
        &self,
        mut ranker: Arc<Ranker>,
        order: ReviewOrder,
        batch_size: usize,
    ) -> Result<Arc<Ranker>> {
        for completed_count in (0..batch_size).step_by(DECISIONS_PER_REORDERING) {
            let mut queue = self.reviewable_sources.clone();
            queue.retain(|&source| !ranker.labels().is_resolved(source));
            if order == ReviewOrder::Useful {
                let predictions = PredictionTable::compute(&ranker, &self.progress)?;
                queue.sort_by_cached_key(|&source| {
                    let value =
                        predictions.compute_review_value(source, &self.networks.source.graph);
                    Reverse(value.unwrap_or(0.0).to_bits())
                });
            }
            queue.truncate(DECISIONS_PER_REORDERING.min(batch_size - completed_count));
            ranker = Arc::new(ranker.with_labels(self.add_true_labels(ranker.labels(), &queue)));
        }
        let labels = ranker.labels().clone();
        let model = Model::train(
            self.networks,
            &labels,
            &ranker.model().settings,
            &self.progress,
        )?;
        Ok(Arc::new(Ranker::new(
            self.networks.clone(),
            Arc::new(model),
            labels,
        )))
    }

    /// The simulated reviewer always finds the true target, even if it is not a candidate.
    fn add_true_labels(&self, labels: &Labels, sources: &[Source]) -> Labels {
        let decide_source = |&source: &Source| {
            let target = self.truth.find_confirmed_targets(source).next();
            Decision {
                source,
                target,
                verdict: target.map_or(Verdict::NoMatch, |_| Verdict::Confirm),
            }
        };
        let mut combined: Labels = sources.iter().map(decide_source).collect();
        combined.confirmed.extend(&labels.confirmed);
        combined.confirmed.sort_unstable();
        combined.no_match.extend(&labels.no_match);
        combined.no_match.sort_unstable();
        combined.rejected = labels.rejected.clone();
        combined
    }
}
