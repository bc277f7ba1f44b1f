//! Converts the cells of a sheet to the text that a spreadsheet shows, where that is part of the value.

use calamine::{DataRef, ExcelDateTime};
use jiff::SignedDuration;
use jiff::civil::date;

use super::format_float;
use crate::input::dates::SPREADSHEET_EPOCH;

/// `number_format` is the cell's format code, such as `00000` or `yyyy-mm-dd h:mm`.
pub fn format_cell(cell: &DataRef, number_format: &str, is_1904: bool) -> String {
    match cell {
        DataRef::Int(number) => pad_digits(number.to_string(), number_format),
        DataRef::Float(number) => pad_digits(format_float(*number), number_format),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => text.replace("\r\n", "\n"),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.replace("\r\n", "\n")
        }
        DataRef::DateTime(datetime) => {
            format_datetime(datetime, &number_format.to_lowercase(), is_1904)
        }
        DataRef::Error(_) | DataRef::Empty => String::new(),
    }
}

/// A postal code or a member number keeps its leading zeros only in its format.
fn pad_digits(number: String, number_format: &str) -> String {
    let is_code_format = number_format
        .chars()
        .all(|character| "0- ()\\\"".contains(character));
    match is_code_format && number.bytes().all(|byte| byte.is_ascii_digit()) {
        true => format!(
            "{number:0>width$}",
            width = number_format.matches('0').count()
        ),
        false => number,
    }
}

fn format_datetime(datetime: &ExcelDateTime, number_format: &str, is_1904: bool) -> String {
    const SECONDS_PER_DAY: f64 = 86_400.0;
    let serial = datetime.as_f64();
    let shows_time = number_format.contains(':');
    let (year, month, day, hour, minute, second, _) = datetime.to_ymd_hms_milli();
    let time = format!("{hour:02}:{minute:02}:{second:02}");
    if serial < 0.0 {
        // Excel has no date before its epoch, but other programs write negative serial numbers.
        let epoch = if is_1904 {
            date(1904, 1, 1)
        } else {
            SPREADSHEET_EPOCH
        };
        let duration = SignedDuration::from_secs((serial.floor() * SECONDS_PER_DAY) as i64);
        epoch
            .checked_add(duration)
            .map_or_else(|_| format_float(serial), |date| date.to_string())
    } else if serial < 1.0 && shows_time {
        time
    } else if shows_time || (hour, minute, second) != (0, 0, 0) {
        format!("{year:04}-{month:02}-{day:02}T{time}")
    } else {
        format!("{year:04}-{month:02}-{day:02}")
    }
}
