//! Reads the first rows of the files that an import would read.

use std::path::Path;

use super::accounts::find_profile_columns;
use super::derived_columns::add_derived_columns;
use super::dialect::Dialect;
use super::files::NetworkFiles;
use super::formats::{FileFormat, detect_format};
use super::normalization::normalize_column;
use super::schema::{ColumnRole, TableKind};
use super::table::TableReader;
use crate::network::Column;
use crate::util::error::Result;

const MAX_PREVIEW_ROWS: usize = 3;
/// The rows from which the types of the profile columns are inferred.
const MAX_SAMPLE_ROWS: usize = 1000;
/// Previews are read while the user types a path, so large files are previewed only if streamed.
const MAX_UNSTREAMED_FILE_BYTES: u64 = 2 << 20;

pub struct Preview {
    /// The file name, without its directory.
    pub file_name: String,
    /// The header, then the first rows.
    pub rows: Vec<Vec<String>>,
    /// With their first values. Empty unless the table contains accounts.
    pub profile_columns: Vec<Column>,
}

/// Previews each table of the network at `path`, or the anchors file if `is_anchors`. Omits the
/// files that cannot be previewed quickly.
pub fn read_previews(path: &Path, is_anchors: bool) -> Result<Vec<Preview>> {
    if !(path.is_dir() || is_previewable(path)) {
        return Ok(Vec::new());
    }
    let dialect = Dialect::default();
    let tables: Vec<_> = if is_anchors {
        vec![(TableKind::Anchors, Some(path.to_owned()))]
    } else {
        let table_paths = NetworkFiles::from(path.to_owned()).locate_tables(&dialect)?;
        TableKind::NETWORK_TABLES
            .into_iter()
            .zip(table_paths)
            .collect()
    };
    tables
        .into_iter()
        .filter_map(|(kind, path)| Some((kind, path.filter(|path| is_previewable(path))?)))
        .map(|(kind, path)| read_table_preview(&path, kind, &dialect))
        .collect()
}

/// Only regular files qualify: reading a pipe could block, and would consume its rows.
fn is_previewable(path: &Path) -> bool {
    let is_streamed = detect_format(path).is_none_or(FileFormat::is_streamed);
    path.metadata().is_ok_and(|metadata| {
        metadata.is_file() && (is_streamed || metadata.len() <= MAX_UNSTREAMED_FILE_BYTES)
    })
}

fn read_table_preview(path: &Path, kind: TableKind, dialect: &Dialect) -> Result<Preview> {
    let mut table = TableReader::open(path, kind, dialect, &|_| false)?;
    let header = table.header().to_vec();
    let id_column = table
        .find_column(ColumnRole::Id)
        .filter(|_| kind == TableKind::Accounts);
    let mut rows: Vec<Vec<String>> = vec![header.clone()];
    let mut read_row = |rows: &mut Vec<Vec<String>>| -> Result<bool> {
        let has_row = table.read_row()?;
        let fields = (0..header.len()).map(|column| table.get_field(column).into());
        rows.extend(has_row.then(|| fields.collect()));
        Ok(has_row)
    };
    while rows.len() <= MAX_PREVIEW_ROWS && read_row(&mut rows)? {}
    // The import reports an error in a row that is not shown, or in an ambiguous column.
    while id_column.is_some()
        && rows.len() <= MAX_SAMPLE_ROWS
        && read_row(&mut rows).unwrap_or(false)
    {}
    let mut profile_columns = Vec::new();
    if let Some(id_column) = id_column {
        let collect_values = |index: usize| rows[1..].iter().map(|row| &row[index]).collect();
        for index in find_profile_columns(&header, id_column) {
            let mut column = Column {
                name: header[index].clone(),
                values: collect_values(index),
            };
            let _ = normalize_column(&mut column, &vec![0; rows.len()], &table);
            profile_columns.push(column);
        }
        add_derived_columns(&collect_values(id_column), &mut profile_columns);
    }
    rows.truncate(1 + MAX_PREVIEW_ROWS);
    let file_name = path.file_name().unwrap_or_default();
    Ok(Preview {
        file_name: file_name.to_string_lossy().into(),
        rows,
        profile_columns,
    })
}
