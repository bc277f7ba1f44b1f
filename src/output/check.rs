//! The result of verifying a case: the state of each file, and what can be recovered.

use crate::case::{CheckedFile, FileState};
use crate::util::text::format_count;

const MAX_LISTED_IDS: usize = 10;

/// A line for each file.
pub fn format_checked_files(files: &[CheckedFile]) -> Vec<String> {
    let format_file = |file: &CheckedFile| {
        let name = file.path.file_name().unwrap_or_default().display();
        match describe_damage(&file.state) {
            Some(description) => format!("{name}: damaged. {description}"),
            None => format!("{name}: intact"),
        }
    };
    files.iter().map(format_file).collect()
}

fn describe_damage(state: &FileState) -> Option<String> {
    Some(match state {
        FileState::Intact => return None,
        FileState::DamagedNetworks => {
            "The posts cannot be verified without it. Restore a backup, or \
            create a new case from your input files, with `export labels` as its anchors"
                .into()
        }
        FileState::DamagedPosts(ids) => format!(
            "The posts of {} are lost ({}{}). `update` with that network's files restores them",
            format_count(ids.len(), "account"),
            ids[..ids.len().min(MAX_LISTED_IDS)].join(", "),
            if ids.len() > MAX_LISTED_IDS {
                ", …"
            } else {
                ""
            }
        ),
        FileState::DamagedEntries(damage) => format!(
            "Lost entries: {}, from entry {} on. Restore a backup, or create a new case with \
            `export labels --skip-damaged` as its anchors",
            damage.entry_count, damage.first_id
        ),
        FileState::DamagedLog(cause) => format!("Restore a backup. The cause: {cause}"),
        FileState::DamagedModel => "No decision is lost. Delete the file, and train again".into(),
        FileState::DamagedCache => "It is only a cache. Delete the file".into(),
    })
}
