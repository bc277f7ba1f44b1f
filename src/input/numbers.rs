//! Parses numbers with either decimal mark and with thousands separators.

use super::dialect::DecimalMark;
use super::report::AmbiguousValue;

/// A text parsed with a decimal point and with a decimal comma, each in the form `1234.5`.
/// `DecimalMark as usize` is the index.
pub type NumberInterpretations = [Option<String>; 2];

pub fn parse_number(text: &str) -> NumberInterpretations {
    [
        normalize_number(text, '.', ','),
        normalize_number(text, ',', '.'),
    ]
}

/// Spaces and apostrophes are accepted as thousands separators too.
fn normalize_number(text: &str, decimal_mark: char, thousands_separator: char) -> Option<String> {
    // An exponent needs a sign, so that a code such as `12E4` is not parsed as a number.
    if let Some((mantissa, exponent)) = text.split_once(['E', 'e'])
        && exponent.starts_with(['+', '-'])
    {
        let mantissa = mantissa.replace(decimal_mark, ".");
        let number: f64 = format!("{mantissa}e{exponent}").parse().ok()?;
        return Some(number.to_string());
    }
    let (sign, magnitude) = text
        .strip_prefix(['-', '−'])
        .map_or(("", text), |magnitude| ("-", magnitude));
    let (integer_part, fraction) = match magnitude.split_once(decimal_mark) {
        Some((integer_part, fraction)) => (integer_part, Some(fraction)),
        None => (magnitude, None),
    };
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups =
        integer_part.split([thousands_separator, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let first_group = groups.next().filter(|group| is_digits(group))?;
    let allows_more_groups = first_group.len() <= 3 && !first_group.starts_with('0');
    let mut normalized = [sign, first_group].concat();
    for group in groups {
        if !(allows_more_groups && group.len() == 3 && is_digits(group)) {
            return None;
        }
        normalized += group;
    }
    match fraction {
        None => Some(normalized),
        Some(fraction) if !is_digits(fraction) => None,
        Some(fraction) => Some(
            format!("{normalized}.{fraction}")
                .trim_end_matches('0')
                .trim_end_matches('.')
                .into(),
        ),
    }
}

/// Infers a column's decimal mark from all of its values.
#[derive(Default)]
pub struct DecimalMarkDetector {
    /// Whether some value is valid only with a decimal point.
    requires_point: bool,
    /// Whether some value is valid only with a decimal comma.
    requires_comma: bool,
    has_integers: bool,
    /// The line number and text of the first value that is valid, and different, with each mark.
    first_ambiguous: Option<(u64, String)>,
}

impl DecimalMarkDetector {
    pub fn observe_value(
        &mut self,
        text: &str,
        line_number: u64,
        interpretations: &NumberInterpretations,
    ) {
        match interpretations {
            [Some(_), None] => self.requires_point = true,
            [None, Some(_)] => self.requires_comma = true,
            [with_point, with_comma] if with_point == with_comma => {
                // A zero is written without decimals in any column.
                self.has_integers |= with_point.as_ref().is_some_and(|number| number != "0");
            }
            _ => {
                self.first_ambiguous
                    .get_or_insert_with(|| (line_number, text.into()));
            }
        }
    }

    /// Says how the ambiguous values were read, if neither `explicit_mark` nor another value determined that.
    pub fn format_guess(
        &self,
        mark: DecimalMark,
        explicit_mark: Option<DecimalMark>,
    ) -> Option<String> {
        let (line_number, text) = self.first_ambiguous.as_ref()?;
        let number = parse_number(text)[mark as usize].take()?;
        (explicit_mark.is_none() && !self.requires_point && !self.requires_comma).then(|| {
            format!("{text:?} on line {line_number} is read as {number}, and others alike; if that is wrong, use --decimal")
        })
    }

    /// Selects the mark for the ambiguous values: `explicit_mark`, or else the one that the other
    /// values imply. A point is not the default if the file `is_semicolon_delimited`, because such
    /// files come from locales with a decimal comma.
    pub fn select_mark(
        &self,
        explicit_mark: Option<DecimalMark>,
        is_semicolon_delimited: bool,
    ) -> Result<DecimalMark, AmbiguousValue> {
        let Some((line_number, text)) = &self.first_ambiguous else {
            return Ok(DecimalMark::Point);
        };
        let has_point = text.contains('.');
        match (explicit_mark, self.requires_point, self.requires_comma) {
            (Some(mark), ..) => Ok(mark),
            (None, false, true) => Ok(DecimalMark::Comma),
            (None, true, false) => Ok(DecimalMark::Point),
            (None, false, false) if has_point && !is_semicolon_delimited => Ok(DecimalMark::Point),
            // Among integers, a thousands separator is more likely than exactly three decimals.
            (None, false, false) if self.has_integers && has_point => Ok(DecimalMark::Comma),
            (None, false, false) if self.has_integers => Ok(DecimalMark::Point),
            _ => Err(AmbiguousValue {
                line_number: *line_number,
                text: text.clone(),
                explanation: "may have a decimal mark or a thousands separator; \
                    specify `--decimal point` or `--decimal comma`",
            }),
        }
    }
}
