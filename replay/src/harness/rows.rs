//! The rows of a case's tables: mostly a few values that make rows match, and some that tell statements apart.

use itertools::Itertools;
use proptest::array::uniform4;
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use rustc_hash::FxHashMap;
use spoolcast_algebra::{DataType, Op, Query, Rel, Size, TableId, Value};
use spoolcast_catalog::{Catalog, Table, TableColumn};

use crate::harness::tables::{COLUMNS, TABLES};
use crate::oracle::answer::Row;
use crate::oracle::database::{Database, key, without_duplicates};
use crate::oracle::error::Error;
use crate::oracle::partition::value_in;
use crate::oracle::scramble::scramble;
use crate::values::{around, extremes, plain, respellings};

/// Enough for duplicates and for rows without a match, and few enough to read in a counterexample.
const MOST_ROWS: usize = 9;
/// A table grows past a TOP only while the product of the statement's tables stays below this.
const LARGEST_PRODUCT: usize = 50_000;

/// How many values a choice can have.
const CHOICES: usize = 256;
/// In a nullable column the top fifth of the choices is NULL.
const CHOICES_BELOW_NULL: usize = 205;
/// One value in so many is a telling one, in a set of rows that has those.
const TELLING_RARITY: usize = 3;
/// Signs and remainders go wrong around these, whatever the statement's literals are.
const SMALL_LITERALS: [Value; 2] = [Value::Integer(0), Value::Integer(2)];

/// The choice of each value in a row.
type RowChoices = [u8; COLUMNS.len()];

/// Which values a set of rows has besides its columns' usual ones. They are kept apart, since rows of telling values
/// seldom match, and extreme ones often make the statement itself fail.
#[derive(Clone, Copy, Debug)]
enum Telling {
    None,
    AroundLiterals,
    Extremes,
}

/// The choices behind one set of rows for the tables.
#[derive(Clone, Debug)]
pub struct RowsDraw {
    tables: [Vec<RowChoices>; TABLES.len()],
    telling: Telling,
    /// How far past a large TOP its table grows, in 256ths of the TOP. Some rows may be filtered out below it.
    surplus: u8,
}

impl RowsDraw {
    pub fn strategy() -> impl Strategy<Value = Self> {
        use Telling::{AroundLiterals, Extremes, None};
        let telling = proptest::sample::select(&[None, None, AroundLiterals, AroundLiterals, Extremes][..]);
        (uniform4(vec(any::<RowChoices>(), 0..=MOST_ROWS)), telling, any::<u8>())
            .prop_map(|(tables, telling, surplus)| Self { tables, telling, surplus })
    }

    /// The rows that it gives the tables of a statement.
    pub fn database(&self, catalog: &Catalog, query: &Query) -> Result<Database, Error> {
        let mut database = Database::default();
        let mut telling_values = FxHashMap::default();
        for (id, table) in catalog.tables() {
            let Some(at) = TABLES.iter().position(|name| table.name.name.is(name)) else { continue };
            let drawn = &self.tables[at];
            let mut rows = vec![Row::new(); drawn.len().max(self.rows_past_top(query, id))];
            for column in &table.columns {
                let telling = telling_values.entry(column.ty).or_insert_with(|| self.telling.values(query, column.ty));
                let values = column_values(column, drawn, telling);
                rows.iter_mut().zip(values).for_each(|(row, value)| row.push(value));
            }
            obey_foreign_keys(catalog, &database, table, &mut rows);
            rows.retain(|row| passes_checks(table, row));
            database.put(catalog, id, without_duplicates(table, rows))?;
        }
        Ok(database)
    }

    /// The rows that a table needs, if it is the first below a TOP that the drawn rows would never pass.
    fn rows_past_top(&self, query: &Query, table: TableId) -> usize {
        let large_top = query.rels.0.iter().find_map(|rel| match rel {
            Rel::Top { top, .. } if let Size::Rows(count) = top.size => {
                (count >= MOST_ROWS as u64).then_some((rel, count.min(LARGEST_PRODUCT as u64) as usize))
            }
            _ => None,
        });
        let Some((top, count)) = large_top else { return 0 };
        let rows = count + 1 + count * usize::from(self.surplus) / CHOICES;
        let sizes = query.symbols.sources().iter().map(|source| if source.table == table { rows } else { MOST_ROWS });
        let is_affordable = sizes.fold(1, usize::saturating_mul) <= LARGEST_PRODUCT;
        if is_affordable && first_table(query, top) == Some(table) { rows } else { 0 }
    }
}

fn first_table(query: &Query, rel: &Rel) -> Option<TableId> {
    match rel {
        &Rel::Scan(source) => Some(query.symbols[source].table),
        Rel::Shared(reader) => first_table(query, &query.rels[query.definitions[reader.definition.0 as usize].root]),
        _ => first_table(query, &query.rels[*rel.inputs().first()?]),
    }
}

impl Telling {
    fn values(self, query: &Query, ty: DataType) -> Vec<Value> {
        match self {
            Self::None => Vec::new(),
            Self::AroundLiterals => {
                let literals = query.symbols.scalars().filter_map(|scalar| match &scalar.op {
                    Op::Literal(literal) => Some(literal),
                    _ => None,
                });
                let near = literals.chain(&SMALL_LITERALS).flat_map(|literal| around(literal, ty)).collect_vec();
                let respelled = near.iter().filter_map(Value::as_str).flat_map(respellings);
                near.iter().cloned().chain(respelled.filter_map(|text| text.cast(ty).ok())).unique().collect()
            }
            Self::Extremes => extremes(ty),
        }
    }
}

/// A column's values in the drawn rows, and then in as many more as are wanted. Those differ in `k`, so that keys and
/// DISTINCT keep them.
fn column_values(column: &TableColumn, drawn: &[RowChoices], telling: &[Value]) -> impl Iterator<Item = Value> {
    let at = COLUMNS.iter().position(|known| column.name.is(known.name)).expect("the designer has only these");
    (0..).map(move |place| match drawn.get(place) {
        Some(choices) => chosen_value(choices[at], column, COLUMNS[at].values, telling),
        None if column.name.is("k") => plain(column.ty, place as u64).expect("it is an integer"),
        None => chosen_value(scramble((place * COLUMNS.len() + at) as u64) as u8, column, COLUMNS[at].values, telling),
    })
}

/// The least choice gives the first of the usual values.
fn chosen_value(choice: u8, column: &TableColumn, usual: &[&str], telling: &[Value]) -> Value {
    let choice = usize::from(choice);
    if !telling.is_empty() && choice % TELLING_RARITY == 1 {
        return telling[choice / TELLING_RARITY % telling.len()].clone();
    }
    let spread_over = if column.nullable { CHOICES_BELOW_NULL } else { CHOICES };
    match usual.get(choice * usual.len() / spread_over) {
        Some(text) => Value::text(text).cast(column.ty).unwrap_or(Value::Null),
        None => Value::Null,
    }
}

/// A CHECK refuses a row only if it is FALSE.
fn passes_checks(table: &Table, row: &Row) -> bool {
    let passes = |(symbols, condition): &(_, _)| {
        value_in(symbols, *condition, row).is_ok_and(|truth| truth.truth() != Some(false))
    };
    table.checks.condition.as_deref().is_none_or(passes)
}

/// Gives each row without a parent one of the parents in turn, or drops it if there are none.
fn obey_foreign_keys(catalog: &Catalog, database: &Database, table: &Table, rows: &mut Vec<Row>) {
    for reference in &table.foreign_keys {
        let Ok(parent_id) = catalog.find_table(&reference.parent) else { continue };
        let parent = catalog.table(parent_id);
        let parent_rows = database.rows(parent_id);
        let referenced =
            reference.parent_columns.iter().filter_map(|name| parent.position(name.as_str())).collect_vec();
        let mut new_parents = parent_rows.iter().filter(|row| referenced.iter().all(|&at| !row[at].is_null())).cycle();
        rows.retain_mut(|row| {
            let own = key(table, &reference.columns, row);
            if own.contains(&Value::Null) || parent_rows.iter().any(|other| key(parent, &referenced, other) == own) {
                return true;
            }
            let Some(new_parent) = new_parents.next() else { return false };
            for (&to, &from) in reference.columns.iter().zip(&referenced) {
                row[to] = new_parent[from].clone();
            }
            true
        });
    }
}
