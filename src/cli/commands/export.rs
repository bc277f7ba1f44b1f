//! `export`: writes decisions, predictions, the report or a model file.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::CaseArg;
use crate::cli::console::{print_message, run_with_progress};
use crate::cli::values::{create_enum_parser, parse_fraction};
use crate::output::export::{ExportKind, ExportOptions, export_case};
use crate::util::error::Result;

#[derive(Args)]
pub struct ExportArgs {
    #[command(flatten)]
    case: CaseArg,
    /// What to export; labels are the active decisions, history is the whole log, and model is a file for `train --from`
    #[arg(value_parser = create_enum_parser::<ExportKind>())]
    kind: ExportKind,
    /// Add names and notes to a CSV file, which otherwise contains ids only
    #[arg(long)]
    details: bool,
    /// The file to write; required for a model [default: standard output]
    #[arg(
        long = "output",
        short = 'o',
        value_name = "FILE",
        required_if_eq("kind", "model")
    )]
    output_path: Option<PathBuf>,
    /// Omit predictions below this match probability
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = parse_fraction)]
    min_probability: f64,
    /// Replace FILE even if it is not an earlier export of this kind
    #[arg(long)]
    force: bool,
    /// Recover the labels or the history of a damaged log, without its damaged entries
    #[arg(long)]
    skip_damaged: bool,
}

pub fn run_export(args: ExportArgs, output: &mut impl Write) -> Result<()> {
    let options = ExportOptions {
        kind: args.kind,
        includes_details: args.details,
        min_probability: args.min_probability,
        is_forced: args.force,
        skips_damage: args.skip_damaged,
    };
    let output_path = args.output_path.as_deref();
    let damage = run_with_progress(|progress| {
        export_case(&args.case.directory, options, output_path, output, progress)
    })?;
    if let Some(damage) = damage {
        print_message(format!(
            "warning: damaged entries left out: {}; a decision that one of them replaced or undid is active again",
            damage.entry_count
        ));
    }
    Ok(())
}
