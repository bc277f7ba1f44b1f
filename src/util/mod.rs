//! General utilities that do not depend on record linkage.

pub mod arrays;
pub mod checksummed;
pub mod clock;
pub mod error;
pub mod files;
pub mod lock_wait;
pub mod pending_file;
pub mod progress;
pub mod signals;
pub mod text;
