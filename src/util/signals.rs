//! Converts termination signals into a flag, so that the process can clean up before it exits.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::flag;

/// A signal handler cannot be unregistered, so it runs the default action while this is true.
static USE_DEFAULT_ACTION: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Dropping this guard restores the default action of the termination signals.
pub struct SignalGuard(());

pub fn set_flag_on_termination(is_terminated: &Arc<AtomicBool>) -> io::Result<SignalGuard> {
    let mut signals = signal_hook::consts::TERM_SIGNALS.to_vec();
    #[cfg(unix)]
    signals.push(signal_hook::consts::SIGHUP);
    USE_DEFAULT_ACTION.store(false, Ordering::SeqCst);
    #[cfg(unix)]
    signals.retain(|&signal| !is_ignored(signal));
    for signal in signals {
        flag::register_conditional_default(signal, USE_DEFAULT_ACTION.clone())?;
        flag::register(signal, is_terminated.clone())?;
    }
    Ok(SignalGuard(()))
}

/// `nohup` makes a process ignore SIGHUP, and a handler would undo that.
#[cfg(unix)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and a null action only reads the disposition.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Exits with an error, after calling `clean_up`, if a memory-mapped file is truncated. No read of such
/// a file can continue.
pub fn exit_on_bus_error(clean_up: fn()) {
    #[cfg(unix)]
    {
        const MESSAGE: &[u8] =
            b"error: a file of the case was overwritten or became unreadable while \
            it was open; every decision that was reported as saved is stored in the case\n";
        let handle_signal = move || {
            clean_up();
            // SAFETY: the pointer and the length are those of `MESSAGE`.
            unsafe { libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len()) };
            signal_hook::low_level::exit(1)
        };
        // SAFETY: the signal is raised by a read of the mapping, so it interrupts no allocation, and the
        // handler never returns to that read.
        let _ = unsafe { signal_hook::low_level::register(libc::SIGBUS, handle_signal) };
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        USE_DEFAULT_ACTION.store(true, Ordering::SeqCst);
    }
}
