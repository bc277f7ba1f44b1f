//! Decisions: their immediate effect on rankings, their storage, and undo.

use crate::common::{REVIEWER, Row, Workspace, assert_contains, parse_number};
use anchorlink::internal::Account;
use anchorlink::{Decision, Source, Target, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn get_first_pair(ranking: &[Row]) -> (&str, &str) {
    (&ranking[0]["source"], &ranking[0]["target"])
}

#[test]
fn rejected_pair_is_removed_from_the_ranking() {
    let workspace = Workspace::copy_trained_case();
    let before = workspace.rank_all_sources();
    let (source, target) = get_first_pair(&before);
    workspace.run_successfully(&format!("label case {source} {target} --as reject"));
    let after = workspace.rank_all_sources();
    assert!(after.iter().any(|row| row["source"] == source));
    assert!(
        !after
            .iter()
            .any(|row| row["source"] == source && row["target"] == target)
    );
    assert_eq!(
        workspace.run_json(&format!("explain case {source} {target}"))["decision"],
        "reject"
    );
}

#[test]
fn confirmed_target_is_no_candidate_for_other_sources() {
    let workspace = Workspace::copy_trained_case();
    let before = workspace.rank_all_sources();
    let (source, target) = get_first_pair(&before);
    let competitor = &before
        .iter()
        .find(|row| row["target"] == target && row["source"] != source)
        .unwrap()["source"];
    workspace.run_successfully(&format!("label case {source} {target} --as confirm"));
    assert!(
        !workspace
            .rank_all_sources()
            .iter()
            .any(|row| row["source"] == source || row["target"] == target)
    );
    let explanation = workspace.run_json(&format!("explain case {competitor} {target}"));
    assert!(explanation["probability"].as_f64().unwrap() < 1e-3);
    assert_contains(
        &explanation["notes"].to_string(),
        "the target is confirmed for",
    );

    let second_link_command = format!("label case {competitor} {target} --as confirm");
    assert_contains(
        &workspace.run_with_exit_code(1, &second_link_command),
        &format!("{source} is confirmed as {target}"),
    );
    assert_contains(
        &workspace.run_with_exit_code(1, &format!("label case {source} --as no-match")),
        "is confirmed as",
    );
    workspace.run_successfully(&format!("{second_link_command} --second-account"));
    workspace.run_successfully("train case");
}

#[test]
fn confirmation_raises_the_matched_contribution_of_neighboring_pairs() {
    let workspace = Workspace::copy_trained_case();
    let mut case = workspace.open_case();
    let networks = case.networks().clone();
    let source_graph = &networks.source.graph;
    let target_graph = &networks.target.graph;
    let undecided_sources = case.list_undecided_sources();
    let mut trial_count = 0;
    let mut increase_count = 0;
    for &source in &undecided_sources {
        // The last candidate is not a predicted link, so confirming it changes the matching.
        let target = case
            .rank_candidates(source)
            .unwrap()
            .candidates
            .last()
            .unwrap()
            .target;
        let source_neighbor = source_graph
            .neighbors(source)
            .iter()
            .find(|source_neighbor| undecided_sources.contains(source_neighbor));
        let target_neighbor = target_graph
            .neighbors(target)
            .iter()
            .find(|&&neighbor| case.labels().find_linked_sources(neighbor).next().is_none());
        let (Some(&source_neighbor), Some(&target_neighbor)) = (source_neighbor, target_neighbor)
        else {
            continue;
        };
        let before = case
            .explain_pair(source_neighbor, target_neighbor)
            .unwrap()
            .contributions;
        let verdict = Verdict::Confirm;
        case.record_decision(
            Decision {
                source,
                target: Some(target),
                verdict,
            },
            Default::default(),
        )
        .unwrap();
        let after = case.explain_pair(source_neighbor, target_neighbor).unwrap();
        assert!(
            after
                .neighbors
                .matched
                .iter()
                .any(|link| link.source == source && link.target == target && link.is_confirmed())
        );
        // The confirmation also removes its source's predicted links, which may have matched this pair before.
        assert!(after.contributions.get_group("matched") > 0.0);
        trial_count += 1;
        increase_count +=
            usize::from(after.contributions.get_group("matched") > before.get_group("matched"));
        case.undo_step().unwrap();
    }
    assert!(
        trial_count > 10 && increase_count * 4 >= trial_count * 3,
        "{increase_count} of {trial_count}"
    );
}

#[test]
fn no_match_decision_raises_the_log_odds_of_competing_sources() {
    let workspace = Workspace::copy_trained_case();
    let before = workspace.rank_all_sources();
    let best = before
        .iter()
        .find(|row| parse_number(row, "probability") > 0.9)
        .unwrap();
    let (source, target) = (&best["source"], &best["target"]);
    let competitor = &before
        .iter()
        .find(|row| row["target"] == *target && row["source"] != *source)
        .unwrap()["source"];
    let get_log_odds = || {
        workspace.run_json(&format!("explain case {competitor} {target}"))["log_odds"]
            .as_f64()
            .unwrap()
    };
    let log_odds_before = get_log_odds();
    workspace.run_successfully(&format!("label case {source} --as no-match"));
    assert!(
        !workspace
            .rank_all_sources()
            .iter()
            .any(|row| row["source"] == *source)
    );
    assert!(get_log_odds() > log_odds_before + 1.0);
}

#[test]
fn log_records_reviewer_time_model_and_probability() {
    let workspace = Workspace::copy_trained_case();
    let ranking = workspace.rank_all_sources();
    let (source, target) = get_first_pair(&ranking);
    let label_command = format!("label case {source} {target} --as confirm");
    let model = workspace.run_json(&format!("explain case {source} {target}"))["model"].clone();
    workspace.run_successfully(&label_command);
    assert_contains(
        &workspace.run_with_exit_code(0, &label_command),
        "already active",
    );
    workspace.run_successfully("undo case");
    let history = workspace.run_csv("export case history");
    let [.., decided, undone] = &history[..] else {
        panic!()
    };
    assert_eq!(
        [&decided["decision"], &decided["reviewer"]],
        ["confirm", REVIEWER]
    );
    assert_eq!(model, decided["model"]);
    assert_eq!(
        parse_number(decided, "probability"),
        parse_number(&ranking[0], "probability")
    );
    let age = jiff::Timestamp::now().duration_since(decided["time"].parse().unwrap());
    assert!((0..3600).contains(&age.as_secs()));
    assert_eq!(
        [&undone["decision"], &undone["refers_to"]],
        ["undo", &decided["entry"]]
    );

    let database = rusqlite::Connection::open(workspace.path("case/decisions.sqlite")).unwrap();
    for statement in ["DELETE FROM log", "UPDATE log SET reviewer = ''"] {
        assert_contains(
            &database.execute(statement, []).unwrap_err().to_string(),
            "append-only",
        );
    }
}

#[test]
fn undo_skips_anchors_and_decisions_of_other_reviewers() {
    let workspace = Workspace::copy_trained_case();
    let ranking = workspace.rank_all_sources();
    let (source, target) = get_first_pair(&ranking);
    workspace.run_successfully(&format!(
        "label case {source} {target} --as confirm --reviewer colleague"
    ));
    let labels = workspace.run_successfully("export case labels");
    assert_contains(
        &workspace.run_with_exit_code(1, "undo case"),
        "nothing to undo",
    );
    assert_eq!(workspace.run_successfully("export case labels"), labels);
}

#[test]
fn concurrent_commands_lose_no_decision() {
    let workspace = Workspace::copy_trained_case();
    let before = workspace.run_csv("export case history").len();
    let sources = workspace.run_csv("export case predictions");
    let spawn_label = |row: &Row| {
        workspace
            .create_command(&format!("label case {} --as no-match", row["source"]))
            .spawn()
            .unwrap()
    };
    let children: Vec<_> = sources[..8].iter().map(spawn_label).collect();
    assert!(
        children
            .into_iter()
            .all(|mut child| child.wait().unwrap().success())
    );
    assert_eq!(workspace.run_csv("export case history").len(), before + 8);
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_decisions_survive_a_restart_and_undo_exactly(
        steps in prop::collection::vec((0..12usize, 0..12usize, 0..4usize), 1..10),
    ) {
        let workspace = Workspace::copy_trained_case();
        let capture_state = |case: &anchorlink::Case| {
            let sources = case.networks().source.iter_accounts();
            (case.labels().clone(), sources.map(|source| case.rank_candidates(source).unwrap()).collect::<Vec<_>>())
        };
        let mut case = workspace.open_case();
        let mut earlier_states = Vec::new();
        for (source, target, verdict) in steps {
            let verdict = Verdict::ALL[verdict];
            let target = (verdict != Verdict::NoMatch).then(|| Target::from_index(target));
            let before = capture_state(&case);
            match case.record_decision(Decision { source: Source::from_index(source), target, verdict }, Default::default()) {
                Ok(saved) if saved.is_new => earlier_states.push(before),
                _ => prop_assert!(capture_state(&case) == before),
            }
        }
        prop_assert!(capture_state(&workspace.open_case()) == capture_state(&case));
        while let Some(before) = earlier_states.pop() {
            workspace.open_case().undo_step().unwrap();
            case.load_decisions().unwrap();
            prop_assert!(capture_state(&case) == before);
        }
    }
}

#[test]
fn retracting_an_inactive_decision_names_its_accounts() {
    let workspace = Workspace::copy_trained_case();
    let ranking = workspace.rank_all_sources();
    let (source, target) = get_first_pair(&ranking);
    assert_contains(
        &workspace.run_with_exit_code(1, &format!("retract case {source} {target}")),
        &format!("no active decision for source {source:?} and target {target:?}"),
    );
}
