//! Training from no anchors, few anchors and wrong anchors.

use crate::common::screen::Screen;
use crate::common::{Row, Workspace, assert_contains, parse_csv, rotate_targets};

/// The cell of the model in use, in the row "match rate" of `models`.
fn read_match_rate(workspace: &Workspace, case_name: &str) -> String {
    let table = workspace.run_successfully(&format!("models {case_name}"));
    let (_, cells) = table.split_once("match rate").unwrap();
    cells.lines().next().unwrap().trim().into()
}

/// Trains `case`, which has `source_count` sources, and asserts that `train` and `models` report a
/// match rate within 0.1 of the true one, with a range that holds it.
#[track_caller]
fn assert_reports_true_match_rate(workspace: &Workspace, source_count: usize) {
    let report = workspace.run_with_exit_code(0, "train case");
    let rate_text = read_match_rate(workspace, "case");
    assert_contains(&report, &format!("estimated match rate: {rate_text} of"));
    let percentages = rate_text.split(|character: char| !character.is_ascii_digit());
    let rates = percentages.filter_map(|text| Some(text.parse::<f64>().ok()? / 100.0));
    let [estimated_rate, min_rate, max_rate, ..] = Vec::from_iter(rates)[..] else {
        panic!("{rate_text}");
    };
    let [link_count, anchor_count] =
        ["data/truth.csv", "data/anchors.csv"].map(|name| parse_csv(&workspace.read(name)).len());
    let true_rate = (link_count - anchor_count) as f64 / (source_count - anchor_count) as f64;
    assert!(
        (min_rate..=max_rate).contains(&true_rate),
        "{true_rate} is not in {rate_text}"
    );
    assert!(
        (estimated_rate - true_rate).abs() < 0.1,
        "the estimated match rate is {estimated_rate}, expected {true_rate}"
    );
}

#[test]
fn self_training_needs_no_anchors_and_stores_no_pseudo_label_as_a_decision() {
    let workspace = Workspace::generate_case(400);
    workspace.run_successfully("init unlabeled --source data/forum --target data/chirp");
    assert_contains(
        &workspace.run_with_exit_code(0, "train unlabeled"),
        "self-trained on",
    );
    let hits = workspace.measure_hits_at_1("unlabeled");
    assert!(hits > 0.85, "Hits@1 is {hits}");
    assert_eq!(workspace.run_csv("export unlabeled history"), []);

    let likely_links = workspace.run_csv("export unlabeled predictions --min-probability 0.9");
    workspace.assert_high_precision(&likely_links, 150);
    let explanation = workspace.run_json(&format!(
        "explain unlabeled {} {}",
        likely_links[0]["source"], likely_links[0]["target"]
    ));
    assert!(!explanation["neighbors"].to_string().contains("confirmed"));
    assert!(explanation["decision"].is_null());
}

#[test]
fn unrelated_networks_have_an_unknown_match_rate_and_no_probable_link() {
    let workspace = Workspace::generate_case(400);
    workspace.run_successfully("generate other --accounts 400 --seed 6");
    workspace.run_successfully("init unlabeled --source data/forum --target other/chirp");
    assert_contains(
        &workspace.run_with_exit_code(1, "train unlabeled"),
        "no profiles or posts agree beyond chance",
    );
    let measure_holdout_hits = |case_name: &str| {
        let metrics = workspace.run_json(&format!("evaluate {case_name}"));
        assert!(metrics["links"].as_u64().unwrap() >= 10, "{metrics}");
        metrics["hits@1"].as_f64().unwrap()
    };
    let count_probable_links = |case_name: &str| {
        let command = format!("export {case_name} predictions --min-probability 0.5");
        workspace.run_csv(&command).len()
    };

    workspace.run_successfully(
        "init unrelated --source data/forum --target other/chirp --anchors data/anchors.csv",
    );
    let report = workspace.run_with_exit_code(0, "train unrelated");
    let hits = measure_holdout_hits("unrelated");
    assert!(hits < 0.15, "hold-out Hits@1 is {hits}");
    assert_contains(&report, &format!("hold-out anchors: Hits@1 {hits:.2}"));
    assert!(!report.contains("estimated match rate"), "{report}");
    assert_eq!(read_match_rate(&workspace, "unrelated"), "unknown");
    assert_eq!(count_probable_links("unrelated"), 0);

    // Positive control: the same sources and anchors, with the related target network.
    assert_reports_true_match_rate(&workspace, 400);
    let hits = measure_holdout_hits("case");
    assert!(hits > 0.6, "hold-out Hits@1 is {hits}");
    assert!(count_probable_links("case") > 100);
}

#[test]
fn training_on_edges_alone_suggests_high_degree_sources_which_the_tui_can_link() {
    let edges = "source,target\nleaf,hub\nhub,mid\nhub,end\nmid,end\nmid,far\nhub,far\n";
    let workspace = Workspace::with_files(&[("a/edges.csv", edges)]);
    workspace.run_successfully("init case --source a --target a --pair id=");
    let error_message = workspace.run_with_exit_code(1, "train case");
    assert_contains(&error_message, "edges alone");
    assert_contains(&error_message, "best connected sources: hub, mid,");
    let mut screen = Screen::new(Some(&workspace), 80, 24);
    assert_contains(
        &screen.press_keys("fhub\n\nfmid\n\n"),
        "confirmed mid = mid",
    );
    screen.press_keys("t\n");
    assert_contains(&screen.wait_until_idle(), "model up to date");
}

#[test]
fn wrong_anchors_barely_reduce_accuracy_and_appear_in_the_conflicts_queue() {
    let workspace = Workspace::generate_case(500);
    assert_reports_true_match_rate(&workspace, 500);
    let mut anchors = parse_csv(&workspace.read("data/anchors.csv"));
    let wrong_count = anchors.len() / 20;
    rotate_targets(&mut anchors[..wrong_count]);
    workspace.write_links("wrong.csv", &anchors);
    workspace
        .run_successfully("init wrong --source data/forum --target data/chirp --anchors wrong.csv");
    workspace.run_successfully("train wrong");
    let [hits, baseline_hits] = ["wrong", "case"].map(|name| workspace.measure_hits_at_1(name));
    assert!(
        hits > baseline_hits - 0.03,
        "Hits@1 is {hits} with wrong anchors, and {baseline_hits} without"
    );
    let conflicts = workspace.run_csv("queue wrong conflicts --format csv");
    let is_conflict = |anchor: &&Row| {
        conflicts
            .iter()
            .any(|row| row["source"] == anchor["source"])
    };
    let detected_count = anchors[..wrong_count].iter().filter(is_conflict).count();
    assert!(
        detected_count * 10 >= wrong_count * 8,
        "{detected_count} of {wrong_count} wrong anchors are conflicts"
    );
}

#[test]
fn anchors_selected_by_equal_names_still_train_the_other_comparisons() {
    let workspace = Workspace::generate_case(800);
    let case = workspace.open_case();
    let sources = &case.networks().source;
    let targets = &case.networks().target;
    let has_equal_names = |link: &&Row| {
        let name = sources.find_display_name(sources.find_account(&link["source"]).unwrap());
        name.is_some()
            && name == targets.find_display_name(targets.find_account(&link["target"]).unwrap())
    };
    let true_links = parse_csv(&workspace.read("data/truth.csv"));
    workspace.write_links("biased.csv", true_links.iter().filter(has_equal_names));
    workspace.run_successfully(
        "init biased --source data/forum --target data/chirp --anchors biased.csv",
    );
    workspace.run_successfully("train biased");
    let hits = workspace.measure_hits_at_1("biased");
    assert!(hits > 0.85, "Hits@1 is {hits}");
    let likely_links = workspace.run_csv("export biased predictions --min-probability 0.9");
    workspace.assert_high_precision(&likely_links, 150);
}

#[test]
fn anchors_that_share_an_account_are_kept_and_reported() {
    let workspace = Workspace::with_files(&[
        ("a/accounts.csv", "id\n1\n2\n3\n"),
        ("anchors.csv", "source,target\n1,1\n1,2\n3,3\n"),
    ]);
    let report =
        workspace.run_with_exit_code(0, "init case --source a --target a --anchors anchors.csv");
    assert_contains(
        &report,
        "link 1 account to more than one other, such as \"1\"",
    );
    assert_eq!(workspace.run_csv("export case labels").len(), 3);
}

#[test]
fn a_simulated_review_improves_accuracy_and_stores_no_decision() {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 300 --anchor-share 0.02");
    workspace.run_successfully(
        "init case --source data/forum --target data/chirp --anchors data/anchors.csv",
    );
    workspace.run_successfully("train case --evidence structure");
    let original_history = workspace.run_successfully("export case history");
    let original_model = workspace.read("case/model.bin");
    let steps = workspace.run_json("evaluate case --truth data/truth.csv --simulate 40");
    assert_eq!(
        [0, 1, 2].map(|index| steps[index]["decisions"].as_u64().unwrap()),
        [0, 25, 40]
    );
    for queue in ["useful", "random"] {
        assert!(
            steps[2][queue].as_f64().unwrap() > steps[0][queue].as_f64().unwrap() + 0.15,
            "{steps}"
        );
    }
    assert_eq!(
        workspace.run_successfully("export case history"),
        original_history
    );
    assert!(workspace.read("case/model.bin") == original_model);
}
