//! Removing and appending accounts without changing the row of any other account.
//!
//! These operations change only the network in memory. Its posts are read from the original file
//! until [`Posts::copy_to`](super::Posts::copy_to) writes a new one.

use fixedbitset::FixedBitSet;

use super::{Account, Column, Network};
use crate::util::arrays::StringArray;
use crate::util::error::{Result, StorageError};

impl<A: Account> Network<A> {
    /// Replaces each account whose id satisfies `predicate` with a tombstone. Fails if no account
    /// would remain.
    pub fn remove_accounts(self, predicate: impl Fn(&str) -> bool) -> Result<Self> {
        let is_kept = |account| !self.is_removed(account) && !predicate(self.id(account));
        let old_rows = Vec::from_iter(
            self.iter_rows()
                .map(|account| is_kept(account).then(|| account.index())),
        );
        match old_rows.iter().flatten().count() {
            0 => Err(StorageError::EmptyNetwork { side: A::SIDE }.into()),
            kept_count if kept_count == self.account_count() => Ok(self),
            _ => Ok(self.select_rows(&old_rows)),
        }
    }

    /// Reorders this network as the successor of `previous`: an id that is in both has its row in
    /// `previous`, the other rows of `previous` are tombstones, and new ids are appended.
    pub fn align_rows(self, previous: &Self) -> Self {
        let previous_ids = previous
            .iter_rows()
            .map(|account| Some(previous.id(account)));
        let mut old_rows = Vec::from_iter(
            self.find_accounts(previous_ids)
                .into_iter()
                .map(|account| account.map(A::index)),
        );
        let existing_rows = FixedBitSet::from_iter(old_rows.iter().flatten().copied());
        let added_rows = self
            .iter_accounts()
            .map(A::index)
            .filter(|&row| !existing_rows.contains(row));
        old_rows.extend(added_rows.map(Some));
        if old_rows.iter().copied().eq((0..self.row_count()).map(Some)) {
            return self;
        }
        self.select_rows(&old_rows)
    }

    /// The network whose row `i` is this network's row `old_rows[i]`, or a tombstone for `None`.
    fn select_rows(self, old_rows: &[Option<usize>]) -> Self {
        let mut new_rows = vec![None; self.row_count()];
        for (old_row, new_row) in old_rows.iter().zip(0..) {
            if let Some(old_row) = *old_row {
                new_rows[old_row] = Some(new_row);
            }
        }
        let select_values = |values: &StringArray| -> StringArray {
            old_rows
                .iter()
                .map(|old_row| old_row.map_or("", |row| values.get(row)))
                .collect()
        };
        let columns = self.columns.iter().map(|column| Column {
            name: column.name.clone(),
            values: select_values(&column.values),
        });
        let dropped_rows = (0..new_rows.len()).filter(|&row| new_rows[row].is_none());
        Self::new(
            self.name,
            select_values(&self.id_table.ids),
            columns.collect(),
            self.graph.remap_rows(old_rows.len(), &new_rows),
            self.posts.select_rows(old_rows, dropped_rows),
        )
    }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;
    use crate::network::{Edge, Graph, PostWriter, Source};
    use crate::util::error::Error;
    use crate::util::progress::Progress;

    /// A path graph over `ids`. Each account has its id in upper case as its name and its one post.
    fn create_network(ids: &[&str]) -> (TempDir, Network<Source>) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("posts");
        let mut writer = PostWriter::new(&path).unwrap();
        let names = StringArray::from_iter(ids.iter().map(|id| id.to_uppercase()));
        for (row, name) in names.iter().enumerate() {
            writer.add(row, name, "").unwrap();
        }
        let edges = (1..ids.len() as u32).map(|to| Edge {
            from: to - 1,
            to,
            edge_type: 0,
            weight: 1.0,
        });
        let network = Network::new(
            "forum".into(),
            ids.iter().collect(),
            vec![Column {
                name: "name".into(),
                values: names,
            }],
            Graph::new(ids.len(), edges.collect(), vec![String::new()]),
            writer.finish(ids.len(), &Progress::silent()).unwrap(),
        );
        (directory, network)
    }

    /// Each row as `id|name|posts|neighbor ids`.
    fn format_rows(network: &Network<Source>) -> Vec<String> {
        let mut reader = network.posts.create_reader();
        let format_row = |account: Source| {
            let posts = reader.read_posts(account.index()).unwrap();
            let neighbors = network.graph.neighbors(account);
            format!(
                "{}|{}|{}|{}",
                network.id(account),
                network.find_display_name(account).unwrap_or_default(),
                String::from_iter(posts.iter().map(|post| post.text)),
                String::from_iter(neighbors.iter().map(|&neighbor| network.id(neighbor)))
            )
        };
        network.iter_rows().map(format_row).collect()
    }

    #[test]
    fn a_removed_row_is_empty_and_other_rows_keep_their_index() {
        let (_directory, network) = create_network(&["a", "b", "c", "d"]);
        let network = network.remove_accounts(|id| id == "b").unwrap();
        assert_eq!(
            format_rows(&network),
            ["a|A|A|", "|||", "c|C|C|d", "d|D|D|c"]
        );
        assert_eq!(
            Vec::from_iter(network.iter_removed()),
            [Source::from_index(1)]
        );
        assert_eq!((network.row_count(), network.account_count()), (4, 3));
        assert_eq!((network.posts.count, network.graph.edges.len()), (3, 1));
        assert!(network.find_account("b").is_err() && network.find_account("").is_err());
        let mut searched_rows = Vec::from_iter(
            network
                .search_index()
                .find_texts(0..4, 0)
                .map(|(row, _)| row),
        );
        searched_rows.dedup();
        assert_eq!(searched_rows, [0, 2, 3]);
    }

    #[test]
    fn the_last_account_cannot_be_removed() {
        let (_directory, network) = create_network(&["a", "b"]);
        let network = network.remove_accounts(|id| id == "a").unwrap();
        assert!(matches!(
            network.remove_accounts(|id| id == "b"),
            Err(Error::Storage(StorageError::EmptyNetwork {
                side: "source"
            }))
        ));
    }

    #[test]
    fn aligning_keeps_existing_rows_and_appends_new_ids() {
        let (_previous_directory, previous) = create_network(&["a", "b", "c", "d"]);
        let previous = previous.remove_accounts(|id| id == "d").unwrap();
        let (_directory, network) = create_network(&["x", "e", "c", "a", "d"]);
        let network = network.remove_accounts(|id| id == "x").unwrap();
        let network = network.align_rows(&previous);
        assert_eq!(
            format_rows(&network),
            ["a|A|A|cd", "|||", "c|C|C|ae", "|||", "e|E|E|c", "d|D|D|a"]
        );
        assert_eq!(network.posts.count, 4);
        let edges = network.graph.edges.iter().map(|edge| [edge.from, edge.to]);
        assert_eq!(Vec::from_iter(edges), [[0, 5], [2, 0], [4, 2]]);
    }
}
