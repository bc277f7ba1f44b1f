//! Reads and validates a table of any format, row by row. Errors name the file and the line.

use std::path::{Path, PathBuf};

use csv::StringRecord;

use super::dialect::Dialect;
use super::formats::{self, EMPTY_FILE_MESSAGE, MAX_COLUMNS, RowReader, TextBudget};
use super::report::{FileReport, RowExample, SkipReason};
use super::schema::{ColumnRole, TableKind, normalize_column_names};
use crate::util::error::{Error, Result};

const MAX_ID_BYTES: usize = 2048;
const MAX_QUOTED_HEADER_CHARS: usize = 200;

pub struct TableReader<'a> {
    path: PathBuf,
    pub dialect: &'a Dialect,
    row_reader: Box<dyn RowReader>,
    /// Lowercase column names. An unnamed spreadsheet column has an empty name.
    header: Vec<String>,
    header_line_number: u64,
    row: StringRecord,
    line_number: u64,
    /// Whether the file has a legacy encoding, in which U+FFFD can only come from invalid bytes.
    has_legacy_encoding: bool,
    text_budget: TextBudget,
    report: FileReport,
}

impl<'a> TableReader<'a> {
    /// Opens the file and reads its header. See [`formats::open_row_reader`] for `is_account_id`.
    pub fn open(
        path: &Path,
        kind: TableKind,
        dialect: &'a Dialect,
        is_account_id: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut table = Self {
            path: path.to_owned(),
            dialect,
            row_reader: formats::open_row_reader(path, kind, dialect, is_account_id)?,
            header: Vec::new(),
            header_line_number: 1,
            row: StringRecord::new(),
            line_number: 1,
            has_legacy_encoding: dialect
                .find_encoding(path)
                .is_some_and(|encoding| encoding.output_encoding() != encoding_rs::UTF_8),
            text_budget: TextBudget::new(path),
            report: FileReport::new(path),
        };
        table.read_header()?;
        Ok(table)
    }

    fn read_header(&mut self) -> Result<()> {
        if !self.read_non_blank_row()? {
            return Err(self.make_error_at(1, EMPTY_FILE_MESSAGE));
        }
        if self.row.len() > MAX_COLUMNS {
            let line_number = self.line_number;
            return Err(formats::make_column_limit_error(&self.path, line_number));
        }
        self.header_line_number = self.line_number;
        for name in normalize_column_names(&self.row) {
            if !name.is_empty() && self.header.contains(&name) {
                return Err(self.make_error(format!("two columns are named {name:?}; rename one")));
            }
            self.header.push(name);
        }
        Ok(())
    }

    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// The line on which the current row starts.
    pub fn line_number(&self) -> u64 {
        self.line_number
    }

    pub fn is_semicolon_delimited(&self) -> bool {
        self.row_reader.is_semicolon_delimited()
    }

    pub fn find_named_column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|column| column == name)
    }

    /// Returns the index of the column for `role`, and records its name in the report.
    pub fn find_column(&mut self, role: ColumnRole) -> Option<usize> {
        let index = role.find_column(&self.header, self.dialect)?;
        self.report
            .column_roles
            .push((role, self.header[index].clone()));
        Some(index)
    }

    pub fn require_column(&mut self, role: ColumnRole) -> Result<usize> {
        self.find_column(role).ok_or_else(|| {
            let name = role.name();
            let header = self.header.join(", ");
            let cause = format!(
                "the header needs a column named `{name}`, and has: \
                {header:.MAX_QUOTED_HEADER_CHARS$}; rename one, use `--column {name}=NAME`, \
                or add the header if it is missing"
            );
            self.make_error_at(self.header_line_number, cause)
        })
    }

    /// Advances to the next data row, and returns false at the end of the file.
    pub fn read_row(&mut self) -> Result<bool> {
        while self.read_non_blank_row()? {
            self.report.row_count += 1;
            if !self.is_repeated_header() {
                return self.check_field_count().map(|()| true);
            }
            self.record_skipped_row(SkipReason::RepeatedHeader, 0);
        }
        Ok(false)
    }

    /// Concatenated files repeat their header. With a single column, the row could be data.
    fn is_repeated_header(&self) -> bool {
        self.header.len() != 1
            && self.header.iter().enumerate().all(|(column, name)| {
                let field = self.get_field(column).trim_start_matches('\u{feff}');
                field.eq_ignore_ascii_case(name)
            })
    }

    /// A row may omit trailing unnamed columns, and may have extra fields if they are empty.
    fn check_field_count(&self) -> Result<()> {
        let field_count = self.row.len();
        let column_count = self.header.len();
        let mut omitted_columns = self.header.iter().skip(field_count);
        let hint = if omitted_columns.any(|name| !name.is_empty()) {
            "every column needs a field, even an empty one"
        } else if (column_count..field_count).any(|column| !self.get_field(column).is_empty()) {
            "a field that contains the delimiter needs quotes"
        } else {
            return Ok(());
        };
        Err(self.make_error(format!(
            "expected {column_count} fields as in the header, found {field_count}; {hint}"
        )))
    }

    fn read_non_blank_row(&mut self) -> Result<bool> {
        while let Some(line_number) = self.row_reader.read_row(&mut self.row)? {
            self.line_number = line_number;
            let text = self.row.as_slice();
            self.text_budget
                .consume_bytes(text.len() + self.row.len(), &self.path)?;
            if self.has_legacy_encoding && text.contains(char::REPLACEMENT_CHARACTER) {
                let cause = "the text is not in the encoding that `--encoding` specifies";
                return Err(self.make_error(cause));
            }
            if !text.trim().is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Returns a trimmed field of the current row.
    pub fn get_field(&self, column: usize) -> &str {
        self.row.get(column).unwrap_or_default().trim()
    }

    /// Returns an empty string if `column` is `None`.
    pub fn get_optional_field(&self, column: Option<usize>) -> &str {
        column.map_or("", |column| self.get_field(column))
    }

    /// Returns a field of the current row if it is a valid account id.
    pub fn get_id(&self, column: usize) -> Result<&str> {
        let id = self.get_field(column);
        let problem = if id.is_empty() {
            "is empty; enter an id, or delete the row".into()
        } else if id.len() > MAX_ID_BYTES {
            format!("is longer than the limit of {MAX_ID_BYTES} bytes for an id")
        } else if id.contains(char::is_control) {
            "contains a line break or a control character; remove it".into()
        } else if is_scientific_notation(id) {
            format!(
                "is {id}: a spreadsheet has converted the id to a number and lost digits; \
                export it again, and open the column as text"
            )
        } else {
            return Ok(id);
        };
        Err(self.make_error(format!("`{}` {problem}", self.header[column])))
    }

    /// Makes an error for the current row.
    pub fn make_error(&self, cause: impl ToString) -> Error {
        self.make_error_at(self.line_number, cause)
    }

    pub fn make_error_at(&self, line_number: u64, cause: impl ToString) -> Error {
        Error::row(&self.path, line_number, cause)
    }

    /// Counts the current row as skipped. The report may quote its field in `example_column`.
    pub fn record_skipped_row(&mut self, reason: SkipReason, example_column: usize) {
        let value = self.row.get(example_column).unwrap_or_default();
        self.report.record_skipped_rows(reason, 1, || {
            Some(RowExample::new(self.line_number, value.trim()))
        });
    }

    pub fn add_notice(&mut self, notice: impl Into<Option<String>>) {
        self.report.notices.extend(notice.into());
    }

    /// The named columns that have no role, other than `used_columns`.
    pub fn list_unused_columns(&self, used_columns: &[Option<usize>]) -> Vec<usize> {
        let has_role = |name: &String| {
            self.report
                .column_roles
                .iter()
                .any(|(_, column)| column == name)
        };
        let columns = self.header.iter().enumerate();
        let unused = columns.filter(|&(index, name)| {
            !name.is_empty() && !has_role(name) && !used_columns.contains(&Some(index))
        });
        unused.map(|(index, _)| index).collect()
    }

    pub fn report_unused_columns(&mut self, used_columns: &[Option<usize>]) {
        let columns = self.list_unused_columns(used_columns);
        let names =
            Vec::from_iter(columns.iter().map(|&index| self.header[index].as_str())).join(", ");
        self.add_notice(
            (!columns.is_empty())
                .then(|| format!("columns that are not read: {names:.MAX_QUOTED_HEADER_CHARS$}")),
        );
    }

    pub fn has_skipped_rows(&self, reason: SkipReason) -> bool {
        self.report.has_skipped_rows(reason)
    }

    /// Returns the report. Fails if every row has an unknown account id.
    pub fn finish(mut self) -> Result<FileReport> {
        let report = &self.report;
        if let Some(example) = report.find_example_if_all_skipped(SkipReason::UnknownAccount) {
            let cause = format!(
                "no account has the id {:?}, and no other row matches either; \
                use `--column` to select the column that contains the ids",
                example.value
            );
            return Err(self.make_error_at(example.line_number, cause));
        }
        self.report.notices.extend(self.row_reader.list_notices());
        Ok(self.report)
    }
}

/// `id` without the `.0` that pandas appends to each integer of a column that has a missing value.
pub fn strip_float_suffix(id: &str) -> Option<&str> {
    id.strip_suffix(".0")
        .filter(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether `id` has the form `9.06E+17`, which spreadsheets give to long integers.
fn is_scientific_notation(id: &str) -> bool {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let Some((prefix, exponent)) = id.split_once('+') else {
        return false;
    };
    let has_mantissa = prefix.strip_suffix(['E', 'e']).is_some_and(|mantissa| {
        !mantissa.is_empty() && mantissa.splitn(2, ['.', ',']).all(is_digits)
    });
    has_mantissa && exponent.len() >= 2 && is_digits(exponent)
}
