//! Posts stay on disk, grouped by account. Only their index is held in memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::util::arrays::{Array, get_row_range};
use crate::util::error::{Error, InFile, Result};
use crate::util::pending_file::PendingFile;
use crate::util::progress::Progress;

/// The most bytes of posts that are sorted in memory at a time.
const MAX_CHUNK_BYTES: usize = 128 << 20;
const SPOOL_BUFFER_BYTES: usize = 1 << 16;
/// In [`Posts::file_rows`], marks a row that has no row in the file.
const NO_FILE_ROW: u32 = u32::MAX;

#[derive(Serialize, Deserialize)]
pub struct Post<'a> {
    pub text: &'a str,
    /// As written in the input, or empty.
    pub time: &'a str,
}

impl Post<'_> {
    /// The date of `time`, if that is in ISO 8601.
    pub fn parse_date(&self) -> Option<Date> {
        self.time.get(..10)?.parse().ok()
    }

    /// The hour of `time`, if that is in ISO 8601. The import converts every time that it can parse.
    pub fn parse_hour(&self) -> Option<usize> {
        let hour = self
            .time
            .get(10..14)?
            .strip_prefix(['T', ' '])?
            .strip_suffix(':')?;
        hour.parse().ok().filter(|&hour| hour < 24)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Posts {
    #[serde(skip)]
    path: PathBuf,
    /// The file of posts that are not committed yet.
    #[serde(skip)]
    pending: Option<PendingFile>,
    /// The row of the file for each row of the network. `None` if they are the same, which they
    /// must be in a stored snapshot: [`Self::copy_to`] makes them so.
    #[serde(skip)]
    pub file_rows: Option<Array<u32>>,
    /// The byte offset at which each row of the file ends.
    end_offsets: Array<u64>,
    checksums: Array<u64>,
    pub count: usize,
}

impl Posts {
    /// The path is not serialized, because a case can be moved.
    pub fn set_path(&mut self, path: PathBuf) {
        self.path = path;
    }

    /// Gives a newly written file its name.
    pub fn commit_file(&mut self) -> Result<()> {
        self.pending.take().map_or(Ok(()), |pending| {
            self.path = pending.destination().into();
            pending.commit()
        })
    }

    /// The rows whose posts do not match their checksum, or are missing from the file.
    pub fn find_damaged_rows(&self, progress: &Progress) -> Result<Vec<usize>> {
        let mut reader = self.create_reader();
        let rows = progress.take_until_cancelled(0..self.end_offsets.len());
        let damaged = rows
            .filter(|&row| reader.read_posts(row).is_err())
            .collect();
        progress.check_cancelled().map(|()| damaged)
    }

    /// Makes row `i` refer to the posts of the current row `old_rows[i]`, without changing the
    /// file. `dropped_rows` are the current rows that are not in `old_rows`.
    pub(super) fn select_rows(
        mut self,
        old_rows: &[Option<usize>],
        dropped_rows: impl Iterator<Item = usize>,
    ) -> Self {
        let mut reader = self.create_reader();
        let mut dropped_count = 0;
        for row in dropped_rows {
            // Damaged posts cannot be counted, which must not prevent their removal.
            dropped_count += reader.read_posts(row).map_or(0, |posts| posts.len());
        }
        let file_rows = old_rows.iter().map(|old_row| {
            old_row
                .and_then(|row| self.find_file_row(row))
                .map_or(NO_FILE_ROW, |file_row| file_row as u32)
        });
        self.file_rows = Some(file_rows.collect());
        self.count -= dropped_count;
        self
    }

    fn find_file_row(&self, row: usize) -> Option<usize> {
        match &self.file_rows {
            None => Some(row),
            Some(file_rows) => (file_rows[row] != NO_FILE_ROW).then(|| file_rows[row] as usize),
        }
    }

    /// Writes the posts of the rows `0..row_count` to a new file for `path`, and returns its index. Each
    /// row keeps its checksum, so damaged posts are still detected.
    pub fn copy_to(&self, path: &Path, row_count: usize, progress: &Progress) -> Result<Self> {
        let pending = PendingFile::create(path)?;
        let mut writer = BufWriter::with_capacity(SPOOL_BUFFER_BYTES, &pending.file);
        let mut reader = self.create_reader();
        let mut end_offsets = Vec::with_capacity(row_count);
        let mut checksums = Vec::with_capacity(row_count);
        for row in 0..row_count {
            progress.check_cancelled()?;
            checksums.push(match reader.read_bytes(row) {
                // The posts of a lost file stay damaged: they are zeros, with another checksum.
                Err(_) if !self.path.exists() => 0,
                result => result?,
            });
            writer.write_all(&reader.buffer).in_file(path)?;
            end_offsets.push(end_offsets.last().unwrap_or(&0) + reader.buffer.len() as u64);
        }
        writer.into_inner().in_file(path)?;
        Ok(Self::from_pending(
            pending,
            end_offsets,
            checksums,
            self.count,
        ))
    }

    fn from_pending(
        pending: PendingFile,
        end_offsets: Vec<u64>,
        checksums: Vec<u64>,
        count: usize,
    ) -> Self {
        Self {
            path: pending.readable_path().into(),
            pending: Some(pending),
            file_rows: None,
            end_offsets: end_offsets.into(),
            checksums: checksums.into(),
            count,
        }
    }

    pub fn create_reader(&self) -> PostReader<'_> {
        PostReader {
            posts: self,
            file: None,
            buffer: Vec::new(),
        }
    }
}

pub struct PostReader<'a> {
    posts: &'a Posts,
    /// Opened on the first read.
    file: Option<File>,
    buffer: Vec<u8>,
}

impl PostReader<'_> {
    /// Fills the buffer with the stored bytes of `row`, and returns the checksum that they should have.
    /// What a truncated file lacks is read as zeros.
    fn read_bytes(&mut self, row: usize) -> Result<u64> {
        let Posts {
            path,
            end_offsets,
            checksums,
            ..
        } = self.posts;
        self.buffer.clear();
        let file_row = self.posts.find_file_row(row);
        let byte_range = file_row.map_or(0..0, |file_row| get_row_range(end_offsets, file_row));
        let Some(file_row) = file_row.filter(|_| !byte_range.is_empty()) else {
            return Ok(xxh3_64(&[]));
        };
        self.buffer.resize(byte_range.len(), 0);
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(File::open(path).in_file(path)?),
        };
        file.seek(SeekFrom::Start(byte_range.start as u64))
            .in_file(path)?;
        match file.read_exact(&mut self.buffer) {
            Err(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => {
                Err(Error::file(path, cause))
            }
            _ => Ok(checksums[file_row]),
        }
    }

    /// Reads the posts of the account at `row`, and verifies their checksum.
    pub fn read_posts(&mut self, row: usize) -> Result<Vec<Post<'_>>> {
        let path = &self.posts.path;
        if self.read_bytes(row)? != xxh3_64(&self.buffer) {
            let cause = "the file is damaged: `anchorlink check` says what can be recovered";
            return Err(Error::file(path, cause));
        }
        let mut posts = Vec::new();
        let mut remaining = self.buffer.as_slice();
        while !remaining.is_empty() {
            let post;
            (post, remaining) = postcard::take_from_bytes(remaining).in_file(path)?;
            posts.push(post);
        }
        Ok(posts)
    }
}

/// Accepts posts in any order, spools them to disk, and groups them by account in bounded memory.
pub struct PostWriter {
    path: PathBuf,
    pending: PendingFile,
    spool: BufWriter<File>,
    /// The total size in bytes of each row's posts.
    row_sizes: Vec<u64>,
    record: Vec<u8>,
    post_count: usize,
}

impl PostWriter {
    /// The file is at `path` only after [`Posts::commit_file`].
    pub fn new(path: &Path) -> Result<Self> {
        let spool = tempfile::tempfile_in(path.with_file_name("")).in_file(path)?;
        Ok(Self {
            path: path.to_owned(),
            pending: PendingFile::create(path)?,
            spool: BufWriter::with_capacity(SPOOL_BUFFER_BYTES, spool),
            row_sizes: Vec::new(),
            record: Vec::new(),
            post_count: 0,
        })
    }

    pub fn add(&mut self, row: usize, text: &str, time: &str) -> Result<()> {
        self.record.clear();
        postcard::to_extend(&Post { text, time }, &mut self.record).in_file(&self.path)?;
        let header = [row as u32, self.record.len() as u32];
        self.spool
            .write_all(bytemuck::bytes_of(&header))
            .and_then(|()| self.spool.write_all(&self.record))
            .in_file(&self.path)?;
        self.row_sizes.resize(self.row_sizes.len().max(row + 1), 0);
        self.row_sizes[row] += self.record.len() as u64;
        self.post_count += 1;
        Ok(())
    }

    pub fn finish(self, row_count: usize, progress: &Progress) -> Result<Posts> {
        let path = self.path.clone();
        let posts = self.write_grouped(row_count, MAX_CHUNK_BYTES, progress);
        progress.check_cancelled().and(posts.in_file(&path))
    }

    /// Reads the spool once for each chunk of consecutive rows. A chunk holds at least one row.
    fn write_grouped(
        mut self,
        row_count: usize,
        max_chunk_bytes: usize,
        progress: &Progress,
    ) -> io::Result<Posts> {
        let mut end_offsets = self.row_sizes;
        end_offsets.resize(row_count, 0);
        (1..row_count).for_each(|row| end_offsets[row] += end_offsets[row - 1]);
        let mut spool = BufReader::with_capacity(SPOOL_BUFFER_BYTES, self.spool.into_inner()?);
        let mut checksums = Vec::with_capacity(row_count);
        while checksums.len() < row_count && progress.check_cancelled().is_ok() {
            let first_row = checksums.len();
            let chunk_offset = get_row_range(&end_offsets, first_row).start;
            let end_row =
                end_offsets.partition_point(|&end| end as usize <= chunk_offset + max_chunk_bytes);
            let rows = first_row..end_row.max(first_row + 1);
            let get_chunk_range = |row| {
                let range = get_row_range(&end_offsets, row);
                range.start - chunk_offset..range.end - chunk_offset
            };
            let mut cursors = Vec::from_iter(rows.clone().map(|row| get_chunk_range(row).start));
            let mut chunk = vec![0; get_chunk_range(rows.end - 1).end];
            spool.rewind()?;
            for _ in progress.take_until_cancelled(0..self.post_count) {
                let mut header = [0u32; 2];
                spool.read_exact(bytemuck::bytes_of_mut(&mut header))?;
                let [row, size] = header.map(|field| field as usize);
                if rows.contains(&row) {
                    let cursor = &mut cursors[row - first_row];
                    spool.read_exact(&mut chunk[*cursor..*cursor + size])?;
                    *cursor += size;
                } else {
                    spool.seek_relative(size as i64)?;
                }
            }
            checksums.extend(rows.map(|row| xxh3_64(&chunk[get_chunk_range(row)])));
            self.pending.file.write_all(&chunk)?;
            // A sync cannot be cancelled, so each one covers a single chunk.
            self.pending.file.sync_data()?;
        }
        Ok(Posts::from_pending(
            self.pending,
            end_offsets,
            checksums,
            self.post_count,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn posts_are_grouped_by_account_for_any_chunk_size() {
        for max_chunk_bytes in [1, 40, 1 << 20] {
            let directory = tempfile::tempdir().unwrap();
            let path = directory.path().join("posts");
            let mut writer = PostWriter::new(&path).unwrap();
            for index in 0..30 {
                writer
                    .add(index * 2 % 10, &format!("post {index}"), "")
                    .unwrap();
            }
            let posts = writer
                .write_grouped(12, max_chunk_bytes, &Progress::silent())
                .unwrap();
            for row in 0..12 {
                let expected: Vec<_> = (0..30)
                    .filter(|index| index * 2 % 10 == row)
                    .map(|index| format!("post {index}"))
                    .collect();
                let mut reader = posts.create_reader();
                let actual = reader.read_posts(row).unwrap();
                assert_eq!(
                    Vec::from_iter(actual.iter().map(|post| post.text)),
                    expected
                );
            }
        }
    }
}
