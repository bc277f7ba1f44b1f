//! Adapts a scorer from the labelled links to the undecided sources, by expectation maximization.

use rand_chacha::ChaCha8Rng;

use super::anchor_bias::find_biased_head;
use super::examples::{ExampleLabel, TrainingExample, fit_calibration};
use super::fit::Fit;
use super::plan::TrainingPlan;
use super::population::PopulationSample;
use super::propagation::{CalibratedScorer, OddsScaling, Propagation};
use super::scorer::{Head, Scorer};
use crate::comparison::{CandidateSearch, EvidenceKind, Group};
use crate::model::{AnchorBias, TrainingTask};
use crate::network::LIKELY_PROBABILITY;
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;

const SAMPLE_SIZE: usize = 1500;
/// From this many unbiased links, the sample adds nothing but drift.
const SUFFICIENT_LINK_COUNT: usize = 250;
const TEST_SAMPLE_SIZE: usize = 400;
/// The share of the linked examples that must have higher odds than nine in ten unmatched ones.
const MIN_SENSITIVITY: f64 = 0.4;
/// The labelled links are a good start, and many iterations would let the estimate drift from them.
const ITERATION_COUNT: usize = 5;
/// Biased links and pseudo-labels are a poor start.
const BIASED_ITERATION_COUNT: usize = 10;
/// For what no label teaches: a group that selected the links, or every group if there are no labels.
const UNLABELLED_ITERATION_COUNT: usize = 20;
/// An adapted scorer that keeps a smaller share of the links that were ranked first has diverged.
const MIN_RETAINED_HIT_SHARE: f64 = 0.8;

#[derive(Default)]
pub struct AdaptationResult {
    /// False if adapting was needless, or failed.
    pub is_adapted: bool,
    pub bias: Option<AnchorBias>,
}

pub struct Adaptation<'a> {
    pub task: TrainingTask<'a>,
    /// In its last round, with every label.
    pub propagation: &'a Propagation<'a>,
    pub plan: &'a TrainingPlan,
    pub rng: &'a mut ChaCha8Rng,
}

impl Adaptation<'_> {
    /// Replaces `scorer` and `examples` with adapted ones, unless that is needless or fails.
    pub fn run(
        mut self,
        scorer: &mut Scorer,
        examples: &mut Vec<TrainingExample>,
    ) -> Result<AdaptationResult> {
        if measure_sensitivity(scorer, examples) < MIN_SENSITIVITY {
            // The data fit any match rate, and the estimate would drift toward 0.
            return Ok(AdaptationResult::default());
        }
        let is_self_trained = !self.plan.pseudo_labels.is_empty();
        let is_sufficient =
            !is_self_trained && iter_linked(examples).count() >= SUFFICIENT_LINK_COUNT;
        let mut calibration = fit_calibration(examples, scorer, None);
        let calibrated = CalibratedScorer {
            scorer,
            calibration,
            scaling: OddsScaling::Estimated,
        };
        let mut sample = self.draw_sample(calibrated, is_sufficient)?;

        // The sample replaces the pseudo-labels.
        let mut adapted_examples = examples.clone();
        adapted_examples.retain(|example| {
            self.plan
                .pseudo_labels
                .binary_search_by_key(&example.source, |link| link.0)
                .is_err()
        });
        let predicted = sample.build_examples(scorer, calibration, |_| true);
        let biased_head = find_biased_head(scorer, &adapted_examples, &predicted, || {
            // A sample without competition predicts too many wrong links for this test.
            match !is_self_trained
                && !is_sufficient
                && self.task.index.uses_kind(EvidenceKind::Structure)
            {
                true => self.predict_without_profiles(scorer, &adapted_examples, &sample),
                false => Ok(Vec::new()),
            }
        })?;
        // Links that were selected for their similarity would stand out from chance. Otherwise the
        // predicted links may be less similar because they are wrong.
        let is_text = |head: &Head| matches!(head.group, Group::Profile | Group::Content);
        let biased_head = biased_head.filter(|head| !(self.plan.is_chance_level && is_text(head)));
        let (bias, iteration_count) = match biased_head {
            None if is_sufficient => return Ok(AdaptationResult::default()),
            None if adapted_examples.is_empty() && !self.plan.is_chance_level => {
                (None, UNLABELLED_ITERATION_COUNT)
            }
            None if is_self_trained => (None, BIASED_ITERATION_COUNT),
            None => (None, ITERATION_COUNT),
            Some(head) if is_text(head) => {
                // A group learns nothing from the links that it selected. Without neighbors, too
                // little remains of such a link.
                match self.task.index.uses_kind(EvidenceKind::Structure) {
                    true => adapted_examples
                        .iter_mut()
                        .for_each(|e| e.mask_group(head.group)),
                    false => adapted_examples.clear(),
                }
                (
                    Some(AnchorBias::Similarity {
                        part: head.name.clone(),
                    }),
                    UNLABELLED_ITERATION_COUNT,
                )
            }
            // No other evidence could show what the matches with few edges look like.
            Some(_) if self.task.index.has_only_edges() => {
                return Ok(AdaptationResult {
                    bias: Some(AnchorBias::Degree),
                    ..Default::default()
                });
            }
            Some(_) => (Some(AnchorBias::Degree), BIASED_ITERATION_COUNT),
        };
        if is_sufficient {
            sample = self.draw_sample(calibrated, false)?;
        }
        for example in &mut adapted_examples {
            example.truncate_rows(scorer);
        }

        let mut adapted = scorer.clone();
        let labelled_count = adapted_examples.len();
        // The estimate stays near its start, which must not be lowered by the bias.
        let mut min_degree = match bias {
            Some(AnchorBias::Degree) => self.propagation.find_min_link_degree(),
            _ => 0,
        };
        for _ in 0..iteration_count {
            adapted_examples.truncate(labelled_count);
            adapted_examples.extend(sample.build_examples(&adapted, calibration, |source| {
                self.propagation.get_degree(source) >= min_degree
            }));
            min_degree = 0;
            if iter_linked(&adapted_examples).next().is_none() {
                return Ok(AdaptationResult {
                    bias,
                    ..Default::default()
                });
            }
            let fit = Fit {
                examples: &adapted_examples,
                prior: None,
                profile_dropout_rate: 0.0,
                rng: self.rng,
                progress: self.task.progress,
            };
            fit.refine_scorer(&mut adapted)?;
            calibration = fit_calibration(&adapted_examples, &adapted, None);
        }
        let count_hits = |scorer| {
            iter_linked(examples)
                .filter(|e| e.is_ranked_first(scorer))
                .count() as f64
        };
        if count_hits(&adapted) < MIN_RETAINED_HIT_SHARE * count_hits(scorer) {
            return Ok(AdaptationResult {
                bias,
                ..Default::default()
            });
        }
        *scorer = adapted;
        *examples = adapted_examples;
        Ok(AdaptationResult {
            is_adapted: true,
            bias,
        })
    }

    /// The likely links of `sample`, by a scorer that is refitted to `examples` without their profiles.
    fn predict_without_profiles(
        &self,
        scorer: &Scorer,
        examples: &[TrainingExample],
        sample: &PopulationSample,
    ) -> Result<Vec<TrainingExample>> {
        let mut examples = examples.to_vec();
        for example in &mut examples {
            example.truncate_rows(scorer);
            example.mask_group(Group::Profile);
        }
        let mut masked = scorer.clone();
        let fit = Fit {
            examples: &examples,
            prior: None,
            profile_dropout_rate: 0.0,
            rng: &mut self.rng.clone(),
            progress: self.task.progress,
        };
        fit.refine_scorer(&mut masked)?;
        for head in masked
            .heads
            .iter_mut()
            .filter(|head| head.group == Group::Profile)
        {
            head.is_trained = false;
        }
        let mut predicted =
            sample.build_examples(&masked, fit_calibration(&examples, &masked, None), |_| true);
        predicted.retain(|example| f64::from(example.weight) >= LIKELY_PROBABILITY);
        Ok(predicted)
    }

    /// A sample that only tests for bias is smaller, and ignores competition.
    fn draw_sample(
        &mut self,
        scorer: CalibratedScorer,
        is_test_only: bool,
    ) -> Result<PopulationSample> {
        // Without edges no round is cheap, and the margins over other sources replace competition.
        let messages = match self.task.index.statistics() {
            Some(_) if !is_test_only => {
                self.propagation
                    .score_round(scorer, CandidateSearch::Local, |_| false)?
                    .beliefs
                    .messages
            }
            _ => RaggedArray::empty(self.task.networks.target.row_count()),
        };
        let max_size = if is_test_only {
            TEST_SAMPLE_SIZE
        } else {
            SAMPLE_SIZE
        };
        let extractor = self.propagation.create_extractor();
        Ok(PopulationSample::draw(
            extractor,
            scorer.scorer,
            &messages,
            max_size,
            self.rng,
        ))
    }
}

pub fn iter_linked(examples: &[TrainingExample]) -> impl Iterator<Item = &TrainingExample> {
    examples
        .iter()
        .filter(|example| example.label == ExampleLabel::Linked)
}

/// The share of the linked examples whose odds exceed those of nine in ten unmatched ones.
fn measure_sensitivity(scorer: &Scorer, examples: &[TrainingExample]) -> f64 {
    let sum_odds = |example: &TrainingExample| example.compute_odds(scorer).iter().sum::<f64>();
    let unmatched = examples
        .iter()
        .filter(|e| matches!(e.label, ExampleLabel::MatchMasked | ExampleLabel::NoMatch));
    let mut unmatched_odds = Vec::from_iter(unmatched.map(sum_odds));
    unmatched_odds.sort_by(|a, b| b.total_cmp(a));
    let Some(&threshold) = unmatched_odds.get(unmatched_odds.len() / 10) else {
        return 0.0;
    };
    let count = iter_linked(examples)
        .filter(|e| sum_odds(e) > threshold)
        .count();
    count as f64 / iter_linked(examples).count().max(1) as f64
}
