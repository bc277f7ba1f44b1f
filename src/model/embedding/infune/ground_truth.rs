//! The ground truth similarities that the embeddings must reconstruct (equation 3), and negative
//! sampling from them (equation 12). Accounts are joint indices throughout.

use std::ops::Range;

use rand_chacha::ChaCha8Rng;
use rapidfuzz::distance::levenshtein::{self, BatchComparator};
use rayon::prelude::*;

use super::doc2vec::train_paragraph_vectors;
use crate::comparison::EvidenceKind;
use crate::index::count_words;
use crate::model::neural::{PairBatch, RowMatrix, WeightedSampler, dot};
use crate::model::{Parameter, TrainingTask};
use crate::network::Networks;
use crate::util::arrays::StringArray;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Bounds the memory that a low θ or a large network needs.
const MAX_POSITIVES_PER_ACCOUNT: usize = 200;
/// Longer screen names are truncated, because edit distance takes quadratic time.
const MAX_NAME_BYTES: usize = 64;

/// A ground truth similarity matrix, whose elements are computed on demand.
enum GroundTruth {
    /// The sorted directed edges. The similarity is 1 for an edge, else 0.
    Edges(Vec<[u32; 2]>),
    /// Each account's screen names. The similarity is the highest normalized Levenshtein similarity.
    ScreenNames(Vec<Vec<Vec<u8>>>),
    /// Each account's unit paragraph vector. The similarity is the truncated cosine.
    ParagraphVectors(RowMatrix),
}

impl GroundTruth {
    fn compute_similarity(&self, from: usize, to: usize) -> f32 {
        match self {
            Self::Edges(edges) => f32::from(edges.binary_search(&[from as u32, to as u32]).is_ok()),
            Self::ScreenNames(names) => {
                let similarities = names[from].iter().flat_map(|name| {
                    names[to].iter().map(|other| {
                        levenshtein::normalized_similarity(
                            name.iter().copied(),
                            other.iter().copied(),
                        )
                    })
                });
                similarities.fold(0.0, f64::max) as f32
            }
            Self::ParagraphVectors(vectors) => dot(vectors.row(from), vectors.row(to)).max(0.0),
        }
    }

    /// Returns the similarity of `from` to each account in `columns`.
    fn compute_row(&self, from: usize, columns: Range<usize>) -> Vec<f32> {
        let Self::ScreenNames(names) = self else {
            return Vec::from_iter(columns.map(|to| self.compute_similarity(from, to)));
        };
        let comparators: Vec<_> = names[from]
            .iter()
            .map(|name| BatchComparator::new(name.iter().copied()))
            .collect();
        Vec::from_iter(columns.map(|to| {
            let similarities = comparators.iter().flat_map(|comparator| {
                let others = names[to].iter();
                others.map(|other| comparator.normalized_similarity(other.iter().copied()))
            });
            similarities.fold(0.0, f64::max) as f32
        }))
    }
}

#[derive(Clone, Copy)]
struct PositivePair {
    accounts: [u32; 2],
    sampling_weight: f32,
}

/// Samples training pairs, labeled with their ground truth similarity, for one kind of evidence.
pub struct SimilaritySampler {
    pub kind: EvidenceKind,
    ground_truth: GroundTruth,
    positives: Vec<PositivePair>,
    positive_sampler: WeightedSampler,
    source_row_count: usize,
    /// The noise distribution over the source rows, and the one over the target rows.
    negative_samplers: [WeightedSampler; 2],
}

/// Returns a sampler for each kind of evidence that has a positive pair in `task`.
pub fn build_samplers(task: TrainingTask, rng: &mut ChaCha8Rng) -> Result<Vec<SimilaritySampler>> {
    let TrainingTask {
        networks,
        index,
        progress,
        ..
    } = task;
    let theta = task.settings.get_value(Parameter::Theta);
    let row_counts = [networks.source.row_count(), networks.target.row_count()];
    let build_sampler = |kind, ground_truth| {
        SimilaritySampler::from_inter_network(kind, ground_truth, row_counts, theta, progress)
    };
    let mut samplers = Vec::new();
    let name_columns = index.get_screen_names();
    if !name_columns.is_empty() {
        progress.report_step("comparing screen names", 0.1)?;
        let names = GroundTruth::ScreenNames(collect_screen_names(&name_columns, row_counts));
        samplers.push(build_sampler(EvidenceKind::Profile, names)?);
    }
    if index.uses_kind(EvidenceKind::Content) {
        progress.report_step("training paragraph vectors", 0.12)?;
        let word_counts = count_words(networks, progress)?;
        let documents: Vec<_> = word_counts.iter().flat_map(|side| side.iter()).collect();
        let vectors = train_paragraph_vectors(&documents, rng, progress)?;
        let ground_truth = GroundTruth::ParagraphVectors(vectors);
        samplers.push(build_sampler(EvidenceKind::Content, ground_truth)?);
    }
    if index.uses_kind(EvidenceKind::Structure) {
        samplers.push(SimilaritySampler::from_edges(networks));
    }
    samplers.retain(|sampler| !sampler.positives.is_empty());
    Ok(samplers)
}

/// Returns each account's non-empty values of `columns`, without spaces and truncated.
fn collect_screen_names(
    columns: &[&[StringArray; 2]],
    row_counts: [usize; 2],
) -> Vec<Vec<Vec<u8>>> {
    let normalize_name = |name: &str| {
        let bytes = name.bytes().filter(|&byte| byte != b' ');
        Vec::from_iter(bytes.take(MAX_NAME_BYTES))
    };
    let rows = (0..2).flat_map(|side| (0..row_counts[side]).map(move |row| (side, row)));
    Vec::from_iter(rows.map(|(side, row)| {
        columns
            .iter()
            .map(|column| normalize_name(column[side].get(row)))
            .filter(|name| !name.is_empty())
            .collect()
    }))
}

impl SimilaritySampler {
    /// `degrees` has the sum of each account's column of the ground truth matrix.
    fn new(
        kind: EvidenceKind,
        ground_truth: GroundTruth,
        positives: Vec<PositivePair>,
        degrees: &[f32],
        source_row_count: usize,
    ) -> Self {
        let (source_degrees, target_degrees) = degrees.split_at(source_row_count);
        let sampling_weights = positives.iter().map(|pair| pair.sampling_weight.into());
        Self {
            kind,
            ground_truth,
            positive_sampler: WeightedSampler::from_weights(sampling_weights),
            positives,
            source_row_count,
            negative_samplers: [source_degrees, target_degrees]
                .map(|degrees| WeightedSampler::from_degrees(degrees.iter().copied())),
        }
    }

    /// The intra-network similarity of structure: every directed edge is a positive.
    fn from_edges(networks: &Networks) -> Self {
        let source_row_count = networks.source.row_count();
        let mut edges = networks.source.graph.list_directed_edges();
        for edge in networks.target.graph.list_directed_edges() {
            edges.push(edge.map(|target| target + source_row_count as u32));
        }
        let mut in_degrees = vec![0.0; source_row_count + networks.target.row_count()];
        for &[_, to] in &edges {
            in_degrees[to as usize] += 1.0;
        }
        let positives = Vec::from_iter(edges.iter().map(|&accounts| PositivePair {
            accounts,
            sampling_weight: 1.0,
        }));
        Self::new(
            EvidenceKind::Structure,
            GroundTruth::Edges(edges),
            positives,
            &in_degrees,
            source_row_count,
        )
    }

    /// Compares each account with every account of the other network. Its positives are those from
    /// the `theta`-quantile up.
    fn from_inter_network(
        kind: EvidenceKind,
        ground_truth: GroundTruth,
        [source_row_count, target_row_count]: [usize; 2],
        theta: f64,
        progress: &Progress,
    ) -> Result<Self> {
        let joint_row_count = source_row_count + target_row_count;
        let rows = (0..joint_row_count).into_par_iter().map(|from| {
            progress.check_cancelled()?;
            let columns = if from < source_row_count {
                source_row_count..joint_row_count
            } else {
                0..source_row_count
            };
            let similarities = ground_truth.compute_row(from, columns.clone());
            // The most similar accounts are the most informative, so the weight is 1 / rank.
            let positives = select_above_quantile(&similarities, theta)
                .into_iter()
                .zip(1..)
                .map(|(offset, rank)| PositivePair {
                    accounts: [from as u32, (columns.start + offset) as u32],
                    sampling_weight: 1.0 / rank as f32,
                });
            Ok((Vec::from_iter(positives), similarities.iter().sum::<f32>()))
        });
        let (positives, degrees): (Vec<_>, Vec<_>) = rows.collect::<Result<_>>()?;
        Ok(Self::new(
            kind,
            ground_truth,
            positives.concat(),
            &degrees,
            source_row_count,
        ))
    }

    /// Returns, for each joint index, whether the account is in any positive pair.
    pub fn flag_accounts_with_data(&self, joint_row_count: usize) -> Vec<bool> {
        let mut has_data = vec![false; joint_row_count];
        for account in self.positives.iter().flat_map(|pair| pair.accounts) {
            has_data[account as usize] = true;
        }
        has_data
    }

    /// Samples up to `positive_count` positives. Each is followed by `negative_count` pairs in which
    /// its second account is replaced with one from the noise distribution of the same network.
    pub fn sample_batch(
        &self,
        positive_count: usize,
        negative_count: usize,
        rng: &mut ChaCha8Rng,
    ) -> PairBatch {
        let mut positives: Vec<[u32; 2]> = (0..positive_count.min(self.positives.len()))
            .map(|_| self.positives[self.positive_sampler.sample_index(rng)].accounts)
            .collect();
        positives.sort_unstable();
        let mut pairs = Vec::new();
        for [from, to] in positives {
            pairs.push([from, to]);
            let side = usize::from(to as usize >= self.source_row_count);
            for _ in 0..negative_count {
                let row = self.negative_samplers[side].sample_index(rng);
                pairs.push([from, (side * self.source_row_count + row) as u32]);
            }
        }
        let labels = pairs.par_iter().map(|&[from, to]| {
            self.ground_truth
                .compute_similarity(from as usize, to as usize)
        });
        PairBatch {
            labels: labels.collect(),
            pairs,
        }
    }
}

/// Returns the indices of the `similarities` from the `theta`-quantile up, by descending value.
/// Ties at the quantile are cut off, and a similarity of 0 is never selected.
fn select_above_quantile(similarities: &[f32], theta: f64) -> Vec<usize> {
    let count_below = (theta * similarities.len() as f64) as usize;
    let count = (similarities.len() - count_below).clamp(1, MAX_POSITIVES_PER_ACCOUNT);
    let compare_descending = |&a: &usize, &b: &usize| similarities[b].total_cmp(&similarities[a]);
    let mut indices: Vec<usize> = (0..similarities.len())
        .filter(|&index| similarities[index] > 0.0)
        .collect();
    if indices.len() > count {
        indices.select_nth_unstable_by(count, compare_descending);
        indices.truncate(count);
    }
    indices.sort_by(compare_descending);
    indices
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    /// Two sources and three targets. Accounts 1 and 3 have no name.
    fn create_screen_names() -> GroundTruth {
        let names = [&["kitten"][..], &[], &["sitting"], &[], &["x", "kitten"]]
            .map(|names| names.iter().map(|name| name.as_bytes().into()).collect());
        GroundTruth::ScreenNames(names.into())
    }

    #[test]
    fn positives_start_at_the_quantile_and_exclude_zero() {
        let similarities = [0.1, 0.9, 0.0, 0.4, 0.7, 0.2, 0.3, 0.5];
        assert_eq!(select_above_quantile(&similarities, 0.75), [1, 4]);
        assert_eq!(select_above_quantile(&[0.0, 0.2, 0.0], 0.0), [1]);
    }

    #[test]
    fn name_similarity_is_normalized_levenshtein_and_zero_without_a_name() {
        let names = create_screen_names();
        assert_eq!(names.compute_row(0, 2..5), [4.0 / 7.0, 0.0, 1.0]);
        assert_eq!(names.compute_row(1, 2..5), [0.0; 3]);
    }

    #[test]
    fn batch_pairs_cross_networks_and_are_labeled_with_their_similarity() {
        let sampler = SimilaritySampler::from_inter_network(
            EvidenceKind::Profile,
            create_screen_names(),
            [2, 3],
            0.99,
            &Progress::silent(),
        )
        .unwrap();
        let batch = sampler.sample_batch(10, 2, &mut ChaCha8Rng::seed_from_u64(1));
        assert_eq!(batch.pairs.len(), 9);
        for positive in batch.pairs.iter().step_by(3) {
            assert!([[0, 4], [2, 0], [4, 0]].contains(positive));
        }
        for (pair, label) in batch.pairs.iter().zip(batch.labels) {
            let [from, to] = pair.map(|account| account as usize);
            assert_ne!(from < 2, to < 2);
            assert_eq!(label, sampler.ground_truth.compute_similarity(from, to));
            assert!(label > 0.0);
        }
    }
}
