//! Indexes of text and of graphs. None depends on a decision or on a predicted link.

mod edge_classes;
mod graph_statistics;
mod key_blocking;
mod post_terms;
mod posts;
mod quantized;
mod tfidf;
mod tokens;
mod top_k;
mod topics;

pub use edge_classes::{EMBEDDEDNESS_LEVELS, EdgeClass, EdgeClasses, KindWeight};
pub use graph_statistics::PairStatistics;
pub use key_blocking::find_key_candidates;
pub use post_terms::PostTermKind;
pub use posts::{count_post_terms, count_words, list_distinct_terms, map_posts, sample_posts};
pub use quantized::{QuantizedVectors, VECTOR_WIDTH, Vector};
pub use tfidf::{TermWeight, TermWeighting, TfIdfIndex, TokenCount, count_tokens};
pub use tokens::{
    decode_ngram, fold_value, for_each_word, hash_token, normalize_unicode, push_ngram_tokens,
    push_word_tokens,
};
pub use top_k::{ScoreAccumulator, TopK, select_top_k};
pub use topics::compute_topic_vectors;

/// Approximates `log2(1 + x)` within 0.01 at a tenth of the cost, and is exactly 0 for `x <= 0`.
///
/// The float's exponent is the integer part, and a parabola in the mantissa gives the fraction.
#[inline]
pub fn fast_log1p(x: f32) -> f32 {
    let bits = (1.0 + x.max(0.0)).to_bits();
    let mantissa = (bits & 0x7f_ffff) as f32 / 0x80_0000 as f32;
    (bits >> 23) as f32 - 127.0 + mantissa * (1.3466 - 0.3466 * mantissa)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_log1p_approximates_the_binary_logarithm() {
        assert_eq!(fast_log1p(0.0), 0.0);
        for x in [0.01f32, 0.4, 1.0, 2.9, 77.0, 1e6] {
            assert!((fast_log1p(x) - (1.0 + x).log2()).abs() < 0.01, "{x}");
        }
    }
}
