//! Finds a file of decisions that must not be imported as it is.

use foldhash::HashMap;

use super::table::TableReader;
use crate::network::{Account, Decision, Network, Source, Target, Verdict, share_name_word};
use crate::util::error::Result;

/// The verdict for a label as people and other tools write it.
pub fn parse_label(text: &str) -> Option<Verdict> {
    Some(
        match text.to_lowercase().replace(['_', ' '], "-").as_str() {
            "1" | "1.0" | "true" | "t" | "yes" | "y" | "match" | "same" | "confirmed"
            | "correct" | "accept" | "accepted" => Verdict::Confirm,
            "0" | "0.0" | "-1" | "false" | "f" | "no" | "n" | "non-match" | "nonmatch"
            | "mismatch" | "distinct" | "different" | "rejected" | "wrong" | "incorrect" => {
                Verdict::Reject
            }
            "?" | "maybe" | "uncertain" => Verdict::Unsure,
            label => return label.parse().ok(),
        },
    )
}

/// Detects an unused column that marks some pairs as wrong, which would all be imported as confirmed.
pub struct LabelColumnDetector(Vec<LabelCounts>);

struct LabelCounts {
    column: usize,
    /// The values that are labels, minus those that are not.
    balance: isize,
    /// The line and the text of the first label that is no confirmation.
    first_negative: Option<(u64, String)>,
}

impl LabelColumnDetector {
    pub fn new(columns: Vec<usize>) -> Self {
        Self(Vec::from_iter(columns.into_iter().map(|column| {
            LabelCounts {
                column,
                balance: 0,
                first_negative: None,
            }
        })))
    }

    pub fn observe_row(&mut self, table: &TableReader) {
        for counts in &mut self.0 {
            let text = table.get_field(counts.column);
            let verdict = parse_label(text);
            counts.balance += if verdict.is_some() {
                1
            } else {
                -isize::from(!text.is_empty())
            };
            if verdict.is_some_and(|verdict| verdict != Verdict::Confirm) {
                counts
                    .first_negative
                    .get_or_insert_with(|| (table.line_number(), text.into()));
            }
        }
    }

    pub fn check_columns(&self, table: &TableReader) -> Result<()> {
        for LabelCounts {
            column,
            balance,
            first_negative,
        } in &self.0
        {
            if let (1.., Some((line_number, text))) = (balance, first_negative) {
                let name = &table.header()[*column];
                let cause = format!(
                    "`{name}` is {text:?}, which may mean that this pair is no link; \
                    use `--column decision={name}` if it does, and otherwise remove the column"
                );
                return Err(table.make_error_at(*line_number, cause));
            }
        }
        Ok(())
    }
}

/// Detects a file from another case, by the names that `export labels --details` adds.
#[derive(Default)]
pub struct NameChecker {
    compared_count: usize,
    different_count: usize,
    /// The line and the description of the first difference.
    first_difference: Option<(u64, String)>,
}

impl NameChecker {
    pub fn compare_name<A: Account>(
        &mut self,
        network: &Network<A>,
        account: A,
        name: &str,
        line_number: u64,
    ) {
        let id = network.id(account);
        let own_name = network.format_long_name(account);
        if !name.is_empty() && name != id && own_name != id {
            self.compared_count += 1;
            if !share_name_word(name, &own_name) {
                self.different_count += 1;
                let describe = || {
                    (
                        line_number,
                        format!("{id:?} is {name:?} in this file, and {own_name:?} in the case"),
                    )
                };
                self.first_difference.get_or_insert_with(describe);
            }
        }
    }

    /// A few accounts may have been renamed, so it fails only if a third of the names differ.
    pub fn check_names(self, table: &mut TableReader) -> Result<()> {
        let Some((line_number, difference)) = self.first_difference else {
            return Ok(());
        };
        let summary = format!(
            "{} of {} names differ: {difference}",
            self.different_count, self.compared_count
        );
        if 3 * self.different_count < self.compared_count {
            table.add_notice(summary);
            return Ok(());
        }
        let cause = format!(
            "this file seems to be from another case, whose ids name other people; {summary}; \
            if the ids are right, remove the columns of names"
        );
        Err(table.make_error_at(line_number, cause))
    }
}

/// Detects duplicate and contradictory rows. Each value is a row's verdict and line number.
#[derive(Default)]
pub struct ConflictDetector {
    rows_by_pair: HashMap<(Source, Option<Target>), (Verdict, u64)>,
    /// Only `confirm` and `no-match` rows, which exclude each other for one source.
    rows_by_source: HashMap<Source, (Verdict, u64)>,
}

impl ConflictDetector {
    /// Returns whether `decision` is new. Fails if it contradicts an earlier row.
    pub fn insert_decision(&mut self, decision: Decision, table: &TableReader) -> Result<bool> {
        let Decision {
            source,
            target,
            verdict,
        } = decision;
        let row = (verdict, table.line_number());
        let same_pair_row = self.rows_by_pair.insert((source, target), row);
        let same_source_row = match verdict {
            Verdict::Confirm | Verdict::NoMatch => self.rows_by_source.insert(source, row),
            Verdict::Reject | Verdict::Unsure => None,
        };
        let mut earlier_rows = same_pair_row.into_iter().chain(same_source_row);
        match earlier_rows.find(|&(earlier_verdict, _)| earlier_verdict != verdict) {
            Some((earlier_verdict, line_number)) => Err(table.make_error(format!(
                "`{verdict}` contradicts `{earlier_verdict}` on line {line_number}; \
                keep one of the two rows"
            ))),
            None => Ok(same_pair_row.is_none()),
        }
    }
}
