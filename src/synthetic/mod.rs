//! Generates two fictional social networks, `forum` and `chirp`, with known links between them.
//!
//! Both are noisy samples of one latent population. A person's attributes are drawn from a random
//! stream that is keyed by the seed and the person's index, so they are recomputed instead of
//! stored. The order of draws within a stream determines the output, and must not change.

mod graph;
mod handle;
mod lexicon;
mod name;
mod network;
mod output;
mod person;
mod population;
mod posts;
mod profile;
mod rng;
mod template;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use network::{Site, SyntheticNetwork};
use population::Population;
use rng::RngStream;

const MIN_ACCOUNTS: usize = 10;
/// Keeps the population size within `u32`.
const MAX_ACCOUNTS: usize = 1_000_000_000;
/// The fraction of each network's accounts that have no match in the other network.
const UNMATCHED_FRACTION: f64 = 0.27;

/// Equal options produce byte-identical files on every platform.
#[derive(Debug, Clone, PartialEq)]
pub struct GeneratorOptions {
    /// The number of accounts in each network, at least 10.
    pub account_count: usize,
    pub seed: u64,
    /// The fraction of true links that are written as anchors, from 0 to 1.
    pub anchor_share: f64,
}

impl Default for GeneratorOptions {
    fn default() -> Self {
        Self {
            account_count: 600,
            seed: 1,
            anchor_share: 0.25,
        }
    }
}

/// The row counts of a generated dataset.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DatasetSummary {
    pub source_account_count: usize,
    pub target_account_count: usize,
    /// The number of true links, including anchors.
    pub link_count: usize,
    pub anchor_count: usize,
}

/// Writes `forum/` (the source network), `chirp/` (the target network), `anchors.csv` and
/// `truth.csv` into `output_directory`. Existing files with those names are overwritten.
pub fn generate_dataset(
    options: &GeneratorOptions,
    output_directory: &Path,
) -> io::Result<DatasetSummary> {
    validate_options(options)?;
    let account_count = options.account_count;
    let unmatched_count = (account_count as f64 * UNMATCHED_FRACTION).round() as usize;
    let population = Population::new(options.seed, (account_count + unmatched_count) as u32);

    // The networks are overlapping slices of the shuffled population.
    let mut person_indices: Vec<u32> = (0..population.size).collect();
    population
        .create_rng(RngStream::Membership, 0)
        .shuffle(&mut person_indices);
    let forum = SyntheticNetwork::new(&population, Site::Forum, &person_indices[..account_count]);
    let chirp = SyntheticNetwork::new(&population, Site::Chirp, &person_indices[unmatched_count..]);
    output::write_network(&forum, output_directory)?;
    output::write_network(&chirp, output_directory)?;

    let matched_people = &person_indices[unmatched_count..account_count];
    let anchor_count = (matched_people.len() as f64 * options.anchor_share).round() as usize;
    for (file_name, people) in [
        ("truth.csv", matched_people),
        ("anchors.csv", &matched_people[..anchor_count]),
    ] {
        output::write_links(&forum, &chirp, people, &output_directory.join(file_name))?;
    }
    Ok(DatasetSummary {
        source_account_count: forum.accounts.len(),
        target_account_count: chirp.accounts.len(),
        link_count: matched_people.len(),
        anchor_count,
    })
}

fn validate_options(options: &GeneratorOptions) -> io::Result<()> {
    let message = if !(MIN_ACCOUNTS..=MAX_ACCOUNTS).contains(&options.account_count) {
        format!(
            "the number of accounts must be from {MIN_ACCOUNTS} to {MAX_ACCOUNTS}, not {}",
            options.account_count
        )
    } else if !(0.0..=1.0).contains(&options.anchor_share) {
        format!(
            "the anchor share must be from 0 to 1, not {}",
            options.anchor_share
        )
    } else {
        return Ok(());
    };
    Err(io::Error::new(io::ErrorKind::InvalidInput, message))
}
