//! The messages of the status bar.

use std::path::PathBuf;

use crate::util::error::Error;

/// The result of the latest action or job.
pub enum Notice {
    Success(String),
    Failure(ActionError),
}

pub type ActionResult<T = ()> = Result<T, ActionError>;

/// Why an action failed. It is shown in the status bar, and never ends the program.
#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    #[error(transparent)]
    Library(#[from] Error),
    #[error("not available in blind mode, because it shows scores: B turns blind mode off")]
    HiddenInBlindMode,
    #[error("training is running: c cancels it")]
    TrainingInProgress,
    #[error(
        "ignored: that key arrived together with others, like pasted text; press it on its own"
    )]
    PastedKey,
    #[error("there is no candidate {0}: Esc ends the number")]
    NoSuchRow(usize),
    #[error("no candidate is selected: f finds a target")]
    NoCandidateSelected,
    #[error("cannot go back: this is the first account that you opened")]
    NoPreviousAccount,
    #[error("no other account is left in this queue: l lists the queues")]
    QueueExhausted,
    #[error("{field:?} needs a path")]
    MissingPath { field: &'static str },
    #[error("{}: the file exists already: choose another name", path.display())]
    FileExists { path: PathBuf },
    #[error("seed must be a non-negative integer, not {value:?}")]
    InvalidSeed { value: String },
    /// Holds the message of `Parameter::parse`.
    #[error("{0}")]
    InvalidParameter(String),
}
