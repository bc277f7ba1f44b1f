//! `init` and `update`: the commands that import networks.

use std::path::PathBuf;

use clap::Args;

use super::CaseArg;
use crate::case::{Case, ImportOptions};
use crate::cli::console::{print_message, run_with_progress};
use crate::cli::input_options::NetworkOptions;
use crate::decisions::Reviewer;
use crate::util::error::{Error, Result, StorageError};

#[derive(Args)]
pub struct InitArgs {
    /// The case directory to create
    #[arg(value_name = "CASE")]
    case_directory: PathBuf,
    /// Known links, with the columns source and target
    #[arg(long, value_name = "FILE")]
    anchors: Option<PathBuf>,
    #[command(flatten)]
    pub networks: NetworkOptions,
}

#[derive(Args)]
pub struct UpdateArgs {
    #[command(flatten)]
    case: CaseArg,
    /// Apply the update even if it removes many accounts, or gives existing ids to other people
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    pub networks: NetworkOptions,
}

pub fn run_init(args: InitArgs, reviewer: &Reviewer) -> Result<()> {
    let import = args.networks.to_import(args.anchors);
    let directory = &args.case_directory;
    let report =
        run_with_progress(|progress| Case::create(directory, &import, reviewer, progress))?;
    report.to_string().lines().for_each(print_message);
    print_message(format!(
        "created the case; next: anchorlink train {}",
        directory.display()
    ));
    Ok(())
}

pub fn run_update(args: UpdateArgs) -> Result<()> {
    let import = ImportOptions {
        allows_drastic_update: args.yes,
        ..args.networks.to_import(None)
    };
    let result =
        run_with_progress(|progress| Case::update(&args.case.directory, &import, progress));
    if let Err(Error::Storage(StorageError::DrasticUpdate { preview })) = &result {
        preview.lines().for_each(print_message);
    }
    let report = result?;
    report.to_string().lines().for_each(print_message);
    print_message("updated the case");
    args.case.retrain_outdated_model()
}
