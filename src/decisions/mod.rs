//! The decision log, and the state that is derived by replaying it.

mod checksums;
mod entry;
mod exclusions;
mod log;
mod replay;
mod reviewer;
mod rows;
mod schema;
mod statuses;

pub use entry::{AGREEMENT_PREFIX, LogAction, LogEntry, Origin};
pub use exclusions::{AccountKey, Exclusions};
pub use log::Log;
pub use replay::{Conflict, Decisions};
pub use reviewer::Reviewer;
pub use rows::LogDamage;
pub use statuses::{Status, Statuses};
