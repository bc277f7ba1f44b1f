//! How many of a set of predicted links are wrong.

use serde::{Deserialize, Serialize};

use crate::model::LOG_ODDS_TOLERANCE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ErrorEstimate {
    /// If the model is calibrated.
    pub expected_count: f64,
    pub min_count: usize,
    pub max_count: usize,
}

impl ErrorEstimate {
    pub fn from_probabilities(probabilities: impl Iterator<Item = f64> + Clone) -> Self {
        let count_errors = |shift: f64| {
            let factor = shift.exp();
            let errors = probabilities
                .clone()
                .map(|p| (1.0 - p) / (1.0 - p + p * factor));
            errors.fold(0.0, |sum, error| sum + error)
        };
        // The square root of a Poisson count has a standard deviation of one half.
        let lower = (count_errors(LOG_ODDS_TOLERANCE).sqrt() - 1.0)
            .max(0.0)
            .powi(2);
        let upper = (count_errors(-LOG_ODDS_TOLERANCE).sqrt() + 1.0).powi(2);
        Self {
            expected_count: count_errors(0.0),
            min_count: lower as usize,
            max_count: (upper.ceil() as usize).min(probabilities.count()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_range_allows_for_miscalibration_and_for_chance() {
        // At odds of 9 times e^2 and e^-2, 14.8 and 450.9 of 1,000 links are wrong.
        let estimate = ErrorEstimate::from_probabilities(std::iter::repeat_n(0.9, 1000));
        assert!((estimate.expected_count - 100.0).abs() < 1e-6);
        assert_eq!((estimate.min_count, estimate.max_count), (8, 495));
        let empty = ErrorEstimate::from_probabilities(std::iter::empty());
        assert_eq!(empty, ErrorEstimate::default());
    }
}
