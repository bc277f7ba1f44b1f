//! A chart of each part's mean contribution, from the lowest to the highest value of its main feature.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Padding, Paragraph};
use unicode_width::UnicodeWidthStr;

use crate::model::{PartCurve, Ranker};
use crate::tui::job::Job;
use crate::tui::widgets::bar_chart::{THICK_BAR, build_bar};
use crate::tui::widgets::pane::{build_pane, draw_scrollable_lines};
use crate::tui::widgets::style::{ACCENT_COLOR, DIM_STYLE, get_contribution_style};
use crate::tui::widgets::text::{build_wrapped_lines, fit_text};
use crate::util::error::Result;
use crate::util::text::format_contribution;

const LEVEL_NAMES: [&str; 5] = ["lowest", "low", "middle", "high", "highest"];
const VALUE_WIDTH: usize = 6;
const FEATURE_WIDTH: usize = 18;
const MIN_WIDTH_FOR_FEATURE_COLUMN: usize = 100;

/// The curves of the model in use. They rank hundreds of sources, so a job computes them once.
#[derive(Default)]
pub struct PartCurveCache {
    curves: Option<Vec<PartCurve>>,
    job: Option<Job<Vec<PartCurve>>>,
}

impl PartCurveCache {
    pub fn start_job_once(&mut self, ranker: &Arc<Ranker>) {
        if self.curves.is_none() && self.job.is_none() {
            let ranker = ranker.clone();
            self.job = Some(Job::spawn(move |_| Ok(ranker.compute_part_curves())));
        }
    }

    pub fn is_running(&self) -> bool {
        self.job.is_some()
    }

    /// Returns whether the curves arrived.
    pub fn poll_job(&mut self) -> Result<bool> {
        let Some(curves) = Job::take_result_if_finished(&mut self.job) else {
            return Ok(false);
        };
        self.curves = Some(curves?);
        Ok(true)
    }
}

/// Returns the maximum scroll offset.
pub fn draw_tab(
    cache: &PartCurveCache,
    scroll_offset: usize,
    frame: &mut Frame,
    area: Rect,
) -> usize {
    let block = build_pane("What the model learned for each part", area);
    let curves = match cache.curves.as_deref() {
        Some(curves @ [_, ..]) => curves,
        other => {
            let hint = match other {
                Some(_) => " This model has no chart of parts. The model collective has one.",
                None => " scoring a sample of sources…",
            };
            frame.render_widget(Paragraph::new(hint).block(block), area);
            return 0;
        }
    };
    let inner_area = area.inner(Margin::new(2, 1));
    let chart = PartChart::new(curves, inner_area.width.into());
    let mut header = build_wrapped_lines(
        "Mean contribution (log-odds) of candidate pairs, by level of similarity or neighbor \
         count. Positive supports a match. A dash: no pairs.",
        inner_area.width.into(),
        DIM_STYLE,
    );
    header.push(chart.build_header());
    let mut lines = Vec::new();
    for group_curves in curves.chunk_by(|left, right| left.group == right.group) {
        let group = group_curves[0].group;
        if let [curve] = group_curves
            && curve.name == group
        {
            lines.push(chart.build_row(curve, group, Style::new().fg(ACCENT_COLOR).bold()));
            continue;
        }
        lines.push(group.fg(ACCENT_COLOR).bold().into());
        for curve in group_curves {
            lines.push(chart.build_row(curve, &format!(" {}", curve.name), Style::new()));
        }
    }
    // The header is drawn in the padding, so that it does not scroll.
    let block = block.padding(Padding::new(1, 1, header.len() as u16, 0));
    let max_offset = draw_scrollable_lines(lines, scroll_offset, block, frame, area);
    frame.render_widget(Paragraph::new(header), inner_area);
    max_offset
}

/// The column widths, and the scale that all bars share.
struct PartChart {
    name_width: usize,
    /// 0 if the column is hidden.
    feature_width: usize,
    level_width: usize,
    min_log_odds: f64,
    max_log_odds: f64,
}

impl PartChart {
    fn new(curves: &[PartCurve], width: usize) -> Self {
        let name_widths = curves.iter().map(|curve| curve.name.width());
        let name_width = (name_widths.fold("unmatched".len(), usize::max) + 2).min(width / 5);
        let feature_width = if width >= MIN_WIDTH_FOR_FEATURE_COLUMN {
            FEATURE_WIDTH
        } else {
            0
        };
        let levels = curves.iter().flat_map(|curve| curve.levels).flatten();
        let means = levels.map(|level| level.mean_contribution);
        Self {
            name_width,
            feature_width,
            level_width: (width - name_width - feature_width) / LEVEL_NAMES.len(),
            min_log_odds: means.clone().fold(-1.0, f64::min),
            max_log_odds: means.fold(1.0, f64::max),
        }
    }

    fn format_feature(&self, name: &str) -> String {
        match self.feature_width {
            0 => String::new(),
            width => fit_text(name, width - 1) + " ",
        }
    }

    fn build_header(&self) -> Line<'static> {
        let mut text = fit_text("part", self.name_width) + &self.format_feature("main feature");
        for name in LEVEL_NAMES {
            text += &fit_text(&format!("  {name}"), self.level_width);
        }
        Line::from(text).bold()
    }

    fn build_row(&self, curve: &PartCurve, label: &str, label_style: Style) -> Line<'static> {
        let bar_width = self.level_width - VALUE_WIDTH - 1;
        // Zero is on a column boundary, so that both signs have the same rounding.
        let column_count = bar_width as f64;
        let zero_fraction = self.min_log_odds / (self.min_log_odds - self.max_log_odds);
        let zero_column = (zero_fraction * column_count)
            .round()
            .clamp(1.0, column_count - 1.0);
        let columns_per_unit = f64::min(
            zero_column / -self.min_log_odds,
            (column_count - zero_column) / self.max_log_odds,
        );
        let normalize = |value: f64| (zero_column + value * columns_per_unit) / column_count;
        let axis_position = (zero_column + 0.5) / column_count;
        let mut spans = vec![
            Span::styled(fit_text(label, self.name_width - 1) + " ", label_style),
            self.format_feature(&curve.feature_name).dim(),
        ];
        for level in curve.levels {
            let mean = level.map(|level| level.mean_contribution);
            let text = mean.map_or("–".into(), |_| format_contribution(mean, 1));
            let style = get_contribution_style(mean);
            let interval = [0.0, mean.unwrap_or(0.0)].map(normalize);
            spans.push(Span::styled(format!("{text:>VALUE_WIDTH$} "), style));
            spans.extend(build_bar(
                interval,
                axis_position,
                bar_width,
                THICK_BAR,
                style,
            ));
        }
        Line::from(spans)
    }
}
