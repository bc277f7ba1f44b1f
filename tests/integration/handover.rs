//! Merging, bulk confirmation, retraction and the report, through the command line.

use std::collections::BTreeMap;

use crate::common::{Row, Workspace, assert_contains, parse_number};

fn record_label(workspace: &Workspace, row: &Row, verdict: &str) {
    let target = if verdict == "no-match" {
        ""
    } else {
        &format!(" {}", row["target"])
    };
    workspace.run_successfully(&format!(
        "label case {}{target} --as {verdict}",
        row["source"]
    ));
}

#[test]
fn merge_adds_new_decisions_and_replaces_none() {
    let local = Workspace::copy_trained_case();
    let colleague = Workspace::copy_trained_case();
    let predictions = local.run_csv("export case predictions --min-probability 0.5");
    for (row, (local_verdict, colleague_verdict)) in predictions[1..].iter().zip([
        ("confirm", "reject"),
        ("no-match", "confirm"),
        ("confirm", "unsure"),
    ]) {
        record_label(&local, row, local_verdict);
        record_label(&colleague, row, colleague_verdict);
    }
    colleague.run_successfully(&format!(
        "label case {} {} --as confirm --reviewer second --note =kiln",
        predictions[4]["source"], predictions[4]["target"]
    ));
    local.write(
        "colleague.csv",
        colleague.run_successfully("export case labels --details"),
    );
    let before = local.run_csv("export case labels --details");

    let report = local.run_with_exit_code(0, "merge case colleague.csv");
    assert_contains(&report, "added: 1\n");
    assert_contains(&report, "disagreements queue: 3\n");
    let (unchanged, added): (Vec<_>, Vec<_>) = local
        .run_csv("export case labels --details")
        .into_iter()
        .filter(|row| !row["decision"].starts_with("dispute:"))
        .map(|row| Row::from_iter(row.into_iter().filter(|(column, _)| column != "disputed")))
        .partition(|row| before.contains(row));
    assert_eq!(
        (
            unchanged,
            added.len(),
            &*added[0]["reviewer"],
            &*added[0]["note"]
        ),
        (before.clone(), 1, "second", "'=kiln")
    );
    let count_disagreements = || local.run_csv("queue case disagreements --format csv").len();
    assert_eq!(count_disagreements(), 3);

    record_label(&local, &predictions[1], "confirm");
    assert_contains(
        &local.run_with_exit_code(0, "merge case colleague.csv"),
        "disagreements queue: 0\n",
    );
    assert_eq!(count_disagreements(), 2);
    local.run_successfully("undo case");
    assert_contains(
        &local.run_with_exit_code(0, "undo case"),
        "the merge of 4 decisions",
    );
    assert_eq!(
        (
            local.run_csv("export case labels --details"),
            count_disagreements()
        ),
        (before, 0)
    );
}

#[test]
fn bulk_origin_survives_export_import_and_merge() {
    let workspace = Workspace::generate_case(100);
    workspace.run_successfully("train case");
    let before = workspace.run_successfully("export case labels");
    let preview_count = workspace
        .run_successfully("confirm-all case --min-probability 0.9")
        .lines()
        .count();
    assert!(preview_count > 5 && workspace.run_successfully("export case labels") == before);
    workspace.run_with_exit_code(2, "confirm-all case --min-probability 0.5 --yes");
    workspace.run_successfully("confirm-all case --min-probability 0.9 --yes");
    workspace.run_successfully("export case labels --output out.csv");
    workspace
        .run_successfully("init copy --source data/forum --target data/chirp --anchors out.csv");
    workspace.run_successfully("init merged --source data/forum --target data/chirp");
    workspace.run_successfully("merge merged out.csv");
    for case in ["case", "copy", "merged"] {
        let labels = workspace.run_csv(&format!("export {case} labels"));
        assert_eq!(
            labels.iter().filter(|row| row["origin"] == "bulk").count(),
            preview_count
        );
    }
    assert_contains(
        &workspace.run_with_exit_code(1, "undo copy"),
        "nothing to undo",
    );
}

#[test]
fn redo_never_creates_a_second_link() {
    let workspace = Workspace::copy_trained_case();
    let predictions = workspace.run_csv("export case predictions");
    record_label(&workspace, &predictions[0], "confirm");
    workspace.run_successfully("undo case");
    workspace.run_successfully(&format!(
        "label case {} {} --as confirm --reviewer second",
        predictions[1]["source"], predictions[0]["target"]
    ));
    assert_contains(
        &workspace.run_with_exit_code(1, "redo case"),
        "is confirmed as",
    );
}

#[test]
fn probabilities_of_a_target_unlinked_after_training_sum_to_about_one_at_most() {
    let workspace = Workspace::generate_case(300);
    workspace.run_successfully("train case");
    let anchors = workspace.run_csv("export case labels");
    for (index, anchor) in anchors.iter().enumerate().take(20) {
        match index % 2 {
            0 => drop(workspace.run_successfully(&format!(
                "retract case {} {}",
                anchor["source"], anchor["target"]
            ))),
            _ => record_label(&workspace, anchor, "reject"),
        }
    }
    let mut sums = BTreeMap::<_, f64>::new();
    for row in workspace.rank_all_sources() {
        *sums.entry(row["target"].clone()).or_default() += parse_number(&row, "probability");
    }
    let max_sum = sums.into_values().fold(0.0, f64::max);
    assert!(max_sum < 1.1, "{max_sum}");
}

#[test]
fn report_contains_each_link_and_no_prediction_or_unescaped_markup() {
    let workspace = Workspace::with_accounts("odd,<script>x</script>,\"<img src=x> & \"\"\",,,\n");
    workspace.run_successfully("train case");
    workspace.run_successfully("label case odd odd --as confirm --note </p><i> --reviewer <u>");
    let page = workspace.run_successfully("export case report");
    assert_eq!(
        page.matches("<article>").count(),
        workspace.run_csv("export case labels").len()
    );
    for markup in ["<script", "<img", "<i>", "<u>", "http:", "https:"] {
        assert!(!page.contains(markup), "{markup}");
    }
    assert_contains(&page, "Confirmed one by one: 1 link");
    assert_contains(&page, "&lt;img src=x&gt; &amp;");
    assert_contains(
        &page,
        &workspace.run_csv("export case history").pop().unwrap()["time"],
    );
    let log_odds = workspace.run_json("explain case odd odd")["log_odds"]
        .as_f64()
        .unwrap();
    assert_contains(&page, &format!("<b>{log_odds:+.2}</b>"));
    let predicted_source = &workspace.run_csv("export case predictions")[0]["source"];
    assert!(!page.contains(&format!("({predicted_source})")));
}
