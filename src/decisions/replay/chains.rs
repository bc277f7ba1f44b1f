//! Groups the log's entries by a key, as doubly linked lists over their indices.

use std::hash::Hash;

use foldhash::HashMap;

pub struct EntryChains<K> {
    last_indices: HashMap<K, u32>,
    /// For each entry, the previous and the next one with the same key.
    links: Vec<[Option<u32>; 2]>,
}

impl<K> Default for EntryChains<K> {
    fn default() -> Self {
        Self {
            last_indices: HashMap::default(),
            links: Vec::new(),
        }
    }
}

impl<K: Hash + Eq> EntryChains<K> {
    /// Adds the next entry of the log. Without a key, it belongs to no group.
    pub fn push(&mut self, key: Option<K>) {
        let index = self.links.len() as u32;
        let previous = key.and_then(|key| self.last_indices.insert(key, index));
        if let Some(previous) = previous {
            self.links[previous as usize][1] = Some(index);
        }
        self.links.push([previous, None]);
    }

    /// The entries with `key`, newest first.
    pub fn iter_group(&self, key: K) -> impl Iterator<Item = usize> + Clone {
        self.follow_links(self.last_indices.get(&key).copied(), 0)
    }

    /// The entries before `index` that have its key, newest first.
    pub fn iter_earlier(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        self.follow_links(self.links[index][0], 0)
    }

    /// The entries after `index` that have its key, oldest first.
    pub fn iter_later(&self, index: usize) -> impl Iterator<Item = usize> + Clone {
        self.follow_links(self.links[index][1], 1)
    }

    fn follow_links(
        &self,
        first: Option<u32>,
        direction: usize,
    ) -> impl Iterator<Item = usize> + Clone {
        std::iter::successors(first, move |&index| self.links[index as usize][direction])
            .map(|index| index as usize)
    }
}
