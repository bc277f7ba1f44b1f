//! Reads a posts file.

use std::cell::LazyCell;
use std::path::Path;

use super::accounts::AccountTableBuilder;
use super::dates::DateParser;
use super::dialect::{DateOrder, Dialect};
use super::mentions::Mentions;
use super::report::{FileReport, SkipReason, ValueCounter};
use super::schema::{ColumnRole, TableKind};
use super::table::TableReader;
use crate::network::{Column, PostWriter, is_handle_column};
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::text::format_count;

/// Streams the posts to `post_writer`. A time that cannot be parsed is stored unchanged.
pub fn read_posts(
    path: &Path,
    accounts: &mut AccountTableBuilder,
    post_writer: &mut PostWriter,
    mentions: &mut Mentions,
    dialect: &Dialect,
    progress: &Progress,
) -> Result<FileReport> {
    let mut table = TableReader::open(path, TableKind::Posts, dialect, &|_| false)?;
    let account_column = table.require_column(ColumnRole::Account)?;
    let text_column = table.require_column(ColumnRole::Text)?;
    let time_column = table.find_column(ColumnRole::Time);
    let date_parser = DateParser::new(dialect.clock);
    let mut invalid_times = ValueCounter::default();
    let mut converted_times = ValueCounter::default();
    // A chat export has both the id and the name of each author, and no accounts file.
    let is_author_column = |&column: &usize| {
        let name = table.header()[column].as_str();
        !accounts.is_complete() && (is_handle_column(name) || ["author", "user"].contains(&name))
    };
    let author_column = table
        .list_unused_columns(&[])
        .into_iter()
        .find(is_author_column);
    let mut handles: Vec<String> = Vec::new();
    let date_order = LazyCell::new(|| {
        dialect
            .date_order
            .or_else(|| detect_date_order(path, dialect, progress))
    });
    let mut ambiguous_date_count = 0;
    while table.read_row()? {
        progress.check_cancelled()?;
        let Some([account]) = accounts.resolve_accounts(&mut table, [account_column])? else {
            continue;
        };
        if let Some(column) = author_column.filter(|&column| !table.get_field(column).is_empty()) {
            handles.resize(handles.len().max(account as usize + 1), String::new());
            table
                .get_field(column)
                .clone_into(&mut handles[account as usize]);
        }
        let text = table.get_field(text_column);
        if text.is_empty() {
            table.record_skipped_row(SkipReason::EmptyText, account_column);
            continue;
        }
        let raw_time = table.get_optional_field(time_column);
        let get_order = || {
            ambiguous_date_count += usize::from(date_order.is_none());
            *date_order
        };
        let time = date_parser
            .normalize_timestamp(raw_time, get_order)
            .unwrap_or_else(|| {
                invalid_times.add_value(table.line_number(), raw_time);
                raw_time.into()
            });
        if time != raw_time {
            converted_times.add_change(table.line_number(), raw_time, &time);
        }
        mentions.add_post(account, text);
        post_writer.add(account as usize, text, &time)?;
    }
    if let Some(column) = author_column {
        handles.resize(accounts.ids.strings.row_count(), String::new());
        accounts.columns.push(Column {
            name: "handle".into(),
            values: handles.iter().collect(),
        });
        table.add_notice(format!(
            "{:?} is read as the profile column `handle`",
            table.header()[column]
        ));
    }
    table.report_unused_columns(&[author_column]);
    accounts.report_float_ids(&mut table);
    table.add_notice(converted_times.format_notice("time", "converted to UTC"));
    let notice = invalid_times.format_notice("post", "kept with an unrecognized time");
    table.add_notice(notice.map(|notice| notice + "; use a format such as 2024-03-25 13:05"));
    if ambiguous_date_count > 0 {
        table.add_notice(format!(
            "{} kept with a date whose day and month are ambiguous, so only the hour is compared; \
             use --dates dmy or --dates mdy",
            format_count(ambiguous_date_count, "post")
        ));
    }
    table.finish()
}

/// Reads the file again, up to the first date that shows the order. A pipe cannot be read twice. A
/// read error is left for [`read_posts`] to report.
fn detect_date_order(path: &Path, dialect: &Dialect, progress: &Progress) -> Option<DateOrder> {
    let open_table = || TableReader::open(path, TableKind::Posts, dialect, &|_| false).ok();
    let mut table = path.is_file().then(open_table)??;
    let time_column = table.find_column(ColumnRole::Time)?;
    let date_parser = DateParser::new(dialect.clock);
    while table.read_row().ok()? {
        progress.check_cancelled().ok()?;
        if let Some(order) = date_parser.detect_order(table.get_field(time_column)) {
            return Some(order);
        }
    }
    None
}
