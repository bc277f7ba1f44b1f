//! `init` with valid files, rows that are skipped, and invalid files.

use crate::common::{Workspace, assert_contains};

const INIT_COMMAND: &str = "init case --source a --target b --anchors anchors.csv";
const ACCOUNTS_CSV: &str =
    "id,name,bio\n007,Ilka Varnel,\"two\nlines\"\nNA,Zoë Brulle,\n9,Tovi Marsk,\"x, y\"\n";

fn create_workspace() -> Workspace {
    Workspace::with_files(&[
        ("a/accounts.csv", ACCOUNTS_CSV),
        (
            "a/edges.csv",
            "source,target,type,weight\n007,NA,follows,2\nNA,9,follows,\n",
        ),
        ("a/posts.csv", "account,text\n007,kiln day\n"),
        (
            "b/accounts.csv",
            "id,name,about\nx,Ilka V.,\ny,Zoe Brulle,\nz,T. Marsk,\n",
        ),
        ("anchors.csv", "source,target\n007,x\nNA,y\n"),
    ])
}

#[test]
fn invalid_input_reports_file_line_and_cause_and_creates_no_files() {
    let invalid_files: &[(&str, &[u8], &str)] = &[
        ("a/accounts.csv", b"", "line 1: the file is empty"),
        (
            "a/accounts.csv",
            b"\nuser,name\n1,a\n",
            "line 2: the header needs a column named `id`",
        ),
        (
            "a/accounts.csv",
            b"id,name,Name\n",
            "line 1: two columns are named \"name\"",
        ),
        (
            "a/accounts.csv",
            b"id,name\r\n1,a\r\n\r\n2,b,c\r\n",
            "line 4: expected 2 fields",
        ),
        (
            "a/accounts.csv",
            b"id,name\n1,\"a\nb\"\n2",
            "line 4: expected 2 fields",
        ),
        (
            "a/accounts.csv",
            b"id,name\n1,a\n,b\n",
            "line 3: `id` is empty",
        ),
        (
            "a/accounts.csv",
            b"id,name\n1\x1b,a\n",
            "line 2: `id` contains a line break or a control",
        ),
        (
            "a/accounts.csv",
            b"id,name\n1,a\n1,b\n",
            "line 3: id \"1\" is also on line 2",
        ),
        (
            "a/accounts.csv",
            b"id,name\n1,a\n2,Zo\xeb\n",
            "line 3: the text is not UTF-8",
        ),
        (
            "a/posts.csv",
            b"account,text\n9,\"open\n9,b\n",
            "line 2: a quote opens here",
        ),
        (
            "a/posts.csv",
            b"account,text\n9,\"open\n9,\"b\"\n",
            "line 2: a quote opens here",
        ),
        (
            "a/posts.csv",
            b"account,text\n8,a\n",
            "line 2: no account has the id \"8\"",
        ),
        (
            "a/edges.csv",
            b"source,target,weight\n9,NA,lots\n",
            "line 2: `weight` must be a number",
        ),
        (
            "anchors.csv",
            b"source,target\nx,007\n",
            "line 2: the columns are swapped",
        ),
        (
            "anchors.csv",
            b"source,target\n007,\n",
            "line 2: `confirm` needs a target id",
        ),
        (
            "anchors.csv",
            b"source,target,decision\n9,x,later\n",
            "line 2: \"later\" is not a decision",
        ),
        (
            "anchors.csv",
            b"source,target,decision\n9,x,\n9,x,reject\n",
            "line 3: `reject` contradicts",
        ),
        (
            "anchors.csv",
            b"source,target,decision\n9,x,\n9,,no-match\n",
            "line 3: `no-match` contradicts",
        ),
    ];
    for (file, bytes, expected_error) in invalid_files {
        let workspace = create_workspace();
        workspace.write(file, bytes);
        assert_contains(
            &workspace.run_with_exit_code(1, INIT_COMMAND),
            &format!("{file}, {expected_error}"),
        );
        assert_eq!(workspace.list_files(""), ["a", "anchors.csv", "b"]);
    }
}

#[test]
fn oversized_row_is_rejected() {
    let workspace = create_workspace();
    workspace.write(
        "a/posts.csv",
        format!("account,text\n9,{}\n", "a".repeat(17 << 20)),
    );
    assert_contains(
        &workspace.run_with_exit_code(1, INIT_COMMAND),
        "line 2: the row is longer than 16 MiB",
    );
}

#[test]
fn report_counts_kept_and_skipped_rows() {
    let workspace = create_workspace();
    workspace.write(
        "a/edges.csv",
        "source,target\n007,NA\n007,NA\nNA,007\n9,9\n9,absent\n",
    );
    let report = workspace.run_with_exit_code(0, INIT_COMMAND);
    assert_contains(&report, "edges.csv: 5 rows read, 2 kept");
    assert_contains(&report, "1 merged: duplicate of an earlier row");
    assert_contains(
        &report,
        "1 dropped: edge from an account to itself (first on line 5",
    );
    assert_contains(
        &report,
        "1 dropped: unknown account id (first on line 6: \"absent\")",
    );
    assert_contains(&report, "not compared (see --pair): about");
}

#[test]
fn pair_option_maps_profile_columns() {
    let workspace = create_workspace();
    assert_contains(
        &workspace.run_with_exit_code(1, &format!("{INIT_COMMAND} --pair bio=abuot")),
        "the nearest is \"about\"",
    );
    assert_contains(
        &workspace.run_with_exit_code(0, &format!("{INIT_COMMAND} --pair Bio=about")),
        "name (name), bio=about (text)",
    );
}

#[test]
fn network_with_any_single_table_is_trainable() {
    for file_name in ["accounts.csv", "edges.csv", "posts.csv"] {
        let workspace = Workspace::empty();
        workspace.run_successfully("generate data --accounts 60 --anchor-share 0.5");
        for (site, directory) in [("forum", "a"), ("chirp", "b")] {
            workspace.write(
                &format!("{directory}/{file_name}"),
                workspace.read(&format!("data/{site}/{file_name}")),
            );
        }
        workspace.run_successfully("init case --source a --target b --anchors data/anchors.csv");
        workspace.run_successfully("train case");
        let hits_at_5 =
            workspace.run_json("evaluate case --truth data/truth.csv")["hits@5"].as_f64();
        assert!(hits_at_5.unwrap() > 0.4, "{file_name}: {hits_at_5:?}");
    }
}

#[test]
fn existing_case_is_never_overwritten() {
    let workspace = create_workspace();
    workspace.run_successfully(INIT_COMMAND);
    workspace.run_successfully("label case 9 z --as confirm");
    assert_contains(
        &workspace.run_with_exit_code(1, INIT_COMMAND),
        "never overwritten",
    );
    assert_contains(
        &workspace.run_with_exit_code(1, "export case labels --output case/decisions.sqlite"),
        "own files",
    );
    assert_eq!(workspace.run_csv("export case labels").len(), 3);
}

#[cfg(unix)]
#[test]
fn case_and_exports_have_owner_only_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let workspace = create_workspace();
    for command in [
        INIT_COMMAND,
        "train case",
        "export case labels --output case/labels.csv",
        "forget case --source 9",
    ] {
        workspace.run_successfully(command);
    }
    workspace.write("old.csv", "");
    workspace.run_successfully("export case history --output old.csv");
    let get_mode = |name: &str| {
        workspace
            .path(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!([get_mode("case"), get_mode("old.csv")], [0o700, 0o600]);
    for file in workspace.list_files("case") {
        assert_eq!(get_mode(&format!("case/{file}")), 0o600, "{file}");
    }
}
