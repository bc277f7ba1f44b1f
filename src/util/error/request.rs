//! Decisions, queries and other requests that cannot be carried out.

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the decision {verdict} needs a target id")]
    MissingTarget { verdict: &'static str },
    #[error("the decision {verdict} takes no target id")]
    UnexpectedTarget { verdict: &'static str },
    #[error("nothing to undo for reviewer {reviewer}")]
    NothingToUndo { reviewer: String },
    #[error("nothing to redo for reviewer {reviewer}")]
    NothingToRedo { reviewer: String },
    #[error(
        "cannot retract: no active decision for source {source_id:?} {}",
        match target_id {
            Some(id) => format!("and target {id:?}"),
            None => "without a target".into(),
        }
    )]
    NoActiveDecision {
        source_id: String,
        target_id: Option<String>,
    },
    #[error("{source_id} is marked as having no match: retract that first")]
    ContradictsNoMatch { source_id: String },
    #[error("the threshold is {text:?}, expected a probability above 0.5 and at most 1")]
    InvalidBulkThreshold { text: String },
    #[error("the error rate is {text:?}, expected a share between 0 and 0.5, such as 0.01 or 1%")]
    InvalidErrorRate { text: String },
    #[error(
        "{term:?} is not a filter term: expected terms such as `{examples}`, with any of {}",
        group_names.join(", ")
    )]
    InvalidFilterTerm {
        term: String,
        examples: &'static str,
        group_names: Vec<&'static str>,
    },
    #[error("the model has no hold-out set: it was trained on too few confirmed links")]
    EmptyHoldout,
    #[error("{}: every link in this truth file is already decided in the case", path.display())]
    NoUndecidedTruth { path: std::path::PathBuf },
    #[error("the {study} study needs --model infune, edges, and a --lambda above 0")]
    InapplicableStudy { study: &'static str },
    #[error("{}: the output file is one of the case's own files", path.display())]
    OutputIsCaseFile { path: std::path::PathBuf },
    #[error(
        "{}: the file {}; choose another name, or replace it with --force",
        path.display(),
        if *is_input { "is the anchors file of this case" } else { "exists, and is not an earlier export of this kind" }
    )]
    OutputExists {
        path: std::path::PathBuf,
        is_input: bool,
    },
    #[error("a model file is binary, and is not written to standard output: specify --output FILE")]
    MissingModelOutput,
    #[error("{}: the output path of a model file must be a regular file", path.display())]
    InvalidModelOutput { path: std::path::PathBuf },
    #[error(
        "{}: not a model file: write one with `anchorlink export CASE model --output FILE`",
        path.display()
    )]
    NotModelFile { path: std::path::PathBuf },
    #[error("no home directory was found: specify a directory with `demo --case`")]
    NoDataDirectory,
}
