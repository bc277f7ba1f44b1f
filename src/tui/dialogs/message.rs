//! A popup with scrollable text, which is either a message or a yes-or-no confirmation.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::Line;

use super::popup::{compute_content_width, prepare_popup};
use crate::tui::commands::Command;
use crate::tui::render::FrameLayout;
use crate::tui::widgets::pane::draw_scrollable_lines;
use crate::tui::widgets::text::build_wrapped_lines;

pub struct MessageDialog {
    title: &'static str,
    lines: Vec<String>,
    pub scroll_offset: usize,
    /// `Some` for a confirmation.
    pub on_accept: Option<Command>,
}

impl MessageDialog {
    pub fn new(title: &'static str, lines: Vec<String>, on_accept: Option<Command>) -> Self {
        Self {
            title,
            lines,
            scroll_offset: 0,
            on_accept,
        }
    }

    pub fn draw(&self, frame: &mut Frame, body_area: Rect, layout: &mut FrameLayout) {
        let texts = self.lines.iter().map(String::as_str).chain([self.title]);
        let width = compute_content_width(texts, 0, body_area);
        let lines: Vec<Line> = self
            .lines
            .iter()
            .flat_map(|line| build_wrapped_lines(line, width, Style::new()))
            .collect();
        let (mut block, area) = prepare_popup(self.title, width, lines.len(), frame, body_area);
        if self.on_accept.is_some() {
            block = block.title_bottom(" Enter yes, Esc no ".bold());
        }
        layout.max_scroll_offset =
            draw_scrollable_lines(lines, self.scroll_offset, block, frame, area);
    }
}
