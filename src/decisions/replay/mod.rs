//! The active decisions, derived by replaying the log.
//!
//! An entry is *revoked* while an undo or a retraction applies to it. A decision is *active* if it
//! is not revoked and no later decision replaces it. It is *orphaned* if one of its accounts is not
//! in the networks; it applies again if that account returns.

mod chains;
mod conflicts;
mod provenance;

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

pub use conflicts::Conflict;

use super::entry::{LogAction, LogEntry};
use super::statuses::{Status, Statuses};
use crate::network::{Account, Decision, Labels, Networks, Source, Target, Verdict};
use chains::EntryChains;

/// Ids that are not in the networks get placeholder account indices from this value up.
const FIRST_PLACEHOLDER_INDEX: usize = 1 << 31;

/// `entries` and `subjects` are parallel: the index is the entry id minus one.
#[derive(Default)]
pub struct Decisions {
    entries: Vec<LogEntry>,
    /// The accounts that each entry names.
    subjects: Vec<(Source, Option<Target>)>,
    /// By entry index, the indices of the entries that added a revocation (1) or removed one (-1).
    revocations: HashMap<usize, Vec<(usize, i32)>>,
    subject_chains: EntryChains<(Source, Option<Target>)>,
    /// The confirmations, disputes included, by their target.
    confirmations: EntryChains<Target>,
    indices_by_source: HashMap<Source, Vec<usize>>,
    /// The indices of the decisions that did not come from the anchors file.
    reviewed_indices: Vec<usize>,
    undo_histories: HashMap<String, UndoHistory>,
    labels: Labels,
    statuses: Arc<Statuses>,
    /// The sources whose labels and status must be recomputed. Empty outside [`Self::apply`].
    dirty_sources: Vec<Source>,
    placeholder_indices: HashMap<String, usize>,
    target_row_count: usize,
    /// By entry id, the audited candidate if it is in the networks, and its probability.
    audited_candidates: HashMap<i64, (Target, f64)>,
}

/// One reviewer's steps, each a range of entry indices, with the latest last.
#[derive(Default)]
struct UndoHistory {
    undo_stack: Vec<Range<usize>>,
    redo_stack: Vec<Range<usize>>,
}

fn is_orphaned(decision: &Decision) -> bool {
    decision.source.index() >= FIRST_PLACEHOLDER_INDEX
        || decision
            .target
            .is_some_and(|target| target.index() >= FIRST_PLACEHOLDER_INDEX)
}

fn to_index(entry_id: i64) -> usize {
    entry_id as usize - 1
}

impl Decisions {
    /// Replays `entries`, which must follow those already applied. Without `networks`, every
    /// decision is orphaned. Returns the sources whose decisions may have changed.
    pub fn apply(&mut self, entries: Vec<LogEntry>, networks: Option<&Networks>) -> Vec<Source> {
        let (sources, targets) = match networks {
            Some(Networks { source, target, .. }) => rayon::join(
                || source.find_accounts(entries.iter().map(|entry| Some(entry.source.as_str()))),
                || target.find_accounts(entries.iter().map(|entry| entry.target.as_deref())),
            ),
            None => (vec![None; entries.len()], vec![None; entries.len()]),
        };
        self.target_row_count = networks.map_or(0, |networks| networks.target.row_count());
        self.entries.reserve(entries.len());
        self.indices_by_source.reserve(entries.len());
        let accounts = sources.into_iter().zip(targets);
        for (entry, (source, target)) in entries.into_iter().zip(accounts) {
            let index = self.entries.len();
            let source = source.unwrap_or_else(|| self.assign_placeholder(&entry.source));
            let target = entry
                .target
                .as_ref()
                .map(|id| target.unwrap_or_else(|| self.assign_placeholder(id)));
            if let (Some((id, probability)), Some(networks)) = (&entry.audited_candidate, networks)
                && let Ok(candidate) = networks.target.find_account(id)
            {
                self.audited_candidates
                    .insert(entry.id, (candidate, *probability));
            }
            self.subjects.push((source, target));
            self.dirty_sources.push(source);
            self.indices_by_source
                .entry(source)
                .or_default()
                .push(index);
            self.subject_chains.push(Some((source, target)));
            let is_confirmation = entry.action.get_verdict() == Some(Verdict::Confirm);
            self.confirmations.push(target.filter(|_| is_confirmation));
            self.entries.push(entry);
            self.replay_entry(index);
        }
        let mut sources = std::mem::take(&mut self.dirty_sources);
        sources.sort_unstable();
        sources.dedup();
        if !sources.is_empty() {
            self.refresh_sources(&sources);
        }
        sources
    }

    /// Discards the entries after `last_id`, which were applied but not committed.
    pub fn truncate(&mut self, last_id: i64, networks: &Networks) {
        if self.last_id() > last_id {
            let mut entries = std::mem::take(self).entries;
            entries.truncate(last_id as usize);
            self.apply(entries, Some(networks));
        }
    }

    fn refresh_sources(&mut self, sources: &[Source]) {
        let active = sources.iter().flat_map(|&source| self.find_active(source));
        let (reopened, current): (Vec<_>, Vec<_>) =
            active.partition(|(_, entry)| self.is_reopened(entry));
        let mut labels = Labels::from_iter(current.into_iter().map(|(decision, _)| decision));
        labels.reopened = Vec::from_iter(reopened.into_iter().filter_map(|(decision, entry)| {
            Some((
                decision.source,
                Target::from_index(entry.searched_row_count? as usize),
            ))
        }));
        labels.accepted = labels.list_linked_sources();
        labels.accepted.retain(|&source| {
            let mut active = self.find_active(source);
            active.all(|(decision, entry)| {
                decision.verdict != Verdict::Confirm
                    || self.iter_repeated(entry).all(LogEntry::accepts_prediction)
            })
        });
        labels.audited = Vec::from_iter(sources.iter().filter_map(|&source| {
            let (target, _) = self.find_audited_candidate(source)?;
            (labels.is_resolved(source) || labels.is_rejected(source, target))
                .then_some((source, target))
        }));
        self.labels.replace_sources(sources, labels);
        let statuses: Vec<_> = sources
            .iter()
            .map(|&source| (source, self.compute_status(source)))
            .collect();
        Arc::make_mut(&mut self.statuses).0.extend(statuses);
    }

    /// Whether `entry` is a no-match after which targets were added. It stays active, but its source
    /// is undecided about those targets.
    pub fn is_reopened(&self, entry: &LogEntry) -> bool {
        entry
            .searched_row_count
            .is_some_and(|count| (count as usize) < self.target_row_count)
    }

    /// The top candidate that the random audit showed for `source`, and its probability then.
    pub fn find_audited_candidate(&self, source: Source) -> Option<(Target, f64)> {
        let mut entries = self.find_unrevoked(source);
        entries.find_map(|(_, entry)| self.audited_candidates.get(&entry.id).copied())
    }

    fn compute_status(&self, source: Source) -> Status {
        let is_active = |verdict: &Verdict| {
            self.find_active(source)
                .any(|(decision, entry)| decision.verdict == *verdict && !self.is_reopened(entry))
        };
        let mut newest_first = self
            .find_unrevoked(source)
            .rev()
            .filter(|(_, entry)| entry.action.is_decision());
        Status {
            verdict: [Verdict::Confirm, Verdict::NoMatch, Verdict::Unsure]
                .into_iter()
                .find(is_active),
            is_disputed: self.find_disputes(source).next().is_some(),
            is_reaffirmed: newest_first
                .next()
                .is_some_and(|(latest, _)| newest_first.any(|(earlier, _)| earlier == latest)),
            last_entry_id: self
                .get_entry_indices(source)
                .last()
                .map_or(0, |&index| self.entries[index].id),
        }
    }

    fn assign_placeholder<A: Account>(&mut self, id: &str) -> A {
        let next_index = FIRST_PLACEHOLDER_INDEX + self.placeholder_indices.len();
        A::from_index(
            *self
                .placeholder_indices
                .entry(id.into())
                .or_insert(next_index),
        )
    }

    fn replay_entry(&mut self, index: usize) {
        let entry = &self.entries[index];
        if (entry.action == LogAction::Note && entry.batch.is_none()) || entry.is_anchor() {
            return;
        }
        let UndoHistory {
            undo_stack,
            redo_stack,
        } = self
            .undo_histories
            .entry(entry.author().into())
            .or_default();
        if let LogAction::Undo(id) | LogAction::Redo(id) = entry.action {
            let is_undo = matches!(entry.action, LogAction::Undo(_));
            let (from_stack, to_stack) = if is_undo {
                (undo_stack, redo_stack)
            } else {
                (redo_stack, undo_stack)
            };
            let step = from_stack
                .iter()
                .rposition(|step| step.start == to_index(id))
                .map_or(0..0, |position| from_stack.remove(position));
            to_stack.push(step.clone());
            for step_index in step {
                self.update_revocations(step_index, is_undo);
            }
            return;
        }
        redo_stack.clear();
        match undo_stack.last_mut() {
            Some(step) if entry.batch.map(to_index) == Some(step.start) => step.end = index + 1,
            _ => undo_stack.push(index..index + 1),
        }
        match entry.action {
            LogAction::Retract(id) => self.update_revocations(to_index(id), true),
            LogAction::Decide(_) => self.reviewed_indices.push(index),
            _ => {}
        }
    }

    /// Adds or removes one revocation. Revoking a retraction restores the retracted decision.
    fn update_revocations(&mut self, index: usize, is_revoked: bool) {
        self.dirty_sources.push(self.subjects[index].0);
        let change = (self.entries.len() - 1, if is_revoked { 1 } else { -1 });
        self.revocations.entry(index).or_default().push(change);
        if let LogAction::Retract(id) = self.entries[index].action {
            self.update_revocations(to_index(id), !is_revoked);
        }
    }

    pub fn is_revoked(&self, entry: &LogEntry) -> bool {
        self.is_revoked_at(to_index(entry.id), self.entries.len())
    }

    /// As of the time at which the log had `entry_count` entries, as is [`Self::is_active_at`].
    fn is_revoked_at(&self, index: usize, entry_count: usize) -> bool {
        let changes = self.revocations.get(&index).into_iter().flatten();
        let changes = changes.take_while(|&&(change_index, _)| change_index < entry_count);
        changes.map(|&(_, change)| change).sum::<i32>() > 0
    }

    /// A decision replaces an earlier one with the same accounts, and a confirmation also replaces an
    /// earlier no-match.
    fn is_active_at(&self, index: usize, entry_count: usize) -> bool {
        let get_action = |index: usize| self.entries[index].action;
        let is_effective = |index: usize| {
            index < entry_count
                && get_action(index).is_decision()
                && !self.is_revoked_at(index, entry_count)
        };
        let has_later_link = || {
            let indices = self.get_entry_indices(self.subjects[index].0).iter().rev();
            let mut later = indices.take_while(|&&other| other > index);
            later.any(|&other| {
                get_action(other) == LogAction::Decide(Verdict::Confirm) && is_effective(other)
            })
        };
        is_effective(index)
            && !self.subject_chains.iter_later(index).any(is_effective)
            && !(get_action(index) == LogAction::Decide(Verdict::NoMatch) && has_later_link())
    }

    fn get_record(&self, index: usize) -> Option<(Decision, &LogEntry)> {
        let entry = &self.entries[index];
        Some((self.resolve_decision(entry)?, entry))
    }

    /// The whole log.
    pub fn entries(&self) -> &[LogEntry] {
        &self.entries
    }

    /// The id of the last entry, or 0 if the log is empty.
    pub fn last_id(&self) -> i64 {
        self.entries.len() as i64
    }

    /// The decision that `entry` records or refers to. `None` for a note, or if it is orphaned.
    pub fn find_decision(&self, entry: &LogEntry) -> Option<Decision> {
        self.resolve_decision(entry)
            .filter(|decision| !is_orphaned(decision))
    }

    fn resolve_decision(&self, entry: &LogEntry) -> Option<Decision> {
        let (source, target) = self.subjects[to_index(entry.id)];
        match entry.action.get_verdict() {
            Some(verdict) => Some(Decision {
                source,
                target,
                verdict,
            }),
            None => {
                self.resolve_decision(&self.entries[to_index(entry.action.get_referenced_id()?)])
            }
        }
    }

    /// The entries of the step that `reviewer` would undo next, or redo next if `is_redo`. A step
    /// whose decisions are all orphaned is skipped. Empty if there is no such step.
    pub fn find_latest_step(&self, reviewer: &str, is_redo: bool) -> &[LogEntry] {
        let stack = self
            .undo_histories
            .get(reviewer)
            .map(|history| match is_redo {
                true => &history.redo_stack,
                false => &history.undo_stack,
            });
        stack
            .into_iter()
            .flatten()
            .rev()
            .map(|step| &self.entries[step.clone()])
            .find(|step| step.iter().any(|entry| self.find_decision(entry).is_some()))
            .unwrap_or_default()
    }

    /// The active decisions that are not anchors, newest first.
    pub fn iter_recent(&self) -> impl Iterator<Item = (Decision, &LogEntry)> {
        let indices = self.reviewed_indices.iter().rev();
        indices
            .filter(|&&index| self.is_active_at(index, self.entries.len()))
            .filter_map(|&index| self.get_record(index))
            .filter(|(decision, _)| !is_orphaned(decision))
    }

    /// The decisions and disputes about `source` that are not revoked, oldest first. Replaced
    /// decisions are included.
    pub fn find_unrevoked(
        &self,
        source: Source,
    ) -> impl DoubleEndedIterator<Item = (Decision, &LogEntry)> + Clone {
        let indices = self.get_entry_indices(source).iter();
        indices
            .filter(|&&index| self.entries[index].action.get_verdict().is_some())
            .filter_map(|&index| self.get_record(index))
            .filter(|(decision, entry)| !is_orphaned(decision) && !self.is_revoked(entry))
    }

    fn get_entry_indices(&self, source: Source) -> &[usize] {
        self.indices_by_source
            .get(&source)
            .map_or(&[], Vec::as_slice)
    }

    /// The active decisions about `source`, oldest first.
    pub fn find_active(&self, source: Source) -> impl Iterator<Item = (Decision, &LogEntry)> {
        self.iter_unreplaced(source)
            .filter(|(decision, _)| !is_orphaned(decision))
    }

    /// The active and the orphaned decisions about `source`, oldest first.
    fn iter_unreplaced(&self, source: Source) -> impl Iterator<Item = (Decision, &LogEntry)> {
        let indices = self.get_entry_indices(source).iter();
        indices
            .filter(|&&index| self.is_active_at(index, self.entries.len()))
            .filter_map(|&index| self.get_record(index))
    }

    /// The entry of the active decision on a pair or, if `target` is `None`, on the source as a whole.
    pub fn find_active_entry(&self, source: Source, target: Option<Target>) -> Option<&LogEntry> {
        let mut entries = self.iter_subject_entries(source, target);
        entries
            .find(|entry| entry.action.is_decision() && !self.is_revoked(entry))
            .filter(|entry| self.is_active_at(to_index(entry.id), self.entries.len()))
    }

    pub fn find_verdict(&self, source: Source, target: Option<Target>) -> Option<Verdict> {
        self.find_active_entry(source, target)?.action.get_verdict()
    }

    /// See [`Status::verdict`].
    pub fn find_source_verdict(&self, source: Source) -> Option<Verdict> {
        self.statuses.get(source).verdict
    }

    pub fn statuses(&self) -> &Arc<Statuses> {
        &self.statuses
    }

    /// See [`Status::last_entry_id`].
    pub fn find_last_entry_id(&self, source: Source) -> i64 {
        self.statuses.get(source).last_entry_id
    }

    /// All active decisions, sorted by source.
    pub fn iter_active(&self) -> impl Iterator<Item = (Decision, &LogEntry)> {
        self.iter_recorded()
            .filter(|(decision, _)| !is_orphaned(decision))
    }

    /// The active and the orphaned decisions, except those about forgotten accounts. An orphaned
    /// decision holds a placeholder, which must not be used to index a network.
    pub fn iter_recorded(&self) -> impl Iterator<Item = (Decision, &LogEntry)> {
        let mut sources = Vec::from_iter(self.indices_by_source.keys().copied());
        sources.sort_unstable();
        sources
            .into_iter()
            .flat_map(|source| self.iter_unreplaced(source))
            .filter(|(_, entry)| !entry.source.is_empty())
    }

    pub fn iter_orphaned(&self) -> impl Iterator<Item = &LogEntry> {
        self.iter_recorded()
            .filter(|(decision, _)| is_orphaned(decision))
            .map(|(_, entry)| entry)
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }
}

#[cfg(test)]
mod tests;
