//! The review status of each source account, in a table that is cheap to query and to clone.

use foldhash::HashMap;

use crate::network::{Source, Verdict};

#[derive(Clone, Copy, Default)]
pub struct Status {
    /// `None` if the source is undecided. Rejecting a candidate does not decide it.
    pub verdict: Option<Verdict>,
    /// Whether a colleague disputes a decision, and no later decision resolves that.
    pub is_disputed: bool,
    /// Whether the latest decision repeats an earlier one, which means that it was reviewed again.
    pub is_reaffirmed: bool,
    /// The id of the latest log entry about the source, or 0 if there is none.
    pub last_entry_id: i64,
}

#[derive(Clone, Default)]
pub struct Statuses(pub(super) HashMap<Source, Status>);

impl Statuses {
    /// The statuses of the sources that occur in the log. Every other source has the default.
    pub fn iter_logged(&self) -> impl Iterator<Item = Status> {
        self.0.values().copied()
    }

    pub fn get(&self, source: Source) -> Status {
        self.0.get(&source).copied().unwrap_or_default()
    }
}
