//! Several reviewers on one case or on copies of it: nobody's decision or note is lost or misattributed.

use crate::common::{Workspace, assert_contains};

const NAMES: [&str; 4] = ["Ilka Varnel", "Tovi Marsk", "Oren Dusk", "Pia Quell"];

/// The cases `case` and `copy`, of the sources `s0` to `s3` and the targets `t0` to `t3`. `s0` = `t0` is an anchor.
pub fn create_workspace() -> Workspace {
    let format_accounts = |prefix: &str| {
        let rows = NAMES
            .iter()
            .enumerate()
            .map(|(index, name)| format!("{prefix}{index},{name}\n"));
        format!("id,name\n{}", String::from_iter(rows))
    };
    let workspace = Workspace::with_files(&[
        ("source.csv", &format_accounts("s")),
        ("target.csv", &format_accounts("t")),
        ("anchors.csv", "source,target\ns0,t0\n"),
    ]);
    workspace.run_successfully(
        "init case --source source.csv --target target.csv --anchors anchors.csv",
    );
    workspace.run_successfully("backup case copy");
    workspace
}

/// Each row of `export labels --details`, as its source, target, decision, reviewer, note and dispute mark.
fn list_labels(workspace: &Workspace, case: &str) -> Vec<String> {
    let rows = workspace.run_csv(&format!("export {case} labels --details"));
    Vec::from_iter(rows.iter().map(|row| {
        let cells = [
            "source", "target", "decision", "reviewer", "note", "disputed",
        ]
        .map(|column| row.get(column));
        Vec::from_iter(
            cells
                .into_iter()
                .flatten()
                .filter(|cell| !cell.is_empty())
                .cloned(),
        )
        .join(" ")
    }))
}

fn merge_copy(workspace: &Workspace) -> String {
    workspace.run_successfully("export copy labels --details --output copy.csv");
    workspace.run_with_exit_code(0, "merge case copy.csv")
}

#[test]
fn agreements_doubts_and_notes_keep_their_reviewers_through_a_merge_and_a_new_import() {
    let workspace = create_workspace();
    for command in [
        "label case s1 t1 --as confirm --note passport",
        "label case s2 t2 --as confirm --note photo",
        "label case s3 t3 --as confirm",
        "label copy s0 t0 --as confirm --reviewer ben",
        "label copy s1 t1 --as confirm --reviewer ben --note phone",
        "label copy s2 t2 --as reject --reviewer ben --note twin",
        "label copy s3 t3 --as unsure --reviewer ben",
        "note case s1 t1 --text checked --reviewer cy",
    ] {
        workspace.run_successfully(command);
    }
    assert_contains(
        &merge_copy(&workspace),
        "agreeing with an active decision: 2\n",
    );
    let expected = [
        "s0 t0 confirm ben",
        "s1 t1 confirm tester passport",
        "s1 t1 agree:confirm ben phone",
        "s1 t1 note cy checked",
        "s2 t2 confirm tester photo yes",
        "s3 t3 confirm tester yes",
        "s2 t2 dispute:reject ben twin yes",
        "s3 t3 dispute:unsure ben yes",
    ];
    assert_eq!(list_labels(&workspace, "case"), expected);
    let history = workspace.run_successfully("export case history");
    merge_copy(&workspace);
    assert_eq!(workspace.run_successfully("export case history"), history);

    workspace.run_successfully("export case labels --details --output all.csv");
    workspace.run_successfully(
        "init imported --source source.csv --target target.csv --anchors all.csv --reviewer dee",
    );
    workspace.run_successfully("init merged --source source.csv --target target.csv");
    workspace.run_successfully("merge merged all.csv --reviewer dee");
    for case in ["imported", "merged"] {
        let actual = workspace.run_successfully(&format!("export {case} labels --details"));
        assert_eq!(actual.as_bytes(), workspace.read("all.csv"), "{case}");
    }
    assert_contains(
        &workspace.run_with_exit_code(1, "undo imported --reviewer ben"),
        "nothing to undo",
    );

    workspace.run_successfully("train case");
    let report = workspace.run_successfully("export case report");
    assert_eq!(report.matches("<b>Disputed. </b>").count(), 2);
    assert_contains(
        &report,
        "disagreement: rejected Oren Dusk ≠ Oren Dusk, by ben",
    );
}

#[test]
fn a_colleagues_own_check_outlasts_the_undo_of_mine() {
    let workspace = create_workspace();
    workspace.run_successfully("label case s1 t1 --as confirm");
    workspace.run_successfully("label case s1 t1 --as confirm --reviewer ben");
    workspace.run_successfully("undo case");
    assert_eq!(list_labels(&workspace, "case")[1..], ["s1 t1 confirm ben"]);
}

#[test]
fn a_merge_never_restores_a_retracted_link() {
    let workspace = create_workspace();
    workspace.run_successfully("retract case s0 t0");
    assert_contains(
        &merge_copy(&workspace),
        "retracted in this case, and not restored: 1\n",
    );
    assert_contains(
        &workspace.run_with_exit_code(0, "merge case anchors.csv"),
        "not restored: 1\n",
    );
    assert_eq!(list_labels(&workspace, "case"), [""; 0]);
    workspace.run_successfully("label copy s0 t0 --as confirm --reviewer ben");
    merge_copy(&workspace);
    assert_eq!(
        list_labels(&workspace, "case"),
        ["s0 t0 dispute:confirm ben yes"]
    );
}

#[test]
fn a_decision_that_a_colleague_withdraws_is_reported_once_and_disputed() {
    let workspace = create_workspace();
    workspace.run_successfully("label copy s1 --as no-match --reviewer ben");
    workspace.run_successfully("label copy s2 t2 --as confirm --reviewer ben");
    merge_copy(&workspace);
    workspace.run_successfully("undo copy --reviewer ben");
    assert_contains(
        &merge_copy(&workspace),
        "disagreements queue: 1\n  confirmed Oren Dusk = Oren Dusk, by ben",
    );
    assert!(!merge_copy(&workspace).contains("withdrawn"));
    assert_eq!(
        list_labels(&workspace, "case")[2..],
        ["s2 t2 confirm ben yes", "s2 t2 withdraw:confirm ben yes"]
    );
    workspace.run_successfully("retract case s2 t2");
    assert_eq!(list_labels(&workspace, "case")[2..], [""; 0]);
}

#[test]
fn replacing_a_colleagues_review_says_so_and_leaves_a_dispute_until_the_next_decision() {
    for verdict in ["reject", "unsure"] {
        let workspace = create_workspace();
        workspace.run_successfully("label case s1 t1 --as confirm --reviewer ben");
        let message = workspace.run_with_exit_code(0, &format!("label case s1 t1 --as {verdict}"));
        assert_contains(
            &message,
            "it replaces: confirmed Tovi Marsk = Tovi Marsk, by ben",
        );
        let expected = [
            format!("s1 t1 {verdict} tester yes"),
            "s1 t1 dispute:confirm ben yes".into(),
        ];
        assert_eq!(list_labels(&workspace, "case")[1..], expected);
        workspace.run_successfully("label case s1 t1 --as confirm --reviewer ben");
        assert_eq!(list_labels(&workspace, "case")[1..], ["s1 t1 confirm ben"]);
    }
}

#[test]
fn a_link_to_an_excluded_account_returns_as_a_dispute_of_a_later_decision() {
    let workspace = create_workspace();
    assert_contains(
        &workspace.run_with_exit_code(0, "exclude case --target t0"),
        "still in the case: --source s0\n",
    );
    workspace.run_successfully("label case s0 --as no-match");
    assert_eq!(list_labels(&workspace, "case"), ["s0 no-match tester"]);
    let history = workspace.run_successfully("export case history --details");
    assert_eq!(
        (history.lines().count(), history.contains("t0")),
        (5, false)
    );
    workspace.run_successfully("exclude case --target t0 --lift");
    assert_eq!(
        list_labels(&workspace, "case"),
        ["s0 no-match tester yes", "s0 t0 dispute:confirm tester yes"]
    );
}

#[test]
fn two_accounts_of_one_person_survive_an_undone_retraction_and_are_named_by_forget() {
    let workspace = create_workspace();
    workspace.run_successfully("label case s1 t0 --as confirm --second-account");
    workspace.run_successfully("retract case s0 t0");
    workspace.run_successfully("undo case");
    assert_eq!(
        list_labels(&workspace, "case"),
        ["s0 t0 confirm tester", "s1 t0 confirm tester"]
    );
    assert_contains(
        &workspace.run_with_exit_code(0, "forget case --source s0"),
        "--source s1 --target t0\n",
    );
}

#[test]
fn a_merged_no_match_does_not_cover_targets_that_were_added_after_it() {
    let workspace = create_workspace();
    workspace.write(
        "target.csv",
        [workspace.read("target.csv"), "t4,Una Brell\n".into()].concat(),
    );
    workspace.run_successfully("update case --target target.csv");
    workspace.write("old.csv", "source,target,decision,time\ns1,,no-match,2020-01-01T00:00:00Z\ns2,,no-match,2999-01-01T00:00:00Z\n");
    workspace.run_successfully("merge case old.csv");
    let case = workspace.open_case_without_model();
    let has_no_match = |id| {
        case.labels()
            .has_no_match(case.networks().source.find_account(id).unwrap())
    };
    assert_eq!(["s1", "s2"].map(has_no_match), [false, true]);
}

#[test]
fn a_file_from_another_case_is_refused_with_or_without_names() {
    let workspace = Workspace::generate_case(100);
    workspace.run_successfully("generate other --accounts 100 --seed 9 --anchor-share 0.4");
    workspace.run_successfully(
        "init foreign --source other/forum --target other/chirp --anchors other/anchors.csv",
    );
    let expected = workspace.run_successfully("export case history");
    for options in ["", " --details"] {
        workspace.run_successfully(&format!(
            "export foreign labels --output foreign.csv{options}"
        ));
        assert_contains(
            &workspace.run_with_exit_code(1, "merge case foreign.csv"),
            "from another case",
        );
    }
    let command = "init new --source data/forum --target data/chirp --anchors foreign.csv";
    assert_contains(
        &workspace.run_with_exit_code(1, command),
        "from another case",
    );
    assert_eq!(workspace.run_successfully("export case history"), expected);
}
