//! Retraining after a few decisions, from the state in which the last training ended. That state did
//! not know the new labels, so their examples have no label leakage.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::examples::{TrainingExample, build_examples, fit_calibration};
use super::fit::Fit;
use super::plan::PROPAGATION_ODDS_FACTOR;
use super::propagation::{CalibratedScorer, OddsScaling, Propagation};
use super::scorer::Scorer;
use super::{Collective, LinkageState, TrainedCollective};
use crate::candidates::{FeatureExtractor, LinkageContext};
use crate::comparison::CandidateSearch;
use crate::model::{TrainingReport, TrainingTask};
use crate::network::Labels;
use crate::util::error::Result;

/// A smaller case trains from scratch in a second or two.
const MIN_SOURCE_COUNT: usize = 2000;
/// A full training is due after one label change for this many of its links.
const LINKS_PER_ALLOWED_CHANGE: usize = 4;
const MAX_STORED_EXAMPLES: usize = 1200;
const DAMPING: f32 = 0.5;

/// The training examples that a model keeps for a warm start.
#[derive(Default, Serialize, Deserialize)]
pub struct ReplayBuffer {
    examples: Vec<TrainingExample>,
    /// How many more label changes a warm start may take up.
    remaining_change_count: usize,
}

impl ReplayBuffer {
    pub fn new(
        task: TrainingTask,
        mut examples: Vec<TrainingExample>,
        scorer: &Scorer,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        // The examples of a case do not represent what a model file has learned.
        if task.networks.source.account_count() < MIN_SOURCE_COUNT
            || task.settings.initial_weights.is_some()
        {
            return Self::default();
        }
        examples.shuffle(rng);
        examples.truncate(MAX_STORED_EXAMPLES);
        for example in &mut examples {
            example.truncate_rows(scorer);
        }
        Self {
            examples,
            remaining_change_count: task.labels.confirmed.len() / LINKS_PER_ALLOWED_CHANGE,
        }
    }
}

impl Collective {
    pub fn can_warm_start(&self, change_count: usize) -> bool {
        (1..=self.replay_buffer.remaining_change_count).contains(&change_count)
    }

    /// `previous_labels` and `report` are those of the last training.
    pub(in crate::model) fn run_warm_start(
        self,
        task: TrainingTask,
        previous_labels: &Labels,
        mut report: TrainingReport,
    ) -> Result<TrainedCollective> {
        let TrainingTask {
            networks,
            index,
            labels,
            progress,
            ..
        } = task;
        let Self {
            mut scorer,
            state,
            mut replay_buffer,
            ..
        } = self;
        let LinkageState {
            prior,
            degree_prior,
            saturation,
            round,
            matching,
            ..
        } = state;
        let examples = &mut replay_buffer.examples;
        let changes = labels.find_changes(previous_labels);
        let rng = &mut ChaCha8Rng::seed_from_u64(task.settings.seed);

        progress.report_step("learning from the new decisions", 0.0)?;
        let mut sources = Vec::from_iter(changes.iter().map(|&(source, _)| source));
        sources.dedup();
        examples.retain(|example| sources.binary_search(&example.source).is_err());
        sources.retain(|&source| {
            let is_labelled =
                labels.is_resolved(source) || labels.find_rejected_targets(source).next().is_some();
            is_labelled && !previous_labels.is_resolved(source) && !labels.is_accepted(source)
        });
        let replayed_count = examples.len();
        let previous_correction = fit_calibration(examples, &scorer, None).correction;
        let context = LinkageContext {
            networks,
            index,
            labels: previous_labels,
            matching: &matching,
        };
        let extractor = FeatureExtractor {
            context,
            round: &round,
        };
        for mut example in build_examples(extractor, &sources, labels, rng.next_u64()) {
            example.truncate_rows(&scorer);
            examples.push(example);
        }
        Fit {
            examples,
            prior: None,
            profile_dropout_rate: 0.0,
            rng,
            progress,
        }
        .fine_tune_scorer(&mut scorer)?;
        let calibration = fit_calibration(&examples[..replayed_count], &scorer, None);
        let factor = (prior - f64::from(scorer.base_logit)).exp() * calibration.correction
            / previous_correction;
        let with_scaling = |scaling| CalibratedScorer {
            scorer: &scorer,
            calibration,
            scaling,
        };

        let links = &round.predicted_links;
        let matching =
            matching.apply_changes(networks, index.statistics(), links, labels, &changes);
        let mut propagation = Propagation::resume(task, round, matching);
        if index.depends_on_matching() {
            progress.report_step("propagating the new links", 0.1)?;
            let scorer = with_scaling(OddsScaling::Optimistic(PROPAGATION_ODDS_FACTOR));
            let result = propagation.score_round(scorer, CandidateSearch::Local, |_| false)?;
            propagation.advance_round(result, DAMPING, rng.next_u64(), CandidateSearch::Full)?;
        }
        progress.report_step("scoring every account", 0.4)?;
        let scaling = OddsScaling::Fixed(factor, &degree_prior);
        let (state, _, scores) = propagation.finish(with_scaling(scaling), Default::default())?;
        let state = LinkageState {
            saturation,
            ..state
        };

        let count_undecided = |labels: &Labels| {
            networks
                .source
                .iter_accounts()
                .filter(|&s| !labels.is_resolved(s))
                .count() as f64
        };
        let new_link_count = labels.confirmed.len() as f64 - previous_labels.confirmed.len() as f64;
        let [previous_count, count] = [previous_labels, labels].map(count_undecided);
        report.match_rate = report.match_rate.map(|rate| {
            ((rate * previous_count - new_link_count) / count.max(1.0)).clamp(0.0, 0.99)
        });
        replay_buffer.remaining_change_count -= changes.len();
        let model = Self {
            scorer,
            calibration,
            state,
            replay_buffer,
        };
        Ok(TrainedCollective {
            model,
            report,
            scores,
        })
    }
}
