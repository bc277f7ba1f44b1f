//! The title and the description of each warning.

use crate::network::Networks;
use crate::review::Warning;
use crate::util::text::{format_count, format_probability};

pub fn get_warning_title(warning: &Warning) -> &'static str {
    match warning {
        Warning::NameOnly => "name only",
        Warning::CommonName { .. } => "common name",
        Warning::NearTie { .. } => "near tie",
        Warning::PredictedNeighborsOnly => "predicted neighbors only",
        Warning::Unlikely { .. } => "unlikely",
        Warning::CompetingSource { .. } => "competing source",
    }
}

pub fn describe_warning(networks: &Networks, warning: &Warning) -> String {
    match *warning {
        Warning::NameOnly => {
            "no other field agrees, and neither posts nor neighbors support the link".into()
        }
        Warning::CommonName {
            source_count,
            target_count,
        } => format!(
            "{} and {} have this name",
            format_count(source_count, "source"),
            format_count(target_count, "target")
        ),
        Warning::NearTie {
            other_target,
            other_probability,
            probability,
        } => format!(
            "{} has probability {}, and this candidate {}",
            networks.target.format_short_name(other_target),
            format_probability(other_probability),
            format_probability(probability)
        ),
        Warning::PredictedNeighborsOnly => {
            "the link depends on matched neighbors, and none of them is confirmed".into()
        }
        Warning::Unlikely { probability } => {
            format!(
                "the match probability is {}",
                format_probability(probability)
            )
        }
        Warning::CompetingSource {
            source,
            probability,
        } => format!(
            "{} has probability {} for this target",
            networks.source.format_short_name(source),
            format_probability(probability)
        ),
    }
}

/// `title: description`.
pub fn format_warning(networks: &Networks, warning: &Warning) -> String {
    format!(
        "{}: {}",
        get_warning_title(warning),
        describe_warning(networks, warning)
    )
}
