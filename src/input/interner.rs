//! String interning for account ids and edge types.

use foldhash::HashMap;

use crate::util::arrays::StringArray;

const MAX_INLINE_KEY_BYTES: usize = 20;

type InlineKey = [u8; MAX_INLINE_KEY_BYTES];

/// Assigns consecutive indices to distinct strings.
#[derive(Default)]
pub struct Interner {
    /// Short strings are stored in the hash table itself, which saves a cache miss per lookup.
    inline_indices: HashMap<InlineKey, u32>,
    boxed_indices: HashMap<Box<str>, u32>,
    pub strings: StringArray,
}

/// Pads `text` with 0xFF, which never occurs in UTF-8. Returns `None` if `text` is too long.
fn make_inline_key(text: &str) -> Option<InlineKey> {
    let mut key = [u8::MAX; MAX_INLINE_KEY_BYTES];
    key.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    Some(key)
}

impl Interner {
    pub fn find_index(&self, text: &str) -> Option<u32> {
        match make_inline_key(text) {
            Some(key) => self.inline_indices.get(&key).copied(),
            None => self.boxed_indices.get(text).copied(),
        }
    }

    /// Returns the index of `text`, and assigns the next one if `text` is new.
    pub fn intern(&mut self, text: &str) -> u32 {
        self.find_index(text).unwrap_or_else(|| {
            let index = self.strings.row_count() as u32;
            match make_inline_key(text) {
                Some(key) => self.inline_indices.insert(key, index),
                None => self.boxed_indices.insert(text.into(), index),
            };
            self.strings.push(text);
            index
        })
    }
}
