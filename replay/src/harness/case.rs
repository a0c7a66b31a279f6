//! One test case: a statement, the tables that it reads and their rows.

use std::fmt;

use itertools::Itertools;
use proptest::array::uniform4;
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use rustc_hash::FxHashSet;
use spoolcast_algebra::{Query, Value};
use spoolcast_catalog::{Catalog, System, Table, TableColumn, TransactionMode};
use spoolcast_rules::{Rule, pattern};

use crate::harness::instances::{TellingValues, instance};
use crate::harness::tables::{COLUMNS, COLUMNS_OF_EVERY_TABLE, PARENT, REFERENCES, TableDesigner, has_all};
use crate::harness::template::{Choices, Expander, list_columns};
use crate::oracle::answer::Row;
use crate::oracle::database::{Database, all_positions, key};
use crate::oracle::scramble::scramble;

const TABLES: [&str; 4] = ["t1", "t2", "t3", "t4"];

/// The choices of each value in each row of each table.
pub type RowChoices = [Vec<[u8; COLUMNS.len()]>; TABLES.len()];

/// The choices behind one statement, or behind the tables' designs. With so many, few decisions share one.
const POOL_SIZE: usize = 256;
/// Enough for duplicates and for rows without a match, and few enough to read in a counterexample.
const MOST_ROWS: usize = 9;
const MOST_SETS_OF_ROWS: usize = 5;

/// How many values a choice can have.
const CHOICES: usize = 256;
/// In a nullable column the top fifth of the choices is NULL.
const CHOICES_BELOW_NULL: usize = 205;

/// The choices that a case is made from. proptest draws and shrinks them.
#[derive(Clone, Debug)]
pub struct Draw {
    statement: Vec<u8>,
    design: Vec<u8>,
    /// Several sets of rows for the tables, since trying one more costs less than a new statement does.
    pub data: Vec<RowChoices>,
    /// Varies which decisions share a choice.
    salt: u64,
    /// Picks among the alternatives of a plan space.
    pub plan: u64,
}

/// What a case's statement is made from.
#[derive(Clone, Copy)]
pub enum Source {
    /// Each of its expansions is a valid statement.
    Template(&'static str),
    /// Only some of its instances are.
    Pattern(&'static pattern::Case),
}

impl Source {
    /// Those that lead to where a rule fires.
    pub fn of(rule: Rule) -> Vec<Self> {
        let cases = rule.pattern().into_iter().flat_map(|pattern| &pattern.cases);
        cases.map(Self::Pattern).chain(rule.shapes.iter().copied().map(Self::Template)).collect()
    }
}

impl Draw {
    /// The one of some sources that its statement is made from.
    pub fn pick(&self, sources: &[Source]) -> Source {
        *Choices { pool: &self.statement, place: self.salt }.pick(sources)
    }

    pub fn strategy() -> impl Strategy<Value = Self> {
        let pool = || vec(any::<u8>(), POOL_SIZE);
        let rows_of_tables = uniform4(vec(any::<[u8; COLUMNS.len()]>(), 0..=MOST_ROWS));
        (pool(), pool(), vec(rows_of_tables, 1..=MOST_SETS_OF_ROWS), any::<u64>().no_shrink(), any::<u64>())
            .prop_map(|(statement, design, data, salt, plan)| Self { statement, design, data, salt, plan })
    }
}

/// A statement with its tables.
#[derive(Clone, Debug)]
pub struct Case {
    pub ddl: String,
    pub sql: String,
    pub catalog: Catalog,
    pub database: Database,
    pub query: Query,
    /// Values that its columns have besides the usual ones.
    telling_values: TellingValues,
}

impl Case {
    /// The case, without rows, that `draw` gives for a source at some attempt; an error if that is no valid statement.
    pub fn new(draw: &Draw, source: Source, attempt: u64) -> Result<Self, String> {
        let salt = draw.salt.wrapping_add(scramble(attempt));
        let mut expander = Expander { choices: Choices { pool: &draw.statement, place: !salt }, names: 0 };
        let (sql, telling_values) = match source {
            Source::Template(template) => (expander.expand(template)?, TellingValues::default()),
            Source::Pattern(case) => (instance(&mut expander, case)?, TellingValues::of(case)),
        };
        let view = if sql.contains("v1") { expander.expand("CREATE VIEW v1 AS $view;\n")? } else { String::new() };
        let words: FxHashSet<&str> =
            [&sql, &view].iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric())).collect();
        let is_present = |name: &&str| COLUMNS_OF_EVERY_TABLE.contains(name) || words.contains(name);
        let columns = COLUMNS.iter().map(|column| column.name).filter(is_present).collect_vec();

        // The system and each table draw apart, so that leaving one table out changes no other.
        let choices_for = |part: u64| Choices { pool: &draw.design, place: salt ^ part };
        let mut choices = choices_for(0);
        let mode = *choices.pick(&[TransactionMode::Teradata, TransactionMode::Teradata, TransactionMode::Ansi]);
        let amps = *choices.pick(&[2, 3, 1, 4, 7, 64]);
        let reference = *choices.pick(&REFERENCES);
        let mut ddl = String::new();
        for (name, part) in TABLES.into_iter().zip(1..) {
            let may_be_referred_to = name == PARENT && has_all(&columns, reference.child);
            if words.contains(name) || may_be_referred_to {
                ddl += &TableDesigner { name, columns: &columns, choices: choices_for(part) }.ddl(reference);
            }
        }
        ddl = ddl.replace("VARCHAR(3)", &format!("VARCHAR({})", telling_values.longest().max(3)));
        ddl += &list_columns(&view, &columns);
        let sql = list_columns(&sql, &columns);

        let mut catalog = Catalog::new(System { mode, amps, ..System::default() });
        spoolcast_sql::run(&mut catalog, &ddl).map_err(|error| format!("{error}, in\n{ddl}"))?;
        let query = spoolcast_sql::query(&catalog, &sql).map_err(|error| format!("{error}, in\n{ddl}{sql}"))?;
        Ok(Self { ddl, sql, catalog, database: Database::default(), query, telling_values })
    }

    /// Gives the tables their rows.
    pub fn fill(&mut self, data: &RowChoices) -> Result<(), String> {
        let Self { catalog, database, telling_values, .. } = self;
        for (id, table) in catalog.tables() {
            let Some(at) = TABLES.iter().position(|name| table.name.name.is(name)) else { continue };
            let row =
                |choices| table.columns.iter().map(|column| chosen_value(choices, column, telling_values)).collect();
            let mut rows = data[at].iter().map(row).collect();
            obey_foreign_keys(catalog, database, table, &mut rows);
            database.put(catalog, id, without_duplicates(table, rows)).map_err(|error| error.to_string())?;
        }
        Ok(())
    }
}

/// The value that a row's choices give one of its columns.
fn chosen_value(choices: &[u8; COLUMNS.len()], column: &TableColumn, telling: &TellingValues) -> Value {
    let Some(at) = COLUMNS.iter().position(|known| column.name.is(known.name)) else { return Value::Null };
    let choice = usize::from(choices[at]);
    // The column `e` holds numbers as text, for casts that must not fail.
    if !column.name.is("e")
        && let Some(value) = telling.chosen(choice, column.ty)
    {
        return value;
    }
    let values = COLUMNS[at].values;
    let spread_over = if column.nullable { CHOICES_BELOW_NULL } else { CHOICES };
    match values.get(choice * values.len() / spread_over) {
        Some(text) => Value::text(text).cast(column.ty).unwrap_or(Value::Null),
        None => Value::Null,
    }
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

/// Those of `rows` that the table's keys allow, and its being a SET table.
fn without_duplicates(table: &Table, mut rows: Vec<Row>) -> Vec<Row> {
    let all = all_positions(table);
    let whole_row = if table.multiset { None } else { Some(&all[..]) };
    for positions in table.keys().chain(whole_row) {
        rows = rows.into_iter().unique_by(|row| key(table, positions, row)).collect();
    }
    rows
}

/// A script that sets the case up and runs it.
impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mode = if self.catalog.system.mode == TransactionMode::Ansi { "ansi" } else { "teradata" };
        write!(f, "-- mode={mode} amps={}\n{}", self.catalog.system.amps, self.ddl)?;
        for (id, table) in self.catalog.tables() {
            for row in self.database.rows(id) {
                writeln!(f, "INSERT INTO {} VALUES ({});", table.name, row.iter().format(", "))?;
            }
        }
        write!(f, "{};", self.sql.trim_end())
    }
}
