//! The top candidates of every source, from which queues, filters, bulk actions and exports select.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::ErrorEstimate;
use crate::model::{LIKELY_PROBABILITY, MAX_GROUP_COUNT, ModelKind, Ranker, SourcePrediction};
use crate::network::{Account, Graph, Labels, Networks, Source, Target};
use crate::util::arrays::{Array, RaggedArray};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Up to this many sources, ranking them all takes a fraction of a second.
const MAX_SMALL_SOURCE_COUNT: usize = 5000;
/// A smaller change of a probability is not reported.
const MIN_REPORTED_CHANGE: f64 = 0.05;

#[derive(Clone, Serialize, Deserialize)]
pub struct PredictionTable {
    pub model: ModelKind,
    /// The labels that it was computed under.
    pub labels: Labels,
    /// Whether some rows are from before the latest label changes.
    pub is_approximate: bool,
    /// By source.
    predictions: Array<SourcePrediction>,
    /// By target, the sources that have it among their stored candidates.
    sources_by_target: RaggedArray<Source>,
    summary: GroupSummary,
    /// Of the undecided sources' top candidates from [`LIKELY_PROBABILITY`] up.
    pub likely_errors: ErrorEstimate,
}

/// Over the undecided sources whose top candidate has a probability above 0.5.
#[derive(Clone, Default, Serialize, Deserialize)]
struct GroupSummary {
    prediction_count: usize,
    contribution_sums: [f64; MAX_GROUP_COUNT],
    /// The predictions that would be at most 0.5 without the group.
    decisive_counts: [usize; MAX_GROUP_COUNT],
}

impl GroupSummary {
    fn compute(predictions: &[SourcePrediction]) -> Self {
        let mut summary = Self::default();
        for prediction in predictions
            .iter()
            .filter(|p| p.log_odds > 0.0 && !p.is_resolved())
        {
            summary.prediction_count += 1;
            for (group, &contribution) in prediction.groups.iter().enumerate() {
                summary.contribution_sums[group] += contribution;
                summary.decisive_counts[group] += usize::from(contribution >= prediction.log_odds);
            }
        }
        summary
    }
}

impl PredictionTable {
    /// The predictions that training stored, under the training labels.
    pub fn from_model(ranker: &Ranker) -> Self {
        let model = ranker.model();
        Self::new(ranker, &model.labels, model.predictions.clone(), false)
    }

    /// Ranks every source under the ranker's labels.
    pub fn compute(ranker: &Ranker, progress: &Progress) -> Result<Self> {
        let sources = Vec::from_iter(ranker.networks().source.iter_rows());
        let predictions = ranker.predict_sources(&sources, progress)?;
        Ok(Self::new(
            ranker,
            ranker.labels(),
            predictions.into(),
            false,
        ))
    }

    fn new(
        ranker: &Ranker,
        labels: &Labels,
        predictions: Array<SourcePrediction>,
        is_approximate: bool,
    ) -> Self {
        let pairs = predictions
            .iter()
            .enumerate()
            .flat_map(|(row, prediction)| {
                let targets = prediction.top_targets().iter();
                targets.map(move |target| (target.index(), Source::from_index(row)))
            });
        let undecided = predictions
            .iter()
            .filter(|prediction| !prediction.is_resolved());
        let probabilities = undecided.map(|prediction| prediction.get_probability(0));
        let likely = Vec::from_iter(probabilities.filter(|&p| p >= LIKELY_PROBABILITY));
        Self {
            likely_errors: ErrorEstimate::from_probabilities(likely.iter().copied()),
            model: ranker.model().settings.model,
            labels: labels.clone(),
            is_approximate,
            sources_by_target: RaggedArray::from_entries(
                ranker.networks().target.row_count(),
                pairs,
            ),
            summary: GroupSummary::compute(&predictions),
            predictions,
        }
    }

    pub fn is_small(&self) -> bool {
        self.predictions.len() <= MAX_SMALL_SOURCE_COUNT
    }

    /// This table under the labels of `ranker`, which must have the same model. In a large case, only
    /// the sources near a label change and their competitors are ranked again, since the others
    /// change very little.
    pub fn revise(&self, ranker: &Ranker, progress: &Progress) -> Result<Self> {
        if self.labels == *ranker.labels() {
            return Ok(self.clone());
        } else if self.is_small() {
            return Self::compute(ranker, progress);
        }
        let previous = ranker.with_labels(self.labels.clone());
        let Networks {
            source: source_network,
            target: target_network,
            ..
        } = ranker.networks();
        let changes = ranker.labels().find_changes(&self.labels);
        let mut sources = Vec::from_iter(changes.iter().map(|&(source, _)| source));
        let mut targets = Vec::from_iter(changes.iter().filter_map(|&(_, target)| target));
        sources.extend(ranker.find_competing_sources(&targets));
        for source in source_network.iter_accounts() {
            let old_links = previous.matching().get_links(source);
            let new_links = ranker.matching().get_links(source);
            if old_links != new_links {
                sources.extend(
                    source_network
                        .graph
                        .neighbors(source)
                        .iter()
                        .chain([&source]),
                );
                let links = old_links.iter().chain(new_links);
                targets.extend(links.flat_map(|link| target_network.graph.neighbors(link.target)));
            }
        }
        let mut predictions = self.predictions.to_vec();
        let mut is_ranked = vec![false; predictions.len()];
        // The first pass ranks the sources near a change, and the second their competitors.
        for _ in 0..2 {
            sources.extend(
                targets
                    .drain(..)
                    .flat_map(|t| self.sources_by_target.row(t.index())),
            );
            sources.retain(|source| !std::mem::replace(&mut is_ranked[source.index()], true));
            let updated = ranker.predict_sources(&sources, progress)?;
            for (source, new) in sources.drain(..).zip(updated) {
                let old = std::mem::replace(&mut predictions[source.index()], new);
                targets.extend(new.top_targets().iter().chain(old.top_targets()));
            }
        }
        Ok(Self::new(ranker, ranker.labels(), predictions.into(), true))
    }

    pub fn get(&self, source: Source) -> &SourcePrediction {
        &self.predictions[source.index()]
    }

    /// A removed source has a resolved row without candidates.
    pub fn iter(&self) -> impl Iterator<Item = (Source, &SourcePrediction)> + Clone {
        (0..).map(Source::from_index).zip(self.predictions.iter())
    }

    /// The sources that have `target` among their stored candidates, the most probable first.
    pub fn find_competing_sources(&self, target: Target) -> Vec<Source> {
        let get_probability = |&source: &Source| {
            let prediction = self.get(source);
            let index = prediction
                .top_targets()
                .iter()
                .position(|&other| other == target);
            index.map_or(0.0, |index| prediction.get_probability(index))
        };
        let mut sources = self.sources_by_target.row(target.index()).to_vec();
        sources.sort_by(|a, b| get_probability(b).total_cmp(&get_probability(a)));
        sources
    }

    /// By target, the undecided sources that rank it first with a probability that satisfies
    /// `predicate`.
    pub fn count_top_targets(&self, predicate: fn(f64) -> bool) -> HashMap<Target, usize> {
        let mut counts = HashMap::default();
        let predictions = self.predictions.iter();
        let selected = predictions.filter(|p| predicate(p.get_probability(0)) && !p.is_resolved());
        for target in selected.filter_map(SourcePrediction::top_target) {
            *counts.entry(target).or_default() += 1;
        }
        counts
    }

    /// The probability that the top candidate of `source` is wrong, times what its link could resolve:
    /// the source and its uncertain neighbors, hubs discounted. `None` if the model is confident.
    pub fn compute_review_value(&self, source: Source, graph: &Graph<Source>) -> Option<f64> {
        /// If the stored candidates sum to less, a reviewer is unlikely to find the match either.
        const MIN_FINDABLE_PROBABILITY: f64 = 0.1;
        const SOURCE_WEIGHT: f64 = 0.3;
        let get_error = |source: Source| match self.get(source) {
            prediction if prediction.is_resolved() => 0.0,
            prediction => 1.0 - prediction.get_probability(0),
        };
        let findability =
            self.get(source).probabilities.iter().sum::<f64>() / MIN_FINDABLE_PROBABILITY;
        (get_error(source) > 1.0 - LIKELY_PROBABILITY && findability >= 0.1).then(|| {
            let neighbors = graph.neighbors(source).iter();
            let errors = neighbors.map(|&n| get_error(n) / (graph.degree(n) as f64).sqrt());
            get_error(source) * findability.min(1.0) * (SOURCE_WEIGHT + errors.sum::<f64>())
        })
    }

    /// The sources whose top candidate or its probability differs in `other`, largest change first.
    pub fn find_changed_sources(&self, other: &Self) -> Vec<Source> {
        let compute_change = |source: Source| {
            let [old, new] = [self, other].map(|table| table.get(source));
            match old.top_target() == new.top_target() {
                true => (old.get_probability(0) - new.get_probability(0)).abs(),
                false => old.get_probability(0).max(new.get_probability(0)),
            }
        };
        let mut sources = Vec::from_iter(self.iter().map(|(source, _)| source));
        sources.retain(|&source| compute_change(source) >= MIN_REPORTED_CHANGE);
        sources.sort_by(|&a, &b| compute_change(b).total_cmp(&compute_change(a)));
        sources
    }

    /// The number of undecided sources whose top probability is above 0.5. Then for each group its
    /// name, its mean contribution to those, and how many would be at most 0.5 without it.
    pub fn summarize_groups(&self) -> (usize, Vec<(&'static str, f64, usize)>) {
        let GroupSummary {
            prediction_count,
            contribution_sums,
            decisive_counts,
        } = self.summary;
        let groups = self
            .model
            .group_names()
            .iter()
            .enumerate()
            .map(|(group, &name)| {
                let mean = contribution_sums[group] / prediction_count.max(1) as f64;
                (name, mean, decisive_counts[group])
            });
        (prediction_count, groups.collect())
    }
}
