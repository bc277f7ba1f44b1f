//! Generates handles from common username patterns.

use foldhash::HashSet;

use super::name::get_prefix;
use super::person::Person;
use super::population::Population;
use super::rng::SeededRng;

/// The handles in use in one network.
#[derive(Default)]
pub struct HandleRegistry(HashSet<Box<str>>);

impl HandleRegistry {
    /// Appends random digits to `handle` until it is unique, then registers and returns it.
    pub fn register_handle(&mut self, mut handle: String, rng: &mut SeededRng) -> String {
        while !self.0.insert(handle.as_str().into()) {
            handle += &rng.sample_below(10).to_string();
        }
        handle
    }
}

/// Derives a handle from the person's name, birth year or hobbies.
pub fn generate_personal_handle(
    population: &Population,
    person: &Person,
    rng: &mut SeededRng,
) -> String {
    let given = person.name.given.romanized.to_ascii_lowercase();
    let family = person.name.family.romanized.to_ascii_lowercase();
    let given_initial = get_prefix(&given, 1);
    let family_initial = get_prefix(&family, 1);
    let nickname = get_prefix(&given, 4);
    let aliases = &population.lexicon.aliases;
    let hobby_tag = rng.choose_item(&person.hobbies).choose_item("tag", rng);
    match rng.sample_below(12) {
        0 | 1 => format!("{given}.{family}"),
        2 => format!("{given_initial}{family}"),
        3 => format!("{family}_{given_initial}"),
        4 => format!("{given_initial}{family_initial}{}", person.birth_year),
        5 => format!("{given}{:02}", person.birth_year % 100),
        6 => format!("{given}_{}", get_prefix(&family, 3)),
        7 => format!("{given}_{hobby_tag}"),
        8 => format!("{}{given}", aliases.choose_item("prefix", rng)),
        9 => format!("{nickname}{}", rng.sample_between(2, 99)),
        10 => format!("{hobby_tag}_{nickname}"),
        _ => format!("{hobby_tag}{}", aliases.choose_item("noun", rng)),
    }
}

/// Generates a handle that is independent of the person's attributes.
pub fn generate_anonymous_handle(population: &Population, rng: &mut SeededRng) -> String {
    let aliases = &population.lexicon.aliases;
    let adjective = aliases.choose_item("adjective", rng);
    let noun = aliases.choose_item("noun", rng);
    match rng.sample_below(5) {
        0 => format!("{adjective}_{noun}"),
        1 => format!("{adjective}{noun}"),
        2 => format!("{noun}{}", rng.sample_between(10, 9999)),
        3 => format!("{}_{noun}", aliases.choose_item("prefix", rng)),
        _ => population
            .generate_rare_word(&population.lexicon.pets, rng)
            .to_ascii_lowercase(),
    }
}
