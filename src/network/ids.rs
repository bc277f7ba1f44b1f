//! The id of each row of a network, the index from id to row, and the tombstones.

use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::Account;
use crate::util::arrays::{Array, StringArray};

/// A removed row has an empty id and is absent from `sorted_by_id`. That is its stored tombstone.
#[derive(Serialize, Deserialize)]
#[serde(bound = "A: Account", from = "(StringArray, Array<A>)")]
pub(super) struct IdTable<A: 'static> {
    pub ids: StringArray,
    sorted_by_id: Array<A>,
    /// Derived from `sorted_by_id`. Empty if no row is removed.
    #[serde(skip)]
    pub tombstones: FixedBitSet,
}

impl<A: Account> From<(StringArray, Array<A>)> for IdTable<A> {
    fn from((ids, sorted_by_id): (StringArray, Array<A>)) -> Self {
        let mut tombstones = FixedBitSet::new();
        if sorted_by_id.len() < ids.row_count() {
            tombstones.grow(ids.row_count());
            tombstones.extend(sorted_by_id.iter().map(|account| account.index()));
            tombstones.toggle_range(..);
        }
        Self {
            ids,
            sorted_by_id,
            tombstones,
        }
    }
}

impl<A: Account> IdTable<A> {
    pub fn new(ids: StringArray) -> Self {
        let mut sorted_by_id: Vec<A> = ids
            .find_rows(|id| !id.is_empty())
            .map(A::from_index)
            .collect();
        sorted_by_id.sort_unstable_by_key(|account| ids.get_bytes(account.index()));
        Self::from((ids, sorted_by_id.into()))
    }

    pub fn account_count(&self) -> usize {
        self.sorted_by_id.len()
    }

    fn get_id_bytes(&self, account: &A) -> &[u8] {
        self.ids.get_bytes(account.index())
    }

    pub fn find_account(&self, id: &str) -> Option<A> {
        self.sorted_by_id
            .binary_search_by_key(&id.as_bytes(), |account| self.get_id_bytes(account))
            .ok()
            .map(|index| self.sorted_by_id[index])
    }

    /// Sorts `ids`, so that each lookup is an exponential search from the previous result.
    pub fn find_accounts<'a>(&self, ids: impl Iterator<Item = Option<&'a str>>) -> Vec<Option<A>> {
        let mut accounts = Vec::new();
        let mut queries = Vec::new();
        for (index, id) in ids.enumerate() {
            accounts.push(None);
            queries.extend(id.map(|id| (id.as_bytes(), index)));
        }
        queries.sort_unstable();
        let mut remaining = &self.sorted_by_id[..];
        for (id, index) in queries {
            let is_before = |account: &A| self.get_id_bytes(account) < id;
            let mut step = 1;
            while remaining.get(step).is_some_and(is_before) {
                remaining = &remaining[step..];
                step *= 2;
            }
            let skipped_count = remaining[..step.min(remaining.len())].partition_point(is_before);
            remaining = &remaining[skipped_count..];
            accounts[index] = remaining
                .first()
                .copied()
                .filter(|account| self.get_id_bytes(account) == id);
        }
        accounts
    }
}
