//! Chooses how to train: on the labels alone, or with few or no labels by self-training.
//!
//! Self-training starts from seed links, which are all easy matches. Two short trainings replace them
//! by their own predictions, a less biased sample, and the last training uses those as pseudo-labels.
//! A pseudo-label is only a predicted link of the first round, and is never stored as a decision.

use std::cmp::Reverse;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::TrainedCollective;
use super::plan::{Fold, LINKS_PER_HOLDOUT_LINK, TrainingPlan};
use super::propagation::OddsScaling;
use super::trainer::run_training;
use crate::candidates::SeedLinks;
use crate::comparison::EvidenceKind;
use crate::model::TrainingTask;
use crate::network::{Source, Target};
use crate::util::error::{ModelError, Result};

/// Self-training runs below this many confirmed links: without propagation, and with it.
const SELF_TRAINING_ANCHOR_THRESHOLDS: [usize; 2] = [60, 150];
/// Links that were found by name would otherwise teach nothing but the name.
const PROFILE_DROPOUT_RATE: f64 = 0.3;
const MIN_LINK_COUNT: usize = 2;
const SHORT_TRAINING_COUNT: usize = 2;
const SHORT_TRAINING_ROUNDS: usize = 3;
const MIN_PSEUDO_LABEL_PROBABILITY: f32 = 0.6;
/// The links that become training examples: without propagation, and with it.
const MAX_TRAINING_LINKS: [usize; 2] = [2400, 600];

pub(in crate::model) fn train_model(task: TrainingTask) -> Result<TrainedCollective> {
    let rng = &mut ChaCha8Rng::seed_from_u64(task.settings.seed);
    let mut is_chance_level = false;
    // A model file needs no labels, so it needs no pseudo-labels either.
    if task.settings.initial_weights.is_none() {
        let link_count = task.labels.list_independent_sources().len();
        let is_iterative = task.index.depends_on_matching();
        if link_count < SELF_TRAINING_ANCHOR_THRESHOLDS[usize::from(is_iterative)] {
            let seeds = task.index.find_seed_links(task.networks, task.progress)?;
            if seeds.links.len() >= (2 * link_count).max(MIN_LINK_COUNT) {
                return run_self_training(task, seeds, rng);
            }
            is_chance_level = seeds.is_chance_level;
        }
        if task.labels.list_linked_sources().len() < MIN_LINK_COUNT {
            return Err(create_no_seeds_error(task).into());
        }
    }
    let plan = TrainingPlan {
        is_chance_level,
        ..TrainingPlan::from_labels(task, rng)
    };
    Ok(run_training(task, &plan, rng)?.0)
}

fn run_self_training(
    task: TrainingTask,
    seeds: SeedLinks,
    rng: &mut ChaCha8Rng,
) -> Result<TrainedCollective> {
    let mut pseudo_labels = seeds.links;
    // The hold-out is hidden from the short trainings too.
    let mut holdout_sources = task.labels.list_independent_sources();
    holdout_sources.shuffle(rng);
    holdout_sources.truncate(holdout_sources.len() / LINKS_PER_HOLDOUT_LINK);
    holdout_sources.sort_unstable();
    let labels = task
        .labels
        .without_sources(|source| holdout_sources.contains(&source));
    let short_task = TrainingTask {
        labels: &labels,
        ..task
    };
    for iteration in 0..SHORT_TRAINING_COUNT {
        let mut plan = create_plan(short_task, pseudo_labels, Vec::new(), rng);
        let progress_start = 0.1 + 0.2 * iteration as f64;
        plan.progress_range = progress_start..progress_start + 0.2;
        plan.max_round_count = SHORT_TRAINING_ROUNDS;
        plan.final_scaling = OddsScaling::Optimistic(plan.propagation_odds_factor);
        let (_, beliefs) = run_training(short_task, &plan, rng)?;
        pseudo_labels = Vec::from_iter(task.networks.source.iter_accounts().filter_map(|source| {
            let &(pair, probability) = beliefs.rank_pairs(source).first()?;
            (probability > MIN_PSEUDO_LABEL_PROBABILITY).then_some((source, pair.target))
        }));
        if pseudo_labels.len() + labels.confirmed.len() < MIN_LINK_COUNT {
            pseudo_labels = plan.pseudo_labels;
        }
    }
    *task.progress.lock_curves() = Default::default();
    let plan = TrainingPlan {
        progress_range: 0.5..0.95,
        is_chance_level: seeds.is_chance_level,
        ..create_plan(task, pseudo_labels, holdout_sources, rng)
    };
    Ok(run_training(task, &plan, rng)?.0)
}

/// One fold, which masks some of the confirmed links and pseudo-labels alike.
fn create_plan(
    task: TrainingTask,
    mut pseudo_labels: Vec<(Source, Target)>,
    holdout_sources: Vec<Source>,
    rng: &mut ChaCha8Rng,
) -> TrainingPlan {
    let linked_targets = task.labels.collect_linked_targets();
    pseudo_labels.retain(|&(source, target)| {
        !task.labels.is_resolved(source)
            && !linked_targets.contains(&target)
            && !task.labels.is_rejected(source, target)
    });
    pseudo_labels.sort_unstable();
    let mut labels = task.labels.clone();
    labels.confirmed.extend(&pseudo_labels);
    labels.confirmed.sort_unstable();

    let mut training_sources = labels.list_linked_sources();
    training_sources.retain(|source| !holdout_sources.contains(source));
    training_sources.shuffle(rng);
    let is_iterative = task.index.depends_on_matching();
    if is_iterative {
        // The other half seeds the propagation.
        training_sources.truncate(training_sources.len().div_ceil(2));
    }
    training_sources.truncate(MAX_TRAINING_LINKS[usize::from(is_iterative)]);
    let fold = Fold {
        training_sources,
        holdout_sources,
    };
    let mut plan = TrainingPlan::new(labels, pseudo_labels, vec![fold]);
    if task.index.uses_kind(EvidenceKind::Structure) {
        plan.profile_dropout_rate = PROFILE_DROPOUT_RATE;
    }
    if task.index.list_kinds().len() == 1 {
        // No other evidence could correct an optimistic link.
        plan.propagation_odds_factor = 1.0;
    }
    plan
}

fn create_no_seeds_error(task: TrainingTask) -> ModelError {
    const SUGGESTION_COUNT: usize = 5;
    let network = &task.networks.source;
    let mut sources = Vec::from_iter(network.iter_accounts());
    sources.retain(|&source| !task.labels.is_resolved(source) && network.graph.degree(source) > 0);
    sources.sort_by_key(|&source| Reverse(network.graph.degree(source)));
    let suggestions = sources.iter().take(SUGGESTION_COUNT);
    ModelError::NoSeedLinks {
        has_only_edges: task.index.has_only_edges(),
        min_link_count: MIN_LINK_COUNT,
        suggested_ids: suggestions
            .map(|&source| network.id(source).into())
            .collect(),
    }
}
