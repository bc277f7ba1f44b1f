//! Reads headerless id pairs, as SNAP and networkx write them.

use csv::StringRecord;

use super::RowReader;
use super::decoding::LineReader;
use crate::input::schema::DIRECTION_COLUMN;
use crate::util::error::Result;
use crate::util::text::format_count;

/// In 1973.
const MIN_UNIX_TIME: f64 = 1e8;

pub fn is_comment(line: &str) -> bool {
    line.starts_with(['#', '%'])
}

pub struct EdgeListReader {
    lines: LineReader,
    delimiter: char,
    /// Inferred from the first rows, and returned as the header.
    column_names: &'static [&'static str],
    is_undirected: bool,
    has_returned_header: bool,
    comment_count: usize,
    /// The rows that have more fields than there are columns.
    long_row_count: usize,
}

impl EdgeListReader {
    /// `third_field`, from the first row that has one, determines the optional columns: a Unix time is a
    /// time, another number a weight, a dictionary has a weight and a type, and any other text is a type.
    /// `comments` are the lines above the first row.
    pub fn new(
        lines: LineReader,
        delimiter: u8,
        third_field: Option<&str>,
        comments: &[&[u8]],
    ) -> Self {
        let is_number_start = |c: char| c.is_ascii_digit() || "-.".contains(c);
        let is_unix_time = |field: &str| {
            field
                .parse::<f64>()
                .is_ok_and(|seconds| seconds >= MIN_UNIX_TIME)
        };
        let column_names: &[&str] = match third_field {
            Some(field) if field.starts_with('{') => &["source", "target", "weight", "type"],
            Some(field) if is_unix_time(field) => &["source", "target", "time"],
            Some(field) if field.starts_with(is_number_start) => &["source", "target", "weight"],
            Some(_) => &["source", "target", "type"],
            None => &["source", "target"],
        };
        // The first words of KONECT's and of SNAP's header.
        let marks_undirected =
            |line: &&[u8]| line.starts_with(b"% sym ") || line.starts_with(b"# Undirected graph");
        Self {
            lines,
            delimiter: delimiter.into(),
            column_names,
            is_undirected: comments.iter().any(marks_undirected),
            has_returned_header: false,
            comment_count: comments.len(),
            long_row_count: 0,
        }
    }
}

/// Returns the value after `key` in a Python dictionary such as `{'weight': 2.0, 'type': 'reply'}`,
/// or an empty string. `key` includes its quotes and colon.
fn extract_attribute<'a>(dictionary: &'a str, key: &str) -> &'a str {
    let value = dictionary
        .split_once(key)
        .and_then(|(_, rest)| rest.split([',', '}']).next());
    let value = value.unwrap_or_default().trim();
    // NumPy writes a scalar as `np.float64(2.5)`.
    let scalar = value
        .strip_prefix("np.")
        .and_then(|call| call.split_once('(')?.1.strip_suffix(')'));
    scalar.unwrap_or(value).trim_matches('\'')
}

/// Appends the fields and attributes of `line` to `row`, without any trailing comment.
fn split_line(line: &str, delimiter: char, row: &mut StringRecord) {
    let dictionary_start = [" {", "\t{", ",{"]
        .into_iter()
        .find_map(|prefix| line.find(prefix));
    let (text, dictionary) = line.split_at(dictionary_start.unwrap_or(line.len()));
    let text = text.split(" # ").next().unwrap_or_default();
    row.extend(
        text.split(|c| c == delimiter || (delimiter == ' ' && c == '\t'))
            .filter(|field| delimiter != ' ' || !field.is_empty())
            .map(|field| field.trim_matches('"')),
    );
    if !dictionary.is_empty() {
        row.extend(["'weight':", "'type':"].map(|key| extract_attribute(dictionary, key)));
    }
}

impl RowReader for EdgeListReader {
    fn read_row(&mut self, row: &mut StringRecord) -> Result<Option<u64>> {
        row.clear();
        if !std::mem::replace(&mut self.has_returned_header, true) {
            row.extend(self.column_names);
            row.extend(self.is_undirected.then_some(DIRECTION_COLUMN));
            return Ok(Some(self.lines.line_number + 1));
        }
        while self.lines.read_line()? {
            let line = self.lines.decode_line()?;
            split_line(line, self.delimiter, row);
            // An id may start with `#`, so such a line is data if it has the structure of a row.
            if is_comment(line)
                && (row[0].trim().len() == 1
                    || line[1..].starts_with(' ')
                    || row.len() != self.column_names.len())
            {
                self.comment_count += 1;
                row.clear();
                continue;
            }
            let column_count = self.column_names.len();
            if row.len() > column_count && (column_count > 2 || row[2].parse::<f64>().is_ok()) {
                self.long_row_count += 1;
                row.truncate(column_count);
            } else if row.len() >= 2 {
                row.extend((row.len()..column_count).map(|_| ""));
            }
            if row.len() == column_count {
                row.extend(self.is_undirected.then_some("false"));
            }
            return Ok(Some(self.lines.line_number));
        }
        Ok(None)
    }

    fn list_notices(&self) -> Vec<String> {
        let mut notice = format!("no header, so read as {}", self.column_names.join(", "));
        if self.comment_count > 0 {
            let comments = format_count(self.comment_count, "comment");
            notice += &format!("; {comments} ignored");
        }
        if self.long_row_count > 0 {
            notice += &format!(
                "; further fields ignored in {}",
                format_count(self.long_row_count, "row")
            );
        }
        vec![notice]
    }
}
