//! Runs propagation with one fold's labels masked, so that its training examples have no label
//! leakage.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::examples::{TrainingExample, build_examples};
use super::plan::{Fold, TrainingPlan};
use super::propagation::{CalibratedScorer, Propagation};
use crate::comparison::CandidateSearch;
use crate::matching::Beliefs;
use crate::model::{HoldoutResult, TrainingTask};
use crate::network::{Labels, Source};
use crate::util::error::Result;

/// The damping of each round after the masked links were removed.
const UNMATCHED_ROUND_DAMPINGS: [f32; 2] = [0.0, 0.5];

pub struct FoldPropagation<'a> {
    pub propagation: Propagation<'a>,
    pub fold: &'a Fold,
    /// All labels, the masked ones included.
    labels: &'a Labels,
}

impl<'a> FoldPropagation<'a> {
    pub fn start(
        task: TrainingTask<'a>,
        plan: &'a TrainingPlan,
        fold: &'a Fold,
        seed: u64,
    ) -> Result<Self> {
        let pseudo_labels = plan.pseudo_labels.iter().copied();
        let pseudo_labels = pseudo_labels.filter(|&(source, _)| !fold.contains(source));
        let visible_labels = task.labels.without_sources(|source| fold.contains(source));
        Ok(Self {
            propagation: Propagation::start(task, visible_labels, pseudo_labels, seed)?,
            fold,
            labels: &plan.labels,
        })
    }

    pub fn build_examples(&self, sources: &[Source], seed: u64) -> Vec<TrainingExample> {
        build_examples(
            self.propagation.create_extractor(),
            sources,
            self.labels,
            seed,
        )
    }

    /// For each linked source of `sources`, the rank of its target, and that target's probability.
    pub fn evaluate_links(
        &self,
        beliefs: &Beliefs,
        sources: &[Source],
    ) -> Vec<(HoldoutResult, f32)> {
        let evaluate = |&source: &Source| {
            let ranked = beliefs.rank_pairs(source);
            let index = ranked
                .iter()
                .position(|(p, _)| self.labels.is_confirmed(source, p.target));
            let result = HoldoutResult {
                rank: index.map(|index| index + 1),
                top_probability: ranked.first().map_or(0.0, |&(_, probability)| probability),
            };
            (result, index.map_or(0.0, |index| ranked[index].1))
        };
        let linked = sources
            .iter()
            .filter(|&&source| self.labels.is_linked(source));
        linked.map(evaluate).collect()
    }

    /// Examples of sources without a match. Such a source converges on a wrong target, and its
    /// neighbors come to support that, which masking a target in one list does not reproduce. So the
    /// fold's links are removed, and propagation continues without them.
    pub fn build_unmatched_examples(
        &mut self,
        scorer: CalibratedScorer,
        seed: u64,
    ) -> Result<Vec<TrainingExample>> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let is_masked = |source| self.fold.contains(source);
        let mut no_match = self.labels.list_linked_sources();
        no_match.retain(|&source| is_masked(source));
        if no_match.is_empty() {
            return Ok(Vec::new());
        }
        let propagation = &mut self.propagation;
        let links = self.labels.confirmed.iter().copied();
        propagation.remove_links(links.filter(|&(source, _)| is_masked(source)));
        for damping in UNMATCHED_ROUND_DAMPINGS {
            let result = propagation.score_round(scorer, CandidateSearch::Local, is_masked)?;
            propagation.advance_round(result, damping, rng.next_u64(), CandidateSearch::Local)?;
        }
        let labels = Labels {
            no_match,
            ..Labels::default()
        };
        Ok(build_examples(
            propagation.create_extractor(),
            &labels.no_match,
            &labels,
            rng.next_u64(),
        ))
    }
}
