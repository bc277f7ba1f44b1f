//! The training loop of Algorithm 1, with early stopping.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::graph::{GraphSchema, UserNode};
use super::structure::build_structural_nodes;
use super::trainer::{CandidateList, Trainer};
use super::{ALL_EXPRESSIONS, Hgan, HganWeights, MaskedPair, NO_EXPRESSIONS};
use crate::comparison::EvidenceKind;
use crate::model::embedding::{
    CalibratedModel, EarlyStopping, Holdout, VisibleLabels, calibrate_and_evaluate,
};
use crate::model::{Parameter, TrainingReport, TrainingTask};
use crate::network::{Account, Labels, Source};
use crate::util::error::Result;

const SOURCES_PER_BATCH: usize = 32;
/// Each batch is sampled independently, so that a case with few labels gets as many steps.
const BATCHES_PER_EPOCH: usize = 8;
const EPOCHS_PER_VALIDATION: usize = 3;
const MAX_STALLED_VALIDATIONS: usize = 4;

pub(in crate::model) fn train_model(
    task: TrainingTask,
) -> Result<(CalibratedModel<Hgan>, TrainingReport)> {
    let TrainingTask {
        networks,
        index,
        progress,
        ..
    } = task;
    let mut rng = ChaCha8Rng::seed_from_u64(task.settings.seed);
    let holdout = Holdout::split_labels(task, &mut rng);
    let labels = &holdout.training.labels;
    let training_sources = select_training_sources(task, labels, &mut rng);
    let seeds = VisibleLabels::new(
        task,
        labels.without_sources(|source| training_sources.binary_search(&source).is_ok()),
    );
    let seed_links = &seeds.labels.confirmed;
    let (edge_sampler, structural_nodes) = index
        .uses_kind(EvidenceKind::Structure)
        .then(|| build_structural_nodes(networks, seed_links))
        .unzip();

    progress.report_step("finding candidates", 0.1)?;
    let training_lists = build_candidate_lists(task, &seeds, &training_sources, rng.next_u64())?;
    let validation_lists = build_candidate_lists(
        task,
        &holdout.training,
        &holdout.validation_sources,
        rng.next_u64(),
    )?;
    let schema = GraphSchema::new(index, structural_nodes.as_ref());
    let mut trainer = Trainer::new(task, edge_sampler, &schema, seed_links, rng);
    progress.report_step("pretraining structural embeddings", 0.15)?;
    trainer.pretrain_structural_embeddings()?;
    let (weights, epoch_count) = run_epochs(
        task,
        &mut trainer,
        &schema,
        training_lists,
        &validation_lists,
    )?;

    progress.report_step("encoding every account", 0.8)?;
    let source_nodes = networks.source.iter_rows().map(UserNode::from);
    let target_nodes = networks.target.iter_rows().map(UserNode::from);
    let user_nodes: Vec<UserNode> = source_nodes.chain(target_nodes).collect();
    let users = weights.encode_users(&user_nodes, &schema, progress)?;
    // With every expression masked, any pair gives the same logit.
    let fully_masked_pair = MaskedPair {
        source_row: 0,
        target_row: 0,
        expressions: NO_EXPRESSIONS,
    };
    let training_context = holdout.training.to_context(task);
    let model = Hgan {
        baseline_logit: users.compute_logits(&weights.classifier, [fully_masked_pair].into_iter())
            [0],
        diffusion_candidates: training_context
            .find_diffusion_candidates(trainer.rng.next_u64(), progress)?,
        weights,
        structural_nodes,
        users,
    };
    calibrate_and_evaluate(model, task, &holdout, index.list_kinds(), epoch_count)
}

/// Returns the sorted sources whose labels train the classifier. If the task uses structure, half
/// of the links are left out as seed links. The two accounts of a seed link share their structural
/// embeddings, so as a training example it would leak its label.
fn select_training_sources(
    task: TrainingTask,
    labels: &Labels,
    rng: &mut ChaCha8Rng,
) -> Vec<Source> {
    let mut sources = labels.list_linked_sources();
    sources.shuffle(rng);
    if task.index.uses_kind(EvidenceKind::Structure) {
        sources.truncate(sources.len() / 2);
    }
    let sources_with_negatives = labels
        .rejected
        .iter()
        .map(|(source, _)| source)
        .chain(&labels.no_match);
    sources.extend(sources_with_negatives.filter(|&&source| !labels.is_linked(source)));
    sources.sort_unstable();
    sources.dedup();
    sources
}

/// Finds the candidates of each of `sources`, using only `visible_labels`.
fn build_candidate_lists(
    task: TrainingTask,
    visible_labels: &VisibleLabels,
    sources: &[Source],
    rng_seed: u64,
) -> Result<Vec<CandidateList>> {
    let context = visible_labels.to_context(task);
    let diffusion_candidates = context.find_diffusion_candidates(rng_seed, task.progress)?;
    let buffers = &mut context.create_buffers();
    let lists = sources.iter().map(|&source| {
        let nearest = diffusion_candidates.row(source.index());
        CandidateList {
            source,
            candidates: context.find_candidates(source, nearest, buffers),
        }
    });
    Ok(lists.collect())
}

/// Returns the checkpoint with the lowest validation loss, and the number of epochs that ran.
fn run_epochs(
    task: TrainingTask,
    trainer: &mut Trainer,
    schema: &GraphSchema,
    mut training_lists: Vec<CandidateList>,
    validation_lists: &[CandidateList],
) -> Result<(HganWeights, usize)> {
    let max_epochs = task.settings.get_count(Parameter::Epochs);
    let mut early_stopping =
        EarlyStopping::new(trainer.create_checkpoint(), MAX_STALLED_VALIDATIONS);
    for epoch in 1..=max_epochs {
        task.progress.report_step(
            format!("epoch {epoch}"),
            0.3 + 0.5 * epoch as f64 / max_epochs as f64,
        )?;
        let mut total_loss = 0.0;
        for _ in 0..BATCHES_PER_EPOCH {
            let (batch, _) = training_lists.partial_shuffle(&mut trainer.rng, SOURCES_PER_BATCH);
            total_loss += trainer.run_joint_step(batch);
        }
        let mean_loss = total_loss / BATCHES_PER_EPOCH as f32;
        task.progress.lock_curves().loss.push(mean_loss);
        if epoch % EPOCHS_PER_VALIDATION == 0 || epoch == max_epochs {
            let checkpoint = trainer.create_checkpoint();
            let ranks = compute_validation_ranks(&checkpoint, task, schema, validation_lists)?;
            task.progress.record_holdout_ranks(&ranks);
            early_stopping.record_validation(&ranks, || checkpoint);
            if early_stopping.should_stop() {
                return Ok((early_stopping.best_checkpoint, epoch));
            }
        }
    }
    Ok((early_stopping.best_checkpoint, max_epochs))
}

/// Returns the rank of the confirmed target in each of `lists`. Ties count against it.
fn compute_validation_ranks(
    weights: &HganWeights,
    task: TrainingTask,
    schema: &GraphSchema,
    lists: &[CandidateList],
) -> Result<Vec<Option<usize>>> {
    let mut users: Vec<UserNode> = lists.iter().map(|list| list.source.into()).collect();
    let targets = lists.iter().flat_map(|list| &list.candidates);
    users.extend(targets.map(|&target| UserNode::from(target)));
    users.sort_unstable();
    users.dedup();
    let encoded = weights.encode_users(&users, schema, task.progress)?;
    let find_row = |user: UserNode| users.partition_point(|&other| other < user);
    let ranks = lists.iter().map(|list| {
        let true_index = list
            .candidates
            .iter()
            .position(|&target| task.labels.is_confirmed(list.source, target))?;
        let pairs = list.candidates.iter().map(|&target| MaskedPair {
            source_row: find_row(list.source.into()),
            target_row: find_row(target.into()),
            expressions: ALL_EXPRESSIONS,
        });
        let logits = encoded.compute_logits(&weights.classifier, pairs);
        let true_logit = logits[true_index];
        Some(logits.iter().filter(|&&logit| logit >= true_logit).count())
    });
    Ok(ranks.collect())
}
