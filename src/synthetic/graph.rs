//! The latent friendship graph, and the noisy sample of it that each network contains.

use super::network::{Site, SyntheticAccount, SyntheticNetwork};
use super::population::Population;
use super::rng::{RngStream, SeededRng};

/// Friends are the same in both networks.
const MEAN_FRIEND_COUNT: f64 = 23.0;
/// Acquaintances are drawn independently for each network.
const MEAN_ACQUAINTANCE_COUNT: f64 = 4.0;
const MAX_CONTACT_COUNT: u32 = 400;
const FRIEND_RETENTION_PROBABILITY: f64 = 0.75;
const LOW_DEGREE_RETENTION_PROBABILITY: f64 = 0.1;
const EDGE_TYPE_FLIP_PROBABILITY: f64 = 0.15;

#[derive(Clone, Copy)]
struct Contact {
    person_index: u32,
    is_close: bool,
}

pub struct OutgoingEdge {
    pub target_row: u32,
    pub edge_type: &'static str,
}

/// Returns the outgoing edges of `account`, sorted by target, with at most one for each target.
pub fn generate_edges(network: &SyntheticNetwork, account: SyntheticAccount) -> Vec<OutgoingEdge> {
    let population = network.population;
    let person_index = account.person_index;
    let friend_rng = &mut population.create_rng(RngStream::Friendships, person_index.into());
    let mut contacts = sample_contacts(population, person_index, MEAN_FRIEND_COUNT, friend_rng);
    let rng = &mut network.create_rng(RngStream::Edges, person_index);
    contacts.retain(|_| rng.sample_bool(FRIEND_RETENTION_PROBABILITY));
    let acquaintances = sample_contacts(population, person_index, MEAN_ACQUAINTANCE_COUNT, rng);
    contacts.extend(acquaintances);

    let mut edges = Vec::new();
    for contact in contacts {
        let Some(target_row) = network.find_row(contact.person_index) else {
            continue;
        };
        let has_low_degree_endpoint =
            account.has_low_degree || network.accounts[target_row as usize].has_low_degree;
        if !has_low_degree_endpoint || rng.sample_bool(LOW_DEGREE_RETENTION_PROBABILITY) {
            let is_close = contact.is_close != rng.sample_bool(EDGE_TYPE_FLIP_PROBABILITY);
            edges.push(OutgoingEdge {
                target_row,
                edge_type: get_edge_type(network.site, is_close),
            });
        }
    }
    edges.sort_by_key(|edge| edge.target_row);
    edges.dedup_by_key(|edge| edge.target_row);
    edges
}

/// Draws 68% of contacts from the person's community, 14% from the next two communities, and 18%
/// from the whole population by popularity.
fn sample_contacts(
    population: &Population,
    person_index: u32,
    mean_count: f64,
    rng: &mut SeededRng,
) -> Vec<Contact> {
    let community = population.get_community_index(person_index);
    let mut contacts: Vec<Contact> = (0..rng.sample_pareto(mean_count, MAX_CONTACT_COUNT))
        .map(|_| {
            let (contact_index, close_probability) = match rng.sample_below(100) {
                0..68 => (population.sample_member(community, rng), 0.45),
                68..82 => {
                    let nearby_community =
                        (community + rng.sample_between(1, 2)) % population.community_count;
                    (population.sample_member(nearby_community, rng), 0.2)
                }
                _ => (rng.sample_power_law(population.size, 3), 0.05),
            };
            Contact {
                person_index: contact_index,
                is_close: rng.sample_bool(close_probability),
            }
        })
        .filter(|contact| contact.person_index != person_index)
        .collect();
    contacts.sort_by_key(|contact| contact.person_index);
    contacts.dedup_by_key(|contact| contact.person_index);
    contacts
}

/// The two sites name corresponding edge types differently, so a model must learn the alignment.
fn get_edge_type(site: Site, is_close: bool) -> &'static str {
    match (site, is_close) {
        (Site::Forum, true) => "buddy",
        (Site::Forum, false) => "reply",
        (Site::Chirp, true) => "mention",
        (Site::Chirp, false) => "follow",
    }
}
