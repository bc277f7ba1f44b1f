//! The options that `train` and `study` share.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};

use crate::comparison::EvidenceKind;
use crate::model::{ModelKind, Parameter, Settings};

#[derive(Args)]
pub struct TrainingOptions {
    /// The model to train: collective, infune or hgan
    #[arg(long, default_value_t)]
    pub model: ModelKind,
    /// The kinds of evidence to use, if both networks have them [default: profile,content,structure]
    #[arg(long, value_delimiter = ',')]
    evidence: Option<Vec<EvidenceKind>>,
    /// The random seed; the same seed gives the same model, on any number of threads [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The number of threads [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    #[command(flatten)]
    overrides: ParameterOverrides,
}

impl TrainingOptions {
    /// Fails if a parameter is given that the selected model does not have.
    pub fn check_parameters(&self) -> Result<(), String> {
        match self
            .overrides
            .0
            .keys()
            .find(|parameter| parameter.get_default(self.model).is_none())
        {
            Some(parameter) => Err(format!(
                "the model {} has no --{}",
                self.model,
                parameter.name()
            )),
            None => Ok(()),
        }
    }

    /// `defaults` supplies the initial weights, and the evidence and seed unless they are given.
    pub fn to_settings(&self, defaults: Settings) -> Settings {
        Settings {
            initial_weights: defaults.initial_weights,
            model: self.model,
            evidence: self.evidence.clone().unwrap_or(defaults.evidence),
            seed: self.seed.unwrap_or(defaults.seed),
            overrides: self.overrides.0.clone(),
        }
    }
}

/// An option for each [`Parameter`].
struct ParameterOverrides(BTreeMap<Parameter, f64>);

impl Args for ParameterOverrides {
    fn augment_args(command: Command) -> Command {
        command.args(Parameter::ALL.map(|parameter| {
            let format_default =
                |model| Some(format!("{} for {model}", parameter.get_default(model)?));
            let defaults: Vec<String> = ModelKind::ALL
                .into_iter()
                .filter_map(format_default)
                .collect();
            Arg::new(parameter.name())
                .long(parameter.name())
                .value_name("N")
                .value_parser(move |text: &str| parameter.parse(text))
                .help(format!(
                    "{} [default: {}]",
                    parameter.description(),
                    defaults.join(", ")
                ))
                .help_heading("Parameters of the papers' models")
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ParameterOverrides {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let find_override =
            |parameter: Parameter| Some((parameter, *matches.get_one(parameter.name())?));
        Ok(Self(
            Parameter::ALL
                .into_iter()
                .filter_map(find_override)
                .collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|overrides| self.0.extend(overrides.0))
    }
}
