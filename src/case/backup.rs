//! A consistent copy of a case, which other processes may have open.

use std::fs::File;
use std::path::Path;

use super::Case;
use super::check::{FileState, check_files};
use super::directory::create_case_directory;
use super::paths::CasePaths;
use crate::decisions::Log;
use crate::util::error::{Error, InFile, Result};
use crate::util::pending_file::PendingFile;
use crate::util::progress::Progress;

impl Case {
    /// `backup_directory` must be missing or empty. Fails if the case is damaged, since the copy would be too.
    pub(crate) fn write_backup(
        case_directory: &Path,
        backup_directory: &Path,
        progress: &Progress,
    ) -> Result<()> {
        let paths = CasePaths::find_existing(case_directory)?;
        let _lock = paths.lock_if_writable()?;
        create_case_directory(backup_directory, |backup| {
            let caches = [paths.get_prediction_cache_path(), paths.get_included_path()];
            let mut files = check_files(&paths, progress)?;
            files.retain(|file| !caches.contains(&file.path));
            if let Some(file) = files.iter().find(|file| file.state != FileState::Intact) {
                let cause = "the file is damaged, so no backup was made: `anchorlink check` says what can be recovered";
                return Err(Error::file(&file.path, cause));
            }
            progress.report_step("copying the files", 0.3)?;
            files.retain(|file| file.path != paths.get_log_path());
            files.sort_by_key(|file| file.path == paths.get_networks_path());
            let mut copies = Vec::new();
            for file in &files {
                progress.check_cancelled()?;
                let path = backup
                    .directory()
                    .join(file.path.file_name().unwrap_or_default());
                let mut copy = PendingFile::create(&path)?;
                std::io::copy(
                    &mut File::open(&file.path).in_file(&file.path)?,
                    &mut copy.file,
                )
                .in_file(&path)?;
                copies.push(copy);
            }
            Log::open(&paths.get_log_path())?.copy_to(&backup.get_log_path())?;
            copies.into_iter().try_for_each(PendingFile::commit)
        })
    }
}
