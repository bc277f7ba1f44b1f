//! For each target and similarity, the two sources with the highest values.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::network::{Account, Source, Target};
use crate::util::arrays::{Array, prefetch};

/// An entry has the bits of a positive similarity above the source index, so entries order as
/// their similarities do. 0 is no entry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TargetTopTwo {
    similarity_count: usize,
    entries: Array<[u64; 2]>,
}

fn decode_source(entry: u64) -> Source {
    Source::from_index(entry as u32 as usize)
}

impl TargetTopTwo {
    pub fn prefetch_target(&self, target: Target) {
        prefetch(&self.entries[target.index() * self.similarity_count..][..self.similarity_count]);
    }

    /// The highest value of similarity `slot` between `target` and any source but `source`, or 0.
    pub fn get_best_other(&self, target: Target, slot: usize, source: Source) -> f32 {
        let index = target.index() * self.similarity_count + slot;
        let [best, second] = self.entries.get(index).copied().unwrap_or_default();
        let entry = if decode_source(best) == source {
            second
        } else {
            best
        };
        f32::from_bits((entry >> 32) as u32)
    }
}

/// Accepts insertions from many threads. The result does not depend on their order.
pub struct TargetTopTwoBuilder {
    similarity_count: usize,
    entries: Vec<[AtomicU64; 2]>,
}

impl TargetTopTwoBuilder {
    pub fn new(target_count: usize, similarity_count: usize) -> Self {
        let entries = (0..target_count * similarity_count).map(|_| Default::default());
        Self {
            similarity_count,
            entries: entries.collect(),
        }
    }

    /// Fills an empty builder with the entries of `previous` whose source satisfies `predicate`.
    pub fn copy_from(&self, previous: &TargetTopTwo, predicate: impl Fn(Source) -> bool + Sync) {
        let slots = self.entries.par_iter().zip(&previous.entries[..]);
        slots.with_min_len(4096).for_each(|(cells, entries)| {
            let is_kept = |&&entry: &&u64| entry != 0 && predicate(decode_source(entry));
            for (cell, &entry) in cells.iter().zip(entries.iter().filter(is_kept)) {
                cell.store(entry, Relaxed);
            }
        });
    }

    pub fn insert(&self, target: Target, slot: usize, source: Source, similarity: f32) {
        let [best, second] = &self.entries[target.index() * self.similarity_count + slot];
        let entry = u64::from(similarity.to_bits()) << 32 | source.index() as u64;
        if similarity > 0.0 && entry > second.load(Relaxed) {
            second.fetch_max(best.fetch_max(entry, Relaxed).min(entry), Relaxed);
        }
    }

    pub fn finish(self) -> TargetTopTwo {
        let entries = self.entries.into_iter();
        TargetTopTwo {
            similarity_count: self.similarity_count,
            entries: entries
                .map(|cells| cells.map(AtomicU64::into_inner))
                .collect(),
        }
    }
}
