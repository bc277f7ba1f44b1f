//! Weighted sampling of indices by the alias method.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

/// Samples an index in proportion to its weight, or uniformly if every weight is 0.
pub struct WeightedSampler {
    alias_table: Option<WeightedAliasIndex<f64>>,
    item_count: usize,
}

impl WeightedSampler {
    pub fn from_weights(weights: impl Iterator<Item = f64>) -> Self {
        let weights: Vec<f64> = weights.collect();
        Self {
            item_count: weights.len(),
            alias_table: WeightedAliasIndex::new(weights).ok(),
        }
    }

    /// The noise distribution of negative sampling: each weight is a degree to the power 3/4.
    pub fn from_degrees(degrees: impl IntoIterator<Item = f32>) -> Self {
        let degrees = degrees.into_iter();
        Self::from_weights(degrees.map(|degree| f64::from(degree).powf(0.75)))
    }

    pub fn sample_index(&self, rng: &mut ChaCha8Rng) -> usize {
        match &self.alias_table {
            Some(alias_table) => alias_table.sample(rng),
            None => rng.random_range(0..self.item_count),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn noise_distribution_is_proportional_to_degree_to_the_power_three_quarters() {
        let sampler = WeightedSampler::from_degrees([16.0, 0.0, 1.0]);
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut counts = [0; 3];
        for _ in 0..9000 {
            counts[sampler.sample_index(&mut rng)] += 1;
        }
        assert!(
            (7850..8150).contains(&counts[0]) && counts[1] == 0,
            "counts are {counts:?}, expected about [8000, 0, 1000]"
        );
    }
}
