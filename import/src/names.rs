//! Names as exports print them.

use itertools::Itertools;
use spoolcast_algebra::{Name, ObjectName};
use spoolcast_catalog::Subject;

use crate::fault::Fault;
use crate::tabular::{Header, Row};

/// A name as SQL that is right whatever it holds.
pub fn quoted(name: &Name) -> String {
    format!("\"{}\"", name.as_str().replace('"', "\"\""))
}

/// Like [`quoted`], with its database.
pub fn quoted_object(name: &ObjectName) -> String {
    name.database.iter().chain([&name.name]).map(quoted).join(".")
}

/// A name without its quotes, which a word processor may have curled.
fn unquoted(text: &str) -> Name {
    let text = text.trim();
    let inner = text.strip_prefix(['"', '“']).and_then(|rest| rest.strip_suffix(['"', '”']));
    inner.map_or_else(|| Name::new(text), |inner| Name::new(inner.replace("\"\"", "\"")))
}

/// Splits at a separator that is outside quotes and parentheses.
fn split_outside(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let mut open_quote = None;
    text.split(move |c: char| {
        match c {
            _ if open_quote == Some(c) => open_quote = None,
            _ if open_quote.is_some() => {}
            '"' | '\'' => open_quote = Some(c),
            '(' => depth += 1,
            ')' => depth -= 1,
            _ => return c == separator && depth == 0,
        }
        false
    })
}

/// `table` or `database.table`, either part perhaps in quotes.
pub(crate) fn object(text: &str) -> ObjectName {
    match split_outside(text, '.').collect_array() {
        Some([database, name]) => ObjectName { database: Some(unquoted(database)), name: unquoted(name) },
        None => ObjectName { database: None, name: unquoted(text) },
    }
}

/// What a statistic is on: a list of columns, PARTITION, or an expression.
pub(crate) fn subject(text: &str) -> Subject {
    let parts = split_outside(text, ',').map(str::trim).collect_vec();
    match parts[..] {
        [only] if is_partition(only) => Subject::Partition,
        _ if parts.iter().all(|part| is_column(part)) => Subject::Columns(parts.into_iter().map(unquoted).collect()),
        _ => Subject::Expression(without_alias(text).trim().into()),
    }
}

fn is_partition(text: &str) -> bool {
    text.eq_ignore_ascii_case("partition")
}

/// Whether a text is a column's name. Exports print one that has blanks without quotes.
fn is_column(text: &str) -> bool {
    if let Some(inner) = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        // `"a" || "b"` also starts and ends with a quote.
        return !inner.replace("\"\"", "").contains('"');
    }
    let is_expression = text.contains(|c| "()+-*/|'\"".contains(c)) || text.to_uppercase().contains(" MOD ");
    !is_expression && !is_partition(text)
}

fn without_alias(expression: &str) -> &str {
    match expression.to_ascii_uppercase().rfind(" AS ") {
        // The AS of `CAST(a AS DATE)` starts no alias.
        Some(at) if !expression[at..].contains(')') => &expression[..at],
        _ => expression,
    }
}

/// The columns of a dictionary view that name each row's table.
pub(crate) struct TableNames {
    database: Option<usize>,
    table: usize,
}

impl TableNames {
    pub fn of(header: &Header) -> Result<Self, Fault> {
        Ok(Self { database: header.find("DatabaseName"), table: header.require("TableName")? })
    }

    pub fn read(&self, row: Row) -> Result<ObjectName, Fault> {
        let table = row.cell(self.table).required_text()?;
        Ok(match row.cell(self.database).text() {
            Some(database) => ObjectName { database: Some(unquoted(database)), name: unquoted(table) },
            None => object(table),
        })
    }
}
