//! Limits confidence to what the number of training examples can show.
//!
//! A source without a match outscores all `n` known ones with probability `1 / (n + 1)`, so no example
//! rules out that many wrong predictions. That matters where matches are few and the other sources
//! are many. Decoys can show more errors still. Above a threshold, a source's odds then grow only with
//! their square root.

use serde::{Deserialize, Serialize};

use crate::matching::odds_to_probability;
use crate::model::calibration::solve_factor;
use crate::network::LIKELY_PROBABILITY;

/// A higher threshold would change no probability visibly.
const MAX_THRESHOLD: f64 = 1e12;
/// The threshold is below even odds only for errors that were measured, or if every likely prediction
/// may be wrong.
const MIN_DOUBTFUL_THRESHOLD: f64 = 0.2;
/// If the networks also look unrelated, only odds of 1,600 are sure to stay likely.
const MIN_CHANCE_LEVEL_THRESHOLD: f64 = 0.05;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Saturation {
    threshold_odds: f64,
}

impl Saturation {
    pub const NONE: Self = Self {
        threshold_odds: f64::INFINITY,
    };

    /// The highest threshold at which the likely predictions expect the errors that no example rules
    /// out, plus those that decoys show. `match_odds` has each source's odds of having a match.
    pub fn fit(
        match_odds: &[f64],
        unseen_error_count: f64,
        decoy_error_count: f64,
        is_chance_level: bool,
    ) -> Self {
        let min_error_count = unseen_error_count + decoy_error_count;
        let is_likely = |&odds: &f64| odds_to_probability(odds) >= LIKELY_PROBABILITY;
        let likely = Vec::from_iter(match_odds.iter().copied().filter(is_likely));
        let may_all_be_wrong = unseen_error_count >= likely.len() as f64;
        let min_threshold = if may_all_be_wrong && is_chance_level {
            MIN_CHANCE_LEVEL_THRESHOLD
        } else if may_all_be_wrong || decoy_error_count > 0.0 {
            MIN_DOUBTFUL_THRESHOLD
        } else {
            1.0
        };
        let count_missing_errors = |threshold_odds: f64| {
            let compute_error = |&odds: &f64| {
                let weight = Self { threshold_odds }.compute_no_match_weight(odds);
                weight / (weight + odds)
            };
            min_error_count - likely.iter().map(compute_error).sum::<f64>()
        };
        if count_missing_errors(f64::INFINITY) <= 0.0 {
            return Self::NONE;
        }
        Self {
            threshold_odds: solve_factor(min_threshold..MAX_THRESHOLD, count_missing_errors),
        }
    }

    /// The weight of "none of these" against candidates whose odds sum to `match_odds`.
    pub fn compute_no_match_weight(self, match_odds: f64) -> f64 {
        (match_odds / self.threshold_odds).sqrt().max(1.0)
    }

    /// Follows a `factor` on all odds, so that it applies above the threshold too.
    pub fn scale_threshold(&mut self, factor: f64) {
        self.threshold_odds *= factor;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_likely_predictions_that_expect_too_few_errors_are_lowered() {
        let fit = |count: usize| Saturation::fit(&vec![99.0; count], 5.0, 0.0, false);
        assert_eq!(fit(600).compute_no_match_weight(99.0), 1.0);
        // Five errors in 100 are odds of 19.
        assert!((fit(100).compute_no_match_weight(99.0) - 99.0 / 19.0).abs() < 1e-3);
        assert_eq!(fit(100).compute_no_match_weight(3.0), 1.0);
        assert_eq!(fit(10).compute_no_match_weight(100.0), 10.0);
        // If all four may be wrong, the threshold is 0.2, or 0.05 for networks that look unrelated.
        let weights = [false, true].map(|is_chance_level| {
            Saturation::fit(&[80.0; 4], 5.0, 0.0, is_chance_level).compute_no_match_weight(80.0)
        });
        assert_eq!(weights.map(f64::round), [20.0, 40.0]);
        // Three errors in twenty are odds of 17 / 3.
        let measured = Saturation::fit(&[99.0; 20], 1.0, 2.0, false);
        assert!((measured.compute_no_match_weight(99.0) - 99.0 * 3.0 / 17.0).abs() < 1e-2);
    }
}
