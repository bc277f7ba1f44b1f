//! Writes the explanation of a pair as JSON. Scripts depend on its keys and values.

use std::io::{self, Write};

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::case::Case;
use crate::model::Contributions;
use crate::network::{Account, Network};
use crate::review::{Explanation, LinkedNeighbor};

/// Serializes a pair's scores. A group without data contributes 0, and is listed in `no_data`.
pub(super) struct PairScores<'a>(pub &'a Contributions);

impl PairScores<'_> {
    pub fn list_missing_groups(&self) -> Vec<&'static str> {
        self.0
            .iter_named()
            .filter(|(_, value)| value.is_none())
            .map(|(name, _)| name)
            .collect()
    }
}

impl Serialize for PairScores<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let contributions = self
            .0
            .iter_named()
            .map(|(name, value)| (name, json!(value.unwrap_or(0.0))));
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("probability", &self.0.probability())?;
        map.serialize_entry("log_odds", &self.0.log_odds())?;
        map.serialize_entry("contributions", &Value::from_iter(contributions))?;
        map.serialize_entry("no_data", &self.list_missing_groups())?;
        map.end()
    }
}

#[derive(Serialize)]
struct Document<'a> {
    source: &'a str,
    target: &'a str,
    #[serde(flatten)]
    scores: PairScores<'a>,
    parts: Vec<Part<'a>>,
    #[serde(flatten)]
    evidence: Value,
}

#[derive(Serialize)]
struct Part<'a> {
    group: &'a str,
    name: &'a str,
    /// 0 for missing data.
    value: f64,
}

pub fn write_explanation_json(
    case: &Case,
    explanation: &Explanation,
    notes: &[String],
    output: &mut impl Write,
) -> io::Result<()> {
    let networks = case.networks();
    let neighbors = &explanation.neighbors;
    let serialize_source = |&source| serialize_account(&networks.source, source);
    let serialize_target = |&target| serialize_account(&networks.target, target);
    let serialize_link = |link: &LinkedNeighbor| {
        json!({
            "source": serialize_account(&networks.source, link.source),
            "target": serialize_account(&networks.target, link.target),
            "status": if link.is_confirmed() { "confirmed" } else { "predicted" },
            "weight": link.predicted_weight.unwrap_or(1.0),
            "neighbor_of": link.neighbor_of,
            "probability": link.probability,
            "degrees": link.degrees,
            "edge_types": link.edge_types,
            "share": link.share,
        })
    };
    let parts = explanation.parts.iter().map(|part| Part {
        group: part.group,
        name: &part.name,
        value: part.value.unwrap_or(0.0),
    });
    let document = Document {
        source: networks.source.id(explanation.source),
        target: networks.target.id(explanation.target),
        scores: PairScores(&explanation.contributions),
        parts: parts.collect(),
        evidence: json!({
            "model": case.get_model_name(),
            "decision": case.decisions().find_verdict(explanation.source, Some(explanation.target)),
            "notes": notes,
            "readings": explanation.diagnostics,
            "fields": explanation.fields,
            "posts": { "source": explanation.post_counts[0], "target": explanation.post_counts[1] },
            "rare_words": explanation.rare_words,
            "rare_terms": Value::from_iter(explanation.shared_terms.iter().map(|(kind, terms)| (kind.name(), json!(terms)))),
            "activity": explanation.activity,
            "neighbors": {
                "matched": Value::from_iter(neighbors.matched.iter().map(serialize_link)),
                "weaker_matches": neighbors.weaker_match_count,
                "unmatched": Value::from_iter(neighbors.unmatched.iter().map(serialize_link)),
                "not_linked": {
                    "source": Value::from_iter(neighbors.unlinked_sources.iter().map(serialize_source)),
                    "target": Value::from_iter(neighbors.unlinked_targets.iter().map(serialize_target)),
                },
            },
        }),
    };
    serde_json::to_writer_pretty(&mut *output, &document)?;
    writeln!(output)
}

fn serialize_account<A: Account>(network: &Network<A>, account: A) -> Value {
    json!({ "id": network.id(account), "name": network.format_long_name(account) })
}
