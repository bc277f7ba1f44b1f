//! The evidence that a reviewer can verify: profile fields, shared rare words and neighbors,
//! with the contribution of each in the last column.

mod neighbor_section;

use std::ops::RangeInclusive;

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::Review;
use super::evidence_rows::{EvidenceRow, EvidenceRows, describe_part};
use crate::network::Networks;
use crate::output::decisions::format_pair_record;
use crate::output::explanations::{
    format_diagnostics, format_field, format_rare_words, format_shared_terms,
};
use crate::review::{Explanation, PairRecord, ProfileField, WaterfallRow};
use crate::tui::widgets::style::{ACCENT_COLOR, DIM_STYLE, WARNING_COLOR};
use crate::tui::widgets::text::{fit_text, wrap_text};
use crate::util::text::format_integer;

/// The limits to try on the neighbors in each group and the lines in each field. The largest
/// limit that fits the pane is used.
const ITEM_LIMITS: RangeInclusive<usize> = 3..=20;
/// The limit when the pane is expanded.
const MAX_EXPANDED_ITEMS: usize = 1000;
const MIN_NAME_WIDTH: usize = 8;
/// The groups that have their own section or list.
const SECTION_GROUPS: [&str; 5] = ["profile", "content", "structure", "matched", "unmatched"];

pub fn build_lines(
    review: &Review,
    explanation: &Explanation,
    width: usize,
    height: usize,
) -> Vec<Line<'static>> {
    let rows = EvidenceRows::new(explanation, review.is_blind());
    let name_widths = explanation.fields.iter().map(|field| field.name.width());
    let label_width = name_widths.fold(MIN_NAME_WIDTH, usize::max).min(width / 4) + 1;
    let build_with_limit = |item_limit| {
        let builder = EvidenceBuilder {
            networks: review.case.networks(),
            explanation,
            rows: &rows,
            lines: Vec::new(),
            width,
            label_width,
            item_limit,
        };
        builder.build_lines(review)
    };
    if review.is_expanded {
        return build_with_limit(MAX_EXPANDED_ITEMS);
    }
    ITEM_LIMITS
        .map(build_with_limit)
        .take_while(|lines| lines.len() <= height)
        .last()
        .unwrap_or_else(|| build_with_limit(*ITEM_LIMITS.start()))
}

struct EvidenceBuilder<'a> {
    networks: &'a Networks,
    explanation: &'a Explanation,
    rows: &'a EvidenceRows<'a>,
    lines: Vec<Line<'static>>,
    width: usize,
    label_width: usize,
    item_limit: usize,
}

impl EvidenceBuilder<'_> {
    fn build_lines(mut self, review: &Review) -> Vec<Line<'static>> {
        let explanation = self.explanation;
        let warning_style = Style::new().fg(WARNING_COLOR);
        let record = PairRecord::new(
            review.case.decisions(),
            explanation.source,
            explanation.target,
        );
        for status in format_pair_record(self.networks, &record) {
            self.add_paragraph("", &status, warning_style);
        }
        if review.has_contradicted_decision() {
            self.add_paragraph(
                "",
                "the model contradicts a decision on this account",
                warning_style,
            );
        }
        self.add_profile_section();
        if self.networks.source.posts.count + self.networks.target.posts.count > 0 {
            self.add_heading(
                "Posts",
                &self.format_counts(explanation.post_counts),
                self.rows.find_group("content"),
            );
            self.add_rows(self.rows.list_rows("content"));
            let rare_words = format!("shared rare words: {}", format_rare_words(explanation));
            self.add_paragraph("", &rare_words, Style::new());
            for (kind, terms) in format_shared_terms(explanation) {
                self.add_paragraph("", &format!("shared rare {kind}: {terms}"), Style::new());
            }
        }
        self.add_neighbor_section();
        self.add_other_groups();
        if !explanation.diagnostics.is_empty() && !review.is_blind() {
            self.add_heading("Model diagnostics", "", None);
            for (depth, text) in format_diagnostics(&explanation.diagnostics, 0) {
                self.add_paragraph(&" ".repeat(depth), &text, Style::new());
            }
        }
        self.lines
    }

    /// Formats a count for each network, as in "11 in forum, 8 in chirp".
    fn format_counts(&self, counts: [usize; 2]) -> String {
        let [source_count, target_count] = counts.map(format_integer);
        format!(
            "{source_count} in {}, {target_count} in {}",
            self.networks.source.name, self.networks.target.name
        )
    }

    /// Adds `label`, then `text` truncated to fit, then the contribution of `row`.
    fn add_labeled_line(&mut self, label: Span<'static>, text: Span, row: Option<&WaterfallRow>) {
        let text_width = self.width - label.width() - self.rows.get_contribution_width();
        self.lines.push(Line::from(vec![
            label,
            Span::styled(fit_text(&text.content, text_width), text.style),
            self.rows.build_contribution(row),
        ]));
    }

    /// The contribution of `group` is the sum of the rows below the heading.
    fn add_heading(&mut self, title: &'static str, summary: &str, group: Option<&WaterfallRow>) {
        self.add_labeled_line(
            title.fg(ACCENT_COLOR).bold(),
            format!(" {summary}").into(),
            group,
        );
        if let Some(total) = self.lines.last_mut().and_then(|line| line.spans.last_mut()) {
            total.style = total.style.bold();
        }
    }

    fn add_rows(&mut self, rows: Vec<EvidenceRow>) {
        for row in rows {
            match (&row.field, &row.part) {
                (Some(field), part) => self.add_field(field, part.as_ref()),
                (None, Some(part)) => self.add_part(part),
                (None, None) => {}
            }
        }
    }

    fn add_part(&mut self, part: &WaterfallRow) {
        // Two spaces separate a name that overflows its column from the description.
        let label_width = match part.name.width() {
            name_width if name_width < self.label_width => self.label_width,
            name_width => name_width + 2,
        };
        let description = part
            .value
            .map_or("(no data)", |_| describe_part(&part.name));
        self.add_labeled_line(
            fit_text(&part.name, label_width).dim(),
            description.dim(),
            Some(part),
        );
    }

    /// Adds the groups that no section has shown, such as the embedding scores of infune.
    fn add_other_groups(&mut self) {
        let names = self.explanation.contributions.model.group_names().iter();
        let other_names = names.filter(|name| !SECTION_GROUPS.contains(name));
        let groups = Vec::from_iter(other_names.filter_map(|name| self.rows.find_group(name)));
        if !groups.is_empty() {
            self.add_heading("Other contributions", "", None);
            groups.into_iter().for_each(|group| self.add_part(group));
        }
    }

    /// The width of each of the two columns of values.
    fn compute_value_width(&self) -> usize {
        (self.width - self.label_width - self.rows.get_contribution_width() - 1) / 2
    }

    fn add_paragraph(&mut self, indent: &str, text: &str, style: Style) {
        for line in wrap_text(text, self.width - indent.len()) {
            self.lines
                .push(Line::styled(format!("{indent}{line}"), style));
        }
    }

    fn add_profile_section(&mut self) {
        let Self {
            networks,
            explanation,
            ..
        } = *self;
        let value_width = self.compute_value_width();
        let column_headers = [
            format!(
                "{} {}",
                networks.source.name,
                networks.source.id(explanation.source)
            ),
            format!(
                "{} {}",
                networks.target.name,
                networks.target.id(explanation.target)
            ),
        ];
        let header = column_headers
            .map(|header| fit_text(&header, value_width))
            .join(" ");
        let indent = " ".repeat(self.label_width - "Profile ".len());
        self.add_heading(
            "Profile",
            &(indent + &header),
            self.rows.find_group("profile"),
        );
        if explanation.fields.is_empty() {
            self.add_paragraph("", "no data", DIM_STYLE);
        }
        self.add_rows(self.rows.list_rows("profile"));
    }

    fn add_field(&mut self, field: &ProfileField, part: Option<&WaterfallRow>) {
        let label_width = self.label_width;
        let value_width = self.compute_value_width();
        let padding = " ".repeat(
            self.width - label_width - 2 * value_width - 1 - self.rows.get_contribution_width(),
        );
        let [name, source_value, target_value] = format_field(field);
        let get_style = |value: &str| match value {
            "" => DIM_STYLE,
            _ if field.has_equal_values() => Style::new().green(),
            _ => Style::new(),
        };
        let source_lines = wrap_text(source_value, value_width);
        let target_lines = wrap_text(target_value, value_width);
        let row_count = source_lines
            .len()
            .max(target_lines.len())
            .min(self.item_limit);
        // The last row holds all remaining lines, so a truncated value ends with an ellipsis.
        let format_cell = |lines: &[String], row: usize| {
            let end = if row + 1 == row_count {
                lines.len()
            } else {
                row + 1
            };
            fit_text(
                &lines.get(row..end).unwrap_or_default().join(" "),
                value_width,
            )
        };
        for row in 0..row_count {
            let label = if row == 0 { name } else { "" };
            self.lines.push(Line::from(vec![
                (fit_text(label, label_width - 1) + " ").dim(),
                Span::styled(
                    format_cell(&source_lines, row) + " ",
                    get_style(&field.source),
                ),
                Span::styled(format_cell(&target_lines, row), get_style(&field.target)),
                padding.clone().into(),
                self.rows.build_contribution(part.filter(|_| row == 0)),
            ]));
        }
    }
}
