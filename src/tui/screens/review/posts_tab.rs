//! The activity and the posts of both accounts side by side, with their shared rare words highlighted.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::Review;
use crate::output::explanations::format_activity;
use crate::review::{Explanation, Highlighter};
use crate::tui::widgets::style::ACCENT_COLOR;
use crate::tui::widgets::text::{fit_text, truncate_text, wrap_text};
use crate::util::text::format_count;

/// A post is truncated to this many columns before it is wrapped.
const MAX_POST_WIDTH: usize = 2000;

pub fn build_lines(review: &Review, explanation: &Explanation, width: usize) -> Vec<Line<'static>> {
    let networks = review.case.networks();
    let column_width = (width - 3) / 2;
    let highlighter = Highlighter::new(&explanation.rare_words);
    let names = [
        networks.source.format_short_name(explanation.source),
        networks.target.format_short_name(explanation.target),
    ];
    let [source_rows, target_rows] = [0, 1].map(|side| {
        let posts = &review.posts[side];
        let total_count = explanation.post_counts[side];
        let mut count = format_count(total_count, "post");
        if posts.len() < total_count {
            count = format!("{} of {count}", posts.len());
        }
        let title = fit_text(&format!("{}: {count}", names[side]), column_width);
        let mut rows = vec![vec![title.fg(ACCENT_COLOR).bold()]];
        for [label, bars] in format_activity(&explanation.activity, side, column_width) {
            rows.push(vec![fit_text(&label, column_width).dim()]);
            rows.push(vec![fit_text(&bars, column_width).into()]);
        }
        for post in posts {
            rows.extend(build_post_rows(post, &highlighter, column_width));
        }
        rows
    });
    let get_row = |rows: &[Vec<Span<'static>>], index: usize| {
        rows.get(index)
            .cloned()
            .unwrap_or_else(|| vec![" ".repeat(column_width).into()])
    };
    (0..source_rows.len().max(target_rows.len()))
        .map(|index| {
            let separator = vec![" │ ".dim()];
            Line::from(
                [
                    get_row(&source_rows, index),
                    separator,
                    get_row(&target_rows, index),
                ]
                .concat(),
            )
        })
        .collect()
}

/// Wraps `post` into rows of exactly `width` columns. The first row has a bullet.
fn build_post_rows(post: &str, highlighter: &Highlighter, width: usize) -> Vec<Vec<Span<'static>>> {
    let text_width = width - 2;
    let lines = wrap_text(&truncate_text(post, MAX_POST_WIDTH), text_width);
    let build_row = |(index, line): (usize, &String)| {
        let mut spans = vec![if index == 0 { "· " } else { "  " }.dim()];
        let line = fit_text(line, text_width);
        for (segment, is_rare_word) in highlighter.highlight_words(&line) {
            let span = Span::from(segment.to_owned());
            spans.push(if is_rare_word {
                span.green().bold().underlined()
            } else {
                span
            });
        }
        spans
    };
    lines.iter().enumerate().map(build_row).collect()
}
