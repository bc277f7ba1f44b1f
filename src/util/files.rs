//! Private files, and atomic replacement.

use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::path::Path;

use crate::util::error::{Error, InFile, Result};

/// Starts the name of every temporary file, so that cleanup deletes no other file.
pub const TEMPORARY_PREFIX: &str = ".anchorlink-tmp-";

pub fn create_temporary_builder() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(TEMPORARY_PREFIX);
    builder
}

/// Creates a file that only its owner can read, because a case holds personal data.
pub fn create_private_file(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options
        .write(true)
        .create(true)
        .truncate(true)
        .open(path)
        .in_file(path)?;
    // `mode` has no effect on an existing file. Some file systems do not support permissions.
    #[cfg(unix)]
    if file.metadata().is_ok_and(|metadata| metadata.is_file()) {
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
    }
    Ok(file)
}

/// Makes a rename in `directory` durable, on the systems where a directory can be synced.
pub fn sync_directory(directory: &Path) {
    let _ = File::open(directory).and_then(|handle| handle.sync_all());
}

/// Atomically replaces the file at `path`. It is not synced, so `bytes` must be reproducible.
pub fn replace_private_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = create_temporary_builder()
        .tempfile_in(get_parent_directory(path))
        .in_file(path)?;
    file.write_all(bytes).in_file(path)?;
    file.persist(path).map(drop).in_file(path)
}

/// Runs `replace`, which replaces the file at `path`. If it succeeds, the previous contents of
/// `path` become the file at `backup_path`.
pub fn replace_with_backup<T>(
    path: &Path,
    backup_path: &Path,
    replace: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // Some file systems have no hard links.
    let link_or_copy = |temporary_path: &Path| {
        fs::hard_link(path, temporary_path).or_else(|_| fs::copy(path, temporary_path).map(drop))
    };
    let backup = create_temporary_builder()
        .make_in(get_parent_directory(backup_path), link_or_copy)
        .in_file(path)?;
    let value = replace()?;
    backup.persist(backup_path).in_file(backup_path)?;
    Ok(value)
}

/// Fails if `directory` exists and is anything but an empty directory.
pub fn check_directory_empty(directory: &Path) -> Result<()> {
    let is_empty = || {
        directory
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
    };
    if directory.exists() && !is_empty() {
        return Err(Error::file(
            directory,
            "it already exists, and is never overwritten",
        ));
    }
    Ok(())
}

/// The directory that contains `path`, which is `.` for a bare file name.
pub fn get_parent_directory(path: &Path) -> &Path {
    let parent = path
        .parent()
        .filter(|parent| !parent.as_os_str().is_empty());
    parent.unwrap_or(Path::new("."))
}
