//! The targets with the most similar text for each source, through inverted indexes.

use bytemuck::{Pod, Zeroable};

use crate::comparison::{ComparisonSet, EvidenceKind};
use crate::index::{ScoreAccumulator, TfIdfIndex, select_top_k};
use crate::network::{Account, Source, Target};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The candidates of one source, divided among the indexes.
const CANDIDATES_PER_SOURCE: usize = 32;
/// Posts rank a match less precisely than a profile does, and equal values do not rank it at all. So
/// a small case divides this many candidates of one index among its sources.
const TOTAL_CANDIDATE_COUNT: usize = 200_000;
/// The postings that are read for one source in one index, those of the rarest terms first. A source
/// with many terms gets more.
const MIN_POSTINGS_BUDGET: usize = 2000;
const POSTINGS_PER_TERM: usize = 24;
/// As in cross-domain similarity local scaling (CSLS).
const HUBNESS_WEIGHT: f32 = 0.5;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Posting {
    target: Target,
    weight: f32,
}

/// An index, and the number of candidates that it gives each source.
#[derive(Clone, Copy)]
pub struct BlockingIndex<'a> {
    pub terms: &'a TfIdfIndex,
    pub candidate_count: usize,
}

pub fn list_blocking_indexes(comparisons: &ComparisonSet) -> Vec<BlockingIndex<'_>> {
    let categories = comparisons.iter().filter_map(|c| c.get_term_category());
    let categories = Vec::from_iter(categories.filter(|category| category.is_blocking));
    let share = CANDIDATES_PER_SOURCE / categories.len().clamp(2, 4);
    Vec::from_iter(categories.iter().map(|category| {
        let post_share = TOTAL_CANDIDATE_COUNT / category.terms.sources.row_count();
        BlockingIndex {
            terms: category.terms,
            candidate_count: match category.kind {
                EvidenceKind::Content => post_share.clamp(share, 2 * share),
                _ => share,
            },
        }
    }))
}

/// For each source that satisfies `predicate`, a sorted list of the most similar of `targets`.
pub fn find_text_candidates(
    indexes: &[BlockingIndex],
    source_count: usize,
    predicate: impl Fn(Source) -> bool + Sync,
    targets: &[Target],
    progress: &Progress,
) -> Result<RaggedArray<Target>> {
    let search = |&index| search_index(index, &predicate, targets, progress);
    let results = indexes.iter().map(search).collect::<Result<Vec<_>>>()?;
    merge_candidates(&results, source_count, progress)
}

/// For each source, the sorted union of its rows in `results`.
pub fn merge_candidates(
    results: &[RaggedArray<Target>],
    source_count: usize,
    progress: &Progress,
) -> Result<RaggedArray<Target>> {
    let merge_results = |_: &mut (), row, candidates: &mut Vec<Target>| {
        candidates.extend(results.iter().flat_map(|result| result.row(row)));
        candidates.sort_unstable();
        candidates.dedup();
        Ok(())
    };
    RaggedArray::build(source_count, progress, || (), merge_results)
}

/// Each target with the sum of its cosines in `indexes`, in descending order.
pub fn rank_by_text_similarity(
    indexes: &[BlockingIndex],
    source: Source,
    targets: &[Target],
    dense_buffer: &mut Vec<f32>,
) -> Vec<(f32, Target)> {
    let mut ranked = Vec::from_iter(targets.iter().map(|&target| (0f32, target)));
    for index in indexes {
        let cosines = index.terms.compute_cosines(source, targets, dense_buffer);
        for ((sum, _), cosine) in ranked.iter_mut().zip(cosines) {
            // `max` turns the NaN of missing text into 0.
            *sum += cosine.max(0.0);
        }
    }
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked
}

fn search_index(
    BlockingIndex {
        terms: index,
        candidate_count: k,
    }: BlockingIndex,
    predicate: &(impl Fn(Source) -> bool + Sync),
    targets: &[Target],
    progress: &Progress,
) -> Result<RaggedArray<Target>> {
    let postings = progress
        .take_until_cancelled(targets.iter())
        .flat_map(|&target| {
            index.targets.row(target.index()).iter().map(move |term| {
                let weight = term.weight();
                (term.id(), Posting { target, weight })
            })
        });
    let inverted_index = RaggedArray::from_entries(index.vocabulary_size(), postings);
    let shortlists = RaggedArray::build(
        index.sources.row_count(),
        progress,
        || {
            (
                ScoreAccumulator::new(index.targets.row_count()),
                Vec::new(),
                Vec::new(),
            )
        },
        |(accumulator, dense_buffer, lists), row, candidates| {
            let source = Source::from_index(row);
            if !predicate(source) {
                return Ok(());
            }
            let terms = index.sources.row(row).iter();
            lists.extend(terms.map(|term| (inverted_index.row(term.id()), term.weight())));
            lists.sort_by_key(|(postings, _)| postings.len());
            let mut budget = MIN_POSTINGS_BUDGET.max(POSTINGS_PER_TERM * lists.len());
            for (postings, _) in lists.iter_mut() {
                *postings = &postings[..postings.len().min(budget)];
                budget -= postings.len();
            }
            // These scores omit the frequent terms, so a longer list is rescored exactly.
            let decode = |posting: Posting| (posting.target, posting.weight);
            let shortlist = accumulator.select_top_k(lists, decode, |_| 1.0, 3 * k);
            lists.clear();
            let cosines = index.compute_cosines(source, &shortlist, dense_buffer);
            let pairs = shortlist.into_iter().zip(cosines);
            candidates.extend(pairs.map(|(target, weight)| Posting { target, weight }));
            Ok(())
        },
    )?;
    let hubnesses = measure_hubnesses(&shortlists, index.targets.row_count());
    let select_targets = |_: &mut (), row, candidates: &mut Vec<Target>| {
        // Adding 1 keeps the scores positive.
        let scores = shortlists
            .row(row)
            .iter()
            .map(|&Posting { target, weight }| {
                (
                    1.0 + weight - HUBNESS_WEIGHT * hubnesses[target.index()],
                    target,
                )
            });
        let cosines = shortlists.row(row).iter().map(|posting| posting.weight);
        let best_cosine = cosines.clone().fold(0.0, f32::max);
        let tie_count = cosines.filter(|&cosine| cosine == best_cosine).count();
        let max_count = TOTAL_CANDIDATE_COUNT / shortlists.row_count();
        candidates.extend(select_top_k(scores, tie_count.min(max_count).max(k)));
        Ok(())
    };
    RaggedArray::build(shortlists.row_count(), progress, || (), select_targets)
}

/// For each target, the mean of its three highest cosines in `shortlists`. A hub, such as an account
/// that writes about everything, is similar to many sources and would crowd out their matches.
fn measure_hubnesses(shortlists: &RaggedArray<Posting>, target_count: usize) -> Vec<f32> {
    let mut top_cosines = vec![[0f32; 3]; target_count];
    for &Posting { target, mut weight } in shortlists.items() {
        for cosine in &mut top_cosines[target.index()] {
            (*cosine, weight) = (cosine.max(weight), cosine.min(weight));
        }
    }
    Vec::from_iter(
        top_cosines
            .iter()
            .map(|top| top.iter().sum::<f32>() / top.len() as f32),
    )
}
