//! Links the accounts of one person across two networks, and shows the evidence for each link.
//!
//! A [`Case`] is a directory that holds two networks, the decisions about them, and a model.
//!
//! ```
//! use anchorlink::{
//!     Case, Decision, DecisionOptions, GeneratorOptions, ImportOptions, Progress, Reviewer,
//!     Settings, Verdict, generate_dataset,
//! };
//!
//! # fn main() -> anchorlink::Result<()> {
//! let directory = tempfile::tempdir()?;
//! let data = directory.path().join("data");
//! let fictional = GeneratorOptions { account_count: 100, ..Default::default() };
//! generate_dataset(&fictional, &data)?;
//!
//! // Import two networks with a few known links, and train the default model.
//! let options = ImportOptions {
//!     source: data.join("forum").into(),
//!     target: data.join("chirp").into(),
//!     anchors: Some(data.join("anchors.csv")),
//!     ..Default::default()
//! };
//! let path = directory.path().join("case");
//! let reviewer = Reviewer::new("analyst");
//! let progress = Progress::silent();
//! Case::create(&path, &options, &reviewer, &progress)?;
//! let mut case = Case::open(&path, &reviewer)?;
//! let model = case.create_training_job(Settings::default()).run(None, &progress)?;
//! case.install_model(model);
//!
//! // Rank one source's candidates, and see what each field contributes to the first.
//! let source = case.list_undecided_sources()[0];
//! let target = case.rank_candidates(source)?.candidates[0].target;
//! let explanation = case.explain_pair(source, target)?;
//! println!("match probability {:.2}", explanation.contributions.probability());
//! for part in &explanation.parts {
//!     println!("{}/{}: {:+.2}", part.group, part.name, part.value.unwrap_or(0.0));
//! }
//!
//! // A prediction becomes a link only through a decision.
//! assert!(!case.labels().is_confirmed(source, target));
//! let decision = Decision { source, target: Some(target), verdict: Verdict::Confirm };
//! case.record_decision(decision, DecisionOptions::default())?;
//! assert!(case.labels().is_confirmed(source, target));
//! # Ok(())
//! # }
//! ```
//!
//! `ARCHITECTURE.md` describes the modules behind this API.

#![cfg_attr(not(test), deny(clippy::unwrap_used))]

mod candidates;
mod case;
mod cli;
mod comparison;
mod decisions;
mod evaluation;
mod index;
mod input;
mod matching;
mod model;
mod network;
mod output;
mod review;
mod synthetic;
mod tui;
mod util;

pub use case::{
    Case, DecisionOptions, ImportOptions, ImportReport, PairingOptions, SavedDecision,
    TrainedModel, TrainingJob, read_model_file,
};
pub use cli::main as run_command_line;
pub use comparison::EvidenceKind;
pub use decisions::Reviewer;
pub use model::{Candidate, Contributions, ModelKind, PartContribution, Ranking, Settings};
pub use network::{Decision, Labels, Network, Networks, Source, Target, ValueType, Verdict};
pub use review::Explanation;
pub use synthetic::{GeneratorOptions, generate_dataset};
pub use util::clock::Clock;
pub use util::error::{Error, Result};
pub use util::progress::Progress;

/// For this package's integration tests only. It can change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::network::Account;
    pub use crate::review::{LinkedNeighbor, PredictionTable, Waterfall};
    pub use crate::tui::{App, Options, run as run_tui};
    pub use crate::util::error::StorageError;
    pub use crate::util::text::format_probability;
}
