//! What a user can choose about a training.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::ModelWeights;
use crate::comparison::{EvidenceKind, Group};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    IntoStaticStr,
)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = list_models)]
pub enum ModelKind {
    #[default]
    Collective,
    Infune,
    Hgan,
}

fn list_models(_: &str) -> String {
    "use collective, infune or hgan".into()
}

impl ModelKind {
    pub const ALL: [Self; 3] = [Self::Collective, Self::Infune, Self::Hgan];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The names of its contributions between the prior and the competition.
    pub fn group_names(self) -> &'static [&'static str] {
        match self {
            Self::Collective => Group::VARIANTS,
            Self::Infune => &["node", "self", "matched", "unmatched"],
            Self::Hgan => &["profile", "content", "structure"],
        }
    }

    pub fn list_contribution_names(self) -> Vec<&'static str> {
        [&["prior"], self.group_names(), &["competition"]].concat()
    }
}

/// A hyperparameter of the papers' models.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum Parameter {
    Dimension,
    Hidden,
    Theta,
    Negatives,
    Lambda,
    Epochs,
}

impl Parameter {
    pub const ALL: [Self; 6] = [
        Self::Dimension,
        Self::Hidden,
        Self::Theta,
        Self::Negatives,
        Self::Lambda,
        Self::Epochs,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Dimension => "The dimension of an embedding",
            Self::Hidden => "The units of a hidden layer",
            Self::Theta => "The quantile from which a similarity is a positive",
            Self::Negatives => "Negative samples for each positive",
            Self::Lambda => "The weight of the neighborhood term",
            Self::Epochs => "The maximum epochs; training may stop earlier",
        }
    }

    /// `None` if `model` does not have this parameter.
    pub fn get_default(self, model: ModelKind) -> Option<f64> {
        match (model, self) {
            (ModelKind::Infune, Self::Dimension) => Some(256.0),
            (ModelKind::Infune, Self::Hidden) => Some(512.0),
            (ModelKind::Infune, Self::Theta) => Some(0.99),
            (ModelKind::Infune, Self::Lambda) => Some(0.2),
            (ModelKind::Hgan, Self::Dimension | Self::Hidden) => Some(32.0),
            (ModelKind::Infune | ModelKind::Hgan, Self::Negatives) => Some(5.0),
            (ModelKind::Infune | ModelKind::Hgan, Self::Epochs) => Some(120.0),
            _ => None,
        }
    }

    /// The error names the valid range.
    pub fn parse(self, text: &str) -> Result<f64, String> {
        let (min, max, is_integer) = match self {
            Self::Dimension | Self::Hidden => (2.0, 1024.0, true),
            Self::Theta => (0.0, 1.0, false),
            Self::Negatives => (1.0, 50.0, true),
            Self::Lambda => (0.0, 100.0, false),
            Self::Epochs => (1.0, 10_000.0, true),
        };
        let is_valid = |v: &f64| (min..=max).contains(v) && (!is_integer || v.fract() == 0.0);
        text.trim().parse().ok().filter(is_valid).ok_or_else(|| {
            let kind = if is_integer { "whole number" } else { "number" };
            format!("{} is a {kind} from {min} to {max}", self.name())
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub model: ModelKind,
    pub evidence: Vec<EvidenceKind>,
    pub seed: u64,
    /// The parameters that are not left at their defaults.
    pub overrides: BTreeMap<Parameter, f64>,
    /// The contents of the model file that training starts from. They are stored with the trained
    /// model, so that retraining it does not need the file.
    pub initial_weights: Option<Box<ModelWeights>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: ModelKind::default(),
            evidence: EvidenceKind::ALL.into(),
            seed: 0,
            overrides: BTreeMap::new(),
            initial_weights: None,
        }
    }
}

impl Settings {
    /// 0 for a parameter that the model does not have.
    pub fn get_value(&self, parameter: Parameter) -> f64 {
        let value = self.overrides.get(&parameter).copied();
        value.or(parameter.get_default(self.model)).unwrap_or(0.0)
    }

    pub fn get_count(&self, parameter: Parameter) -> usize {
        self.get_value(parameter) as usize
    }
}

/// [`Settings`] as case formats 1 and 2 store them.
#[derive(Deserialize)]
pub struct SettingsV2(ModelKind, Vec<EvidenceKind>, u64, BTreeMap<Parameter, f64>);

impl From<SettingsV2> for Settings {
    fn from(SettingsV2(model, evidence, seed, overrides): SettingsV2) -> Self {
        Self {
            model,
            evidence,
            seed,
            overrides,
            initial_weights: None,
        }
    }
}
