//! Fits the scorer's weights on burn, by Adam with projection onto their sign constraints.

use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::batches::{Batch, BatchSampler, EXAMPLES_PER_BATCH, ROWS_PER_EXAMPLE};
use super::examples::{ExampleLabel, TrainingExample};
use super::scorer::Scorer;
use super::stacking::{stack_weights, unstack_weights};
use crate::model::neural::{LayerOptimizer, Weight, create_matrix, read_values};
use crate::network::Source;
use crate::util::error::Result;
use crate::util::progress::Progress;

const LEARNING_RATE: f64 = 0.02;
/// The precision of the Gaussian prior on every weight. The fewer the examples, the more it matters,
/// which keeps a scorer from fitting a few anchors perfectly and becoming overconfident.
const PRIOR_PRECISION: f32 = 3.5;
/// The steps between two minings of hard negatives.
const STEPS_PER_MINING: usize = 60;
/// The factors on the squared contribution to a random pair: of each part where it is positive, and
/// of each part and each group everywhere. They make a contribution relative to an unrelated pair.
const POSITIVE_OFFSET_PENALTY: f32 = 0.05;
const OFFSET_PENALTY: f32 = 0.0005;

/// One run of Adam from a scorer's current weights.
pub struct Fit<'a> {
    pub examples: &'a [TrainingExample],
    /// The mean of the prior on the weights, if it is not 0.
    pub prior: Option<&'a Scorer>,
    /// The share of examples that are seen without their profile parts.
    pub profile_dropout_rate: f64,
    pub rng: &'a mut ChaCha8Rng,
    pub progress: &'a Progress,
}

impl Fit<'_> {
    /// Does nothing without examples.
    pub fn train_scorer(self, scorer: &mut Scorer, step_count: usize) -> Result<()> {
        if !self.examples.is_empty() {
            standardize_inputs(scorer, self.examples);
        }
        self.run_steps(scorer, step_count, LEARNING_RATE)
    }

    /// A few steps that keep the standardization, for examples whose weights have changed.
    pub fn refine_scorer(self, scorer: &mut Scorer) -> Result<()> {
        self.run_steps(scorer, STEPS_PER_MINING, LEARNING_RATE)
    }

    /// A few small steps, for examples that are mostly those that `scorer` was trained on.
    pub fn fine_tune_scorer(self, scorer: &mut Scorer) -> Result<()> {
        self.run_steps(scorer, STEPS_PER_MINING, LEARNING_RATE / 10.0)
    }

    fn run_steps(self, scorer: &mut Scorer, step_count: usize, initial_rate: f64) -> Result<()> {
        let Self {
            examples,
            prior,
            profile_dropout_rate,
            rng,
            progress,
        } = self;
        if examples.is_empty() {
            return Ok(());
        }
        scorer
            .heads
            .iter_mut()
            .for_each(|head| head.is_trained = true);
        let suspect_sources = find_suspect_sources(scorer, examples);
        // Outside the heads' blocks both bounds are 0.
        let [lower_bounds, upper_bounds] = [-1.0, 1.0].map(|direction| {
            stack_weights(scorer, |_, required_sign| {
                match required_sign == -direction {
                    true => 0.0,
                    false => direction * f32::MAX,
                }
            })
        });
        let decay = PRIOR_PRECISION / examples.iter().map(|example| example.weight).sum::<f32>();
        let centers = prior.map(|prior| stack_weights(prior, |weight, _| weight));
        let regularize = |index: usize, weight: Tensor<2>, gradient: Tensor<2>| {
            let offset = match &centers {
                Some(centers) => weight - centers[index].to_tensor(),
                None => weight,
            };
            gradient + offset * decay
        };
        let mut optimizer = LayerOptimizer::new(stack_weights(scorer, |weight, _| weight));
        for first_step in (0..step_count).step_by(STEPS_PER_MINING) {
            progress.check_cancelled()?;
            let sampler = BatchSampler::mine_hard_negatives(
                scorer,
                examples,
                &suspect_sources,
                profile_dropout_rate,
                rng,
            );
            let steps = first_step..step_count.min(first_step + STEPS_PER_MINING);
            let mut loss_sum = 0.0;
            for step in steps.clone() {
                let tracked = optimizer.track_gradients();
                let loss = compute_loss(scorer, &tracked, sampler.sample_batch(rng));
                let mut gradients = loss.backward();
                loss_sum += read_values(loss)[0];
                let rate = initial_rate * (1.02 - step as f64 / step_count as f64);
                optimizer.apply_adjusted_gradients(tracked, &mut gradients, rate, regularize);
                for (index, weight) in optimizer.layer.iter_mut().enumerate() {
                    let raised = weight.to_tensor().max_pair(lower_bounds[index].to_tensor());
                    weight.0 = raised.min_pair(upper_bounds[index].to_tensor());
                }
            }
            unstack_weights(&optimizer.layer, scorer);
            progress
                .lock_curves()
                .loss
                .push(loss_sum / steps.len() as f32);
        }
        Ok(())
    }
}

/// The linked sources whose target the scorer does not rank first, sorted: their labels may be wrong.
///
/// Empty if there is one kind of evidence, or if most links are missed. A wrong label then looks
/// like any hard link, and discounting it would also discount the scorer's confident errors.
fn find_suspect_sources(scorer: &Scorer, examples: &[TrainingExample]) -> Vec<Source> {
    let mut groups = Vec::from_iter(scorer.heads.iter().map(|head| head.group));
    groups.retain(|group| group.get_required_sign().is_none());
    groups.dedup();
    if groups.len() < 2 {
        return Vec::new();
    }
    let linked = examples.par_iter().with_min_len(32);
    let linked = linked.filter(|example| example.label == ExampleLabel::Linked);
    let missed = linked
        .clone()
        .filter(|example| !example.is_ranked_first(scorer));
    let mut missed: Vec<Source> = missed.map(|example| example.source).collect();
    missed.sort_unstable();
    if 2 * missed.len() < linked.count() {
        missed
    } else {
        Vec::new()
    }
}

/// Sets the mean and the deviation of each input that is not imported, from the rows with data.
fn standardize_inputs(scorer: &mut Scorer, examples: &[TrainingExample]) {
    const MAX_SAMPLE_SIZE: usize = 500;
    // Keeps a feature that is nearly constant in the examples from exploding on other pairs.
    const DEVIATION_OFFSET: f32 = 0.05;
    // An odd stride samples both examples of linked sources.
    let sample = examples
        .iter()
        .step_by(examples.len().div_ceil(MAX_SAMPLE_SIZE) | 1);
    let heads = scorer.heads.iter_mut().enumerate();
    let inputs = heads.flat_map(|(part, head)| head.inputs.iter_mut().map(move |i| (part, i)));
    let inputs = Vec::from_iter(
        inputs
            .enumerate()
            .filter(|(_, (_, input))| !input.is_imported),
    );
    inputs.into_par_iter().for_each(|(column, (part, input))| {
        let mut count = 1e-9;
        let mut sum = 0.0;
        let mut square_sum = 0.0;
        for TrainingExample { features, .. } in sample.clone() {
            for row in (0..features.row_count()).filter(|&r| features.get_gate(part, r).is_some()) {
                let value = f64::from(features.get_value(column, row));
                count += 1.0;
                sum += value;
                square_sum += value * value;
            }
        }
        let mean = sum / count;
        let deviation = (square_sum / count - mean * mean).max(0.0).sqrt();
        input.mean = mean as f32;
        input.inverse_deviation = 1.0 / (deviation as f32 + DEVIATION_OFFSET);
    });
}

/// The output of each head (column) for each row of `inputs`.
fn compute_contributions(
    scorer: &Scorer,
    weights: &[Weight],
    inputs: Vec<f32>,
    gates: Vec<f32>,
) -> Tensor<2> {
    let [hidden_weights, output_weights, linear_weights] =
        [0, 1, 2].map(|i| weights[i].to_tensor());
    let head_count = scorer.heads.len();
    let inputs = create_matrix(inputs, linear_weights.dims()[0]);
    let hidden = relu(inputs.clone().matmul(hidden_weights));
    let x = hidden.matmul(output_weights) + inputs.matmul(linear_weights);
    let signs = scorer
        .heads
        .iter()
        .map(|head| head.group.get_required_sign());
    if signs.clone().all(|sign| sign.is_none()) {
        return x * create_matrix(gates, head_count);
    }
    // A sign-constrained head outputs `sign * (x + sqrt(x² + 2)) / 2`, and any other `x`.
    let factors = gates
        .into_iter()
        .zip(signs.cycle())
        .map(|(gate, sign)| match sign {
            Some(sign) => (gate * sign / 2.0, gate * sign / 2.0),
            None => (gate, 0.0),
        });
    let (linear_factors, root_factors) = factors.unzip();
    let root = (x.clone() * x.clone() + 2.0).sqrt();
    x * create_matrix(linear_factors, head_count) + root * create_matrix(root_factors, head_count)
}

/// The negative log-likelihood of the allowed outcomes, under a softmax over each example's
/// candidates and a no-match entry of logit 0, plus the offset penalties.
fn compute_loss(scorer: &Scorer, weights: &[Weight], batch: Batch) -> Tensor<1> {
    let head_count = scorer.heads.len();
    let contributions = compute_contributions(scorer, weights, batch.inputs, batch.gates);
    let scores = contributions
        .clone()
        .matmul(create_matrix(vec![1.0; head_count], 1));
    let logits = scores.reshape([EXAMPLES_PER_BATCH, ROWS_PER_EXAMPLE]) + scorer.base_logit;
    let odds = logits.clamp(-40.0, 60.0).exp();
    let sum_odds = |factors| (odds.clone() * create_matrix(factors, ROWS_PER_EXAMPLE)).sum_dim(1);
    let total = sum_odds(batch.multiplicities) + 1.0;
    let allowed = sum_odds(batch.allowed_multiplicities) + create_matrix(batch.no_match_flags, 1);
    let allowed = allowed + total.clone() * create_matrix(batch.label_noises, 1);
    let log_loss = (total.log() - allowed.log()).sum();

    let by_example = contributions.reshape([EXAMPLES_PER_BATCH, ROWS_PER_EXAMPLE * head_count]);
    let offsets = by_example.narrow(1, 0, head_count);
    let positive_offsets = relu(offsets.clone());
    // As a quadratic form, this gives the squares of the parts plus the squares of their groups.
    let heads = || scorer.heads.iter().enumerate();
    let coupling = heads().flat_map(|(row, head)| {
        heads().map(move |(column, other)| {
            OFFSET_PENALTY * (f32::from(row == column) + f32::from(head.group == other.group))
        })
    });
    let coupled_offsets = offsets
        .clone()
        .matmul(create_matrix(coupling.collect(), head_count));
    let penalties = positive_offsets.clone() * positive_offsets * POSITIVE_OFFSET_PENALTY
        + offsets * coupled_offsets;
    (log_loss + penalties.sum()) / EXAMPLES_PER_BATCH as f32
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::super::scorer::Head;
    use super::super::stacking::for_each_weight;
    use super::*;
    use crate::comparison::{FeatureMatrix, Group};
    use crate::network::Account;

    #[test]
    fn burn_and_the_vectorized_scorer_agree() {
        const ROW_COUNT: usize = 21;
        let parts = [
            (Group::Content, 2),
            (Group::Matched, 9),
            (Group::Unmatched, 3),
        ];
        let fill = |features: &mut FeatureMatrix| {
            let mut rng = ChaCha8Rng::seed_from_u64(1);
            features.reset(ROW_COUNT);
            for (group, feature_count) in parts {
                let gates = (0..ROW_COUNT).map(|row| (row % 4 != 0).then(|| rng.random()));
                features.begin_gated_part(group, group.name(), gates);
                for _ in 0..feature_count {
                    features.push_feature("feature", (0..ROW_COUNT).map(|_| rng.random()));
                }
            }
        };
        let mut features = FeatureMatrix::default();
        fill(&mut features);
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        let schema = FeatureMatrix::record_schema(fill);
        let heads = schema.iter().map(|part| Head {
            is_trained: true,
            ..Head::initialize(part, &mut rng)
        });
        let mut scorer = Scorer::new(heads.collect(), 100);
        for_each_weight(&mut scorer, |_, _, weight, _| {
            *weight = rng.random_range(-1.0..1.0)
        });

        let mut batch = Batch::default();
        (0..ROW_COUNT).for_each(|row| batch.push_row(&scorer, &features, row));
        let weights = stack_weights(&scorer, |weight, _| weight);
        let expected = read_values(compute_contributions(
            &scorer,
            &weights,
            batch.inputs,
            batch.gates,
        ));
        assert_eq!(expected.len(), ROW_COUNT * parts.len());
        let scores = scorer.score_parts(&features);
        for (index, expected) in expected.into_iter().enumerate() {
            let actual = scores.get_part(index % parts.len(), index / parts.len());
            assert!(
                (expected - actual.unwrap_or(0.0)).abs() < 1e-4,
                "{expected} and {actual:?}"
            );
        }
    }

    /// Trains one head on examples whose match has the lowest value of the first feature, and returns
    /// its logits as that feature rises.
    fn fit_to_inverted_feature(is_monotonic: bool) -> Vec<f32> {
        let fill = |features: &mut FeatureMatrix| {
            features.reset(4);
            features.begin_part(Group::Profile, "field", [true; 4].into_iter());
            let values = [0.0, 0.25, 0.5, 1.0].into_iter();
            match is_monotonic {
                true => features.push_agreement("similarity", values),
                false => features.push_feature("similarity", values),
            }
            // With three features the head has a hidden layer.
            (0..2).for_each(|_| features.push_feature("constant", [1.0; 4].into_iter()));
        };
        let mut features = FeatureMatrix::default();
        fill(&mut features);
        let examples = Vec::from_iter((0..500).map(|index| TrainingExample {
            source: Source::from_index(index),
            features: features.clone().into(),
            multiplicities: vec![1.0; 3],
            allowed_rows: vec![true, false, false],
            label: ExampleLabel::Linked,
            weight: 1.0,
        }));
        let rng = &mut ChaCha8Rng::seed_from_u64(0);
        let head = Head::initialize(&FeatureMatrix::record_schema(fill)[0], rng);
        let mut scorer = Scorer::new(vec![head], 10);
        let fit = Fit {
            examples: &examples,
            prior: None,
            profile_dropout_rate: 0.0,
            rng,
            progress: &Progress::silent(),
        };
        fit.train_scorer(&mut scorer, 120).unwrap();
        scorer.compute_logits(&features).collect()
    }

    #[test]
    fn a_higher_agreement_never_lowers_a_contribution() {
        let unconstrained = fit_to_inverted_feature(false);
        assert!(
            unconstrained[0] > unconstrained[2] + 2.0,
            "{unconstrained:?}"
        );
        let constrained = fit_to_inverted_feature(true);
        assert!(constrained.is_sorted(), "{constrained:?}");
    }
}
