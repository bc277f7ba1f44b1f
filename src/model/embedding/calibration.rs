//! Platt scaling: a linear map from scores to logits, fitted to the hold-out anchors.

use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use super::{EmbeddingModel, Holdout, ScoredTarget, map_candidate_lists};
use crate::candidates::LinkageContext;
use crate::model::TrainingTask;
use crate::model::calibration::{Calibration, CalibrationExample, MASKED_EXAMPLE_WEIGHT};
use crate::model::neural::{LayerOptimizer, Weight, create_column, create_matrix, read_values};
use crate::network::{Labels, Source};
use crate::util::error::Result;

const STEP_COUNT: usize = 200;
const INITIAL_LEARNING_RATE: f64 = 0.15;
/// Keeps a sum of odds finite in `f64`.
const MAX_FINITE_LOGIT: f64 = 600.0;

/// A pair's logit against the no-match outcome is `slope * score + offset`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct PlattScaling {
    pub slope: f64,
    pub offset: f64,
}

impl PlattScaling {
    pub fn compute_logit(&self, score: f32) -> f64 {
        self.slope * f64::from(score) + self.offset
    }

    pub fn compute_odds(&self, score: f32) -> f64 {
        self.compute_logit(score).min(MAX_FINITE_LOGIT).exp()
    }

    /// `candidates` must be sorted by descending score.
    pub fn summarize_odds(&self, candidates: &[ScoredTarget]) -> OddsSummary {
        let odds = candidates
            .iter()
            .map(|candidate| self.compute_odds(candidate.score));
        OddsSummary {
            top: odds.clone().next().unwrap_or(0.0),
            total: odds.sum(),
        }
    }
}

/// The odds of a source's top candidate, and the summed odds of all its candidates.
pub(super) struct OddsSummary {
    top: f64,
    pub total: f64,
}

impl OddsSummary {
    /// Returns the top candidate's match probability after multiplying all odds by `odds_factor`.
    pub fn compute_top_probability(&self, odds_factor: f64) -> f32 {
        (self.top * odds_factor / (1.0 + self.total * odds_factor)) as f32
    }
}

/// The scores of one source's candidates, with their label.
struct ScoredExample {
    /// Sorted in descending order.
    scores: Vec<f32>,
    /// The index in `scores` of the true target, if it is a candidate.
    true_index: Option<usize>,
    /// False if the source has no match, or its true target is masked.
    is_linked: bool,
    weight: f32,
}

/// Fits the scaling to the hold-out sources, and to at most as many sources labeled as no match.
pub(super) fn fit_calibration(
    model: &impl EmbeddingModel,
    context: LinkageContext,
    task: TrainingTask,
    holdout: &Holdout,
) -> Result<(PlattScaling, Calibration)> {
    let held_out = [&holdout.validation_sources[..], &holdout.test_sources].concat();
    let no_match = task.labels.no_match.iter().take(held_out.len());
    let sources: Vec<Source> = held_out.iter().chain(no_match).copied().collect();
    let examples = map_candidate_lists(model, context, task, &sources, |source, candidates| {
        build_examples(task.labels, source, candidates)
    })?;
    let examples: Vec<ScoredExample> = examples.into_iter().flatten().collect();
    let scaling = fit_scaling(&examples);
    let calibration_examples = Vec::from_iter(examples.iter().map(|example| {
        let scores = example.scores.iter();
        CalibrationExample {
            weight: example.weight.into(),
            odds: scores.map(|&score| scaling.compute_odds(score)).sum(),
            is_linked: example.is_linked,
            is_listed: example.true_index.is_some(),
        }
    }));
    Ok((scaling, Calibration::new(&calibration_examples)))
}

/// A source labeled as no match gives one example. A linked source gives two: its candidates, and
/// the same candidates with the true target masked.
fn build_examples(
    labels: &Labels,
    source: Source,
    candidates: &[ScoredTarget],
) -> Vec<ScoredExample> {
    let is_true_target = |candidate: &ScoredTarget| labels.is_confirmed(source, candidate.target);
    let build_unmatched_example = |weight| ScoredExample {
        scores: candidates
            .iter()
            .filter(|candidate| !is_true_target(candidate))
            .map(|candidate| candidate.score)
            .collect(),
        true_index: None,
        is_linked: false,
        weight,
    };
    if labels.has_no_match(source) {
        return vec![build_unmatched_example(1.0)];
    }
    vec![
        ScoredExample {
            scores: candidates.iter().map(|candidate| candidate.score).collect(),
            true_index: candidates.iter().position(is_true_target),
            is_linked: true,
            weight: 1.0,
        },
        build_unmatched_example(MASKED_EXAMPLE_WEIGHT),
    ]
}

/// Maximizes the likelihood of a softmax over each example's scores and a no-match logit of 0.
fn fit_scaling(examples: &[ScoredExample]) -> PlattScaling {
    let lengths = examples.iter().map(|example| example.scores.len());
    let padded_length = lengths.max().unwrap_or(0).max(1);
    // Standardizing by the top scores decorrelates the slope and the offset.
    let top_scores: Vec<f32> = examples
        .iter()
        .filter_map(|example| example.scores.first().copied())
        .collect();
    let compute_mean = |values: &[f32]| values.iter().sum::<f32>() / values.len().max(1) as f32;
    let mean = compute_mean(&top_scores);
    let deviations = Vec::from_iter(top_scores.iter().map(|score| (score - mean).abs()));
    let mean_deviation = compute_mean(&deviations) + 1e-3;
    // Label smoothing, as in Platt's method, keeps a few examples from giving certainty. The
    // smoothed mass moves from the true target to no match, or from no match to the top candidate.
    let smoothing = 1.0 / (examples.len() as f32 + 2.0);

    let mut scores = Vec::new();
    let mut mask = Vec::new();
    let mut soft_labels = Vec::new();
    for example in examples {
        let (label_index, label) = match example.true_index {
            Some(index) => (index, 1.0 - smoothing),
            None => (0, smoothing),
        };
        for index in 0..padded_length {
            let score = example.scores.get(index);
            let is_labeled = index == label_index && score.is_some();
            scores.push(score.map_or(0.0, |score| (score - mean) / mean_deviation));
            mask.push(f32::from(score.is_some()));
            soft_labels.push(f32::from(is_labeled) * label * example.weight);
        }
    }
    let [scores, mask, soft_labels] =
        [scores, mask, soft_labels].map(|table| create_matrix(table, padded_length));
    let example_weights = create_column(examples.iter().map(|example| example.weight));

    // The parameters are the log of the slope, which keeps the slope positive, and the offset.
    let mut optimizer = LayerOptimizer::new(vec![
        Weight(create_column([0.0])),
        Weight(create_column([-1.0])),
    ]);
    for step in 0..STEP_COUNT {
        let parameters = optimizer.track_gradients();
        let logits: Tensor<2> = (scores.clone() * parameters[0].to_tensor().exp()
            + parameters[1].to_tensor())
        .clamp(-60.0, 60.0);
        let total_odds = (logits.clone().exp() * mask.clone()).sum_dim(1) + 1.0;
        let loss = (total_odds.log() * example_weights.clone()).sum()
            - (logits * soft_labels.clone()).sum();
        let learning_rate = INITIAL_LEARNING_RATE * (1.01 - step as f64 / STEP_COUNT as f64);
        optimizer.apply_gradients(parameters, &mut loss.backward(), learning_rate);
    }
    let [log_slope, offset] =
        [0, 1].map(|index| f64::from(read_values(optimizer.layer[index].to_tensor())[0]));
    let slope = log_slope.exp() / f64::from(mean_deviation);
    PlattScaling {
        slope,
        offset: offset - slope * f64::from(mean),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each example has one candidate with `score`.
    fn create_examples(
        score: f32,
        match_count: usize,
        non_match_count: usize,
    ) -> impl Iterator<Item = ScoredExample> {
        (0..match_count + non_match_count).map(move |index| ScoredExample {
            scores: vec![score],
            true_index: (index < match_count).then_some(0),
            is_linked: true,
            weight: 1.0,
        })
    }

    #[test]
    fn scaling_reproduces_the_observed_odds() {
        let examples = create_examples(0.8, 400, 100).chain(create_examples(0.3, 100, 300));
        let scaling = fit_scaling(&Vec::from_iter(examples));
        assert!((scaling.compute_odds(0.8) - 4.0).abs() < 0.1);
        assert!((scaling.compute_odds(0.3) - 1.0 / 3.0).abs() < 0.01);
    }

    #[test]
    fn label_smoothing_bounds_the_odds_of_few_separable_examples() {
        let examples = create_examples(0.8, 2, 0).chain(create_examples(0.3, 0, 2));
        let odds = fit_scaling(&Vec::from_iter(examples)).compute_odds(0.8);
        assert!((odds - 5.0).abs() < 0.1, "odds are {odds}, expected 5");
    }
}
