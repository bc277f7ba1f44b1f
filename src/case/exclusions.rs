//! Excluding accounts from a case, which is reversible, and forgetting them, which erases them.

use std::collections::BTreeSet;
use std::path::Path;

use super::models::read_model_settings;
use super::paths::{self, CasePaths, MODEL_FORMAT};
use super::snapshot::{self, Snapshot};
use super::{Case, open};
use crate::decisions::{AccountKey, Decisions, Exclusions, Log, LogAction, LogEntry, Reviewer};
use crate::network::{Account, Network, Networks, Source, Target, Verdict};
use crate::util::checksummed::StagedFile;
use crate::util::error::{Result, StorageError};
use crate::util::progress::Progress;

impl Case {
    /// The excluded accounts, sorted by network and id.
    pub(crate) fn list_excluded(case_directory: &Path) -> Result<Vec<AccountKey>> {
        let log = Log::open(&CasePaths::find_existing(case_directory)?.get_log_path())?;
        Ok(log.read_exclusions()?.excluded.into_iter().collect())
    }

    /// Excludes `accounts`, or lifts their exclusion. Their data and decisions stay in the case.
    /// Returns the other accounts that are confirmed to be the same people's, and are not excluded.
    pub(crate) fn set_excluded(
        case_directory: &Path,
        accounts: &[AccountKey],
        is_excluded: bool,
        reviewer: &Reviewer,
    ) -> Result<Vec<AccountKey>> {
        let paths = CasePaths::find_existing(case_directory)?;
        let (_lock, mut log) = open::lock_and_open_log(&paths, &Progress::silent())?;
        let networks = snapshot::load_snapshot(&paths)?.networks;
        let exclusions = log.read_exclusions()?;
        let is_listed = |account: &AccountKey| exclusions.excluded.contains(account);
        if is_excluded {
            check_removal(&networks, accounts, &exclusions, is_listed)?;
        } else if let Some(account) = accounts.iter().find(|account| !is_listed(account)) {
            return Err(StorageError::NotExcluded {
                side: account.network.get_side(),
                id: account.id.clone(),
            }
            .into());
        } else {
            paths.remove_caches()?;
        }
        let mut linked = find_linked_accounts(log.recover_entries()?.0, accounts);
        linked.retain(|account| is_excluded && !is_listed(account));
        log.set_excluded(accounts, is_excluded, reviewer)?;
        Ok(linked)
    }

    /// Erases `accounts` from every file. If this is interrupted, opening the case completes it.
    /// Returns the other accounts that were confirmed to be the same people's, of which no record remains.
    pub(crate) fn forget(
        case_directory: &Path,
        accounts: &[AccountKey],
        reviewer: &Reviewer,
        progress: &Progress,
    ) -> Result<Vec<AccountKey>> {
        let paths = CasePaths::find_existing(case_directory)?;
        let (_lock, mut log) = open::lock_and_open_log(&paths, progress)?;
        let exclusions = log.read_exclusions()?;
        let (entries, _) = log.recover_entries()?;
        // An account that an update has removed from the networks can still be in the log.
        let is_in_log = |account: &AccountKey| {
            let AccountKey { network, id } = account;
            !id.is_empty()
                && (exclusions.is_forgotten(*network, id)
                    || exclusions.excluded.contains(account)
                    || entries
                        .iter()
                        .flat_map(LogEntry::iter_accounts)
                        .any(|logged| logged == (*network, id.as_str())))
        };
        check_removal(
            &snapshot::load_snapshot(&paths)?.networks,
            accounts,
            &exclusions,
            is_in_log,
        )?;
        log.begin_erasure(accounts, reviewer)?;
        erase_forgotten_accounts(&paths, &mut log, progress)?;
        Ok(find_linked_accounts(entries, accounts))
    }
}

/// The other accounts that a chain of confirmed links connects to one of `accounts`.
fn find_linked_accounts(entries: Vec<LogEntry>, accounts: &[AccountKey]) -> Vec<AccountKey> {
    let mut decisions = Decisions::default();
    decisions.apply(entries, None);
    let entries = decisions.iter_recorded().map(|(_, entry)| entry);
    let mut links =
        Vec::from_iter(entries.filter(|entry| entry.action == LogAction::Decide(Verdict::Confirm)));
    let mut connected =
        BTreeSet::from_iter(accounts.iter().map(|key| (key.network, key.id.as_str())));
    loop {
        let is_connected =
            |link: &mut &LogEntry| link.iter_accounts().any(|key| connected.contains(&key));
        let adjacent = Vec::from_iter(links.extract_if(.., is_connected));
        if adjacent.is_empty() {
            let keys = connected
                .into_iter()
                .map(|(network, id)| AccountKey::new(network, id));
            return keys.filter(|key| !accounts.contains(key)).collect();
        }
        connected.extend(adjacent.into_iter().flat_map(LogEntry::iter_accounts));
    }
}

/// Fails if one of `accounts` is neither in its network nor in the log, or if removing `accounts`
/// and the excluded accounts would leave a network empty.
fn check_removal(
    networks: &Networks,
    accounts: &[AccountKey],
    exclusions: &Exclusions,
    is_in_log: impl Fn(&AccountKey) -> bool,
) -> Result<()> {
    check_network_removal(&networks.source, accounts, exclusions, &is_in_log)?;
    check_network_removal(&networks.target, accounts, exclusions, &is_in_log)
}

fn check_network_removal<A: Account>(
    network: &Network<A>,
    accounts: &[AccountKey],
    exclusions: &Exclusions,
    is_in_log: impl Fn(&AccountKey) -> bool,
) -> Result<()> {
    let is_in_network = |account: &&AccountKey| account.network == A::NETWORK;
    for account in accounts.iter().filter(is_in_network) {
        if !is_in_log(account) {
            network.find_account(&account.id)?;
        }
    }
    let removed_accounts: foldhash::HashSet<A> = accounts
        .iter()
        .chain(&exclusions.excluded)
        .filter(is_in_network)
        .filter_map(|account| network.find_account(&account.id).ok())
        .collect();
    if removed_accounts.len() == network.account_count() {
        return Err(StorageError::EmptyNetwork { side: A::SIDE }.into());
    }
    Ok(())
}

/// If an erasure is pending, removes the forgotten accounts from every file. It can be repeated
/// after an interruption. The caller must hold the case's lock.
pub(super) fn erase_forgotten_accounts(
    paths: &CasePaths,
    log: &mut Log,
    progress: &Progress,
) -> Result<()> {
    let exclusions = log.read_exclusions()?;
    if !exclusions.is_erasing {
        return Ok(());
    }
    progress.report_step("erasing", 0.0)?;
    invalidate_models(paths)?;
    paths::remove_file_if_exists(&paths.get_bookmarks_path())?;
    let Snapshot {
        networks: stored,
        history,
        header,
    } = snapshot::load_snapshot(paths)?;
    let generation = header.input_fingerprint + 1;
    let source = stored
        .source
        .remove_accounts(|id| exclusions.is_forgotten(Source::NETWORK, id))?;
    let target = stored
        .target
        .remove_accounts(|id| exclusions.is_forgotten(Target::NETWORK, id))?;
    let mut networks = Networks {
        source: snapshot::rewrite_posts(source, paths, generation, progress)?,
        target: snapshot::rewrite_posts(target, paths, generation, progress)?,
        paired_columns: stored.paired_columns,
    };
    let file = snapshot::stage_snapshot(&networks, &history, paths, generation, progress)?;
    snapshot::commit_snapshot(file, &mut networks, paths)?;
    log.finish_erasure()
}

/// Removes the caches, and reduces each model file to the settings that it is retrained from. A
/// model file holds profile values and words from posts.
pub(super) fn invalidate_models(paths: &CasePaths) -> Result<()> {
    paths.remove_caches()?;
    for path in [paths.get_model_path(), paths.get_other_model_path()] {
        match read_model_settings(&path) {
            Ok(settings) => {
                StagedFile::write(&path, &MODEL_FORMAT, 0, &settings, &Progress::silent())?
                    .commit()?;
            }
            Err(_) => paths::remove_file_if_exists(&path)?,
        }
    }
    Ok(())
}
