//! Training and explanations. These tests also run with `--features ndarray`.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::common::{GROUP_NAMES, Row, Workspace, assert_contains, parse_csv, parse_number};
use anchorlink::internal::PredictionTable;
use anchorlink::{Decision, Error, Progress, Result, Settings, Verdict};

fn generate_trained_case(account_count: usize) -> Workspace {
    let workspace = Workspace::generate_case(account_count);
    workspace.run_successfully("train case");
    workspace
}

#[test]
fn combined_evidence_is_more_accurate_than_each_kind_alone() {
    let workspace = Workspace::generate_case(400);
    let train_and_measure_hits = |evidence: &str| {
        workspace.run_successfully(&format!("train case --evidence {evidence}"));
        workspace.measure_hits_at_1("case")
    };
    let combined_hits = train_and_measure_hits("profile,content,structure");
    assert!(combined_hits > 0.88, "Hits@1 is {combined_hits}");
    for kind in ["profile", "content", "structure"] {
        let hits = train_and_measure_hits(kind);
        assert!(
            hits > 0.4 && hits < combined_hits,
            "Hits@1 is {hits} with {kind}, and {combined_hits} with all evidence"
        );
    }
}

#[test]
fn likely_links_are_precise_and_probabilities_sum_to_at_most_one_per_account() {
    let workspace = generate_trained_case(400);
    let mut ranking = workspace.rank_all_sources();
    for side in ["source", "target"] {
        let mut sums = BTreeMap::<_, f64>::new();
        for row in &ranking {
            *sums.entry(&row[side]).or_default() += parse_number(row, "probability");
        }
        for (id, sum) in sums {
            assert!(sum < 1.05, "the probabilities of {side} {id} sum to {sum}");
        }
    }
    ranking.retain(|row| parse_number(row, "probability") >= 0.9);
    workspace.assert_high_precision(&ranking, 100);
}

#[test]
fn training_depends_on_the_seed_and_not_on_the_thread_count() {
    let workspace = Workspace::generate_case(200);
    let train_and_read_model = |options: &str| {
        workspace.run_successfully(&format!("train case {options}"));
        workspace.read("case/model.bin")
    };
    let single_thread_model = train_and_read_model("--seed 7 --threads 1");
    assert!(single_thread_model == train_and_read_model("--seed 7 --threads 3"));
    assert!(single_thread_model != train_and_read_model("--seed 8 --threads 1"));
}

#[test]
fn contributions_have_their_documented_signs_and_are_relative_to_an_unrelated_pair() {
    let case = generate_trained_case(150).open_case();
    let networks = case.networks();
    let ranker = case.ranker().unwrap();
    let mut sums = [0.0; GROUP_NAMES.len()];
    let mut pair_count = 0.0;
    for source in networks.source.iter_accounts().step_by(5) {
        for target in networks.target.iter_accounts().step_by(7) {
            let contributions = ranker.create_scorer().score_pair(source, target);
            let values = contributions.groups.map(|value| value.unwrap_or(0.0));
            let [.., matched, unmatched] = values;
            assert!(
                matched >= 0.0 && unmatched <= 0.0 && contributions.competition <= 0.0,
                "{contributions:?}"
            );
            for (sum, value) in sums.iter_mut().zip(values) {
                *sum += value;
            }
            pair_count += 1.0;
        }
    }
    // `unmatched` is omitted, because an unrelated pair does have unmatched neighbors.
    for (name, sum) in GROUP_NAMES.iter().zip(sums).take(4) {
        let mean = sum / pair_count;
        assert!((-3.0..1.0).contains(&mean), "the mean of {name} is {mean}");
    }
}

#[test]
fn missing_evidence_contributes_zero() {
    let workspace = Workspace::with_accounts("blank,,,,,\n");
    workspace.run_successfully("train case");
    let explanation = workspace.run_json("explain case blank blank");
    assert_eq!(explanation["no_data"], serde_json::json!(GROUP_NAMES));
    for name in GROUP_NAMES {
        assert_eq!(explanation["contributions"][name], 0.0, "{name}");
    }
    assert!(explanation["probability"].as_f64().unwrap() < 0.1);
    let text = workspace.run_successfully("explain case blank blank");
    assert!(
        text.lines()
            .any(|line| line.split_whitespace().eq(["profile", "no", "data"])),
        "{text}"
    );
    let ranking = workspace.rank_all_sources();
    assert!(ranking.iter().any(|row| row["source"] == "blank"));
}

#[test]
fn profiles_with_no_field_in_common_contribute_zero() {
    let workspace = Workspace::with_accounts("city,,,Velmora,,\nbio,,,,Potter,\n");
    workspace.run_successfully("train case");
    let explanation = workspace.run_json("explain case city bio");
    assert_eq!(explanation["contributions"]["profile"], 0.0);
}

#[test]
fn holdout_metrics_have_no_label_leakage() {
    let workspace = Workspace::generate_case(300);
    let anchor_count = workspace.shuffle_anchors();
    assert_contains(
        &workspace.run_with_exit_code(0, "train wrong"),
        "hold-out anchors: Hits@1",
    );
    let metrics = workspace.run_json("evaluate wrong");
    assert_eq!(metrics["links"], anchor_count / 5);
    assert!(metrics["hits@1"].as_f64().unwrap() < 0.15, "{metrics}");
}

#[test]
fn training_learns_from_rejections_and_no_matches() {
    for verdict in ["reject", "no-match"] {
        let workspace = Workspace::generate_case(300);
        workspace.run_successfully("train case --evidence profile");
        let predictions = workspace.run_csv("export case predictions --min-probability 0.6");
        let mut labels = workspace.run_successfully("export case labels");
        let mut unlabeled_pairs = Vec::new();
        for (index, row) in predictions.iter().enumerate() {
            if index % 4 == 0 {
                unlabeled_pairs.push(row);
            } else {
                let target = if verdict == "reject" {
                    &row["target"]
                } else {
                    ""
                };
                labels += &format!("{},{target},{verdict},,,,,\n", row["source"]);
            }
        }
        workspace.write("labels.csv", labels);
        workspace.run_successfully(
            "init negatives --source data/forum --target data/chirp --anchors labels.csv",
        );
        workspace.run_successfully("train negatives --evidence profile");
        // These pairs have no decision, so only the scorer can change their contributions.
        let compute_mean_contribution = |case_name: &str| -> f64 {
            let contributions = unlabeled_pairs.iter().map(|row| {
                let command = format!("explain {case_name} {} {}", row["source"], row["target"]);
                workspace.run_json(&command)["contributions"]["profile"]
                    .as_f64()
                    .unwrap()
            });
            contributions.sum::<f64>() / unlabeled_pairs.len() as f64
        };
        let [before, after] = ["case", "negatives"].map(compute_mean_contribution);
        assert!(
            after < before - 0.7,
            "{verdict}: the mean profile contribution went from {before} to {after}"
        );
    }
}

#[test]
fn a_warm_start_is_about_as_accurate_as_a_full_training() {
    let workspace = generate_trained_case(2000);
    let true_links = parse_csv(&workspace.read("data/truth.csv"));
    let predictions = workspace.run_csv("export case predictions");
    let is_undecided = |link: &&Row| {
        predictions
            .iter()
            .any(|row| row["source"] == link["source"])
    };
    workspace.write_links("new.csv", true_links.iter().filter(is_undecided).take(50));
    workspace.run_successfully("merge case new.csv");
    let train_and_measure = |expected_step: &str| {
        assert_contains(
            &workspace.run_with_exit_code(0, "train case"),
            expected_step,
        );
        let case = workspace.open_case();
        assert_eq!(case.ranker().unwrap().untrained_change_count(), 0);
        let likely_links = workspace.run_csv("export case predictions --min-probability 0.9");
        (
            workspace.measure_hits_at_1("case"),
            likely_links.len() as f64,
        )
    };
    let (warm_hits, warm_likely_count) = train_and_measure("learning from the new decisions");
    let (full_hits, full_likely_count) = train_and_measure("round 1");
    assert!(
        warm_hits > full_hits - 0.015,
        "Hits@1 is {warm_hits} after a warm start, and {full_hits} after a full training"
    );
    assert!(
        (warm_likely_count / full_likely_count - 1.0).abs() < 0.06,
        "{warm_likely_count} likely links after a warm start, {full_likely_count} after a full training"
    );
}

#[test]
fn a_revised_prediction_table_is_close_to_a_recomputed_one() {
    let workspace = Workspace::generate_case(5100);
    workspace.run_successfully("train case --evidence profile,structure");
    let mut case = workspace.open_case();
    let progress = Progress::silent();
    let stale_table = PredictionTable::compute(case.ranker().unwrap(), &progress).unwrap();
    for (source, prediction) in stale_table
        .iter()
        .filter(|(_, prediction)| (0.1..0.6).contains(&prediction.get_probability(0)))
        .take(5)
    {
        let decision = Decision {
            source,
            target: prediction.top_target(),
            verdict: Verdict::Confirm,
        };
        let _ = case.record_decision(decision, Default::default());
    }
    let ranker = case.ranker().unwrap();
    let revised_table = stale_table.revise(ranker, &progress).unwrap();
    let exact_table = PredictionTable::compute(ranker, &progress).unwrap();
    let compute_max_error = |table: &PredictionTable| {
        let errors = exact_table.iter().map(|(source, exact)| {
            (exact.get_probability(0) - table.get(source).get_probability(0)).abs()
        });
        errors.fold(0.0, f64::max)
    };
    let [stale_error, revised_error] = [&stale_table, &revised_table].map(compute_max_error);
    assert!(
        stale_error > 0.1 && revised_error < 0.01,
        "the largest probability error is {stale_error} before revision, and {revised_error} after"
    );
}

/// Trains with the default settings, and cancels from the progress listener when the step at
/// `cancel_index` is reported. Returns the result and the labels of the reported steps.
fn train_with_cancellation(
    workspace: &Workspace,
    cancel_index: Option<usize>,
) -> (Result<()>, Vec<String>) {
    let cancel_flag = Arc::new(AtomicBool::new(false));
    let steps = Arc::new(Mutex::new(Vec::new()));
    let progress = Progress::with_cancel_flag(cancel_flag.clone(), {
        let steps = steps.clone();
        move |update| {
            let mut steps = steps.lock().unwrap();
            if cancel_index == Some(steps.len()) {
                cancel_flag.store(true, Ordering::Relaxed);
            }
            steps.push(update.label);
        }
    });
    let job = workspace
        .open_case()
        .create_training_job(Settings::default());
    let result = job.run(None, &progress).map(drop);
    (result, steps.lock().unwrap().clone())
}

#[test]
fn cancelling_a_training_at_any_stage_changes_no_file() {
    let workspace = Workspace::generate_case(100);
    let (result, all_steps) = train_with_cancellation(&workspace, None);
    result.unwrap();
    // With other seeds in both model files, a completed training would replace both.
    for seed in [1, 2] {
        workspace.run_successfully(&format!("train case --seed {seed}"));
    }
    let original_files = workspace.read_case_files();

    for stage in [
        "indexing posts",
        "round 2 of",
        "evaluating on the hold-out links",
        "scoring every account",
        "saving the model",
    ] {
        // Self-training repeats the stages, so this selects those of its last training.
        let index = all_steps.iter().rposition(|step| step.starts_with(stage));
        let index = index.unwrap_or_else(|| panic!("{stage:?} is not in {all_steps:?}"));
        let (result, steps) = train_with_cancellation(&workspace, Some(index));
        assert!(
            matches!(result, Err(Error::Cancelled)),
            "{stage}: {result:?}"
        );
        assert_eq!(steps, all_steps[..=index]);
        assert!(workspace.read_case_files() == original_files, "{stage}");
    }

    train_with_cancellation(&workspace, None).0.unwrap();
    assert!(workspace.read("case/model.bin") != original_files["model.bin"]);
    assert!(workspace.read("case/other-model.bin") == original_files["model.bin"]);
}

#[test]
fn unmet_training_requirements_are_reported() {
    let workspace = Workspace::with_files(&[
        ("a/accounts.csv", "id,name\n1,Ilka\n2,Tovi\n3,Oru\n"),
        ("b/accounts.csv", "id,name\n1,Benz\n2,Shmyd\n3,Oru\n"),
    ]);
    workspace.run_successfully("init case --source a --target b");
    assert_contains(
        &workspace.run_with_exit_code(1, "rank case"),
        "no model yet",
    );
    assert_contains(
        &workspace.run_with_exit_code(1, "train case"),
        "at least 2 confirmed links",
    );
    workspace.run_successfully("label case 1 1 --as confirm");
    workspace.run_successfully("label case 2 2 --as confirm");
    assert_contains(
        &workspace.run_with_exit_code(1, "train case --evidence content"),
        "content needs posts",
    );
    assert_contains(
        &workspace.run_with_exit_code(0, "train case"),
        "no hold-out set",
    );
    assert_eq!(workspace.rank_all_sources()[0]["target"], "3");
}

#[test]
fn blocking_finds_a_link_despite_a_hub_and_a_common_name() {
    let workspace = Workspace::empty();
    let ids = 0..10_000;
    let format_account = |id: usize| {
        if id % 100 == 1 {
            format!("{id},Vel{id} Oru{}\n", id * 7)
        } else {
            format!("{id},Sam Doe\n")
        }
    };
    let accounts = String::from_iter(ids.clone().map(format_account));
    let edges = String::from_iter(ids.map(|id| format!("{id},0\n")));
    for network in ["a", "b"] {
        workspace.write(
            &format!("{network}/accounts.csv"),
            format!("id,name\n{accounts}"),
        );
        workspace.write(
            &format!("{network}/edges.csv"),
            format!("source,target\n{edges}"),
        );
    }
    let anchor_ids = (1..5000).step_by(100).chain([0]);
    let anchors = String::from_iter(anchor_ids.map(|id| format!("{id},{id}\n")));
    workspace.write("anchors.csv", format!("source,target\n{anchors}"));
    workspace.run_successfully("init case --source a --target b --anchors anchors.csv");
    workspace.run_successfully("train case");
    assert_eq!(
        workspace.run_csv("rank case --account 9901 --format csv")[0]["target"],
        "9901"
    );
    let common_name_ranking = workspace.run_csv("rank case --account 9902 --top 500 --format csv");
    let top_candidate = &common_name_ranking[0];
    assert!(common_name_ranking.len() < 100);
    assert!(
        parse_number(top_candidate, "probability") < 0.5,
        "{top_candidate:?}"
    );
}
