//! Everything about a pair of networks that no decision changes.

use serde::{Deserialize, Serialize};

use super::seed_links::{SeedLinks, find_seed_links};
use super::text_search::{
    find_text_candidates, list_blocking_indexes, merge_candidates, rank_by_text_similarity,
};
use crate::comparison::{ColumnSelection, ComparisonSet, EvidenceKind, PairDetails, TermCategory};
use crate::index::{PairStatistics, hash_token, map_posts};
use crate::matching::{SoftLink, SoftMatching};
use crate::network::{Account, Labels, Networks, Post, Source, Target};
use crate::util::arrays::{RaggedArray, StringArray};
use crate::util::error::{ModelError, Result};
use crate::util::progress::Progress;

#[derive(Serialize, Deserialize)]
pub struct PairIndex {
    pub(super) comparisons: ComparisonSet,
    statistics: Option<PairStatistics>,
    /// By source, the targets with the most similar profiles or posts.
    pub(super) text_candidates: RaggedArray<Target>,
}

impl PairIndex {
    /// Indexes those of `kinds` for which both networks have data.
    pub fn build(
        networks: &Networks,
        kinds: &[EvidenceKind],
        selection: ColumnSelection,
        progress: &Progress,
    ) -> Result<Self> {
        let (comparisons, key_candidates) =
            ComparisonSet::build(networks, kinds, selection, progress)?;
        if comparisons.iter().next().is_none() {
            let requirements = kinds.iter().map(|kind| match kind {
                EvidenceKind::Profile => "profile needs a paired column with values",
                EvidenceKind::Content => "content needs posts",
                EvidenceKind::Structure => "structure needs edges",
            });
            return Err(ModelError::NoEvidence(requirements.collect()).into());
        }
        progress.report_step("finding similar accounts", 0.06)?;
        let text_candidates = find_text_candidates(
            &list_blocking_indexes(&comparisons),
            networks.source.row_count(),
            |_| true,
            &Vec::from_iter(networks.target.iter_accounts()),
            progress,
        )?;
        let text_candidates = merge_candidates(
            &[text_candidates, key_candidates],
            networks.source.row_count(),
            progress,
        )?;
        let uses_graph = comparisons.uses_kind(EvidenceKind::Structure);
        let statistics = uses_graph.then(|| PairStatistics::build(networks, progress));
        Ok(Self {
            statistics: statistics.transpose()?,
            comparisons,
            text_candidates,
        })
    }

    /// `None` unless the graph comparisons are in use.
    pub fn statistics(&self) -> Option<&PairStatistics> {
        self.statistics.as_ref()
    }

    /// The soft matching of `labels` alone.
    pub fn match_labels(&self, networks: &Networks, labels: &Labels) -> SoftMatching {
        let no_links = RaggedArray::<SoftLink>::empty(networks.source.row_count());
        SoftMatching::new(networks, self.statistics(), &no_links, labels)
    }

    /// Likely links that need no model and no labels.
    pub fn find_seed_links(&self, networks: &Networks, progress: &Progress) -> Result<SeedLinks> {
        let indexes = list_blocking_indexes(&self.comparisons);
        let hash_posts = |posts: &[Post]| {
            let mut hashes = Vec::from_iter(posts.iter().map(|post| hash_token(post.text)));
            hashes.sort_unstable();
            hashes
        };
        let posts = match self.uses_kind(EvidenceKind::Content) {
            true => map_posts(networks, progress, hash_posts)?,
            false => Default::default(),
        };
        find_seed_links(&indexes, &posts, &self.text_candidates, progress)
    }

    /// Text candidates among the accounts without a confident link. With the others removed, the
    /// search reaches matches whose text is only slightly similar.
    pub fn find_residual_candidates(
        &self,
        matching: &SoftMatching,
        progress: &Progress,
    ) -> Result<RaggedArray<Target>> {
        find_text_candidates(
            &list_blocking_indexes(&self.comparisons),
            self.text_candidates.row_count(),
            |source| !matching.has_confident_link(source),
            &matching.list_unmatched_targets(),
            progress,
        )
    }

    /// Hits@1 of text similarity alone, on a sample of `links`.
    pub fn measure_text_hit_rate(&self, links: &[(Source, Target)]) -> f32 {
        const MAX_SAMPLE_SIZE: usize = 500;
        let indexes = list_blocking_indexes(&self.comparisons);
        let mut dense_buffer = Vec::new();
        let sample = links
            .iter()
            .step_by(links.len().div_ceil(MAX_SAMPLE_SIZE).max(1));
        let hits = sample.clone().filter(|&&(source, target)| {
            let candidates = self.text_candidates.row(source.index());
            let ranked = rank_by_text_similarity(&indexes, source, candidates, &mut dense_buffer);
            ranked.first().is_some_and(|&(_, first)| first == target)
        });
        hits.count() as f32 / sample.count().max(1) as f32
    }

    /// Whether one link is evidence for others, so that propagation is worth running.
    pub fn depends_on_matching(&self) -> bool {
        self.comparisons
            .iter()
            .any(|comparison| comparison.depends_on_matching())
    }

    pub fn uses_kind(&self, kind: EvidenceKind) -> bool {
        self.comparisons.uses_kind(kind)
    }

    pub fn has_only_edges(&self) -> bool {
        self.list_kinds() == [EvidenceKind::Structure]
    }

    pub fn list_kinds(&self) -> Vec<EvidenceKind> {
        Vec::from_iter(
            EvidenceKind::ALL
                .into_iter()
                .filter(|&kind| self.uses_kind(kind)),
        )
    }

    pub fn list_term_categories(&self) -> Vec<TermCategory<'_>> {
        Vec::from_iter(
            self.comparisons
                .iter()
                .filter_map(|c| c.get_term_category()),
        )
    }

    /// The folded values of the two most distinctive fields, usually the handle and the name.
    pub fn get_screen_names(&self) -> Vec<&[StringArray; 2]> {
        let categories = self.list_term_categories().into_iter();
        Vec::from_iter(
            categories
                .filter_map(|category| category.folded_values)
                .take(2),
        )
    }

    pub fn describe_pair(
        &self,
        networks: &Networks,
        source: Source,
        target: Target,
    ) -> Result<PairDetails> {
        let mut details = PairDetails::default();
        for comparison in self.comparisons.iter() {
            comparison.describe_pair(networks, source, target, &mut details)?;
        }
        Ok(details)
    }
}
