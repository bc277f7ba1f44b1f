//! `generate`: writes a synthetic data set.

use std::path::PathBuf;

use clap::Args;

use crate::cli::console::print_message;
use crate::cli::values::parse_fraction;
use crate::synthetic::{self, GeneratorOptions};
use crate::util::error::{InFile, Result};
use crate::util::files;
use crate::util::text::format_count;

#[derive(Args)]
pub struct GenerateArgs {
    /// The directory to create
    #[arg(value_name = "DIRECTORY")]
    output_directory: PathBuf,
    /// The number of accounts in each network
    #[arg(long, value_name = "N", default_value_t = GeneratorOptions::default().account_count)]
    accounts: usize,
    /// The random seed
    #[arg(long, value_name = "N", default_value_t = GeneratorOptions::default().seed)]
    seed: u64,
    /// The fraction of true links that become anchors
    #[arg(long, value_name = "SHARE", default_value_t = GeneratorOptions::default().anchor_share, value_parser = parse_fraction)]
    anchor_share: f64,
}

pub fn run_generate(args: GenerateArgs) -> Result<()> {
    let directory = &args.output_directory;
    let options = GeneratorOptions {
        account_count: args.accounts,
        seed: args.seed,
        anchor_share: args.anchor_share,
    };
    files::check_directory_empty(directory)?;
    let summary = synthetic::generate_dataset(&options, directory).in_file(directory)?;
    print_message(format!(
        "wrote forum and chirp to {}: {} each, {}, {}",
        directory.display(),
        format_count(summary.source_account_count, "account"),
        format_count(summary.link_count, "true link"),
        format_count(summary.anchor_count, "anchor"),
    ));
    Ok(())
}
