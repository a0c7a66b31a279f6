//! One test case: a statement, the tables that it reads and their rows.

use std::fmt;

use itertools::Itertools;
use proptest::collection::vec;
use proptest::prelude::{Strategy, any};
use rustc_hash::FxHashSet;
use spoolcast_algebra::Query;
use spoolcast_catalog::{Catalog, System, TransactionMode};
use spoolcast_rules::{Rule, pattern};

use crate::harness::instances::instance;
use crate::harness::rows::RowsDraw;
use crate::harness::tables::{
    COLUMNS, COLUMNS_OF_EVERY_TABLE, PARENT, REFERENCES, TABLES, TableDesigner, Width, has_all,
};
use crate::harness::template::{Choices, Expander, list_columns};
use crate::oracle::database::Database;
use crate::oracle::scramble::scramble;

/// The choices behind one statement, or behind the tables' designs. With so many, few decisions share one.
const POOL_SIZE: usize = 256;
const MOST_SETS_OF_ROWS: usize = 5;

/// The choices that a case is made from. proptest draws and shrinks them.
#[derive(Clone, Debug)]
pub struct Draw {
    statement: Vec<u8>,
    design: Vec<u8>,
    /// Several sets of rows for the tables, since trying one more costs less than a new statement does.
    pub data: Vec<RowsDraw>,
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
        (pool(), pool(), vec(RowsDraw::strategy(), 1..=MOST_SETS_OF_ROWS), any::<u64>().no_shrink(), any::<u64>())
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
}

impl Case {
    /// The case, without rows, that `draw` gives for a source at some attempt; an error if that is no valid statement.
    pub fn new(draw: &Draw, source: Source, attempt: u64) -> Result<Self, String> {
        let salt = draw.salt.wrapping_add(scramble(attempt));
        let mut expander = Expander { choices: Choices { pool: &draw.statement, place: !salt }, names: 0 };
        let sql = match source {
            Source::Template(template) => expander.expand(template)?,
            Source::Pattern(case) => instance(&mut expander, case)?,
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
        let width = *choices.pick(&[Width::Narrow, Width::Wide]);
        let mut ddl = String::new();
        for (name, part) in TABLES.into_iter().zip(1..) {
            let may_be_referred_to = name == PARENT && has_all(&columns, reference.child);
            if words.contains(name) || may_be_referred_to {
                ddl += &TableDesigner { name, columns: &columns, width, choices: choices_for(part) }.ddl(reference);
            }
        }
        ddl += &list_columns(&view, &columns);
        let sql = list_columns(&sql, &columns);

        let mut catalog = Catalog::new(System { mode, amps, incremental_planning_rows: 0.0, ..System::default() });
        spoolcast_sql::run(&mut catalog, &ddl).map_err(|error| format!("{error}, in\n{ddl}"))?;
        let query = spoolcast_sql::query(&catalog, &sql).map_err(|error| format!("{error}, in\n{ddl}{sql}"))?;
        Ok(Self { ddl, sql, catalog, database: Database::default(), query })
    }

    /// Gives the tables their rows.
    pub fn fill(&mut self, rows: &RowsDraw) -> Result<(), String> {
        self.database = rows.database(&self.catalog, &self.query).map_err(|error| error.to_string())?;
        Ok(())
    }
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
