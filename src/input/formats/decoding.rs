//! Decompresses a file and transcodes it to UTF-8, within the size limits.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::{MAX_ROW_BYTES, ROW_TOO_LONG_MESSAGE};
use crate::input::Dialect;
use crate::util::error::{Error, InFile, Result};

const MAX_FILE_BYTES: u64 = 64 << 30;
/// Guards against decompression bombs. Ordinary text has a ratio of about 10.
const MAX_COMPRESSION_RATIO: u64 = 200;
/// Any file may decompress to this size, regardless of its compression ratio.
const MIN_DECOMPRESSION_LIMIT_BYTES: u64 = 64 << 20;

pub type TextStream = Box<dyn BufRead>;

/// A byte-order mark overrides the encoding in `dialect`. Invalid UTF-8 is passed through, so that
/// the parser can report its line.
pub fn open_text(path: &Path, dialect: &Dialect) -> Result<TextStream> {
    open_encoded_text(path, dialect.find_encoding(path))
}

pub fn open_encoded_text(path: &Path, encoding: Option<&'static Encoding>) -> Result<TextStream> {
    let (file, file_size) = open_file(path)?;
    let is_gzip = path
        .extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"));
    let bytes: Box<dyn Read> = if is_gzip {
        Box::new(DecompressionLimiter {
            reader: MultiGzDecoder::new(file),
            remaining_bytes: compute_decompression_limit(file_size),
        })
    } else {
        Box::new(file)
    };
    let decoder = DecodeReaderBytesBuilder::new()
        .encoding(encoding.filter(|&encoding| encoding != encoding_rs::UTF_8))
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes);
    Ok(Box::new(BufReader::with_capacity(1 << 16, decoder)))
}

/// Returns the file and its size in bytes. Fails if the size exceeds `MAX_FILE_BYTES`.
pub fn open_file(path: &Path) -> Result<(File, u64)> {
    let file = File::open(path).in_file(path)?;
    let file_size = file.metadata().in_file(path)?.len();
    if file_size > MAX_FILE_BYTES {
        let cause = "the file is larger than the limit of 64 GiB";
        return Err(Error::file(path, cause));
    }
    Ok((file, file_size))
}

pub fn make_encoding_error(path: &Path, line_number: u64) -> Error {
    let cause = format!(
        "the text is not UTF-8; save the file as UTF-8, or specify its encoding, \
        as in `--encoding {}=windows-1252`",
        path.display()
    );
    Error::row(path, line_number, cause)
}

pub fn compute_decompression_limit(compressed_bytes: u64) -> u64 {
    (compressed_bytes * MAX_COMPRESSION_RATIO).clamp(MIN_DECOMPRESSION_LIMIT_BYTES, MAX_FILE_BYTES)
}

/// Limits the text that a file expands to. A default value, a shared string or a sparse row can repeat
/// far more text than the file holds.
pub struct TextBudget(u64);

impl TextBudget {
    /// A pipe has no size, and gets the limit of any file.
    pub fn new(path: &Path) -> Self {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file());
        Self(metadata.map_or(MAX_FILE_BYTES, |metadata| {
            compute_decompression_limit(metadata.len())
        }))
    }

    pub fn consume_bytes(&mut self, byte_count: usize, path: &Path) -> Result<()> {
        self.0 = self.0.checked_sub(byte_count as u64).ok_or_else(|| {
            let cause = format!(
                "its rows hold more than the limit of {MAX_COMPRESSION_RATIO} times the file's size; \
                if that is expected, save it as uncompressed CSV"
            );
            Error::file(path, cause)
        })?;
        Ok(())
    }
}

/// Fails once `reader` has produced more than `remaining_bytes`.
pub struct DecompressionLimiter<R> {
    pub reader: R,
    pub remaining_bytes: u64,
}

impl<R: Read> Read for DecompressionLimiter<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.reader.read(output)?;
        let remaining_bytes = self.remaining_bytes.checked_sub(byte_count as u64);
        self.remaining_bytes = remaining_bytes.ok_or_else(|| {
            io::Error::other(format!(
                "the file decompresses to more than the limit of {MAX_COMPRESSION_RATIO} times \
                its size; if that is expected, decompress it first"
            ))
        })?;
        Ok(byte_count)
    }
}

/// Reads the non-blank lines of a text. A line ends with LF, CRLF or CR.
pub struct LineReader {
    pub path: PathBuf,
    pub stream: TextStream,
    /// The 1-based number of the current line.
    pub line_number: u64,
    /// The current line, including its terminator.
    pub line_bytes: Vec<u8>,
}

impl LineReader {
    pub fn new(path: &Path, stream: TextStream) -> Self {
        Self {
            path: path.to_owned(),
            stream,
            line_number: 0,
            line_bytes: Vec::new(),
        }
    }

    /// Advances to the next non-blank line, and returns false at the end of the file.
    pub fn read_line(&mut self) -> Result<bool> {
        loop {
            self.line_number += 1;
            self.read_line_bytes().in_file(&self.path)?;
            if self.line_bytes.len() > MAX_ROW_BYTES {
                return Err(self.make_error(ROW_TOO_LONG_MESSAGE));
            }
            if self.line_bytes.is_empty() || !self.line_bytes.trim_ascii().is_empty() {
                return Ok(!self.line_bytes.is_empty());
            }
        }
    }

    /// Appends the next line to the current one, and returns false at the end of the file.
    pub fn append_line(&mut self) -> Result<bool> {
        let start = std::mem::take(&mut self.line_bytes);
        self.read_line_bytes().in_file(&self.path)?;
        let has_line = !self.line_bytes.is_empty();
        self.line_number += u64::from(has_line);
        self.line_bytes.splice(..0, start);
        if self.line_bytes.len() > MAX_ROW_BYTES {
            return Err(self.make_error(ROW_TOO_LONG_MESSAGE));
        }
        Ok(has_line)
    }

    fn read_line_bytes(&mut self) -> io::Result<()> {
        self.line_bytes.clear();
        while self.line_bytes.len() <= MAX_ROW_BYTES {
            let buffer = self.stream.fill_buf()?;
            let byte_count = match self.line_bytes.last() {
                Some(b'\n') => 0,
                Some(b'\r') => usize::from(buffer.starts_with(b"\n")),
                _ => buffer
                    .iter()
                    .position(|byte| b"\r\n".contains(byte))
                    .map_or(buffer.len(), |index| index + 1),
            };
            if byte_count == 0 {
                break;
            }
            self.line_bytes.extend(&buffer[..byte_count]);
            self.stream.consume(byte_count);
        }
        Ok(())
    }

    /// Returns the current line without trailing whitespace. A NUL byte is an encoding error,
    /// because it indicates UTF-16 without a byte-order mark.
    pub fn decode_line(&self) -> Result<&str> {
        str::from_utf8(&self.line_bytes)
            .ok()
            .filter(|line| !line.contains('\0'))
            .map(str::trim_ascii_end)
            .ok_or_else(|| make_encoding_error(&self.path, self.line_number))
    }

    /// Makes an error for the current line.
    pub fn make_error(&self, cause: impl ToString) -> Error {
        Error::row(&self.path, self.line_number, cause)
    }
}
