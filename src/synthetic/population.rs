//! The latent population and its communities.

use super::lexicon::{Lexicon, Section, Word};
use super::rng::{RngStream, SeededRng};

const PEOPLE_PER_COMMUNITY: u32 = 45;
/// Holds at any population size, so that a shared rare word is strong but not conclusive evidence.
const PEOPLE_PER_RARE_WORD: u32 = 2;

/// People are indexed in descending order of popularity, and assigned to communities round-robin.
pub struct Population {
    pub lexicon: Lexicon,
    pub size: u32,
    pub community_count: u32,
    seed: u64,
}

/// Attributes that the members of a community tend to share, which makes them hard negatives for
/// each other.
pub struct Community<'a> {
    pub culture: &'a Section,
    pub city: Word,
    pub hobby: &'a Section,
    pub venue: String,
    pub peak_hour: u32,
}

impl Population {
    pub fn new(seed: u64, size: u32) -> Self {
        Self {
            lexicon: Lexicon::load(),
            size,
            community_count: size.div_ceil(PEOPLE_PER_COMMUNITY),
            seed,
        }
    }

    pub fn create_rng(&self, stream: RngStream, key: u64) -> SeededRng {
        SeededRng::new(self.seed, stream, key)
    }

    pub fn get_community_index(&self, person_index: u32) -> u32 {
        person_index % self.community_count
    }

    /// Returns the same attributes for every member of one community.
    pub fn generate_community(&self, person_index: u32) -> Community<'_> {
        let community_index = self.get_community_index(person_index);
        let rng = &mut self.create_rng(RngStream::Community, community_index.into());
        let culture = rng.choose_item(&self.lexicon.cultures);
        Community {
            culture,
            city: culture.choose_item("cities", rng).into(),
            hobby: rng.choose_item(&self.lexicon.hobbies),
            venue: self.generate_venue_name(rng),
            peak_hour: rng.sample_below(24),
        }
    }

    /// Returns the person index of a random member of the community, weighted by popularity.
    pub fn sample_member(&self, community_index: u32, rng: &mut SeededRng) -> u32 {
        let member_count = (self.size - community_index).div_ceil(self.community_count);
        community_index + rng.sample_power_law(member_count, 2) * self.community_count
    }

    pub fn generate_rare_word(&self, section: &Section, rng: &mut SeededRng) -> String {
        let vocabulary_size = self.size / PEOPLE_PER_RARE_WORD;
        let word = section.compose_word("endings", vocabulary_size, rng);
        word.romanized
    }

    pub fn generate_venue_name(&self, rng: &mut SeededRng) -> String {
        let venues = &self.lexicon.venues;
        let name = self.generate_rare_word(venues, rng);
        format!("{name} {}", venues.choose_item("kind", rng))
    }
}
