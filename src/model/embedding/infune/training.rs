//! Trains the information fusion component, then the neighborhood enhancement component.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Infune;
use super::enhancement::train_enhancement;
use super::fusion::{FeatureEncoder, FusionWeights, compute_squared_error};
use super::ground_truth::{SimilaritySampler, build_samplers};
use crate::comparison::EvidenceKind;
use crate::model::embedding::{CalibratedModel, EarlyStopping, Holdout, calibrate_and_evaluate};
use crate::model::neural::{
    EmbeddingTable, LayerOptimizer, PairBatch, Perceptron, compute_sampled_loss, dot,
    initialize_embeddings, normalize_rows,
};
use crate::model::{Parameter, TrainingReport, TrainingTask};
use crate::network::{Account, Labels, Source, Target};
use crate::util::error::{ModelError, Result};

/// A batch uses nearly every account, and encodes each once. So a large batch costs little more
/// than a small one, and an epoch is one step for each loss.
const POSITIVES_PER_ACCOUNT: usize = 6;
/// The limit applies separately to confirmed links, rejected pairs and no-match labels.
const MAX_LABELS_PER_BATCH: usize = 2000;
/// The root mean square of the initial unified embeddings.
const INITIAL_EMBEDDING_SCALE: f32 = 0.1;
const EMBEDDING_LEARNING_RATE: f64 = 0.02;
pub const ENCODER_LEARNING_RATE: f64 = 5e-4;
/// At a higher rate, the two common-space encoders diverge on all accounts except the anchors.
const COMMON_SPACE_LEARNING_RATE: f64 = 1e-4;
const EPOCHS_PER_VALIDATION: usize = 3;
const MAX_STALLED_VALIDATIONS: usize = 5;

pub(in crate::model) fn train_model(
    task: TrainingTask,
) -> Result<(CalibratedModel<Infune>, TrainingReport)> {
    let mut rng = ChaCha8Rng::seed_from_u64(task.settings.seed);
    let holdout = Holdout::split_labels(task, &mut rng);
    let samplers = build_samplers(task, &mut rng)?;
    if samplers.is_empty() {
        return Err(ModelError::NoInfuneEvidence.into());
    }
    let trainer = FusionTrainer::new(task, &holdout.training.labels, &samplers, &mut rng);
    let (fusion, epoch_count) = trainer.run_epochs(&holdout.validation_sources)?;
    let source_row_count = task.networks.source.row_count();
    let joint_row_count = fusion.embedding_rows.len();
    let mut model = Infune {
        node_embeddings: [
            fusion.compute_node_embeddings(0, 0..source_row_count),
            fusion.compute_node_embeddings(1, source_row_count..joint_row_count),
        ],
        has_data: samplers
            .iter()
            .map(|sampler| sampler.flag_accounts_with_data(joint_row_count))
            .collect(),
        enhancement: None,
        fusion,
    };
    if task.index.uses_kind(EvidenceKind::Structure)
        && task.settings.get_value(Parameter::Lambda) > 0.0
    {
        train_enhancement(task, &holdout, &mut model, &mut rng)?;
    }
    let evidence_kinds = samplers.iter().map(|sampler| sampler.kind).collect();
    calibrate_and_evaluate(model, task, &holdout, evidence_kinds, epoch_count)
}

struct FusionTrainer<'a> {
    task: TrainingTask<'a>,
    /// The labels without the hold-out sources.
    training_labels: &'a Labels,
    samplers: &'a [SimilaritySampler],
    unified_table: EmbeddingTable,
    /// For each joint index, its row of `unified_table`. The two accounts of an anchor share a row.
    embedding_rows: Vec<u32>,
    /// One for each of `samplers`.
    feature_encoders: Vec<LayerOptimizer<FeatureEncoder>>,
    common_space_encoders: LayerOptimizer<Vec<Perceptron>>,
    rng: &'a mut ChaCha8Rng,
}

impl<'a> FusionTrainer<'a> {
    fn new(
        task: TrainingTask<'a>,
        training_labels: &'a Labels,
        samplers: &'a [SimilaritySampler],
        rng: &'a mut ChaCha8Rng,
    ) -> Self {
        let dimension = task.settings.get_count(Parameter::Dimension);
        let hidden_size = task.settings.get_count(Parameter::Hidden);
        let source_row_count = task.networks.source.row_count();
        let joint_row_count = source_row_count + task.networks.target.row_count();
        let mut embedding_rows: Vec<u32> = (0..joint_row_count as u32).collect();
        for (source, target) in &training_labels.confirmed {
            embedding_rows[source_row_count + target.index()] = source.index() as u32;
        }
        let diffused_anchors = if task.index.uses_kind(EvidenceKind::Structure) {
            &training_labels.confirmed[..]
        } else {
            &[]
        };
        let unified_embeddings = initialize_embeddings(
            task.networks,
            diffused_anchors,
            dimension,
            INITIAL_EMBEDDING_SCALE,
            rng,
        );
        let feature_encoders = samplers
            .iter()
            .map(|sampler| FeatureEncoder::new(sampler.kind, dimension, hidden_size, rng))
            .map(LayerOptimizer::new)
            .collect();
        // Equal initial weights map similar unified embeddings to similar node embeddings.
        let common_space_encoders =
            vec![Perceptron::new(dimension, hidden_size, dimension, rng); 2];
        Self {
            task,
            training_labels,
            samplers,
            unified_table: EmbeddingTable::new(unified_embeddings),
            embedding_rows,
            feature_encoders,
            common_space_encoders: LayerOptimizer::new(common_space_encoders),
            rng,
        }
    }

    /// Returns the checkpoint with the lowest validation loss, and the number of epochs that ran.
    fn run_epochs(mut self, validation_sources: &[Source]) -> Result<(FusionWeights, usize)> {
        let task = self.task;
        let max_epochs = task.settings.get_count(Parameter::Epochs);
        let mut early_stopping =
            EarlyStopping::new(self.create_checkpoint(), MAX_STALLED_VALIDATIONS);
        for epoch in 1..=max_epochs {
            task.progress.report_step(
                format!("information fusion, epoch {epoch}"),
                0.15 + 0.6 * epoch as f64 / max_epochs as f64,
            )?;
            let mut loss = 0.0;
            for feature_index in 0..self.samplers.len() {
                loss += self.run_reconstruction_step(feature_index);
                task.progress.check_cancelled()?;
            }
            loss += self.run_label_step();
            task.progress.lock_curves().loss.push(loss);
            if epoch % EPOCHS_PER_VALIDATION == 0 || epoch == max_epochs {
                let checkpoint = self.create_checkpoint();
                let ranks = compute_node_ranks(&checkpoint, task, validation_sources);
                task.progress.record_holdout_ranks(&ranks);
                early_stopping.record_validation(&ranks, || checkpoint);
                if early_stopping.should_stop() {
                    return Ok((early_stopping.best_checkpoint, epoch));
                }
            }
        }
        Ok((early_stopping.best_checkpoint, max_epochs))
    }

    fn create_checkpoint(&self) -> FusionWeights {
        FusionWeights {
            unified_embeddings: self.unified_table.embeddings.clone(),
            embedding_rows: self.embedding_rows.clone(),
            feature_encoders: self
                .feature_encoders
                .iter()
                .map(|encoder| encoder.layer.clone())
                .collect(),
            common_space_encoders: self.common_space_encoders.layer.clone(),
        }
    }

    /// Replaces each joint index in `batch` with its row of the unified embedding table.
    fn map_to_embedding_rows(&self, batch: &mut PairBatch) {
        for index in batch.indices_mut() {
            *index = self.embedding_rows[*index as usize];
        }
    }

    /// Takes one step on the reconstruction loss of one kind of evidence, and returns that loss.
    fn run_reconstruction_step(&mut self, feature_index: usize) -> f32 {
        let mut batch = self.samplers[feature_index].sample_batch(
            POSITIVES_PER_ACCOUNT * self.embedding_rows.len(),
            self.task.settings.get_count(Parameter::Negatives),
            self.rng,
        );
        self.map_to_embedding_rows(&mut batch);
        let gathered = self.unified_table.gather_batch(batch.indices_mut());
        let encoder = self.feature_encoders[feature_index].track_gradients();
        let [left, right] = encoder.forward(gathered.embeddings.clone());
        let loss = compute_sampled_loss(left, right, &batch, compute_squared_error);
        let gradients = &mut loss.surrogate.backward();
        self.feature_encoders[feature_index].apply_gradients(
            encoder,
            gradients,
            ENCODER_LEARNING_RATE,
        );
        self.unified_table
            .apply_gradients(gathered, gradients, EMBEDDING_LEARNING_RATE);
        loss.value
    }

    /// Takes one step on the label loss, and returns it. Only the common-space encoders change.
    fn run_label_step(&mut self) -> f32 {
        let mut batch = self.sample_label_batch();
        self.map_to_embedding_rows(&mut batch);
        let gathered = self.unified_table.gather_batch(batch.indices_mut());
        let encoders = self.common_space_encoders.track_gradients();
        let [source_embeddings, target_embeddings] =
            [0, 1].map(|side| normalize_rows(encoders[side].forward(gathered.embeddings.clone())));
        let loss = compute_sampled_loss(
            source_embeddings,
            target_embeddings,
            &batch,
            compute_squared_error,
        );
        let gradients = &mut loss.surrogate.backward();
        self.common_space_encoders
            .apply_gradients(encoders, gradients, COMMON_SPACE_LEARNING_RATE);
        loss.value
    }

    /// Samples confirmed links, rejected pairs, and uniform negatives for the sources that are
    /// linked or labeled as no match. The pairs are joint indices.
    fn sample_label_batch(&mut self) -> PairBatch {
        let labels = self.training_labels;
        let rng = &mut *self.rng;
        let negative_count = self.task.settings.get_count(Parameter::Negatives);
        let source_row_count = self.task.networks.source.row_count();
        let targets: Vec<Target> = self.task.networks.target.iter_accounts().collect();
        let mut batch = PairBatch::default();
        let mut push_pair = |source: Source, target: Target| {
            let label = f32::from(labels.is_confirmed(source, target));
            batch.push(source.index(), source_row_count + target.index(), label);
        };
        let linked_sources = labels
            .confirmed
            .sample(rng, MAX_LABELS_PER_BATCH)
            .map(|&(source, target)| (source, Some(target)));
        let no_match_sources = labels
            .no_match
            .sample(rng, MAX_LABELS_PER_BATCH)
            .map(|&source| (source, None));
        for (source, confirmed_target) in linked_sources.chain(no_match_sources) {
            if let Some(target) = confirmed_target {
                push_pair(source, target);
            }
            for _ in 0..negative_count {
                push_pair(source, targets[rng.random_range(0..targets.len())]);
            }
        }
        for &(source, target) in labels.rejected.sample(rng, MAX_LABELS_PER_BATCH) {
            push_pair(source, target);
        }
        batch
    }
}

/// Returns the rank of each source's confirmed target by node similarity, among all targets that
/// are not removed. Ties count against it.
fn compute_node_ranks(
    fusion: &FusionWeights,
    task: TrainingTask,
    sources: &[Source],
) -> Vec<Option<usize>> {
    let source_indices = sources.iter().map(|source| source.index());
    let target_indices = task.networks.source.row_count()..fusion.embedding_rows.len();
    let source_embeddings = fusion.compute_node_embeddings(0, source_indices);
    let target_embeddings = fusion.compute_node_embeddings(1, target_indices);
    let ranks = sources.iter().enumerate().map(|(index, &source)| {
        let source_embedding = source_embeddings.row(index);
        let compute_cosine =
            |target: Target| dot(source_embedding, target_embeddings.row(target.index()));
        let true_cosine = compute_cosine(task.labels.find_confirmed_targets(source).next()?);
        let targets = task.networks.target.iter_accounts();
        let rank = targets
            .filter(|&target| compute_cosine(target) >= true_cosine)
            .count();
        Some(rank.max(1))
    });
    ranks.collect()
}
