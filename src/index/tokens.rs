//! Text normalization and tokenizers.

use std::borrow::Cow;

use any_ascii::any_ascii_char;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};
use unicode_segmentation::UnicodeSegmentation;
use xxhash_rust::xxh3::xxh3_64;

/// A 48-bit hash of `text`, which is the same in every build.
pub fn hash_token(text: &str) -> u64 {
    xxh3_64(text.as_bytes()) >> u16::BITS
}

/// Applies NFKC, and replaces the typographic quotes and dashes that editors insert.
pub fn normalize_unicode(text: &str) -> Cow<'_, str> {
    let to_plain = |character: char| match character {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '–' | '—' => '-',
        other => other,
    };
    if text.is_ascii() {
        text.into()
    } else if is_nfkc_quick(text.chars()) == IsNormalized::Yes {
        text.chars().map(to_plain).collect()
    } else {
        text.nfkc().map(to_plain).collect()
    }
}

/// Transliterates a profile value to lower-case ASCII words, without accents or punctuation.
pub fn fold_value(value: &str) -> String {
    let mut folded = String::with_capacity(value.len());
    for character in normalize_unicode(value).chars() {
        let is_separator = character.is_whitespace() || ",;/|()·・".contains(character);
        if character.is_alphanumeric() {
            let latin = any_ascii_char(character).chars();
            let latin = latin.filter(char::is_ascii_alphanumeric);
            folded.extend(latin.map(|c| c.to_ascii_lowercase()));
        } else if is_separator && !folded.ends_with(' ') {
            folded.push(' ');
        }
    }
    folded.trim().to_owned()
}

/// Appends a token for each word of a folded value.
pub fn push_word_tokens(folded: &str, tokens: &mut Vec<u64>) {
    tokens.extend(folded.split_whitespace().map(hash_token));
}

/// Appends a token for each word of a folded value, and for each of its character 2-grams and
/// 3-grams, word boundaries included. An n-gram's token is its bytes.
pub fn push_ngram_tokens(folded: &str, tokens: &mut Vec<u64>) {
    for word in folded.split_whitespace() {
        tokens.push(hash_token(word));
        let mut window = u64::from(b' ');
        for byte in word.bytes().chain(*b" ") {
            window = (window << 8 | u64::from(byte)) & 0xff_ffff;
            tokens.push(window & 0xffff);
            if window > 0xffff {
                tokens.push(window);
            }
        }
    }
}

/// The characters of an n-gram token, with `_` for a word boundary. `None` for a word token.
pub fn decode_ngram(token: u64) -> Option<String> {
    let bytes = token.to_be_bytes().into_iter().filter(|&byte| byte != 0);
    (token <= 0xff_ffff).then(|| bytes.map(char::from).collect::<String>().replace(' ', "_"))
}

/// Visits the lower-case words of a post. Scripts without spaces also yield character bigrams.
pub fn for_each_word(text: &str, mut visit: impl FnMut(&str)) {
    let text = normalize_unicode(text).to_lowercase();
    let mut previous_character = None;
    for (start, word) in text.unicode_word_indices() {
        let end = start + word.len();
        let is_character = word.len() >= 3 && word.chars().nth(1).is_none();
        if word.len() > 1 {
            visit(word);
        }
        if let Some((bigram_start, previous_end)) = previous_character
            && is_character
            && previous_end == start
        {
            visit(&text[bigram_start..end]);
        }
        previous_character = is_character.then_some((start, end));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folding_removes_script_case_and_punctuation() {
        assert_eq!(fold_value("  Грета  ПАШКО 🎉"), "greta pashko");
        assert_eq!(fold_value("Zo\u{65}\u{308}_Brûlé"), fold_value("zoë.brule"));
        assert_eq!(fold_value("🎉 -"), "");
    }

    #[test]
    fn typographic_quotes_and_spaces_are_normalized() {
        assert_eq!(normalize_unicode("don’t\u{a0}“go”"), "don't \"go\"");
    }

    #[test]
    fn chinese_yields_characters_and_bigrams() {
        let mut words = Vec::new();
        for_each_word("New 陶艺课, 好!", |word| words.push(word.to_owned()));
        assert_eq!(words, ["new", "陶", "艺", "陶艺", "课", "艺课", "好"]);
    }
}
