//! Training and model file failures.

use std::path::PathBuf;

use crate::util::text::format_integer;

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    /// Holds what each requested kind of evidence needs.
    #[error("there is no evidence to compare: in both networks, {}", .0.join(", "))]
    NoEvidence(Vec<&'static str>),
    #[error("infune needs a paired column of names, words that both networks use, or edges")]
    NoInfuneEvidence,
    #[error(
        "{model} needs at least {min_link_count} confirmed links, and this case has {link_count}: \
         import some with `init --anchors`, or add them with `label`"
    )]
    NotEnoughAnchors {
        model: &'static str,
        min_link_count: usize,
        link_count: usize,
    },
    #[error(
        "{}, so training needs at least {min_link_count} confirmed links, and works far better with \
         dozens. Add them with `label`, or with f on the review screen{}{}",
        if *has_only_edges { "edges alone give no seed links" } else { "no profiles or posts agree beyond chance" },
        if suggested_ids.is_empty() { "" } else { ". Start with the best connected sources: " },
        suggested_ids.join(", ")
    )]
    NoSeedLinks {
        has_only_edges: bool,
        min_link_count: usize,
        suggested_ids: Vec<String>,
    },
    #[error(
        "infune compares every source with every target, and takes up to {} accounts a side: \
         use collective or hgan",
        format_integer(*max_account_count)
    )]
    TooManyAccounts { max_account_count: usize },
    #[error(
        "{model} models are not portable, since they learn a vector for each account or term: \
         only a collective model can be exported or loaded from a file"
    )]
    NotPortable { model: &'static str },
    #[error(
        "{}: this is a case's own model, which is not portable: write a model file with \
         `anchorlink export CASE model --output FILE`",
        path.display()
    )]
    CaseModelFile { path: PathBuf },
    #[error(
        "the model file and this case have no part in common: the file has {}, and the case has {}",
        file_parts.join(", "),
        case_parts.join(", ")
    )]
    NoSharedParts {
        file_parts: Vec<String>,
        case_parts: Vec<String>,
    },
    #[error(
        "the model file shares only graph parts with this case, and those need confirmed links: \
         add some with `label`"
    )]
    OnlyGraphParts,
    #[error("this case has no other model: train one more")]
    NoOtherModel,
    #[error("the networks changed during the training: train again")]
    NetworksChanged,
    #[error("cannot start the worker threads: {0}")]
    ThreadPool(#[from] rayon::ThreadPoolBuildError),
}
