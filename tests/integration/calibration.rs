//! Probabilities and error rates under labels that are few, outdated or no random sample.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use anchorlink::{Decision, DecisionOptions, Verdict};

use crate::common::{Row, Workspace, assert_contains, parse_csv, parse_number};

const ACCOUNT_COUNT: usize = 400;
const IGNORED_NOTE: &str =
    "the column `key` is not used: it identifies 100% of the confirmed links";

/// Creates the case `keyed` from the generated networks with one more column, `key`. Both accounts of
/// `links[index]` get `format_key(index)`, and each other account gets `format_other(side, index)`,
/// where the index continues from the number of links.
fn create_keyed_case(
    workspace: &Workspace,
    links: &[Row],
    format_key: fn(usize) -> String,
    format_other: fn(usize, usize) -> String,
) {
    for (side, (network, column)) in [("forum", "source"), ("chirp", "target")]
        .iter()
        .enumerate()
    {
        let path = format!("data/{network}/accounts.csv");
        let bytes = workspace.read(&path);
        let mut reader = csv::Reader::from_reader(&bytes[..]);
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer
            .write_record(reader.headers().unwrap().iter().chain(["key"]))
            .unwrap();
        let mut other_indices = links.len()..;
        for record in reader.records().map(Result::unwrap) {
            let key = match links.iter().position(|link| link[*column] == record[0]) {
                Some(index) => format_key(index),
                None => format_other(side, other_indices.next().unwrap()),
            };
            writer.write_record(record.iter().chain([&*key])).unwrap();
        }
        workspace.write(&path, writer.into_inner().unwrap());
    }
    workspace.run_successfully(
        "init keyed --source data/forum --target data/chirp --anchors data/anchors.csv",
    );
}

fn count_correct(predictions: &[Row], true_links: &[Row]) -> usize {
    let is_same = |a: &Row, b: &Row| a["source"] == b["source"] && a["target"] == b["target"];
    let is_correct = |row: &&Row| true_links.iter().any(|link| is_same(link, row));
    predictions.iter().filter(is_correct).count()
}

fn format_address(index: usize) -> String {
    format!(
        "{:x}@mail.example",
        (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    )
}

#[test]
fn a_column_that_only_selected_the_anchors_changes_no_prediction() {
    type Formats = (fn(usize) -> String, fn(usize, usize) -> String);
    let joined: Formats = (format_address, |_, _| String::new());
    let joined_among_others: Formats = (format_address, |side, index| {
        format_address(index + 1000 * (side + 1))
    });
    let numbered: Formats = (
        |index| (index + 1).to_string(),
        |_, index| (index + 1).to_string(),
    );
    for (format_key, format_other) in [joined, joined_among_others, numbered] {
        let workspace = Workspace::generate_case(ACCOUNT_COUNT);
        let anchors = parse_csv(&workspace.read("data/anchors.csv"));
        create_keyed_case(&workspace, &anchors, format_key, format_other);
        assert_contains(
            &workspace.run_with_exit_code(0, "train keyed"),
            IGNORED_NOTE,
        );
        workspace.run_successfully("train case");
        let [actual, expected] = ["keyed", "case"]
            .map(|case| workspace.run_csv(&format!("rank {case} --top 1 --format csv")));
        assert!(actual == expected, "{}", format_key(0));
        let pair = format!("{} {}", actual[0]["source"], actual[0]["target"]);
        assert_contains(
            &workspace.run_successfully(&format!("explain keyed {pair}")),
            "key",
        );
    }
}

#[test]
fn a_column_that_identifies_the_other_matches_too_is_used() {
    // With most links as anchors, too few pairs remain to validate the column without a training.
    for anchor_share in [0.2, 0.7] {
        let workspace = Workspace::empty();
        workspace.run_successfully(&format!(
            "generate data --accounts {ACCOUNT_COUNT} --anchor-share {anchor_share}"
        ));
        let true_links = parse_csv(&workspace.read("data/truth.csv"));
        create_keyed_case(&workspace, &true_links, format_address, |_, _| {
            String::new()
        });
        let report = workspace.run_with_exit_code(0, "train keyed");
        assert!(!report.contains("is not used"), "{report}");
        assert_eq!(workspace.measure_hits_at_1("keyed"), 1.0, "{anchor_share}");
    }
}

#[test]
fn accepting_the_likely_predictions_inflates_no_holdout_and_keeps_the_rest_calibrated() {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 1500 --seed 4 --anchor-share 0.15");
    workspace.run_successfully(
        "init case --source data/forum --target data/chirp --anchors data/anchors.csv",
    );
    let true_links = parse_csv(&workspace.read("data/truth.csv"));
    let train_and_count_holdout = || {
        let report = workspace.run_with_exit_code(0, "train case");
        let (before, _) = report.split_once(" hold-out anchors").unwrap();
        before.rsplit(' ').next().unwrap().to_owned()
    };
    let holdout_count = train_and_count_holdout();
    let first = workspace.run_csv("export case predictions --min-probability 0.99");
    for row in &first[..20] {
        let pair = format!("{} {}", row["source"], row["target"]);
        workspace.run_successfully(&format!("label case {pair} --as confirm"));
    }
    for iteration in 0..2 {
        workspace.run_successfully("confirm-all case --min-probability 0.9 --yes");
        assert_eq!(train_and_count_holdout(), holdout_count);
        let predictions = workspace.run_csv("export case predictions");
        let correct_count = count_correct(&predictions, &true_links) as f64;
        let probabilities = predictions
            .iter()
            .map(|row| parse_number(row, "probability"));
        let expected_count: f64 = probabilities.sum();
        assert!(
            (0.6..1.5).contains(&(expected_count / correct_count)),
            "in iteration {iteration}, {correct_count} are correct and {expected_count} expected"
        );
    }
}

#[test]
fn a_few_anchors_between_otherwise_unrelated_networks_give_no_likely_link() {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 1500 --seed 4 --anchor-share 0.03");
    let anchors = parse_csv(&workspace.read("data/anchors.csv"));
    workspace.run_successfully(
        "init case --source data/forum --target data/chirp --anchors data/anchors.csv",
    );
    let mut links = parse_csv(&workspace.read("data/truth.csv"));
    links.retain(|link| !anchors.contains(link));
    let exclusions = links.iter().enumerate().map(|(index, link)| {
        let side = ["source", "target"][index % 2];
        format!(" --{side} {}", link[side])
    });
    workspace.run_successfully(&format!("exclude case{}", String::from_iter(exclusions)));
    workspace.run_successfully("train case");
    let likely_links = workspace.run_csv("export case predictions --min-probability 0.9");
    assert!(likely_links.len() <= 3, "{likely_links:?}");
}

/// Creates `case` with the true links as anchors whose handles share the most letter pairs.
fn create_case_with_similar_anchors(workspace: &Workspace, anchor_count: usize) {
    let [source_bigrams, target_bigrams] = ["forum", "chirp"].map(|network| {
        let accounts = parse_csv(&workspace.read(&format!("data/{network}/accounts.csv")));
        HashMap::<_, _>::from_iter(accounts.iter().map(|row| {
            let bigrams = row["handle"].as_bytes().windows(2).map(Vec::from);
            (row["id"].clone(), HashSet::<_>::from_iter(bigrams))
        }))
    });
    let mut links = parse_csv(&workspace.read("data/truth.csv"));
    links.sort_by_cached_key(|link| {
        let [source, target] = [
            &source_bigrams[&link["source"]],
            &target_bigrams[&link["target"]],
        ];
        Reverse(100 * source.intersection(target).count() / source.union(target).count().max(1))
    });
    workspace.write_links("similar.csv", &links[..anchor_count]);
    workspace.run_successfully(
        "init case --source data/forum --target data/chirp --anchors similar.csv",
    );
}

#[test]
fn anchors_with_similar_handles_are_reported_and_the_other_links_are_still_found() {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 1500 --seed 4");
    create_case_with_similar_anchors(&workspace, 160);
    let report = workspace.run_with_exit_code(0, "train case");
    assert_contains(&report, "the confirmed links are more similar in `handle");
    assert!(!report.contains("estimated match rate"), "{report}");
    let messages = workspace
        .create_command("evaluate case")
        .output()
        .unwrap()
        .stderr;
    assert_contains(
        &String::from_utf8(messages).unwrap(),
        "hold-out figures do not apply",
    );
    let likely_links = workspace.run_csv("export case predictions --min-probability 0.9");
    workspace.assert_high_precision(&likely_links, 600);
}

#[test]
fn an_error_rate_selects_the_lowest_threshold_that_meets_it() {
    let workspace = Workspace::generate_case(ACCOUNT_COUNT);
    let report = workspace.run_with_exit_code(0, "train case");
    assert!(!report.contains("the confirmed links"), "{report}");
    let predictions = workspace.run_csv("export case predictions --min-probability 0.5");
    let mut errors = Vec::from_iter(
        predictions
            .iter()
            .map(|row| 1.0 - parse_number(row, "probability")),
    );
    errors.sort_by(f64::total_cmp);
    let meets_rate = |&count: &usize| errors[..count].iter().sum::<f64>() <= 0.005 * count as f64;
    let expected_count = (1..=errors.len()).rfind(meets_rate).unwrap();
    assert!(expected_count < errors.len());
    let preview = workspace.run_successfully("confirm-all case --max-error-rate 0.005");
    assert_eq!(preview.lines().count(), expected_count);
    let summary = workspace.run_with_exit_code(0, "confirm-all case --max-error-rate 0.5% --yes");
    let expected_errors: f64 = errors[..expected_count].iter().sum();
    assert_contains(
        &summary,
        &format!("about {expected_errors:.1} are wrong (0 to "),
    );
    let labels = workspace.run_successfully("export case labels --details");
    assert_eq!(labels.matches(",bulk,").count(), expected_count);
    for options in [
        "",
        " --max-error-rate 0.5",
        " --max-error-rate 1% --min-probability 0.9",
    ] {
        workspace.run_with_exit_code(2, &format!("confirm-all case{options}"));
    }
}

#[test]
fn a_no_match_is_reopened_for_later_targets_only() {
    let workspace = Workspace::with_accounts("");
    let append_account = |network: &str, row: &str| {
        let path = format!("data/{network}/accounts.csv");
        workspace.write(&path, [workspace.read(&path), row.into()].concat());
    };
    append_account("forum", "late,orsolya_v,Orsolya Vantreck,,,\n");
    workspace.run_successfully("update case --source data/forum");
    workspace.run_successfully("train case");
    workspace.run_successfully("label case late --as no-match");
    let is_undecided = || {
        let queue = workspace.run_csv("queue case all --format csv");
        queue.iter().any(|row| row["source"] == "late")
    };
    workspace.run_successfully("update case --target data/chirp");
    assert!(!is_undecided());

    append_account("chirp", "new,orsolya_v,Orsolya Vantreck,,,\n");
    let report = workspace.run_with_exit_code(0, "update case --target data/chirp");
    assert_contains(&report, "1 source marked no match before the new targets");
    assert!(is_undecided());
    let ranking = workspace.run_csv("rank case --account late --format csv");
    assert_eq!(
        Vec::from_iter(ranking.iter().map(|row| &row["target"])),
        ["new"]
    );
    assert_contains(
        &workspace.run_successfully("export case labels"),
        "late,,no-match",
    );

    workspace.run_successfully("label case late --as no-match");
    assert!(!is_undecided());
    workspace.run_successfully("undo case");
    assert!(is_undecided());
}

#[test]
fn a_short_list_of_sources_trains_without_anchors() {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 1000 --seed 4");
    let accounts = String::from_utf8(workspace.read("data/forum/accounts.csv")).unwrap();
    workspace.write(
        "list/accounts.csv",
        Vec::from_iter(accounts.lines().take(101)).join("\n"),
    );
    workspace.run_successfully("init case --source list --target data/chirp");
    workspace.run_successfully("train case");
    let true_links = parse_csv(&workspace.read("data/truth.csv"));
    let predictions = workspace.run_csv("export case predictions --min-probability 0.5");
    let correct_count = count_correct(&predictions, &true_links);
    assert!(
        correct_count >= 12 && 3 * correct_count >= 2 * predictions.len(),
        "{correct_count} of {} are correct",
        predictions.len()
    );
}

#[test]
fn a_short_list_of_unrelated_sources_trains_and_gives_next_to_no_likely_link() {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 1000 --seed 4");
    for seed in [6, 9] {
        workspace.run_successfully(&format!("generate other{seed} --accounts 30 --seed {seed}"));
        workspace.run_successfully(&format!(
            "init case{seed} --source other{seed}/forum --target data/chirp"
        ));
        workspace.run_successfully(&format!("train case{seed}"));
        let likely_links = workspace.run_csv(&format!(
            "export case{seed} predictions --min-probability 0.9"
        ));
        assert!(likely_links.len() <= 1, "{likely_links:?}");
    }
}

/// Rejects every second of 40 likely predictions and confirms the others, then trains. Returns the
/// messages of `train` and the sum of the remaining probabilities.
fn refute_predictions(is_audit: bool) -> (String, f64) {
    let workspace = Workspace::generate_case(ACCOUNT_COUNT);
    workspace.run_successfully("train case");
    let predictions = workspace.run_csv("export case predictions --min-probability 0.9");
    let mut case = workspace.open_case();
    for (index, row) in predictions[..40].iter().enumerate() {
        let source = case.networks().source.find_account(&row["source"]).unwrap();
        let target = case.networks().target.find_account(&row["target"]).unwrap();
        let decision = Decision {
            source,
            target: Some(target),
            verdict: [Verdict::Confirm, Verdict::Reject][index % 2],
        };
        let options = DecisionOptions {
            audited_candidate: is_audit.then(|| (target, parse_number(row, "probability"))),
            ..DecisionOptions::default()
        };
        case.record_decision(decision, options).unwrap();
    }
    let report = workspace.run_with_exit_code(0, "train case");
    let remaining = workspace.run_csv("export case predictions");
    (
        report,
        remaining
            .iter()
            .map(|row| parse_number(row, "probability"))
            .sum(),
    )
}

#[test]
fn audited_errors_lower_the_other_probabilities() {
    let (control_report, control_sum) = refute_predictions(false);
    assert!(
        !control_report.contains("random audit of"),
        "{control_report}"
    );
    let (report, sum) = refute_predictions(true);
    assert_contains(
        &report,
        "the random audit of 40 predictions moved the prior log-odds by -",
    );
    assert!(sum < 0.85 * control_sum, "{sum} against {control_sum}");
}

#[test]
fn a_neighbor_of_every_account_counts_for_nearly_nothing() {
    let workspace = Workspace::with_accounts("hub,,,,,\nfriend,,,,,\nfan,,,,,\nguest,,,,,\n");
    for network in ["forum", "chirp"] {
        let accounts = parse_csv(&workspace.read(&format!("data/{network}/accounts.csv")));
        let others = accounts
            .iter()
            .filter(|row| !["hub", "guest"].contains(&&*row["id"]));
        let mut edges = String::from_iter(others.map(|row| format!("{},hub,\n", row["id"])));
        edges += "guest,friend,\n";
        let path = format!("data/{network}/edges.csv");
        workspace.write(&path, [workspace.read(&path), edges.into()].concat());
    }
    workspace.run_successfully("update case --source data/forum --target data/chirp");
    workspace.run_successfully("label case hub hub --as confirm");
    workspace.run_successfully("label case friend friend --as confirm");
    workspace.run_successfully("train case");
    let [through_hub, through_friend] = ["fan", "guest"].map(|id| {
        let explanation = workspace.run_json(&format!("explain case {id} {id}"));
        assert_eq!(
            explanation["neighbors"]["matched"]
                .as_array()
                .unwrap()
                .len(),
            1
        );
        explanation["contributions"]["matched"].as_f64().unwrap()
    });
    assert!(
        through_hub < 0.05 && through_friend > 0.5,
        "{through_hub} and {through_friend}"
    );
}
