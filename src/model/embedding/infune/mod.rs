//! INFUNE: information fusion and neighborhood enhancement. `docs/papers.md` maps the paper's
//! equations to this code, and lists where the code departs from them.
//!
//! A *joint index* numbers the rows of both networks: the source rows, then the target rows.

mod doc2vec;
mod enhancement;
mod fusion;
mod ground_truth;
mod neighbor_matching;
mod neighborhood;
mod training;

use serde::{Deserialize, Serialize};

pub(in crate::model) use training::train_model;

use crate::candidates::{LinkageContext, ScratchBuffers};
use crate::comparison::EvidenceKind;
use crate::index::select_top_k;
use crate::matching::SoftLink;
use crate::model::embedding::{EmbeddingModel, ScoreTerms};
use crate::model::neural::{Perceptron, RowMatrix, dot};
use crate::model::{Diagnostic, ModelKind};
use crate::network::{Account, Source, Target};
use crate::util::error::Result;
use fusion::FusionWeights;
use neighbor_matching::match_neighbors;
use neighborhood::{NeighborAggregator, NeighborhoodBatch};

/// The limit on each network's size. Training compares every source with every target.
pub const MAX_ACCOUNTS_PER_NETWORK: usize = 50_000;
/// The neighborhood similarity is computed for this many targets with the top node similarity.
const MAX_CANDIDATES: usize = 250;
/// Added to a cosine, because [`select_top_k`] takes only positive scores.
const COSINE_OFFSET: f32 = 2.0;

#[derive(Serialize, Deserialize)]
pub struct Infune {
    fusion: FusionWeights,
    /// The unit-length node embeddings of the source rows, and those of the target rows.
    node_embeddings: [RowMatrix; 2],
    /// For each feature encoder and joint index, whether the account has that kind of evidence.
    has_data: Vec<Vec<bool>>,
    /// `None` if the model does not use structure, or λ is 0.
    enhancement: Option<NeighborhoodEnhancement>,
}

#[derive(Serialize, Deserialize)]
struct NeighborhoodEnhancement {
    /// The weight of the neighborhood similarity in equation 18.
    lambda: f32,
    encoder: Perceptron,
    /// For the source and the target network, projected by the hidden layer of `encoder`.
    aggregators: [NeighborAggregator; 2],
}

impl Infune {
    fn get_joint_indices(&self, source: Source, target: Target) -> [usize; 2] {
        let source_row_count = self.node_embeddings[0].row_count();
        [source.index(), source_row_count + target.index()]
    }

    /// Whether each account has some evidence. The embedding of one that has none is untrained.
    fn are_comparable(&self, source: Source, target: Target) -> bool {
        self.get_joint_indices(source, target)
            .iter()
            .all(|&index| self.has_data.iter().any(|has_data| has_data[index]))
    }

    /// Equation 11.
    fn compute_node_similarity(&self, source: Source, target: Target) -> f32 {
        let [sources, targets] = &self.node_embeddings;
        dot(sources.row(source.index()), targets.row(target.index())).max(0.0)
    }

    /// Equations 8 and 9. `None` if the model or either account lacks this `kind` of evidence.
    fn compute_reconstructed_similarity(
        &self,
        kind: EvidenceKind,
        source: Source,
        target: Target,
    ) -> Option<f32> {
        let indices = self.get_joint_indices(source, target);
        let mut encoders = self.fusion.feature_encoders.iter().zip(&self.has_data);
        let (encoder, has_data) = encoders.find(|(encoder, _)| encoder.kind == kind)?;
        indices.iter().all(|&index| has_data[index]).then(|| {
            let unified_embeddings = self.fusion.gather_unified_embeddings(&indices);
            let [left, right] = encoder.forward(unified_embeddings).map(RowMatrix::from);
            dot(left.row(0), right.row(1)).max(0.0)
        })
    }

    fn aggregate_neighborhoods(
        &self,
        aggregators: &[NeighborAggregator; 2],
        context: LinkageContext,
        source: Source,
        targets: &[Target],
        batch: &mut NeighborhoodBatch,
    ) {
        let matches = match_neighbors(&self.node_embeddings, context, source, targets);
        for (&target, matches) in targets.iter().zip(&matches) {
            batch.push_pair(aggregators, context.networks, source, target, matches);
        }
    }

    /// Equation 17. `None` if the model has no neighborhood enhancement.
    fn compute_neighborhood_similarities(
        &self,
        context: LinkageContext,
        source: Source,
        targets: &[Target],
    ) -> Option<Vec<f32>> {
        let enhancement = self.enhancement.as_ref()?;
        let aggregators = &enhancement.aggregators;
        let mut batch = NeighborhoodBatch::default();
        self.aggregate_neighborhoods(aggregators, context, source, targets, &mut batch);
        Some(batch.compute_similarities(&enhancement.encoder, [true; 2]))
    }

    /// Equation 18.
    fn combine_similarities(&self, node_similarity: f32, neighborhood_similarity: f32) -> f32 {
        let enhancement = self.enhancement.as_ref();
        let lambda = enhancement.map_or(0.0, |enhancement| enhancement.lambda);
        (node_similarity + lambda * neighborhood_similarity) / (1.0 + lambda)
    }
}

impl EmbeddingModel for Infune {
    const KIND: ModelKind = ModelKind::Infune;

    fn find_candidates(
        &self,
        context: LinkageContext,
        source: Source,
        _: &mut ScratchBuffers,
    ) -> Vec<Target> {
        let source_embedding = self.node_embeddings[0].row(source.index());
        let rejected: Vec<Target> = context.labels.find_rejected_targets(source).collect();
        let scored_targets = context
            .matching
            .available_targets()
            .iter()
            .filter(|target| !rejected.contains(target))
            .map(|&target| {
                let target_embedding = self.node_embeddings[1].row(target.index());
                let cosine = dot(source_embedding, target_embedding);
                (COSINE_OFFSET + cosine, target)
            });
        let mut targets = select_top_k(scored_targets, MAX_CANDIDATES);
        targets.extend(context.labels.find_confirmed_targets(source));
        targets.sort_unstable();
        targets
    }

    fn score_targets(
        &self,
        context: LinkageContext,
        source: Source,
        targets: &[Target],
    ) -> Vec<f32> {
        let neighborhood_similarities = self
            .compute_neighborhood_similarities(context, source, targets)
            .unwrap_or_else(|| vec![0.0; targets.len()]);
        targets
            .iter()
            .zip(neighborhood_similarities)
            .map(|(&target, neighborhood_similarity)| {
                if !self.are_comparable(source, target) {
                    return 0.0;
                }
                let node_similarity = self.compute_node_similarity(source, target);
                self.combine_similarities(node_similarity, neighborhood_similarity)
            })
            .collect()
    }

    /// The terms are the node term, the neighborhood term with both means at zero, and the Shapley
    /// values of the matched mean and the unmatched mean.
    fn decompose_scores(
        &self,
        context: LinkageContext,
        source: Source,
        targets: &[Target],
    ) -> Vec<ScoreTerms> {
        let mut all_terms = vec![ScoreTerms::default(); targets.len()];
        for ([node_term, ..], &target) in all_terms.iter_mut().zip(targets) {
            *node_term = self.are_comparable(source, target).then(|| {
                self.combine_similarities(self.compute_node_similarity(source, target), 0.0)
            });
        }
        let Some(enhancement) = &self.enhancement else {
            return all_terms;
        };
        let aggregators = &enhancement.aggregators;
        let mut batch = NeighborhoodBatch::default();
        self.aggregate_neighborhoods(aggregators, context, source, targets, &mut batch);
        let coalition_similarities = [[false, false], [true, false], [false, true], [true, true]]
            .map(|included_means| batch.compute_similarities(&enhancement.encoder, included_means));
        let source_degree = context.networks.source.graph.degree(source);
        for (index, terms) in all_terms.iter_mut().enumerate() {
            let [Some(_), self_term, matched_term, unmatched_term, _] = terms else {
                continue;
            };
            let [neither, matched, unmatched, both] = coalition_similarities
                .each_ref()
                .map(|similarities| self.combine_similarities(0.0, similarities[index]));
            *self_term = Some(neither);
            if source_degree > 0 && context.networks.target.graph.degree(targets[index]) > 0 {
                *matched_term = Some(((matched - neither) + (both - unmatched)) / 2.0);
                *unmatched_term = Some(((unmatched - neither) + (both - matched)) / 2.0);
            }
        }
        all_terms
    }

    fn compute_diagnostics(
        &self,
        context: LinkageContext,
        source: Source,
        target: Target,
    ) -> Result<Vec<Diagnostic>> {
        if !self.are_comparable(source, target) {
            return Ok(vec![Diagnostic::new("total similarity", None)]);
        }
        let node_similarity = self.compute_node_similarity(source, target);
        let neighborhood_similarity = self
            .compute_neighborhood_similarities(context, source, &[target])
            .map(|similarities| similarities[0]);
        let total_similarity =
            self.combine_similarities(node_similarity, neighborhood_similarity.unwrap_or(0.0));
        let describe_decoder = |name: &str, kind| {
            let similarity = self.compute_reconstructed_similarity(kind, source, target);
            Diagnostic::new(name, similarity)
        };
        Ok(vec![
            Diagnostic {
                children: vec![
                    Diagnostic::new("node", Some(node_similarity)),
                    Diagnostic::new("neighborhood", neighborhood_similarity),
                ],
                ..Diagnostic::new("total similarity", Some(total_similarity))
            },
            describe_decoder("profile decoder", EvidenceKind::Profile),
            describe_decoder("content decoder", EvidenceKind::Content),
            describe_decoder("structure decoder", EvidenceKind::Structure),
        ])
    }

    fn get_embedding(&self, _: LinkageContext, side: usize, account: usize) -> Vec<f32> {
        self.node_embeddings[side].row(account).into()
    }

    fn predict_neighbor_links(
        &self,
        context: LinkageContext,
        source: Source,
        target: Target,
    ) -> Vec<(Source, SoftLink)> {
        if self.enhancement.is_none() {
            return Vec::new();
        }
        match_neighbors(&self.node_embeddings, context, source, &[target])
            .into_iter()
            .flatten()
            .filter(|&(source, target)| !context.labels.is_confirmed(source, target))
            .map(|(source, target)| {
                let similarity = self.compute_node_similarity(source, target);
                let link = SoftLink {
                    target,
                    probability: similarity.min(SoftLink::MAX_PREDICTED_PROBABILITY),
                    support: 0.0,
                };
                (source, link)
            })
            .collect()
    }
}
