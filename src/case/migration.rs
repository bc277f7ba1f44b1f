//! Migrating a case of an older format to the current format.
//!
//! There are two atomic steps, and each is skipped if it is already done. `networks.bin` is
//! replaced first, because older programs refuse a case by that file's version. The log is then
//! converted in one transaction. This program reads either file in either format, so a case whose
//! migration was interrupted is complete, and is migrated when it is next opened.

use super::paths::{self, CasePaths, NETWORKS_FORMAT};
use super::snapshot::{self, Snapshot};
use crate::decisions::Log;
use crate::util::error::Result;
use crate::util::progress::Progress;

pub(super) fn needs_migration(paths: &CasePaths, log: &Log) -> Result<bool> {
    Ok(log.needs_migration()?
        || NETWORKS_FORMAT
            .read_header(&paths.get_networks_path())?
            .version
            < NETWORKS_FORMAT.version)
}

/// Does nothing to a case of the current format. The caller must hold the case's lock.
pub(super) fn migrate_case(paths: &CasePaths, log: &mut Log) -> Result<()> {
    if !needs_migration(paths, log)? {
        return Ok(());
    }
    let Snapshot {
        mut networks,
        history,
        header,
    } = snapshot::load_snapshot(paths)?;
    if header.version < NETWORKS_FORMAT.version {
        // In older formats this cache renumbers the accounts.
        paths::remove_file_if_exists(&paths.get_included_path())?;
        paths.remove_legacy_temporary_files()?;
        let generation = header.input_fingerprint;
        let file =
            snapshot::stage_snapshot(&networks, &history, paths, generation, &Progress::silent())?;
        snapshot::commit_snapshot(file, &mut networks, paths)?;
    }
    log.migrate(
        [&networks.source.name, &networks.target.name],
        networks.target.row_count() as u32,
    )
}
