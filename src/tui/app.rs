//! The application state, and the handling of terminal events.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Color;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use super::action::{Action, HitTarget};
use super::dialogs::prompt::PromptKind;
use super::dialogs::{Dialog, menus};
use super::job::Job;
use super::job_results::JobResult;
use super::keymap::{self, InputMode};
use super::notice::{ActionError, ActionResult, Notice};
use super::render::{self, FrameLayout};
use super::screens::review::Review;
use crate::case::{self, Case, TrainedModel};
use crate::decisions::Reviewer;
use crate::model::Settings;
use crate::network::Verdict;
use crate::util::lock_wait;

/// An action gives up on a lock after this time, so that the screen never freezes.
const LOCK_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Options {
    pub reviewer: Reviewer,
    /// The directory that stores the sample case and the list of recent cases.
    pub data_directory: Option<PathBuf>,
    /// Whether to hide all scores and the model's order of accounts and candidates.
    pub is_blind: bool,
    pub use_color: bool,
}

impl Options {
    /// Reads the data directory and `NO_COLOR` from the environment.
    pub fn new(reviewer: &Reviewer) -> Self {
        Self {
            reviewer: reviewer.clone(),
            data_directory: case::find_data_directory(),
            is_blind: false,
            use_color: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        }
    }
}

pub struct App {
    pub(super) options: Options,
    /// `None` until a case is open.
    pub(super) review: Option<Review>,
    pub(super) dialog: Option<Dialog>,
    pub(super) notice: Option<Notice>,
    pub(super) training_job: Option<Job<TrainedModel>>,
    /// The settings that the training form last submitted for the open case.
    pub(super) last_training_settings: Option<Settings>,
    /// Actions are ignored while this job runs, because its result changes what they apply to.
    pub(super) blocking_job: Option<Job<JobResult>>,
    pub(super) frame_layout: FrameLayout,
    pub(super) last_sync_time: Instant,
    pub(super) is_quitting: bool,
    /// Whether an action was ignored since the blocking job started.
    pub(super) has_ignored_action: bool,
    /// The digits of a row number, until another action ends it. Meanwhile `0` is a digit too.
    pub(super) typed_number: Option<usize>,
    frame_area: Rect,
}

impl App {
    /// Shows the list of cases if `case` is `None`.
    pub fn new(case: Option<Case>, options: Options) -> Self {
        let mut app = Self {
            options,
            review: None,
            dialog: None,
            notice: None,
            training_job: None,
            last_training_settings: None,
            blocking_job: None,
            frame_layout: FrameLayout::default(),
            last_sync_time: Instant::now(),
            is_quitting: false,
            has_ignored_action: false,
            typed_number: None,
            frame_area: Rect::default(),
        };
        app.run_and_report_error(|app| case.map_or(Ok(()), |case| app.start_review(case)));
        app
    }

    pub fn is_quitting(&self) -> bool {
        self.is_quitting
    }

    pub(super) fn input_mode(&self) -> InputMode {
        self.dialog
            .as_ref()
            .map_or(InputMode::Review, Dialog::input_mode)
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        self.frame_area = frame.area();
        self.frame_layout = render::draw_app(self, frame);
        if !self.options.use_color {
            for cell in &mut frame.buffer_mut().content {
                cell.fg = Color::Reset;
            }
        }
    }

    /// Whether `event` could change the case or end the program, which pasted text must not do.
    pub(super) fn needs_typed_key(&self, event: &Event) -> bool {
        let action = event
            .as_key_press_event()
            .and_then(|key| self.find_action(key));
        match (action, &self.dialog) {
            (Some(Action::Accept), Some(Dialog::Search(_))) => false,
            (Some(Action::Accept), Some(Dialog::Prompt(prompt))) => {
                matches!(prompt.kind, PromptKind::Note(..))
            }
            _ => matches!(
                action,
                Some(
                    Action::Accept
                        | Action::Decide(_)
                        | Action::Undo
                        | Action::Redo
                        | Action::SwitchModel
                        | Action::CancelTraining
                        | Action::ToggleBlindMode
                        | Action::Quit
                )
            ),
        }
    }

    /// Returns true, as the screen needs a redraw.
    pub(super) fn refuse_pasted_key(&mut self) -> bool {
        self.notice = Some(Notice::Failure(ActionError::PastedKey));
        true
    }

    fn find_action(&self, key: KeyEvent) -> Option<Action> {
        Some(match keymap::find_action(self.input_mode(), key)? {
            Action::Decide(Verdict::NoMatch) if self.typed_number.is_some() => Action::TypeDigit(0),
            action => action,
        })
    }

    /// Returns whether the screen needs a redraw.
    pub fn handle_event(&mut self, event: &Event) -> bool {
        lock_wait::with_policy(|elapsed| elapsed < LOCK_TIMEOUT, || self.apply_event(event))
    }

    fn apply_event(&mut self, event: &Event) -> bool {
        match event {
            Event::Key(key) if key.kind == KeyEventKind::Release => return false,
            Event::Key(key)
                if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL =>
            {
                self.is_quitting = true;
            }
            Event::Key(key) => {
                let is_editing = self.focused_input().is_some();
                match self.find_action(*key) {
                    Some(Action::MoveLeft | Action::MoveRight) if is_editing => {
                        self.edit_input(|input| _ = input.handle_event(event))
                    }
                    Some(action) => self.run_user_action(action, |app| app.apply_action(action)),
                    None => self.edit_input(|input| _ = input.handle_event(event)),
                }
            }
            // Pasted characters go only to a text input, so that they cannot trigger key bindings.
            Event::Paste(text) => self.edit_input(|input| {
                for character in text.chars().filter(|character| !character.is_control()) {
                    input.handle(InputRequest::InsertChar(character));
                }
            }),
            Event::Mouse(mouse) => return self.handle_mouse_event(*mouse),
            _ => {}
        }
        true
    }

    fn handle_mouse_event(&mut self, mouse: MouseEvent) -> bool {
        let position = Position::new(mouse.column, mouse.row);
        let action = match (mouse.kind, self.frame_layout.find_hit_target(position)) {
            (MouseEventKind::Down(MouseButton::Left), Some(hit_target)) => {
                self.run_user_action(Action::Accept, |app| app.apply_click(hit_target));
                return true;
            }
            (MouseEventKind::ScrollDown, Some(HitTarget::DetailsPane)) => Action::ScrollDown,
            (MouseEventKind::ScrollUp, Some(HitTarget::DetailsPane)) => Action::ScrollUp,
            (MouseEventKind::ScrollDown, _) => Action::MoveDown,
            (MouseEventKind::ScrollUp, _) => Action::MoveUp,
            _ => return false,
        };
        self.run_user_action(action, |app| app.apply_action(action));
        true
    }

    /// Calls `handler` unless `action` is blocked by a job, or by a terminal that is too small
    /// to show the evidence for a decision. `Close` cancels the blocking job.
    fn run_user_action(&mut self, action: Action, handler: impl FnOnce(&mut Self) -> ActionResult) {
        let is_blocked = self.blocking_job.is_some() || !render::is_large_enough(self.frame_area);
        self.has_ignored_action |= is_blocked;
        self.typed_number = match action {
            Action::TypeDigit(digit) => Some(
                self.typed_number
                    .unwrap_or(0)
                    .saturating_mul(10)
                    .saturating_add(digit),
            ),
            _ => None,
        };
        if action == Action::Close && self.blocking_job.is_some() {
            self.blocking_job = None;
        } else if action == Action::Quit || !is_blocked {
            self.notice = None;
            self.run_and_report_error(handler);
            if let Some(review) = &self.review {
                review.save_bookmark();
            }
        }
    }

    /// Calls `operation` and shows its error in the status bar. If neither a case nor a dialog is
    /// open afterwards, shows the list of cases.
    pub(super) fn run_and_report_error(
        &mut self,
        operation: impl FnOnce(&mut Self) -> ActionResult,
    ) {
        if let Err(error) = operation(self) {
            self.notice = Some(Notice::Failure(error));
        }
        if self.review.is_none() && self.dialog.is_none() {
            self.dialog = Some(menus::build_case_list(&self.options));
        }
    }

    pub(super) fn report_success(&mut self, message: impl Into<String>) {
        self.notice = Some(Notice::Success(message.into()));
    }

    fn focused_input(&mut self) -> Option<&mut Input> {
        self.dialog.as_mut()?.focused_input()
    }

    /// Applies `edit` to the focused text input, if any, and updates what depends on its text.
    pub(super) fn edit_input(&mut self, edit: impl FnOnce(&mut Input)) {
        let Some(input) = self.focused_input() else {
            return;
        };
        edit(input);
        match (&mut self.dialog, &self.review) {
            (Some(Dialog::Search(search)), Some(review)) => {
                search.restart_query(review.case.networks().clone())
            }
            (Some(Dialog::NewCase(form)), _) => form.refresh_preview(),
            _ => {}
        }
    }

    /// Opens the review screen. If the model is damaged, returns its error but still opens the
    /// screen, so that the user can train a new one.
    pub(super) fn start_review(&mut self, mut case: Case) -> ActionResult {
        let load_result = case.load_model();
        if let Some(data_directory) = &self.options.data_directory {
            case.add_to_recent_cases(data_directory);
        }
        let networks = case.networks().clone();
        self.review = Some(Review::new(case, self.options.is_blind)?);
        // Builds the lazy search indexes now, so that the first search does not wait for them.
        std::thread::spawn(move || {
            _ = networks.source.search_index();
            _ = networks.target.search_index();
        });
        self.dialog = None;
        self.training_job = None;
        self.last_training_settings = None;
        load_result?;
        Ok(())
    }
}
