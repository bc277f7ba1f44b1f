//! Stylometry: the rates of punctuation marks and character classes in each account's posts.

use serde::{Deserialize, Serialize};

use super::PostHistograms;
use crate::comparison::{BuildContext, Comparison, ComparisonBuffers, FeatureMatrix, PairBatch};
use crate::index::{VECTOR_WIDTH, Vector, normalize_unicode, sample_posts};
use crate::network::Post;
use crate::util::error::Result;

const PUNCTUATION: &[u8] = b".,!?:;'\"()-#@*/&_~^+=\n";
/// Capitals, digits, and by their first UTF-8 byte emoji; spaces, and other non-ASCII characters.
const BYTE_CLASSES: [[u8; 2]; 5] = [*b"AZ", *b"09", [0xf0, 0xf4], *b"  ", [0xc2, 0xef]];

#[derive(Serialize, Deserialize)]
pub struct StyleComparison(PostHistograms);

impl Comparison for StyleComparison {
    fn build(context: &BuildContext) -> Result<Vec<Self>> {
        let histograms = PostHistograms::build(context, compute_style)?;
        Ok(Vec::from_iter(histograms.map(Self)))
    }

    fn extract_features(
        &self,
        batch: &PairBatch,
        _: &mut ComparisonBuffers,
        features: &mut FeatureMatrix,
    ) {
        self.0.extract_features("style", batch, features);
    }
}

/// Takes square roots, which gives rare and common characters a similar variance.
fn compute_style(posts: &[Post]) -> Vector {
    let mut byte_counts = [0u32; 256];
    let mut post_count = 0f32;
    let mut capitalized_count = 0f32;
    let mut punctuated_count = 0f32;
    let mut total_length = 0f32;
    let own_texts = sample_posts(posts).map(Post::extract_own_text);
    for own_text in own_texts.filter(|text| !text.is_empty()) {
        let text = normalize_unicode(&own_text);
        text.bytes()
            .for_each(|byte| byte_counts[usize::from(byte)] += 1);
        post_count += 1.0;
        capitalized_count += f32::from(text.starts_with(char::is_uppercase));
        punctuated_count += f32::from(!text.ends_with(char::is_alphanumeric));
        total_length += text.len() as f32;
    }
    let classes = PUNCTUATION
        .iter()
        .map(|&mark| [mark; 2])
        .chain(BYTE_CLASSES);
    let byte_rates = classes.map(|[first, last]| {
        byte_counts[first.into()..=last.into()].iter().sum::<u32>() as f32 / total_length.max(1.0)
    });
    let post_means =
        [capitalized_count, punctuated_count, total_length].map(|sum| sum / post_count.max(1.0));
    let mut style = [0.0; VECTOR_WIDTH];
    for (dimension, rate) in style.iter_mut().zip(byte_rates.chain(post_means)) {
        *dimension = rate.sqrt();
    }
    style
}
