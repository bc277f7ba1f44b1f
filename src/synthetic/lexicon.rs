//! Parses the embedded word lists, and composes new words from them.
//!
//! A file consists of `[section]` headings, each followed by lines of `key: item | item`.
//! A repeated key appends items.

use foldhash::HashMap;

use super::rng::SeededRng;

pub struct Lexicon {
    pub cultures: Vec<Section>,
    pub hobbies: Vec<Section>,
    pub venues: Section,
    pub pets: Section,
    pub exclamations: Section,
    pub aliases: Section,
    pub english: Section,
    pub other_languages: Vec<Section>,
    pub forum_bios: Section,
    pub chirp_bios: Section,
    pub person_attributes: Section,
}

impl Lexicon {
    pub fn load() -> Self {
        let mut words = parse_sections(include_str!("../../assets/sample/words.txt"));
        let mut languages = parse_sections(include_str!("../../assets/sample/posts.txt"));
        let mut bios = parse_sections(include_str!("../../assets/sample/bios.txt"));
        Self {
            cultures: parse_sections(include_str!("../../assets/sample/names.txt")),
            hobbies: parse_sections(include_str!("../../assets/sample/hobbies.txt")),
            venues: remove_section(&mut words, "places"),
            pets: remove_section(&mut words, "pets"),
            exclamations: remove_section(&mut words, "exclamations"),
            aliases: remove_section(&mut words, "aliases"),
            english: remove_section(&mut languages, "english"),
            other_languages: languages,
            forum_bios: remove_section(&mut bios, "forum"),
            chirp_bios: remove_section(&mut bios, "chirp"),
            person_attributes: remove_section(&mut bios, "people"),
        }
    }

    /// Returns the post templates in the language of `culture`, if any exist besides English.
    pub fn find_native_language(&self, culture: &Section) -> Option<&Section> {
        let title = *culture.get_list("language").first()?;
        self.other_languages
            .iter()
            .find(|language| language.title == title)
    }
}

#[derive(Default)]
pub struct Section {
    pub title: &'static str,
    lists: HashMap<&'static str, Vec<&'static str>>,
}

impl Section {
    /// Returns an empty list for an unknown `key`.
    pub fn get_list(&self, key: &str) -> &[&'static str] {
        self.lists.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.lists.contains_key(key)
    }

    /// Returns a random item of the list, or an empty string for an unknown `key`.
    pub fn choose_item(&self, key: &str, rng: &mut SeededRng) -> &'static str {
        match self.get_list(key) {
            [] => "",
            items => rng.choose_item::<&str>(items),
        }
    }

    /// Draws one of `vocabulary_size` words, each a stem, zero or more infixes, and an item of the
    /// list `endings_key`. Infixes are used only if there are too few stem and ending combinations.
    pub fn compose_word(
        &self,
        endings_key: &str,
        vocabulary_size: u32,
        rng: &mut SeededRng,
    ) -> Word {
        let stems = self.get_list("stems");
        let infixes = self.get_list("joints");
        let endings = self.get_list(endings_key);
        let word_index = rng.sample_below(vocabulary_size) as usize;
        let stem_index = word_index % stems.len();
        let mut word = Word::from(stems[stem_index]);
        if endings.is_empty() {
            return word;
        }
        let mut infix_code = word_index / stems.len() / endings.len();
        while infix_code > 0 {
            word.push_item(infixes[(infix_code - 1) % infixes.len()]);
            infix_code = (infix_code - 1) / infixes.len();
        }
        // Without the offset `stem_index`, a small vocabulary would use only the first endings.
        word.push_item(endings[(word_index / stems.len() + stem_index) % endings.len()]);
        word
    }
}

/// A word in its native script and in ASCII.
#[derive(Clone, Default)]
pub struct Word {
    pub native: String,
    pub romanized: String,
}

impl Word {
    /// Appends a list item, which is either `native=romanized` or a single Latin-script spelling.
    pub fn push_item(&mut self, item: &str) {
        let (native, romanized) = item.split_once('=').unwrap_or((item, item));
        self.native.push_str(native);
        self.romanized.push_str(&any_ascii::any_ascii(romanized));
    }

    pub fn get_spelling(&self, use_native_script: bool) -> &str {
        if use_native_script {
            &self.native
        } else {
            &self.romanized
        }
    }
}

impl From<&str> for Word {
    fn from(item: &str) -> Self {
        let mut word = Self::default();
        word.push_item(item);
        word
    }
}

fn parse_sections(text: &'static str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        if let Some(heading) = line.strip_prefix('[') {
            sections.push(Section {
                title: heading.trim_end_matches(']'),
                ..Section::default()
            });
        } else if let Some((key, items)) = line.split_once(':')
            && let Some(section) = sections.last_mut()
        {
            let list = section.lists.entry(key).or_default();
            list.extend(items.split('|').map(str::trim));
        }
    }
    sections
}

fn remove_section(sections: &mut Vec<Section>, title: &str) -> Section {
    let index = sections.iter().position(|section| section.title == title);
    sections.remove(index.expect("the embedded word lists have every section"))
}
