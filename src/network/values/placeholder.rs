//! Text that exports write in place of a missing value.

/// In any letter case, and with or without brackets.
const WORDS: [&str; 24] = [
    "n/a",
    "#n/a",
    "n.a.",
    "\\n",
    "null",
    "none",
    "undefined",
    "unknown",
    "unspecified",
    "unavailable",
    "not available",
    "not applicable",
    "not provided",
    "not specified",
    "no data",
    "missing",
    "blank",
    "tbd",
    "deleted",
    "deleted user",
    "deleted account",
    "removed",
    "redacted",
    "anonymous",
];
/// In this letter case only, since `Na` and `Nan` are names.
const CASE_SENSITIVE_WORDS: [&str; 4] = ["NA", "NaN", "nan", "NaT"];
/// The epochs and limits of databases and spreadsheets.
const DATES: [&str; 7] = [
    "0001-01-01",
    "1753-01-01",
    "1899-12-30",
    "1899-12-31",
    "1900-01-01",
    "1970-01-01",
    "9999-12-31",
];
const MAILBOXES: [&str; 4] = ["noreply", "no-reply", "noemail", "nomail"];
/// A shorter run of one digit may be a real number.
const MIN_REPEATED_DIGIT_COUNT: usize = 7;

/// Whether `text` is a word such as `N/A` or `[deleted]`.
pub fn is_placeholder_word(text: &str) -> bool {
    let word = text.trim_matches(['[', ']', '(', ')', '<', '>']);
    CASE_SENSITIVE_WORDS.contains(&word) || WORDS.iter().any(|w| w.eq_ignore_ascii_case(word))
}

/// Whether the profile value `text` stands for a missing one.
pub fn is_placeholder(text: &str) -> bool {
    let is_mailbox = |(mailbox, _)| MAILBOXES.contains(&mailbox) || is_placeholder_word(mailbox);
    is_placeholder_word(text)
        || text.get(..10).is_some_and(|date| DATES.contains(&date))
        || is_repeated_digit(text)
        || text.split_once('@').is_some_and(is_mailbox)
        || (!text.is_empty() && text.bytes().all(|byte| b"-?._*".contains(&byte)))
}

/// As in `0000-00-00`, `999 999 9999` or `0.0000, 0.0000`.
fn is_repeated_digit(text: &str) -> bool {
    let mut characters = text.bytes().filter(|byte| !b" +-()./,:".contains(byte));
    let digit_count = characters.clone().count();
    digit_count >= MIN_REPEATED_DIGIT_COUNT
        && characters
            .next()
            .is_some_and(|first| b"019".contains(&first) && characters.all(|c| c == first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_are_told_from_similar_values() {
        for text in [
            "N/A",
            "NA",
            "[deleted]",
            "Deleted User",
            "(Unknown)",
            "--",
            "1900-01-01",
            "1970-01-01T00:00:00Z",
            "0000-00-00",
            "(999) 999-9999",
            "none@none.example",
        ] {
            assert!(is_placeholder(text), "{text}");
        }
        for text in ["", "Na", "N A", "Unknown Pleasures", "0", "1999-01-01"] {
            assert!(!is_placeholder(text), "{text}");
        }
    }
}
