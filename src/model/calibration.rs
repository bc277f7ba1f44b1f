//! Calibration: estimates the match rate, the share of undecided sources that have a match, and
//! adjusts a model's odds from the rate of its training examples to that one.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::matching::odds_to_probability;

/// The weight of an example whose match is masked, against 1 for an intact example.
pub const MASKED_EXAMPLE_WEIGHT: f32 = 0.4;
/// A model file's calibration counts as much as this many linked examples.
const PRIOR_EXAMPLE_COUNT: f64 = 200.0;
const MAX_MATCH_RATE: f64 = 0.99;

/// Stated ranges allow every log-odds to be off by this much. `docs/figures.md` gives their coverage.
pub const LOG_ODDS_TOLERANCE: f64 = 2.0;

/// The share of the undecided sources that have a match.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct MatchRate {
    pub expected: f64,
    pub min: f64,
    pub max: f64,
}

impl MatchRate {
    pub fn map(self, map: impl Fn(f64) -> f64) -> Self {
        Self {
            expected: map(self.expected),
            min: map(self.min),
            max: map(self.max),
        }
    }
}

pub struct MatchRateEstimate {
    /// The factor on the model's odds.
    pub odds_factor: f64,
    pub match_rate: MatchRate,
    /// Of the sources whose match is not among their candidates, the share that does have one.
    pub missed_share: f64,
}

/// A candidate list that a model was fitted to.
#[derive(Clone, Copy)]
pub struct CalibrationExample {
    pub weight: f64,
    /// The sum of its candidates' odds.
    pub odds: f64,
    /// False if the source has no match, or its match is masked.
    pub is_linked: bool,
    /// Whether its match is among the candidates.
    pub is_listed: bool,
}

/// What a model's odds assume, given the examples that they were fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The total weight of the sources without a match, divided by that of the sources with one.
    unmatched_ratio: f64,
    /// The share of matches that were not among the candidates.
    miss_rate: f64,
    /// The total weight of the linked examples. Each also gave one list of non-matches.
    pub link_count: f64,
    /// The factor on the odds at which the expected number of matches equals the examples'. It removes
    /// the noise of the last gradient steps, which estimating the match rate would amplify.
    pub correction: f64,
}

fn sum_weights(
    examples: &[CalibrationExample],
    predicate: fn(&&CalibrationExample) -> bool,
) -> f64 {
    examples
        .iter()
        .filter(predicate)
        .map(|example| example.weight)
        .sum()
}

/// The factor in `range` at which the increasing `function` is 0, by bisection of its logarithm.
pub fn solve_factor(mut range: Range<f64>, function: impl Fn(f64) -> f64) -> f64 {
    for _ in 0..20 {
        let factor = (range.start * range.end).sqrt();
        match function(factor) < 0.0 {
            true => range.start = factor,
            false => range.end = factor,
        }
    }
    range.start
}

impl Calibration {
    /// At least one example must be linked.
    pub fn new(examples: &[CalibrationExample]) -> Self {
        let linked_weight = sum_weights(examples, |example| example.is_linked);
        let listed_weight = sum_weights(examples, |example| example.is_listed);
        let correction = solve_factor(0.05..20.0, |factor| {
            let expected = examples
                .iter()
                .map(|e| e.weight * odds_to_probability(e.odds * factor));
            expected.sum::<f64>() - listed_weight
        });
        Self {
            unmatched_ratio: sum_weights(examples, |example| !example.is_linked) / linked_weight,
            miss_rate: (1.0 - listed_weight / linked_weight).max(0.0),
            link_count: linked_weight,
            correction,
        }
    }

    /// Moves toward the calibration of `examples`, further the more of them are linked.
    pub fn update(self, examples: &[CalibrationExample]) -> Self {
        let linked_weight = sum_weights(examples, |example| example.is_linked);
        if linked_weight == 0.0 {
            return self;
        }
        let fitted = Self::new(examples);
        let share = linked_weight / (linked_weight + PRIOR_EXAMPLE_COUNT);
        let interpolate = |prior: f64, fitted: f64| prior + share * (fitted - prior);
        Self {
            unmatched_ratio: interpolate(self.unmatched_ratio, fitted.unmatched_ratio),
            miss_rate: interpolate(self.miss_rate, fitted.miss_rate),
            link_count: self.link_count + linked_weight,
            correction: interpolate(self.correction.ln(), fitted.correction.ln()).exp(),
        }
    }

    /// Expectation maximization. `odds_sums` has the sum of the candidates' odds of each undecided
    /// source. The `accepted_count` sources left those because of their high odds, which does not
    /// change what any odds mean, so they still count as matches.
    pub fn estimate_match_rate(
        &self,
        odds_sums: impl Iterator<Item = f64>,
        accepted_count: usize,
    ) -> MatchRateEstimate {
        let samples = Vec::from_iter(odds_sums.map(|sum| (1.0, sum)));
        // Laplace smoothing keeps a tiny case from reaching 0 or 1.
        let accepted_count = accepted_count as f64;
        let odds_factor =
            self.estimate_odds_factor(&samples, accepted_count + 1.0, accepted_count + 2.0);
        let shifts = MatchRate {
            expected: 0.0,
            min: -LOG_ODDS_TOLERANCE,
            max: LOG_ODDS_TOLERANCE,
        };
        let compute_rate = |shift: f64| {
            (self.count_matches(&samples, odds_factor * shift.exp()) + 1.0)
                / (samples.len() + 2) as f64
        };
        MatchRateEstimate {
            odds_factor,
            missed_share: self.compute_missed_share() * odds_factor / self.correction,
            match_rate: shifts.map(|shift| compute_rate(shift).min(MAX_MATCH_RATE)),
        }
    }

    /// The factor on the odds at the most likely match rate. Each of `samples` is a source's weight and
    /// the sum of its candidates' odds. Of `known_count` further sources, `known_match_count` have a match.
    pub fn estimate_odds_factor(
        &self,
        samples: &[(f64, f64)],
        known_match_count: f64,
        known_count: f64,
    ) -> f64 {
        let training_rate = 1.0 / (1.0 + self.unmatched_ratio);
        let missed_share = self.compute_missed_share();
        let source_count = known_count + samples.iter().map(|sample| sample.0).sum::<f64>();
        let mut odds_factor = self.correction;
        for _ in 1..50 {
            let match_count = known_match_count + self.count_matches(samples, odds_factor);
            let match_rate = (match_count / source_count).min(MAX_MATCH_RATE);
            let matched_ratio = match_rate / training_rate;
            let unmatched_ratio = (1.0 - match_rate) / (1.0 - training_rate);
            odds_factor = self.correction * matched_ratio
                / (matched_ratio * missed_share + unmatched_ratio * (1.0 - missed_share));
        }
        odds_factor
    }

    /// Of the examples whose outcome is "none of these", the share that does have a match.
    fn compute_missed_share(&self) -> f64 {
        self.miss_rate / (self.miss_rate + self.unmatched_ratio)
    }

    /// The expected weight of the `samples` that have a match, listed or not.
    fn count_matches(&self, samples: &[(f64, f64)], odds_factor: f64) -> f64 {
        let missed_odds = self.compute_missed_share() / self.correction;
        let posteriors = samples.iter().map(|&(weight, sum)| {
            weight * ((sum + missed_odds) * odds_factor / (1.0 + sum * odds_factor)).min(1.0)
        });
        posteriors.sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Groups of `(weight, is_linked, is_listed)`, all with the same odds.
    fn create_examples(odds: f64, groups: &[(f64, bool, bool)]) -> Vec<CalibrationExample> {
        Vec::from_iter(
            groups
                .iter()
                .map(|&(weight, is_linked, is_listed)| CalibrationExample {
                    weight,
                    odds,
                    is_linked,
                    is_listed,
                }),
        )
    }

    /// Half of its examples had a match, and blocking missed none.
    const BALANCED: Calibration = Calibration {
        unmatched_ratio: 1.0,
        miss_rate: 0.0,
        link_count: 99.0,
        correction: 1.0,
    };

    #[track_caller]
    fn assert_close(actual: f64, expected: f64) {
        assert!(
            (actual - expected).abs() < 2e-3,
            "{actual} is not {expected}"
        );
    }

    #[test]
    fn the_correction_makes_the_expected_match_count_equal_the_observed_one() {
        // 60 of 100 examples have a listed match, which is odds of 1.5, while the model gives 3.
        let groups = [
            (60.0, true, true),
            (20.0, true, false),
            (20.0, false, false),
        ];
        let calibration = Calibration::new(&create_examples(3.0, &groups));
        assert_close(calibration.correction, 0.5);
        assert_close(calibration.miss_rate, 0.25);
        assert_close(calibration.unmatched_ratio, 0.25);
    }

    #[test]
    fn expectation_maximization_recovers_the_match_rate() {
        // Odds of 9 arise for 90% of the matched sources and 10% of the others, and otherwise 1/9.
        // At a match rate of 0.2, that is 26% of all sources.
        let odds_sums = (0..10_000).map(|index| if index < 2600 { 9.0 } else { 1.0 / 9.0 });
        let estimate = BALANCED.estimate_match_rate(odds_sums.clone(), 0);
        assert_close(estimate.match_rate.expected, 0.2);
        assert_close(estimate.odds_factor, 0.2 / 0.8);
        // At e^-2 times those odds, the two posteriors are 0.233 and 0.004.
        assert_close(estimate.match_rate.min, 0.26 * 0.233 + 0.74 * 0.004);
        // Of 1,300 of the sources with high odds, 900 have a match. Accepting those changes no odds.
        let estimate = BALANCED.estimate_match_rate(odds_sums.skip(1300).chain([0.0; 400]), 900);
        assert_close(estimate.odds_factor, 0.2 / 0.8);
        assert_close(estimate.match_rate.expected, 1100.0 / 9100.0);
    }

    #[test]
    fn a_prior_moves_halfway_given_as_many_linked_examples_as_it_counts_for() {
        assert_eq!(
            BALANCED.update(&create_examples(1.0, &[(9.0, false, false)])),
            BALANCED
        );
        // By themselves these give a miss rate of 0.5, an unmatched ratio of 0 and a correction of 4.
        let examples = create_examples(0.25, &[(100.0, true, true), (100.0, true, false)]);
        let updated = BALANCED.update(&examples);
        assert_close(updated.miss_rate, 0.25);
        assert_close(updated.unmatched_ratio, 0.5);
        assert_close(updated.correction, 2.0);
    }
}
