//! The event loop, and restoring the terminal on exit, on a signal and on a panic.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::{cursor, execute, terminal};
use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;

use super::input::EventReader;
use super::{App, Options};
use crate::case::Case;
use crate::util::error::{Error, Result};
use crate::util::signals;

const SEARCH_POLL_TIMEOUT: Duration = Duration::from_millis(2);
const BUSY_POLL_TIMEOUT: Duration = Duration::from_millis(50);
const IDLE_POLL_TIMEOUT: Duration = Duration::from_millis(500);

/// True from entering raw mode until the terminal is restored.
static IS_TERMINAL_ACQUIRED: AtomicBool = AtomicBool::new(false);

/// Runs the interface until the user quits. Starts with the list of cases if `case` is `None`.
///
/// Returns [`Error::Output`] if standard output is not a terminal, if the terminal fails or
/// closes, or if a signal or a panic on another thread interrupts the loop.
pub fn run(case: Option<Case>, options: Options) -> Result<()> {
    if !io::stdout().is_terminal() {
        return Err(Error::Output(io::Error::new(
            io::ErrorKind::Unsupported,
            "the review screen needs a terminal; in a script, use `rank`, `explain` and `label`",
        )));
    }
    let mut app = App::new(case, options);
    let is_terminated = Arc::new(AtomicBool::new(false));
    let _signal_guard = signals::set_flag_on_termination(&is_terminated)?;
    let _terminal_guard = TerminalGuard::acquire_terminal()?;
    let mut terminal = Terminal::new(CrosstermBackend::new(io::stdout()))?;
    let mut reader = EventReader::spawn();
    let mut needs_redraw = true;
    while !app.is_quitting() {
        // A panic on any thread restores the terminal, after which nothing may be drawn.
        let can_draw = IS_TERMINAL_ACQUIRED.load(Ordering::SeqCst) && io::stdout().is_terminal();
        if is_terminated.load(Ordering::Relaxed) || !can_draw {
            return Err(Error::Output(io::Error::new(
                io::ErrorKind::Interrupted,
                "interrupted; every decision that was reported as saved is stored in the case",
            )));
        }
        if needs_redraw {
            terminal.draw(|frame| app.draw(frame))?;
        }
        let timeout = if app.is_searching() {
            SEARCH_POLL_TIMEOUT
        } else if app.is_busy() {
            BUSY_POLL_TIMEOUT
        } else {
            IDLE_POLL_TIMEOUT
        };
        needs_redraw = match reader.read_event(timeout)? {
            Some(event) if app.needs_typed_key(&event) && reader.is_in_burst() => {
                app.refuse_pasted_key()
            }
            Some(event) => app.handle_event(&event),
            // Job results apply only when no event is pending, so that a queued key acts on the
            // screen that was visible when it was pressed.
            None => app.poll_jobs(),
        };
    }
    Ok(())
}

/// Restores the terminal when it is dropped.
struct TerminalGuard;

impl TerminalGuard {
    fn acquire_terminal() -> io::Result<Self> {
        let previous_hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic_info| {
            restore_terminal();
            previous_hook(panic_info);
        }));
        IS_TERMINAL_ACQUIRED.store(true, Ordering::SeqCst);
        let guard = Self;
        terminal::enable_raw_mode()?;
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            EnableBracketedPaste,
            EnableMouseCapture
        )?;
        Ok(guard)
    }
}

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        restore_terminal();
    }
}

/// Does nothing unless the interface is running.
pub fn restore_terminal() {
    if IS_TERMINAL_ACQUIRED.swap(false, Ordering::SeqCst) {
        // These calls fail if the terminal has closed, and then an error cannot be shown either.
        let _ = terminal::disable_raw_mode();
        let _ = execute!(
            io::stdout(),
            DisableMouseCapture,
            DisableBracketedPaste,
            terminal::LeaveAlternateScreen,
            cursor::Show
        );
    }
}
