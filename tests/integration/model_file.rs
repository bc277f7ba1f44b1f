//! `export model` and `train --from`: a model that is trained on one case and applied to another.

use std::collections::BTreeSet;
use std::fs;

use anchorlink::{EvidenceKind, read_model_file};

use crate::common::formats::{Table, serialize_delimited};
use crate::common::{Workspace, assert_contains, parse_csv, parse_number};

const GENERATED_COLUMNS: [&str; 6] = ["id", "handle", "name", "city", "bio", "born"];
const NETWORK_OPTIONS: &str = "--source other/forum --target other/chirp";

/// Has `linker.model`, which is exported from `case`, and a second data set in `other`.
fn create_workspace(account_count: usize) -> Workspace {
    let workspace = Workspace::generate_case(account_count);
    workspace.run_successfully("train case");
    workspace.run_successfully("export case model --output linker.model");
    workspace.run_successfully(&format!(
        "generate other --accounts {account_count} --seed 11"
    ));
    workspace
}

/// As [`create_workspace`] without `other`, from the stored case.
fn export_stored_model() -> Workspace {
    let workspace = Workspace::copy_trained_case();
    workspace.run_successfully("export case model --output linker.model");
    workspace
}

/// Rewrites both accounts files in `other`. Each pair is a new column and the one that it copies.
fn rewrite_columns(workspace: &Workspace, columns: &[(&str, &str)]) {
    for path in ["other/forum/accounts.csv", "other/chirp/accounts.csv"] {
        let mut table: Table = vec![columns.iter().map(|column| column.0.into()).collect()];
        for account in parse_csv(&workspace.read(path)) {
            table.push(
                columns
                    .iter()
                    .map(|column| account[column.1].clone())
                    .collect(),
            );
        }
        workspace.write(path, serialize_delimited(&table, b','));
    }
}

/// The name and the contents of each file that holds the case's networks or models.
fn read_binary_files(workspace: &Workspace) -> Vec<(String, Vec<u8>)> {
    let names = workspace
        .list_files("case")
        .into_iter()
        .filter(|name| name.ends_with(".bin"));
    Vec::from_iter(names.map(|name| (name.clone(), workspace.read(&format!("case/{name}")))))
}

#[test]
fn model_file_links_another_data_set_with_no_anchors_or_few() {
    let workspace = create_workspace(400);
    let truth = parse_csv(&workspace.read("other/truth.csv"));
    for anchor_count in [0, 8] {
        let case = format!("anchors-{anchor_count}");
        workspace.run_successfully(&format!("init {case} {NETWORK_OPTIONS}"));
        for link in &truth[..anchor_count] {
            workspace.run_successfully(&format!(
                "label {case} {} {} --as confirm",
                link["source"], link["target"]
            ));
        }
        let messages =
            workspace.run_with_exit_code(0, &format!("train {case} --from linker.model"));
        assert_contains(&messages, "parts matched with the model file: profile/");
        assert_contains(&messages, "check them with the random audit");
        assert!(
            !messages.contains("parts only in") && !messages.contains("self-trained"),
            "{messages}"
        );

        let metrics = workspace.run_json(&format!("evaluate {case} --truth other/truth.csv"));
        assert!(
            metrics["hits@1"].as_f64().unwrap() >= 0.9,
            "{case}: {metrics}"
        );
        let predictions =
            workspace.run_csv(&format!("export {case} predictions --min-probability 0.9"));
        let correct_count = predictions
            .iter()
            .filter(|row| {
                truth
                    .iter()
                    .any(|link| link["source"] == row["source"] && link["target"] == row["target"])
            })
            .count();
        let message = format!(
            "{case}: {correct_count} of {}, {} true links",
            predictions.len(),
            truth.len()
        );
        assert!(correct_count * 100 >= predictions.len() * 95, "{message}");
        assert!(correct_count * 100 >= truth.len() * 70, "{message}");
        assert_eq!(
            workspace.run_csv(&format!("export {case} labels")).len(),
            anchor_count
        );
    }
}

#[test]
fn model_file_holds_no_account_data_and_does_not_grow_with_the_case() {
    let workspace = create_workspace(400);
    let bytes = workspace.read("linker.model");
    let list_words = |text: &str| {
        let words = text.split(|character: char| !character.is_alphanumeric());
        BTreeSet::from_iter(words.map(str::to_lowercase))
    };
    let contents = String::from_utf8_lossy(&bytes).to_lowercase();
    assert_contains(&contents, "born");
    let mut values = BTreeSet::new();
    for network in ["forum", "chirp"] {
        for account in parse_csv(&workspace.read(&format!("data/{network}/accounts.csv"))) {
            values.extend(["id", "handle", "name"].map(|column| account[column].to_lowercase()));
            values.extend(account.values().flat_map(|value| list_words(value)));
        }
        for post in parse_csv(&workspace.read(&format!("data/{network}/posts.csv"))) {
            values.extend(list_words(&post["text"]));
        }
    }

    // Feature names are English, so a word counts only if a model of other accounts lacks it.
    let small_workspace = export_stored_model();
    let small_bytes = small_workspace.read("linker.model");
    let small_contents = String::from_utf8_lossy(&small_bytes).to_lowercase();
    values.retain(|value| value.len() >= 4 && !small_contents.contains(value));
    assert!(
        values.len() > 2000 && values.contains("f001"),
        "{}",
        values.len()
    );
    values.retain(|value| contents.contains(value));
    assert_eq!(values, BTreeSet::new());
    assert!(
        bytes.len() <= small_bytes.len() * 11 / 10,
        "{} bytes, and {} for the small case",
        bytes.len(),
        small_bytes.len()
    );
}

#[test]
fn columns_are_matched_by_name_and_differences_are_reported() {
    let workspace = create_workspace(150);
    let train_case = |case: &str| {
        workspace.run_successfully(&format!("init {case} {NETWORK_OPTIONS}"));
        workspace.run_with_exit_code(0, &format!("train {case} --from linker.model"))
    };
    train_case("original");
    let mut columns = GENERATED_COLUMNS.map(|column| (column, column));
    columns[1..].reverse();
    rewrite_columns(&workspace, &columns);
    assert!(!train_case("reversed").contains("parts only in"));
    let [original, reversed] = ["original", "reversed"]
        .map(|case| workspace.run_csv(&format!("export {case} predictions")));
    assert_eq!(original.len(), reversed.len());
    for (expected, actual) in original.iter().zip(&reversed) {
        let difference =
            parse_number(expected, "probability") - parse_number(actual, "probability");
        assert!(
            expected["target"] == actual["target"] && difference.abs() < 0.01,
            "{expected:?} {actual:?}"
        );
    }

    columns[2] = ("motto", "bio");
    rewrite_columns(&workspace, &columns);
    let messages = train_case("renamed");
    assert_contains(
        &messages,
        "parts only in the file (not used): profile/bio\n",
    );
    assert_contains(&messages, "not used without any): profile/motto\n");
    let get_motto_contribution = || {
        let truth = parse_csv(&workspace.read("other/truth.csv"));
        let values = truth[..10].iter().map(|link| {
            let explanation = workspace.run_json(&format!(
                "explain renamed {} {}",
                link["source"], link["target"]
            ));
            let mut parts = explanation["parts"].as_array().unwrap().iter();
            parts
                .find(|part| part["name"] == "motto")
                .map_or(0.0, |part| part["value"].as_f64().unwrap().abs())
        });
        values.sum::<f64>()
    };
    assert_eq!(get_motto_contribution(), 0.0);
    workspace.run_successfully("merge renamed other/anchors.csv");
    workspace.run_successfully("train renamed --from linker.model");
    assert!(get_motto_contribution() > 0.0);
}

#[test]
fn evidence_and_seed_come_from_the_file_unless_they_are_given() {
    let workspace = Workspace::copy_trained_case();
    workspace.run_successfully("train case --evidence profile,content --seed 7");
    workspace.run_successfully("export case model --output linker.model");
    assert_eq!(
        read_model_file(&workspace.path("linker.model"))
            .unwrap()
            .seed,
        7
    );
    let both_kinds = [EvidenceKind::Profile, EvidenceKind::Content];
    for (options, evidence, seed) in [
        ("", &both_kinds[..], 7),
        (" --seed 0 --model collective", &both_kinds, 0),
        (" --evidence profile", &both_kinds[..1], 7),
    ] {
        workspace.run_successfully(&format!("train case --from linker.model{options}"));
        let case = workspace.open_case();
        let settings = &case.ranker().unwrap().model().settings;
        assert_eq!(
            (&settings.evidence[..], settings.seed),
            (evidence, seed),
            "{options}"
        );
    }
}

#[test]
fn case_keeps_the_weights_of_a_deleted_file_until_a_plain_training() {
    let workspace = export_stored_model();
    let get_starting_points = || {
        let table = workspace.run_successfully("models case");
        let row = table
            .lines()
            .find_map(|line| line.strip_prefix("  started from"));
        Vec::from_iter(row.unwrap().split_whitespace()).join(" ")
    };
    workspace.run_successfully("train case --from linker.model");
    assert_eq!(get_starting_points(), "a model file scratch");
    fs::remove_file(workspace.path("linker.model")).unwrap();

    let before = workspace.run_csv("export case predictions");
    workspace.run_successfully(&format!("exclude case --source {}", before[0]["source"]));
    let after = workspace.run_csv("export case predictions");
    assert!(after.len() == before.len() - 1 && after[0]["model"] != before[0]["model"]);
    assert!(get_starting_points().starts_with("a model file"));

    workspace.run_successfully("train case");
    assert_eq!(get_starting_points(), "scratch a model file");
}

#[test]
fn unusable_model_file_is_an_error_and_leaves_the_case_unchanged() {
    let workspace = export_stored_model();
    let bytes = workspace.read("linker.model");
    let write_modified = |name: &str, index: usize| {
        let mut modified = bytes.clone();
        modified[index] ^= 0x40;
        workspace.write(name, modified);
    };
    write_modified("damaged.model", bytes.len() / 2);
    write_modified("newer.model", 8);
    workspace.write("truncated.model", &bytes[..bytes.len() - 1]);
    workspace.write("header.model", &bytes[..10]);
    workspace.write("empty.model", "");
    let files = read_binary_files(&workspace);
    let history = workspace.run_successfully("export case history");

    let damage_message =
        "the file is damaged: copy it again, or write a new one with `anchorlink export";
    for (path, expected) in [
        ("missing.model", "(os error 2)"),
        ("damaged.model", damage_message),
        ("truncated.model", damage_message),
        ("header.model", damage_message),
        ("newer.model", "needs a newer anchorlink"),
        ("empty.model", "not a model file"),
        ("truth.csv", "not a model file"),
        ("case", "not a model file"),
        ("case/networks.bin", "not a model file"),
        (
            "case/model.bin",
            "a case's own model, which is not portable",
        ),
    ] {
        let message = workspace.run_with_exit_code(1, &format!("train case --from {path}"));
        assert!(
            message.starts_with(&format!("error: {path}: ")),
            "{message}"
        );
        assert_contains(&message, expected);
    }
    for (options, expected) in [
        ("--model hgan", "--from cannot be used with --model hgan"),
        (
            "--model infune --epochs 3",
            "--from cannot be used with --model infune",
        ),
        ("--epochs 3", "the model collective has no --epochs"),
    ] {
        let command_line = format!("train case --from linker.model {options}");
        assert_contains(&workspace.run_with_exit_code(2, &command_line), expected);
    }
    assert!(read_binary_files(&workspace) == files);
    assert_eq!(workspace.run_successfully("export case history"), history);
}

#[test]
fn model_file_without_a_usable_part_is_an_error() {
    let workspace = Workspace::generate_case(100);
    workspace.run_successfully("train case --evidence structure");
    workspace.run_successfully("export case model --output linker.model");
    let files = read_binary_files(&workspace);
    assert_contains(
        &workspace.run_with_exit_code(1, "train case --from linker.model --evidence profile"),
        "the model file and this case have no part in common",
    );
    assert!(read_binary_files(&workspace) == files);
    workspace.run_successfully("init unanchored --source data/forum --target data/chirp");
    assert_contains(
        &workspace.run_with_exit_code(1, "train unanchored --from linker.model"),
        "need confirmed links",
    );
    assert!(!workspace.path("unanchored/model.bin").exists());
}

#[test]
fn failed_model_export_writes_no_file() {
    let workspace = Workspace::generate_case(60);
    let export_to =
        |path: &str| workspace.run_with_exit_code(1, &format!("export case model --output {path}"));
    assert_contains(&export_to("linker.model"), "has no model yet");
    for options in ["infune --dimension 16 --hidden 16", "hgan"] {
        workspace.run_successfully(&format!("train case --epochs 1 --model {options}"));
        assert_contains(&export_to("linker.model"), "models are not portable");
    }
    workspace.run_successfully("train case");
    let files = read_binary_files(&workspace);
    assert_contains(
        &workspace.run_with_exit_code(2, "export case model"),
        "--output",
    );
    assert_contains(&export_to("case/model.bin"), "one of the case's own files");
    assert_contains(&export_to("data"), "must be a regular file");
    assert!(read_binary_files(&workspace) == files);
    assert_eq!(workspace.list_files(""), ["case", "data"]);
}

#[cfg(unix)]
#[test]
fn model_export_is_private_and_follows_a_symbolic_link() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let workspace = export_stored_model();
    workspace.write("shared.model", "outdated");
    symlink("shared.model", workspace.path("latest.model")).unwrap();
    workspace.run_successfully("export case model --output latest.model --force");
    assert!(workspace.read("shared.model") == workspace.read("linker.model"));
    let permissions = workspace
        .path("shared.model")
        .metadata()
        .unwrap()
        .permissions();
    assert_eq!(permissions.mode() & 0o777, 0o600);
}
