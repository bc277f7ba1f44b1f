//! Comparisons: each kind of evidence, with its name, index, features and display.
//!
//! To add one, implement [`Comparison`] in a new file, and add its line to `registry.rs`.

mod content;
mod features;
mod graph;
mod inputs;
mod kinds;
mod margins;
mod profile;
mod registry;
mod term_category;

pub use content::post_index::RareTerm;
pub use features::{FeatureMatrix, FeatureSchema, PartSchema};
pub use inputs::{
    BuildContext, CandidateSearch, ColumnSelection, ComparisonBuffers, PairBatch, Query, RoundState,
};
pub use kinds::{EvidenceKind, Group};
pub use margins::{TargetTopTwo, TargetTopTwoBuilder};
pub use profile::relatives::RELATIVES_FEATURE;
pub use registry::ComparisonSet;
pub use term_category::TermCategory;

use crate::index::PostTermKind;
use crate::network::{Networks, Source, Target};
use crate::util::error::Result;

/// Compares a source with candidate targets. It emits one or more named parts, and the model learns
/// a separate contribution for each part.
pub trait Comparison: Send + Sync {
    /// Builds the indexes. Returns no instance if the networks lack the data, and may return
    /// several, such as one for each profile field.
    fn build(context: &BuildContext) -> Result<Vec<Self>>
    where
        Self: Sized;

    /// Appends the same parts and features to `features` for every batch, even an empty one.
    /// Model files refer to their names, so a feature whose meaning changes needs a new name.
    fn extract_features(
        &self,
        batch: &PairBatch,
        buffers: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    );

    /// Whether its features read the soft matching, so that one link is evidence for others.
    fn depends_on_matching(&self) -> bool {
        false
    }

    /// Its TF-IDF index, for blocking and for the models that learn a vector for each term.
    fn get_term_category(&self) -> Option<TermCategory<'_>> {
        None
    }

    /// Appends the candidates that depend on the soft matching.
    fn find_candidates(
        &self,
        _query: &Query,
        _search: CandidateSearch,
        _buffers: &mut ComparisonBuffers,
        _candidates: &mut Vec<Target>,
    ) {
    }

    /// Adds what a reviewer can check about a pair to `details`.
    fn describe_pair(
        &self,
        _networks: &Networks,
        _source: Source,
        _target: Target,
        _details: &mut PairDetails,
    ) -> Result<()> {
        Ok(())
    }
}

/// What the comparisons show about a pair, besides its profile values and neighbors.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PairDetails {
    pub values: Vec<PartValues>,
    /// In ascending order of document frequency.
    pub rare_words: Vec<RareTerm>,
    /// As `rare_words`, for each other kind of term that is compared.
    pub shared_terms: Vec<(PostTermKind, Vec<RareTerm>)>,
}

/// A short description of each account under one part. An empty string is missing data.
#[derive(Clone, Debug, PartialEq)]
pub struct PartValues {
    pub group: Group,
    pub part: &'static str,
    pub source: String,
    pub target: String,
}
