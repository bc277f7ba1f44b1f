use super::*;
use crate::decisions::Origin;
use crate::network::{Graph, Network, PostWriter};
use crate::util::progress::Progress;
use LogAction::{Decide, Dispute, Note, Redo, Retract, Undo};
use Verdict::{Confirm, NoMatch, Reject, Unsure};

/// Both networks have the ids `0` to `3`, each at the row of that index.
fn create_network<A: Account>() -> Network<A> {
    let directory = tempfile::tempdir().unwrap();
    let post_writer = PostWriter::new(&directory.path().join("posts")).unwrap();
    Network::new(
        A::SIDE.into(),
        ["0", "1", "2", "3"].into_iter().collect(),
        Vec::new(),
        Graph::new(4, Vec::new(), Vec::new()),
        post_writer.finish(4, &Progress::silent()).unwrap(),
    )
}

fn create_networks() -> Networks {
    Networks {
        source: create_network(),
        target: create_network(),
        paired_columns: Vec::new(),
    }
}

/// An entry by the reviewer `ana`. Its id is set by [`append_entries`].
fn create_entry(action: LogAction, source: usize, target: Option<usize>) -> LogEntry {
    LogEntry {
        action,
        source: source.to_string(),
        target: target.map(|target| target.to_string()),
        reviewer: "ana".into(),
        ..LogEntry::create_blank(0)
    }
}

fn append_entries(decisions: &mut Decisions, entries: impl IntoIterator<Item = LogEntry>) {
    let entries = (decisions.last_id() + 1..)
        .zip(entries)
        .map(|(id, entry)| LogEntry { id, ..entry });
    decisions.apply(entries.collect(), Some(&create_networks()));
}

fn replay_entries(entries: impl IntoIterator<Item = LogEntry>) -> Decisions {
    let mut decisions = Decisions::default();
    append_entries(&mut decisions, entries);
    decisions
}

fn list_active_ids(decisions: &Decisions) -> Vec<i64> {
    decisions.iter_active().map(|(_, entry)| entry.id).collect()
}

fn list_step_ids(decisions: &Decisions, reviewer: &str, is_redo: bool) -> Vec<i64> {
    let step = decisions.find_latest_step(reviewer, is_redo);
    step.iter().map(|entry| entry.id).collect()
}

fn create_pair(source: usize, target: usize) -> (Source, Target) {
    (Source::from_index(source), Target::from_index(target))
}

#[test]
fn a_decision_replaces_an_earlier_one_on_the_same_pair_and_a_confirmation_replaces_a_no_match() {
    let decisions = replay_entries([
        create_entry(Decide(Confirm), 0, Some(0)),
        create_entry(Decide(Reject), 0, Some(1)),
        create_entry(Decide(Reject), 0, Some(0)),
        create_entry(Decide(NoMatch), 1, None),
        create_entry(Decide(Confirm), 1, Some(2)),
        create_entry(Decide(NoMatch), 2, None),
        create_entry(Decide(Reject), 2, Some(3)),
        create_entry(Decide(Unsure), 3, Some(3)),
    ]);
    assert_eq!(list_active_ids(&decisions), [2, 3, 5, 6, 7, 8]);
    let expected = Labels {
        confirmed: vec![create_pair(1, 2)],
        rejected: vec![create_pair(0, 0), create_pair(0, 1), create_pair(2, 3)],
        no_match: vec![Source::from_index(2)],
        ..Labels::default()
    };
    assert_eq!(*decisions.labels(), expected);
    assert_eq!(
        [0, 1, 2, 3].map(|row| decisions.find_source_verdict(Source::from_index(row))),
        [None, Some(Confirm), Some(NoMatch), Some(Unsure)]
    );
}

#[test]
fn undo_restores_the_replaced_decision_and_redo_replaces_it_again() {
    let mut decisions = replay_entries([
        create_entry(Decide(Confirm), 0, Some(1)),
        create_entry(Decide(Reject), 0, Some(1)),
        create_entry(Undo(2), 0, Some(1)),
    ]);
    assert_eq!(decisions.labels().confirmed, [create_pair(0, 1)]);
    assert_eq!(list_step_ids(&decisions, "ana", false), [1]);
    assert_eq!(list_step_ids(&decisions, "ana", true), [2]);
    append_entries(&mut decisions, [create_entry(Redo(2), 0, Some(1))]);
    assert_eq!(list_active_ids(&decisions), [2]);
    assert_eq!(decisions.labels().confirmed, []);
    assert_eq!(decisions.find_last_entry_id(Source::from_index(0)), 4);
}

#[test]
fn a_new_decision_clears_the_redo_stack_of_its_own_reviewer_only() {
    let mut decisions = replay_entries([
        create_entry(Decide(Confirm), 0, Some(0)),
        create_entry(Undo(1), 0, Some(0)),
        LogEntry {
            reviewer: "ben".into(),
            ..create_entry(Decide(Confirm), 1, Some(1))
        },
    ]);
    assert_eq!(list_step_ids(&decisions, "ana", true), [1]);
    assert_eq!(list_step_ids(&decisions, "ana", false), [0; 0]);
    append_entries(&mut decisions, [create_entry(Decide(NoMatch), 2, None)]);
    assert_eq!(list_step_ids(&decisions, "ana", true), [0; 0]);
    assert_eq!(list_step_ids(&decisions, "ben", false), [3]);
}

#[test]
fn a_decision_that_is_both_retracted_and_undone_needs_both_reverted() {
    let create_colleague_entry = |action| LogEntry {
        reviewer: "ben".into(),
        ..create_entry(action, 0, Some(0))
    };
    let mut decisions = replay_entries([
        create_entry(Decide(Confirm), 0, Some(0)),
        create_colleague_entry(Retract(1)),
    ]);
    assert_eq!(*decisions.labels(), Labels::default());
    append_entries(
        &mut decisions,
        [
            create_entry(Undo(1), 0, Some(0)),
            create_colleague_entry(Undo(2)),
        ],
    );
    assert_eq!(*decisions.labels(), Labels::default());
    append_entries(&mut decisions, [create_entry(Redo(1), 0, Some(0))]);
    assert_eq!(decisions.labels().confirmed, [create_pair(0, 0)]);
    append_entries(&mut decisions, [create_colleague_entry(Redo(2))]);
    assert_eq!(*decisions.labels(), Labels::default());
}

#[test]
fn a_batch_is_one_step_and_an_anchor_is_none() {
    let create_confirmation = |row, origin, batch| LogEntry {
        origin,
        batch,
        ..create_entry(Decide(Confirm), row, Some(row))
    };
    let mut decisions = replay_entries([
        create_confirmation(0, Origin::Import, None),
        create_confirmation(1, Origin::Bulk, Some(2)),
        create_confirmation(2, Origin::Bulk, Some(2)),
        create_confirmation(3, Origin::Bulk, Some(4)),
        create_entry(Undo(4), 3, Some(3)),
    ]);
    assert_eq!(list_step_ids(&decisions, "ana", false), [2, 3]);
    let recent_ids = Vec::from_iter(decisions.iter_recent().map(|(_, entry)| entry.id));
    assert_eq!(recent_ids, [3, 2]);
    append_entries(&mut decisions, [create_entry(Undo(2), 1, Some(1))]);
    assert_eq!(decisions.labels().confirmed, [create_pair(0, 0)]);
    assert_eq!(list_step_ids(&decisions, "ana", false), [0; 0]);
}

#[test]
fn a_dispute_is_not_active_and_a_local_decision_resolves_it() {
    let source = Source::from_index(0);
    let mut decisions = replay_entries([
        create_entry(Decide(Confirm), 0, Some(0)),
        LogEntry {
            reviewer: "ben".into(),
            merged_by: Some("ana".into()),
            batch: Some(2),
            ..create_entry(Dispute(Reject), 0, Some(0))
        },
    ]);
    assert_eq!(list_active_ids(&decisions), [1]);
    assert_eq!(list_step_ids(&decisions, "ana", false), [2]);
    let status = decisions.statuses().get(source);
    assert!(status.is_disputed && !status.is_reaffirmed);
    append_entries(&mut decisions, [create_entry(Decide(Confirm), 0, Some(0))]);
    let status = decisions.statuses().get(source);
    assert!(!status.is_disputed && status.is_reaffirmed);
    append_entries(&mut decisions, [create_entry(Undo(3), 0, Some(0))]);
    assert!(decisions.statuses().get(source).is_disputed);
}

#[test]
fn an_orphaned_decision_is_recorded_but_gives_no_label_and_cannot_be_undone() {
    let decisions = replay_entries([
        create_entry(Decide(Confirm), 0, Some(0)),
        create_entry(Decide(Confirm), 1, Some(9)),
        create_entry(Decide(NoMatch), 8, None),
        // A redacted entry about a forgotten account.
        LogEntry {
            source: String::new(),
            ..create_entry(Decide(Confirm), 0, None)
        },
    ]);
    assert_eq!(list_active_ids(&decisions), [1]);
    assert_eq!(
        Vec::from_iter(decisions.iter_orphaned().map(|entry| entry.id)),
        [2, 3]
    );
    assert_eq!(decisions.iter_recorded().count(), 3);
    assert_eq!(decisions.labels().confirmed, [create_pair(0, 0)]);
    assert_eq!(decisions.labels().no_match, []);
    assert_eq!(decisions.find_source_verdict(Source::from_index(1)), None);
    assert_eq!(list_step_ids(&decisions, "ana", false), [1]);
}

#[test]
fn the_latest_unrevoked_note_applies_and_an_empty_one_clears_it() {
    let (source, target) = create_pair(0, 1);
    let create_noted_entry = |action, note: &str| LogEntry {
        note: Some(note.into()),
        ..create_entry(action, 0, Some(1))
    };
    let mut decisions = replay_entries([
        create_noted_entry(Note, "same city"),
        create_noted_entry(Decide(Confirm), "same photo"),
    ]);
    assert_eq!(
        decisions.find_note(source, Some(target), "ana"),
        Some("same photo")
    );
    assert_eq!(decisions.find_note(source, None, "ana"), None);
    append_entries(&mut decisions, [create_entry(Undo(2), 0, Some(1))]);
    assert_eq!(
        decisions.find_note(source, Some(target), "ana"),
        Some("same city")
    );
    append_entries(&mut decisions, [create_noted_entry(Note, "")]);
    assert_eq!(decisions.find_note(source, Some(target), "ana"), None);
}
