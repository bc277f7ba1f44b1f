//! The links of one source's neighbors, indexed by target. They give both its candidates and the
//! matched neighbors of each pair.

use std::cmp::Reverse;

use crate::comparison::Query;
use crate::index::{EMBEDDEDNESS_LEVELS, EdgeClass, PairStatistics, ScoreAccumulator};
use crate::matching::{EdgeAlignment, LinkCounts, SoftLink};
use crate::network::{Account, Source, Target};

/// The odds of a predicted link are taken to grow with this power of its support.
const SUPPORT_EXPONENT: i32 = 2;

/// A link of one of the source's neighbors. It supports every neighbor of the link's target.
struct NeighborLink {
    link: SoftLink,
    hub_discount: f32,
    steep_hub_discount: f32,
    information: f32,
    /// Of the edge between the source and its neighbor.
    edge_class: EdgeClass,
    /// 1 plus the index of the previous entry with the same target, or 0.
    previous: u32,
}

pub struct NeighborCache {
    source: Option<Source>,
    links: Vec<NeighborLink>,
    /// By target, 1 plus the index of its last entry in `links`, or 0.
    last_links: Vec<u32>,
    /// Over all of `links`.
    pub(super) source_counts: LinkCounts,
    accumulator: ScoreAccumulator,
}

/// Sums over the matched neighbors of one pair, each weighted by its link's probability.
#[derive(Default)]
pub(super) struct MatchedSums {
    pub counts: LinkCounts,
    /// Many improbable links cannot raise this sum.
    pub squared_probability: f32,
    pub steeply_discounted: f32,
    /// A neighbor of nearly every account adds nearly nothing to this sum.
    pub information: f32,
    pub edge_kind_pmi: f32,
    /// Weighted by the preservation ratio of the source's edge, and of the target's.
    pub source_preservation: f32,
    pub target_preservation: f32,
    /// Weighted toward neighbors outside the accounts' cliques, which other members would not share.
    pub bridging: f32,
}

impl MatchedSums {
    #[inline(always)]
    fn add(
        &mut self,
        entry: &NeighborLink,
        target_class: EdgeClass,
        self_support: f32,
        alignment: &EdgeAlignment,
    ) {
        const BRIDGING_WEIGHTS: [f32; 2 * EMBEDDEDNESS_LEVELS - 1] =
            [1.0, 0.8, 0.6, 0.4, 0.2, 0.1, 0.0];
        let source_class = entry.edge_class;
        let probability = remove_self_support(&entry.link, self_support);
        self.counts += LinkCounts::from_link(&entry.link, probability, entry.hub_discount);
        self.squared_probability += probability * probability;
        self.steeply_discounted += probability * entry.steep_hub_discount;
        self.information += probability * entry.information;
        self.edge_kind_pmi += probability * alignment.get_pmi(source_class, target_class);
        self.source_preservation += probability * alignment.get_source_preservation(source_class);
        self.target_preservation += probability * alignment.get_target_preservation(target_class);
        let embeddedness = source_class.embeddedness() + target_class.embeddedness();
        self.bridging += probability * BRIDGING_WEIGHTS[embeddedness];
    }
}

impl NeighborCache {
    pub fn new(target_count: usize) -> Self {
        Self {
            source: None,
            links: Vec::new(),
            last_links: vec![0; target_count],
            source_counts: LinkCounts::default(),
            accumulator: ScoreAccumulator::new(target_count),
        }
    }

    /// Does nothing if the query's source is loaded already.
    pub(super) fn load(&mut self, query: &Query, statistics: &PairStatistics) {
        if self.source.replace(query.source) == Some(query.source) {
            return;
        }
        for entry in self.links.drain(..) {
            self.last_links[entry.link.target.index()] = 0;
        }
        self.source_counts = LinkCounts::default();
        let neighbors = query.networks.source.graph.neighbors(query.source);
        let classes = statistics.source.edge_classes.get_classes(query.source);
        let rows = neighbors.iter().map(|neighbor| neighbor.index());
        let link_rows = query.matching.links().gather_rows(rows);
        for ((&neighbor, &edge_class), links) in neighbors.iter().zip(classes).zip(link_rows) {
            let source_node = statistics.source.get_node(neighbor);
            for &link in links {
                let target_node = statistics.target.get_node(link.target);
                let discount = source_node.hub_discount.powi(2);
                self.source_counts += LinkCounts::from_link(&link, link.probability, discount);
                let last_link = &mut self.last_links[link.target.index()];
                self.links.push(NeighborLink {
                    link,
                    hub_discount: source_node.hub_discount * target_node.hub_discount,
                    steep_hub_discount: source_node.steep_hub_discount
                        * target_node.steep_hub_discount,
                    information: source_node.root_information * target_node.root_information,
                    edge_class,
                    previous: *last_link,
                });
                *last_link = self.links.len() as u32;
            }
        }
    }

    /// The `count` available targets with the largest share of matched neighbors. It reads at most
    /// `edge_budget` edges, which bounds the cost of hubs.
    pub(super) fn find_top_targets(
        &mut self,
        query: &Query,
        count: usize,
        mut edge_budget: usize,
    ) -> Vec<Target> {
        let rows = self.links.iter().map(|entry| entry.link.target.index());
        let lists = query.networks.target.graph.adjacency().gather_rows(rows);
        let mut lists: Vec<(&NeighborLink, &[Target])> = self.links.iter().zip(lists).collect();
        if lists
            .iter()
            .map(|(_, targets)| targets.len())
            .sum::<usize>()
            > edge_budget
        {
            lists.sort_by_cached_key(|(entry, targets)| {
                Reverse((entry.link.probability / (1 + targets.len()) as f32).to_bits())
            });
        }
        let weighted_lists = Vec::from_iter(lists.into_iter().filter_map(|(entry, targets)| {
            edge_budget = edge_budget.checked_sub(targets.len())?;
            Some((targets, entry.link.probability * entry.hub_discount))
        }));
        let source_count = self.source_counts.discounted + 1e-3;
        let divisors = query.matching.search_divisors();
        self.accumulator.select_top_k(
            &weighted_lists,
            |target| (target, 1.0),
            |target| source_count + divisors[target.index()],
            count,
        )
    }

    /// The source's linked neighbors, each weighted by the preservation ratio of its edge.
    pub(super) fn sum_source_preservation(&self, alignment: &EdgeAlignment) -> f32 {
        let weigh = |entry: &NeighborLink| {
            entry.link.probability * alignment.get_source_preservation(entry.edge_class)
        };
        self.links.iter().map(weigh).sum()
    }

    /// `neighbors` and `classes` are a target's. `self_support` is the probability with which the
    /// pair itself supported its neighbors' predicted links.
    #[inline(always)]
    pub(super) fn sum_matched(
        &self,
        neighbors: &[Target],
        classes: &[EdgeClass],
        self_support: f32,
        alignment: &EdgeAlignment,
    ) -> MatchedSums {
        let mut sums = MatchedSums::default();
        if neighbors.len() > 16 * self.links.len() {
            for entry in &self.links {
                if let Ok(offset) = neighbors.binary_search(&entry.link.target) {
                    sums.add(entry, classes[offset], self_support, alignment);
                }
            }
            return sums;
        }
        let last_links = &self.last_links[..];
        for (start, block) in (0..).step_by(64).zip(neighbors.chunks(64)) {
            // A bit mask avoids a branch for each neighbor, which would often be mispredicted.
            let mut mask = block.iter().rev().fold(0u64, |mask, neighbor| {
                2 * mask + u64::from(last_links[neighbor.index()] != 0)
            });
            while mask != 0 {
                let offset = start + mask.trailing_zeros() as usize;
                mask &= mask - 1;
                let mut next = last_links[neighbors[offset].index()];
                while next != 0 {
                    let entry = &self.links[next as usize - 1];
                    sums.add(entry, classes[offset], self_support, alignment);
                    next = entry.previous;
                }
            }
        }
        sums
    }
}

/// The probability of a neighbor's link without the support that it got from the scored pair.
/// Otherwise two predictions would reinforce each other.
#[inline(always)]
fn remove_self_support(link: &SoftLink, self_support: f32) -> f32 {
    if self_support == 0.0 || link.is_confirmed() {
        return link.probability;
    }
    let remaining_share = ((link.support - self_support).max(0.0) + 0.1) / (link.support + 0.1);
    let weight = link.probability * remaining_share.powi(SUPPORT_EXPONENT);
    weight / (weight + 1.0 - link.probability)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prediction_gives_no_support_back_to_the_pair_that_supported_it() {
        let compute_probability = |support| {
            let link = SoftLink {
                target: Target::from_index(0),
                probability: 0.98,
                support,
            };
            remove_self_support(&link, 0.98)
        };
        // As its only matched neighbor, the pair takes away all but (0.1 / 1.08)² of its odds of 49.
        assert!((compute_probability(0.98) - 0.296).abs() < 1e-3);
        assert!(compute_probability(12.0) > 0.97);
    }
}
