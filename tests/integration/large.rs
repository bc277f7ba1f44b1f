//! Stored predictions, and the caches that only a large case writes.

use crate::common::{Workspace, assert_contains, parse_csv};
use anchorlink::internal::PredictionTable;
use anchorlink::{Error, Progress};

fn generate_large_case() -> Workspace {
    let workspace = Workspace::generate_case(5100);
    workspace.run_successfully("train case --evidence profile");
    workspace
}

fn has_case_file(workspace: &Workspace, name: &str) -> bool {
    workspace.path("case").join(name).exists()
}

/// Whether the exact prediction table has to be computed. Ranking fails on a cancelled `Progress`,
/// and loading a stored table does not.
fn needs_ranking(workspace: &Workspace) -> bool {
    let progress = Progress::silent();
    progress.cancel();
    let cache = workspace.open_case().create_prediction_cache().unwrap();
    match cache.load_exact(&progress) {
        Ok(_) => false,
        Err(Error::Cancelled) => true,
        Err(error) => panic!("{error}"),
    }
}

/// Asserts that the prediction table is loaded without ranking, and equals a computed one.
#[track_caller]
fn assert_stored_predictions_are_exact(workspace: &Workspace) {
    assert!(!needs_ranking(workspace));
    let case = workspace.open_case();
    let progress = Progress::silent();
    let stored = case
        .create_prediction_cache()
        .unwrap()
        .load_exact(&progress)
        .unwrap();
    let expected = PredictionTable::compute(case.ranker().unwrap(), &progress).unwrap();
    assert_eq!(stored.iter().count(), expected.iter().count());
    for (source, prediction) in expected.iter() {
        let id = case.networks().source.id(source);
        assert_eq!(stored.get(source), prediction, "source {id:?}");
    }
}

#[test]
fn training_stores_exact_predictions_also_after_a_warm_start_and_an_exclusion() {
    let workspace = Workspace::generate_case(2100);
    workspace.run_successfully("train case");
    assert_stored_predictions_are_exact(&workspace);

    let predictions = workspace.run_csv("export case predictions --min-probability 0.5");
    for (row, verdict) in predictions.iter().zip(["confirm", "reject"]) {
        workspace.run_successfully(&format!(
            "label case {} {} --as {verdict}",
            row["source"], row["target"]
        ));
    }
    workspace.run_successfully(&format!(
        "label case {} --as no-match",
        predictions[2]["source"]
    ));
    assert!(needs_ranking(&workspace));
    assert_contains(
        &workspace.run_with_exit_code(0, "train case"),
        "learning from the new decisions",
    );
    assert_stored_predictions_are_exact(&workspace);

    workspace.run_successfully(&format!(
        "exclude case --source {} --target {}",
        predictions[3]["source"], predictions[4]["target"]
    ));
    workspace.run_successfully("train case");
    assert_stored_predictions_are_exact(&workspace);
}

#[test]
fn the_prediction_cache_is_written_only_after_a_decision_and_is_exact() {
    let workspace = generate_large_case();
    let list_queue = || workspace.run_csv("queue case all --format csv");
    let initial_queue = list_queue();
    assert_stored_predictions_are_exact(&workspace);
    assert!(!has_case_file(&workspace, "survey.bin"));

    let source = &initial_queue[2000]["source"];
    let target = &initial_queue[2000]["first_candidate"];
    workspace.run_successfully(&format!("label case {source} {target} --as confirm"));
    assert!(needs_ranking(&workspace));
    // This caches an approximate table, which `queue` must not use.
    assert_contains(
        &workspace.run_successfully(&format!("rank case --target {target} --format csv")),
        &format!("{source},{target},1,"),
    );
    assert!(has_case_file(&workspace, "survey.bin") && needs_ranking(&workspace));
    let decided_queue = list_queue();
    assert_eq!(decided_queue.len(), initial_queue.len() - 1);
    assert_stored_predictions_are_exact(&workspace);
    assert!(list_queue() == decided_queue);

    // A truncated cache is rebuilt.
    workspace.write(
        "case/survey.bin",
        &workspace.read("case/survey.bin")[..9000],
    );
    assert!(needs_ranking(&workspace));
    assert!(list_queue() == decided_queue);
    assert!(!needs_ranking(&workspace));

    // The cache of another model is not used, even if it has the same labels.
    let previous_cache = workspace.read("case/survey.bin");
    workspace.run_successfully("undo case");
    workspace.run_successfully("train case --evidence profile --seed 3");
    assert_stored_predictions_are_exact(&workspace);
    workspace.run_successfully("redo case");
    workspace.write("case/survey.bin", previous_cache);
    assert!(needs_ranking(&workspace));
    assert!(list_queue() != decided_queue);
    assert_stored_predictions_are_exact(&workspace);
}

#[test]
fn caches_follow_the_exclusions_and_keep_no_forgotten_account() {
    let workspace = generate_large_case();
    let anchors = parse_csv(&workspace.read("data/anchors.csv"));
    let [lifted_id, excluded_id, forgotten_id] = [0, 1, 2].map(|index| &anchors[index]["source"]);
    let explain_command = format!("explain case {forgotten_id} {}", anchors[2]["target"]);
    workspace.run_successfully(&format!("exclude case --source {lifted_id}"));
    let explanation = workspace.run_json(&explain_command);
    assert!(has_case_file(&workspace, "included.bin"));
    assert_eq!(workspace.run_json(&explain_command), explanation);

    workspace.run_successfully(&format!("exclude case --source {excluded_id}"));
    let has_source = |id: &str| {
        let case = workspace.open_case_without_model();
        case.networks().source.find_account(id).is_ok()
    };
    assert!(!has_source(lifted_id) && !has_source(excluded_id));
    workspace.run_successfully(&format!("exclude case --lift --source {lifted_id}"));
    assert!(has_source(lifted_id) && !has_source(excluded_id));

    let undecided = workspace.run_csv("queue case all --format csv").remove(0);
    assert_stored_predictions_are_exact(&workspace);
    workspace.run_successfully(&format!("label case {} --as no-match", undecided["source"]));
    workspace.run_successfully("queue case");
    assert!(has_case_file(&workspace, "included.bin") && has_case_file(&workspace, "survey.bin"));
    workspace.run_successfully(&format!("forget case --source {forgotten_id}"));
    assert!(!has_case_file(&workspace, "survey.bin"));
    for (name, bytes) in workspace.read_case_files() {
        assert!(
            memchr::memmem::find(&bytes, forgotten_id.as_bytes()).is_none(),
            "{name}"
        );
    }
}
