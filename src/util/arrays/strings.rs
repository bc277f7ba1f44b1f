//! Strings in one contiguous buffer.

use serde::{Deserialize, Serialize};

use super::RaggedArray;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StringArray(RaggedArray<u8>);

impl StringArray {
    pub fn push(&mut self, text: &str) {
        self.0.push(text.as_bytes().iter().copied());
    }

    pub fn row_count(&self) -> usize {
        self.0.row_count()
    }

    /// See [`RaggedArray::gather_rows`].
    pub fn gather_rows(&self, rows: impl Iterator<Item = usize>) -> Vec<&[u8]> {
        self.0.gather_rows(rows)
    }

    pub fn get(&self, row: usize) -> &str {
        str::from_utf8(self.get_bytes(row)).unwrap_or_default()
    }

    /// Skips the UTF-8 validation of [`Self::get`].
    #[inline]
    pub fn get_bytes(&self, row: usize) -> &[u8] {
        self.0.row(row)
    }

    /// The indices of the rows whose bytes satisfy `predicate`.
    pub fn find_rows(&self, predicate: impl Fn(&[u8]) -> bool) -> impl Iterator<Item = usize> {
        self.0
            .iter()
            .enumerate()
            .filter_map(move |(row, bytes)| predicate(bytes).then_some(row))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        (0..self.row_count()).map(|row| self.get(row))
    }
}

impl<S: AsRef<str>> FromIterator<S> for StringArray {
    fn from_iter<I: IntoIterator<Item = S>>(texts: I) -> Self {
        let mut array = Self::default();
        texts.into_iter().for_each(|text| array.push(text.as_ref()));
        array
    }
}
