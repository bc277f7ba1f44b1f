//! The profile columns that hold an account's handle and name, and the labels made from them.

use super::{Account, Column, Network, SearchIndex};
use crate::util::arrays::StringArray;

/// In order of preference, as is [`NAME_COLUMNS`].
const HANDLE_COLUMNS: [&str; 8] = [
    "handle",
    "username",
    "user_name",
    "user name",
    "screen_name",
    "screenname",
    "screen name",
    "login",
];
const NAME_COLUMNS: [&str; 9] = [
    "name",
    "display_name",
    "displayname",
    "display name",
    "full_name",
    "full name",
    JOINED_NAME_COLUMN,
    "title",
    "label",
];

/// The import adds this column where the name is split into two.
pub const JOINED_NAME_COLUMN: &str = "given+family name";
/// Without spaces and punctuation, as is [`FAMILY_NAME_COLUMNS`].
const GIVEN_NAME_COLUMNS: [&str; 6] = [
    "givenname",
    "givennames",
    "given",
    "firstname",
    "first",
    "forename",
];
const FAMILY_NAME_COLUMNS: [&str; 5] = ["familyname", "family", "lastname", "last", "surname"];

fn keep_letters(name: &str) -> String {
    name.replace(|c: char| !c.is_alphabetic(), "")
}

pub fn is_given_name_column(name: &str) -> bool {
    GIVEN_NAME_COLUMNS.contains(&keep_letters(name).as_str())
}

pub fn is_family_name_column(name: &str) -> bool {
    FAMILY_NAME_COLUMNS.contains(&keep_letters(name).as_str())
}

/// Whether a column of this name may hold the names of people, or parts of them.
pub fn is_person_name_column(name: &str) -> bool {
    is_name_column(name) || is_given_name_column(name) || is_family_name_column(name)
}

/// The indices of the given name's column and of the family name's.
pub fn find_split_name(columns: &[Column]) -> Option<[usize; 2]> {
    let find_column = |predicate: fn(&str) -> bool| columns.iter().position(|c| predicate(&c.name));
    Some([
        find_column(is_given_name_column)?,
        find_column(is_family_name_column)?,
    ])
}

pub fn is_handle_column(name: &str) -> bool {
    HANDLE_COLUMNS.contains(&name)
}

pub fn is_name_column(name: &str) -> bool {
    NAME_COLUMNS.contains(&name)
}

/// Whether two names or handles can be one person's: a word of either, in any script and letter case,
/// is in the other. Initials and numbers do not count.
pub fn share_name_word(left: &str, right: &str) -> bool {
    const MIN_WORD_LENGTH: usize = 3;
    let fold = |text| any_ascii::any_ascii(text).to_lowercase();
    let contains_word_of = |text: &str, other: &str| {
        let mut words = other.split(|character: char| !character.is_ascii_alphabetic());
        words.any(|word| word.len() >= MIN_WORD_LENGTH && text.contains(word))
    };
    left == right || {
        let [left, right] = [left, right].map(fold);
        left == right || contains_word_of(&left, &right) || contains_word_of(&right, &left)
    }
}

impl<A: Account> Network<A> {
    pub fn find_handle(&self, account: A) -> Option<&str> {
        find_first_value(self.find_columns(&HANDLE_COLUMNS), account.index())
    }

    pub fn find_display_name(&self, account: A) -> Option<&str> {
        find_first_value(self.find_columns(&NAME_COLUMNS), account.index())
    }

    /// The account's handle, or else its display name, or else its id.
    pub fn format_short_name(&self, account: A) -> String {
        match self.find_handle(account) {
            Some(handle) => format!("@{}", handle.trim_start_matches('@')),
            None => self
                .find_display_name(account)
                .unwrap_or(self.id(account))
                .into(),
        }
    }

    /// The handle and the display name if the account has both, or else the short name.
    pub fn format_long_name(&self, account: A) -> String {
        match self
            .find_handle(account)
            .and(self.find_display_name(account))
        {
            Some(name) => format!("{} {name}", self.format_short_name(account)),
            None => self.format_short_name(account),
        }
    }

    /// The long name, followed by the id in parentheses unless the two are equal.
    pub fn format_title(&self, account: A) -> String {
        match (self.format_long_name(account), self.id(account)) {
            (name, id) if name == id => name,
            (name, id) => format!("{name} ({id})"),
        }
    }

    /// Whether the column at `column_index` holds handles or display names.
    pub fn is_name_column(&self, column_index: usize) -> bool {
        let name = self.columns[column_index].name.as_str();
        is_handle_column(name) || is_person_name_column(name)
    }

    /// Counts the accounts whose display name equals `name`, ignoring ASCII letter case.
    pub fn count_accounts_named(&self, name: &str) -> usize {
        let columns = Vec::from_iter(self.find_columns(&NAME_COLUMNS));
        let count_in_column = |(column_index, column): (usize, &&StringArray)| {
            let is_display_name = |&row: &usize| {
                !self.is_removed(A::from_index(row))
                    && columns[..column_index]
                        .iter()
                        .all(|preferred| preferred.get_bytes(row).is_empty())
            };
            column
                .find_rows(|value| value.eq_ignore_ascii_case(name.as_bytes()))
                .filter(is_display_name)
                .count()
        };
        columns.iter().enumerate().map(count_in_column).sum()
    }

    /// Built on first use.
    pub fn search_index(&self) -> &SearchIndex {
        self.search_index.get_or_init(|| {
            let column_groups = [&HANDLE_COLUMNS[..], &NAME_COLUMNS]
                .map(|names| Vec::from_iter(self.find_columns(names)));
            let rows = self.id_table.ids.iter().enumerate().map(|(row, id)| {
                let [handle, name] = column_groups.each_ref().map(|columns| {
                    find_first_value(columns.iter().copied(), row).unwrap_or_default()
                });
                [id, handle, name]
            });
            SearchIndex::new(rows, self.id_table.tombstones.clone())
        })
    }

    /// The values of the columns with these `names`, in the order of `names`.
    fn find_columns(&self, names: &[&str]) -> impl Iterator<Item = &StringArray> {
        names
            .iter()
            .filter_map(|name| self.columns.iter().find(|column| column.name == *name))
            .map(|column| &column.values)
    }
}

/// The first value at `row` that is not empty.
fn find_first_value<'a>(
    columns: impl Iterator<Item = &'a StringArray>,
    row: usize,
) -> Option<&'a str> {
    columns
        .map(|column| column.get(row))
        .find(|value| !value.is_empty())
}
