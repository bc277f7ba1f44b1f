//! Applies the results of finished jobs.

use super::App;
use super::commands::Command;
use super::dialogs::{Dialog, menus};
use super::external_changes::ReopenCause;
use super::job::Job;
use super::notice::ActionResult;
use crate::case::Case;
use crate::output::decisions::{format_bulk_links, format_bulk_summary};
use crate::output::evaluation::format_holdout_metrics;
use crate::output::models::{format_model_comparison, format_training_notes};
use crate::review::{BulkLimit, PredictionTable};
use crate::util::error::{Error, Result};
use crate::util::progress::Progress;

/// The result of a blocking job.
pub enum JobResult {
    /// The dialog, if any, is shown over the review screen.
    CaseOpened(Box<Case>, Option<Dialog>),
    CaseReopened(Box<Case>, ReopenCause),
    Dialog(Dialog),
    Message(String),
    /// The input for the preview of a bulk confirmation.
    BulkPredictions {
        predictions: PredictionTable,
        limit: BulkLimit,
    },
}

impl App {
    /// Whether a job is running or due, so that the screen can change without user input.
    pub fn is_busy(&self) -> bool {
        let is_review_busy = self.review.as_ref().is_some_and(|review| {
            review.queue_state.is_refresh_pending(&review.case) || review.part_curves.is_running()
        });
        is_review_busy
            || self.is_searching()
            || self.training_job.is_some()
            || self.blocking_job.is_some()
    }

    pub(super) fn get_initial_scoring_job(&self) -> Option<&Job<impl Send + 'static>> {
        self.review.as_ref()?.queue_state.get_initial_scoring_job()
    }

    pub(super) fn is_searching(&self) -> bool {
        matches!(&self.dialog, Some(Dialog::Search(search)) if search.is_running())
    }

    pub(super) fn spawn_blocking_job(
        &mut self,
        task: impl FnOnce(&Progress) -> Result<JobResult> + Send + 'static,
    ) {
        self.has_ignored_action = false;
        self.blocking_job = Some(Job::spawn(task));
    }

    /// Applies job results and external changes. Returns whether the screen needs a redraw.
    pub fn poll_jobs(&mut self) -> bool {
        let mut needs_redraw = self.training_job.is_some()
            || self.blocking_job.is_some()
            || self.get_initial_scoring_job().is_some();
        let had_notice = self.notice.is_some();
        self.run_and_report_error(|app| {
            if let Some(Dialog::Search(search)) = &mut app.dialog {
                needs_redraw |= search.poll_results()?;
            }
            if let Some(result) = Job::take_result_if_finished(&mut app.blocking_job) {
                app.apply_job_result(result?)?;
            }
            if let Some(review) = &mut app.review {
                needs_redraw |= review.part_curves.poll_job()?;
            }
            app.poll_training_job()?;
            needs_redraw |= app.sync_external_changes()? | app.poll_queue_refresh()?;
            Ok(())
        });
        needs_redraw || self.notice.is_some() != had_notice
    }

    fn apply_job_result(&mut self, result: JobResult) -> ActionResult {
        match result {
            JobResult::CaseOpened(case, dialog) => {
                self.start_review(*case)?;
                self.dialog = dialog;
            }
            JobResult::CaseReopened(case, cause) => self.resume_review(*case, cause)?,
            JobResult::Dialog(dialog) => self.dialog = Some(dialog),
            JobResult::Message(message) => {
                self.report_success(message);
                self.dialog = None;
            }
            JobResult::BulkPredictions { predictions, limit } => {
                let Some(review) = &self.review else {
                    return Ok(());
                };
                let plan = review.case.plan_bulk_confirmation(&predictions, limit);
                let mut lines = format_bulk_summary(&plan);
                lines.push("They are recorded as one bulk action, which z undoes.".into());
                lines.push(String::new());
                lines.extend(format_bulk_links(review.case.networks(), &plan));
                self.dialog = Some(Dialog::new_confirmation(
                    "Confirm all of these predicted links?",
                    lines,
                    Command::ConfirmAll(plan),
                ));
            }
        }
        Ok(())
    }

    /// Returns whether new queues arrived. If so, updates the counts in an open list of queues.
    fn poll_queue_refresh(&mut self) -> ActionResult<bool> {
        let Some(review) = &mut self.review else {
            return Ok(false);
        };
        if !review.queue_state.poll_refresh(&review.case)? {
            return Ok(false);
        }
        if let Some(Dialog::List(list)) = &mut self.dialog
            && matches!(list.rows.first(), Some((_, Command::SelectQueue(_))))
        {
            list.rows = menus::build_queue_rows(review);
        }
        Ok(true)
    }

    fn poll_training_job(&mut self) -> ActionResult {
        let result = Job::take_result_if_finished(&mut self.training_job);
        let (Some(result), Some(review)) = (result, &mut self.review) else {
            return Ok(());
        };
        if matches!(result, Err(Error::Cancelled)) {
            self.report_success("training cancelled; the model is unchanged");
            return Ok(());
        }
        review.case.install_model(result?);
        let holdout_summary = match review.case.get_holdout_metrics() {
            Ok(metrics) => format_holdout_metrics(&metrics),
            Err(error) => error.to_string(),
        };
        let mut message_parts = vec!["trained".into(), holdout_summary];
        let report = &review.case.ranker()?.model().report;
        let notes = format_training_notes(report);
        // These notes are too long for the status bar. No popup replaces an input.
        let title = match report.part_alignment {
            Some(_) => Some("Trained from a model file"),
            None => (!report.ignored_columns.is_empty() || report.anchor_bias.is_some())
                .then_some("Trained"),
        };
        if let Some(title) = title
            && matches!(self.dialog, None | Some(Dialog::Training(_)))
        {
            let lines = notes.iter().map(|note| format!("• {note}")).collect();
            self.dialog = Some(Dialog::new_message(title, lines));
        } else {
            message_parts.extend(notes);
        }
        self.apply_model_change()?;
        self.report_success(message_parts.join("; "));
        Ok(())
    }

    /// Recomputes everything on screen that depends on the model.
    pub(super) fn apply_model_change(&mut self) -> ActionResult {
        let Some(review) = &mut self.review else {
            return Ok(());
        };
        review.apply_model_change()?;
        match &mut self.dialog {
            Some(Dialog::Training(form)) => {
                form.model_comparison = format_model_comparison(&review.case.compare_models())
            }
            Some(Dialog::Model(screen)) => screen.reload(review),
            _ => {}
        }
        Ok(())
    }
}
