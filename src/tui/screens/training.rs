//! The training screen: the settings form, the training curves, and the two stored models.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;
use tui_input::Input;

use crate::case::{Case, TrainedModel, read_model_file};
use crate::comparison::EvidenceKind;
use crate::model::{ModelKind, Parameter, Settings};
use crate::output::models::format_model_comparison;
use crate::tui::action::HitTarget;
use crate::tui::dialogs::prompt::{Prompt, PromptKind};
use crate::tui::job::Job;
use crate::tui::notice::{ActionError, ActionResult};
use crate::tui::render::FrameLayout;
use crate::tui::widgets::chart::{ChartPane, SeriesStyle};
use crate::tui::widgets::pane::{build_pane, build_selectable_row, draw_form_input};
use crate::tui::widgets::path_input::parse_path;
use crate::tui::widgets::style::DIM_STYLE;
use crate::tui::widgets::text::{build_wrapped_lines, fit_text};
use crate::util::text::format_integer;

/// The number of radio buttons and checkboxes, which precede the numeric fields.
const OPTION_ROW_COUNT: usize = ModelKind::ALL.len() + EvidenceKind::ALL.len();
const LABEL_WIDTH: usize = 12;

/// The rows are the model kinds, the evidence kinds, the numeric fields and, for the collective
/// model, the checkbox for a model file.
pub struct TrainingForm {
    settings: Settings,
    /// The seed, followed by the hyperparameters of the selected model kind.
    numeric_fields: Vec<NumericField>,
    pub selected_index: usize,
    /// Table rows of a label, a value for the model in use, and a value for the other model.
    pub model_comparison: Vec<Vec<String>>,
    /// While it is open, it receives the input.
    pub model_file_prompt: Option<Prompt>,
}

struct NumericField {
    /// `None` for the seed.
    parameter: Option<Parameter>,
    input: Input,
}

fn build_seed_field(settings: &Settings) -> NumericField {
    NumericField {
        parameter: None,
        input: settings.seed.to_string().into(),
    }
}

fn build_parameter_fields(settings: &Settings) -> impl Iterator<Item = NumericField> {
    Parameter::ALL
        .into_iter()
        .filter(|parameter| parameter.get_default(settings.model).is_some())
        .map(|parameter| NumericField {
            parameter: Some(parameter),
            input: settings.get_value(parameter).to_string().into(),
        })
}

impl TrainingForm {
    pub fn new(case: &Case, settings: Settings) -> Self {
        let mut numeric_fields = vec![build_seed_field(&settings)];
        numeric_fields.extend(build_parameter_fields(&settings));
        Self {
            numeric_fields,
            selected_index: ModelKind::ALL
                .iter()
                .position(|&kind| kind == settings.model)
                .unwrap_or(0),
            model_comparison: format_model_comparison(&case.compare_models()),
            model_file_prompt: None,
            settings,
        }
    }

    pub fn row_count(&self) -> usize {
        OPTION_ROW_COUNT + self.numeric_fields.len() + usize::from(self.accepts_model_file())
    }

    fn accepts_model_file(&self) -> bool {
        self.settings.model == ModelKind::Collective
    }

    fn is_model_file_selected(&self) -> bool {
        self.accepts_model_file() && self.selected_index + 1 == self.row_count()
    }

    /// Replaces the settings with those of the file in the prompt. After an error, the prompt stays
    /// open and the settings are unchanged.
    pub fn submit_model_file(&mut self) -> ActionResult {
        let Some(prompt) = &self.model_file_prompt else {
            return Ok(());
        };
        let path = parse_path(prompt.input.value());
        if path.as_os_str().is_empty() {
            return Err(ActionError::MissingPath {
                field: "model file",
            });
        }
        self.settings = read_model_file(&path)?;
        self.numeric_fields = vec![build_seed_field(&self.settings)];
        self.model_file_prompt = None;
        Ok(())
    }

    pub fn focused_input(&mut self) -> Option<&mut Input> {
        if let Some(prompt) = &mut self.model_file_prompt {
            return Some(&mut prompt.input);
        }
        let index = self.selected_index.checked_sub(OPTION_ROW_COUNT)?;
        Some(&mut self.numeric_fields.get_mut(index)?.input)
    }

    /// Selects a model kind and resets its hyperparameters, toggles an evidence kind, or asks for or
    /// clears the model file. The last enabled evidence kind cannot be disabled.
    pub fn toggle_selected_option(&mut self) {
        let is_model_file_selected = self.is_model_file_selected();
        let settings = &mut self.settings;
        if is_model_file_selected {
            if settings.initial_weights.take().is_none() {
                self.model_file_prompt = Some(Prompt {
                    kind: PromptKind::ModelFile,
                    input: Input::default(),
                });
            }
        } else if let Some(&model_kind) = ModelKind::ALL.get(self.selected_index) {
            if model_kind != ModelKind::Collective {
                settings.initial_weights = None;
            }
            settings.model = model_kind;
            settings.overrides = Default::default();
            self.numeric_fields.truncate(1);
            self.numeric_fields.extend(build_parameter_fields(settings));
        } else if let Some(toggled_kind) =
            EvidenceKind::ALL.get(self.selected_index - ModelKind::ALL.len())
        {
            let enabled_kinds: Vec<EvidenceKind> = EvidenceKind::ALL
                .into_iter()
                .filter(|kind| settings.evidence.contains(kind) != (kind == toggled_kind))
                .collect();
            if !enabled_kinds.is_empty() {
                settings.evidence = enabled_kinds;
            }
        }
    }

    pub fn parse_settings(&self) -> ActionResult<Settings> {
        let mut settings = Settings {
            overrides: Default::default(),
            ..self.settings.clone()
        };
        for field in &self.numeric_fields {
            let text = field.input.value();
            let Some(parameter) = field.parameter else {
                settings.seed = text
                    .parse()
                    .map_err(|_| ActionError::InvalidSeed { value: text.into() })?;
                continue;
            };
            let value = parameter
                .parse(text)
                .map_err(ActionError::InvalidParameter)?;
            if Some(value) != parameter.get_default(settings.model) {
                settings.overrides.insert(parameter, value);
            }
        }
        Ok(settings)
    }
}

pub fn draw_screen(
    form: &TrainingForm,
    case: &Case,
    training_job: Option<&Job<TrainedModel>>,
    frame: &mut Frame,
    area: Rect,
    layout: &mut FrameLayout,
) {
    let form_width = (area.width / 4).clamp(24, 36);
    let [form_area, right_area] = Layout::horizontal([Length(form_width), Fill(1)]).areas(area);
    let table_height = form.model_comparison.len() as u16 + 2;
    let [curves_area, table_area] =
        Layout::vertical([Fill(1), Length(table_height)]).areas(right_area);
    draw_form(form, case, frame, form_area, layout);
    draw_curves(case, training_job, frame, curves_area);
    draw_model_comparison(&form.model_comparison, frame, table_area);
    if let Some(prompt) = &form.model_file_prompt {
        // The prompt is modal, so the form's rows are no hit targets.
        *layout = FrameLayout::default();
        prompt.draw(None, frame, area);
    }
}

fn draw_form(
    form: &TrainingForm,
    case: &Case,
    frame: &mut Frame,
    area: Rect,
    layout: &mut FrameLayout,
) {
    let block = build_pane("Training settings", area);
    let inner_area = block.inner(area);
    let width = usize::from(inner_area.width);
    let model_rows = ModelKind::ALL.map(|kind| {
        let mark = if form.settings.model == kind {
            '•'
        } else {
            ' '
        };
        format!("({mark}) {kind}")
    });
    let evidence_rows = EvidenceKind::ALL
        .map(|kind| format_checkbox(kind.name(), form.settings.evidence.contains(&kind)));
    let mut lines: Vec<Line> = Vec::new();
    for text in model_rows.iter().chain(&evidence_rows) {
        lines.push(build_selectable_row(
            text,
            lines.len() == form.selected_index,
            width,
        ));
    }
    let mut focused_field = None;
    for field in &form.numeric_fields {
        let label = field.parameter.map_or("seed", Parameter::name);
        if lines.len() == form.selected_index {
            focused_field = Some(field);
            lines.push(build_selectable_row(label, true, LABEL_WIDTH));
        } else {
            let text = format!("{label:LABEL_WIDTH$}{}", field.input.value());
            lines.push(build_selectable_row(&text, false, width));
        }
    }
    let has_model_file = form.settings.initial_weights.is_some();
    if form.accepts_model_file() {
        let text = format_checkbox("from model file", has_model_file);
        lines.push(build_selectable_row(
            &text,
            form.is_model_file_selected(),
            width,
        ));
    }
    let labels = case.labels();
    let hint = match focused_field.and_then(|field| field.parameter) {
        Some(parameter) => parameter.description().into(),
        None if form.is_model_file_selected() && !has_model_file => {
            "Space chooses a model file from another case. It needs no anchors.".into()
        }
        None => format!(
            "Enter trains {}on {} confirmed, {} rejected and {} no-match labels in the background.",
            if has_model_file {
                "from the model file "
            } else {
                ""
            },
            format_integer(labels.confirmed.len()),
            format_integer(labels.rejected.len()),
            format_integer(labels.no_match.len())
        ),
    };
    lines.push(Line::default());
    lines.extend(build_wrapped_lines(&hint, width, DIM_STYLE));
    frame.render_widget(Paragraph::new(lines).block(block), area);
    if let Some(field) = focused_field {
        draw_form_input(
            &field.input,
            form.selected_index,
            LABEL_WIDTH,
            frame,
            inner_area,
        );
    }
    layout.add_hit_rows(inner_area, (0..form.row_count()).map(HitTarget::DialogRow));
}

fn format_checkbox(label: &str, is_checked: bool) -> String {
    format!("[{}] {label}", if is_checked { 'x' } else { ' ' })
}

/// Draws the curves of the running training job, or else those of the model in use.
fn draw_curves(
    case: &Case,
    training_job: Option<&Job<TrainedModel>>,
    frame: &mut Frame,
    area: Rect,
) {
    let (curves, origin) = match training_job {
        Some(job) => (job.get_training_curves(), "training"),
        None => {
            let curves = case
                .ranker()
                .map(|ranker| ranker.model().report.curves.clone());
            (curves.unwrap_or_default(), "model in use")
        }
    };
    let max_loss = curves.loss.iter().copied().fold(0.1, f32::max);
    let charts = [
        (
            "Training loss",
            curves.loss,
            (f64::from(max_loss) * 10.0).ceil() / 10.0,
        ),
        ("Hold-out Hits@1, approx.", curves.holdout_hits, 1.0),
    ];
    let chart_areas = Layout::horizontal([Fill(1); 2]).areas::<2>(area);
    for ((title, values, max_y), chart_area) in charts.into_iter().zip(chart_areas) {
        let points = (1..)
            .map(f64::from)
            .zip(values.iter().copied().map(f64::from));
        ChartPane {
            title,
            caption: &values.last().map_or(origin.into(), |last_value| {
                format!("{origin}, last {last_value:.2}")
            }),
            series: vec![(SeriesStyle::Line, points.collect())],
            x_bounds: [1.0, values.len().max(2) as f64],
            y_bounds: [0.0, max_y],
        }
        .draw(frame, chart_area);
    }
}

fn draw_model_comparison(rows: &[Vec<String>], frame: &mut Frame, area: Rect) {
    const ROW_LABEL_WIDTH: usize = 13;
    const MAX_COLUMN_WIDTH: usize = 40;
    let column_width = ((usize::from(area.width) - 2 - ROW_LABEL_WIDTH) / 2).min(MAX_COLUMN_WIDTH);
    let lines = rows.iter().enumerate().map(|(index, row)| {
        let line = Line::from(vec![
            fit_text(&row[0], ROW_LABEL_WIDTH).dim(),
            (fit_text(&row[1], column_width - 1) + " ").into(),
            fit_text(&row[2], column_width).into(),
        ]);
        if index == 0 { line.bold() } else { line }
    });
    let block = build_pane("Stored models: r switches between them", area);
    frame.render_widget(Paragraph::new(Vec::from_iter(lines)).block(block), area);
}
