//! Messages about trained models, and the table that compares two of them.

use std::time::Duration;

use super::table::Row;
use crate::case::{ModelComparison, StoredModel};
use crate::comparison::EvidenceKind;
use crate::evaluation::Metrics;
use crate::model::{AnchorBias, Model, ModelKind, ModelSummary, PartAlignment, TrainingReport};
use crate::util::text::{format_count, format_integer};

const COMPARISON_ROW_TITLES: [&str; 9] = [
    "model",
    "started from",
    "evidence",
    "settings",
    "links",
    "match rate",
    "hold-out",
    "Hits@1",
    "MRR",
];

pub fn join_evidence_names(kinds: &[EvidenceKind], separator: &str) -> String {
    Vec::from_iter(kinds.iter().map(|kind| kind.name())).join(separator)
}

/// What a model was trained on, and how long that took.
pub fn format_training_summary(model_name: &str, model: &Model, duration: Duration) -> Vec<String> {
    let pass_name = if model.settings.model == ModelKind::Collective {
        "round"
    } else {
        "epoch"
    };
    vec![
        format!(
            "trained {model_name} in {:.1} s: {}, from {} confirmed, {} rejected and {} no-match",
            duration.as_secs_f64(),
            format_count(model.report.pass_count, pass_name),
            model.labels.confirmed.len(),
            model.labels.rejected.len(),
            model.labels.no_match.len(),
        ),
        format!(
            "evidence: {}",
            join_evidence_names(&model.report.evidence_kinds, ", ")
        ),
    ]
}

/// How a model file's parts were matched, the ignored columns, any bias, the estimated match rate, and a
/// caution if the model was self-trained.
pub fn format_training_notes(report: &TrainingReport) -> Vec<String> {
    let mut notes = Vec::from_iter(report.part_alignment.iter().flat_map(format_part_alignment));
    notes.extend(report.ignored_columns.iter().map(|column| {
        format!(
            "the column `{}` is not used: it identifies {:.0}% of the confirmed links but not the \
             other matches, as a join key or a row number does",
            column.name,
            100.0 * column.identified_share
        )
    }));
    notes.extend(format_anchor_bias(report));
    let audit = report.audit_correction;
    if audit.sample_count > 0 {
        notes.push(format!(
            "the random audit of {} moved the prior log-odds by {:+.1}",
            format_count(audit.sample_count, "prediction"),
            audit.offset
        ));
    }
    if let Some(rate) = format_match_rate(report) {
        notes.push(format!(
            "estimated match rate: {rate} of the undecided sources"
        ));
    }
    if report.pseudo_label_count > 0 {
        notes.push(format!(
            "with few anchors, the model was self-trained on {}: audit it before you rely on it",
            format_count(report.pseudo_label_count, "predicted link")
        ));
    }
    notes
}

pub fn format_anchor_bias(report: &TrainingReport) -> Option<String> {
    let difference = match report.anchor_bias.as_ref()? {
        AnchorBias::Similarity { part } => format!("are more similar in `{part}`"),
        AnchorBias::Degree => "have more neighbors".into(),
    };
    Some(format!(
        "the confirmed links {difference} than the predicted ones, so the hold-out figures do not \
         apply to the other accounts, and their match rate cannot be estimated"
    ))
}

/// The parts that a model file and the case share, what happens to the others, and a caution.
pub fn format_part_alignment(alignment: &PartAlignment) -> Vec<String> {
    let lists = [
        ("parts matched with the model file", &alignment.shared),
        ("parts only in the file (not used)", &alignment.only_in_file),
        (
            "parts only in this case (learned from its decisions, and not used without any)",
            &alignment.only_in_case,
        ),
    ];
    let caution = "the file's probabilities were calibrated on another case: \
                   check them with the random audit before you rely on them";
    lists
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(title, names)| format!("{title}: {}", names.join(", ")))
        .chain([caution.into()])
        .collect()
}

pub fn format_match_rate(report: &TrainingReport) -> Option<String> {
    let percentages = report.match_rate()?.map(|rate| 100.0 * rate);
    Some(format!(
        "{:.0}% ({:.0}% to {:.0}%)",
        percentages.expected,
        percentages.min.floor(),
        percentages.max.ceil()
    ))
}

/// A table with a header row, a title column and a column for each model.
pub fn format_model_comparison(comparison: &ModelComparison) -> Vec<Row> {
    let columns = [&comparison.current, &comparison.previous].map(format_model_column);
    let mut rows = vec![vec![String::new(), "in use".into(), "previous".into()]];
    for (index, title) in COMPARISON_ROW_TITLES.into_iter().enumerate() {
        let [current, previous] = columns
            .each_ref()
            .map(|cells| cells.get(index).cloned().unwrap_or_default());
        rows.push(vec![title.into(), current, previous]);
    }
    rows
}

/// The leading cells of a column, in the order of [`COMPARISON_ROW_TITLES`].
fn format_model_column(model: &StoredModel) -> Vec<String> {
    match model {
        StoredModel::Usable { name, summary } => format_summary_cells(name, summary),
        StoredModel::Outdated(kind) => vec![format!("{kind}, outdated")],
        StoredModel::Damaged => vec!["damaged".into()],
        StoredModel::Missing => vec!["none".into()],
    }
}

fn format_summary_cells(name: &str, summary: &ModelSummary) -> Vec<String> {
    let ModelSummary {
        settings,
        labels,
        report,
        ..
    } = summary;
    let evidence = if report.evidence_kinds.len() == EvidenceKind::ALL.len() {
        "all three".into()
    } else {
        join_evidence_names(&report.evidence_kinds, "+")
    };
    let overrides: String = settings
        .overrides
        .iter()
        .map(|(parameter, value)| format!(", {} {value}", parameter.name()))
        .collect();
    let mut links = format_integer(labels.confirmed.len());
    if report.pseudo_label_count > 0 {
        links += &format!(", {} predicted", format_integer(report.pseudo_label_count));
    }
    let metrics = Metrics::from_holdout(&report.holdout);
    let starting_point = match settings.initial_weights {
        Some(_) => "a model file",
        None => "scratch",
    };
    let mut cells = vec![
        name.into(),
        starting_point.into(),
        evidence,
        format!("seed {}{overrides}", settings.seed),
        links,
        format_match_rate(report).unwrap_or("unknown".into()),
        format_integer(metrics.link_count()),
    ];
    if metrics.link_count() > 0 {
        let (lower, upper) = metrics.compute_hits_interval(1);
        cells.push(format!(
            "{:.2} ({lower:.2}-{upper:.2})",
            metrics.compute_hits(1)
        ));
        cells.push(format!("{:.2}", metrics.compute_mrr()));
    }
    cells
}
