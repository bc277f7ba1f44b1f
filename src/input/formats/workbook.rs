//! Reads one sheet of an Excel workbook.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use csv::StringRecord;

use super::decoding::{DecompressionLimiter, compute_decompression_limit, open_file};
use super::workbook_cells::format_cell;
use super::{MAX_COLUMNS, MAX_HEADER_SEARCH_ROWS, RowReader, TextBudget, make_column_limit_error};
use crate::input::Dialect;
use crate::input::report::ValueCounter;
use crate::input::schema::{TableKind, normalize_column_names};
use crate::util::error::{Error, InFile, Result};

type Workbook = Xlsx<BufReader<File>>;
/// A 1-based row number, and the row's fields.
type NumberedRow = (u64, StringRecord);

pub struct SheetReader {
    name: String,
    notices: Vec<String>,
    rows: std::vec::IntoIter<NumberedRow>,
    column_count: usize,
    /// Whether a header with the required columns was found.
    has_header: bool,
}

fn open_workbook(path: &Path) -> Result<Workbook> {
    let make_error = |cause: &dyn std::error::Error| {
        let message = format!(
            "the workbook cannot be read ({cause}); save it as .xlsx without a password, or as CSV"
        );
        Error::file(path, message)
    };
    let (file, file_size) = open_file(path)?;
    let mut archive =
        zip::ZipArchive::new(BufReader::new(file)).map_err(|cause| make_error(&cause))?;
    // The parser loads all strings into memory, so the decompressed size is checked first.
    let mut remaining_bytes = compute_decompression_limit(file_size);
    for index in 0..archive.len() {
        let reader = archive
            .by_index(index)
            .map_err(|cause| make_error(&cause))?;
        let mut limiter = DecompressionLimiter {
            reader,
            remaining_bytes,
        };
        remaining_bytes -= io::copy(&mut limiter, &mut io::sink()).in_file(path)?;
    }
    Xlsx::new(archive.into_inner()).map_err(|cause| make_error(&cause))
}

pub fn read_sheet_names(path: &Path) -> Result<Vec<String>> {
    Ok(list_sheet_names(&open_workbook(path)?, true))
}

/// The visible sheets of cells, or the hidden ones. A chart has its own kind of sheet.
fn list_sheet_names(workbook: &Workbook, is_visible: bool) -> Vec<String> {
    let sheets = workbook.sheets_metadata().iter();
    sheets
        .filter(|sheet| {
            sheet.typ == SheetType::WorkSheet
                && (sheet.visible == SheetVisible::Visible) == is_visible
        })
        .map(|sheet| sheet.name.clone())
        .collect()
}

impl SheetReader {
    /// Opens the visible sheet that is named for `kind`, or else the only one with the required columns.
    pub fn open(path: &Path, kind: TableKind, dialect: &Dialect) -> Result<Self> {
        let mut workbook = open_workbook(path)?;
        let mut sheet_names = list_sheet_names(&workbook, true);
        let mut budget = TextBudget::new(path);
        if let Some(matching_name) = sheet_names
            .iter()
            .find(|name| kind.matches_name(&name.trim().to_lowercase()))
        {
            sheet_names = vec![matching_name.clone()];
        }
        let mut sheets = Vec::new();
        for name in sheet_names {
            let mut notices = vec![format!("from the sheet {name:?}")];
            let hidden_names = list_sheet_names(&workbook, false).into_iter();
            notices.extend(
                hidden_names.map(|hidden| format!("the hidden sheet {hidden:?} is not read")),
            );
            let mut rows = read_sheet_rows(&mut workbook, &name, path, &mut budget, &mut notices)?;
            let is_header = |(index, (_, row)): (usize, &NumberedRow)| {
                kind.matches_header(&normalize_column_names(row), index == 0, dialect)
            };
            let header_index = rows
                .iter()
                .take(MAX_HEADER_SEARCH_ROWS)
                .enumerate()
                .position(is_header);
            rows.drain(..header_index.unwrap_or(0));
            sheets.push(Self {
                name,
                notices,
                column_count: rows.iter().map(|(_, row)| row.len()).max().unwrap_or(0),
                rows: rows.into_iter(),
                has_header: header_index.is_some(),
            });
        }
        sheets.sort_by_key(|sheet| !sheet.has_header);
        if let [first, second, ..] = &sheets[..]
            && second.has_header
        {
            let cause = format!(
                "the sheets {:?} and {:?} both have the required columns; \
                rename the one to import to {:?}",
                first.name,
                second.name,
                kind.name()
            );
            return Err(Error::file(path, cause));
        }
        sheets
            .into_iter()
            .next()
            .ok_or_else(|| Error::file(path, "the workbook has no sheets"))
    }
}

/// Reads the non-empty rows. Cells are streamed, because a dense range could exhaust memory if
/// a single cell has a large row and column index.
fn read_sheet_rows(
    workbook: &mut Workbook,
    sheet_name: &str,
    path: &Path,
    budget: &mut TextBudget,
    notices: &mut Vec<String>,
) -> Result<Vec<NumberedRow>> {
    let is_1904 = workbook.has_1904_epoch();
    let mut cells = workbook.worksheet_cells_reader(sheet_name).in_file(path)?;
    let mut rows: Vec<NumberedRow> = Vec::new();
    let mut errors = ValueCounter::default();
    let mut has_empty_cells = false;
    while let Some((cell, style_id)) = cells.next_cell_with_style_id().in_file(path)? {
        let number_format = cells
            .styles()
            .get(style_id)
            .and_then(|style| style.number_format.as_ref());
        let text = format_cell(
            cell.get_value(),
            number_format.map_or("", |format| &format.format_code),
            is_1904,
        );
        if let DataRef::Error(error) = cell.get_value() {
            errors.add_value(u64::from(cell.get_position().0) + 1, &error.to_string());
        }
        if text.is_empty() {
            has_empty_cells = true;
            continue;
        }
        let (row_index, column_index) = cell.get_position();
        let row_number = u64::from(row_index) + 1;
        let column_index = column_index as usize;
        if column_index >= MAX_COLUMNS {
            return Err(make_column_limit_error(path, row_number));
        }
        if rows.last().is_none_or(|&(number, _)| number != row_number) {
            rows.push((row_number, StringRecord::new()));
        }
        if let Some((_, row)) = rows.last_mut() {
            let padding = column_index.saturating_sub(row.len()) * size_of::<usize>();
            budget.consume_bytes(text.len() + padding, path)?;
            pad_row(row, column_index);
            row.push_field(&text);
        }
    }
    drop(cells);
    notices.extend(errors.format_notice("cell", "with an error, read as empty"));
    if has_empty_cells {
        let predicate = "without a stored value, read as empty; open the workbook in a spreadsheet, and save it";
        notices.extend(
            count_unevaluated_formulas(workbook, sheet_name, path)?
                .format_notice("formula", predicate),
        );
    }
    Ok(rows)
}

fn count_unevaluated_formulas(
    workbook: &mut Workbook,
    sheet_name: &str,
    path: &Path,
) -> Result<ValueCounter> {
    let mut cells = workbook.worksheet_cells_reader(sheet_name).in_file(path)?;
    let mut counter = ValueCounter::default();
    while let Some(cell) = cells.next_cell_with_formula_metadata().in_file(path)? {
        if cell.formula.is_some() && cell.value == DataRef::Empty {
            counter.add_value(
                u64::from(cell.pos.0) + 1,
                &format!("column {}", cell.pos.1 + 1),
            );
        }
    }
    Ok(counter)
}

fn pad_row(row: &mut StringRecord, field_count: usize) {
    row.extend((row.len()..field_count).map(|_| ""));
}

impl RowReader for SheetReader {
    fn read_row(&mut self, row: &mut StringRecord) -> Result<Option<u64>> {
        Ok(self.rows.next().map(|(row_number, fields)| {
            *row = fields;
            pad_row(row, self.column_count);
            row_number
        }))
    }

    fn list_notices(&self) -> Vec<String> {
        self.notices.clone()
    }
}
