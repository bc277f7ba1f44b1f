//! Horizontal bars for signed values.

use ratatui::style::{Style, Stylize};
use ratatui::text::Span;

/// The symbols for a whole column, its left half and its right half.
pub type BarSymbols = [&'static str; 3];
pub const THICK_BAR: BarSymbols = ["█", "▌", "▐"];
pub const THIN_BAR: BarSymbols = ["━", "╸", "╺"];

/// Returns `width` spans that show `interval` at a resolution of half a column, and the zero axis
/// where the bar does not cover it. `interval` and `zero_position` are fractions of `width`.
pub fn build_bar(
    interval: [f64; 2],
    zero_position: f64,
    width: usize,
    [whole, left_half, right_half]: BarSymbols,
    style: Style,
) -> impl Iterator<Item = Span<'static>> {
    let [start, end] = interval.map(|fraction| (fraction * 2.0 * width as f64).round() as usize);
    let filled_halves = start.min(end)..start.max(end);
    let axis_column = ((zero_position * width as f64) as usize).min(width - 1);
    (0..width).map(move |column| {
        match [0, 1].map(|half| filled_halves.contains(&(2 * column + half))) {
            [true, true] => Span::styled(whole, style),
            [true, false] => Span::styled(left_half, style),
            [false, true] => Span::styled(right_half, style),
            _ if column == axis_column => "┊".dim(),
            _ => " ".into(),
        }
    })
}
