//! Converts profile columns of dates or numbers to one format, so that equal values in the two
//! networks compare as equal.

use jiff::ToSpan;

use super::dates::{DateInterpretations, DateParser, SPREADSHEET_EPOCH};
use super::dialect::DateOrder;
use super::numbers::{DecimalMarkDetector, parse_number};
use super::report::{AmbiguousValue, ValueCounter};
use super::table::TableReader;
use crate::network::{Column, is_placeholder};
use crate::util::arrays::StringArray;

/// Eight digits are parsed as a date only if the column name contains one of these.
const DATE_COLUMN_KEYWORDS: [&str; 6] = ["date", "dob", "birth", "born", "created", "joined"];
/// Five digits are a spreadsheet's serial date only if the column name has one of these words.
const SERIAL_DATE_COLUMN_WORDS: [&str; 6] =
    ["date", "dob", "birthday", "birthdate", "born", "joined"];
/// The number of non-empty values from which a column's type is inferred.
const TYPE_INFERENCE_SAMPLE_SIZE: usize = 1000;
const MIN_TYPE_MATCH_PERCENT: usize = 90;
/// A date order is inferred if it has over this many times the supporting values of the other
/// order, which tolerates a few data entry errors.
const MIN_DATE_ORDER_RATIO: usize = 20;

/// Normalizes `column` if it contains dates or numbers. A value that does not parse is unchanged.
/// `line_numbers` has the line of each value, for messages. Returns the notices for the import report.
pub fn normalize_column(
    column: &mut Column,
    line_numbers: &[u64],
    table: &TableReader,
) -> Result<Vec<String>, AmbiguousValue> {
    let iter_non_empty = || {
        let values = column.values.iter().zip(line_numbers.iter().copied());
        values.filter(|(text, _)| !text.is_empty() && !is_placeholder(text))
    };
    let has_type = |is_of_type: &dyn Fn(&str) -> bool| {
        let iter_sample = || iter_non_empty().take(TYPE_INFERENCE_SAMPLE_SIZE);
        let match_count = iter_sample().filter(|(text, _)| is_of_type(text)).count();
        match_count * 100 >= iter_sample().count() * MIN_TYPE_MATCH_PERCENT
    };
    let has_date_name = DATE_COLUMN_KEYWORDS
        .iter()
        .any(|keyword| column.name.contains(keyword));
    let mut name_words = column
        .name
        .split(|character: char| !character.is_alphabetic());
    let allows_serial = name_words.any(|word| SERIAL_DATE_COLUMN_WORDS.contains(&word));
    let date_parser = DateParser::new(table.dialect.clock);
    let parse_date = |text: &str| -> DateInterpretations {
        if has_date_name && text.len() == 8 && text.bytes().all(|byte| byte.is_ascii_digit()) {
            return [text.parse().ok(); 2];
        }
        if allows_serial && let Ok(serial @ 10_000..60_000) = text.parse::<i32>() {
            return [SPREADSHEET_EPOCH.checked_add(serial.days()).ok(); 2];
        }
        // Spreadsheets export a date as a timestamp at midnight.
        let text = text.trim_end_matches(" 00:00:00");
        date_parser.parse_date(text.trim_end_matches("T00:00:00"))
    };
    let mut notices = Vec::new();
    let values = if has_type(&|text| parse_date(text) != [None; 2]) {
        let order = match table.dialect.date_order {
            Some(order) => order,
            None => infer_date_order(iter_non_empty(), parse_date)?,
        };
        Some(map_values(&column.values, |text| {
            select_interpretation(parse_date(text), order as usize).map(|date| date.to_string())
        }))
    } else if has_type(&|text| parse_number(text) != [None, None]) {
        let mut detector = DecimalMarkDetector::default();
        for (text, line_number) in iter_non_empty() {
            detector.observe_value(text, line_number, &parse_number(text));
        }
        let mark =
            detector.select_mark(table.dialect.decimal_mark, table.is_semicolon_delimited())?;
        notices.extend(detector.format_guess(mark, table.dialect.decimal_mark));
        Some(map_values(&column.values, |text| {
            select_interpretation(parse_number(text), mark as usize)
        }))
    } else {
        None
    };
    let mut changes = ValueCounter::default();
    let mut placeholders = ValueCounter::default();
    for (row, (text, &line_number)) in column.values.iter().zip(line_numbers).enumerate() {
        match values.as_ref().map_or(text, |values| values.get(row)) {
            new_text if new_text != text => changes.add_change(line_number, text, new_text),
            _ if !text.is_empty() && is_placeholder(text) => {
                placeholders.add_value(line_number, text)
            }
            _ => {}
        }
    }
    notices.extend(changes.format_notice("value", "converted"));
    notices.extend(placeholders.format_notice("placeholder", "counted as missing"));
    if let Some(values) = values {
        column.values = values;
    }
    Ok(notices
        .iter()
        .map(|notice| format!("`{}`: {notice}", column.name))
        .collect())
}

/// Keeps the values for which `normalize` returns `None`.
fn map_values(values: &StringArray, normalize: impl Fn(&str) -> Option<String>) -> StringArray {
    values
        .iter()
        .map(|text| normalize(text).unwrap_or(text.into()))
        .collect()
}

/// Returns the interpretation at `preferred_index` if it is valid, and otherwise the other one.
fn select_interpretation<T>(
    mut interpretations: [Option<T>; 2],
    preferred_index: usize,
) -> Option<T> {
    let preferred = interpretations[preferred_index].take();
    preferred.or(interpretations[1 - preferred_index].take())
}

/// Infers the order from the values that are valid in only one order. Each item of `values` is a
/// text and its line number.
fn infer_date_order<'a>(
    values: impl Iterator<Item = (&'a str, u64)>,
    parse_date: impl Fn(&str) -> DateInterpretations,
) -> Result<DateOrder, AmbiguousValue> {
    let mut day_first_count: usize = 0;
    let mut month_first_count: usize = 0;
    let mut first_ambiguous = None;
    for (text, line_number) in values {
        match parse_date(text) {
            [Some(_), None] => day_first_count += 1,
            [None, Some(_)] => month_first_count += 1,
            [day_first, month_first] if day_first != month_first => {
                first_ambiguous.get_or_insert((text, line_number));
            }
            _ => {}
        }
    }
    let is_conclusive = day_first_count.max(month_first_count)
        > day_first_count.min(month_first_count) * MIN_DATE_ORDER_RATIO;
    match first_ambiguous {
        Some((text, line_number)) if !is_conclusive => Err(AmbiguousValue {
            line_number,
            text: text.into(),
            explanation: "may have the day or the month first; \
                specify `--dates dmy` or `--dates mdy`",
        }),
        _ if month_first_count > day_first_count => Ok(DateOrder::MonthFirst),
        _ => Ok(DateOrder::DayFirst),
    }
}

#[cfg(test)]
mod tests {
    use crate::input::Dialect;
    use crate::input::accounts::AccountTableBuilder;
    use crate::util::clock::Clock;
    use crate::util::progress::Progress;

    #[test]
    fn two_digit_years_follow_the_dialect_clock() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("accounts.csv");
        std::fs::write(&path, "id,born\n007,25/03/30\n").unwrap();
        for (now, expected) in [
            ("2029-06-01T00:00:00Z", "1930-03-25"),
            ("2030-06-01T00:00:00Z", "2030-03-25"),
        ] {
            let dialect = Dialect {
                clock: Clock::Fixed(now.parse().unwrap()),
                ..Dialect::default()
            };
            let (accounts, _) =
                AccountTableBuilder::read_accounts(&path, &dialect, &Progress::silent()).unwrap();
            assert_eq!(accounts.columns[0].values.get(0), expected, "{now}");
        }
    }
}
