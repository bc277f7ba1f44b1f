//! One head for each part: a linear function plus one hidden layer. The heads' outputs are the
//! parts' contributions, and sum to a pair's score.
//!
//! `fit` trains the weights on burn. They are applied here without tensors, because candidate lists
//! are too short to repay a tensor's overhead.

use multiversion::multiversion;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};
use strum::EnumCount;

use super::kinship::KinshipLimit;
use crate::comparison::{FeatureMatrix, FeatureSchema, Group, PartSchema};

pub const MAX_UNIT_COUNT: usize = 16;
/// A head has a multiple of this many hidden units, which is as many as fit the vector registers.
pub const UNITS_PER_BLOCK: usize = 8;
/// The rows that are scored together, one in each vector lane.
const LANE_COUNT: usize = 8;
/// Adding and subtracting this rounds an output to a multiple of 2^-14. Sums of outputs are then
/// exact in any order, so parts, groups and stored predictions agree to the last bit.
const FIXED_POINT_BIAS: f32 = 768.0;

type UnitWeights = [f32; MAX_UNIT_COUNT];
type Lanes = [f32; LANE_COUNT];

/// In a monotonic head, the sign of a hidden unit's output weight and of its weights from the
/// monotonic inputs. Half of the units are then convex and half concave, and all are non-decreasing.
pub fn get_unit_sign(unit: usize) -> f32 {
    if unit.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// One feature's standardization and outgoing weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    /// Whether its weights are constrained so that the output cannot decrease with it.
    pub is_monotonic: bool,
    pub mean: f32,
    pub inverse_deviation: f32,
    pub hidden_weights: UnitWeights,
    pub linear_weight: f32,
    /// Whether it comes from a model file, in which case its standardization is kept.
    pub is_imported: bool,
}

impl Input {
    /// Its weights are all 0.
    pub fn new(feature: &FeatureSchema) -> Self {
        Self {
            name: feature.name.clone(),
            is_monotonic: feature.is_monotonic,
            mean: 0.0,
            inverse_deviation: 1.0,
            hidden_weights: [0.0; MAX_UNIT_COUNT],
            linear_weight: 0.0,
            is_imported: false,
        }
    }

    pub fn standardize(&self, value: f32) -> f32 {
        (value - self.mean) * self.inverse_deviation
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub group: Group,
    pub name: String,
    pub inputs: Vec<Input>,
    /// Weights beyond this many hidden units are unused.
    pub unit_count: usize,
    pub hidden_biases: UnitWeights,
    pub output_weights: UnitWeights,
    pub bias: f32,
    /// An untrained head reports missing data for every pair.
    pub is_trained: bool,
}

impl Head {
    /// A head with random weights, and more hidden units for more features.
    pub fn initialize(part: &PartSchema, rng: &mut ChaCha8Rng) -> Self {
        let feature_count = part.features.len();
        let mut draw = |limit: f32, is_constrained: bool| {
            std::array::from_fn(|unit| match rng.random_range(-limit..limit) {
                weight if is_constrained => weight.copysign(get_unit_sign(unit)),
                weight => weight,
            })
        };
        let inputs = part.features.iter().map(|feature| Input {
            hidden_weights: draw(0.9 / (feature_count as f32).sqrt(), feature.is_monotonic),
            ..Input::new(feature)
        });
        Self {
            group: part.group,
            name: part.name.clone(),
            inputs: inputs.collect(),
            unit_count: match feature_count {
                0..3 => 0,
                3..9 => UNITS_PER_BLOCK,
                _ => MAX_UNIT_COUNT,
            },
            hidden_biases: [0.0; MAX_UNIT_COUNT],
            output_weights: draw(
                0.17,
                part.features.iter().any(|feature| feature.is_monotonic),
            ),
            bias: 0.0,
            is_trained: false,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Scorer {
    /// In the order of the feature matrix's parts, whose columns are the heads' inputs in order.
    pub heads: Vec<Head>,
    /// The logit of a pair without evidence. It is fixed rather than learned, so that a contribution
    /// is relative to an unrelated pair, and missing evidence contributes 0.
    pub base_logit: f32,
    pub kinship_limit: Option<KinshipLimit>,
}

impl Scorer {
    pub fn new(heads: Vec<Head>, target_count: usize) -> Self {
        let base_logit = -(target_count as f32).ln();
        Self {
            kinship_limit: KinshipLimit::find(&heads),
            heads,
            base_logit,
        }
    }

    pub fn iter_inputs(&self) -> impl Iterator<Item = &Input> + Clone {
        self.heads.iter().flat_map(|head| &head.inputs)
    }

    pub fn score_parts(&self, features: &FeatureMatrix) -> PartScores {
        run_forward_pass(self, features)
    }

    pub fn compute_logits(&self, features: &FeatureMatrix) -> impl Iterator<Item = f32> {
        let totals = self.score_parts(features).totals;
        totals.into_iter().map(|total| self.base_logit + total)
    }
}

/// The output of each head for each row.
pub struct PartScores {
    part_count: usize,
    /// For each block of rows and each part. NaN is missing data.
    blocks: Vec<Lanes>,
    /// By row, the sum over the parts.
    pub totals: Vec<f32>,
}

impl PartScores {
    /// `None` is missing data.
    pub fn get_part(&self, part: usize, row: usize) -> Option<f32> {
        let block = &self.blocks[row / LANE_COUNT * self.part_count + part];
        Some(block[row % LANE_COUNT]).filter(|score| !score.is_nan())
    }

    /// `None` for a group in which no part has data.
    pub fn sum_groups(&self, scorer: &Scorer, row: usize) -> [Option<f32>; Group::COUNT] {
        let mut sums = [None; Group::COUNT];
        for (part, head) in scorer.heads.iter().enumerate() {
            if let Some(score) = self.get_part(part, row) {
                *sums[head.group as usize].get_or_insert(0.0) += score;
            }
        }
        sums
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn run_forward_pass(scorer: &Scorer, features: &FeatureMatrix) -> PartScores {
    let block_count = features.row_count().div_ceil(LANE_COUNT);
    let mut blocks = Vec::with_capacity(block_count * scorer.heads.len());
    let mut totals = Vec::with_capacity(block_count * LANE_COUNT);
    let input_counts = scorer.heads.iter().map(|head| head.inputs.len());
    let mut values = vec![[0f32; LANE_COUNT]; input_counts.max().unwrap_or(0)];
    for first_row in (0..features.row_count()).step_by(LANE_COUNT) {
        let mut block_totals = [0f32; LANE_COUNT];
        let mut column = 0;
        for (part, head) in scorer.heads.iter().enumerate() {
            for (input, values) in head.inputs.iter().zip(&mut values) {
                let mut lanes: Lanes = features.load_values(column, first_row);
                lanes
                    .iter_mut()
                    .for_each(|value| *value = input.standardize(*value));
                *values = lanes;
                column += 1;
            }
            let mut outputs = apply_head(head, &values);
            if let Some(sign) = head.group.get_required_sign() {
                (0..LANE_COUNT).for_each(|lane| outputs[lane] = sign * squareplus(outputs[lane]));
            }
            let gates: Lanes = match head.is_trained {
                true => features.load_gates(part, first_row),
                false => [f32::NAN; LANE_COUNT],
            };
            if let Some(limit) = scorer.kinship_limit.filter(|limit| limit.part == part) {
                for lane in (0..LANE_COUNT).filter(|&lane| gates[lane] > 0.0) {
                    let output = outputs[lane].min(0.0);
                    outputs[lane] = output
                        - limit.compute_excess(scorer.base_logit + block_totals[lane] + output);
                }
            }
            for lane in 0..LANE_COUNT {
                let output = (gates[lane] * outputs[lane] + FIXED_POINT_BIAS) - FIXED_POINT_BIAS;
                block_totals[lane] += if output.is_nan() { 0.0 } else { output };
                outputs[lane] = output;
            }
            blocks.push(outputs);
        }
        totals.extend(block_totals);
    }
    totals.truncate(features.row_count());
    PartScores {
        part_count: scorer.heads.len(),
        blocks,
        totals,
    }
}

#[inline(always)]
fn apply_head(head: &Head, values: &[Lanes]) -> Lanes {
    let add_scaled = |sums: &mut Lanes, values: &Lanes, weight: f32| {
        (0..LANE_COUNT).for_each(|lane| sums[lane] += values[lane] * weight);
    };
    let mut outputs = [head.bias; LANE_COUNT];
    for (input, values) in head.inputs.iter().zip(values) {
        add_scaled(&mut outputs, values, input.linear_weight);
    }
    for block in 0..head.unit_count.min(MAX_UNIT_COUNT) / UNITS_PER_BLOCK {
        let first_unit = block * UNITS_PER_BLOCK;
        let mut hidden = [[0.0; LANE_COUNT]; UNITS_PER_BLOCK];
        for (input, values) in head.inputs.iter().zip(values) {
            (0..UNITS_PER_BLOCK).for_each(|unit| {
                add_scaled(
                    &mut hidden[unit],
                    values,
                    input.hidden_weights[first_unit + unit],
                );
            });
        }
        for (unit, hidden) in (first_unit..).zip(&mut hidden) {
            let bias = head.hidden_biases[unit];
            hidden
                .iter_mut()
                .for_each(|sum| *sum = (*sum + bias).max(0.0));
            add_scaled(&mut outputs, hidden, head.output_weights[unit]);
        }
    }
    outputs
}

/// The limit only keeps sums finite.
pub fn to_odds(logit: f64) -> f64 {
    logit.min(600.0).exp()
}

/// A positive function like softplus, which needs only a square root.
#[inline]
fn squareplus(x: f32) -> f32 {
    (x + (x * x + 2.0).sqrt()) / 2.0
}
