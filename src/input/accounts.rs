//! Builds a network's account table from its accounts file or, without one, from the ids in its
//! edges and posts.

use std::path::Path;

use foldhash::HashMap;

use super::dialect::Dialect;
use super::interner::Interner;
use super::normalization::normalize_column;
use super::report::{FileReport, SkipReason, ValueCounter};
use super::schema::{ColumnRole, TableKind};
use super::table::{TableReader, strip_float_suffix};
use crate::network::{Column, is_handle_column, is_placeholder_word};
use crate::util::arrays::StringArray;
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::text::format_count;

const TOTALS_ROW_LABELS: [&str; 4] = ["Total", "TOTAL", "Totals", "Grand Total"];

#[derive(Default)]
pub struct AccountTableBuilder {
    pub ids: Interner,
    pub columns: Vec<Column>,
    /// Whether an accounts file has defined all accounts, so that other files cannot add any.
    is_complete: bool,
    /// The ids of the current file that name an account only with `.0` added or removed.
    float_ids: ValueCounter,
    /// Whether any file had such an id.
    has_float_ids: bool,
    /// Whether any account's id ends in `.0`.
    has_float_suffix: bool,
}

/// Returns the indices of the named columns. The id column counts only if it contains handles.
pub fn find_profile_columns(header: &[String], id_column: usize) -> Vec<usize> {
    (0..header.len())
        .filter(|&index| {
            !header[index].is_empty() && (index != id_column || is_handle_column(&header[index]))
        })
        .collect()
}

impl AccountTableBuilder {
    pub fn read_accounts(
        path: &Path,
        dialect: &Dialect,
        progress: &Progress,
    ) -> Result<(Self, FileReport)> {
        let mut table = TableReader::open(path, TableKind::Accounts, dialect, &|_| false)?;
        let id_column = table.require_column(ColumnRole::Id)?;
        let profile_columns = find_profile_columns(table.header(), id_column);
        let mut columns: Vec<Column> = profile_columns
            .iter()
            .map(|&index| Column {
                name: table.header()[index].clone(),
                values: StringArray::default(),
            })
            .collect();
        let mut ids = Interner::default();
        let mut line_numbers = Vec::new();
        while table.read_row()? {
            progress.check_cancelled()?;
            if is_totals_row(&table, id_column) {
                table.record_skipped_row(SkipReason::TotalsRow, 0);
                continue;
            }
            // A listed account may be named `NA` or `none`, but not `N/A` or `[deleted]`.
            let id = table.get_field(id_column);
            if is_placeholder_word(id) && !id.chars().all(char::is_alphabetic) {
                table.record_skipped_row(SkipReason::PlaceholderId, id_column);
                continue;
            }
            let account = ids.intern(table.get_id(id_column)?) as usize;
            let fields = profile_columns.iter().map(|&index| table.get_field(index));
            let mut cells = columns.iter_mut().zip(fields);
            if account == line_numbers.len() {
                line_numbers.push(table.line_number());
                cells.for_each(|(column, field)| column.values.push(field));
            } else if let Some((column, _)) =
                cells.find(|(column, field)| column.values.get(account) != *field)
            {
                return Err(table.make_error(format!(
                    "id {:?} is also on line {}, with a different `{}`; keep one of the two rows",
                    table.get_field(id_column),
                    line_numbers[account],
                    column.name
                )));
            } else {
                table.record_skipped_row(SkipReason::Duplicate, id_column);
            }
        }
        for column in &mut columns {
            let notices = normalize_column(column, &line_numbers, &table).map_err(|ambiguous| {
                let cause = format!("in `{}`, {ambiguous}", column.name);
                table.make_error_at(ambiguous.line_number, cause)
            })?;
            notices
                .into_iter()
                .for_each(|notice| table.add_notice(notice));
        }
        if let Some(index) = find_last_unnamed_column(table.header()) {
            table.add_notice(format!("column {} has no name, and is ignored", index + 1));
        }
        let has_float_suffix = ids
            .strings
            .iter()
            .any(|id| strip_float_suffix(id).is_some());
        let builder = Self {
            has_float_suffix,
            ids,
            columns,
            is_complete: true,
            ..Self::default()
        };
        Ok((builder, table.finish()?))
    }

    pub fn contains_id(&self, id: &str) -> bool {
        self.ids.find_index(id).is_some()
    }

    /// Returns the account indices for the ids in `id_columns` of the current row. An unknown id
    /// adds an account unless there was an accounts file, in which case the row is recorded as
    /// skipped and the result is `None`.
    pub fn resolve_accounts<const N: usize>(
        &mut self,
        table: &mut TableReader,
        id_columns: [usize; N],
    ) -> Result<Option<[u32; N]>> {
        let mut accounts = [0; N];
        for (account, column) in accounts.iter_mut().zip(id_columns) {
            *account = match self.ids.find_index(table.get_field(column)) {
                Some(index) => index,
                None if let Some(index) = self.find_float_variant(table.get_field(column)) => {
                    self.float_ids
                        .add_value(table.line_number(), table.get_field(column));
                    self.has_float_ids = true;
                    index
                }
                None if is_placeholder_word(table.get_field(column)) => {
                    table.record_skipped_row(SkipReason::PlaceholderId, column);
                    return Ok(None);
                }
                None if !self.is_complete => {
                    let id = table.get_id(column)?;
                    self.has_float_suffix |= strip_float_suffix(id).is_some();
                    self.ids.intern(id)
                }
                None => {
                    // An invalid id is an error, not an unknown account.
                    table.get_id(column)?;
                    table.record_skipped_row(SkipReason::UnknownAccount, column);
                    return Ok(None);
                }
            };
        }
        Ok(Some(accounts))
    }

    fn find_float_variant(&self, id: &str) -> Option<u32> {
        match strip_float_suffix(id) {
            Some(integer) => self.ids.find_index(integer),
            None if self.has_float_suffix => {
                let float = format!("{id}.0");
                strip_float_suffix(&float).and_then(|_| self.ids.find_index(&float))
            }
            None => None,
        }
    }

    pub fn report_float_ids(&mut self, table: &mut TableReader) {
        let counter = std::mem::take(&mut self.float_ids);
        table.add_notice(counter.format_notice("id", "matched with or without `.0`"));
    }

    /// Whether there is an accounts file.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// The final ids. Without an accounts file, integers that are also written as floats lose the `.0`.
    pub fn into_ids(self) -> StringArray {
        match self.has_float_ids && !self.is_complete {
            true => self
                .ids
                .strings
                .iter()
                .map(|id| strip_float_suffix(id).unwrap_or(id))
                .collect(),
            false => self.ids.strings,
        }
    }

    /// Without an accounts file, ids that differ only in letter case may be spellings of one account.
    pub fn format_case_variant_notice(&self) -> Option<String> {
        let ids = &self.ids.strings;
        if self.is_complete || !ids.iter().any(|id| id.contains(char::is_uppercase)) {
            return None;
        }
        let mut first_spellings = HashMap::default();
        let mut variants = ids.iter().filter_map(|id| {
            let first = *first_spellings.entry(id.to_lowercase()).or_insert(id);
            (first != id).then_some((first, id))
        });
        let (first, second) = variants.next()?;
        Some(format!(
            "warning: {} that differ from another only in letter case, such as {first:?} and {second:?}, \
            read as separate accounts; if they are the same, write them alike",
            format_count(1 + variants.count(), "id")
        ))
    }
}

/// Ignores trailing unnamed columns, which spreadsheets add as padding.
fn find_last_unnamed_column(header: &[String]) -> Option<usize> {
    let last_named = header.iter().rposition(|name| !name.is_empty())?;
    header[..last_named].iter().rposition(String::is_empty)
}

/// Whether the current row is a label such as `Total`, followed by fields without letters, and no id.
fn is_totals_row(table: &TableReader, id_column: usize) -> bool {
    let column_count = table.header().len();
    TOTALS_ROW_LABELS.contains(&table.get_field(0))
        && column_count > 1
        && (id_column == 0 || table.get_field(id_column).is_empty())
        && (1..column_count).all(|column| !table.get_field(column).contains(char::is_alphabetic))
}
