//! Each account's id, handle and name, normalized for searching.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::util::arrays::StringArray;

const TEXTS_PER_ROW: usize = 3;

pub struct SearchIndex {
    texts: StringArray,
    /// The [`compute_letter_mask`] of each text, which rejects most texts without reading them.
    letter_masks: Vec<u64>,
    tombstones: FixedBitSet,
}

/// Transliterates `text` to lower-case ASCII, and strips a handle's leading `@`.
pub fn normalize_search_text(text: &str) -> String {
    any_ascii::any_ascii(text.trim_start_matches('@')).to_ascii_lowercase()
}

/// A bit set of the characters in `normalized_text`. Several characters may share a bit.
pub fn compute_letter_mask(normalized_text: &str) -> u64 {
    normalized_text
        .bytes()
        .filter(|byte| !byte.is_ascii_whitespace())
        .fold(0, |mask, byte| mask | 1 << ((byte ^ (byte >> 1 & 32)) % 64))
}

impl SearchIndex {
    pub(super) fn new<'a>(
        rows: impl Iterator<Item = [&'a str; TEXTS_PER_ROW]>,
        tombstones: FixedBitSet,
    ) -> Self {
        let mut texts = StringArray::default();
        let mut letter_masks = Vec::new();
        for text in rows.flatten().map(normalize_search_text) {
            texts.push(&text);
            letter_masks.push(compute_letter_mask(&text));
        }
        Self {
            texts,
            letter_masks,
            tombstones,
        }
    }

    /// The texts of `rows` whose letter mask contains `query_mask`, each with its row index.
    /// Removed rows are skipped.
    pub fn find_texts(
        &self,
        rows: Range<usize>,
        query_mask: u64,
    ) -> impl Iterator<Item = (usize, &[u8])> {
        let indices = TEXTS_PER_ROW * rows.start..TEXTS_PER_ROW * rows.end;
        indices
            .clone()
            .zip(&self.letter_masks[indices])
            .filter(move |(index, mask)| {
                *mask & query_mask == query_mask && !self.tombstones.contains(index / TEXTS_PER_ROW)
            })
            .map(|(index, _)| (index / TEXTS_PER_ROW, self.texts.get_bytes(index)))
    }
}
