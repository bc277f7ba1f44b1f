//! Streams the CSV files, one account at a time.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::graph::generate_edges;
use super::handle::HandleRegistry;
use super::network::SyntheticNetwork;
use super::person::Person;
use super::posts::generate_posts;
use super::profile::Profile;

/// Writes the network into a subdirectory of `output_directory` that is named after its site.
pub fn write_network(network: &SyntheticNetwork, output_directory: &Path) -> io::Result<()> {
    let directory = output_directory.join(network.site.name());
    fs::create_dir_all(&directory)?;
    let create_writer = |name: &str, header: &[&str]| create_csv(&directory.join(name), header);
    let account_header = ["id", "handle", "name", "city", "bio", "born"];
    let mut account_writer = create_writer("accounts.csv", &account_header)?;
    let mut edge_writer = create_writer("edges.csv", &["source", "target", "type"])?;
    let mut post_writer = create_writer("posts.csv", &["account", "text", "time"])?;
    let mut handles = HandleRegistry::default();

    for (row, &account) in (0..).zip(&network.accounts) {
        let id = network.format_id(row);
        let person = Person::new(network.population, account.person_index);
        let Profile {
            handle,
            name,
            city,
            bio,
            birth_year,
        } = Profile::new(network, account, &person, &mut handles);
        account_writer.write_record([&id, &handle, &name, &city, &bio, &birth_year])?;
        for edge in generate_edges(network, account) {
            edge_writer.write_record([&id, &network.format_id(edge.target_row), edge.edge_type])?;
        }
        for post in generate_posts(network, account, &person) {
            post_writer.write_record([&id, &post.text, &post.time.to_string()])?;
        }
    }
    account_writer.flush()?;
    edge_writer.flush()?;
    post_writer.flush()
}

/// Writes the source and target id of each person in `person_indices`, sorted by source.
pub fn write_links(
    source: &SyntheticNetwork,
    target: &SyntheticNetwork,
    person_indices: &[u32],
    path: &Path,
) -> io::Result<()> {
    let mut row_pairs: Vec<(u32, u32)> = person_indices
        .iter()
        .filter_map(|&index| source.find_row(index).zip(target.find_row(index)))
        .collect();
    row_pairs.sort_unstable();
    let mut writer = create_csv(path, &["source", "target"])?;
    for (source_row, target_row) in row_pairs {
        writer.write_record([source.format_id(source_row), target.format_id(target_row)])?;
    }
    writer.flush()
}

fn create_csv(path: &Path, header: &[&str]) -> io::Result<csv::Writer<File>> {
    let mut writer = csv::WriterBuilder::new()
        .buffer_capacity(1 << 16)
        .from_writer(File::create(path)?);
    writer.write_record(header)?;
    Ok(writer)
}
