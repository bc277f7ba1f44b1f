//! Parsing and tab completion of the paths that users type.

use std::path::{MAIN_SEPARATOR, Path, PathBuf, is_separator};

use tui_input::Input;

const MAX_DIRECTORY_ENTRIES: usize = 5000;

/// Trims `text`, and expands a leading `~/` to the home directory.
pub fn parse_path(text: &str) -> PathBuf {
    match (text.trim().strip_prefix("~/"), std::env::home_dir()) {
        (Some(relative_path), Some(home_directory)) => home_directory.join(relative_path),
        _ => text.trim().into(),
    }
}

/// Returns the sorted file names that start with the last component of `text`. A directory's name
/// ends with a separator. Hidden files are omitted if that component is empty.
pub fn list_completions(text: &str) -> Vec<String> {
    let (directory, prefix) = split_last_component(text);
    let Ok(entries) = Path::new(".").join(parse_path(directory)).read_dir() else {
        return Vec::new();
    };
    let mut names: Vec<String> = entries
        .flatten()
        .take(MAX_DIRECTORY_ENTRIES)
        .filter_map(|entry| {
            let mut name = entry.file_name().into_string().ok()?;
            if !name.starts_with(prefix) || (prefix.is_empty() && name.starts_with('.')) {
                return None;
            }
            if entry.path().is_dir() {
                name.push(MAIN_SEPARATOR);
            }
            Some(name)
        })
        .collect();
    names.sort();
    names
}

/// Extends the path in `input` to the longest common prefix of its completions.
pub fn complete_path(input: &mut Input) {
    let names = list_completions(input.value());
    if let (Some(first), Some(last)) = (names.first(), names.last()) {
        let common_prefix = first
            .chars()
            .zip(last.chars())
            .map_while(|(left, right)| (left == right).then_some(left));
        let (directory, _) = split_last_component(input.value());
        *input = Input::new(directory.chars().chain(common_prefix).collect());
    }
}

fn split_last_component(text: &str) -> (&str, &str) {
    text.split_at(text.rfind(is_separator).map_or(0, |index| index + 1))
}
