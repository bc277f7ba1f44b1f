//! The accounts of one generated network, and the kinds of evidence that each one lacks.

use super::population::Population;
use super::rng::{RngStream, SeededRng};

#[derive(Clone, Copy)]
pub enum Site {
    Forum,
    Chirp,
}

impl Site {
    pub fn name(self) -> &'static str {
        match self {
            Self::Forum => "forum",
            Self::Chirp => "chirp",
        }
    }

    /// The key includes the site, so that a person's noise is independent between the sites.
    fn make_rng_key(self, person_index: u32) -> u64 {
        (self as u64) << 32 | u64::from(person_index)
    }
}

/// Each flag removes one kind of evidence, so that linking the account depends on the others.
#[derive(Clone, Copy)]
pub struct SyntheticAccount {
    pub person_index: u32,
    /// The handle and name are unrelated to the person's.
    pub is_pseudonymous: bool,
    pub has_no_posts: bool,
    pub has_low_degree: bool,
}

impl SyntheticAccount {
    fn new(person_index: u32, rng: &mut SeededRng) -> Self {
        // A private account usually lacks all evidence, so some links cannot be predicted.
        let is_private = rng.sample_bool(0.04);
        let mut sample_flag =
            |base_probability| rng.sample_bool(if is_private { 0.8 } else { base_probability });
        Self {
            person_index,
            is_pseudonymous: sample_flag(0.13),
            has_no_posts: sample_flag(0.07),
            has_low_degree: sample_flag(0.1),
        }
    }
}

pub struct SyntheticNetwork<'a> {
    pub population: &'a Population,
    pub site: Site,
    /// In the row order of `accounts.csv`.
    pub accounts: Vec<SyntheticAccount>,
    rows_by_person: Vec<Option<u32>>,
}

impl<'a> SyntheticNetwork<'a> {
    pub fn new(population: &'a Population, site: Site, person_indices: &[u32]) -> Self {
        let rng = &mut population.create_rng(RngStream::Accounts, site.make_rng_key(0));
        let mut accounts: Vec<_> = person_indices
            .iter()
            .map(|&person_index| SyntheticAccount::new(person_index, rng))
            .collect();
        // Ids are derived from rows, so shuffling prevents both from leaking the true links.
        rng.shuffle(&mut accounts);
        let mut rows_by_person = vec![None; population.size as usize];
        for (row, account) in (0..).zip(&accounts) {
            rows_by_person[account.person_index as usize] = Some(row);
        }
        Self {
            population,
            site,
            accounts,
            rows_by_person,
        }
    }

    pub fn create_rng(&self, stream: RngStream, person_index: u32) -> SeededRng {
        let key = self.site.make_rng_key(person_index);
        self.population.create_rng(stream, key)
    }

    pub fn find_row(&self, person_index: u32) -> Option<u32> {
        self.rows_by_person[person_index as usize]
    }

    /// Formats an id such as `f007`. Zero-padding makes the lexicographic order the row order.
    pub fn format_id(&self, row: u32) -> String {
        let width = self.accounts.len().ilog10() as usize + 1;
        format!("{}{:0width$}", &self.site.name()[..1], row + 1)
    }
}
