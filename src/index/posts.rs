//! Parallel passes over the posts of both networks.

use rayon::prelude::*;

use super::{PostTermKind, TokenCount, count_tokens, hash_token};
use crate::network::{Networks, Post, Posts};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// An account is described by an evenly spaced sample of this many posts.
const MAX_SAMPLED_POSTS: usize = 200;

pub fn sample_posts<'a, 'p>(posts: &'a [Post<'p>]) -> impl Iterator<Item = &'a Post<'p>> {
    posts
        .iter()
        .step_by(posts.len().div_ceil(MAX_SAMPLED_POSTS).max(1))
}

/// Applies `summarize` to each account's posts. Returns the sources' results, then the targets'.
pub fn map_posts<T: Send>(
    networks: &Networks,
    progress: &Progress,
    summarize: impl Fn(&[Post]) -> T + Sync,
) -> Result<[Vec<T>; 2]> {
    map_networks(networks, |row_count, posts| {
        let rows = (0..row_count).into_par_iter().with_min_len(256);
        rows.map_init(
            || posts.create_reader(),
            |reader, row| {
                progress.check_cancelled()?;
                Ok(summarize(&reader.read_posts(row)?))
            },
        )
        .collect()
    })
}

fn map_networks<T>(
    Networks { source, target, .. }: &Networks,
    map: impl Fn(usize, &Posts) -> Result<T>,
) -> Result<[T; 2]> {
    Ok([
        map(source.row_count(), &source.posts)?,
        map(target.row_count(), &target.posts)?,
    ])
}

/// The word counts of each source, and of each target.
pub fn count_words(
    networks: &Networks,
    progress: &Progress,
) -> Result<[RaggedArray<TokenCount>; 2]> {
    map_networks(networks, |row_count, posts| {
        count_tokens(
            row_count,
            progress,
            || posts.create_reader(),
            |reader, row, tokens| {
                for post in reader.read_posts(row)? {
                    PostTermKind::Words.for_each_term(&post, |word| tokens.push(hash_token(word)));
                }
                Ok(())
            },
        )
    })
}

/// The terms of each source, and of each target. An account's counts are the sum of its posts'
/// normalized vectors, so one long post does not outweigh many short ones.
pub fn count_post_terms(
    networks: &Networks,
    kind: PostTermKind,
    progress: &Progress,
) -> Result<[RaggedArray<TokenCount>; 2]> {
    map_networks(networks, |row_count, posts| {
        RaggedArray::build(
            row_count,
            progress,
            || (posts.create_reader(), Vec::<u64>::new(), Vec::new()),
            |(reader, entries, post_weights), row, counts| {
                // An entry has a token above the index of its post.
                entries.clear();
                post_weights.clear();
                for (index, post) in (0..).zip(sample_posts(&reader.read_posts(row)?)) {
                    let start = entries.len();
                    kind.for_each_term(post, |term| {
                        entries.push(hash_token(term) << u16::BITS | index);
                    });
                    post_weights.push(((entries.len() - start) as f32).sqrt().recip());
                }
                entries.sort_unstable();
                let weigh = |run: &[u64]| {
                    (run.len() as f32).sqrt() * post_weights[usize::from(run[0] as u16)]
                };
                let terms = entries.chunk_by(|a, b| a >> u16::BITS == b >> u16::BITS);
                counts.extend(terms.map(|term| {
                    let count = term.chunk_by(u64::eq).map(weigh).sum();
                    TokenCount::new(term[0] >> u16::BITS, count)
                }));
                Ok(())
            },
        )
    })
}

/// The distinct terms that [`count_post_terms`] counts for one account, sorted.
pub fn list_distinct_terms(posts: &Posts, row: usize, kind: PostTermKind) -> Result<Vec<String>> {
    let mut terms = Vec::new();
    for post in sample_posts(&posts.create_reader().read_posts(row)?) {
        kind.for_each_term(post, |term| terms.push(term.to_owned()));
    }
    terms.sort_unstable();
    terms.dedup();
    Ok(terms)
}
