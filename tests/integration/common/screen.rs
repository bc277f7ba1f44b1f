//! Drives the TUI on an in-memory terminal: sends events, and returns the screen's text.

use std::time::{Duration, Instant};

use anchorlink::Case;
use anchorlink::internal::{App, Options};
use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Cell;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::{Row, Workspace, create_reviewer};

const WAIT_TIMEOUT: Duration = Duration::from_secs(240);
const POLL_INTERVAL: Duration = Duration::from_millis(2);

/// Options with a fixed reviewer and clock. None of them is read from the environment.
pub fn create_options() -> Options {
    Options {
        reviewer: create_reviewer(),
        data_directory: None,
        is_blind: false,
        use_color: true,
    }
}

/// Opens a copy of the trained case on a screen that is wide enough for every pane.
pub fn open_review_screen() -> (Workspace, Screen) {
    let workspace = Workspace::copy_trained_case();
    let screen = Screen::new(Some(&workspace), 120, 32);
    (workspace, screen)
}

pub struct Screen {
    pub app: App,
    pub terminal: Terminal<TestBackend>,
}

impl Screen {
    /// Opens the case of `workspace`, or the list of cases if it is `None`.
    pub fn new(workspace: Option<&Workspace>, width: u16, height: u16) -> Self {
        Self::with_options(workspace, create_options(), width, height)
    }

    pub fn with_options(
        workspace: Option<&Workspace>,
        options: Options,
        width: u16,
        height: u16,
    ) -> Self {
        let case = workspace
            .map(|workspace| Case::open(&workspace.path("case"), &options.reviewer).unwrap());
        let mut screen = Self {
            app: App::new(case, options),
            terminal: Terminal::new(TestBackend::new(width, height)).unwrap(),
        };
        screen.wait_until_idle();
        screen
    }

    /// Draws a frame, and returns its lines without trailing spaces.
    pub fn render_text(&mut self) -> String {
        let frame = self.terminal.draw(|frame| self.app.draw(frame)).unwrap();
        let format_line = |cells: &[Cell]| {
            let mut line = String::new();
            let mut next_column = 0;
            for (column, cell) in cells.iter().enumerate() {
                // Skips the cell that the second half of a wide character covers.
                if next_column <= column {
                    line += cell.symbol();
                    next_column = column + cell.symbol().width();
                }
            }
            line.trim_end().to_owned() + "\n"
        };
        frame
            .buffer
            .content
            .chunks(frame.area.width.into())
            .map(format_line)
            .collect()
    }

    /// Returns the lines inside the border of the pane whose top border contains `title`.
    #[track_caller]
    pub fn read_pane(&mut self, title: &str) -> Vec<String> {
        let text = self.render_text();
        let mut lines = text.lines().skip_while(|line| !line.contains(title));
        let Some((left, right)) = lines.next().and_then(|line| line.split_once(title)) else {
            panic!("{title:?} is not on the screen:\n{text}");
        };
        let start_column = left[..left.rfind('╭').unwrap()].width();
        let end_column = left.width() + title.width() + right[..right.find('╮').unwrap()].width();
        let crop_line = |line: &str| {
            let mut column = 0;
            let graphemes = line.graphemes(true).filter(|grapheme| {
                column += grapheme.width();
                start_column < column && column <= end_column + 1
            });
            graphemes.collect::<String>()
        };
        lines
            .map(crop_line)
            .take_while(|line| !line.starts_with('╰') && !line.ends_with('╯'))
            .map(|line| match line.strip_circumfix('│', '│') {
                Some(content) => content.trim_end().into(),
                None => panic!("the border of {line:?} is misaligned:\n{text}"),
            })
            .collect()
    }

    /// Sends each character as a key, without polling jobs. `\n` is Enter, `\x1b` is Esc, `\x08` is
    /// Backspace, `→` is the right arrow and `⇞` is Page Up.
    pub fn press_keys(&mut self, keys: &str) -> String {
        for character in keys.chars() {
            let key_code = match character {
                '\n' => KeyCode::Enter,
                '\x1b' => KeyCode::Esc,
                '\t' => KeyCode::Tab,
                '\x08' => KeyCode::Backspace,
                '→' => KeyCode::Right,
                '⇞' => KeyCode::PageUp,
                _ => KeyCode::Char(character),
            };
            // As in the event loop, a frame precedes each event.
            self.render_text();
            self.app.handle_event(&Event::Key(KeyEvent::from(key_code)));
        }
        self.render_text()
    }

    /// Sends a mouse event at the first occurrence of `text` on the screen.
    #[track_caller]
    pub fn send_mouse_event(&mut self, kind: MouseEventKind, text: &str) -> String {
        let screen_text = self.render_text();
        let position = screen_text
            .lines()
            .enumerate()
            .find_map(|(row, line)| Some((row, line[..line.find(text)?].width())));
        let Some((row, column)) = position else {
            panic!("{text:?} is not on the screen:\n{screen_text}");
        };
        self.app.handle_event(&Event::Mouse(MouseEvent {
            kind,
            column: column as u16,
            row: row as u16,
            modifiers: KeyModifiers::NONE,
        }));
        self.render_text()
    }

    #[track_caller]
    pub fn click_text(&mut self, text: &str) -> String {
        self.send_mouse_event(MouseEventKind::Down(MouseButton::Left), text)
    }

    /// Waits until every job has finished.
    #[track_caller]
    pub fn wait_until_idle(&mut self) -> String {
        self.poll_until("all jobs to finish", |screen| !screen.app.is_busy())
    }

    /// Waits until the screen contains `expected`.
    #[track_caller]
    pub fn wait_for_text(&mut self, expected: &str) -> String {
        self.poll_until(&format!("{expected:?}"), |screen| {
            screen.render_text().contains(expected)
        })
    }

    /// Polls jobs until `predicate` holds. After `WAIT_TIMEOUT`, panics with the screen's text.
    #[track_caller]
    fn poll_until(&mut self, description: &str, predicate: impl Fn(&mut Self) -> bool) -> String {
        let deadline = Instant::now() + WAIT_TIMEOUT;
        while !predicate(self) {
            assert!(
                Instant::now() < deadline,
                "timed out after {WAIT_TIMEOUT:?} waiting for {description}:\n{}",
                self.render_text()
            );
            self.app.poll_jobs();
            std::thread::sleep(POLL_INTERVAL);
        }
        self.render_text()
    }

    /// Returns the id of the source under review, from the title of the candidates pane.
    #[track_caller]
    pub fn get_source_id(&mut self) -> String {
        let text = self.render_text();
        let source_id = text
            .lines()
            .find(|line| line.contains("Candidates for"))
            .and_then(|title| Some(title.rsplit_once('(')?.1.split_once(')')?.0));
        let Some(source_id) = source_id else {
            panic!("no source id is on the screen:\n{text}");
        };
        source_id.into()
    }
}

/// Returns the rows that `rank` prints for `source_id`.
pub fn rank_candidates(workspace: &Workspace, source_id: &str) -> Vec<Row> {
    workspace.run_csv(&format!(
        "rank case --account {source_id} --top 500 --format csv"
    ))
}

pub fn read_last_log_entry(workspace: &Workspace) -> Row {
    workspace.run_csv("export case history").pop().unwrap()
}

#[track_caller]
pub fn select_queue(screen: &mut Screen, title: &str) -> String {
    screen.wait_until_idle();
    screen.press_keys("l");
    screen.click_text(&format!("  {title:13} "))
}
