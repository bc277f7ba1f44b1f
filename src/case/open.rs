//! Opening the log of a case. This first completes a pending migration or erasure, and removes
//! what a killed process has left.

use std::fs::File;

use super::paths::CasePaths;
use super::{exclusions, migration};
use crate::decisions::Log;
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

/// Takes the case's lock only if work is pending. An older case that cannot be migrated, because
/// it is read-only or the disk is full, is opened for reading in its own format.
pub(super) fn open_log(paths: &CasePaths) -> Result<Log> {
    let mut log = Log::open(&paths.get_log_path())?;
    if log.read_exclusions()?.is_erasing {
        return lock_and_open_log(paths, &Progress::silent()).map(|(_lock, log)| log);
    }
    if migration::needs_migration(paths, &log)? && !log.is_read_only()? {
        match paths
            .lock()
            .and_then(|_lock| migration::migrate_case(paths, &mut log))
        {
            // A damaged file is reported when the caller loads it.
            Ok(()) | Err(Error::File { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    if paths
        .list_stale_files()
        .is_ok_and(|files| !files.is_empty())
        && let Some(_lock) = paths.try_lock()
    {
        paths.remove_stale_files()?;
    }
    Ok(log)
}

/// For an operation that changes which accounts are in the case. Returns the case's lock, and a
/// log of the current format with no erasure pending.
pub(super) fn lock_and_open_log(paths: &CasePaths, progress: &Progress) -> Result<(File, Log)> {
    let lock = paths.lock()?;
    let mut log = Log::open(&paths.get_log_path())?;
    migration::migrate_case(paths, &mut log)?;
    exclusions::erase_forgotten_accounts(paths, &mut log, progress)?;
    Ok((lock, log))
}
