//! The files of a case, and their formats. `docs/case-format.md` describes them.

use std::fs::{File, TryLockError};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::network::{Account, Source, Target};
use crate::util::checksummed::FileFormat;
use crate::util::error::{Error, InFile, Result};
use crate::util::{files, lock_wait};

/// Its version is the format of the whole case. Its input fingerprint is the generation of the
/// posts files.
pub const NETWORKS_FORMAT: FileFormat = FileFormat {
    tag: *b"ALNKNETS",
    version: 5,
    recovery_hint: "restore it from a backup; `export labels` still gives the decisions",
};

/// Its version increases whenever the weights or the features change. Its input fingerprint is
/// that of the networks that it was trained on.
pub const MODEL_FORMAT: FileFormat = FileFormat {
    tag: *b"ALNKMODL",
    version: 5,
    recovery_hint: "train the case again",
};

/// Its input fingerprint is a hash of the model's checksum and the program's version.
pub const PREDICTIONS_FORMAT: FileFormat = FileFormat {
    tag: *b"ALNKSURV",
    version: 3,
    recovery_hint: "delete it",
};

/// A cache of the networks with the excluded accounts removed. Its input fingerprint is that of
/// those networks.
pub const INCLUDED_FORMAT: FileFormat = FileFormat {
    tag: *b"ALNKINCL",
    version: NETWORKS_FORMAT.version,
    recovery_hint: "delete it",
};

const LOCK_FILE_NAME: &str = "lock";
const LOG_FILE_NAME: &str = "decisions.sqlite";
/// Marks a directory in which a case is being created, or whose creation was interrupted.
const INCOMPLETE_FILE_NAME: &str = ".anchorlink-incomplete";
const NETWORKS_FILE_NAME: &str = "networks.bin";
const BOOKMARKS_FILE_NAME: &str = "bookmarks.json";

pub fn remove_file_if_exists(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::file(path, cause)),
        _ => Ok(()),
    }
}

/// Whether it is the name of a temporary file, or of the posts of some generation.
fn is_replaceable_name(name: &str) -> bool {
    let is_posts_of = |side: &str| {
        let suffix = name
            .strip_prefix(side)?
            .strip_prefix("-posts")?
            .strip_suffix(".bin")?;
        Some(suffix.is_empty() || suffix.strip_prefix('-')?.parse::<u64>().is_ok())
    };
    name.starts_with(files::TEMPORARY_PREFIX)
        || [Source::SIDE, Target::SIDE]
            .map(is_posts_of)
            .contains(&Some(true))
}

#[derive(Clone)]
pub struct CasePaths(PathBuf);

impl CasePaths {
    pub fn new(case_directory: &Path) -> Self {
        Self(case_directory.to_owned())
    }

    /// Fails unless `case_directory` holds a case.
    pub fn find_existing(case_directory: &Path) -> Result<Self> {
        let paths = Self::new(case_directory);
        // The decisions can be recovered even if the networks are lost.
        let has_log = paths.get_log_path().exists() && !paths.get_incomplete_path().exists();
        match paths
            .get_networks_path()
            .try_exists()
            .map(|exists| exists || has_log)
        {
            Ok(true) => Ok(paths),
            Ok(false) => Err(Error::file(
                case_directory,
                "not a case: `anchorlink init` makes one",
            )),
            Err(cause) => Err(Error::file(case_directory, cause)),
        }
    }

    pub fn directory(&self) -> &Path {
        &self.0
    }

    /// Whether `path` is in the case directory and has a name that the case uses or may use.
    pub fn is_case_file(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_in_case_directory =
            files::get_parent_directory(path)
                .canonicalize()
                .is_ok_and(|parent| {
                    self.0
                        .canonicalize()
                        .is_ok_and(|directory| directory == parent)
                });
        is_in_case_directory
            && (name.ends_with(".bin")
                || name.starts_with(LOG_FILE_NAME)
                || name == LOCK_FILE_NAME
                || name == BOOKMARKS_FILE_NAME)
    }

    /// Waits until this process has the lock that guards replacing the networks or a model. It is
    /// released when the returned file is dropped, or when the process dies.
    pub fn lock(&self) -> Result<File> {
        let path = self.0.join(LOCK_FILE_NAME);
        let file = files::create_private_file(&path)?;
        let mut attempt_count = 0;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(cause)) => return Err(Error::file(&path, cause)),
                Err(_) if lock_wait::wait_for_retry(attempt_count) => attempt_count += 1,
                Err(_) => {
                    return Err(Error::Locked {
                        path: self.0.clone(),
                    });
                }
            }
        }
    }

    /// As [`Self::lock`], but `None` for a read-only case, which nothing replaces.
    pub fn lock_if_writable(&self) -> Result<Option<File>> {
        match self.lock() {
            Err(Error::File { .. }) => Ok(None),
            result => result.map(Some),
        }
    }

    /// `None` if the lock is held elsewhere, or if the case is read-only.
    pub fn try_lock(&self) -> Option<File> {
        let file = files::create_private_file(&self.0.join(LOCK_FILE_NAME)).ok()?;
        file.try_lock().ok().map(|()| file)
    }

    /// The files of the directory whose name satisfies `predicate`.
    fn list_files(&self, predicate: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for entry in self.0.read_dir().in_file(&self.0)? {
            let entry = entry.in_file(&self.0)?;
            paths.extend(
                entry
                    .file_name()
                    .to_str()
                    .is_some_and(&predicate)
                    .then(|| entry.path()),
            );
        }
        Ok(paths)
    }

    /// What a killed process has left: temporary files, and posts files of other generations.
    pub fn list_stale_files(&self) -> Result<Vec<PathBuf>> {
        let mut paths = self.list_files(is_replaceable_name)?;
        // An unverified header could name the wrong generation, and the only posts would be deleted.
        let header = NETWORKS_FORMAT.read_header(&self.get_networks_path())?;
        let current_paths = self.list_posts_paths(header.input_fingerprint);
        let has_current_posts = current_paths.iter().all(|path| paths.contains(path));
        paths.retain(|path| has_current_posts && !current_paths.contains(path));
        Ok(paths)
    }

    /// The caller must hold the lock.
    pub fn remove_stale_files(&self) -> Result<()> {
        self.list_stale_files()?
            .iter()
            .try_for_each(|path| remove_file_if_exists(path))
    }

    /// Up to format 4, a killed process left files such as `.tmpA1b2C3`, which `forget` must not miss.
    /// Their tag tells them from a user's file.
    pub fn remove_legacy_temporary_files(&self) -> Result<()> {
        for path in self.list_files(|name| {
            name.strip_prefix(".tmp")
                .is_some_and(|suffix| suffix.len() == 6)
        })? {
            let mut tag = [0; 4];
            let is_read = File::open(&path)
                .and_then(|mut file| file.read_exact(&mut tag))
                .is_ok();
            if is_read && NETWORKS_FORMAT.tag.starts_with(&tag) {
                remove_file_if_exists(&path)?;
            }
        }
        Ok(())
    }

    /// Removes every file that creating a case or a backup writes.
    pub fn remove_incomplete_case(&self) -> Result<()> {
        let mut paths = vec![
            self.get_networks_path(),
            self.get_model_path(),
            self.get_other_model_path(),
        ];
        paths.extend(self.list_files(|name| {
            is_replaceable_name(name)
                || [LOCK_FILE_NAME, BOOKMARKS_FILE_NAME].contains(&name)
                || matches!(name.strip_prefix(LOG_FILE_NAME), Some("" | "-journal"))
        })?);
        paths
            .iter()
            .try_for_each(|path| remove_file_if_exists(path))
    }

    pub fn get_incomplete_path(&self) -> PathBuf {
        self.0.join(INCOMPLETE_FILE_NAME)
    }

    pub fn get_networks_path(&self) -> PathBuf {
        self.0.join(NETWORKS_FILE_NAME)
    }

    /// Each generation has its own file name, so that replacing `networks.bin` switches the
    /// networks and their posts atomically.
    pub fn get_posts_path(&self, side: &str, generation: u64) -> PathBuf {
        self.0.join(match generation {
            0 => format!("{side}-posts.bin"),
            _ => format!("{side}-posts-{generation}.bin"),
        })
    }

    pub fn list_posts_paths(&self, generation: u64) -> [PathBuf; 2] {
        [Source::SIDE, Target::SIDE].map(|side| self.get_posts_path(side, generation))
    }

    pub fn get_log_path(&self) -> PathBuf {
        self.0.join(LOG_FILE_NAME)
    }

    pub fn get_included_path(&self) -> PathBuf {
        self.0.join("included.bin")
    }

    /// Removes the derived files, which may hold data of accounts that are being removed.
    pub fn remove_caches(&self) -> Result<()> {
        remove_file_if_exists(&self.get_included_path())
            .and(remove_file_if_exists(&self.get_prediction_cache_path()))
    }

    pub fn get_prediction_cache_path(&self) -> PathBuf {
        self.0.join("survey.bin")
    }

    pub fn get_bookmarks_path(&self) -> PathBuf {
        self.0.join(BOOKMARKS_FILE_NAME)
    }

    /// The model that was in use before the latest training or switch.
    pub fn get_other_model_path(&self) -> PathBuf {
        self.0.join("other-model.bin")
    }

    pub fn get_model_path(&self) -> PathBuf {
        self.0.join("model.bin")
    }
}
