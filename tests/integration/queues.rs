//! The queues in the TUI, checked against the command line.

use crate::common::screen::{Screen, open_review_screen, rank_candidates, select_queue};
use crate::common::{Row, Workspace, assert_contains, parse_number};

fn create_trained_case(account_count: usize) -> (Workspace, Screen) {
    let workspace = Workspace::generate_case(account_count);
    // A model without profiles and posts is uncertain enough to fill every queue.
    workspace.run_successfully("train case --evidence structure");
    let screen = Screen::new(Some(&workspace), 120, 32);
    (workspace, screen)
}

#[test]
fn case_reopens_at_the_bookmark_unless_that_source_was_decided() {
    let (workspace, mut screen) = open_review_screen();
    select_queue(&mut screen, "Likely");
    screen.press_keys("F>0.95\nss");
    let account = screen.get_source_id();
    let mut reopened_screen = Screen::new(Some(&workspace), 120, 32);
    assert_eq!(reopened_screen.get_source_id(), account);
    assert_contains(&reopened_screen.render_text(), "Likely: >0.95");
    workspace.run_successfully(&format!("label case {account} --as no-match"));
    assert_ne!(
        Screen::new(Some(&workspace), 120, 32).get_source_id(),
        account
    );
}

#[test]
fn queue_contents_match_their_definitions_in_both_front_ends() {
    let (workspace, mut screen) = create_trained_case(400);
    let ranking = workspace.rank_all_sources();
    let get_probability = |source: &str, rank: &str| {
        parse_number(
            ranking
                .iter()
                .find(|row| row["source"] == source && row["rank"] == rank)
                .unwrap(),
            "probability",
        )
    };
    for (name, title) in [
        ("likely", "Likely"),
        ("close", "Close calls"),
        ("useful", "Most useful"),
        ("audit", "Random audit"),
    ] {
        let members = workspace.run_csv(&format!("queue case {name} --format csv"));
        let is_member = |source: &str| {
            let first = get_probability(source, "1");
            let second = get_probability(source, "2");
            match name {
                "likely" => first >= 0.9,
                "close" => first >= 0.2 && second >= first / 3.0,
                "useful" => first < 0.9 && first + second + get_probability(source, "3") >= 0.01,
                _ => first >= 0.5,
            }
        };
        let expected = ranking
            .iter()
            .filter(|row| row["rank"] == "1" && is_member(&row["source"]));
        assert!(
            members.len() == expected.count()
                && members.iter().all(|row| is_member(&row["source"])),
            "{name}"
        );
        assert_contains(
            &select_queue(&mut screen, title),
            &format!("{title}, {} left", members.len()),
        );
        assert_eq!(screen.get_source_id(), members[0]["source"]);
    }
    let filtered = workspace.run_csv("queue case all --filter matched>3,<0.9 --format csv");
    let matches_filter = |row: &&Row| {
        row["rank"] == "1"
            && parse_number(row, "matched") > 3.0
            && parse_number(row, "probability") < 0.9
    };
    assert!(
        !filtered.is_empty() && filtered.len() == ranking.iter().filter(matches_filter).count()
    );
    assert_contains(&screen.press_keys("Fnonsense\n"), "is not a filter");
}

#[test]
fn queue_advances_after_a_decision_and_reports_completion() {
    let (_workspace, mut screen) = open_review_screen();
    assert_contains(
        &select_queue(&mut screen, "Disagreements"),
        "This queue is empty",
    );
    assert_contains(&select_queue(&mut screen, "Unsure"), "Unsure, 1 left");
    let finished = screen.press_keys("0");
    assert_contains(&finished, "That was the last in this queue");
    assert_contains(&finished, "none left");
    assert_contains(&select_queue(&mut screen, "Decided"), "marked no match");
}

#[test]
fn contradicted_decision_is_a_conflict_until_it_is_reaffirmed() {
    let (workspace, mut screen) = open_review_screen();
    let account = screen.get_source_id();
    let last_candidate = rank_candidates(&workspace, &account).pop().unwrap();
    workspace.run_successfully(&format!(
        "label case {account} {} --as confirm",
        last_candidate["target"]
    ));
    let is_conflict = || {
        workspace
            .run_csv("queue case conflicts --format csv")
            .iter()
            .any(|row| row["source"] == account)
    };
    assert!(is_conflict());
    screen.wait_for_text("updated with decisions");
    select_queue(&mut screen, "Conflicts");
    assert_contains(
        &screen.press_keys(&format!("s/{account}\n")),
        "the model contradicts a decision",
    );
    screen.press_keys("y");
    assert!(!is_conflict());
    workspace.run_successfully(&format!(
        "retract case {account} {}",
        last_candidate["target"]
    ));
    assert!(
        workspace
            .run_csv("export case labels")
            .iter()
            .all(|row| row["source"] != account)
    );
}

#[test]
fn audit_counts_only_randomly_drawn_sources() {
    let (workspace, mut screen) = open_review_screen();
    screen.press_keys("y");
    select_queue(&mut screen, "Random audit");
    screen.press_keys("y\n0y\n");
    let searched = workspace
        .run_csv("queue case likely --format csv")
        .remove(0);
    screen.press_keys(&format!("s/{}\ny\n", searched["source"]));
    let samples = workspace.open_case().collect_audit_samples().0;
    assert_eq!(samples.iter().filter(|sample| sample.1).count(), 2);
    assert!(samples.len() == 3 && samples.iter().all(|sample| sample.0 >= 0.5));
    assert_contains(&screen.press_keys("M"), " correct (");
}
