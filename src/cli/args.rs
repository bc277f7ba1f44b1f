//! The list of commands. Each command's arguments are defined in its module in `commands`.

use clap::{Parser, Subcommand};

use super::commands::{
    CaseArg, bulk, evaluate, exclusions, explain, export, generate, history, import, label,
    maintenance, merge, models, queue, rank, review, study,
};

const EXAMPLES: &str = "Examples:
  anchorlink demo
  anchorlink init case --source forum/ --target chirp/ --anchors known.csv
  anchorlink train case
  anchorlink review case
  anchorlink rank case --top 3 --format csv > candidates.csv
  anchorlink export case labels --output decisions.csv";

/// Link the accounts of one person across two networks, and see the evidence for each link.
///
/// Without a command, opens the start screen. To try it on fictional data, run `anchorlink demo`.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// The name recorded with decisions [default: your login name]
    #[arg(
        long,
        global = true,
        env = "ANCHORLINK_REVIEWER",
        value_name = "NAME",
        display_order = 100
    )]
    pub reviewer: Option<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the sample case, after creating and training it if necessary
    Demo(review::DemoArgs),
    /// Create a case from two networks
    Init(import::InitArgs),
    /// Import a newer export of one network or both, and keep every decision
    Update(import::UpdateArgs),
    /// Add accounts to the do-not-link list, or print the list
    Exclude(exclusions::ExcludeArgs),
    /// Permanently erase accounts from every file of a case
    #[command(mut_group("AccountIds", |group| group.required(true)))]
    Forget(exclusions::ForgetArgs),
    /// Train a model on the active decisions, and make it the model in use
    Train(models::TrainArgs),
    /// Review candidates in the terminal
    Review(review::ReviewArgs),
    /// Count the sources in each queue, or list one queue
    Queue(queue::QueueArgs),
    /// List the candidates of every undecided source, or of one source
    Rank(rank::RankArgs),
    /// Show the evidence and the warnings for any pair
    #[command(allow_negative_numbers = true)]
    Explain(explain::ExplainArgs),
    /// Record a decision
    #[command(allow_negative_numbers = true)]
    Label(label::LabelArgs),
    /// Set the note on a pair or on a source
    #[command(allow_negative_numbers = true)]
    Note(label::NoteArgs),
    /// Undo your latest decision, retraction, bulk confirmation or merge
    Undo(CaseArg),
    /// Redo the step that you undid last
    Redo(CaseArg),
    /// Retract any active decision, and list the predictions that change
    #[command(allow_negative_numbers = true)]
    Retract(history::RetractArgs),
    /// Preview, or with --yes confirm, every predicted link above a threshold
    ConfirmAll(bulk::ConfirmAllArgs),
    /// Merge a colleague's `export labels`; contradicting decisions go to the disagreements queue
    Merge(merge::MergeArgs),
    /// Compare the model in use with the previous one
    Models(models::ModelsArgs),
    /// Measure the accuracy of the model in use
    Evaluate(evaluate::EvaluateArgs),
    /// Run the papers' experiments on a case, without changing it
    Study(study::StudyArgs),
    /// Write decisions or predictions as CSV, the confirmed links as an HTML report, or the model as a file
    Export(export::ExportArgs),
    /// Verify every file of a case, and say what can be recovered
    Check(CaseArg),
    /// Copy a case, even while it is open
    Backup(maintenance::BackupArgs),
    /// Generate two fictional networks, with anchors and a truth file
    Generate(generate::GenerateArgs),
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page
    Man,
}

impl Command {
    /// Checks the constraints between arguments that clap cannot express.
    pub fn check_usage(&self) -> Result<(), String> {
        match self {
            Self::Init(args) => args.networks.require_both_networks(),
            Self::Update(args) => args.networks.require_any_network(),
            Self::Train(args) => args.check_options(),
            Self::Study(args) => args.training.check_parameters(),
            Self::Label(args) => args.check_target(),
            _ => Ok(()),
        }
    }
}
