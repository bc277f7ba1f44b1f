//! Verifies every file of a case, without changing any.

use std::path::{Path, PathBuf};

use super::paths::{CasePaths, INCLUDED_FORMAT, MODEL_FORMAT, PREDICTIONS_FORMAT};
use super::{Case, snapshot};
use crate::decisions::{Log, LogDamage};
use crate::network::{Account, Network};
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

pub struct CheckedFile {
    pub path: PathBuf,
    pub state: FileState,
}

#[derive(Debug, PartialEq)]
pub enum FileState {
    Intact,
    DamagedNetworks,
    /// The ids of the accounts whose posts are lost.
    DamagedPosts(Vec<String>),
    DamagedEntries(LogDamage),
    /// With the cause.
    DamagedLog(String),
    DamagedModel,
    DamagedCache,
}

impl Case {
    /// The posts are not listed if the networks, which hold their checksums, are damaged.
    pub(crate) fn check_files(
        case_directory: &Path,
        progress: &Progress,
    ) -> Result<Vec<CheckedFile>> {
        let paths = CasePaths::find_existing(case_directory)?;
        let _lock = paths.lock_if_writable()?;
        check_files(&paths, progress)
    }
}

/// The caller must hold the lock, so that no file is replaced meanwhile.
pub(super) fn check_files(paths: &CasePaths, progress: &Progress) -> Result<Vec<CheckedFile>> {
    progress.report_step("verifying the files", 0.0)?;
    let mut files = Vec::new();
    let mut add_file = |path: PathBuf, state| files.push(CheckedFile { path, state });
    let log_state = catch_damage(check_log(paths))?.unwrap_or_else(FileState::DamagedLog);
    add_file(paths.get_log_path(), log_state);
    if let Ok(snapshot) = catch_damage(snapshot::load_snapshot(paths))? {
        add_file(paths.get_networks_path(), FileState::Intact);
        let generation = snapshot.header.input_fingerprint;
        let [source_path, target_path] = paths.list_posts_paths(generation);
        add_file(
            source_path.clone(),
            check_posts(&snapshot.networks.source, &source_path, progress)?,
        );
        add_file(
            target_path.clone(),
            check_posts(&snapshot.networks.target, &target_path, progress)?,
        );
    } else {
        add_file(paths.get_networks_path(), FileState::DamagedNetworks);
    }
    for (path, format, damage) in [
        (
            paths.get_model_path(),
            MODEL_FORMAT,
            FileState::DamagedModel,
        ),
        (
            paths.get_other_model_path(),
            MODEL_FORMAT,
            FileState::DamagedModel,
        ),
        (
            paths.get_prediction_cache_path(),
            PREDICTIONS_FORMAT,
            FileState::DamagedCache,
        ),
        (
            paths.get_included_path(),
            INCLUDED_FORMAT,
            FileState::DamagedCache,
        ),
    ] {
        progress.check_cancelled()?;
        if path.exists() {
            let state =
                catch_damage(format.load::<()>(&path))?.map_or(damage, |_| FileState::Intact);
            add_file(path, state);
        }
    }
    Ok(files)
}

/// Separates damage, with its cause, from the errors that prevent a check.
fn catch_damage<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(Error::File { cause, .. }) => Ok(Err(cause)),
        result => result.map(Ok),
    }
}

fn check_log(paths: &CasePaths) -> Result<FileState> {
    let log = Log::open(&paths.get_log_path())?;
    log.read_exclusions()?;
    match log.recover_entries()? {
        (_, Some(damage)) => Ok(FileState::DamagedEntries(damage)),
        _ => log.check_structure().map(|()| FileState::Intact),
    }
}

fn check_posts<A: Account>(
    network: &Network<A>,
    path: &Path,
    progress: &Progress,
) -> Result<FileState> {
    let rows = network.posts.find_damaged_rows(progress)?;
    let ids = Vec::from_iter(
        rows.into_iter()
            .map(|row| network.id(A::from_index(row)).into()),
    );
    Ok(match ids.is_empty() && path.exists() {
        true => FileState::Intact,
        false => FileState::DamagedPosts(ids),
    })
}
