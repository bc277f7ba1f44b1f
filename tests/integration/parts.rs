//! The contribution of each profile field and other comparison, in JSON, text and the report.

use std::collections::BTreeSet;

use anchorlink::ModelKind;
use serde_json::Value;

use crate::common::formats::{Table, serialize_delimited};
use crate::common::{Row, Workspace, assert_contains, parse_csv};

/// A column name with markup and a terminal escape sequence.
const MARKUP_COLUMN: &str = "<i>bio\x1b[2j";
const PAIRED_COLUMNS: [&str; 6] = ["handle", "name", "city=town", MARKUP_COLUMN, "born", "pets"];

/// Accounts with ids `query` (a source) and `equal` (a target) have these values.
const PROFILE: [&str; 6] = [
    "orsolya_v",
    "Orsolya Vantreck",
    "Izmir",
    "Tired potter",
    "1984",
    "2",
];
/// Targets that differ from [`PROFILE`] in one value: the id, the column's index, and the value.
const VARIANTS: [(&str, usize, &str); 4] = [
    ("other-city", 2, "Leicester"),
    ("other-year", 4, "1961"),
    ("no-city", 2, ""),
    ("no-pets", 5, ""),
];

/// Generated networks with a renamed pair of columns, a column of counts and an unpaired column.
fn create_trained_case(model_options: &str) -> Workspace {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 150 --seed 5 --anchor-share 0.6");
    let truth = parse_csv(&workspace.read("data/truth.csv"));
    for (network, side, city_column) in [("forum", "source", "city"), ("chirp", "target", "town")] {
        let path = format!("data/{network}/accounts.csv");
        let create_row = |id: &str, values: [&str; 6]| -> Vec<String> {
            [id].into_iter().chain(values).map(String::from).collect()
        };
        let header = ["handle", "name", city_column, MARKUP_COLUMN, "born", "pets"];
        let mut table: Table = vec![create_row("id", header)];
        for (index, account) in parse_csv(&workspace.read(&path)).iter().enumerate() {
            let link_index = truth.iter().position(|link| link[side] == account["id"]);
            let pet_count = (link_index.unwrap_or(index) % 6).to_string();
            let values = ["handle", "name", "city", "bio", "born", "pets"]
                .map(|column| account.get(column).unwrap_or(&pet_count).as_str());
            table.push(create_row(&account["id"], values));
        }
        if side == "source" {
            table.push(create_row("query", PROFILE));
            table[0].push("rank".into());
            table[1..]
                .iter_mut()
                .for_each(|row| row.push("member".into()));
        } else {
            table.push(create_row("equal", PROFILE));
            for (id, index, value) in VARIANTS {
                let mut values = PROFILE;
                values[index] = value;
                table.push(create_row(id, values));
            }
        }
        workspace.write(&path, serialize_delimited(&table, b','));
    }
    workspace.run_successfully(
        "init case --source data/forum --target data/chirp --anchors data/anchors.csv --pair city=town",
    );
    workspace.run_successfully(&format!("train case --model {model_options}"));
    workspace
}

/// The (group, name, value) of each part in the JSON of `explain`.
fn parse_parts(explanation: &Value) -> Vec<(&str, &str, f64)> {
    let parts = explanation["parts"].as_array().unwrap().iter();
    Vec::from_iter(parts.map(|part| {
        assert_eq!(part.as_object().unwrap().len(), 3, "{part}");
        let [group, name] = ["group", "name"].map(|key| part[key].as_str().unwrap());
        (group, name, part["value"].as_f64().unwrap())
    }))
}

#[track_caller]
fn get_part_value(explanation: &Value, group: &str, name: &str) -> f64 {
    let parts = parse_parts(explanation);
    match parts.iter().find(|part| (part.0, part.1) == (group, name)) {
        Some(part) => part.2,
        None => panic!("no part {group}/{name} in {parts:?}"),
    }
}

fn explain_link(workspace: &Workspace, link: &Row) -> Value {
    workspace.run_json(&format!(
        "explain case {} {}",
        link["source"], link["target"]
    ))
}

#[test]
fn parts_sum_to_their_group_in_every_model() {
    for (model, options) in [
        (ModelKind::Collective, "collective"),
        (
            ModelKind::Infune,
            "infune --epochs 5 --dimension 16 --hidden 16",
        ),
        (ModelKind::Hgan, "hgan --epochs 5"),
    ] {
        let workspace = create_trained_case(options);
        let mut pairs = workspace.run_csv("rank case --top 4 --format csv");
        pairs.extend(workspace.run_csv("export case labels"));
        for pair in pairs.iter().step_by(11) {
            let explanation = explain_link(&workspace, pair);
            let parts = parse_parts(&explanation);
            let groups = BTreeSet::from_iter(parts.iter().map(|part| part.0));
            assert_eq!(groups, model.group_names().iter().copied().collect());
            for group in groups {
                let group_parts = parts.iter().filter(|part| part.0 == group);
                let sum: f64 = group_parts.map(|part| part.2).sum();
                let expected = explanation["contributions"][group].as_f64().unwrap();
                assert!(
                    (sum - expected).abs() < 1e-9,
                    "{model} {group}: {sum}, {expected}"
                );
            }
        }
    }
}

#[test]
fn each_paired_column_has_a_part_that_follows_its_values() {
    let workspace = create_trained_case("collective");
    let explain_target = |target: &str| workspace.run_json(&format!("explain case query {target}"));
    let equal = explain_target("equal");
    let profile_parts = parse_parts(&equal)
        .into_iter()
        .filter(|part| part.0 == "profile");
    let names = Vec::from_iter(profile_parts.map(|part| part.1));
    assert_eq!(names[..PAIRED_COLUMNS.len()], PAIRED_COLUMNS);
    assert!(!names.contains(&"rank"), "{names:?}");

    for (target, changed_index, value) in VARIANTS {
        let variant = explain_target(target);
        for (index, column) in PAIRED_COLUMNS.into_iter().enumerate() {
            let [before, after] =
                [&equal, &variant].map(|json| get_part_value(json, "profile", column));
            let message = format!("{target}, {column}: {before} became {after}");
            if index != changed_index {
                // A part also reads its margin over the target's other sources, which can differ.
                assert!((before - after).abs() < 0.25, "{message}");
            } else if value.is_empty() {
                assert!(before != 0.0 && after == 0.0, "{message}");
            } else {
                assert!(before > after + 0.5, "{message}");
            }
        }
    }
}

#[test]
fn missing_evidence_contributes_exactly_zero() {
    let workspace = create_trained_case("collective");
    let mut missing_field_count = 0;
    for link in workspace.run_csv("export case labels").iter().take(25) {
        let explanation = explain_link(&workspace, link);
        for field in explanation["fields"].as_array().unwrap() {
            if field["compared"] == true && (field["source"] == "" || field["target"] == "") {
                let name = field["name"].as_str().unwrap();
                assert_eq!(
                    get_part_value(&explanation, "profile", name),
                    0.0,
                    "{field}"
                );
                missing_field_count += 1;
            }
        }
    }
    assert!(missing_field_count >= 10, "{missing_field_count}");

    // These two accounts have neither posts nor edges.
    let explanation = workspace.run_json("explain case query equal");
    assert_eq!(get_part_value(&explanation, "content", "words"), 0.0);
    for (group, name, value) in parse_parts(&explanation) {
        assert!(
            group == "profile" || value == 0.0,
            "{group}/{name}: {value}"
        );
    }
}

/// The cells of each line in the section of `explain`'s text that starts with `title`, and whether
/// the line is indented as a part.
fn parse_text_section(text: &str, title: &str) -> Vec<(bool, Vec<String>)> {
    let mut sections = text.split("\n\n");
    let section = sections.find(|section| section.starts_with(title)).unwrap();
    Vec::from_iter(section.lines().skip(1).map(|line| {
        let cells = line
            .split("  ")
            .map(str::trim)
            .filter(|cell| !cell.is_empty());
        (line.starts_with("    "), cells.map(String::from).collect())
    }))
}

/// As [`parse_text_section`], for the rows of an HTML table.
fn parse_html_table(table: &str) -> Vec<(bool, Vec<String>)> {
    Vec::from_iter(table.split("<tr").skip(1).map(|row| {
        let texts = row
            .split('<')
            .filter_map(|node| Some(node.split_once('>')?.1));
        let cells = texts.filter(|text| !text.is_empty());
        let unescape_text = |text: &str| {
            text.replace("&lt;", "<")
                .replace("&gt;", ">")
                .replace("&amp;", "&")
        };
        (
            row.starts_with(" class=\"part\""),
            cells.map(unescape_text).collect(),
        )
    }))
}

fn parse_hundredths(text: &str) -> i64 {
    match text {
        "no data" => 0,
        _ => text.replace('.', "").parse().unwrap(),
    }
}

#[test]
fn text_and_report_show_the_same_contributions_and_they_add_up() {
    let workspace = create_trained_case("collective");
    let page = workspace.run_successfully("export case report");
    assert!(!page.contains("<i>") && !page.contains('\x1b'));
    for link in workspace.run_csv("export case labels").iter().take(12) {
        let explanation = explain_link(&workspace, link);
        let text = workspace.run_successfully(&format!(
            "explain case {} {}",
            link["source"], link["target"]
        ));
        assert!(!text.contains('\x1b'));
        let contributions = parse_text_section(&text, "Contributions");
        let mut value_rows = parse_text_section(&text, "Profile");
        value_rows.extend(parse_text_section(&text, "Posts"));
        assert_contains(&value_rows.pop().unwrap().1[0], "rare words");
        // The activity charts have no contribution, and are not in the report.
        value_rows.retain(|(_, cells)| cells.len() == 4 || !cells[0].contains(" to "));

        let source_id = format!("({})</bdi> = ", link["source"]);
        let article = page
            .split("<article>")
            .find(|article| article.contains(&source_id));
        let tables = article.unwrap().split("<table>").skip(1);
        let tables = tables.map(|table| parse_html_table(table.split_once("</table>").unwrap().0));
        assert_eq!(
            Vec::from_iter(tables),
            [value_rows.clone(), contributions.clone()]
        );

        let mut exact_parts = parse_parts(&explanation);
        exact_parts.retain(|(group, name, _)| group != name);
        let displayed_parts = Vec::from_iter(contributions.iter().filter(|row| row.0));
        assert_eq!(displayed_parts.len(), exact_parts.len());
        for ((_, cells), (_, name, value)) in displayed_parts.iter().zip(exact_parts) {
            assert_eq!(cells[0], name.replace('\x1b', "\u{fffd}"));
            assert!(
                (parse_hundredths(&cells[1]) as f64 - 100.0 * value).abs() < 1.5,
                "{text}"
            );
        }

        let mut totals = Vec::new();
        for group_rows in contributions.chunk_by(|_, next| next.0) {
            let values = Vec::from_iter(group_rows.iter().map(|row| parse_hundredths(&row.1[1])));
            assert!(
                values.len() == 1 || values[0] == values[1..].iter().sum::<i64>(),
                "{text}"
            );
            totals.push(values[0]);
        }
        assert_eq!(totals.pop(), Some(totals.iter().sum()), "{text}");

        let names = Vec::from_iter(value_rows.iter().map(|row| row.1[0].as_str()));
        assert_eq!(names[PAIRED_COLUMNS.len()..], ["rank", "hours", "activity"]);
        for (_, cells) in &value_rows {
            let part = displayed_parts.iter().find(|part| part.1[0] == cells[0]);
            assert_eq!(cells.get(3), part.map(|part| &part.1[1]), "{text}");
        }
    }
}
