//! What the model has learned for each part: its mean contribution at each level of its main feature,
//! over the candidates of a sample of sources.

use super::{Collective, MessageInvalidation};
use crate::candidates::LinkageContext;

const MAX_SAMPLED_SOURCES: usize = 400;
const LEVEL_COUNT: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct PartCurve {
    pub group: &'static str,
    pub name: String,
    /// The part's main feature, such as a cosine, or the count of matched neighbors.
    pub feature_name: String,
    /// Equally wide ranges of that feature, from its lowest value in the sample to its highest.
    /// `None` is a range without pairs.
    pub levels: [Option<PartLevel>; LEVEL_COUNT],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PartLevel {
    pub mean_contribution: f64,
    pub pair_count: usize,
}

impl Collective {
    pub fn compute_part_curves(&self, context: LinkageContext) -> Vec<PartCurve> {
        let invalidation = MessageInvalidation::default();
        let competition = self.create_competition(context, &invalidation);
        let mut buffers = context.create_buffers();
        let heads = &self.scorer.heads;
        let mut samples = vec![Vec::new(); heads.len()];
        let stride = context
            .networks
            .source
            .account_count()
            .div_ceil(MAX_SAMPLED_SOURCES);
        for source in context.networks.source.iter_accounts().step_by(stride) {
            let (targets, scores) = competition.score_candidates(source, &mut buffers);
            let mut column = 0;
            for (part, head) in heads.iter().enumerate() {
                samples[part].extend((0..targets.len()).filter_map(|row| {
                    let contribution = f64::from(scores.get_part(part, row)?);
                    Some((buffers.features.get_value(column, row), contribution))
                }));
                column += head.inputs.len();
            }
        }
        Vec::from_iter(heads.iter().zip(samples).map(|(head, samples)| PartCurve {
            group: head.group.name(),
            name: head.name.clone(),
            feature_name: head.inputs[0].name.clone(),
            levels: average_by_level(&samples),
        }))
    }
}

/// `samples` are `(feature value, contribution)`.
fn average_by_level(samples: &[(f32, f64)]) -> [Option<PartLevel>; LEVEL_COUNT] {
    let values = samples.iter().map(|&(value, _)| value);
    let min = values.clone().fold(f32::INFINITY, f32::min);
    let range = values.fold(f32::NEG_INFINITY, f32::max) - min;
    let mut sums = [(0.0, 0); LEVEL_COUNT];
    for &(value, contribution) in samples {
        let level = ((value - min) / range * LEVEL_COUNT as f32) as usize;
        let (sum, count) = &mut sums[level.min(LEVEL_COUNT - 1)];
        *sum += contribution;
        *count += 1;
    }
    sums.map(|(sum, pair_count)| {
        let mean_contribution = sum / pair_count as f64;
        (pair_count > 0).then_some(PartLevel {
            mean_contribution,
            pair_count,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn levels_divide_the_observed_range_equally() {
        let levels = average_by_level(&[(2.0, -1.0), (3.0, -2.0), (7.0, 0.5), (12.0, 4.0)]);
        let levels = levels.map(|level| level.map(|l| (l.mean_contribution, l.pair_count)));
        assert_eq!(
            levels,
            [Some((-1.5, 2)), None, Some((0.5, 1)), None, Some((4.0, 1))]
        );
    }
}
