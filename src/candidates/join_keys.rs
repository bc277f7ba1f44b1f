//! Columns that may have selected the confirmed links, as the key of a join or as a row number.
//!
//! Such a column identifies nearly every link, so a model would learn nothing else from them, and
//! the links cannot show whether it identifies other matches. The undecided accounts can.

use foldhash::HashMap;

use super::PairIndex;
use crate::index::{TfIdfIndex, fold_value};
use crate::network::{Account, ColumnPair, Labels, Networks, Source, Target};
use crate::util::arrays::StringArray;

/// A column that identifies this share of the links leaves too few to learn other evidence from.
const MIN_IDENTIFIED_SHARE: f64 = 0.8;
const MIN_LINK_COUNT: usize = 10;
const MAX_SAMPLE_SIZE: usize = 300;

/// A column whose values are equal, and unique in both networks, for most confirmed links.
pub struct JoinKey {
    pub columns: ColumnPair,
    /// The share of the confirmed links that it identifies.
    pub identified_share: f64,
    /// The pairs of unlinked accounts that it identifies, sorted.
    pub joined_pairs: Vec<(Source, Target)>,
    /// Whether other evidence supports those pairs at least half as well as the confirmed links.
    pub is_corroborated: bool,
}

/// None of them is corroborated yet.
pub fn find_join_keys(networks: &Networks, labels: &Labels) -> Vec<JoinKey> {
    let pairs = networks.paired_columns.iter();
    Vec::from_iter(pairs.filter_map(|&pair| join_columns(networks, pair, labels)))
}

/// Tests the pairs that each of `keys` joins against the other evidence in `index`. The result is empty
/// if no other evidence supports the confirmed links, since nothing could replace the keys.
pub fn corroborate_join_keys(
    mut keys: Vec<JoinKey>,
    networks: &Networks,
    index: &PairIndex,
    labels: &Labels,
) -> Vec<JoinKey> {
    if keys.is_empty() {
        return keys;
    }
    let is_key = |pair: &ColumnPair| keys.iter().any(|key| key.columns == *pair);
    let other_evidence = OtherEvidence {
        networks,
        labels,
        uses_graph: index.statistics().is_some(),
        indexes: Vec::from_iter(
            index
                .list_term_categories()
                .iter()
                .filter(|category| !category.columns.iter().any(is_key))
                .map(|category| category.terms),
        ),
    };
    let (link_support, standard_error) = other_evidence.measure_support(&labels.confirmed);
    if link_support <= 2.0 * standard_error {
        return Vec::new();
    }
    for key in &mut keys {
        let (support, _) = other_evidence.measure_support(&key.joined_pairs);
        key.is_corroborated = support >= link_support / 2.0;
    }
    keys
}

fn join_columns(networks: &Networks, columns: ColumnPair, labels: &Labels) -> Option<JoinKey> {
    let [source_values, target_values] = networks.get_columns(columns).map(|column| &column.values);
    let mut links = labels.confirmed.clone();
    links.retain(|&(source, _)| !labels.is_accepted(source));
    let compute_share = |predicate: &dyn Fn(Source, Target) -> bool| {
        let count = links.iter().filter(|&&(s, t)| predicate(s, t)).count();
        Some(count as f64 / links.len() as f64).filter(|&share| share >= MIN_IDENTIFIED_SHARE)
    };
    if links.len() < MIN_LINK_COUNT {
        return None;
    }
    // Most columns end here, before all their values are read.
    compute_share(&|source, target| {
        fold_value(source_values.get(source.index()))
            == fold_value(target_values.get(target.index()))
    })?;
    let [source_rows, target_rows] = [source_values, target_values].map(find_unique_rows);
    let mut joined_pairs = Vec::from_iter(source_rows.iter().filter_map(|(value, &source_row)| {
        let target_row = (*target_rows.get(value)?)?;
        Some((
            Source::from_index(source_row?),
            Target::from_index(target_row),
        ))
    }));
    joined_pairs.sort_unstable();
    let identified_share = compute_share(&|s, t| joined_pairs.binary_search(&(s, t)).is_ok())?;
    let linked_targets = labels.collect_linked_targets();
    // An accepted prediction stays, so that accepting the predictions does not change the result.
    joined_pairs.retain(|(source, target)| {
        labels.is_accepted(*source)
            || !(labels.is_linked(*source) || linked_targets.contains(target))
    });
    Some(JoinKey {
        columns,
        identified_share,
        joined_pairs,
        is_corroborated: false,
    })
}

/// The row of each non-empty folded value, or `None` if several rows have it.
fn find_unique_rows(values: &StringArray) -> HashMap<String, Option<usize>> {
    let mut rows = HashMap::default();
    for (row, value) in values.iter().enumerate() {
        let entry = rows.entry(fold_value(value));
        entry.and_modify(|row| *row = None).or_insert(Some(row));
    }
    rows.remove("");
    rows
}

/// The comparisons that read no join key.
struct OtherEvidence<'a> {
    networks: &'a Networks,
    labels: &'a Labels,
    indexes: Vec<&'a TfIdfIndex>,
    uses_graph: bool,
}

impl OtherEvidence<'_> {
    /// A sign test: for each of the sorted `pairs`, the comparisons that prefer its target to that of
    /// another pair, minus those that prefer the other. Returns the mean and its standard error.
    fn measure_support(&self, pairs: &[(Source, Target)]) -> (f64, f64) {
        let mut dense_buffer = Vec::new();
        let confirmed = &self.labels.confirmed;
        let sample = pairs
            .iter()
            .enumerate()
            .step_by(pairs.len().div_ceil(MAX_SAMPLE_SIZE).max(1));
        let count_votes = |(index, &(source, target)): (usize, &(Source, Target))| {
            let other_target = confirmed[(index + confirmed.len() / 2) % confirmed.len()].1;
            let targets = [target, other_target];
            let cosines = self.indexes.iter().map(|terms| {
                let cosines = terms.compute_cosines(source, &targets, &mut dense_buffer);
                [cosines[0], cosines[1]]
            });
            let neighbor_counts = self
                .uses_graph
                .then(|| targets.map(|target| self.count_matched_neighbors(source, target, pairs)));
            let votes = cosines.chain(neighbor_counts);
            votes
                .map(|[own, other]| f64::from(i8::from(own > other) - i8::from(own < other)))
                .sum::<f64>()
        };
        let votes = Vec::from_iter(sample.map(count_votes));
        let count = votes.len().max(1) as f64;
        let square_sum: f64 = votes.iter().map(|vote| vote * vote).sum();
        (votes.iter().sum::<f64>() / count, square_sum.sqrt() / count)
    }

    /// Both the confirmed links and `pairs` count as links.
    fn count_matched_neighbors(
        &self,
        source: Source,
        target: Target,
        pairs: &[(Source, Target)],
    ) -> f32 {
        let is_matched = |&&neighbor: &&Source| {
            let index = pairs.binary_search_by_key(&neighbor, |pair| pair.0).ok();
            let mut targets = self
                .labels
                .find_confirmed_targets(neighbor)
                .chain(index.map(|i| pairs[i].1));
            targets.any(|linked| self.networks.target.graph.are_neighbors(target, linked))
        };
        let neighbors = self.networks.source.graph.neighbors(source);
        neighbors.iter().filter(is_matched).count() as f32
    }
}
