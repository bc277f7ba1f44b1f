//! Reads a file of known links or of exported decisions.

use std::path::Path;

use foldhash::HashSet;

use super::decision_checks::{ConflictDetector, LabelColumnDetector, NameChecker, parse_label};
use super::dialect::Dialect;
use super::report::{FileReport, SkipReason};
use super::schema::{ColumnRole, TableKind};
use super::table::{TableReader, strip_float_suffix};
use crate::decisions::{AGREEMENT_PREFIX, LogAction, Origin};
use crate::network::{Account, Decision, Network, Networks, Source, Target, Verdict};
use crate::util::error::{Error, Result};
use crate::util::text::unescape_cell;

/// In the order of the fields of [`Provenance`].
const PROVENANCE_COLUMNS: [&str; 6] =
    ["origin", "reviewer", "time", "model", "probability", "note"];

/// The columns that `export labels` adds.
#[derive(Clone)]
pub struct Provenance {
    pub origin: Option<Origin>,
    pub reviewer: Option<String>,
    pub time: Option<String>,
    pub model: Option<String>,
    pub probability: Option<f64>,
    pub note: Option<String>,
}

/// A decision, a dispute or a note. A second reviewer's agreement is a decision too.
pub struct DecisionRow {
    pub source: Source,
    pub target: Option<Target>,
    pub action: LogAction,
    pub provenance: Provenance,
}

impl DecisionRow {
    /// `None` for a note.
    pub fn to_decision(&self) -> Option<Decision> {
        Some(Decision {
            source: self.source,
            target: self.target,
            verdict: self.action.get_verdict()?,
        })
    }
}

/// The decisions that [`read_decisions`] finds, without their provenance.
pub fn read_anchors(
    path: &Path,
    networks: &Networks,
    dialect: &Dialect,
) -> Result<(Vec<Decision>, FileReport)> {
    let (rows, report) = read_decisions(path, networks, dialect)?;
    let mut seen = HashSet::default();
    let rows = rows
        .iter()
        .filter(|row| row.action.is_decision() && seen.insert((row.source, row.target)));
    Ok((rows.filter_map(DecisionRow::to_decision).collect(), report))
}

/// A prediction is never imported as a decision: in a file with a `probability` column, only the rows
/// with an explicit decision are kept. So it is if the decisions are in a column of another name.
pub fn read_decisions(
    path: &Path,
    networks: &Networks,
    dialect: &Dialect,
) -> Result<(Vec<DecisionRow>, FileReport)> {
    let find_source = |id: &str| find_account(&networks.source, id);
    let find_target = |id: &str| find_account(&networks.target, id);
    let mut table = TableReader::open(path, TableKind::Anchors, dialect, &|id| {
        find_source(id).is_some() || find_target(id).is_some()
    })?;
    let provenance_columns = PROVENANCE_COLUMNS.map(|name| table.find_named_column(name));
    let source_column = table.require_column(ColumnRole::Source)?;
    let target_column = table.require_column(ColumnRole::Target)?;
    let decision_column = table.find_column(ColumnRole::Decision);
    let has_probabilities = table.find_named_column("probability").is_some();
    let is_history = table.find_named_column("refers_to").is_some();
    if (has_probabilities && decision_column.is_none()) || is_history {
        let cause = "this file contains predictions or a history, not active decisions; \
            use `export labels`, or add a `decision` column to predictions that you have checked";
        return Err(table.make_error(cause));
    }
    let name_columns = ["source_name", "target_name"].map(|name| table.find_named_column(name));
    let export_columns = [
        &provenance_columns[..],
        &name_columns,
        &[table.find_named_column("disputed")],
    ]
    .concat();
    let is_blank_undecided =
        has_probabilities || decision_column != table.find_named_column("decision");
    let mut label_detector = LabelColumnDetector::new(match decision_column {
        Some(_) => Vec::new(),
        None => table.list_unused_columns(&export_columns),
    });
    let mut conflict_detector = ConflictDetector::default();
    let mut name_checker = NameChecker::default();
    let mut rows = Vec::new();
    while table.read_row()? {
        label_detector.observe_row(&table);
        let action_text = table.get_optional_field(decision_column);
        if is_blank_undecided && action_text.is_empty() {
            table.record_skipped_row(SkipReason::UndecidedPrediction, source_column);
            continue;
        }
        let is_agreement = action_text.starts_with(AGREEMENT_PREFIX);
        let has_target = !table.get_field(target_column).is_empty();
        let action =
            parse_action(action_text, has_target).map_err(|cause| table.make_error(cause))?;
        let source = find_source(table.get_id(source_column)?);
        let target = if has_target {
            find_target(table.get_id(target_column)?)
        } else {
            None
        };
        match source {
            Some(source) if target.is_some() == has_target => {
                let [source_name, target_name] =
                    name_columns.map(|column| unescape_cell(table.get_optional_field(column)));
                if name_columns != [None; 2] {
                    name_checker.compare_name(
                        &networks.source,
                        source,
                        source_name,
                        table.line_number(),
                    );
                    if let Some(target) = target {
                        name_checker.compare_name(
                            &networks.target,
                            target,
                            target_name,
                            table.line_number(),
                        );
                    }
                }
                let provenance = read_provenance(&table, provenance_columns);
                let row = DecisionRow {
                    source,
                    target,
                    action,
                    provenance,
                };
                match row.to_decision().filter(|_| action.is_decision()) {
                    Some(decision)
                        if !conflict_detector.insert_decision(decision, &table)?
                            && !is_agreement =>
                    {
                        table.record_skipped_row(SkipReason::Duplicate, source_column)
                    }
                    _ => rows.push(row),
                }
            }
            None if target.is_none()
                && find_target(table.get_field(source_column)).is_some()
                && find_source(table.get_field(target_column)).is_some() =>
            {
                let cause = "the columns are swapped: `source` contains an id of the target \
                    network, and `target` an id of the source network; \
                    swap the two names in the header";
                return Err(table.make_error(cause));
            }
            Some(_) => table.record_skipped_row(SkipReason::UnknownAccount, target_column),
            None => table.record_skipped_row(SkipReason::UnknownAccount, source_column),
        }
    }
    label_detector.check_columns(&table)?;
    name_checker.check_names(&mut table)?;
    table.report_unused_columns(&export_columns);
    if rows.is_empty() && table.has_skipped_rows(SkipReason::UndecidedPrediction) {
        let cause = "this file contains predictions, and no row has a `decision`";
        return Err(Error::file(path, cause));
    }
    Ok((rows, table.finish()?))
}

fn read_provenance(table: &TableReader, columns: [Option<usize>; 6]) -> Provenance {
    let [origin, reviewer, time, model, probability, note] = columns.map(|column| {
        Some(unescape_cell(table.get_optional_field(column))).filter(|text| !text.is_empty())
    });
    Provenance {
        origin: origin.and_then(|text| text.parse().ok()),
        reviewer: reviewer.map(Into::into),
        time: time.map(Into::into),
        model: model.map(Into::into),
        probability: probability.and_then(|text| text.parse().ok()),
        note: note.map(Into::into),
    }
}

/// An empty `text` means `confirm`.
fn parse_action(text: &str, has_target: bool) -> Result<LogAction, String> {
    let text = text.strip_prefix(AGREEMENT_PREFIX).unwrap_or(text);
    let action = match parse_label(text) {
        // Labelled pairs often have `match` and `no match`.
        Some(Verdict::NoMatch) if has_target && text != Verdict::NoMatch.name() => {
            LogAction::Decide(Verdict::Reject)
        }
        Some(verdict) => LogAction::Decide(verdict),
        None if text.is_empty() => LogAction::Decide(Verdict::Confirm),
        None => LogAction::parse(text, None)?,
    };
    let verdict = action.get_verdict();
    verdict
        .map_or(Ok(()), |verdict| verdict.check_target(has_target))
        .map(|()| action)
}

/// Tries the unescaped `id` first, because exports escape an id that a spreadsheet would evaluate
/// as a formula.
fn find_account<A: Account>(network: &Network<A>, id: &str) -> Option<A> {
    let mut spellings = [unescape_cell(id), id]
        .into_iter()
        .chain(strip_float_suffix(id));
    spellings.find_map(|id| network.find_account(id).ok())
}
