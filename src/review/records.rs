//! What reviewers have recorded about a source or a pair.

use crate::decisions::{Decisions, LogEntry};
use crate::network::{Decision, Labels, Source, Target};

/// A decision with the log entry that gives its reviewer, time and origin.
#[derive(Clone, Copy, Debug)]
pub struct DecisionRecord<'a> {
    pub decision: Decision,
    pub entry: &'a LogEntry,
    /// Its reviewer's latest note on the same pair or source, which can be newer than `entry`.
    pub note: Option<&'a str>,
}

impl<'a> DecisionRecord<'a> {
    pub fn new(decisions: &'a Decisions, decision: Decision, entry: &'a LogEntry) -> Self {
        Self {
            decision,
            entry,
            note: decisions.find_note(decision.source, decision.target, &entry.reviewer),
        }
    }

    /// A record for each reviewer who made the active decision `entry`. The first is the earliest.
    pub fn list_supporting(
        decisions: &'a Decisions,
        decision: Decision,
        entry: &'a LogEntry,
    ) -> Vec<Self> {
        let entries = decisions.list_supporting(entry).into_iter();
        entries
            .map(|entry| Self::new(decisions, decision, entry))
            .collect()
    }

    /// The active decisions about `source`, followed by its unanswered disputes.
    pub fn list_for_source(decisions: &'a Decisions, source: Source) -> Vec<Self> {
        let disputes = decisions.find_disputes(source);
        decisions
            .find_active(source)
            .flat_map(|(decision, entry)| Self::list_supporting(decisions, decision, entry))
            .chain(disputes.map(|(decision, entry)| Self::new(decisions, decision, entry)))
            .collect()
    }
}

/// The entries with the notes on a pair or a source that none of `records` has.
pub fn list_other_notes<'a>(
    decisions: &'a Decisions,
    source: Source,
    target: Option<Target>,
    records: &[DecisionRecord],
) -> Vec<&'a LogEntry> {
    let mut notes = decisions.list_notes(source, target);
    notes.retain(|note| {
        !records.iter().any(|record| {
            (record.decision.source, record.decision.target) == (source, target)
                && record.entry.reviewer == note.reviewer
        })
    });
    notes
}

/// A confirmed link from one account of a pair to a third account.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ConflictingLink {
    /// The pair's source is linked to this other target.
    OtherTarget(Target),
    /// The pair's target is linked to this other source.
    OtherSource(Source),
}

impl ConflictingLink {
    pub fn list_for_pair(labels: &Labels, source: Source, target: Target) -> Vec<Self> {
        let other_targets = labels
            .find_confirmed_targets(source)
            .filter(|&other| other != target);
        other_targets
            .map(Self::OtherTarget)
            .chain(find_other_sources(labels, source, target).map(Self::OtherSource))
            .collect()
    }
}

/// Everything in the log that is relevant to a pair.
#[derive(Clone, Debug)]
pub struct PairRecord<'a> {
    /// The other sources that are confirmed for the target.
    pub other_sources: Vec<Source>,
    /// The decisions and disputes about the source.
    pub decisions: Vec<DecisionRecord<'a>>,
    /// The notes on the source and on the pair that belong to none of `decisions`.
    pub notes: Vec<&'a LogEntry>,
}

impl<'a> PairRecord<'a> {
    pub fn new(decisions: &'a Decisions, source: Source, target: Target) -> Self {
        let records = DecisionRecord::list_for_source(decisions, source);
        let list_notes = |subject| list_other_notes(decisions, source, subject, &records);
        Self {
            other_sources: find_other_sources(decisions.labels(), source, target).collect(),
            notes: [None, Some(target)].map(list_notes).concat(),
            decisions: records,
        }
    }
}

fn find_other_sources(
    labels: &Labels,
    source: Source,
    target: Target,
) -> impl Iterator<Item = Source> {
    labels
        .find_linked_sources(target)
        .filter(move |&other| other != source)
}
