//! Every write to the log of an open case goes through [`Case::append_entries`], which keeps the
//! active decisions free of contradictions.

use super::Case;
use super::paths::NETWORKS_FORMAT;
use crate::decisions::{Conflict, Decisions, LogAction, LogEntry, Origin, Reviewer};
use crate::input::DecisionRow;
use crate::network::{Networks, Source, Target, Verdict};
use crate::util::error::{Error, RequestError, Result, StorageError};

impl Case {
    /// Commits the entries that `build_entries` returns as one undoable step, with those that a conflict
    /// adds, and returns them. `build_entries` runs under the log's write lock, and sees other
    /// processes' decisions. A new link may share an account with another if `allows_second_account`.
    pub(super) fn append_entries(
        &mut self,
        allows_second_account: bool,
        build_entries: impl FnOnce(&Decisions, &LogEntryBuilder) -> Result<Vec<LogEntry>>,
    ) -> Result<Vec<LogEntry>> {
        let Self {
            log,
            decisions,
            networks,
            reviewer,
            paths,
            networks_checksum,
            ..
        } = self;
        let mut last_id = decisions.last_id();
        let result = log.append(last_id, |unseen_entries| {
            decisions.apply(unseen_entries, Some(networks));
            last_id = decisions.last_id();
            // An id may name another person now.
            if NETWORKS_FORMAT
                .read_header(&paths.get_networks_path())?
                .checksum
                != *networks_checksum
            {
                return Err(StorageError::NetworksReplaced.into());
            }
            let builder = LogEntryBuilder::new(networks, reviewer);
            let mut entries = build_entries(decisions, &builder)?;
            loop {
                number_step(&mut entries, last_id + 1);
                let sources = decisions.apply(entries.clone(), Some(networks));
                match decisions.find_new_conflict(last_id, &sources, allows_second_account) {
                    Some(conflict) => entries.extend(resolve_conflict(
                        conflict,
                        entries[0].action,
                        decisions,
                        &builder,
                    )?),
                    None => return Ok(entries),
                }
                decisions.truncate(last_id, networks);
            }
        });
        if result.is_err() {
            decisions.truncate(last_id, networks);
        }
        // Also after a failure, because other processes' entries may have been applied.
        self.update_ranker_labels();
        result
    }
}

fn number_step(entries: &mut [LogEntry], first_id: i64) {
    let has_several = entries.len() > 1;
    for (id, entry) in (first_id..).zip(entries) {
        let is_batched = has_several || entry.origin == Origin::Bulk || entry.merged_by.is_some();
        entry.id = id;
        entry.batch = is_batched.then_some(first_id);
    }
}

/// The entries that end `conflict`, which a step that starts with `action` has caused. Fails if the
/// reviewer has to choose.
fn resolve_conflict(
    Conflict { activated, other }: Conflict,
    action: LogAction,
    decisions: &Decisions,
    builder: &LogEntryBuilder,
) -> Result<Vec<LogEntry>> {
    match (action, &other.target) {
        // The replaced decision would return, although a later one has superseded it.
        (LogAction::Retract(_), _) => Ok(vec![builder.create_retraction(activated)]),
        // The reviewer cannot see a link to an absent account. It returns as a dispute.
        (LogAction::Decide(_), Some(_)) if decisions.find_decision(other).is_none() => {
            let retractions = decisions
                .iter_repeated(other)
                .map(|entry| builder.create_retraction(entry));
            Ok(retractions.chain(builder.create_dispute(other)).collect())
        }
        (_, Some(target_id)) => Err(Error::AlreadyLinked {
            source_id: other.source.clone(),
            target_id: target_id.clone(),
        }),
        (_, None) => Err(RequestError::ContradictsNoMatch {
            source_id: other.source.clone(),
        }
        .into()),
    }
}

/// Creates log entries with one reviewer and one timestamp. Ids are assigned when they are written.
pub(super) struct LogEntryBuilder<'a> {
    pub networks: &'a Networks,
    pub reviewer: &'a str,
    time: String,
}

impl<'a> LogEntryBuilder<'a> {
    pub fn new(networks: &'a Networks, reviewer: &'a Reviewer) -> Self {
        Self {
            networks,
            reviewer: &reviewer.name,
            time: reviewer.format_timestamp(),
        }
    }

    pub fn create_entry(
        &self,
        action: LogAction,
        source: Source,
        target: Option<Target>,
    ) -> LogEntry {
        LogEntry {
            action,
            source: self.networks.source.id(source).into(),
            target: target.map(|target| self.networks.target.id(target).into()),
            reviewer: self.reviewer.into(),
            time: self.time.clone(),
            searched_row_count: (action == LogAction::Decide(Verdict::NoMatch))
                .then_some(self.networks.target.row_count() as u32),
            ..LogEntry::create_blank(0)
        }
    }

    pub fn create_retraction(&self, entry: &LogEntry) -> LogEntry {
        LogEntry {
            origin: Origin::Review,
            reviewer: self.reviewer.into(),
            time: self.time.clone(),
            model: None,
            probability: None,
            merged_by: None,
            ..entry.copy_with_action(LogAction::Retract(entry.id))
        }
    }

    /// Keeps the decision of `entry` as a dispute under its reviewer's name.
    pub fn create_dispute(&self, entry: &LogEntry) -> Option<LogEntry> {
        Some(LogEntry {
            merged_by: Some(self.reviewer.into()),
            ..entry.copy_with_action(LogAction::Dispute(entry.action.get_verdict()?))
        })
    }

    /// Keeps the provenance of `row`, and records the current reviewer as `merged_by` if it has any.
    pub fn create_imported_entry(&self, row: &DecisionRow) -> LogEntry {
        let defaults = self.create_entry(row.action, row.source, row.target);
        let provenance = row.provenance.clone();
        let probability = provenance
            .probability
            .filter(|value| (0.0..=1.0).contains(value));
        LogEntry {
            origin: provenance.origin.unwrap_or(Origin::Import),
            merged_by: provenance.reviewer.is_some().then(|| self.reviewer.into()),
            reviewer: provenance.reviewer.unwrap_or(defaults.reviewer.clone()),
            time: provenance.time.unwrap_or(defaults.time.clone()),
            model: provenance.model,
            probability,
            note: provenance.note,
            ..defaults
        }
    }
}
