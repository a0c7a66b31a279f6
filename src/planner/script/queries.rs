//! The queries of a statement, and an answer for each.

use std::time::Duration;

use serde::Serialize;
use spoolcast_algebra::Query;
use spoolcast_catalog::Catalog;
use spoolcast_model::Plan;

use super::{Statement, is_costed};
use crate::input::{Error, Result};
use crate::planner::planning::{Planned, Planner};

/// One query of a script's statement. A macro has several, and CREATE TABLE AS has its INSERT.
#[derive(Clone)]
pub struct ScriptQuery<'a> {
    /// The statement that it is part of.
    pub statement: &'a Statement,
    /// The catalog that the query refers to.
    pub catalog: &'a Catalog,
    /// Its place among the statement's queries, from 0.
    pub part: usize,
    /// Private, since a plan that the statement keeps would not be that of an edited query.
    pub(crate) query: Query,
    /// The time that the statement took to tokenize, parse and bind.
    reading_time: Duration,
}

/// What a command says of a query, or of a statement that has none: one of the `statements` of its JSON.
#[derive(Serialize)]
pub struct Answered<'a, A> {
    /// The statement.
    #[serde(skip)]
    pub statement: &'a Statement,
    file: &'a str,
    line: usize,
    /// What became of it.
    pub status: StatementStatus,
    /// Why it could not be read, or has no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Error>,
    /// What was assumed, or is not planned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// Its fields join these in JSON.
    #[serde(flatten)]
    pub answer: Option<A>,
}

/// What became of a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StatementStatus {
    /// It is a query or DML.
    Planned,
    /// It is DDL or statistics, and has changed the catalog.
    Applied,
    /// It has no plan, and no effect on one.
    Skipped,
    /// It could not be read or answered.
    Error,
}

/// Manual, pp. 33 and 400.
const SEVERAL_IN_ONE_REQUEST: &str = "each statement is priced alone: Teradata may share steps between those of one request, and run its INSERTs in parallel";

impl ScriptQuery<'_> {
    /// The query, as it was bound.
    pub fn query(&self) -> &Query {
        &self.query
    }
}

impl Statement {
    /// Its queries: none for most DDL.
    pub fn queries(&self) -> Result<impl Iterator<Item = ScriptQuery<'_>>> {
        let (reading, reading_time) = self.read_timed();
        Ok(self.as_parts(reading?.queries, reading_time))
    }

    /// An entry with `answer` for each of its queries, or a single one without if it has none or is faulty.
    ///
    /// ```
    /// use spoolcast::{Detail, Inputs, Planner};
    ///
    /// let statement = Inputs::default().with_text("one.sql", "SELECT 1;").script()?.next().unwrap();
    /// let entries = statement.answer(|query| Planner::default().explain(query, Detail::default()));
    /// assert_eq!(serde_json::json!(entries)[0]["plan"]["rows"], 1.0);
    /// # Ok::<(), spoolcast::Error>(())
    /// ```
    pub fn answer<A>(&self, mut answer: impl FnMut(ScriptQuery) -> Result<A>) -> Vec<Answered<'_, A>> {
        let (reading, reading_time) = self.read_timed();
        let mut reading = match reading {
            Ok(reading) => reading,
            Err(error) => return vec![self.failed(error, Vec::new())],
        };
        if reading.queries.len() > 1 {
            reading.notes.push(SEVERAL_IN_ONE_REQUEST.into());
        }
        if reading.queries.is_empty() {
            let status = if reading.is_skipped() { StatementStatus::Skipped } else { StatementStatus::Applied };
            return vec![self.entry(status, reading.notes)];
        }
        let of_query = |query: ScriptQuery| {
            let status = if is_costed(&query.query) { StatementStatus::Planned } else { StatementStatus::Applied };
            match answer(query) {
                Ok(answer) => Answered { answer: Some(answer), ..self.entry(status, reading.notes.clone()) },
                Err(error) => self.failed(error, reading.notes.clone()),
            }
        };
        self.as_parts(reading.queries, reading_time).map(of_query).collect()
    }

    fn as_parts(&self, queries: Vec<Query>, reading_time: Duration) -> impl Iterator<Item = ScriptQuery<'_>> {
        let catalog = self.catalog_of_queries();
        let numbered = queries.into_iter().enumerate();
        numbered.map(move |(part, query)| ScriptQuery { statement: self, catalog, part, query, reading_time })
    }

    fn entry<A>(&self, status: StatementStatus, notes: Vec<String>) -> Answered<'_, A> {
        Answered { statement: self, file: self.file(), line: self.line, status, error: None, notes, answer: None }
    }

    fn failed<A>(&self, error: Error, notes: Vec<String>) -> Answered<'_, A> {
        Answered { error: Some(self.locate(error)), ..self.entry(StatementStatus::Error, notes) }
    }
}

impl Planner {
    /// Plans a query of a script. The script has planned DML already, to learn the rows that it leaves, and the default
    /// planner takes that plan. The plan's `seconds` include reading the statement.
    pub fn plan_query(&self, query: ScriptQuery) -> Result<Planned> {
        let mut planned = match query.statement.kept_plan(self, query.part) {
            Some(planned) => planned,
            None => self.plan(query.catalog, query.query)?,
        };
        planned.seconds += query.reading_time.as_secs_f64();
        Ok(planned)
    }

    /// The plan of each query of a statement: none for most DDL, several for a macro.
    pub fn plans_of(&self, statement: &Statement) -> Result<Vec<Plan>> {
        statement.queries()?.map(|query| Ok(self.plan_query(query)?.plan())).collect()
    }
}

#[cfg(test)]
mod tests {
    use spoolcast_rules::Selection;

    use super::*;
    use crate::input::Inputs;
    use crate::planner::{Detail, PlannerOptions, RewriteOptions, Script, count_searches};

    const DML: [&str; 4] = [
        "INSERT INTO archive SELECT * FROM sale WHERE shop = 3;",
        "DELETE FROM sale WHERE shop = 3;",
        "MERGE INTO archive USING sale s ON archive.id = s.id WHEN NOT MATCHED THEN INSERT (s.id, s.shop);",
        "CREATE TABLE shops AS (SELECT DISTINCT shop FROM sale) WITH DATA;",
    ];

    fn script(text: &str) -> Script {
        let tables = "CREATE TABLE sale (id INTEGER, shop INTEGER); CREATE TABLE archive (id INTEGER, shop INTEGER);
            CREATE MACRO twice AS (INSERT INTO archive SELECT * FROM sale; INSERT INTO sale SELECT * FROM archive;);";
        let statistics = "TableName,ColumnName,RowCount\nsale,,80000\narchive,,500\n";
        let catalog = Inputs::default().with_text("a.sql", tables).with_text("b.csv", statistics).catalog().unwrap();
        Script::new(catalog, Inputs::default().with_text("job.sql", text)).unwrap()
    }

    /// Checks each plan against one that is made anew, and returns the searches that it took to explain the script.
    fn searches_to_explain(planner: &Planner, text: &str) -> usize {
        let mut total = 0;
        let (statements, searches) = count_searches(|| script(text).collect::<Vec<_>>());
        total += searches;
        for query in statements.iter().flat_map(|statement| statement.queries().unwrap()) {
            let anew = planner.plan(query.catalog, query.query.clone()).unwrap();
            let anew = planner.describe(anew, Detail::default()).unwrap();
            let (explained, searches) = count_searches(|| planner.explain(query, Detail::default()).unwrap());
            assert_eq!(explained.plan, anew.plan, "{text}");
            total += searches;
        }
        total
    }

    #[test]
    fn dml_is_planned_once() {
        let planner = PlannerOptions::default().planner(Selection::Teradata).unwrap();
        for text in DML {
            assert_eq!(searches_to_explain(&planner, text), 1, "{text}");
        }
    }

    #[test]
    fn a_kept_plan_is_not_given_for_other_rules_or_other_rows() {
        assert_eq!(searches_to_explain(&Planner::new(Selection::All), DML[0]), 2);
        // The second INSERT reads the table that the first has filled.
        assert_eq!(searches_to_explain(&Planner::default(), "EXEC twice;"), 3);
    }

    #[test]
    fn optimizing_dml_takes_no_more_searches_than_optimizing_it_alone() {
        let planner = Planner::new(Selection::All);
        let catalog = script("").finish().unwrap();
        let (_, alone) = count_searches(|| planner.optimize_text(&catalog, DML[0]).unwrap());
        let (_, in_script) = count_searches(|| {
            let statement = script(DML[0]).next().unwrap();
            planner.rewrite(statement.queries().unwrap().next().unwrap(), &RewriteOptions::default()).unwrap()
        });
        assert_eq!(in_script, alone);
    }
}
