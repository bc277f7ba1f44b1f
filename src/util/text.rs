//! Escaping untrusted text for terminals and spreadsheets, and formatting numbers.

use std::borrow::Cow;
use std::io;

/// Whether a terminal would interpret it: a control character, a line break or a bidirectional override.
fn is_interpreted(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Replaces the characters that a terminal would interpret.
pub fn sanitize_text(text: &str) -> Cow<'_, str> {
    if !text.contains(is_interpreted) {
        return text.into();
    }
    let replace_character = |character| match character {
        '\n' | '\r' | '\t' => ' ',
        character if is_interpreted(character) => char::REPLACEMENT_CHARACTER,
        character => character,
    };
    text.chars().map(replace_character).collect()
}

/// Prefixes an apostrophe to a cell that a spreadsheet would evaluate as a formula.
pub fn escape_cell(text: &str) -> Cow<'_, str> {
    match is_formula(text.trim_start_matches('\'')) {
        true => format!("'{text}").into(),
        false => text.into(),
    }
}

/// Rows as CSV, with every cell escaped, and without control characters other than line feeds and tabs.
pub fn to_csv<'a>(rows: impl IntoIterator<Item = &'a Vec<String>>) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        let is_unsafe =
            |character: char| character.is_control() && !matches!(character, '\n' | '\t');
        writer.write_record(
            row.iter()
                .map(|cell| escape_cell(cell).replace(is_unsafe, "\u{fffd}")),
        )?;
    }
    writer.into_inner().map_err(|error| error.into_error())
}

/// The inverse of [`escape_cell`].
pub fn unescape_cell(text: &str) -> &str {
    match text.strip_prefix('\'') {
        Some(rest) if is_formula(rest.trim_start_matches('\'')) => rest,
        _ => text,
    }
}

fn is_formula(text: &str) -> bool {
    let is_integer = |rest: &str| rest.bytes().all(|byte| byte.is_ascii_digit());
    text.starts_with(['=', '+', '-', '@']) && !text.strip_prefix('-').is_some_and(is_integer)
}

/// A count with thousands separators.
pub fn format_integer(count: usize) -> String {
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", format_integer(thousands), count % 1000),
    }
}

/// `1 link`, `2 links`.
pub fn format_count(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", format_integer(count))
}

/// Two decimals, but never `1.00` or `0.00`: a prediction must not read as a certainty.
pub fn format_probability(value: f64) -> String {
    match value {
        value if value > 0.99 => ">0.99".into(),
        value if value < 0.01 => "<0.01".into(),
        value => format!("{value:.2}"),
    }
}

/// A contribution with its sign, or `no data`.
pub fn format_contribution(value: Option<f64>, decimals: usize) -> String {
    match value {
        None => "no data".into(),
        Some(value) if value.abs() < 0.5 / 10f64.powi(decimals as i32) => {
            format!("{:.decimals$}", 0.0)
        }
        Some(value) => format!("{value:+.decimals$}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_replaced() {
        assert_eq!(
            sanitize_text("a\x1b[2J\u{202e}b\nc"),
            "a\u{fffd}[2J\u{fffd}b c"
        );
    }

    #[test]
    fn formula_escaping_round_trips() {
        assert_eq!(escape_cell("=1+1"), "'=1+1");
        assert_eq!(escape_cell("-1005"), "-1005");
        for id in ["=1+1", "'=1+1", "''@a", "-1005", "-1+2", "'tis", "plain"] {
            assert_eq!(unescape_cell(&escape_cell(id)), id);
        }
    }

    #[test]
    fn formatted_numbers_do_not_overstate_certainty() {
        assert_eq!(format_probability(0.9996), ">0.99");
        assert_eq!(format_probability(0.0004), "<0.01");
        assert_eq!(format_contribution(Some(-0.04), 1), "0.0");
        assert_eq!(format_integer(1_002_003), "1,002,003");
    }
}
