//! Import diagnostics: how many rows of a file were read, and why some were skipped.

use std::fmt;
use std::path::{Path, PathBuf};

use super::schema::ColumnRole;
use crate::util::text::{format_count, format_integer, sanitize_text};

const MAX_EXAMPLE_CHARS: usize = 80;

/// Why a row was dropped or merged into another.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum SkipReason {
    #[strum(to_string = "merged: duplicate of an earlier row")]
    Duplicate,
    #[strum(to_string = "dropped: edge from an account to itself")]
    SelfLoop,
    #[strum(to_string = "dropped: unknown account id")]
    UnknownAccount,
    #[strum(to_string = "dropped: a placeholder for an id")]
    PlaceholderId,
    #[strum(to_string = "dropped: no text")]
    EmptyText,
    #[strum(to_string = "dropped: a prediction without a decision")]
    UndecidedPrediction,
    #[strum(to_string = "dropped: duplicate of the header")]
    RepeatedHeader,
    #[strum(to_string = "dropped: a row of totals")]
    TotalsRow,
}

/// The first row with some problem, identified by its line and one of its values.
#[derive(Debug)]
pub struct RowExample {
    pub line_number: u64,
    pub value: String,
}

impl RowExample {
    pub fn new(line_number: u64, value: &str) -> Self {
        Self {
            line_number,
            value: value.chars().take(MAX_EXAMPLE_CHARS).collect(),
        }
    }
}

impl fmt::Display for RowExample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "first on line {}: {:?}", self.line_number, self.value)
    }
}

/// Counts the values that were read in some way, and keeps the first as an example.
#[derive(Default)]
pub struct ValueCounter {
    count: usize,
    first: Option<String>,
}

impl ValueCounter {
    pub fn add_value(&mut self, line_number: u64, value: &str) {
        self.add_example(|| RowExample::new(line_number, value).to_string());
    }

    pub fn add_change(&mut self, line_number: u64, value: &str, new_value: &str) {
        self.add_example(|| {
            format!(
                "{} as {new_value:.MAX_EXAMPLE_CHARS$}",
                RowExample::new(line_number, value)
            )
        });
    }

    fn add_example(&mut self, format_example: impl FnOnce() -> String) {
        self.count += 1;
        self.first.get_or_insert_with(format_example);
    }

    /// For example, `2 dates converted (first on line 3: …)`. `None` if nothing was counted.
    pub fn format_notice(&self, noun: &str, predicate: &str) -> Option<String> {
        let example = self.first.as_ref()?;
        Some(format!(
            "{} {predicate} ({example})",
            format_count(self.count, noun)
        ))
    }
}

/// A date or number with two interpretations, in a column that does not determine which is right.
#[derive(Debug, thiserror::Error)]
#[error("{text:?} {explanation}")]
pub struct AmbiguousValue {
    pub line_number: u64,
    pub text: String,
    pub explanation: &'static str,
}

#[derive(Debug)]
struct SkippedRows {
    reason: SkipReason,
    row_count: usize,
    example: Option<RowExample>,
}

#[derive(Debug)]
pub struct FileReport {
    path: PathBuf,
    /// Non-blank rows after the header, including the skipped ones.
    pub(super) row_count: usize,
    skipped_rows: Vec<SkippedRows>,
    /// The name of the column that was read for each role.
    pub column_roles: Vec<(ColumnRole, String)>,
    /// Messages about how the file was interpreted.
    pub(super) notices: Vec<String>,
}

impl FileReport {
    pub(super) fn new(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            row_count: 0,
            skipped_rows: Vec::new(),
            column_roles: Vec::new(),
            notices: Vec::new(),
        }
    }

    /// `make_example` is called only for the first rows that are skipped for `reason`.
    pub(super) fn record_skipped_rows(
        &mut self,
        reason: SkipReason,
        row_count: usize,
        make_example: impl FnOnce() -> Option<RowExample>,
    ) {
        let mut groups = self.skipped_rows.iter_mut();
        match groups.find(|group| group.reason == reason) {
            Some(group) => group.row_count += row_count,
            None if row_count == 0 => {}
            None => self.skipped_rows.push(SkippedRows {
                reason,
                row_count,
                example: make_example(),
            }),
        }
    }

    /// Returns the first row if every row was skipped for `reason`.
    pub(super) fn find_example_if_all_skipped(&self, reason: SkipReason) -> Option<&RowExample> {
        self.skipped_rows
            .iter()
            .find(|group| group.reason == reason && group.row_count == self.row_count)?
            .example
            .as_ref()
    }

    pub(super) fn has_skipped_rows(&self, reason: SkipReason) -> bool {
        self.skipped_rows.iter().any(|group| group.reason == reason)
    }

    fn count_kept_rows(&self) -> usize {
        let skipped_count: usize = self.skipped_rows.iter().map(|group| group.row_count).sum();
        self.row_count - skipped_count
    }
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: {} read, {} kept",
            sanitize_text(&self.path.to_string_lossy()),
            format_count(self.row_count, "row"),
            format_integer(self.count_kept_rows())
        )?;
        for group in &self.skipped_rows {
            let row_count = format_integer(group.row_count);
            write!(f, "\n  {row_count} {}", group.reason)?;
            if let Some(example) = &group.example {
                write!(f, " ({example})")?;
            }
        }
        for (role, column_name) in &self.column_roles {
            if role.name() != column_name {
                write!(f, "\n  {column_name:?} is read as `{}`", role.name())?;
            }
        }
        self.notices
            .iter()
            .try_for_each(|notice| write!(f, "\n  {}", sanitize_text(notice)))
    }
}
