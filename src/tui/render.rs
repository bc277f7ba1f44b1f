//! Draws a whole frame. Drawing reads the application state and never changes it.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Position, Rect};
use ratatui::widgets::{Paragraph, Wrap};

use super::App;
use super::action::HitTarget;
use super::dialogs::Dialog;
use super::screens::{model, new_case, review, training};
use super::widgets::bars;

const MIN_TERMINAL_WIDTH: u16 = 80;
const MIN_TERMINAL_HEIGHT: u16 = 20;

/// The geometry of the latest frame, which the handling of the next event depends on.
#[derive(Default)]
pub struct FrameLayout {
    /// In drawing order, so that the topmost is last.
    hit_targets: Vec<(Rect, HitTarget)>,
    /// The limit of the topmost scrollable text, in lines.
    pub max_scroll_offset: usize,
}

impl FrameLayout {
    pub fn add_hit_target(&mut self, area: Rect, hit_target: HitTarget) {
        self.hit_targets.push((area, hit_target));
    }

    /// Assigns `hit_targets` to the rows of `area`, from the top.
    pub fn add_hit_rows(&mut self, area: Rect, hit_targets: impl IntoIterator<Item = HitTarget>) {
        self.hit_targets.extend(area.rows().zip(hit_targets));
    }

    pub fn find_hit_target(&self, position: Position) -> Option<HitTarget> {
        self.hit_targets
            .iter()
            .rfind(|(area, _)| area.contains(position))
            .map(|&(_, hit_target)| hit_target)
    }
}

pub fn is_large_enough(area: Rect) -> bool {
    area.width >= MIN_TERMINAL_WIDTH && area.height >= MIN_TERMINAL_HEIGHT
}

pub fn draw_app(app: &App, frame: &mut Frame) -> FrameLayout {
    let mut layout = FrameLayout::default();
    if !is_large_enough(frame.area()) {
        let text = format!(
            "anchorlink needs {MIN_TERMINAL_WIDTH} columns and {MIN_TERMINAL_HEIGHT} rows. Enlarge the window, or press Ctrl-C."
        );
        frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }), frame.area());
        return layout;
    }
    let [header_area, body_area, status_area, footer_area] =
        Layout::vertical([Length(1), Fill(1), Length(1), Length(1)]).areas(frame.area());
    bars::draw_header(app, frame, header_area);
    match (&app.dialog, &app.review) {
        (Some(Dialog::NewCase(form)), _) => {
            new_case::draw_screen(form, frame, body_area, &mut layout)
        }
        (Some(Dialog::Training(form)), Some(review)) => {
            let job = app.training_job.as_ref();
            training::draw_screen(form, &review.case, job, frame, body_area, &mut layout)
        }
        (Some(Dialog::Model(screen)), Some(review)) => {
            model::draw_screen(screen, review, frame, body_area, &mut layout)
        }
        (dialog, review) => {
            if let Some(review) = review {
                review::draw_screen(review, frame, body_area, &mut layout);
            }
            if let Some(dialog) = dialog {
                // A popup is modal: its hit targets replace those of the screen behind it.
                layout = dialog.draw_popup(review.as_ref(), frame, body_area);
            }
        }
    }
    bars::draw_status_bar(app, frame, status_area);
    bars::draw_footer(app, frame, footer_area);
    layout
}
