//! A private file that replaces its destination atomically once it is complete.
//!
//! On Linux it has no name until then, so a killed process leaves nothing behind.

use std::fs::File;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::util::error::{InFile, Result};
use crate::util::files::{create_temporary_builder, get_parent_directory, sync_directory};

/// Dropping it discards the contents.
pub struct PendingFile {
    pub file: File,
    destination: PathBuf,
    /// `None` while the file has no name.
    temporary_path: Option<TempPath>,
    readable_path: PathBuf,
}

impl PendingFile {
    pub fn create(destination: &Path) -> Result<Self> {
        let directory = get_parent_directory(destination);
        let (file, readable_path, temporary_path) = match unnamed::create_file(directory) {
            Some((file, path)) => (file, path, None),
            None => {
                let named = create_temporary_builder().tempfile_in(directory);
                let (file, path) = named.in_file(destination)?.into_parts();
                (file, path.to_path_buf(), Some(path))
            }
        };
        Ok(Self {
            file,
            destination: destination.into(),
            temporary_path,
            readable_path,
        })
    }

    pub fn destination(&self) -> &Path {
        &self.destination
    }

    /// Where this process can open the file before it is committed.
    pub fn readable_path(&self) -> &Path {
        &self.readable_path
    }

    /// Syncs the file, renames it to its destination, and syncs the directory.
    pub fn commit(self) -> Result<()> {
        let destination = &self.destination;
        let directory = get_parent_directory(destination);
        let path = match self.temporary_path {
            Some(path) => path,
            None => create_temporary_builder()
                .make_in(directory, |path| {
                    unnamed::link_file(&self.readable_path, path)
                })
                .in_file(destination)?
                .into_temp_path(),
        };
        self.file.sync_all().in_file(destination)?;
        path.persist(destination).in_file(destination)?;
        sync_directory(directory);
        Ok(())
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// `None` if the file system has no unnamed files, or `/proc` is not mounted.
    pub fn create_file(directory: &Path) -> Option<(File, PathBuf)> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(directory, flags, Mode::RUSR | Mode::WUSR).ok()?);
        let path = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        path.exists().then_some((file, path))
    }

    pub fn link_file(path: &Path, new_path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(
            CWD,
            path,
            CWD,
            new_path,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::{Path, PathBuf};

    pub fn create_file(_: &Path) -> Option<(File, PathBuf)> {
        None
    }

    pub fn link_file(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
