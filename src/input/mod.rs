//! Reads input files into networks and decisions, and reports the outcome of every row.
//!
//! `files` locates a network's files, and `formats` parses each one into rows of text.
//! `table` validates those rows and finds the columns that `schema` defines. `accounts`, `edges`,
//! `posts` and `anchors` each interpret one kind of table.

mod accounts;
mod anchors;
mod column_pairs;
mod dates;
mod decision_checks;
mod derived_columns;
mod dialect;
mod edges;
mod files;
mod formats;
mod interner;
mod mentions;
mod network;
mod normalization;
mod numbers;
mod posts;
mod preview;
mod report;
mod schema;
mod table;

pub use anchors::{DecisionRow, read_anchors, read_decisions};
pub use column_pairs::{PairingOptions, pair_columns};
pub use derived_columns::ID_COLUMN;
pub use dialect::{DateOrder, DecimalMark, Dialect, EncodingRule};
pub use files::NetworkFiles;
pub use mentions::MENTION_EDGE_TYPE;
pub use network::{ImportedNetwork, read_network};
pub use preview::{Preview, read_previews};
pub use report::FileReport;
pub use schema::ColumnRole;
