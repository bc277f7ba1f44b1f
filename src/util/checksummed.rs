//! Binary files with a type tag, a version and a checksum, which are replaced atomically.
//! `docs/case-format.md` has the layout.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use memmap2::{Mmap, MmapMut, MmapOptions};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::util::arrays;
use crate::util::error::{Error, InFile, Result};
use crate::util::pending_file::PendingFile;
use crate::util::progress::Progress;

const CHECKSUM_OFFSET: u64 = 12;
/// The checksum covers the file from here on. In version 1, the value starts here.
const BODY_OFFSET: usize = 20;
/// Where the value starts from version 2 on, after the input fingerprint and padding.
const VALUE_OFFSET: usize = 32;
/// A smaller file is read into memory.
const MIN_MAPPED_BYTES: u64 = 32 << 20;
/// A sync cannot be cancelled, so a large file is synced at this interval while it is written.
const SYNC_INTERVAL_BYTES: usize = 64 << 20;

pub struct FileFormat {
    pub tag: [u8; 8],
    /// The version that is written, and the newest that can be read.
    pub version: u32,
    /// Tells the user what to do about a damaged file.
    pub recovery_hint: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub struct FileHeader {
    pub version: u32,
    pub checksum: u64,
    /// Identifies the other files that this one depends on. 0 in version 1.
    pub input_fingerprint: u64,
}

impl FileFormat {
    fn create_damage_error(&self, path: &Path) -> Error {
        Error::file(path, format!("the file is damaged: {}", self.recovery_hint))
    }

    fn open_file(&self, path: &Path) -> Result<(File, FileHeader)> {
        let mut file = File::open(path).in_file(path)?;
        let mut tag = [0; 8];
        let mut version = [0; 4];
        let mut checksum = [0; 8];
        let mut fingerprint = [0; 8];
        for field in [&mut tag[..], &mut version, &mut checksum, &mut fingerprint] {
            file.read_exact(field)
                .map_err(|_| self.create_damage_error(path))?;
        }
        let version = u32::from_le_bytes(version);
        if tag != self.tag || version == 0 {
            return Err(self.create_damage_error(path));
        }
        if version > self.version {
            return Err(Error::Newer {
                path: path.to_owned(),
                found: version,
                known: self.version,
            });
        }
        let header = FileHeader {
            version,
            checksum: u64::from_le_bytes(checksum),
            input_fingerprint: match version {
                1 => 0,
                _ => u64::from_le_bytes(fingerprint),
            },
        };
        Ok((file, header))
    }

    /// Reads only the header, and does not verify the checksum.
    pub fn read_header(&self, path: &Path) -> Result<FileHeader> {
        Ok(self.open_file(path)?.1)
    }

    /// Verifies the checksum. `T` may be a prefix of the value that was written.
    pub fn load<T: DeserializeOwned>(&self, path: &Path) -> Result<(T, FileHeader)> {
        let (mut file, header) = self.open_file(path)?;
        let map = map_file(&mut file).in_file(path)?;
        if map.get(BODY_OFFSET..).map(xxh3_64) != Some(header.checksum) {
            return Err(self.create_damage_error(path));
        }
        let offset = match header.version {
            1 => BODY_OFFSET,
            _ => VALUE_OFFSET.min(map.len()),
        };
        let value = arrays::decode(map, offset, header.version > 1)
            .ok_or_else(|| self.create_damage_error(path))?;
        Ok((value, header))
    }
}

/// Maps a large file, and copies a small one into anonymous memory.
fn map_file(file: &mut File) -> io::Result<Mmap> {
    let size = file.metadata()?.len();
    if size >= MIN_MAPPED_BYTES {
        // SAFETY: the program replaces these files by renaming, and never changes one in place.
        return unsafe { MmapOptions::new().populate().map(&*file) };
    }
    let mut copy = MmapMut::map_anon(size as usize)?;
    file.rewind()?;
    file.read_exact(&mut copy)?;
    copy.make_read_only()
}

/// A file that is written and synced, but not yet at its path. Dropping it deletes it.
pub struct StagedFile {
    pending: PendingFile,
    pub checksum: u64,
}

impl StagedFile {
    pub fn write(
        path: &Path,
        format: &FileFormat,
        input_fingerprint: u64,
        value: &impl Serialize,
        progress: &Progress,
    ) -> Result<Self> {
        let mut pending = PendingFile::create(path)?;
        let checksum = write_contents(
            &mut pending.file,
            format,
            input_fingerprint,
            value,
            progress,
        );
        let checksum = progress.check_cancelled().and(checksum.in_file(path))?;
        Ok(Self { pending, checksum })
    }

    /// Atomically renames the file to its final path, and returns the checksum.
    pub fn commit(self) -> Result<u64> {
        self.pending.commit()?;
        Ok(self.checksum)
    }
}

/// Writes the header and `value`, syncs `file`, and returns the checksum.
fn write_contents(
    file: &mut File,
    format: &FileFormat,
    input_fingerprint: u64,
    value: &impl Serialize,
    progress: &Progress,
) -> io::Result<u64> {
    file.write_all(&[&format.tag[..], &format.version.to_le_bytes(), &[0; 8]].concat())?;
    let mut hashing_writer = HashingWriter {
        file,
        hasher: Xxh3::new(),
        progress,
        unsynced_bytes: 0,
    };
    let mut writer = BufWriter::new(&mut hashing_writer);
    writer.write_all(&input_fingerprint.to_le_bytes())?;
    writer.write_all(&[0; VALUE_OFFSET - BODY_OFFSET - size_of::<u64>()])?;
    arrays::encode(value, writer)?;
    let checksum = hashing_writer.hasher.digest();
    file.seek(SeekFrom::Start(CHECKSUM_OFFSET))?;
    file.write_all(&checksum.to_le_bytes())?;
    file.sync_all()?;
    Ok(checksum)
}

struct HashingWriter<'a> {
    file: &'a mut File,
    hasher: Xxh3,
    progress: &'a Progress,
    unsynced_bytes: usize,
}

impl Write for HashingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(SYNC_INTERVAL_BYTES)];
        self.progress.check_cancelled().map_err(io::Error::other)?;
        self.file.write_all(bytes)?;
        self.hasher.update(bytes);
        self.unsynced_bytes += bytes.len();
        if self.unsynced_bytes >= SYNC_INTERVAL_BYTES {
            self.unsynced_bytes = 0;
            self.file.sync_data()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
