//! Networks of accounts with their profiles, edges and posts, and the labels on links between them.

mod account;
mod graph;
mod ids;
mod labels;
mod names;
mod pair;
mod post_text;
mod posts;
mod rows;
mod search_index;
mod values;

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

pub use account::{Account, NetworkId, NetworkPair, Source, Target};
pub use graph::{Edge, Graph};
pub use labels::{Decision, LIKELY_PROBABILITY, Labels, Verdict};
pub use names::{
    JOINED_NAME_COLUMN, find_split_name, is_family_name_column, is_given_name_column,
    is_handle_column, is_name_column, is_person_name_column, share_name_word,
};
pub use pair::{ColumnPair, Networks, NetworksV3};
pub use post_text::{TextSpan, for_each_span};
pub use posts::{Post, PostWriter, Posts};
pub use search_index::{SearchIndex, compute_letter_mask, normalize_search_text};
pub use values::{
    Address, ValueType, infer_column_type, infer_pair_type, is_placeholder, is_placeholder_word,
    normalize_phone, parse_coordinates, split_list,
};

use crate::util::arrays::StringArray;
use crate::util::error::{Error, Result};
use ids::IdTable;

/// A profile field, with one value for each row. A missing value is empty.
#[derive(Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub values: StringArray,
}

impl Column {
    /// The value at `row`, or the empty string for a placeholder.
    pub fn get_known_value(&self, row: usize) -> &str {
        Some(self.values.get(row))
            .filter(|value| !is_placeholder(value))
            .unwrap_or_default()
    }
}

/// A table with one row for each account. Rows are append-only: removing an account leaves a
/// tombstone, so no other account's index changes.
#[derive(Serialize, Deserialize)]
#[serde(bound = "A: Account")]
pub struct Network<A: 'static> {
    pub name: String,
    id_table: IdTable<A>,
    pub columns: Vec<Column>,
    pub graph: Graph<A>,
    pub posts: Posts,
    #[serde(skip)]
    search_index: OnceLock<SearchIndex>,
}

impl<A: Account> Network<A> {
    /// A row whose id is empty is a tombstone.
    pub fn new(
        name: String,
        ids: StringArray,
        columns: Vec<Column>,
        graph: Graph<A>,
        posts: Posts,
    ) -> Self {
        Self {
            name,
            id_table: IdTable::new(ids),
            columns,
            graph,
            posts,
            search_index: OnceLock::new(),
        }
    }

    /// The length of an array that is indexed by account. It includes removed rows.
    pub fn row_count(&self) -> usize {
        self.id_table.ids.row_count()
    }

    /// Every row, removed ones included, for building an array that is indexed by account.
    pub fn iter_rows(&self) -> impl Iterator<Item = A> + Clone + use<A> {
        (0..self.row_count()).map(A::from_index)
    }

    /// The accounts that are not removed.
    pub fn iter_accounts(&self) -> impl Iterator<Item = A> + Clone {
        self.iter_rows()
            .filter(|&account| !self.is_removed(account))
    }

    /// The number of rows that are not removed.
    pub fn account_count(&self) -> usize {
        self.id_table.account_count()
    }

    /// Whether the row has a tombstone. Such a row has no id, profile values, edges or posts.
    #[inline]
    pub fn is_removed(&self, account: A) -> bool {
        self.id_table.tombstones.contains(account.index())
    }

    pub fn iter_removed(&self) -> impl Iterator<Item = A> {
        self.id_table.tombstones.ones().map(A::from_index)
    }

    pub fn ids(&self) -> &StringArray {
        &self.id_table.ids
    }

    pub fn id(&self, account: A) -> &str {
        self.id_table.ids.get(account.index())
    }

    pub fn find_account(&self, id: &str) -> Result<A> {
        self.id_table
            .find_account(id)
            .ok_or_else(|| Error::UnknownAccount {
                side: A::SIDE,
                id: id.to_owned(),
            })
    }

    /// Looks up many ids faster than [`Self::find_account`] would. An unknown id gives `None`.
    pub fn find_accounts<'a>(&self, ids: impl Iterator<Item = Option<&'a str>>) -> Vec<Option<A>> {
        self.id_table.find_accounts(ids)
    }
}
