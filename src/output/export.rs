//! Exports a case as CSV, HTML or a model file. No export mixes decisions with predictions.

use std::io::Write;
use std::path::Path;

use strum::{EnumString, IntoStaticStr, VariantArray};

use super::decision_tables::{
    DISPUTED_COLUMN, NAME_COLUMNS, create_history_header, create_labels_header, format_cell,
    format_history, format_labels,
};
use super::destination::{read_replaced_prefix, write_file};
use super::report::{is_report, render_report};
use super::table::{Row, create_row};
use crate::case::{Case, ExportedDecisions, check_output_path, is_anchors_file, is_model_file};
use crate::decisions::{LogDamage, Reviewer};
use crate::util::error::{RequestError, Result};
use crate::util::progress::Progress;
use crate::util::text::to_csv;

#[derive(Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum ExportKind {
    /// The active decisions, including anchors. The file can be imported as anchors.
    Labels,
    /// The whole log, including entries that were undone or replaced.
    History,
    /// The top candidate of each undecided source.
    Predictions,
    /// An HTML page with the evidence for each confirmed link.
    Report,
    /// The weights of the model in use, for `train --from`. It needs an output path.
    Model,
}

#[derive(Clone, Copy, Debug)]
pub struct ExportOptions {
    pub kind: ExportKind,
    /// Adds names and notes to a CSV file, which otherwise identifies accounts by id only.
    pub includes_details: bool,
    /// Predictions below this match probability are omitted.
    pub min_probability: f64,
    /// Allows the output to replace a file that is not an earlier export of the same kind.
    pub is_forced: bool,
    /// Omits the damaged entries of the log, instead of failing.
    pub skips_damage: bool,
}

/// Writes to `output_path` if it is given, and otherwise to `output`. After a failure, an existing
/// file at `output_path` is unchanged. Returns the damage that was skipped.
pub fn export_case(
    case_directory: &Path,
    options: ExportOptions,
    output_path: Option<&Path>,
    output: &mut dyn Write,
    progress: &Progress,
) -> Result<Option<LogDamage>> {
    if let Some(path) = output_path {
        check_output_path(case_directory, path)?;
        if !options.is_forced {
            check_replaceable(case_directory, options.kind, path)?;
        }
    }
    let mut damage = None;
    let mut read_decisions = || {
        let ExportOptions {
            includes_details,
            skips_damage,
            ..
        } = options;
        ExportedDecisions::read(case_directory, includes_details, skips_damage)
            .inspect(|decisions| damage = decisions.damage)
    };
    let open_case = || {
        let mut case = Case::open(case_directory, &Reviewer::default())?;
        case.load_or_retrain_model(progress).map(|_| case)
    };
    let bytes = match options.kind {
        ExportKind::Labels => to_csv(&format_labels(&read_decisions()?, options.includes_details))?,
        ExportKind::History => to_csv(&format_history(
            &read_decisions()?,
            options.includes_details,
        ))?,
        ExportKind::Predictions => to_csv(&format_predictions(&open_case()?, options, progress)?)?,
        ExportKind::Report => render_report(&open_case()?, progress)?.into_bytes(),
        ExportKind::Model => {
            let path = output_path.ok_or(RequestError::MissingModelOutput)?;
            return open_case()?.write_model_file(path).map(|()| None);
        }
    };
    match output_path {
        Some(path) => write_file(path, &bytes)?,
        None => output.write_all(&bytes)?,
    }
    Ok(damage)
}

/// Fails if there is a file at `path`, unless it is empty, or an export of `kind` that the case did not import.
fn check_replaceable(case_directory: &Path, kind: ExportKind, path: &Path) -> Result<()> {
    let Some(prefix) = read_replaced_prefix(path)? else {
        return Ok(());
    };
    let header = prefix.split('\n').next().unwrap_or_default();
    let header = header
        .trim_end_matches(DISPUTED_COLUMN)
        .trim_end_matches(',');
    let has_header = |create_header: fn(bool) -> Row| {
        [false, true]
            .map(|includes_details| create_header(includes_details).join(","))
            .iter()
            .any(|h| h == header)
    };
    let is_export = match kind {
        ExportKind::Labels => has_header(create_labels_header),
        ExportKind::History => has_header(create_history_header),
        ExportKind::Predictions => has_header(create_predictions_header),
        ExportKind::Report => is_report(&prefix),
        ExportKind::Model => is_model_file(path),
    };
    let is_input = is_anchors_file(case_directory, path);
    match is_export && !is_input {
        true => Ok(()),
        false => Err(RequestError::OutputExists {
            path: path.into(),
            is_input,
        }
        .into()),
    }
}

fn create_predictions_header(includes_details: bool) -> Row {
    let mut header = create_row(["source", "target", "probability", "model"]);
    if includes_details {
        header.extend(create_row(NAME_COLUMNS));
    }
    header
}

fn format_predictions(
    case: &Case,
    options: ExportOptions,
    progress: &Progress,
) -> Result<Vec<Row>> {
    let networks = case.networks();
    let model_name = format_cell(case.get_model_name());
    let mut rows = vec![create_predictions_header(options.includes_details)];
    let predictions = case.create_prediction_cache()?.load_exact(progress)?;
    for source in case.list_undecided_sources() {
        let prediction = predictions.get(source);
        let probability = prediction.get_probability(0);
        if let Some(target) = prediction.top_target()
            && probability >= options.min_probability
        {
            let mut row = create_row([
                networks.source.id(source),
                networks.target.id(target),
                &probability.to_string(),
                &model_name,
            ]);
            if options.includes_details {
                row.push(networks.source.format_long_name(source));
                row.push(networks.target.format_long_name(target));
            }
            rows.push(row);
        }
    }
    Ok(rows)
}
