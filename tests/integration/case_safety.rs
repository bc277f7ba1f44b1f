//! Updates, damage, backups and exports: no command destroys what a user has.

use crate::common::{Workspace, assert_contains};
use crate::provenance::create_workspace;
use crate::storage::connect_to_log;

/// Flips the lowest bit of the last byte of the first `pattern` in the file.
fn flip_bit(workspace: &Workspace, name: &str, pattern: &str) {
    let mut bytes = workspace.read(name);
    let index = memchr::memmem::find(&bytes, pattern.as_bytes()).unwrap();
    bytes[index + pattern.len() - 1] ^= 1;
    workspace.write(name, bytes);
}

/// The output of `check`, which must find damage.
fn check_damaged_case(workspace: &Workspace) -> String {
    let output = workspace.create_command("check case").output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_drastic_update_is_previewed_and_needs_yes() {
    for (accounts, expected) in [
        ("s0,Ilka Varnel\n", "1 kept, 0 new, 3 gone"),
        (
            "s0,Gus Hobb\ns1,Tovi Marsk\ns2,Oren Dusk\ns3,Pia Quell\n",
            "Ilka Varnel (s0) → Gus Hobb (s0)",
        ),
    ] {
        let workspace = create_workspace();
        workspace.write("new.csv", format!("id,name\n{accounts}"));
        let networks = workspace.read("case/networks.bin");
        let message = workspace.run_with_exit_code(1, "update case --source new.csv");
        assert_contains(&message, expected);
        assert_contains(&message, "--yes");
        assert!(workspace.read("case/networks.bin") == networks);
        workspace.run_successfully("update case --source new.csv --yes");
        assert!(workspace.read("case/networks.bin") != networks);
    }
    let workspace = create_workspace();
    workspace.write(
        "new.csv",
        "id,name\ns0,Ilka Hobb\ns1,T. Marsk\ns2,OREN DUSK\ns3,\n",
    );
    workspace.run_successfully("update case --source new.csv");
}

#[test]
fn an_update_reads_files_with_the_options_of_the_last_import() {
    let workspace = Workspace::with_files(&[
        ("target.csv", "id,name\nt,Zoe\n"),
        ("anchors.csv", "source,target\n2,t\n"),
    ]);
    workspace.write(
        "source.csv",
        b"id,member,name,born\n1,2,Zo\xeb Brulle,01/02/1990\n2,1,Oren Dusk,03/04/1991\n",
    );
    workspace.run_successfully(
        "init case --source source.csv --target target.csv --anchors anchors.csv \
        --column id=member --dates mdy --encoding windows-1252",
    );
    let report = workspace.run_with_exit_code(0, "update case --source source.csv");
    assert_contains(
        &report,
        "as before, with --encoding windows-1252 --column id=member --dates mdy\n",
    );
    assert_eq!(
        workspace.run_csv("export case labels --details")[0]["source_name"],
        "Zoë Brulle"
    );
}

#[test]
fn an_update_by_single_files_keeps_edges_whose_only_type_is_mention() {
    let workspace = create_workspace();
    workspace.write("edges.csv", "source,target,type\ns0,s1,mention\n");
    workspace.run_successfully("update case --source-accounts source.csv --source-edges edges.csv");
    assert_contains(
        &workspace.run_with_exit_code(1, "update case --source-accounts source.csv --yes"),
        "add --source-edges",
    );
}

#[test]
fn a_damaged_entry_is_detected_even_after_forget_and_the_others_are_recovered() {
    let workspace = create_workspace();
    for command in [
        "label case s2 t2 --as confirm --note kiln",
        "label case s3 t3 --as confirm",
    ] {
        workspace.run_successfully(command);
    }
    assert_eq!(
        workspace
            .run_successfully("check case")
            .matches(": intact\n")
            .count(),
        4
    );
    flip_bit(&workspace, "case/decisions.sqlite", "s2t2");
    for command in [
        "export case labels",
        "label case s1 t1 --as confirm",
        "backup case new",
    ] {
        assert_contains(&workspace.run_with_exit_code(1, command), "damaged");
    }
    let rows = workspace.run_csv("export case labels --skip-damaged");
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| &row["source"])),
        ["s0", "s3"]
    );
    workspace
        .create_command("forget case --source s2")
        .output()
        .unwrap();
    assert!(memchr::memmem::find(&workspace.read("case/decisions.sqlite"), b"kiln").is_none());
    assert_contains(
        &check_damaged_case(&workspace),
        "Lost entries: 1, from entry 2 on",
    );
}

#[test]
fn a_lost_last_entry_and_a_damaged_exclusion_are_detected() {
    let workspace = create_workspace();
    connect_to_log(&workspace)
        .execute_batch("DROP TRIGGER never_deleted; DELETE FROM log")
        .unwrap();
    assert_contains(
        &check_damaged_case(&workspace),
        "Lost entries: 1, from entry 1 on",
    );

    let workspace = create_workspace();
    workspace.run_successfully("exclude case --source s2");
    flip_bit(&workspace, "case/decisions.sqlite", "s2excluded");
    for command in ["export case labels", "exclude case --source s1"] {
        assert_contains(
            &workspace.run_with_exit_code(1, command),
            "excluded and forgotten accounts is damaged",
        );
    }
}

#[test]
fn forget_completes_beside_damaged_posts_which_stay_detected() {
    let workspace = create_workspace();
    workspace.write("posts.csv", "account,text\ns1,kiln day\ns2,regatta\n");
    let update = "update case --source-accounts source.csv --source-posts posts.csv";
    workspace.run_successfully(update);
    flip_bit(&workspace, "case/source-posts-1.bin", "kiln");
    workspace.run_successfully("forget case --source s2");
    assert!(
        workspace
            .read_case_files()
            .values()
            .all(|bytes| memchr::memmem::find(bytes, b"regatta").is_none())
    );
    assert_contains(
        &check_damaged_case(&workspace),
        "The posts of 1 account are lost (s1)",
    );
    std::fs::remove_file(workspace.path("case/source-posts-2.bin")).unwrap();
    workspace.run_successfully("forget case --source s3");
    assert_contains(
        &check_damaged_case(&workspace),
        "The posts of 1 account are lost (s1)",
    );
    workspace.run_successfully(update);
    workspace.run_successfully("check case");
}

#[test]
fn cleanup_deletes_only_the_programs_own_files() {
    let workspace = create_workspace();
    let user_files = [".tmp-notes", "source-posts-backup.bin"];
    for name in [
        &user_files[..],
        &[".anchorlink-tmp-a1b2c3", "source-posts-7.bin"],
    ]
    .concat()
    {
        workspace.write(&format!("case/{name}"), "text");
    }
    workspace.run_successfully("label case s1 t1 --as confirm");
    let mut names = workspace.list_files("case");
    names.retain(|name| workspace.read(&format!("case/{name}")) == b"text");
    assert_eq!(names, user_files);
}

#[test]
fn a_backup_has_the_decisions_and_the_model_and_replaces_nothing() {
    let workspace = Workspace::copy_trained_case();
    let _open_case = workspace.open_case();
    workspace.run_successfully("backup case saved");
    for kind in ["history", "predictions"] {
        let [original, copy] = ["case", "saved"]
            .map(|case| workspace.run_successfully(&format!("export {case} {kind}")));
        assert_eq!(original, copy);
    }
    assert_contains(
        &workspace.run_with_exit_code(1, "backup case saved"),
        "never overwritten",
    );
}

#[test]
fn an_export_replaces_only_an_earlier_export_of_its_kind() {
    let workspace = Workspace::copy_trained_case();
    let kinds = ["labels", "history", "predictions", "report", "model"];
    for (index, kind) in kinds.iter().enumerate() {
        workspace.write(kind, "");
        workspace.run_successfully(&format!("export case {kind} --details --output {kind}"));
        workspace.run_successfully(&format!("export case {kind} --output {kind}"));
        for name in ["truth.csv", kinds[index.saturating_sub(1)]]
            .into_iter()
            .filter(|name| name != kind)
        {
            let expected = workspace.read(name);
            assert_contains(
                &workspace.run_with_exit_code(1, &format!("export case {kind} --output {name}")),
                "--force",
            );
            assert!(workspace.read(name) == expected);
        }
    }
    workspace.run_successfully("export case labels --output truth.csv --force");
    assert_eq!(workspace.read("truth.csv"), workspace.read("labels"));

    let workspace = create_workspace();
    workspace.run_successfully("export case labels --output labels.csv");
    workspace
        .run_successfully("init next --source source.csv --target target.csv --anchors labels.csv");
    assert_contains(
        &workspace.run_with_exit_code(1, "export next labels --output labels.csv"),
        "the anchors file",
    );
}

#[test]
fn a_csv_export_has_no_escape_sequence() {
    let workspace = create_workspace();
    workspace.run_successfully("note case s0 t0 --text \x1b]2;title\x07\u{9b}");
    assert_eq!(
        workspace.run_csv("export case labels --details")[0]["note"],
        "\u{fffd}]2;title\u{fffd}\u{fffd}"
    );
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io::{BufRead, BufReader};
    use std::process::{Child, Command, Stdio};

    use super::*;
    use crate::common::BINARY;

    const INIT_OPTIONS: &str = "--source source.csv --target target.csv";

    fn send_signal(process: &Child, name: &str) {
        let script = format!("kill -{name} {}", process.id());
        assert!(
            Command::new("sh")
                .args(["-c", &script])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Returns once the process says that it waits for a lock.
    fn spawn_waiting(mut command: Command) -> Child {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().starts_with("waiting for another process")));
        process
    }

    #[test]
    fn a_wait_for_a_lock_says_so_and_ends_on_a_signal_unless_nohup_ignores_it() {
        let workspace = Workspace::generate_case(30);
        let lock = File::create(workspace.path("case/lock")).unwrap();
        lock.lock().unwrap();
        let mut process = spawn_waiting(workspace.create_command("train case"));
        send_signal(&process, "HUP");
        assert_eq!(process.wait().unwrap().code(), Some(1));

        let mut command = Command::new("nohup");
        command
            .args([BINARY, "train", "case"])
            .current_dir(workspace.path(""))
            .stdout(Stdio::null());
        let mut process = spawn_waiting(command);
        send_signal(&process, "HUP");
        drop(lock);
        assert_eq!(process.wait().unwrap().code(), Some(0));
    }

    #[test]
    fn an_export_to_standard_output_appends_to_the_redirected_file() {
        let workspace = create_workspace();
        workspace.write("all.txt", "first\n");
        let file = File::options()
            .append(true)
            .open(workspace.path("all.txt"))
            .unwrap();
        let mut command = workspace.create_command("export case labels --output /dev/stdout");
        assert!(command.stdout(file).status().unwrap().success());
        let expected = format!(
            "first\n{}",
            workspace.run_successfully("export case labels")
        );
        assert_eq!(workspace.read("all.txt"), expected.as_bytes());
    }

    #[test]
    fn init_accepts_the_current_directory_and_a_symbolic_link() {
        let workspace = create_workspace();
        for name in ["current", "real"] {
            std::fs::create_dir(workspace.path(name)).unwrap();
        }
        std::os::unix::fs::symlink("real", workspace.path("link")).unwrap();
        workspace.run_successfully(&format!("init link {INIT_OPTIONS}"));
        let mut command =
            workspace.create_command("init . --source ../source.csv --target ../target.csv");
        assert!(
            command
                .current_dir(workspace.path("current"))
                .output()
                .unwrap()
                .status
                .success()
        );
        for name in ["current", "real"] {
            workspace.run_successfully(&format!("check {name}"));
        }
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn a_killed_init_leaves_no_data_and_can_be_repeated() {
        let workspace = Workspace::empty();
        workspace.run_successfully("generate data --accounts 100");
        let command = "init case --source data/forum --target data/chirp";
        crate::storage::kill_at_file_size(&workspace, command, 20_000);
        assert_eq!(workspace.list_files(""), ["case", "data"]);
        assert!(workspace.read_case_files().values().all(Vec::is_empty));
        workspace.run_successfully(command);
        workspace.run_successfully("check case");
    }
}
