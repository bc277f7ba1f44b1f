//! The header, the status bar and the footer, which surround every screen.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Paragraph};
use unicode_width::UnicodeWidthStr;

use super::style::{ACCENT_COLOR, WARNING_COLOR};
use super::text::{truncate_text, wrap_text};
use crate::tui::App;
use crate::tui::action::Action;
use crate::tui::job::Job;
use crate::tui::keymap::{InputMode, KeyBinding, format_key, get_bindings};
use crate::tui::notice::Notice;
use crate::util::text::{format_count, format_integer};

const MAX_NOTICE_LINES: usize = 4;
const PROGRESS_BAR_WIDTH: usize = 12;
/// A footer that is too wide omits these, in this order. The help still lists them.
const OPTIONAL_FOOTER_ACTIONS: [Action; 4] = [
    Action::ShowNextTab,
    Action::ShowTraining,
    Action::ListQueues,
    Action::ShowMenu,
];

pub fn draw_header(app: &App, frame: &mut Frame, area: Rect) {
    let Some(review) = &app.review else {
        let title = concat!(" anchorlink ", env!("CARGO_PKG_VERSION"));
        return frame.render_widget(title.bold(), area);
    };
    let case = &review.case;
    let model_status = match case.ranker().map(|ranker| ranker.untrained_change_count()) {
        Ok(0) => "model up to date".dim(),
        Ok(count) => format!("model {} behind", format_count(count, "decision")).fg(WARNING_COLOR),
        Err(_) => "no model".fg(WARNING_COLOR),
    };
    let confirmed_count = format_integer(case.labels().confirmed.len());
    let no_match_count = format_integer(case.labels().no_match.len());
    let mode_label = if review.is_blind() { "BLIND  " } else { "" };
    let status = Line::from(vec![
        mode_label.bold(),
        model_status,
        format!("   {confirmed_count} confirmed, {no_match_count} no match ").into(),
    ]);
    let networks = case.networks();
    let format_title = |unit: &str| {
        format!(
            " {} ({}{unit}) > {} ({})",
            networks.source.name,
            format_integer(networks.source.account_count()),
            networks.target.name,
            format_integer(networks.target.account_count())
        )
    };
    let title_width = usize::from(area.width).saturating_sub(status.width() + 1);
    let mut title = format_title(" accounts");
    if title.width() > title_width {
        title = format_title("");
    }
    frame.render_widget(truncate_text(&title, title_width).bold(), area);
    frame.render_widget(status.right_aligned(), area);
}

/// Draws the notice and the progress of each job. More than one line extends upwards from `area`.
pub fn draw_status_bar(app: &App, frame: &mut Frame, area: Rect) {
    let mut lines: Vec<Line> = Vec::new();
    if let Some(notice) = &app.notice {
        let (text, style) = match notice {
            Notice::Success(message) => (message.clone(), Style::new().green()),
            Notice::Failure(error) => (error.to_string(), Style::new().red().bold()),
        };
        lines.extend(
            wrap_text(&text, usize::from(area.width) - 2)
                .into_iter()
                .take(MAX_NOTICE_LINES)
                .map(|line| Line::styled(format!(" {line}"), style)),
        );
    }
    if let Some(job) = &app.training_job {
        let hint = match app.dialog {
            None => "c cancels, t charts",
            Some(_) => "c cancels",
        };
        lines.push(build_progress_line(job, hint));
    }
    if let Some(job) = &app.blocking_job {
        lines.push(build_progress_line(job, "Esc cancels"));
    }
    if let Some(job) = app.get_initial_scoring_job() {
        lines.push(build_progress_line(job, "to build the queues"));
    }
    let height = lines.len() as u16;
    let area = Rect::new(area.x, area.bottom() - height, area.width, height);
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines), area);
}

fn build_progress_line(job: &Job<impl Send + 'static>, hint: &str) -> Line<'static> {
    let update = job.get_latest_update();
    let remaining_time = job
        .estimate_remaining_seconds()
        .map_or(String::new(), |seconds| format!("up to {seconds} s left, "));
    let filled_width = (update.fraction * PROGRESS_BAR_WIDTH as f64) as usize;
    Line::from(vec![
        " ".into(),
        "█".repeat(filled_width).fg(ACCENT_COLOR),
        "░".repeat(PROGRESS_BAR_WIDTH - filled_width).dim(),
        format!(" {}   ", update.label).into(),
        (remaining_time + hint).dim(),
    ])
}

pub fn draw_footer(app: &App, frame: &mut Frame, area: Rect) {
    let mode = app.input_mode();
    // Without an open case, closing the list of cases only shows it again.
    let can_close = app.review.is_some() || mode != InputMode::List;
    let mut bindings: Vec<&KeyBinding> = get_bindings(mode)
        .iter()
        .filter(|binding| !binding.footer_label.is_empty())
        .filter(|binding| can_close || binding.action != Action::Close)
        .collect();
    for action in OPTIONAL_FOOTER_ACTIONS {
        // The trailing space does not have to fit.
        if build_footer_line(&bindings).width() > usize::from(area.width) + 1 {
            bindings.retain(|binding| binding.action != action);
        }
    }
    frame.render_widget(build_footer_line(&bindings), area);
}

fn build_footer_line(bindings: &[&KeyBinding]) -> Line<'static> {
    Line::from_iter(bindings.iter().flat_map(|binding| {
        let key = format!(" {}", format_key(binding.keys[0]));
        let label = format!(" {} ", binding.footer_label);
        [key.fg(ACCENT_COLOR).bold(), Span::from(label)]
    }))
}
