//! Creates fictional cases in temporary directories, and runs the binary on them.
#![allow(
    dead_code,
    reason = "the tests and the benchmark each use a subset of these helpers"
)]

pub mod formats;
pub mod screen;
#[cfg(unix)]
pub mod terminal;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anchorlink::{Case, Clock, Reviewer};
use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_anchorlink");
pub const REVIEWER: &str = "tester";
pub const GROUP_NAMES: [&str; 5] = ["profile", "content", "structure", "matched", "unmatched"];

pub type Row = BTreeMap<String, String>;

/// A temporary working directory for commands. The default case is its subdirectory `case`.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let workspace = Self::empty();
        files
            .iter()
            .for_each(|(name, text)| workspace.write(name, text));
        workspace
    }

    /// Generates networks in `data`, and imports them with their anchors.
    pub fn generate_case(account_count: usize) -> Self {
        let workspace = Self::empty();
        workspace.run_successfully(&format!(
            "generate data --accounts {account_count} --seed 5 --anchor-share 0.4"
        ));
        workspace.run_successfully(
            "init case --source data/forum --target data/chirp --anchors data/anchors.csv",
        );
        workspace
    }

    /// A copy of the trained case that `tests/screen-case/regenerate` writes.
    pub fn copy_trained_case() -> Self {
        let workspace = Self::empty();
        let directory = get_tests_directory().join("screen-case");
        copy_directory(&directory.join("case"), &workspace.path("case"));
        fs::copy(directory.join("truth.csv"), workspace.path("truth.csv")).unwrap();
        workspace
    }

    /// Copies the whole directory `name` of `tests/fixtures`.
    pub fn copy_fixture(name: &str) -> Self {
        let workspace = Self::empty();
        let directory = get_tests_directory().join("fixtures").join(name);
        copy_directory(&directory, &workspace.path(""));
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Writes the `source` and `target` columns of `links` as an anchors file.
    pub fn write_links<'a>(&self, name: &str, links: impl IntoIterator<Item = &'a Row>) {
        let format_link = |link: &Row| format!("{},{}\n", link["source"], link["target"]);
        let rows = String::from_iter(links.into_iter().map(format_link));
        self.write(name, format!("source,target\n{rows}"));
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn list_files(&self, directory: &str) -> Vec<String> {
        let entries = self.path(directory).read_dir().unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The contents of each file in `case`, by file name.
    pub fn read_case_files(&self) -> BTreeMap<String, Vec<u8>> {
        let read_file = |name: String| {
            let bytes = self.read(&format!("case/{name}"));
            (name, bytes)
        };
        self.list_files("case").into_iter().map(read_file).collect()
    }

    pub fn create_command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env("ANCHORLINK_REVIEWER", REVIEWER);
        command
    }

    fn run_and_check_exit_code(&self, expected_code: i32, arguments: &str) -> Output {
        let output = self.create_command(arguments).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(expected_code),
            "{arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output
    }

    /// The standard output of a command that must succeed.
    pub fn run_successfully(&self, arguments: &str) -> String {
        String::from_utf8(self.run_and_check_exit_code(0, arguments).stdout).unwrap()
    }

    /// The standard error of a command that must exit with `expected_code`, and print no data.
    pub fn run_with_exit_code(&self, expected_code: i32, arguments: &str) -> String {
        let output = self.run_and_check_exit_code(expected_code, arguments);
        assert_eq!(String::from_utf8_lossy(&output.stdout), "", "{arguments}");
        String::from_utf8(output.stderr).unwrap()
    }

    pub fn run_csv(&self, arguments: &str) -> Vec<Row> {
        parse_csv(self.run_successfully(arguments).as_bytes())
    }

    pub fn run_json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.run_successfully(&format!("{arguments} --format json"))).unwrap()
    }

    pub fn rank_all_sources(&self) -> Vec<Row> {
        self.run_csv("rank case --top 500 --format csv")
    }

    /// Hits@1 of the model of `case_name` on the links in `data/truth.csv`.
    pub fn measure_hits_at_1(&self, case_name: &str) -> f64 {
        let metrics = self.run_json(&format!("evaluate {case_name} --truth data/truth.csv"));
        metrics["hits@1"].as_f64().unwrap()
    }

    /// Asserts that `data/truth.csv` has more than `min_count` and at least 95% of `predictions`.
    #[track_caller]
    pub fn assert_high_precision(&self, predictions: &[Row], min_count: usize) {
        let true_links = parse_csv(&self.read("data/truth.csv"));
        let is_correct = |row: &&Row| {
            let mut links = true_links.iter();
            links.any(|link| link["source"] == row["source"] && link["target"] == row["target"])
        };
        let correct_count = predictions.iter().filter(is_correct).count();
        assert!(
            correct_count > min_count && correct_count * 100 >= predictions.len() * 95,
            "{correct_count} of {} predictions are correct",
            predictions.len()
        );
    }

    /// Asserts that `actual` is the history in `file`, with the entries about excluded accounts redacted.
    #[track_caller]
    pub fn assert_history_equals_file(&self, actual: &[u8], file: &str) {
        let mut expected = parse_csv(&self.read(file));
        let excluded = self.run_csv("exclude case");
        for row in &mut expected {
            if excluded
                .iter()
                .any(|account| row[&account["side"]] == account["id"])
            {
                for column in [
                    "source",
                    "target",
                    "model",
                    "probability",
                    "source_name",
                    "target_name",
                    "note",
                ] {
                    row.entry(column.into()).and_modify(String::clear);
                }
            }
        }
        assert_eq!(parse_csv(actual), expected, "{file}");
    }

    pub fn open_case_without_model(&self) -> Case {
        Case::open(&self.path("case"), &create_reviewer()).unwrap()
    }

    pub fn open_case(&self) -> Case {
        let mut case = self.open_case_without_model();
        case.load_model().unwrap();
        case
    }
}

/// A reviewer whose clock is constant.
pub fn create_reviewer() -> Reviewer {
    Reviewer {
        name: REVIEWER.into(),
        clock: Clock::Fixed("2027-01-04T12:00:00Z".parse().unwrap()),
    }
}

fn get_tests_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests")
}

fn copy_directory(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in from.read_dir().unwrap().map(Result::unwrap) {
        let destination = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_directory(&entry.path(), &destination);
        } else {
            fs::copy(entry.path(), destination).unwrap();
        }
    }
}

pub fn parse_csv(csv: &[u8]) -> Vec<Row> {
    csv::Reader::from_reader(csv)
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

/// Gives each of `links` the target of the next one, and the last one the target of the first.
pub fn rotate_targets(links: &mut [Row]) {
    let mut targets = Vec::from_iter(links.iter().map(|link| link["target"].clone()));
    targets.rotate_left(1);
    for (link, target) in links.iter_mut().zip(targets) {
        link.insert("target".into(), target);
    }
}

pub fn parse_number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is not in:\n{text}");
}

impl Workspace {
    /// Generates 100 accounts per network, and appends `extra_rows` to both accounts files.
    pub fn with_accounts(extra_rows: &str) -> Self {
        let workspace = Self::empty();
        workspace.run_successfully("generate data --accounts 100");
        for network in ["forum", "chirp"] {
            let file = format!("data/{network}/accounts.csv");
            workspace.write(&file, [workspace.read(&file), extra_rows.into()].concat());
        }
        workspace.run_successfully(
            "init case --source data/forum --target data/chirp --anchors data/anchors.csv",
        );
        workspace
    }

    /// Creates the case `wrong`, in which every anchor has another anchor's target, and returns the
    /// anchor count. No evidence supports these links, so a hold-out hit indicates label leakage.
    pub fn shuffle_anchors(&self) -> usize {
        let mut anchors = parse_csv(&self.read("data/anchors.csv"));
        rotate_targets(&mut anchors);
        self.write_links("wrong.csv", &anchors);
        self.run_successfully(
            "init wrong --source data/forum --target data/chirp --anchors wrong.csv",
        );
        anchors.len()
    }
}
