//! `update`, `exclude` and `forget`.

use crate::common::screen::open_review_screen;
use crate::common::{Workspace, assert_contains};
use anchorlink::internal::StorageError;
use anchorlink::{Decision, Error, Progress, Settings, Verdict};

fn append_rows(workspace: &Workspace, file: &str, rows: &str) {
    workspace.write(file, [workspace.read(file), rows.into()].concat());
}

/// Copies the source network to the directory `newer`, without the account `id`.
fn write_source_without(workspace: &Workspace, id: &str) {
    for file in ["accounts.csv", "edges.csv", "posts.csv"] {
        let text = String::from_utf8(workspace.read(&format!("data/forum/{file}"))).unwrap();
        let kept_lines = text
            .lines()
            .filter(|line| line.split(',').take(2).all(|field| field != id));
        workspace.write(
            &format!("newer/{file}"),
            Vec::from_iter(kept_lines).join("\n") + "\n",
        );
    }
}

#[test]
fn an_update_keeps_every_decision_and_reports_the_orphaned_ones() {
    let workspace = Workspace::with_accounts("");
    workspace.run_successfully("train case --seed 4");
    let first = workspace.run_csv("export case predictions").remove(0);
    let source = &first["source"];
    let target = &first["target"];
    workspace.run_successfully(&format!(
        "label case {source} {target} --as confirm --note checked"
    ));
    let history = workspace.run_successfully("export case history");
    let labels = workspace.run_csv("export case labels");
    write_source_without(&workspace, source);
    let report = workspace.run_with_exit_code(0, "update case --source newer --yes");
    assert_contains(&report, "source accounts: 99 kept, 0 new, 1 gone");
    assert_contains(&report, &format!("confirm {source} {target}"));
    assert_eq!(workspace.run_successfully("export case history"), history);
    assert!(
        labels
            .iter()
            .all(|row| workspace.run_csv("export case labels").contains(row))
    );
    assert_contains(&workspace.run_successfully("models case"), "seed 4");
    assert_contains(
        &workspace.run_with_exit_code(1, "undo case"),
        "nothing to undo",
    );

    assert_contains(
        &workspace.run_with_exit_code(0, "update case --source data/forum"),
        "99 kept, 1 new, 0 gone",
    );
    assert_eq!(
        workspace.run_json(&format!("explain case {source} {target}"))["decision"],
        "confirm"
    );
    assert_contains(&workspace.run_with_exit_code(0, "undo case"), "undone");
}

#[test]
fn a_failed_update_leaves_the_case_unchanged() {
    let workspace = Workspace::with_accounts("");
    workspace.run_successfully("train case");
    let files = workspace.list_files("case");
    let ranking = workspace.rank_all_sources();
    assert_contains(
        &workspace.run_with_exit_code(1, "update case --source data/chirp"),
        "no id in common",
    );
    assert_contains(
        &workspace.run_with_exit_code(1, "update case --source-posts data/forum/posts.csv"),
        "would drop its accounts",
    );
    append_rows(&workspace, "data/chirp/posts.csv", "\"never closed");
    assert_contains(
        &workspace.run_with_exit_code(1, "update case --source data/forum --target data/chirp"),
        "never closed",
    );
    assert_eq!(
        (workspace.list_files("case"), workspace.rank_all_sources()),
        (files, ranking)
    );
}

#[test]
fn an_update_keeps_the_pairing_of_columns() {
    let workspace = Workspace::with_files(&[
        ("a/accounts.csv", "id,name,city\n1,a,b\n"),
        ("b/accounts.csv", "id,name,town\n1,a,b\n"),
    ]);
    workspace.run_successfully("init case --source a --target b --pair city=town --pair name=");
    assert_contains(
        &workspace.run_with_exit_code(0, "update case --target b"),
        "--type): city=town (text)\n",
    );
}

/// The id at each row of the source network. A tombstone has the empty id.
fn list_source_ids(workspace: &Workspace) -> Vec<String> {
    let case = workspace.open_case_without_model();
    let network = &case.networks().source;
    let ids = network.iter_rows().map(|account| {
        assert_eq!(network.is_removed(account), network.id(account).is_empty());
        network.id(account).to_owned()
    });
    ids.collect()
}

#[test]
fn update_exclude_and_forget_never_move_an_account_to_another_row() {
    let workspace = Workspace::with_files(&[
        ("a/accounts.csv", "id,name\n1,Ana\n2,Ben\n3,Cy\n4,Di\n"),
        ("newer/accounts.csv", "id,name\n5,Ed\n4,Di\n3,Cy\n1,Ana\n"),
    ]);
    workspace.run_successfully("init case --source a --target a");
    for (command, expected_ids) in [
        (
            "update case --source newer --yes",
            &["1", "", "3", "4", "5"][..],
        ),
        ("exclude case --source 3", &["1", "", "", "4", "5"]),
        ("forget case --source 1", &["", "", "", "4", "5"]),
        ("update case --source a --yes", &["", "", "", "4", "", "2"]),
        (
            "exclude case --lift --source 3",
            &["", "", "3", "4", "", "2"],
        ),
    ] {
        workspace.run_successfully(command);
        assert_eq!(list_source_ids(&workspace), expected_ids, "{command}");
    }
    assert_contains(
        &workspace.run_with_exit_code(1, "exclude case --source 2 --source 3 --source 4"),
        "would leave the source network without any account",
    );
    assert_contains(
        &workspace.run_with_exit_code(0, "update case --source a"),
        "source network a: 3 accounts",
    );
}

#[test]
fn an_update_that_only_reorders_accounts_changes_no_ranking() {
    let workspace = Workspace::with_accounts("");
    workspace.run_successfully("train case");
    let expected_ranking = workspace.rank_all_sources();
    for path in ["data/forum/accounts.csv", "data/chirp/accounts.csv"] {
        let text = String::from_utf8(workspace.read(path)).unwrap();
        let mut lines = Vec::from_iter(text.lines());
        lines[1..].reverse();
        workspace.write(path, lines.join("\n"));
    }
    workspace.run_successfully("update case --source data/forum --target data/chirp");
    assert_eq!(workspace.rank_all_sources(), expected_ranking);
}

#[test]
fn an_excluded_account_has_no_effect_on_the_ranking_until_the_exclusion_is_lifted() {
    let workspace = Workspace::with_accounts("");
    workspace.run_successfully("train case");
    let original_ranking = workspace.rank_all_sources();
    let anchor = workspace.run_csv("export case labels").remove(0);
    let id = &anchor["source"];
    workspace.run_successfully(&format!("exclude case --source {id}"));
    assert_eq!(workspace.run_csv("exclude case")[0]["id"], *id);
    assert!(!workspace.run_csv("export case labels").contains(&anchor));
    workspace.run_with_exit_code(1, &format!("label case {id} --as no-match"));

    // The reference case has the same rows, but none of its files holds the account's data.
    write_source_without(&workspace, id);
    workspace.run_successfully(
        "init reference --source data/forum --target data/chirp --anchors data/anchors.csv",
    );
    workspace.run_successfully("update reference --source newer");
    workspace.run_successfully("train reference");
    assert_eq!(
        workspace.rank_all_sources(),
        workspace.run_csv("rank reference --top 500 --format csv")
    );

    workspace.run_successfully("update case --source data/forum");
    workspace.run_successfully(&format!("exclude case --source {id} --lift"));
    assert_eq!(workspace.rank_all_sources(), original_ranking);
    assert!(workspace.run_csv("export case labels").contains(&anchor));
    workspace.run_with_exit_code(1, "exclude case --target nobody");
}

#[test]
fn queue_counts_omit_excluded_accounts() {
    let workspace = Workspace::with_accounts("");
    workspace.run_successfully("train case");
    let list_queue = |name: &str| workspace.run_csv(&format!("queue case {name} --format csv"));
    let unsure = list_queue("all").pop().unwrap();
    workspace.run_successfully(&format!(
        "label case {} {} --as unsure",
        unsure["source"], unsure["first_candidate"]
    ));
    let queue_names = ["all", "decided", "unsure"];
    let original_queues = queue_names.map(list_queue);
    let excluded_ids = original_queues.each_ref().map(|rows| &rows[0]["source"]);
    for id in excluded_ids {
        workspace.run_successfully(&format!("exclude case --source {id}"));
    }

    for row in workspace.run_csv("queue case --format csv") {
        let members = list_queue(&row["queue"]);
        assert_eq!(row["accounts"], members.len().to_string(), "{row:?}");
        for member in members {
            assert!(!excluded_ids.contains(&&member["source"]), "{row:?}");
        }
    }
    assert_eq!(
        queue_names.map(|name| list_queue(name).len()),
        original_queues.each_ref().map(|rows| rows.len() - 1)
    );
}

#[test]
fn a_removed_account_is_never_ranked_or_offered_as_a_candidate() {
    let workspace = Workspace::with_accounts("");
    workspace.run_successfully("train case");
    let predictions = workspace.run_csv("export case predictions");
    let [excluded, forgotten] = [&predictions[0], &predictions[1]];
    for (command, row) in [("exclude", excluded), ("forget", forgotten)] {
        workspace.run_successfully(&format!(
            "{command} case --source {} --target {}",
            row["source"], row["target"]
        ));
    }
    for options in ["collective", "infune --epochs 1", "hgan --epochs 1"] {
        workspace.run_successfully(&format!("train case --model {options}"));
        assert_eq!(
            workspace.run_csv("export case predictions").len(),
            predictions.len() - 2,
            "{options}"
        );
        for row in workspace.rank_all_sources() {
            for side in ["source", "target"] {
                let removed_ids = ["", &excluded[side], &forgotten[side]];
                assert!(
                    !removed_ids.contains(&row[side].as_str()),
                    "{options}: {row:?}"
                );
            }
        }
    }
}

#[test]
fn a_forgotten_account_leaves_no_trace_in_any_file_and_does_not_return() {
    const TRACES: [&str; 6] = [
        "zq-4471",
        "quillomene",
        "zarathund",
        "xylobrast",
        "vexmoor",
        "orvanique",
    ];
    for (side, network) in [("source", "forum"), ("target", "chirp")] {
        let workspace = Workspace::generate_case(100);
        let anchor = workspace.run_csv("export case labels").remove(0);
        let header =
            String::from_utf8(workspace.read(&format!("data/{network}/accounts.csv"))).unwrap();
        let commas = ",".repeat(header.lines().next().unwrap().matches(',').count() - 3);
        append_rows(
            &workspace,
            &format!("data/{network}/accounts.csv"),
            &format!("zq-4471,quillomene,Zarathund Q,Vexmoor{commas}\n"),
        );
        append_rows(
            &workspace,
            &format!("data/{network}/posts.csv"),
            "zq-4471,my xylobrast,2024-03-25T13:05:00Z\n",
        );
        append_rows(
            &workspace,
            &format!("data/{network}/edges.csv"),
            &format!("zq-4471,{},reply\n", anchor[side]),
        );
        let update = format!("update case --{side} data/{network}");
        let pair = if side == "source" {
            format!("zq-4471 {}", anchor["target"])
        } else {
            format!("{} zq-4471", anchor["source"])
        };
        for command in [
            &update,
            &format!("label case {pair} --as reject --note orvanique"),
            "undo case",
            "redo case",
            "train case --model hgan --epochs 1",
            "train case",
        ] {
            workspace.run_successfully(command);
        }
        workspace.write("case/.anchorlink-tmp-killed", "quillomene");
        workspace.write("case/bookmarks.json", "zq-4471");
        let find_traces = || {
            let bytes = Vec::from_iter(workspace.read_case_files().into_values().flatten());
            let text = String::from_utf8_lossy(&bytes).to_lowercase();
            Vec::from_iter(TRACES.into_iter().filter(|trace| text.contains(trace)))
        };
        assert_eq!(find_traces(), TRACES);
        let other_labels = Vec::from_iter(
            workspace
                .run_csv("export case labels")
                .into_iter()
                .filter(|row| row[side] != "zq-4471"),
        );
        workspace.run_successfully(&format!("forget case --{side} zq-4471"));
        assert_eq!(find_traces(), [""; 0]);
        assert_contains(
            &workspace.run_with_exit_code(0, &update),
            "1 account left out as forgotten",
        );
        assert_eq!(find_traces(), [""; 0]);
        assert_eq!(workspace.run_csv("export case labels"), other_labels);
        assert!(!workspace.rank_all_sources().is_empty());
    }
}

#[test]
fn a_training_or_decision_that_started_before_forget_cannot_write_the_account_back() {
    let workspace = Workspace::copy_trained_case();
    let mut case = workspace.open_case();
    let source = case.list_undecided_sources()[0];
    let training = case.create_training_job(Settings::default());
    workspace.run_successfully(&format!(
        "forget case --source {}",
        case.networks().source.id(source)
    ));
    let model = workspace.read("case/model.bin");
    assert!(training.run(None, &Progress::silent()).is_err());
    assert!(workspace.read("case/model.bin") == model);
    let decision = Decision {
        source,
        target: None,
        verdict: Verdict::NoMatch,
    };
    assert!(matches!(
        case.record_decision(decision, Default::default()),
        Err(Error::Storage(StorageError::NetworksReplaced))
    ));
}

#[test]
fn the_tui_can_exclude_and_reopens_the_case_after_another_process_forgets() {
    let (workspace, mut screen) = open_review_screen();
    let first = screen.get_source_id();
    screen.press_keys("x\n");
    assert_contains(&screen.wait_until_idle(), &format!("excluded: {first}"));
    assert_eq!(workspace.run_csv("exclude case")[0]["id"], first);
    let second = screen.get_source_id();
    workspace.run_successfully(&format!("forget case --source {second}"));
    screen.wait_for_text("opened again");
    screen.wait_until_idle();
    assert!(![first, second].contains(&screen.get_source_id()));
}
