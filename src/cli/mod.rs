//! The command line. Data goes to standard output; progress and messages go to standard error.

mod args;
mod commands;
mod console;
mod input_options;
mod training_options;
mod values;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::sync::Arc;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use crate::decisions::Reviewer;
use crate::tui;
use crate::util::error::{Error, Result};
use crate::util::signals;
use args::{Args, Command};
use commands::{
    bulk, evaluate, exclusions, explain, export, generate, history, import, label, maintenance,
    manual, merge, models, queue, rank, review, study,
};
use console::print_message;

const OUTPUT_BUFFER_BYTES: usize = 1 << 16;

/// Exits with 0 on success or a closed pipe, 2 on a usage error, and 1 on any other error.
pub fn main() -> ExitCode {
    let Args { command, reviewer } = Args::parse();
    if let Some(Err(message)) = command.as_ref().map(Command::check_usage) {
        Args::command()
            .error(ErrorKind::ArgumentConflict, message)
            .exit();
    }
    let reviewer_name = reviewer.or_else(|| whoami::username().ok());
    let reviewer = Reviewer::new(reviewer_name.as_deref().unwrap_or("unknown"));
    let mut output = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout());
    signals::exit_on_bus_error(tui::restore_terminal);
    let result = console::wait_for_locks(Arc::default(), || match command {
        Some(command) => run_command(command, &reviewer, &mut output),
        None => review::run_start_screen(&reviewer),
    });
    match result.and_then(|()| Ok(output.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Error::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            print_message(format!("error: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn run_command(command: Command, reviewer: &Reviewer, output: &mut impl Write) -> Result<()> {
    match command {
        Command::Demo(args) => review::run_demo(args, reviewer),
        Command::Init(args) => import::run_init(args, reviewer),
        Command::Update(args) => import::run_update(args),
        Command::Exclude(args) => exclusions::run_exclude(args, reviewer, output),
        Command::Forget(args) => exclusions::run_forget(args, reviewer),
        Command::Train(args) => models::run_train(args, reviewer),
        Command::Review(args) => review::run_review(args, reviewer),
        Command::Queue(args) => queue::run_queue(args, reviewer, output),
        Command::Rank(args) => rank::run_rank(args, reviewer, output),
        Command::Explain(args) => explain::run_explain(args, reviewer, output),
        Command::Label(args) => label::run_label(args, reviewer),
        Command::Note(args) => label::run_note(args, reviewer),
        Command::Undo(args) => history::run_undo(args, reviewer),
        Command::Redo(args) => history::run_redo(args, reviewer),
        Command::Retract(args) => history::run_retract(args, reviewer, output),
        Command::ConfirmAll(args) => bulk::run_confirm_all(args, reviewer, output),
        Command::Merge(args) => merge::run_merge(args, reviewer),
        Command::Models(args) => models::run_models(args, reviewer, output),
        Command::Evaluate(args) => evaluate::run_evaluate(args, reviewer, output),
        Command::Study(args) => study::run_study(args, reviewer, output),
        Command::Export(args) => export::run_export(args, output),
        Command::Check(args) => maintenance::run_check(args, output),
        Command::Backup(args) => maintenance::run_backup(args),
        Command::Generate(args) => generate::run_generate(args),
        Command::Completions { shell } => Ok(manual::write_completions(shell, output)?),
        Command::Man => Ok(manual::write_manual_page(output)?),
    }
}
