//! Splits a stream into its JSON objects: one on each line, indented ones, or the items of an array.
//!
//! It also rewrites what common programs write and `serde_json` would refuse or round: Python's `NaN` and
//! `Infinity`, half of a surrogate pair, and an integer beyond 64 bits.

use std::io::BufRead;
use std::path::{Path, PathBuf};

use super::decoding::{TextStream, make_encoding_error, open_text};
use super::{MAX_ROW_BYTES, ROW_TOO_LONG_MESSAGE};
use crate::input::Dialect;
use crate::input::report::ValueCounter;
use crate::util::error::{Error, InFile, Result};

/// Any integer with fewer characters fits 64 bits.
const MIN_LONG_INTEGER_LENGTH: usize = 19;

pub struct ObjectReader {
    path: PathBuf,
    stream: TextStream,
    line_number: u64,
    previous_byte: u8,
    is_in_array: bool,
    /// The line on which the current object starts.
    pub start_line_number: u64,
    bytes: Vec<u8>,
    pub repairs: ValueCounter,
}

impl ObjectReader {
    pub fn open(path: &Path, dialect: &Dialect) -> Result<Self> {
        Ok(Self {
            path: path.into(),
            stream: open_text(path, dialect)?,
            line_number: 1,
            previous_byte: 0,
            is_in_array: false,
            start_line_number: 1,
            bytes: Vec::new(),
            repairs: ValueCounter::default(),
        })
    }

    fn read_byte(&mut self) -> Result<Option<u8>> {
        let Some(&byte) = self.stream.fill_buf().in_file(&self.path)?.first() else {
            return Ok(None);
        };
        self.stream.consume(1);
        self.line_number +=
            u64::from(byte == b'\r' || (byte == b'\n' && self.previous_byte != b'\r'));
        self.previous_byte = byte;
        Ok(Some(byte))
    }

    /// Advances to the next object, and returns false at the end of the file.
    pub fn read_object(&mut self) -> Result<bool> {
        loop {
            let byte = self.read_byte()?;
            self.start_line_number = self.line_number;
            match (byte, self.is_in_array) {
                (Some(b'{'), _) => return self.read_members().map(|()| true),
                (Some(b'['), false) | (Some(b']'), true) => self.is_in_array ^= true,
                (Some(b' ' | b'\t' | b'\r' | b'\n'), _) | (Some(b','), true) => {}
                (Some(0), _) => return Err(make_encoding_error(&self.path, self.line_number)),
                (Some(_), _) => return Err(self.make_error(0, "expected an object")),
                (None, true) => return Err(self.make_error(0, "the array is never closed")),
                (None, false) => return Ok(false),
            }
        }
    }

    /// Copies an object whose opening brace has been read.
    fn read_members(&mut self) -> Result<()> {
        self.bytes.clear();
        self.bytes.push(b'{');
        let mut depth = 1;
        let mut token_start = 1;
        while depth > 0 {
            let byte = self.read_object_byte()?;
            if byte.is_ascii_alphanumeric() || b"+-.".contains(&byte) {
                self.bytes.push(byte);
                continue;
            }
            self.repair_token(token_start);
            self.bytes.push(byte);
            match byte {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                b'"' => self.read_string()?,
                _ => {}
            }
            token_start = self.bytes.len();
        }
        Ok(())
    }

    fn read_object_byte(&mut self) -> Result<u8> {
        if self.bytes.len() > MAX_ROW_BYTES {
            return Err(Error::row(
                &self.path,
                self.start_line_number,
                ROW_TOO_LONG_MESSAGE,
            ));
        }
        self.read_byte()?
            .ok_or_else(|| self.make_error(0, "the object is never closed"))
    }

    /// Copies a string whose opening quote has been read.
    fn read_string(&mut self) -> Result<()> {
        let mut unicode_escapes = Vec::new();
        let mut is_escaped = false;
        loop {
            let byte = self.read_object_byte()?;
            self.bytes.push(byte);
            match (byte, is_escaped) {
                (b'\n', _) => return Err(self.make_error(0, "a string is never closed")),
                (b'"', false) => break,
                (b'u', true) => unicode_escapes.push(self.bytes.len()),
                _ => {}
            }
            is_escaped = !is_escaped && byte == b'\\';
        }
        let mut starts = unicode_escapes.into_iter().peekable();
        while let Some(start) = starts.next() {
            let parse_unit = |start: usize| {
                u16::from_str_radix(str::from_utf8(self.bytes.get(start..start + 4)?).ok()?, 16)
                    .ok()
            };
            let is_low_half = |&next: &usize| {
                next == start + 6 && matches!(parse_unit(next), Some(0xdc00..=0xdfff))
            };
            match parse_unit(start) {
                Some(0xd800..=0xdbff) if starts.next_if(is_low_half).is_some() => {}
                Some(unit @ 0xd800..=0xdfff) => {
                    self.repairs
                        .add_change(self.line_number, &format!("U+{unit:X}"), "U+FFFD");
                    self.bytes[start..start + 4].copy_from_slice(b"fffd");
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The token is the end of `bytes`, from `start` on.
    fn repair_token(&mut self, start: usize) {
        let token = &self.bytes[start..];
        let magnitude = token.strip_prefix(b"-").unwrap_or(token);
        if matches!(magnitude, b"NaN" | b"Infinity") {
            self.repairs
                .add_change(self.line_number, &String::from_utf8_lossy(token), "missing");
            self.bytes.splice(start.., *b"null");
        } else if token.len() >= MIN_LONG_INTEGER_LENGTH && magnitude.iter().all(u8::is_ascii_digit)
        {
            self.bytes.insert(start, b'"');
            self.bytes.push(b'"');
        }
    }

    pub fn decode_object(&self) -> Result<&str> {
        str::from_utf8(&self.bytes)
            .map_err(|_| make_encoding_error(&self.path, self.start_line_number))
    }

    /// An error `line_offset` lines below the start of the current object.
    pub fn make_error(&self, line_offset: usize, cause: &str) -> Error {
        let cause = format!(
            "{cause}; the file must have one JSON object on each line, or an array of objects"
        );
        Error::row(
            &self.path,
            self.start_line_number + line_offset as u64,
            cause,
        )
    }
}
