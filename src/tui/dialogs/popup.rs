//! The size, position and border of a centered popup.

use ratatui::Frame;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Rect;
use ratatui::widgets::{Block, Clear, Padding};
use unicode_width::UnicodeWidthStr;

use crate::tui::widgets::pane::build_pane;
use crate::tui::widgets::style::ACCENT_COLOR;

/// The columns of the left and right border and padding together.
const BORDER_WIDTH: usize = 4;
const MIN_CONTENT_WIDTH: usize = 30;
const MAX_CONTENT_WIDTH: usize = 116;

/// Returns the width of the widest of `texts` plus `margin`, limited so that the popup fits.
pub fn compute_content_width<'a>(
    texts: impl Iterator<Item = &'a str>,
    margin: usize,
    body_area: Rect,
) -> usize {
    let text_width = texts.map(|text| text.width() + margin).max().unwrap_or(0);
    let max_width = MAX_CONTENT_WIDTH.min(usize::from(body_area.width) - BORDER_WIDTH);
    text_width.clamp(MIN_CONTENT_WIDTH, max_width)
}

/// Clears the center of `body_area` for content of the given size. Returns the popup's block and
/// its area, which includes the border.
pub fn prepare_popup(
    title: &str,
    content_width: usize,
    content_height: usize,
    frame: &mut Frame,
    body_area: Rect,
) -> (Block<'static>, Rect) {
    let width = content_width + BORDER_WIDTH;
    let height = (content_height + 2).min(body_area.height.into());
    let area = body_area.centered(Length(width as u16), Length(height as u16));
    frame.render_widget(Clear, area);
    let block = build_pane(title, area)
        .border_style(ACCENT_COLOR)
        .padding(Padding::horizontal(1));
    (block, area)
}
