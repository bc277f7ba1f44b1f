//! Reads an edges file.

use std::borrow::Cow;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use super::accounts::AccountTableBuilder;
use super::dialect::{DecimalMark, Dialect};
use super::interner::Interner;
use super::numbers::{DecimalMarkDetector, parse_number};
use super::report::{FileReport, SkipReason};
use super::schema::{ColumnRole, DIRECTION_COLUMN, TableKind};
use super::table::TableReader;
use crate::network::Edge;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Returns the sorted, distinct, directed edges, the names of the edge types, and the report.
pub fn read_edges(
    path: &Path,
    accounts: &mut AccountTableBuilder,
    dialect: &Dialect,
    progress: &Progress,
) -> Result<(Vec<Edge>, Vec<String>, FileReport)> {
    let is_account_id = |id: &str| accounts.contains_id(id);
    let mut table = TableReader::open(path, TableKind::Edges, dialect, &is_account_id)?;
    let source_column = table.require_column(ColumnRole::Source)?;
    let target_column = table.require_column(ColumnRole::Target)?;
    let type_column = table.find_column(ColumnRole::Type);
    let weight_column = table.find_column(ColumnRole::Weight);
    let direction_column = table.find_named_column(DIRECTION_COLUMN);
    // Gephi writes the direction in `Type`, and the edge type in `Kind`.
    let gephi_kind_column = table.find_named_column("kind");
    let mut edges = Vec::new();
    let mut undirected_indices = Vec::new();
    let mut edge_types = Interner::default();
    let mut weight_parser = WeightParser::default();
    while table.read_row()? {
        progress.check_cancelled()?;
        let endpoints = accounts.resolve_accounts(&mut table, [source_column, target_column])?;
        let Some([from, to]) = endpoints else {
            continue;
        };
        if from == to {
            table.record_skipped_row(SkipReason::SelfLoop, source_column);
            continue;
        }
        let has_value =
            |column, value: &str| table.get_optional_field(column).eq_ignore_ascii_case(value);
        let has_undirected_type = has_value(type_column, "undirected");
        if has_undirected_type
            || has_value(direction_column, "false")
            || has_value(direction_column, "0")
        {
            undirected_indices.push(edges.len());
        }
        let type_name = if has_undirected_type || has_value(type_column, "directed") {
            table.get_optional_field(gephi_kind_column)
        } else {
            table.get_optional_field(type_column)
        };
        edges.push(Edge {
            from,
            to,
            edge_type: edge_types.intern(&normalize_type_name(type_name)),
            weight: weight_parser.parse_weight(&table, weight_column, edges.len())?,
        });
    }
    weight_parser.resolve_ambiguous_weights(&mut table, &mut edges)?;
    accounts.report_float_ids(&mut table);

    table.report_unused_columns(&[direction_column, gephi_kind_column]);
    let row_count = edges.len();
    let mut undirected_edges = Vec::with_capacity(undirected_indices.len());
    for &index in undirected_indices.iter().rev() {
        let edge = edges.swap_remove(index);
        undirected_edges.push(Edge {
            from: edge.from.min(edge.to),
            to: edge.from.max(edge.to),
            ..edge
        });
    }
    merge_duplicate_edges(&mut edges);
    merge_duplicate_edges(&mut undirected_edges);
    let duplicate_count = row_count - edges.len() - undirected_edges.len();
    if !undirected_edges.is_empty() {
        table.add_notice("an undirected edge counts as one edge in each direction".to_owned());
        edges.extend(undirected_edges.iter().flat_map(|&edge| {
            let reversed_edge = Edge {
                from: edge.to,
                to: edge.from,
                ..edge
            };
            [edge, reversed_edge]
        }));
        merge_duplicate_edges(&mut edges);
    }
    let mut report = table.finish()?;
    report.record_skipped_rows(SkipReason::Duplicate, duplicate_count, || None);
    let type_names = edge_types.strings.iter().map(Into::into).collect();
    Ok((edges, type_names, report))
}

/// Applies NFKC and lowercases, so that `Reply` and `reply` are one type.
fn normalize_type_name(text: &str) -> Cow<'_, str> {
    let is_lowercase_ascii = |byte: u8| byte.is_ascii() && !byte.is_ascii_uppercase();
    if text.bytes().all(is_lowercase_ascii) {
        text.into()
    } else {
        String::from_iter(text.nfkc()).to_lowercase().into()
    }
}

/// Sorts `edges`, and merges those with equal endpoints and type by summing their weights.
pub fn merge_duplicate_edges(edges: &mut Vec<Edge>) {
    let get_sort_key = |edge: &Edge| {
        let endpoints = u64::from(edge.from) << 32 | u64::from(edge.to);
        (endpoints, edge.edge_type)
    };
    edges.sort_unstable_by_key(get_sort_key);
    edges.dedup_by(|edge, previous_edge| {
        let is_duplicate = get_sort_key(edge) == get_sort_key(previous_edge);
        if is_duplicate {
            previous_edge.weight += edge.weight;
        }
        is_duplicate
    });
}

/// Parses weights in one pass. It assumes a decimal point, and corrects the ambiguous weights
/// afterwards if the column as a whole has decimal commas.
#[derive(Default)]
struct WeightParser {
    detector: DecimalMarkDetector,
    /// The edge index and the value with a decimal comma, where that differs from the assumed one.
    decimal_comma_weights: Vec<(usize, f32)>,
}

impl WeightParser {
    /// A missing weight is 1.
    fn parse_weight(
        &mut self,
        table: &TableReader,
        weight_column: Option<usize>,
        edge_index: usize,
    ) -> Result<f32> {
        let text = table.get_optional_field(weight_column);
        if text.is_empty() {
            return Ok(1.0);
        }
        let interpretations = parse_number(text);
        self.detector
            .observe_value(text, table.line_number(), &interpretations);
        let parse_finite = |text: &str| text.parse().ok().filter(|weight: &f32| weight.is_finite());
        let [with_point, with_comma] = interpretations.map(|number| parse_finite(&number?));
        if let Some(weight) = with_comma
            && with_point != with_comma
        {
            self.decimal_comma_weights.push((edge_index, weight));
        }
        let weight = with_point
            .or(with_comma)
            .or_else(|| parse_finite(&text.replace(',', ".")));
        weight.ok_or_else(|| {
            table.make_error(format!(
                "`weight` must be a number such as 2 or 0.5, not {text:?}"
            ))
        })
    }

    fn resolve_ambiguous_weights(self, table: &mut TableReader, edges: &mut [Edge]) -> Result<()> {
        let decimal_mark = self
            .detector
            .select_mark(table.dialect.decimal_mark, table.is_semicolon_delimited())
            .map_err(|ambiguous| {
                table.make_error_at(ambiguous.line_number, format!("the weight {ambiguous}"))
            })?;
        table.add_notice(
            self.detector
                .format_guess(decimal_mark, table.dialect.decimal_mark)
                .map(|guess| format!("weights: {guess}")),
        );
        if decimal_mark == DecimalMark::Comma {
            for (edge_index, weight) in self.decimal_comma_weights {
                edges[edge_index].weight = weight;
            }
        }
        Ok(())
    }
}
