//! Fills a new case directory, so that a failure leaves no partial case.

use std::fs;
use std::path::Path;

use super::paths::{CasePaths, remove_file_if_exists};
use crate::util::error::{Error, InFile, Result};
use crate::util::files;

/// `directory` must be missing, be empty, or hold what an interrupted call has left. `write_files`
/// must commit the networks last, since they make the directory a case.
pub(super) fn create_case_directory<T>(
    directory: &Path,
    write_files: impl FnOnce(&CasePaths) -> Result<T>,
) -> Result<T> {
    let paths = CasePaths::new(directory);
    let marker_path = paths.get_incomplete_path();
    let check_unused = || match marker_path.exists() && !paths.get_networks_path().exists() {
        true => Ok(()),
        false => files::check_directory_empty(directory),
    };
    check_unused()?;
    let is_new = !directory.exists();
    if is_new && directory.is_symlink() {
        return Err(Error::file(
            directory,
            "it is a symbolic link to a directory that does not exist",
        ));
    }
    fs::create_dir_all(directory).in_file(directory)?;
    let marker = files::create_private_file(&marker_path)?;
    if marker.try_lock().is_err() {
        return Err(Error::file(
            directory,
            "another process is creating a case there",
        ));
    }
    check_unused()?;
    // Some file systems do not support permissions.
    #[cfg(unix)]
    let _ = fs::set_permissions(
        directory,
        std::os::unix::fs::PermissionsExt::from_mode(0o700),
    );
    let result = paths
        .remove_incomplete_case()
        .and_then(|()| write_files(&paths));
    if result.is_err() {
        paths.remove_incomplete_case()?;
    }
    remove_file_if_exists(&marker_path)?;
    if result.is_err() && is_new {
        let _ = fs::remove_dir(directory);
    }
    files::sync_directory(directory);
    files::sync_directory(files::get_parent_directory(directory));
    result
}
