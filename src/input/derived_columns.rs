//! Profile columns that the import adds to those of the accounts file.

use crate::network::{
    Column, JOINED_NAME_COLUMN, ValueType, find_split_name, infer_column_type, is_handle_column,
    is_name_column,
};
use crate::util::arrays::StringArray;

pub const ID_COLUMN: &str = "id";

/// Adds the whole name if there are only its two parts, and the ids if they are the only handles.
pub fn add_derived_columns(ids: &StringArray, columns: &mut Vec<Column>) {
    let has_column = |predicate: fn(&str) -> bool| columns.iter().any(|c| predicate(&c.name));
    let [has_name, has_handle] = [is_name_column, is_handle_column].map(has_column);
    if let Some(indexes) = find_split_name(columns).filter(|_| !has_name) {
        let names = (0..ids.row_count()).map(|row| {
            let parts = indexes.map(|index| columns[index].get_known_value(row));
            parts.join(" ").trim().to_owned()
        });
        let values = names.collect();
        columns.push(Column {
            name: JOINED_NAME_COLUMN.into(),
            values,
        });
    }
    if !has_handle
        && let Some(column) = create_id_column(ids, columns)
        && infer_column_type(&column).is_some_and(ValueType::contains_handle)
    {
        columns.push(column);
    }
}

/// `None` if one of `columns` has that name.
pub fn create_id_column(ids: &StringArray, columns: &[Column]) -> Option<Column> {
    let is_new = columns.iter().all(|column| column.name != ID_COLUMN);
    is_new.then(|| Column {
        name: ID_COLUMN.into(),
        values: ids.clone(),
    })
}
