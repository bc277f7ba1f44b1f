//! Messages and tables for accuracy metrics, audits, simulated reviews and studies.

use std::io::{self, Write};
use std::num::NonZeroUsize;

use serde_json::{Value, json};

use super::models::join_evidence_names;
use super::table::{Row, create_row};
use crate::evaluation::{CalibrationSamples, Metrics, SimulationStep, StudyResult, StudySetting};
use crate::review::ErrorEstimate;
use crate::util::text::{format_count, format_integer};

pub fn format_holdout_metrics(metrics: &Metrics) -> String {
    let (lower, upper) = metrics.compute_hits_interval(1);
    format!(
        "on {}: Hits@1 {:.2} (95% interval {lower:.2} to {upper:.2}), Hits@10 {:.2}, MRR {:.2}",
        format_count(metrics.link_count(), "hold-out anchor"),
        metrics.compute_hits(1),
        metrics.compute_hits(10),
        metrics.compute_mrr(),
    )
}

pub fn format_error_estimate(estimate: ErrorEstimate) -> String {
    format!(
        "about {:.1} are wrong ({} to {})",
        estimate.expected_count,
        format_integer(estimate.min_count),
        format_integer(estimate.max_count)
    )
}

/// The audited precision at `threshold`, with its 95% confidence interval.
pub fn format_audit_precision(samples: &CalibrationSamples, threshold: f64) -> String {
    match samples.compute_precision_interval(threshold) {
        None => format!("at {threshold} or more: none audited yet"),
        Some((lower, upper)) => format!(
            "at {threshold} or more: {} of {} correct ({lower:.2} to {upper:.2})",
            samples.count_true_positives(threshold),
            samples.count_positives(threshold)
        ),
    }
}

struct NamedMetric {
    name: String,
    value: f64,
    interval: Option<(f64, f64)>,
}

fn list_metrics(metrics: &Metrics, cutoffs: &[NonZeroUsize]) -> Vec<NamedMetric> {
    let hits = cutoffs.iter().map(|k| NamedMetric {
        name: format!("hits@{k}"),
        value: metrics.compute_hits(k.get()),
        interval: Some(metrics.compute_hits_interval(k.get())),
    });
    let mrr = NamedMetric {
        name: "mrr".into(),
        value: metrics.compute_mrr(),
        interval: None,
    };
    let hit_precisions = cutoffs.iter().map(|k| NamedMetric {
        name: format!("hit-precision@{k}"),
        value: metrics.compute_hit_precision(k.get()),
        interval: None,
    });
    hits.chain([mrr]).chain(hit_precisions).collect()
}

pub fn write_metrics_table(
    metrics: &Metrics,
    cutoffs: &[NonZeroUsize],
    output: &mut impl Write,
) -> io::Result<()> {
    writeln!(output, "{:18}{}", "links", metrics.link_count())?;
    for metric in list_metrics(metrics, cutoffs) {
        write!(output, "{:17} {:.3}", metric.name, metric.value)?;
        if let Some((lower, upper)) = metric.interval {
            write!(output, "  (95% interval {lower:.3} to {upper:.3})")?;
        }
        writeln!(output)?;
    }
    Ok(())
}

pub fn write_metrics_json(
    metrics: &Metrics,
    cutoffs: &[NonZeroUsize],
    output: &mut impl Write,
) -> io::Result<()> {
    let mut document = json!({ "links": metrics.link_count() });
    for metric in list_metrics(metrics, cutoffs) {
        document[metric.name] = json!(metric.value);
    }
    writeln!(output, "{document:#}")
}

pub fn write_simulation_table(steps: &[SimulationStep], output: &mut impl Write) -> io::Result<()> {
    writeln!(output, "decisions  useful  random")?;
    for step in steps {
        writeln!(
            output,
            "{:9}  {:6.3}  {:6.3}",
            step.decision_count,
            step.useful.compute_hits(1),
            step.random.compute_hits(1)
        )?;
    }
    Ok(())
}

pub fn write_simulation_json(steps: &[SimulationStep], output: &mut impl Write) -> io::Result<()> {
    let steps = steps.iter().map(|step| {
        json!({
            "decisions": step.decision_count,
            "useful": step.useful.compute_hits(1),
            "random": step.random.compute_hits(1),
        })
    });
    writeln!(output, "{:#}", Value::from_iter(steps))
}

/// A header row, and a row for each result.
pub fn format_study_results(results: &[StudyResult], cutoffs: &[NonZeroUsize]) -> Vec<Row> {
    let mut header = create_row([
        "study", "setting", "anchors", "links", "hits@1", "hits@10", "mrr",
    ]);
    header.extend(cutoffs.iter().map(|k| format!("hit-precision@{k}")));
    let mut rows = vec![header];
    for StudyResult {
        setting,
        anchor_count,
        metrics,
    } in results
    {
        let mut row = vec![
            setting.study().name().into(),
            format_study_setting(setting),
            anchor_count.to_string(),
            metrics.link_count().to_string(),
        ];
        let values = [
            metrics.compute_hits(1),
            metrics.compute_hits(10),
            metrics.compute_mrr(),
        ]
        .into_iter()
        .chain(
            cutoffs
                .iter()
                .map(|k| metrics.compute_hit_precision(k.get())),
        );
        row.extend(values.map(|value| format!("{value:.3}")));
        rows.push(row);
    }
    rows
}

fn format_study_setting(setting: &StudySetting) -> String {
    match setting {
        StudySetting::Ratio(ratio) => ratio.to_string(),
        StudySetting::Evidence(kinds) => join_evidence_names(kinds, "+"),
        StudySetting::Neighborhood { is_enabled: true } => "with".into(),
        StudySetting::Neighborhood { is_enabled: false } => "without".into(),
        StudySetting::Lambda(lambda) => format!("{lambda:.1}"),
    }
}
