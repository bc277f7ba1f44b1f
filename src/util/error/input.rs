//! Import options and files that cannot be used.

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    /// A `--pair` option names a column that the network does not have.
    #[error(
        "the {side} network has no profile column {name:?}{}",
        format_suggestion(nearest_name.as_deref())
    )]
    UnknownProfileColumn {
        side: &'static str,
        name: String,
        /// The existing column name at the smallest edit distance from `name`.
        nearest_name: Option<String>,
    },
    /// A `--type` option names a column that is in no pair.
    #[error("no compared column is named {0:?}, so it cannot have a type; see --pair")]
    UnpairedTypedColumn(String),
}

fn format_suggestion(nearest_name: Option<&str>) -> String {
    nearest_name.map_or(String::new(), |name| format!("; the nearest is {name:?}"))
}
