//! Compares a network with its previous version, to find an update from the wrong files.

use foldhash::HashSet;
use rayon::prelude::*;

use crate::network::{
    Account, Column, Network, NetworkId, is_handle_column, is_name_column, share_name_word,
};

/// An update is drastic if it removes more than this share of the accounts.
const MAX_REMOVED_SHARE: f64 = 0.2;
/// Or if it gives more than this share of the kept ids to other people, or any id with a confirmed link.
const MAX_REASSIGNED_SHARE: f64 = 0.05;
/// Fewer neighbors can all change by chance.
const MIN_COMPARED_DEGREE: usize = 5;
const MAX_EXAMPLE_COUNT: usize = 5;

/// How an update changes the accounts of one network.
#[derive(Debug)]
pub struct AccountChanges {
    pub network: NetworkId,
    pub kept_count: usize,
    pub added_count: usize,
    pub removed_count: usize,
    /// Accounts in the new files that were not imported, because they have been forgotten.
    pub forgotten_count: usize,
    /// Kept ids that seem to name another person now.
    pub reassigned_count: usize,
    /// Those of them that have a confirmed link.
    pub reassigned_link_count: usize,
    /// The old and the new title of a few of them, the linked ones first.
    pub reassigned_examples: Vec<[String; 2]>,
    /// Each of `edge`, `post` and `profile column` that loses over half of its items, with both counts.
    pub shrunk_parts: Vec<(&'static str, [usize; 2])>,
    /// The options of the previous import that applied again.
    pub inherited_options: Vec<String>,
}

impl AccountChanges {
    /// `network` has the rows of `previous`. `linked_ids` are its ids with a confirmed link.
    pub(super) fn compare_networks<A: Account>(
        previous: &Network<A>,
        network: &Network<A>,
        linked_ids: &HashSet<&str>,
    ) -> Self {
        let find_column = |old: &Column| network.columns.iter().find(|new| new.name == old.name);
        let columns = Vec::from_iter(
            previous
                .columns
                .iter()
                .filter_map(|old| Some([old, find_column(old)?])),
        );
        let kept = Vec::from_iter(previous.iter_accounts().filter(|&a| !network.is_removed(a)));
        let reassigned = kept
            .par_iter()
            .copied()
            .filter(|&a| is_reassigned(a, [previous, network], &columns));
        let mut reassigned: Vec<A> = reassigned.collect();
        let is_linked = |&account: &A| linked_ids.contains(network.id(account));
        reassigned.sort_by_key(|account| !is_linked(account));
        let examples = reassigned.iter().take(MAX_EXAMPLE_COUNT);
        let part_counts = [
            ("edge", [previous, network].map(|n| n.graph.edges.len())),
            ("post", [previous, network].map(|n| n.posts.count)),
            (
                "profile column",
                [previous, network].map(|n| n.columns.len()),
            ),
        ];
        Self {
            network: A::NETWORK,
            kept_count: kept.len(),
            added_count: network.account_count() - kept.len(),
            removed_count: previous.account_count() - kept.len(),
            forgotten_count: 0,
            reassigned_count: reassigned.len(),
            reassigned_link_count: reassigned.partition_point(is_linked),
            reassigned_examples: examples
                .map(|&a| [previous, network].map(|n| n.format_title(a)))
                .collect(),
            shrunk_parts: part_counts
                .into_iter()
                .filter(|(_, [old, new])| 2 * new < *old)
                .collect(),
            inherited_options: Vec::new(),
        }
    }

    pub fn is_drastic(&self) -> bool {
        self.removed_count as f64
            > MAX_REMOVED_SHARE * (self.kept_count + self.removed_count) as f64
            || self.reassigned_count as f64 > MAX_REASSIGNED_SHARE * self.kept_count as f64
            || self.reassigned_link_count > 0
            || !self.shrunk_parts.is_empty()
    }
}

/// Whether nothing that identified the account does so now: no name or handle is similar, and at most
/// half of the other values are equal. Without values, its neighbors decide.
/// Each of `columns` has the old and the new version of one column.
fn is_reassigned<A: Account>(
    account: A,
    versions: [&Network<A>; 2],
    columns: &[[&Column; 2]],
) -> bool {
    let mut has_names = false;
    let mut value_count = 0;
    let mut equal_count = 0;
    for &[old, new] in columns {
        let [old_value, new_value] =
            [old, new].map(|column| column.get_known_value(account.index()));
        // A value that repeats the id cannot change.
        if old_value.is_empty() || new_value.is_empty() || old_value == versions[0].id(account) {
            continue;
        }
        // Half of a split name is shared by many people, so it counts as any other value.
        let is_whole_name = is_handle_column(&old.name) || is_name_column(&old.name);
        if is_whole_name && share_name_word(old_value, new_value) {
            return false;
        }
        has_names |= is_whole_name;
        value_count += usize::from(!is_whole_name);
        equal_count += usize::from(old_value == new_value);
    }
    if has_names {
        return 2 * equal_count <= value_count;
    }
    let [old_neighbors, new_neighbors] = versions.map(|network| network.graph.neighbors(account));
    match old_neighbors.len().min(new_neighbors.len()) >= MIN_COMPARED_DEGREE {
        true => old_neighbors
            .iter()
            .all(|old| new_neighbors.binary_search(old).is_err()),
        false => value_count >= 3 && equal_count == 0,
    }
}
