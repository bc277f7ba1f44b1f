//! A table of the source, the selected candidate, and the pinned or the first other candidate.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::Review;
use super::evidence_rows::{EvidenceRow, EvidenceRows};
use crate::output::explanations::{format_candidate_comparison, format_field, format_rare_words};
use crate::review::{CandidateComparison, Explanation, WaterfallRow};
use crate::tui::widgets::style::ACCENT_COLOR;
use crate::tui::widgets::text::{build_wrapped_lines, fit_text};
use crate::util::text::{format_integer, format_probability};

const MIN_NAME_WIDTH: usize = 11;
const COLUMN_SEPARATOR: &str = " │ ";

pub fn build_lines(review: &Review, selected: &Explanation, width: usize) -> Vec<Line<'static>> {
    let Some(compared) = &review.compared_explanation else {
        return vec!["There is no other candidate to compare with: f finds one.".into()];
    };
    let networks = review.case.networks();
    let explanations = [selected, compared];
    let table = ComparisonTable::new(explanations, review.is_blind(), width);
    let target_names =
        explanations.map(|explanation| networks.target.format_short_name(explanation.target));
    let mut lines = Vec::new();
    if !review.is_blind() {
        let [selected_name, compared_name] = &target_names;
        let comparison = CandidateComparison::new(&compared.contributions, &selected.contributions);
        let difference = format_candidate_comparison(&comparison);
        let summary = format!("{compared_name} compared with {selected_name}: {difference}");
        lines = build_wrapped_lines(&summary, width, Style::new());
    }
    let source_name = networks.source.format_short_name(selected.source);
    let header = table.build_text_row("", &source_name, target_names);
    lines.push(header.fg(ACCENT_COLOR).bold());

    lines.extend(table.build_group_rows("profile"));
    lines.extend(table.build_group_rows("content"));
    lines.push(table.build_text_row("rare words", "", explanations.map(format_rare_words)));
    let [source_degree, _] = selected.neighbors.degrees.map(format_integer);
    let matched_counts = explanations.map(|explanation| {
        let [_, target_degree] = explanation.neighbors.degrees.map(format_integer);
        let matched_count = format_integer(explanation.neighbors.matched.len());
        format!("{matched_count} of {target_degree} matched")
    });
    lines.push(table.build_text_row("neighbors", &source_degree, matched_counts));
    let [Some(first), Some(second)] = table.rows.each_ref().map(|rows| rows.waterfall.as_ref())
    else {
        return lines;
    };
    let group_names = selected.contributions.model.group_names().iter().copied();
    for name in group_names.chain(["prior", "competition"]) {
        if !matches!(name, "profile" | "content") {
            lines.extend(table.build_group_rows(name));
        }
    }
    lines.push(table.build_total_row([&first.log_odds, &second.log_odds]));
    let probabilities = explanations.map(|explanation| {
        let probability = format_probability(explanation.contributions.probability());
        format!("{probability:>width$}", width = table.candidate_width)
    });
    lines.push(
        table
            .build_text_row("probability", "", probabilities)
            .bold(),
    );
    lines
}

/// The columns are a label, the source's value, and each candidate's value with its contribution.
struct ComparisonTable<'a> {
    rows: [EvidenceRows<'a>; 2],
    label_width: usize,
    source_width: usize,
    candidate_width: usize,
}

impl<'a> ComparisonTable<'a> {
    fn new(explanations: [&'a Explanation; 2], is_blind: bool, width: usize) -> Self {
        let rows = explanations.map(|explanation| EvidenceRows::new(explanation, is_blind));
        let name_widths = explanations[0]
            .fields
            .iter()
            .map(|field| field.name.width());
        let label_width = name_widths.fold(MIN_NAME_WIDTH, usize::max).min(width / 6) + 1;
        let contribution_width = rows[0].get_contribution_width();
        let value_width =
            (width - label_width - 1 - 2 * (COLUMN_SEPARATOR.width() + contribution_width)) / 3;
        Self {
            rows,
            label_width,
            source_width: value_width,
            candidate_width: value_width + contribution_width,
        }
    }

    /// A cell without a contribution has the whole width of its column for its text.
    fn build_row(
        &self,
        label: Span,
        source_value: &str,
        cells: [(Span, Option<&WaterfallRow>); 2],
    ) -> Line<'static> {
        let mut spans = vec![
            Span::styled(
                fit_text(&label.content, self.label_width) + " ",
                label.style,
            ),
            fit_text(source_value, self.source_width).into(),
        ];
        for (rows, (text, row)) in self.rows.iter().zip(cells) {
            let contribution = row.map(|_| rows.build_contribution(row));
            let text_width = self.candidate_width - contribution.as_ref().map_or(0, Span::width);
            spans.push(COLUMN_SEPARATOR.dim());
            spans.push(Span::styled(
                fit_text(&text.content, text_width),
                text.style,
            ));
            spans.extend(contribution);
        }
        Line::from(spans)
    }

    fn build_text_row(&self, label: &str, source_value: &str, texts: [String; 2]) -> Line<'static> {
        self.build_row(
            label.dim(),
            source_value,
            texts.map(|text| (text.into(), None)),
        )
    }

    fn build_total_row(&self, totals: [&WaterfallRow; 2]) -> Line<'static> {
        let cells = totals.map(|total| (describe_missing_data(Some(total)), Some(total)));
        self.build_row(totals[0].name.as_str().into(), "", cells)
            .bold()
    }

    /// The total of `group`, if it is shown, followed by its indented fields and parts.
    fn build_group_rows(&self, group: &str) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        let mut indent = "";
        if let [Some(first), Some(second)] = self.rows.each_ref().map(|rows| rows.find_group(group))
        {
            lines.push(self.build_total_row([first, second]));
            indent = " ";
        }
        let [first_rows, second_rows] = self.rows.each_ref().map(|rows| rows.list_rows(group));
        for (first, second) in first_rows.iter().zip(&second_rows) {
            let source_value = first
                .field
                .as_ref()
                .map_or("", |field| format_field(field)[1]);
            let cells = [first, second].map(|row| (build_target_value(row), row.part.as_ref()));
            lines.push(self.build_row(
                format!("{indent}{}", first.name).dim(),
                source_value,
                cells,
            ));
        }
        lines
    }
}

fn build_target_value(row: &EvidenceRow) -> Span<'_> {
    let Some(field) = &row.field else {
        return describe_missing_data(row.part.as_ref());
    };
    let [_, _, target_value] = format_field(field);
    if field.has_equal_values() {
        target_value.green()
    } else {
        target_value.into()
    }
}

fn describe_missing_data(row: Option<&WaterfallRow>) -> Span<'static> {
    match row {
        Some(WaterfallRow { value: None, .. }) => "(no data)".dim(),
        _ => Span::default(),
    }
}
