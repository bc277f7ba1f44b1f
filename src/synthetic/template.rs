//! Substitutes the `{placeholders}` in the template of a bio or a post.

use super::lexicon::Section;
use super::name::capitalize_first_letter;
use super::person::Person;
use super::rng::SeededRng;

/// The sources of placeholder values, in order of precedence.
pub struct TemplateContext<'a> {
    pub person: &'a Person<'a>,
    pub hobby: &'a Section,
    pub language: &'a Section,
}

impl TemplateContext<'_> {
    pub fn render_template(&self, template: &str, rng: &mut SeededRng) -> String {
        let mut text = String::with_capacity(2 * template.len());
        let mut remaining = template;
        while let Some((literal, after_brace)) = remaining.split_once('{')
            && let Some((placeholder, suffix)) = after_brace.split_once('}')
        {
            text.push_str(literal);
            match placeholder {
                "few" => text.push_str(&rng.sample_between(2, 7).to_string()),
                "big" => text.push_str(&rng.sample_between(12, 45).to_string()),
                _ => text.push_str(self.resolve_placeholder(placeholder, rng)),
            }
            remaining = suffix;
        }
        text.push_str(remaining);
        capitalize_first_letter(&text)
    }

    fn resolve_placeholder(&self, placeholder: &str, rng: &mut SeededRng) -> &str {
        let person = self.person;
        match placeholder {
            "place" => &person.favorite_venue,
            "local" => &person.community_venue,
            "pet" => &person.pet_name,
            "animal" => person.pet_species,
            "cry" => &person.exclamation,
            "city" => &person.city.romanized,
            "job" => person.job,
            "hobby" => self.hobby.title,
            _ if self.hobby.contains_key(placeholder) => self.hobby.choose_item(placeholder, rng),
            _ => {
                debug_assert!(
                    self.language.contains_key(placeholder),
                    "no word list for the placeholder {placeholder:?}"
                );
                self.language.choose_item(placeholder, rng)
            }
        }
    }
}
