//! Joins each part's contribution with the values that it compares, for the evidence and compare
//! tabs. In blind mode no row has a contribution.

use ratatui::text::Span;

use crate::review::{Explanation, ProfileField, Waterfall, WaterfallRow};
use crate::tui::widgets::style::get_contribution_style;
use crate::util::text::format_contribution;

/// The width of a contribution, with the space before it.
const CONTRIBUTION_WIDTH: usize = 7;

pub struct EvidenceRow {
    pub name: String,
    /// `None` for a part that has no values to show for each account.
    pub field: Option<ProfileField>,
    /// `None` in blind mode, and for a field that the model does not compare.
    pub part: Option<WaterfallRow>,
}

pub struct EvidenceRows<'a> {
    explanation: &'a Explanation,
    /// `None` in blind mode.
    pub waterfall: Option<Waterfall>,
}

impl<'a> EvidenceRows<'a> {
    pub fn new(explanation: &'a Explanation, is_blind: bool) -> Self {
        Self {
            explanation,
            waterfall: (!is_blind)
                .then(|| Waterfall::new(&explanation.contributions, &explanation.parts)),
        }
    }

    pub fn find_group(&self, name: &str) -> Option<&WaterfallRow> {
        self.waterfall
            .as_ref()?
            .rows
            .iter()
            .find(|row| row.name == name)
    }

    /// The fields of `group`, followed by its other parts.
    pub fn list_rows(&self, group: &str) -> Vec<EvidenceRow> {
        let mut parts = self
            .find_group(group)
            .map_or(Vec::new(), |row| row.parts.clone());
        let profile_fields = self
            .explanation
            .fields
            .iter()
            .filter(|_| group == "profile");
        let part_values = self.explanation.part_values.iter();
        let other_fields = part_values
            .filter(|values| values.group.name() == group)
            .map(|values| ProfileField {
                name: values.part.into(),
                source: values.source.clone(),
                target: values.target.clone(),
                is_compared: true,
            });
        let mut rows = Vec::new();
        for field in profile_fields.cloned().chain(other_fields) {
            let index = parts
                .iter()
                .position(|part| field.is_compared && part.name == field.name);
            rows.push(EvidenceRow {
                name: field.name.clone(),
                part: index.map(|index| parts.remove(index)),
                field: Some(field),
            });
        }
        rows.extend(parts.into_iter().map(|part| EvidenceRow {
            name: part.name.clone(),
            field: None,
            part: Some(part),
        }));
        rows
    }

    /// The width of the spans of [`Self::build_contribution`].
    pub fn get_contribution_width(&self) -> usize {
        if self.waterfall.is_some() {
            CONTRIBUTION_WIDTH
        } else {
            0
        }
    }

    /// Missing data shows as 0, and no `row` as blank.
    pub fn build_contribution(&self, row: Option<&WaterfallRow>) -> Span<'static> {
        let log_odds = row.map(|row| row.value.unwrap_or(0.0));
        let text = log_odds.map_or(String::new(), |_| format_contribution(log_odds, 2));
        let width = self.get_contribution_width();
        Span::styled(format!("{text:>width$}"), get_contribution_style(log_odds))
    }
}

/// What a part without a field compares. Empty if its name has no description.
pub fn describe_part(name: &str) -> &'static str {
    match name {
        "handle+name" => "names against handles",
        "all fields" => "all text fields together",
        "all counts" => "all counts together",
        "words" => "vocabulary of the posts",
        "kinship" => "limit for possible relatives",
        "phrases" => "word pairs in the posts",
        "links" => "pages that the posts link to",
        "hashtags" => "hashtags in the posts",
        "mentions" => "handles that the posts mention",
        "role" => "types of the edges",
        "topics" => "topics of the posts",
        "style" => "punctuation, capitals, emoji",
        "position" => "distance to linked accounts",
        _ => "",
    }
}
