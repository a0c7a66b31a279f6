//! Names as exports print them.

use itertools::Itertools;
use spoolcast_algebra::{Name, ObjectName};

use crate::fault::Fault;
use crate::tabular::{Header, Row};
use spoolcast_catalog::Subject;

/// A name as SQL that is right whatever it holds.
pub fn quoted(name: &Name) -> String {
    format!("\"{}\"", name.as_str().replace('"', "\"\""))
}

/// Likewise, with its database.
pub fn quoted_object(name: &ObjectName) -> String {
    name.database.iter().chain([&name.name]).map(quoted).join(".")
}

fn unquoted(text: &str) -> Name {
    let text = text.trim();
    let inner = text.strip_prefix(['"', '\u{201c}']).and_then(|rest| rest.strip_suffix(['"', '\u{201d}']));
    inner.map_or_else(|| Name::new(text), |inner| Name::new(inner.replace("\"\"", "\"")))
}

/// Splits at a separator that is outside quotes and parentheses.
pub(super) fn split_outside(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote) = (0, None);
    text.split(move |c: char| {
        match (c, quote) {
            ('"' | '\'', None) => quote = Some(c),
            (_, Some(open)) => quote = quote.filter(|_| c != open),
            ('(', _) => depth += 1,
            (')', _) => depth -= 1,
            _ => return c == separator && depth == 0,
        }
        false
    })
}

/// `table` or `database.table`, either part perhaps in quotes.
pub(super) fn object(text: &str) -> ObjectName {
    match split_outside(text, '.').collect_array() {
        Some([database, name]) => ObjectName { database: Some(unquoted(database)), name: unquoted(name) },
        None => ObjectName { database: None, name: unquoted(text) },
    }
}

/// What a statistic is on: a list of columns, PARTITION, or an expression.
pub(super) fn subject(text: &str) -> Subject {
    let parts = split_outside(text, ',').map(str::trim).collect_vec();
    let is_partition = |part: &str| part.eq_ignore_ascii_case("partition");
    let is_name = |part: &str| match part.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) => !inner.replace("\"\"", "").contains('"'),
        None => {
            !part.contains(|c| "()+-*/|'\"".contains(c))
                && !is_partition(part)
                && !part.to_uppercase().contains(" MOD ")
        }
    };
    match parts[..] {
        [only] if is_partition(only) => Subject::Partition,
        _ if parts.iter().all(|part| is_name(part)) => Subject::Columns(parts.into_iter().map(unquoted).collect()),
        _ => {
            let alias = text.to_ascii_uppercase().rfind(" AS ").filter(|&at| !text[at..].contains(')'));
            Subject::Expression(text[..alias.unwrap_or(text.len())].trim().into())
        }
    }
}

/// The columns of a dictionary view that name each row's table.
pub(super) struct TableNames {
    database: Option<usize>,
    table: usize,
}

impl TableNames {
    pub fn of(header: &Header) -> Result<Self, Fault> {
        Ok(Self { database: header.find("DatabaseName"), table: header.require("TableName")? })
    }

    pub fn read(&self, row: Row) -> Result<ObjectName, Fault> {
        let table = required(row, self.table)?;
        Ok(match row.cell(self.database).text() {
            Some(database) => ObjectName { database: Some(unquoted(database)), name: unquoted(table) },
            None => object(table),
        })
    }
}

/// The text of a cell that may not be NULL.
pub(super) fn required(row: Row<'_>, column: usize) -> Result<&str, Fault> {
    row.cell(column).text().ok_or_else(|| row.cell(column).fault("the cell is empty"))
}
