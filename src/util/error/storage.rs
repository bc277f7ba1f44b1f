//! Changes that the stored state of a case does not allow.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error(
        "{}: cannot write: the case is in an older format and could not be migrated; check that it is writable and that the disk has free space",
        path.display()
    )]
    NotMigrated { path: PathBuf },
    #[error("not saved: the {side} account {id:?} has just been excluded or forgotten")]
    AccountWithheld { side: &'static str, id: String },
    #[error("not saved: another process has replaced the networks since this pair was shown")]
    NetworksReplaced,
    #[error(
        "this update is drastic, so nothing was changed; if these are the right files, repeat it with --yes"
    )]
    DrasticUpdate {
        /// The report that the update would give.
        preview: String,
    },
    #[error("{} of the case's files {} damaged", count, if *count == 1 { "is" } else { "are" })]
    DamagedFiles { count: usize },
    #[error("the {side} account {id:?} is not excluded")]
    NotExcluded { side: &'static str, id: String },
    #[error("that would leave the {side} network without any account")]
    EmptyNetwork { side: &'static str },
    #[error("every account of the new {side} network is excluded")]
    AllAccountsExcluded { side: &'static str },
    #[error(
        "the new {side} network has no id in common with the old one: check that these are the right files"
    )]
    NoCommonIds { side: &'static str },
    #[error("an update replaces the whole network, and would drop its {part}: add --{side}-{part}")]
    IncompleteUpdate {
        side: &'static str,
        /// `accounts`, `edges` or `posts`.
        part: &'static str,
    },
    #[error("`--column {role}={name}`: no file that has a use for it has a column of that name")]
    UnusedColumnOption { role: String, name: String },
}
