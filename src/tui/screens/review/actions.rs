//! The review screen's handling of actions: decisions, undo and navigation.

use super::Review;
use crate::case::DecisionOptions;
use crate::network::{Decision, Target, Verdict};
use crate::output::decisions::{
    format_conflicting_link, format_decision, format_logged_decision, format_saved_decision,
    format_step_change,
};
use crate::output::warnings::format_warning;
use crate::review::{ConflictingLink, Filter, Queue};
use crate::tui::action::{Action, DetailsTab};
use crate::tui::commands::Command;
use crate::tui::dialogs::Dialog;
use crate::tui::notice::{ActionError, ActionResult};
use crate::util::error::Error;

/// Whether a confirmation may link an account that already has a confirmed link.
#[derive(Clone, Copy, PartialEq)]
pub enum SecondAccount {
    Allowed,
    Disallowed,
}

impl Review {
    /// Applies an action that opens no dialog. Returns a message for the status bar, if any.
    pub fn apply_action(
        &mut self,
        action: Action,
        max_scroll_offset: usize,
    ) -> ActionResult<Option<String>> {
        match action {
            Action::Decide(verdict) => {
                let target = self.build_decision(verdict).target;
                return self
                    .record_decision(verdict, target, SecondAccount::Disallowed)
                    .map(Some);
            }
            Action::Undo | Action::Redo => {
                let change = match action {
                    Action::Undo => self.case.undo_step()?,
                    _ => self.case.redo_step()?,
                };
                let Decision { source, target, .. } = change.decision;
                // If only one listed source changed, the background refresh reorders the queue.
                if change.entry_count > 1 || !self.queue_state.sources.contains(&source) {
                    self.queue_state.reorder_remaining(&self.case);
                }
                self.navigate_to(source, target)?;
                return Ok(Some(format_step_change(self.case.networks(), &change)));
            }
            Action::ToggleBlindMode => {
                self.queue_state.is_blind ^= true;
                self.queue_state.queue = Queue::All;
                self.queue_state.filter = Filter::default();
                self.restart_queue()?;
            }
            Action::PinCandidate => {
                self.pinned_target = self.selected_target();
                self.show_tab(DetailsTab::Compare)?;
                return Ok(Some(
                    "pinned: select another candidate to compare with it".into(),
                ));
            }
            Action::Skip => self.skip_source()?,
            Action::GoBack => self.navigate_back()?,
            Action::MoveDown | Action::MoveUp => {
                action.move_index(&mut self.selected_index, self.candidates.len());
                self.select_candidate(self.selected_index)?;
            }
            Action::ScrollDown | Action::ScrollUp => {
                action.move_index(&mut self.scroll_offset, max_scroll_offset + 1)
            }
            Action::ToggleExpanded => {
                self.is_expanded ^= true;
                self.scroll_offset = 0;
            }
            Action::ShowNextTab => self.show_tab(self.tab.next())?,
            Action::ToggleTab(tab) if tab == self.tab => self.show_tab(DetailsTab::Evidence)?,
            Action::ToggleTab(tab) => self.show_tab(tab)?,
            Action::Close => {
                self.is_expanded = false;
                self.show_tab(DetailsTab::Evidence)?;
            }
            _ => {}
        }
        Ok(None)
    }

    /// Commits a decision on the current source and `target`. Then shows the next source, or the
    /// remaining candidates after a rejection. Returns a message for the status bar.
    pub fn record_decision(
        &mut self,
        verdict: Verdict,
        target: Option<Target>,
        second_account: SecondAccount,
    ) -> ActionResult<String> {
        if self.ranking.is_none() && target.is_none() {
            return Err(Error::Untrained.into());
        }
        if target.is_none() && matches!(verdict, Verdict::Confirm | Verdict::Reject) {
            return Err(ActionError::NoCandidateSelected);
        }
        let decision = Decision {
            source: self.source,
            target,
            verdict,
        };
        let options = self.build_decision_options(target, second_account);
        let saved = match self.case.record_decision(decision, options) {
            Ok(saved) => saved,
            Err(error) => {
                // The cause can be another reviewer's decision, which the screen must then show.
                // A failure of that would hide that nothing was saved.
                let _ = self.apply_external_decisions();
                return Err(error.into());
            }
        };
        let mut message = format_saved_decision(self.case.networks(), decision, &saved);
        if verdict == Verdict::Reject {
            self.load_candidates(None)?;
        } else if self
            .queue_state
            .find_next_pending(&self.case, self.source)
            .is_some()
        {
            self.skip_source()?;
        } else {
            message += ". That was the last in this queue: l lists the other queues";
            self.load_candidates(target)?;
        }
        Ok(message)
    }

    fn build_decision_options(
        &self,
        target: Option<Target>,
        second_account: SecondAccount,
    ) -> DecisionOptions {
        let ranking = self.ranking.as_ref();
        let queue = self.queue_state.queue;
        let displayed_probability = ranking.filter(|_| !self.is_blind()).map(|ranking| {
            self.candidates
                .iter()
                .find(|candidate| Some(candidate.target) == target)
                .map_or(ranking.no_match_probability, |candidate| {
                    candidate.contributions.probability()
                })
        });
        // A source that was reached by a search or through a filter is not a random sample.
        let is_audit_sample = queue == Queue::Audit
            && self.queue_state.filter.is_empty()
            && self.queue_state.last_dequeued == Some(self.source);
        let top_prediction = ranking
            .and_then(|ranking| ranking.candidates.first())
            .map(|candidate| (candidate.target, candidate.contributions.probability()));
        DecisionOptions {
            shown_probability: displayed_probability,
            allows_second_account: second_account == SecondAccount::Allowed,
            is_reaffirmation: queue == Queue::Conflicts || self.is_blind(),
            audited_candidate: top_prediction.filter(|_| is_audit_sample),
            note: None,
        }
    }

    /// The decision that `verdict` would make about the selection.
    fn build_decision(&self, verdict: Verdict) -> Decision {
        Decision {
            source: self.source,
            target: self
                .selected_target()
                .filter(|_| verdict != Verdict::NoMatch),
            verdict,
        }
    }

    /// Returns the dialog to show before a decision on the selection, if it replaces a colleague's, or
    /// confirms a pair that has warnings or an account with another link.
    pub fn build_warning_dialog(&self, verdict: Verdict) -> Option<Dialog> {
        let decision = self.build_decision(verdict);
        let networks = self.case.networks();
        let replaced = self.case.list_replaced_decisions(decision);
        let replaced = replaced.iter().map(|record| {
            format!(
                "• it replaces: {}",
                format_logged_decision(networks, record)
            )
        });
        if verdict != Verdict::Confirm {
            let lines = [format_decision(networks, decision), String::new()];
            return (replaced.len() > 0).then(|| {
                let command = Command::Decide(decision, SecondAccount::Disallowed);
                Dialog::new_confirmation(
                    "Replace a colleague's decision?",
                    lines.into_iter().chain(replaced).collect(),
                    command,
                )
            });
        }
        let labels = self.case.labels();
        let source = self.source;
        let target = decision.target?;
        let other_links = ConflictingLink::list_for_pair(labels, source, target);
        if labels.is_confirmed(source, target)
            || (other_links.is_empty() && self.warnings.is_empty() && replaced.len() == 0)
        {
            return None;
        }
        let mut lines = vec![self.format_pair(source, target), String::new()];
        lines.extend(replaced);
        lines.extend(other_links.iter().map(|&link| {
            format!(
                "• already linked: {}",
                format_conflicting_link(networks, link)
            )
        }));
        lines.extend(
            self.warnings
                .iter()
                .map(|warning| format!("• {}", format_warning(networks, warning))),
        );
        let (title, second_account) = if other_links.is_empty() {
            (
                "Confirm this link despite the warnings?",
                SecondAccount::Disallowed,
            )
        } else {
            (
                "Confirm as a second account of the same person?",
                SecondAccount::Allowed,
            )
        };
        let command = Command::Decide(decision, second_account);
        Some(Dialog::new_confirmation(title, lines, command))
    }
}
