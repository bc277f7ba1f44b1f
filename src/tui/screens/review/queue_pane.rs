//! The left column: the current queue above the most recent decisions.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::Review;
use crate::network::{Decision, Networks};
use crate::output::queues::get_queue_title;
use crate::tui::action::HitTarget;
use crate::tui::render::FrameLayout;
use crate::tui::widgets::pane::{build_pane, compute_visible_range};
use crate::tui::widgets::style::{WARNING_COLOR, get_selection_style, get_verdict_symbol};
use crate::tui::widgets::text::{build_wrapped_lines, fit_text, truncate_text};
use crate::util::text::format_integer;

const MAX_RECENT_DECISIONS: usize = 5;

/// Returns the queue's title, followed by its filter if it has one.
pub fn format_queue_title(review: &Review) -> String {
    let title = get_queue_title(review.queue_state.queue);
    let filter = &review.queue_state.filter;
    if filter.is_empty() {
        title.into()
    } else {
        format!("{title}: {}", filter.text)
    }
}

pub fn format_pending_count(review: &Review) -> String {
    let state = &review.queue_state;
    if state.needs_predictions(state.queue)
        && state.is_refresh_pending(&review.case)
        && state.predictions.is_none()
    {
        return "scoring…".into();
    }
    match state.count_pending(&review.case) {
        0 => "none left (l: queues)".into(),
        count => format!("{} left in queue", format_integer(count)),
    }
}

pub fn draw_pane(review: &Review, frame: &mut Frame, area: Rect, layout: &mut FrameLayout) {
    if area.is_empty() {
        return;
    }
    let recent_decisions: Vec<Decision> = review
        .case
        .decisions()
        .iter_recent()
        .take(MAX_RECENT_DECISIONS)
        .map(|(decision, _)| decision)
        .collect();
    let recent_height = match recent_decisions.len() {
        0 => 0,
        count => count as u16 + 2,
    };
    let [queue_area, recent_area] = Layout::vertical([Fill(1), Length(recent_height)]).areas(area);
    draw_queue(review, frame, queue_area, layout);
    draw_recent_decisions(
        review.case.networks(),
        &recent_decisions,
        frame,
        recent_area,
        layout,
    );
}

fn draw_queue(review: &Review, frame: &mut Frame, area: Rect, layout: &mut FrameLayout) {
    let case = &review.case;
    let state = &review.queue_state;
    let block = build_pane(&format_queue_title(review), area);
    let inner_area = block.inner(area);
    let width = usize::from(inner_area.width);
    let visible_range =
        compute_visible_range(state.cursor, state.sources.len(), inner_area.height.into());
    let visible_sources = &state.sources[visible_range];
    let mut lines: Vec<Line> = visible_sources
        .iter()
        .map(|&source| {
            let (pointer, style) = get_selection_style(source == review.source);
            let name = case.networks().source.format_short_name(source);
            Line::from(vec![
                pointer.to_string().into(),
                get_verdict_symbol(case.decisions().find_source_verdict(source)),
                fit_text(&name, width - 3).into(),
            ])
            .style(style)
        })
        .collect();
    if lines.is_empty() && !state.is_refresh_pending(case) {
        let hint = "This queue is empty. l lists the other queues, and F changes the filter.";
        lines = build_wrapped_lines(hint, width, WARNING_COLOR);
    }
    layout.add_hit_rows(
        inner_area,
        visible_sources.iter().copied().map(HitTarget::Account),
    );
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn draw_recent_decisions(
    networks: &Networks,
    decisions: &[Decision],
    frame: &mut Frame,
    area: Rect,
    layout: &mut FrameLayout,
) {
    // The borders and the verdict symbol take four columns.
    let names_width = usize::from(area.width) - 4;
    let lines = decisions.iter().map(|decision| {
        let mut names = networks.source.format_short_name(decision.source);
        if let Some(target) = decision.target {
            names = format!(
                "{} {}",
                truncate_text(&names, names_width / 2),
                networks.target.format_short_name(target)
            );
        }
        Line::from(vec![
            get_verdict_symbol(Some(decision.verdict)),
            truncate_text(&names, names_width).into(),
        ])
    });
    let block = build_pane("Recent decisions", area);
    let hit_targets = decisions
        .iter()
        .map(|decision| HitTarget::Account(decision.source));
    layout.add_hit_rows(block.inner(area), hit_targets);
    frame.render_widget(Paragraph::new(Vec::from_iter(lines)).block(block), area);
}
