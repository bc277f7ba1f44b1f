//! Parses common date and time formats, and normalizes post times to ISO 8601.

use std::borrow::Cow;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::Offset;

use super::dialect::DateOrder;
use crate::util::clock::Clock;

/// The day from which spreadsheets count their serial dates.
pub const SPREADSHEET_EPOCH: Date = Date::constant(1899, 12, 30);
const MONTH_NAME_FORMATS: [&str; 8] = [
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d-%b-%Y",
    "%d. %B %Y",
];
const TIME_FORMATS: [&str; 6] = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%I:%M:%S %p",
    "%I:%M %p",
    "%I:%M:%S%p",
    "%I:%M%p",
];
/// Digits without separators are a date only from this year on.
const MIN_COMPACT_YEAR: i16 = 1990;
const TWITTER_TIMESTAMP_FORMAT: &str = "%a %b %d %H:%M:%S %z %Y";

/// A text parsed with the day first and with the month first. `DateOrder as usize` is the index.
pub type DateInterpretations = [Option<Date>; 2];

#[derive(Clone, Copy)]
pub struct DateParser {
    /// The latest year that a two-digit year can denote.
    reference_year: i16,
}

impl DateParser {
    /// The reference year is the current year of `clock`, in UTC.
    pub fn new(clock: Clock) -> Self {
        Self {
            reference_year: Offset::UTC.to_datetime(clock.now()).year(),
        }
    }

    /// Both interpretations are equal if the format of `text` determines the order.
    pub fn parse_date(self, text: &str) -> DateInterpretations {
        if !(6..=30).contains(&text.len()) || !text.ends_with(|c: char| c.is_ascii_digit()) {
            return [None; 2];
        }
        let components: Vec<&str> = text.split(['-', '/', '.']).map(str::trim).collect();
        let build_date = |year: &str, month: &str, day: &str| {
            let year = self.parse_year(year)?;
            Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
        };
        let date = match components[..] {
            [year, month, day] if year.len() == 4 => build_date(year, month, day),
            [day, month, year] if month.len() == 3 => self
                .parse_year(year)
                .and_then(|year| Date::strptime("%d %b %Y", format!("{day} {month} {year}")).ok()),
            // A date with dots has the day first. With under six digits, it may be a version number.
            [day, month, year]
                if text.contains('.') && day.len() + month.len() + year.len() >= 6 =>
            {
                build_date(year, month, day)
            }
            [first, second, year] if !text.contains('.') => {
                return [
                    build_date(year, second, first),
                    build_date(year, first, second),
                ];
            }
            _ => {
                let (start, year) =
                    text.split_at(text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
                self.parse_year(year).and_then(|year| {
                    let text = format!("{start}{year}");
                    MONTH_NAME_FORMATS
                        .iter()
                        .find_map(|format| Date::strptime(format, &text).ok())
                })
            }
        };
        [date; 2]
    }

    /// A two-digit year is the latest year with those digits that is not after the reference year.
    fn parse_year(self, text: &str) -> Option<i16> {
        let year: i16 = text.parse().ok()?;
        match text.len() {
            4 => Some(year),
            2 => Some(self.reference_year - (self.reference_year - year) % 100),
            _ => None,
        }
    }

    /// Converts a post's time to ISO 8601 in UTC, or returns `None` if `text` cannot be parsed.
    /// `get_order` is called for an ambiguous day and month. If it gives `None`, they keep their
    /// order in `text`, and only the hour can be compared.
    pub fn normalize_timestamp(
        self,
        text: &str,
        get_order: impl FnOnce() -> Option<DateOrder>,
    ) -> Option<Cow<'_, str>> {
        let is_normalized = text.len() == 20 && text.ends_with('Z') && text.as_bytes()[10] == b'T';
        if text.is_empty() || is_normalized {
            return Some(text.into());
        }
        if let Some(normalized) = self.normalize_compact_timestamp(text) {
            return Some(normalized.into());
        }
        if let Some(timestamp) = parse_absolute_timestamp(text) {
            return Some(format!("{timestamp:.0}").into());
        }
        let (date_text, time_text) = split_timestamp(text)?;
        let date = match self.parse_date(date_text) {
            [Some(day_first), Some(month_first)] if day_first != month_first => match get_order() {
                Some(order) => [day_first, month_first][order as usize].to_string(),
                None => month_first.strftime("%m/%d/%Y").to_string(),
            },
            [day_first, month_first] => day_first.or(month_first)?.to_string(),
        };
        let Some(time_text) = time_text else {
            return Some(date.into());
        };
        let (time_text, offset) = split_offset(time_text)?;
        // Browsers and phones put a narrow no-break space before AM and PM.
        let time_text = time_text
            .replace(',', ".")
            .replace(char::is_whitespace, " ");
        let time = TIME_FORMATS
            .iter()
            .find_map(|format| Time::strptime(format, &time_text).ok())?;
        Some(match date.parse::<Date>() {
            Ok(date) => format!("{:.0}", offset.to_timestamp(date.to_datetime(time)).ok()?).into(),
            Err(_) => format!(
                "{date}T{:.0}Z",
                time.wrapping_sub(offset.duration_since(Offset::UTC))
            )
            .into(),
        })
    }

    /// Parses `20240325`, optionally followed by `T` and by `13`, `1305` or `130500`. Ten digits are
    /// Unix seconds instead, unless those would be in the future.
    fn normalize_compact_timestamp(self, text: &str) -> Option<String> {
        let digits = text.replacen('T', "", 1);
        if !matches!(digits.len(), 8 | 10 | 12 | 14)
            || !digits.bytes().all(|byte| byte.is_ascii_digit())
        {
            return None;
        }
        let datetime: DateTime = format!("{}T{:0<6}", &digits[..8], &digits[8..])
            .parse()
            .ok()?;
        let is_past = |timestamp| Offset::UTC.to_datetime(timestamp).year() <= self.reference_year;
        let is_unix_time = text.len() == 10 && parse_absolute_timestamp(text).is_some_and(is_past);
        let is_plausible = (MIN_COMPACT_YEAR..=self.reference_year).contains(&datetime.year());
        (is_plausible && !is_unix_time).then(|| match digits.len() {
            8 => datetime.date().to_string(),
            _ => format!("{datetime}Z"),
        })
    }

    /// The order of day and month, if the date in a post's time is valid in only one of them.
    pub fn detect_order(self, text: &str) -> Option<DateOrder> {
        match self.parse_date(split_timestamp(text)?.0) {
            [Some(_), None] => Some(DateOrder::DayFirst),
            [None, Some(_)] => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }
}

/// The date, and the time of day if there is one.
fn split_timestamp(text: &str) -> Option<(&str, Option<&str>)> {
    let text = text
        .trim_end_matches("UTC")
        .trim_end_matches("GMT")
        .trim_end();
    let date_end = text
        .find(':')
        .map_or(Some(text.len()), |colon| text[..colon].rfind([' ', 'T']))?;
    Some((
        text[..date_end].trim_end_matches([',', ' ']),
        text.get(date_end + 1..),
    ))
}

/// A time of day without its offset, as in `13:05 +02:00` or `13:05 GMT+2`, and that offset.
fn split_offset(text: &str) -> Option<(&str, Offset)> {
    let Some((time, digits)) = text.split_once(['+', '-']) else {
        return Some((text.trim_end_matches('Z'), Offset::UTC));
    };
    let (hours, minutes) = digits
        .split_once(':')
        .or(digits.split_at_checked(2))
        .unwrap_or((digits, ""));
    let minutes: u8 = if minutes.is_empty() {
        0
    } else {
        minutes.parse().ok()?
    };
    let seconds = 60 * (60 * i32::from(hours.parse::<u8>().ok()?) + i32::from(minutes));
    let sign = if text[time.len()..].starts_with('-') {
        -1
    } else {
        1
    };
    let time = time
        .trim_end()
        .trim_end_matches("UTC")
        .trim_end_matches("GMT")
        .trim_end();
    Some((time, Offset::from_seconds(sign * seconds).ok()?))
}

/// Parses a Unix time in seconds or a fraction of them, or a timestamp with a UTC offset.
fn parse_absolute_timestamp(text: &str) -> Option<Timestamp> {
    let integer_part = text.split('.').next().unwrap_or_default();
    match (integer_part.len(), integer_part.parse()) {
        (9 | 10, Ok(seconds)) => Timestamp::from_second(seconds).ok(),
        (12 | 13, Ok(milliseconds)) => Timestamp::from_millisecond(milliseconds).ok(),
        (15 | 16, Ok(microseconds)) => Timestamp::from_microsecond(microseconds).ok(),
        (18 | 19, Ok(nanoseconds)) => Timestamp::from_nanosecond(nanoseconds.into()).ok(),
        _ => (text.parse().ok())
            .or_else(|| rfc2822::parse(text).ok().map(|zoned| zoned.timestamp()))
            .or_else(|| {
                let text = text.replace(" UTC ", " +0000 ").replace(" GMT ", " +0000 ");
                let parsed = strtime::parse(TWITTER_TIMESTAMP_FORMAT, text).ok()?;
                parsed.to_timestamp().ok()
            }),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn create_parser(now: &str) -> DateParser {
        DateParser::new(Clock::Fixed(now.parse().unwrap()))
    }

    #[test]
    fn every_timestamp_format_normalizes_to_the_same_value() {
        let parser = create_parser("2027-01-04T12:00:00Z");
        for text in [
            "2024-03-25T13:05:00Z",
            "2024-03-25 13:05",
            "2024-03-25 13:05:00 UTC",
            "2024-03-25T15:05:00.000+02:00",
            "2024/03/25 13:05:00",
            "25.03.2024 13:05",
            "25/03/24 13:05",
            "3/25/2024 1:05 PM",
            "3/25/2024, 1:05:00 PM",
            "25 Mar 2024 13:05",
            "March 25, 2024 13:05",
            "25-Mar-24 13:05",
            "Mon Mar 25 13:05:00 +0000 2024",
            "Mon, 25 Mar 2024 14:05:00 +0100",
            "1711371900",
            "1711371900000",
            "1711371900123456",
            "1711371900123456789",
            "2024-03-25 15:05:00 +0200",
            "2024-03-25 07:35:00 -05:30",
            "25.03.2024 14:05 GMT+1",
            "2024-03-25 13:05:00 GMT",
            "2024-03-25T13:05:00,5",
            "3/25/2024 1:05PM",
            "3/25/2024, 1:05:00\u{202f}PM",
            "20240325T130500",
            "20240325T130500Z",
            "202403251305",
            "Mon Mar 25 13:05:00 UTC 2024",
        ] {
            assert_eq!(
                parser.normalize_timestamp(text, || None).as_deref(),
                Some("2024-03-25T13:05:00Z"),
                "{text}"
            );
        }
        assert_eq!(
            parser
                .normalize_timestamp("1/2/2024 13:05", || None)
                .as_deref(),
            Some("01/02/2024T13:05:00Z")
        );
        assert_eq!(parser.normalize_timestamp("last night", || None), None);
    }

    #[test]
    fn two_digit_year_is_never_after_the_clock_year() {
        for (now, expected_year) in [
            ("2029-12-31T23:59:59Z", 1930),
            ("2030-01-01T00:00:00Z", 2030),
            ("2129-12-31T23:59:59Z", 2030),
            ("2130-01-01T00:00:00Z", 2130),
        ] {
            for text in [
                "25/03/30",
                "25.03.30",
                "25-Mar-30",
                "25 Mar 30",
                "March 25, 30",
            ] {
                let [day_first, _] = create_parser(now).parse_date(text);
                assert_eq!(day_first, Some(date(expected_year, 3, 25)), "{text}, {now}");
            }
        }
    }
}
