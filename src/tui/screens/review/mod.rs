//! The review screen: the queue, one source's candidates, and the evidence for the selected one.

mod actions;
mod candidates_pane;
mod compare_tab;
mod details_pane;
mod evidence_rows;
mod evidence_tab;
mod graph_tab;
mod posts_tab;
mod queue_pane;
mod queue_state;
mod state;
mod waterfall_pane;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};

use crate::tui::action::DetailsTab;
use crate::tui::render::FrameLayout;
pub use actions::SecondAccount;
pub use state::Review;

const MIN_WIDTH_FOR_QUEUE_PANE: u16 = 110;

/// A hidden pane gets an empty area.
pub fn draw_screen(review: &Review, frame: &mut Frame, area: Rect, layout: &mut FrameLayout) {
    let queue_width = if area.width >= MIN_WIDTH_FOR_QUEUE_PANE && !review.is_expanded {
        (area.width / 6).clamp(22, 36)
    } else {
        0
    };
    let [queue_area, main_area] = Layout::horizontal([Length(queue_width), Fill(1)]).areas(area);
    let candidates_height = if review.is_expanded {
        5
    } else {
        let min_height = if review.is_blind() { 9 } else { 6 };
        (main_area.height / 3).clamp(min_height, 14)
    };
    let [candidates_area, lower_area] =
        Layout::vertical([Length(candidates_height), Fill(1)]).areas(main_area);
    let shows_waterfall =
        review.tab == DetailsTab::Evidence && !review.is_expanded && !review.is_blind();
    let waterfall_width = if shows_waterfall {
        (main_area.width * 37 / 100).clamp(31, 56)
    } else {
        0
    };
    let [details_area, waterfall_area] =
        Layout::horizontal([Fill(1), Length(waterfall_width)]).areas(lower_area);
    queue_pane::draw_pane(review, frame, queue_area, layout);
    candidates_pane::draw_pane(review, frame, candidates_area, layout);
    details_pane::draw_pane(review, frame, details_area, layout);
    waterfall_pane::draw_pane(review, frame, waterfall_area, lower_area);
}
