//! Follows the changes that other processes make to the case. None of them lets a key that was meant
//! for one pair act on another.

use std::time::{Duration, Instant};

use super::App;
use super::commands::load_case;
use super::dialogs::Dialog;
use super::job_results::JobResult;
use super::notice::{ActionError, ActionResult};
use super::screens::review::Review;
use crate::case::Case;
use crate::util::error::Error;
use crate::util::lock_wait;

/// The interval between checks for decisions and models that other processes have written.
const SYNC_INTERVAL: Duration = Duration::from_secs(1);

pub enum ReopenCause {
    OtherProcess,
    /// With the dialog to show afterwards.
    OwnAction(Option<Dialog>),
}

impl App {
    /// Returns whether another process changed the networks, the decisions or the model.
    pub(super) fn sync_external_changes(&mut self) -> ActionResult<bool> {
        if self.last_sync_time.elapsed() <= SYNC_INTERVAL || self.blocking_job.is_some() {
            return Ok(false);
        }
        self.last_sync_time = Instant::now();
        match lock_wait::with_policy(|_| false, || self.load_external_changes()) {
            Err(ActionError::Library(Error::Locked { .. })) => Ok(false),
            result => result,
        }
    }

    fn load_external_changes(&mut self) -> ActionResult<bool> {
        let Some(review) = &mut self.review else {
            return Ok(false);
        };
        if review.case.is_outdated()? {
            // If a dialog closed by itself, the rest of its text would be read as decisions.
            if self.dialog.is_none() {
                self.report_success(
                    "another process changed the networks, so the case is opened again",
                );
                self.reopen_case(ReopenCause::OtherProcess);
            }
            return Ok(self.dialog.is_none());
        }
        let has_new_decisions = review.case.load_decisions()?;
        // An unusable model file was reported when the case opened, and is not read again.
        let has_new_model =
            self.training_job.is_none() && review.ranking.is_some() && review.case.load_model()?;
        if has_new_model {
            self.apply_model_change()?;
            self.report_success("a model trained by another process is now in use");
        } else if has_new_decisions {
            review.apply_external_decisions()?;
            self.report_success("updated with decisions from another process");
        }
        Ok(has_new_decisions || has_new_model)
    }

    pub(super) fn reopen_case(&mut self, cause: ReopenCause) {
        if let Some(review) = &self.review {
            let case_directory = review.case.directory().to_owned();
            let reviewer = self.options.reviewer.clone();
            self.spawn_blocking_job(move |progress| {
                Ok(JobResult::CaseReopened(
                    load_case(&case_directory, &reviewer, progress)?,
                    cause,
                ))
            });
        }
    }

    /// Continues with the same queue and pair. If another process has taken the pair away, or keys were
    /// lost meanwhile, a message takes the following keys until it is closed.
    pub(super) fn resume_review(&mut self, case: Case, cause: ReopenCause) -> ActionResult {
        let previous = self.review.take();
        let result = self.start_review(case);
        let (Some(previous), Some(review)) = (previous, &mut self.review) else {
            return result;
        };
        let position = review.restore_position(&previous);
        let format_selection = |review: &Review| match review.selected_target() {
            Some(target) => review.format_pair(review.source, target),
            None => review.case.networks().source.format_title(review.source),
        };
        let [before, now] = [&previous, &*review].map(format_selection);
        self.dialog = match cause {
            ReopenCause::OwnAction(dialog) => dialog,
            ReopenCause::OtherProcess => (before != now || self.has_ignored_action).then(|| {
                let change = match before == now {
                    true => "The keys that you pressed meanwhile were ignored.",
                    false => "The selection is not the same as before.",
                };
                Dialog::new_message(
                    "Another process changed the networks",
                    vec![change.into(), format!("Selected: {now}")],
                )
            }),
        };
        result.and(position)
    }
}
