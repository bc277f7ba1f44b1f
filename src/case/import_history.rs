//! What a case remembers about its imports. It is stored after the networks, in the same file.

use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::input::Dialect;

/// Empty in a case that was created in format 4 or earlier.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ImportHistory {
    /// Of the source and of the target network.
    pub networks: [NetworkImport; 2],
    /// The path itself could name a person.
    anchors_path_hash: Option<u64>,
    /// The time of each update that added targets, and the number of target rows before it.
    pub target_additions: Vec<(String, u32)>,
}

/// The latest import of one network.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct NetworkImport {
    pub dialect: Dialect,
    /// Edges can also come from the mentions in posts.
    pub has_edges_file: bool,
}

fn hash_path(path: &Path) -> Option<u64> {
    Some(xxh3_64(
        path.canonicalize().ok()?.as_os_str().as_encoded_bytes(),
    ))
}

impl ImportHistory {
    pub fn new(networks: [NetworkImport; 2], anchors_path: Option<&Path>) -> Self {
        Self {
            networks,
            anchors_path_hash: anchors_path.and_then(hash_path),
            target_additions: Vec::new(),
        }
    }

    pub fn is_anchors_file(&self, path: &Path) -> bool {
        self.anchors_path_hash.is_some() && self.anchors_path_hash == hash_path(path)
    }

    /// The number of target rows at the RFC 3339 `time`. `None` if none was added since.
    pub fn find_target_row_count(&self, time: &str) -> Option<u32> {
        let mut additions = self.target_additions.iter();
        additions
            .find(|(added_time, _)| added_time.as_str() >= time)
            .map(|&(_, row_count)| row_count)
    }
}
