//! The dialogs: popups and full-screen forms that cover the review screen and receive its input.

mod list;
pub mod menus;
mod message;
mod popup;
pub mod prompt;
pub mod search;

use ratatui::Frame;
use ratatui::layout::Rect;
use tui_input::Input;

use super::commands::Command;
use super::keymap::InputMode;
use super::render::FrameLayout;
use super::screens::model::ModelScreen;
use super::screens::new_case::NewCaseForm;
use super::screens::review::Review;
use super::screens::training::TrainingForm;
use list::ListDialog;
use message::MessageDialog;
use prompt::{Prompt, PromptKind};
use search::SearchDialog;

pub enum Dialog {
    Search(SearchDialog),
    List(ListDialog),
    History(ListDialog),
    Prompt(Prompt),
    Message(MessageDialog),
    NewCase(Box<NewCaseForm>),
    Training(Box<TrainingForm>),
    Model(ModelScreen),
}

impl Dialog {
    pub fn new_message(title: &'static str, lines: Vec<String>) -> Self {
        Self::Message(MessageDialog::new(title, lines, None))
    }

    pub fn new_confirmation(title: &'static str, lines: Vec<String>, on_accept: Command) -> Self {
        Self::Message(MessageDialog::new(title, lines, Some(on_accept)))
    }

    pub fn new_prompt(kind: PromptKind, initial_text: &str) -> Self {
        Self::Prompt(Prompt {
            kind,
            input: initial_text.into(),
        })
    }

    pub fn input_mode(&self) -> InputMode {
        match self {
            Self::Prompt(prompt) if prompt.kind.is_path() => InputMode::PathInput,
            Self::Search(_) | Self::Prompt(_) => InputMode::TextInput,
            Self::List(_) => InputMode::List,
            Self::History(_) => InputMode::History,
            Self::Message(message) if message.on_accept.is_some() => InputMode::Confirmation,
            Self::Message(_) => InputMode::Message,
            Self::NewCase(_) => InputMode::NewCase,
            Self::Training(form) if form.model_file_prompt.is_some() => InputMode::PathInput,
            Self::Training(_) => InputMode::Training,
            Self::Model(_) => InputMode::Model,
        }
    }

    pub fn focused_input(&mut self) -> Option<&mut Input> {
        match self {
            Self::Search(search) => Some(&mut search.input),
            Self::Prompt(prompt) => Some(&mut prompt.input),
            Self::NewCase(form) => form.focused_input(),
            Self::Training(form) => form.focused_input(),
            _ => None,
        }
    }

    /// The index of the selected row and the row count, if this dialog has rows.
    pub fn selection(&mut self) -> Option<(&mut usize, usize)> {
        let (row_count, selected_index) = match self {
            Self::Search(search) => (search.result_count(), &mut search.selected_index),
            Self::List(list) | Self::History(list) => (list.rows.len(), &mut list.selected_index),
            Self::NewCase(form) => (form.row_count(), &mut form.selected_index),
            Self::Training(form) => (form.row_count(), &mut form.selected_index),
            _ => return None,
        };
        Some((selected_index, row_count))
    }

    /// Draws nothing for the full-screen dialogs, which `screens` draws.
    pub fn draw_popup(
        &self,
        review: Option<&Review>,
        frame: &mut Frame,
        area: Rect,
    ) -> FrameLayout {
        let mut layout = FrameLayout::default();
        match (self, review) {
            (Self::Search(search), Some(review)) => search.draw(review, frame, area, &mut layout),
            (Self::List(list) | Self::History(list), _) => list.draw(frame, area, &mut layout),
            (Self::Prompt(prompt), _) => prompt.draw(review, frame, area),
            (Self::Message(message), _) => message.draw(frame, area, &mut layout),
            _ => {}
        }
        layout
    }
}
