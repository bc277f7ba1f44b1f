//! The rounds of propagation. They continue while the masked links gain probability, and the last
//! few are averaged.

use crate::comparison::CandidateSearch;

/// Rounds times sources: a small case gets more rounds, and more frequent full searches.
const SOURCE_ROUND_BUDGET: usize = 40_000;
const BASE_ROUND_COUNT: usize = 12;
/// The features change quickly in these first rounds, so the scorer is refitted in each.
const WARMUP_ROUND_COUNT: usize = 4;
const AVERAGED_ROUND_COUNT: usize = 3;
const MIN_PROBABILITY_GAIN: f32 = 0.005;
/// The minimum weight of the previous links, which keeps one round's errors from persisting.
const MIN_DAMPING: f32 = 0.3;

pub struct Schedule {
    /// Counts from 1.
    pub round: usize,
    pub last_round: usize,
    full_search_interval: usize,
    /// The mean probability of the masked links in the previous round.
    previous_probability: f32,
}

impl Schedule {
    pub fn new(source_count: usize, max_round_count: usize) -> Self {
        let round_count =
            (SOURCE_ROUND_BUDGET / source_count).clamp(BASE_ROUND_COUNT, 2 * BASE_ROUND_COUNT);
        Self {
            round: 1,
            last_round: round_count.min(max_round_count),
            full_search_interval: if round_count > BASE_ROUND_COUNT { 4 } else { 6 },
            previous_probability: 0.0,
        }
    }

    pub fn get_search(&self, round: usize) -> CandidateSearch {
        match round == 1 || round.is_multiple_of(self.full_search_interval) {
            true => CandidateSearch::Full,
            false => CandidateSearch::Local,
        }
    }

    pub fn should_refit(&self) -> bool {
        self.round <= WARMUP_ROUND_COUNT
            || self.round.is_multiple_of(2)
            || self.round == self.last_round
    }

    /// The weight of the previous links, such that the averaged rounds count equally.
    pub fn compute_damping(&self) -> f32 {
        let averaged = (self.round + AVERAGED_ROUND_COUNT).saturating_sub(self.last_round) as f32;
        (averaged / (averaged + 1.0)).max(if self.round > 1 { MIN_DAMPING } else { 0.0 })
    }

    /// `mean_probability` is that of the masked links in the round that has ended.
    pub fn finish_round(&mut self, mean_probability: f32) {
        // While most links are still missed, a round without gain is usually noise.
        let gain = mean_probability - self.previous_probability;
        if mean_probability > 0.5 && gain < MIN_PROBABILITY_GAIN {
            self.last_round = self.last_round.min(self.round + AVERAGED_ROUND_COUNT);
        }
        self.round += 1;
        self.previous_probability = mean_probability;
    }
}
