//! The tables of `export labels` and `export history`. Neither shows an excluded account.

use super::table::{Row, create_row};
use crate::case::ExportedDecisions;
use crate::decisions::{AGREEMENT_PREFIX, LogAction, LogEntry};
use crate::network::Networks;
use crate::review::{DecisionRecord, list_other_notes};

const ENTRY_COLUMNS: [&str; 8] = [
    "source",
    "target",
    "decision",
    "origin",
    "reviewer",
    "time",
    "model",
    "probability",
];
const DECISION_COLUMN: usize = 2;
pub(super) const NAME_COLUMNS: [&str; 2] = ["source_name", "target_name"];
/// The last column, if any decision is disputed.
pub(super) const DISPUTED_COLUMN: &str = "disputed";

/// A row for each active decision. After it come the other reviewers' agreements and notes, and at the end
/// the disputes.
pub(super) fn format_labels(exported: &ExportedDecisions, includes_details: bool) -> Vec<Row> {
    let networks = exported.networks().filter(|_| includes_details);
    let decisions = exported.decisions();
    let mut rows = vec![create_labels_header(includes_details)];
    let mut disputed_rows = Vec::new();
    for (decision, entry) in decisions
        .iter_recorded()
        .filter(|(_, entry)| !exported.is_withheld(entry))
    {
        let records = DecisionRecord::list_supporting(decisions, decision, entry);
        let mut disputes = decisions.list_disputes_against(decision).into_iter();
        if disputes.any(|(_, dispute)| !exported.is_withheld(dispute)) {
            disputed_rows.push(rows.len());
        }
        for (index, record) in records.iter().enumerate() {
            let mut row = format_entry(record.entry, record.note, networks);
            if index > 0 {
                row[DECISION_COLUMN].insert_str(0, AGREEMENT_PREFIX);
            }
            rows.push(row);
        }
        if includes_details {
            for note in list_other_notes(decisions, decision.source, decision.target, &records) {
                // A disputing reviewer's note is on the row of the dispute.
                let mut disputes = decisions.find_disputes(decision.source);
                if !disputes.any(|(other, e)| {
                    other.target == decision.target && e.reviewer == note.reviewer
                }) {
                    rows.push(format_entry(
                        &note.copy_with_action(LogAction::Note),
                        note.note.as_deref(),
                        networks,
                    ));
                }
            }
        }
    }
    for (decision, entry) in decisions
        .iter_disputes()
        .filter(|(_, entry)| !exported.is_withheld(entry))
    {
        disputed_rows.push(rows.len());
        rows.push(format_entry(
            entry,
            DecisionRecord::new(decisions, decision, entry).note,
            networks,
        ));
    }
    if !disputed_rows.is_empty() {
        for (index, row) in rows.iter_mut().enumerate() {
            row.push(match index {
                0 => DISPUTED_COLUMN.into(),
                _ if disputed_rows.binary_search(&index).is_ok() => "yes".into(),
                _ => String::new(),
            });
        }
    }
    rows
}

/// An entry about an excluded account is redacted like one about a forgotten account.
pub(super) fn format_history(exported: &ExportedDecisions, includes_details: bool) -> Vec<Row> {
    let networks = exported.networks().filter(|_| includes_details);
    let mut rows = vec![create_history_header(includes_details)];
    for entry in exported.decisions().entries() {
        let redacted = exported.is_withheld(entry).then(|| LogEntry {
            source: String::new(),
            target: None,
            model: None,
            probability: None,
            ..entry.copy_with_action(entry.action)
        });
        let entry = redacted.as_ref().unwrap_or(entry);
        let mut row = vec![
            entry.id.to_string(),
            format_cell(entry.action.get_referenced_id()),
            format_cell(entry.batch),
            format_cell(entry.merged_by.as_ref()),
        ];
        row.extend(format_entry(entry, entry.note.as_deref(), networks));
        rows.push(row);
    }
    rows
}

pub(super) fn create_history_header(includes_details: bool) -> Row {
    [
        create_row(["entry", "refers_to", "batch", "merged_by"]),
        create_labels_header(includes_details),
    ]
    .concat()
}

pub(super) fn create_labels_header(includes_details: bool) -> Row {
    let mut header = create_row(ENTRY_COLUMNS);
    if includes_details {
        header.extend(create_row(NAME_COLUMNS));
        header.push("note".into());
    }
    header
}

/// Includes the accounts' names and `note` only if `networks` is given.
fn format_entry(entry: &LogEntry, note: Option<&str>, networks: Option<&Networks>) -> Row {
    let mut row = vec![
        entry.source.clone(),
        format_cell(entry.target.as_ref()),
        entry.action.format_name(),
        entry.origin.name().into(),
        entry.reviewer.clone(),
        entry.time.clone(),
        format_cell(entry.model.as_ref()),
        format_cell(entry.probability),
    ];
    if let Some(networks) = networks {
        let source = networks.source.find_account(&entry.source).ok();
        let target = entry
            .target
            .as_ref()
            .and_then(|id| networks.target.find_account(id).ok());
        row.extend([
            format_cell(source.map(|source| networks.source.format_long_name(source))),
            format_cell(target.map(|target| networks.target.format_long_name(target))),
            format_cell(note),
        ]);
    }
    row
}

pub(super) fn format_cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
