//! Infers the type of a column from a sample of its values, and from its name where they leave doubt.

use foldhash::HashSet;
use jiff::civil::Date;
use linkify::{LinkFinder, LinkKind};

use super::address::parse_url;
use super::{ValueType, is_placeholder, normalize_phone, parse_coordinates, split_list};
use crate::network::{Column, is_handle_column, is_person_name_column};

const SAMPLE_SIZE: usize = 1000;
/// The share of the values that must have a type's form.
const MIN_MATCH_SHARE: f32 = 0.9;
/// A column with fewer distinct values than this share repeats them, and identifies no one.
const MIN_DISTINCT_SHARE: f32 = 0.8;
const MAX_CATEGORY_COUNT: usize = 12;
const MIN_VALUES_PER_CATEGORY: usize = 10;
const MAX_WORDS_PER_NAME: usize = 4;
const MIN_IDENTIFIER_LENGTH: usize = 5;
const PHONE_KEYWORDS: [&str; 5] = ["phone", "mobile", "tel", "fax", "cell"];

struct Sample<'a>(Vec<&'a str>);

impl Sample<'_> {
    fn compute_share(&self, predicate: impl Fn(&str) -> bool) -> f32 {
        self.0.iter().filter(|value| predicate(value)).count() as f32 / self.0.len() as f32
    }

    fn matches(&self, predicate: impl Fn(&str) -> bool) -> bool {
        self.compute_share(predicate) >= MIN_MATCH_SHARE
    }

    fn count_distinct(&self, get_key: impl Fn(&str) -> String) -> usize {
        HashSet::from_iter(self.0.iter().map(|value| get_key(value))).len()
    }

    fn is_distinct(&self, get_key: impl Fn(&str) -> String) -> bool {
        self.count_distinct(get_key) as f32 >= MIN_DISTINCT_SHARE * self.0.len() as f32
    }

    /// Serial numbers and codes: distinct, mostly digits, and of nearly one length.
    fn has_identifiers(&self) -> bool {
        let mut lengths = Vec::from_iter(self.0.iter().map(|value| value.len()));
        lengths.sort_unstable();
        let length = lengths[lengths.len() / 2];
        let is_identifier = |value: &str| {
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-/ ".contains(c);
            value.len().abs_diff(length) <= length / 8
                && value.chars().all(is_allowed)
                && 2 * value.bytes().filter(u8::is_ascii_digit).count() >= value.len()
        };
        length >= MIN_IDENTIFIER_LENGTH
            && self.matches(is_identifier)
            && self.is_distinct(str::to_lowercase)
    }

    /// Single words that differ in their letters, unlike `user1` and `user2`.
    fn has_handles(&self) -> bool {
        let is_handle = |value: &str| {
            let is_allowed = |c: char| c.is_alphanumeric() || "@_.-".contains(c);
            let is_hexadecimal = |c: char| c.is_ascii_hexdigit() || c == '-';
            value.chars().all(is_allowed) && !value.chars().all(is_hexadecimal)
        };
        self.matches(is_handle)
            && self.compute_share(|value| value.starts_with(char::is_uppercase)) < 0.5
            && self.is_distinct(|value| value.replace(|c: char| c.is_ascii_digit(), ""))
    }

    /// Several short items in most values, and more than two in some, unlike `Split, Croatia`.
    fn has_lists(&self) -> bool {
        let is_short = |item: &str| item.split(' ').count() <= MAX_WORDS_PER_NAME;
        self.matches(|value| split_list(value).all(is_short))
            && self.compute_share(|value| split_list(value).count() > 1) >= 0.5
            && self.compute_share(|value| split_list(value).count() > 2) >= 0.1
    }
}

/// `None` if the column has no values.
pub fn infer_column_type(column: &Column) -> Option<ValueType> {
    let values = column.values.iter();
    let values = values.filter(|value| !value.is_empty() && !is_placeholder(value));
    let sample = Sample(values.take(SAMPLE_SIZE).collect());
    let name = column.name.as_str();
    let mut name_words = name.split(|c: char| !c.is_alphabetic());
    let has_phone_name =
        name.contains("phone") || name_words.any(|word| PHONE_KEYWORDS.contains(&word));
    let is_phone = |value: &str| {
        let has_phone_form = value.starts_with(['+', '(']) && !value.contains('.');
        (has_phone_name || has_phone_form) && (6..=15).contains(&normalize_phone(value).len())
    };
    let category_count = sample.count_distinct(str::to_lowercase);
    Some(match () {
        _ if sample.0.is_empty() => return None,
        _ if sample.matches(|value| parse_url(value).is_some()) => ValueType::Url,
        _ if sample.matches(is_email) => ValueType::Email,
        _ if is_handle_column(name) => ValueType::Handle,
        _ if sample.matches(|value| parse_coordinates(value).is_some()) => ValueType::Coordinates,
        _ if sample.matches(is_phone) => ValueType::Phone,
        _ if sample.matches(|value| value.contains('-') && value.parse::<Date>().is_ok()) => {
            ValueType::Date
        }
        _ if sample.has_identifiers() => ValueType::Identifier,
        _ if sample.matches(|value| value.parse::<f64>().is_ok()) => ValueType::Number,
        _ if is_person_name_column(name) && sample.matches(is_person_name) => ValueType::Name,
        _ if category_count <= MAX_CATEGORY_COUNT.min(sample.0.len() / MIN_VALUES_PER_CATEGORY) => {
            ValueType::Category
        }
        _ if sample.has_handles() => ValueType::Handle,
        _ if sample.has_lists() => ValueType::List,
        _ => ValueType::Text,
    })
}

/// The type under which the values of both columns can be compared.
pub fn infer_pair_type(columns: [&Column; 2]) -> ValueType {
    use ValueType::{Category, Handle, Identifier, List, Name, Number, Phone, Text};
    let types = columns.map(infer_column_type);
    let are = |first, second| types.contains(&Some(first)) && types.contains(&Some(second));
    match types {
        [Some(only), None] | [None, Some(only)] => only,
        [Some(source), Some(target)] if source == target => source,
        // Categories that are spelled differently are compared as text.
        _ if types.contains(&Some(Category)) => Text,
        _ if types.iter().flatten().any(|t| t.contains_handle()) => Handle,
        _ if are(Phone, Identifier) || are(Phone, Number) => Phone,
        _ if are(Identifier, Number) => Identifier,
        _ if are(Name, Text) => Name,
        _ if are(List, Text) => List,
        _ => Text,
    }
}

fn is_email(value: &str) -> bool {
    let mut finder = LinkFinder::new();
    let mut addresses = finder.kinds(&[LinkKind::Email]).links(value);
    addresses
        .next()
        .is_some_and(|address| matches!(&value[address.end()..], "" | ">"))
}

/// A few words of letters, unlike the name of a product.
fn is_person_name(value: &str) -> bool {
    value.split_whitespace().count() <= MAX_WORDS_PER_NAME
        && !value.contains(|c: char| c.is_ascii_digit() || "(:/&".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In `template`, `#` becomes a distinct number of three digits, and `$` a distinct word.
    fn create_column(name: &str, template: &str) -> Column {
        let format_value = |index: u8| {
            let word = String::from_iter([index / 10, index % 10].map(|i| char::from(b'k' + i)));
            let text = template.replace('#', &(100 + index).to_string());
            text.replace('$', &word)
        };
        let placeholders = std::iter::repeat_n("N/A".to_owned(), 50);
        Column {
            name: name.into(),
            values: placeholders.chain((0..100).map(format_value)).collect(),
        }
    }

    #[test]
    fn each_type_is_inferred_despite_placeholders() {
        for (name, template, expected) in [
            ("a", "https://toot.example/@$", "url"),
            ("a", "$@mail.example", "email"),
            ("a", "$_#", "handle"),
            ("a", "user#", "text"),
            ("a", "43.#, 16.#", "coordinates"),
            ("a", "+385 21 555 #", "phone"),
            ("mobile", "5550#", "phone"),
            ("a", "5550#", "identifier"),
            ("a", "AB-55#", "identifier"),
            ("a", "1#-03-25", "date"),
            ("a", "#.5", "number"),
            ("name", "Ada V$ Jr.", "name"),
            ("name", "Kiln $ # litres", "text"),
            ("a", "member", "category"),
            ("a", "clay; glaze; $", "list"),
            ("a", "S$, Croatia", "text"),
        ] {
            let inferred = infer_column_type(&create_column(name, template));
            assert_eq!(inferred, expected.parse().ok(), "{name}: {template}");
        }
    }

    #[test]
    fn a_handle_and_an_address_are_compared_as_handles() {
        let columns = ["$_#", "$@mail.example"].map(|template| create_column("a", template));
        assert_eq!(infer_pair_type(columns.each_ref()), ValueType::Handle);
    }
}
