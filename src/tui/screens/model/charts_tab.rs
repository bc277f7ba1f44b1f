//! Charts of the model's accuracy and calibration, and a summary of its evidence.

use ratatui::Frame;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use crate::evaluation::{CalibrationSamples, Metrics};
use crate::model::TrainingReport;
use crate::output::evaluation::{format_audit_precision, format_error_estimate};
use crate::review::LIKELY_PROBABILITY;
use crate::tui::screens::review::Review;
use crate::tui::widgets::chart::{ChartPane, SeriesStyle, UNIT_INTERVAL};
use crate::tui::widgets::pane::{build_captioned_pane, build_pane};
use crate::tui::widgets::text::build_wrapped_lines;
use crate::util::text::{format_contribution, format_count, format_integer};

const MAX_PLOTTED_RANK: usize = 30;
const THRESHOLD_COUNT: usize = 20;

pub fn draw_tab(review: &Review, frame: &mut Frame, area: Rect) {
    let Ok(ranker) = review.case.ranker() else {
        return;
    };
    let [
        [rank_area, threshold_area],
        [calibration_area, evidence_area],
    ] = Layout::vertical([Fill(1); 2])
        .areas::<2>(area)
        .map(|row_area| Layout::horizontal([Fill(1); 2]).areas::<2>(row_area));
    let holdout = &ranker.model().report.holdout;
    let holdout_samples = CalibrationSamples::from_holdout(holdout);
    let audit_samples = review.case.collect_audit_samples();
    draw_hit_precision_chart(&ranker.model().report, frame, rank_area);
    draw_threshold_chart(&holdout_samples, holdout.is_empty(), frame, threshold_area);
    ChartPane {
        title: "Calibration: accuracy by probability",
        caption: "• hold-out anchors, █ random audit",
        series: vec![
            (SeriesStyle::ReferenceLine, vec![(0.0, 0.0), (1.0, 1.0)]),
            (
                SeriesStyle::Dots,
                holdout_samples.compute_calibration_curve(),
            ),
            (
                SeriesStyle::Blocks,
                audit_samples.compute_calibration_curve(),
            ),
        ],
        x_bounds: UNIT_INTERVAL,
        y_bounds: UNIT_INTERVAL,
    }
    .draw(frame, calibration_area);
    draw_evidence_summary(review, &audit_samples, frame, evidence_area);
}

fn draw_hit_precision_chart(report: &TrainingReport, frame: &mut Frame, area: Rect) {
    let holdout = &report.holdout;
    let noun = match report.anchor_bias {
        Some(_) => "biased hold-out anchor",
        None => "hold-out anchor",
    };
    let metrics = Metrics::from_holdout(holdout);
    let points = (1..=MAX_PLOTTED_RANK)
        .filter(|_| !holdout.is_empty())
        .map(|rank| (rank as f64, metrics.compute_hit_precision(rank)));
    ChartPane {
        title: "Hit-precision of top k candidates",
        caption: &format!("on {}", format_count(holdout.len(), noun)),
        series: vec![(SeriesStyle::Line, points.collect())],
        x_bounds: [1.0, MAX_PLOTTED_RANK as f64],
        y_bounds: UNIT_INTERVAL,
    }
    .draw(frame, area);
}

fn draw_threshold_chart(
    samples: &CalibrationSamples,
    is_empty: bool,
    frame: &mut Frame,
    area: Rect,
) {
    let thresholds = (0..THRESHOLD_COUNT)
        .filter(|_| !is_empty)
        .map(|index| index as f64 / THRESHOLD_COUNT as f64);
    let recall_points = thresholds
        .clone()
        .map(|threshold| (threshold, samples.compute_recall(threshold)));
    let precision_points =
        thresholds.filter_map(|threshold| Some((threshold, samples.compute_precision(threshold)?)));
    ChartPane {
        title: "Precision •, recall ⠤ by threshold",
        caption: "optimistic: all anchors have a match",
        series: vec![
            (SeriesStyle::Line, recall_points.collect()),
            (SeriesStyle::Dots, precision_points.collect()),
        ],
        x_bounds: UNIT_INTERVAL,
        y_bounds: UNIT_INTERVAL,
    }
    .draw(frame, area);
}

/// For each contribution group, shows its mean over the predicted links, and the number of links
/// whose match probability would be below 0.5 without it. The audit's precision follows.
fn draw_evidence_summary(
    review: &Review,
    audit_samples: &CalibrationSamples,
    frame: &mut Frame,
    area: Rect,
) {
    let mut lines: Vec<Line> = Vec::new();
    let block = if let Some(predictions) = &review.queue_state.predictions {
        let (link_count, groups) = predictions.summarize_groups();
        let header = format!(
            "{:11}{:>14}{:>13}",
            "evidence", "mean log-odds", "decisive for"
        );
        lines.push(header.dim().into());
        for (name, mean_log_odds, decisive_count) in groups {
            let mean = format_contribution(Some(mean_log_odds), 1);
            lines.push(format!("{name:17}{mean:>8}{:>13}", format_integer(decisive_count)).into());
        }
        let title = format!(
            "Evidence for {}",
            format_count(link_count, "predicted link")
        );
        build_captioned_pane(&title, "decisive: prob. < 0.5 without it", area)
    } else {
        lines.push("scoring…".dim().into());
        build_pane("Evidence for predicted links", area)
    };
    let audit_summary = format!(
        "Audit {}",
        format_audit_precision(audit_samples, LIKELY_PROBABILITY)
    );
    // The audit comes first, so that a short pane keeps the measurement rather than the estimate.
    let error_summary = review.queue_state.predictions.as_ref().map(|predictions| {
        let errors = format_error_estimate(predictions.likely_errors);
        format!("From {LIKELY_PROBABILITY}, {errors}")
    });
    for summary in [audit_summary].iter().chain(&error_summary) {
        lines.extend(build_wrapped_lines(
            summary,
            usize::from(area.width) - 2,
            Style::new(),
        ));
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
}
