//! Arrays of plain numbers that are deserialized from a memory map without being copied.
//!
//! In a file, an array is two byte strings: padding, and the items, which start at a multiple of
//! [`ALIGNMENT`]. serde cannot pass a context, so the write offset and the map are thread-local.

use std::cell::{Cell, RefCell};
use std::io::{self, Write};
use std::ops::Deref;
use std::sync::Arc;

use bytemuck::Pod;
use memmap2::Mmap;
use postcard::SerializerError;
use postcard::ser_flavors::Flavor;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use yoke::Yoke;

use super::raw;

const ALIGNMENT: usize = 8;

thread_local! {
    static WRITTEN_BYTES: Cell<usize> = const { Cell::new(0) };
    /// The map that is being decoded. `None` for format 1, whose unpadded arrays are copied.
    static CURRENT_MAP: RefCell<Option<Arc<Mmap>>> = const { RefCell::new(None) };
}

/// A slice that is either owned, or borrowed from a memory map and copied on the first write.
#[derive(Clone, Debug)]
pub struct Array<T: 'static>(Storage<T>);

#[derive(Clone, Debug)]
enum Storage<T: 'static> {
    Owned(Vec<T>),
    Mapped(Yoke<&'static [T], Arc<Mmap>>),
}

impl<T: Pod> Array<T> {
    #[inline]
    pub fn to_mut(&mut self) -> &mut Vec<T> {
        if let Storage::Mapped(items) = &self.0 {
            self.0 = Storage::Owned(items.get().to_vec());
        }
        match &mut self.0 {
            Storage::Owned(items) => items,
            Storage::Mapped(_) => unreachable!("mapped items were copied above"),
        }
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        match &self.0 {
            Storage::Owned(items) => items,
            Storage::Mapped(items) => items.get(),
        }
    }
}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<T: PartialEq> PartialEq for Array<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T> From<Vec<T>> for Array<T> {
    fn from(items: Vec<T>) -> Self {
        Self(Storage::Owned(items))
    }
}

impl<T> FromIterator<T> for Array<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

#[derive(Serialize)]
struct PaddedBytes<'a> {
    #[serde(with = "raw")]
    padding: &'a [u8],
    #[serde(with = "raw")]
    bytes: &'a [u8],
}

impl<T: Pod> Serialize for Array<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes: &[u8] = bytemuck::cast_slice(self);
        // postcard prefixes both byte strings with their length, as a varint of 7 bits per byte.
        let prefix_size = 1 + (bytes.len().max(1).ilog2() / 7 + 1) as usize;
        let padding_size = (WRITTEN_BYTES.get() + prefix_size).wrapping_neg() % ALIGNMENT;
        let padding = &[0; ALIGNMENT][..padding_size];
        PaddedBytes { padding, bytes }.serialize(serializer)
    }
}

impl<'de, T: Pod> Deserialize<'de> for Array<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Some(map) = CURRENT_MAP.with_borrow(Clone::clone) else {
            return raw::deserialize(deserializer).map(Self::from);
        };
        let (_padding, bytes) = <(&[u8], &[u8])>::deserialize(deserializer)?;
        let offset = bytes.as_ptr().addr().wrapping_sub(map.as_ptr().addr());
        let size = bytes.len();
        Yoke::try_attach_to_cart(map, |map: &Mmap| {
            map.get(offset..)
                .and_then(|tail| bytemuck::try_cast_slice(tail.get(..size)?).ok())
                .ok_or_else(|| D::Error::custom("an array is misaligned or outside the memory map"))
        })
        .map(|items| Self(Storage::Mapped(items)))
    }
}

/// Serializes `value` with postcard. `writer` must be at a multiple of [`ALIGNMENT`] in its file.
pub fn encode(value: &impl Serialize, writer: impl Write) -> io::Result<()> {
    struct CountingWriter<W>(W);

    impl<W: Write> Flavor for CountingWriter<W> {
        type Output = ();
        type PushError = io::Error;
        type FinalizeError = io::Error;

        fn try_extend(&mut self, bytes: &[u8]) -> io::Result<()> {
            WRITTEN_BYTES.set(WRITTEN_BYTES.get() + bytes.len());
            self.0.write_all(bytes)
        }

        fn try_push(&mut self, byte: u8) -> io::Result<()> {
            self.try_extend(&[byte])
        }

        fn finalize(mut self) -> io::Result<()> {
            self.0.flush()
        }
    }

    WRITTEN_BYTES.set(0);
    postcard::serialize_with_flavor(value, CountingWriter(writer)).map_err(|error| match error {
        SerializerError::PushError(cause) | SerializerError::FinalizeError(cause) => cause,
        other => io::Error::other(other.to_string()),
    })
}

/// Deserializes the value at `offset` in `map`. `None` if the bytes are not a valid `T`.
pub fn decode<T: DeserializeOwned>(map: Mmap, offset: usize, is_padded: bool) -> Option<T> {
    let map = Arc::new(map);
    CURRENT_MAP.set(is_padded.then(|| map.clone()));
    let value = postcard::from_bytes(&map[offset..]).ok();
    CURRENT_MAP.set(None);
    value
}
