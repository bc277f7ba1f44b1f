//! The latent attributes of a person, which are the same in both networks.

use super::lexicon::{Section, Word};
use super::name::PersonName;
use super::population::Population;
use super::rng::RngStream;

pub struct Person<'a> {
    pub index: u32,
    pub name: PersonName<'a>,
    pub city: Word,
    pub birth_year: u32,
    pub job: &'static str,
    pub hobbies: [&'a Section; 2],
    /// The same for all members of the person's community.
    pub community_venue: String,
    pub favorite_venue: String,
    pub pet_name: String,
    pub pet_species: &'static str,
    pub exclamation: String,
    /// A phrase that starts some of the person's posts.
    pub post_prefix: &'static str,
    /// A phrase that ends some of the person's posts.
    pub post_suffix: &'static str,
    /// The UTC hour at which the person posts most often.
    pub peak_hour: u32,
}

impl<'a> Person<'a> {
    pub fn new(population: &'a Population, index: u32) -> Self {
        let lexicon = &population.lexicon;
        let community = population.generate_community(index);
        let rng = &mut population.create_rng(RngStream::Person, index.into());
        let culture = if rng.sample_bool(0.45) {
            community.culture
        } else {
            rng.choose_item(&lexicon.cultures)
        };
        let name = PersonName::sample_name(population, culture, rng);
        let city = if rng.sample_bool(0.55) {
            community.city
        } else {
            name.culture.choose_item("cities", rng).into()
        };
        let main_hobby = if rng.sample_bool(0.6) {
            community.hobby
        } else {
            rng.choose_item(&lexicon.hobbies)
        };
        Self {
            index,
            name,
            city,
            birth_year: 1958 + rng.sample_below(20) + rng.sample_between(4, 28),
            job: lexicon.person_attributes.choose_item("job", rng),
            hobbies: [main_hobby, rng.choose_item(&lexicon.hobbies)],
            community_venue: community.venue,
            favorite_venue: population.generate_venue_name(rng),
            pet_name: population.generate_rare_word(&lexicon.pets, rng),
            pet_species: lexicon.pets.choose_item("kind", rng),
            exclamation: population.generate_rare_word(&lexicon.exclamations, rng),
            post_prefix: lexicon.english.choose_item("opener", rng),
            post_suffix: lexicon.english.choose_item("closer", rng),
            peak_hour: (community.peak_hour + rng.sample_below(9)) % 24,
        }
    }
}
