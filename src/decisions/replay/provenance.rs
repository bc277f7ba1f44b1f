//! Who supports a decision, who disputes it, and each reviewer's note on it.

use super::{Decisions, is_orphaned, to_index};
use crate::decisions::{LogAction, LogEntry, Origin};
use crate::network::{Decision, Source, Target, Verdict};

impl Decisions {
    /// Every entry about a pair or a source, revoked or not, newest first.
    pub fn iter_subject_entries(
        &self,
        source: Source,
        target: Option<Target>,
    ) -> impl Iterator<Item = &LogEntry> + Clone {
        let indices = self.subject_chains.iter_group((source, target));
        indices.map(|index| &self.entries[index])
    }

    /// The active `entry`, and the equal decisions that it repeats, newest first.
    pub fn iter_repeated<'a>(
        &'a self,
        entry: &'a LogEntry,
    ) -> impl Iterator<Item = &'a LogEntry> + Clone {
        let earlier = self.subject_chains.iter_earlier(to_index(entry.id));
        let earlier = earlier
            .map(|index| &self.entries[index])
            .filter(|other| other.action.is_decision() && !self.is_revoked(other))
            .take_while(|other| other.action == entry.action);
        std::iter::once(entry).chain(earlier)
    }

    /// For the active `entry`, the latest review by each reviewer who made that decision, in the order of
    /// their first. Only `entry` if nobody has reviewed it.
    pub fn list_supporting<'a>(&'a self, entry: &'a LogEntry) -> Vec<&'a LogEntry> {
        let mut reviews: Vec<&LogEntry> = Vec::new();
        for review in self
            .iter_repeated(entry)
            .filter(|e| e.origin == Origin::Review)
        {
            let position = reviews.iter().position(|e| e.reviewer == review.reviewer);
            let latest = position.map_or(review, |position| reviews.remove(position));
            reviews.insert(0, latest);
        }
        if reviews.is_empty() {
            reviews.push(entry);
        }
        reviews
    }

    /// Whether a retraction of `decision` applies.
    pub fn is_retracted(&self, decision: Decision) -> bool {
        self.iter_subject_entries(decision.source, decision.target)
            .any(|entry| {
                matches!(entry.action, LogAction::Retract(_))
                    && !self.is_revoked(entry)
                    && self.resolve_decision(entry) == Some(decision)
            })
    }

    /// The disputes about `source` that no local decision has followed, newest first.
    pub fn find_disputes(&self, source: Source) -> impl Iterator<Item = (Decision, &LogEntry)> {
        self.find_unrevoked(source)
            .rev()
            .take_while(|(_, entry)| entry.merged_by.is_some())
            .filter(move |&(decision, entry)| {
                let is_active =
                    || self.find_verdict(source, decision.target) == Some(decision.verdict);
                match entry.action {
                    LogAction::Dispute(_) => true,
                    LogAction::Withdraw(_) => is_active(),
                    _ => false,
                }
            })
    }

    /// The unresolved disputes of every source, oldest first.
    pub fn iter_disputes(&self) -> impl Iterator<Item = (Decision, &LogEntry)> {
        let sources = self
            .statuses
            .0
            .iter()
            .filter(|(_, status)| status.is_disputed);
        let mut disputes =
            Vec::from_iter(sources.flat_map(|(&source, _)| self.find_disputes(source)));
        disputes.sort_by_key(|(_, entry)| entry.id);
        disputes.into_iter()
    }

    /// The disputes that contradict or doubt the active `decision`, also by claiming its target.
    pub fn list_disputes_against(&self, decision: Decision) -> Vec<(Decision, &LogEntry)> {
        let claims = decision.target.into_iter();
        let claims = claims.flat_map(|target| self.confirmations.iter_group(target));
        let mut sources = Vec::from_iter(claims.map(|index| self.subjects[index].0));
        sources.push(decision.source);
        sources.retain(|&source| !is_orphaned(&decision) && self.statuses.get(source).is_disputed);
        sources.sort_unstable();
        sources.dedup();
        let disputes = sources
            .into_iter()
            .flat_map(|source| self.find_disputes(source));
        Vec::from_iter(disputes.filter(|&(other, entry)| {
            let is_doubt = other.verdict == Verdict::Unsure && decision.resolves_source();
            let differs = other != decision || matches!(entry.action, LogAction::Withdraw(_));
            decision.conflicts_with(other)
                || (other.source == decision.source
                    && differs
                    && (other.target == decision.target || is_doubt))
        }))
    }

    /// The entries with each reviewer's latest note on a pair or a source, oldest first. An empty note
    /// clears its reviewer's earlier ones.
    pub fn list_notes(&self, source: Source, target: Option<Target>) -> Vec<&LogEntry> {
        let mut notes: Vec<&LogEntry> = Vec::new();
        for entry in self.iter_subject_entries(source, target) {
            if entry.note.is_some()
                && !self.is_revoked(entry)
                && notes.iter().all(|later| later.reviewer != entry.reviewer)
            {
                notes.insert(0, entry);
            }
        }
        notes.retain(|entry| entry.note.as_deref() != Some(""));
        notes
    }

    pub fn find_note(
        &self,
        source: Source,
        target: Option<Target>,
        reviewer: &str,
    ) -> Option<&str> {
        let mut notes = self.list_notes(source, target).into_iter();
        notes
            .find(|entry| entry.reviewer == reviewer)?
            .note
            .as_deref()
    }
}
