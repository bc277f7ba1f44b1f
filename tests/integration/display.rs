//! Tests of mouse input, `NO_COLOR` rendering, wide characters and control characters.

use crate::common::screen::{Screen, create_options, open_review_screen, read_last_log_entry};
use crate::common::{Workspace, assert_contains};
use anchorlink::internal::Options;
use crossterm::event::MouseEventKind;
use ratatui::style::Color;

#[test]
fn mouse_selects_and_scrolls_but_records_no_decision() {
    let workspace = Workspace::copy_trained_case();
    let mut screen = Screen::new(Some(&workspace), 80, 24);
    let initial_entry = read_last_log_entry(&workspace);
    assert_contains(&screen.click_text("  3   @"), ">  3   @");
    assert_contains(
        &screen.send_mouse_event(MouseEventKind::ScrollUp, "  3   @"),
        ">  2   @",
    );
    assert_contains(&screen.click_text("Graph"), "[Graph]");
    assert!(
        !screen
            .send_mouse_event(MouseEventKind::ScrollDown, "neighbors of both")
            .contains("neighbors of both")
    );
    screen.click_text("none of these");
    screen.click_text("confirm ");
    assert_eq!(read_last_log_entry(&workspace), initial_entry);
}

#[test]
fn disabling_color_leaves_the_text_unchanged() {
    let (workspace, mut color_screen) = open_review_screen();
    let mut monochrome_screen = Screen::with_options(
        Some(&workspace),
        Options {
            use_color: false,
            ..create_options()
        },
        120,
        32,
    );
    let has_color = |screen: &Screen| {
        screen
            .terminal
            .backend()
            .buffer()
            .content
            .iter()
            .any(|cell| (cell.fg, cell.bg) != (Color::Reset, Color::Reset))
    };
    for keys in ["", "v", "g", "M", "\t"] {
        monochrome_screen.press_keys(keys);
        color_screen.press_keys(keys);
        assert_eq!(
            monochrome_screen.wait_until_idle(),
            color_screen.wait_until_idle()
        );
        assert!(has_color(&color_screen) && !has_color(&monochrome_screen));
    }
}

#[test]
fn wide_and_control_characters_keep_the_panes_aligned() {
    let workspace = Workspace::with_accounts(
        "odd,\x1b[2J\u{202e}x,陶艺👩‍🔧陶艺陶艺陶艺陶艺陶艺陶艺陶艺陶艺陶艺,\"a\nb\",,\n",
    );
    workspace.run_successfully("train case");
    let mut screen = Screen::new(Some(&workspace), 80, 24);
    for keys in ["/odd\nfodd\n", "p", "g", "v", "a", "\x1bu/odd\nh"] {
        let text = screen.press_keys(keys);
        assert!(
            text.contains('\u{fffd}') && !text.contains(['\x1b', '\u{202e}']),
            "{text}"
        );
        let body_lines = text.lines().skip(1).take(21);
        assert!(
            body_lines
                .map(unicode_width::UnicodeWidthStr::width)
                .all(|width| width == 80),
            "{text}"
        );
    }
}
