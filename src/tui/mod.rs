//! The terminal interface, and the only module that uses ratatui.
//!
//! `keymap` translates a key to an `Action`, and `dispatch` applies it to the `App`. Accepting a
//! dialog executes a `Command`. Slow operations run as a `Job` on another thread, and
//! `job_results` applies their results. `render` draws the state without changing it.
//!
//! Each module in `screens` and `dialogs` holds the state and the drawing of one screen or dialog.
//! `widgets` holds what they share.

mod action;
mod app;
mod commands;
mod dialogs;
mod dispatch;
mod event_loop;
mod external_changes;
mod input;
mod job;
mod job_results;
mod keymap;
mod notice;
mod render;
mod screens;
mod widgets;

pub use app::{App, Options};
pub use event_loop::{restore_terminal, run};
