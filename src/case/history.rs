//! Undo, redo and retraction. Each appends entries to the log, and changes none.

use super::Case;
use crate::decisions::{LogAction, LogEntry, Origin};
use crate::network::{Decision, Source, Target};
use crate::util::error::{Error, RequestError, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepDirection {
    Undo,
    Redo,
}

/// The operation that wrote a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    Decision,
    Retraction,
    BulkConfirmation,
    Merge,
}

/// A step that was undone or redone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StepChange {
    pub direction: StepDirection,
    pub kind: StepKind,
    /// The step's first decision.
    pub decision: Decision,
    pub entry_count: usize,
}

/// The decisions that one retraction deactivated. The first is the requested one.
pub struct Retraction(pub Vec<(Decision, LogEntry)>);

impl Case {
    /// Reverts the reviewer's latest step.
    #[doc(hidden)]
    pub fn undo_step(&mut self) -> Result<StepChange> {
        self.apply_undo_or_redo(StepDirection::Undo)
    }

    /// Restores the step that the reviewer undid last.
    pub(crate) fn redo_step(&mut self) -> Result<StepChange> {
        self.apply_undo_or_redo(StepDirection::Redo)
    }

    fn apply_undo_or_redo(&mut self, direction: StepDirection) -> Result<StepChange> {
        let mut change = None;
        self.append_entries(false, |decisions, builder| {
            let step =
                decisions.find_latest_step(builder.reviewer, direction == StepDirection::Redo);
            let Some(decision) = step.iter().find_map(|entry| decisions.find_decision(entry))
            else {
                return Ok(Vec::new());
            };
            let first_entry = &step[0];
            let kind = match first_entry.action {
                _ if first_entry.merged_by.is_some() => StepKind::Merge,
                LogAction::Retract(_) => StepKind::Retraction,
                _ if first_entry.origin == Origin::Bulk => StepKind::BulkConfirmation,
                _ => StepKind::Decision,
            };
            change = Some(StepChange {
                direction,
                kind,
                decision,
                entry_count: step.len(),
            });
            let action = match direction {
                StepDirection::Undo => LogAction::Undo(first_entry.id),
                StepDirection::Redo => LogAction::Redo(first_entry.id),
            };
            Ok(vec![builder.create_entry(
                action,
                decision.source,
                decision.target,
            )])
        })?;
        let reviewer = self.reviewer.name.clone();
        change.ok_or(Error::Request(match direction {
            StepDirection::Undo => RequestError::NothingToUndo { reviewer },
            StepDirection::Redo => RequestError::NothingToRedo { reviewer },
        }))
    }

    /// Deactivates the decision on a pair or a source, regardless of its age and its reviewer.
    pub(crate) fn retract_decision(
        &mut self,
        source: Source,
        target: Option<Target>,
    ) -> Result<Retraction> {
        let entries = self.append_entries(false, |decisions, builder| {
            // Equal earlier decisions are retracted too, or one of them would become active.
            let active = decisions.find_active_entry(source, target).into_iter();
            let entries = active.flat_map(|entry| decisions.iter_repeated(entry));
            Ok(entries
                .map(|entry| builder.create_retraction(entry))
                .collect())
        })?;
        if entries.is_empty() {
            return Err(Error::Request(RequestError::NoActiveDecision {
                source_id: self.networks.source.id(source).into(),
                target_id: target.map(|target| self.networks.target.id(target).into()),
            }));
        }
        let retracted = entries.iter().filter_map(|entry| {
            let original =
                &self.decisions.entries()[entry.action.get_referenced_id()? as usize - 1];
            Some((self.decisions.find_decision(original)?, original.clone()))
        });
        Ok(Retraction(retracted.collect()))
    }
}
