//! INFUNE, UIL-HGAN and their studies. These tests also run with `--features ndarray`.

use std::collections::BTreeSet;

use crate::common::{Row, Workspace, assert_contains, parse_csv, parse_number};
use serde_json::{Value, json};

/// Values of `--model`, with smaller hyperparameters than the defaults to keep the tests fast.
const INFUNE: &str = "infune --dimension 48 --hidden 96 --epochs 24";
const HGAN: &str = "hgan --epochs 12";
const MODELS: [&str; 2] = [INFUNE, HGAN];

fn get_float(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn explain_pair(workspace: &Workspace, row: &Row) -> Value {
    workspace.run_json(&format!("explain case {} {}", row["source"], row["target"]))
}

/// Trains `model` on profile, content, structure and all three, and asserts that the mean
/// reciprocal rank (MRR) on the test links reaches each of `min_mrrs` and is highest with all three.
///
/// The case has 283 available targets, so a random ranking has an MRR of 0.022.
fn assert_accuracy(model: &str, min_mrrs: [f64; 4]) {
    let workspace = Workspace::generate_case(400);
    let evidence_options = [
        "profile",
        "content",
        "structure",
        "profile,content,structure",
    ];
    let mrrs = evidence_options.map(|evidence| {
        workspace.run_successfully(&format!("train case --model {model} --evidence {evidence}"));
        get_float(&workspace.run_json("evaluate case --truth data/truth.csv")["mrr"])
    });
    assert!(
        mrrs.iter().zip(min_mrrs).all(|(&mrr, min)| mrr >= min),
        "MRR on {evidence_options:?} is {mrrs:?}, expected at least {min_mrrs:?}"
    );
    let [single_kind_mrrs @ .., combined_mrr] = mrrs;
    assert!(
        single_kind_mrrs.iter().all(|&mrr| mrr < combined_mrr),
        "MRR on {evidence_options:?} is {mrrs:?}, expected the last to be the highest"
    );
}

#[test]
fn infune_learns_from_each_kind_of_evidence_and_most_from_all() {
    // The hyperparameters of `INFUNE` underfit profile or content alone.
    let model = "infune --dimension 64 --hidden 128 --epochs 60";
    assert_accuracy(model, [0.17, 0.17, 0.30, 0.51]);
}

#[test]
fn hgan_learns_from_each_kind_of_evidence_and_most_from_all() {
    assert_accuracy(HGAN, [0.56, 0.30, 0.31, 0.70]);
}

#[test]
fn evidence_study_covers_every_combination_and_agrees_with_training() {
    let workspace = Workspace::generate_case(100);
    let model = "hgan --epochs 3";
    let results = workspace.run_csv(&format!(
        "study case --truth data/truth.csv --studies evidence --format csv --model {model}"
    ));
    assert_eq!(
        Vec::from_iter(results.iter().map(|row| row["setting"].as_str())),
        [
            "profile",
            "content",
            "structure",
            "profile+content",
            "profile+structure",
            "content+structure",
            "profile+content+structure"
        ]
    );
    assert!(!workspace.path("case/model.bin").exists());

    workspace.run_successfully(&format!("train case --model {model} --evidence content"));
    let metrics = workspace.run_json("evaluate case --truth data/truth.csv");
    assert!((get_float(&metrics["mrr"]) - parse_number(&results[1], "mrr")).abs() < 1e-3);
}

#[test]
fn contributions_sum_to_the_log_odds_and_agree_with_the_ranking() {
    let workspace = Workspace::generate_case(150);
    let infune_names = [
        "competition",
        "matched",
        "node",
        "prior",
        "self",
        "unmatched",
    ];
    let hgan_names = ["competition", "content", "prior", "profile", "structure"];
    for (model, expected_names) in [(INFUNE, &infune_names[..]), (HGAN, &hgan_names)] {
        workspace.run_successfully(&format!("train case --model {model}"));
        let ranking = workspace.run_csv("rank case --top 3 --format csv");
        for row in ranking.iter().step_by(31) {
            let explanation = explain_pair(&workspace, row);
            let contributions = explanation["contributions"].as_object().unwrap();
            let mut names: Vec<_> = contributions.keys().collect();
            names.sort();
            assert_eq!(names, expected_names);
            let log_odds: f64 = contributions.values().map(get_float).sum();
            assert!((log_odds - get_float(&explanation["log_odds"])).abs() < 1e-9);
            let probability = 1.0 / (1.0 + (-log_odds).exp());
            assert!((probability - parse_number(row, "probability")).abs() < 1e-6);
            for (name, contribution) in contributions {
                assert!((get_float(contribution) - parse_number(row, name)).abs() < 1e-3);
            }
        }
    }
}

#[test]
fn diagnostics_satisfy_the_equations_of_each_model() {
    let workspace = Workspace::generate_case(150);
    let train_and_get_diagnostics = |model: &str| {
        workspace.run_successfully(&format!("train case --model {model}"));
        let prediction = workspace.run_csv("export case predictions").remove(0);
        explain_pair(&workspace, &prediction)["readings"].clone()
    };

    let diagnostics = train_and_get_diagnostics(&format!("{INFUNE} --lambda 0.5"));
    let total_similarity = &diagnostics[0];
    let [node, neighborhood] =
        [0, 1].map(|index| get_float(&total_similarity["below"][index]["value"]));
    let expected = (node + 0.5 * neighborhood) / 1.5;
    assert!((get_float(&total_similarity["value"]) - expected).abs() < 1e-6);
    assert_eq!(diagnostics[3]["name"], "structure decoder");

    // The attention weights of a node's children sum to 1. Only the top features are listed.
    let sum_child_weights = |node: &Value| -> f64 {
        let children = node["below"].as_array().unwrap().iter();
        children.filter_map(|child| child["value"].as_f64()).sum()
    };
    let user = &train_and_get_diagnostics(HGAN)[1];
    let expression = &user["below"][0];
    let category = &expression["below"][0];
    assert!((sum_child_weights(user) - 1.0).abs() < 1e-5);
    assert!((sum_child_weights(expression) - 1.0).abs() < 1e-5);
    assert!((0.01..1.001).contains(&sum_child_weights(category)));
}

#[test]
fn missing_evidence_has_no_contribution() {
    let workspace = Workspace::with_accounts("blank,,,,,\n");
    for (model, expected_no_data) in [
        (INFUNE, json!(["node", "self", "matched", "unmatched"])),
        (HGAN, json!(["profile", "content", "structure"])),
    ] {
        workspace.run_successfully(&format!("train case --model {model}"));
        let explanation = workspace.run_json("explain case blank blank");
        assert_eq!(explanation["no_data"], expected_no_data);
        assert!(
            get_float(&explanation["probability"]) < 0.1,
            "{explanation}"
        );
    }
}

#[test]
fn removed_rows_are_never_ranked() {
    let workspace = Workspace::generate_case(100);
    let anchors = parse_csv(&workspace.read("data/anchors.csv"));
    let true_links = parse_csv(&workspace.read("data/truth.csv"));
    let undecided_link = true_links
        .iter()
        .find(|link| anchors.iter().all(|row| row["source"] != link["source"]))
        .unwrap();
    // Removing an anchor leaves the undecided accounts as they are; the other link removes one.
    let excluded_links = [&anchors[0], undecided_link];
    for link in excluded_links {
        workspace.run_successfully(&format!("exclude case --source {}", link["source"]));
        workspace.run_successfully(&format!("exclude case --target {}", link["target"]));
    }
    let expected_count = 100 - anchors.len() - 1;
    for model in MODELS {
        workspace.run_successfully(&format!("train case --model {model}"));
        let ranking = workspace.rank_all_sources();
        for side in ["source", "target"] {
            let ids = BTreeSet::from_iter(ranking.iter().map(|row| row[side].as_str()));
            // A removed row has an empty id.
            assert!(!ids.contains(""), "{model} ranks a removed {side}");
            assert!(
                excluded_links
                    .iter()
                    .all(|link| !ids.contains(&*link[side]))
            );
            assert_eq!(ids.len(), expected_count, "{model}: distinct {side} ids");
        }
    }
}

#[test]
fn training_is_deterministic_across_thread_counts() {
    let workspace = Workspace::generate_case(120);
    for model in MODELS {
        let train_and_read_model = |thread_count: usize| {
            workspace.run_successfully(&format!(
                "train case --model {model} --threads {thread_count}"
            ));
            workspace.read("case/model.bin")
        };
        assert!(
            train_and_read_model(1) == train_and_read_model(3),
            "{model}: model.bin differs between 1 and 3 threads"
        );
    }
}

#[test]
fn decisions_filter_candidates_immediately_and_affect_the_next_training() {
    for model in MODELS {
        let workspace = Workspace::generate_case(150);
        let train_command = format!("train case --model {model}");
        workspace.run_successfully(&train_command);
        let initial_ranking = workspace.rank_all_sources();
        let top_pairs = Vec::from_iter(initial_ranking.iter().filter(|row| row["rank"] == "1"));
        let label_pair = |row: &Row, verdict: &str| {
            workspace.run_successfully(&format!(
                "label case {} {} --as {verdict}",
                row["source"], row["target"]
            ));
        };

        label_pair(top_pairs[0], "confirm");
        let has_confirmed_target = |row: &Row| row["target"] == top_pairs[0]["target"];
        assert!(
            !workspace
                .rank_all_sources()
                .iter()
                .any(has_confirmed_target)
        );
        workspace.run_successfully("undo case");
        assert!(workspace.rank_all_sources() == initial_ranking);

        let rejected_pairs = &top_pairs[..12];
        let sum_rejected_scores = || -> f64 {
            let explanations = rejected_pairs
                .iter()
                .map(|row| explain_pair(&workspace, row));
            explanations
                .map(|explanation| get_float(&explanation["readings"][0]["value"]))
                .sum()
        };
        let initial_score = sum_rejected_scores();
        for row in rejected_pairs {
            label_pair(row, "reject");
        }
        let is_rejected = |row: &Row| {
            let mut pairs = rejected_pairs.iter();
            pairs.any(|pair| pair["source"] == row["source"] && pair["target"] == row["target"])
        };
        assert!(!workspace.rank_all_sources().iter().any(is_rejected));
        workspace.run_successfully(&train_command);
        let retrained_score = sum_rejected_scores();
        assert!(
            retrained_score < initial_score - 0.1,
            "{model}: the rejected pairs' total score went from {initial_score} to {retrained_score}"
        );
    }
}

#[test]
fn holdout_metrics_have_no_label_leakage() {
    let workspace = Workspace::generate_case(400);
    workspace.shuffle_anchors();
    for model in MODELS {
        workspace.run_successfully(&format!("train wrong --model {model}"));
        assert!(get_float(&workspace.run_json("evaluate wrong")["hits@1"]) < 0.2);
        assert_eq!(
            workspace.run_csv("export wrong predictions --min-probability 0.5"),
            []
        );
    }
}

#[test]
fn lambda_study_agrees_with_training_and_ratio_study_splits_all_links() {
    let workspace = Workspace::generate_case(150);
    let results = workspace.run_csv(&format!(
        "study case --truth data/truth.csv --studies neighborhood,lambda,ratio --ratios 0.5 -k 3 --format csv --model {INFUNE}"
    ));
    // "0.5" is both a lambda and a ratio. The ratio study's row is the last.
    let get_result = |setting: &str, column: &str| {
        let row = results.iter().rfind(|row| row["setting"] == setting);
        parse_number(row.unwrap(), column)
    };
    for (setting, lambda) in [("without", 0.0), ("0.0", 0.0), ("with", 0.2)] {
        workspace.run_successfully(&format!("train case --model {INFUNE} --lambda {lambda}"));
        let metrics = workspace.run_json("evaluate case --truth data/truth.csv -k 3");
        let expected = get_float(&metrics["hit-precision@3"]);
        assert!((get_result(setting, "hit-precision@3") - expected).abs() < 1e-3);
    }
    let training_link_count = get_result("0.5", "anchors");
    let test_link_count = get_result("0.5", "links");
    assert_eq!(
        training_link_count + test_link_count,
        get_result("with", "anchors") + get_result("with", "links")
    );
    assert!((training_link_count - test_link_count).abs() <= 1.0);
}

#[test]
fn unmet_requirements_and_invalid_options_are_reported() {
    let workspace = Workspace::generate_case(20);
    assert_contains(
        &workspace.run_with_exit_code(1, "train case --model hgan"),
        "at least 10 confirmed links",
    );
    assert_contains(
        &workspace.run_with_exit_code(2, "train case --model hgan --theta 0.9"),
        "has no --theta",
    );
    assert_contains(
        &workspace.run_with_exit_code(2, "train case --model infune --theta 2"),
        "from 0 to 1",
    );
    assert_contains(
        &workspace.run_with_exit_code(1, "study case --truth data/truth.csv --studies lambda"),
        "needs --model infune",
    );
}
