//! Changes as `KEY=VALUE`, and in words.

use std::fmt;

use itertools::Itertools;
use spoolcast_catalog::{System, nearest};
use spoolcast_report::words;

use super::{Change, TableChange, owned};
use crate::input::{Error, Result};

const OF_TABLES: &[&str] = &[
    "rows",
    "selectivity",
    "primary_index",
    "unique_primary_index",
    "partitioning",
    "partitions",
    "kind",
    "index",
    "unique_index",
    "hide_index",
    "drop_index",
    "collect_statistics",
    "drop_statistics",
];
const OF_COLUMNS: &[&str] = &["type", "charset", "distinct", "skew", "nulls"];

impl Change {
    /// Reads a change as `--change` takes it. The key is a system setting, `TABLE.PROPERTY` or
    /// `TABLE.COLUMN.PROPERTY`.
    ///
    /// ```
    /// use spoolcast::Change;
    ///
    /// assert_eq!(Change::parse("sale.rows", "1e9")?, Change::rows("sale", 1e9));
    /// assert_eq!(Change::parse("sale.shop.skew", "30%")?, Change::skew("sale", "shop", 0.3));
    /// # Ok::<(), spoolcast::Error>(())
    /// ```
    pub fn parse(key: &str, value: &str) -> Result<Self> {
        let (key, value) = (key.trim(), value.trim());
        let (owner, property) = key.rsplit_once('.').unwrap_or(("", key));
        let property = &*property.to_ascii_lowercase();
        let number = |text: &str| {
            let (digits, parts) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
            let number = digits.trim().replace('_', "").parse::<f64>().map(|number| number / parts);
            number.map_err(|_| Error::usage(format!("`{key}` must be a number, not `{value}`")))
        };
        if !owner.is_empty() && OF_COLUMNS.contains(&property) {
            let lacking = || Error::usage(format!("`{key}` lacks a table or column: write TABLE.COLUMN.{property}"));
            let (table, columns) = owner.rsplit_once('.').ok_or_else(lacking)?;
            let each = |definition: &str| list(columns).into_iter().map(|name| (name, definition.to_owned())).collect();
            let change = match property {
                "type" => TableChange::Columns(each(value)),
                "charset" => TableChange::Columns(each(&format!("CHARACTER SET {}", value.to_ascii_uppercase()))),
                "distinct" => TableChange::Distinct(list(columns), number(value)?),
                "skew" => TableChange::Skew(list(columns), number(value)?),
                _ => TableChange::Nulls(list(columns), number(value)?),
            };
            return Ok(Self::table(table, change));
        }
        let unless = |word: &str| if value.eq_ignore_ascii_case(word) { Vec::new() } else { list(value) };
        let unique = property.starts_with("unique");
        let change = match property {
            _ if owner.is_empty() || !OF_TABLES.contains(&property) => return setting(key, owner, property, value),
            "selectivity" => return Ok(Self::Selectivity { alias: owner.into(), share: number(value)? }),
            "rows" => match value.strip_suffix(['x', 'X']) {
                Some(factor) => TableChange::Scale(number(factor)?),
                None => TableChange::Rows(number(value)?),
            },
            "primary_index" | "unique_primary_index" => TableChange::PrimaryIndex { columns: unless("none"), unique },
            "partitioning" => TableChange::Partitioning((!value.eq_ignore_ascii_case("none")).then(|| value.into())),
            "partitions" => TableChange::Partitions(number(value)?.round() as u64),
            "kind" if value.eq_ignore_ascii_case("set") => TableChange::Multiset(false),
            "kind" if value.eq_ignore_ascii_case("multiset") => TableChange::Multiset(true),
            "kind" => return Err(Error::usage(format!("`{key}` must be `set` or `multiset`, not `{value}`"))),
            "index" | "unique_index" => TableChange::Index { columns: list(value), unique },
            "hide_index" => TableChange::HideIndex(list(value)),
            "drop_index" => TableChange::DropIndex(list(value)),
            "collect_statistics" => TableChange::CollectStatistics(list(value)),
            _ => TableChange::DropStatistics(unless("all")),
        };
        Ok(Self::table(owner, change))
    }
}

/// A system setting, unless the key is more likely a slip for a table's property.
fn setting(key: &str, owner: &str, property: &str, value: &str) -> Result<Change> {
    let sections = ["", "memory", "joins", "load", "io", "cost"];
    if sections.iter().any(|section| owner.eq_ignore_ascii_case(section)) {
        System::default().set(key, value)?;
        return Ok(Change::set(key, value));
    }
    let hint = match nearest(property, OF_TABLES.iter().chain(OF_COLUMNS)) {
        Some(near) => format!("did you mean `{owner}.{near}`?"),
        None => format!("a table has {}; a column has {}", OF_TABLES.join(", "), OF_COLUMNS.join(", ")),
    };
    Err(Error::usage(format!("there is no setting `{key}`; {hint}")))
}

/// The names in `a, b` or `(a, b)`.
fn list(text: &str) -> Vec<String> {
    owned(text.trim_matches(['(', ')']).split(',').map(|name| name.trim().trim_matches('"')))
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Setting { key, value } => write!(f, "{key} = {value}"),
            Self::Table { table, change } => write!(f, "{table}: {change}"),
            Self::Selectivity { alias, share } => write!(f, "{alias}: selectivity {share}"),
            Self::Script(inputs) => inputs.sources.iter().map(|source| &source.name).format(", ").fmt(f),
        }
    }
}

impl fmt::Display for TableChange {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let on = |columns: &[String]| format!("({})", columns.join(", "));
        let kind = |unique: &bool| if *unique { "unique " } else { "" };
        match self {
            Self::Rows(rows) => f.write_str(&words::rows(*rows)),
            Self::Scale(factor) => write!(f, "{factor} times the rows"),
            Self::Distinct(columns, values) => write!(f, "{} values in {}", words::short(*values), on(columns)),
            Self::Skew(columns, share) => write!(f, "one value in {} of {}", words::percent(*share), on(columns)),
            Self::Nulls(columns, share) => write!(f, "NULL in {} of {}", words::percent(*share), on(columns)),
            Self::CollectStatistics(columns) => write!(f, "statistics on {}", on(columns)),
            Self::DropStatistics(columns) if columns.is_empty() => f.write_str("no statistics"),
            Self::DropStatistics(columns) => write!(f, "no statistics on {}", on(columns)),
            Self::PrimaryIndex { columns, .. } if columns.is_empty() => f.write_str("no primary index"),
            Self::PrimaryIndex { columns, unique } => write!(f, "{}primary index {}", kind(unique), on(columns)),
            Self::Partitioning(Some(by)) => write!(f, "partition by {by}"),
            Self::Partitioning(None) => f.write_str("no partitioning"),
            Self::Partitions(count) => write!(f, "about {count} partitions"),
            Self::Index { columns, unique } => write!(f, "{}secondary index {}", kind(unique), on(columns)),
            Self::HideIndex(columns) => write!(f, "hide the index on {}", on(columns)),
            Self::DropIndex(columns) => write!(f, "drop the index on {}", on(columns)),
            Self::JoinIndex { name, primary_index, .. } => write!(f, "join index {name} on {}", on(primary_index)),
            Self::Multiset(true) => f.write_str("MULTISET"),
            Self::Multiset(false) => f.write_str("SET"),
            Self::Columns(columns) => columns.iter().map(|(name, ty)| format!("{name} {ty}")).format(", ").fmt(f),
        }
    }
}
