//! The TF-IDF index of one kind of term in the posts.

use serde::{Deserialize, Serialize};

use crate::comparison::{BuildContext, PairBatch};
use crate::index::{
    PostTermKind, TermWeighting, TfIdfIndex, count_post_terms, hash_token, list_distinct_terms,
};
use crate::network::{Account, Networks, Source, Target};
use crate::util::error::Result;

/// A term is shown as rare if at most one account in this many uses it.
const ACCOUNTS_PER_RARE_TERM_USER: usize = 20;
/// Unrelated people share common words, so rarity counts for more than in a profile field.
const IDF_EXPONENT: f32 = 1.25;
/// The factor on a contribution is nearly proportional to the number of terms, up to this limit.
const MAX_GATE: f32 = 3.0;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RareTerm {
    #[serde(rename = "word")]
    pub text: String,
    /// The number of accounts in both networks that use it, this pair included.
    #[serde(rename = "accounts")]
    pub account_count: usize,
}

#[derive(Serialize, Deserialize)]
pub struct PostIndex {
    pub kind: PostTermKind,
    pub terms: TfIdfIndex,
    /// Of the distinct terms of the accounts that have any.
    pub median_term_count: f32,
}

impl PostIndex {
    pub fn build(
        context: &BuildContext,
        kind: PostTermKind,
        max_term_count: usize,
    ) -> Result<Self> {
        let weighting = TermWeighting {
            damp_count: f32::sqrt,
            idf_exponent: IDF_EXPONENT,
            max_term_count,
        };
        let counts = count_post_terms(context.networks, kind, context.progress)?;
        let terms = TfIdfIndex::build(counts, weighting, context.progress)?;
        let rows = terms.sources.iter().chain(terms.targets.iter());
        let mut counts = Vec::from_iter(rows.map(<[_]>::len).filter(|&count| count > 0));
        counts.sort_unstable();
        Ok(Self {
            kind,
            terms,
            median_term_count: counts.get(counts.len() / 2).map_or(1.0, |&c| c as f32),
        })
    }

    /// The number of terms of the batch's source, and of each of its targets.
    pub fn count_terms(&self, batch: &PairBatch) -> impl Iterator<Item = [f32; 2]> + Clone {
        let source_count = self
            .terms
            .sources
            .row_range(batch.query.source.index())
            .len();
        batch.targets.iter().map(move |target| {
            let target_count = self.terms.targets.row_range(target.index()).len();
            [source_count as f32, target_count as f32]
        })
    }

    /// Shrinks a contribution toward 0 for two accounts with fewer terms than the median: a few terms
    /// can agree by chance, which anchors with many terms do not show. `None` for a NaN cosine.
    pub fn compute_gates(
        &self,
        batch: &PairBatch,
        cosines: impl Iterator<Item = f32>,
    ) -> impl Iterator<Item = Option<f32>> {
        let pairs = self.count_terms(batch).zip(cosines);
        pairs.map(|([source_count, target_count], cosine)| {
            let count = (source_count * target_count).sqrt();
            (!cosine.is_nan())
                .then(|| MAX_GATE * count / (count + MAX_GATE * self.median_term_count))
        })
    }

    /// The rare terms that both accounts use, in ascending order of document frequency.
    pub fn list_shared_terms(
        &self,
        networks: &Networks,
        source: Source,
        target: Target,
    ) -> Result<Vec<RareTerm>> {
        let target_terms = list_distinct_terms(&networks.target.posts, target.index(), self.kind)?;
        let total = networks.source.account_count() + networks.target.account_count();
        let max_account_count = (total / ACCOUNTS_PER_RARE_TERM_USER).max(4);
        let mut shared = Vec::new();
        for text in list_distinct_terms(&networks.source.posts, source.index(), self.kind)? {
            if target_terms.binary_search(&text).is_ok()
                && let Some(id) = self.terms.find_term_id(hash_token(&text))
                && let account_count = self.terms.get_document_frequency(id)
                && account_count <= max_account_count
            {
                shared.push(RareTerm {
                    text,
                    account_count,
                });
            }
        }
        shared.sort_by_key(|term| term.account_count);
        Ok(shared)
    }
}
