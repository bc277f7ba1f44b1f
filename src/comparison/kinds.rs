//! The two classifications of evidence: what a user can switch off, and what a ranking shows.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, EnumString, IntoStaticStr, VariantNames};

/// The input data that a comparison reads. A user can train without any of them.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = list_kinds)]
pub enum EvidenceKind {
    Profile,
    Content,
    Structure,
}

fn list_kinds(_: &str) -> String {
    "use profile, content or structure".into()
}

impl EvidenceKind {
    pub const ALL: [Self; 3] = [Self::Profile, Self::Content, Self::Structure];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A column of the default model's ranking: the sum of the contributions of its parts.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumCount,
    IntoStaticStr,
    VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum Group {
    Profile,
    Content,
    Structure,
    Matched,
    Unmatched,
}

impl Group {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The sign to which its contributions are constrained, if any.
    pub fn get_required_sign(self) -> Option<f32> {
        match self {
            Self::Matched => Some(1.0),
            Self::Unmatched => Some(-1.0),
            Self::Profile | Self::Content | Self::Structure => None,
        }
    }
}
