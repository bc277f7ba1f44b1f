//! One row of the decision log.

use strum::{EnumString, IntoStaticStr};

use crate::network::{LIKELY_PROBABILITY, NetworkId, NetworkPair, Verdict};

/// In an export, precedes the decision of a reviewer who repeats another's. The log has a plain decision.
pub const AGREEMENT_PREFIX: &str = "agree:";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LogAction {
    Decide(Verdict),
    /// A decision that contradicts an active one, or doubts it. It is not active itself.
    Dispute(Verdict),
    /// A merged decision is missing from its reviewer's later export. It stays active, but is disputed.
    Withdraw(Verdict),
    Note,
    /// Deactivates the decision with this entry id, whoever made it.
    Retract(i64),
    /// Reverts the step whose first entry has this id.
    Undo(i64),
    Redo(i64),
}

impl LogAction {
    /// The value of the `action` column.
    pub fn format_name(self) -> String {
        match self {
            Self::Decide(verdict) => verdict.name().into(),
            Self::Dispute(verdict) => format!("dispute:{verdict}"),
            Self::Withdraw(verdict) => format!("withdraw:{verdict}"),
            Self::Note => "note".into(),
            Self::Retract(_) => "retract".into(),
            Self::Undo(_) => "undo".into(),
            Self::Redo(_) => "redo".into(),
        }
    }

    pub fn get_verdict(self) -> Option<Verdict> {
        match self {
            Self::Decide(verdict) | Self::Dispute(verdict) | Self::Withdraw(verdict) => {
                Some(verdict)
            }
            _ => None,
        }
    }

    pub fn is_decision(self) -> bool {
        matches!(self, Self::Decide(_))
    }

    pub fn is_dispute(self) -> bool {
        matches!(self, Self::Dispute(_) | Self::Withdraw(_))
    }

    /// The value of the `refers_to` column.
    pub fn get_referenced_id(self) -> Option<i64> {
        match self {
            Self::Retract(id) | Self::Undo(id) | Self::Redo(id) => Some(id),
            _ => None,
        }
    }

    pub fn parse(name: &str, refers_to: Option<i64>) -> Result<Self, String> {
        Ok(match (name, refers_to) {
            ("note", _) => Self::Note,
            ("retract", Some(id)) => Self::Retract(id),
            ("undo", Some(id)) => Self::Undo(id),
            ("redo", Some(id)) => Self::Redo(id),
            _ => match name.split_once(':') {
                Some(("dispute", verdict)) => Self::Dispute(verdict.parse()?),
                Some(("withdraw", verdict)) => Self::Withdraw(verdict.parse()?),
                _ => Self::Decide(name.parse()?),
            },
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[strum(parse_err_ty = String, parse_err_fn = format_origin_error)]
pub enum Origin {
    /// A row of the anchors file.
    Import,
    /// A reviewer's decision on this particular pair.
    Review,
    /// A reviewer accepted every prediction above a threshold, without inspecting each.
    Bulk,
}

impl Origin {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

fn format_origin_error(text: &str) -> String {
    format!("{text:?} is not an origin: use import, review or bulk")
}

/// Accounts are stored by id, not by row index, so the log can be read without the networks.
#[derive(Clone, Debug, PartialEq)]
pub struct LogEntry {
    /// Consecutive, starting at 1.
    pub id: i64,
    pub action: LogAction,
    /// The networks of `source` and `target`. Without a target, the network that was searched.
    pub networks: NetworkPair,
    /// Empty once either account of the entry has been forgotten.
    pub source: String,
    pub target: Option<String>,
    pub origin: Origin,
    pub reviewer: String,
    /// RFC 3339, in UTC.
    pub time: String,
    pub model: Option<String>,
    /// The probability that `model` gave the pair, or "no match", at the time of the decision.
    pub probability: Option<f64>,
    /// The id of the first of several entries that were written, and are undone, as one step.
    pub batch: Option<i64>,
    pub note: Option<String>,
    /// Who wrote the entry on behalf of `reviewer`, as a merge or an import does.
    pub merged_by: Option<String>,
    /// For a decision in the random audit, the id and the probability of the top candidate.
    pub audited_candidate: Option<(String, f64)>,
    /// For a no-match, the rows that the target network had. It says nothing about later ones.
    pub searched_row_count: Option<u32>,
}

impl LogEntry {
    /// A note without content. It also takes the position of a damaged entry.
    pub fn create_blank(id: i64) -> Self {
        Self {
            id,
            action: LogAction::Note,
            networks: NetworkPair::default(),
            source: String::new(),
            target: None,
            origin: Origin::Review,
            reviewer: String::new(),
            time: String::new(),
            model: None,
            probability: None,
            batch: None,
            note: None,
            merged_by: None,
            audited_candidate: None,
            searched_row_count: None,
        }
    }

    /// Another action on the same accounts, with this entry's provenance and without its note.
    pub fn copy_with_action(&self, action: LogAction) -> Self {
        Self {
            action,
            note: None,
            audited_candidate: None,
            searched_row_count: None,
            ..self.clone()
        }
    }

    /// Whether the entry comes from the anchors file. Any other entry is part of a batch, or is a
    /// review by its own author.
    pub fn is_anchor(&self) -> bool {
        self.batch.is_none() && (self.origin != Origin::Review || self.merged_by.is_some())
    }

    /// Whether a confirmation was selected by the model's own confidence. The random audit is not.
    pub fn accepts_prediction(&self) -> bool {
        let is_likely = self.probability.is_some_and(|p| p >= LIKELY_PROBABILITY);
        self.origin == Origin::Bulk || (is_likely && self.audited_candidate.is_none())
    }

    /// The reviewer who wrote the entry to this log, and who can undo it.
    pub fn author(&self) -> &str {
        self.merged_by.as_ref().unwrap_or(&self.reviewer)
    }

    /// The network and the id of the source, and of the target if there is one.
    pub fn iter_accounts(&self) -> impl Iterator<Item = (NetworkId, &str)> {
        let target = self.target.as_deref().map(|id| (self.networks.target, id));
        std::iter::once((self.networks.source, self.source.as_str())).chain(target)
    }
}
