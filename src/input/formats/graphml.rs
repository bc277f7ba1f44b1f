//! Reads the nodes of a GraphML file as an accounts table, or its edges as an edges table.

use std::path::Path;

use csv::StringRecord;
use foldhash::HashMap;

use super::xml_events::{Attributes, EventReader, XmlEvent, find_attribute};
use super::{MAX_COLUMNS, RowReader, TextBudget, make_column_limit_error};
use crate::input::Dialect;
use crate::input::schema::{DIRECTION_COLUMN, TableKind};
use crate::util::error::{Error, Result};
use crate::util::text::format_count;

/// Gephi's color, position and size of a node, which are not profile data.
const GEPHI_LAYOUT_KEYS: [&str; 7] = ["r", "g", "b", "x", "y", "z", "size"];
/// The column of a node's `id` key, unless that replaces the node's own id.
const SECOND_ID_COLUMN: &str = "id attribute";

pub struct GraphMlReader {
    events: EventReader,
    /// `node` or `edge`.
    row_tag: &'static str,
    /// The first `attribute_count` are XML attributes of the node or edge, and the others are keys.
    column_names: Vec<String>,
    default_values: Vec<String>,
    attribute_count: usize,
    /// By the id of a key. Keys with one name share a column, as networkx has one for each type of value.
    key_columns: HashMap<String, usize>,
    /// igraph numbers the nodes `n0`, `n1`, and so on, and keeps their ids in a key. By number, that id.
    account_ids: HashMap<String, String>,
    has_returned_header: bool,
    hyperedge_count: usize,
}

impl GraphMlReader {
    pub fn open(path: &Path, kind: TableKind, dialect: &Dialect) -> Result<Self> {
        let account_ids =
            Self::open_table(path, TableKind::Accounts, dialect)?.read_account_ids()?;
        let mut reader = Self::open_table(path, kind, dialect)?;
        if !account_ids.is_empty() {
            let columns = reader.column_names.iter_mut();
            columns
                .filter(|name| *name == SECOND_ID_COLUMN)
                .for_each(String::clear);
        }
        Ok(Self {
            account_ids,
            ..reader
        })
    }

    fn open_table(path: &Path, kind: TableKind, dialect: &Dialect) -> Result<Self> {
        let (row_tag, attribute_names): (_, &[&str]) = match kind {
            TableKind::Accounts => ("node", &["id"]),
            _ => ("edge", &["source", "target", DIRECTION_COLUMN]),
        };
        let mut reader = Self {
            events: EventReader::open(path, dialect)?,
            row_tag,
            column_names: attribute_names.iter().map(|&name| name.into()).collect(),
            default_values: vec![String::new(); attribute_names.len()],
            attribute_count: attribute_names.len(),
            key_columns: HashMap::default(),
            account_ids: HashMap::default(),
            has_returned_header: false,
            hyperedge_count: 0,
        };
        reader.read_keys()?;
        Ok(reader)
    }

    /// Empty unless every node is numbered, and has a value for an `id` key.
    fn read_account_ids(mut self) -> Result<HashMap<String, String>> {
        let mut ids = HashMap::default();
        let mut budget = TextBudget::new(&self.events.path);
        if let Some(column) = self
            .column_names
            .iter()
            .position(|name| name == SECOND_ID_COLUMN)
        {
            while let Some((_, mut fields)) = self.read_fields()? {
                budget.consume_bytes(
                    fields.iter().map(|field| field.len() + 1).sum(),
                    &self.events.path,
                )?;
                if fields[0] != format!("n{}", ids.len()) || fields[column].is_empty() {
                    return Ok(HashMap::default());
                }
                let id = fields.swap_remove(column);
                ids.insert(fields.swap_remove(0), id);
            }
        }
        Ok(ids)
    }

    /// Reads the `key` elements, up to and including the start tag of `graph`.
    fn read_keys(&mut self) -> Result<()> {
        let mut key_column = None;
        loop {
            match self.events.read_event()? {
                XmlEvent::Start(tag, attributes) if tag == "key" => {
                    key_column = self.add_key(&attributes)?
                }
                XmlEvent::Start(tag, _) if tag == "default" => {
                    let value = self.events.read_element_text()?;
                    if let Some(column) = key_column {
                        self.default_values[column] = value;
                    }
                }
                XmlEvent::Start(tag, attributes) if tag == "graph" => {
                    let is_directed =
                        find_attribute(&attributes, "edgedefault") != Some("undirected");
                    if self.row_tag == "edge" {
                        self.default_values[self.attribute_count - 1] = is_directed.to_string();
                    }
                    return Ok(());
                }
                XmlEvent::Eof => {
                    let cause = "the file has no `graph` element, so it is not GraphML";
                    return Err(Error::file(&self.events.path, cause));
                }
                _ => {}
            }
        }
    }

    /// Returns the column of a `key` element, if it has data for this table.
    fn add_key(&mut self, attributes: &Attributes) -> Result<Option<usize>> {
        let key = find_attribute(attributes, "id").unwrap_or_default();
        let name = match (
            find_attribute(attributes, "yfiles.type"),
            find_attribute(attributes, "attr.name"),
        ) {
            // The only text in yEd's drawing of a node is its label.
            (Some("nodegraphics"), _) => "label",
            (Some(_), _) => return Ok(None),
            (None, Some(name)) if name.eq_ignore_ascii_case("id") && self.row_tag == "node" => {
                SECOND_ID_COLUMN
            }
            (None, name) => name.unwrap_or(key),
        };
        let applies_to_rows = find_attribute(attributes, "for")
            .is_none_or(|domain| domain == "all" || domain == self.row_tag);
        let existing = self
            .column_names
            .iter()
            .position(|other| other.eq_ignore_ascii_case(name));
        let is_layout = key == name && GEPHI_LAYOUT_KEYS.contains(&key);
        if !applies_to_rows
            || is_layout
            || existing.is_some_and(|column| column < self.attribute_count)
        {
            return Ok(None);
        }
        if existing.is_none() {
            self.column_names.push(name.into());
            self.default_values.push(String::new());
        }
        let column = existing.unwrap_or(self.column_names.len() - 1);
        self.key_columns.insert(key.into(), column);
        if self.key_columns.len() > MAX_COLUMNS {
            return Err(make_column_limit_error(
                &self.events.path,
                self.events.line_number(),
            ));
        }
        Ok(Some(column))
    }

    /// The line number and the values of the next node or edge.
    fn read_fields(&mut self) -> Result<Option<(u64, Vec<String>)>> {
        let attributes = loop {
            self.events.reset_row_limit();
            match self.events.read_event()? {
                XmlEvent::Start(tag, attributes) if tag == self.row_tag => break attributes,
                XmlEvent::Start(tag, _) if tag == "hyperedge" => self.hyperedge_count += 1,
                XmlEvent::Eof => return Ok(None),
                _ => {}
            }
        };
        let line_number = self.events.line_number();
        let mut fields = self.default_values.clone();
        for (field, name) in fields
            .iter_mut()
            .zip(&self.column_names)
            .take(self.attribute_count)
        {
            if let Some(value) = find_attribute(&attributes, name) {
                *field = self
                    .account_ids
                    .get(value)
                    .map_or(value, String::as_str)
                    .into();
            }
        }
        loop {
            match self.events.read_event()? {
                XmlEvent::Start(tag, attributes) if tag == "data" => {
                    let text = self.events.read_element_text()?;
                    if let Some(&column) =
                        find_attribute(&attributes, "key").and_then(|key| self.key_columns.get(key))
                    {
                        fields[column] = text;
                    }
                }
                // The nodes of a nested graph are returned as separate rows.
                XmlEvent::Start(tag, _) if tag == "graph" => break,
                XmlEvent::End(tag) if tag == self.row_tag => break,
                _ => {}
            }
        }
        Ok(Some((line_number, fields)))
    }
}

impl RowReader for GraphMlReader {
    fn read_row(&mut self, row: &mut StringRecord) -> Result<Option<u64>> {
        let numbered_fields = match std::mem::replace(&mut self.has_returned_header, true) {
            true => self.read_fields()?,
            false => Some((self.events.line_number(), self.column_names.clone())),
        };
        row.clear();
        Ok(numbered_fields.map(|(line_number, fields)| {
            let columns = fields.into_iter().zip(&self.column_names);
            row.extend(
                columns
                    .filter(|(_, name)| !name.is_empty())
                    .map(|(field, _)| field),
            );
            line_number
        }))
    }

    fn list_notices(&self) -> Vec<String> {
        let notice = match self.row_tag {
            "edge" => (self.hyperedge_count > 0).then(|| {
                format!(
                    "{} dropped; an edge must have two ends",
                    format_count(self.hyperedge_count, "hyperedge")
                )
            }),
            _ => (!self.account_ids.is_empty()).then(|| "the ids are those of the key `id`".into()),
        };
        notice.into_iter().collect()
    }
}
