//! Classifies the neighbors of a pair as matched, unmatched or not linked.

use std::cmp::Reverse;

use foldhash::HashSet;

use crate::matching::{SoftLink, SoftMatching};
use crate::model::PairScorer;
use crate::network::{Networks, Source, Target};

/// Each costs a ranking, so a hub's weakest matched neighbors get no probability.
const MAX_PROBABILITY_COUNT: usize = 100;

/// The accounts of a pair to which a linked neighbor has an edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NeighborSide {
    Source,
    Target,
    Both,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LinkedNeighbor {
    pub source: Source,
    pub target: Target,
    /// The weight, below 1, of a predicted link. `None` for a confirmed link.
    pub predicted_weight: Option<f32>,
    pub neighbor_of: NeighborSide,
    /// The neighbor counts of its two accounts.
    pub degrees: [usize; 2],
    /// The types of its edges with the source, and with the target. Empty for untyped edges.
    pub edge_types: [String; 2],
    /// The match probability of a predicted link, once [`Neighbors::add_probabilities`] has run.
    pub probability: Option<f64>,
    /// Its share of the information in all matched neighbors. 0 for an unmatched one.
    pub share: f64,
}

impl LinkedNeighbor {
    pub fn is_confirmed(&self) -> bool {
        self.predicted_weight.is_none()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Neighbors {
    /// The neighbor counts of the source and of the target.
    pub degrees: [usize; 2],
    /// Links from a neighbor of the source to a neighbor of the target, the largest share first.
    pub matched: Vec<LinkedNeighbor>,
    /// Links from a neighbor of one account to an account that is not a neighbor of the other.
    pub unmatched: Vec<LinkedNeighbor>,
    pub unlinked_sources: Vec<Source>,
    pub unlinked_targets: Vec<Target>,
    /// The number of predicted links between the two neighborhoods that are not the most probable
    /// link of either account. They are not listed, but add to the score by their weight.
    pub weaker_match_count: usize,
}

impl Neighbors {
    /// Assigns the links of `matching` and `predicted_links` to the neighbors one to one, the most
    /// probable first. If either account has no edges, nothing can be compared and every list is empty.
    pub(super) fn classify_for_pair(
        networks: &Networks,
        matching: &SoftMatching,
        predicted_links: &[(Source, SoftLink)],
        source: Source,
        target: Target,
    ) -> Self {
        let source_graph = &networks.source.graph;
        let target_graph = &networks.target.graph;
        let mut neighbors = Self {
            degrees: [source_graph.degree(source), target_graph.degree(target)],
            ..Self::default()
        };
        if neighbors.degrees.contains(&0) {
            return neighbors;
        }
        let mut links = matching.find_links_to(target_graph.neighbors(target));
        for &neighbor in source_graph.neighbors(source) {
            links.extend(
                matching
                    .get_links(neighbor)
                    .iter()
                    .map(|&link| (neighbor, link)),
            );
        }
        links.extend(predicted_links);
        let find_side = |link_source, link_target| match (
            source_graph.are_neighbors(source, link_source),
            target_graph.are_neighbors(target, link_target),
        ) {
            (true, true) => NeighborSide::Both,
            (true, false) => NeighborSide::Source,
            (false, _) => NeighborSide::Target,
        };
        links.sort_by_cached_key(|&(link_source, link)| {
            let is_unmatched = find_side(link_source, link.target) != NeighborSide::Both;
            (
                Reverse(link.probability.to_bits()),
                is_unmatched,
                link_source,
                link.target,
            )
        });
        links.dedup_by_key(|(link_source, link)| (*link_source, link.target));

        let mut used_sources = HashSet::default();
        let mut used_targets = HashSet::default();
        let mut total_information = 0.0;
        for (link_source, link) in links {
            let neighbor_of = find_side(link_source, link.target);
            let is_matched = neighbor_of == NeighborSide::Both;
            let root_information = source_graph.compute_information(link_source).sqrt()
                * target_graph.compute_information(link.target).sqrt();
            let information =
                f64::from(f32::from(is_matched) * link.probability * root_information);
            total_information += information;
            let is_used =
                used_sources.contains(&link_source) || used_targets.contains(&link.target);
            if is_used {
                neighbors.weaker_match_count += usize::from(is_matched);
                if !link.is_confirmed() {
                    continue;
                }
            }
            // The second account of one person is not listed, but it is linked.
            used_sources.insert(link_source);
            used_targets.insert(link.target);
            let list = match (is_used, is_matched) {
                (true, _) => continue,
                (false, true) => &mut neighbors.matched,
                (false, false) => &mut neighbors.unmatched,
            };
            list.push(LinkedNeighbor {
                source: link_source,
                target: link.target,
                predicted_weight: (!link.is_confirmed()).then_some(link.probability),
                neighbor_of,
                degrees: [
                    source_graph.degree(link_source),
                    target_graph.degree(link.target),
                ],
                edge_types: [
                    source_graph.list_edge_types(source, link_source).join("+"),
                    target_graph.list_edge_types(target, link.target).join("+"),
                ],
                probability: None,
                share: information,
            });
        }
        neighbors
            .matched
            .iter_mut()
            .for_each(|link| link.share /= total_information);
        neighbors
            .matched
            .sort_by(|a, b| b.share.total_cmp(&a.share));
        neighbors.unlinked_sources = source_graph.neighbors(source).to_vec();
        neighbors
            .unlinked_sources
            .retain(|account| !used_sources.contains(account));
        neighbors.unlinked_targets = target_graph.neighbors(target).to_vec();
        neighbors
            .unlinked_targets
            .retain(|account| !used_targets.contains(account));
        neighbors
    }

    /// Gives each predicted matched neighbor the probability that its own ranking shows.
    pub fn add_probabilities(&mut self, scorer: &mut dyn PairScorer) {
        let predicted = self.matched.iter_mut().filter(|link| !link.is_confirmed());
        for link in predicted.take(MAX_PROBABILITY_COUNT) {
            link.probability = Some(scorer.score_pair(link.source, link.target).probability());
        }
    }

    /// Keeps only what does not depend on the model: a neighbor with a predicted link is unlinked.
    pub fn remove_predictions(&mut self) {
        for links in [&mut self.matched, &mut self.unmatched] {
            for link in links.extract_if(.., |link| !link.is_confirmed()) {
                let side = link.neighbor_of;
                self.unlinked_sources
                    .extend((side != NeighborSide::Target).then_some(link.source));
                self.unlinked_targets
                    .extend((side != NeighborSide::Source).then_some(link.target));
            }
        }
        // The order would show which of them have a prediction.
        self.unlinked_sources.sort_unstable();
        self.unlinked_targets.sort_unstable();
        self.weaker_match_count = 0;
    }

    /// The number of unmatched neighbors of the source, and of the target.
    pub fn count_unmatched(&self) -> [usize; 2] {
        let count = |side| {
            self.unmatched
                .iter()
                .filter(|link| link.neighbor_of == side)
                .count()
        };
        [NeighborSide::Source, NeighborSide::Target].map(count)
    }
}
