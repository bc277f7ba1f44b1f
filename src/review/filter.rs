//! Filters a queue by the match probability and the contributions of each source's top candidate.

use super::{MIN_SUPPORTING_LOG_ODDS, SourcePrediction};
use crate::model::ModelKind;
use crate::util::error::{RequestError, Result};

/// A conjunction of comma-separated terms.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub text: String,
    terms: Vec<Term>,
}

#[derive(Clone, Copy, Debug)]
enum Term {
    GreaterThan(Operand, f64),
    LessThan(Operand, f64),
    /// The group with this index is the only one that supports the link.
    OnlyGroup(usize),
}

#[derive(Clone, Copy, Debug)]
enum Operand {
    Probability,
    /// An index into [`ModelKind::group_names`].
    Group(usize),
}

impl Filter {
    pub const EXAMPLES: &str = "name only, >0.5, <0.9, content>2";

    pub fn parse(text: &str, model: ModelKind) -> Result<Self> {
        let parse_term = |term: &str| {
            Term::parse(&term.to_lowercase(), model).ok_or_else(|| {
                RequestError::InvalidFilterTerm {
                    term: term.into(),
                    examples: Self::EXAMPLES,
                    group_names: model.group_names().to_vec(),
                }
            })
        };
        let terms = text
            .split(',')
            .map(str::trim)
            .filter(|term| !term.is_empty());
        Ok(Self {
            terms: terms.map(parse_term).collect::<Result<_, _>>()?,
            text: text.trim().into(),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn matches_prediction(&self, prediction: &SourcePrediction) -> bool {
        let get_value = |operand| match operand {
            Operand::Probability => prediction.get_probability(0),
            Operand::Group(index) => prediction.groups[index],
        };
        self.terms.iter().all(|term| match *term {
            Term::GreaterThan(operand, bound) => get_value(operand) > bound,
            Term::LessThan(operand, bound) => get_value(operand) < bound,
            Term::OnlyGroup(group) => (0..)
                .zip(prediction.groups)
                .all(|(index, value)| (value >= MIN_SUPPORTING_LOG_ODDS) == (index == group)),
        })
    }
}

impl Term {
    fn parse(text: &str, model: ModelKind) -> Option<Self> {
        let find_group = |name: &str| {
            let name = if name == "name" { "profile" } else { name };
            model.group_names().iter().position(|&group| group == name)
        };
        if let Some(name) = text.strip_suffix("only") {
            return find_group(name.trim()).map(Self::OnlyGroup);
        }
        let (name, bound) = text.split_once(['<', '>'])?;
        let bound = bound
            .trim()
            .parse()
            .ok()
            .filter(|bound: &f64| bound.is_finite())?;
        let operand = match name.trim() {
            "" | "probability" if (0.0..=1.0).contains(&bound) => Operand::Probability,
            name => Operand::Group(find_group(name)?),
        };
        Some(if text.contains('>') {
            Self::GreaterThan(operand, bound)
        } else {
            Self::LessThan(operand, bound)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prediction_must_match_every_term() {
        let mut prediction: SourcePrediction = bytemuck::Zeroable::zeroed();
        prediction.probabilities[0] = 0.7;
        prediction.groups = [5.0, 0.5, 0.0, 0.0, -1.0];
        let apply_filter = |text| {
            Filter::parse(text, ModelKind::Collective)
                .map(|filter| filter.matches_prediction(&prediction))
                .ok()
        };
        assert_eq!(
            apply_filter("Name only, >0.5, probability < 0.9, unmatched<-0.5"),
            Some(true)
        );
        for text in ["content only", "name only, >0.8", "content>1"] {
            assert_eq!(apply_filter(text), Some(false), "{text}");
        }
        for text in [">90", "node>1", "profile", "profile>nan"] {
            assert_eq!(apply_filter(text), None, "{text}");
        }
    }
}
