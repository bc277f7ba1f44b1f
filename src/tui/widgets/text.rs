//! Fits untrusted text to a width in terminal columns. Every function sanitizes control characters.

use ratatui::style::Style;
use ratatui::text::Line;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::util::text::sanitize_text;

/// Each grapheme gets its own cells, so an Arabic ligature is wider than its text's `width()`.
fn measure_width(text: &str) -> usize {
    text.graphemes(true).map(UnicodeWidthStr::width).sum()
}

/// Shortens `text` to at most `width` columns. Shortened text ends with an ellipsis.
pub fn truncate_text(text: &str, width: usize) -> String {
    let text = sanitize_text(text);
    if measure_width(&text) <= width {
        return text.into_owned();
    }
    // The ellipsis takes one column.
    let mut used_width = 1;
    let graphemes = text.graphemes(true).take_while(|grapheme| {
        used_width += grapheme.width();
        used_width <= width
    });
    graphemes.chain(["…"]).collect()
}

/// Truncates or pads `text` to exactly `width` columns.
pub fn fit_text(text: &str, width: usize) -> String {
    let text = truncate_text(text, width);
    let padding = " ".repeat(width.saturating_sub(measure_width(&text)));
    text + &padding
}

/// Splits `text` into lines of at most `width` columns, at spaces where possible.
pub fn wrap_text(text: &str, width: usize) -> Vec<String> {
    textwrap::wrap(&sanitize_text(text), width.max(1))
        .into_iter()
        .map(Into::into)
        .collect()
}

pub fn build_wrapped_lines(
    text: &str,
    width: usize,
    style: impl Into<Style> + Copy,
) -> Vec<Line<'static>> {
    wrap_text(text, width)
        .into_iter()
        .map(|line| Line::styled(line, style))
        .collect()
}
