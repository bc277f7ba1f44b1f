//! Runs random operations of two reviewers on a case, and on a simple reference of the decision rules.

use std::collections::BTreeSet;
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Case, ExportedDecisions, ImportOptions};
use crate::decisions::{AccountKey, Reviewer};
use crate::network::Verdict::{self, Confirm, NoMatch, Unsure};
use crate::network::{Decision, NetworkId};
use crate::review::BulkPlan;
use crate::util::progress::Progress;

const REVIEWERS: [&str; 2] = ["ana", "ben"];
const ACCOUNT_COUNT: usize = 2;

/// A source, a target and a verdict. An account's id is its number.
type Claim = (usize, Option<usize>, Verdict);

#[derive(Clone, Copy, Debug)]
enum Operation {
    Decide(Claim),
    ConfirmInBulk(usize, usize),
    Merge(Claim),
    Retract(usize, Option<usize>),
    Undo,
    Redo,
    /// Removes source 0 by an update, or brings it back.
    ToggleSource,
    /// Excludes target 0, or lifts that.
    ToggleTarget,
}

#[derive(Clone)]
struct Record {
    claim: Claim,
    retraction_count: i32,
    is_undone: bool,
}

#[derive(Clone)]
struct Step {
    claim: Claim,
    added: Option<usize>,
    retracted: Vec<usize>,
}

#[derive(Clone, Default)]
struct Reference {
    records: Vec<Record>,
    /// For each reviewer, the undo stack and the redo stack.
    stacks: [[Vec<Step>; 2]; 2],
    is_source_absent: bool,
    is_target_absent: bool,
}

fn contradicts(left: Claim, right: Claim) -> bool {
    let shares_account = left.0 == right.0 || (left.1.is_some() && left.1 == right.1);
    left != right
        && shares_account
        && [left.2, right.2]
            .iter()
            .all(|verdict| matches!(verdict, Confirm | NoMatch))
}

impl Reference {
    fn is_visible(&self, (source, target, _): Claim) -> bool {
        !(self.is_source_absent && source == 0) && !(self.is_target_absent && target == Some(0))
    }

    fn list_effective(&self) -> Vec<usize> {
        let is_effective = |&index: &usize| {
            !self.records[index].is_undone && self.records[index].retraction_count == 0
        };
        (0..self.records.len()).filter(is_effective).collect()
    }

    fn list_active(&self) -> Vec<Claim> {
        let mut active: Vec<Claim> = Vec::new();
        for (source, target, verdict) in self
            .list_effective()
            .into_iter()
            .map(|index| self.records[index].claim)
        {
            active.retain(|old| {
                old.0 != source || (old.1 != target && (old.2, verdict) != (NoMatch, Confirm))
            });
            active.push((source, target, verdict));
        }
        active
    }

    /// The records of the active `claim`, back to the last different decision on its accounts.
    fn list_repeats(&self, claim: Claim) -> Vec<usize> {
        let mut indices = self.list_effective();
        indices.retain(|&index| {
            (self.records[index].claim.0, self.records[index].claim.1) == (claim.0, claim.1)
        });
        let indices = indices.into_iter().rev();
        indices
            .take_while(|&index| self.records[index].claim == claim)
            .collect()
    }

    /// A claim that is not in `before`, and an active one that it contradicts.
    fn find_contradiction(&self, before: &[Claim]) -> Option<(Claim, Claim)> {
        let active = self.list_active();
        let mut added = active.iter().filter(|claim| !before.contains(claim));
        added.find_map(|&claim| {
            Some((
                claim,
                *active.iter().find(|&&other| contradicts(claim, other))?,
            ))
        })
    }

    fn retract_claim(&mut self, claim: Claim, step: &mut Step) {
        for index in self.list_repeats(claim) {
            self.records[index].retraction_count += 1;
            step.retracted.push(index);
        }
    }

    fn add_claim(&mut self, claim: Claim) -> Step {
        self.records.push(Record {
            claim,
            retraction_count: 0,
            is_undone: false,
        });
        Step {
            claim,
            added: Some(self.records.len() - 1),
            retracted: Vec::new(),
        }
    }

    /// `None` if the operation is refused, and changes nothing.
    fn apply_operation(mut self, reviewer: usize, operation: Operation) -> Option<Self> {
        let before = self.list_active();
        let find_active = |source, target| {
            before
                .iter()
                .copied()
                .find(|claim| (claim.0, claim.1) == (source, target))
        };
        let is_opposed = |claim: Claim| {
            find_active(claim.0, claim.1).is_some()
                || before.iter().any(|&other| contradicts(claim, other))
        };
        let step = match operation {
            Operation::Decide(claim) => {
                let mut step = self.is_visible(claim).then(|| self.add_claim(claim))?;
                while let Some((_, other)) = self.find_contradiction(&before) {
                    (!self.is_visible(other) && other.1.is_some())
                        .then(|| self.retract_claim(other, &mut step))?;
                }
                step
            }
            Operation::ConfirmInBulk(source, target) => {
                let claim = (source, Some(target), Confirm);
                let is_unsure = before
                    .iter()
                    .any(|&other| (other.0, other.2) == (source, Unsure) && self.is_visible(other));
                (self.is_visible(claim) && !is_opposed(claim) && !is_unsure)
                    .then(|| self.add_claim(claim))?
            }
            Operation::Merge(claim) => {
                let is_resolved = before.iter().any(|&other| {
                    other.0 == claim.0
                        && matches!(other.2, Confirm | NoMatch)
                        && self.is_visible(other)
                });
                let was_retracted = self
                    .records
                    .iter()
                    .any(|record| record.claim == claim && record.retraction_count > 0);
                let is_dispute =
                    is_opposed(claim) || was_retracted || (claim.2 == Unsure && is_resolved);
                self.is_visible(claim)
                    .then(|| match before.contains(&claim) || !is_dispute {
                        true => self.add_claim(claim),
                        false => Step {
                            claim,
                            added: None,
                            retracted: Vec::new(),
                        },
                    })?
            }
            Operation::Retract(source, target) => {
                let claim = find_active(source, target).filter(|&claim| self.is_visible(claim))?;
                let mut step = Step {
                    claim,
                    added: None,
                    retracted: Vec::new(),
                };
                self.retract_claim(claim, &mut step);
                while let Some((restored, _)) = self.find_contradiction(&before) {
                    self.retract_claim(restored, &mut step);
                }
                step
            }
            Operation::Undo | Operation::Redo => {
                let from = usize::from(matches!(operation, Operation::Redo));
                let index = self.stacks[reviewer][from]
                    .iter()
                    .rposition(|step| self.is_visible(step.claim))?;
                let step = self.stacks[reviewer][from].remove(index);
                step.added
                    .inspect(|&index| self.records[index].is_undone = from == 0);
                for &index in &step.retracted {
                    self.records[index].retraction_count += [-1, 1][from];
                }
                self.stacks[reviewer][1 - from].push(step);
                return self.find_contradiction(&before).is_none().then_some(self);
            }
            Operation::ToggleSource => {
                return Some(Self {
                    is_source_absent: !self.is_source_absent,
                    ..self
                });
            }
            Operation::ToggleTarget => {
                return Some(Self {
                    is_target_absent: !self.is_target_absent,
                    ..self
                });
            }
        };
        self.stacks[reviewer][0].push(step);
        self.stacks[reviewer][1].clear();
        Some(self)
    }
}

fn write_accounts(directory: &Path, first_id: usize) -> ImportOptions {
    let write_file = |name: &str, first_id: usize| {
        // One more account remains whatever is removed.
        let ids = String::from_iter((first_id..=ACCOUNT_COUNT).map(|id| format!("{id}\n")));
        std::fs::write(directory.join(name), format!("id\n{ids}")).unwrap();
        directory.join(name).into()
    };
    ImportOptions {
        source: write_file("source.csv", first_id),
        target: write_file("target.csv", 0),
        allows_drastic_update: true,
        ..ImportOptions::default()
    }
}

/// `index` makes each merged decision a new one. A refusal is `None`.
fn run_operation(
    case: &mut Case,
    operation: Operation,
    reference: &Reference,
    index: usize,
) -> Option<()> {
    let directory = case.directory().parent().unwrap().to_owned();
    let networks = case.networks().clone();
    let find_decision = |(source, target, verdict): Claim| {
        let target = target.map(|id| networks.target.find_account(&id.to_string()));
        Some(Decision {
            source: networks.source.find_account(&source.to_string()).ok()?,
            target: target.transpose().ok()?,
            verdict,
        })
    };
    match operation {
        Operation::Decide(claim) => {
            let options = super::DecisionOptions {
                is_reaffirmation: true,
                ..Default::default()
            };
            case.record_decision(find_decision(claim)?, options)
                .ok()
                .map(drop)
        }
        Operation::ConfirmInBulk(source, target) => {
            let Decision { source, target, .. } = find_decision((source, Some(target), Confirm))?;
            let plan = BulkPlan {
                links: vec![(source, target?, 0.99)],
                min_probability: 0.9,
                skipped_count: 0,
                model_name: None,
            };
            (case.confirm_bulk_plan(&plan).unwrap() == 1).then_some(())
        }
        Operation::Merge((source, target, verdict)) => {
            let target = target.map_or(String::new(), |id| id.to_string());
            let text = format!(
                "source,target,decision,origin,reviewer\n{source},{target},{verdict},review,colleague{index}\n"
            );
            std::fs::write(directory.join("merged.csv"), text).unwrap();
            case.merge_decisions(&directory.join("merged.csv"))
                .ok()
                .map(drop)
        }
        Operation::Retract(source, target) => {
            let Decision { source, target, .. } = find_decision((source, target, Unsure))?;
            case.retract_decision(source, target).ok().map(drop)
        }
        Operation::Undo => case.undo_step().ok().map(drop),
        Operation::Redo => case.redo_step().ok().map(drop),
        Operation::ToggleSource => {
            let import = write_accounts(&directory, usize::from(!reference.is_source_absent));
            Case::update(case.directory(), &import, &Progress::silent())
                .ok()
                .map(drop)
        }
        Operation::ToggleTarget => {
            let accounts = [AccountKey::new(NetworkId::TARGET, "0")];
            Case::set_excluded(
                case.directory(),
                &accounts,
                !reference.is_target_absent,
                case.reviewer(),
            )
            .ok()
            .map(drop)
        }
    }
}

fn generate_operation() -> impl Strategy<Value = Operation> {
    let generate_claim = || {
        let verdicts =
            prop::sample::select(vec![Confirm, Confirm, Verdict::Reject, Unsure, NoMatch]);
        (0..ACCOUNT_COUNT, 0..ACCOUNT_COUNT, verdicts).prop_map(|(source, target, verdict)| {
            (source, (verdict != NoMatch).then_some(target), verdict)
        })
    };
    prop_oneof![
        6 => generate_claim().prop_map(Operation::Decide),
        1 => (0..ACCOUNT_COUNT, 0..ACCOUNT_COUNT).prop_map(|(source, target)| Operation::ConfirmInBulk(source, target)),
        2 => generate_claim().prop_map(Operation::Merge),
        4 => generate_claim().prop_map(|(source, target, _)| Operation::Retract(source, target)),
        3 => Just(Operation::Undo),
        2 => Just(Operation::Redo),
        1 => Just(Operation::ToggleSource),
        1 => Just(Operation::ToggleTarget),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_active_decisions_follow_the_reference_and_never_contradict_each_other(
        operations in prop::collection::vec((0..2usize, generate_operation()), 20..50),
    ) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("case");
        Case::create(&path, &write_accounts(directory.path(), 0), &Reviewer::default(), &Progress::silent()).unwrap();
        // Each reviewer keeps the case open, so a step often starts before the other's entries are loaded.
        let open_cases = || REVIEWERS.map(|name| Case::open(&path, &Reviewer::new(name)).unwrap());
        let mut cases = open_cases();
        let mut reference = Reference::default();
        for (index, (reviewer, operation)) in operations.into_iter().enumerate() {
            let case = &mut cases[reviewer];
            // The reference has no disputes, whose sources a bulk confirmation skips.
            if matches!(operation, Operation::ConfirmInBulk(..))
                && case.load_decisions().is_ok()
                && case.decisions().iter_disputes().next().is_some()
            {
                continue;
            }
            let expected = reference.clone().apply_operation(reviewer, operation);
            prop_assert_eq!(run_operation(case, operation, &reference, index).is_some(), expected.is_some(), "operation {}", index);
            reference = expected.unwrap_or(reference);
            if matches!(operation, Operation::ToggleSource | Operation::ToggleTarget) {
                cases = open_cases();
            }

            let active = reference.list_active();
            prop_assert!(active.iter().all(|&left| active.iter().all(|&right| !contradicts(left, right))));
            let format_claim = |&(source, target, verdict): &Claim| (source.to_string(), target.map(|id| id.to_string()), verdict.to_string());
            cases[reviewer].load_decisions().unwrap();
            let stored = ExportedDecisions::read(&path, true, false).unwrap();
            for decisions in [stored.decisions(), cases[reviewer].decisions()] {
                let actual = decisions.iter_recorded().map(|(_, entry)| (entry.source.clone(), entry.target.clone(), entry.action.format_name()));
                prop_assert_eq!(BTreeSet::from_iter(actual), BTreeSet::from_iter(active.iter().map(format_claim)), "operation {}", index);
            }
        }
    }
}
