//! What a thread does while another process holds a lock that it needs. One open log serves the
//! screen and its jobs, which wait differently, so the policy belongs to the thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

const RETRY_INTERVAL: Duration = Duration::from_millis(10);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// A policy is called with exactly this duration once in each long wait, and should then tell the user.
pub const NOTICE_DELAY: Duration = RETRY_INTERVAL.saturating_mul(30);
pub const WAITING_MESSAGE: &str = "waiting for another process, which has locked the case";

/// Gets the duration of the wait so far, and returns whether to wait on.
type Policy = Rc<dyn Fn(Duration) -> bool>;

thread_local! {
    static POLICY: RefCell<Policy> = RefCell::new(Rc::new(|elapsed| elapsed < DEFAULT_TIMEOUT));
}

/// Runs `operation` under `policy`, which gets the duration of a wait and returns whether to continue it.
pub fn with_policy<T>(
    policy: impl Fn(Duration) -> bool + 'static,
    operation: impl FnOnce() -> T,
) -> T {
    let previous = POLICY.replace(Rc::new(policy));
    let value = operation();
    POLICY.set(previous);
    value
}

/// Sleeps and returns true, unless the policy ends the wait. `attempt_count` starts at 0.
pub fn wait_for_retry(attempt_count: i32) -> bool {
    let should_retry = POLICY.with_borrow(Rc::clone)(RETRY_INTERVAL * attempt_count as u32);
    if should_retry {
        std::thread::sleep(RETRY_INTERVAL);
    }
    should_retry
}
