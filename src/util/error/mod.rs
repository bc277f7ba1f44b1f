//! The error type of every operation. Each message names the values that caused the failure.

mod input;
mod model;
mod request;
mod storage;

use std::io;
use std::path::{Path, PathBuf};

pub use input::InputError;
pub use model::ModelError;
pub use request::RequestError;
pub use storage::StorageError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}, line {line}: {cause}", file.display())]
    Row {
        file: PathBuf,
        line: u64,
        cause: String,
    },
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("{}: format {found} needs a newer anchorlink: this one reads up to format {known}", path.display())]
    Newer {
        path: PathBuf,
        found: u32,
        known: u32,
    },
    #[error("{}: another process has locked it; nothing was changed, so try again", path.display())]
    Locked { path: PathBuf },
    #[error("the {side} network has no account with id {id:?}")]
    UnknownAccount { side: &'static str, id: String },
    #[error("this case has no model yet: train one first")]
    Untrained,
    #[error(
        "the model was trained on other accounts or by another version of anchorlink: train it again"
    )]
    OutdatedModel,
    #[error("{source_id} is confirmed as {target_id}: reject or retract that link first")]
    AlreadyLinked {
        source_id: String,
        target_id: String,
    },
    #[error(transparent)]
    Input(#[from] InputError),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error("cancelled")]
    Cancelled,
    /// Writing to the caller's output failed.
    #[error(transparent)]
    Output(#[from] io::Error),
}

impl Error {
    pub fn row(file: &Path, line: u64, cause: impl ToString) -> Self {
        Self::Row {
            file: file.to_owned(),
            line,
            cause: cause.to_string(),
        }
    }

    pub fn file(path: &Path, cause: impl ToString) -> Self {
        Self::File {
            path: path.to_owned(),
            cause: cause.to_string(),
        }
    }
}

/// Adds a file's path to the error of a library call.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T>;
}

impl<T, E: std::error::Error> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::file(path, cause))
    }
}
