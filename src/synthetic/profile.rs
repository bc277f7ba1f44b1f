//! Generates an account's profile from the person's attributes, with noise and missing values.

use super::handle::{HandleRegistry, generate_anonymous_handle, generate_personal_handle};
use super::name::{PersonName, capitalize_first_letter};
use super::network::{Site, SyntheticAccount, SyntheticNetwork};
use super::person::Person;
use super::population::Population;
use super::rng::{RngStream, SeededRng};
use super::template::TemplateContext;

/// A missing value is an empty string.
pub struct Profile {
    pub handle: String,
    pub name: String,
    pub city: String,
    pub bio: String,
    pub birth_year: String,
}

impl Profile {
    pub fn new(
        network: &SyntheticNetwork,
        account: SyntheticAccount,
        person: &Person,
        handles: &mut HandleRegistry,
    ) -> Self {
        let population = network.population;
        let lexicon = &population.lexicon;
        let rng = &mut network.create_rng(RngStream::Profile, person.index);
        let (native_script_probability, bio_templates) = match network.site {
            Site::Forum => (0.4, &lexicon.forum_bios),
            Site::Chirp => (0.6, &lexicon.chirp_bios),
        };
        let use_native_script = rng.sample_bool(native_script_probability);
        let handle = if account.is_pseudonymous {
            generate_anonymous_handle(population, rng)
        } else {
            generate_personal_handle(population, person, rng)
        };
        let name = if account.is_pseudonymous {
            generate_pseudonym(population, person, use_native_script, rng)
        } else {
            person.name.format_variant(use_native_script, rng)
        };
        let has_outdated_city = rng.sample_bool(0.12);
        let city = if has_outdated_city {
            let culture = rng.choose_item(&lexicon.cultures);
            culture.choose_item("cities", rng).into()
        } else {
            person.city.clone()
        };
        let city = city.get_spelling(use_native_script).to_owned();
        let context = TemplateContext {
            person,
            hobby: rng.choose_item::<&_>(&person.hobbies),
            language: &lexicon.english,
        };
        let bio = context.render_template(bio_templates.choose_item("bio", rng), rng);
        let mut birth_year = person.birth_year;
        if rng.sample_bool(0.06) {
            birth_year += rng.sample_between(1, 5);
        }

        // Pseudonymous accounts also have more missing values.
        let completeness = if account.is_pseudonymous { 0.6 } else { 1.0 };
        Self {
            handle: handles.register_handle(handle, rng),
            name: keep_with_probability(name, 0.93, rng),
            city: keep_with_probability(city, 0.7 * completeness, rng),
            bio: keep_with_probability(bio, 0.7 * completeness, rng),
            birth_year: keep_with_probability(birth_year.to_string(), 0.4 * completeness, rng),
        }
    }
}

/// Generates either a different name from the person's culture, or an adjective and a noun.
fn generate_pseudonym(
    population: &Population,
    person: &Person,
    use_native_script: bool,
    rng: &mut SeededRng,
) -> String {
    if rng.sample_bool(0.5) {
        return PersonName::compose_name(population, person.name.culture, rng)
            .format_variant(use_native_script, rng);
    }
    let aliases = &population.lexicon.aliases;
    ["adjective", "noun"]
        .map(|key| capitalize_first_letter(aliases.choose_item(key, rng)))
        .join(" ")
}

/// Returns `value` with the given `probability`, and otherwise an empty string.
fn keep_with_probability(value: String, probability: f64, rng: &mut SeededRng) -> String {
    if rng.sample_bool(probability) {
        value
    } else {
        String::new()
    }
}
