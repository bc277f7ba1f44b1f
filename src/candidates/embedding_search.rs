//! Approximate nearest neighbors among the diffusion embeddings, by an inverted file index: targets
//! are assigned to the cell of their nearest pivot, and a source reads only its nearest cells.

use rayon::prelude::*;

use crate::index::select_top_k;
use crate::matching::{
    DiffusionEmbeddings, SoftMatching, UnitEmbedding, compute_embedding_cosines,
};
use crate::network::{Account, Source, Target};
use crate::util::arrays::RaggedArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

const CANDIDATE_COUNT: usize = 12;
/// Rounding the stride can give up to twice as many cells, which [`CELL_MASK`] must hold.
const MAX_CELL_COUNT: usize = 256;
const CELL_MASK: u32 = 0x3ff;
/// A source reads cells until it has scored this many targets, and at most twice as many of one.
const MIN_SCORED_TARGETS: usize = 256;

/// For each source that satisfies `predicate`, the nearest targets without a confident link.
pub fn find_nearest_embeddings(
    embeddings: &DiffusionEmbeddings,
    matching: &SoftMatching,
    predicate: impl Fn(Source) -> bool + Sync,
    progress: &Progress,
) -> Result<RaggedArray<Target>> {
    let get_embedding = |target: &Target| &embeddings.targets[target.index()].two_hops;
    let mut targets = matching.list_unmatched_targets();
    targets.retain(|target| embeddings.targets[target.index()].is_reached());
    let stride = targets
        .len()
        .isqrt()
        .max(targets.len() / MAX_CELL_COUNT)
        .max(1);
    let pivots = Vec::from_iter(targets.iter().step_by(stride).map(get_embedding).copied());

    // A key has the cosine with a pivot above the cell index, so the largest is the nearest cell's.
    let compute_cell_keys = |embedding: &UnitEmbedding| -> Vec<u32> {
        let cosines = (0..).zip(compute_embedding_cosines(embedding, pivots.iter()));
        cosines
            .map(|(cell, cosine)| (cosine + 4.0).to_bits() & !CELL_MASK | cell)
            .collect()
    };
    let find_nearest_cell = |keys: &[u32]| {
        let key = keys.iter().copied().max().filter(|&key| key != 0)?;
        Some((key & CELL_MASK) as usize)
    };
    let assignments = targets.par_iter().filter_map(|target| {
        progress.check_cancelled().ok()?;
        Some((
            find_nearest_cell(&compute_cell_keys(get_embedding(target)))?,
            *target,
        ))
    });
    let assignments: Vec<_> = assignments.collect();
    let cells = RaggedArray::from_entries(pivots.len(), assignments.iter().copied());
    // A copy in cell order makes reading a cell sequential.
    let cell_embeddings = Vec::from_iter(cells.items().iter().map(get_embedding).copied());

    let search = |scores: &mut Vec<(f32, Target)>, row: usize, candidates: &mut Vec<Target>| {
        let source = &embeddings.sources[row];
        if !predicate(Source::from_index(row)) || !source.is_reached() {
            return Ok(());
        }
        let mut keys = compute_cell_keys(&source.two_hops);
        while scores.len() < MIN_SCORED_TARGETS
            && let Some(cell) = find_nearest_cell(&keys)
        {
            keys[cell] = 0;
            let members = cell_embeddings[cells.row_range(cell)].iter();
            let members = members.take(2 * MIN_SCORED_TARGETS);
            let cosines = compute_embedding_cosines(&source.two_hops, members);
            scores.extend(cosines.into_iter().zip(cells.row(cell).iter().copied()));
        }
        candidates.extend(select_top_k(scores.drain(..), CANDIDATE_COUNT));
        Ok(())
    };
    RaggedArray::build(embeddings.sources.len(), progress, Vec::new, search)
}
