//! Tests of the review screen, and a snapshot of every screen and dialog.

use crate::common::screen::{Screen, open_review_screen, rank_candidates, read_last_log_entry};
use crate::common::{Workspace, assert_contains, parse_number};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

pub const INFUNE_MODEL: &[u8] = include_bytes!("../screen-case/infune.bin");

#[test]
fn review_and_start_screens_match_their_snapshots() {
    let (_workspace, mut screen) = open_review_screen();
    insta::assert_snapshot!("review", screen.render_text());
    insta::assert_snapshot!("evidence", screen.press_keys("e"));
    insta::assert_snapshot!("compare_expanded", screen.press_keys("v"));
    insta::assert_snapshot!("after_decisions", screen.press_keys("veyn"));
    screen.press_keys("/an");
    insta::assert_snapshot!("search", screen.wait_until_idle());
    insta::assert_snapshot!("start", Screen::new(None, 80, 24).render_text());
    insta::assert_snapshot!(
        "new_case",
        Screen::new(None, 80, 24).press_keys("j\n/nowhere/")
    );
}

/// Each snapshot's name, and the keys that open its screen from the review screen.
const SCREENS: [(&str, &str); 24] = [
    ("narrow", ""),
    ("help", "?"),
    ("menu", "m"),
    ("train", "tj "),
    ("model_file", "tjjjjjjj /nowhere/"),
    ("model", "M"),
    ("model_parts", "M\t"),
    ("queues", "l"),
    ("filter", "F"),
    ("history", "h"),
    ("retract", "hx"),
    ("note", "a"),
    ("posts", "p"),
    ("graph", "g"),
    ("compare", "v"),
    ("neighbors", "o"),
    ("competing_sources", "w"),
    ("find", "fan"),
    ("bulk", "A\n"),
    ("blind", "B"),
    ("changed_predictions", "hjjjjx\n"),
    ("export", "mjjjjjjj\n"),
    ("merge", "mjjjjjj\n/nowhere/"),
    ("exclude", "x"),
];

#[test]
fn every_screen_matches_its_snapshot_at_80_by_24() {
    for (name, keys) in SCREENS {
        let workspace = Workspace::copy_trained_case();
        let mut screen = Screen::new(Some(&workspace), 80, 24);
        screen.press_keys(keys);
        insta::assert_snapshot!(name, screen.wait_until_idle());
    }
}

#[test]
fn embedding_map_matches_its_snapshot() {
    let workspace = Workspace::copy_trained_case();
    workspace.write("case/model.bin", INFUNE_MODEL);
    insta::assert_snapshot!(
        "map",
        Screen::new(Some(&workspace), 80, 24).press_keys("M\t\t")
    );
}

#[test]
fn decision_keys_log_the_displayed_probability() {
    for (key, decision) in [
        ("y\n", "confirm"),
        ("n", "reject"),
        ("u", "unsure"),
        ("0", "no-match"),
    ] {
        let (workspace, mut screen) = open_review_screen();
        let account = screen.get_source_id();
        let text_before_decision = screen.press_keys("j");
        let ranking = rank_candidates(&workspace, &account);
        assert_contains(&screen.press_keys(key), "saved: ");
        let entry = read_last_log_entry(&workspace);
        let (target, expected_probability) = match key {
            "0" => (
                "",
                1.0 - ranking
                    .iter()
                    .map(|row| parse_number(row, "probability"))
                    .sum::<f64>(),
            ),
            _ => (
                ranking[1]["target"].as_str(),
                parse_number(&ranking[1], "probability"),
            ),
        };
        assert_eq!(
            [&entry["source"], &entry["target"], &entry["decision"]],
            [&account, target, decision]
        );
        assert!((parse_number(&entry, "probability") - expected_probability).abs() < 1e-9);
        assert_eq!(screen.get_source_id() == account, key == "n");

        assert_contains(&screen.press_keys("z"), "undone: ");
        let text_after_undo = screen.press_keys(if key == "0" { "j" } else { "kj" });
        assert_eq!(text_after_undo, text_before_decision);
    }
}

#[test]
fn search_finds_an_account_by_id_handle_or_name() {
    let (workspace, mut screen) = open_review_screen();
    let case = workspace.open_case();
    let network = &case.networks().source;
    for account in network.iter_accounts().step_by(9) {
        screen.press_keys(&format!("/{}\n", network.id(account)));
        assert_eq!(screen.get_source_id(), network.id(account));
        screen.press_keys(&format!(
            "s/{}\n",
            network.format_short_name(account).to_uppercase()
        ));
        assert_eq!(screen.get_source_id(), network.id(account));
    }
    let name = network
        .iter_accounts()
        .filter_map(|account| network.find_display_name(account))
        .find(|name| !name.is_ascii() && name.contains(' '));
    let ascii_name = any_ascii::any_ascii(name.unwrap());
    let reversed_words: Vec<_> = ascii_name.split(' ').rev().collect();
    assert_contains(
        screen
            .press_keys(&format!("/{}\n", reversed_words.join(" ")))
            .lines()
            .nth(1)
            .unwrap(),
        name.unwrap(),
    );
}

#[test]
fn typing_pasting_and_skipping_record_no_decision() {
    let (workspace, mut screen) = open_review_screen();
    let history = workspace.run_successfully("export case history");
    let first_account = screen.get_source_id();
    assert_contains(&screen.press_keys("/ynu0zq\nyy"), "/ ynu0zqyy");
    screen.press_keys("\x1b");
    screen.app.handle_event(&Event::Paste("yn0".into()));
    screen.app.handle_event(&Event::Key(KeyEvent::new(
        KeyCode::Char('n'),
        KeyModifiers::CONTROL,
    )));
    screen.app.handle_event(&Event::Key(KeyEvent::new_with_kind(
        KeyCode::Char('y'),
        KeyModifiers::NONE,
        KeyEventKind::Release,
    )));
    screen.press_keys("?y\x1bs");
    assert_ne!(screen.get_source_id(), first_account);
    screen.press_keys("b");
    assert_eq!(screen.get_source_id(), first_account);
    assert_contains(
        &Screen::new(Some(&workspace), 40, 10).press_keys("y"),
        "needs 80 columns",
    );
    assert_eq!(workspace.run_successfully("export case history"), history);
}

#[test]
fn training_runs_in_the_background_and_can_be_cancelled() {
    let workspace = Workspace::generate_case(200);
    let mut screen = Screen::new(Some(&workspace), 120, 32);
    assert_contains(&screen.press_keys("y"), "no model yet");
    assert_contains(&screen.press_keys("m\n\n"), "c cancels");
    screen.press_keys("c");
    screen.wait_for_text("training cancelled");
    assert!(!workspace.path("case/model.bin").exists());

    screen.press_keys("t\n");
    assert_contains(&screen.wait_for_text("Hits@1"), "model up to date");
    assert_contains(&screen.press_keys("t\ny"), "saved: confirmed");
    assert_contains(&screen.press_keys("q"), "Training is running");
    assert!(!screen.app.is_quitting());
    screen.press_keys("\x1b");
    assert_contains(&screen.wait_for_text("Hits@1"), "model 1 decision behind");
}

#[test]
fn case_list_opens_a_case_and_reports_a_missing_one() {
    let workspace = Workspace::copy_trained_case();
    let mut screen = Screen::new(None, 120, 32);
    screen.press_keys("\nnowhere\n");
    screen.wait_for_text("nowhere: not a case");
    screen.press_keys(&format!("\x1b\n{}\n", workspace.path("case").display()));
    screen.wait_for_text("Candidates for");
}

#[test]
fn decision_from_another_process_appears_on_screen() {
    let (workspace, mut screen) = open_review_screen();
    workspace.run_successfully(&format!(
        "label case {} --as no-match",
        screen.get_source_id()
    ));
    screen.wait_for_text("marked no match");
}

#[test]
fn damaged_model_is_reported_and_can_be_replaced() {
    let workspace = Workspace::copy_trained_case();
    workspace.write("case/model.bin", "junk");
    let mut screen = Screen::new(Some(&workspace), 120, 32);
    assert_contains(&screen.render_text(), "damaged");
    screen.press_keys("t\n");
    screen.wait_for_text("model up to date");
}

#[test]
fn every_screen_draws_at_any_terminal_size() {
    let workspace = Workspace::copy_trained_case();
    for (_, keys) in SCREENS.into_iter().chain([
        ("map", "M\t\t"),
        ("new case", "mjjjjjjjjjjj\nj\n"),
        ("expanded", "eJJ"),
    ]) {
        let mut screen = Screen::new(Some(&workspace), 80, 24);
        screen.press_keys(keys);
        screen.wait_until_idle();
        for (width, height) in [
            (1, 1),
            (79, 19),
            (80, 20),
            (95, 21),
            (110, 20),
            (111, 23),
            (300, 90),
        ] {
            screen.terminal.backend_mut().resize(width, height);
            assert_eq!(
                screen.render_text().contains("confirmed, "),
                width >= 80,
                "{keys}"
            );
        }
    }
}
