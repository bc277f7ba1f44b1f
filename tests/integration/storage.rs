//! Decisions and models survive old formats, damaged files, kills and failed writes.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::{BINARY, Row, Workspace, assert_contains, parse_csv, parse_number};
use anchorlink::ValueType;
use rand::{RngExt, SeedableRng};
use rusqlite::Connection;
use rusqlite::types::Value;

/// For each model of a fixture: its file, its exported predictions, and its value of `--model`.
const FIXTURE_MODELS: [(&str, &str, &str); 3] = [
    ("collective.bin", "predictions.csv", "collective"),
    (
        "infune.bin",
        "infune.csv",
        "infune --dimension 6 --hidden 6",
    ),
    ("hgan.bin", "hgan.csv", "hgan --dimension 6 --hidden 6"),
];

/// Asserts that `fixture` keeps its history, and that each of its models is
/// retrained on first use, with its stored settings and with the same confident predictions.
fn assert_keeps_history_and_retrains_models(fixture: &str) {
    let workspace = Workspace::copy_fixture(fixture);
    workspace.write("collective.bin", workspace.read("case/model.bin"));
    workspace.run_successfully("models case --switch");
    assert_contains(&workspace.run_successfully("models case"), "dimension 6");
    let mut confident_count = 0;
    for (model_file, predictions_file, options) in FIXTURE_MODELS {
        workspace.write("case/model.bin", workspace.read(model_file));
        let actual = workspace.run_csv("export case predictions");
        let expected = parse_csv(&workspace.read(predictions_file));
        assert_eq!(actual.len(), expected.len(), "{model_file}");
        for (actual, expected) in actual.iter().zip(&expected) {
            assert_eq!(actual["source"], expected["source"], "{model_file}");
            if parse_number(expected, "probability") > 0.99 {
                assert_eq!(actual["target"], expected["target"], "{model_file}");
                confident_count += 1;
            }
        }
        let retrained = workspace.read("case/model.bin");
        workspace.run_successfully(&format!("train case --model {options}"));
        assert!(
            workspace.read("case/model.bin") == retrained,
            "{model_file}"
        );
    }
    assert!(confident_count > 0);
    assert_eq!(
        workspace.run_successfully("export case history").as_bytes(),
        workspace.read("history.csv")
    );
    let labels = workspace.run_successfully("export case labels");
    let first = workspace.run_csv("export case predictions").remove(0);
    workspace.run_successfully(&format!("exclude case --target {}", first["target"]));
    assert_eq!(workspace.run_successfully("export case labels"), labels);
}

#[test]
fn a_case_of_format_1_keeps_its_history_and_retrains_its_models() {
    assert_keeps_history_and_retrains_models("format-1");
}

#[test]
fn a_case_of_format_2_keeps_its_history_and_retrains_its_models() {
    assert_keeps_history_and_retrains_models("format-2");
}

#[track_caller]
fn assert_predictions_equal_file(workspace: &Workspace, file: &str) {
    let actual = workspace.run_csv("export case predictions");
    let expected = parse_csv(&workspace.read(file));
    assert!(
        !expected.is_empty() && actual.len() == expected.len(),
        "{file}"
    );
    for (actual, expected) in actual.iter().zip(&expected) {
        for column in ["source", "target"] {
            assert_eq!(actual[column], expected[column], "{file}");
        }
        let [actual, expected] = [actual, expected].map(|row| parse_number(row, "probability"));
        assert!(
            (actual - expected).abs() < 1e-3,
            "{file}: {actual} is not {expected}"
        );
    }
}

/// Returns a copy of `fixture`, after asserting that it opens with all its decisions and exclusions.
fn open_fixture_unchanged(fixture: &str) -> Workspace {
    let workspace = Workspace::copy_fixture(fixture);
    workspace.open_case_without_model();
    let history = workspace.run_successfully("export case history --details");
    workspace.assert_history_equals_file(history.as_bytes(), "history.csv");
    for (command, file) in [
        ("export case labels --details", "labels.csv"),
        ("exclude case", "excluded.csv"),
    ] {
        let output = workspace.run_successfully(command);
        assert_eq!(output.as_bytes(), workspace.read(file), "{file}");
    }
    workspace.write("collective.bin", workspace.read("case/model.bin"));
    workspace
}

#[test]
fn a_case_of_format_5_keeps_its_models_and_its_import_options() {
    let workspace = open_fixture_unchanged("format-5");
    for (model_file, predictions_file, _) in FIXTURE_MODELS {
        workspace.write("case/model.bin", workspace.read(model_file));
        assert_predictions_equal_file(&workspace, predictions_file);
        assert!(workspace.read("case/model.bin") == workspace.read(model_file));
    }
    workspace.run_successfully("check case");
    workspace.write("next.csv", "id\nf900\n");
    assert_contains(
        &workspace.run_with_exit_code(1, "update case --source next.csv"),
        "as before, with --dates dmy",
    );
}

#[test]
fn a_case_of_format_4_keeps_its_chosen_type_and_its_models_are_usable() {
    let workspace = open_fixture_unchanged("format-4");
    assert_models_are_retrained(&workspace);
    let case = workspace.open_case_without_model();
    let pairs = case.networks().paired_columns.iter();
    let chosen_pairs = pairs.filter(|pair| !pair.is_type_inferred);
    assert!(
        chosen_pairs
            .map(|pair| pair.value_type)
            .eq([ValueType::Category])
    );
}

#[test]
fn a_case_of_format_3_gets_types_and_its_models_and_model_file_are_usable() {
    let workspace = open_fixture_unchanged("format-3");
    let case = workspace.open_case_without_model();
    let types = case
        .networks()
        .paired_columns
        .iter()
        .map(|pair| pair.value_type.to_string());
    assert!(types.eq(["handle", "name", "text", "text", "number"]));
    assert_models_are_retrained(&workspace);
}

/// Also asserts that the fixture's model file gives its confident predictions.
fn assert_models_are_retrained(workspace: &Workspace) {
    for (model_file, predictions_file, options) in FIXTURE_MODELS {
        workspace.write("case/model.bin", workspace.read(model_file));
        let expected_count = parse_csv(&workspace.read(predictions_file)).len();
        assert_eq!(
            workspace.run_csv("export case predictions").len(),
            expected_count
        );
        assert!(workspace.read("case/model.bin") != workspace.read(model_file));
        assert_contains(
            &workspace.run_successfully("models case"),
            options.split(' ').next().unwrap(),
        );
    }
    workspace.run_successfully("train case --from linker.model");
    let trained = workspace.run_csv("export case predictions");
    let mut confident = parse_csv(&workspace.read("linker.csv"));
    confident.retain(|row| parse_number(row, "probability") > 0.99);
    assert!(!confident.is_empty());
    for expected in confident {
        let is_same_pair =
            |row: &Row| row["source"] == expected["source"] && row["target"] == expected["target"];
        assert!(trained.iter().any(is_same_pair), "{expected:?}");
    }
}

#[test]
fn a_damaged_or_newer_file_is_named_and_the_decisions_still_export() {
    for file in ["networks.bin", "model.bin"] {
        let workspace = Workspace::generate_case(100);
        workspace.run_successfully("train case");
        let path = format!("case/{file}");
        let original = workspace.read(&path);
        let export_decisions = || {
            ["labels", "history"]
                .map(|kind| BTreeSet::from_iter(workspace.run_csv(&format!("export case {kind}"))))
        };
        let expected = export_decisions();
        let replace_byte =
            |index: usize, byte: u8| [&original[..index], &[byte], &original[index + 1..]].concat();
        let flip_bit = |index: usize| replace_byte(index, original[index] ^ 1);
        for bytes in [
            flip_bit(original.len() / 2),
            flip_bit(22),
            original[..original.len() - 1].into(),
            Vec::new(),
        ] {
            workspace.write(&path, bytes);
            assert_contains(
                &workspace.run_with_exit_code(1, "rank case"),
                &format!("{file}: the file is damaged"),
            );
            assert_eq!(export_decisions(), expected);
        }
        workspace.write(&path, replace_byte(8, 99));
        assert_contains(
            &workspace.run_with_exit_code(1, "rank case"),
            &format!("{file}: format 99 needs a newer anchorlink"),
        );
        workspace.run_with_exit_code(i32::from(file != "model.bin"), "train case");
    }
}

#[test]
fn damage_in_a_large_file_is_detected_whatever_its_modification_time() {
    let accounts: String = (0..9)
        .map(|id| format!("{id},{}\n", "a".repeat(2 << 20)))
        .collect();
    let workspace = Workspace::with_files(&[("a/accounts.csv", &format!("id,bio\n{accounts}"))]);
    workspace.run_successfully("init case --source a --target a");
    workspace.run_successfully("label case 8 8 --as confirm");
    let mut bytes = workspace.read("case/networks.bin");
    bytes[20 << 20] ^= 1;
    let file = std::fs::File::open(workspace.path("case/networks.bin")).unwrap();
    let modified_time = file.metadata().unwrap().modified().unwrap();
    workspace.write("case/networks.bin", bytes);
    file.set_modified(modified_time).unwrap();
    for command in ["label case 1 1 --as confirm", "forget case --source 1"] {
        assert_contains(
            &workspace.run_with_exit_code(1, command),
            "networks.bin: the file is damaged",
        );
    }
}

pub fn connect_to_log(workspace: &Workspace) -> Connection {
    Connection::open(workspace.path("case/decisions.sqlite")).unwrap()
}

pub fn query_log(workspace: &Workspace, sql: &str) -> Vec<Vec<Value>> {
    let connection = connect_to_log(workspace);
    let mut statement = connection.prepare(sql).unwrap();
    let column_count = statement.column_count();
    statement
        .query_map([], |row| {
            (0..column_count).map(|index| row.get(index)).collect()
        })
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// Runs the program after the shell commands in `setup`.
#[cfg(unix)]
fn run_in_shell(workspace: &Workspace, setup: &str, arguments: &str) -> std::process::Output {
    Command::new("sh")
        .args(["-c", &format!("{setup}; exec \"$0\" {arguments}"), BINARY])
        .current_dir(workspace.path(""))
        .env("ANCHORLINK_REVIEWER", crate::common::REVIEWER)
        .output()
        .unwrap()
}

/// Runs a command, and asserts that the kernel killed it for writing a file past `max_bytes`.
/// The program does not handle `SIGXFSZ`, so this is a kill at a reproducible point.
#[cfg(unix)]
#[track_caller]
pub fn kill_at_file_size(workspace: &Workspace, arguments: &str, max_bytes: usize) {
    use std::os::unix::process::ExitStatusExt;
    let setup = format!("ulimit -c 0; ulimit -f {}", max_bytes / 512);
    let output = run_in_shell(workspace, &setup, arguments);
    assert_eq!(
        output.status.signal(),
        Some(signal_hook::consts::SIGXFSZ),
        "{arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
}

/// Kills a command after `delay`, and returns its standard error up to then.
fn kill_after(workspace: &Workspace, arguments: &str, delay: Duration) -> String {
    let mut child = workspace
        .create_command(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    std::thread::sleep(delay);
    child.kill().unwrap();
    let output = child.wait_with_output().unwrap();
    String::from_utf8_lossy(&output.stderr).into()
}

fn measure_duration(workspace: &Workspace, arguments: &str) -> Duration {
    let start_time = Instant::now();
    workspace.run_successfully(arguments);
    start_time.elapsed()
}

#[test]
fn decisions_reported_as_saved_survive_kills_at_random_times() {
    let workspace = Workspace::generate_case(150);
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(9);
    let train_duration = measure_duration(&workspace, "train case");
    let pairs = Vec::from_iter(
        workspace
            .rank_all_sources()
            .iter()
            .step_by(7)
            .take(61)
            .map(|row| (row["source"].clone(), row["target"].clone())),
    );
    let format_command =
        |(source, target): &(String, String)| format!("label case {source} {target} --as reject");
    let label_duration = measure_duration(&workspace, &format_command(&pairs[0]));
    let mut saved_pairs = vec![&pairs[0]];
    for (iteration, pair) in pairs.iter().enumerate().skip(1) {
        let stderr = kill_after(
            &workspace,
            &format_command(pair),
            label_duration.mul_f64(rng.random_range(0.0..1.5)),
        );
        saved_pairs.extend(stderr.contains("saved").then_some(pair));
        if iteration % 12 == 0 {
            kill_after(
                &workspace,
                "train case",
                train_duration.mul_f64(rng.random_range(0.5..1.1)),
            );
            assert!(!workspace.rank_all_sources().is_empty());
        } else if iteration % 12 == 6 {
            kill_after(
                &workspace,
                "update case --source data/forum",
                label_duration.mul_f64(rng.random_range(0.0..6.0)),
            );
            assert!(!workspace.rank_all_sources().is_empty());
        }
        let labels = workspace.run_csv("export case labels");
        assert!(
            saved_pairs.iter().all(|pair| labels
                .iter()
                .any(|row| (&row["source"], &row["target"]) == (&pair.0, &pair.1))),
            "iteration {iteration}"
        );
    }
    workspace.run_successfully("train case");
    assert!(
        workspace
            .list_files("case")
            .iter()
            .all(|name| !name.starts_with('.')),
        "{:?}",
        workspace.list_files("case")
    );
}

#[cfg(unix)]
#[test]
fn a_killed_forget_has_either_not_begun_or_is_completed_on_opening() {
    let workspace = Workspace::generate_case(150);
    let links = workspace.run_csv("export case labels");
    let format_command = |link: &Row| format!("forget case --source {}", link["source"]);
    let is_erasing =
        || !query_log(&workspace, "SELECT 1 FROM withheld WHERE state = 'erasing'").is_empty();
    let has_account = |link: &Row| {
        let case = workspace.open_case();
        case.networks().source.find_account(&link["source"]).is_ok()
    };

    // The log is smaller than this limit, so the kill lands while the posts are rewritten.
    let max_bytes = workspace.read("case/source-posts.bin").len() / 2;
    kill_at_file_size(&workspace, &format_command(&links[0]), max_bytes);
    assert!(is_erasing());
    assert!(!has_account(&links[0]));
    assert!(!is_erasing());
    assert_eq!(workspace.run_csv("export case labels"), links[1..]);

    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(3);
    let duration = measure_duration(&workspace, &format_command(&links[1]));
    for link in &links[2..27] {
        let delay = duration.mul_f64(rng.random_range(0.0..1.1));
        kill_after(&workspace, &format_command(link), delay);
        let is_in_network = has_account(link);
        assert!(!is_erasing());
        assert_eq!(
            workspace.run_csv("export case labels").contains(link),
            is_in_network
        );
    }
}

/// A file size limit makes a write fail as a full disk does, even for the superuser.
#[cfg(unix)]
#[test]
fn a_failed_write_is_an_error_and_changes_nothing() {
    let workspace = Workspace::generate_case(100);
    workspace.run_successfully("train case");
    let labels = workspace.run_successfully("export case labels");
    let ranking = workspace.rank_all_sources();
    let label = format!(
        "label case {} {} --as confirm",
        ranking[0]["source"], ranking[0]["target"]
    );
    workspace.write("out.csv", "an earlier export");
    for arguments in [
        &label,
        "train case --seed 1",
        "update case --source data/forum",
        "export case labels --output out.csv",
    ] {
        let output = run_in_shell(&workspace, "trap '' XFSZ; ulimit -f 1", arguments);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1)
                && stderr.contains("error: ")
                && !stderr.contains("saved:"),
            "{arguments}: {stderr}"
        );
        assert_eq!(workspace.run_successfully("export case labels"), labels);
        assert_eq!(workspace.rank_all_sources(), ranking);
    }
    assert_eq!(workspace.read("out.csv"), b"an earlier export");
}
