//! Replacing a network with a newer export. Decisions are kept, and so is the row of each account.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::exclusions::invalidate_models;
use super::import::{
    DecisionSummary, ImportOptions, ImportReport, check_column_options, import_network,
    pair_networks,
};
use super::import_history::NetworkImport;
use super::paths::CasePaths;
use super::snapshot::{self, Snapshot};
use super::{AccountChanges, Case, open};
use crate::decisions::{Decisions, Exclusions, Log, LogAction, Reviewer};
use crate::input::{
    FileReport, ID_COLUMN, MENTION_EDGE_TYPE, NetworkFiles, PairingOptions, pair_columns,
};
use crate::network::{Account, Network, Networks, Verdict};
use crate::util::error::{Result, StorageError};
use crate::util::progress::Progress;

struct NetworkUpdater<'a> {
    paths: &'a CasePaths,
    import: &'a ImportOptions,
    exclusions: Exclusions,
    /// Replayed without the networks.
    decisions: Decisions,
    /// The generation of the new posts files.
    generation: u64,
    progress: &'a Progress,
}

struct UpdatedNetwork<A: 'static> {
    network: Network<A>,
    file_reports: Vec<FileReport>,
    unread_paths: Vec<PathBuf>,
    /// `None` if the update has no files for this network.
    changes: Option<AccountChanges>,
}

impl Case {
    /// Replaces each network for which `import` has files. A failure leaves the networks unchanged. So does a
    /// drastic update that `import` does not allow, whose error has the report.
    pub fn update(
        case_directory: &Path,
        import: &ImportOptions,
        progress: &Progress,
    ) -> Result<ImportReport> {
        let paths = CasePaths::find_existing(case_directory)?;
        let (_lock, log) = open::lock_and_open_log(&paths, progress)?;
        let report = replace_networks(&paths, &log, import, progress);
        let cleanup = paths.remove_stale_files();
        report.and_then(|report| cleanup.map(|()| report))
    }
}

fn replace_networks(
    paths: &CasePaths,
    log: &Log,
    import: &ImportOptions,
    progress: &Progress,
) -> Result<ImportReport> {
    let Snapshot {
        networks: previous,
        mut history,
        header,
    } = snapshot::load_snapshot(paths)?;
    let previous_target_count = previous.target.row_count();
    let mut decisions = Decisions::default();
    decisions.apply(log.read_entries_after(0)?, None);
    let mut pairing = derive_pairing_options(&previous)?;
    let updater = NetworkUpdater {
        paths,
        import,
        exclusions: log.read_exclusions()?,
        generation: header.input_fingerprint + 1,
        decisions,
        progress,
    };
    let [source_import, target_import] = &mut history.networks;
    let (source, target) = rayon::join(
        || updater.update_network(previous.source, &import.source, source_import),
        || updater.update_network(previous.target, &import.target, target_import),
    );
    let source = source?;
    let target = target?;
    let mut file_reports = source.file_reports;
    file_reports.extend(target.file_reports);
    check_column_options(&import.dialect, &file_reports)?;

    pairing.pairs.retain(|(source_name, target_name)| {
        let mut new_pairs = import.pairing.pairs.iter();
        !new_pairs.any(|(name, _)| name.trim().eq_ignore_ascii_case(source_name))
            && has_column(&source.network, source_name)
            && (target_name.is_empty() || has_column(&target.network, target_name))
    });
    let is_still_paired = |name: &str| pairing.pairs.iter().any(|pair| pair.0 == name);
    let types = pairing
        .types
        .iter()
        .filter(|(name, _)| is_still_paired(name));
    pairing.types = types.chain(&import.pairing.types).cloned().collect();
    pairing.pairs.extend(import.pairing.pairs.iter().cloned());
    let unread_paths = [source.unread_paths, target.unread_paths].concat();
    let mut networks = pair_networks(source.network, target.network, &pairing)?;
    let report = ImportReport {
        account_changes: source.changes.into_iter().chain(target.changes).collect(),
        decisions: Some(summarize_decisions(log, &networks)?),
        ..ImportReport::new(file_reports, unread_paths, &networks)
    };
    if !import.allows_drastic_update
        && report
            .account_changes
            .iter()
            .any(AccountChanges::is_drastic)
    {
        return Err(StorageError::DrasticUpdate {
            preview: report.to_string(),
        }
        .into());
    }
    if networks.target.row_count() > previous_target_count {
        let time = Reviewer {
            clock: import.dialect.clock,
            ..Reviewer::default()
        }
        .format_timestamp();
        history
            .target_additions
            .push((time, previous_target_count as u32));
    }
    progress.report_step("writing the case", 0.9)?;
    let file = snapshot::stage_snapshot(&networks, &history, paths, updater.generation, progress)?;
    snapshot::commit_snapshot(file, &mut networks, paths)?;
    invalidate_models(paths)?;
    Ok(report)
}

/// The ids can always be made a column.
fn has_column<A>(network: &Network<A>, name: &str) -> bool {
    name == ID_COLUMN || network.columns.iter().any(|column| column.name == name)
}

/// The options that reproduce the paired columns of `networks`. A source column that would be
/// paired by default, but is not, maps to the empty name.
fn derive_pairing_options(networks: &Networks) -> Result<PairingOptions> {
    let mut options = PairingOptions::default();
    for &pair in &networks.paired_columns {
        let names = networks.get_columns(pair).map(|column| column.name.clone());
        if !pair.is_type_inferred {
            options.types.push((names[0].clone(), pair.value_type));
        }
        options.pairs.push(names.into());
    }
    for pair in pair_columns(networks.get_all_columns(), &PairingOptions::default())? {
        if networks
            .paired_columns
            .iter()
            .all(|kept| kept.source != pair.source)
        {
            let name = networks.source.columns[pair.source].name.clone();
            options.pairs.push((name, String::new()));
        }
    }
    Ok(options)
}

impl NetworkUpdater<'_> {
    fn update_network<A: Account>(
        &self,
        previous: Network<A>,
        files: &NetworkFiles,
        last_import: &mut NetworkImport,
    ) -> Result<UpdatedNetwork<A>> {
        let Self {
            paths,
            generation,
            progress,
            ..
        } = *self;
        if files.is_empty() {
            return Ok(UpdatedNetwork {
                network: snapshot::rewrite_posts(previous, paths, generation, progress)?,
                file_reports: Vec::new(),
                unread_paths: Vec::new(),
                changes: None,
            });
        }
        check_files_complete(&previous, files, last_import)?;
        let (dialect, inherited_options) =
            self.import.dialect.inherit_options(&last_import.dialect);
        let imported = import_network::<A>(files, &dialect, paths, generation, progress)?;
        *last_import = NetworkImport {
            dialect,
            has_edges_file: imported.has_edges_file,
        };
        let imported_count = imported.network.account_count();
        let mut network = imported
            .network
            .remove_accounts(|id| self.exclusions.is_forgotten(A::NETWORK, id))?
            .align_rows(&previous);
        network.name.clone_from(&previous.name);

        let changes = AccountChanges {
            forgotten_count: imported_count - network.account_count(),
            inherited_options,
            ..AccountChanges::compare_networks(&previous, &network, &self.collect_linked_ids::<A>())
        };
        if changes.kept_count == 0 {
            return Err(StorageError::NoCommonIds { side: A::SIDE }.into());
        }
        let is_excluded = |account| self.exclusions.is_excluded(A::NETWORK, network.id(account));
        if network.iter_accounts().all(is_excluded) {
            return Err(StorageError::AllAccountsExcluded { side: A::SIDE }.into());
        }
        Ok(UpdatedNetwork {
            changes: Some(changes),
            network: snapshot::rewrite_posts(network, paths, generation, progress)?,
            file_reports: imported.file_reports,
            unread_paths: imported.unread_paths,
        })
    }

    fn collect_linked_ids<A: Account>(&self) -> HashSet<&str> {
        let entries = self.decisions.iter_recorded().map(|(_, entry)| entry);
        entries
            .filter(|entry| entry.action == LogAction::Decide(Verdict::Confirm))
            .flat_map(|entry| entry.iter_accounts())
            .filter_map(|(network, id)| (network == A::NETWORK).then_some(id))
            .collect()
    }
}

/// Fails if `files` are given one by one, and omit a part that `previous` has.
fn check_files_complete<A: Account>(
    previous: &Network<A>,
    files: &NetworkFiles,
    last_import: &NetworkImport,
) -> Result<()> {
    let previous_parts = [
        (
            "accounts",
            previous
                .columns
                .iter()
                .any(|column| column.name != ID_COLUMN),
        ),
        (
            "edges",
            last_import.has_edges_file
                || previous
                    .graph
                    .edge_types
                    .iter()
                    .any(|name| name != MENTION_EDGE_TYPE),
        ),
        ("posts", previous.posts.count > 0),
    ];
    for ((part, has_data), file) in previous_parts.into_iter().zip(&files.table_paths) {
        if has_data && file.is_none() && files.network_path.is_none() {
            return Err(StorageError::IncompleteUpdate {
                side: A::SIDE,
                part,
            }
            .into());
        }
    }
    Ok(())
}

fn summarize_decisions(log: &Log, networks: &Networks) -> Result<DecisionSummary> {
    let mut decisions = Decisions::default();
    decisions.apply(log.read_entries_after(0)?, Some(networks));
    Ok(DecisionSummary {
        count: decisions.iter_recorded().count(),
        orphaned: decisions.iter_orphaned().cloned().collect(),
        reopened_count: decisions.labels().reopened.len(),
    })
}
