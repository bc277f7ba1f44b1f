//! Bordered panes and their contents: scrollable text, list rows and text inputs.

use std::ops::Range;

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Paragraph};
use tui_input::Input;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::style::{ACCENT_COLOR, DIM_STYLE, get_selection_style};
use super::text::{fit_text, truncate_text};
use crate::util::text::sanitize_text;

pub fn build_border() -> Block<'static> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(DIM_STYLE)
}

/// Returns a border whose title is truncated to fit `area`.
pub fn build_pane(title: &str, area: Rect) -> Block<'static> {
    let style = Style::new().bold().not_dim();
    build_border().title(Span::styled(format_border_text(title, area), style))
}

/// Like [`build_pane`], with `caption` on the bottom border.
pub fn build_captioned_pane(title: &str, caption: &str, area: Rect) -> Block<'static> {
    let caption = format_border_text(caption, area).not_dim();
    build_pane(title, area).title_bottom(Line::from(caption).right_aligned())
}

fn format_border_text(text: &str, area: Rect) -> String {
    let width = usize::from(area.width.saturating_sub(4));
    format!(" {} ", truncate_text(text, width))
}

/// Returns a row of a list or form that is exactly `width` columns wide.
pub fn build_selectable_row(text: &str, is_selected: bool, width: usize) -> Line<'static> {
    let (pointer, style) = get_selection_style(is_selected);
    Line::styled(format!("{pointer} {}", fit_text(text, width - 2)), style)
}

/// Returns at most `height` row indices, centered on `selected_index` where possible.
pub fn compute_visible_range(
    selected_index: usize,
    row_count: usize,
    height: usize,
) -> Range<usize> {
    let start = selected_index
        .saturating_sub(height / 2)
        .min(row_count.saturating_sub(height));
    start..row_count.min(start + height)
}

/// Draws `lines` starting at `scroll_offset`, and returns the maximum scroll offset.
pub fn draw_scrollable_lines(
    mut lines: Vec<Line>,
    scroll_offset: usize,
    mut block: Block,
    frame: &mut Frame,
    area: Rect,
) -> usize {
    let max_offset = lines.len().saturating_sub(block.inner(area).height.into());
    let offset = scroll_offset.min(max_offset);
    if max_offset > 0 {
        let hint = if offset < max_offset {
            " ↓ more: J scrolls "
        } else {
            " ↑ K scrolls back "
        };
        block = block.title_bottom(Line::from(hint.fg(ACCENT_COLOR).not_dim()).right_aligned());
    }
    frame.render_widget(Paragraph::new(lines.split_off(offset)).block(block), area);
    max_offset
}

/// Draws `prefix` and the text of `input`, scrolled horizontally so that the cursor is visible.
pub fn draw_input(input: &Input, prefix: &'static str, frame: &mut Frame, area: Rect) {
    let text_width = usize::from(area.width).saturating_sub(prefix.width() + 1);
    let scroll_offset = input.visual_scroll(text_width);
    let mut skipped_width = 0;
    let visible_text: String = input
        .value()
        .graphemes(true)
        .skip_while(|grapheme| {
            skipped_width += grapheme.width();
            skipped_width <= scroll_offset
        })
        .collect();
    let spans = vec![prefix.fg(ACCENT_COLOR), sanitize_text(&visible_text).into()];
    frame.render_widget(Line::from(spans), area);
    let cursor_column = prefix.width() + input.visual_cursor().saturating_sub(scroll_offset);
    frame.set_cursor_position((area.x + cursor_column as u16, area.y));
}

/// Draws `input` on line `row` of a form, to the right of its label.
pub fn draw_form_input(
    input: &Input,
    row: usize,
    label_width: usize,
    frame: &mut Frame,
    form_area: Rect,
) {
    let input_area = Rect::new(
        form_area.x + label_width as u16,
        form_area.y + row as u16,
        form_area.width - label_width as u16,
        1,
    );
    draw_input(input, "  ", frame, input_area);
}
