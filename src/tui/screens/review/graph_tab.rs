//! The neighbors of both accounts in two columns. A horizontal line joins two linked neighbors.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use crate::network::Networks;
use crate::review::{Explanation, LinkedNeighbor, NeighborSide};
use crate::tui::widgets::style::{ACCENT_COLOR, DIM_STYLE};
use crate::tui::widgets::text::{fit_text, truncate_text};
use crate::util::text::format_integer;

const MAX_ROWS_PER_GROUP: usize = 500;
const MAX_DIAGRAM_WIDTH: usize = 90;

pub fn build_lines(
    networks: &Networks,
    explanation: &Explanation,
    width: usize,
) -> Vec<Line<'static>> {
    let neighbors = &explanation.neighbors;
    let width = width.min(MAX_DIAGRAM_WIDTH);
    let build_heading = |text: String| {
        Line::from(vec![
            "│  ".into(),
            fit_text(&text, width - 4).fg(ACCENT_COLOR),
            "│".into(),
        ])
    };
    let build_link_row = |link: &LinkedNeighbor| {
        let (connectors, style) = match link.neighbor_of {
            NeighborSide::Both => (["├─ ", " ─┤"], Style::new().green()),
            NeighborSide::Source => (["├─ ", " ╳│"], Style::new().red()),
            NeighborSide::Target => (["│╳ ", " ─┤"], Style::new().red()),
        };
        let names = [
            networks.source.format_short_name(link.source),
            networks.target.format_short_name(link.target),
        ];
        let fill = if link.predicted_weight.is_some() {
            "~"
        } else {
            "="
        };
        build_row(connectors, names, fill, width, style)
    };

    let pair_names = [
        networks.source.format_short_name(explanation.source),
        networks.target.format_short_name(explanation.target),
    ];
    let mut lines = vec![build_row(
        ["● ", " ●"],
        pair_names,
        " ",
        width,
        Style::new().bold(),
    )];
    if neighbors.degrees.contains(&0) {
        lines.push(build_heading("no data: both accounts need edges".into()));
        return lines;
    }
    lines.push(build_heading(format!(
        "matched {}: neighbors of both accounts (= confirmed, ~ predicted)",
        format_integer(neighbors.matched.len())
    )));
    lines.extend(
        neighbors
            .matched
            .iter()
            .take(MAX_ROWS_PER_GROUP)
            .map(build_link_row),
    );
    lines.push(build_heading(format!(
        "unmatched {}: neighbors of only one account (╳ missing edge)",
        neighbors
            .count_unmatched()
            .map(format_integer)
            .join(" and ")
    )));
    lines.extend(
        neighbors
            .unmatched
            .iter()
            .take(MAX_ROWS_PER_GROUP)
            .map(build_link_row),
    );

    let sources = &neighbors.unlinked_sources;
    let targets = &neighbors.unlinked_targets;
    lines.push(build_heading(format!(
        "not linked yet: {} of the source's neighbors, {} of the target's",
        format_integer(sources.len()),
        format_integer(targets.len())
    )));
    for index in 0..sources.len().max(targets.len()).min(MAX_ROWS_PER_GROUP) {
        let source_name = sources
            .get(index)
            .map(|&source| networks.source.format_short_name(source));
        let target_name = targets
            .get(index)
            .map(|&target| networks.target.format_short_name(target));
        let connectors = [
            if source_name.is_some() {
                "├─ "
            } else {
                "│  "
            },
            if target_name.is_some() {
                " ─┤"
            } else {
                "  │"
            },
        ];
        let names = [source_name, target_name].map(Option::unwrap_or_default);
        lines.push(build_row(connectors, names, " ", width, DIM_STYLE));
    }
    lines
}

/// Returns a line with one connector and one name at each end, and `fill` repeated between them.
fn build_row(
    connectors: [&'static str; 2],
    names: [String; 2],
    fill: &str,
    width: usize,
    style: Style,
) -> Line<'static> {
    let [source_name, target_name] = names.map(|name| truncate_text(&name, (width - 12) / 2));
    let fill_width =
        width - connectors.concat().width() - source_name.width() - target_name.width() - 2;
    let text = format!("{source_name} {} {target_name}", fill.repeat(fill_width));
    let [left_connector, right_connector] = connectors;
    Line::from(vec![
        left_connector.into(),
        Span::styled(text, style),
        right_connector.into(),
    ])
}
