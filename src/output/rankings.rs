//! Writes the candidate lists of sources as tables, CSV or JSON.

use std::io::{self, Write};

use serde::Serialize;

use super::explanation_json::PairScores;
use super::table::{align_columns, create_row};
use crate::case::Case;
use crate::decisions::Decisions;
use crate::model::Ranking;
use crate::network::{Networks, Source, Verdict};
use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::text::{escape_cell, format_contribution, format_probability, sanitize_text};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum RankingFormat {
    Table,
    Csv,
    Json,
}

/// Ranks `sources` in parallel, and writes each list as soon as it is ready.
pub fn write_rankings(
    case: &Case,
    sources: &[Source],
    max_candidates: usize,
    format: RankingFormat,
    output: &mut impl Write,
    progress: &Progress,
) -> Result<()> {
    let ranker = case.ranker()?;
    let networks = &**case.networks();
    let decisions = case.decisions();
    let contribution_names = ranker.model().settings.model.list_contribution_names();
    let format_ranking = |source, ranking| {
        let list = CandidateList {
            networks,
            decisions,
            source,
            ranking,
        };
        match format {
            RankingFormat::Table => Ok(list.format_table(&contribution_names).into_bytes()),
            RankingFormat::Csv => list.format_csv(),
            RankingFormat::Json => list.format_json(),
        }
    };
    let csv_header = format!(
        "source,target,rank,probability,{},log_odds,no_data,decision\n",
        contribution_names.join(",")
    );
    let (header, separator, footer) = match format {
        RankingFormat::Table => ("", "\n", ""),
        RankingFormat::Csv => (csv_header.as_str(), "", ""),
        RankingFormat::Json => ("[\n", ",\n", "\n]\n"),
    };
    output.write_all(header.as_bytes())?;
    let mut next_separator = "";
    for bytes in ranker.map_rankings(sources, max_candidates, progress, format_ranking) {
        let bytes = bytes??;
        if !bytes.is_empty() {
            output.write_all(next_separator.as_bytes())?;
            output.write_all(&bytes)?;
            next_separator = separator;
        }
    }
    Ok(output.write_all(footer.as_bytes())?)
}

struct CandidateList<'a> {
    networks: &'a Networks,
    decisions: &'a Decisions,
    source: Source,
    ranking: Ranking,
}

#[derive(Serialize)]
struct CandidateRow<'a> {
    source: &'a str,
    target: &'a str,
    rank: usize,
    #[serde(flatten)]
    scores: PairScores<'a>,
    decision: Option<Verdict>,
}

impl CandidateList<'_> {
    fn iter_rows(&self) -> impl Iterator<Item = CandidateRow<'_>> {
        (1..)
            .zip(&self.ranking.candidates)
            .map(|(rank, candidate)| CandidateRow {
                source: self.networks.source.id(self.source),
                target: self.networks.target.id(candidate.target),
                rank,
                scores: PairScores(&candidate.contributions),
                decision: self
                    .decisions
                    .find_verdict(self.source, Some(candidate.target)),
            })
    }

    fn format_csv(&self) -> io::Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new()
            .has_headers(false)
            .from_writer(Vec::new());
        let round_value = |value: f64| (value * 1e9).round() / 1e9;
        for row in self.iter_rows() {
            let contributions = row.scores.0;
            writer.serialize((
                (escape_cell(row.source), escape_cell(row.target), row.rank),
                contributions.probability(),
                Vec::from_iter(
                    contributions
                        .values()
                        .map(|value| round_value(value.unwrap_or(0.0))),
                ),
                round_value(contributions.log_odds()),
                row.scores.list_missing_groups().join(" "),
                row.decision,
            ))?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }

    fn format_json(&self) -> io::Result<Vec<u8>> {
        let rows = self.iter_rows().map(|row| serde_json::to_string(&row));
        Ok(rows
            .collect::<Result<Vec<_>, _>>()?
            .join(",\n")
            .into_bytes())
    }

    fn format_table(&self, contribution_names: &[&str]) -> String {
        let header = [
            &["#", "target", "account", "probability"],
            contribution_names,
        ]
        .concat();
        let mut rows = vec![create_row(header)];
        for (row, candidate) in self.iter_rows().zip(&self.ranking.candidates) {
            let contributions = &candidate.contributions;
            let mut cells = vec![
                row.rank.to_string(),
                row.target.into(),
                self.networks.target.format_long_name(candidate.target),
                format_probability(contributions.probability()),
            ];
            cells.extend(
                contributions
                    .values()
                    .map(|value| format_contribution(value, 1)),
            );
            cells.extend(row.decision.map(|verdict| format!("decision: {verdict}")));
            rows.push(cells);
        }
        let no_match_probability = format_probability(self.ranking.no_match_probability);
        rows.push(create_row(["", "", "none of these", &no_match_probability]));
        let title = self.networks.source.format_title(self.source);
        format!("{}\n{}", sanitize_text(&title), align_columns(&rows, 3))
    }
}
