//! Parses each file format into a header and rows of text.
//!
//! To add a format:
//!
//! 1. Implement [`RowReader`] in a new module here. For a text format, `decoding::open_text`
//!    handles gzip, the encoding and the limits on file size.
//! 2. Add a [`FileFormat`] variant with its extensions. The compiler then requires an arm in
//!    [`FileFormat::is_streamed`] and in [`open_row_reader`].
//!
//! File discovery, column roles, validation and the import report then work for every kind of table.

mod decoding;
mod delimited;
mod edge_list;
mod graphml;
mod json_objects;
mod json_rows;
mod quoting;
mod workbook;
mod workbook_cells;
mod xml_events;

use std::path::Path;

use csv::StringRecord;
use strum::EnumString;

pub use decoding::TextBudget;
pub use workbook::read_sheet_names;

use super::dialect::Dialect;
use super::schema::TableKind;
use crate::util::error::{Error, Result};

const MAX_ROW_BYTES: usize = 16 << 20;
pub const MAX_COLUMNS: usize = 2000;
/// The number of non-blank rows that are searched for a header.
const MAX_HEADER_SEARCH_ROWS: usize = 30;
const ROW_TOO_LONG_MESSAGE: &str =
    "the row is longer than 16 MiB; if the file has several rows, put each on a separate line";
pub const EMPTY_FILE_MESSAGE: &str = "the file is empty: it needs a header row";

/// Formats that would otherwise be misread as delimited text.
const UNSUPPORTED_EXTENSIONS: [&str; 18] = [
    "js", "html", "htm", "xml", "gexf", "gml", "dot", "net", "mtx", "parquet", "sql", "sqlite",
    "db", "zip", "bz2", "xz", "zst", "pdf",
];

pub trait RowReader {
    /// Replaces the contents of `row` with the next row, starting with the header. Returns the
    /// 1-based number of the line on which the row starts, or `None` at the end of the file.
    fn read_row(&mut self, row: &mut StringRecord) -> Result<Option<u64>>;

    /// A semicolon delimiter suggests that numbers have a decimal comma.
    fn is_semicolon_delimited(&self) -> bool {
        false
    }

    /// Messages for the import report about how the file was interpreted.
    fn list_notices(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Parses from a lowercase file extension.
#[derive(Clone, Copy, PartialEq, EnumString)]
pub enum FileFormat {
    #[strum(serialize = "csv", serialize = "tsv", serialize = "tab")]
    #[strum(serialize = "txt", serialize = "edges", serialize = "edgelist")]
    Delimited,
    #[strum(serialize = "jsonl", serialize = "ndjson", serialize = "json")]
    Json,
    /// `xls` and `ods` cannot be read. They are listed so that the error says how to convert them.
    #[strum(serialize = "xlsx", serialize = "xlsm")]
    #[strum(serialize = "xls", serialize = "ods")]
    Workbook,
    #[strum(serialize = "graphml")]
    GraphMl,
}

impl FileFormat {
    /// Whether the first rows are available without reading the whole file.
    pub fn is_streamed(self) -> bool {
        match self {
            Self::Delimited | Self::GraphMl => true,
            Self::Json | Self::Workbook => false,
        }
    }
}

/// Opens a table of the given `kind`. A file with an unknown extension is read as delimited text.
/// `is_account_id` distinguishes the first row of a headerless file from an unrecognized header.
pub fn open_row_reader(
    path: &Path,
    kind: TableKind,
    dialect: &Dialect,
    is_account_id: &dyn Fn(&str) -> bool,
) -> Result<Box<dyn RowReader>> {
    let (_, extension) = split_file_name(path);
    if UNSUPPORTED_EXTENSIONS.contains(&extension.as_str()) {
        let cause =
            format!(".{extension} files cannot be read; convert it to CSV, JSON, Excel or GraphML");
        return Err(Error::file(path, cause));
    }
    Ok(match detect_format(path).unwrap_or(FileFormat::Delimited) {
        FileFormat::Delimited => delimited::open_reader(path, kind, dialect, is_account_id)?,
        FileFormat::Json => Box::new(json_rows::JsonReader::open(path, kind, dialect)?),
        FileFormat::Workbook => Box::new(workbook::SheetReader::open(path, kind, dialect)?),
        FileFormat::GraphMl => Box::new(graphml::GraphMlReader::open(path, kind, dialect)?),
    })
}

/// Detects the format from the extension, ignoring case and a `.gz` suffix.
pub fn detect_format(path: &Path) -> Option<FileFormat> {
    let (_, extension) = split_file_name(path);
    extension.parse().ok()
}

/// Returns the lowercase file name without its extension and `.gz` suffix.
pub fn get_file_stem(path: &Path) -> String {
    let (stem, _) = split_file_name(path);
    stem
}

fn split_file_name(path: &Path) -> (String, String) {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    (stem.into(), extension.into())
}

/// Uses scientific notation from 1e15 up, as spreadsheets do, so that id validation detects a
/// numeric id that has lost digits.
fn format_float(number: f64) -> String {
    if number.abs() < 1e15 {
        number.to_string()
    } else {
        format!("{number:E}").replace('E', "E+")
    }
}

pub fn make_column_limit_error(path: &Path, line_number: u64) -> Error {
    let cause =
        format!("there are more than {MAX_COLUMNS} columns; remove those that are not needed");
    Error::row(path, line_number, cause)
}
