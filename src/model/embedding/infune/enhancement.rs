//! Trains the neighborhood encoder on frozen node embeddings.

use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::fusion::compute_squared_error;
use super::neighborhood::{NeighborAggregator, NeighborhoodBatch};
use super::training::ENCODER_LEARNING_RATE;
use super::{Infune, NeighborhoodEnhancement};
use crate::model::embedding::{EarlyStopping, EmbeddingModel, Holdout, compute_ranks};
use crate::model::neural::{LayerOptimizer, Perceptron, RowMatrix, Weight, create_column};
use crate::model::{Parameter, TrainingTask};
use crate::util::error::Result;

/// Factors on the encoder's initial weights for its three inputs: the account's node embedding, the
/// matched mean and the unmatched mean. The first is small because the node term covers it.
const INITIAL_INPUT_GAINS: [f32; 3] = [0.1, 1.0, 0.3];
const LINKS_PER_BATCH: usize = 32;
const MAX_BATCHES_PER_EPOCH: usize = 32;
const MAX_EPOCHS: usize = 10;
const MAX_STALLED_VALIDATIONS: usize = 2;

/// Sets `model.enhancement` to the checkpoint with the lowest validation loss.
pub fn train_enhancement(
    task: TrainingTask,
    holdout: &Holdout,
    model: &mut Infune,
    rng: &mut ChaCha8Rng,
) -> Result<()> {
    let dimension = task.settings.get_count(Parameter::Dimension);
    let hidden_size = task.settings.get_count(Parameter::Hidden);
    let negative_count = task.settings.get_count(Parameter::Negatives);
    let context = holdout.training.to_context(task);
    let labels = context.labels;
    let aggregators = [
        NeighborAggregator::from_embeddings(&task.networks.source.graph, &model.node_embeddings[0]),
        NeighborAggregator::from_embeddings(&task.networks.target.graph, &model.node_embeddings[1]),
    ];
    let initial_encoder = initialize_encoder(dimension, hidden_size, rng);
    let mut early_stopping = EarlyStopping::new(initial_encoder.clone(), MAX_STALLED_VALIDATIONS);
    let mut optimizer = LayerOptimizer::new(initial_encoder);
    let mut links = labels.confirmed.clone();
    for epoch in 1..=MAX_EPOCHS.min(task.settings.get_count(Parameter::Epochs)) {
        task.progress.report_step(
            format!("neighborhood enhancement, epoch {epoch}"),
            0.75 + 0.01 * epoch as f64,
        )?;
        links.shuffle(rng);
        for batch_links in links.chunks(LINKS_PER_BATCH).take(MAX_BATCHES_PER_EPOCH) {
            let mut batch = NeighborhoodBatch::default();
            let mut batch_labels = Vec::new();
            for &(source, confirmed_target) in batch_links {
                let buffers = &mut context.create_buffers();
                let candidates = model.find_candidates(context, source, buffers);
                let mut targets = vec![confirmed_target];
                targets.extend(candidates.sample(rng, negative_count));
                targets.extend(labels.find_rejected_targets(source));
                model.aggregate_neighborhoods(&aggregators, context, source, &targets, &mut batch);
                for target in targets {
                    batch_labels.push(f32::from(labels.is_confirmed(source, target)));
                }
            }
            let encoder = optimizer.track_gradients();
            let cosines = batch.compute_training_cosines(&encoder, dimension);
            let loss = compute_squared_error(cosines, create_column(batch_labels));
            optimizer.apply_gradients(encoder, &mut loss.backward(), ENCODER_LEARNING_RATE);
        }
        let encoder = optimizer.layer.clone();
        model.enhancement = Some(build_enhancement(task, &model.node_embeddings, encoder));
        let ranks = compute_ranks(model, context, task, &holdout.validation_sources)?;
        early_stopping.record_validation(&ranks, || optimizer.layer.clone());
        if early_stopping.should_stop() {
            break;
        }
    }
    let encoder = early_stopping.best_checkpoint;
    model.enhancement = Some(build_enhancement(task, &model.node_embeddings, encoder));
    Ok(())
}

fn initialize_encoder(dimension: usize, hidden_size: usize, rng: &mut ChaCha8Rng) -> Perceptron {
    let input_size = INITIAL_INPUT_GAINS.len() * dimension;
    let mut encoder = Perceptron::new(input_size, hidden_size, dimension, rng);
    let gains = create_column((0..input_size).map(|index| INITIAL_INPUT_GAINS[index / dimension]));
    encoder.hidden.weight = Weight(encoder.hidden.weight.to_tensor() * gains);
    encoder
}

fn build_enhancement(
    task: TrainingTask,
    [source_embeddings, target_embeddings]: &[RowMatrix; 2],
    encoder: Perceptron,
) -> NeighborhoodEnhancement {
    let source_graph = &task.networks.source.graph;
    let target_graph = &task.networks.target.graph;
    NeighborhoodEnhancement {
        lambda: task.settings.get_value(Parameter::Lambda) as f32,
        aggregators: [
            NeighborAggregator::from_projections(source_graph, source_embeddings, &encoder),
            NeighborAggregator::from_projections(target_graph, target_embeddings, &encoder),
        ],
        encoder,
    }
}
