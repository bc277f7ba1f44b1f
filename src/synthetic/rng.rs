//! Random sampling that is reproducible across platforms.
//!
//! It uses only arithmetic and square roots, because the rounding of `ln` and `powf` depends on the
//! platform.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Identifies an independent random stream, so that a change to post generation does not affect
/// the names or the graph. The discriminant is part of the seed: add new variants at the end.
#[derive(Clone, Copy)]
pub enum RngStream {
    Membership,
    Community,
    Person,
    CommonName,
    Friendships,
    Accounts,
    Profile,
    Edges,
    Posts,
}

pub struct SeededRng(ChaCha8Rng);

impl SeededRng {
    /// `key` selects a substream, such as that of one person.
    pub fn new(seed: u64, stream: RngStream, key: u64) -> Self {
        let mut seed_bytes = [0; 32];
        seed_bytes[..8].copy_from_slice(&seed.to_le_bytes());
        seed_bytes[8..16].copy_from_slice(&key.to_le_bytes());
        seed_bytes[16] = stream as u8;
        Self(ChaCha8Rng::from_seed(seed_bytes))
    }

    /// Uniform in the open interval (0, 1).
    fn sample_unit_interval(&mut self) -> f64 {
        (f64::from(self.0.next_u32()) + 0.5) / (f64::from(u32::MAX) + 1.0)
    }

    pub fn sample_bool(&mut self, probability: f64) -> bool {
        self.sample_unit_interval() < probability
    }

    /// Uniform in `0..limit`.
    pub fn sample_below(&mut self, limit: u32) -> u32 {
        ((u64::from(self.0.next_u32()) * u64::from(limit)) >> 32) as u32
    }

    /// Uniform in `min..=max`.
    pub fn sample_between(&mut self, min: u32, max: u32) -> u32 {
        min + self.sample_below(max - min + 1)
    }

    /// A value in `0..limit`. A larger `exponent` makes small values more likely.
    pub fn sample_power_law(&mut self, limit: u32, exponent: u32) -> u32 {
        let uniform = self.sample_unit_interval();
        (0..exponent).fold(f64::from(limit), |product, _| product * uniform) as u32
    }

    /// A count from a Pareto distribution with shape 2 and minimum `mean / 2`, capped at `max`.
    pub fn sample_pareto(&mut self, mean: f64, max: u32) -> u32 {
        ((mean / 2.0 / self.sample_unit_interval().sqrt()).round() as u32).min(max)
    }

    pub fn choose_item<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.sample_below(items.len() as u32) as usize]
    }

    /// Chooses among (item, weight) pairs, with probability proportional to the weight.
    pub fn choose_weighted<T: Copy>(&mut self, items: &[(T, u32)]) -> T {
        let mut remaining_weight = self.sample_below(items.iter().map(|(_, weight)| weight).sum());
        let mut index = 0;
        while remaining_weight >= items[index].1 {
            remaining_weight -= items[index].1;
            index += 1;
        }
        items[index].0
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for index in (1..items.len()).rev() {
            items.swap(index, self.sample_below(index as u32 + 1) as usize);
        }
    }
}
