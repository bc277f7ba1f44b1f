//! Mutual best text matches that are far more frequent than chance: a start without anchors.
//!
//! Chance is measured by the same search within one network, whose accounts are different
//! people. Two unrelated networks therefore give no seed links, however many names they share.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::text_search::{BlockingIndex, find_text_candidates, rank_by_text_similarity};
use crate::network::{Account, Source, Target};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// The cost of an expected false link, against a gain of 1 for each link.
const FALSE_LINK_COST: f32 = 4.0;
/// The number of links must exceed chance by this many standard deviations.
const MIN_Z_SCORE: f32 = 4.0;
/// Below this expected count, a normal approximation would make one or two links significant.
const MIN_VARIANCE: f32 = 0.3;
/// Up to this many sources, the significance test has too little power. The half of the mutual best
/// matches with the largest margins are then seed links regardless.
const MAX_SHORT_LIST_LENGTH: usize = 200;
/// A short list of sources needs more decoys than it has sources.
const MIN_DECOY_COUNT: usize = 2000;

pub struct SeedLinks {
    /// In descending order of margin.
    pub links: Vec<(Source, Target)>,
    /// Whether text was compared, and the networks are no more similar than unrelated ones could be.
    /// Only a short list then has links.
    pub is_chance_level: bool,
}

struct MutualBest {
    /// Its similarity minus the second best of either account.
    margin: f32,
    source: Source,
    target: Target,
}

/// `posts` has the sorted hashes of each account's posts, or is empty if posts are not compared.
pub fn find_seed_links(
    indexes: &[BlockingIndex],
    posts: &[Vec<Vec<u64>>; 2],
    text_candidates: &RaggedArray<Target>,
    progress: &Progress,
) -> Result<SeedLinks> {
    let Some(first_index) = indexes.first() else {
        return Ok(SeedLinks {
            links: Vec::new(),
            is_chance_level: false,
        });
    };
    let source_count = text_candidates.row_count();
    let pairs = find_mutual_best(indexes, text_candidates, source_count, |_, _| true);

    // A much smaller source network would have too few non-matches to compare with.
    let target_count = first_index.terms.targets.row_count();
    let side = usize::from(target_count > 2 * source_count);
    let targets = &Vec::from_iter((0..[source_count, target_count][side]).map(Target::from_index));
    let step = targets.len() / source_count.max(MIN_DECOY_COUNT);
    let decoys = Vec::from_iter(targets.iter().copied().step_by(step.max(1)));
    let self_joins = Vec::from_iter(
        indexes
            .iter()
            .map(|index| index.terms.to_self_join(side, &decoys)),
    );
    let self_joins = Vec::from_iter(
        self_joins
            .iter()
            .zip(indexes)
            .map(|(terms, &index)| BlockingIndex { terms, ..index }),
    );
    let candidates = find_text_candidates(&self_joins, decoys.len(), |_| true, targets, progress)?;
    // Co-authors share whole posts. Unless the other network has such a post too, that is no
    // similarity that chance could produce between the networks.
    let other_posts = HashSet::<&u64>::from_iter(posts[1 - side].iter().flatten());
    let are_coauthors = |account: Target, other: Target| {
        let [hashes, other_hashes] =
            [account, other].map(|a| posts[side].get(a.index()).map_or(&[][..], Vec::as_slice));
        hashes
            .iter()
            .any(|hash| other_hashes.binary_search(hash).is_ok() && !other_posts.contains(hash))
    };
    let is_other = |decoy: Source, target| {
        decoys[decoy.index()] != target && !are_coauthors(decoys[decoy.index()], target)
    };
    let decoy_pairs = find_mutual_best(&self_joins, &candidates, source_count, is_other);
    let pair_count = source_count as f32 * target_count.max(targets.len()) as f32;
    let size_ratio = pair_count / (decoys.len() as f32 * targets.len() as f32);

    let estimate_false_count = |count: usize| {
        let min_margin = pairs[count - 1].margin;
        decoy_pairs.partition_point(|pair| pair.margin >= min_margin) as f32 * size_ratio
    };
    let is_significant = |&count: &usize| {
        let false_count = estimate_false_count(count);
        // The variance of the false count, with one more decoy, plus that of its estimate. A decoy
        // pair can be counted from both ends.
        let variance = (false_count + size_ratio).max(MIN_VARIANCE) * (1.0 + 2.0 * size_ratio);
        // In a tiny case no count is significant, so most sources must have a pair.
        count as f32 - false_count >= MIN_Z_SCORE * variance.sqrt()
            || (false_count == 0.0 && 2 * count > source_count)
    };
    let compute_gain = |count| count as f32 - FALSE_LINK_COST * estimate_false_count(count);
    let counts = (1..=pairs.len()).filter(is_significant);
    let count = counts.max_by(|&a, &b| compute_gain(a).total_cmp(&compute_gain(b)));
    let is_short_list = side == 1 && source_count <= MAX_SHORT_LIST_LENGTH;
    let min_count = if is_short_list { pairs.len() / 2 } else { 0 };
    let seeds = pairs[..count.unwrap_or(0).max(min_count)].iter();
    Ok(SeedLinks {
        links: seeds.map(|pair| (pair.source, pair.target)).collect(),
        is_chance_level: count.is_none(),
    })
}

/// Among the candidate pairs that satisfy `predicate`, in descending order of margin. Only the sources
/// of one group of `group_size` compete for a target.
fn find_mutual_best(
    indexes: &[BlockingIndex],
    candidates: &RaggedArray<Target>,
    group_size: usize,
    predicate: impl Fn(Source, Target) -> bool + Sync,
) -> Vec<MutualBest> {
    let rank_row = |dense_buffer: &mut Vec<f32>, row: usize| {
        let source = Source::from_index(row);
        let targets = candidates.row(row).iter().copied();
        let targets = Vec::from_iter(targets.filter(|&target| predicate(source, target)));
        rank_by_text_similarity(indexes, source, &targets, dense_buffer)
    };
    let rows = (0..candidates.row_count())
        .into_par_iter()
        .with_min_len(256);
    let rankings: Vec<_> = rows.map_init(Vec::new, rank_row).collect();
    let mut target_top_two = HashMap::<_, [f32; 2]>::default();
    for (row, ranking) in rankings.iter().enumerate() {
        if let Some(&(_, target)) = ranking.first() {
            target_top_two.insert((row / group_size, target), [0.0; 2]);
        }
    }
    for (row, ranking) in rankings.iter().enumerate() {
        for &(similarity, target) in ranking {
            if let Some([best, second]) = target_top_two.get_mut(&(row / group_size, target)) {
                *second = second.max(best.min(similarity));
                *best = best.max(similarity);
            }
        }
    }
    let to_mutual_best = |(row, ranking): (usize, &Vec<(f32, Target)>)| {
        let &(similarity, target) = ranking.first()?;
        let source_second = ranking.get(1).map_or(0.0, |&(second, _)| second);
        let margin = similarity - source_second.max(target_top_two[&(row / group_size, target)][1]);
        let source = Source::from_index(row);
        (margin > 0.0).then_some(MutualBest {
            margin,
            source,
            target,
        })
    };
    let mut pairs = Vec::from_iter(rankings.iter().enumerate().filter_map(to_mutual_best));
    pairs.sort_by(|a, b| b.margin.total_cmp(&a.margin));
    pairs
}
