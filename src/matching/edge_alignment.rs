//! Statistics of the edges between linked accounts: which edge kinds correspond across the two
//! networks, and how often an edge of each class is preserved in the other network.

use serde::{Deserialize, Serialize};

use super::pmi_table::PmiTable;
use super::{SoftMatching, to_target_set};
use crate::index::{EMBEDDEDNESS_LEVELS, EdgeClass, EdgeClasses, PairStatistics};
use crate::network::{Account, Graph, Networks};

/// The pseudo-count that shrinks each preservation ratio toward 1.
const PRESERVATION_SMOOTHING: f32 = 20.0;
const MAX_SAMPLED_LINKS: usize = 30_000;

#[derive(Default, Serialize, Deserialize)]
pub struct EdgeAlignment {
    kind_pmi: PmiTable,
    /// For each network and edge class, its preservation rate divided by that of all classes.
    preservation_ratios: [Vec<f32>; 2],
}

impl EdgeAlignment {
    pub fn estimate(
        networks: &Networks,
        statistics: &PairStatistics,
        matching: &SoftMatching,
    ) -> Self {
        let source_classes = &statistics.source.edge_classes;
        let target_classes = &statistics.target.edge_classes;
        let source_graph = &networks.source.graph;
        let target_graph = &networks.target.graph;
        let sources = networks.source.iter_rows();
        let likely_targets = sources.clone().map(|s| matching.find_likely_target(s));
        let likely_targets = Vec::from_iter(likely_targets);
        let links = Vec::from_iter(sources.filter_map(|s| Some((s, likely_targets[s.index()]?))));
        let linked_targets = links.iter().map(|&(_, target)| target);
        let linked_targets = to_target_set(linked_targets, target_graph.row_count());

        let target_kind_count = target_classes.kind_count;
        let mut joint_counts = vec![0f32; source_classes.kind_count * target_kind_count];
        let mut source_counts = PreservationCounts::new(source_classes);
        let mut target_counts = PreservationCounts::new(target_classes);
        let stride = links.len().div_ceil(MAX_SAMPLED_LINKS).max(1);
        for &(source, target) in links.iter().step_by(stride) {
            source_counts.count_edges(source_graph, source_classes, source, |neighbor| {
                likely_targets[neighbor.index()].is_some()
            });
            target_counts.count_edges(target_graph, target_classes, target, |neighbor| {
                linked_targets.contains(neighbor.index())
            });
            let neighbors = source_graph.neighbors(source).iter();
            for (neighbor, source_class) in neighbors.zip(source_classes.get_classes(source)) {
                if let Some(linked) = likely_targets[neighbor.index()]
                    && let Ok(offset) = target_graph.neighbors(target).binary_search(&linked)
                {
                    let target_class = target_classes.get_classes(target)[offset];
                    let cell = source_class.kind() * target_kind_count + target_class.kind();
                    joint_counts[cell] += 1.0;
                    source_counts.preserved[source_class.index()] += 1.0;
                    target_counts.preserved[target_class.index()] += 1.0;
                }
            }
        }
        let source_marginals = source_counts.sum_preserved_by_kind();
        let target_marginals = target_counts.sum_preserved_by_kind();
        let total = source_marginals.iter().sum::<f32>().max(1.0);
        Self {
            kind_pmi: PmiTable::from_counts(
                &joint_counts,
                &source_marginals,
                &target_marginals,
                total,
            ),
            preservation_ratios: [source_counts, target_counts].map(|c| c.compute_ratios()),
        }
    }

    pub fn get_pmi(&self, source_class: EdgeClass, target_class: EdgeClass) -> f32 {
        self.kind_pmi.get(source_class.kind(), target_class.kind())
    }

    pub fn get_source_preservation(&self, class: EdgeClass) -> f32 {
        self.preservation_ratios[0][class.index()]
    }

    pub fn get_target_preservation(&self, class: EdgeClass) -> f32 {
        self.preservation_ratios[1][class.index()]
    }
}

/// By edge class of one network.
struct PreservationCounts {
    /// The edges between two linked accounts.
    observed: Vec<f32>,
    /// Those whose linked accounts are neighbors in the other network too.
    preserved: Vec<f32>,
}

impl PreservationCounts {
    fn new(classes: &EdgeClasses) -> Self {
        let zeros = vec![0.0; classes.kind_count * EMBEDDEDNESS_LEVELS];
        Self {
            observed: zeros.clone(),
            preserved: zeros,
        }
    }

    fn count_edges<A: Account>(
        &mut self,
        graph: &Graph<A>,
        classes: &EdgeClasses,
        account: A,
        is_linked: impl Fn(A) -> bool,
    ) {
        let neighbors = graph.neighbors(account).iter();
        for (&neighbor, class) in neighbors.zip(classes.get_classes(account)) {
            self.observed[class.index()] += f32::from(is_linked(neighbor));
        }
    }

    fn sum_preserved_by_kind(&self) -> Vec<f32> {
        let kinds = self.preserved.chunks(EMBEDDEDNESS_LEVELS);
        kinds.map(|levels| levels.iter().sum()).collect()
    }

    fn compute_ratios(&self) -> Vec<f32> {
        let mean_rate =
            (self.preserved.iter().sum::<f32>() + 1.0) / (self.observed.iter().sum::<f32>() + 2.0);
        let compute_ratio = |(preserved, observed): (&f32, &f32)| {
            (preserved / mean_rate + PRESERVATION_SMOOTHING) / (observed + PRESERVATION_SMOOTHING)
        };
        Vec::from_iter(self.preserved.iter().zip(&self.observed).map(compute_ratio))
    }
}
