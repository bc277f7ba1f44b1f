//! The list of recent cases, and each reviewer's position in a case.
//!
//! Neither is essential, so errors in reading and writing their files are ignored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Case, CasePaths};
use crate::review::Queue;
use crate::util::{files, lock_wait};

const RECENT_CASES_FILE: &str = "recent.json";
const MAX_RECENT_CASES: usize = 8;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Bookmark {
    /// The id of the source that was on screen.
    pub source: String,
    pub queue: Queue,
    pub filter: String,
    /// The id of the latest log entry about the source, to detect later decisions.
    #[serde(rename = "entry")]
    pub last_entry_id: i64,
}

type BookmarksByReviewer = BTreeMap<String, Bookmark>;

fn read_json<T: DeserializeOwned + Default>(path: &Path) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap_or_default()).unwrap_or_default()
}

fn write_json(path: &Path, value: &impl Serialize) {
    if let Ok(json) = serde_json::to_vec(value) {
        let _ = files::replace_private_file(path, &json);
    }
}

/// The directories of the recently opened cases that still exist, most recent first.
pub fn list_recent_cases(data_directory: &Path) -> Vec<PathBuf> {
    let mut directories: Vec<PathBuf> = read_json(&data_directory.join(RECENT_CASES_FILE));
    directories.retain(|directory| CasePaths::find_existing(directory).is_ok());
    directories
}

impl Case {
    pub(crate) fn add_to_recent_cases(&self, data_directory: &Path) {
        if let Ok(case_directory) = self.directory().canonicalize()
            && std::fs::create_dir_all(data_directory).is_ok()
        {
            let mut directories = list_recent_cases(data_directory);
            directories.retain(|directory| *directory != case_directory);
            directories.insert(0, case_directory);
            directories.truncate(MAX_RECENT_CASES);
            write_json(&data_directory.join(RECENT_CASES_FILE), &directories);
        }
    }

    pub(crate) fn read_bookmark(&self) -> Option<Bookmark> {
        read_json::<BookmarksByReviewer>(&self.paths.get_bookmarks_path())
            .remove(&self.reviewer.name)
    }

    pub(crate) fn save_bookmark(&self, bookmark: Bookmark) {
        let mut bookmarks: BookmarksByReviewer = read_json(&self.paths.get_bookmarks_path());
        // After `forget`, an outdated case would write the forgotten id back.
        if bookmarks.insert(self.reviewer.name.clone(), bookmark.clone()) != Some(bookmark)
            && let Some(_lock) = self.paths.try_lock()
            && let Ok(false) = lock_wait::with_policy(|_| false, || self.is_outdated())
        {
            write_json(&self.paths.get_bookmarks_path(), &bookmarks);
        }
    }
}
