//! A key decides only the pair that the reviewer saw, and only if it was meant as a decision.

use crate::common::screen::{open_review_screen, rank_candidates, read_last_log_entry};
use crate::common::{Workspace, assert_contains};
use crate::storage::connect_to_log;

/// The source, the target and the decision of the last entry of the log.
fn read_last_entry(workspace: &Workspace) -> [String; 3] {
    let entry = read_last_log_entry(workspace);
    ["source", "target", "decision"].map(|column| entry[column].clone())
}

/// An undecided source, and its candidates in order.
fn find_ranking(workspace: &Workspace) -> (String, Vec<String>) {
    let source = workspace.run_csv("queue case all --format csv").remove(3)["source"].clone();
    let rows = rank_candidates(workspace, &source);
    (
        source,
        rows.iter().map(|row| row["target"].clone()).collect(),
    )
}

#[test]
fn a_row_number_selects_its_candidate_and_never_decides() {
    let (workspace, mut screen) = open_review_screen();
    let (source, targets) = find_ranking(&workspace);
    let last_entry = read_last_entry(&workspace);
    screen.press_keys(&format!("/{source}\n"));
    assert_contains(&screen.press_keys("100"), "there is no candidate 100");
    assert_eq!(read_last_entry(&workspace), last_entry);
    screen.press_keys("n");
    assert_eq!(
        read_last_entry(&workspace),
        [&source, &targets[9], "reject"]
    );
    screen.press_keys("2\x1b0");
    assert_eq!(read_last_entry(&workspace), [&source, "", "no-match"]);
}

#[test]
fn the_selection_survives_an_exclusion_elsewhere_or_a_message_takes_the_keys() {
    let (workspace, mut screen) = open_review_screen();
    let (source, targets) = find_ranking(&workspace);
    screen.press_keys(&format!("/{source}\njj"));
    workspace.run_successfully(&format!("exclude case --target {}", targets[5]));
    screen.wait_for_text("the case is opened again");
    screen.wait_until_idle();
    screen.press_keys("n");
    assert_eq!(
        read_last_entry(&workspace),
        [&source, &targets[2], "reject"]
    );

    workspace.run_successfully(&format!("exclude case --source {source}"));
    let entry_count = workspace.run_csv("export case history").len();
    screen.wait_for_text("The selection is not the same as before");
    screen.press_keys("yn0u");
    assert_eq!(workspace.run_csv("export case history").len(), entry_count);
}

#[test]
fn a_stale_screen_writes_no_forgotten_id_back() {
    let (workspace, mut screen) = open_review_screen();
    let (source, _) = find_ranking(&workspace);
    workspace.run_successfully(&format!("forget case --source {source}"));
    assert_contains(&screen.press_keys(&format!("/{source}\n0")), "not saved");
    assert!(!workspace.path("case/bookmarks.json").exists());
}

#[test]
fn replacing_a_colleagues_decision_needs_a_confirmation() {
    let (workspace, mut screen) = open_review_screen();
    let (source, targets) = find_ranking(&workspace);
    workspace.run_successfully(&format!(
        "label case {source} {} --as confirm --reviewer ben",
        targets[0]
    ));
    screen.wait_for_text("decisions from another process");
    assert_contains(
        &screen.press_keys(&format!("/{source}\nn")),
        "Replace a colleague's decision?",
    );
    assert_eq!(read_last_entry(&workspace)[2], "confirm");
    screen.press_keys("\n");
    assert_eq!(read_last_entry(&workspace)[2], "dispute:confirm");
}

#[test]
fn a_reader_of_the_log_delays_a_decision_but_not_the_screen() {
    let (workspace, mut screen) = open_review_screen();
    let last_entry = read_last_entry(&workspace);
    let connection = connect_to_log(&workspace);
    connection
        .execute_batch("BEGIN; SELECT 1 FROM log WHERE id < 0")
        .unwrap();
    assert_contains(&screen.press_keys("0"), "another process has locked");
    drop(connection);
    assert_eq!(read_last_entry(&workspace), last_entry);
    assert_contains(&screen.press_keys("0"), "saved: no match");
}

#[test]
fn the_menu_checks_and_backs_up_the_case() {
    let (workspace, mut screen) = open_review_screen();
    screen.press_keys("mjjjjjjjj\n");
    screen.wait_for_text("networks.bin: intact");
    screen.press_keys(&format!(
        "\nmjjjjjjjjj\n{}\n",
        workspace.path("saved").display()
    ));
    screen.wait_for_text("wrote ");
    workspace.run_successfully("check saved");
}
