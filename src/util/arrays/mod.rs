//! Contiguous storage for many short lists or strings, which can be memory-mapped from a file.

mod array;
mod buffer_pool;
mod ragged;
pub mod raw;
mod strings;

pub use array::{Array, decode, encode};
pub use buffer_pool::BufferPool;
pub use ragged::{RaggedArray, get_row_range, prefetch};
pub use strings::StringArray;
