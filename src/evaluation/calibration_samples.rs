//! Precision, recall and calibration, from top candidates whose correctness is known.

use super::metrics::compute_wilson_interval;
use crate::model::HoldoutResult;

const BIN_COUNT: usize = 5;

/// Each sample is a top candidate's match probability, and whether that candidate is correct.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CalibrationSamples(pub Vec<(f64, bool)>);

#[derive(Clone, Copy, Default)]
struct Bin {
    sample_count: f64,
    probability_sum: f64,
    correct_count: f64,
}

impl CalibrationSamples {
    pub fn from_holdout(results: &[HoldoutResult]) -> Self {
        let samples = results
            .iter()
            .map(|result| (result.top_probability.into(), result.rank == Some(1)));
        Self(samples.collect())
    }

    /// The number of samples at or above `threshold`.
    pub fn count_positives(&self, threshold: f64) -> usize {
        self.0
            .iter()
            .filter(|(probability, _)| *probability >= threshold)
            .count()
    }

    /// The number of correct samples at or above `threshold`.
    pub fn count_true_positives(&self, threshold: f64) -> usize {
        self.0
            .iter()
            .filter(|&&(probability, is_correct)| is_correct && probability >= threshold)
            .count()
    }

    /// `None` if no sample reaches `threshold`.
    pub fn compute_precision(&self, threshold: f64) -> Option<f64> {
        let positive_count = self.count_positives(threshold);
        (positive_count > 0)
            .then(|| self.count_true_positives(threshold) as f64 / positive_count as f64)
    }

    /// Assumes that the source of every sample has a true match.
    pub fn compute_recall(&self, threshold: f64) -> f64 {
        self.count_true_positives(threshold) as f64 / self.0.len().max(1) as f64
    }

    /// The 95% confidence interval of the precision.
    pub fn compute_precision_interval(&self, threshold: f64) -> Option<(f64, f64)> {
        let precision = self.compute_precision(threshold)?;
        Some(compute_wilson_interval(
            precision,
            self.count_positives(threshold),
        ))
    }

    /// The mean probability and the fraction of correct samples of each nonempty probability bin.
    pub fn compute_calibration_curve(&self) -> Vec<(f64, f64)> {
        let mut bins = [Bin::default(); BIN_COUNT];
        for &(probability, is_correct) in &self.0 {
            let bin = &mut bins[((probability * BIN_COUNT as f64) as usize).min(BIN_COUNT - 1)];
            bin.sample_count += 1.0;
            bin.probability_sum += probability;
            bin.correct_count += f64::from(is_correct);
        }
        bins.into_iter()
            .filter(|bin| bin.sample_count > 0.0)
            .map(|bin| {
                (
                    bin.probability_sum / bin.sample_count,
                    bin.correct_count / bin.sample_count,
                )
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn precision_recall_and_calibration_match_a_worked_example() {
        let samples = CalibrationSamples(vec![
            (1.0, true),
            (0.875, false),
            (0.5, true),
            (0.125, false),
        ]);
        assert_eq!(samples.compute_precision(0.8), Some(0.5));
        assert_eq!(samples.compute_recall(0.8), 0.25);
        assert_eq!(
            samples.compute_calibration_curve(),
            [(0.125, 0.0), (0.5, 1.0), (0.9375, 0.5)]
        );
    }
}
