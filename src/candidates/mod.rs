//! Blocking: which pairs are worth scoring, and their features. Every search has a work budget, so
//! a hub or a common name costs no more than any other account.

mod context;
mod embedding_search;
mod extractor;
mod join_keys;
mod pair_index;
mod seed_links;
mod text_search;

pub use context::{LinkageContext, ScratchBuffers};
pub use embedding_search::find_nearest_embeddings;
pub use extractor::FeatureExtractor;
pub use join_keys::{JoinKey, corroborate_join_keys, find_join_keys};
pub use pair_index::PairIndex;
pub use seed_links::SeedLinks;
