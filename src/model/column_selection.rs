//! Leaves out a column that selected the confirmed links but does not identify other matches.

use serde::{Deserialize, Serialize};

use super::{LIKELY_PROBABILITY, Model, Settings};
use crate::candidates::{JoinKey, PairIndex, corroborate_join_keys, find_join_keys};
use crate::comparison::{ColumnSelection, EvidenceKind};
use crate::network::{Labels, Networks};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// A paired column that a model does not read.
#[derive(Serialize, Deserialize)]
pub struct IgnoredColumn {
    pub name: String,
    /// The share of the confirmed links that it identifies.
    pub identified_share: f64,
}

/// A join key is in doubt unless it joins more corroborated pairs than there are confirmed links.
/// The model is then trained without it, and again with it if it identifies that model's predictions.
pub(super) fn train_on_valid_columns(
    networks: &Networks,
    labels: &Labels,
    settings: &Settings,
    progress: &Progress,
) -> Result<Model> {
    let keys = match settings.evidence.contains(&EvidenceKind::Profile) {
        true => find_join_keys(networks, labels),
        false => Vec::new(),
    };
    let list_columns = |keys: &[JoinKey]| Vec::from_iter(keys.iter().map(|key| key.columns));
    let key_columns = list_columns(&keys);
    let build_index = |ignored_keys: &[JoinKey]| {
        let selection = ColumnSelection {
            keys: &key_columns,
            ignored: &list_columns(ignored_keys),
        };
        PairIndex::build(networks, &settings.evidence, selection, progress)
    };
    let train = |index| Model::train_on_index(networks, index, labels, settings, progress);
    let index = build_index(&[])?;
    let mut keys = corroborate_join_keys(keys, networks, &index, labels);
    let link_count = labels.list_independent_sources().len();
    keys.retain(|key| !key.is_corroborated || key.joined_pairs.len() < link_count);
    if keys.is_empty() {
        return train(index);
    }
    drop(index);
    let mut model = train(build_index(&keys)?)?;
    let doubtful_count = keys.len();
    keys.retain(|key| !key.is_corroborated || !identifies_predictions(key, &model, networks));
    if keys.len() < doubtful_count {
        drop(model);
        *progress.lock_curves() = Default::default();
        model = train(build_index(&keys)?)?;
    }
    model.report.ignored_columns = Vec::from_iter(keys.iter().map(|key| IgnoredColumn {
        name: networks.format_pair_name(key.columns),
        identified_share: key.identified_share,
    }));
    Ok(model)
}

/// Whether `key` identifies the likely predictions at least half as often as the confirmed links.
fn identifies_predictions(key: &JoinKey, model: &Model, networks: &Networks) -> bool {
    let pairs = networks.source.iter_accounts().filter_map(|source| {
        let prediction = model.get_prediction(source);
        let is_likely =
            !prediction.is_resolved() && prediction.get_probability(0) >= LIKELY_PROBABILITY;
        match model.labels.is_accepted(source) {
            true => model.labels.find_confirmed_targets(source).next(),
            false => prediction.top_target().filter(|_| is_likely),
        }
        .map(|target| (source, target))
    });
    let pairs = Vec::from_iter(pairs);
    let identified = pairs
        .iter()
        .filter(|pair| key.joined_pairs.binary_search(pair).is_ok());
    2.0 * identified.count() as f64 >= key.identified_share * pairs.len() as f64
}
