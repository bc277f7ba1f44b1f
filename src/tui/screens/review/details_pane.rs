//! The tabbed pane below the candidates, which shows the details of the selected pair.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Padding;

use super::{Review, compare_tab, evidence_tab, graph_tab, posts_tab};
use crate::tui::action::{DetailsTab, HitTarget};
use crate::tui::render::FrameLayout;
use crate::tui::widgets::pane::{build_border, draw_scrollable_lines};

pub fn draw_pane(review: &Review, frame: &mut Frame, area: Rect, layout: &mut FrameLayout) {
    let mut block = build_border().padding(Padding::horizontal(1));
    layout.add_hit_target(area, HitTarget::DetailsPane);
    let mut title_x = area.x + 1;
    for tab in DetailsTab::ALL {
        let title = if tab == review.tab {
            format!("[{}]", tab.title()).bold().not_dim()
        } else {
            format!(" {} ", tab.title()).dim()
        };
        let title_width = title.width() as u16;
        layout.add_hit_target(
            Rect::new(title_x, area.y, title_width, 1),
            HitTarget::Tab(tab),
        );
        title_x += title_width + 1;
        block = block.title(title);
    }
    if matches!(review.tab, DetailsTab::Evidence | DetailsTab::Compare) && !review.is_blind() {
        block = block.title(Line::from(" log-odds ").right_aligned());
    }
    let inner_area = block.inner(area);
    let width = inner_area.width.into();
    let lines = review
        .explanation
        .as_ref()
        .map_or(Vec::new(), |explanation| match review.tab {
            DetailsTab::Evidence => {
                evidence_tab::build_lines(review, explanation, width, inner_area.height.into())
            }
            DetailsTab::Posts => posts_tab::build_lines(review, explanation, width),
            DetailsTab::Graph => graph_tab::build_lines(review.case.networks(), explanation, width),
            DetailsTab::Compare => compare_tab::build_lines(review, explanation, width),
        });
    layout.max_scroll_offset =
        draw_scrollable_lines(lines, review.scroll_offset, block, frame, area);
}
