//! The author of log entries.

use crate::util::clock::Clock;

/// The name and the clock with which log entries are stamped.
#[derive(Clone, Debug, Default)]
pub struct Reviewer {
    pub name: String,
    pub clock: Clock,
}

impl Reviewer {
    /// Uses the system clock.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            clock: Clock::System,
        }
    }

    /// The current time in RFC 3339, in UTC.
    pub fn format_timestamp(&self) -> String {
        format!("{:.0}", self.clock.now())
    }
}
