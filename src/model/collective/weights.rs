//! The portable part of a model, and how it is matched by name with the parts of another case.

use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::Collective;
use super::scorer::{Head, Input};
use crate::comparison::{EvidenceKind, FeatureSchema, Group, PartSchema};
use crate::model::Settings;
use crate::model::calibration::Calibration;

/// Weights and settings. It holds no id, token, training example or per-account value; the only
/// text from the data is the names of the compared columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelWeights {
    evidence: Vec<EvidenceKind>,
    seed: u64,
    heads: Vec<Head>,
    pub(super) calibration: Calibration,
}

/// The names of the parts that a model file and a case have, or do not have, in common.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PartAlignment {
    pub shared: Vec<String>,
    /// Their weights are not used.
    pub only_in_file: Vec<String>,
    /// They are learned from the case's labels, and contribute nothing if it has none.
    pub only_in_case: Vec<String>,
}

impl Collective {
    pub fn export_weights(&self, settings: &Settings) -> ModelWeights {
        let heads = self.scorer.heads.iter().filter(|head| head.is_trained);
        ModelWeights {
            evidence: settings.evidence.clone(),
            seed: settings.seed,
            heads: heads.cloned().collect(),
            calibration: self.calibration,
        }
    }
}

impl ModelWeights {
    /// The settings that start a training from these weights.
    pub fn into_settings(self) -> Settings {
        Settings {
            evidence: self.evidence.clone(),
            seed: self.seed,
            initial_weights: Some(Box::new(self)),
            ..Settings::default()
        }
    }

    /// A head for each part of `schema`: the one of the same name, or else an untrained one.
    pub(super) fn align_heads(
        &self,
        schema: &[PartSchema],
        rng: &mut ChaCha8Rng,
    ) -> (Vec<Head>, PartAlignment) {
        let mut alignment = PartAlignment::default();
        let mut unused = Vec::from_iter(&self.heads);
        // Equal names are matched first, so that no looser match takes their head.
        let mut matches = vec![None; schema.len()];
        for is_match in [str::eq, share_column_name] {
            for (part, matched) in schema.iter().zip(&mut matches).filter(|(_, m)| m.is_none()) {
                let fits =
                    |head: &&Head| head.group == part.group && is_match(&head.name, &part.name);
                *matched = unused
                    .iter()
                    .position(fits)
                    .map(|index| unused.remove(index));
            }
        }
        let create_head = |(part, matched): (&PartSchema, Option<&Head>)| {
            let name = qualify_name(part.group, &part.name);
            match matched {
                Some(head) => {
                    alignment.shared.push(name);
                    align_inputs(head, part)
                }
                None => {
                    alignment.only_in_case.push(name);
                    Head::initialize(part, rng)
                }
            }
        };
        let heads = schema.iter().zip(matches).map(create_head).collect();
        let names = unused
            .iter()
            .map(|head| qualify_name(head.group, &head.name));
        alignment.only_in_file = names.collect();
        (heads, alignment)
    }
}

/// A field whose two columns have different names is called `city=town`, and matches either.
fn share_column_name(left: &str, right: &str) -> bool {
    left.split('=')
        .any(|name| right.split('=').any(|other| other == name))
}

/// `profile/city`, or `matched` for a part that is named after its group.
fn qualify_name(group: Group, name: &str) -> String {
    match group.name() {
        group if group == name => name.into(),
        group => format!("{group}/{name}"),
    }
}

/// A feature that `head` lacks gets weights of 0. One that `part` lacks is left out, which equals
/// holding it at its mean.
fn align_inputs(head: &Head, part: &PartSchema) -> Head {
    let find_input =
        |feature: &FeatureSchema| match head.inputs.iter().find(|input| input.name == feature.name)
        {
            Some(input) => Input {
                is_imported: true,
                ..input.clone()
            },
            None => Input::new(feature),
        };
    Head {
        name: part.name.clone(),
        inputs: part.features.iter().map(find_input).collect(),
        ..head.clone()
    }
}
