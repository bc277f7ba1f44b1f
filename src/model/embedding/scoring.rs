//! Rankings and contributions from calibrated scores. Candidates keep the order of their scores.

use super::{CalibratedModel, EmbeddingModel, ScoreTerms, ScoredTarget, score_candidates};
use crate::candidates::{LinkageContext, ScratchBuffers};
use crate::matching::SoftLink;
use crate::model::contributions::{MAX_LOGIT, sum_alternative_odds};
use crate::model::{Candidate, Contributions, Diagnostic, PairScorer, Ranking};
use crate::network::{Source, Target};
use crate::util::error::Result;

struct EmbeddingScorer<'a, M> {
    calibrated: &'a CalibratedModel<M>,
    context: LinkageContext<'a>,
    buffers: ScratchBuffers,
}

/// The softmax over one source's candidates and the no-match outcome, whose odds are 1.
struct CandidateSoftmax {
    /// Sorted by descending score.
    candidates: Vec<ScoredTarget>,
    /// For each candidate, the summed odds of all other outcomes.
    alternative_odds: Vec<f64>,
    /// The summed odds of all outcomes.
    total_odds: f64,
}

impl<M: EmbeddingModel> CalibratedModel<M> {
    pub fn create_scorer<'a>(&'a self, context: LinkageContext<'a>) -> impl PairScorer {
        EmbeddingScorer {
            calibrated: self,
            context,
            buffers: context.create_buffers(),
        }
    }

    /// Converts the `terms` of `score` to log-odds. `alternative_odds` is the summed odds of the
    /// source's other outcomes.
    fn compute_contributions(
        &self,
        score: f32,
        terms: ScoreTerms,
        alternative_odds: f64,
    ) -> Contributions {
        let prior = self.scaling.compute_logit(self.model.baseline_score());
        let mut groups = terms.map(|term| term.map(|term| self.scaling.slope * f64::from(term)));
        // `score` and `terms` come from different batches, so they can differ by a rounding error.
        let rounding_error =
            self.scaling.compute_logit(score) - prior - groups.iter().flatten().sum::<f64>();
        if let Some(first_group) = groups.iter_mut().flatten().next() {
            *first_group += rounding_error;
        }
        Contributions {
            model: M::KIND,
            prior,
            groups,
            // Negation would give -0.0 for odds of 1.
            competition: 0.0 - alternative_odds.ln(),
        }
    }
}

impl<M: EmbeddingModel> EmbeddingScorer<'_, M> {
    fn compute_softmax(&mut self, source: Source) -> CandidateSoftmax {
        let CalibratedModel { model, scaling } = self.calibrated;
        let candidates = score_candidates(model, self.context, source, &mut self.buffers);
        let odds: Vec<f64> = candidates
            .iter()
            .map(|candidate| scaling.compute_odds(candidate.score))
            .collect();
        CandidateSoftmax {
            candidates,
            alternative_odds: sum_alternative_odds(&odds),
            total_odds: 1.0 + odds.iter().sum::<f64>(),
        }
    }

    fn explain_candidates(
        &self,
        source: Source,
        candidates: &[ScoredTarget],
        alternative_odds: &[f64],
    ) -> Vec<Candidate> {
        if candidates.is_empty() {
            return Vec::new();
        }
        let calibrated = self.calibrated;
        let targets = Vec::from_iter(candidates.iter().map(|candidate| candidate.target));
        let terms = calibrated
            .model
            .decompose_scores(self.context, source, &targets);
        candidates
            .iter()
            .zip(terms)
            .zip(alternative_odds)
            .map(|((candidate, terms), &odds)| Candidate {
                target: candidate.target,
                contributions: calibrated.compute_contributions(candidate.score, terms, odds),
            })
            .collect()
    }
}

impl<M: EmbeddingModel> PairScorer for EmbeddingScorer<'_, M> {
    fn rank_candidates(&mut self, source: Source, top_count: usize) -> Ranking {
        let softmax = self.compute_softmax(source);
        let top_count = top_count.min(softmax.candidates.len());
        let (top, remaining) = softmax.candidates.split_at(top_count);
        Ranking {
            candidates: self.explain_candidates(source, top, &softmax.alternative_odds),
            remaining_targets: remaining.iter().map(|candidate| candidate.target).collect(),
            no_match_probability: 1.0 / softmax.total_odds,
        }
    }

    fn score_pair(&mut self, source: Source, target: Target) -> Contributions {
        let softmax = self.compute_softmax(source);
        let model = &self.calibrated.model;
        let index = softmax
            .candidates
            .iter()
            .position(|candidate| candidate.target == target);
        let (score, alternative_odds) = match index {
            Some(index) => (
                softmax.candidates[index].score,
                softmax.alternative_odds[index],
            ),
            None => {
                let score = model.score_targets(self.context, source, &[target])[0];
                let is_unavailable = self.context.matching.is_unavailable(target);
                let penalty = if is_unavailable { MAX_LOGIT.exp() } else { 1.0 };
                (score, softmax.total_odds * penalty)
            }
        };
        let terms = model.decompose_scores(self.context, source, &[target])[0];
        self.calibrated
            .compute_contributions(score, terms, alternative_odds)
    }

    fn compute_diagnostics(&self, source: Source, target: Target) -> Result<Vec<Diagnostic>> {
        let model = &self.calibrated.model;
        model.compute_diagnostics(self.context, source, target)
    }

    fn get_embedding(&self, side: usize, account: usize) -> Option<Vec<f32>> {
        let model = &self.calibrated.model;
        Some(model.get_embedding(self.context, side, account))
    }

    fn predict_neighbor_links(&self, source: Source, target: Target) -> Vec<(Source, SoftLink)> {
        let model = &self.calibrated.model;
        model.predict_neighbor_links(self.context, source, target)
    }
}
