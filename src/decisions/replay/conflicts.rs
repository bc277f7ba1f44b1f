//! The invariant of the log: no step activates a decision that contradicts another active one.
//!
//! Decisions about absent accounts count too, so neither an update nor lifting an exclusion can
//! bring a contradiction back.

use super::{Decisions, to_index};
use crate::decisions::{LogAction, LogEntry};
use crate::network::{Decision, Source, Verdict};

pub struct Conflict<'a> {
    /// The decision that the step made active.
    pub activated: &'a LogEntry,
    pub other: &'a LogEntry,
}

impl Decisions {
    /// The active and orphaned decisions that contradict `decision`, other than on the same pair.
    pub fn find_conflicting(
        &self,
        decision: Decision,
    ) -> impl Iterator<Item = (Decision, &LogEntry)> {
        let can_conflict = matches!(decision.verdict, Verdict::Confirm | Verdict::NoMatch);
        let same_source = self.get_entry_indices(decision.source).iter().copied();
        let same_target = decision.target.into_iter();
        let same_target = same_target.flat_map(|target| self.confirmations.iter_group(target));
        same_source
            .chain(same_target)
            .take_while(move |_| can_conflict)
            .filter(|&index| self.is_active_at(index, self.entries.len()))
            .filter_map(|index| self.get_record(index))
            .filter(move |(other, _)| decision.conflicts_with(*other))
    }

    /// The first contradiction that the entries after `last_id` have caused. `sources` are those whose
    /// decisions they changed. Two links of one account are no contradiction if they were active
    /// together before, or if one is new and `allows_second_account`.
    pub fn find_new_conflict(
        &self,
        last_id: i64,
        sources: &[Source],
        allows_second_account: bool,
    ) -> Option<Conflict<'_>> {
        let start = last_id as usize;
        let can_coexist = |mut links: [(Decision, &LogEntry); 2]| {
            links.sort_by_key(|(_, entry)| entry.id);
            let [(earlier, _), (later, later_entry)] = links;
            earlier.verdict == later.verdict
                && match later_entry.id > last_id {
                    true => allows_second_account,
                    false => self.was_active_at(earlier, to_index(later_entry.id) + 1),
                }
        };
        let active = sources
            .iter()
            .flat_map(|&source| self.iter_unreplaced(source));
        active
            .filter(|&(decision, entry)| {
                !entry.source.is_empty() && !self.was_active_at(decision, start)
            })
            .find_map(|(decision, activated)| {
                let mut others = self.find_conflicting(decision);
                let (_, other) =
                    others.find(|&other| !can_coexist([(decision, activated), other]))?;
                Some(Conflict { activated, other })
            })
    }

    /// Whether `decision` was active when the log had `entry_count` entries.
    fn was_active_at(&self, decision: Decision, entry_count: usize) -> bool {
        let mut indices = self
            .subject_chains
            .iter_group((decision.source, decision.target));
        indices.any(|index| {
            self.entries[index].action == LogAction::Decide(decision.verdict)
                && self.is_active_at(index, entry_count)
        })
    }
}
