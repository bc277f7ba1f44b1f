//! The table of ranked candidates, with each one's match probability and contributions.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use unicode_width::UnicodeWidthStr;

use super::{Review, queue_pane};
use crate::comparison::EvidenceKind;
use crate::model::Ranker;
use crate::network::Verdict;
use crate::tui::action::HitTarget;
use crate::tui::render::FrameLayout;
use crate::tui::widgets::pane::{build_pane, compute_visible_range};
use crate::tui::widgets::style::{
    WARNING_COLOR, get_contribution_style, get_selection_style, get_verdict_symbol,
};
use crate::tui::widgets::text::{fit_text, truncate_text};
use crate::util::text::{format_contribution, format_probability};

/// In a narrower pane, only the waterfall shows the contribution of competition.
const MIN_WIDTH_FOR_COMPETITION_COLUMN: u16 = 110;
/// The columns before the name: the selection pointer, the rank and the verdict symbol.
const PREFIX_WIDTH: usize = 7;
const PROBABILITY_WIDTH: usize = 6;

pub fn draw_pane(review: &Review, frame: &mut Frame, area: Rect, layout: &mut FrameLayout) {
    let case = &review.case;
    let title = format!(
        "Candidates for {}",
        case.networks().source.format_title(review.source)
    );
    let source_status = match case.decisions().find_source_verdict(review.source) {
        Some(Verdict::Confirm) => " linked ".green(),
        Some(Verdict::NoMatch) => " marked no match ".fg(WARNING_COLOR),
        Some(_) => " marked unsure ".fg(WARNING_COLOR),
        None => " undecided ".into(),
    };
    let status_width = source_status.width();
    let block = build_pane(&title, area).title_bottom(source_status.not_dim());
    let (Some(ranking), Ok(ranker)) = (&review.ranking, case.ranker()) else {
        let hint = " This case has no model yet. Press t to train one or to load a model file.\n If you know the matching account, press f to find and confirm it.";
        return frame.render_widget(Paragraph::new(hint).block(block), area);
    };
    let inner_area = block.inner(area);
    let group_names = if review.is_blind() {
        Vec::new()
    } else {
        list_contribution_columns(ranker, area.width)
    };
    let contributions_width: usize = group_names.iter().map(|name| get_column_width(name)).sum();
    let name_width =
        usize::from(inner_area.width) - PREFIX_WIDTH - PROBABILITY_WIDTH - contributions_width - 1;
    let format_row = |prefix: &str, name: &str, probability: &str| {
        let probability = if review.is_blind() { "" } else { probability };
        let name = fit_text(name, name_width);
        format!("{prefix:PREFIX_WIDTH$}{name}{probability:>PROBABILITY_WIDTH$}")
    };

    let name_header = if review.is_blind() {
        "account, in alphabetical order"
    } else {
        "account"
    };
    let mut header = format_row("", name_header, "prob.");
    for name in &group_names {
        header += &format!("{name:>width$}", width = get_column_width(name));
    }
    let mut lines = vec![Line::from(header).dim()];
    // The header and the no-match row take two lines.
    let visible_rows = compute_visible_range(
        review.selected_index,
        review.candidates.len(),
        usize::from(inner_area.height) - 2,
    );
    lines.extend(visible_rows.clone().map(|index| {
        let is_ranked = index < ranking.candidates.len();
        build_candidate_row(review, index, is_ranked, name_width, &group_names)
    }));
    let no_match_probability = format_probability(ranking.no_match_probability);
    lines.push(Line::from(format_row("   0", "none of these", &no_match_probability)).italic());
    let rows_area = Rect {
        y: inner_area.y + 1,
        ..inner_area
    };
    layout.add_hit_rows(rows_area, visible_rows.map(HitTarget::Candidate));
    frame.render_widget(Paragraph::new(lines).block(block), area);

    let bottom_border_area = Rect {
        y: inner_area.bottom(),
        height: 1,
        ..inner_area
    };
    draw_position(review, status_width, frame, bottom_border_area);
}

/// Draws the queue's progress and the selected candidate's position on the bottom border, whose
/// first `status_width` columns are occupied.
fn draw_position(review: &Review, status_width: usize, frame: &mut Frame, area: Rect) {
    let candidate_count = review.candidates.len();
    let position = match candidate_count {
        0 => " no candidates ".into(),
        _ => format!(
            " candidate {} of {candidate_count} ",
            review.selected_index + 1
        ),
    };
    let [_, queue_area, position_area] = Layout::horizontal([
        Length(status_width as u16),
        Fill(1),
        Length(position.width() as u16),
    ])
    .areas(area);
    let pending_count = format!(", {} ", queue_pane::format_pending_count(review));
    let title_width = usize::from(queue_area.width).saturating_sub(pending_count.width() + 1);
    let queue_title = truncate_text(&queue_pane::format_queue_title(review), title_width);
    let queue_progress = Line::from(format!(" {queue_title}{pending_count}")).centered();
    frame.render_widget(queue_progress, queue_area);
    frame.render_widget(position, position_area);
}

/// Returns the names of the contribution groups that the model uses. The prior has no column,
/// because it is the same for every candidate.
fn list_contribution_columns(ranker: &Ranker, pane_width: u16) -> Vec<&'static str> {
    let model = ranker.model();
    let used_kinds = &model.report.evidence_kinds;
    let is_used = |name: &&str| {
        let is_unused_kind = EvidenceKind::ALL
            .iter()
            .any(|kind| kind.name() == *name && !used_kinds.contains(kind));
        // The groups "matched" and "unmatched" need edges.
        let lacks_edges =
            name.ends_with("matched") && !used_kinds.contains(&EvidenceKind::Structure);
        !is_unused_kind && !lacks_edges
    };
    let group_names = model.settings.model.group_names().iter().copied();
    group_names
        .filter(is_used)
        .chain((pane_width >= MIN_WIDTH_FOR_COMPETITION_COLUMN).then_some("competition"))
        .collect()
}

fn get_column_width(group_name: &str) -> usize {
    group_name.len().max("no data".len()) + 1
}

/// A candidate that is not in the model's ranking shows `+` instead of a rank.
fn build_candidate_row(
    review: &Review,
    index: usize,
    is_ranked: bool,
    name_width: usize,
    group_names: &[&str],
) -> Line<'static> {
    let case = &review.case;
    let candidate = &review.candidates[index];
    let is_selected = index == review.selected_index;
    let (pointer, row_style) = get_selection_style(is_selected);
    let probability = format_probability(candidate.contributions.probability());
    let (rank, probability) = if review.is_blind() {
        Default::default()
    } else if is_ranked {
        ((index + 1).to_string(), probability)
    } else {
        ("+".into(), probability)
    };
    let name = case.networks().target.format_long_name(candidate.target);
    let mut spans = vec![
        format!("{pointer}{rank:>3} ").into(),
        get_verdict_symbol(
            case.decisions()
                .find_verdict(review.source, Some(candidate.target)),
        ),
        fit_text(&name, name_width).into(),
        format!("{probability:>PROBABILITY_WIDTH$}").bold(),
    ];
    for (group_name, log_odds) in candidate.contributions.iter_named() {
        if group_names.contains(&group_name) {
            let style = if is_selected {
                Style::new()
            } else {
                get_contribution_style(log_odds)
            };
            let text = format_contribution(log_odds, 1);
            let width = get_column_width(group_name);
            spans.push(Span::styled(format!("{text:>width$}"), style));
        }
    }
    spans.push(" ".into());
    Line::from(spans).style(row_style)
}
