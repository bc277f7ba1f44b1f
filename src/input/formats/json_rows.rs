//! Reads each JSON object as a row. Nested keys are flattened into column names:
//! `{"user": {"id": 1}}` has the column `user.id`.

use std::fmt;
use std::path::Path;

use csv::StringRecord;
use foldhash::HashMap;
use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};

use super::json_objects::ObjectReader;
use super::{MAX_COLUMNS, RowReader, format_float, make_column_limit_error};
use crate::input::Dialect;
use crate::input::schema::{ColumnRole, TableKind, normalize_column_names};
use crate::util::error::Result;
use crate::util::text::format_count;

const MAX_KEY_BYTES: usize = 1024;

pub struct JsonReader {
    objects: ObjectReader,
    column_indices: HashMap<String, usize>,
    /// Initially the header, then the current object's values.
    fields: Vec<String>,
    has_returned_header: bool,
    /// In an edges table, the target column. An array in it is an adjacency list, and gives a row for each item.
    list_column: Option<usize>,
    /// The current object's items in that column that have no row yet, the next one last.
    pending_items: Vec<String>,
    empty_list_count: usize,
}

impl JsonReader {
    /// Makes a first pass over the file to collect the columns, because any object may add a key.
    pub fn open(path: &Path, kind: TableKind, dialect: &Dialect) -> Result<Self> {
        let mut objects = ObjectReader::open(path, dialect)?;
        let mut column_indices = HashMap::default();
        let mut fields = Vec::new();
        while objects.read_object()? {
            visit_values(&objects, &mut |key, _| {
                if !column_indices.contains_key(key) && fields.len() <= MAX_COLUMNS {
                    column_indices.insert(key.to_owned(), fields.len());
                    fields.push(key.to_owned());
                }
            })?;
            if fields.len() > MAX_COLUMNS {
                return Err(make_column_limit_error(path, objects.start_line_number));
            }
        }
        let header = normalize_column_names(fields.iter().map(String::as_str));
        Ok(Self {
            objects: ObjectReader::open(path, dialect)?,
            column_indices,
            fields,
            has_returned_header: false,
            list_column: ColumnRole::Target
                .find_column(&header, dialect)
                .filter(|_| kind == TableKind::Edges),
            pending_items: Vec::new(),
            empty_list_count: 0,
        })
    }

    /// Returns false at the end of the file.
    fn read_fields(&mut self) -> Result<bool> {
        while self.pending_items.is_empty() {
            if !self.objects.read_object()? {
                return Ok(false);
            }
            self.fields.iter_mut().for_each(String::clear);
            visit_values(
                &self.objects,
                &mut |key, value| match self.column_indices.get(key) {
                    Some(&index) if Some(index) == self.list_column => {
                        self.pending_items.push(value.into())
                    }
                    Some(&index) => {
                        let field = &mut self.fields[index];
                        field.extend([if field.is_empty() { "" } else { ", " }, value]);
                    }
                    None => {}
                },
            )?;
            self.pending_items.reverse();
            if self.list_column.is_none() {
                return Ok(true);
            }
            self.empty_list_count += usize::from(self.pending_items.is_empty());
        }
        if let (Some(column), Some(item)) = (self.list_column, self.pending_items.pop()) {
            self.fields[column] = item;
        }
        Ok(true)
    }
}

impl RowReader for JsonReader {
    fn read_row(&mut self, row: &mut StringRecord) -> Result<Option<u64>> {
        if std::mem::replace(&mut self.has_returned_header, true) && !self.read_fields()? {
            return Ok(None);
        }
        row.clear();
        row.extend(&self.fields);
        Ok(Some(self.objects.start_line_number))
    }

    fn list_notices(&self) -> Vec<String> {
        let count = self.empty_list_count;
        let empty_lists = (count > 0).then(|| {
            format!(
                "{} dropped for having no target",
                format_count(count, "object")
            )
        });
        let repairs = self
            .objects
            .repairs
            .format_notice("value", "that JSON does not allow, replaced");
        empty_lists.into_iter().chain(repairs).collect()
    }
}

/// Calls `on_value` with the flattened key and the text of each scalar of the current object. The items of
/// an array share one key.
fn visit_values(objects: &ObjectReader, on_value: &mut dyn FnMut(&str, &str)) -> Result<()> {
    let mut deserializer = serde_json::Deserializer::from_str(objects.decode_object()?);
    let result = deserializer.deserialize_map(FlatteningVisitor {
        key: &mut String::new(),
        on_value,
    });
    result.map_err(|cause| {
        let message = cause.to_string();
        let (description, _) = message.rsplit_once(" at line ").unwrap_or((&message, ""));
        objects.make_error(
            cause.line().saturating_sub(1),
            &format!("{description} at character {}", cause.column()),
        )
    })
}

struct FlatteningVisitor<'a> {
    /// The dot-separated path of the value that is being visited.
    key: &'a mut String,
    on_value: &'a mut dyn FnMut(&str, &str),
}

impl<'de> DeserializeSeed<'de> for FlatteningVisitor<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for FlatteningVisitor<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_str<E: serde::de::Error>(self, value: &str) -> Result<(), E> {
        (self.on_value)(self.key, value);
        Ok(())
    }

    fn visit_unit<E: serde::de::Error>(self) -> Result<(), E> {
        self.visit_str("")
    }

    fn visit_bool<E: serde::de::Error>(self, value: bool) -> Result<(), E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: serde::de::Error>(self, value: i64) -> Result<(), E> {
        self.visit_str(&value.to_string())
    }

    fn visit_u64<E: serde::de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: serde::de::Error>(self, value: f64) -> Result<(), E> {
        self.visit_str(&format_float(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items
            .next_element_seed(FlatteningVisitor {
                key: self.key,
                on_value: self.on_value,
            })?
            .is_some()
        {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let prefix_length = self.key.len();
        while let Some(name) = entries.next_key::<String>()? {
            self.key
                .extend([if prefix_length == 0 { "" } else { "." }, &name]);
            if self.key.len() > MAX_KEY_BYTES {
                return Err(A::Error::custom(format!(
                    "a key is longer than the limit of {MAX_KEY_BYTES} bytes"
                )));
            }
            entries.next_value_seed(FlatteningVisitor {
                key: self.key,
                on_value: self.on_value,
            })?;
            self.key.truncate(prefix_length);
        }
        Ok(())
    }
}
