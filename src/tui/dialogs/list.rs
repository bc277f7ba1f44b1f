//! A popup with selectable rows, each of which holds a command.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::popup::{compute_content_width, prepare_popup};
use crate::tui::action::HitTarget;
use crate::tui::commands::Command;
use crate::tui::render::FrameLayout;
use crate::tui::widgets::pane::{build_selectable_row, compute_visible_range};

const MAX_LIST_ROWS: usize = 2000;

/// A label, and the command that selecting it executes.
pub type ListRow = (String, Command);

pub struct ListDialog {
    title: String,
    pub rows: Vec<ListRow>,
    pub selected_index: usize,
    /// A line below the rows. May be empty.
    hint: &'static str,
}

impl ListDialog {
    pub fn new(
        title: impl Into<String>,
        rows: impl IntoIterator<Item = ListRow>,
        hint: &'static str,
    ) -> Self {
        Self {
            title: title.into(),
            rows: rows.into_iter().take(MAX_LIST_ROWS).collect(),
            selected_index: 0,
            hint,
        }
    }

    /// Removes the selected row, so the caller must close the dialog. `None` if the list is empty.
    pub fn take_selected_command(&mut self) -> Option<Command> {
        (!self.rows.is_empty()).then(|| self.rows.swap_remove(self.selected_index).1)
    }

    pub fn draw(&self, frame: &mut Frame, body_area: Rect, layout: &mut FrameLayout) {
        let row_count = self.rows.len();
        let labels = self.rows.iter().map(|(label, _)| label.as_str());
        let width = compute_content_width(labels.chain([self.hint, &self.title]), 2, body_area);
        let hint_height = usize::from(!self.hint.is_empty());
        let height = row_count.max(1) + hint_height;
        let (mut block, area) = prepare_popup(&self.title, width, height, frame, body_area);
        let inner_area = block.inner(area);
        let list_height = usize::from(inner_area.height) - hint_height;
        let visible_rows = compute_visible_range(self.selected_index, row_count, list_height);
        let mut lines: Vec<Line> = visible_rows
            .clone()
            .map(|row| build_selectable_row(&self.rows[row].0, row == self.selected_index, width))
            .collect();
        if self.rows.is_empty() {
            lines.push("  none".into());
        }
        lines.push(self.hint.dim().into());
        if visible_rows.len() < row_count {
            let position = format!(" row {} of {row_count} ", self.selected_index + 1);
            block = block.title_bottom(Line::from(position).right_aligned());
        }
        layout.add_hit_rows(inner_area, visible_rows.map(HitTarget::DialogRow));
        frame.render_widget(Paragraph::new(lines).block(block), area);
    }
}
