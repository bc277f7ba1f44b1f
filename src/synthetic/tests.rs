use std::collections::{BTreeMap, BTreeSet};
use std::{fs, io};

use tempfile::TempDir;

use super::{DatasetSummary, GeneratorOptions, generate_dataset};

const SITES: [&str; 2] = ["forum", "chirp"];
const FILES: [&str; 8] = [
    "forum/accounts.csv",
    "forum/edges.csv",
    "forum/posts.csv",
    "chirp/accounts.csv",
    "chirp/edges.csv",
    "chirp/posts.csv",
    "anchors.csv",
    "truth.csv",
];

struct Dataset {
    directory: TempDir,
    summary: DatasetSummary,
}

impl Dataset {
    fn new(options: GeneratorOptions) -> Self {
        let directory = TempDir::new().expect("a temporary directory");
        let summary = generate_dataset(&options, directory.path()).expect("valid options");
        Self { directory, summary }
    }

    fn read_files(&self) -> [Vec<u8>; 8] {
        FILES.map(|file| fs::read(self.directory.path().join(file)).expect("a written file"))
    }

    fn read_column(&self, file: &str, name: &str) -> Vec<String> {
        let mut reader =
            csv::Reader::from_path(self.directory.path().join(file)).expect("a written file");
        let headers = reader.headers().expect("a header");
        let index = headers
            .iter()
            .position(|header| header == name)
            .expect("the column");
        reader
            .records()
            .map(|row| row.expect("valid CSV")[index].to_owned())
            .collect()
    }

    fn read_distinct_values(&self, file: &str, name: &str) -> BTreeSet<String> {
        self.read_column(file, name).into_iter().collect()
    }

    fn read_id_pairs(&self, file: &str) -> BTreeSet<(String, String)> {
        self.read_column(file, "source")
            .into_iter()
            .zip(self.read_column(file, "target"))
            .collect()
    }
}

fn create_options(account_count: usize, seed: u64) -> GeneratorOptions {
    GeneratorOptions {
        account_count,
        seed,
        ..GeneratorOptions::default()
    }
}

#[test]
fn seed_determines_every_file() {
    let [first_run, same_seed_run, other_seed_run] =
        [1, 1, 2].map(|seed| Dataset::new(create_options(80, seed)).read_files());
    assert!(first_run == same_seed_run);
    assert!(
        first_run
            .iter()
            .zip(&other_seed_run)
            .all(|(left, right)| left != right)
    );
}

#[test]
fn files_are_consistent_at_every_size() {
    for account_count in [10, 11, 37, 600] {
        let dataset = Dataset::new(create_options(account_count, 3));
        for (site, id_column) in SITES.into_iter().zip(["source", "target"]) {
            let [accounts_file, edges_file, posts_file] =
                ["accounts", "edges", "posts"].map(|file| format!("{site}/{file}.csv"));
            let ids = dataset.read_distinct_values(&accounts_file, "id");
            assert_eq!(ids.len(), account_count);
            assert_eq!(
                dataset.read_distinct_values(&accounts_file, "handle").len(),
                account_count
            );
            assert!(
                dataset
                    .read_distinct_values(&posts_file, "account")
                    .is_subset(&ids)
            );
            let edges = dataset.read_id_pairs(&edges_file);
            assert_eq!(edges.len(), dataset.read_column(&edges_file, "type").len());
            assert!(edges.iter().all(|(source, target)| source != target
                && ids.contains(source)
                && ids.contains(target)));

            let linked_ids = dataset.read_distinct_values("truth.csv", id_column);
            assert!(linked_ids.is_subset(&ids));
            assert_eq!(linked_ids.len(), dataset.summary.link_count);
            assert_eq!(
                linked_ids.len(),
                dataset.read_column("truth.csv", id_column).len()
            );
        }
        let anchors = dataset.read_id_pairs("anchors.csv");
        assert_eq!(anchors.len(), dataset.summary.anchor_count);
        assert!(!anchors.is_empty() && anchors.is_subset(&dataset.read_id_pairs("truth.csv")));
    }
}

#[test]
fn default_dataset_is_small_and_contains_hard_cases() {
    let dataset = Dataset::new(GeneratorOptions::default());
    assert!(dataset.read_files().iter().map(Vec::len).sum::<usize>() < 1_200_000);
    assert!(
        (420..=450).contains(&dataset.summary.link_count),
        "expected some unmatched accounts"
    );
    for site in SITES {
        let accounts_file = format!("{site}/accounts.csv");
        for column in ["name", "city", "bio", "born"] {
            assert!(
                dataset
                    .read_distinct_values(&accounts_file, column)
                    .contains(""),
                "{column} is never missing"
            );
        }
        let names = dataset.read_column(&accounts_file, "name");
        for script in ['α'..='ω', 'а'..='я', 'ا'..='ي', '一'..='龥'] {
            assert!(
                names
                    .concat()
                    .chars()
                    .any(|letter| script.contains(&letter))
            );
        }
        let mut name_counts = BTreeMap::new();
        for name in names.iter().filter(|name| name.contains(' ')) {
            *name_counts.entry(name).or_insert(0) += 1;
        }
        assert!(
            name_counts.values().filter(|&&count| count > 1).count() >= 5,
            "expected at least 5 duplicate names"
        );

        assert!(
            dataset
                .read_distinct_values(&format!("{site}/posts.csv"), "account")
                .len()
                < 570,
            "expected over 30 accounts without posts"
        );
        let edges = dataset.read_id_pairs(&format!("{site}/edges.csv"));
        let connected_ids: BTreeSet<_> = edges
            .iter()
            .flat_map(|(source, target)| [source, target])
            .collect();
        assert!(connected_ids.len() < 600, "expected accounts without edges");
    }
}

#[test]
fn id_order_does_not_leak_true_links() {
    let truth = Dataset::new(GeneratorOptions::default()).read_id_pairs("truth.csv");
    let targets: Vec<_> = truth.iter().map(|(_, target)| target).collect();
    let ascending_count = targets.windows(2).filter(|pair| pair[0] < pair[1]).count();
    assert!((0.4..0.6).contains(&(ascending_count as f64 / targets.len() as f64)));
}

#[test]
fn invalid_options_fail_before_any_file_is_written() {
    let directory = TempDir::new().expect("a temporary directory");
    for (account_count, anchor_share) in [
        (9, 0.25),
        (usize::MAX, 0.25),
        (50, 1.5),
        (50, -0.1),
        (50, f64::NAN),
    ] {
        let options = GeneratorOptions {
            account_count,
            seed: 1,
            anchor_share,
        };
        let error = generate_dataset(&options, directory.path()).expect_err("invalid options");
        assert_eq!(error.kind(), io::ErrorKind::InvalidInput);
    }
    assert_eq!(
        fs::read_dir(directory.path())
            .expect("the directory")
            .count(),
        0
    );
}
