//! The optimization steps of Algorithm 1: pretraining on the edges, and steps on the joint loss.

use burn::tensor::Tensor;
use burn::tensor::activation::log_sigmoid;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::HganWeights;
use super::attention::{AttentionLayers, AttentionOutput};
use super::classifier::{BatchStatistics, PairClassifier};
use super::graph::{GraphSchema, UserNode};
use super::structure::EdgeSampler;
use crate::model::neural::{
    EmbeddingTable, LayerOptimizer, PairBatch, RowMatrix, compute_sampled_loss, create_column,
    create_index_tensor, initialize_embeddings, read_values,
};
use crate::model::{Parameter, TrainingTask};
use crate::network::{Source, Target};
use crate::util::error::Result;

/// The root mean square of the initial structural embeddings.
const INITIAL_EMBEDDING_SCALE: f32 = 0.3;
const PRETRAINING_EPOCHS: usize = 20;
const PRETRAINING_LEARNING_RATE: f64 = 0.02;
const MAX_EDGES_PER_PRETRAINING_STEP: usize = 50_000;
const EDGES_PER_JOINT_STEP: usize = 2000;
const CLASSIFIER_LEARNING_RATE: f64 = 3e-3;
/// For the embeddings and the attention layers. At the classifier's rate they overfit the anchors.
const ENCODER_LEARNING_RATE: f64 = 3e-4;

/// A labeled source with its candidates, from a search in which the source's link was masked.
pub struct CandidateList {
    pub source: Source,
    pub candidates: Vec<Target>,
}

pub struct Trainer<'a> {
    task: TrainingTask<'a>,
    edge_sampler: Option<EdgeSampler>,
    schema: &'a GraphSchema<'a>,
    feature_table: EmbeddingTable,
    structural_table: EmbeddingTable,
    attention: LayerOptimizer<AttentionLayers>,
    classifier: LayerOptimizer<PairClassifier>,
    negative_count: usize,
    pub rng: ChaCha8Rng,
}

impl<'a> Trainer<'a> {
    pub fn new(
        task: TrainingTask<'a>,
        edge_sampler: Option<EdgeSampler>,
        schema: &'a GraphSchema,
        seed_links: &[(Source, Target)],
        mut rng: ChaCha8Rng,
    ) -> Self {
        let dimension = task.settings.get_count(Parameter::Dimension);
        let hidden_size = task.settings.get_count(Parameter::Hidden);
        let account_embeddings = initialize_embeddings(
            task.networks,
            seed_links,
            dimension,
            INITIAL_EMBEDDING_SCALE,
            &mut rng,
        );
        let node_accounts = edge_sampler
            .iter()
            .flat_map(|sampler| &sampler.node_accounts)
            .map(|&account| account as usize);
        let structural_embeddings = account_embeddings.gather_rows(node_accounts);
        let feature_embeddings =
            RowMatrix::sample_uniform(schema.count_features(), dimension, 1.0, &mut rng);
        let slot_expressions = schema.slots.iter().map(|slot| slot.expression).collect();
        let attention = AttentionLayers::new(dimension, slot_expressions, &mut rng);
        let classifier = PairClassifier::new(schema.slots.len(), dimension, hidden_size, &mut rng);
        Self {
            task,
            edge_sampler,
            schema,
            feature_table: EmbeddingTable::new(feature_embeddings),
            structural_table: EmbeddingTable::new(structural_embeddings.into()),
            attention: LayerOptimizer::new(attention),
            classifier: LayerOptimizer::new(classifier),
            negative_count: task.settings.get_count(Parameter::Negatives),
            rng,
        }
    }

    pub fn create_checkpoint(&self) -> HganWeights {
        HganWeights {
            feature_embeddings: self.feature_table.embeddings.clone(),
            structural_embeddings: self.structural_table.embeddings.clone(),
            attention: self.attention.layer.clone(),
            classifier: self.classifier.layer.clone(),
        }
    }

    /// Minimizes the first-order proximity loss alone, with a linearly decaying learning rate.
    pub fn pretrain_structural_embeddings(&mut self) -> Result<()> {
        let Some(sampler) = &self.edge_sampler else {
            return Ok(());
        };
        let batch_size = sampler.count_edges().min(MAX_EDGES_PER_PRETRAINING_STEP);
        let step_count = PRETRAINING_EPOCHS * sampler.count_edges() / batch_size;
        for step in 0..step_count {
            self.task.progress.check_cancelled()?;
            let mut edges = sampler.sample_batch(batch_size, self.negative_count, &mut self.rng);
            let gathered = self.structural_table.gather_batch(edges.indices_mut());
            let loss = compute_proximity_surrogate(&gathered.embeddings, &edges);
            let learning_rate = PRETRAINING_LEARNING_RATE * (1.0 - step as f64 / step_count as f64);
            self.structural_table
                .apply_gradients(gathered, &mut loss.backward(), learning_rate);
        }
        Ok(())
    }

    /// Returns the users of a batch, and labeled pairs of indices into them.
    fn sample_linkage_pairs(&mut self, lists: &[CandidateList]) -> (Vec<UserNode>, PairBatch) {
        let labels = self.task.labels;
        let mut users = Vec::new();
        let mut batch = PairBatch::default();
        for list in lists {
            let source = list.source;
            let source_index = users.len();
            users.push(source.into());
            // Any candidate of an undecided source may be its match, unless it is rejected.
            let negative_count = if labels.is_resolved(source) {
                self.negative_count
            } else {
                0
            };
            let negatives = list
                .candidates
                .sample(&mut self.rng, negative_count)
                .copied()
                .chain(labels.find_rejected_targets(source))
                .filter(|&target| !labels.is_confirmed(source, target));
            for target in labels.find_confirmed_targets(source).chain(negatives) {
                let label = f32::from(labels.is_confirmed(source, target));
                batch.push(source_index, users.len(), label);
                users.push(target.into());
            }
        }
        (users, batch)
    }

    /// Takes one step on the sum of the linkage loss and the first-order proximity loss, and
    /// returns the linkage loss.
    pub fn run_joint_step(&mut self, lists: &[CandidateList]) -> f32 {
        let (users, linkage_pairs) = self.sample_linkage_pairs(lists);
        let mut graph = self.schema.build_batch(&users);
        let mut edges = match &self.edge_sampler {
            Some(sampler) => {
                sampler.sample_batch(EDGES_PER_JOINT_STEP, self.negative_count, &mut self.rng)
            }
            None => PairBatch::default(),
        };
        let features = self
            .feature_table
            .gather_batch(&mut graph.feature_nodes.rows);
        let structural_rows = graph.structural_nodes.rows.iter_mut();
        let structural = self
            .structural_table
            .gather_batch(structural_rows.chain(edges.indices_mut()));
        let attention = self.attention.track_gradients();
        let classifier = self.classifier.track_gradients();

        let select_rows = |embeddings: &Tensor<2>, rows: &[u32]| {
            let indices = rows.iter().map(|&row| row as usize);
            (!rows.is_empty()).then(|| embeddings.clone().select(0, create_index_tensor(indices)))
        };
        let AttentionOutput { slot_vectors, .. } = attention.forward(
            &graph,
            select_rows(&features.embeddings, &graph.feature_nodes.rows),
            select_rows(&structural.embeddings, &graph.structural_nodes.rows),
        );
        let slot_count = self.schema.slots.len();
        let presence = &graph.presence;
        let user_vectors = BatchStatistics::new(
            slot_vectors.clone(),
            create_column(presence.clone()),
            slot_count,
        )
        .normalize_vectors(slot_vectors);
        let [source_vectors, target_vectors] = [0, 1].map(|side| {
            let indices = linkage_pairs.pairs.iter().map(|pair| pair[side] as usize);
            user_vectors.clone().select(0, create_index_tensor(indices))
        });
        let slot_mask = linkage_pairs.pairs.iter().flat_map(|pair| {
            let [source_offset, target_offset] = pair.map(|user| slot_count * user as usize);
            (0..slot_count)
                .map(move |slot| presence[source_offset + slot] * presence[target_offset + slot])
        });
        let logits = classifier.forward(source_vectors, target_vectors, create_column(slot_mask));
        let mut loss = compute_cross_entropy(logits, create_column(linkage_pairs.labels));
        let linkage_loss = read_values(loss.clone())[0];
        if !edges.pairs.is_empty() {
            loss = loss + compute_proximity_surrogate(&structural.embeddings, &edges);
        }

        let gradients = &mut loss.backward();
        self.attention
            .apply_gradients(attention, gradients, ENCODER_LEARNING_RATE);
        self.classifier
            .apply_gradients(classifier, gradients, CLASSIFIER_LEARNING_RATE);
        self.feature_table
            .apply_gradients(features, gradients, ENCODER_LEARNING_RATE);
        self.structural_table
            .apply_gradients(structural, gradients, ENCODER_LEARNING_RATE);
        linkage_loss
    }
}

/// Returns a scalar that has the gradient of the first-order proximity loss of `edges`.
fn compute_proximity_surrogate(embeddings: &Tensor<2>, edges: &PairBatch) -> Tensor<1> {
    let loss = compute_sampled_loss(
        embeddings.clone(),
        embeddings.clone(),
        edges,
        compute_cross_entropy,
    );
    loss.surrogate
}

/// The mean binary cross-entropy of `logits` against `labels` of 0 or 1.
fn compute_cross_entropy(logits: Tensor<2>, labels: Tensor<2>) -> Tensor<1> {
    -log_sigmoid(logits * (labels * 2.0 - 1.0)).mean()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::neural::assert_close;

    #[test]
    fn cross_entropy_matches_worked_values() {
        let logits = create_column([0.0, 2.0, 1.0]);
        let labels = create_column([1.0, 1.0, 0.0]);
        // The mean of -ln σ(0), -ln σ(2) and -ln(1 - σ(1)).
        let expected = (std::f32::consts::LN_2 + 0.126_928 + 1.313_262) / 3.0;
        assert_close(compute_cross_entropy(logits, labels), &[expected]);
    }
}
