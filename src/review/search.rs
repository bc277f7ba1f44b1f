//! Fuzzy search for an account by id, handle or name.

use std::cmp::Reverse;

use fuzzy_matcher::FuzzyMatcher;
use fuzzy_matcher::skim::SkimMatcherV2;
use rayon::prelude::*;

use crate::index::TopK;
use crate::network::{Account, Network, compute_letter_mask, normalize_search_text};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The fuzzy matcher scores only this many accounts, which [`estimate_score`] selects.
const MAX_SHORTLIST_ACCOUNTS: usize = 2000;
const ACCOUNTS_PER_BLOCK: usize = 1 << 18;
/// The cost of skipping text between two letters of a query word, in bytes of text length.
const GAP_PENALTY: usize = 8;

/// The best `max_results` matches, an exact one first. A name also matches its Latin transliteration.
pub fn search_accounts<A: Account>(
    network: &Network<A>,
    query: &str,
    max_results: usize,
    progress: &Progress,
) -> Result<Vec<A>> {
    let search_index = network.search_index();
    let query = query.trim();
    let normalized_query = normalize_search_text(query);
    // Words are matched separately, so their order does not matter.
    let words = Vec::from_iter(normalized_query.split_whitespace());
    let letter_mask = compute_letter_mask(&normalized_query);
    let find_account_texts =
        |account: A| search_index.find_texts(account.index()..account.index() + 1, letter_mask);
    let search_block = |start: usize| {
        progress.check_cancelled()?;
        let end = network.row_count().min(start + ACCOUNTS_PER_BLOCK);
        Ok(select_shortlist(
            search_index.find_texts(start..end, letter_mask),
            &words,
        ))
    };
    let block_shortlists: Vec<Vec<A>> = (0..network.row_count())
        .into_par_iter()
        .step_by(ACCOUNTS_PER_BLOCK)
        .map(search_block)
        .collect::<Result<_>>()?;
    let texts = block_shortlists
        .into_iter()
        .flatten()
        .flat_map(find_account_texts);
    let mut shortlist: Vec<A> = select_shortlist(texts, &words);
    let exact_match = network.find_account(query).ok();
    shortlist.extend(exact_match.filter(|account| !shortlist.contains(account)));

    let matcher = SkimMatcherV2::default().ignore_case();
    let score_account = |account: A| {
        let scores = find_account_texts(account).filter_map(|(_, text)| {
            let text = str::from_utf8(text).ok()?;
            let fuzzy_score = words
                .iter()
                .map(|word| matcher.fuzzy_match(text, word))
                .sum::<Option<i64>>()?;
            Some((
                network.id(account) == query,
                text == normalized_query,
                fuzzy_score,
                Reverse(text.len()),
            ))
        });
        scores.max().map(|score| (Reverse(score), account))
    };
    let mut matches: Vec<_> = shortlist
        .into_par_iter()
        .filter_map(score_account)
        .collect();
    matches.sort_unstable();
    matches.truncate(max_results);
    Ok(matches.into_iter().map(|(_, account)| account).collect())
}

/// The distinct accounts of the texts with the highest estimated scores.
fn select_shortlist<'a, A: Account>(
    texts: impl Iterator<Item = (usize, &'a [u8])>,
    words: &[&str],
) -> Vec<A> {
    let mut top_accounts = TopK::new(MAX_SHORTLIST_ACCOUNTS);
    let mut threshold = 0.0;
    for (account_index, text) in texts {
        // The score without any word is an upper bound that depends only on the text's length.
        if estimate_score(text, &[]) > Some(threshold)
            && let Some(score) = estimate_score(text, words)
            && score > threshold
        {
            threshold = top_accounts.insert(score, A::from_index(account_index));
        }
    }
    let mut accounts = top_accounts.finish();
    accounts.sort_unstable();
    accounts.dedup();
    accounts
}

/// `None` unless each word is a subsequence of `text`. Shorter texts and fewer gaps score higher.
fn estimate_score(text: &[u8], words: &[&str]) -> Option<f32> {
    let mut cost = text.len() + 1;
    for word in words {
        let mut offset = 0;
        for letter in word.bytes() {
            let gap = text[offset..].iter().position(|&byte| byte == letter)?;
            offset += gap + 1;
            cost += GAP_PENALTY * usize::from(gap > 0);
        }
    }
    Some(1.0 / cost as f32)
}
