//! Blocking by conjunctions of fields, for records in which every single value is common.
//!
//! No key is chosen in advance. The accounts are partitioned by each field, and a block that is too
//! large is partitioned again by each later field, so every value gets the keys that it needs.

use foldhash::HashMap;
use rayon::prelude::*;

use super::select_top_k;
use crate::network::{Account, Target};
use crate::util::arrays::{RaggedArray, StringArray};
use crate::util::error::Result;
use crate::util::progress::Progress;

/// These two bound the number of partitions.
const MAX_FIELD_COUNT: usize = 10;
const MAX_FIELDS_PER_KEY: usize = 3;
const MAX_PAIRS_PER_BLOCK: usize = 16;
const CANDIDATES_PER_SOURCE: usize = 4;
const MISSING_ID: u32 = 0;

/// One field of all records. The sources are the first records, and the targets follow.
struct Field {
    value_ids: Vec<u32>,
    /// By value id, the negative logarithm of its share of the records. 0 for a missing value.
    rarities: Vec<f32>,
}

impl Field {
    fn encode(values: [&StringArray; 2]) -> Self {
        let mut ids = HashMap::from_iter([("", MISSING_ID)]);
        let mut counts = vec![0u32];
        let value_ids = Vec::from_iter(values.iter().flat_map(|side| side.iter()).map(|value| {
            let id = *ids.entry(value).or_insert(counts.len() as u32);
            counts.resize(ids.len(), 0);
            counts[id as usize] += 1;
            id
        }));
        let compute_rarity = |&count: &u32| (value_ids.len() as f32 / count as f32).ln();
        let mut rarities = Vec::from_iter(counts.iter().map(compute_rarity));
        rarities[MISSING_ID as usize] = 0.0;
        Self {
            value_ids,
            rarities,
        }
    }
}

struct Partitioner<'a> {
    fields: &'a [Field],
    source_count: u32,
    progress: &'a Progress,
}

impl Partitioner<'_> {
    /// Partitions `records` by the field `field_index`, which makes a key of `key_length` fields, and
    /// appends the source and target records of each small block to `pairs`.
    fn collect_pairs(
        &self,
        records: &[u32],
        field_index: usize,
        key_length: usize,
        pairs: &mut Vec<[u32; 2]>,
    ) {
        let value_ids = &self.fields[field_index].value_ids;
        let entries = records
            .iter()
            .map(|&record| (value_ids[record as usize], record));
        let mut entries = Vec::from_iter(entries.filter(|&(id, _)| id != MISSING_ID));
        entries.sort_unstable_by_key(|&(id, record)| u64::from(id) << 32 | u64::from(record));
        let blocks = entries.chunk_by(|a, b| a.0 == b.0);
        for block in self.progress.take_until_cancelled(blocks) {
            let first_target = block.partition_point(|&(_, record)| record < self.source_count);
            let (sources, targets) = block.split_at(first_target);
            if sources.len() * targets.len() <= MAX_PAIRS_PER_BLOCK {
                for &(_, source) in sources {
                    pairs.extend(targets.iter().map(|&(_, target)| [source, target]));
                }
            } else if key_length < MAX_FIELDS_PER_KEY {
                let records = Vec::from_iter(block.iter().map(|&(_, record)| record));
                for next_index in field_index + 1..self.fields.len() {
                    self.collect_pairs(&records, next_index, key_length + 1, pairs);
                }
            }
        }
    }
}

/// For each source, the targets that share a rare key with it and agree on the rarest values.
/// `columns` has the sources' and the targets' values of each field, the most distinctive first.
pub fn find_key_candidates(
    columns: &[[&StringArray; 2]],
    source_count: usize,
    progress: &Progress,
) -> Result<RaggedArray<Target>> {
    if columns.len() < 2 {
        return Ok(RaggedArray::empty(source_count));
    }
    let columns = columns.par_iter().take(MAX_FIELD_COUNT);
    let fields: Vec<_> = columns.map(|&values| Field::encode(values)).collect();
    let partitioner = Partitioner {
        fields: &fields,
        source_count: source_count as u32,
        progress,
    };
    let records = Vec::from_iter(0..fields[0].value_ids.len() as u32);
    let collect_pairs = |field_index| {
        let mut pairs = Vec::new();
        partitioner.collect_pairs(&records, field_index, 1, &mut pairs);
        pairs
    };
    let pairs: Vec<_> = (0..fields.len())
        .into_par_iter()
        .map(collect_pairs)
        .collect();
    let entries = pairs
        .iter()
        .flatten()
        .map(|&[source, target]| (source as usize, target));
    let blocked_records = RaggedArray::from_entries(source_count, entries);
    drop(pairs);
    let select_targets = |records: &mut Vec<u32>, source: usize, targets: &mut Vec<Target>| {
        records.extend(blocked_records.row(source));
        records.sort_unstable();
        records.dedup();
        let scores = records.drain(..).map(|record| {
            let record = record as usize;
            let agreeing = fields
                .iter()
                .filter(|f| f.value_ids[source] == f.value_ids[record]);
            let rarity = agreeing
                .map(|f| f.rarities[f.value_ids[source] as usize])
                .sum();
            (rarity, Target::from_index(record - source_count))
        });
        targets.extend(select_top_k(scores, CANDIDATES_PER_SOURCE));
        Ok(())
    };
    RaggedArray::build(source_count, progress, Vec::new, select_targets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_is_found_by_a_combination_of_common_values() {
        // Each of three fields is one digit of the row, and the targets are in reverse order.
        let columns = [1, 10, 100].map(|unit| {
            let format_digit = |row: usize| (row / unit % 10).to_string();
            let sources = StringArray::from_iter((0..1000).map(format_digit));
            [sources, (0..1000).rev().map(format_digit).collect()]
        });
        let columns = Vec::from_iter(columns.iter().map(|sides| sides.each_ref()));
        let candidates = find_key_candidates(&columns, 1000, &Progress::silent()).unwrap();
        for row in 0..1000 {
            assert_eq!(candidates.row(row), [Target::from_index(999 - row)]);
        }
    }

    #[test]
    fn missing_values_form_no_block() {
        let values = StringArray::from_iter(["", "a"]);
        let candidates = find_key_candidates(&[[&values; 2]; 2], 2, &Progress::silent()).unwrap();
        assert_eq!(candidates.items(), [Target::from_index(1)]);
    }
}
