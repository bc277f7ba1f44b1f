//! The options that select the input files and how they are parsed.

use std::path::PathBuf;

use clap::Args;

use crate::case::{
    ColumnRole, DateOrder, DecimalMark, Dialect, EncodingRule, ImportOptions, NetworkFiles,
    PairingOptions,
};
use crate::network::ValueType;

#[derive(Args)]
pub struct NetworkOptions {
    /// The network to search from: a directory with any of accounts.csv, edges.csv and posts.csv, or one file
    #[arg(long, value_name = "PATH")]
    source: Option<PathBuf>,
    /// The network to search in
    #[arg(long, value_name = "PATH")]
    target: Option<PathBuf>,
    /// Compare two profile columns whose names differ, or omit one with `COLUMN=`; can be repeated
    #[arg(long, value_name = "SOURCE_COLUMN=TARGET_COLUMN", value_parser = parse_column_pair)]
    pair: Vec<(String, String)>,
    /// Compare a profile column as text, name, handle, email, phone, url, date, number, identifier, coordinates, list or category; can be repeated
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = parse_column_type)]
    types: Vec<(String, ValueType)>,
    /// The source network's accounts
    #[arg(long, value_name = "FILE", help_heading = INDIVIDUAL_FILES_HEADING)]
    source_accounts: Option<PathBuf>,
    /// The source network's edges
    #[arg(long, value_name = "FILE", help_heading = INDIVIDUAL_FILES_HEADING)]
    source_edges: Option<PathBuf>,
    /// The source network's posts
    #[arg(long, value_name = "FILE", help_heading = INDIVIDUAL_FILES_HEADING)]
    source_posts: Option<PathBuf>,
    /// The target network's accounts
    #[arg(long, value_name = "FILE", help_heading = INDIVIDUAL_FILES_HEADING)]
    target_accounts: Option<PathBuf>,
    /// The target network's edges
    #[arg(long, value_name = "FILE", help_heading = INDIVIDUAL_FILES_HEADING)]
    target_edges: Option<PathBuf>,
    /// The target network's posts
    #[arg(long, value_name = "FILE", help_heading = INDIVIDUAL_FILES_HEADING)]
    target_posts: Option<PathBuf>,
    #[command(flatten)]
    parsing: ParsingOptions,
    /// The order of day and month in profile dates such as 01/02/2024: dmy or mdy
    #[arg(long, value_name = "ORDER", help_heading = PARSING_HEADING)]
    dates: Option<DateOrder>,
    /// The decimal mark in numbers such as 1,234: point or comma
    #[arg(long, value_name = "MARK", help_heading = PARSING_HEADING)]
    decimal: Option<DecimalMark>,
}

const INDIVIDUAL_FILES_HEADING: &str = "Individual files";
const PARSING_HEADING: &str = "Parsing";

#[derive(Args)]
pub struct ParsingOptions {
    /// The encoding of files that are not UTF-8, such as windows-1252, or posts.csv=gbk for one file name; can be repeated
    #[arg(long, value_name = "[FILE=]NAME", help_heading = PARSING_HEADING)]
    encoding: Vec<EncodingRule>,
    /// Read a column as id, source, target, type, weight, account, text, time or decision; can be repeated
    #[arg(long, value_name = "ROLE=COLUMN", value_parser = parse_column_role, help_heading = PARSING_HEADING)]
    column: Vec<(ColumnRole, String)>,
}

impl ParsingOptions {
    pub fn to_dialect(&self) -> Dialect {
        Dialect {
            encoding_rules: self.encoding.clone(),
            column_roles: self.column.clone(),
            ..Dialect::default()
        }
    }
}

impl NetworkOptions {
    pub fn require_both_networks(&self) -> Result<(), String> {
        let import = self.to_import(None);
        if import.source.is_empty() {
            Err("the source network is missing: specify it with --source".into())
        } else if import.target.is_empty() {
            Err("the target network is missing: specify it with --target".into())
        } else {
            Ok(())
        }
    }

    pub fn require_any_network(&self) -> Result<(), String> {
        let import = self.to_import(None);
        if import.source.is_empty() && import.target.is_empty() {
            return Err("specify a newer export with --source, --target or both".into());
        }
        Ok(())
    }

    pub fn to_import(&self, anchors: Option<PathBuf>) -> ImportOptions {
        let create_files = |path: &Option<PathBuf>, parts: [&Option<PathBuf>; 3]| NetworkFiles {
            network_path: path.clone(),
            table_paths: parts.map(Clone::clone),
        };
        ImportOptions {
            source: create_files(
                &self.source,
                [
                    &self.source_accounts,
                    &self.source_edges,
                    &self.source_posts,
                ],
            ),
            target: create_files(
                &self.target,
                [
                    &self.target_accounts,
                    &self.target_edges,
                    &self.target_posts,
                ],
            ),
            anchors,
            allows_drastic_update: false,
            pairing: PairingOptions {
                pairs: self.pair.clone(),
                types: self.types.clone(),
            },
            dialect: Dialect {
                date_order: self.dates,
                decimal_mark: self.decimal,
                ..self.parsing.to_dialect()
            },
        }
    }
}

fn parse_column_pair(text: &str) -> Result<(String, String), &'static str> {
    let (source, target) = text
        .split_once('=')
        .ok_or("expected SOURCE_COLUMN=TARGET_COLUMN, such as city=town")?;
    Ok((source.into(), target.into()))
}

fn parse_column_type(text: &str) -> Result<(String, ValueType), String> {
    let (column, value_type) = text
        .rsplit_once('=')
        .ok_or("expected COLUMN=TYPE, such as member_no=identifier")?;
    Ok((column.into(), value_type.parse()?))
}

fn parse_column_role(text: &str) -> Result<(ColumnRole, String), String> {
    let (role, column) = text
        .split_once('=')
        .ok_or("expected ROLE=COLUMN, such as id=member_no")?;
    Ok((role.parse()?, column.trim().to_lowercase()))
}
