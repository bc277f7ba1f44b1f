//! Validates CSV quoting. The `csv` crate accepts an unclosed quote, and would read all following
//! rows as one field.

use std::io::{self, BufRead, Read};

use super::{MAX_ROW_BYTES, ROW_TOO_LONG_MESSAGE};

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct SyntaxError {
    pub line_number: u64,
    pub cause: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
enum ScanState {
    FieldStart,
    Unquoted,
    Quoted,
    /// After a quote inside a quoted field: either the closing quote or half of an escaped one.
    AfterQuote,
}

/// Converts every line terminator to `\n`, so that the parser's line numbers are exact. Fails with
/// a [`SyntaxError`] on an unclosed quote, or on a row longer than `MAX_ROW_BYTES`.
pub struct QuoteValidator<R> {
    stream: R,
    scanner: Scanner,
}

struct Scanner {
    delimiter: u8,
    /// False if quotes are ordinary characters.
    is_quoting: bool,
    /// The fields that have text after their closing quote.
    malformed_count: usize,
    state: ScanState,
    line_number: u64,
    opening_quote_line_number: u64,
    row_bytes: usize,
    follows_carriage_return: bool,
}

impl<R: BufRead> QuoteValidator<R> {
    /// `line_number` is the line on which `stream` starts.
    pub fn new(stream: R, delimiter: u8, is_quoting: bool, line_number: u64) -> Self {
        let scanner = Scanner {
            delimiter,
            is_quoting,
            malformed_count: 0,
            state: ScanState::FieldStart,
            line_number,
            opening_quote_line_number: line_number,
            row_bytes: 0,
            follows_carriage_return: false,
        };
        Self { stream, scanner }
    }

    /// The number of fields so far that have text after their closing quote.
    pub fn get_malformed_count(&self) -> usize {
        self.scanner.malformed_count
    }
}

impl<R: BufRead> Read for QuoteValidator<R> {
    fn read(&mut self, output: &mut [u8]) -> io::Result<usize> {
        let mut output_length = 0;
        while output_length == 0 && !output.is_empty() {
            let input = self.stream.fill_buf()?;
            if input.is_empty() {
                return self.scanner.finish_last_row(output);
            }
            let input_length = input.len().min(output.len());
            let mut remaining = &input[..input_length];
            while !remaining.is_empty() {
                let run_length =
                    memchr::memchr3(b'"', b'\r', b'\n', remaining).unwrap_or(remaining.len());
                output[output_length..][..run_length].copy_from_slice(&remaining[..run_length]);
                self.scanner.scan_run(&remaining[..run_length])?;
                output_length += run_length;
                let Some(&byte) = remaining.get(run_length) else {
                    break;
                };
                let follows_carriage_return =
                    std::mem::replace(&mut self.scanner.follows_carriage_return, byte == b'\r');
                if !(follows_carriage_return && byte == b'\n') {
                    output[output_length] = if byte == b'\r' { b'\n' } else { byte };
                    self.scanner.scan_byte(output[output_length])?;
                    output_length += 1;
                }
                remaining = &remaining[run_length + 1..];
            }
            self.stream.consume(input_length);
        }
        Ok(output_length)
    }
}

impl Scanner {
    /// Scans a `run` of bytes without quotes or line terminators. Only its first and last bytes
    /// can affect the resulting state.
    fn scan_run(&mut self, run: &[u8]) -> io::Result<()> {
        self.follows_carriage_return &= run.is_empty();
        match *run {
            [] => Ok(()),
            [byte] => self.scan_byte(byte),
            [first, ref middle @ .., last] => {
                self.row_bytes += middle.len();
                self.scan_byte(first).and_then(|()| self.scan_byte(last))
            }
        }
    }

    #[inline]
    fn scan_byte(&mut self, byte: u8) -> io::Result<()> {
        self.state = match (self.state, byte) {
            (ScanState::Quoted, b'"') => ScanState::AfterQuote,
            (ScanState::Quoted, _) | (ScanState::AfterQuote, b'"') => ScanState::Quoted,
            (_, byte) if byte == self.delimiter || byte == b'\n' => ScanState::FieldStart,
            (ScanState::FieldStart, b'"') if self.is_quoting => {
                self.opening_quote_line_number = self.line_number;
                ScanState::Quoted
            }
            // A multi-line field ends in a quote without a delimiter after it, so that quote
            // actually opens a field of a later row.
            (ScanState::AfterQuote, _) if self.opening_quote_line_number < self.line_number => {
                return Err(self.make_unclosed_quote_error());
            }
            (ScanState::AfterQuote, _) => {
                self.malformed_count += 1;
                ScanState::Unquoted
            }
            _ => ScanState::Unquoted,
        };
        self.row_bytes += 1;
        if byte == b'\n' {
            self.line_number += 1;
            if self.state == ScanState::FieldStart {
                self.row_bytes = 0;
            }
        }
        match self.state {
            _ if self.row_bytes <= MAX_ROW_BYTES => Ok(()),
            ScanState::Quoted if self.opening_quote_line_number < self.line_number => {
                Err(self.make_unclosed_quote_error())
            }
            _ => Err(make_syntax_error(self.line_number, ROW_TOO_LONG_MESSAGE)),
        }
    }

    fn finish_last_row(&mut self, output: &mut [u8]) -> io::Result<usize> {
        match self.state {
            ScanState::Quoted => Err(self.make_unclosed_quote_error()),
            _ if self.row_bytes == 0 => Ok(0),
            _ => {
                output[0] = b'\n';
                self.scan_byte(b'\n').map(|()| 1)
            }
        }
    }

    fn make_unclosed_quote_error(&self) -> io::Error {
        let cause = "a quote opens here and is never closed; \
            put the field in quotes and double each quote inside it";
        make_syntax_error(self.opening_quote_line_number, cause)
    }
}

fn make_syntax_error(line_number: u64, cause: &'static str) -> io::Error {
    io::Error::other(SyntaxError { line_number, cause })
}
