//! Mini-batches with hard negative mining. Each example is cut to a fixed number of rows, since most
//! candidates are too easy to affect the gradient.

use std::borrow::Cow;

use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::examples::{SAMPLED_ROW_COUNT, TrainingExample};
use super::scorer::Scorer;
use crate::comparison::{FeatureMatrix, Group};
use crate::network::Source;

pub const EXAMPLES_PER_BATCH: usize = 64;
/// The random negative, then the labelled and the hardest candidates, then a sample of the rest.
pub const ROWS_PER_EXAMPLE: usize = 12;
const HARD_ROW_COUNT: usize = ROWS_PER_EXAMPLE - 1 - SAMPLED_ROW_COUNT;
/// The probability that a suspect label is wrong, which bounds the loss from a wrong anchor.
const LABEL_NOISE: f32 = 0.003;
/// More examples than this would not be drawn before the next mining.
const MAX_MINED_EXAMPLES: usize = 2000;

/// Row-major tables, example after example.
#[derive(Default)]
pub struct Batch {
    /// For each row, the standardized features and a constant 1.
    pub inputs: Vec<f32>,
    /// For each row and part. 0 is missing data.
    pub gates: Vec<f32>,
    /// For each row, the number of candidates that it represents.
    pub multiplicities: Vec<f32>,
    /// The same, but 0 for a row that the label rules out.
    pub allowed_multiplicities: Vec<f32>,
    /// For each example, 1 if its label allows no match.
    pub no_match_flags: Vec<f32>,
    pub label_noises: Vec<f32>,
}

impl Batch {
    pub fn push_row(&mut self, scorer: &Scorer, features: &FeatureMatrix, row: usize) {
        for (column, input) in scorer.iter_inputs().enumerate() {
            self.inputs
                .push(input.standardize(features.get_value(column, row)));
        }
        self.inputs.push(1.0);
        let gates = (0..scorer.heads.len()).map(|part| features.get_gate(part, row));
        self.gates.extend(gates.map(|gate| gate.unwrap_or(0.0)));
    }
}

pub struct BatchSampler {
    pool: Batch,
    weights: WeightedIndex<f32>,
}

impl BatchSampler {
    /// `suspect_sources` is sorted.
    pub fn mine_hard_negatives(
        scorer: &Scorer,
        examples: &[TrainingExample],
        suspect_sources: &[Source],
        profile_dropout_rate: f64,
        rng: &mut ChaCha8Rng,
    ) -> Self {
        let mut pool = Batch::default();
        let mut sample = Vec::from_iter(examples.iter().map(Cow::Borrowed));
        sample.shuffle(rng);
        sample.truncate(MAX_MINED_EXAMPLES);
        let dropout_count = (profile_dropout_rate * sample.len() as f64) as usize;
        for example in &mut sample[..dropout_count] {
            example.to_mut().mask_group(Group::Profile);
        }
        let rankings = sample.par_iter().with_min_len(64);
        let rankings: Vec<_> = rankings.map(|example| example.rank_rows(scorer)).collect();
        for (example, ranked_rows) in sample.iter().zip(rankings) {
            let padding = (example.random_negative_row(), 0.0);
            let rows =
                example.select_rows(&ranked_rows, HARD_ROW_COUNT, |n| rng.random_range(0..n));
            let rows = [padding].into_iter().chain(rows);
            for (row, multiplicity) in rows
                .chain(std::iter::repeat(padding))
                .take(ROWS_PER_EXAMPLE)
            {
                pool.push_row(scorer, &example.features, row);
                pool.multiplicities.push(multiplicity);
                let is_allowed = example.allowed_rows.get(row) == Some(&true);
                pool.allowed_multiplicities
                    .push(multiplicity * f32::from(is_allowed));
            }
            pool.no_match_flags
                .push(f32::from(example.allows_no_match()));
            let is_suspect = suspect_sources.binary_search(&example.source).is_ok();
            pool.label_noises.push(LABEL_NOISE * f32::from(is_suspect));
        }
        let weights = WeightedIndex::new(sample.iter().map(|example| example.weight));
        Self {
            pool,
            weights: weights.expect("there is an example, and every weight is positive"),
        }
    }

    /// Samples with replacement, in proportion to the examples' weights.
    pub fn sample_batch(&self, rng: &mut ChaCha8Rng) -> Batch {
        let pool = &self.pool;
        let example_count = pool.no_match_flags.len();
        let indexes: [usize; EXAMPLES_PER_BATCH] =
            std::array::from_fn(|_| rng.sample(&self.weights));
        let gather = |table: &[f32]| {
            let stride = table.len() / example_count;
            indexes
                .map(|index| &table[index * stride..][..stride])
                .concat()
        };
        Batch {
            inputs: gather(&pool.inputs),
            gates: gather(&pool.gates),
            multiplicities: gather(&pool.multiplicities),
            allowed_multiplicities: gather(&pool.allowed_multiplicities),
            no_match_flags: gather(&pool.no_match_flags),
            label_noises: gather(&pool.label_noises),
        }
    }
}
