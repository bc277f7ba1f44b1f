//! The waterfall chart of the selected candidate's contributions, followed by its warnings.
//!
//! The groups, the totals and the warnings are always visible. The parts share the remaining rows.

use ratatui::Frame;
use ratatui::layout::{Margin, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use unicode_width::UnicodeWidthStr;

use super::Review;
use crate::output::explanations::format_best_alternative;
use crate::output::warnings::get_warning_title;
use crate::review::{Waterfall, WaterfallRow};
use crate::tui::widgets::bar_chart::{BarSymbols, THICK_BAR, THIN_BAR, build_bar};
use crate::tui::widgets::pane::{build_captioned_pane, build_pane};
use crate::tui::widgets::style::{WARNING_COLOR, get_contribution_style};
use crate::tui::widgets::text::{build_wrapped_lines, fit_text};
use crate::util::text::{format_contribution, format_probability};

const TITLE: &str = "Contributions (log-odds)";
const PART_INDENT: &str = "  ";
const MIN_NAME_WIDTH: usize = 11;
const VALUE_WIDTH: usize = 7;
/// The log-odds and the probability.
const TOTAL_ROW_COUNT: usize = 2;
/// The comparison with the best other candidate is omitted if it leaves fewer rows for the parts.
const MIN_PART_ROWS: usize = 6;

/// Warnings that do not fit `area` are drawn on the bottom border of the wider `overflow_area`.
pub fn draw_pane(review: &Review, frame: &mut Frame, area: Rect, overflow_area: Rect) {
    if area.is_empty() {
        return;
    }
    let mut block = build_pane(TITLE, area);
    let (Some(explanation), Some(ranking)) = (&review.explanation, &review.ranking) else {
        return frame.render_widget(block, area);
    };
    let inner_area = block.inner(area);
    let width = usize::from(inner_area.width);
    let waterfall = Waterfall::new(&explanation.contributions, &explanation.parts);
    let part_count: usize = waterfall.rows.iter().map(|row| row.parts.len()).sum();
    let free_row_count =
        usize::from(inner_area.height).saturating_sub(waterfall.rows.len() + TOTAL_ROW_COUNT);

    let warning_titles = Vec::from_iter(review.warnings.iter().map(get_warning_title));
    let warnings_fit = warning_titles.len() <= free_row_count;
    let mut footer: Vec<Line> = Vec::new();
    if warnings_fit {
        footer.extend(
            warning_titles
                .iter()
                .map(|title| format!("! {title}").fg(WARNING_COLOR).into()),
        );
    }
    if let Some(text) = format_best_alternative(review.case.networks(), ranking, explanation) {
        let lines = build_wrapped_lines(&text, width, Style::new());
        if footer.len() + lines.len() + part_count.min(MIN_PART_ROWS) <= free_row_count {
            footer.extend(lines);
        }
    }

    let (rows, named_count) = fit_parts(&waterfall.rows, free_row_count - footer.len());
    if named_count < part_count && warnings_fit {
        let caption = match named_count {
            0 => format!("{part_count} parts hidden"),
            _ => format!("largest {named_count} of {part_count} parts"),
        };
        block = build_captioned_pane(TITLE, &caption, area);
    }
    let mut lines = build_lines(
        &waterfall,
        &rows,
        explanation.contributions.probability(),
        width,
    );
    lines.extend(footer);
    frame.render_widget(Paragraph::new(lines).block(block), area);
    if !warnings_fit
        && let Some(border_area) = overflow_area.inner(Margin::new(1, 0)).rows().next_back()
    {
        let text = format!(" ! {} ", warning_titles.join(", "));
        frame.render_widget(
            Line::from(text.fg(WARNING_COLOR).not_dim()).right_aligned(),
            border_area,
        );
    }
}

/// Keeps the largest parts that fit `max_part_rows`. Returns the groups, and the number of parts
/// that still have their own row. A group lists either no parts, or parts that sum to it.
fn fit_parts(groups: &[WaterfallRow], max_part_rows: usize) -> (Vec<WaterfallRow>, usize) {
    let mut by_magnitude =
        Vec::from_iter(groups.iter().enumerate().flat_map(|(group_index, group)| {
            (0..group.parts.len()).map(move |part_index| (group_index, part_index))
        }));
    // An only part repeats the value of its group, so it has the lowest priority.
    let get_priority =
        |&(group_index, part_index): &(usize, usize)| match &groups[group_index].parts[..] {
            [_] => -1.0,
            parts => parts[part_index].value.unwrap_or(0.0).abs(),
        };
    by_magnitude.sort_by(|left, right| get_priority(right).total_cmp(&get_priority(left)));
    loop {
        let mut rows = groups.to_vec();
        let mut named_count = 0;
        for (group_index, row) in rows.iter_mut().enumerate() {
            named_count += merge_parts(row, |part_index| {
                by_magnitude.contains(&(group_index, part_index))
            });
        }
        if rows.iter().map(|row| row.parts.len()).sum::<usize>() <= max_part_rows {
            return (rows, named_count);
        }
        by_magnitude.pop();
    }
}

/// Merges the parts that are not kept into a last row, or removes all parts if none is kept.
/// Returns the number of parts that still have their own row.
fn merge_parts(group: &mut WaterfallRow, is_kept: impl Fn(usize) -> bool) -> usize {
    let part_count = group.parts.len();
    let kept_count = (0..part_count).filter(|&index| is_kept(index)).count();
    if kept_count == 0 {
        group.parts.clear();
        return 0;
    } else if kept_count + 1 >= part_count {
        return part_count;
    }
    let mut position = group.bar[0];
    let mut merged_values = Vec::new();
    for (index, part) in std::mem::take(&mut group.parts).into_iter().enumerate() {
        if is_kept(index) {
            let bar = [position, position + part.bar[1] - part.bar[0]];
            position = bar[1];
            group.parts.push(WaterfallRow { bar, ..part });
        } else {
            merged_values.push(part.value);
        }
    }
    group.parts.push(WaterfallRow {
        name: format!("{} others", merged_values.len()),
        value: merged_values
            .into_iter()
            .flatten()
            .reduce(|sum, value| sum + value),
        bar: [position, group.bar[1]],
        parts: Vec::new(),
    });
    kept_count
}

/// `rows` replaces the rows of `waterfall`, whose part names still set the column widths.
fn build_lines(
    waterfall: &Waterfall,
    rows: &[WaterfallRow],
    probability: f64,
    width: usize,
) -> Vec<Line<'static>> {
    let parts = waterfall.rows.iter().flat_map(|row| &row.parts);
    let name_width = parts
        .map(|part| PART_INDENT.len() + part.name.width())
        .fold(MIN_NAME_WIDTH, usize::max)
        .min(width / 2 - 1);
    let bar_width = width - name_width - VALUE_WIDTH - 1;
    let build_line = |indent: &str, row: &WaterfallRow, symbols: BarSymbols, style| {
        let value = format_contribution(row.value.or(Some(0.0)), 2);
        let mut spans = vec![
            fit_text(&format!("{indent}{}", row.name), name_width).into(),
            Span::styled(format!("{value:>VALUE_WIDTH$} "), style),
        ];
        match row.value {
            Some(_) => spans.extend(build_bar(
                row.bar,
                waterfall.zero_position,
                bar_width,
                symbols,
                style,
            )),
            None => spans.push("no data".dim()),
        }
        Line::from(spans)
    };
    let mut lines = Vec::new();
    for row in rows {
        lines.push(build_line(
            "",
            row,
            THICK_BAR,
            get_contribution_style(row.value),
        ));
        for part in &row.parts {
            lines.push(build_line(
                PART_INDENT,
                part,
                THIN_BAR,
                get_contribution_style(part.value),
            ));
        }
    }
    lines.push(build_line("", &waterfall.log_odds, THICK_BAR, Style::new()).bold());
    let probability = format_probability(probability);
    lines.push(
        Line::from(format!(
            "{:name_width$}{probability:>VALUE_WIDTH$}",
            "probability"
        ))
        .bold(),
    );
    lines
}
