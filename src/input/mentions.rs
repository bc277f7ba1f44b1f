//! Turns the mentions of a network's own accounts in its posts into edges.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::accounts::AccountTableBuilder;
use super::derived_columns::ID_COLUMN;
use super::edges::merge_duplicate_edges;
use crate::network::{Address, Edge, Post, TextSpan, for_each_span, is_handle_column};

pub const MENTION_EDGE_TYPE: &str = "mention";

/// Each mention, as its author's row and the mentioned handle in lower case.
#[derive(Default)]
pub struct Mentions(Vec<(u32, Box<str>)>);

impl Mentions {
    pub fn add_post(&mut self, author: u32, text: &str) {
        if !text.contains('@') {
            return;
        }
        for_each_span(&Post { text, time: "" }.extract_own_text(), |span| {
            if let TextSpan::Mention(name) = span {
                self.0.push((author, name.to_lowercase().into()));
            }
        });
    }

    /// Adds an edge for each mention of a handle that exactly one account has, and returns the
    /// number of edges. Its weight is the number of mentions.
    pub fn add_edges(
        self,
        accounts: &AccountTableBuilder,
        edges: &mut Vec<Edge>,
        edge_types: &mut Vec<String>,
    ) -> usize {
        let rows_by_handle = OnceCell::new();
        let edge_type = edge_types.iter().position(|name| name == MENTION_EDGE_TYPE);
        let edge_type = edge_type.unwrap_or(edge_types.len());
        let create_edge = |(from, name): (u32, Box<str>)| {
            let to = (*rows_by_handle
                .get_or_init(|| index_handles(accounts))
                .get(&*name)?)?;
            (from != to).then_some(Edge {
                from,
                to,
                edge_type: edge_type as u32,
                weight: 1.0,
            })
        };
        let previous_count = edges.len();
        edges.extend(self.0.into_iter().filter_map(create_edge));
        if edges.len() > previous_count {
            merge_duplicate_edges(edges);
            edge_types.resize(
                edge_types.len().max(edge_type + 1),
                MENTION_EDGE_TYPE.into(),
            );
        }
        edges.len() - previous_count
    }
}

/// The row of each handle, with and without its domain, or `None` if several accounts have it.
fn index_handles(accounts: &AccountTableBuilder) -> HashMap<String, Option<u32>> {
    let columns = accounts.columns.iter();
    let columns = columns.filter(|c| is_handle_column(&c.name) || c.name == ID_COLUMN);
    let mut rows = HashMap::default();
    for (row, value) in columns.flat_map(|column| (0..).zip(column.values.iter())) {
        let Address { handle, domain } = Address::parse(&value.to_lowercase());
        for key in [format!("{handle}@{domain}"), handle] {
            let entry = rows.entry(key).or_insert(Some(row));
            *entry = entry.filter(|&other_row| other_row == row);
        }
    }
    rows
}
