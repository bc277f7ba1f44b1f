//! The match rate as a function of a source's degree.
//!
//! An active account is seldom as likely to have a match as a dormant one. With one rate for both, the
//! probabilities are too high for one kind and too low for the other.

use serde::{Deserialize, Serialize};

use crate::model::calibration::{Calibration, MatchRateEstimate};

/// The rate is estimated at these quantiles of the degrees, and interpolated between them.
const KNOT_QUANTILES: [f64; 5] = [0.05, 0.25, 0.5, 0.75, 0.95];
/// Each estimate is shrunk toward the overall rate, which counts as this many sources.
const SHRINKAGE_SOURCE_COUNT: f64 = 100.0;

/// Without knots, every factor is 1.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct DegreePrior {
    /// Ascending.
    degrees: Vec<usize>,
    /// Parallel to `degrees`: the logarithm of the factor on the odds.
    offsets: Vec<f64>,
}

impl DegreePrior {
    /// `sources` has the degree and the sum of the candidates' odds of each undecided source. The
    /// factors are relative to `overall`, which is the estimate for all of them.
    pub fn estimate(
        calibration: &Calibration,
        overall: &MatchRateEstimate,
        sources: &[(usize, f64)],
        accepted_degrees: &[usize],
    ) -> Self {
        let mut sorted = Vec::from_iter(sources.iter().map(|&(degree, _)| degree));
        sorted.sort_unstable();
        let find_quantile = |quantile: &f64| sorted.get((quantile * sorted.len() as f64) as usize);
        let mut degrees = Vec::from_iter(KNOT_QUANTILES.iter().filter_map(find_quantile).copied());
        degrees.dedup();
        if degrees.len() < 2 {
            return Self::default();
        }
        let estimate_offset = |knot: usize| {
            let compute_weight =
                |degree| (1.0 - (find_position(&degrees, degree) - knot as f64).abs()).max(0.0);
            let samples = sources
                .iter()
                .map(|&(degree, odds_sum)| (compute_weight(degree), odds_sum))
                .filter(|&(weight, _)| weight > 0.0);
            let accepted_weight: f64 = accepted_degrees.iter().copied().map(compute_weight).sum();
            let factor = calibration.estimate_odds_factor(
                &Vec::from_iter(samples),
                accepted_weight + SHRINKAGE_SOURCE_COUNT * overall.match_rate.expected,
                accepted_weight + SHRINKAGE_SOURCE_COUNT,
            );
            (factor / overall.odds_factor).ln()
        };
        Self {
            offsets: (0..degrees.len()).map(estimate_offset).collect(),
            degrees,
        }
    }

    /// What is added to the log-odds of each pair of a source with `degree`.
    pub fn compute_offset(&self, degree: usize) -> f64 {
        if self.degrees.is_empty() {
            return 0.0;
        }
        let position = find_position(&self.degrees, degree);
        let [lower, upper] = [position.floor(), position.ceil()].map(|p| self.offsets[p as usize]);
        lower + position.fract() * (upper - lower)
    }
}

/// The fractional index of `degree` in the ascending `knots`, on a logarithmic scale.
fn find_position(knots: &[usize], degree: usize) -> f64 {
    match knots.partition_point(|&knot| knot <= degree) {
        0 => 0.0,
        index if index == knots.len() => (index - 1) as f64,
        index => {
            let [lower, value, upper] =
                [knots[index - 1], degree, knots[index]].map(|degree| (degree as f64).ln_1p());
            (index - 1) as f64 + (value - lower) / (upper - lower)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::calibration::CalibrationExample;

    #[test]
    fn each_degree_gets_the_odds_of_its_own_match_rate() {
        let calibration = Calibration::new(&[true, false].map(|is_linked| CalibrationExample {
            weight: 1.0,
            odds: 1.0,
            is_linked,
            is_listed: is_linked,
        }));
        // The evidence is conclusive. A fifth of the sources of degree 0 have a match, and four fifths
        // of those of degree 8.
        let sources = Vec::from_iter((0..100_000).map(|index| {
            let is_active = index % 2 == 0;
            let has_match = (index % 5 == 0) != is_active;
            (
                8 * usize::from(is_active),
                if has_match { 1e9 } else { 0.0 },
            )
        }));
        let overall = calibration.estimate_match_rate(sources.iter().map(|source| source.1), 0);
        let prior = DegreePrior::estimate(&calibration, &overall, &sources, &[]);
        for (degree, expected) in [(0, 0.25), (2, 1.0), (8, 4.0), (500, 4.0)] {
            let ratio = prior.compute_offset(degree).exp() / expected;
            assert!((ratio - 1.0).abs() < 0.01, "degree {degree}: {ratio}");
        }
    }
}
