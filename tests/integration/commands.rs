//! The interface that scripts depend on: output formats, exit codes and stored files.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;

use crate::common::{Workspace, assert_contains, parse_number};
use anchorlink::ModelKind;
use anchorlink::internal::Waterfall;
use serde_json::Value;

#[test]
fn rank_lists_every_undecided_source_in_order() {
    let workspace = Workspace::copy_trained_case();
    let ranking = workspace.run_csv("rank case --top 3 --format csv");
    assert_eq!(
        ranking.len(),
        3 * workspace.open_case().list_undecided_sources().len()
    );
    for list in ranking.chunks(3) {
        assert!(list.iter().map(|row| &row["rank"]).eq(["1", "2", "3"]));
        assert!(list.is_sorted_by_key(|row| -parse_number(row, "probability")));
    }
    let json = workspace.run_json("rank case --top 3");
    assert!(
        json.as_array()
            .unwrap()
            .iter()
            .map(|row| row["target"].as_str().unwrap())
            .eq(ranking.iter().map(|row| &row["target"]))
    );
    assert_contains(
        &workspace.run_successfully(&format!("rank case --account {}", ranking[0]["source"])),
        "none of these",
    );
}

#[test]
fn exported_predictions_equal_the_first_candidates_of_rank() {
    let workspace = Workspace::generate_case(100);
    let select_columns = |command_line: &str| {
        let rows = workspace.run_csv(command_line);
        Vec::from_iter(rows.iter().map(|row| {
            (
                row["source"].clone(),
                row["target"].clone(),
                parse_number(row, "probability"),
            )
        }))
    };
    for options in [
        "collective",
        "infune --epochs 5 --dimension 16 --hidden 16",
        "hgan --epochs 5",
    ] {
        workspace.run_successfully(&format!("train case --model {options}"));
        let compare_with_rank = || {
            let predictions = select_columns("export case predictions");
            assert_eq!(
                predictions,
                select_columns("rank case --top 1 --format csv"),
                "{options}"
            );
            predictions
        };
        let before = compare_with_rank();
        for label in [
            format!("{} {} --as confirm", before[0].0, before[0].1),
            format!("{} {} --as reject", before[1].0, before[1].1),
            format!("{} --as no-match", before[2].0),
        ] {
            workspace.run_successfully(&format!("label case {label}"));
        }
        let after = compare_with_rank();
        assert_eq!(after.len(), before.len() - 2);
        assert!(after[0].0 == before[1].0 && after[0].1 != before[1].1);
    }
}

#[test]
fn explanations_add_up_and_agree_with_rank() {
    let workspace = Workspace::copy_trained_case();
    let ranking = workspace.rank_all_sources();
    let anchor = workspace.run_csv("export case labels").remove(0);
    let check_explanation = |source: &str, target: &str| {
        let explanation = workspace.run_json(&format!("explain case {source} {target}"));
        let get_number = |value: &Value| value.as_f64().unwrap();
        let sum: f64 = ModelKind::Collective
            .list_contribution_names()
            .iter()
            .map(|name| get_number(&explanation["contributions"][name]))
            .sum();
        assert!((sum - get_number(&explanation["log_odds"])).abs() < 1e-9);
        assert!(
            (1.0 / (1.0 + (-sum).exp()) - get_number(&explanation["probability"])).abs() < 1e-12
        );
        get_number(&explanation["probability"])
    };
    for row in ranking.iter().step_by(ranking.len() / 15) {
        assert!(
            (check_explanation(&row["source"], &row["target"]) - parse_number(row, "probability"))
                .abs()
                < 1e-12
        );
    }
    check_explanation(&ranking[0]["source"], &anchor["target"]);
    check_explanation(&anchor["source"], &ranking[0]["target"]);
}

#[test]
fn rounded_contributions_still_add_up() {
    let case = Workspace::copy_trained_case().open_case();
    for source in case.list_undecided_sources() {
        for candidate in case.rank_candidates(source).unwrap().candidates {
            let waterfall = Waterfall::new(&candidate.contributions, &[]);
            let sum: f64 = waterfall.rows.iter().filter_map(|row| row.value).sum();
            assert!((sum - waterfall.log_odds.value.unwrap()).abs() < 1e-9);
            for (row, exact) in waterfall.rows.iter().zip(candidate.contributions.values()) {
                assert_eq!(row.value.is_some(), exact.is_some());
                assert!((row.value.unwrap_or(0.0) - exact.unwrap_or(0.0)).abs() < 0.01);
            }
        }
    }
}

#[test]
fn neighbors_are_classified_by_their_edges() {
    let workspace = Workspace::copy_trained_case();
    let case = workspace.open_case();
    let source_graph = &case.networks().source.graph;
    let target_graph = &case.networks().target.graph;
    for source in case.list_undecided_sources() {
        let target = case.rank_candidates(source).unwrap().candidates[0].target;
        let neighbors = case.explain_pair(source, target).unwrap().neighbors;
        if neighbors.degrees.contains(&0) {
            assert!(neighbors.matched.is_empty() && neighbors.unmatched.is_empty());
            continue;
        }
        let unlinked_counts = [
            neighbors.unlinked_sources.len(),
            neighbors.unlinked_targets.len(),
        ];
        for side in 0..2 {
            let count =
                neighbors.matched.len() + neighbors.count_unmatched()[side] + unlinked_counts[side];
            assert_eq!(count, neighbors.degrees[side]);
        }
        let shares = Vec::from_iter(neighbors.matched.iter().map(|link| link.share));
        assert!(shares.is_sorted_by(|a, b| a >= b) && shares.iter().sum::<f64>() < 1.0 + 1e-9);
        for link in neighbors.matched.iter().filter(|link| !link.is_confirmed()) {
            let expected = case
                .explain_pair(link.source, link.target)
                .unwrap()
                .contributions
                .probability();
            assert_eq!(link.probability, Some(expected));
        }
        let count_edges = |link: &anchorlink::internal::LinkedNeighbor| {
            assert_eq!(
                link.is_confirmed(),
                case.labels().is_confirmed(link.source, link.target)
            );
            usize::from(source_graph.are_neighbors(source, link.source))
                + usize::from(target_graph.are_neighbors(target, link.target))
        };
        assert!(neighbors.matched.iter().all(|link| count_edges(link) == 2));
        assert!(
            neighbors
                .unmatched
                .iter()
                .all(|link| count_edges(link) == 1)
        );
        let iter_links = || neighbors.matched.iter().chain(&neighbors.unmatched);
        let sources: BTreeSet<_> = iter_links()
            .map(|link| link.source)
            .chain(neighbors.unlinked_sources.clone())
            .collect();
        let targets: BTreeSet<_> = iter_links()
            .map(|link| link.target)
            .chain(neighbors.unlinked_targets.clone())
            .collect();
        assert!(
            source_graph
                .neighbors(source)
                .iter()
                .all(|neighbor| sources.contains(neighbor))
        );
        assert!(
            target_graph
                .neighbors(target)
                .iter()
                .all(|neighbor| targets.contains(neighbor))
        );
    }
}

#[test]
fn evaluate_scores_the_ranks_that_rank_prints() {
    let workspace = Workspace::copy_trained_case();
    let ranking = workspace.rank_all_sources();
    let first = &ranking[0];
    let fourth = ranking.iter().rfind(|row| row["rank"] == "4").unwrap();
    let anchor = workspace.run_csv("export case labels").remove(0);
    let links =
        [first, fourth, &anchor].map(|row| format!("{},{}\n", row["source"], row["target"]));
    workspace.write("truth.csv", format!("source,target\n{}", links.concat()));
    let metrics = workspace.run_json("evaluate case --truth truth.csv --k 1,5");
    let expected = serde_json::json!({
        "links": 2, "hits@1": 0.5, "hits@5": 1.0, "mrr": 0.625, "hit-precision@1": 0.5, "hit-precision@5": 0.7,
    });
    assert_eq!(metrics, expected);
}

/// A trained case whose ids and names contain spreadsheet formulas and terminal escape sequences.
fn create_case_with_special_characters() -> Workspace {
    let accounts = "id,name\n=1+1,Ilka\n@tovi,Tovi\n'=q,Oru\n-7,\x1b[2JMarsk\n+x,Zed\n";
    let workspace = Workspace::with_files(&[
        ("a/accounts.csv", accounts),
        ("b/accounts.csv", accounts),
        ("anchors.csv", "source,target\n=1+1,=1+1\n@tovi,@tovi\n"),
    ]);
    workspace.run_successfully("init case --source a --target b --anchors anchors.csv");
    workspace.run_successfully("train case");
    workspace
}

#[test]
fn exported_labels_import_as_anchors_and_predictions_do_not() {
    let workspace = create_case_with_special_characters();
    for label in [
        "'=q '=q --as confirm",
        "-7 +x --as reject",
        "-7 -7 --as unsure",
        "+x --as no-match",
    ] {
        workspace.run_successfully(&format!("label case {label}"));
    }
    workspace.run_successfully("export case labels --output labels.csv");
    workspace.run_successfully("init copy --source a --target b --anchors labels.csv");
    let export_labels = |case| {
        let rows = workspace.run_csv(&format!("export {case} labels"));
        Vec::from_iter(
            rows.iter()
                .map(|row| ["source", "target", "decision"].map(|column| row[column].clone())),
        )
    };
    assert_eq!(export_labels("copy"), export_labels("case"));
    assert_eq!(export_labels("case").len(), 6);
    workspace.write(
        "checked.csv",
        "source,target,probability,decision\n-7,-7,0.9,\n+x,+x,0.9,confirm\n",
    );
    assert_contains(
        &workspace.run_with_exit_code(
            0,
            "init checked --source a --target b --anchors checked.csv",
        ),
        "1 dropped: a prediction without a decision",
    );
    assert_eq!(export_labels("checked"), [["'+x", "'+x", "confirm"]]);
    workspace.run_successfully("undo case");
    workspace.run_successfully("undo case");
    for command in [
        "export case predictions",
        "export case history",
        "rank case --format csv",
    ] {
        workspace.write("other.csv", workspace.run_successfully(command));
        assert_contains(
            &workspace
                .run_with_exit_code(1, "init wrong --source a --target b --anchors other.csv"),
            "predictions",
        );
    }
}

#[test]
fn formulas_and_escape_sequences_are_neutralized_in_output() {
    let workspace = create_case_with_special_characters();
    for command in ["rank case", "explain case -7 -7"] {
        let text = workspace.run_successfully(command);
        assert!(
            text.contains("Marsk") && !text.contains('\x1b'),
            "{command}"
        );
    }
    for command in [
        "rank case --format csv",
        "export case labels",
        "export case predictions",
    ] {
        for row in workspace.run_csv(command) {
            assert!(
                !row.values().any(|cell| cell.starts_with(['=', '+', '@'])),
                "{row:?}"
            );
        }
    }
}

#[test]
fn exit_codes_distinguish_usage_errors_from_failures() {
    let workspace = Workspace::copy_trained_case();
    for command_line in [
        "rank",
        "rank case --top 0",
        "label case f01 --as confirm",
        "train case --evidence luck",
    ] {
        workspace.run_with_exit_code(2, command_line);
    }
    assert_contains(
        &workspace.run_with_exit_code(1, "rank nowhere"),
        "not a case",
    );
    assert_contains(
        &workspace.run_with_exit_code(1, "explain case ghost c01"),
        "no account with id \"ghost\"",
    );
    assert_contains(
        &workspace.run_with_exit_code(1, "review case"),
        "needs a terminal",
    );
}

#[test]
fn closed_pipe_ends_a_command_without_an_error() {
    let workspace = Workspace::copy_trained_case();
    for command_line in [
        "rank case --top 100 --format csv",
        "explain case f01 c01 --format json",
        "export case labels",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = workspace
            .create_command(command_line)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{command_line}: {output:?}"
        );
    }
}

#[test]
fn sample_data_matches_the_generator_output() {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data");
    let tables = ["forum", "chirp"]
        .map(|side| ["accounts", "edges", "posts"].map(|table| format!("{side}/{table}")));
    for name in tables
        .concat()
        .into_iter()
        .chain(["anchors".into(), "truth".into()])
    {
        let sample_path =
            Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("sample-data/{name}.csv"));
        assert!(
            std::fs::read(sample_path).unwrap() == workspace.read(&format!("data/{name}.csv")),
            "{name}"
        );
    }
}

#[test]
fn usage_errors_list_the_valid_values() {
    let workspace = Workspace::empty();
    for (command_line, expected) in [
        ("queue case unknown", "conflicts, disagreements"),
        (
            "export case unknown",
            "labels, history, predictions, report, model",
        ),
        (
            "study case --truth truth.csv --studies unknown",
            "ratio, evidence, neighborhood, lambda",
        ),
    ] {
        assert_contains(&workspace.run_with_exit_code(2, command_line), expected);
    }
}

#[test]
fn label_and_explain_give_the_same_warnings_including_a_competing_source() {
    let workspace = Workspace::with_accounts(
        "t1,orsolya_v,Orsolya Vantreck,,,\nt2,orsolya_v,Orsolya Vantreck,,,\n",
    );
    workspace.run_successfully("train case");
    let list_notes = |pair: &str| -> Vec<String> {
        let explanation = workspace.run_json(&format!("explain case {pair}"));
        serde_json::from_value(explanation["notes"].clone()).unwrap()
    };
    let competitor_probability = workspace.run_json("explain case t2 t1")["probability"]
        .as_f64()
        .unwrap();
    let expected = format!(
        "competing source: @orsolya_v has probability {competitor_probability:.2} for this target"
    );
    assert_contains(&workspace.run_successfully("explain case t1 t1"), &expected);
    let mut explain_warnings = list_notes("t1 t1");
    explain_warnings.retain(|note| !note.starts_with("Why"));
    assert!(explain_warnings.contains(&expected), "{explain_warnings:?}");

    let messages = workspace.run_with_exit_code(0, "label case t1 t1 --as confirm");
    let label_warnings = messages
        .lines()
        .filter_map(|line| line.strip_prefix("warning: "));
    assert_eq!(Vec::from_iter(label_warnings), explain_warnings);

    // A decided source no longer competes for the other target.
    let notes = list_notes("t2 t2");
    assert!(
        !notes
            .iter()
            .any(|note| note.starts_with("competing source")),
        "{notes:?}"
    );
}
