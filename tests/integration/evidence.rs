//! Each comparison finds links in networks that have no other discriminating evidence.

use crate::common::Workspace;
use jiff::ToSpan;
use jiff::civil::{Date, date};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const PERSON_COUNT: usize = 240;

/// Trains on half of the links, and returns Hits@1 on the others.
///
/// `generate_rows(person, side, rng)` returns one person's rows of `file_name` in the source network
/// (`side` 0) or the target network (1). In them, `@` is replaced by the network's id prefix.
fn measure_hits(
    file_name: &str,
    header: &str,
    generate_rows: impl Fn(usize, usize, &mut ChaCha8Rng) -> String,
) -> f64 {
    let workspace = Workspace::empty();
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    for (side, network) in ["a", "b"].into_iter().enumerate() {
        let mut rows: Vec<String> = (0..PERSON_COUNT)
            .map(|person| generate_rows(person, side, &mut rng).replace('@', network))
            .collect();
        rows.shuffle(&mut rng);
        workspace.write(
            &format!("{network}/{file_name}"),
            format!("{header}\n{}", rows.concat()),
        );
    }
    for (name, split) in [("anchors.csv", 0), ("data/truth.csv", 1)] {
        let links = (0..PERSON_COUNT)
            .filter(|&person| draw_attribute(person, 99, 2) == split)
            .map(|person| format!("a{person},b{person}\n"));
        workspace.write(name, format!("source,target\n{}", String::from_iter(links)));
    }
    workspace.run_successfully("init case --source a --target b --anchors anchors.csv");
    workspace.run_successfully("train case");
    workspace.measure_hits_at_1("case")
}

/// A pseudorandom value in `0..value_count` that depends only on `person` and `attribute_index`.
fn draw_attribute(person: usize, attribute_index: usize, value_count: usize) -> usize {
    ChaCha8Rng::seed_from_u64((person * 1000 + attribute_index) as u64).random_range(0..value_count)
}

/// A word of three syllables that depends only on `seed`.
fn generate_word(seed: usize) -> String {
    (0..3)
        .flat_map(|index| {
            [
                b"bdfgklmnprstvz"[draw_attribute(seed, index, 14)],
                b"aeiou"[draw_attribute(seed, index + 3, 5)],
            ]
        })
        .map(char::from)
        .collect()
}

#[test]
fn a_handle_is_matched_with_a_name_in_either_order_and_with_initials() {
    let hits = measure_hits("accounts.csv", "id,handle,name", |person, side, rng| {
        let given_name = generate_word(person % 20);
        let family_name = generate_word(person + 500);
        let random_handle = generate_word(rng.random_range(1000..9000));
        match side {
            0 => format!("@{person},{random_handle},{family_name} {given_name}\n"),
            _ => format!(
                "@{person},{}{family_name}{},{given_name} {}.\n",
                &given_name[..1],
                rng.random_range(0..99),
                &family_name[..1]
            ),
        }
    });
    assert!(hits > 0.95, "Hits@1 is {hits}");
}

#[test]
fn cross_script_word_translations_are_learned_from_the_links() {
    let hits = measure_hits("accounts.csv", "id,name", |person, side, _| {
        let format_word = |index: usize| {
            if side == 0 {
                char::from_u32(0x4e00 + 37 * index as u32).unwrap().into()
            } else {
                generate_word(index)
            }
        };
        format!(
            "@{person},{} {}\n",
            format_word(person % 16),
            format_word(16 + person / 16)
        )
    });
    assert!(hits > 0.5, "Hits@1 is {hits}");
}

/// Blocking compares only text, so a city puts each person in a block of eight. The people of a
/// block joined in different months of one year: the source on the last day of the month, and the
/// target a day later. So a true pair shares the year, like every pair of its block, and neither
/// the month nor the day.
#[test]
fn dates_are_compared_as_days_in_any_format() {
    let measure_with_formats = |formats: [&str; 2]| {
        measure_hits("accounts.csv", "id,city,joined", |person, side, _| {
            let block = person / 8;
            let month = 1 + draw_attribute(block, 0, 4) + person % 8;
            let source_date = date(1990 + block as i16, month as i8, 1).last_of_month();
            let join_date = source_date + (side as i64).days();
            format!(
                "@{person},{},{}\n",
                generate_word(block),
                join_date.strftime(formats[side])
            )
        })
    };
    let date_hits = measure_with_formats(["%Y-%m-%d", "%d.%m.%Y"]);
    // Control: these values are not parsed as dates, and fold to the same text as ISO dates.
    let text_hits = measure_with_formats(["%Y_%m_%d"; 2]);
    assert!(
        date_hits > 0.9 && text_hits < 0.45,
        "Hits@1 is {date_hits} with dates, and {text_hits} with the same digits as text"
    );
}

/// As [`measure_hits`], with 30 posts per account. `generate_post(person, side, rng)` returns the
/// text and time columns. Each text gets a prefix that puts the person in a block of twelve.
fn measure_post_hits(generate_post: impl Fn(usize, usize, &mut ChaCha8Rng) -> String) -> f64 {
    measure_hits("posts.csv", "account,text,time", |person, side, rng| {
        let block_word = generate_word(person / 12);
        (0..30)
            .map(|_| {
                format!(
                    "@{person},{block_word} {}\n",
                    generate_post(person, side, rng)
                )
            })
            .collect()
    })
}

#[test]
fn posting_hours_distinguish_people_who_use_the_same_words() {
    let hits = measure_post_hits(|person, _, rng| {
        let hour = draw_attribute(person, rng.random_range(0..3), 24);
        format!("good day,2024-03-25 {hour:02}:10")
    });
    assert!(hits > 0.6, "Hits@1 is {hits}");
}

#[test]
fn punctuation_distinguishes_people_who_use_the_same_words() {
    let hits = measure_post_hits(|person, _, rng| {
        let index = draw_attribute(person, rng.random_range(0..3), 16);
        format!("good {} day,", char::from(b".!?:;()-#*/&~^+="[index]))
    });
    assert!(hits > 0.6, "Hits@1 is {hits}");
}

#[test]
fn activity_periods_distinguish_people_who_post_the_same_text_at_the_same_hour() {
    const FIRST_DATE: Date = date(2015, 1, 1);
    const PERIOD_DAYS: usize = 30;
    /// Between the periods of consecutive people in a block.
    const SPACING_DAYS: usize = 240;
    let measure_with_target_start = |get_target_start: fn(usize) -> usize| {
        measure_post_hits(|person, side, rng| {
            let start_day = [get_source_start, get_target_start][side](person);
            let day = start_day + rng.random_range(0..PERIOD_DAYS);
            format!("good day,{} 12:10", FIRST_DATE + (day as i64).days())
        })
    };
    fn get_source_start(person: usize) -> usize {
        person % 12 * SPACING_DAYS + draw_attribute(person, 0, 60)
    }
    let overlapping_hits = measure_with_target_start(get_source_start);
    // The target's period starts at least 15 days after the source's has ended.
    let adjacent_hits =
        measure_with_target_start(|person| get_source_start(person) + PERIOD_DAYS + 15);
    // Control: the target's period is independent of the source's.
    let control_hits =
        measure_with_target_start(|person| draw_attribute(person, 1, 12 * SPACING_DAYS));
    assert!(
        overlapping_hits > 0.9 && adjacent_hits > 0.9 && control_hits < 0.35,
        "Hits@1 is {overlapping_hits} with overlapping periods, {adjacent_hits} with adjacent \
         ones, and {control_hits} with independent ones"
    );
}

#[test]
fn edge_weights_distinguish_people_who_have_the_same_neighbors() {
    let measure_with_weights = |is_weighted: bool| {
        measure_hits("edges.csv", "source,target,weight", |person, side, _| {
            let get_weight = |hub: usize| {
                if is_weighted {
                    (1 + draw_attribute(person, hub, 3)) * [1, 10][side]
                } else {
                    1
                }
            };
            (0..16)
                .map(|hub| format!("@{person},@{hub},{}\n", get_weight(hub)))
                .collect()
        })
    };
    let [weighted_hits, unweighted_hits] = [true, false].map(measure_with_weights);
    assert!(
        weighted_hits > 0.6 && unweighted_hits < 0.2,
        "Hits@1 is {weighted_hits} with weights, and {unweighted_hits} without"
    );
}
