//! The kinds of input table, the columns that each requires, and their accepted names.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantNames};

use super::dialect::{Dialect, format_parse_error};

/// An optional column of an edges table. An edge is undirected if its value is `false`.
pub const DIRECTION_COLUMN: &str = "directed";

#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum TableKind {
    Accounts,
    Edges,
    Posts,
    Anchors,
}

impl TableKind {
    pub const NETWORK_TABLES: [Self; 3] = [Self::Accounts, Self::Edges, Self::Posts];

    /// The canonical name of the file or sheet.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether a lowercase file stem or sheet name denotes this kind of table.
    pub fn matches_name(self, name: &str) -> bool {
        let aliases: &[&str] = match self {
            Self::Accounts => &["nodes", "users", "profiles"],
            Self::Edges => &["edgelist"],
            Self::Posts => &[],
            Self::Anchors => &["labels", "truth"],
        };
        name == self.name() || aliases.contains(&name)
    }

    pub fn required_roles(self) -> &'static [ColumnRole] {
        match self {
            Self::Accounts => &[ColumnRole::Id],
            Self::Edges | Self::Anchors => &[ColumnRole::Source, ColumnRole::Target],
            Self::Posts => &[ColumnRole::Account, ColumnRole::Text],
        }
    }

    /// Whether `column_names` has every required column. Below the first row, an id alias such as
    /// `account` could be a data value, so the name must end in `id` or be mapped in `dialect`.
    pub fn matches_header(
        self,
        column_names: &[String],
        is_first_row: bool,
        dialect: &Dialect,
    ) -> bool {
        let is_unambiguous = |role: ColumnRole, name: &str| {
            is_first_row
                || role != ColumnRole::Id
                || name.ends_with("id")
                || dialect
                    .column_roles
                    .iter()
                    .any(|(_, mapped)| mapped == name)
        };
        self.required_roles().iter().all(|&role| {
            role.find_column(column_names, dialect)
                .is_some_and(|index| is_unambiguous(role, &column_names[index]))
        })
    }
}

/// The meaning of a column in an input table.
#[derive(
    Clone, Copy, Debug, PartialEq, EnumString, IntoStaticStr, VariantNames, Serialize, Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = String, parse_err_fn = format_parse_error::<ColumnRole>)]
pub enum ColumnRole {
    Id,
    Source,
    Target,
    Type,
    Weight,
    Account,
    Text,
    Time,
    Decision,
}

impl ColumnRole {
    /// The canonical column name.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Other accepted column names, without punctuation, in order of precedence.
    fn iter_aliases(self) -> impl Iterator<Item = &'static str> {
        let aliases = match self {
            Self::Id => {
                "userid accountid nodeid uid idstr account node screenname username handle login"
            }
            Self::Source => {
                "sourceid from fromid fromuserid fromuser src follower followerid node1 user1 origin sender"
            }
            Self::Target => {
                "targetid to toid touserid touser dst followee followeeid followed node2 user2 destination dest recipient receiver"
            }
            Self::Type => "edgetype relation",
            Self::Account => "accountid userid authorid uid author user screenname username handle",
            Self::Text => "fulltext content body message tweet post",
            Self::Time => {
                "timestamp datetime createdat createdutc created postedat publishedat date"
            }
            Self::Decision => "verdict label ismatch match",
            Self::Weight => "",
        };
        aliases.split_whitespace()
    }

    /// Returns the index of this role's column in a lowercase `header`. A mapping in `dialect`
    /// takes precedence, then the exact canonical name, then any accepted name with spaces and
    /// punctuation ignored.
    pub fn find_column(self, header: &[String], dialect: &Dialect) -> Option<usize> {
        let find_exact = |name: &str| header.iter().position(|column| column == name);
        let find_ignoring_punctuation = |name: &str| {
            header.iter().position(|column| {
                let alphanumerics = column.chars().filter(|c| c.is_alphanumeric());
                alphanumerics.eq(name.chars())
            })
        };
        dialect
            .column_roles
            .iter()
            .filter(|(role, _)| *role == self)
            .find_map(|(_, name)| find_exact(name))
            .or_else(|| find_exact(self.name()))
            .or_else(|| find_ignoring_punctuation(self.name()))
            .or_else(|| self.iter_aliases().find_map(find_ignoring_punctuation))
    }
}

pub fn normalize_column_names<'a>(fields: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    fields
        .into_iter()
        .map(|field| {
            Vec::from_iter(field.trim().lines().map(str::trim))
                .join(" ")
                .to_lowercase()
        })
        .collect()
}
