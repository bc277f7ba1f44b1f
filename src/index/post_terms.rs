//! The kinds of terms in an author's own text.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::for_each_word;
use crate::network::{Post, TextSpan, for_each_span};

/// Each is a part of the content evidence, and has that part's name.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum PostTermKind {
    Words,
    /// Pairs of consecutive words.
    Phrases,
    Links,
    Hashtags,
    Mentions,
}

impl PostTermKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn for_each_term(self, post: &Post, mut visit: impl FnMut(&str)) {
        let required_text = match self {
            Self::Words | Self::Phrases => "",
            Self::Links => "://",
            Self::Hashtags => "#",
            Self::Mentions => "@",
        };
        if !post.text.contains(required_text) {
            return;
        }
        for_each_span(&post.extract_own_text(), |span| match (self, span) {
            // A hashtag on one site is a plain word on another.
            (Self::Words, TextSpan::Prose(text) | TextSpan::Hashtag(text)) => {
                for_each_word(text, &mut visit)
            }
            (Self::Phrases, TextSpan::Prose(text)) => for_each_word_pair(text, &mut visit),
            (Self::Links, TextSpan::Link(link)) => for_each_link_prefix(link, &mut visit),
            (Self::Hashtags, TextSpan::Hashtag(tag)) => visit(&tag.to_lowercase()),
            (Self::Mentions, TextSpan::Mention(name)) => {
                visit(&name.split('@').next().unwrap_or(name).to_lowercase())
            }
            _ => {}
        });
    }
}

fn for_each_word_pair(text: &str, mut visit: impl FnMut(&str)) {
    let mut pair = String::new();
    for_each_word(text, |word| {
        if !pair.is_empty() {
            pair.extend([" ", word]);
            visit(&pair);
        }
        word.clone_into(&mut pair);
    });
}

/// Visits the host, and the host with the path. A query mostly tracks where the link was found.
fn for_each_link_prefix(link: &str, mut visit: impl FnMut(&str)) {
    let link = link.to_lowercase();
    let link = link.split_once("://").map_or(&*link, |(_, rest)| rest);
    let page = link.split(['?', '#']).next().unwrap_or(link);
    let page = page.trim_start_matches("www.").trim_end_matches('/');
    page.split_once('/').inspect(|(host, _)| visit(host));
    visit(page);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_reads_only_its_own_spans() {
        let text = "@Ada@toot.example New raku kiln #Clay https://www.a.example/B/?c=1 RT @bo: no";
        let list_terms = |kind: PostTermKind| {
            let mut terms = Vec::new();
            kind.for_each_term(&Post { text, time: "" }, |t| terms.push(t.to_owned()));
            terms.join("|")
        };
        assert_eq!(list_terms(PostTermKind::Words), "new|raku|kiln|clay");
        assert_eq!(list_terms(PostTermKind::Phrases), "new raku|raku kiln");
        assert_eq!(list_terms(PostTermKind::Links), "a.example|a.example/b");
        assert_eq!(list_terms(PostTermKind::Hashtags), "clay");
        assert_eq!(list_terms(PostTermKind::Mentions), "ada");
    }
}
