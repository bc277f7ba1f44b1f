//! Typed comparisons of profile values, placeholders, and blocking by combinations of fields.

use std::collections::BTreeSet;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::{Workspace, assert_contains, parse_number};

const INIT_COMMAND: &str = "init case --source a.csv --target b.csv --anchors anchors.csv";
const PERSON_COUNT: usize = 300;
const ANCHOR_COUNT: usize = 80;
/// The sources from here on have no match.
const FIRST_STRANGER: usize = 240;
const GIVEN_NAMES: [&str; 6] = ["Robert", "Margaret", "Henry", "Susan", "Thomas", "Edith"];

fn generate_word(rng: &mut ChaCha8Rng) -> String {
    let draw_syllable =
        |_| [b"bdfgklmnprstv".as_slice(), b"aeiou"].map(|l| *l.choose(rng).unwrap());
    String::from_utf8((0..4).flat_map(draw_syllable).collect()).unwrap()
}

/// `create_rows` gives the values of the source and of the target with one index.
fn write_tables(
    headers: [&str; 2],
    mut create_rows: impl FnMut(usize, &mut ChaCha8Rng) -> [String; 2],
) -> Workspace {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let mut tables = headers.map(|header| format!("id,{header}\n"));
    for index in 0..PERSON_COUNT {
        let [source, target] = create_rows(index, rng);
        tables[0] += &format!("s{index},{source}\n");
        tables[1] += &format!("t{index},{target}\n");
    }
    let anchors = String::from_iter((0..ANCHOR_COUNT).map(|index| format!("s{index},t{index}\n")));
    Workspace::with_files(&[
        ("a.csv", &tables[0]),
        ("b.csv", &tables[1]),
        ("anchors.csv", &anchors),
    ])
}

/// Trains, and returns the numbers of true and of false predictions at 0.9 or more.
fn count_likely_links(workspace: &Workspace) -> (usize, usize) {
    workspace.run_successfully("train case");
    let rows = workspace.run_csv("export case predictions --min-probability 0.9");
    let is_true = |source: &str, target: &str| {
        source[1..] == target[1..] && source[1..].parse::<usize>().unwrap() < FIRST_STRANGER
    };
    let true_count = rows
        .iter()
        .filter(|row| is_true(&row["source"], &row["target"]))
        .count();
    (true_count, rows.len() - true_count)
}

#[track_caller]
fn assert_links_matches_only(workspace: &Workspace, expected_pairs: &str) {
    assert_contains(
        &workspace.run_with_exit_code(0, INIT_COMMAND),
        expected_pairs,
    );
    let (true_count, false_count) = count_likely_links(workspace);
    let match_count = FIRST_STRANGER - ANCHOR_COUNT;
    assert!(
        true_count * 10 >= match_count * 8 && false_count <= 2,
        "{true_count} true, {false_count} false"
    );
}

#[test]
fn phone_numbers_match_in_any_format_and_consecutive_ones_do_not() {
    let workspace = write_tables(["phone"; 2], |index, rng| {
        let number = rng.random_range(2_000_000..9_000_000);
        let target_number = number + usize::from(index >= FIRST_STRANGER);
        [
            format!("+44 (0)20 7{number}"),
            format!("020-7{target_number}"),
        ]
    });
    assert_links_matches_only(&workspace, "phone (phone)");
}

#[test]
fn a_handle_is_found_in_an_address_and_a_shared_domain_links_no_colleagues() {
    for (header, template) in [
        ("email", "{}@firm.example"),
        ("profile", "https://toot.example/@{}"),
    ] {
        let workspace = write_tables([header, "handle"], |index, rng| {
            let [handle, other_handle] = [(); 2].map(|()| generate_word(rng));
            [
                template.replace("{}", &handle),
                if index < FIRST_STRANGER {
                    handle
                } else {
                    other_handle
                },
            ]
        });
        assert_links_matches_only(&workspace, &format!("{header}=handle (handle)"));
    }
    let workspace = write_tables(["email"; 2], |index, rng| {
        let [handle, other_handle, firm] = [(); 3].map(|()| generate_word(rng));
        let target_handle = if index < FIRST_STRANGER {
            &handle
        } else {
            &other_handle
        };
        [&handle, target_handle].map(|handle| format!("{handle}@{firm}-{firm}.example"))
    });
    assert_links_matches_only(&workspace, "email (email)");
}

#[test]
fn coordinates_match_by_distance() {
    let workspace = write_tables(["home"; 2], |index, rng| {
        let [latitude, longitude] = [(); 2].map(|()| rng.random_range(40.0..50.0));
        let max_offset = if index < FIRST_STRANGER { 0.003 } else { 9.0 };
        [0.0, rng.random_range(0.3..1.0) * max_offset]
            .map(|offset| format!("\"{:.5}, {:.5}\"", latitude + offset, longitude - offset))
    });
    assert_links_matches_only(&workspace, "home (coordinates)");
}

#[test]
fn a_split_name_matches_a_whole_one() {
    let workspace = write_tables(["name", "First Name,surname"], |index, rng| {
        let given_name = GIVEN_NAMES.choose(rng).unwrap();
        let [surname, other_surname] = [(); 2].map(|()| generate_word(rng));
        let target_surname = if index < FIRST_STRANGER {
            &surname
        } else {
            &other_surname
        };
        [
            format!("{given_name} {surname}"),
            format!("{given_name},{target_surname}"),
        ]
    });
    assert_links_matches_only(&workspace, "name=given+family name (name)");
}

#[test]
fn twins_and_a_parent_with_a_namesake_child_are_not_likely_links() {
    let workspace = write_tables(["name,born,address"; 2], |index, rng| {
        let [surname, other_surname, street, other_street] = [(); 4].map(|()| generate_word(rng));
        let [given_name, other_given_name] = [0, 1].map(|offset| GIVEN_NAMES[(index + offset) % 6]);
        let mut draw_date = || {
            format!(
                "19{}-0{}-1{}",
                rng.random_range(40..99),
                rng.random_range(1..9),
                rng.random_range(0..9)
            )
        };
        let [born, other_born] = [draw_date(), draw_date()];
        let source = format!("{given_name} {surname},{born},{index} {street} Road");
        match index {
            ..FIRST_STRANGER if index % 5 == 0 => [
                source,
                format!("{given_name} {surname},,{index} {street} Road"),
            ],
            ..FIRST_STRANGER if index % 5 == 1 => [
                source,
                format!("{given_name} {surname},{born},9 {other_street} Road"),
            ],
            ..FIRST_STRANGER => [source.clone(), source],
            FIRST_STRANGER..250 => [source.replace(given_name, other_given_name), source],
            250..260 => [" Sr.,", " Jr.,"].map(|suffix| source.replacen(',', suffix, 1)),
            _ => [
                source,
                format!("{given_name} {other_surname},{other_born},9 {other_street} Road"),
            ],
        }
    });
    assert_links_matches_only(&workspace, "name (name), born (date)");
    let explanation = workspace.run_json("explain case s245 t245");
    let mut parts = explanation["parts"].as_array().unwrap().iter();
    let kinship = parts.find(|part| part["name"] == "kinship").unwrap();
    assert!(kinship["value"].as_f64().unwrap() < -1.0, "{explanation}");
}

#[test]
fn placeholders_contribute_nothing_and_are_no_account() {
    let workspace =
        Workspace::with_accounts("void,[deleted],Deleted User,N/A,NULL,unknown\nN/A,a,,,,\n");
    workspace.run_successfully("train case");
    let explanation = workspace.run_json("explain case void void");
    assert_eq!(explanation["contributions"]["profile"], 0.0);
    assert!(explanation["probability"].as_f64().unwrap() < 0.05);
    workspace.run_with_exit_code(1, "explain case N/A N/A");

    workspace.write(
        "c/posts.csv",
        "account,text\n[deleted],one\n[deleted],two\n7,three\n",
    );
    let report = workspace.run_with_exit_code(0, "init posts --source c --target c");
    assert_contains(&report, "2 dropped: a placeholder for an id");
    assert_contains(&report, "1 account,");
}

#[test]
fn ids_are_compared_if_they_are_addresses_or_on_request() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    let handles = BTreeSet::from_iter((0..100).map(|_| generate_word(rng)));
    let format_rows = |template: &str| {
        String::from_iter(handles.iter().enumerate().map(|(index, handle)| {
            template
                .replace('#', &index.to_string())
                .replace('$', handle)
        }))
    };
    let workspace = Workspace::with_files(&[
        (
            "a.csv",
            &format!("id,note\n{}", format_rows("$@toot.example,\n")),
        ),
        ("b.csv", &format!("id,handle\n{}", format_rows("t#,$\n"))),
    ]);
    let report = workspace.run_with_exit_code(0, "init case --source a.csv --target b.csv");
    assert_contains(&report, "id=handle (handle)");
    workspace.run_successfully("train case");
    let predictions = workspace.run_csv("export case predictions");
    assert_eq!(predictions.len(), handles.len());
    for row in predictions {
        let handle = handles
            .iter()
            .nth(row["target"][1..].parse().unwrap())
            .unwrap();
        assert!(
            row["source"].starts_with(handle) && parse_number(&row, "probability") > 0.5,
            "{row:?}"
        );
    }

    let report = workspace.run_with_exit_code(0, "init serial --source b.csv --target b.csv");
    assert_contains(&report, "--type): handle (handle)\n");
    let report =
        workspace.run_with_exit_code(0, "init asked --source b.csv --target b.csv --pair id=id");
    assert_contains(&report, "handle (handle), id (");
}

#[test]
fn a_chosen_type_is_validated_and_survives_an_update() {
    let workspace = write_tables(["code,size"; 2], |index, _| {
        [(); 2].map(|()| format!("{index},{index}"))
    });
    let run_init = |code, option| {
        workspace.run_with_exit_code(code, &format!("{INIT_COMMAND} --type {option}"))
    };
    assert_contains(&run_init(2, "code=serial"), "use one of text, name, handle");
    assert_contains(
        &run_init(1, "cod=identifier"),
        "no compared column is named \"cod\"",
    );
    let expected = "code (identifier), size (number)";
    assert_contains(&run_init(0, "Code=identifier"), expected);
    assert_contains(
        &workspace.run_with_exit_code(0, "update case --source a.csv"),
        expected,
    );
    let report = workspace.run_with_exit_code(0, "update case --source a.csv --type code=text");
    assert_contains(&report, "code (text), size (number)");
}
