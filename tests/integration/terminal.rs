//! Tests of the compiled program in a pseudo-terminal: signals, panics and concurrent reviewers.
#![cfg(unix)]

use std::io::Read;
use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::common::screen::create_options;
use crate::common::terminal::{Terminal, WAIT_TIMEOUT, isolate_environment};
use crate::common::{BINARY, REVIEWER, Workspace, assert_contains};

const POLL_INTERVAL: Duration = Duration::from_millis(10);

#[test]
fn saved_confirmation_survives_sigkill() {
    let workspace = Workspace::copy_trained_case();
    let initial_ranking = workspace.rank_all_sources();
    let prediction = workspace.run_csv("export case predictions").remove(3);
    let source = &prediction["source"];
    let target = &prediction["target"];
    let mut terminal = Terminal::spawn_anchorlink(&workspace, "review case");
    terminal.wait_for_text("q quit");
    terminal.type_keys(&format!("/{source}\ry"));
    terminal.wait_for_text("saved: confirmed");
    terminal.send_signal("KILL");
    terminal.wait_for_exit();
    assert_contains(
        &workspace.run_successfully("export case labels"),
        &format!("{source},{target},confirm,review"),
    );

    let mut terminal = Terminal::spawn_anchorlink(&workspace, "review case");
    terminal.wait_for_text("q quit");
    terminal.type_keys(&format!("/{source}\r"));
    terminal.wait_until(|screen| {
        screen.contents().contains(">  1 ✓") && screen.contents().contains("╰ linked")
    });
    terminal.type_keys("z");
    terminal.wait_for_text("undone: confirmed");
    assert_eq!(workspace.rank_all_sources(), initial_ranking);
}

#[test]
fn concurrent_decisions_are_all_saved_and_shown_in_every_terminal() {
    let workspace = Workspace::copy_trained_case();
    let initial_entry_count = workspace.run_csv("export case history").len();
    let undecided_rows = workspace.run_csv("queue case all --format csv");
    let mut terminals = ["ana", "ben"].map(|reviewer| {
        Terminal::spawn_anchorlink(&workspace, &format!("review case --reviewer {reviewer}"))
    });
    for (terminal, row) in terminals.iter_mut().zip(&undecided_rows) {
        terminal.wait_for_text("Candidates for");
        terminal.type_keys(&format!("/{}\r0", row["source"]));
    }
    workspace.run_successfully(&format!(
        "label case {} --as no-match",
        undecided_rows[2]["source"]
    ));
    terminals[0]
        .wait_until(|_| workspace.run_csv("export case history").len() >= initial_entry_count + 3);
    let labels = workspace.run_csv("export case labels");
    let no_match_labels = Vec::from_iter(labels.iter().filter(|row| row["decision"] == "no-match"));
    for (row, reviewer) in undecided_rows.iter().zip(["ana", "ben", REVIEWER]) {
        assert!(
            no_match_labels
                .iter()
                .any(|label| label["source"] == row["source"] && label["reviewer"] == reviewer),
            "the decision of {reviewer} is missing"
        );
    }
    for terminal in &terminals {
        terminal.wait_for_text(&format!("{} no match", no_match_labels.len()));
    }
}

#[test]
fn terminal_is_restored_after_quit_keys_and_signals() {
    let workspace = Workspace::copy_trained_case();
    for (key_or_signal, expected_exit_code) in [
        ("q", 0),
        ("\x03", 0),
        ("TERM", 1),
        ("INT", 1),
        ("HUP", 1),
        ("QUIT", 1),
    ] {
        let mut terminal = Terminal::spawn_anchorlink(&workspace, "review case");
        terminal.wait_for_text("q quit");
        match key_or_signal.len() {
            1 => terminal.type_keys(key_or_signal),
            _ => terminal.send_signal(key_or_signal),
        }
        assert_eq!(
            terminal.wait_for_exit(),
            expected_exit_code,
            "{key_or_signal:?}"
        );
        terminal.assert_restored();
    }
}

#[test]
fn text_that_is_pasted_as_plain_keys_changes_nothing() {
    let workspace = Workspace::copy_trained_case();
    let expected = workspace.run_successfully("export case history");
    let mut terminal = Terminal::spawn_anchorlink(&workspace, "review case");
    terminal.wait_for_text("q quit");
    terminal.press_keys("yunz 0 q\rx\r");
    terminal.wait_until(|screen| {
        screen.contents().contains("like pasted text") && screen.contents().contains("do-not-link")
    });
    assert_eq!(workspace.run_successfully("export case history"), expected);
    assert!(workspace.run_csv("exclude case").is_empty());
}

#[test]
fn terminal_is_restored_after_an_unknown_key_or_a_truncated_mapping() {
    let workspace = Workspace::copy_trained_case();
    for signal in ["TERM", "BUS"] {
        let mut terminal = Terminal::spawn_anchorlink(&workspace, "review case");
        terminal.wait_for_text("q quit");
        terminal.press_keys("?\x1b[E");
        terminal.wait_for_text("Help");
        terminal.send_signal(signal);
        assert_eq!(terminal.wait_for_exit(), 1, "{signal}");
        terminal.assert_restored();
    }
}

/// Does not use `Terminal`, whose reader thread keeps the pseudo-terminal open.
#[test]
fn program_exits_when_its_terminal_closes() {
    let workspace = Workspace::copy_trained_case();
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(BINARY);
    command.args(["review", "case"]);
    isolate_environment(&workspace, &mut command);
    let mut child = pty.slave.spawn_command(command).unwrap();
    let mut reader = pty.master.try_clone_reader().unwrap();
    let (sender, receiver) = mpsc::channel();
    // Forwards the output up to the end of the first frame's footer, then closes the reader.
    let reader_thread = std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let mut byte = [0];
        while !bytes.ends_with(b"quit") && reader.read_exact(&mut byte).is_ok() {
            bytes.extend(byte);
            sender.send(byte[0]).unwrap();
        }
    });
    let bytes = Vec::from_iter(std::iter::from_fn(|| {
        receiver.recv_timeout(WAIT_TIMEOUT).ok()
    }));
    let output = String::from_utf8_lossy(&bytes);
    if !output.ends_with("quit") {
        let _ = child.kill();
        panic!("timed out waiting for the first frame; the output is {output:?}");
    }
    reader_thread.join().unwrap();

    drop(pty);
    let deadline = Instant::now() + WAIT_TIMEOUT;
    while child.try_wait().unwrap().is_none() {
        if Instant::now() >= deadline {
            let _ = child.kill();
            panic!("timed out waiting for the process to exit; the output is {output:?}");
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// Runs itself as a child process in a pseudo-terminal. In the child, a worker thread panics while
/// the TUI is running.
#[test]
fn terminal_is_restored_after_a_panic() {
    const CHILD_VARIABLE: &str = "ANCHORLINK_TEST_PANIC_CHILD";
    const TRIGGER_FILE: &str = "trigger";
    if std::env::var_os(CHILD_VARIABLE).is_some() {
        std::thread::spawn(|| {
            let deadline = Instant::now() + WAIT_TIMEOUT;
            while !Path::new(TRIGGER_FILE).exists() {
                assert!(
                    Instant::now() < deadline,
                    "timed out waiting for {TRIGGER_FILE:?}"
                );
                std::thread::sleep(POLL_INTERVAL);
            }
            panic!("a worker failed");
        });
        return assert!(anchorlink::internal::run_tui(None, create_options()).is_err());
    }
    let workspace = Workspace::empty();
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["terminal_is_restored_after_a_panic", "--nocapture"]);
    command.env(CHILD_VARIABLE, "1");
    command.env("RUST_BACKTRACE", "0");
    let mut terminal = Terminal::spawn_command(&workspace, command);
    terminal.wait_for_text("q quit");
    workspace.write(TRIGGER_FILE, "");
    assert_eq!(terminal.wait_for_exit(), 0);
    terminal.assert_restored();
    terminal.wait_for_text("a worker failed");
}

#[test]
fn demo_needs_no_input_files_and_keeps_its_decisions() {
    let workspace = Workspace::empty();
    let mut terminal = Terminal::spawn_anchorlink(&workspace, "demo");
    terminal.wait_for_text("q quit");
    terminal.type_keys("yq");
    assert_eq!(terminal.wait_for_exit(), 0);
    terminal.assert_restored();
    let mut terminal = Terminal::spawn_anchorlink(&workspace, "");
    terminal.wait_for_text("Try the sample case");
    terminal.type_keys("jjj\r");
    terminal.wait_for_text("model 1 decision behind");
}
