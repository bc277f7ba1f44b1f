//! Generates personal names, and the variants in which they appear in profiles.

use super::lexicon::{Section, Word};
use super::population::Population;
use super::rng::{RngStream, SeededRng};

const COMMON_NAME_PROBABILITY: f64 = 0.2;
const PEOPLE_PER_COMMON_NAME: f64 = 4.0;
const PEOPLE_PER_FAMILY_NAME: u32 = 150;

#[derive(Clone, Copy)]
enum NameVariant {
    Full,
    Swapped,
    Misspelled,
    Lowercase,
    GivenOnly,
    FamilyInitial,
    GivenInitial,
}

const VARIANT_WEIGHTS: [(NameVariant, u32); 7] = [
    (NameVariant::Full, 56),
    (NameVariant::Swapped, 10),
    (NameVariant::Misspelled, 8),
    (NameVariant::Lowercase, 4),
    (NameVariant::GivenOnly, 10),
    (NameVariant::FamilyInitial, 8),
    (NameVariant::GivenInitial, 4),
];

pub struct PersonName<'a> {
    pub culture: &'a Section,
    pub given: Word,
    pub family: Word,
}

impl<'a> PersonName<'a> {
    /// Draws a new name from `culture`, or one of the common names that several people share.
    pub fn sample_name(
        population: &'a Population,
        culture: &'a Section,
        rng: &mut SeededRng,
    ) -> Self {
        if !rng.sample_bool(COMMON_NAME_PROBABILITY) {
            return Self::compose_name(population, culture, rng);
        }
        let common_name_count =
            f64::from(population.size) * COMMON_NAME_PROBABILITY / PEOPLE_PER_COMMON_NAME;
        let name_index = rng.sample_below(common_name_count.ceil() as u32);
        let name_rng = &mut population.create_rng(RngStream::CommonName, name_index.into());
        let culture = name_rng.choose_item(&population.lexicon.cultures);
        Self::compose_name(population, culture, name_rng)
    }

    pub fn compose_name(
        population: &Population,
        culture: &'a Section,
        rng: &mut SeededRng,
    ) -> Self {
        let is_female = rng.sample_bool(0.5);
        let given_names_key = if is_female { "women" } else { "men" };
        let mut given = Word::from(culture.choose_item(given_names_key, rng));
        given.push_item(culture.choose_item("given endings", rng));
        let endings_key = if is_female && culture.contains_key("endings for women") {
            "endings for women"
        } else {
            "endings"
        };
        let combination_count =
            culture.get_list("stems").len() * culture.get_list(endings_key).len().max(1);
        let vocabulary_size =
            (population.size / PEOPLE_PER_FAMILY_NAME).max(combination_count as u32);
        Self {
            culture,
            given,
            family: culture.compose_word(endings_key, vocabulary_size, rng),
        }
    }

    /// Formats the name for one profile, in a random variant.
    pub fn format_variant(&self, use_native_script: bool, rng: &mut SeededRng) -> String {
        let given = self.given.get_spelling(use_native_script);
        let family = self.family.get_spelling(use_native_script);
        if use_native_script && self.culture.contains_key("order") {
            return format!("{family}{given}");
        }
        match rng.choose_weighted(&VARIANT_WEIGHTS) {
            NameVariant::Full => format!("{given} {family}"),
            NameVariant::Swapped => format!("{family} {given}"),
            NameVariant::Misspelled => format!("{given} {}", add_typo(family, rng)),
            NameVariant::Lowercase => format!("{given} {family}").to_lowercase(),
            NameVariant::GivenOnly => given.to_owned(),
            NameVariant::FamilyInitial => format!("{given} {}.", get_prefix(family, 1)),
            NameVariant::GivenInitial => format!("{}. {family}", get_prefix(given, 1)),
        }
    }
}

pub fn get_prefix(text: &str, char_count: usize) -> &str {
    text.char_indices()
        .nth(char_count)
        .map_or(text, |(end, _)| &text[..end])
}

pub fn capitalize_first_letter(text: &str) -> String {
    let first_letter = get_prefix(text, 1);
    first_letter.to_uppercase() + &text[first_letter.len()..]
}

/// Deletes, duplicates or transposes an interior letter of a word with at least four letters.
fn add_typo(word: &str, rng: &mut SeededRng) -> String {
    let mut letters: Vec<char> = word.chars().collect();
    if letters.len() > 3 {
        let index = rng.sample_between(1, letters.len() as u32 - 2) as usize;
        match rng.sample_below(3) {
            0 => drop(letters.remove(index)),
            1 => letters.insert(index, letters[index]),
            _ => letters.swap(index, index + 1),
        }
    }
    letters.into_iter().collect()
}
