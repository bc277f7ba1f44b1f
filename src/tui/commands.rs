//! The commands that dialogs issue when the user accepts them, and their execution.

use std::path::{Path, PathBuf};

use super::App;
use super::action::Action;
use super::dialogs::Dialog;
use super::dialogs::prompt::PromptKind;
use super::external_changes::ReopenCause;
use super::job::Job;
use super::job_results::JobResult;
use super::notice::{ActionError, ActionResult};
use super::screens::review::SecondAccount;
use crate::case::{self, Case, ImportOptions};
use crate::decisions::{AccountKey, Reviewer};
use crate::network::{Decision, Source, Target, Verdict};
use crate::output::decisions::{
    format_linked_accounts, format_prediction_changes, format_retraction, format_saved_bulk,
};
use crate::output::export::{ExportKind, ExportOptions};
use crate::review::{BulkPlan, Queue};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// What accepting a list row or a confirmation dialog does.
pub enum Command {
    Action(Action),
    OpenCase(PathBuf),
    SelectQueue(Queue),
    ShowPair(Source, Option<Target>),
    PromptForExportPath(ExportOptions),
    /// Holds the pair, so that it is unaffected if the selection changes while the dialog is open.
    Decide(Decision, SecondAccount),
    Retract(Source, Option<Target>),
    ConfirmAll(BulkPlan),
    Exclude(AccountKey),
    /// Cancels training, then executes the inner command.
    CancelTraining(Box<Command>),
}

impl Command {
    /// Whether it closes or reopens the case, which cancels training.
    fn leaves_case(&self) -> bool {
        match self {
            Self::OpenCase(_) | Self::Exclude(_) => true,
            Self::Action(action) => action.leaves_case(),
            _ => false,
        }
    }
}

impl App {
    /// A form or prompt stays open until its operation succeeds, so that an error keeps its input.
    pub(super) fn accept_dialog(&mut self) -> ActionResult {
        let command = match (&mut self.dialog, &self.review) {
            // A search without results stays open. Otherwise the next typed characters would
            // record decisions on the account behind it.
            (Some(Dialog::Search(search)), Some(review)) => {
                search.wait_for_selection(review.source)?
            }
            (Some(Dialog::List(list) | Dialog::History(list)), _) => list.take_selected_command(),
            (Some(Dialog::Message(message)), _) => message.on_accept.take(),
            (Some(Dialog::Prompt(prompt)), _) => {
                let kind = prompt.kind;
                let text = prompt.input.value().to_owned();
                return self.submit_prompt(kind, &text);
            }
            (Some(Dialog::NewCase(form)), _) if !form.is_button_selected() => {
                return self.apply_action(Action::MoveDown);
            }
            (Some(Dialog::NewCase(form)), _) => {
                let (case_directory, import) = form.build_import()?;
                self.create_case(case_directory, import);
                None
            }
            (Some(Dialog::Training(form)), _) if form.model_file_prompt.is_some() => {
                return form.submit_model_file();
            }
            (Some(Dialog::Training(_)), _) if self.training_job.is_some() => {
                return Err(ActionError::TrainingInProgress);
            }
            (Some(Dialog::Training(form)), Some(review)) => {
                let settings = form.parse_settings()?;
                self.last_training_settings = Some(settings.clone());
                let training = review.case.create_training_job(settings);
                self.training_job = Some(Job::spawn(|progress| training.run(None, progress)));
                self.dialog = None;
                None
            }
            _ => None,
        };
        command.map_or(Ok(()), |command| self.execute_command(command))
    }

    pub(super) fn execute_command(&mut self, command: Command) -> ActionResult {
        self.dialog = None;
        match command {
            _ if command.leaves_case() && self.training_job.is_some() => {
                self.dialog = Some(Dialog::new_confirmation(
                    "Training is running",
                    vec!["Cancel it? The model in use stays unchanged.".into()],
                    Command::CancelTraining(Box::new(command)),
                ));
            }
            Command::CancelTraining(next_command) => {
                self.training_job = None;
                self.execute_command(*next_command)?;
            }
            Command::Action(Action::Quit) => self.is_quitting = true,
            Command::Action(Action::OpenCase) => {
                self.dialog = Some(Dialog::new_prompt(PromptKind::OpenCase, ""))
            }
            Command::Action(Action::CreateCase) => {
                self.dialog = Some(Dialog::NewCase(Box::default()))
            }
            Command::Action(Action::OpenSampleCase) => self.open_sample_case()?,
            Command::Action(action) => self.apply_action(action)?,
            Command::OpenCase(case_directory) => self.open_case(case_directory),
            Command::PromptForExportPath(options) => {
                let file_name = match options.kind {
                    ExportKind::Labels => "labels.csv",
                    ExportKind::History => "history.csv",
                    ExportKind::Predictions => "predictions.csv",
                    ExportKind::Report => "report.html",
                    ExportKind::Model => "linker.model",
                };
                self.dialog = Some(Dialog::new_prompt(PromptKind::Export(options), file_name));
            }
            command => self.execute_review_command(command)?,
        }
        Ok(())
    }

    /// Executes the commands that need an open case.
    fn execute_review_command(&mut self, command: Command) -> ActionResult {
        let Some(review) = &mut self.review else {
            return Ok(());
        };
        match command {
            // Without a model there is no candidate list that could show the target.
            Command::ShowPair(source, Some(target))
                if review.ranking.is_none()
                    && review
                        .case
                        .decisions()
                        .find_verdict(source, Some(target))
                        .is_none() =>
            {
                self.dialog = Some(Dialog::new_confirmation(
                    "Confirm that these accounts are the same person?",
                    vec![review.format_pair(source, target)],
                    Command::Decide(
                        Decision {
                            source,
                            target: Some(target),
                            verdict: Verdict::Confirm,
                        },
                        SecondAccount::Disallowed,
                    ),
                ));
            }
            Command::ShowPair(source, target) => review.navigate_to(source, target)?,
            Command::Exclude(account) => {
                let case_directory = review.case.directory().to_owned();
                let accounts = std::slice::from_ref(&account);
                let linked =
                    Case::set_excluded(&case_directory, accounts, true, &self.options.reviewer)?;
                self.report_success(format!(
                    "excluded: {}; `anchorlink exclude --lift` reverses this",
                    account.id
                ));
                let dialog = format_linked_accounts(&linked)
                    .map(|line| Dialog::new_message("Excluded", vec![line]));
                self.reopen_case(ReopenCause::OwnAction(dialog));
            }
            Command::SelectQueue(queue) => {
                review.queue_state.queue = queue;
                review.restart_queue()?;
            }
            Command::Decide(
                Decision {
                    source,
                    target,
                    verdict,
                },
                second_account,
            ) => {
                review.navigate_to(source, target)?;
                let message = review.record_decision(verdict, target, second_account)?;
                self.report_success(message);
            }
            Command::ConfirmAll(plan) => {
                let message = format_saved_bulk(review.case.confirm_bulk_plan(&plan)?);
                review.restart_queue()?;
                self.report_success(message);
            }
            Command::Retract(source, target) => self.retract_decision(source, target)?,
            _ => {}
        }
        Ok(())
    }

    /// Retracts a decision, then lists the predictions that changed, unless the review is blind.
    fn retract_decision(&mut self, source: Source, target: Option<Target>) -> ActionResult {
        let Some(review) = &mut self.review else {
            return Ok(());
        };
        let old_predictions = review
            .case
            .create_prediction_cache()
            .ok()
            .filter(|_| !review.is_blind());
        let retraction = review.case.retract_decision(source, target)?;
        review.queue_state.reorder_remaining(&review.case);
        review.navigate_to(source, target)?;
        let message = format_retraction(
            review.case.networks(),
            &retraction,
            &self.options.reviewer.name,
        );
        let new_ranker = review.case.ranker().cloned();
        self.report_success(message);
        if let (Some(old_predictions), Ok(new_ranker)) = (old_predictions, new_ranker) {
            self.spawn_blocking_job(move |progress| {
                let changes = old_predictions.find_prediction_changes(&new_ranker, progress)?;
                let lines = format_prediction_changes(new_ranker.networks(), &changes);
                let dialog = Dialog::new_message("Changed predictions", lines);
                Ok(JobResult::Dialog(dialog))
            });
        }
        Ok(())
    }

    pub(super) fn open_case(&mut self, case_directory: PathBuf) {
        let reviewer = self.options.reviewer.clone();
        self.spawn_blocking_job(move |progress| {
            Ok(JobResult::CaseOpened(
                load_case(&case_directory, &reviewer, progress)?,
                None,
            ))
        });
    }

    fn open_sample_case(&mut self) -> ActionResult {
        let case_directory =
            case::get_default_demo_directory(self.options.data_directory.as_deref())?;
        let reviewer = self.options.reviewer.clone();
        self.spawn_blocking_job(move |progress| {
            let case = case::open_demo(&case_directory, &reviewer, progress)?;
            Ok(JobResult::CaseOpened(Box::new(case), None))
        });
        Ok(())
    }

    fn create_case(&mut self, case_directory: PathBuf, import: ImportOptions) {
        let reviewer = self.options.reviewer.clone();
        self.spawn_blocking_job(move |progress| {
            let report = Case::create(&case_directory, &import, &reviewer, progress)?.to_string();
            let lines = report.lines().map(Into::into).collect();
            let dialog = Dialog::new_message("Import report", lines);
            let case = Case::open(&case_directory, &reviewer)?;
            Ok(JobResult::CaseOpened(Box::new(case), Some(dialog)))
        });
    }
}

pub(super) fn load_case(
    case_directory: &Path,
    reviewer: &Reviewer,
    progress: &Progress,
) -> Result<Box<Case>> {
    progress.report_step("opening the case", 0.0)?;
    let mut case = Case::open(case_directory, reviewer)?;
    // Loads the model off the UI thread. `start_review` retries, and reports any error.
    let _ = case.load_or_retrain_model(progress);
    Ok(Box::new(case))
}
