//! Reads CSV and other delimited text. The header line is located first, and determines the
//! delimiter.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use csv::StringRecord;

use super::decoding::{LineReader, TextStream, make_encoding_error, open_text};
use super::edge_list::{EdgeListReader, is_comment};
use super::quoting::{QuoteValidator, SyntaxError};
use super::{EMPTY_FILE_MESSAGE, MAX_COLUMNS, MAX_HEADER_SEARCH_ROWS, RowReader};
use crate::input::Dialect;
use crate::input::schema::{TableKind, normalize_column_names};
use crate::util::error::{Error, Result};
use crate::util::text::format_count;

/// Up to this many comment lines do not count toward `MAX_HEADER_SEARCH_ROWS`.
const MAX_LEADING_COMMENT_LINES: usize = 1000;
/// A quoted column name may continue for this many further lines.
const MAX_HEADER_LINE_BREAKS: usize = 20;
/// Of equally frequent delimiters, the last is selected.
const DELIMITERS: [u8; 4] = *b"|\t;,";

struct DelimitedReader {
    path: PathBuf,
    reader: csv::Reader<QuoteValidator<TextStream>>,
    /// The number of lines before the header, including blank ones.
    line_offset: u64,
    /// Whether non-blank lines, such as a title, precede the header.
    has_preamble: bool,
    delimiter: u8,
    is_quoting: bool,
}

/// A line near the start of the file, parsed as if it were the header.
struct HeaderCandidate {
    line_number: u64,
    /// Differs from `line_number` if a quoted field has a line break.
    last_line_number: u64,
    line_bytes: Vec<u8>,
    is_comment: bool,
    delimiter: u8,
    fields: Vec<String>,
}

/// Opens the file as a table with a header, or as a headerless edge list.
pub fn open_reader(
    path: &Path,
    kind: TableKind,
    dialect: &Dialect,
    is_account_id: &dyn Fn(&str) -> bool,
) -> Result<Box<dyn RowReader>> {
    let mut lines = LineReader::new(path, open_text(path, dialect)?);
    let (candidates, header_index) = search_for_header(&mut lines, kind, dialect)?;
    let first_index = header_index
        .or_else(|| find_first_data_line(&candidates))
        .unwrap_or(0);
    let Some(first_line) = candidates.get(first_index) else {
        return Err(Error::row(path, 1, EMPTY_FILE_MESSAGE));
    };
    // The file may be a pipe, so the consumed lines are replayed from memory instead of seeking.
    let consumed_bytes = join_lines(&candidates[first_index..]);
    let stream: TextStream = Box::new(Cursor::new(consumed_bytes).chain(lines.stream));
    let line_offset = first_line.line_number - 1;
    let has_preamble = first_index > 0;
    let delimiter = first_line.delimiter;
    let later_lines = &candidates[first_index + 1..];
    // A name recurs in the first rows of most edge lists, and a column name does not.
    let is_id = |id: &str| {
        let has_id = |line: &HeaderCandidate| {
            line.fields != first_line.fields && line.fields.iter().take(2).any(|field| field == id)
        };
        is_account_id(id) || (kind == TableKind::Edges && later_lines.iter().any(has_id))
    };
    if header_index.is_none() && first_line.is_id_pair(kind, has_preamble, &is_id) {
        let lines = LineReader {
            line_number: line_offset,
            ..LineReader::new(path, stream)
        };
        let comments = Vec::from_iter(
            candidates[..first_index]
                .iter()
                .map(|line| &line.line_bytes[..]),
        );
        let mut rows = candidates[first_index..]
            .iter()
            .filter(|line| !line.is_comment);
        let third_field =
            rows.find_map(|line| line.fields.get(2).filter(|field| !field.starts_with('#')));
        return Ok(Box::new(EdgeListReader::new(
            lines,
            delimiter,
            third_field.map(String::as_str),
            &comments,
        )));
    }
    let is_quoting = delimiter != b'\t' || !has_literal_quotes(path, dialect)?;
    let validator = QuoteValidator::new(stream, delimiter, is_quoting, first_line.line_number);
    Ok(Box::new(DelimitedReader {
        path: path.to_owned(),
        reader: configure_csv_reader(delimiter)
            .quoting(is_quoting)
            .from_reader(validator),
        line_offset,
        has_preamble,
        delimiter,
        is_quoting,
    }))
}

/// Many programs write tab-separated text without quoting. That shows in a quote that CSV does not allow.
/// A pipe cannot be read twice, so its quotes are those of CSV.
fn has_literal_quotes(path: &Path, dialect: &Dialect) -> Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let mut validator = QuoteValidator::new(open_text(path, dialect)?, b'\t', true, 1);
    Ok(io::copy(&mut validator, &mut io::sink()).is_err() || validator.get_malformed_count() > 0)
}

/// The first line that is no comment, or that is a row of a CSV file whose first id starts with `#`.
fn find_first_data_line(lines: &[HeaderCandidate]) -> Option<usize> {
    let is_row = |line: &HeaderCandidate| {
        b",;".contains(&line.delimiter)
            && line
                .fields
                .iter()
                .all(|field| field.len() > 1 && !field.contains(' '))
    };
    lines
        .iter()
        .position(|line| !line.is_comment || is_row(line))
}

/// Returns the lines that the search consumed, and the index of the header among them.
fn search_for_header(
    lines: &mut LineReader,
    kind: TableKind,
    dialect: &Dialect,
) -> Result<(Vec<HeaderCandidate>, Option<usize>)> {
    let mut candidates = Vec::new();
    let mut comment_count = 0;
    let mut header_index = None;
    let mut declared_delimiter = None;
    while candidates.len() < MAX_HEADER_SEARCH_ROWS + comment_count.min(MAX_LEADING_COMMENT_LINES)
        && lines.read_line()?
    {
        let candidate = HeaderCandidate::parse_line(lines, kind, declared_delimiter)?;
        // Excel's first line can name the delimiter.
        if let [b's', b'e', b'p', b'=', delimiter, b'\r' | b'\n', ..] = candidate.line_bytes[..] {
            declared_delimiter = Some(delimiter);
        }
        let index = candidates.len();
        comment_count += usize::from(candidate.is_comment);
        // An edge list may name its columns in a comment, which is not a header.
        let is_edge_list_comment = candidate.is_comment
            && !b",;".contains(&candidate.delimiter)
            && matches!(kind, TableKind::Edges | TableKind::Anchors);
        let column_names = normalize_column_names(candidate.fields.iter().map(String::as_str));
        let is_first_row = index < comment_count.max(1);
        let is_header =
            !is_edge_list_comment && kind.matches_header(&column_names, is_first_row, dialect);
        // A single word may be a title, so the search continues for a better match.
        let is_conclusive = candidate.fields.len() > 1 || candidate.fields == ["id"];
        candidates.push(candidate);
        if is_header && is_conclusive {
            return Ok((candidates, Some(index)));
        } else if is_header {
            header_index.get_or_insert(index);
        }
    }
    Ok((candidates, header_index))
}

/// Concatenates `lines`, restoring the blank lines between them to preserve line numbers.
fn join_lines(lines: &[HeaderCandidate]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut next_line_number = lines.first().map_or(1, |line| line.line_number);
    for line in lines {
        bytes.extend((next_line_number..line.line_number).flat_map(|_| *b"\r\n"));
        bytes.extend(&line.line_bytes);
        next_line_number = line.last_line_number + 1;
    }
    bytes
}

fn configure_csv_reader(delimiter: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter);
    builder
}

/// Selects the most frequent delimiter outside quotes. A line without any is space-delimited if
/// `kind` requires several columns.
fn detect_delimiter(line: &str, kind: TableKind) -> u8 {
    // networkx appends edge attributes in braces, and their commas are not delimiters.
    let line = line.split('{').next().unwrap_or_default();
    let unquoted_bytes = line.split('"').step_by(2).flat_map(str::bytes);
    let count_occurrences = |delimiter: &u8| {
        let bytes = unquoted_bytes.clone();
        bytes.filter(|byte| byte == delimiter).count()
    };
    let default_delimiter = if kind.required_roles().len() > 1 {
        b' '
    } else {
        b','
    };
    DELIMITERS
        .into_iter()
        .max_by_key(count_occurrences)
        .filter(|delimiter| count_occurrences(delimiter) > 0)
        .unwrap_or(default_delimiter)
}

/// Whether `line` has a quote that opens a field, and is not closed.
fn ends_in_quoted_field(line: &[u8]) -> bool {
    let mut is_quoted = false;
    let mut previous = b',';
    for &byte in line {
        is_quoted ^=
            byte == b'"' && (is_quoted || previous == b'"' || DELIMITERS.contains(&previous));
        previous = byte;
    }
    is_quoted
}

impl HeaderCandidate {
    fn parse_line(
        lines: &mut LineReader,
        kind: TableKind,
        declared_delimiter: Option<u8>,
    ) -> Result<Self> {
        let line_number = lines.line_number;
        for _ in 0..MAX_HEADER_LINE_BREAKS {
            if !(ends_in_quoted_field(&lines.line_bytes) && lines.append_line()?) {
                break;
            }
        }
        let line = lines.decode_line()?;
        let delimiter = declared_delimiter.unwrap_or_else(|| detect_delimiter(line, kind));
        let mut record = StringRecord::new();
        configure_csv_reader(delimiter)
            .from_reader(line.as_bytes())
            .read_record(&mut record)
            .map_err(|cause| lines.make_error(cause))?;
        let fields = record
            .iter()
            .map(str::trim)
            .filter(|field| delimiter != b' ' || !field.is_empty())
            .take(MAX_COLUMNS + 1)
            .map(Into::into)
            .collect();
        Ok(Self {
            line_number,
            last_line_number: lines.line_number,
            line_bytes: lines.line_bytes.clone(),
            is_comment: is_comment(line),
            delimiter,
            fields,
        })
    }

    /// Whether the line is the first edge or anchor, as opposed to an unrecognized header.
    fn is_id_pair(
        &self,
        kind: TableKind,
        follows_comments: bool,
        is_account_id: &dyn Fn(&str) -> bool,
    ) -> bool {
        let [source, target, other_fields @ ..] = &self.fields[..] else {
            return false;
        };
        let has_digit = |text: &str| text.contains(|c: char| c.is_ascii_digit());
        // `user1,user2` and `node_1,node_2` are headers, despite their digits.
        let is_numbered_header = source.strip_suffix('1').is_some_and(|stem| {
            stem.len() > 3 && target.strip_suffix('2') == Some(stem) && !has_digit(stem)
        });
        let has_numeric_ids = has_digit(source) && has_digit(target) && !is_numbered_header;
        match kind {
            TableKind::Edges => {
                follows_comments
                    || self.delimiter == b' '
                    || has_numeric_ids
                    || self.is_comment
                    || is_account_id(source)
                    || is_account_id(target)
            }
            TableKind::Anchors => other_fields.is_empty() && is_account_id(source),
            TableKind::Accounts | TableKind::Posts => false,
        }
    }
}

impl RowReader for DelimitedReader {
    fn read_row(&mut self, row: &mut StringRecord) -> Result<Option<u64>> {
        let result = self.reader.read_record(row);
        // The parser's start position includes preceding blank lines, so the row's first line is
        // derived from its last.
        let last_line_number = self.line_offset + self.reader.position().line() - 1;
        match result {
            Ok(has_row) => Ok(has_row.then(|| {
                let newlines = row.as_slice().bytes().filter(|&byte| byte == b'\n');
                last_line_number - newlines.count() as u64
            })),
            Err(error) => Err(match error.kind() {
                csv::ErrorKind::Utf8 { .. } => make_encoding_error(&self.path, last_line_number),
                csv::ErrorKind::Io(io_error) => {
                    match io_error.get_ref().and_then(|inner| inner.downcast_ref()) {
                        Some(SyntaxError { line_number, cause }) => {
                            Error::row(&self.path, *line_number, cause)
                        }
                        None => Error::file(&self.path, io_error),
                    }
                }
                _ => Error::file(&self.path, error),
            }),
        }
    }

    fn is_semicolon_delimited(&self) -> bool {
        self.delimiter == b';'
    }

    fn list_notices(&self) -> Vec<String> {
        let header_line_number = self.line_offset + 1;
        let malformed_count = self.reader.get_ref().get_malformed_count();
        let notices = [
            self.has_preamble.then(|| {
                format!(
                    "the header is on line {header_line_number}; the lines above it are ignored"
                )
            }),
            (!self.is_quoting)
                .then(|| "the fields are not quoted, so quotes are kept as text".into()),
            (malformed_count > 0).then(|| {
                let fields = format_count(malformed_count, "field");
                format!("{fields} with text after the closing quote, read without the quotes")
            }),
        ];
        notices.into_iter().flatten().collect()
    }
}
