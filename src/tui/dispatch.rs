//! Routes each action and click to the application, the open dialog or the review screen.

use super::action::{Action, HitTarget};
use super::commands::Command;
use super::dialogs::prompt::{Prompt, PromptKind};
use super::dialogs::search::SearchDialog;
use super::dialogs::{Dialog, menus};
use super::external_changes::ReopenCause;
use super::job::Job;
use super::job_results::JobResult;
use super::notice::{ActionError, ActionResult, Notice};
use super::screens::model::ModelScreen;
use super::screens::training::TrainingForm;
use super::widgets::path_input;
use super::{App, keymap};
use crate::case::Case;
use crate::output::check::format_checked_files;

const DEFAULT_BULK_THRESHOLD: &str = "0.99";

impl App {
    pub(super) fn apply_action(&mut self, action: Action) -> ActionResult {
        match action {
            _ if action.leaves_case() => self.execute_command(Command::Action(action))?,
            Action::ShowHelp => {
                self.dialog = Some(Dialog::new_message("Help", keymap::build_help_lines()))
            }
            Action::ListCases => self.dialog = Some(menus::build_case_list(&self.options)),
            Action::CancelTraining => self.training_job.iter().for_each(Job::cancel),
            Action::SwitchModel => self.switch_model()?,
            Action::CompletePath => self.edit_input(path_input::complete_path),
            Action::Accept => self.accept_dialog()?,
            _ if self.dialog.is_some() => self.apply_dialog_action(action),
            _ => self.apply_review_action(action)?,
        }
        Ok(())
    }

    fn apply_dialog_action(&mut self, action: Action) {
        let Some(dialog) = &mut self.dialog else {
            return;
        };
        let offset_count = self.frame_layout.max_scroll_offset + 1;
        match (action, &mut *dialog, &self.review) {
            (Action::Close, Dialog::Training(form), _) if form.model_file_prompt.is_some() => {
                form.model_file_prompt = None
            }
            (Action::Close, ..) => self.dialog = None,
            (Action::ToggleOption, Dialog::Training(form), _) => form.toggle_selected_option(),
            (Action::MoveLeft | Action::MoveRight, Dialog::NewCase(form), _) => {
                form.cycle_target_column(action == Action::MoveRight)
            }
            (Action::ScrollDown | Action::ScrollUp, Dialog::NewCase(form), _) => {
                form.cycle_type(action == Action::ScrollDown)
            }
            (Action::ShowNextTab, Dialog::Model(screen), _) => screen.show_next_tab(),
            (Action::EditNote | Action::Retract, Dialog::History(list), Some(review)) => {
                let selected_row = list.rows.get(list.selected_index);
                if let Some(&(ref label, Command::ShowPair(source, target))) = selected_row {
                    *dialog = match action {
                        Action::Retract => Dialog::new_confirmation(
                            "Retract this decision?",
                            vec![
                                label.clone(),
                                "It stays in the log, and z undoes the retraction.".into(),
                            ],
                            Command::Retract(source, target),
                        ),
                        _ => Dialog::Prompt(Prompt::for_note(&review.case, source, target)),
                    };
                }
            }
            (_, Dialog::Message(message), _) => {
                action.move_index(&mut message.scroll_offset, offset_count)
            }
            (_, Dialog::Model(screen), _) => {
                action.move_index(&mut screen.scroll_offset, offset_count)
            }
            _ => {
                if let Some((selected_index, row_count)) = dialog.selection() {
                    action.move_index(selected_index, row_count);
                }
            }
        }
    }

    /// Opens the dialog that `action` asks for, or else passes `action` to the review screen.
    fn apply_review_action(&mut self, action: Action) -> ActionResult {
        let Some(review) = &mut self.review else {
            return Ok(());
        };
        if review.is_blind() && action.reveals_scores() {
            return Err(ActionError::HiddenInBlindMode);
        }
        let dialog = match action {
            Action::ShowMenu => menus::build_main_menu(),
            Action::Exclude => menus::build_exclusion_list(review),
            Action::Export => menus::build_export_list(),
            Action::ListQueues => menus::build_queue_list(review),
            Action::ShowHistory => menus::build_history_list(review),
            Action::ListNeighbors => menus::build_neighbor_list(review)?,
            Action::ListCompetingSources => menus::build_competing_source_list(review)?,
            Action::SearchSources | Action::SearchTargets => {
                Dialog::Search(SearchDialog::new(action == Action::SearchTargets))
            }
            Action::TypeDigit(digit) => {
                // A digit that continues no row number starts another.
                let typed_number = self.typed_number.unwrap_or(digit);
                let rows = 1..=review.candidates.len();
                let number = [typed_number, digit]
                    .into_iter()
                    .find(|number| rows.contains(number));
                self.typed_number = number.or(self.typed_number);
                return review
                    .select_candidate(number.ok_or(ActionError::NoSuchRow(typed_number))? - 1);
            }
            Action::CheckCase => {
                let case_directory = review.case.directory().to_owned();
                self.spawn_blocking_job(move |progress| {
                    let lines =
                        format_checked_files(&Case::check_files(&case_directory, progress)?);
                    Ok(JobResult::Dialog(Dialog::new_message(
                        "The files of the case",
                        lines,
                    )))
                });
                return Ok(());
            }
            Action::WriteBackup => Dialog::new_prompt(PromptKind::Backup, ""),
            Action::Merge => Dialog::new_prompt(PromptKind::Merge, ""),
            Action::EditFilter => {
                Dialog::new_prompt(PromptKind::Filter, &review.queue_state.filter.text)
            }
            Action::ConfirmAll => {
                Dialog::new_prompt(PromptKind::BulkThreshold, DEFAULT_BULK_THRESHOLD)
            }
            Action::EditNote => {
                let has_no_match = review.case.labels().has_no_match(review.source);
                let target = review.selected_target().filter(|_| !has_no_match);
                Dialog::Prompt(Prompt::for_note(&review.case, review.source, target))
            }
            Action::ShowModel => Dialog::Model(ModelScreen::new(review)?),
            Action::ShowTraining => {
                let settings = self.last_training_settings.clone().or_else(|| {
                    let ranker = review.case.ranker().ok()?;
                    Some(ranker.model().settings.clone())
                });
                let form = TrainingForm::new(&review.case, settings.unwrap_or_default());
                Dialog::Training(Box::new(form))
            }
            Action::Decide(verdict) if let Some(dialog) = review.build_warning_dialog(verdict) => {
                dialog
            }
            _ => {
                let message = review.apply_action(action, self.frame_layout.max_scroll_offset)?;
                self.notice = message.map(Notice::Success);
                self.options.is_blind = review.is_blind();
                return Ok(());
            }
        };
        self.dialog = Some(dialog);
        Ok(())
    }

    pub(super) fn apply_click(&mut self, hit_target: HitTarget) -> ActionResult {
        match (hit_target, &mut self.review, &mut self.dialog) {
            (HitTarget::DialogRow(row), _, Some(dialog)) => {
                if let Some((selected_index, _)) = dialog.selection() {
                    *selected_index = row;
                }
                match dialog {
                    Dialog::List(_) | Dialog::Search(_) => self.accept_dialog(),
                    _ => self.apply_action(Action::ToggleOption),
                }
            }
            (HitTarget::Candidate(index), Some(review), None)
                if index < review.candidates.len() =>
            {
                review.select_candidate(index)
            }
            (HitTarget::Account(source), Some(review), None) => review.navigate_to(source, None),
            (HitTarget::Tab(tab), Some(review), None) => review.show_tab(tab),
            _ => Ok(()),
        }
    }

    fn switch_model(&mut self) -> ActionResult {
        if self.training_job.is_some() {
            return Err(ActionError::TrainingInProgress);
        }
        if let Some(review) = &mut self.review {
            review.case.switch_model()?;
            if review.case.load_model().is_err() {
                // Reopening the case retrains an outdated model.
                self.reopen_case(ReopenCause::OwnAction(None));
            } else {
                self.notice = review
                    .case
                    .get_model_name()
                    .map(|name| Notice::Success(format!("{name} is now in use")));
            }
        }
        self.apply_model_change()
    }
}
