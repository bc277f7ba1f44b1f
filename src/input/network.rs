//! Assembles a network from its accounts, edges and posts files.

use std::path::PathBuf;

use super::accounts::AccountTableBuilder;
use super::derived_columns::add_derived_columns;
use super::dialect::Dialect;
use super::edges::read_edges;
use super::files::NetworkFiles;
use super::mentions::Mentions;
use super::posts::read_posts;
use super::report::FileReport;
use crate::network::{Account, Graph, Network, PostWriter};
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;
use crate::util::text::format_count;

pub struct ImportedNetwork<A: 'static> {
    pub network: Network<A>,
    /// One for each table.
    pub file_reports: Vec<FileReport>,
    /// The other files in the network's directory.
    pub unread_paths: Vec<PathBuf>,
    pub has_edges_file: bool,
}

/// Posts are streamed to `post_writer`.
pub fn read_network<A: Account>(
    files: &NetworkFiles,
    dialect: &Dialect,
    mut post_writer: PostWriter,
    progress: &Progress,
) -> Result<ImportedNetwork<A>> {
    let table_paths = files.locate_tables(dialect)?;
    let unread_paths = files.list_unread_paths(&table_paths)?;
    let [accounts_path, edges_path, posts_path] = table_paths;
    let has_edges_file = edges_path.is_some();
    let mut accounts = AccountTableBuilder::default();
    let mut edges = Vec::new();
    let mut edge_types = Vec::new();
    let mut reports = Vec::new();
    // The two networks are read in parallel, and only the source network reports progress.
    let report_progress = |table_name: &str, fraction: f64| {
        if A::SIDE == "source" {
            progress.report_step(format!("reading {table_name}"), fraction)
        } else {
            Ok(())
        }
    };
    if let Some(path) = &accounts_path {
        report_progress("accounts", 0.0)?;
        let report;
        (accounts, report) = AccountTableBuilder::read_accounts(path, dialect, progress)?;
        reports.push(report);
    }
    if let Some(path) = &edges_path {
        report_progress("edges", 0.1)?;
        let report;
        (edges, edge_types, report) = read_edges(path, &mut accounts, dialect, progress)?;
        reports.push(report);
    }
    let mut mentions = Mentions::default();
    if let Some(path) = &posts_path {
        report_progress("posts", 0.35)?;
        let report = read_posts(
            path,
            &mut accounts,
            &mut post_writer,
            &mut mentions,
            dialect,
            progress,
        )?;
        reports.push(report);
    }
    let account_count = accounts.ids.strings.row_count();
    if account_count == 0
        && let Some(path) = accounts_path.or(edges_path).or(posts_path)
    {
        return Err(Error::file(&path, "the network has no accounts"));
    }
    add_derived_columns(&accounts.ids.strings, &mut accounts.columns);
    if let mention_count @ 1.. = mentions.add_edges(&accounts, &mut edges, &mut edge_types)
        && let Some(posts_report) = reports.last_mut()
    {
        let edges = format_count(mention_count, "edge");
        posts_report
            .notices
            .push(format!("{edges} added for mentions of other accounts"));
    }
    if let Some(report) = reports.first_mut() {
        report.notices.extend(accounts.format_case_variant_notice());
    }
    let columns = std::mem::take(&mut accounts.columns);
    let network = Network::new(
        files.derive_network_name().unwrap_or(A::SIDE.into()),
        accounts.into_ids(),
        columns,
        Graph::new(account_count, edges, edge_types),
        post_writer.finish(account_count, progress)?,
    );
    Ok(ImportedNetwork {
        network,
        file_reports: reports,
        unread_paths,
        has_edges_file,
    })
}
