//! Finds rare words in a post, with the tokenizer that the content comparison uses.

use foldhash::HashSet;
use unicode_segmentation::UnicodeSegmentation;

use crate::comparison::RareTerm;
use crate::index::for_each_word;

pub struct Highlighter<'a>(HashSet<&'a str>);

impl<'a> Highlighter<'a> {
    pub fn new(rare_words: &'a [RareTerm]) -> Self {
        Self(rare_words.iter().map(|word| word.text.as_str()).collect())
    }

    pub fn has_rare_word(&self, text: &str) -> bool {
        let mut is_found = false;
        for_each_word(text, |token| is_found |= self.0.contains(token));
        is_found
    }

    /// Splits `text` at word boundaries. A segment is flagged if it is a rare word, or one character of
    /// a bigram that is.
    pub fn highlight_words<'t>(&self, text: &'t str) -> Vec<(&'t str, bool)> {
        let is_rare = |segment: &str| {
            // For two characters of a script without spaces, the last token is their bigram.
            let mut is_last_rare = false;
            for_each_word(segment, |token| is_last_rare = self.0.contains(token));
            is_last_rare
        };
        let mut segments: Vec<_> = text
            .split_word_bounds()
            .map(|segment| (segment, is_rare(segment)))
            .collect();
        for index in 1..segments.len() {
            let bigram = [segments[index - 1].0, segments[index].0].concat();
            if bigram.chars().count() == 2 && is_rare(&bigram) {
                segments[index - 1].1 = true;
                segments[index].1 = true;
            }
        }
        segments
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_and_character_bigrams_are_highlighted() {
        let rare_words = ["kiln", "陶艺"].map(|word| RareTerm {
            text: word.into(),
            account_count: 2,
        });
        let highlighted = Highlighter::new(&rare_words)
            .highlight_words("My KILN, kilns 学陶艺课")
            .into_iter()
            .filter_map(|(segment, is_rare)| is_rare.then_some(segment));
        assert!(highlighted.eq(["KILN", "陶", "艺"]));
    }
}
