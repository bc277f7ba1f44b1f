//! Messages about decisions: recording, undoing, retracting, merging and confirming in bulk.

use super::evaluation::format_error_estimate;
use crate::case::{
    MergeResult, PredictionChange, Retraction, SavedDecision, StepChange, StepDirection, StepKind,
};
use crate::decisions::{AccountKey, LogAction, LogEntry, Origin};
use crate::network::{Decision, Networks, Verdict};
use crate::review::{BulkPlan, ConflictingLink, DecisionRecord, PairRecord, SourcePrediction};
use crate::util::text::{format_count, format_probability};

const MAX_LISTED_CHANGES: usize = 200;

pub const NOTE_SAVED: &str = "saved: the note";

pub fn format_decision(networks: &Networks, decision: Decision) -> String {
    let source = networks.source.format_short_name(decision.source);
    let target = decision
        .target
        .map(|target| networks.target.format_short_name(target));
    match (decision.verdict, target) {
        (Verdict::Confirm, Some(target)) => format!("confirmed {source} = {target}"),
        (Verdict::Reject, Some(target)) => format!("rejected {source} ≠ {target}"),
        (Verdict::Unsure, Some(target)) => format!("unsure about {source} and {target}"),
        (Verdict::Unsure, None) => format!("unsure about {source}"),
        _ => format!("no match for {source}"),
    }
}

pub fn format_saved_decision(
    networks: &Networks,
    decision: Decision,
    saved: &SavedDecision,
) -> String {
    let status = if saved.is_new {
        "saved"
    } else {
        "already active"
    };
    let mut parts = vec![format!("{status}: {}", format_decision(networks, decision))];
    let replaced = saved.replaced.iter();
    parts.extend(
        replaced.map(|record| format!("it replaces: {}", format_logged_decision(networks, record))),
    );
    if saved.is_disputed {
        parts.push(match saved.replaced.is_empty() {
            true => "it suspends an earlier link to an account that is excluded or gone".into(),
            false => "the source is in the disagreements queue".into(),
        });
    }
    parts.join("; ")
}

/// Names the reviewer of each decision that is not `reviewer`'s.
pub fn format_retraction(networks: &Networks, retraction: &Retraction, reviewer: &str) -> String {
    let mut parts =
        Vec::from_iter(
            retraction
                .0
                .iter()
                .map(|record| match record.1.reviewer == reviewer {
                    true => format_decision(networks, record.0),
                    false => format_logged_decision(networks, record),
                }),
        );
    parts.dedup();
    format!("retracted: {}", parts.join("; also: "))
}

/// A decision with its origin, reviewer and date.
pub fn format_logged_decision(
    networks: &Networks,
    (decision, entry): &(Decision, LogEntry),
) -> String {
    format_decision_record(
        networks,
        &DecisionRecord {
            decision: *decision,
            entry,
            note: None,
        },
    )
}

/// `None` if there are no `accounts`.
pub fn format_linked_accounts(accounts: &[AccountKey]) -> Option<String> {
    let options = accounts
        .iter()
        .map(|key| format!("--{} {}", key.network.get_side(), key.id));
    (!accounts.is_empty()).then(|| {
        format!(
            "confirmed as the same person, and still in the case: {}",
            Vec::from_iter(options).join(" ")
        )
    })
}

pub fn format_step_change(networks: &Networks, change: &StepChange) -> String {
    let status = match change.direction {
        StepDirection::Undo => "undone",
        StepDirection::Redo => "redone",
    };
    let decision = format_decision(networks, change.decision);
    let step = match change.kind {
        StepKind::Decision => decision,
        StepKind::Retraction => format!("the retraction of: {decision}"),
        StepKind::BulkConfirmation => format_bulk_count(change.entry_count),
        StepKind::Merge => format!(
            "the merge of {}",
            format_count(change.entry_count, "decision")
        ),
    };
    format!("{status}: {step}")
}

/// A decision with its origin, reviewer, date and note.
pub fn format_decision_record(networks: &Networks, record: &DecisionRecord) -> String {
    let prefix = match record.entry.action {
        LogAction::Dispute(_) => "disagreement: ",
        LogAction::Withdraw(_) => "withdrawn: ",
        _ => "",
    };
    let decision = format_decision(networks, record.decision);
    let origin = match record.entry.origin {
        Origin::Import => "imported by",
        Origin::Review => "by",
        Origin::Bulk => "in bulk by",
    };
    let reviewer = &record.entry.reviewer;
    let date = record.entry.time.split('T').next().unwrap_or_default();
    let note = record
        .note
        .map(|note| format!(": {note}"))
        .unwrap_or_default();
    format!("{prefix}{decision}, {origin} {reviewer}, {date}{note}")
}

pub fn format_conflicting_link(networks: &Networks, link: ConflictingLink) -> String {
    match link {
        ConflictingLink::OtherTarget(target) => {
            format!(
                "the source is confirmed as {}",
                networks.target.format_short_name(target)
            )
        }
        ConflictingLink::OtherSource(source) => {
            format!(
                "the target is confirmed for {}",
                networks.source.format_short_name(source)
            )
        }
    }
}

/// One line for each conflicting link, decision and note.
pub fn format_pair_record(networks: &Networks, record: &PairRecord) -> Vec<String> {
    let links = record
        .other_sources
        .iter()
        .map(|&source| format_conflicting_link(networks, ConflictingLink::OtherSource(source)));
    let decisions = record
        .decisions
        .iter()
        .map(|decision| format_decision_record(networks, decision));
    let notes = record.notes.iter().map(|entry| {
        format!(
            "note: {} ({})",
            entry.note.as_deref().unwrap_or_default(),
            entry.reviewer
        )
    });
    links.chain(decisions).chain(notes).collect()
}

pub fn format_merge_result(networks: &Networks, result: &MergeResult) -> Vec<String> {
    let counts = &result.counts;
    let mut lines = Vec::from_iter(result.file_report.to_string().lines().map(String::from));
    lines.extend([
        format!("added: {}", counts.added),
        format!("already known: {}", counts.redundant),
        format!("added to the disagreements queue: {}", counts.disputed),
    ]);
    let rare_counts = [
        (
            "recorded as agreeing with an active decision",
            counts.agreed,
        ),
        ("retracted in this case, and not restored", counts.retracted),
        (
            "withdrawn since an earlier merge, and added to the disagreements queue",
            result.withdrawn.len(),
        ),
    ];
    let rare_counts = rare_counts.iter().filter(|(_, count)| *count > 0);
    lines.extend(rare_counts.map(|(label, count)| format!("{label}: {count}")));
    let withdrawn = result.withdrawn.iter().take(MAX_LISTED_CHANGES);
    lines.extend(withdrawn.map(|record| format!("  {}", format_logged_decision(networks, record))));
    lines
}

pub fn format_bulk_summary(plan: &BulkPlan) -> Vec<String> {
    vec![
        format!(
            "{} at {} or more.",
            format_count(plan.links.len(), "undecided link"),
            plan.min_probability
        ),
        format!(
            "By the model's own estimate, {}.",
            format_error_estimate(plan.estimate_errors())
        ),
        format!(
            "Skipped (unsure, disputed, or with a competing source): {}.",
            plan.skipped_count
        ),
    ]
}

/// One line for each link, least probable first.
pub fn format_bulk_links(networks: &Networks, plan: &BulkPlan) -> impl Iterator<Item = String> {
    plan.links.iter().map(|&(source, target, probability)| {
        format!(
            "{:>5} {} ~ {}",
            format_probability(probability),
            networks.source.format_long_name(source),
            networks.target.format_long_name(target)
        )
    })
}

pub fn format_saved_bulk(confirmed_count: usize) -> String {
    format!("saved: {}", format_bulk_count(confirmed_count))
}

fn format_bulk_count(confirmed_count: usize) -> String {
    format!("{} in bulk", format_count(confirmed_count, "confirmation"))
}

/// A heading, followed by one line for each of the largest changes.
pub fn format_prediction_changes(networks: &Networks, changes: &[PredictionChange]) -> Vec<String> {
    let heading = format!(
        "the predictions of {} moved by 0.05 or more",
        format_count(changes.len(), "undecided source")
    );
    let lines = changes.iter().take(MAX_LISTED_CHANGES).map(|change| {
        format!(
            "{}: {} → {}",
            networks.source.format_short_name(change.source),
            format_top_candidate(networks, &change.before),
            format_top_candidate(networks, &change.after)
        )
    });
    [heading].into_iter().chain(lines).collect()
}

/// For example, `@name 0.93`.
pub fn format_top_candidate(networks: &Networks, prediction: &SourcePrediction) -> String {
    match prediction.top_target() {
        Some(target) => format!(
            "{} {}",
            networks.target.format_short_name(target),
            format_probability(prediction.get_probability(0))
        ),
        None => "no candidate".into(),
    }
}
