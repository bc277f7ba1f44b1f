//! `check` and `backup`: the commands that protect a case against damage.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::{CaseArg, write_lines};
use crate::case::{Case, FileState};
use crate::cli::console::{print_message, run_with_progress};
use crate::output::check::format_checked_files;
use crate::util::error::{Result, StorageError};

#[derive(Args)]
pub struct BackupArgs {
    #[command(flatten)]
    case: CaseArg,
    /// The directory to create
    #[arg(value_name = "PATH")]
    backup_directory: PathBuf,
}

pub fn run_check(args: CaseArg, output: &mut impl Write) -> Result<()> {
    let files = run_with_progress(|progress| Case::check_files(&args.directory, progress))?;
    // A closed pipe must not hide the damage from the exit code.
    let written =
        write_lines(format_checked_files(&files), output).and_then(|()| Ok(output.flush()?));
    match files
        .iter()
        .filter(|file| file.state != FileState::Intact)
        .count()
    {
        0 => written,
        count => Err(StorageError::DamagedFiles { count }.into()),
    }
}

pub fn run_backup(args: BackupArgs) -> Result<()> {
    let path = &args.backup_directory;
    run_with_progress(|progress| Case::write_backup(&args.case.directory, path, progress))?;
    print_message(format!("wrote {}", path.display()));
    Ok(())
}
