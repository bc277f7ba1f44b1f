//! `exclude` and `forget`: the commands that remove accounts from a case.

use std::io::Write;

use clap::Args;

use super::CaseArg;
use crate::case::Case;
use crate::cli::console::{print_message, run_with_progress};
use crate::decisions::{AccountKey, Reviewer};
use crate::network::NetworkId;
use crate::output::decisions::format_linked_accounts;
use crate::output::table::create_row;
use crate::util::error::Result;
use crate::util::text::{format_count, to_csv};

#[derive(Args)]
pub struct ExcludeArgs {
    #[command(flatten)]
    case: CaseArg,
    #[command(flatten)]
    accounts: AccountIds,
    /// Remove the accounts from the list
    #[arg(long, requires = "AccountIds")]
    lift: bool,
}

#[derive(Args)]
pub struct ForgetArgs {
    #[command(flatten)]
    case: CaseArg,
    #[command(flatten)]
    accounts: AccountIds,
}

#[derive(Args)]
struct AccountIds {
    /// An account of the source network; can be repeated
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    source: Vec<String>,
    /// An account of the target network; can be repeated
    #[arg(long, value_name = "ID", allow_negative_numbers = true)]
    target: Vec<String>,
}

impl AccountIds {
    fn to_keys(&self) -> Vec<AccountKey> {
        let sources = self
            .source
            .iter()
            .map(|id| AccountKey::new(NetworkId::SOURCE, id));
        let targets = self
            .target
            .iter()
            .map(|id| AccountKey::new(NetworkId::TARGET, id));
        sources.chain(targets).collect()
    }
}

/// Prints the do-not-link list if no account is given.
pub fn run_exclude(args: ExcludeArgs, reviewer: &Reviewer, output: &mut impl Write) -> Result<()> {
    let accounts = args.accounts.to_keys();
    if accounts.is_empty() {
        let mut rows = vec![create_row(["side", "id"])];
        for key in Case::list_excluded(&args.case.directory)? {
            rows.push(create_row([key.network.get_side(), &key.id]));
        }
        return Ok(output.write_all(&to_csv(&rows)?)?);
    }
    let linked = Case::set_excluded(&args.case.directory, &accounts, !args.lift, reviewer)?;
    let status = if args.lift {
        "no longer excluded"
    } else {
        "excluded"
    };
    print_message(format!(
        "{status}: {}",
        format_count(accounts.len(), "account")
    ));
    format_linked_accounts(&linked)
        .iter()
        .for_each(print_message);
    args.case.retrain_outdated_model()
}

pub fn run_forget(args: ForgetArgs, reviewer: &Reviewer) -> Result<()> {
    let accounts = args.accounts.to_keys();
    let linked = run_with_progress(|progress| {
        Case::forget(&args.case.directory, &accounts, reviewer, progress)
    })?;
    print_message(format!(
        "forgotten: {}; your input files and earlier exports are not changed",
        format_count(accounts.len(), "account")
    ));
    format_linked_accounts(&linked)
        .iter()
        .for_each(print_message);
    args.case.retrain_outdated_model()
}
