//! The embedding models, INFUNE and UIL-HGAN, and the code that they share.
//!
//! Each model gives a pair an uncalibrated score. Hold-out anchors drive early stopping, calibrate
//! the scores to match probabilities, and give the accuracy that training reports.

mod calibration;
pub(super) mod hgan;
mod holdout;
pub(super) mod infune;
mod scoring;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use holdout::MIN_LINKED_SOURCES;

use super::{Diagnostic, HoldoutResult, ModelKind, TrainingReport, TrainingTask};
use crate::candidates::{LinkageContext, ScratchBuffers};
use crate::comparison::EvidenceKind;
use crate::matching::{SoftLink, SoftMatching};
use crate::network::{Labels, Source, Target};
use crate::util::error::Result;
use calibration::{PlattScaling, fit_calibration};
use holdout::{EarlyStopping, Holdout};

/// The additive terms of a pair's score, in the order of [`ModelKind::group_names`]. A term is
/// `None` if the pair has no data for it.
pub type ScoreTerms = [Option<f32>; super::MAX_GROUP_COUNT];

/// A trained model that scores pairs from account embeddings.
pub trait EmbeddingModel: Sync {
    const KIND: ModelKind;

    /// Returns the candidates of `source`. They include its confirmed targets, and exclude targets
    /// that are removed, rejected for it, or confirmed for another source.
    fn find_candidates(
        &self,
        context: LinkageContext,
        source: Source,
        buffers: &mut ScratchBuffers,
    ) -> Vec<Target>;

    /// Returns the uncalibrated score of each of `targets`, which must not be empty.
    fn score_targets(
        &self,
        context: LinkageContext,
        source: Source,
        targets: &[Target],
    ) -> Vec<f32>;

    /// The score of a pair that has no data for any term.
    fn baseline_score(&self) -> f32 {
        0.0
    }

    /// Splits the score of each of `targets`, which must not be empty, into terms that sum to the
    /// score minus [`Self::baseline_score`].
    fn decompose_scores(
        &self,
        context: LinkageContext,
        source: Source,
        targets: &[Target],
    ) -> Vec<ScoreTerms>;

    fn compute_diagnostics(
        &self,
        context: LinkageContext,
        source: Source,
        target: Target,
    ) -> Result<Vec<Diagnostic>>;

    /// `side` is 0 for the source network and 1 for the target network.
    fn get_embedding(&self, context: LinkageContext, side: usize, account: usize) -> Vec<f32>;

    /// Returns the unconfirmed links between neighbors that the model assumes for this pair only.
    fn predict_neighbor_links(
        &self,
        _context: LinkageContext,
        _source: Source,
        _target: Target,
    ) -> Vec<(Source, SoftLink)> {
        Vec::new()
    }
}

#[derive(Clone, Copy)]
struct ScoredTarget {
    target: Target,
    score: f32,
}

/// Returns the candidates of `source` by descending score. A removed source has none.
fn score_candidates(
    model: &impl EmbeddingModel,
    context: LinkageContext,
    source: Source,
    buffers: &mut ScratchBuffers,
) -> Vec<ScoredTarget> {
    if context.networks.source.is_removed(source) {
        return Vec::new();
    }
    let targets = model.find_candidates(context, source, buffers);
    if targets.is_empty() {
        return Vec::new();
    }
    let scores = model.score_targets(context, source, &targets);
    let mut candidates: Vec<ScoredTarget> = targets
        .into_iter()
        .zip(scores)
        .map(|(target, score)| ScoredTarget { target, score })
        .collect();
    candidates.sort_by(|a, b| b.score.total_cmp(&a.score));
    candidates
}

/// Scores the candidates of each of `sources` in parallel, and applies `transform` to each list.
fn map_candidate_lists<T: Send>(
    model: &impl EmbeddingModel,
    context: LinkageContext,
    task: TrainingTask,
    sources: &[Source],
    transform: impl Fn(Source, &[ScoredTarget]) -> T + Sync,
) -> Result<Vec<T>> {
    let results = sources.par_iter().with_min_len(16).map_init(
        || context.create_buffers(),
        |buffers, &source| {
            task.progress.check_cancelled()?;
            let candidates = score_candidates(model, context, source, buffers);
            Ok(transform(source, &candidates))
        },
    );
    results.collect()
}

/// Returns the rank of each source's confirmed target. The model sees only the labels of
/// `context`; the labels of `task` are the ground truth.
fn compute_ranks(
    model: &impl EmbeddingModel,
    context: LinkageContext,
    task: TrainingTask,
    sources: &[Source],
) -> Result<Vec<Option<usize>>> {
    map_candidate_lists(model, context, task, sources, |source, candidates| {
        find_true_rank(task.labels, source, candidates)
    })
}

/// Returns the 1-based rank of the first of `candidates` that is confirmed for `source`.
fn find_true_rank(labels: &Labels, source: Source, candidates: &[ScoredTarget]) -> Option<usize> {
    candidates
        .iter()
        .position(|candidate| labels.is_confirmed(source, candidate.target))
        .map(|index| index + 1)
}

/// The subset of a task's labels that a model may see, with the matching that they imply.
struct VisibleLabels {
    labels: Labels,
    matching: SoftMatching,
}

impl VisibleLabels {
    fn new(task: TrainingTask, labels: Labels) -> Self {
        Self {
            matching: task.index.match_labels(task.networks, &labels),
            labels,
        }
    }

    fn to_context<'a>(&'a self, task: TrainingTask<'a>) -> LinkageContext<'a> {
        LinkageContext {
            networks: task.networks,
            index: task.index,
            labels: &self.labels,
            matching: &self.matching,
        }
    }
}

/// A trained model with the mapping from its scores to logits.
#[derive(Serialize, Deserialize)]
pub struct CalibratedModel<M> {
    model: M,
    scaling: PlattScaling,
}

/// Calibrates `model`, which was trained without the hold-out links of `holdout`, then scores
/// every undecided source and evaluates the model on the test sources.
fn calibrate_and_evaluate<M: EmbeddingModel>(
    model: M,
    task: TrainingTask,
    holdout: &Holdout,
    evidence_kinds: Vec<EvidenceKind>,
    epoch_count: usize,
) -> Result<(CalibratedModel<M>, TrainingReport)> {
    task.progress
        .report_step("calibrating probabilities", 0.85)?;
    let training_context = holdout.training.to_context(task);
    let (mut scaling, calibration) = fit_calibration(&model, training_context, task, holdout)?;

    task.progress.report_step("scoring every account", 0.88)?;
    let all_labels = VisibleLabels::new(task, task.labels.clone());
    let undecided_sources: Vec<Source> = task
        .networks
        .source
        .iter_accounts()
        .filter(|&source| !task.labels.is_resolved(source))
        .collect();
    let undecided_odds = map_candidate_lists(
        &model,
        all_labels.to_context(task),
        task,
        &undecided_sources,
        |_, candidates| scaling.summarize_odds(candidates),
    )?;
    let odds_sums = undecided_odds.iter().map(|odds| odds.total);
    let estimate = calibration.estimate_match_rate(odds_sums, task.labels.accepted.len());
    scaling.offset += estimate.odds_factor.ln();

    let holdout_results = map_candidate_lists(
        &model,
        training_context,
        task,
        &holdout.test_sources,
        |source, candidates| HoldoutResult {
            rank: find_true_rank(task.labels, source, candidates),
            top_probability: scaling
                .summarize_odds(candidates)
                .compute_top_probability(1.0),
        },
    )?;
    let report = TrainingReport {
        evidence_kinds,
        pass_count: epoch_count,
        match_rate: estimate.match_rate,
        holdout: holdout_results,
        curves: task.progress.lock_curves().clone(),
        ..TrainingReport::default()
    };
    Ok((CalibratedModel { model, scaling }, report))
}
