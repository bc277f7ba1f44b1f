//! Finds the handle and the domain in a handle, an e-mail address or a URL.

use url::Url;

/// Path segments that name a page of a profile, and not its owner.
const PAGE_SEGMENTS: [&str; 8] = [
    "about",
    "home",
    "index.html",
    "index.php",
    "overview",
    "posts",
    "profile",
    "profile.php",
];

#[derive(Debug, PartialEq)]
pub struct Address {
    pub handle: String,
    /// In lower case. Empty for a bare handle.
    pub domain: String,
}

impl Address {
    /// Text that is neither a URL nor an e-mail address is a bare handle.
    pub fn parse(text: &str) -> Self {
        if let Some(url) = parse_url(text) {
            return Self::from_url(&url);
        }
        // `Ada <ada@mail.example>` has the address in brackets.
        let text = text.rsplit('<').next().unwrap_or(text);
        let text = text.trim_end_matches('>').trim_start_matches("mailto:");
        let text = text.trim_start_matches('@');
        match text.split_once('@') {
            Some((mailbox, domain)) => Self {
                // A suffix such as `+shop` does not change the mailbox.
                handle: mailbox.split('+').next().unwrap_or(mailbox).into(),
                domain: domain.to_lowercase(),
            },
            None => Self {
                handle: text.strip_prefix("u/").unwrap_or(text).into(),
                domain: String::new(),
            },
        }
    }

    /// The handle is the last path segment, or else the query's first value, or else the host's
    /// first label, as in `ada.blogs.example`.
    fn from_url(url: &Url) -> Self {
        let host = url.host_str().unwrap_or_default();
        let host = host.trim_start_matches("www.");
        let segment = url
            .path()
            .rsplit('/')
            .find(|segment| !segment.is_empty() && !PAGE_SEGMENTS.contains(segment));
        let get_query_value = || url.query()?.split(['=', '&']).nth(1);
        let (handle, domain) = match segment.or_else(get_query_value) {
            Some(handle) => (handle.trim_start_matches(['@', '~']), host),
            None => host.split_once('.').unwrap_or((host, "")),
        };
        Self {
            handle: handle.into(),
            domain: domain.into(),
        }
    }
}

/// The scheme may be omitted after `www.` or before a path, since `ada.vale` is a handle.
pub(super) fn parse_url(text: &str) -> Option<Url> {
    let (start, _) = text.split_once('/').unzip();
    let url = match start {
        _ if text.contains(char::is_whitespace) => return None,
        Some(start) if start.ends_with(':') => Url::parse(text),
        _ if text.starts_with("www.") || start.is_some_and(|host| host.contains('.')) => {
            Url::parse(&format!("https://{text}"))
        }
        _ => return None,
    };
    url.ok().filter(|url| url.domain().is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_an_address_gives_its_handle() {
        for (text, domain) in [
            ("@ada.vale", ""),
            ("u/ada.vale", ""),
            ("ada.vale+shop@Mail.example", "mail.example"),
            ("Ada Vale <ada.vale@mail.example>", "mail.example"),
            ("@ada.vale@toot.example", "toot.example"),
            ("https://toot.example/@ada.vale?lang=en", "toot.example"),
            ("www.forum.example/user/ada.vale/posts/", "forum.example"),
            ("forum.example/profile.php?id=ada.vale", "forum.example"),
        ] {
            let address = Address::parse(text);
            assert_eq!([&address.handle, &address.domain], ["ada.vale", domain]);
        }
        assert_eq!(Address::parse("http://ada.blogs.example/").handle, "ada");
    }
}
