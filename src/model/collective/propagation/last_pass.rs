//! Ends a propagation with the state that a model stores.

use super::{CalibratedScorer, Propagation, RoundResult};
use crate::comparison::CandidateSearch;
use crate::model::collective::LinkageState;
use crate::model::collective::decoys::estimate_false_positive_rate;
use crate::model::collective::pair_scorer::CandidateScores;
use crate::model::collective::saturation::Saturation;
use crate::model::collective::scorer::PartScores;
use crate::network::Target;
use crate::util::error::Result;

/// What limits the confidence of a model, besides the number of its examples.
#[derive(Clone, Copy, Default)]
pub struct ConfidenceLimits {
    pub uses_decoys: bool,
    /// The networks are no more similar than unrelated ones could be.
    pub is_chance_level: bool,
    /// At chance level, pseudo-labels may all be wrong, and so rule out no error.
    pub is_self_trained: bool,
}

impl Propagation<'_> {
    /// The last inference pass. Its candidates and scores are those that a ranking gives.
    pub(in crate::model::collective) fn finish(
        self,
        scorer: CalibratedScorer,
        limits: ConfidenceLimits,
    ) -> Result<(LinkageState, RoundResult, Vec<Option<CandidateScores>>)> {
        let record = |targets: &[Target], scores: &PartScores| {
            CandidateScores::new(scorer.scorer, targets, scores)
        };
        let (mut result, scores) =
            self.score_and_record(scorer, CandidateSearch::Full, |_| false, record)?;
        let base_logit = f64::from(scorer.scorer.base_logit);
        let saturation = result.match_rate.map_or(Saturation::NONE, |rate| {
            let match_odds = &result.beliefs.match_odds;
            let unmatched_count = (1.0 - rate.expected) * match_odds.len() as f64;
            let unseen_error_count = match limits.is_chance_level && limits.is_self_trained {
                true => match_odds.len() as f64 / (self.labels.confirmed.len() + 1) as f64,
                false => unmatched_count / (scorer.calibration.link_count + 1.0),
            };
            let false_positive_rate = match limits.uses_decoys {
                true => {
                    estimate_false_positive_rate(self.create_extractor(), scorer.scorer, &result)
                }
                false => 0.0,
            };
            Saturation::fit(
                match_odds,
                unseen_error_count,
                false_positive_rate * unmatched_count,
                limits.is_chance_level,
            )
        });
        let state = LinkageState {
            saturation,
            prior: base_logit + result.beliefs.odds_factor.ln(),
            degree_prior: result.degree_prior.clone(),
            round: self.round,
            matching: self.matching,
            messages: std::mem::take(&mut result.beliefs.messages),
        };
        Ok((state, result, scores))
    }
}
