//! Rows that tell two statements apart, as SQL and as JSON.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::civil::Date;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};
use spoolcast_algebra::{DataType, Name, ObjectName, Value};
use spoolcast_catalog::Catalog;

use crate::oracle::answer::Answer;
use crate::oracle::error::Error;
use crate::verify::refute::compare::Difference;
use crate::verify::refute::constraints::Tables;

/// Rows that obey their tables' constraints, and what each statement gives on them.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// How the outcomes differ.
    pub difference: Difference,
    /// Those that have rows, parents before their children.
    pub tables: Vec<TableRows>,
    /// The day that CURRENT_DATE was, if either statement reads it.
    pub today: Option<Date>,
    /// The values that their parameters had.
    pub parameters: BTreeMap<Name, Value>,
    /// The old statement's result or, if it changes a table, the rows that it leaves there.
    pub old: Result<Answer, Error>,
    /// The same of the new one.
    pub new: Result<Answer, Error>,
}

/// The rows of one table.
#[derive(Clone, Debug)]
pub struct TableRows {
    /// The table's.
    pub name: ObjectName,
    /// With all its columns.
    pub contents: Answer,
}

impl TableRows {
    /// In an order in which they can be inserted.
    pub(super) fn of(catalog: &Catalog, mut tables: Tables) -> Vec<Self> {
        let mut ordered = Vec::new();
        while let Some(&first) = tables.keys().next() {
            let waits = |id| {
                let mut parents = catalog.table(id).foreign_keys.iter().flat_map(|key| catalog.find_table(&key.parent));
                parents.any(|parent| parent != id && tables.contains_key(&parent))
            };
            let id = tables.keys().copied().find(|&id| !waits(id)).unwrap_or(first);
            let table = catalog.table(id);
            let columns = table.columns.iter().map(|column| (column.name.clone(), column.ty)).collect();
            let mut rows = tables.remove(&id).unwrap_or_default();
            // A row that refers to its own table was made before its parent.
            if table.foreign_keys.iter().any(|key| catalog.find_table(&key.parent).ok() == Some(id)) {
                rows.reverse();
            }
            ordered.push(Self { name: table.name.clone(), contents: Answer { columns, rows, changed: 0 } });
        }
        ordered
    }
}

impl Counterexample {
    /// An INSERT for each row. Of a wide table, the columns that are NULL throughout are left out.
    pub fn inserts(&self) -> Vec<String> {
        const WIDE: usize = 6;
        let mut inserts = Vec::new();
        for TableRows { name, contents: Answer { columns, rows, .. } } in &self.tables {
            let is_shown = |&at: &usize| columns.len() <= WIDE || at == 0 || rows.iter().any(|row| !row[at].is_null());
            let shown = (0..columns.len()).filter(is_shown).collect_vec();
            let names = shown.iter().map(|&at| spoolcast_sql::name(&columns[at].0)).join(", ");
            for row in rows {
                let values = shown.iter().map(|&at| unpadded(&row[at], columns[at].1)).join(", ");
                inserts.push(format!("INSERT INTO {} ({names}) VALUES ({values});", spoolcast_sql::object_name(name)));
            }
        }
        inserts
    }
}

/// A value without the blanks that its type would give it again.
fn unpadded(value: &Value, ty: DataType) -> Value {
    match value {
        Value::Text(text) if !ty.is_varying() => Value::text(text.trim_end_matches(' ')),
        _ => value.clone(),
    }
}

/// `{difference, tables: {NAME: {columns, rows}}, inserts, today, parameters, old, new}`
impl Serialize for Counterexample {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Counterexample", 7)?;
        fields.serialize_field("difference", &self.difference)?;
        fields.serialize_field("tables", &ByName(&self.tables))?;
        fields.serialize_field("inserts", &self.inserts())?;
        fields.serialize_field("today", &self.today)?;
        let literals: BTreeMap<_, _> = self.parameters.iter().map(|(name, value)| (name, value.to_string())).collect();
        fields.serialize_field("parameters", &literals)?;
        for (name, outcome) in [("old", &self.old), ("new", &self.new)] {
            fields.serialize_field(name, &outcome.as_ref().map_or_else(Listing::failed, Listing::of))?;
        }
        fields.end()
    }
}

struct ByName<'a>(&'a [TableRows]);

impl Serialize for ByName<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|table| (table.name.to_string(), Listing::of(&table.contents))))
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Listing {
    Rows { columns: Vec<Name>, rows: Vec<Vec<Cell>> },
    Failed { error: String },
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell {
    Null,
    Integer(i64),
    Float(f64),
    Text(String),
}

impl Listing {
    fn of(Answer { columns, rows, .. }: &Answer) -> Self {
        let cell = |(value, (_, ty)): (&Value, &(Name, DataType))| match unpadded(value, *ty) {
            Value::Null => Cell::Null,
            Value::Integer(integer) => Cell::Integer(integer),
            Value::Float(float) => Cell::Float(float.0),
            // A longer decimal is a text, so that a reader loses none of its digits.
            Value::Decimal(decimal) if u32::from(decimal.precision()) <= f64::DIGITS => Cell::Float(decimal.to_f64()),
            span @ (Value::Months(_) | Value::Microseconds(_)) => Cell::Text(span.to_string()),
            other => Cell::Text(format!("{other:#}")),
        };
        let rows = rows.iter().map(|row| row.iter().zip(columns).map(cell).collect()).collect();
        Self::Rows { columns: columns.iter().map(|(name, _)| name.clone()).collect(), rows }
    }

    fn failed(error: &Error) -> Self {
        Self::Failed { error: error.to_string() }
    }
}
