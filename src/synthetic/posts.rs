//! Generates the text and time of an account's posts.

use jiff::{SignedDuration, Timestamp};

use super::lexicon::Lexicon;
use super::network::{Site, SyntheticAccount, SyntheticNetwork};
use super::person::Person;
use super::rng::{RngStream, SeededRng};
use super::template::TemplateContext;

const MEAN_POSTS_PER_ACCOUNT: f64 = 14.0;
const MAX_POSTS_PER_ACCOUNT: u32 = 80;
/// 2024-01-01T00:00:00Z.
const PERIOD_START: Timestamp = Timestamp::constant(1_704_067_200, 0);
const PERIOD_DAYS: u32 = 540;

/// A topic is `hobby`, or the key of a template list in a language's section.
const FORUM_TOPIC_WEIGHTS: [(&str, u32); 6] = [
    ("hobby", 46),
    ("everyday", 14),
    ("local", 8),
    ("place", 12),
    ("pet", 11),
    ("cry", 9),
];
const CHIRP_TOPIC_WEIGHTS: [(&str, u32); 6] = [
    ("hobby", 32),
    ("everyday", 25),
    ("local", 8),
    ("place", 12),
    ("pet", 13),
    ("cry", 10),
];

pub struct Post {
    pub text: String,
    pub time: Timestamp,
}

/// Returns posts with distinct texts, in chronological order.
pub fn generate_posts(
    network: &SyntheticNetwork,
    account: SyntheticAccount,
    person: &Person,
) -> Vec<Post> {
    if account.has_no_posts {
        return Vec::new();
    }
    let rng = &mut network.create_rng(RngStream::Posts, person.index);
    let post_count = if rng.sample_bool(0.12) {
        rng.sample_between(1, 4)
    } else {
        rng.sample_pareto(MEAN_POSTS_PER_ACCOUNT, MAX_POSTS_PER_ACCOUNT)
    };
    let mut posts: Vec<Post> = Vec::new();
    for _ in 0..post_count {
        let text = generate_text(&network.population.lexicon, network.site, person, rng);
        if posts.iter().all(|post| post.text != text) {
            let time = sample_timestamp(person.peak_hour, rng);
            posts.push(Post { text, time });
        }
    }
    posts.sort_by_key(|post| post.time);
    posts
}

fn generate_text(lexicon: &Lexicon, site: Site, person: &Person, rng: &mut SeededRng) -> String {
    let topic = rng.choose_weighted(match site {
        Site::Forum => &FORUM_TOPIC_WEIGHTS,
        Site::Chirp => &CHIRP_TOPIC_WEIGHTS,
    });
    let hobby = person.hobbies[usize::from(rng.sample_bool(0.4))];
    let native_language = lexicon
        .find_native_language(person.name.culture)
        .filter(|language| language.contains_key(topic) && rng.sample_bool(0.5));
    let language = native_language.unwrap_or(&lexicon.english);
    let template = match topic {
        "hobby" => hobby.choose_item("post", rng),
        _ => language.choose_item(topic, rng),
    };
    let context = TemplateContext {
        person,
        hobby,
        language,
    };
    let text = context.render_template(template, rng);
    match rng.sample_below(10) {
        _ if native_language.is_some() || topic == "cry" => text,
        0 => format!("{} {text}", person.post_prefix),
        1 | 2 => format!("{text} {}", person.post_suffix),
        _ => text,
    }
}

/// The hour is within three hours of `peak_hour` with probability 0.8, and otherwise uniform.
fn sample_timestamp(peak_hour: u32, rng: &mut SeededRng) -> Timestamp {
    let hour = if rng.sample_bool(0.2) {
        rng.sample_below(24)
    } else {
        (peak_hour + 24 + rng.sample_below(4) - rng.sample_below(4)) % 24
    };
    let seconds = (rng.sample_below(PERIOD_DAYS) * 24 + hour) * 3600 + rng.sample_below(3600);
    PERIOD_START + SignedDuration::from_secs(seconds.into())
}
