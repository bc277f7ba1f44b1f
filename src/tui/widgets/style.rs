//! Colors and symbols. A color only repeats what a symbol or a word already shows.

use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Span;

use crate::network::Verdict;

pub const ACCENT_COLOR: Color = Color::Cyan;
/// Not yellow, which is unreadable on a light background.
pub const WARNING_COLOR: Color = Color::Magenta;
pub const SELECTED_STYLE: Style = Style::new().reversed();
pub const DIM_STYLE: Style = Style::new().dim();

/// A contribution of a smaller magnitude rounds to 0.0, and is not colored.
const MIN_COLORED_LOG_ODDS: f64 = 0.05;

pub fn get_contribution_style(log_odds: Option<f64>) -> Style {
    match log_odds {
        Some(value) if value >= MIN_COLORED_LOG_ODDS => Style::new().green(),
        Some(value) if value <= -MIN_COLORED_LOG_ODDS => Style::new().red(),
        _ => DIM_STYLE,
    }
}

/// Returns the pointer character and the style of a list row.
pub fn get_selection_style(is_selected: bool) -> (char, Style) {
    if is_selected {
        ('>', SELECTED_STYLE)
    } else {
        (' ', Style::new())
    }
}

/// These symbols are reserved for reviewers' decisions, and never mark a prediction.
pub fn get_verdict_symbol(verdict: Option<Verdict>) -> Span<'static> {
    match verdict {
        Some(Verdict::Confirm) => "✓ ".green(),
        Some(Verdict::Reject) => "✗ ".red(),
        Some(Verdict::Unsure) => "? ".fg(WARNING_COLOR),
        Some(Verdict::NoMatch) => "– ".into(),
        None => "  ".into(),
    }
}
