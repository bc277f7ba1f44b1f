//! Creating a case from input files, and the report that an import or an update returns.

use std::path::{Path, PathBuf};

use super::append::LogEntryBuilder;
use super::directory::create_case_directory;
use super::import_history::{ImportHistory, NetworkImport};
use super::paths::CasePaths;
use super::{AccountChanges, Case, snapshot};
use crate::decisions::{Log, LogEntry, Origin, Reviewer};
use crate::input::{
    Dialect, FileReport, ImportedNetwork, NetworkFiles, PairingOptions, pair_columns,
    read_decisions, read_network,
};
use crate::network::{
    Account, JOINED_NAME_COLUMN, Labels, Network, NetworkId, Networks, PostWriter, Source, Target,
    ValueType, find_split_name,
};
use crate::util::error::{Result, StorageError};
use crate::util::progress::Progress;

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    pub source: NetworkFiles,
    pub target: NetworkFiles,
    pub dialect: Dialect,
    pub anchors: Option<PathBuf>,
    pub pairing: PairingOptions,
    /// Lets an update remove many accounts, or give existing ids to other people.
    pub allows_drastic_update: bool,
}

#[derive(Debug)]
pub struct ImportReport {
    pub files: Vec<FileReport>,
    /// The files in the networks' directories that were not read.
    pub unread_paths: Vec<PathBuf>,
    /// The source and the target network, as they are now stored.
    pub networks: [NetworkSummary; 2],
    /// Each as `city`, or as `city=town` where the column names differ.
    pub paired_columns: Vec<(String, ValueType)>,
    /// The accounts that the anchors link to more than one account. A person may have several
    /// accounts, but a wrong row in the anchors file has the same effect.
    pub multiply_linked_ids: Vec<String>,
    /// For an update, one item for each network that was replaced.
    pub account_changes: Vec<AccountChanges>,
    /// `None` unless this is an update.
    pub decisions: Option<DecisionSummary>,
}

#[derive(Debug)]
pub struct NetworkSummary {
    pub network: NetworkId,
    pub name: String,
    pub account_count: usize,
    pub edge_count: usize,
    pub post_count: usize,
    pub unpaired_columns: Vec<String>,
}

/// The decisions of a case after an update, which deletes none of them.
#[derive(Debug)]
pub struct DecisionSummary {
    /// Includes the orphaned decisions.
    pub count: usize,
    /// The decisions about an account that is no longer in the networks.
    pub orphaned: Vec<LogEntry>,
    /// The no-match decisions that predate some targets.
    pub reopened_count: usize,
}

impl ImportReport {
    pub(super) fn new(
        files: Vec<FileReport>,
        unread_paths: Vec<PathBuf>,
        networks: &Networks,
    ) -> Self {
        let pairs = &networks.paired_columns;
        Self {
            files,
            unread_paths,
            networks: [
                summarize_network(&networks.source, |index| {
                    pairs.iter().any(|pair| pair.source == index)
                }),
                summarize_network(&networks.target, |index| {
                    pairs.iter().any(|pair| pair.target == index)
                }),
            ],
            paired_columns: Vec::from_iter(
                pairs
                    .iter()
                    .map(|&pair| (networks.format_pair_name(pair), pair.value_type)),
            ),
            multiply_linked_ids: Vec::new(),
            account_changes: Vec::new(),
            decisions: None,
        }
    }
}

impl Case {
    /// `case_directory` must be missing or empty. A failure leaves it so.
    pub fn create(
        case_directory: &Path,
        import: &ImportOptions,
        reviewer: &Reviewer,
        progress: &Progress,
    ) -> Result<ImportReport> {
        create_case_directory(case_directory, |paths| {
            write_case_files(paths, import, reviewer, progress)
        })
    }
}

fn write_case_files(
    paths: &CasePaths,
    import: &ImportOptions,
    reviewer: &Reviewer,
    progress: &Progress,
) -> Result<ImportReport> {
    let (source, target) = rayon::join(
        || import_network(&import.source, &import.dialect, paths, 0, progress),
        || import_network(&import.target, &import.dialect, paths, 0, progress),
    );
    let (source, target) = (source?, target?);
    let imports =
        [source.has_edges_file, target.has_edges_file].map(|has_edges_file| NetworkImport {
            dialect: import.dialect.clone(),
            has_edges_file,
        });
    let mut networks = pair_networks(source.network, target.network, &import.pairing)?;
    let mut report = ImportReport::new(
        source
            .file_reports
            .into_iter()
            .chain(target.file_reports)
            .collect(),
        [source.unread_paths, target.unread_paths].concat(),
        &networks,
    );
    let mut anchors = Vec::new();
    if let Some(path) = &import.anchors {
        let file_report;
        (anchors, file_report) = read_decisions(path, &networks, &import.dialect)?;
        report.files.push(file_report);
        let decisions = anchors.iter().filter(|row| row.action.is_decision());
        let labels = decisions.filter_map(|row| row.to_decision()).collect();
        report.multiply_linked_ids = find_multiply_linked_ids(&networks, &labels);
    }
    check_column_options(&import.dialect, &report.files)?;

    progress.report_step("writing the case", 0.9)?;
    let history = ImportHistory::new(imports, import.anchors.as_deref());
    let file = snapshot::stage_snapshot(&networks, &history, paths, 0, progress)?;
    // A decision that followed a dispute would resolve it.
    anchors.sort_by_key(|row| row.action.is_dispute());
    let builder = LogEntryBuilder::new(&networks, reviewer);
    let entries = (1..).zip(&anchors).map(|(id, row)| {
        let entry = builder.create_imported_entry(row);
        let is_on_behalf =
            entry.merged_by.is_some() || entry.origin == Origin::Review || row.action.is_dispute();
        LogEntry {
            id,
            merged_by: is_on_behalf.then(|| reviewer.name.clone()),
            ..entry
        }
    });
    let network_names = [&networks.source.name, &networks.target.name].map(String::as_str);
    Log::create(&paths.get_log_path(), network_names)?.append(0, |_| Ok(entries.collect()))?;
    progress.check_cancelled()?;
    snapshot::commit_snapshot(file, &mut networks, paths)?;
    Ok(report)
}

pub(super) fn pair_networks(
    mut source: Network<Source>,
    mut target: Network<Target>,
    options: &PairingOptions,
) -> Result<Networks> {
    options.add_requested_ids(&mut source);
    options.add_requested_ids(&mut target);
    Ok(Networks {
        paired_columns: pair_columns([&source.columns, &target.columns], options)?,
        source,
        target,
    })
}

/// Reads one network, and writes its posts to the case's posts file of `generation`.
pub(super) fn import_network<A: Account>(
    files: &NetworkFiles,
    dialect: &Dialect,
    paths: &CasePaths,
    generation: u64,
    progress: &Progress,
) -> Result<ImportedNetwork<A>> {
    let post_writer = PostWriter::new(&paths.get_posts_path(A::SIDE, generation))?;
    read_network(files, dialect, post_writer, progress)
}

/// Fails if a `--column` option matched no file, so that a misspelled name is not ignored.
pub(super) fn check_column_options(dialect: &Dialect, file_reports: &[FileReport]) -> Result<()> {
    let unused_option = dialect.column_roles.iter().find(|option| {
        file_reports
            .iter()
            .all(|report| !report.column_roles.contains(option))
    });
    match unused_option {
        Some((role, name)) => Err(StorageError::UnusedColumnOption {
            role: role.name().into(),
            name: name.clone(),
        }
        .into()),
        None => Ok(()),
    }
}

fn find_multiply_linked_ids(networks: &Networks, anchors: &Labels) -> Vec<String> {
    fn find_repeated_ids<A: Account>(network: &Network<A>, mut accounts: Vec<A>) -> Vec<String> {
        accounts.sort_unstable();
        accounts
            .chunk_by(A::eq)
            .filter(|run| run.len() > 1)
            .map(|run| network.id(run[0]).into())
            .collect()
    }
    let mut links = anchors.confirmed.clone();
    links.dedup();
    let (sources, targets) = links.into_iter().unzip();
    let mut ids = find_repeated_ids(&networks.source, sources);
    ids.extend(find_repeated_ids(&networks.target, targets));
    ids
}

fn summarize_network<A: Account>(
    network: &Network<A>,
    is_column_paired: impl Fn(usize) -> bool,
) -> NetworkSummary {
    // A split name is compared either whole or part by part.
    let joined_name = network
        .columns
        .iter()
        .position(|c| c.name == JOINED_NAME_COLUMN);
    let name_parts =
        find_split_name(&network.columns).filter(|_| joined_name.is_some_and(&is_column_paired));
    let is_compared = |index: usize| {
        is_column_paired(index)
            || joined_name == Some(index)
            || name_parts.is_some_and(|parts| parts.contains(&index))
    };
    NetworkSummary {
        network: A::NETWORK,
        name: network.name.clone(),
        account_count: network.account_count(),
        edge_count: network.graph.edges.len(),
        post_count: network.posts.count,
        unpaired_columns: (0..network.columns.len())
            .filter(|&index| !is_compared(index))
            .map(|index| network.columns[index].name.clone())
            .collect(),
    }
}
