//! The top of one source's ranking: a row of the table that queues and exports read.

use bytemuck::{Pod, Zeroable};

use super::{Contributions, MAX_GROUP_COUNT, PairScorer};
use crate::candidates::LinkageContext;
use crate::network::{LIKELY_PROBABILITY, Source, Target};

/// The model contradicts a confirmed link whose probability is below this.
const CONTRADICTING_PROBABILITY: f64 = 0.02;
pub const STORED_CANDIDATE_COUNT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct SourcePrediction {
    /// The first `candidate_count` are candidates.
    targets: [Target; STORED_CANDIDATE_COUNT],
    candidate_count: u16,
    contradiction_flag: u8,
    resolved_flag: u8,
    /// 0 beyond the candidates.
    pub probabilities: [f64; STORED_CANDIDATE_COUNT],
    /// The top candidate's contributions, with 0 for missing data.
    pub groups: [f64; MAX_GROUP_COUNT],
    pub log_odds: f64,
}

impl SourcePrediction {
    /// For an undecided source without rejections. `first` belongs to the first of `candidates`.
    pub(super) fn from_candidates(
        candidates: &[(Target, f64)],
        first: Option<Contributions>,
    ) -> Self {
        let mut prediction = Self {
            candidate_count: candidates.len() as u16,
            groups: first.map_or(Default::default(), |c| c.groups.map(|g| g.unwrap_or(0.0))),
            log_odds: first.map_or(f64::NEG_INFINITY, |c| c.log_odds()),
            ..Self::zeroed()
        };
        for (index, &(target, probability)) in candidates.iter().enumerate() {
            prediction.targets[index] = target;
            prediction.probabilities[index] = probability;
        }
        prediction
    }

    /// A removed source has no candidates, and counts as resolved.
    pub(super) fn compute(
        source: Source,
        scorer: &mut dyn PairScorer,
        context: LinkageContext,
    ) -> Self {
        let resolved_flag = u8::from(!context.is_undecided(source));
        if context.networks.source.is_removed(source) {
            return Self {
                resolved_flag,
                ..Self::from_candidates(&[], None)
            };
        }
        let candidates = scorer
            .rank_candidates(source, STORED_CANDIDATE_COUNT)
            .candidates;
        let top = Vec::from_iter(
            candidates
                .iter()
                .map(|c| (c.target, c.contributions.probability())),
        );
        let prediction = Self::from_candidates(&top, candidates.first().map(|c| c.contributions));
        let mut get_probability = |target| match top.iter().find(|&&(other, _)| other == target) {
            Some(&(_, probability)) => probability,
            None => scorer.score_pair(source, target).probability(),
        };
        let labels = context.labels;
        let mut confirmed = labels.find_confirmed_targets(source);
        let mut rejected = labels.find_rejected_targets(source);
        let is_contradiction = confirmed.any(|t| get_probability(t) < CONTRADICTING_PROBABILITY)
            || rejected.any(|target| get_probability(target) >= LIKELY_PROBABILITY)
            || (labels.has_no_match(source) && prediction.get_probability(0) >= LIKELY_PROBABILITY);
        Self {
            contradiction_flag: is_contradiction.into(),
            resolved_flag,
            ..prediction
        }
    }

    /// Whether the model contradicts a decision on this source.
    pub fn contradicts_decision(&self) -> bool {
        self.contradiction_flag != 0
    }

    pub fn is_resolved(&self) -> bool {
        self.resolved_flag != 0
    }

    pub fn top_targets(&self) -> &[Target] {
        &self.targets[..self.candidate_count.into()]
    }

    pub fn top_target(&self) -> Option<Target> {
        self.top_targets().first().copied()
    }

    /// The match probability of the candidate at `index`, from 0.
    pub fn get_probability(&self, index: usize) -> f64 {
        self.probabilities[index]
    }
}
