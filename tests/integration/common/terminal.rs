//! Runs a process in a pseudo-terminal, and emulates the screen that its output produces.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use super::{BINARY, REVIEWER, Workspace};

pub const WAIT_TIMEOUT: Duration = Duration::from_secs(120);
/// Short, because the benchmark measures the latency of keys with it.
const POLL_INTERVAL: Duration = Duration::from_micros(500);
const TYPING_INTERVAL: Duration = Duration::from_millis(150);

pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    input: Box<dyn Write + Send>,
    emulator: Arc<Mutex<vt100::Parser>>,
    /// The `Debug` form of the terminal's attributes before the process started.
    initial_termios: String,
}

/// Sets the working directory of `command`, and replaces the user-specific environment variables.
pub fn isolate_environment(workspace: &Workspace, command: &mut CommandBuilder) {
    command.cwd(workspace.path(""));
    command.env("ANCHORLINK_REVIEWER", REVIEWER);
    command.env("HOME", workspace.path(""));
    command.env_remove("XDG_DATA_HOME");
    command.env_remove("NO_COLOR");
}

impl Terminal {
    /// Starts anchorlink with the whitespace-separated `arguments`.
    pub fn spawn_anchorlink(workspace: &Workspace, arguments: &str) -> Self {
        let mut command = CommandBuilder::new(BINARY);
        command.args(arguments.split_whitespace());
        Self::spawn_command(workspace, command)
    }

    pub fn spawn_command(workspace: &Workspace, mut command: CommandBuilder) -> Self {
        let size = PtySize {
            rows: 32,
            cols: 120,
            ..PtySize::default()
        };
        let pty = native_pty_system().openpty(size).unwrap();
        isolate_environment(workspace, &mut command);
        let [rows, columns] = [size.rows, size.cols].map(|count| count.try_into().unwrap());
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let shared_emulator = emulator.clone();
        let mut output = pty.master.try_clone_reader().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(byte_count @ 1..) = output.read(&mut buffer) {
                shared_emulator
                    .lock()
                    .unwrap()
                    .process(&buffer[..byte_count]);
            }
        });
        Self {
            initial_termios: format!("{:?}", pty.master.get_termios().unwrap()),
            child: pty.slave.spawn_command(command).unwrap(),
            input: pty.master.take_writer().unwrap(),
            master: pty.master,
            emulator,
        }
    }

    /// Presses each key on its own, after a pause, so that none is taken for a paste.
    pub fn type_keys(&mut self, keys: &str) {
        for key in keys.chars() {
            std::thread::sleep(TYPING_INTERVAL);
            self.press_keys(&key.to_string());
        }
    }

    /// Sends all of `keys` at once.
    pub fn press_keys(&mut self, keys: &str) {
        self.input.write_all(keys.as_bytes()).unwrap();
    }

    /// Waits until `predicate` holds, and returns the screen's text.
    #[track_caller]
    pub fn wait_until(&self, predicate: impl Fn(&vt100::Screen) -> bool) -> String {
        poll_screen(&self.emulator, "a condition", predicate)
    }

    /// Waits until the screen contains `expected`, and returns its text.
    #[track_caller]
    pub fn wait_for_text(&self, expected: &str) -> String {
        poll_screen(&self.emulator, &format!("{expected:?}"), |screen| {
            screen.contents().contains(expected)
        })
    }

    /// Returns the exit code.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        let mut exit_status = None;
        poll_screen(&self.emulator, "the process to exit", |_| {
            exit_status = self.child.try_wait().unwrap();
            exit_status.is_some()
        });
        exit_status.unwrap().exit_code()
    }

    /// `signal_name` has no `SIG` prefix.
    pub fn send_signal(&self, signal_name: &str) {
        let script = format!("kill -{signal_name} {}", self.child.process_id().unwrap());
        let status = Command::new("sh").args(["-c", &script]).status().unwrap();
        assert!(status.success(), "{script}: {status}");
    }

    /// Asserts that the screen modes and the terminal's attributes are as before the process started.
    #[track_caller]
    pub fn assert_restored(&self) {
        poll_screen(&self.emulator, "the terminal to be restored", |screen| {
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        });
        assert_eq!(
            format!("{:?}", self.master.get_termios().unwrap()),
            self.initial_termios
        );
    }
}

/// Returns the screen's text once `predicate` holds. After `WAIT_TIMEOUT`, panics with that text.
#[track_caller]
fn poll_screen(
    emulator: &Mutex<vt100::Parser>,
    description: &str,
    mut predicate: impl FnMut(&vt100::Screen) -> bool,
) -> String {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        let screen = emulator.lock().unwrap().screen().clone();
        if predicate(&screen) {
            return screen.contents();
        }
        assert!(
            Instant::now() < deadline,
            "timed out after {WAIT_TIMEOUT:?} waiting for {description}:\n{}",
            screen.contents()
        );
        std::thread::sleep(POLL_INTERVAL);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
