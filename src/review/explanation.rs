//! The contributions of one pair, with the evidence that a reviewer can check behind each.

use serde::Serialize;

use super::{Activity, Highlighter, Neighbors};
use crate::comparison::{EvidenceKind, PartValues, RareTerm};
use crate::index::PostTermKind;
use crate::model::{Contributions, Diagnostic, PairScorer, PartContribution, Ranker};
use crate::network::{Account, Networks, Posts, Source, Target, is_placeholder};
use crate::util::error::Result;

const MAX_POSTS_PER_ACCOUNT: usize = 200;

/// The values of one profile column for both accounts. An empty value or a placeholder is missing.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ProfileField {
    pub name: String,
    pub source: String,
    pub target: String,
    /// False for a column that is not paired with one of the other network.
    #[serde(rename = "compared")]
    pub is_compared: bool,
}

impl ProfileField {
    pub fn has_both_values(&self) -> bool {
        [&self.source, &self.target]
            .iter()
            .all(|value| !value.is_empty() && !is_placeholder(value))
    }

    /// Whether both values are present and equal, ignoring letter case.
    pub fn has_equal_values(&self) -> bool {
        self.has_both_values() && self.source.to_lowercase() == self.target.to_lowercase()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    pub source: Source,
    pub target: Target,
    pub contributions: Contributions,
    /// In the order of the groups. Those of a group sum to it exactly.
    pub parts: Vec<PartContribution>,
    /// What the parts that are not profile fields show about each account.
    pub part_values: Vec<PartValues>,
    pub diagnostics: Vec<Diagnostic>,
    /// The paired columns come first, in the order of `Networks::paired_columns`.
    pub fields: Vec<ProfileField>,
    pub rare_words: Vec<RareTerm>,
    /// As `rare_words`, for the phrases, links, hashtags and mentions that the model compares.
    pub shared_terms: Vec<(PostTermKind, Vec<RareTerm>)>,
    pub activity: Activity,
    /// The post counts of the source and of the target.
    pub post_counts: [usize; 2],
    pub neighbors: Neighbors,
    /// The kinds of evidence that the model was trained without.
    pub unused_evidence: Vec<EvidenceKind>,
}

impl Explanation {
    pub fn new(
        ranker: &Ranker,
        scorer: &mut dyn PairScorer,
        source: Source,
        target: Target,
    ) -> Result<Self> {
        let model = ranker.model();
        let networks = ranker.networks();
        let predicted_links = scorer.predict_neighbor_links(source, target);
        let details = model.index.describe_pair(networks, source, target)?;
        let fields = collect_fields(networks, source, target);
        let mut parts = scorer.score_parts(source, target);
        // The model orders profile fields by distinctiveness, and a reviewer expects the file's order.
        parts.sort_by_key(|part| {
            let is_field =
                |field: &ProfileField| part.group == "profile" && field.name == part.name;
            fields.iter().position(is_field).unwrap_or(usize::MAX)
        });
        let mut source_reader = networks.source.posts.create_reader();
        let mut target_reader = networks.target.posts.create_reader();
        let source_posts = source_reader.read_posts(source.index())?;
        let target_posts = target_reader.read_posts(target.index())?;
        Ok(Self {
            source,
            target,
            contributions: scorer.score_pair(source, target),
            diagnostics: scorer.compute_diagnostics(source, target)?,
            parts,
            part_values: details.values,
            fields,
            rare_words: details.rare_words,
            shared_terms: details.shared_terms,
            activity: Activity::count_posts([&source_posts, &target_posts]),
            post_counts: [source_posts.len(), target_posts.len()],
            neighbors: Neighbors::classify_for_pair(
                networks,
                ranker.matching(),
                &predicted_links,
                source,
                target,
            ),
            unused_evidence: EvidenceKind::ALL
                .into_iter()
                .filter(|kind| !model.report.evidence_kinds.contains(kind))
                .collect(),
        })
    }

    /// The posts of the source and of the target, as plain text. Those that contain a shared rare word come first.
    pub fn read_posts(&self, networks: &Networks) -> Result<[Vec<String>; 2]> {
        let highlighter = Highlighter::new(&self.rare_words);
        let read_texts = |posts: &Posts, account_index: usize| -> Result<Vec<String>> {
            let mut texts: Vec<String> = posts
                .create_reader()
                .read_posts(account_index)?
                .iter()
                .map(|post| post.to_plain_text().into())
                .collect();
            texts.sort_by_cached_key(|text| !highlighter.has_rare_word(text));
            texts.truncate(MAX_POSTS_PER_ACCOUNT);
            Ok(texts)
        };
        Ok([
            read_texts(&networks.source.posts, self.source.index())?,
            read_texts(&networks.target.posts, self.target.index())?,
        ])
    }
}

fn collect_fields(networks: &Networks, source: Source, target: Target) -> Vec<ProfileField> {
    let pairs = &networks.paired_columns;
    let mut fields = Vec::new();
    let mut add_field = |name, source_value: &str, target_value: &str, is_compared| {
        fields.push(ProfileField {
            name,
            source: source_value.into(),
            target: target_value.into(),
            is_compared,
        });
    };
    for &pair in pairs {
        let [source_column, target_column] = networks.get_columns(pair);
        add_field(
            networks.format_pair_name(pair),
            source_column.values.get(source.index()),
            target_column.values.get(target.index()),
            true,
        );
    }
    for (index, column) in networks.source.columns.iter().enumerate() {
        if !pairs.iter().any(|pair| pair.source == index) {
            add_field(
                column.name.clone(),
                column.values.get(source.index()),
                "",
                false,
            );
        }
    }
    for (index, column) in networks.target.columns.iter().enumerate() {
        if !pairs.iter().any(|pair| pair.target == index) {
            add_field(
                column.name.clone(),
                "",
                column.values.get(target.index()),
                false,
            );
        }
    }
    fields
}
