//! The data that a reviewer works from: queues, explanations, warnings and recorded decisions.

mod activity;
mod bulk;
mod candidate_comparison;
mod embedding_map;
mod error_estimate;
mod explanation;
mod filter;
mod highlighting;
mod neighbors;
mod prediction_table;
mod queues;
mod records;
mod search;
mod warnings;
mod waterfall;

pub use crate::model::{LIKELY_PROBABILITY, SourcePrediction};
pub use activity::Activity;
pub use bulk::{BulkLimit, BulkPlan};
pub use candidate_comparison::CandidateComparison;
pub use embedding_map::{EmbeddingMap, PointKind};
pub use error_estimate::ErrorEstimate;
pub use explanation::{Explanation, ProfileField};
pub use filter::Filter;
pub use highlighting::Highlighter;
pub use neighbors::{LinkedNeighbor, NeighborSide, Neighbors};
pub use prediction_table::PredictionTable;
pub use queues::{Queue, QueueBuilder, compute_shuffle_key};
pub use records::{ConflictingLink, DecisionRecord, PairRecord, list_other_notes};
pub use search::search_accounts;
pub use warnings::Warning;
pub(crate) use warnings::{check_competing_source, check_evidence};
pub use waterfall::{Waterfall, WaterfallRow};

/// A group supports a link if it contributes at least this much to the log-odds.
const MIN_SUPPORTING_LOG_ODDS: f64 = 1.0;
