//! Opening cases of older formats: complete, atomic and safe under concurrency.

use std::process::Stdio;

use anchorlink::internal::Account;
use rusqlite::types::Value;

use crate::common::{Workspace, assert_contains};
use crate::storage::{connect_to_log, query_log};

/// Written by the last program of format 2. `tests/fixtures/README.md` says what it holds.
const WITHHELD_FIXTURE: &str = "format-2-withheld";
const FIXTURES: [&str; 3] = ["format-1", "format-2", WITHHELD_FIXTURE];
/// Opens `format-1` or `format-2`, and writes no entry because the decision is already active.
const OPEN_COMMAND: &str = "label case f76 --as no-match --reviewer fixture";
const LEGACY_LOG_QUERY: &str = "SELECT id, action, source, target, refers_to, origin, reviewer, \
    time, model, probability, batch, note, merged_by, audited_target, audited_probability \
    FROM log ORDER BY id";
const LEGACY_WITHHELD_QUERY: &str =
    "SELECT side, account, state, reviewer, time FROM withheld ORDER BY side, account";

fn read_networks_version(workspace: &Workspace) -> u8 {
    workspace.read("case/networks.bin")[8]
}

fn read_log_version(workspace: &Workspace) -> i64 {
    connect_to_log(workspace)
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .unwrap()
}

fn has_temporary_file(workspace: &Workspace) -> bool {
    workspace
        .list_files("case")
        .iter()
        .any(|name| name.starts_with(".anchorlink-tmp-"))
}

#[track_caller]
fn assert_migrated(workspace: &Workspace) {
    assert_eq!(read_networks_version(workspace), 5);
    assert_eq!(read_log_version(workspace), 5);
    assert_eq!(
        query_log(workspace, "PRAGMA integrity_check"),
        [[Value::Text("ok".into())]]
    );
    assert!(query_log(workspace, "PRAGMA foreign_key_check").is_empty());
    assert!(!has_temporary_file(workspace));
}

#[track_caller]
fn assert_output_equals_file(workspace: &Workspace, command: &str, file: &str) {
    let output = workspace.run_successfully(command);
    match file.ends_with("history.csv") {
        true => workspace.assert_history_equals_file(output.as_bytes(), file),
        false => assert_eq!(output.as_bytes(), workspace.read(file)),
    }
}

#[test]
fn migration_keeps_every_log_row_and_gives_the_schema_of_a_new_case() {
    let schema_query = "SELECT sql FROM sqlite_schema ORDER BY name";
    let expected_schema = query_log(&Workspace::generate_case(30), schema_query);
    for fixture in FIXTURES {
        let workspace = Workspace::copy_fixture(fixture);
        let expected_rows = query_log(&workspace, LEGACY_LOG_QUERY);
        let expected_labels = workspace.run_successfully("export case labels --details");
        assert_eq!(read_log_version(&workspace), 0, "{fixture}");

        let case = workspace.open_case_without_model();
        assert_migrated(&workspace);
        assert_eq!(query_log(&workspace, schema_query), expected_schema);
        assert_eq!(query_log(&workspace, LEGACY_LOG_QUERY), expected_rows);
        assert_eq!(
            workspace.run_successfully("export case labels --details"),
            expected_labels
        );
        assert_output_equals_file(&workspace, "export case history", "history.csv");
        let network_names = query_log(
            &workspace,
            "SELECT DISTINCT s.name || ' ' || t.name FROM log
             JOIN networks s ON s.id = source_network JOIN networks t ON t.id = target_network",
        );
        assert_eq!(network_names, [[Value::Text("forum chirp".into())]]);

        let network = &case.networks().target;
        let mut reader = network.posts.create_reader();
        let post_count: usize = network
            .iter_rows()
            .map(|account| reader.read_posts(account.index()).unwrap().len())
            .sum();
        assert!(post_count > 0 && post_count == network.posts.count);
    }
}

#[test]
fn migration_keeps_exclusions_and_forgotten_digests() {
    let workspace = Workspace::copy_fixture(WITHHELD_FIXTURE);
    let expected_rows = query_log(&workspace, LEGACY_WITHHELD_QUERY);
    assert_eq!(expected_rows.len(), 4);
    assert_output_equals_file(&workspace, "exclude case", "excluded.csv");

    let case = workspace.open_case_without_model();
    assert_eq!(query_log(&workspace, LEGACY_WITHHELD_QUERY), expected_rows);
    assert_output_equals_file(&workspace, "exclude case", "excluded.csv");
    assert_output_equals_file(&workspace, "export case labels --details", "labels.csv");
    assert_eq!(case.networks().source.iter_removed().count(), 1);
    assert_eq!(case.networks().target.iter_removed().count(), 1);
    // The stored model numbers the accounts without the excluded ones, so it must not be used.
    assert!(workspace.open_case_without_model().load_model().is_err());

    let report = workspace.run_with_exit_code(0, "update case --source forum --target chirp");
    assert_eq!(
        report.matches("1 account left out as forgotten").count(),
        2,
        "{report}"
    );
    let label_count = workspace.run_csv("export case labels").len();
    for row in workspace.run_csv("exclude case") {
        workspace.run_successfully(&format!(
            "exclude case --lift --{} {}",
            row["side"], row["id"]
        ));
    }
    assert_eq!(
        workspace.run_csv("export case labels").len(),
        label_count + 2
    );
}

#[test]
fn an_erasure_that_was_killed_in_format_2_is_completed() {
    let workspace = Workspace::copy_fixture(WITHHELD_FIXTURE);
    workspace.write("case/decisions.sqlite", workspace.read("erasing.sqlite"));
    let count_rows = |state: &str| {
        query_log(
            &workspace,
            &format!("SELECT 1 FROM withheld WHERE state = '{state}'"),
        )
        .len()
    };
    let is_id_stored = || {
        let files = workspace.read_case_files();
        files
            .values()
            .any(|bytes| memchr::memmem::find(bytes, b"zq-4471").is_some())
    };
    workspace.write("case/.tmpA1b2C3", "ALNKMODL zq-4471");
    assert!(is_id_stored());
    assert_eq!(
        ["erasing", "forgotten", "excluded"].map(count_rows),
        [1, 2, 2]
    );

    workspace.open_case_without_model();
    assert_migrated(&workspace);
    assert!(!is_id_stored());
    assert_eq!(
        ["erasing", "forgotten", "excluded"].map(count_rows),
        [0, 3, 2]
    );
    assert_output_equals_file(
        &workspace,
        "export case history --details",
        "erased-history.csv",
    );
}

#[test]
fn concurrent_processes_migrate_once_and_keep_each_others_writes() {
    for fixture in ["format-1", "format-2"] {
        let workspace = Workspace::copy_fixture(fixture);
        let original_rows = query_log(&workspace, LEGACY_LOG_QUERY);
        let processes = Vec::from_iter((0..6).map(|index| {
            workspace
                .create_command(&format!("note case f76 --text note-{index}"))
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        }));
        for process in processes {
            let output = process.wait_with_output().unwrap();
            assert!(
                output.status.success(),
                "{}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
        assert_migrated(&workspace);
        let rows = query_log(&workspace, LEGACY_LOG_QUERY);
        assert!(rows.starts_with(&original_rows));
        assert_eq!(rows.len(), original_rows.len() + 6);
    }
}

#[test]
fn an_old_case_with_damaged_networks_is_not_migrated_and_exports_its_decisions() {
    let workspace = Workspace::copy_fixture(WITHHELD_FIXTURE);
    let list_labels = || {
        let mut labels = workspace.run_csv("export case labels");
        labels.sort();
        labels
    };
    let expected_labels = list_labels();
    let mut bytes = workspace.read("case/networks.bin");
    bytes[1000] ^= 1;
    workspace.write("case/networks.bin", &bytes);
    assert_contains(
        &workspace.run_with_exit_code(1, "undo case"),
        "networks.bin: the file is damaged",
    );
    assert!(workspace.read("case/networks.bin") == bytes);
    assert_eq!(read_log_version(&workspace), 0);
    assert_eq!(list_labels(), expected_labels);
    assert_output_equals_file(&workspace, "export case history", "history.csv");
}

#[test]
fn a_log_with_a_newer_schema_is_refused_by_name() {
    let workspace = Workspace::generate_case(30);
    connect_to_log(&workspace)
        .pragma_update(None, "user_version", 6)
        .unwrap();
    for command in ["undo case", "export case history", "exclude case"] {
        assert_contains(
            &workspace.run_with_exit_code(1, command),
            "decisions.sqlite: format 6 needs a newer anchorlink",
        );
    }
}

#[test]
fn networks_with_the_same_directory_name_get_distinct_names_in_the_log() {
    let workspace = Workspace::with_files(&[
        ("2026/users/accounts.csv", "id,name\n1,Ana\n2,Ben\n"),
        ("2027/users/accounts.csv", "id,name\n1,Ana\n2,Ben\n"),
    ]);
    let report =
        workspace.run_with_exit_code(0, "init case --source 2026/users --target 2027/users");
    assert_contains(&report, "target network users: 2 accounts");
    workspace.run_successfully("label case 1 2 --as reject");
    // Forgetting the target `1` must not redact the entry about the source `1`.
    workspace.run_successfully("forget case --target 1");
    assert_eq!(workspace.run_csv("export case labels")[0]["source"], "1");
    assert_eq!(
        query_log(&workspace, "SELECT name FROM networks ORDER BY id"),
        ["users", "users-2"].map(|name| [Value::Text(name.into())])
    );
}

#[cfg(unix)]
mod unix {
    use std::fs;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    use std::process::Command;
    use std::time::{Duration, Instant};

    use super::*;
    use crate::common::BINARY;
    use crate::storage::kill_at_file_size;

    const TIMEOUT: Duration = Duration::from_secs(50);
    const NOBODY_USER_ID: u32 = 65534;

    fn has_journal(workspace: &Workspace) -> bool {
        workspace.path("case/decisions.sqlite-journal").exists()
    }

    /// Asserts that the interrupted migration lost nothing, and that opening the case completes it.
    #[track_caller]
    fn assert_recovers(workspace: &Workspace, expected_history: &str) {
        assert!(workspace.run_successfully("export case history --details") == expected_history);
        assert_eq!(read_log_version(workspace), 0);
        workspace.run_successfully(OPEN_COMMAND);
        assert_migrated(workspace);
        assert!(workspace.run_successfully("export case history --details") == expected_history);
    }

    #[test]
    fn a_kill_while_the_networks_are_written_leaves_a_complete_case() {
        for (fixture, version) in [("format-1", 1), ("format-2", 2)] {
            let workspace = Workspace::copy_fixture(fixture);
            let history = workspace.run_successfully("export case history --details");
            kill_at_file_size(&workspace, OPEN_COMMAND, 20_000);
            assert_eq!(read_networks_version(&workspace), version);
            assert_recovers(&workspace, &history);
        }
    }

    /// A write transaction of this test stops the migration between its two steps. A read
    /// transaction stops it later, when it has written its journal and tries to commit.
    #[test]
    fn a_kill_before_the_log_is_committed_leaves_a_complete_case() {
        for fixture in ["format-1", "format-2"] {
            for (blocking_sql, expects_journal) in [
                ("BEGIN IMMEDIATE", false),
                ("BEGIN; SELECT 1 FROM log WHERE id < 0", true),
            ] {
                let workspace = Workspace::copy_fixture(fixture);
                let history = workspace.run_successfully("export case history --details");
                let connection = connect_to_log(&workspace);
                connection.execute_batch(blocking_sql).unwrap();
                let mut process = workspace.create_command(OPEN_COMMAND).spawn().unwrap();
                let start_time = Instant::now();
                let is_blocked = || {
                    read_networks_version(&workspace) == 5
                        && has_journal(&workspace) == expects_journal
                };
                while !is_blocked() && start_time.elapsed() < TIMEOUT {
                    std::thread::sleep(Duration::from_millis(5));
                }
                process.kill().unwrap();
                assert_eq!(
                    process.wait().unwrap().code(),
                    None,
                    "the process exited by itself"
                );
                assert!(is_blocked(), "{fixture}: {blocking_sql}");
                drop(connection);
                assert_recovers(&workspace, &history);
            }
        }
    }

    /// The migration copies the log table, so the database file doubles in size as it commits.
    #[test]
    fn a_kill_while_the_log_file_is_overwritten_is_rolled_back() {
        let workspace = Workspace::copy_fixture("format-2");
        connect_to_log(&workspace)
            .execute_batch(
                "WITH RECURSIVE counter(n) AS (SELECT 1 UNION SELECT n + 1 FROM counter LIMIT 3000)
                 INSERT INTO log (action, source, origin, reviewer, time, note)
                 SELECT 'note', 'f02', 'review', 'ana', '2027-01-04T12:00:00Z', 'note ' || n
                 FROM counter",
            )
            .unwrap();
        let history = workspace.run_successfully("export case history --details");
        let original_size = workspace.read("case/decisions.sqlite").len();
        kill_at_file_size(&workspace, OPEN_COMMAND, original_size * 3 / 2);
        assert!(has_journal(&workspace));
        assert!(workspace.read("case/decisions.sqlite").len() > original_size);
        assert_recovers(&workspace, &history);
    }

    #[test]
    fn a_read_only_old_case_can_be_read_and_is_not_changed() {
        for fixture in FIXTURES {
            let workspace = Workspace::copy_fixture(fixture);
            let set_mode = |name: &str, mode| {
                fs::set_permissions(workspace.path(name), fs::Permissions::from_mode(mode)).unwrap()
            };
            let original_files = workspace.read_case_files();
            for name in workspace.list_files("case") {
                set_mode(&format!("case/{name}"), 0o444);
            }
            set_mode("case", 0o555);
            // Permissions do not restrict the superuser, so it runs a copy of the program as
            // another user, who may have no access to the build directory.
            let is_superuser = workspace.path("").metadata().unwrap().uid() == 0;
            let program = workspace.path("anchorlink");
            assert!(
                Command::new("cp")
                    .arg(BINARY)
                    .arg(&program)
                    .status()
                    .unwrap()
                    .success()
            );
            set_mode("", 0o755);
            set_mode("anchorlink", 0o755);
            let run_command = |arguments: &str| {
                let mut command = Command::new(&program);
                if is_superuser {
                    command.uid(NOBODY_USER_ID).gid(NOBODY_USER_ID);
                }
                command
                    .args(arguments.split(' '))
                    .current_dir(workspace.path(""));
                command
                    .env("ANCHORLINK_REVIEWER", "fixture")
                    .output()
                    .unwrap()
            };

            workspace.assert_history_equals_file(
                &run_command("export case history").stdout,
                "history.csv",
            );
            let ranking = run_command("rank case --format csv");
            assert!(
                ranking.status.success(),
                "{}",
                String::from_utf8_lossy(&ranking.stderr)
            );
            assert!(!crate::common::parse_csv(&ranking.stdout).is_empty());
            assert_eq!(run_command("undo case").status.code(), Some(1));
            assert!(workspace.read_case_files() == original_files);
            set_mode("case", 0o700);
        }
    }
}
