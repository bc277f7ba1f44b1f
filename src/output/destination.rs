//! Where an export goes, and which files it may replace.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;

use crate::util::error::{InFile, Result};
use crate::util::pending_file::PendingFile;

/// Longer than the start by which any export is recognized.
const MAX_PREFIX_BYTES: u64 = 1024;

/// Whether `path` is a device, a pipe or an open file descriptor, which a rename must not replace.
fn is_stream(path: &Path) -> bool {
    let names = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"];
    names.iter().any(|name| path.starts_with(name)) || (path.exists() && !path.is_file())
}

/// The start of the file that writing to `path` would replace. `None` if that would lose nothing.
pub(super) fn read_replaced_prefix(path: &Path) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    if path.exists() && !is_stream(path) {
        File::open(path)
            .and_then(|file| file.take(MAX_PREFIX_BYTES).read_to_end(&mut bytes))
            .in_file(path)?;
    }
    Ok((!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into()))
}

/// Replaces a regular file atomically, also behind a symbolic link.
pub(super) fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    if is_stream(path) {
        let stream = OpenOptions::new().append(true).open(path);
        return stream
            .and_then(|mut stream| stream.write_all(bytes))
            .in_file(path);
    }
    let mut pending = PendingFile::create(&path.canonicalize().unwrap_or(path.into()))?;
    pending.file.write_all(bytes).in_file(path)?;
    pending.commit()
}
