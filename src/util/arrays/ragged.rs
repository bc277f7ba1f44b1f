//! Rows of different lengths in two allocations, as in the compressed sparse row layout.

use std::ops::Range;

use bytemuck::Pod;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Array, BufferPool};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// An array up to this size stays in the CPU cache, and needs no prefetching.
const MAX_CACHE_RESIDENT_BYTES: usize = 2 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "T: Pod")]
pub struct RaggedArray<T: 'static> {
    /// The index in `items` at which each row ends.
    end_offsets: Array<u64>,
    items: Array<T>,
}

impl<T> Default for RaggedArray<T> {
    fn default() -> Self {
        Self {
            end_offsets: Array::default(),
            items: Array::default(),
        }
    }
}

impl<T: Pod + Send + Sync> RaggedArray<T> {
    /// An array of `row_count` empty rows.
    pub fn empty(row_count: usize) -> Self {
        Self {
            end_offsets: vec![0; row_count].into(),
            items: Array::default(),
        }
    }

    /// Groups `(row, item)` entries by row with a counting sort, which keeps their order in a row.
    pub fn from_entries(
        row_count: usize,
        entries: impl Iterator<Item = (usize, T)> + Clone,
    ) -> Self {
        let mut offsets = vec![0; row_count];
        entries.clone().for_each(|(row, _)| offsets[row] += 1);
        let mut item_count = 0;
        for offset in &mut offsets {
            item_count += std::mem::replace(offset, item_count);
        }
        let mut items = vec![T::zeroed(); item_count as usize];
        entries.for_each(|(row, item)| {
            items[offsets[row] as usize] = item;
            offsets[row] += 1;
        });
        Self {
            end_offsets: offsets.into(),
            items: items.into(),
        }
    }

    /// Builds the rows in parallel. `fill_row` receives scratch space that is reused between rows,
    /// the row index, and an empty vector for the row's items.
    pub fn build<S: Send>(
        row_count: usize,
        progress: &Progress,
        create_scratch: impl Fn() -> S + Sync,
        fill_row: impl Fn(&mut S, usize, &mut Vec<T>) -> Result<()> + Sync,
    ) -> Result<Self> {
        Self::build_with_results(row_count, progress, create_scratch, fill_row)
            .map(|(array, _)| array)
    }

    /// Like [`Self::build`], and also returns the result of `fill_row` for each row.
    pub fn build_with_results<S: Send, R: Send>(
        row_count: usize,
        progress: &Progress,
        create_scratch: impl Fn() -> S + Sync,
        fill_row: impl Fn(&mut S, usize, &mut Vec<T>) -> Result<R> + Sync,
    ) -> Result<(Self, Vec<R>)> {
        // A batch bounds the memory that is held twice while its chunks are concatenated.
        const ROWS_PER_BATCH: usize = 1 << 16;
        const ROWS_PER_CHUNK: usize = 64;
        let mut array = Self::default();
        let mut results = Vec::with_capacity(row_count);
        // Scratch space can be as large as a network, so chunks share it through a pool.
        let buffer_pool = BufferPool::default();
        let build_chunk = |first_row: usize| {
            buffer_pool.with_buffer(
                || (create_scratch(), Vec::new()),
                |(scratch, row_items)| {
                    progress.check_cancelled()?;
                    let mut chunk = Self::default();
                    let mut chunk_results = Vec::with_capacity(ROWS_PER_CHUNK);
                    for row in first_row..row_count.min(first_row + ROWS_PER_CHUNK) {
                        row_items.clear();
                        chunk_results.push(fill_row(scratch, row, row_items)?);
                        chunk.push(row_items.iter().copied());
                    }
                    Ok((chunk, chunk_results))
                },
            )
        };
        for batch_start in (0..row_count).step_by(ROWS_PER_BATCH) {
            let chunks = (batch_start..row_count.min(batch_start + ROWS_PER_BATCH))
                .into_par_iter()
                .step_by(ROWS_PER_CHUNK)
                .map(&build_chunk)
                .collect::<Result<Vec<_>>>()?;
            for (chunk, chunk_results) in chunks {
                array.append_rows(&chunk, 0..chunk.row_count());
                results.extend(chunk_results);
            }
        }
        Ok((array, results))
    }

    /// Returns `rows` and prefetches them, so that their cache misses overlap.
    pub fn gather_rows(&self, rows: impl Iterator<Item = usize>) -> Vec<&[T]> {
        let rows: Vec<&[T]> = rows.map(|row| self.row(row)).collect();
        if size_of_val(self.items()) > MAX_CACHE_RESIDENT_BYTES {
            rows.iter().for_each(|row| prefetch(row));
        }
        rows
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.items.to_mut().extend(row);
        self.end_offsets.to_mut().push(self.items.len() as u64);
    }

    pub fn row_count(&self) -> usize {
        self.end_offsets.len()
    }

    /// The indices of the items of `row` in [`Self::items`].
    #[inline]
    pub fn row_range(&self, row: usize) -> Range<usize> {
        get_row_range(&self.end_offsets, row)
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.items[self.row_range(row)]
    }

    /// The `(row, item)` entries whose item satisfies `predicate`, in order. Each match costs a
    /// binary search, so matches should be rare.
    pub fn find_entries(&self, predicate: impl Fn(&T) -> bool + Sync) -> Vec<(usize, T)> {
        const ITEMS_PER_CHUNK: usize = 1 << 17;
        let find_row = |index| {
            self.end_offsets
                .partition_point(|&end| end as usize <= index)
        };
        self.items
            .par_chunks(ITEMS_PER_CHUNK)
            .enumerate()
            .flat_map_iter(|(chunk_index, items)| {
                (chunk_index * ITEMS_PER_CHUNK..)
                    .zip(items)
                    .filter(|(_, item)| predicate(item))
            })
            .map(|(index, &item)| (find_row(index), item))
            .collect()
    }

    /// Concatenates each row with the row of `other` that has the same index.
    pub fn concat_rows(&self, other: &Self) -> Self {
        let mut array = Self::default();
        for (left, right) in self.iter().zip(other.iter()) {
            array.push(left.iter().chain(right).copied());
        }
        array
    }

    /// A copy in which each `(row, items)` of `replacements` replaces that row. They must be
    /// sorted by row.
    pub fn replace_rows<R: IntoIterator<Item = T>>(
        &self,
        replacements: impl Iterator<Item = (usize, R)>,
    ) -> Self {
        let mut copy = Self {
            end_offsets: Vec::with_capacity(self.row_count()).into(),
            items: Vec::with_capacity(self.items.len() + replacements.size_hint().0).into(),
        };
        for (row, items) in replacements {
            copy.append_rows(self, copy.row_count()..row);
            copy.push(items);
        }
        copy.append_rows(self, copy.row_count()..self.row_count());
        copy
    }

    fn append_rows(&mut self, other: &Self, rows: Range<usize>) {
        if rows.is_empty() {
            return;
        }
        let item_range = other.row_range(rows.start).start..other.row_range(rows.end - 1).end;
        let old_start = item_range.start as u64;
        let new_start = self.items.len() as u64;
        self.end_offsets.to_mut().extend(
            other.end_offsets[rows]
                .iter()
                .map(|end| end - old_start + new_start),
        );
        self.items
            .to_mut()
            .extend_from_slice(&other.items[item_range]);
    }

    pub fn items_mut(&mut self) -> &mut [T] {
        self.items.to_mut()
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn iter(&self) -> impl Iterator<Item = &[T]> + Clone {
        let end_offsets = &self.end_offsets[..];
        let items = &self.items[..];
        (0..end_offsets.len()).map(|row| &items[get_row_range(end_offsets, row)])
    }

    /// Every item with its row index.
    pub fn iter_entries(&self) -> impl Iterator<Item = (usize, T)> + Clone {
        let rows = self.iter().enumerate();
        rows.flat_map(|(row, items)| items.iter().map(move |&item| (row, item)))
    }
}

/// Hints the CPU to load the start of `items` into its cache. Does nothing except on x86-64.
#[inline]
pub fn prefetch<T>(items: &[T]) {
    const CACHE_LINE_BYTES: usize = 64;
    const MAX_PREFETCH_BYTES: usize = 512;
    let size = size_of_val(items).min(MAX_PREFETCH_BYTES);
    for offset in (0..size + CACHE_LINE_BYTES - 1).step_by(CACHE_LINE_BYTES) {
        let _address = items.as_ptr().cast::<i8>().wrapping_add(offset);
        // SAFETY: every x86-64 processor has this instruction, and it never faults.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address)
        };
    }
}

/// The range of `row`, given the offset at which each row ends.
#[inline]
pub fn get_row_range(end_offsets: &[u64], row: usize) -> Range<usize> {
    let start = if row == 0 { 0 } else { end_offsets[row - 1] };
    start as usize..end_offsets[row] as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replace_rows_keeps_the_other_rows() {
        let original =
            RaggedArray::from_entries(5, [(0, 1), (1, 2), (1, 3), (3, 4), (4, 5)].into_iter());
        let replaced =
            original.replace_rows([(0, vec![]), (2, vec![7, 8]), (3, vec![9])].into_iter());
        assert_eq!(
            Vec::from_iter(replaced.iter()),
            [&[][..], &[2, 3], &[7, 8], &[9], &[5]]
        );
        assert_eq!(
            replaced.find_entries(|item| item % 2 == 1),
            [(1, 3), (2, 7), (3, 9), (4, 5)]
        );
    }
}
