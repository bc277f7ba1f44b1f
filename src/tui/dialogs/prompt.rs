//! A popup with one text input, and the handling of the submitted text.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;
use tui_input::Input;

use super::Dialog;
use super::popup::prepare_popup;
use crate::case::Case;
use crate::network::{Source, Target};
use crate::output::decisions::format_merge_result;
use crate::output::export::{ExportOptions, export_case};
use crate::review::{BulkLimit, Filter};
use crate::tui::App;
use crate::tui::job_results::JobResult;
use crate::tui::notice::{ActionError, ActionResult};
use crate::tui::screens::review::Review;
use crate::tui::widgets::pane::draw_input;
use crate::tui::widgets::path_input::{list_completions, parse_path};
use crate::tui::widgets::style::DIM_STYLE;
use crate::tui::widgets::text::build_wrapped_lines;

const PROMPT_WIDTH: usize = 68;
const COMPLETION_LINE_COUNT: usize = 3;

#[derive(Clone, Copy)]
pub enum PromptKind {
    OpenCase,
    Merge,
    Backup,
    /// The training form holds this prompt and submits it, so that the form keeps its input.
    ModelFile,
    Export(ExportOptions),
    Filter,
    BulkThreshold,
    Note(Source, Option<Target>),
}

impl PromptKind {
    pub fn is_path(self) -> bool {
        matches!(
            self,
            Self::OpenCase | Self::Merge | Self::Backup | Self::ModelFile | Self::Export(_)
        )
    }
}

pub struct Prompt {
    pub kind: PromptKind,
    pub input: Input,
}

impl Prompt {
    /// The input starts with the reviewer's note, if any.
    pub fn for_note(case: &Case, source: Source, target: Option<Target>) -> Self {
        let note = case
            .decisions()
            .find_note(source, target, &case.reviewer().name);
        Self {
            kind: PromptKind::Note(source, target),
            input: note.unwrap_or_default().into(),
        }
    }

    pub fn draw(&self, review: Option<&Review>, frame: &mut Frame, body_area: Rect) {
        let (title, hint) = match self.kind {
            PromptKind::OpenCase => ("Open a case", "The case directory".into()),
            PromptKind::Merge => (
                "Merge decisions",
                "A file of another reviewer's decisions. Yours are never replaced.".into(),
            ),
            PromptKind::ModelFile => (
                "Start from a model file",
                "The path of a model file that was exported from another case".into(),
            ),
            PromptKind::Backup => ("Back up the case", "A new directory, which opens as a case".into()),
            PromptKind::Export(_) => ("Export", "The output file".into()),
            PromptKind::Filter => (
                "Filter the queue",
                format!(
                    "Examples: {}. An empty filter shows all accounts.",
                    Filter::EXAMPLES
                ),
            ),
            PromptKind::BulkThreshold => (
                "Confirm all above a threshold",
                "The minimum match probability, or the maximum error rate, such as 1%. A preview is shown first.".into(),
            ),
            PromptKind::Note(source, target) => {
                let Some(review) = review else {
                    return;
                };
                let networks = review.case.networks();
                let mut hint = format!("On {}", networks.source.format_short_name(source));
                if let Some(target) = target {
                    hint += &format!(" and {}", networks.target.format_short_name(target));
                }
                ("Note", hint)
            }
        };
        let mut lines = build_wrapped_lines(&hint, PROMPT_WIDTH, DIM_STYLE);
        let input_row = lines.len();
        lines.push(Line::default());
        if matches!(
            self.kind,
            PromptKind::OpenCase | PromptKind::Merge | PromptKind::ModelFile
        ) {
            let completions = list_completions(self.input.value()).join("  ");
            lines.extend(build_wrapped_lines(&completions, PROMPT_WIDTH, DIM_STYLE));
            lines.resize(input_row + 1 + COMPLETION_LINE_COUNT, Line::default());
        }
        let (block, area) = prepare_popup(title, PROMPT_WIDTH, lines.len(), frame, body_area);
        let inner_area = block.inner(area);
        frame.render_widget(Paragraph::new(lines).block(block), area);
        let input_area = Rect {
            y: inner_area.y + input_row as u16,
            height: 1,
            ..inner_area
        };
        draw_input(&self.input, "> ", frame, input_area);
    }
}

impl App {
    pub(in crate::tui) fn submit_prompt(&mut self, kind: PromptKind, text: &str) -> ActionResult {
        match (kind, &mut self.review) {
            (PromptKind::OpenCase, _) => self.open_case(parse_path(text)),
            (_, None) | (PromptKind::ModelFile, _) => {}
            (PromptKind::Note(source, target), Some(review)) => {
                review.case.set_note(source, target, text)?;
                self.dialog = None;
                self.report_success("note saved");
            }
            (PromptKind::Filter, Some(review)) => {
                let model_kind = review.case.ranker()?.model().settings.model;
                review.queue_state.filter = Filter::parse(text, model_kind)?;
                self.dialog = None;
                review.restart_queue()?;
            }
            (PromptKind::Merge, Some(review)) => {
                let result = review.case.merge_decisions(&parse_path(text))?;
                let summary = format_merge_result(review.case.networks(), &result);
                self.dialog = Some(Dialog::new_message("Merged; z undoes the merge", summary));
                review.apply_external_decisions()?;
            }
            (PromptKind::Backup, Some(review)) => {
                let path = parse_path(text);
                if text.trim().is_empty() {
                    return Err(ActionError::MissingPath {
                        field: "The backup",
                    });
                }
                let case_directory = review.case.directory().to_owned();
                self.spawn_blocking_job(move |progress| {
                    Case::write_backup(&case_directory, &path, progress)?;
                    Ok(JobResult::Message(format!("wrote {}", path.display())))
                });
            }
            (PromptKind::BulkThreshold, Some(review)) => {
                let limit = match text.contains('%') {
                    true => BulkLimit::parse_error_rate(text)?,
                    false => BulkLimit::parse_probability(text)?,
                };
                let prediction_cache = review.case.create_prediction_cache()?;
                self.spawn_blocking_job(move |progress| {
                    Ok(JobResult::BulkPredictions {
                        predictions: prediction_cache.load_exact(progress)?,
                        limit,
                    })
                });
            }
            (PromptKind::Export(options), Some(review)) => {
                let path = parse_path(text);
                if path.exists() {
                    return Err(ActionError::FileExists { path });
                }
                let case_directory = review.case.directory().to_owned();
                self.spawn_blocking_job(move |progress| {
                    let mut sink = std::io::sink();
                    export_case(&case_directory, options, Some(&path), &mut sink, progress)?;
                    Ok(JobResult::Message(format!("wrote {}", path.display())))
                });
            }
        }
        Ok(())
    }
}
