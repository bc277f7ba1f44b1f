//! Loading and storing the networks of a case. The stored snapshot has the excluded accounts; they
//! become tombstones only in the networks that are loaded for use.

use xxhash_rust::xxh3::Xxh3;

use super::import_history::ImportHistory;
use super::paths::{CasePaths, INCLUDED_FORMAT, NETWORKS_FORMAT};
use crate::decisions::{Exclusions, Log};
use crate::network::{Account, Network, Networks, NetworksV3, Source, Target};
use crate::util::checksummed::{FileHeader, StagedFile};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// Up to this many rows in both networks, applying the exclusions is too fast to be worth caching.
const MAX_UNCACHED_ROWS: usize = 10_000;

/// The contents of the networks file.
pub struct Snapshot {
    pub networks: Networks,
    pub history: ImportHistory,
    pub header: FileHeader,
}

/// Identifies the snapshot together with its exclusions. A model is valid only for the fingerprint
/// that it was trained on.
fn compute_fingerprint(header: FileHeader, exclusions: &Exclusions) -> u64 {
    let mut hasher = Xxh3::with_seed(header.checksum);
    for account in &exclusions.excluded {
        hasher.update(format!("{} {}\n", account.network.0, account.id).as_bytes());
    }
    hasher.update(&[u8::from(exclusions.is_erasing)]);
    hasher.digest()
}

/// The fingerprint of the files on disk, which another process may have changed.
pub fn read_current_fingerprint(paths: &CasePaths, log: &Log) -> Result<u64> {
    Ok(compute_fingerprint(
        NETWORKS_FORMAT.read_header(&paths.get_networks_path())?,
        &log.read_exclusions()?,
    ))
}

/// Loads the networks as they are stored, excluded accounts included.
pub fn load_snapshot(paths: &CasePaths) -> Result<Snapshot> {
    let path = paths.get_networks_path();
    let version = NETWORKS_FORMAT.read_header(&path)?.version;
    let without_history = |(networks, header)| ((networks, ImportHistory::default()), header);
    let result = match version {
        ..=3 => NETWORKS_FORMAT
            .load::<NetworksV3>(&path)
            .map(|(networks, header)| without_history((networks.into(), header))),
        4 => NETWORKS_FORMAT.load(&path).map(without_history),
        _ => NETWORKS_FORMAT.load(&path),
    };
    if NETWORKS_FORMAT.read_header(&path)?.version != version {
        // Another process has migrated the file between the two reads.
        return load_snapshot(paths);
    }
    let ((mut networks, history), header) = result?;
    set_posts_paths(&mut networks, paths, header.input_fingerprint);
    Ok(Snapshot {
        networks,
        history,
        header,
    })
}

fn set_posts_paths(networks: &mut Networks, paths: &CasePaths, generation: u64) {
    networks
        .source
        .posts
        .set_path(paths.get_posts_path(Source::SIDE, generation));
    networks
        .target
        .posts
        .set_path(paths.get_posts_path(Target::SIDE, generation));
}

/// Loads the networks with the excluded accounts removed, and returns their fingerprint. Removing
/// accounts from a large network takes seconds, so the result is cached in `included.bin`.
pub fn load_included_networks(paths: &CasePaths, log: &Log) -> Result<(Snapshot, u64)> {
    let exclusions = log.read_exclusions()?;
    let stored = load_snapshot(paths)?;
    let header = stored.header;
    let fingerprint = compute_fingerprint(header, &exclusions);
    if exclusions.excluded.is_empty() {
        return Ok((stored, fingerprint));
    }
    let cache_path = paths.get_included_path();
    if let Ok(((mut networks, source_rows, target_rows), cache_header)) =
        INCLUDED_FORMAT.load::<(Networks, _, _)>(&cache_path)
        && cache_header.version == INCLUDED_FORMAT.version
        && cache_header.input_fingerprint == fingerprint
    {
        networks.source.posts.file_rows = source_rows;
        networks.target.posts.file_rows = target_rows;
        set_posts_paths(&mut networks, paths, header.input_fingerprint);
        return Ok((Snapshot { networks, ..stored }, fingerprint));
    }
    let networks = remove_excluded_accounts(stored.networks, &exclusions)?;
    if networks.source.row_count() + networks.target.row_count() > MAX_UNCACHED_ROWS
        && let Some(_lock) = paths.try_lock()
        && read_current_fingerprint(paths, log)? == fingerprint
    {
        let cached = (
            &networks,
            &networks.source.posts.file_rows,
            &networks.target.posts.file_rows,
        );
        // The cache is optional, so a failure to write it is not an error.
        let _ = StagedFile::write(
            &cache_path,
            &INCLUDED_FORMAT,
            fingerprint,
            &cached,
            &Progress::silent(),
        )
        .and_then(StagedFile::commit);
    }
    Ok((Snapshot { networks, ..stored }, fingerprint))
}

fn remove_excluded_accounts(networks: Networks, exclusions: &Exclusions) -> Result<Networks> {
    let (source, target) = rayon::join(
        || {
            networks
                .source
                .remove_accounts(|id| exclusions.is_excluded(Source::NETWORK, id))
        },
        || {
            networks
                .target
                .remove_accounts(|id| exclusions.is_excluded(Target::NETWORK, id))
        },
    );
    Ok(Networks {
        source: source?,
        target: target?,
        paired_columns: networks.paired_columns,
    })
}

/// Copies the posts of `network` to a new file of `generation`, which omits removed accounts.
pub fn rewrite_posts<A: Account>(
    mut network: Network<A>,
    paths: &CasePaths,
    generation: u64,
    progress: &Progress,
) -> Result<Network<A>> {
    let path = paths.get_posts_path(A::SIDE, generation);
    network.posts = network
        .posts
        .copy_to(&path, network.row_count(), progress)?;
    Ok(network)
}

/// Writes the networks file for posts of `generation`. [`commit_snapshot`] puts it in use.
pub fn stage_snapshot(
    networks: &Networks,
    history: &ImportHistory,
    paths: &CasePaths,
    generation: u64,
    progress: &Progress,
) -> Result<StagedFile> {
    let path = paths.get_networks_path();
    StagedFile::write(
        &path,
        &NETWORKS_FORMAT,
        generation,
        &(networks, history),
        progress,
    )
}

/// Atomically makes `file`, and the posts of `networks`, the case's snapshot.
pub fn commit_snapshot(file: StagedFile, networks: &mut Networks, paths: &CasePaths) -> Result<()> {
    networks.source.posts.commit_file()?;
    networks.target.posts.commit_file()?;
    file.commit()?;
    paths.remove_stale_files()
}
