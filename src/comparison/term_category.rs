//! A comparison's TF-IDF index, as blocking and the papers' models read it.

use super::EvidenceKind;
use crate::index::{
    PostTermKind, TfIdfIndex, decode_ngram, fold_value, hash_token, list_distinct_terms,
    push_ngram_tokens,
};
use crate::network::{ColumnPair, Networks};
use crate::util::arrays::StringArray;
use crate::util::error::Result;

pub struct TermCategory<'a> {
    pub kind: EvidenceKind,
    pub name: &'a str,
    pub terms: &'a TfIdfIndex,
    /// Whether the nearest targets in `terms` become candidates.
    pub is_blocking: bool,
    /// The profile columns whose text the terms come from.
    pub columns: &'a [ColumnPair],
    /// For a single field, the folded values of the sources and of the targets.
    pub folded_values: Option<&'a [StringArray; 2]>,
}

impl TermCategory<'_> {
    /// The id and the text of each term of an account. `side` is 0 for a source, 1 for a target.
    pub fn find_term_texts(
        &self,
        networks: &Networks,
        side: usize,
        row: usize,
    ) -> Result<Vec<(usize, String)>> {
        let posts = [&networks.source.posts, &networks.target.posts][side];
        let mut words = match self.kind {
            EvidenceKind::Content => list_distinct_terms(posts, row, PostTermKind::Words)?,
            _ => Vec::new(),
        };
        let mut ngrams = Vec::new();
        for &pair in self.columns {
            let folded = fold_value(networks.get_columns(pair)[side].values.get(row));
            words.extend(folded.split_whitespace().map(String::from));
            push_ngram_tokens(&folded, &mut ngrams);
        }
        let words = words.into_iter().map(|word| (hash_token(&word), word));
        let ngrams = ngrams
            .into_iter()
            .filter_map(|token| Some((token, decode_ngram(token)?)));
        let find_term = |(token, text)| Some((self.terms.find_term_id(token)?, text));
        Ok(words.chain(ngrams).filter_map(find_term).collect())
    }
}
