//! Corrects a model's probabilities with the decisions of the random audit, which are a fair sample
//! of its predictions.

use serde::{Deserialize, Serialize};

use super::calibration::{LOG_ODDS_TOLERANCE, solve_factor};
use super::contributions::to_probability;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AuditCorrection {
    /// Added to every log-odds.
    pub offset: f64,
    pub sample_count: usize,
}

impl AuditCorrection {
    /// The most probable offset under a Gaussian prior whose 95% interval is the log-odds tolerance.
    /// Each sample is an audited pair's uncorrected log-odds, and whether it is a match.
    pub fn fit(samples: &[(f64, bool)]) -> Self {
        const PRIOR_VARIANCE: f64 = LOG_ODDS_TOLERANCE * LOG_ODDS_TOLERANCE / 4.0;
        let compute_gradient = |factor: f64| {
            let offset = factor.ln();
            let residuals = samples.iter().map(|&(log_odds, is_match)| {
                to_probability(log_odds + offset) - f64::from(is_match)
            });
            residuals.sum::<f64>() + offset / PRIOR_VARIANCE
        };
        Self {
            offset: solve_factor(1e-6..1e6, compute_gradient).ln(),
            sample_count: samples.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fit_offset(match_count: usize, sample_count: usize) -> f64 {
        let samples = (0..sample_count).map(|index| (9f64.ln(), index < match_count));
        AuditCorrection::fit(&Vec::from_iter(samples)).offset
    }

    #[test]
    fn the_offset_approaches_the_audited_odds_as_the_sample_grows() {
        assert!(fit_offset(90, 100).abs() < 1e-3);
        // Even odds need an offset of -ln 9, or -2.197.
        assert!((fit_offset(5000, 10_000) + 2.196).abs() < 2e-3);
        // At an offset of -1.04 the probability is 0.76, and 4 * 0.76 - 2 - 1.04 is 0.
        assert!((fit_offset(2, 4) + 1.04).abs() < 0.02);
    }
}
