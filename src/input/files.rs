//! Locates the files that contain a network's accounts, edges and posts.

use std::path::{Path, PathBuf};

use super::dialect::Dialect;
use super::formats::{FileFormat, detect_format, get_file_stem, read_sheet_names};
use super::schema::TableKind;
use super::table::TableReader;
use crate::util::error::{Error, InFile, Result};

/// The files of the accounts, edges and posts, in the order of `TableKind::NETWORK_TABLES`.
type TablePaths = [Option<PathBuf>; 3];

#[derive(Clone, Debug, Default)]
pub struct NetworkFiles {
    /// A directory, or a single file that contains the network.
    pub network_path: Option<PathBuf>,
    /// Explicit files for the accounts, edges and posts. Each overrides that table of the network.
    pub table_paths: [Option<PathBuf>; 3],
}

impl From<PathBuf> for NetworkFiles {
    fn from(path: PathBuf) -> Self {
        Self {
            network_path: Some(path),
            ..Self::default()
        }
    }
}

impl NetworkFiles {
    pub fn is_empty(&self) -> bool {
        self.iter_paths().next().is_none()
    }

    fn iter_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.network_path
            .iter()
            .chain(self.table_paths.iter().flatten())
    }

    /// Names the network after its directory or its first file. A file with a standard name, such
    /// as `edges.csv`, gives the name of its parent directory.
    pub(super) fn derive_network_name(&self) -> Option<String> {
        let path = self.iter_paths().next()?.canonicalize().ok()?;
        let stem = get_file_stem(&path);
        let is_table_name = TableKind::NETWORK_TABLES
            .iter()
            .any(|kind| kind.matches_name(&stem));
        let directory = if path.is_dir() {
            &path
        } else if is_table_name {
            path.parent()?
        } else {
            return Some(stem);
        };
        Some(directory.file_name()?.to_string_lossy().into())
    }

    pub(super) fn locate_tables(&self, dialect: &Dialect) -> Result<TablePaths> {
        let mut table_paths = match &self.network_path {
            Some(path) if path.is_dir() => locate_in_directory(path, &self.table_paths, dialect)?,
            Some(path) => locate_in_file(path, dialect)?,
            None => TablePaths::default(),
        };
        for (table_path, explicit_path) in table_paths.iter_mut().zip(&self.table_paths) {
            if explicit_path.is_some() {
                table_path.clone_from(explicit_path);
            }
        }
        Ok(table_paths)
    }

    /// The files in the network's directory that are none of `table_paths`. Fails if one is named for a
    /// table that has no file, since the network would then lack that table.
    pub(super) fn list_unread_paths(&self, table_paths: &TablePaths) -> Result<Vec<PathBuf>> {
        let Some(directory) = self.network_path.as_ref().filter(|path| path.is_dir()) else {
            return Ok(Vec::new());
        };
        let read_paths = Vec::from_iter(
            table_paths
                .iter()
                .flatten()
                .flat_map(|path| path.canonicalize()),
        );
        let mut paths = list_visible_files(directory)?;
        paths.retain(|path| {
            !path
                .canonicalize()
                .is_ok_and(|path| read_paths.contains(&path))
        });
        paths.reverse();
        for (kind, table_path) in TableKind::NETWORK_TABLES.into_iter().zip(table_paths) {
            let is_missed = |path: &&PathBuf| {
                table_path.is_none() && path.is_file() && kind.matches_name(&get_file_stem(path))
            };
            if let Some(path) = paths.iter().find(is_missed) {
                let cause = "this format cannot be read; convert it to CSV, JSON, Excel or GraphML, or move it away";
                return Err(Error::file(path, cause));
            }
        }
        Ok(paths)
    }
}

fn locate_in_directory(
    directory: &Path,
    explicit_paths: &TablePaths,
    dialect: &Dialect,
) -> Result<TablePaths> {
    let mut files = list_visible_files(directory)?;
    files.retain(|file| detect_format(file).is_some());
    let mut table_paths = explicit_paths.clone();
    for (kind, table_path) in TableKind::NETWORK_TABLES.into_iter().zip(&mut table_paths) {
        if table_path.is_none() {
            *table_path = select_table_file(directory, &files, kind)?.cloned();
        }
    }
    let graphml_files: Vec<&PathBuf> = files
        .iter()
        .filter(|file| detect_format(file) == Some(FileFormat::GraphMl))
        .collect();
    match (&table_paths, &files[..], &graphml_files[..]) {
        ([None, None, posts_path], _, &[graphml_file]) => Ok([
            Some(graphml_file.clone()),
            Some(graphml_file.clone()),
            posts_path.clone(),
        ]),
        ([None, None, None], [only_file], _) => locate_in_file(only_file, dialect),
        ([None, None, None], ..) => Err(Error::file(
            directory,
            "a network needs at least one of accounts.csv, edges.csv and posts.csv, \
            or the same names in another supported format",
        )),
        _ => Ok(table_paths),
    }
}

/// In descending order.
fn list_visible_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = directory
        .read_dir()
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.in_file(directory)?;
    // Excel's lock files start with `~`, and macOS metadata files with `.`.
    files.retain(|file| {
        !file
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .starts_with(['~', '.'])
    });
    files.sort_by(|left, right| right.cmp(left));
    Ok(files)
}

/// Selects the file that is named for `kind`. The canonical name, such as `edges.csv`, takes
/// precedence. Matching is case-insensitive, so that the result is the same on every file system.
fn select_table_file<'a>(
    directory: &Path,
    files: &'a [PathBuf],
    kind: TableKind,
) -> Result<Option<&'a PathBuf>> {
    let candidates: Vec<&PathBuf> = files
        .iter()
        .filter(|file| kind.matches_name(&get_file_stem(file)))
        .collect();
    let canonical_name = format!("{}.csv", kind.name());
    let canonical_file = candidates.iter().find(|file| {
        file.file_name()
            .is_some_and(|name| name.eq_ignore_ascii_case(&canonical_name))
    });
    if let (None, [first, second, ..]) = (canonical_file, &candidates[..]) {
        let cause = format!(
            "both {} and {} could contain the {}; remove one, or specify each file separately",
            second.display(),
            first.display(),
            kind.name()
        );
        return Err(Error::file(directory, cause));
    }
    Ok(canonical_file.or(candidates.first()).copied())
}

/// Determines which tables a single file contains. GraphML contains accounts and edges. Otherwise
/// the file name and the sheet names decide, and if none is a table name, the header does.
fn locate_in_file(path: &Path, dialect: &Dialect) -> Result<TablePaths> {
    let names = match detect_format(path) {
        Some(FileFormat::GraphMl) => vec!["accounts".into(), "edges".into()],
        Some(FileFormat::Workbook) => read_sheet_names(path)?
            .iter()
            .map(|name| name.trim().to_lowercase())
            .chain([get_file_stem(path)])
            .collect(),
        _ => vec![get_file_stem(path)],
    };
    let mut kinds: Vec<TableKind> = TableKind::NETWORK_TABLES
        .into_iter()
        .filter(|kind| names.iter().any(|name| kind.matches_name(name)))
        .collect();
    if kinds.is_empty() {
        kinds.push(infer_table_kind(path, dialect)?);
    }
    Ok(TableKind::NETWORK_TABLES.map(|kind| kinds.contains(&kind).then(|| path.to_owned())))
}

/// Infers the kind of table from its header. The default is accounts.
fn infer_table_kind(path: &Path, dialect: &Dialect) -> Result<TableKind> {
    if !path.metadata().in_file(path)?.is_file() {
        let cause = "a pipe can be read only once; \
            specify its contents with an option such as --source-edges";
        return Err(Error::file(path, cause));
    }
    // Each attempt is (the kind to open the file as, the kind that its header must match).
    // Opened as edges, any table with digits in its first row is a headerless edge list, so that
    // attempt is last. Opened as anchors, only an explicit header of edges matches.
    let attempts = [
        (TableKind::Anchors, TableKind::Edges),
        (TableKind::Posts, TableKind::Posts),
        (TableKind::Accounts, TableKind::Accounts),
        (TableKind::Edges, TableKind::Edges),
    ];
    let matching_attempt = attempts.into_iter().find(|&(open_as, kind)| {
        TableReader::open(path, open_as, dialect, &|_| false)
            .is_ok_and(|table| kind.matches_header(table.header(), true, dialect))
    });
    Ok(matching_attempt.map_or(TableKind::Accounts, |(_, kind)| kind))
}
