//! The table of key bindings, from which dispatch, the footer and the help are derived.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::action::{Action, DetailsTab};
use crate::network::Verdict;

/// Selects the active key bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputMode {
    Review,
    /// Printable keys insert text, so none of them can record a decision.
    TextInput,
    /// Like `TextInput`, with path completion.
    PathInput,
    NewCase,
    List,
    History,
    Training,
    Model,
    Confirmation,
    Message,
}

pub struct KeyBinding {
    pub keys: &'static [KeyCode],
    pub action: Action,
    /// Empty if the footer omits this binding.
    pub footer_label: &'static str,
    /// At most 30 columns. Empty if the help omits this binding.
    pub help_text: &'static str,
}

const fn bind_keys(
    keys: &'static [KeyCode],
    action: Action,
    footer_label: &'static str,
    help_text: &'static str,
) -> KeyBinding {
    KeyBinding {
        keys,
        action,
        footer_label,
        help_text,
    }
}

#[rustfmt::skip]
pub fn get_bindings(mode: InputMode) -> &'static [KeyBinding] {
    use Action as A;
    use KeyCode::{BackTab, Char, Down, Enter, Esc, Left, PageDown, PageUp, Right, Tab, Up};
    const MOVE_DOWN: KeyBinding = bind_keys(&[Char('j'), Down], A::MoveDown, "", "next candidate");
    const MOVE_UP: KeyBinding = bind_keys(&[Char('k'), Up], A::MoveUp, "", "previous candidate");
    const SCROLL_DOWN: KeyBinding = bind_keys(&[Char('J'), PageDown], A::ScrollDown, "", "scroll the details down");
    const SCROLL_UP: KeyBinding = bind_keys(&[Char('K'), PageUp], A::ScrollUp, "", "scroll the details up");
    const COMPLETE_PATH: KeyBinding = bind_keys(&[Tab], A::CompletePath, "complete path", "");
    const CANCEL: KeyBinding = bind_keys(&[Esc], A::Close, "cancel", "");
    const CLOSE: KeyBinding = bind_keys(&[Esc, Char('q')], A::Close, "close", "");
    match mode {
        InputMode::Review => const { &[
            bind_keys(&[Char('y')], A::Decide(Verdict::Confirm), "confirm", "confirm the candidate"),
            bind_keys(&[Char('n')], A::Decide(Verdict::Reject), "reject", "reject the candidate"),
            bind_keys(&[Char('0')], A::Decide(Verdict::NoMatch), "none", "none of these: no match"),
            bind_keys(&[Char('u')], A::Decide(Verdict::Unsure), "unsure", "unsure about the candidate"),
            bind_keys(&[Char('s'), Right], A::Skip, "skip", "skip to the next account"),
            bind_keys(&[Char('b'), Left], A::GoBack, "", "back to the previous account"),
            bind_keys(&[Char('z')], A::Undo, "undo", "undo your latest change"),
            bind_keys(&[Char('Z')], A::Redo, "", "redo the undone change"),
            bind_keys(&[Char('a')], A::EditNote, "", "add a note to the pair"),
            bind_keys(&[Char('h')], A::ShowHistory, "", "history: add notes, retract"),
            bind_keys(&[Char('A')], A::ConfirmAll, "", "confirm all above a threshold"),
            bind_keys(&[Char('x')], A::Exclude, "", "exclude: the do-not-link list"),
            MOVE_DOWN,
            MOVE_UP,
            bind_keys(&[Char('/')], A::SearchSources, "search", "search by id, handle or name"),
            bind_keys(&[Char('f')], A::SearchTargets, "", "find and score another target"),
            bind_keys(&[Char('l')], A::ListQueues, "queues", "list the queues"),
            bind_keys(&[Char('F')], A::EditFilter, "", "filter the queue"),
            bind_keys(&[Tab], A::ShowNextTab, "details", "next tab of the details"),
            bind_keys(&[Char('p')], A::ToggleTab(DetailsTab::Posts), "", "show both accounts' posts"),
            bind_keys(&[Char('g')], A::ToggleTab(DetailsTab::Graph), "", "show both accounts' neighbors"),
            bind_keys(&[Char('v')], A::ToggleTab(DetailsTab::Compare), "", "compare two candidates"),
            bind_keys(&[Char('V')], A::PinCandidate, "", "pin a candidate to compare"),
            bind_keys(&[Char('e')], A::ToggleExpanded, "", "expand or shrink the details"),
            SCROLL_DOWN,
            SCROLL_UP,
            bind_keys(&[Char('o')], A::ListNeighbors, "", "open a neighbor"),
            bind_keys(&[Char('w')], A::ListCompetingSources, "", "sources competing for a target"),
            bind_keys(&[Char('B')], A::ToggleBlindMode, "", "blind mode: hide the scores"),
            bind_keys(&[Char('t')], A::ShowTraining, "train", "train, compare, switch models"),
            bind_keys(&[Char('c')], A::CancelTraining, "", "cancel training"),
            bind_keys(&[Char('M')], A::ShowModel, "", "model: accuracy and parts"),
            bind_keys(&[Char('m')], A::ShowMenu, "menu", "menu: merge, export, cases"),
            bind_keys(&[Char('?')], A::ShowHelp, "help", "this help"),
            bind_keys(&[Char('q')], A::Quit, "quit", "quit (decisions are saved)"),
            bind_keys(&[Esc], A::Close, "", ""),
        ] },
        InputMode::TextInput => const { &[
            bind_keys(&[Enter], A::Accept, "accept", ""),
            bind_keys(&[Down], A::MoveDown, "", ""),
            bind_keys(&[Up], A::MoveUp, "", ""),
            CANCEL,
        ] },
        InputMode::PathInput => const { &[bind_keys(&[Enter], A::Accept, "accept", ""), COMPLETE_PATH, CANCEL] },
        InputMode::NewCase => const { &[
            bind_keys(&[Enter], A::Accept, "next", ""),
            COMPLETE_PATH,
            bind_keys(&[Down], A::MoveDown, "down", ""),
            bind_keys(&[Up, BackTab], A::MoveUp, "up", ""),
            bind_keys(&[Right], A::MoveRight, "target column", ""),
            bind_keys(&[Left], A::MoveLeft, "", ""),
            bind_keys(&[PageDown], A::ScrollDown, "type", ""),
            bind_keys(&[PageUp], A::ScrollUp, "", ""),
            CANCEL,
        ] },
        InputMode::List => const { &[
            bind_keys(&[Enter], A::Accept, "select", ""),
            MOVE_DOWN,
            MOVE_UP,
            SCROLL_DOWN,
            SCROLL_UP,
            bind_keys(&[Esc, Char('m')], A::Close, "close", ""),
            bind_keys(&[Char('?')], A::ShowHelp, "help", ""),
            bind_keys(&[Char('q')], A::Quit, "quit", ""),
        ] },
        InputMode::History => const { &[
            bind_keys(&[Enter], A::Accept, "open", ""),
            bind_keys(&[Char('a')], A::EditNote, "add a note", ""),
            bind_keys(&[Char('x')], A::Retract, "retract", ""),
            MOVE_DOWN,
            MOVE_UP,
            SCROLL_DOWN,
            SCROLL_UP,
            CLOSE,
        ] },
        InputMode::Training => const { &[
            bind_keys(&[Enter], A::Accept, "train", ""),
            bind_keys(&[Char(' ')], A::ToggleOption, "select", ""),
            MOVE_DOWN,
            MOVE_UP,
            bind_keys(&[Char('c')], A::CancelTraining, "cancel training", ""),
            bind_keys(&[Char('r')], A::SwitchModel, "switch model", ""),
            CLOSE,
        ] },
        InputMode::Model => const { &[
            bind_keys(&[Tab], A::ShowNextTab, "next: charts, parts, embedding map", ""),
            MOVE_DOWN,
            MOVE_UP,
            SCROLL_DOWN,
            SCROLL_UP,
            CLOSE,
        ] },
        // `y` is unbound, so that pressing it twice cannot accept the dialog that it opened.
        InputMode::Confirmation => const { &[
            bind_keys(&[Enter], A::Accept, "yes", ""),
            bind_keys(&[Esc], A::Close, "no", ""),
            MOVE_DOWN,
            MOVE_UP,
            SCROLL_DOWN,
            SCROLL_UP,
        ] },
        InputMode::Message => const { &[
            bind_keys(&[Esc, Enter, Char('?'), Char('q')], A::Close, "close", ""),
            MOVE_DOWN,
            MOVE_UP,
            SCROLL_DOWN,
            SCROLL_UP,
        ] },
    }
}

pub fn find_action(mode: InputMode, key: KeyEvent) -> Option<Action> {
    // Ctrl-Z and Ctrl-N must not trigger the bindings of `z` (undo) and `n` (reject).
    if !key.modifiers.difference(KeyModifiers::SHIFT).is_empty() {
        return None;
    }
    if let (InputMode::Review, KeyCode::Char(digit @ '1'..='9')) = (mode, key.code) {
        return Some(Action::TypeDigit(digit as usize - '0' as usize));
    }
    get_bindings(mode)
        .iter()
        .find(|binding| binding.keys.contains(&key.code))
        .map(|binding| binding.action)
}

pub fn format_key(key: KeyCode) -> String {
    match key {
        KeyCode::Down => "↓".into(),
        KeyCode::Up => "↑".into(),
        KeyCode::Left => "←".into(),
        KeyCode::Right => "→".into(),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::PageUp => "PgUp".into(),
        key => key.to_string(),
    }
}

/// Lists the review screen's bindings in two columns, followed by a legend.
pub fn build_help_lines() -> Vec<String> {
    const LEGEND: [&str; 8] = [
        "",
        "A source is the account under review. Type a candidate's number to select it.",
        "Contributions are log-odds: positive supports a match, negative opposes it.",
        "A group, such as profile, is the sum of its parts. No data contributes 0.",
        "Prior: the log-odds before any evidence. Competition: from competing pairs.",
        "Reviewers' decisions: ✓ or = confirmed, ✗ rejected, ? unsure, – no match.",
        "Model predictions: ~ predicted link, and every match probability (prob.).",
        "A number after a rare word, as in kiln (3), counts the accounts that use it.",
    ];
    let entries: Vec<String> = get_bindings(InputMode::Review)
        .iter()
        .filter(|binding| !binding.help_text.is_empty())
        .map(|binding| {
            let key_names = Vec::from_iter(binding.keys.iter().copied().map(format_key));
            format!("{:7}{:30}", key_names.join(" "), binding.help_text)
        })
        .collect();
    let (left_column, right_column) = entries.split_at(entries.len().div_ceil(2));
    left_column
        .iter()
        .enumerate()
        .map(|(row, left)| {
            let right = right_column.get(row).map_or("", |entry| entry.trim_end());
            format!("{left} {right}")
        })
        .chain(LEGEND.map(Into::into))
        .collect()
}
