//! Confirmed links, and a few predicted links for every other source.

use std::ops::{AddAssign, Mul};
use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::index::PairStatistics;
use crate::network::{Account, Graph, Labels, Networks, Source, Target};
use crate::util::arrays::{Array, RaggedArray};

/// Above this probability, the accounts of a link are left out of further candidate searches.
const CONFIDENT_PROBABILITY: f32 = 0.95;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct SoftLink {
    pub target: Target,
    /// Exactly 1 for a confirmed link, and at most [`Self::MAX_PREDICTED_PROBABILITY`] otherwise.
    pub probability: f32,
    /// The soft count of matched neighbors from which the link was predicted.
    pub support: f32,
}

impl SoftLink {
    pub const MAX_PREDICTED_PROBABILITY: f32 = 0.99;

    fn is_confident(&self) -> bool {
        self.probability > CONFIDENT_PROBABILITY
    }

    pub fn is_confirmed(&self) -> bool {
        self.probability > Self::MAX_PREDICTED_PROBABILITY
    }
}

/// Three weighted counts of a set of links.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct LinkCounts {
    /// The sum of the probabilities.
    pub soft: f32,
    /// The sum of the probabilities times their hub discounts.
    pub discounted: f32,
    pub confirmed: f32,
}

impl LinkCounts {
    pub fn from_link(link: &SoftLink, probability: f32, hub_discount: f32) -> Self {
        Self {
            soft: probability,
            discounted: probability * hub_discount,
            confirmed: f32::from(link.is_confirmed()),
        }
    }
}

impl AddAssign for LinkCounts {
    fn add_assign(&mut self, other: Self) {
        self.soft += other.soft;
        self.discounted += other.discounted;
        self.confirmed += other.confirmed;
    }
}

impl Mul<f32> for LinkCounts {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self {
            soft: factor * self.soft,
            discounted: factor * self.discounted,
            confirmed: factor * self.confirmed,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SoftMatching {
    links: RaggedArray<SoftLink>,
    /// By target, 1 if it has a confirmed link or is removed.
    unavailable_flags: Array<u8>,
    /// The other targets, sorted.
    available_targets: Array<Target>,
    /// By target, the links of its neighbors. Empty without graph statistics.
    neighbor_counts: Array<LinkCounts>,
    /// By target, the discounted neighbor count, or infinity if it is unavailable. The search by
    /// neighbors reads only this array.
    search_divisors: Array<f32>,
    #[serde(skip)]
    sources_by_target: OnceLock<RaggedArray<Source>>,
}

impl SoftMatching {
    /// `labels` override `predicted_links`.
    pub fn new(
        networks: &Networks,
        statistics: Option<&PairStatistics>,
        predicted_links: &RaggedArray<SoftLink>,
        labels: &Labels,
    ) -> Self {
        let flags = flag_unavailable_targets(networks, labels);
        let changes = labels.find_changes(&Labels::default());
        let is_unavailable = |target: Target| flags[target.index()] == 1;
        let affected = find_affected_sources(predicted_links, &changes, is_unavailable);
        let links = apply_labels(predicted_links, &affected, predicted_links, labels, &flags);
        let neighbor_counts = statistics.map_or(Vec::new(), |statistics| {
            count_neighbor_links(&networks.target.graph, statistics, &links)
        });
        Self::from_arrays(links, flags, neighbor_counts)
    }

    /// Equals [`Self::new`] with the same `predicted_links`, computed incrementally. `changes` are
    /// the differences between `labels` and the labels of `self`.
    pub fn apply_changes(
        &self,
        networks: &Networks,
        statistics: Option<&PairStatistics>,
        predicted_links: &RaggedArray<SoftLink>,
        labels: &Labels,
        changes: &[(Source, Option<Target>)],
    ) -> Self {
        let flags = flag_unavailable_targets(networks, labels);
        let old_flags = &self.unavailable_flags[..];
        let has_changed = |target: Target| flags[target.index()] != old_flags[target.index()];
        let affected = find_affected_sources(predicted_links, changes, has_changed);
        let links = apply_labels(&self.links, &affected, predicted_links, labels, &flags);
        let mut neighbor_counts = self.neighbor_counts.to_vec();
        if let Some(statistics) = statistics {
            for source in affected {
                let old_links = self.get_links(source);
                let new_links = links.row(source.index());
                let removed = old_links.iter().filter(|link| !new_links.contains(link));
                let added = new_links.iter().filter(|link| !old_links.contains(link));
                let removed = removed.map(|link| (link, -1.0));
                for (link, sign) in removed.chain(added.map(|link| (link, 1.0))) {
                    let change = count_link(link, statistics) * sign;
                    for neighbor in networks.target.graph.neighbors(link.target) {
                        neighbor_counts[neighbor.index()] += change;
                    }
                }
            }
        }
        Self::from_arrays(links, flags, neighbor_counts)
    }

    fn from_arrays(
        links: RaggedArray<SoftLink>,
        unavailable_flags: Vec<u8>,
        neighbor_counts: Vec<LinkCounts>,
    ) -> Self {
        let rows = neighbor_counts.iter().zip(&unavailable_flags);
        let search_divisors = rows.map(|(counts, &flag)| match flag {
            0 => counts.discounted,
            _ => f32::INFINITY,
        });
        let mut available_targets = Vec::with_capacity(unavailable_flags.len());
        let rows = (0..unavailable_flags.len()).filter(|&row| unavailable_flags[row] == 0);
        available_targets.extend(rows.map(Target::from_index));
        Self {
            search_divisors: search_divisors.collect(),
            available_targets: available_targets.into(),
            neighbor_counts: neighbor_counts.into(),
            unavailable_flags: unavailable_flags.into(),
            sources_by_target: OnceLock::new(),
            links,
        }
    }

    pub fn links(&self) -> &RaggedArray<SoftLink> {
        &self.links
    }

    pub fn get_links(&self, source: Source) -> &[SoftLink] {
        self.links.row(source.index())
    }

    /// Speeds up [`Self::find_links_to`], and costs about ten unindexed calls of it.
    pub fn build_target_index(&self) {
        self.sources_by_target.get_or_init(|| {
            let entries = self.links.iter_entries();
            RaggedArray::from_entries(
                self.unavailable_flags.len(),
                entries.map(|(row, link)| (link.target.index(), Source::from_index(row))),
            )
        });
    }

    /// The links to any of `targets`. The links of one target are sorted by source.
    pub fn find_links_to(&self, targets: &[Target]) -> Vec<(Source, SoftLink)> {
        if let Some(sources_by_target) = self.sources_by_target.get() {
            let find_links = |&target: &Target| {
                let sources = sources_by_target.row(target.index()).iter();
                sources.filter_map(move |&source| {
                    let mut links = self.get_links(source).iter();
                    Some((source, *links.find(|link| link.target == target)?))
                })
            };
            return targets.iter().flat_map(find_links).collect();
        }
        let target_set = to_target_set(targets.iter().copied(), self.unavailable_flags.len());
        let is_included = |link: &SoftLink| target_set.contains(link.target.index());
        let entries = self.links.find_entries(is_included).into_iter();
        Vec::from_iter(entries.map(|(row, link)| (Source::from_index(row), link)))
    }

    /// The target whose link to `source` has a probability above 0.5.
    pub fn find_likely_target(&self, source: Source) -> Option<Target> {
        let mut links = self.get_links(source).iter();
        Some(links.find(|link| link.probability > 0.5)?.target)
    }

    /// Whether `target` has a confirmed link, or is removed.
    pub fn is_unavailable(&self, target: Target) -> bool {
        self.unavailable_flags[target.index()] == 1
    }

    pub fn available_targets(&self) -> &[Target] {
        &self.available_targets
    }

    /// The available targets without a confident link.
    pub fn list_unmatched_targets(&self) -> Vec<Target> {
        let confident_links = self.links.items().iter().filter(|link| link.is_confident());
        let matched = confident_links.map(|link| link.target);
        let matched = to_target_set(matched, self.unavailable_flags.len());
        let available = self.available_targets.iter().copied();
        Vec::from_iter(available.filter(|target| !matched.contains(target.index())))
    }

    pub fn has_confident_link(&self, source: Source) -> bool {
        self.get_links(source).iter().any(SoftLink::is_confident)
    }

    pub fn search_divisors(&self) -> &[f32] {
        &self.search_divisors
    }

    pub fn get_neighbor_counts(&self, target: Target) -> LinkCounts {
        self.neighbor_counts[target.index()]
    }
}

/// A bit set over `row_count` target indexes.
pub fn to_target_set(targets: impl Iterator<Item = Target>, row_count: usize) -> FixedBitSet {
    let mut set = FixedBitSet::with_capacity(row_count);
    set.extend(targets.map(Target::index));
    set
}

fn flag_unavailable_targets(networks: &Networks, labels: &Labels) -> Vec<u8> {
    let mut flags = vec![0; networks.target.row_count()];
    let confirmed = labels.confirmed.iter().map(|&(_, target)| target);
    for target in confirmed.chain(networks.target.iter_removed()) {
        flags[target.index()] = 1;
    }
    flags
}

/// The sources of `changes`, and those with a predicted link to a changed target, sorted.
fn find_affected_sources(
    predicted_links: &RaggedArray<SoftLink>,
    changes: &[(Source, Option<Target>)],
    has_changed: impl Fn(Target) -> bool + Sync,
) -> Vec<Source> {
    let entries = predicted_links.find_entries(|link| has_changed(link.target));
    let mut sources = Vec::from_iter(changes.iter().map(|&(source, _)| source));
    sources.extend(entries.iter().map(|&(row, _)| Source::from_index(row)));
    // The stable sort merges the two sorted runs in one pass.
    sources.sort();
    sources.dedup();
    sources
}

/// Copies `links`, and gives each of `sources` its confirmed links, or else those of its predicted
/// links that `labels` allow.
fn apply_labels(
    links: &RaggedArray<SoftLink>,
    sources: &[Source],
    predicted_links: &RaggedArray<SoftLink>,
    labels: &Labels,
    unavailable_flags: &[u8],
) -> RaggedArray<SoftLink> {
    links.replace_rows(sources.iter().map(|&source| {
        let confirmed = labels
            .find_confirmed_targets(source)
            .map(|target| SoftLink {
                target,
                probability: 1.0,
                support: 0.0,
            });
        let is_allowed = move |link: &SoftLink| {
            unavailable_flags[link.target.index()] == 0
                && !labels.is_resolved(source)
                && !labels.is_rejected(source, link.target)
        };
        let predicted = predicted_links.row(source.index()).iter().copied();
        (
            source.index(),
            confirmed.chain(predicted.filter(is_allowed)),
        )
    }))
}

/// What `link` adds to the neighbor counts of each neighbor of its target.
fn count_link(link: &SoftLink, statistics: &PairStatistics) -> LinkCounts {
    let hub_discount = statistics.target.get_node(link.target).hub_discount;
    LinkCounts::from_link(link, link.probability, hub_discount.powi(2))
}

fn count_neighbor_links(
    graph: &Graph<Target>,
    statistics: &PairStatistics,
    links: &RaggedArray<SoftLink>,
) -> Vec<LinkCounts> {
    let mut counts = vec![LinkCounts::default(); graph.row_count()];
    for link in links.items() {
        counts[link.target.index()] += count_link(link, statistics);
    }
    let sum_neighbors = |row: usize| {
        let mut sum = LinkCounts::default();
        for neighbor in graph.neighbors(Target::from_index(row)) {
            sum += counts[neighbor.index()];
        }
        sum
    };
    let rows = (0..graph.row_count()).into_par_iter().with_min_len(1024);
    rows.map(sum_neighbors).collect()
}
