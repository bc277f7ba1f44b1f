//! The contents of each list dialog.

use strum::VariantArray;

use super::Dialog;
use super::list::{ListDialog, ListRow};
use crate::case;
use crate::decisions::AccountKey;
use crate::network::{Account, Network};
use crate::output::decisions::format_decision_record;
use crate::output::evaluation::format_error_estimate;
use crate::output::explanations::{describe_link_status, format_neighbor_link};
use crate::output::export::{ExportKind, ExportOptions};
use crate::output::queues::{get_queue_description, get_queue_title};
use crate::review::{DecisionRecord, Explanation, Queue};
use crate::tui::Options;
use crate::tui::action::Action;
use crate::tui::commands::Command;
use crate::tui::notice::{ActionError, ActionResult};
use crate::tui::screens::review::Review;
use crate::util::text::{format_integer, format_probability};

fn build_action_rows<const N: usize>(rows: [(&str, Action); N]) -> [ListRow; N] {
    rows.map(|(label, action)| (label.into(), Command::Action(action)))
}

pub fn build_case_list(options: &Options) -> Dialog {
    let recent_rows = options
        .data_directory
        .iter()
        .flat_map(|data_directory| case::list_recent_cases(data_directory))
        .map(|case_directory| {
            let name = case_directory.file_name().unwrap_or_default().display();
            let parent = case_directory.parent().unwrap_or(&case_directory).display();
            let label = format!("{name}, in {parent}");
            (label, Command::OpenCase(case_directory))
        });
    let action_rows = build_action_rows([
        ("Open a case", Action::OpenCase),
        ("Create a case", Action::CreateCase),
        ("Try the sample case", Action::OpenSampleCase),
    ]);
    Dialog::List(ListDialog::new(
        "Cases",
        recent_rows.chain(action_rows),
        "A case holds two networks, their models and your decisions.",
    ))
}

pub fn build_main_menu() -> Dialog {
    let rows = build_action_rows([
        ("Train a model", Action::ShowTraining),
        (
            "Show model accuracy, calibration and parts",
            Action::ShowModel,
        ),
        ("Select a review queue", Action::ListQueues),
        ("Show the decision history", Action::ShowHistory),
        ("Confirm all above a threshold", Action::ConfirmAll),
        ("Put an account on the do-not-link list", Action::Exclude),
        ("Merge another reviewer's decisions", Action::Merge),
        ("Export", Action::Export),
        ("Check the case for damage", Action::CheckCase),
        ("Back up the case", Action::WriteBackup),
        ("Turn blind mode on or off", Action::ToggleBlindMode),
        ("Open or create another case", Action::ListCases),
        ("Help", Action::ShowHelp),
        ("Quit", Action::Quit),
    ]);
    Dialog::List(ListDialog::new("Menu", rows, ""))
}

pub fn build_exclusion_list(review: &Review) -> Dialog {
    fn build_row<A: Account>(network: &Network<A>, account: A) -> ListRow {
        (
            format!("{} in {}", network.format_title(account), network.name),
            Command::Exclude(AccountKey::new(A::NETWORK, network.id(account))),
        )
    }
    let networks = review.case.networks();
    let mut rows = vec![build_row(&networks.source, review.source)];
    if let Some(target) = review.selected_target() {
        rows.push(build_row(&networks.target, target));
    }
    Dialog::List(ListDialog::new(
        "Put an account on the do-not-link list",
        rows,
        "It is never ranked, suggested or used as a neighbor. The model retrains.",
    ))
}

pub fn build_export_list() -> Dialog {
    let exports = [
        ("Decisions, with ids only", ExportKind::Labels, false),
        ("Decisions, with names and notes", ExportKind::Labels, true),
        (
            "Decision history, with ids only",
            ExportKind::History,
            false,
        ),
        ("Predictions, with ids only", ExportKind::Predictions, false),
        (
            "Report of the confirmed links, with their evidence",
            ExportKind::Report,
            false,
        ),
        (
            "Model file, to apply the model to another case",
            ExportKind::Model,
            false,
        ),
    ];
    let rows = exports.map(|(label, kind, includes_details)| {
        let options = ExportOptions {
            kind,
            includes_details,
            min_probability: 0.0,
            is_forced: false,
            skips_damage: false,
        };
        (label.into(), Command::PromptForExportPath(options))
    });
    Dialog::List(ListDialog::new("Export", rows, ""))
}

pub fn build_queue_list(review: &Review) -> Dialog {
    let mut list = ListDialog::new(
        "Review queues, with the number of accounts in each",
        build_queue_rows(review),
        "F filters a queue by match probability and by contribution.",
    );
    let is_current = |(_, command): &ListRow| matches!(command, Command::SelectQueue(queue) if *queue == review.queue_state.queue);
    list.selected_index = list.rows.iter().position(is_current).unwrap_or(0);
    Dialog::List(list)
}

pub fn build_queue_rows(review: &Review) -> Vec<ListRow> {
    let build_row = |queue: Queue| {
        let title = get_queue_title(queue);
        let mut description = get_queue_description(queue).to_owned();
        if review.is_blind() && queue == Queue::All {
            description = "all undecided accounts, in random order".into();
        } else if queue == Queue::Likely
            && review.queue_state.filter.is_empty()
            && let Some(predictions) = &review.queue_state.predictions
        {
            description = format!(
                "0.9 or more; {}",
                format_error_estimate(predictions.likely_errors)
            );
        }
        let count = review
            .queue_state
            .count_members(&review.case, queue)
            .map_or("…".into(), format_integer);
        let label = format!("{title:13} {count:>9}  {description}");
        (label, Command::SelectQueue(queue))
    };
    Queue::VARIANTS
        .iter()
        .copied()
        .filter(|queue| !(review.is_blind() && queue.needs_scores()))
        .map(build_row)
        .collect()
}

pub fn build_history_list(review: &Review) -> Dialog {
    let networks = review.case.networks();
    let decisions = review.case.decisions();
    let anchors = decisions
        .iter_active()
        .filter(|(_, entry)| entry.is_anchor());
    let other_decisions = decisions
        .iter_recent()
        .chain(anchors)
        .filter(|(decision, _)| decision.source != review.source);
    // The list is truncated. With the current source first, a search can reach any decision.
    let rows = decisions
        .find_active(review.source)
        .chain(other_decisions)
        .map(|(decision, entry)| {
            let records = DecisionRecord::list_supporting(decisions, decision, entry);
            (
                format_decision_record(networks, &records[0]),
                Command::ShowPair(decision.source, decision.target),
            )
        });
    Dialog::History(ListDialog::new(
        "Active decisions",
        rows,
        "The current account's decisions come first, then the newest.",
    ))
}

pub fn build_neighbor_list(review: &Review) -> ActionResult<Dialog> {
    let networks = review.case.networks();
    let neighbors = &get_selected_explanation(review)?.neighbors;
    let link_groups = [
        ("matched", &neighbors.matched),
        ("unmatched", &neighbors.unmatched),
    ];
    let linked_rows = link_groups.into_iter().flat_map(|(group_name, links)| {
        links.iter().map(move |link| {
            let label = format!(
                "{group_name:10} {}, {}",
                format_neighbor_link(networks, link),
                describe_link_status(link)
            );
            (label, Command::ShowPair(link.source, Some(link.target)))
        })
    });
    let unlinked_rows = neighbors.unlinked_sources.iter().map(|&source| {
        let label = format!("not linked {}", networks.source.format_long_name(source));
        (label, Command::ShowPair(source, None))
    });
    Ok(Dialog::List(ListDialog::new(
        "Open a neighbor",
        linked_rows.chain(unlinked_rows),
        "Afterwards, b returns to the current pair.",
    )))
}

pub fn build_competing_source_list(review: &Review) -> ActionResult<Dialog> {
    let case = &review.case;
    let networks = case.networks();
    let target = get_selected_explanation(review)?.target;
    let predictions = review.queue_state.get_latest_predictions(case)?;
    let competing_sources = case.rank_sources_for_target(predictions, target)?;
    let rows = competing_sources.into_iter().map(|(source, candidate)| {
        let probability = if case.labels().is_confirmed(source, target) {
            "✓".into()
        } else {
            format_probability(candidate.contributions.probability())
        };
        let mut label = format!("{probability:>5} {}", networks.source.format_title(source));
        if source == review.source {
            label += "  (current)";
        }
        (label, Command::ShowPair(source, Some(target)))
    });
    Ok(Dialog::List(ListDialog::new(
        format!(
            "Sources competing for {}",
            networks.target.format_title(target)
        ),
        rows,
        "Match probability of each source with this target in its top three.",
    )))
}

fn get_selected_explanation(review: &Review) -> ActionResult<&Explanation> {
    review
        .explanation
        .as_ref()
        .ok_or(ActionError::NoCandidateSelected)
}
