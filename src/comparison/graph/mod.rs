//! Comparisons of the two accounts' places in their graphs, given the soft matching.

mod neighbor_cache;
pub mod neighbors;
pub mod position;
pub mod role;

pub use neighbor_cache::NeighborCache;
