//! The folds and options of one training run.

use std::ops::Range;

use rand_chacha::ChaCha8Rng;

use super::propagation::OddsScaling;
use crate::model::TrainingTask;
use crate::network::{Account, Labels, Source, Target};

/// The factor on all odds while links propagate. Optimistic links spread further, and the scorer is
/// refitted to their reliability.
pub const PROPAGATION_ODDS_FACTOR: f64 = 5.0;
const FOLD_COUNT: usize = 3;
/// Folds are added until they mask this many links, or all links.
const TARGET_MASKED_LINK_COUNT: usize = 600;
const MAX_LINKS_PER_FOLD: usize = 5000;
/// From this Hits@1 of text alone, propagation needs few labels as seeds.
const MIN_TEXT_HIT_RATE_FOR_ONE_FOLD: f32 = 0.3;
/// One masked link in this many is hidden from the scorer too, to measure the model.
pub const LINKS_PER_HOLDOUT_LINK: usize = 5;

/// The sources whose labels one propagation does not know. Both lists are sorted.
#[derive(Clone, Default)]
pub struct Fold {
    pub training_sources: Vec<Source>,
    pub holdout_sources: Vec<Source>,
}

impl Fold {
    pub fn contains(&self, source: Source) -> bool {
        self.training_sources.binary_search(&source).is_ok()
            || self.holdout_sources.binary_search(&source).is_ok()
    }
}

pub struct TrainingPlan {
    /// The case's labels, with the pseudo-labels as confirmed links.
    pub labels: Labels,
    /// Sorted.
    pub pseudo_labels: Vec<(Source, Target)>,
    pub folds: Vec<Fold>,
    pub final_scaling: OddsScaling<'static>,
    pub max_round_count: usize,
    pub propagation_odds_factor: f64,
    /// The share of examples that are seen without their profile parts while links propagate.
    pub profile_dropout_rate: f64,
    /// Whether the search for seed links found no more similar pairs than chance gives.
    pub is_chance_level: bool,
    /// Its part of the progress bar.
    pub progress_range: Range<f64>,
}

impl TrainingPlan {
    pub fn from_labels(task: TrainingTask, rng: &mut ChaCha8Rng) -> Self {
        let independent = task
            .labels
            .without_sources(|source| task.labels.is_accepted(source));
        let text_hit_rate = task.index.measure_text_hit_rate(&independent.confirmed);
        let folds = split_folds(task, text_hit_rate, rng);
        Self::new(task.labels.clone(), Vec::new(), folds)
    }

    pub fn new(labels: Labels, pseudo_labels: Vec<(Source, Target)>, mut folds: Vec<Fold>) -> Self {
        // Negative labels are no seeds for propagation, so all of them can be masked and trained on.
        let rejected_sources = labels.rejected.iter().map(|&(source, _)| source);
        let fold_count = folds.len();
        for source in rejected_sources.chain(labels.no_match.iter().copied()) {
            let is_pseudo_labelled = pseudo_labels.binary_search_by_key(&source, |l| l.0).is_ok();
            if !labels.is_linked(source) || is_pseudo_labelled {
                folds[source.index() % fold_count]
                    .training_sources
                    .push(source);
            }
        }
        for fold in &mut folds {
            fold.training_sources.sort_unstable();
            fold.training_sources.dedup();
            fold.holdout_sources.sort_unstable();
        }
        Self {
            labels,
            folds,
            final_scaling: OddsScaling::Estimated,
            max_round_count: usize::MAX,
            propagation_odds_factor: PROPAGATION_ODDS_FACTOR,
            profile_dropout_rate: 0.0,
            is_chance_level: false,
            progress_range: 0.15..0.95,
            pseudo_labels,
        }
    }
}

/// The less that propagation needs the links as seeds, the more of them one fold can mask.
fn split_folds(task: TrainingTask, text_hit_rate: f32, rng: &mut ChaCha8Rng) -> Vec<Fold> {
    let sources = task.draw_example_sources(rng);
    if sources.is_empty() {
        return vec![Fold::default()];
    }
    let base_size = sources.len().div_ceil(FOLD_COUNT).min(MAX_LINKS_PER_FOLD);
    let (fold_count, fold_size) = if !task.index.depends_on_matching() {
        (1, sources.len().min(MAX_LINKS_PER_FOLD))
    } else if text_hit_rate >= MIN_TEXT_HIT_RATE_FOR_ONE_FOLD {
        (
            1,
            (sources.len() * 2 / 3)
                .min(TARGET_MASKED_LINK_COUNT)
                .max(base_size),
        )
    } else {
        (
            TARGET_MASKED_LINK_COUNT
                .min(sources.len())
                .div_ceil(base_size),
            base_size,
        )
    };
    let mut folds = vec![Fold::default(); fold_count];
    for (index, &source) in sources.iter().take(fold_count * fold_size).enumerate() {
        let fold = &mut folds[index / fold_size];
        match (index + 1) % LINKS_PER_HOLDOUT_LINK {
            0 if !task.labels.is_accepted(source) => fold.holdout_sources.push(source),
            _ => fold.training_sources.push(source),
        }
    }
    folds
}
