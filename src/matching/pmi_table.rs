//! The pointwise mutual information (PMI) of a source edge kind and a target edge kind.

use serde::{Deserialize, Serialize};

use crate::util::arrays::raw;

/// The pseudo-count that shrinks each PMI toward 0, so that no link supports itself.
const PMI_SMOOTHING: f32 = 2.0;

#[derive(Default, Serialize, Deserialize)]
pub struct PmiTable {
    target_kind_count: usize,
    #[serde(with = "raw")]
    values: Vec<f32>,
}

impl PmiTable {
    /// `joint_counts` has a row for each of `source_counts`, and a column for each of `target_counts`.
    pub fn from_counts(
        joint_counts: &[f32],
        source_counts: &[f32],
        target_counts: &[f32],
        total: f32,
    ) -> Self {
        let target_kind_count = target_counts.len();
        let compute_pmi = |(cell, observed): (usize, &f32)| {
            let expected = source_counts[cell / target_kind_count]
                * target_counts[cell % target_kind_count]
                / total;
            ((observed + PMI_SMOOTHING) / (expected + PMI_SMOOTHING)).ln()
        };
        Self {
            target_kind_count,
            values: joint_counts.iter().enumerate().map(compute_pmi).collect(),
        }
    }

    pub fn get(&self, source_kind: usize, target_kind: usize) -> f32 {
        self.values[source_kind * self.target_kind_count + target_kind]
    }
}
