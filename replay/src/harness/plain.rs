//! A case's text on a plain SQLite: a second opinion on what the binder and the oracle make of it.

use itertools::Itertools;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use spoolcast_algebra::{Action, Op, Scalar, Value};

use crate::harness::case::Case;
use crate::oracle::answer::Row;

impl Case {
    /// Whether the statement is a SELECT that SQLite reads, over integers, which it treats as Teradata does.
    pub fn is_portable(&self) -> bool {
        let mut columns = self.catalog.tables().flat_map(|(_, table)| &table.columns);
        // SQLite has no DECIMAL, and keeps the type of each value where Teradata gives an expression one.
        let makes_fraction = |scalar: &Scalar| {
            matches!(scalar.op, Op::Literal(_) | Op::Cast { .. }) && scalar.ty.is_numeric() && !scalar.ty.is_integer()
        };
        matches!(self.query.action, Action::Select { .. })
            && columns.all(|column| column.ty.is_integer())
            && !self.query.symbols.scalars().any(|scalar| makes_fraction(scalar) || scalar.ty.text().is_some())
            && !self.sql.contains('\'')
            && self.on_plain_sqlite().is_ok()
    }

    pub fn on_plain_sqlite(&self) -> rusqlite::Result<Vec<Row>> {
        let connection = Connection::open_in_memory()?;
        for (id, table) in self.catalog.tables() {
            let columns = table.columns.iter().map(|column| &column.name).format(", ");
            connection.execute_batch(&format!("CREATE TABLE {} ({columns})", table.name))?;
            for row in self.database.rows(id) {
                connection.execute_batch(&format!(
                    "INSERT INTO {} VALUES ({})",
                    table.name,
                    row.iter().format(", ")
                ))?;
            }
        }
        connection.execute_batch(self.ddl.find("CREATE VIEW").map_or("", |at| &self.ddl[at..]))?;
        let mut statement = connection.prepare(&self.sql)?;
        let width = statement.column_count();
        let value = |value: ValueRef| match value {
            ValueRef::Integer(integer) => Value::Integer(integer),
            ValueRef::Real(float) => Value::float(float),
            _ => Value::Null,
        };
        statement.raw_query().mapped(|row| (0..width).map(|at| row.get_ref(at).map(value)).collect()).collect()
    }
}
