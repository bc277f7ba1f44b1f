//! Prints messages and progress to standard error.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::util::error::Result;
use crate::util::progress::Progress;
use crate::util::text::sanitize_text;
use crate::util::{lock_wait, signals};

const PROGRESS_BAR_STEPS: u64 = 1000;
const REDRAW_INTERVAL: Duration = Duration::from_millis(250);

pub fn print_message(message: impl AsRef<str>) {
    // A failure to write to standard error cannot be reported anywhere.
    let _ = writeln!(io::stderr(), "{}", sanitize_text(message.as_ref()));
}

/// While `operation` waits for a lock, says so. The wait ends only if `cancel_flag` is set.
pub fn wait_for_locks<T>(cancel_flag: Arc<AtomicBool>, operation: impl FnOnce() -> T) -> T {
    let should_wait = move |elapsed| {
        if elapsed == lock_wait::NOTICE_DELAY {
            print_message(format!("{}; Ctrl-C cancels", lock_wait::WAITING_MESSAGE));
        }
        !cancel_flag.load(Ordering::Relaxed)
    };
    lock_wait::with_policy(should_wait, operation)
}

/// Shows a progress bar on a terminal, and otherwise prints a line for each step. A termination
/// signal cancels `task`, so that it can remove its temporary files.
pub fn run_with_progress<T>(task: impl FnOnce(&Progress) -> Result<T>) -> Result<T> {
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {prefix} {wide_msg}");
    let bar = ProgressBar::new(PROGRESS_BAR_STEPS)
        .with_style(style.unwrap_or(ProgressStyle::default_bar()));
    let cancel_flag = Arc::default();
    let progress = Progress::with_cancel_flag(Arc::clone(&cancel_flag), {
        let bar = bar.clone();
        let cancel_flag = Arc::clone(&cancel_flag);
        let signal_handler = OnceLock::new();
        move |step| {
            // A task that reports no step has no temporary files, and needs no signal handler.
            signal_handler.get_or_init(|| signals::set_flag_on_termination(&cancel_flag));
            if bar.is_hidden() {
                print_message(&step.label);
                return;
            }
            bar.enable_steady_tick(REDRAW_INTERVAL);
            let remaining_seconds = step.estimate_remaining_seconds(bar.elapsed());
            bar.set_prefix(
                remaining_seconds
                    .map_or(String::new(), |seconds| format!("about {seconds} s left,")),
            );
            bar.set_position((step.fraction * PROGRESS_BAR_STEPS as f64) as u64);
            bar.set_message(step.label);
        }
    });
    let result = wait_for_locks(cancel_flag, || task(&progress));
    bar.finish_and_clear();
    result
}
