//! Parsing options for properties that cannot be detected from a file.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

use super::schema::ColumnRole;
use crate::util::clock::Clock;

/// A case stores it, so a change to any of its types needs a new case format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dialect {
    pub encoding_rules: Vec<EncodingRule>,
    /// Assigns a role to a lowercase column name, in every file that uses that role.
    pub column_roles: Vec<(ColumnRole, String)>,
    /// `None` infers the order for each column.
    pub date_order: Option<DateOrder>,
    /// `None` infers the mark for each column.
    pub decimal_mark: Option<DecimalMark>,
    /// Supplies the reference year for two-digit years. Defaults to the system clock.
    #[serde(skip)]
    pub clock: Clock,
}

impl Dialect {
    /// Adds each option of `earlier` that this dialect does not override. Also returns those options, as
    /// command-line arguments.
    pub fn inherit_options(&self, earlier: &Self) -> (Self, Vec<String>) {
        let mut dialect = self.clone();
        let mut options = Vec::new();
        for rule in &earlier.encoding_rules {
            if self
                .encoding_rules
                .iter()
                .all(|own| own.path_suffix.is_some() && own.path_suffix != rule.path_suffix)
            {
                let file = rule
                    .path_suffix
                    .as_ref()
                    .map(|path| format!("{}=", path.display()));
                options.push(format!(
                    "--encoding {}{}",
                    file.unwrap_or_default(),
                    rule.encoding_name
                ));
                dialect.encoding_rules.push(rule.clone());
            }
        }
        for (role, name) in &earlier.column_roles {
            if self
                .column_roles
                .iter()
                .all(|(own_role, _)| own_role != role)
            {
                options.push(format!("--column {}={name}", role.name()));
                dialect.column_roles.push((*role, name.clone()));
            }
        }
        if let (None, Some(order)) = (self.date_order, earlier.date_order) {
            options.push(format!("--dates {order}"));
            dialect.date_order = Some(order);
        }
        if let (None, Some(mark)) = (self.decimal_mark, earlier.decimal_mark) {
            options.push(format!("--decimal {mark}"));
            dialect.decimal_mark = Some(mark);
        }
        (dialect, options)
    }

    /// An encoding given for `path` takes precedence over one given for all files.
    pub(super) fn find_encoding(&self, path: &Path) -> Option<&'static Encoding> {
        let matches_path = |rule: &&EncodingRule| {
            let suffix = rule.path_suffix.as_ref();
            suffix.is_some_and(|suffix| path.ends_with(suffix))
        };
        let is_default = |rule: &&EncodingRule| rule.path_suffix.is_none();
        self.encoding_rules
            .iter()
            .find(matches_path)
            .or_else(|| self.encoding_rules.iter().find(is_default))
            .and_then(|rule| Encoding::for_label(rule.encoding_name.as_bytes()))
    }
}

/// An `--encoding [FILE=]NAME` option.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EncodingRule {
    /// Restricts the encoding to the files whose path ends with these components.
    path_suffix: Option<PathBuf>,
    encoding_name: String,
}

impl FromStr for EncodingRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (path_suffix, label) = text
            .rsplit_once('=')
            .map_or((None, text), |(path, label)| (Some(path.into()), label));
        let encoding = Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or("expected an encoding such as windows-1252, utf-16le, shift_jis or gbk")?;
        Ok(Self {
            path_suffix,
            encoding_name: encoding.name().into(),
        })
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Display, EnumString, VariantNames, Serialize, Deserialize,
)]
#[strum(parse_err_ty = String, parse_err_fn = format_parse_error::<DateOrder>)]
pub enum DateOrder {
    #[strum(serialize = "dmy")]
    DayFirst,
    #[strum(serialize = "mdy")]
    MonthFirst,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Display, EnumString, VariantNames, Serialize, Deserialize,
)]
#[strum(serialize_all = "lowercase")]
#[strum(parse_err_ty = String, parse_err_fn = format_parse_error::<DecimalMark>)]
pub enum DecimalMark {
    Point,
    Comma,
}

/// The error for a `text` that is not the name of a variant of `E`.
pub(super) fn format_parse_error<E: VariantNames>(text: &str) -> String {
    format!("{text:?} is not one of {}", E::VARIANTS.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_errors_list_the_valid_values() {
        assert_eq!(
            "ymd".parse::<DateOrder>().unwrap_err(),
            "\"ymd\" is not one of dmy, mdy"
        );
        assert_eq!(
            "dot".parse::<DecimalMark>().unwrap_err(),
            "\"dot\" is not one of point, comma"
        );
        assert_eq!(
            "key".parse::<ColumnRole>().unwrap_err(),
            "\"key\" is not one of id, source, target, type, weight, account, text, time, decision"
        );
    }
}
