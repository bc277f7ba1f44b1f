//! Line and scatter charts. Series differ in their markers, not only in color.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::symbols::Marker;
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Paragraph, Wrap};

use super::pane::build_captioned_pane;
use super::style::{ACCENT_COLOR, DIM_STYLE, WARNING_COLOR};

pub const UNIT_INTERVAL: [f64; 2] = [0.0, 1.0];

#[derive(Clone, Copy)]
pub enum SeriesStyle {
    Line,
    ReferenceLine,
    /// Points drawn as `•`.
    Dots,
    /// Points drawn as `█`.
    Blocks,
}

pub struct ChartPane<'a> {
    pub title: &'a str,
    pub caption: &'a str,
    pub series: Vec<(SeriesStyle, Vec<(f64, f64)>)>,
    pub x_bounds: [f64; 2],
    pub y_bounds: [f64; 2],
}

impl ChartPane<'_> {
    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        let block = build_captioned_pane(self.title, self.caption, area);
        if self.series.iter().all(|(_, points)| points.is_empty()) {
            let placeholder = Paragraph::new("No data yet.")
                .dim()
                .wrap(Wrap { trim: true });
            return frame.render_widget(placeholder.block(block), area);
        }
        let datasets = self.series.iter().map(|(series_style, points)| {
            let (marker, graph_type, style) = match series_style {
                SeriesStyle::Line if points.len() > 1 => (
                    Marker::Braille,
                    GraphType::Line,
                    Style::new().fg(ACCENT_COLOR),
                ),
                SeriesStyle::ReferenceLine => (Marker::Braille, GraphType::Line, Style::new()),
                SeriesStyle::Line | SeriesStyle::Dots => {
                    (Marker::Dot, GraphType::Scatter, Style::new().green())
                }
                SeriesStyle::Blocks => (
                    Marker::Block,
                    GraphType::Scatter,
                    Style::new().fg(WARNING_COLOR),
                ),
            };
            Dataset::default()
                .marker(marker)
                .graph_type(graph_type)
                .style(style)
                .data(points)
        });
        let build_axis = |bounds: [f64; 2]| {
            Axis::default()
                .bounds(bounds)
                .labels(bounds.map(|bound| bound.to_string()))
                .style(DIM_STYLE)
        };
        let chart = Chart::new(datasets.collect())
            .x_axis(build_axis(self.x_bounds))
            .y_axis(build_axis(self.y_bounds));
        frame.render_widget(chart.block(block), area);
    }
}
