//! Diffusion embeddings. Each link gets a random sign vector, which is diffused over both graphs.
//! Accounts at similar distances from the same links get similar embeddings.

use bytemuck::{Pod, Zeroable};
use multiversion::multiversion;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{SoftLink, SoftMatching};
use crate::network::{Account, Graph, Networks, Target};
use crate::util::arrays::{Array, prefetch};
use crate::util::error::Result;
use crate::util::progress::Progress;

const WIDTH: usize = 128;
/// The norm of a [`UnitEmbedding`], at which every coordinate fits an `i8`.
const SCALE: f32 = 127.0;
/// More vectors than this do not fit the CPU cache, and are prefetched.
const MAX_CACHED_VECTORS: usize = 30_000;

type Vector = [f32; WIDTH];
/// A vector in bfloat16, since diffusion is bound by memory bandwidth.
type PackedVector = [u32; WIDTH / 2];
type SignBits = [u32; WIDTH / 32];
pub type UnitEmbedding = [i8; WIDTH];

/// One hop is omitted, because the neighbor comparison counts it exactly.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct NodeEmbedding {
    pub two_hops: UnitEmbedding,
    pub three_hops: UnitEmbedding,
    reached_flag: u8,
}

impl NodeEmbedding {
    /// Whether any link is two or three hops away.
    pub fn is_reached(&self) -> bool {
        self.reached_flag != 0
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct DiffusionEmbeddings {
    pub sources: Array<NodeEmbedding>,
    pub targets: Array<NodeEmbedding>,
}

impl DiffusionEmbeddings {
    pub fn compute(
        networks: &Networks,
        matching: &SoftMatching,
        seed: u64,
        progress: &Progress,
    ) -> Result<Self> {
        let Networks { source, target, .. } = networks;
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let draw_signs = |_| std::array::from_fn(|_| rng.next_u32());
        let signs: Vec<SignBits> = target.iter_rows().map(draw_signs).collect();
        let initialize = |row_count: usize, get_row: fn(usize, Target) -> usize| {
            let mut vectors = vec![[0; WIDTH / 2]; row_count];
            for (source_row, link) in progress.take_until_cancelled(matching.links().iter_entries())
            {
                let vector = &mut vectors[get_row(source_row, link.target)];
                add_signs(vector, signs[link.target.index()], get_link_weight(&link));
            }
            vectors
        };
        let initialize_sources = || initialize(source.row_count(), |source_row, _| source_row);
        let sources = diffuse_vectors(&source.graph, initialize_sources, progress)?;
        let initialize_targets = || initialize(target.row_count(), |_, target| target.index());
        let targets = diffuse_vectors(&target.graph, initialize_targets, progress)?;
        Ok(Self { sources, targets })
    }

    /// The sum of the weights with which the links of `matching` are diffused.
    pub fn sum_link_weights(matching: &SoftMatching) -> f32 {
        let weights = matching.links().items().iter().map(get_link_weight);
        weights.map(f64::from).sum::<f64>() as f32
    }

    pub fn prefetch_target(&self, target: Target) {
        let embedding = self.targets.get(target.index()..=target.index());
        prefetch(embedding.unwrap_or_default());
    }
}

/// Squaring reduces the noise from improbable links.
fn get_link_weight(link: &SoftLink) -> f32 {
    link.probability.powi(2)
}

fn diffuse_vectors<A: Account>(
    graph: &Graph<A>,
    initialize: impl Fn() -> Vec<PackedVector>,
    progress: &Progress,
) -> Result<Array<NodeEmbedding>> {
    let mut vectors = initialize();
    let get_neighbors = |row: usize| graph.neighbors(A::from_index(row));
    let degrees = (0..graph.row_count()).map(|row| get_neighbors(row).len() as f32);
    let normalizers = Vec::from_iter(degrees.map(|degree| (1.0 + degree).sqrt().recip()));
    // One hop takes seconds in a large network, so a cancelled one skips the remaining rows.
    let propagate = |row: usize, vectors: &[PackedVector]| {
        let neighbors = progress.check_cancelled().map(|()| get_neighbors(row));
        let neighbors = neighbors.unwrap_or_default();
        sum_neighbor_vectors(neighbors, vectors, &normalizers, normalizers[row])
    };
    let rows = || (0..graph.row_count()).into_par_iter();
    let one_hop: Vec<PackedVector> = rows().map(|row| pack(&propagate(row, &vectors))).collect();
    progress.check_cancelled()?;
    vectors
        .par_iter_mut()
        .enumerate()
        .for_each(|(row, vector)| {
            // An account's own vector returns after two hops, and would support its own prediction.
            let neighbors = get_neighbors(row).iter();
            let paths = neighbors.map(|neighbor| normalizers[neighbor.index()].powi(2));
            let return_weight = normalizers[row].powi(2) * paths.sum::<f32>();
            *vector = subtract_scaled(propagate(row, &one_hop), vector, return_weight);
        });
    drop(one_hop);
    progress.check_cancelled()?;
    let own_vectors = initialize();
    let embeddings = rows().map(|row| {
        let two_hops = quantize(&unpack(&vectors[row]));
        // It also returns around each triangle.
        let three_hops = quantize(&remove_component(
            propagate(row, &vectors),
            &own_vectors[row],
        ));
        NodeEmbedding {
            two_hops,
            three_hops,
            reached_flag: u8::from([two_hops, three_hops] != [[0; WIDTH]; 2]),
        }
    });
    let embeddings: Vec<NodeEmbedding> = embeddings.collect();
    progress.check_cancelled().map(|()| embeddings.into())
}

#[inline(always)]
fn pack(vector: &Vector) -> PackedVector {
    let round = |lane: usize| vector[lane].to_bits().wrapping_add(0x8000) >> 16;
    let mut packed = [0; WIDTH / 2];
    for (lane, pair) in packed.iter_mut().enumerate() {
        *pair = round(lane) | round(WIDTH / 2 + lane) << 16;
    }
    packed
}

#[inline(always)]
fn unpack(packed: &PackedVector) -> Vector {
    let mut vector = [0.0; WIDTH];
    add_packed(&mut vector, packed, 1.0);
    vector
}

#[inline(always)]
fn add_packed(sum: &mut Vector, packed: &PackedVector, weight: f32) {
    for (lane, pair) in packed.iter().enumerate() {
        sum[lane] += weight * f32::from_bits(pair << 16);
        sum[WIDTH / 2 + lane] += weight * f32::from_bits(pair & 0xffff_0000);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn add_signs(packed: &mut PackedVector, signs: SignBits, weight: f32) {
    let mut vector = unpack(packed);
    for (lanes, word) in vector.as_chunks_mut::<32>().0.iter_mut().zip(signs) {
        for (bit, lane) in lanes.iter_mut().enumerate() {
            *lane += f32::from_bits(weight.to_bits() | (word >> bit) << 31);
        }
    }
    *packed = pack(&vector);
}

/// `vector - factor * subtrahend`, or zeros if only rounding error remains.
#[multiversion(targets("x86_64+avx2"))]
fn subtract_scaled(mut vector: Vector, subtrahend: &PackedVector, factor: f32) -> PackedVector {
    const MAX_RELATIVE_ERROR: f32 = 0.02;
    let initial_norm = compute_norm(&vector);
    add_packed(&mut vector, subtrahend, -factor);
    match compute_norm(&vector) > MAX_RELATIVE_ERROR * initial_norm {
        true => pack(&vector),
        false => [0; WIDTH / 2],
    }
}

/// The part of `vector` that is orthogonal to `direction`.
#[multiversion(targets("x86_64+avx2"))]
fn remove_component(vector: Vector, direction: &PackedVector) -> Vector {
    let unpacked = unpack(direction);
    let factor = compute_dot_product(&vector, &unpacked)
        / (compute_dot_product(&unpacked, &unpacked) + 1e-12);
    unpack(&subtract_scaled(vector, direction, factor))
}

#[inline(always)]
fn compute_norm(vector: &Vector) -> f32 {
    compute_dot_product(vector, vector).sqrt()
}

#[inline(always)]
fn compute_dot_product(left: &Vector, right: &Vector) -> f32 {
    let mut sums = [0f32; 16];
    for (left, right) in left
        .as_chunks::<16>()
        .0
        .iter()
        .zip(right.as_chunks::<16>().0)
    {
        for lane in 0..16 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum()
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn sum_neighbor_vectors<A: Account>(
    neighbors: &[A],
    vectors: &[PackedVector],
    normalizers: &[f32],
    factor: f32,
) -> Vector {
    const PREFETCH_DISTANCE: usize = 3;
    let mut sum = [0.0; WIDTH];
    for (index, neighbor) in neighbors.iter().enumerate() {
        if vectors.len() > MAX_CACHED_VECTORS
            && let Some(upcoming) = neighbors.get(index + PREFETCH_DISTANCE)
        {
            prefetch(&vectors[upcoming.index()]);
        }
        let weight = factor * normalizers[neighbor.index()];
        add_packed(&mut sum, &vectors[neighbor.index()], weight);
    }
    sum
}

#[multiversion(targets("x86_64+avx2"))]
fn quantize(vector: &Vector) -> UnitEmbedding {
    // Adding 1.5 * 2^23 rounds a small float to an integer, which is left in the low bits.
    const ROUNDING_BIAS: f32 = 12_582_912.0;
    // A vector with a smaller norm is far from every link, and is not scaled up to unit length.
    const MIN_NORM: f32 = 1e-4;
    let factor = SCALE / compute_norm(vector).max(MIN_NORM);
    let mut embedding = [0; WIDTH];
    for lane in 0..WIDTH {
        embedding[lane] = (vector[lane] * factor + ROUNDING_BIAS).to_bits() as i8;
    }
    embedding
}

#[multiversion(targets("x86_64+avx512bw", "x86_64+avx2"))]
pub fn compute_embedding_cosines<'a, I: Iterator<Item = &'a UnitEmbedding>>(
    embedding: &UnitEmbedding,
    others: I,
) -> Vec<f32> {
    let mut cosines = Vec::with_capacity(others.size_hint().0);
    for other in others {
        // The dot product of two vectors of norm 127 fits 16 bits.
        let mut dot = 0i16;
        for lane in 0..WIDTH {
            dot = dot.wrapping_add(i16::from(embedding[lane]) * i16::from(other[lane]));
        }
        cosines.push(f32::from(dot) / (SCALE * SCALE));
    }
    cosines
}
