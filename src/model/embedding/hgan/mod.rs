//! UIL-HGAN: user identity linkage by a heterogeneous graph attention network. `docs/papers.md`
//! maps the paper's sections to this code, and lists where the code departs from them.

mod attention;
mod classifier;
mod diagnostics;
mod graph;
mod shapley;
mod structure;
mod trainer;
mod training;

use burn::tensor::Tensor;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(in crate::model) use training::train_model;

use crate::candidates::{LinkageContext, ScratchBuffers};
use crate::model::embedding::{EmbeddingModel, ScoreTerms};
use crate::model::neural::{RowMatrix, create_column, read_values};
use crate::model::{Diagnostic, ModelKind};
use crate::network::{Account, Source, Target};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;
use attention::{AttentionLayers, AttentionOutput};
use classifier::{BatchStatistics, PairClassifier};
use diagnostics::describe_attention;
use graph::{GraphBatch, GraphSchema, UserNode};
use shapley::{COALITION_COUNT, compute_shapley_values};
use structure::StructuralNodes;

/// The number of users in one forward pass at inference.
const INFERENCE_BATCH_SIZE: usize = 128;
/// At inference, batch normalization takes its statistics from at most this many users.
const MAX_NORMALIZATION_USERS: usize = 4096;

/// A set of expressions (profile, content, structure), with bit `kind as u8` for each.
type ExpressionMask = u8;
const NO_EXPRESSIONS: ExpressionMask = 0;
const ALL_EXPRESSIONS: ExpressionMask = 0b111;

/// The trainable parameters.
#[derive(Clone, Serialize, Deserialize)]
struct HganWeights {
    feature_embeddings: RowMatrix,
    /// The first-order proximity embeddings of the structural embedding nodes.
    structural_embeddings: RowMatrix,
    attention: AttentionLayers,
    classifier: PairClassifier,
}

#[derive(Serialize, Deserialize)]
pub struct Hgan {
    weights: HganWeights,
    structural_nodes: Option<StructuralNodes>,
    /// Every source row, then every target row.
    users: EncodedUsers,
    /// For each source, the targets that are nearest to it by diffusion of the training links.
    diffusion_candidates: RaggedArray<Target>,
    /// The classifier's logit with every slot masked.
    baseline_logit: f32,
}

/// The output of the attention layers, with one row for each user.
#[derive(Serialize, Deserialize)]
struct EncodedUsers {
    /// The concatenated slot vectors, after batch normalization.
    vectors: RowMatrix,
    /// For each user and slot, the slot's expression, or no expression if the user lacks that node.
    slot_expressions: RaggedArray<ExpressionMask>,
}

/// Two rows of [`EncodedUsers`], and the expressions that the classifier may use to score them.
#[derive(Clone, Copy)]
struct MaskedPair {
    source_row: usize,
    target_row: usize,
    expressions: ExpressionMask,
}

impl HganWeights {
    fn apply_attention(&self, batch: &GraphBatch) -> AttentionOutput {
        let gather_embeddings = |table: &RowMatrix, rows: &[u32]| {
            (!rows.is_empty()).then(|| table.gather_rows(rows.iter().map(|&row| row as usize)))
        };
        self.attention.forward(
            batch,
            gather_embeddings(&self.feature_embeddings, &batch.feature_nodes.rows),
            gather_embeddings(&self.structural_embeddings, &batch.structural_nodes.rows),
        )
    }

    /// Batch normalization takes its statistics from an evenly spaced sample of `users`.
    fn encode_users(
        &self,
        users: &[UserNode],
        schema: &GraphSchema,
        progress: &Progress,
    ) -> Result<EncodedUsers> {
        let slot_count = schema.slots.len();
        let encode_batch = |users: &[UserNode]| {
            let batch = schema.build_batch(users);
            (self.apply_attention(&batch).slot_vectors, batch.presence)
        };
        let stride = users.len().div_ceil(MAX_NORMALIZATION_USERS);
        let sample: Vec<UserNode> = users.iter().copied().step_by(stride).collect();
        let (sample_vectors, sample_presence): (Vec<_>, Vec<_>) = sample
            .par_chunks(INFERENCE_BATCH_SIZE)
            .map(encode_batch)
            .unzip();
        let statistics = BatchStatistics::new(
            Tensor::cat(sample_vectors, 0),
            create_column(sample_presence.concat()),
            slot_count,
        );
        let batches = users.par_chunks(INFERENCE_BATCH_SIZE).map(|users| {
            progress.check_cancelled()?;
            let (slot_vectors, presence) = encode_batch(users);
            let vectors = RowMatrix::from(statistics.normalize_vectors(slot_vectors));
            Ok((vectors, presence))
        });
        let mut encoded = EncodedUsers {
            vectors: RowMatrix::zeros(0, slot_count * self.feature_embeddings.column_count()),
            slot_expressions: RaggedArray::default(),
        };
        for (vectors, presence) in batches.collect::<Result<Vec<_>>>()? {
            encoded.vectors.append_rows(vectors);
            for user_presence in presence.chunks(slot_count) {
                let slots = user_presence.iter().zip(&schema.slots);
                let masks = slots.map(|(&flag, slot)| (flag as u8) << slot.expression as u8);
                encoded.slot_expressions.push(masks);
            }
        }
        Ok(encoded)
    }
}

impl EncodedUsers {
    /// For each slot, its expression if both users have that node and the pair does not mask it.
    fn iter_active_slots(&self, pair: MaskedPair) -> impl Iterator<Item = ExpressionMask> {
        let source_slots = self.slot_expressions.row(pair.source_row);
        let target_slots = self.slot_expressions.row(pair.target_row);
        let slots = source_slots.iter().zip(target_slots);
        slots.map(move |(source_mask, target_mask)| source_mask & target_mask & pair.expressions)
    }

    fn compute_logits(
        &self,
        classifier: &PairClassifier,
        pairs: impl Iterator<Item = MaskedPair> + Clone,
    ) -> Vec<f32> {
        let slot_mask = pairs
            .clone()
            .flat_map(|pair| self.iter_active_slots(pair))
            .map(|expression| f32::from(expression != NO_EXPRESSIONS));
        let source_rows = pairs.clone().map(|pair| pair.source_row);
        let target_rows = pairs.map(|pair| pair.target_row);
        read_values(classifier.forward(
            self.vectors.gather_rows(source_rows),
            self.vectors.gather_rows(target_rows),
            create_column(slot_mask),
        ))
    }
}

/// Returns the rows of `source` with each of `targets` in [`Hgan::users`], with nothing masked.
fn iter_unmasked_pairs(
    context: LinkageContext,
    source: Source,
    targets: &[Target],
) -> impl Iterator<Item = MaskedPair> + Clone {
    let first_target_row = context.networks.source.row_count();
    targets.iter().map(move |target| MaskedPair {
        source_row: source.index(),
        target_row: first_target_row + target.index(),
        expressions: ALL_EXPRESSIONS,
    })
}

impl EmbeddingModel for Hgan {
    const KIND: ModelKind = ModelKind::Hgan;

    fn find_candidates(
        &self,
        context: LinkageContext,
        source: Source,
        buffers: &mut ScratchBuffers,
    ) -> Vec<Target> {
        let diffusion_candidates = self.diffusion_candidates.row(source.index());
        context.find_candidates(source, diffusion_candidates, buffers)
    }

    fn score_targets(
        &self,
        context: LinkageContext,
        source: Source,
        targets: &[Target],
    ) -> Vec<f32> {
        let pairs = iter_unmasked_pairs(context, source, targets);
        self.users.compute_logits(&self.weights.classifier, pairs)
    }

    fn baseline_score(&self) -> f32 {
        self.baseline_logit
    }

    /// The terms are the Shapley values of the three expressions.
    fn decompose_scores(
        &self,
        context: LinkageContext,
        source: Source,
        targets: &[Target],
    ) -> Vec<ScoreTerms> {
        let pairs = iter_unmasked_pairs(context, source, targets);
        let coalitions = pairs.clone().flat_map(|pair| {
            (NO_EXPRESSIONS..=ALL_EXPRESSIONS).map(move |expressions| MaskedPair {
                expressions,
                ..pair
            })
        });
        let logits = self
            .users
            .compute_logits(&self.weights.classifier, coalitions);
        let terms = pairs.zip(logits.chunks(COALITION_COUNT));
        let terms = terms.map(|(pair, coalition_logits)| {
            let active_expressions = self
                .users
                .iter_active_slots(pair)
                .fold(NO_EXPRESSIONS, |union, expression| union | expression);
            let shapley_values = compute_shapley_values(coalition_logits);
            std::array::from_fn(|index| {
                (active_expressions >> index & 1 == 1).then(|| shapley_values[index])
            })
        });
        terms.collect()
    }

    fn compute_diagnostics(
        &self,
        context: LinkageContext,
        source: Source,
        target: Target,
    ) -> Result<Vec<Diagnostic>> {
        let logit = self.score_targets(context, source, &[target])[0];
        Ok(vec![
            Diagnostic::new("perceptron logit", Some(logit)),
            describe_attention(self, context, source.into())?,
            describe_attention(self, context, target.into())?,
        ])
    }

    /// The slots that the account lacks are zero.
    fn get_embedding(&self, context: LinkageContext, side: usize, account: usize) -> Vec<f32> {
        let row = side * context.networks.source.row_count() + account;
        let dimension = self.weights.feature_embeddings.column_count();
        let slot_vectors = self.users.vectors.row(row).chunks(dimension);
        slot_vectors
            .zip(self.users.slot_expressions.row(row))
            .flat_map(|(vector, &expression)| {
                let presence = f32::from(expression != NO_EXPRESSIONS);
                vector.iter().map(move |value| value * presence)
            })
            .collect()
    }
}
