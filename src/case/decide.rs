//! Records decisions and notes.

use super::Case;
use crate::decisions::{Decisions, LogAction, LogEntry, Origin};
use crate::network::{Decision, Source, Target, Verdict};
use crate::util::error::{Error, RequestError, Result};

#[derive(Clone, Debug, Default)]
pub struct DecisionOptions {
    /// The probability that the reviewer was shown.
    pub shown_probability: Option<f64>,
    /// Allows a second confirmed link for either account.
    pub allows_second_account: bool,
    /// Records the decision even if it is already active, to show that it was checked again.
    pub is_reaffirmation: bool,
    pub note: Option<String>,
    /// For a source drawn by the random audit, its top candidate and that candidate's probability.
    pub audited_candidate: Option<(Target, f64)>,
}

#[derive(Debug, Default)]
pub struct SavedDecision {
    /// False if the reviewer had already made this decision, so that nothing was written.
    pub is_new: bool,
    /// The other reviewers' decisions that it replaced.
    pub(crate) replaced: Vec<(Decision, LogEntry)>,
    /// Whether the step left a dispute for the disagreements queue.
    pub(crate) is_disputed: bool,
}

impl Case {
    /// The other reviewers' decisions that `decision` would replace.
    pub(crate) fn list_replaced_decisions(&self, decision: Decision) -> Vec<(Decision, LogEntry)> {
        list_replaced(&self.decisions, decision, &self.reviewer.name)
    }

    /// Commits a decision. A colleague's review that it replaces becomes a dispute, unless the source is
    /// disputed already and this decision resolves that.
    pub fn record_decision(
        &mut self,
        decision: Decision,
        options: DecisionOptions,
    ) -> Result<SavedDecision> {
        let Decision {
            source,
            target,
            verdict,
        } = decision;
        if verdict.check_target(target.is_some()).is_err() {
            let verdict = verdict.name();
            return Err(Error::Request(match target {
                Some(_) => RequestError::UnexpectedTarget { verdict },
                None => RequestError::MissingTarget { verdict },
            }));
        }
        let model = self.get_model_name();
        let mut replaced = Vec::new();
        let entries =
            self.append_entries(options.allows_second_account, |decisions, builder| {
                let was_disputed = decisions.statuses().get(source).is_disputed;
                let is_repeated =
                    decisions
                        .find_active_entry(source, target)
                        .is_some_and(|entry| {
                            let is_own = |e: &LogEntry| {
                                e.reviewer == builder.reviewer && e.origin != Origin::Bulk
                            };
                            entry.action == LogAction::Decide(verdict)
                                && !decisions.is_reopened(entry)
                                && decisions.iter_repeated(entry).any(is_own)
                        });
                if is_repeated
                    && !(options.is_reaffirmation || options.note.is_some() || was_disputed)
                {
                    return Ok(Vec::new());
                }
                replaced = list_replaced(decisions, decision, builder.reviewer);
                let disputes = replaced.iter().filter(|(other, entry)| {
                    !was_disputed
                        && entry.origin == Origin::Review
                        && other.verdict != Verdict::Unsure
                });
                let disputes = disputes.filter_map(|(_, entry)| builder.create_dispute(entry));
                let entry = LogEntry {
                    model,
                    probability: options.shown_probability,
                    note: options.note,
                    audited_candidate: options.audited_candidate.map(|(candidate, probability)| {
                        (builder.networks.target.id(candidate).into(), probability)
                    }),
                    ..builder.create_entry(LogAction::Decide(verdict), source, target)
                };
                Ok([entry].into_iter().chain(disputes).collect())
            })?;
        Ok(SavedDecision {
            is_new: !entries.is_empty(),
            is_disputed: entries.iter().any(|entry| entry.action.is_dispute()),
            replaced,
        })
    }

    /// Replaces the reviewer's note on a pair or a source. An empty `note` hides earlier ones, which stay in
    /// the log.
    pub(crate) fn set_note(
        &mut self,
        source: Source,
        target: Option<Target>,
        note: &str,
    ) -> Result<()> {
        self.append_entries(false, |_, builder| {
            Ok(vec![LogEntry {
                note: Some(note.trim().to_owned()),
                ..builder.create_entry(LogAction::Note, source, target)
            }])
        })?;
        Ok(())
    }
}

/// The reviews, or else the entry, behind each active decision that `decision` replaces, other than
/// those of `reviewer`.
fn list_replaced(
    decisions: &Decisions,
    decision: Decision,
    reviewer: &str,
) -> Vec<(Decision, LogEntry)> {
    let mut replaced = Vec::new();
    for (other, entry) in decisions.find_active(decision.source) {
        let is_replaced = other.target == decision.target
            || (other.verdict, decision.verdict) == (Verdict::NoMatch, Verdict::Confirm);
        if is_replaced && other != decision && !decisions.is_reopened(entry) {
            let supporting = decisions.list_supporting(entry).into_iter();
            replaced.extend(
                supporting
                    .filter(|e| e.reviewer != reviewer)
                    .map(|e| (other, e.clone())),
            );
        }
    }
    replaced
}
