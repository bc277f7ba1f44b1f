//! The contributions on the review screen equal those that the model computed, and add up.

use anchorlink::Explanation;
use anchorlink::internal::format_probability;

use crate::common::screen::{Screen, open_review_screen};
use crate::common::{Workspace, assert_contains};
use crate::screen::INFUNE_MODEL;

/// Rounding by the largest remainder can move a value by one hundredth, and its group by another.
const ROUNDING_TOLERANCE: f64 = 0.02;

/// Explains the candidates at `indices` in the ranking of the source on screen.
fn explain_candidates<const N: usize>(
    workspace: &Workspace,
    screen: &mut Screen,
    indices: [usize; N],
) -> [Explanation; N] {
    let case = workspace.open_case();
    let source = case
        .networks()
        .source
        .find_account(&screen.get_source_id())
        .unwrap();
    let candidates = case.rank_candidates(source).unwrap().candidates;
    indices.map(|index| case.explain_pair(source, candidates[index].target).unwrap())
}

/// The name and the exact value of every group and part. Missing data is 0.
fn list_contributions(explanation: &Explanation) -> Vec<(&str, f64)> {
    let parts = explanation
        .parts
        .iter()
        .map(|part| (part.name.as_str(), part.value));
    let groups = explanation.contributions.iter_named();
    let mut values = Vec::from_iter(parts.map(|(name, value)| (name, value.unwrap_or(0.0))));
    values.extend(groups.map(|(name, value)| (name as &str, value.unwrap_or(0.0))));
    values.push(("log-odds", explanation.contributions.log_odds()));
    values
}

fn parse_decimals(line: &str) -> Vec<f64> {
    let words = line.split_whitespace().filter(|word| word.contains('.'));
    words.filter_map(|word| word.parse().ok()).collect()
}

/// Asserts that a line starts with `name` and has `expected` as its last numbers, and returns it.
#[track_caller]
fn assert_row_values<'a>(lines: &'a [String], name: &str, expected: &[f64]) -> &'a str {
    let is_row = |line: &&String| {
        let values = parse_decimals(line);
        line.trim_start().starts_with(&format!("{name} "))
            && values.len() >= expected.len()
            && (values.iter().rev().zip(expected.iter().rev()))
                .all(|(value, expected)| (value - expected).abs() <= ROUNDING_TOLERANCE)
    };
    match lines.iter().find(is_row) {
        Some(line) => line,
        None => panic!(
            "no row {name:?} with {expected:?} in:\n{}",
            lines.join("\n")
        ),
    }
}

/// Asserts that the waterfall shows every group and both totals, that the groups sum to the
/// log-odds, and that any listed parts sum to their group. Returns the number of part rows.
#[track_caller]
fn assert_waterfall_sums(screen: &mut Screen, explanation: &Explanation) -> usize {
    let lines = screen.read_pane("Contributions");
    let text = lines.join("\n");
    for (name, value) in explanation.contributions.iter_named() {
        assert_row_values(&lines, name, &[value.unwrap_or(0.0)]);
    }
    let total_index = lines
        .iter()
        .position(|line| line.starts_with("log-odds"))
        .unwrap();
    let probability = format_probability(explanation.contributions.probability());
    assert_contains(&lines[total_index + 1], &probability);
    let parse_hundredths = |line: &String| (parse_decimals(line)[0] * 100.0).round() as i64;
    let mut total = 0;
    let mut part_row_count = 0;
    for rows in lines[..total_index].chunk_by(|_, next| next.starts_with(' ')) {
        let (group, parts) = rows.split_first().unwrap();
        let part_sum: i64 = parts.iter().map(parse_hundredths).sum();
        assert!(
            parts.is_empty() || part_sum == parse_hundredths(group),
            "{text}"
        );
        total += parse_hundredths(group);
        part_row_count += parts.len();
    }
    assert_eq!(total, parse_hundredths(&lines[total_index]), "{text}");
    part_row_count
}

#[test]
fn contributions_on_screen_equal_those_of_explain_pair_for_every_model() {
    for model in ["collective", "hgan", "infune"] {
        let workspace = Workspace::copy_trained_case();
        match model {
            "hgan" => _ = workspace.run_successfully("models case --switch"),
            "infune" => workspace.write("case/model.bin", INFUNE_MODEL),
            _ => {}
        }
        let mut screen = Screen::new(Some(&workspace), 200, 120);
        screen.press_keys("0ssj");
        let [selected, compared] = explain_candidates(&workspace, &mut screen, [1, 0]);
        assert_eq!(selected.contributions.model.name(), model);
        assert_waterfall_sums(&mut screen, &selected);
        let waterfall = screen.read_pane("Contributions");
        let evidence = screen.read_pane("[Evidence]");
        for part in &selected.parts {
            let label = match part.name.as_str() {
                "profile" => "Profile",
                "content" => "Posts",
                name => name,
            };
            assert_row_values(&evidence, label, &[part.value.unwrap_or(0.0)]);
        }
        screen.press_keys("v");
        let comparison = screen.read_pane("[Compare]");
        let values = list_contributions(&selected)
            .into_iter()
            .zip(list_contributions(&compared));
        for ((name, selected_value), (_, compared_value)) in values {
            assert_row_values(&waterfall, name, &[selected_value]);
            assert_row_values(&comparison, name, &[selected_value, compared_value]);
        }
        screen.terminal.backend_mut().resize(80, 20);
        screen.press_keys("v");
        assert_waterfall_sums(&mut screen, &selected);
    }
}

#[test]
fn missing_field_reads_as_no_data_and_contributes_zero() {
    let (workspace, mut screen) = open_review_screen();
    screen.terminal.backend_mut().resize(200, 120);
    let field = (0..20).find_map(|_| {
        screen.press_keys("s");
        let [explanation] = explain_candidates(&workspace, &mut screen, [0]);
        explanation
            .fields
            .into_iter()
            .find(|field| field.target.is_empty())
    });
    let name = field.unwrap().name;
    for (keys, title) in [
        ("", "[Evidence]"),
        ("", "Contributions"),
        ("v", "[Compare]"),
    ] {
        screen.press_keys(keys);
        let lines = screen.read_pane(title);
        let is_field = |line: &&String| line.trim_start().starts_with(&format!("{name} "));
        let row = lines.iter().find(is_field).unwrap();
        assert_contains(row, "no data");
        assert_eq!(parse_decimals(row)[0], 0.0, "{row}");
    }
}

#[test]
fn short_waterfall_keeps_groups_totals_and_warnings_with_twenty_fields() {
    let workspace = Workspace::empty();
    workspace.run_successfully("generate data --accounts 100");
    let extra_columns: Vec<String> = (0..15)
        .map(|index| match index % 2 {
            0 => format!("{index}_a_column_name_that_is_much_wider_than_any_pane"),
            _ => format!("{index}陶艺陶艺陶艺陶艺陶艺陶艺陶艺陶艺"),
        })
        .collect();
    for network in ["forum", "chirp"] {
        let path = format!("data/{network}/accounts.csv");
        let mut text = String::from_utf8(workspace.read(&path)).unwrap();
        text += "t1,orsolya_v,Orsolya Vantreck,,,\nt2,orsolya_v,Orsolya Vantreck,,,\n";
        let lines = text.lines().enumerate().map(|(row, line)| {
            let cells = extra_columns
                .iter()
                .enumerate()
                .map(|(column, name)| match row {
                    0 => format!(",{name}"),
                    1..=100 => format!(",word{}", row % (column + 3)),
                    _ => ",".into(),
                });
            format!("{line}{}\n", cells.collect::<String>())
        });
        workspace.write(&path, lines.collect::<String>());
    }
    workspace.run_successfully(
        "init case --source data/forum --target data/chirp --anchors data/anchors.csv",
    );
    workspace.run_successfully("train case");
    let mut screen = Screen::new(Some(&workspace), 120, 32);
    for (keys, warnings) in [
        ("j", &["unlikely"][..]),
        (
            "/t1\n",
            &["name only", "common name", "near tie", "competing source"],
        ),
    ] {
        screen.press_keys(keys);
        let [explanation] = explain_candidates(&workspace, &mut screen, [usize::from(keys == "j")]);
        assert_eq!(explanation.fields.len(), 20);
        let part_count = explanation
            .parts
            .iter()
            .filter(|part| part.name != part.group)
            .count();
        for (width, height) in [
            (80, 20),
            (80, 24),
            (110, 27),
            (120, 32),
            (120, 45),
            (200, 90),
        ] {
            screen.terminal.backend_mut().resize(width, height);
            let part_row_count = assert_waterfall_sums(&mut screen, &explanation);
            let text = screen.render_text();
            warnings
                .iter()
                .for_each(|warning| assert_contains(&text, warning));
            assert_eq!(part_row_count == part_count, height == 90, "{text}");
            if height == 27 && part_row_count == 0 {
                assert_contains(&text, &format!(" {part_count} parts hidden "));
            } else if (27..90).contains(&height) {
                assert_contains(&text, " others ");
                assert_contains(&text, &format!(" of {part_count} parts "));
            }
            // `read_pane` fails if a wide name has moved the border.
            screen.read_pane("[Evidence]");
            screen.press_keys("v");
            screen.read_pane("[Compare]");
            screen.press_keys("v");
        }
    }

    screen.terminal.backend_mut().resize(80, 24);
    screen.press_keys("M\t");
    assert!(!screen.wait_until_idle().contains("unmatched"));
    let scrolled_text = screen.press_keys("JJJ");
    assert_contains(&scrolled_text, "unmatched");
    assert_contains(&scrolled_text, "highest");
}

#[test]
fn model_screen_charts_each_part_and_follows_the_model_in_use() {
    let (workspace, mut screen) = open_review_screen();
    assert_contains(&screen.press_keys("M"), "Calibration");
    screen.press_keys("\t");
    screen.wait_until_idle();
    let lines = screen.read_pane("What the model learned");
    let curves = workspace
        .open_case()
        .ranker()
        .unwrap()
        .compute_part_curves();
    assert!(curves.len() > 10);
    for curve in curves {
        let levels = curve.levels.iter().flatten();
        let means =
            Vec::from_iter(levels.map(|level| (level.mean_contribution * 10.0).round() / 10.0));
        let is_part = |line: &&String| line.trim_start().starts_with(&format!("{} ", curve.name));
        assert_eq!(
            parse_decimals(lines.iter().rfind(is_part).unwrap()),
            means,
            "{}",
            curve.name
        );
    }
    assert_contains(&screen.press_keys("\t"), "Embeddings around");
    assert_contains(&screen.press_keys("\t"), "Calibration");

    screen.press_keys("\t");
    workspace.run_successfully("models case --switch");
    screen.wait_for_text("no chart of parts");
}
