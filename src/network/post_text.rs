//! The text of a post without markup, and the part of it that its author wrote.

use std::borrow::Cow;

use html5gum::{Token, Tokenizer};
use linkify::LinkFinder;

use super::Post;

/// A repost starts with one of these, or follows a comment after a space.
const REPOST_MARKERS: [&str; 7] = ["RT @", "rt @", "RT: ", "MT @", "QT @", "Repost @", "🔁"];
/// Everything from a line that starts with one of these is a signature or a forwarded message.
const FOOTER_MARKERS: [&str; 4] = [
    "-- \n",
    "Sent from my ",
    "-----Original Message",
    "---------- Forwarded message",
];
const LINE_BREAK_TAGS: [&[u8]; 6] = [b"p", b"br", b"div", b"li", b"tr", b"blockquote"];
const HIDDEN_TAGS: [&[u8]; 2] = [b"script", b"style"];

/// A piece of an author's own text.
#[derive(Debug, PartialEq)]
pub enum TextSpan<'a> {
    Prose(&'a str),
    /// A URL or an e-mail address.
    Link(&'a str),
    /// Without the `#`.
    Hashtag(&'a str),
    /// Without the first `@`.
    Mention(&'a str),
}

impl<'a> Post<'a> {
    /// Removes HTML tags and decodes entities. The lines of a block quote start with `> `.
    pub fn to_plain_text(&self) -> Cow<'a, str> {
        let text = self.text;
        let has_marker_byte = memchr::memchr3(b'<', b'&', b'[', text.as_bytes()).is_some();
        let contains_any =
            |markers: &[&str]| has_marker_byte && markers.iter().any(|m| text.contains(m));
        if contains_any(&["</", "<br", "<p>"]) {
            convert_html(text).into()
        } else if contains_any(&["&", "[/quote]", "[/QUOTE]"]) {
            // In plain text, such as `#include <stdio.h>`, an angle bracket starts no tag.
            convert_html(&convert_bbcode_quotes(&text.replace('<', "&lt;"))).into()
        } else {
            text.into()
        }
    }

    /// The plain text without reposts, quotes and signatures. It is empty for a mere repost.
    pub fn extract_own_text(&self) -> Cow<'a, str> {
        match self.to_plain_text() {
            Cow::Borrowed(text) => remove_quotes(text),
            Cow::Owned(text) => remove_quotes(&text).into_owned().into(),
        }
    }
}

fn convert_html(html: &str) -> String {
    let mut text = String::with_capacity(html.len());
    let mut quote_depth = 0usize;
    let mut is_hidden = false;
    for Ok(token) in Tokenizer::new(html) {
        let (name, is_start) = match &token {
            Token::StartTag(tag) => (&tag.name[..], true),
            Token::EndTag(tag) => (&tag.name[..], false),
            Token::String(bytes) if !is_hidden => {
                for line in String::from_utf8_lossy(bytes).split_inclusive('\n') {
                    if quote_depth > 0 && (text.is_empty() || text.ends_with('\n')) {
                        text += "> ";
                    }
                    text += line;
                }
                continue;
            }
            _ => continue,
        };
        is_hidden = is_start && HIDDEN_TAGS.contains(&name);
        if name == b"blockquote" {
            quote_depth = quote_depth.saturating_add_signed(if is_start { 1 } else { -1 });
        }
        if LINE_BREAK_TAGS.contains(&name) && !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
    }
    text.trim_end().into()
}

/// Turns `[quote=ada]…[/quote]`, as forums write it, into HTML.
fn convert_bbcode_quotes(text: &str) -> String {
    let mut pieces = text.split('[');
    let mut html = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (tag, rest) = piece.split_once(']').unwrap_or_default();
        match tag.split(['=', ' ']).next().unwrap_or(tag) {
            "quote" | "QUOTE" => html.extend(["<blockquote>", rest]),
            "/quote" | "/QUOTE" => html.extend(["</blockquote>", rest]),
            _ => html.extend(["[", piece]),
        }
    }
    html
}

fn remove_quotes(text: &str) -> Cow<'_, str> {
    // Every marker but the emoji has an `@` or a colon, and most posts have neither.
    let has_marker_byte = memchr::memchr3(b'@', b':', 0xf0, text.as_bytes()).is_some();
    let markers = REPOST_MARKERS.iter().filter(|_| has_marker_byte);
    let repost_start = markers
        .filter(|marker| text.contains(*marker))
        .flat_map(|marker| text.match_indices(marker))
        .map(|(start, _)| start)
        .filter(|&start| !text[..start].ends_with(char::is_alphanumeric))
        .min();
    let text = &text[..repost_start.unwrap_or(text.len())];
    let is_footer = |line: &&str| FOOTER_MARKERS.iter().any(|marker| line.starts_with(marker));
    let is_quote = |line: &&str| line.starts_with('>') || line.trim_end().ends_with(" wrote:");
    let lines = text.split_inclusive('\n');
    if !lines
        .clone()
        .any(|line| is_footer(&line) || is_quote(&line))
    {
        return text.trim_end().into();
    }
    let lines = lines.take_while(|line| !is_footer(line));
    String::from_iter(lines.filter(|line| !is_quote(line)))
        .trim()
        .to_owned()
        .into()
}

/// Splits `text` into prose, links, hashtags and mentions, in order.
pub fn for_each_span<'a>(text: &'a str, mut visit: impl FnMut(TextSpan<'a>)) {
    if memchr::memchr2(b'@', b'#', text.as_bytes()).is_none() && !text.contains("://") {
        return visit(TextSpan::Prose(text));
    }
    let mut start = 0;
    for link in LinkFinder::new().links(text) {
        // `@ada@toot.example` is a mention, and not an e-mail address.
        if !text[..link.start()].ends_with('@') {
            split_tags(&text[start..link.start()], &mut visit);
            visit(TextSpan::Link(link.as_str()));
            start = link.end();
        }
    }
    split_tags(&text[start..], &mut visit);
}

fn split_tags<'a>(text: &'a str, visit: &mut impl FnMut(TextSpan<'a>)) {
    let mut start = 0;
    for (index, sigil) in text.match_indices(['@', '#']) {
        if index < start || text[..index].ends_with(char::is_alphanumeric) {
            continue;
        }
        let punctuation = if sigil == "@" { "_.-@" } else { "_" };
        let is_delimiter = |c: char| !c.is_alphanumeric() && !punctuation.contains(c);
        let name = text[index + 1..].split(is_delimiter).next();
        let name = name.unwrap_or_default().trim_end_matches(['.', '-', '@']);
        if name.contains(char::is_alphabetic) {
            visit(TextSpan::Prose(&text[start..index]));
            visit(match sigil {
                "@" => TextSpan::Mention(name),
                _ => TextSpan::Hashtag(name),
            });
            start = index + 1 + name.len();
        }
    }
    visit(TextSpan::Prose(&text[start..]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_removed_and_plain_angle_brackets_are_kept() {
        for (text, expected) in [
            ("<p>a <a href='x'>@<b>ada</b></a></p><p>b</p>", "a @ada\nb"),
            ("<style>p {}</style>clay &amp; glaze", "clay & glaze"),
            (
                "use <stdio.h> if a < b &amp; [c]",
                "use <stdio.h> if a < b & [c]",
            ),
            ("<blockquote>a<br>b</blockquote>c", "> a\n> b\nc"),
        ] {
            assert_eq!(Post { text, time: "" }.to_plain_text(), expected);
        }
    }

    #[test]
    fn own_text_omits_reposts_quotes_and_signatures() {
        assert_eq!(
            Post {
                text: "RT @ada: kiln",
                time: ""
            }
            .extract_own_text(),
            ""
        );
        assert_eq!(
            Post {
                text: "ART @ada",
                time: ""
            }
            .extract_own_text(),
            "ART @ada"
        );
        for text in [
            "So true RT @ada: kiln",
            "On Monday, Ada wrote:\n> kiln\n\nSo true",
            "&gt; kiln\nSo true",
            "[quote=ada]kiln[/quote]So true",
            "<blockquote><p>kiln</p></blockquote><p>So true</p>",
            "So true\n-- \nKiln club",
            "So true\n\nSent from my phone",
        ] {
            assert_eq!(Post { text, time: "" }.extract_own_text(), "So true");
        }
    }

    #[test]
    fn links_hashtags_and_mentions_are_separate_spans() {
        use TextSpan::{Hashtag, Link, Mention, Prose};
        let mut spans = Vec::new();
        let text = "@ada@toot.example #1 https://a.example/#b #raku, @bo.";
        for_each_span(text, |span| spans.push(span));
        spans.retain(|span| !matches!(span, Prose("" | " ")));
        let expected = [
            Mention("ada@toot.example"),
            Prose(" #1 "),
            Link("https://a.example/#b"),
            Hashtag("raku"),
            Prose(", "),
            Mention("bo"),
            Prose("."),
        ];
        assert_eq!(spans, expected);
    }
}
