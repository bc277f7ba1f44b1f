//! A 2D projection of the embeddings around the current source.

use ratatui::Frame;
use ratatui::layout::Constraint::Fill;
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;
use ratatui::widgets::canvas::Canvas;

use crate::review::{EmbeddingMap, PointKind};
use crate::tui::screens::review::Review;
use crate::tui::widgets::pane::build_pane;
use crate::tui::widgets::style::{ACCENT_COLOR, DIM_STYLE, WARNING_COLOR};
use crate::tui::widgets::text::{build_wrapped_lines, truncate_text};

pub fn draw_tab(review: &Review, map: Option<&EmbeddingMap>, frame: &mut Frame, area: Rect) {
    let networks = review.case.networks();
    let title = format!(
        "Embeddings around {}",
        networks.source.format_title(review.source)
    );
    let block = build_pane(&title, area);
    let Some(map) = map else {
        let hint = " This model has no embeddings. The models infune and hgan have them.";
        return frame.render_widget(Paragraph::new(hint).block(block), area);
    };
    let [canvas_area, legend_area] = Layout::horizontal([Fill(2), Fill(1)])
        .spacing(2)
        .areas(block.inner(area));
    frame.render_widget(block, area);
    // The margin keeps the interval from being empty.
    let compute_bounds = |axis: usize| {
        let coordinates = map.points.iter().map(|(_, position)| position[axis]);
        [
            coordinates.clone().fold(0.0, f64::min) - 1e-6,
            coordinates.fold(0.0, f64::max) + 1e-6,
        ]
    };
    let canvas = Canvas::default()
        .x_bounds(compute_bounds(0))
        .y_bounds(compute_bounds(1))
        .paint(|context| {
            for &(kind, [x, y]) in &map.points {
                let marker = match kind {
                    PointKind::Source => "S".fg(WARNING_COLOR).bold(),
                    PointKind::Candidate(rank) => rank.to_string().fg(ACCENT_COLOR).bold(),
                    PointKind::SourceNeighbor => "·".into(),
                    PointKind::TargetNeighbor => "+".dim(),
                };
                context.print(x, y, marker);
            }
        });
    frame.render_widget(canvas, canvas_area);

    let legend_width = usize::from(legend_area.width);
    let mut lines: Vec<Line> = vec![
        "S source".into(),
        "· neighbor of S".into(),
        "+ neighbor of 1".into(),
    ];
    let candidates = review
        .ranking
        .iter()
        .flat_map(|ranking| &ranking.candidates);
    for (rank, candidate) in (1..=9).zip(candidates) {
        let entry = format!(
            "{rank} {}",
            networks.target.format_long_name(candidate.target)
        );
        lines.push(truncate_text(&entry, legend_width).into());
    }
    let variance_note = format!(
        "This projection keeps {:.0}% of the variance, so distances are approximate.",
        100.0 * map.explained_variance
    );
    lines.extend(build_wrapped_lines(&variance_note, legend_width, DIM_STYLE));
    frame.render_widget(Paragraph::new(lines), legend_area);
}
