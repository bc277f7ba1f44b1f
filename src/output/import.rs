//! The text of the report that `init` and `update` print.

use std::fmt;

use crate::case::{AccountChanges, DecisionSummary, ImportReport, NetworkSummary};
use crate::util::text::{format_count, format_integer, sanitize_text};

const MAX_LISTED_DECISIONS: usize = 20;
const MAX_LISTED_PATHS: usize = 20;

impl fmt::Display for ImportReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for file_report in &self.files {
            writeln!(formatter, "{file_report}")?;
        }
        let unread_paths = self.unread_paths.iter().take(MAX_LISTED_PATHS);
        let mut lines = Vec::from_iter(unread_paths.map(|path| {
            format!(
                "{}: not read; a directory has one file for each of accounts, edges and posts",
                path.display()
            )
        }));
        if let Some(count @ 1..) = self.unread_paths.len().checked_sub(MAX_LISTED_PATHS) {
            lines.push(format!("and {} not read", format_count(count, "more file")));
        }
        lines.extend(self.account_changes.iter().flat_map(format_account_changes));
        lines.extend(self.networks.iter().flat_map(format_network_summary));
        if !self.paired_columns.is_empty() {
            let pairs = self.paired_columns.iter();
            let pairs = pairs.map(|(name, value_type)| format!("{name} ({value_type})"));
            lines.push(format!(
                "paired columns, with their types (see --type): {}",
                Vec::from_iter(pairs).join(", ")
            ));
        }
        if let Some(first_id) = self.multiply_linked_ids.first() {
            lines.push(format!(
                "the anchors link {} to more than one other, such as {first_id:?}; all are kept",
                format_count(self.multiply_linked_ids.len(), "account")
            ));
        }
        lines.extend(self.decisions.iter().flat_map(format_decision_summary));
        lines
            .iter()
            .try_for_each(|line| writeln!(formatter, "{}", sanitize_text(line)))
    }
}

fn format_account_changes(changes: &AccountChanges) -> Vec<String> {
    let mut lines = vec![format!(
        "{} accounts: {} kept, {} new, {} gone",
        changes.network.get_side(),
        format_integer(changes.kept_count),
        format_integer(changes.added_count),
        format_integer(changes.removed_count)
    )];
    if changes.forgotten_count > 0 {
        lines.push(format!(
            "  {} left out as forgotten",
            format_count(changes.forgotten_count, "account")
        ));
    }
    if !changes.inherited_options.is_empty() {
        lines.push(format!(
            "  read as before, with {}",
            changes.inherited_options.join(" ")
        ));
    }
    for &(noun, [old_count, new_count]) in &changes.shrunk_parts {
        lines.push(format!(
            "  {} instead of {}",
            format_count(new_count, noun),
            format_integer(old_count)
        ));
    }
    if changes.reassigned_count > 0 {
        lines.push(format!(
            "  {} that may name another person now, {} with a confirmed link:",
            format_count(changes.reassigned_count, "id"),
            format_integer(changes.reassigned_link_count)
        ));
    }
    let examples = changes.reassigned_examples.iter();
    lines.extend(examples.map(|[old, new]| format!("    {old} → {new}")));
    lines
}

fn format_network_summary(summary: &NetworkSummary) -> Vec<String> {
    let mut lines = vec![format!(
        "{} network {}: {}, {}, {}",
        summary.network.get_side(),
        summary.name,
        format_count(summary.account_count, "account"),
        format_count(summary.edge_count, "edge"),
        format_count(summary.post_count, "post"),
    )];
    if !summary.unpaired_columns.is_empty() {
        lines.push(format!(
            "  unpaired columns, not compared (see --pair): {}",
            summary.unpaired_columns.join(", ")
        ));
    }
    lines
}

fn format_decision_summary(summary: &DecisionSummary) -> Vec<String> {
    let mut lines = vec![format!("{} kept", format_count(summary.count, "decision"))];
    if summary.reopened_count > 0 {
        lines.push(format!(
            "{} marked no match before the new targets, and undecided about those",
            format_count(summary.reopened_count, "source")
        ));
    }
    let orphaned_count = summary.orphaned.len();
    if orphaned_count > 0 {
        lines.push(format!(
            "{} about an account that has gone; `export labels` lists them, and they apply again if it returns:",
            format_integer(orphaned_count)
        ));
    }
    for entry in summary.orphaned.iter().take(MAX_LISTED_DECISIONS) {
        lines.push(format!(
            "  {} {} {}",
            entry.action.format_name(),
            entry.source,
            entry.target.as_deref().unwrap_or_default()
        ));
    }
    if orphaned_count > MAX_LISTED_DECISIONS {
        lines.push(format!(
            "  and {} more",
            format_integer(orphaned_count - MAX_LISTED_DECISIONS)
        ));
    }
    lines
}
