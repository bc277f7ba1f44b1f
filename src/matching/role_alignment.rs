//! Which edge kinds occur together at the two accounts of a link.
//!
//! An account's edge kinds are its role, such as an author or a moderator. Two accounts can differ in
//! their roles although they have the same neighbors, or although none of their neighbors is linked.

use serde::{Deserialize, Serialize};

use super::SoftMatching;
use super::pmi_table::PmiTable;
use crate::index::{KindWeight, PairStatistics};
use crate::network::Networks;

#[derive(Default, Serialize, Deserialize)]
pub struct RoleAlignment {
    /// Of a source's edge kind and its match's.
    pmi: PmiTable,
}

impl RoleAlignment {
    pub fn estimate(
        networks: &Networks,
        statistics: &PairStatistics,
        matching: &SoftMatching,
    ) -> Self {
        let [source_classes, target_classes] =
            [&statistics.source, &statistics.target].map(|s| &s.edge_classes);
        let target_kind_count = target_classes.kind_count;
        let mut joint_counts = vec![0f32; source_classes.kind_count * target_kind_count];
        let mut source_counts = vec![0f32; source_classes.kind_count];
        let mut target_counts = vec![0f32; target_kind_count];
        let mut link_count = 1.0;
        for source in networks.source.iter_rows() {
            let Some(target) = matching.find_likely_target(source) else {
                continue;
            };
            link_count += 1.0;
            let target_role = target_classes.get_role(target);
            target_role
                .iter()
                .for_each(|entry| target_counts[entry.kind()] += 1.0);
            for entry in source_classes.get_role(source) {
                source_counts[entry.kind()] += 1.0;
                let row = &mut joint_counts[entry.kind() * target_kind_count..];
                target_role
                    .iter()
                    .for_each(|entry| row[entry.kind()] += 1.0);
            }
        }
        Self {
            pmi: PmiTable::from_counts(&joint_counts, &source_counts, &target_counts, link_count),
        }
    }

    /// Three weighted means of the PMI: over all pairs of kinds, over each source kind's best
    /// counterpart, and over each target kind's best counterpart.
    pub fn compare_roles(
        &self,
        source_role: &[KindWeight],
        target_role: &[KindWeight],
    ) -> [f32; 3] {
        let get_pmi =
            |source: &KindWeight, target: &KindWeight| self.pmi.get(source.kind(), target.kind());
        let mut means = [0.0; 3];
        for source in source_role {
            let values = target_role.iter().map(|target| get_pmi(source, target));
            let weighted = values
                .clone()
                .zip(target_role)
                .map(|(pmi, target)| pmi * target.weight);
            means[0] += source.weight * weighted.sum::<f32>();
            means[1] += source.weight * values.reduce(f32::max).unwrap_or(0.0);
        }
        for target in target_role {
            let values = source_role.iter().map(|source| get_pmi(source, target));
            means[2] += target.weight * values.reduce(f32::max).unwrap_or(0.0);
        }
        means
    }
}
