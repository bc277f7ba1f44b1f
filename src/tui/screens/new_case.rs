//! The new-case screen: a form for the paths and the column mapping, above a preview of the files.

use std::path::PathBuf;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::Paragraph;
use strum::VariantArray;
use tui_input::Input;

use crate::case::{ImportOptions, PairingOptions, Preview, pair_columns, read_previews};
use crate::network::{Column, ColumnPair, ValueType};
use crate::tui::action::HitTarget;
use crate::tui::notice::{ActionError, ActionResult};
use crate::tui::render::FrameLayout;
use crate::tui::widgets::pane::{
    build_pane, build_selectable_row, compute_visible_range, draw_form_input,
};
use crate::tui::widgets::path_input::{list_completions, parse_path};
use crate::tui::widgets::style::{ACCENT_COLOR, DIM_STYLE};
use crate::tui::widgets::text::{build_wrapped_lines, fit_text};
use crate::util::error::Result;

const SOURCE_ROW: usize = 0;
const TARGET_ROW: usize = 1;
const ANCHORS_ROW: usize = 2;
const CASE_ROW: usize = 3;
const PATH_ROW_COUNT: usize = 4;
const PATH_LABELS: [&str; PATH_ROW_COUNT] = [
    "Source network",
    "Target network",
    "Anchors file",
    "Case directory",
];
const PATH_HINTS: [&str; PATH_ROW_COUNT] = [
    "The network whose accounts you want to link: a directory with any of accounts.csv, edges.csv and posts.csv.",
    "The network in which to search for matching accounts.",
    "Known links (anchors), with the columns source and target. Optional: they are training examples, and improve the model.",
    "The directory to create. It stores a copy of both networks.",
];
const LABEL_WIDTH: usize = 16;
const BUTTON_LABEL: &str = "[ Create the case ]";

/// The rows are the paths, then the source's profile columns, then the button.
#[derive(Default)]
pub struct NewCaseForm {
    path_inputs: [Input; PATH_ROW_COUNT],
    pub selected_index: usize,
    /// The files at the source, target and anchors paths. `None` if the path does not exist.
    previews: [Option<Result<Vec<Preview>>>; 3],
    /// What the user has changed.
    pairing: PairingOptions,
    /// What follows from `pairing` for the previewed columns.
    pairs: Vec<ColumnPair>,
}

impl NewCaseForm {
    pub fn row_count(&self) -> usize {
        PATH_ROW_COUNT + self.get_columns(SOURCE_ROW).len() + 1
    }

    pub fn is_button_selected(&self) -> bool {
        self.selected_index + 1 >= self.row_count()
    }

    pub fn focused_input(&mut self) -> Option<&mut Input> {
        self.path_inputs.get_mut(self.selected_index)
    }

    /// Accounts are the first table of a network.
    fn get_columns(&self, path_row: usize) -> &[Column] {
        let mut files = self.previews[path_row].iter().flatten().flatten();
        files.next().map_or(&[], |file| &file.profile_columns)
    }

    fn update_pairs(&mut self) {
        let columns = [SOURCE_ROW, TARGET_ROW].map(|row| self.get_columns(row));
        // The options name only previewed columns, so they are valid.
        self.pairs = pair_columns(columns, &self.pairing).unwrap_or_default();
    }

    /// Reads the files at the selected path. Resets the column mapping if the columns changed.
    pub fn refresh_preview(&mut self) {
        let row = self.selected_index;
        if row >= self.previews.len() {
            return;
        }
        let list_names =
            |form: &Self| Vec::from_iter(form.get_columns(row).iter().map(|c| c.name.clone()));
        let old_names = list_names(self);
        let path = parse_path(self.path_inputs[row].value());
        self.previews[row] = path
            .exists()
            .then(|| read_previews(&path, row == ANCHORS_ROW));
        if list_names(self) != old_names {
            self.pairing = PairingOptions::default();
        }
        self.update_pairs();
    }

    /// The name of the source column in the selected row, and its first pair.
    fn find_selected_column(&self) -> Option<(String, Option<ColumnPair>)> {
        let index = self.selected_index.checked_sub(PATH_ROW_COUNT)?;
        let name = self.get_columns(SOURCE_ROW).get(index)?.name.clone();
        Some((
            name,
            self.pairs.iter().copied().find(|pair| pair.source == index),
        ))
    }

    /// Pairs the selected source column with the next or the previous unpaired target column. The
    /// cycle includes leaving it unpaired.
    pub fn cycle_target_column(&mut self, is_forward: bool) {
        let Some((name, pair)) = self.find_selected_column() else {
            return;
        };
        let current = pair.map(|pair| pair.target);
        let targets = self.get_columns(TARGET_ROW);
        let is_available = |&index: &usize| {
            current == Some(index) || self.pairs.iter().all(|pair| pair.target != index)
        };
        let available = (0..targets.len()).filter(is_available).map(Some);
        let options = Vec::from_iter([None].into_iter().chain(available));
        let target = find_adjacent(&options, current, is_forward);
        let target_name = target.map_or(String::new(), |index| targets[index].name.clone());
        self.pairing.types.retain(|(other, _)| *other != name);
        self.pairing.pairs.retain(|(other, _)| *other != name);
        self.pairing.pairs.push((name, target_name));
        self.update_pairs();
    }

    /// Gives the selected source column, if it is paired, the next or the previous type.
    pub fn cycle_type(&mut self, is_forward: bool) {
        if let Some((name, Some(pair))) = self.find_selected_column() {
            let value_type = find_adjacent(ValueType::VARIANTS, pair.value_type, is_forward);
            self.pairing.types.retain(|(other, _)| *other != name);
            self.pairing.types.push((name, value_type));
            self.update_pairs();
        }
    }

    /// Returns the directory of the case to create, and what to import into it.
    pub fn build_import(&self) -> ActionResult<(PathBuf, ImportOptions)> {
        let get_path = |row: usize| {
            Some(parse_path(self.path_inputs[row].value()))
                .filter(|path| !path.as_os_str().is_empty())
        };
        let require_path = |row: usize| {
            get_path(row).ok_or(ActionError::MissingPath {
                field: PATH_LABELS[row],
            })
        };
        let import = ImportOptions {
            source: require_path(SOURCE_ROW)?.into(),
            target: require_path(TARGET_ROW)?.into(),
            anchors: get_path(ANCHORS_ROW),
            pairing: self.pairing.clone(),
            ..ImportOptions::default()
        };
        Ok((require_path(CASE_ROW)?, import))
    }
}

/// The option after or before `current`, in a cycle.
fn find_adjacent<T: Copy + PartialEq>(options: &[T], current: T, is_forward: bool) -> T {
    let index = options.iter().position(|&option| option == current);
    let step = if is_forward { 1 } else { options.len() - 1 };
    options[(index.unwrap_or(0) + step) % options.len()]
}

pub fn draw_screen(form: &NewCaseForm, frame: &mut Frame, area: Rect, layout: &mut FrameLayout) {
    let form_height = (form.row_count() as u16 + 2).min(area.height / 2 + 2);
    let [form_area, preview_area] = Layout::vertical([Length(form_height), Fill(1)]).areas(area);
    let block = build_pane("New case", form_area);
    let inner_area = block.inner(form_area);
    let width = usize::from(inner_area.width);
    let visible_rows = compute_visible_range(
        form.selected_index,
        form.row_count(),
        inner_area.height.into(),
    );
    let lines = visible_rows
        .clone()
        .map(|row| build_form_row(form, row, width));
    frame.render_widget(
        Paragraph::new(Vec::from_iter(lines)).block(block),
        form_area,
    );
    if let Some(input) = form.path_inputs.get(form.selected_index) {
        let line_index = form.selected_index - visible_rows.start;
        draw_form_input(input, line_index, LABEL_WIDTH, frame, inner_area);
    }
    layout.add_hit_rows(inner_area, visible_rows.map(HitTarget::DialogRow));
    let preview = Paragraph::new(build_preview_lines(form, width));
    frame.render_widget(
        preview.block(build_pane("Preview", preview_area)),
        preview_area,
    );
}

fn build_form_row(form: &NewCaseForm, row: usize, width: usize) -> Line<'static> {
    let is_selected = row == form.selected_index;
    if let Some(input) = form.path_inputs.get(row) {
        let label = PATH_LABELS[row];
        return if is_selected {
            build_selectable_row(label, true, LABEL_WIDTH)
        } else {
            build_selectable_row(
                &format!("{label:LABEL_WIDTH$}{}", input.value()),
                false,
                width,
            )
        };
    }
    let index = row - PATH_ROW_COUNT;
    let Some(Column { name, .. }) = form.get_columns(SOURCE_ROW).get(index) else {
        return build_selectable_row(BUTTON_LABEL, is_selected, BUTTON_LABEL.len() + 3).bold();
    };
    let pairs = form.pairs.iter().filter(|pair| pair.source == index);
    let targets = Vec::from_iter(pairs.map(|pair| {
        let target_name = &form.get_columns(TARGET_ROW)[pair.target].name;
        format!("{target_name}, as {}", pair.value_type)
    }));
    let mapping = match targets.is_empty() {
        true => format!("{name} is not compared"),
        false => format!("{name} is compared with {}", targets.join(", and with ")),
    };
    build_selectable_row(
        &format!("{:LABEL_WIDTH$}{mapping}", "Column"),
        is_selected,
        width,
    )
}

/// On a path row, shows its files, or else an error or a hint with the path's completions. On any
/// other row, shows the first file of each network.
fn build_preview_lines(form: &NewCaseForm, width: usize) -> Vec<Line<'static>> {
    let row = form.selected_index;
    let Some(input) = form.path_inputs.get(row) else {
        return form.previews[SOURCE_ROW..=TARGET_ROW]
            .iter()
            .flatten()
            .flatten()
            .filter_map(|files| files.first())
            .flat_map(|file| build_preview_table(file, width))
            .collect();
    };
    let mut lines = match form.previews.get(row) {
        Some(Some(Ok(files))) => {
            return files
                .iter()
                .flat_map(|file| build_preview_table(file, width))
                .collect();
        }
        Some(Some(Err(error))) => build_wrapped_lines(&error.to_string(), width, Color::Red),
        _ => build_wrapped_lines(PATH_HINTS[row], width, Color::Reset),
    };
    let completions = list_completions(input.value()).join("  ");
    lines.extend(build_wrapped_lines(&completions, width, DIM_STYLE));
    lines
}

fn build_preview_table(file: &Preview, width: usize) -> Vec<Line<'static>> {
    let column_width = ((width - LABEL_WIDTH) / file.rows[0].len()).clamp(7, 30);
    let build_line = |(index, row): (usize, &Vec<String>)| {
        let cells = String::from_iter(
            row.iter()
                .map(|value| fit_text(value, column_width - 1) + " "),
        );
        match index {
            0 => Line::from(vec![
                fit_text(&file.file_name, LABEL_WIDTH).fg(ACCENT_COLOR),
                cells.bold(),
            ]),
            _ => format!("{:LABEL_WIDTH$}{cells}", "").into(),
        }
    };
    file.rows.iter().enumerate().map(build_line).collect()
}
