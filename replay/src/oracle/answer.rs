//! The rows that a statement returns, and when two such results are the same.

use std::fmt;

use itertools::Itertools;
use spoolcast_algebra::{DataType, Name, Value};

/// The values of one row.
pub type Row = Vec<Value>;

/// What a statement returns. One that changes a table returns no columns and no rows.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    /// The name and type of each column.
    pub columns: Vec<(Name, DataType)>,
    /// In the order of its ORDER BY, if it has one.
    pub rows: Vec<Row>,
    /// The rows inserted, updated or deleted.
    pub changed: usize,
}

/// The value that stands for all which Teradata takes for the same in a column of type `ty`.
pub(crate) fn canonical(value: &Value, ty: DataType) -> Value {
    value.canonical(ty.collation(ty))
}

/// When two texts in a result are the same.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextEquality {
    /// As their column compares them.
    Collated,
    /// Only with the same case and trailing blanks.
    Spelled,
}

impl Answer {
    /// Whether both have the same bag of rows, with texts compared as their columns compare them.
    pub fn same_rows(&self, other: &Self) -> bool {
        self.bag(TextEquality::Collated) == other.bag(TextEquality::Collated)
    }

    /// The rows in a form that compares as a bag.
    pub(crate) fn bag(&self, texts: TextEquality) -> Vec<Row> {
        self.cells(texts).into_iter().sorted().collect()
    }

    /// The rows in their order, in a form that compares.
    pub(crate) fn cells(&self, texts: TextEquality) -> Vec<Row> {
        let cell = |(value, &(_, ty)): (&Value, &(Name, DataType))| match value {
            // The last digits of a sum depend on the order of its terms. Adding zero takes the sign off -0.
            Value::Float(float) => Value::text(format!("{:.9e}", float.0 + 0.0)),
            Value::Text(_) if texts == TextEquality::Spelled => value.clone(),
            _ => canonical(value, ty),
        };
        self.rows.iter().map(|row| row.iter().zip(&self.columns).map(cell).collect()).collect()
    }
}

/// The rows as SQL literals, one to a line.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.rows.is_empty() {
            return f.write_str("no rows");
        }
        write!(f, "({})", self.rows.iter().map(|row| row.iter().format(", ")).format(")\n("))
    }
}
