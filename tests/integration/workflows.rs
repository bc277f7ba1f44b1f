//! Tests of multi-step TUI workflows, whose results are verified with the command line.

use crate::common::screen::{
    Screen, create_options, open_review_screen, rank_candidates, read_last_log_entry, select_queue,
};
use crate::common::{Row, Workspace, assert_contains, parse_number};
use anchorlink::internal::Options;
use ratatui::style::Modifier;

#[test]
fn new_case_form_creates_a_case_that_is_listed_as_recent() {
    let workspace = Workspace::with_files(&[
        (
            "forum/accounts.csv",
            "id,name,city\n1,Ilka,Velmora\n2,Tovi,Oru\n",
        ),
        (
            "chirp/accounts.csv",
            "id,town,name\n7,Velmora,Ilka\n8,Oru,Tovi\n",
        ),
        ("known.csv", "source,target\n1,7\n"),
    ]);
    let open_start_screen = || {
        Screen::with_options(
            None,
            Options {
                data_directory: Some(workspace.path("data")),
                ..create_options()
            },
            200,
            32,
        )
    };
    let mut screen = open_start_screen();
    let directory = workspace.path("").display().to_string();
    assert_contains(
        &screen.press_keys(&format!("j\n{directory}fo\t")),
        "Velmora",
    );
    assert_contains(
        &screen.press_keys(&format!(
            "\n{directory}ch\t\n{directory}kn\t\n{directory}forum\n"
        )),
        "city is not compared",
    );
    assert_contains(
        &screen.press_keys("\n→"),
        "city is compared with town, as text",
    );
    assert_contains(&screen.press_keys("⇞"), "town, as category");
    screen.press_keys("\n\n");
    assert_contains(&screen.wait_until_idle(), "never overwritten");

    // The form keeps its input after the error.
    screen.click_text("  Case directory  ");
    screen.press_keys("\x08\x08\x08\x08\x08case\n\n\n\n");
    assert_contains(
        &screen.wait_until_idle(),
        "name (name), city=town (category)",
    );
    assert_eq!(workspace.run_csv("export case labels").len(), 1);

    let mut screen = open_start_screen();
    assert_contains(&screen.render_text(), "> case, in ");
    screen.press_keys("\n");
    assert_contains(&screen.wait_until_idle(), "Candidates for Tovi");
}

#[test]
fn linked_target_can_be_found_and_confirmed_as_a_second_account() {
    let (workspace, mut screen) = open_review_screen();
    let account = screen.get_source_id();
    let anchor = workspace
        .run_csv("export case labels")
        .into_iter()
        .find(|row| row["decision"] == "confirm")
        .unwrap();
    let initial_entry = read_last_log_entry(&workspace);
    assert_contains(
        &screen.press_keys(&format!("f{}\n", anchor["target"])),
        ">  +",
    );
    let dialog_text = screen.press_keys("yy");
    assert_contains(&dialog_text, "already linked: the target is confirmed for");
    insta::assert_snapshot!("second_account_warning", dialog_text);
    screen.press_keys("\x1b");
    assert_eq!(read_last_log_entry(&workspace), initial_entry);
    assert_contains(&screen.press_keys("y\n"), "saved: confirmed");
    let entry = read_last_log_entry(&workspace);
    assert_eq!(
        [&entry["source"], &entry["target"]],
        [&account, &anchor["target"]]
    );
}

#[test]
fn each_kind_of_warning_is_shown_before_a_confirmation() {
    let workspace = Workspace::with_accounts(
        "t1,orsolya_v,Orsolya Vantreck,,,\nt2,orsolya_v,Orsolya Vantreck,,,\n",
    );
    workspace.run_successfully("train case");
    let mut screen = Screen::new(Some(&workspace), 120, 32);
    assert_contains(&screen.press_keys("jy"), "• unlikely");
    assert_contains(&screen.press_keys("\x1bky"), "saved: confirmed");
    let dialog_text = screen.press_keys("/t1\ny");
    for warning in [
        "• name only",
        "• common name: 2 sources and 2 targets",
        "• near tie",
        "• competing source",
    ] {
        assert_contains(&dialog_text, warning);
    }
    assert_contains(&screen.press_keys("\n"), "saved: confirmed @orsolya_v");

    workspace.run_successfully("train case --evidence structure");
    let prediction = workspace
        .run_csv("export case predictions")
        .into_iter()
        .find(|row| {
            let explanation =
                workspace.run_json(&format!("explain case {} {}", row["source"], row["target"]));
            let matched = explanation["neighbors"]["matched"].as_array().unwrap();
            explanation["notes"]
                .to_string()
                .contains("predicted neighbors only")
                && matched.iter().all(|link| link["status"] == "predicted")
        });
    screen.wait_for_text("trained by another process");
    assert_contains(
        &screen.press_keys(&format!("/{}\ny", prediction.unwrap()["source"])),
        "• predicted neighbors only",
    );
}

#[test]
fn neighbor_and_competing_source_lists_open_the_selected_account() {
    let (workspace, mut screen) = open_review_screen();
    let account = screen.get_source_id();
    let initial_text = screen.press_keys("j");
    let target = &rank_candidates(&workspace, &account)[1]["target"];
    let explanation = workspace.run_json(&format!("explain case {account} {target}"));
    screen.press_keys("o\n");
    assert_eq!(
        screen.get_source_id(),
        explanation["neighbors"]["matched"][0]["source"]["id"]
    );
    let extract_evidence = |text: &str| {
        text.lines()
            .skip(10)
            .take(8)
            .map(|line| line.chars().skip(22).collect::<String>())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        extract_evidence(&screen.press_keys("b")),
        extract_evidence(&initial_text)
    );

    screen.press_keys("w\n");
    assert_eq!(
        screen.get_source_id(),
        workspace.run_csv(&format!("rank case --target {target} --format csv"))[0]["source"]
    );
}

#[test]
fn pinned_candidate_is_compared_and_rare_words_are_underlined() {
    let (workspace, mut screen) = open_review_screen();
    let case = workspace.open_case();
    // Skips to a source that shares a rare word with its top candidate.
    let (rows, rare_word) = (0..10)
        .find_map(|_| {
            screen.press_keys("s");
            let rows = rank_candidates(&workspace, &screen.get_source_id());
            let pair = format!("{} {}", rows[0]["source"], rows[0]["target"]);
            let explanation = workspace.run_json(&format!("explain case {pair}"));
            Some((
                rows,
                explanation["rare_words"][0]["word"].as_str()?.to_owned(),
            ))
        })
        .unwrap();
    let get_name = |row: usize| {
        case.networks().target.format_short_name(
            case.networks()
                .target
                .find_account(&rows[row]["target"])
                .unwrap(),
        )
    };
    assert_contains(
        &screen.press_keys("jjVj"),
        &format!("{} compared with {}", get_name(2), get_name(3)),
    );

    screen.press_keys("kkkp");
    let cells = &screen.terminal.backend().buffer().content;
    let underlined: String = cells
        .iter()
        .filter(|cell| cell.modifier.contains(Modifier::UNDERLINED))
        .map(|cell| cell.symbol())
        .collect();
    assert_contains(&underlined.to_lowercase(), &rare_word);
}

#[test]
fn notes_undo_redo_and_retraction_are_written_to_the_log() {
    let (workspace, mut screen) = open_review_screen();
    let export_labels = || workspace.run_successfully("export case labels --details");
    let initial_labels = export_labels();
    screen.press_keys("yhaSame kiln\n");
    let annotated_labels = export_labels();
    assert_contains(&annotated_labels, "Same kiln");
    assert!(
        !workspace
            .run_successfully("export case labels")
            .contains("kiln")
    );
    screen.press_keys("z");
    assert_eq!(export_labels(), initial_labels);
    assert_contains(&screen.press_keys("Z"), "redone: confirmed");
    assert_eq!(export_labels(), annotated_labels);

    screen.press_keys("shjjjjjjx\n");
    assert_contains(&screen.wait_until_idle(), "moved by 0.05 or more");
    assert_eq!(
        export_labels().lines().count(),
        annotated_labels.lines().count() - 1
    );
    assert_contains(&screen.press_keys("\x1bz"), "undone: the retraction");
    assert_eq!(export_labels(), annotated_labels);
    assert_contains(&screen.press_keys("s0Z"), "nothing to redo");
}

#[test]
fn bulk_confirmation_is_previewed_skips_decided_sources_and_is_undone_at_once() {
    let (workspace, mut screen) = open_review_screen();
    let unsure_source = screen.get_source_id();
    screen.press_keys("u");
    let expected_labels = workspace.run_successfully("export case labels");
    screen.press_keys("A\x08\n");
    assert_contains(&screen.wait_until_idle(), "at 0.9 or more");
    assert_eq!(
        workspace.run_successfully("export case labels"),
        expected_labels
    );

    let externally_decided = workspace
        .run_csv("queue case likely --format csv")
        .remove(0);
    workspace.run_successfully(&format!(
        "label case {} --as no-match --reviewer other",
        externally_decided["source"]
    ));
    let expected_labels = workspace.run_successfully("export case labels");
    assert_contains(&screen.press_keys("\n"), "in bulk");
    let bulk_labels: Vec<Row> = workspace
        .run_csv("export case labels")
        .into_iter()
        .filter(|row| row["origin"] == "bulk")
        .collect();
    assert!(
        bulk_labels.len() > 1
            && bulk_labels
                .iter()
                .all(|row| parse_number(row, "probability") >= 0.9
                    && row["source"] != unsure_source
                    && row["source"] != externally_decided["source"])
    );
    screen.press_keys("z");
    assert_eq!(
        workspace.run_successfully("export case labels"),
        expected_labels
    );
}

#[test]
fn training_screen_applies_settings_and_compares_and_switches_models() {
    let (workspace, mut screen) = open_review_screen();
    let initial_ranking = workspace.rank_all_sources();
    assert_contains(
        &screen.press_keys("tjj jj jjjjjjx\n"),
        "epochs is a whole number",
    );
    screen.press_keys("\x08\x08\x08\x086\nt");
    let comparison_text = screen.wait_until_idle();
    for expected in [
        "hgan-",
        "collective-",
        "profile+structure",
        "seed 0, epochs 6",
        "in use, last",
    ] {
        assert_contains(&comparison_text, expected);
    }
    let map = screen.press_keys("\x1bM\t\t");
    assert!(
        map.contains("of the")
            && map
                .lines()
                .skip(2)
                .filter(|line| line.chars().take(79).any(|character| character == 'S'))
                .count()
                == 1,
        "{map}"
    );

    assert_contains(&screen.press_keys("\x1btr"), "is now in use");
    assert!(workspace.rank_all_sources() == initial_ranking);
    workspace.run_successfully("models case --switch");
    assert_contains(
        &workspace.run_csv("export case predictions")[0]["model"],
        "hgan",
    );
}

#[test]
fn blind_mode_shows_and_records_no_score() {
    let workspace = Workspace::copy_trained_case();
    let mut screen = Screen::with_options(
        Some(&workspace),
        Options {
            is_blind: true,
            ..create_options()
        },
        120,
        32,
    );
    for keys in [
        "", "eJ", "JJe", "v", "J", "g", "l", "\x1bw", "M", "A", "F", "h",
    ] {
        let text = screen.press_keys(keys);
        let has_decimal_number = text.as_bytes().windows(3).any(|bytes| {
            bytes[0].is_ascii_digit() && bytes[1] == b'.' && bytes[2].is_ascii_digit()
        });
        assert!(!has_decimal_number && !text.contains("Likely"), "{text}");
        assert!(!text.contains(" ~ @") && !text.contains("~~"), "{text}");
    }
    screen.press_keys("\x1by");
    assert_eq!(
        [
            &read_last_log_entry(&workspace)["decision"],
            &read_last_log_entry(&workspace)["probability"]
        ],
        ["confirm", ""]
    );
    assert_contains(&screen.press_keys("B"), "<0.01");
}

#[test]
fn menu_merges_and_exports_decisions() {
    let (workspace, mut screen) = open_review_screen();
    let account = screen.get_source_id();
    let rows = rank_candidates(&workspace, &account);
    screen.press_keys("y");
    workspace.write(
        "other.csv",
        format!(
            "source,target,reviewer\n{account},{},second\n",
            rows[1]["target"]
        ),
    );
    let merge_summary =
        screen.press_keys(&format!("mjjjjjj\n{}oth\t\n", workspace.path("").display()));
    assert_contains(&merge_summary, "disagreements queue: 1");
    screen.press_keys("\x1b");
    assert_contains(
        &select_queue(&mut screen, "Disagreements"),
        "disagreement: confirmed",
    );
    assert_contains(&screen.press_keys("y"), "none left");

    let export_keys = format!(
        "mjjjjjjj\n\n{}{}\n",
        "\x08".repeat(10),
        workspace.path("out.csv").display()
    );
    screen.press_keys(&export_keys);
    assert_contains(&screen.wait_until_idle(), "wrote ");
    assert_eq!(
        workspace.read("out.csv"),
        workspace.run_successfully("export case labels").as_bytes()
    );
    assert_contains(&screen.press_keys(&export_keys), "exists already");
}

#[test]
fn exported_model_file_starts_a_training_in_a_case_without_anchors() {
    let (first_workspace, mut screen) = open_review_screen();
    let model_path = first_workspace.path("exported.model").display().to_string();
    let export_keys = |path: &str| format!("mjjjjjjj\njjjjj\n{}{path}\n", "\x08".repeat(12));
    screen.press_keys(&export_keys(&model_path));
    assert_contains(&screen.wait_until_idle(), "wrote ");
    screen.press_keys(&format!("tr\x1b{}", export_keys(&format!("{model_path}2"))));
    assert_contains(&screen.wait_until_idle(), "hgan models are not portable");

    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 100 --seed 9");
    for network in ["forum", "chirp"] {
        let path = format!("data/{network}/accounts.csv");
        let text = String::from_utf8(workspace.read(&path)).unwrap();
        workspace.write(&path, text.replacen(",bio,", ",motto,", 1));
    }
    workspace.run_successfully("init case --source data/forum --target data/chirp");
    let mut screen = Screen::new(Some(&workspace), 200, 32);
    assert_contains(&screen.press_keys("tjjjjjjj \n"), "needs a path");
    for (path, expected) in [
        (workspace.path("missing.model"), "missing.model: "),
        (workspace.path("data/truth.csv"), "not a model file"),
        (first_workspace.path("case/model.bin"), "a case's own model"),
    ] {
        assert_contains(
            &screen.press_keys(&format!("{}\n", path.display())),
            expected,
        );
        assert_contains(&screen.press_keys("\x1b"), "[ ] from model file");
        screen.press_keys(" ");
    }
    let load_keys = format!("{model_path}\n");
    assert_contains(&screen.press_keys(&load_keys), "[x] from model file");
    // Another kind of model has no such row, and clears the file.
    assert!(!screen.press_keys("kkkkk ").contains("from model file"));
    assert_contains(&screen.press_keys("kk "), "[ ] from model file");
    screen.press_keys(&format!("jjjjjjj {load_keys}\n"));
    let text = screen.wait_until_idle();
    assert_contains(&text, "parts matched with the model file: profile/");
    assert_contains(&text, "(not used): profile/bio");
    assert_contains(&text, "without any): profile/motto");
    let ranking = workspace.rank_all_sources();
    workspace.run_successfully(&format!("train case --from {model_path}"));
    assert!(workspace.rank_all_sources() == ranking);

    assert_contains(&screen.press_keys("\x1bt"), "[x] from model file");
    assert_contains(&screen.press_keys("jjjjjjj "), "[ ] from model file");
    screen.press_keys("\n");
    screen.wait_until_idle();
    let case = workspace.open_case();
    assert!(
        case.ranker()
            .unwrap()
            .model()
            .settings
            .initial_weights
            .is_none()
    );
}
