//! The oracle, replay and the soundness harness, through their public interface.

mod oracle;
mod patterns;
mod soundness;
mod steps;
mod types;
mod verify;

use spoolcast_catalog::Catalog;
use spoolcast_replay::{Answer, Database, Error};

/// Tables with rows, set up by SQL.
#[derive(Clone)]
struct Fixture {
    catalog: Catalog,
    database: Database,
}

impl Fixture {
    fn new(ddl: &str, rows: &[(&str, &str)]) -> Self {
        let mut fixture = Self { catalog: spoolcast_sql::catalog(ddl).unwrap(), database: Database::default() };
        for (table, rows) in rows {
            for row in rows.split(';') {
                fixture.run(&format!("INSERT INTO {table} VALUES ({row})")).unwrap();
            }
        }
        fixture
    }

    fn run(&mut self, sql: &str) -> Result<Answer, Error> {
        self.database.run(&self.catalog, &spoolcast_sql::query(&self.catalog, sql).unwrap())
    }

    /// A statement's rows on one line, or its error.
    fn show(&mut self, sql: &str) -> String {
        self.run(sql).map_or_else(|error| error.to_string(), |answer| answer.to_string().replace('\n', " "))
    }
}
