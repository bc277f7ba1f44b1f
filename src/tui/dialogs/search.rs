//! Incremental search for an account of the source or the target network.

use std::sync::Arc;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Paragraph};
use tui_input::Input;

use crate::network::{Account, Networks, Source, Target};
use crate::review::search_accounts;
use crate::tui::action::HitTarget;
use crate::tui::commands::Command;
use crate::tui::job::Job;
use crate::tui::render::FrameLayout;
use crate::tui::screens::review::Review;
use crate::tui::widgets::pane::{
    build_pane, build_selectable_row, compute_visible_range, draw_input,
};
use crate::tui::widgets::style::{ACCENT_COLOR, get_verdict_symbol};
use crate::util::error::Result;

const MAX_SEARCH_RESULTS: usize = 200;
const DIALOG_WIDTH: u16 = 56;

#[derive(Default)]
pub struct SearchDialog {
    searches_targets: bool,
    pub input: Input,
    /// Account indices in the searched network, best match first.
    results: Vec<usize>,
    pub selected_index: usize,
    job: Option<Job<Vec<usize>>>,
}

fn to_indices<A: Account>(accounts: Vec<A>) -> Vec<usize> {
    accounts.into_iter().map(A::index).collect()
}

impl SearchDialog {
    pub fn new(searches_targets: bool) -> Self {
        Self {
            searches_targets,
            ..Self::default()
        }
    }

    pub fn result_count(&self) -> usize {
        self.results.len()
    }

    pub fn is_running(&self) -> bool {
        self.job.is_some()
    }

    /// Cancels the running query, and starts one for the text of the input.
    pub fn restart_query(&mut self, networks: Arc<Networks>) {
        let query = self.input.value().to_owned();
        let searches_targets = self.searches_targets;
        self.job = None;
        if query.trim().is_empty() {
            self.results.clear();
            return;
        }
        self.job = Some(Job::spawn(move |progress| {
            if searches_targets {
                search_accounts(&networks.target, &query, MAX_SEARCH_RESULTS, progress)
                    .map(to_indices)
            } else {
                search_accounts(&networks.source, &query, MAX_SEARCH_RESULTS, progress)
                    .map(to_indices)
            }
        }));
    }

    /// Returns whether new results arrived.
    pub fn poll_results(&mut self) -> Result<bool> {
        let Some(results) = Job::take_result_if_finished(&mut self.job) else {
            return Ok(false);
        };
        self.set_results(results?);
        Ok(true)
    }

    /// Returns the command that shows the selected result, or `None` if nothing matches. Waits for
    /// the running query first, because Enter can arrive before the results of the last keystroke.
    pub fn wait_for_selection(&mut self, current_source: Source) -> Result<Option<Command>> {
        if let Some(results) = Job::wait_for_result(&mut self.job) {
            self.set_results(results?);
        }
        Ok(self.results.get(self.selected_index).map(|&index| {
            if self.searches_targets {
                Command::ShowPair(current_source, Some(Target::from_index(index)))
            } else {
                Command::ShowPair(Source::from_index(index), None)
            }
        }))
    }

    fn set_results(&mut self, results: Vec<usize>) {
        self.results = results;
        self.selected_index = 0;
    }

    pub fn draw(
        &self,
        review: &Review,
        frame: &mut Frame,
        body_area: Rect,
        layout: &mut FrameLayout,
    ) {
        let area = Rect {
            width: DIALOG_WIDTH,
            ..body_area
        };
        let title = if self.searches_targets {
            "Find and score a target by id, handle or name"
        } else {
            "Search sources by id, handle or name"
        };
        let block = build_pane(title, area).border_style(ACCENT_COLOR);
        let [input_area, list_area] =
            Layout::vertical([Length(1), Fill(1)]).areas(block.inner(area));
        frame.render_widget(Clear, area);
        frame.render_widget(block, area);
        draw_input(&self.input, "/ ", frame, input_area);
        let visible_rows = compute_visible_range(
            self.selected_index,
            self.results.len(),
            list_area.height.into(),
        );
        let mut lines: Vec<Line> = visible_rows
            .clone()
            .map(|row| {
                let label = self.format_result(review, self.results[row]);
                build_selectable_row(&label, row == self.selected_index, list_area.width.into())
            })
            .collect();
        if lines.is_empty() && !self.is_running() && !self.input.value().trim().is_empty() {
            lines.push("  no account matches".dim().into());
        }
        layout.add_hit_rows(list_area, visible_rows.map(HitTarget::DialogRow));
        frame.render_widget(Paragraph::new(lines), list_area);
    }

    fn format_result(&self, review: &Review, account_index: usize) -> String {
        let networks = review.case.networks();
        let decisions = review.case.decisions();
        let (verdict, title) = if self.searches_targets {
            let target = Target::from_index(account_index);
            let verdict = decisions.find_verdict(review.source, Some(target));
            (verdict, networks.target.format_title(target))
        } else {
            let source = Source::from_index(account_index);
            let verdict = decisions.find_source_verdict(source);
            (verdict, networks.source.format_title(source))
        };
        format!("{}{title}", get_verdict_symbol(verdict).content)
    }
}
