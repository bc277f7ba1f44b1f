//! Merges a colleague's exported decisions. A merge never replaces an active decision, and never
//! restores a retracted one.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::Case;
use super::append::LogEntryBuilder;
use crate::decisions::{Decisions, LogAction, LogEntry, Origin};
use crate::input::{DecisionRow, FileReport, read_decisions};
use crate::network::{Decision, Verdict};
use crate::util::error::{Error, Result};

const UNKNOWN_REVIEWER: &str = "unknown";
/// A file is from another case if this many of its links contradict active ones, and this many times
/// as many as agree.
const MIN_FOREIGN_CONFLICT_COUNT: usize = 10;

pub struct MergeResult {
    pub file_report: FileReport,
    pub counts: MergeCounts,
    /// The decisions of an earlier merge that their reviewer's file no longer has.
    pub withdrawn: Vec<(Decision, LogEntry)>,
}

#[derive(Default)]
pub struct MergeCounts {
    /// Decisions that became active.
    pub added: usize,
    /// Reviews of a decision that was already active.
    pub agreed: usize,
    /// Decisions that added no information, and were not recorded.
    pub redundant: usize,
    /// Decisions that were retracted in this case, and were not recorded.
    pub retracted: usize,
    /// Decisions that contradict or doubt an active one, and were recorded as disputes.
    pub disputed: usize,
}

impl Case {
    pub(crate) fn merge_decisions(&mut self, path: &Path) -> Result<MergeResult> {
        let (rows, file_report) = read_decisions(path, &self.networks, &self.dialect)?;
        let history = self.import_history.clone();
        let mut counts = MergeCounts::default();
        let mut withdrawn = Vec::new();
        // A colleague may have linked two accounts of one person. A link that contradicts one of this
        // case becomes a dispute instead.
        self.append_entries(true, |decisions, builder| {
            check_same_case(&rows, decisions, path)?;
            let mut entries = Vec::new();
            for row in &rows {
                let mut entry = LogEntry {
                    reviewer: get_reviewer(row).into(),
                    merged_by: Some(builder.reviewer.into()),
                    ..builder.create_imported_entry(row)
                };
                let mut earlier = decisions.iter_subject_entries(row.source, row.target);
                if earlier.any(|e| {
                    e.reviewer == entry.reviewer && e.note == entry.note && !decisions.is_revoked(e)
                }) {
                    entry.note = None;
                }
                entry.action = select_action(row, decisions, &mut counts);
                entry.searched_row_count = (entry.action == LogAction::Decide(Verdict::NoMatch))
                    .then(|| {
                        let row_count = history.find_target_row_count(&entry.time);
                        let active = decisions.find_active_entry(row.source, None);
                        let row_count =
                            row_count.unwrap_or(builder.networks.target.row_count() as u32);
                        row_count.max(active.and_then(|e| e.searched_row_count).unwrap_or(0))
                    });
                if entry.action != LogAction::Note || entry.note.is_some() {
                    entries.push(entry);
                }
            }
            withdrawn = find_withdrawn(&rows, decisions);
            entries.extend(
                withdrawn
                    .iter()
                    .map(|record| create_withdrawal(record, builder)),
            );
            Ok(entries)
        })?;
        Ok(MergeResult {
            file_report,
            counts,
            withdrawn,
        })
    }
}

fn get_reviewer(row: &DecisionRow) -> &str {
    row.provenance
        .reviewer
        .as_deref()
        .unwrap_or(UNKNOWN_REVIEWER)
}

/// Whether `entry` records the same act of the same reviewer as `row`.
fn is_same_act(row: &DecisionRow, entry: &LogEntry) -> bool {
    let is_withdrawal = |action| matches!(action, LogAction::Withdraw(_));
    entry.action.get_verdict() == row.action.get_verdict()
        && is_withdrawal(entry.action) == is_withdrawal(row.action)
        && entry.reviewer == get_reviewer(row)
        && row
            .provenance
            .time
            .as_ref()
            .is_none_or(|time| *time == entry.time)
}

/// The action under which `row` is recorded. [`LogAction::Note`] if at most its note is new.
fn select_action(row: &DecisionRow, decisions: &Decisions, counts: &mut MergeCounts) -> LogAction {
    let Some(decision) = row.to_decision() else {
        return LogAction::Note;
    };
    let Decision {
        source,
        target,
        verdict,
    } = decision;
    let active_verdict = decisions.find_verdict(source, target);
    let is_active = active_verdict == Some(verdict);
    let is_retracted = !is_active && decisions.is_retracted(decision);
    // A merge that was undone can be repeated.
    let is_known = decisions.iter_subject_entries(source, target).any(|entry| {
        is_same_act(row, entry)
            && (entry.merged_by.is_none() || is_retracted || !decisions.is_revoked(entry))
    });
    let is_review = row.provenance.origin == Some(Origin::Review);
    let is_contradiction = || {
        active_verdict.is_some()
            || (verdict == Verdict::Unsure && decisions.labels().is_resolved(source))
            || decisions
                .find_conflicting(decision)
                .any(|(_, entry)| !decisions.is_reopened(entry))
    };
    let (count, action) = match row.action {
        _ if is_retracted && (is_known || !is_review) => (&mut counts.retracted, LogAction::Note),
        _ if is_known => (&mut counts.redundant, LogAction::Note),
        LogAction::Withdraw(_) => (&mut counts.disputed, row.action),
        _ if is_active && is_review => (&mut counts.agreed, LogAction::Decide(verdict)),
        _ if is_active => (&mut counts.redundant, LogAction::Note),
        LogAction::Decide(_) if !is_retracted && !is_contradiction() => {
            (&mut counts.added, row.action)
        }
        _ => (&mut counts.disputed, LogAction::Dispute(verdict)),
    };
    *count += 1;
    action
}

/// The merged decisions that `rows` should have, but lack. A file should have all of a colleague's
/// decisions if it has no other colleague's, and otherwise those up to that colleague's latest.
fn find_withdrawn(rows: &[DecisionRow], decisions: &Decisions) -> Vec<(Decision, LogEntry)> {
    let mut latest_times = HashMap::<&str, &str>::default();
    for row in rows {
        let mut entries = decisions.iter_subject_entries(row.source, row.target);
        let is_local =
            entries.any(|e| (e.merged_by.is_none() || e.is_anchor()) && is_same_act(row, e));
        if let (false, Some(reviewer), Some(time)) =
            (is_local, &row.provenance.reviewer, &row.provenance.time)
        {
            let latest_time = latest_times.entry(reviewer).or_default();
            *latest_time = (*latest_time).max(time);
        }
    }
    let listed = HashSet::from_iter(
        rows.iter()
            .map(|row| (row.source, row.target, get_reviewer(row))),
    );
    let mut withdrawn = Vec::new();
    for (decision, active) in decisions.iter_active() {
        for entry in decisions.list_supporting(active) {
            let is_covered = latest_times
                .get(entry.reviewer.as_str())
                .is_some_and(|&time| latest_times.len() == 1 || time >= entry.time.as_str());
            let is_recorded = || {
                let later = decisions.iter_subject_entries(decision.source, decision.target);
                later.take_while(|e| e.id > entry.id).any(|e| {
                    matches!(e.action, LogAction::Withdraw(_))
                        && e.reviewer == entry.reviewer
                        && !decisions.is_revoked(e)
                })
            };
            if is_covered
                && entry.merged_by.is_some()
                && !entry.is_anchor()
                && entry.origin != Origin::Import
                && !listed.contains(&(decision.source, decision.target, entry.reviewer.as_str()))
                && !is_recorded()
            {
                withdrawn.push((decision, entry.clone()));
            }
        }
    }
    withdrawn
}

fn create_withdrawal(
    (decision, entry): &(Decision, LogEntry),
    builder: &LogEntryBuilder,
) -> LogEntry {
    LogEntry {
        reviewer: entry.reviewer.clone(),
        merged_by: Some(builder.reviewer.into()),
        ..builder.create_entry(
            LogAction::Withdraw(decision.verdict),
            decision.source,
            decision.target,
        )
    }
}

/// Without names in the file, only its links show that its ids denote other people.
fn check_same_case(rows: &[DecisionRow], decisions: &Decisions, path: &Path) -> Result<()> {
    let links = rows
        .iter()
        .filter(|row| row.action == LogAction::Decide(Verdict::Confirm));
    let (equal, different): (Vec<_>, Vec<_>) = links
        .filter_map(DecisionRow::to_decision)
        .partition(|link| {
            decisions.find_verdict(link.source, link.target) == Some(Verdict::Confirm)
        });
    let has_conflict = |link: &&Decision| {
        decisions
            .find_conflicting(**link)
            .any(|(other, _)| other.verdict == Verdict::Confirm)
    };
    let conflict_count = different.iter().filter(has_conflict).count();
    if conflict_count < MIN_FOREIGN_CONFLICT_COUNT * equal.len().max(1) {
        return Ok(());
    }
    let cause = format!(
        "this file seems to be from another case: {conflict_count} of its links contradict this \
        case's, and {} agree; nothing was merged",
        equal.len()
    );
    Err(Error::file(path, cause))
}
