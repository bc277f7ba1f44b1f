//! Detects confirmed links that were selected for their similarity in some part.
//!
//! Predicted links are selected by their scores, so they are more similar than a random sample of all
//! links. Confirmed links that are more similar still cannot be such a sample.
//!
//! A scorer that learned from similar links may predict only similar ones, which hides most of the bias.
//! So a small difference is tested again, on links that are predicted without the profiles.

use super::examples::{ExampleLabel, TrainingExample};
use super::scorer::{Head, Scorer};
use crate::comparison::Group;
use crate::util::error::Result;

const MIN_Z_SCORE: f64 = 4.0;
/// A smaller difference, in standard deviations, has no practical effect.
const MIN_EFFECT_SIZE: f64 = 0.55;
/// From this difference in a profile part, the second test runs.
const MIN_SUSPECT_EFFECT_SIZE: f64 = 0.1;
/// The second test needs a larger difference, since its wrong predictions lower the mean.
const MIN_MASKED_EFFECT_SIZE: f64 = 1.3;

/// How much higher a head's main similarity is among the confirmed links than among predicted ones.
struct Effect {
    part: usize,
    size: f64,
    z_score: f64,
}

/// The head with the largest significant bias. `predict_without_profiles` gives the links for the second
/// test, or none if no other evidence could predict any.
pub fn find_biased_head<'a>(
    scorer: &'a Scorer,
    labelled: &[TrainingExample],
    predicted: &[TrainingExample],
    predict_without_profiles: impl FnOnce() -> Result<Vec<TrainingExample>>,
) -> Result<Option<&'a Head>> {
    let find_largest = |effects: &[Effect], min_size: f64| {
        let effects = effects
            .iter()
            .filter(|e| e.size >= min_size && e.z_score >= MIN_Z_SCORE);
        Some(&scorer.heads[effects.max_by(|a, b| a.size.total_cmp(&b.size))?.part])
    };
    let mut suspects = measure_effects(scorer, labelled, predicted);
    let biased_head = find_largest(&suspects, MIN_EFFECT_SIZE);
    suspects.retain(|e| {
        scorer.heads[e.part].group == Group::Profile && e.size >= MIN_SUSPECT_EFFECT_SIZE
    });
    if biased_head.is_some() || suspects.is_empty() {
        return Ok(biased_head);
    }
    let mut effects = measure_effects(scorer, labelled, &predict_without_profiles()?);
    effects.retain(|effect| suspects.iter().any(|suspect| suspect.part == effect.part));
    Ok(find_largest(&effects, MIN_MASKED_EFFECT_SIZE))
}

fn measure_effects(
    scorer: &Scorer,
    labelled: &[TrainingExample],
    predicted: &[TrainingExample],
) -> Vec<Effect> {
    let mut column = 0;
    let effects = scorer.heads.iter().enumerate().map(|(part, head)| {
        let [labelled, predicted] =
            [labelled, predicted].map(|e| Moments::measure(e, part, column));
        column += head.inputs.len();
        let deviation = ((labelled.variance + predicted.variance) / 2.0).sqrt();
        let size = (labelled.mean - predicted.mean) / deviation;
        let z_score = size / (labelled.weight.recip() + predicted.weight.recip()).sqrt();
        Effect {
            part,
            size,
            z_score,
        }
    });
    effects.collect()
}

struct Moments {
    weight: f64,
    mean: f64,
    variance: f64,
}

impl Moments {
    /// Of the feature `column`, over the matches for which `part` has data. NaN if there is none.
    fn measure(examples: &[TrainingExample], part: usize, column: usize) -> Self {
        let linked = examples.iter().filter(|e| e.label == ExampleLabel::Linked);
        let values = linked.filter_map(|example| {
            let row = example.find_allowed_row()?;
            example.features.get_gate(part, row)?;
            Some([example.weight, example.features.get_value(column, row)].map(f64::from))
        });
        let weight: f64 = values.clone().map(|[weight, _]| weight).sum();
        let mean = values.clone().map(|[w, value]| w * value).sum::<f64>() / weight;
        let variance = values
            .map(|[w, value]| w * (value - mean).powi(2))
            .sum::<f64>()
            / weight;
        Self {
            weight,
            mean,
            variance,
        }
    }
}
