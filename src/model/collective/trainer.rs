//! Alternates rounds of propagation with refitting the scorer.
//!
//! A link's features are free of label leakage only if the propagation did not know the link. So each
//! fold has a propagation with its labels masked, and the scorer is trained on those. Their predicted
//! links are then averaged, and only the last rounds know every label.

use rand::Rng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::adaptation::{Adaptation, AdaptationResult, iter_linked};
use super::blend::average_rounds;
use super::examples::{ExampleLabel, TrainingExample, fit_calibration};
use super::fit::Fit;
use super::fold_propagation::FoldPropagation;
use super::plan::{Fold, TrainingPlan};
use super::propagation::{CalibratedScorer, ConfidenceLimits, OddsScaling, Propagation};
use super::schedule::Schedule;
use super::scorer::{Head, Scorer};
use super::warm_start::ReplayBuffer;
use super::{Collective, PartAlignment, TrainedCollective};
use crate::comparison::{CandidateSearch, Group, TargetTopTwo};
use crate::matching::Beliefs;
use crate::model::{HoldoutResult, TrainingReport, TrainingTask};
use crate::network::Source;
use crate::util::error::{ModelError, Result};

const FIRST_FIT_STEPS: usize = 180;
const REFIT_STEPS: usize = 30;
const FINAL_FIT_STEPS: usize = 100;
/// The damping of the last rounds, after one fold and after several. Several folds rarely make the
/// same error, so their mean keeps more weight.
const FINAL_DAMPINGS: [f32; 2] = [0.5, 0.75];
/// From this many links, their own examples show how high a non-match can score.
const MIN_LINK_COUNT_WITHOUT_DECOYS: usize = 400;
/// The folds' rounds end at this fraction of the progress.
const ROUNDS_PROGRESS: f64 = 0.7;

struct Trainer<'a, 'r> {
    task: TrainingTask<'a>,
    plan: &'a TrainingPlan,
    rng: &'r mut ChaCha8Rng,
    folds: Vec<FoldPropagation<'a>>,
    scorer: Scorer,
    /// The scorer of the model file that training starts from, and how its parts were matched.
    prior: Option<(Scorer, PartAlignment)>,
    /// Without propagation, each target's best undecided sources, for the last pass.
    static_top_two: Option<TargetTopTwo>,
    examples: Vec<TrainingExample>,
}

/// Also returns the beliefs of the last inference pass.
pub fn run_training(
    task: TrainingTask,
    plan: &TrainingPlan,
    rng: &mut ChaCha8Rng,
) -> Result<(TrainedCollective, Beliefs)> {
    let mut trainer = Trainer::start(task, plan, rng)?;
    let pass_count = trainer.run_rounds()?;
    trainer.report_progress("evaluating on the hold-out links", ROUNDS_PROGRESS)?;
    let holdout = trainer.evaluate_holdout()?;
    let propagation = trainer.merge_folds()?;
    trainer.report_progress("scoring every account", 0.85)?;
    let link_count = iter_linked(&trainer.examples).count();
    let is_self_trained = !plan.pseudo_labels.is_empty();
    let confidence = ConfidenceLimits {
        uses_decoys: task.index.depends_on_matching()
            && trainer.prior.is_none()
            && (link_count < MIN_LINK_COUNT_WITHOUT_DECOYS || is_self_trained),
        is_chance_level: plan.is_chance_level,
        is_self_trained,
    };
    let adaptation = trainer.finish_scorer(&propagation)?;
    let scorer = trainer.calibrate(&trainer.scorer, plan.final_scaling);
    let calibration = scorer.calibration;
    let (state, result, scores) = propagation.finish(scorer, confidence)?;
    let report = TrainingReport {
        evidence_kinds: task.index.list_kinds(),
        pass_count,
        pseudo_label_count: plan.pseudo_labels.len(),
        match_rate: result.match_rate.unwrap_or_default(),
        holdout,
        curves: task.progress.lock_curves().clone(),
        part_alignment: trainer.prior.map(|(_, alignment)| alignment),
        anchor_bias: adaptation.bias,
        ..TrainingReport::default()
    };
    let model = Collective {
        replay_buffer: ReplayBuffer::new(task, trainer.examples, &trainer.scorer, trainer.rng),
        scorer: trainer.scorer,
        calibration,
        state,
    };
    Ok((
        TrainedCollective {
            model,
            report,
            scores,
        },
        result.beliefs,
    ))
}

impl<'a, 'r> Trainer<'a, 'r> {
    fn start(
        task: TrainingTask<'a>,
        plan: &'a TrainingPlan,
        rng: &'r mut ChaCha8Rng,
    ) -> Result<Self> {
        task.progress
            .report_step("finding candidates", plan.progress_range.start)?;
        let start_fold = |fold| FoldPropagation::start(task, plan, fold, rng.next_u64());
        let mut folds = plan
            .folds
            .iter()
            .map(start_fold)
            .collect::<Result<Vec<_>>>()?;
        let schema = folds[0].propagation.create_extractor().get_schema();
        let target_count = task.networks.target.account_count();
        let prior = task.settings.initial_weights.as_ref().map(|weights| {
            let (heads, alignment) = weights.align_heads(&schema, rng);
            (Scorer::new(heads, target_count), alignment)
        });
        let scorer = match &prior {
            Some((scorer, alignment)) => {
                check_imported_parts(scorer, alignment, !task.labels.confirmed.is_empty())?;
                scorer.clone()
            }
            None => {
                let heads = schema.iter().map(|part| Head::initialize(part, rng));
                Scorer::new(heads.collect(), target_count)
            }
        };
        let mut static_top_two = None;
        if !task.index.depends_on_matching() {
            // There is one fold. Its masked sources compete in the examples, but not in the last pass.
            let propagation = &mut folds[0].propagation;
            propagation.extend_target_top_two(|source| !task.labels.is_resolved(source))?;
            static_top_two = Some(propagation.round.target_top_two.clone());
            propagation.extend_target_top_two(|source| task.labels.is_resolved(source))?;
        }
        Ok(Self {
            task,
            plan,
            rng,
            folds,
            scorer,
            prior,
            static_top_two,
            examples: Vec::new(),
        })
    }

    fn report_progress(&self, label: impl Into<String>, fraction: f64) -> Result<()> {
        let range = &self.plan.progress_range;
        let fraction = range.start + (range.end - range.start) * fraction;
        self.task.progress.report_step(label, fraction)
    }

    fn fit_scorer(&mut self, step_count: usize) -> Result<()> {
        if let Some(limit) = &mut self.scorer.kinship_limit {
            limit.fit_to_links(&self.examples, self.task.labels);
        }
        let fit = Fit {
            examples: &self.examples,
            prior: self.prior.as_ref().map(|(scorer, _)| scorer),
            profile_dropout_rate: self.plan.profile_dropout_rate,
            rng: self.rng,
            progress: self.task.progress,
        };
        fit.train_scorer(&mut self.scorer, step_count)
    }

    fn calibrate<'s>(&self, scorer: &'s Scorer, scaling: OddsScaling<'s>) -> CalibratedScorer<'s> {
        let prior = self
            .task
            .settings
            .initial_weights
            .as_ref()
            .map(|w| w.calibration);
        let calibration = fit_calibration(&self.examples, scorer, prior);
        CalibratedScorer {
            scorer,
            calibration,
            scaling,
        }
    }

    fn get_optimistic_scaling(&self) -> OddsScaling<'static> {
        OddsScaling::Optimistic(self.plan.propagation_odds_factor)
    }

    /// One for each fold, drawn up front so that the folds can run in parallel.
    fn draw_seeds(&mut self) -> Vec<u64> {
        self.plan
            .folds
            .iter()
            .map(|_| self.rng.next_u64())
            .collect()
    }

    fn add_fold_examples(&mut self, get_sources: fn(&Fold) -> &[Source]) {
        let seed = self.rng.next_u64();
        let examples = self
            .folds
            .iter()
            .flat_map(|f| f.build_examples(get_sources(f.fold), seed));
        self.examples.extend(examples);
    }

    /// Returns the number of rounds.
    fn run_rounds(&mut self) -> Result<usize> {
        let is_iterative = self.task.index.depends_on_matching();
        let max_round_count = if is_iterative {
            self.plan.max_round_count
        } else {
            1
        };
        let mut schedule =
            Schedule::new(self.task.networks.source.account_count(), max_round_count);
        loop {
            let Schedule {
                round, last_round, ..
            } = schedule;
            self.report_progress(
                format!("round {round} of at most {last_round}"),
                ROUNDS_PROGRESS * (round - 1) as f64 / last_round as f64,
            )?;
            if schedule.should_refit() {
                self.examples.clear();
                self.add_fold_examples(|fold| &fold.training_sources);
                self.fit_scorer(if round == 1 {
                    FIRST_FIT_STEPS
                } else {
                    REFIT_STEPS
                })?;
            }
            if round == last_round {
                return Ok(round);
            }
            let seeds = self.draw_seeds();
            let scorer = self.calibrate(&self.scorer, self.get_optimistic_scaling());
            let advance_fold = |(fold, seed): (&mut FoldPropagation, u64)| {
                let search = schedule.get_search(round);
                let result = fold.propagation.score_round(scorer, search, |_| false)?;
                let training = fold.evaluate_links(&result.beliefs, &fold.fold.training_sources);
                let holdout = fold.evaluate_links(&result.beliefs, &fold.fold.holdout_sources);
                let next_search = schedule.get_search(round + 1);
                fold.propagation.advance_round(
                    result,
                    schedule.compute_damping(),
                    seed,
                    next_search,
                )?;
                Ok((training, holdout))
            };
            let results = self.folds.par_iter_mut().zip(seeds).map(advance_fold);
            let (training, holdout): (Vec<_>, Vec<_>) = results.collect::<Result<_>>()?;
            let ranks = holdout.iter().flatten().map(|(result, _)| result.rank);
            self.task
                .progress
                .record_holdout_ranks(&Vec::from_iter(ranks));
            let probabilities = training
                .iter()
                .flatten()
                .map(|&(_, probability)| probability);
            let link_count = probabilities.clone().count().max(1);
            schedule.finish_round(probabilities.sum::<f32>() / link_count as f32);
        }
    }

    /// Ranks the hold-out links, and then adds them to the training examples.
    fn evaluate_holdout(&mut self) -> Result<Vec<HoldoutResult>> {
        let scorer = self.calibrate(&self.scorer, OddsScaling::Estimated);
        let mut holdout = Vec::new();
        for fold in self
            .folds
            .iter()
            .filter(|f| !f.fold.holdout_sources.is_empty())
        {
            let is_masked = |source| fold.fold.contains(source);
            let result = fold
                .propagation
                .score_round(scorer, CandidateSearch::Local, is_masked)?;
            let results = fold.evaluate_links(&result.beliefs, &fold.fold.holdout_sources);
            holdout.extend(results.into_iter().map(|(result, _)| result));
        }
        let ranks = Vec::from_iter(holdout.iter().map(|result| result.rank));
        self.task.progress.record_holdout_ranks(&ranks);
        self.add_fold_examples(|fold| &fold.holdout_sources);
        Ok(holdout)
    }

    /// The last fit.
    fn finish_scorer(&mut self, propagation: &Propagation) -> Result<AdaptationResult> {
        self.fit_scorer(REFIT_STEPS)?;
        let mut result = AdaptationResult::default();
        if matches!(self.plan.final_scaling, OddsScaling::Estimated) && self.prior.is_none() {
            let adaptation = Adaptation {
                task: self.task,
                propagation,
                plan: self.plan,
                rng: self.rng,
            };
            result = adaptation.run(&mut self.scorer, &mut self.examples)?;
        }
        if !result.is_adapted {
            self.fit_scorer(FINAL_FIT_STEPS)?;
        }
        Ok(result)
    }

    /// Adds the folds' last examples, and continues from the mean of their links with every label.
    fn merge_folds(&mut self) -> Result<Propagation<'a>> {
        let mut folds = std::mem::take(&mut self.folds);
        let scorer = self.scorer.clone();
        let scorer = self.calibrate(&scorer, self.get_optimistic_scaling());
        let mean = average_rounds(&Vec::from_iter(folds.iter().map(|f| &f.propagation.round)));
        let damping = FINAL_DAMPINGS[usize::from(folds.len() > 1)];
        if self.task.index.depends_on_matching() {
            self.examples
                .retain(|example| example.label != ExampleLabel::MatchMasked);
            let examples = folds.par_iter_mut().zip(self.draw_seeds());
            let examples = examples.map(|(fold, seed)| fold.build_unmatched_examples(scorer, seed));
            let examples: Vec<_> = examples.collect::<Result<_>>()?;
            self.examples.extend(examples.into_iter().flatten());
        }
        let mut propagation = folds.swap_remove(0).propagation;
        drop(folds);
        self.report_progress("merging the folds", 0.78)?;
        propagation.restart_from(mean, self.task.labels.clone(), self.rng.next_u64())?;
        if let Some(top_two) = self.static_top_two.take() {
            propagation.round.target_top_two = top_two;
            return Ok(propagation);
        }
        for next_search in [CandidateSearch::Local, CandidateSearch::Full] {
            let result = propagation.score_round(scorer, CandidateSearch::Local, |_| false)?;
            propagation.advance_round(result, damping, self.rng.next_u64(), next_search)?;
        }
        propagation.add_residual_candidates()?;
        Ok(propagation)
    }
}

/// Without links, the graph parts have no data, so a profile or content part must be shared.
fn check_imported_parts(scorer: &Scorer, alignment: &PartAlignment, has_links: bool) -> Result<()> {
    let is_usable = |head: &Head| {
        head.is_trained && (has_links || matches!(head.group, Group::Profile | Group::Content))
    };
    if scorer.heads.iter().any(is_usable) {
        return Ok(());
    }
    let PartAlignment {
        shared,
        only_in_file,
        only_in_case,
    } = alignment;
    Err(match shared.is_empty() {
        true => ModelError::NoSharedParts {
            file_parts: only_in_file.clone(),
            case_parts: only_in_case.clone(),
        },
        false => ModelError::OnlyGraphParts,
    }
    .into())
}
