//! The matched, unmatched and unlinked neighbors in the evidence tab.

use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::{EvidenceBuilder, MAX_EXPANDED_ITEMS};
use crate::comparison::EvidenceKind;
use crate::output::explanations::{
    describe_link_status, describe_missing_edge, format_edge_types, format_link_degrees,
    format_link_share, format_neighbor_link, format_weaker_matches,
};
use crate::review::{LinkedNeighbor, NeighborSide};
use crate::tui::widgets::style::DIM_STYLE;
use crate::tui::widgets::text::fit_text;
use crate::util::text::format_integer;

const STATUS_WIDTH: usize = 17;
const SHARE_WIDTH: usize = 5;
const MAX_DETAILS_WIDTH: usize = 32;
/// If the names would get fewer columns, a matched neighbor's details go on a second line.
const MIN_NAMES_WIDTH: usize = 26;
const MAX_NAMES_WIDTH: usize = 48;

impl EvidenceBuilder<'_> {
    pub(super) fn add_neighbor_section(&mut self) {
        let Self {
            networks,
            explanation,
            ..
        } = *self;
        let neighbors = &explanation.neighbors;
        self.add_heading("Neighbors", &self.format_counts(neighbors.degrees), None);
        match self.rows.find_group("structure") {
            Some(group) if group.parts.is_empty() && group.value.is_some() => self.add_part(group),
            _ => self.add_rows(self.rows.list_rows("structure")),
        }
        if neighbors.degrees.contains(&0) {
            self.add_paragraph("", "no data: both accounts need edges", DIM_STYLE);
            return;
        }
        if explanation
            .unused_evidence
            .contains(&EvidenceKind::Structure)
        {
            self.add_paragraph("", "not used by this model", DIM_STYLE);
        }
        let weak_link_summary =
            format_weaker_matches(explanation).map_or(String::new(), |text| format!(", {text}"));
        self.add_labeled_line(
            format!("matched {}", format_integer(neighbors.matched.len())).green(),
            weak_link_summary.dim(),
            self.rows.find_group("matched"),
        );
        self.add_linked_neighbors(&neighbors.matched);
        self.add_labeled_line(
            "unmatched ".red(),
            self.format_counts(neighbors.count_unmatched()).into(),
            self.rows.find_group("unmatched"),
        );
        self.add_linked_neighbors(&neighbors.unmatched);

        let sources = &neighbors.unlinked_sources;
        let targets = &neighbors.unlinked_targets;
        let counts = self.format_counts([sources.len(), targets.len()]);
        self.add_paragraph("", &format!("not linked yet: {counts}"), Style::new());
        self.add_account_names(
            &networks.source.name,
            sources
                .iter()
                .map(|&source| networks.source.format_short_name(source)),
        );
        self.add_account_names(
            &networks.target.name,
            targets
                .iter()
                .map(|&target| networks.target.format_short_name(target)),
        );
    }

    fn add_linked_neighbors(&mut self, links: &[LinkedNeighbor]) {
        let shown_links = &links[..links.len().min(self.item_limit)];
        let details = Vec::from_iter(shown_links.iter().map(|link| match link.neighbor_of {
            NeighborSide::Both => {
                format!("{} {}", format_link_degrees(link), format_edge_types(link))
            }
            _ => describe_missing_edge(link).into(),
        }));
        let details_width = details
            .iter()
            .map(|text| text.width())
            .fold(0, usize::max)
            .min(MAX_DETAILS_WIDTH);
        let free_width = self.width - 2 - STATUS_WIDTH - SHARE_WIDTH;
        let has_one_line = free_width >= MIN_NAMES_WIDTH + details_width;
        let inline_width = if has_one_line { details_width } else { 0 };
        let names_width = (free_width - inline_width).min(MAX_NAMES_WIDTH);
        for (link, details) in shown_links.iter().zip(details) {
            let is_matched = link.neighbor_of == NeighborSide::Both;
            let names = fit_text(&format_neighbor_link(self.networks, link), names_width);
            let status = Span::from(fit_text(&describe_link_status(link), STATUS_WIDTH));
            let mut line = Line::from(format!(" {names} "));
            line.push_span(if link.is_confirmed() {
                status
            } else {
                status.italic()
            });
            if has_one_line {
                line.push_span(fit_text(&details, details_width).dim());
            }
            if is_matched && self.rows.waterfall.is_some() {
                line.push_span(format!("{:>SHARE_WIDTH$}", format_link_share(link)));
            }
            self.lines.push(line);
            if is_matched && !has_one_line {
                self.lines
                    .push(fit_text(&format!("   {details}"), self.width).dim().into());
            }
        }
        self.add_omitted_count(links.len());
    }

    fn add_account_names(
        &mut self,
        network_name: &str,
        names: impl ExactSizeIterator<Item = String>,
    ) {
        let total_count = names.len();
        if total_count > 0 {
            let names = Vec::from_iter(names.take(self.item_limit)).join(", ");
            self.add_paragraph(" ", &format!("{network_name}: {names}"), Style::new());
            self.add_omitted_count(total_count);
        }
    }

    /// If `total_count` exceeds the item limit, says how many items are omitted and how to see them.
    fn add_omitted_count(&mut self, total_count: usize) {
        if total_count > self.item_limit {
            let key_or_command = if self.item_limit < MAX_EXPANDED_ITEMS {
                "e"
            } else {
                "`anchorlink explain`"
            };
            let omitted_count = format_integer(total_count - self.item_limit);
            let text = format!(" and {omitted_count} more: {key_or_command} lists all");
            self.lines.push(text.dim().into());
        }
    }
}
