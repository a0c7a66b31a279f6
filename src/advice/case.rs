//! One query under examination, and what the checks ask of it.

use std::cell::{Cell, OnceCell};

use itertools::Itertools;
use spoolcast_algebra::{PlanSpace, Query, ScalarId, SourceId, Symbols, Value};
use spoolcast_catalog::{Catalog, Statistics, Table};
use spoolcast_model::Plan;
use spoolcast_report::words;
use spoolcast_sql as sql;

use super::actuals::Actuals;
use super::finding::Fix;
use super::measured::Measured;
use super::plan_reading::spool_sources;
use super::query::{QueryGraph, column_list, edit};
use super::session::SessionPosition;
use crate::input::{RealPlan, Result};
use crate::planner::{Optimized, Planned, Planner, Statement, WrittenStatement, admit, is_of_modest_size};
use crate::whatif::Change;

/// The conditional fixes that are written for one statement.
const MOST_PROPOSALS: usize = 16;

/// What all the queries of a run are examined with.
pub(super) struct RunContext<'a> {
    /// Finds rewrites, with all the rules that were asked for.
    pub optimizer: &'a Planner,
    /// Plans with Teradata's own rules.
    pub teradata: &'a Planner,
    pub actuals: &'a Actuals,
    pub real_plans: &'a [RealPlan],
    pub spool_limit: Option<f64>,
    /// The catalog after the last statement.
    pub last_catalog: &'a Catalog,
}

pub(super) struct TuningCase<'a> {
    pub context: &'a RunContext<'a>,
    pub origin: QueryOrigin,
    pub catalog: &'a Catalog,
    pub graph: QueryGraph,
    /// As Teradata would choose it, and priced with the actuals.
    pub planned: Planned,
    /// The steps of `planned`.
    pub plan: Plan,
    pub measured: Measured,
    /// The optimizer's rewrite, if it has one.
    pub optimized: Option<Optimized>,
    /// Sentences on what the search for that rewrite left out, and on why a cheaper plan has no SQL.
    pub shortfalls: Vec<String>,
    /// The space that SQL for a part of the plan is printed from, once that is asked for.
    pub printable: OnceCell<Option<PlanSpace>>,
    /// The conditional fixes that may still be written. Each takes time by the statement's size.
    pub proposals_left: Cell<usize>,
    /// For each spool, the tables whose rows are in it.
    pub spool_sources: Vec<Vec<SourceId>>,
}

/// Where a query comes from, which is what it takes to plan it again.
#[derive(Clone)]
pub(super) struct QueryOrigin {
    pub statement: Statement,
    pub position: SessionPosition,
    /// Its place among the statement's queries.
    nth: usize,
    /// Knows the measured rows, if there are any.
    pub informed_planner: Option<Planner>,
}

impl QueryOrigin {
    /// The plan of the query on another catalog, unless it no longer runs there, as a MERGE on another primary index.
    pub fn plan_on(&self, planner: &Planner, catalog: &Catalog) -> Option<Planned> {
        let reading = sql::read(catalog, self.statement.text()).ok()?;
        let is_newly_refused = !reading.refusals.is_empty() && self.statement.read().ok()?.refusals.is_empty();
        if is_newly_refused {
            return None;
        }
        let query = reading.queries.into_iter().nth(self.nth)?;
        let planned = planner.plan(reading.catalog.as_ref().unwrap_or(catalog), query).ok()?;
        Some(self.priced(planned))
    }

    /// A plan that was chosen on estimates, at the cost that the measured rows give it.
    pub fn priced(&self, planned: Planned) -> Planned {
        let Some(informed) = &self.informed_planner else { return planned };
        informed.price(&planned, &planned.catalog).unwrap_or(planned)
    }
}

impl<'a> TuningCase<'a> {
    /// Plans the `nth` query of a statement as it is written, and looks for a rewrite.
    pub fn new(
        context: &'a RunContext,
        statement: &Statement,
        position: SessionPosition,
        nth: usize,
        catalog: &'a Catalog,
        query: Query,
    ) -> Result<Self> {
        let optimized = context.optimizer.optimize(catalog, &query, statement.text())?;
        let measured = Measured::of(context.actuals, statement, &optimized.as_written.plan());
        let informed_planner = measured.truth.clone().map(|truth| context.teradata.clone().with_estimator(truth));
        let origin = QueryOrigin { statement: statement.clone(), position, nth, informed_planner };
        let case = Self::of_plan(context, origin, catalog, query, optimized.as_written.clone());
        let cut_short = optimized.best.search().shortfall().map(|why| format!("The search was cut short: {why}."));
        let withheld =
            optimized.notes.iter().filter(|_| !optimized.is_rewritten()).map(|note| format!("Note: {note}."));
        let shortfalls = cut_short.into_iter().chain(withheld).collect();
        Ok(Self { measured, shortfalls, optimized: optimized.is_rewritten().then_some(optimized), ..case })
    }

    /// The optimizer's rewrite as a case of its own, to see which faults it still has.
    pub fn rewritten(&self) -> Option<Self> {
        let optimized = self.optimized.as_ref()?;
        let query = sql::read(&self.origin.statement.catalog, &optimized.sql).ok()?.queries.pop()?;
        let case = Self::of_plan(self.context, self.origin.clone(), self.catalog, query, optimized.best.clone());
        // Only its faults count, and not their cures.
        Some(Self { proposals_left: Cell::new(0), ..case })
    }

    fn of_plan(
        context: &'a RunContext,
        origin: QueryOrigin,
        catalog: &'a Catalog,
        query: Query,
        chosen: Planned,
    ) -> Self {
        let planned = origin.priced(chosen);
        Self {
            context,
            origin,
            catalog,
            graph: QueryGraph::new(query),
            plan: planned.plan(),
            spool_sources: spool_sources(&planned),
            planned,
            measured: Measured::default(),
            optimized: None,
            shortfalls: Vec::new(),
            printable: OnceCell::new(),
            proposals_left: Cell::new(MOST_PROPOSALS),
        }
    }

    /// Those of the query as it was bound. The plan's own have more.
    pub fn symbols(&self) -> &Symbols {
        self.graph.symbols()
    }

    /// The plan may have more sources than the query, as rules copy them.
    pub fn table(&self, source: SourceId) -> &Table {
        self.catalog.table(self.planned.space.symbols[source].table)
    }

    pub fn statistics(&self, source: SourceId) -> &Statistics {
        self.catalog.statistics(self.planned.space.symbols[source].table)
    }

    /// The rows of a whole table.
    pub fn rows(&self, source: SourceId) -> f64 {
        self.statistics(source).row_count().unwrap_or(self.catalog.system.default_rows)
    }

    /// The values that a column's statistic names.
    pub fn known_values(&self, source: SourceId, position: usize) -> impl Iterator<Item = &Value> {
        self.statistics(source).on(&[position]).into_iter().flat_map(|statistic| {
            let counted = statistic.frequent.iter().map(|(value, _)| value);
            let in_intervals = statistic.intervals.iter().flat_map(|interval| [&interval.mode, &interval.max]);
            [&statistic.min, &statistic.max, &statistic.mode].into_iter().flatten().chain(counted).chain(in_intervals)
        })
    }

    /// Whether some columns hold a key, or have a statistic with a value for each row.
    pub fn looks_unique(&self, source: SourceId, positions: &[usize]) -> bool {
        let mut own = self.statistics(source).collected.iter().filter(|statistic| {
            !statistic.positions.is_empty() && statistic.positions.iter().all(|at| positions.contains(at))
        });
        self.table(source).is_unique_on(|at| positions.contains(&at))
            || own.any(|statistic| statistic.distinct >= Some(self.rows(source)))
    }

    /// `sale (id, sold_on)`.
    pub fn columns(&self, source: SourceId, positions: &[usize]) -> String {
        format!("{} {}", self.table(source).name, column_list(self.table(source), positions))
    }

    pub fn column_names(&self, source: SourceId, positions: &[usize]) -> Vec<String> {
        positions.iter().map(|&at| self.table(source).columns[at].name.to_string()).collect()
    }

    /// The change that hashes a table on these columns.
    pub fn rehashing(&self, source: SourceId, positions: &[usize]) -> Change {
        Change::primary_index(&self.table(source).name, self.column_names(source, positions))
    }

    /// The names of some tables, in an order that does not depend on the query.
    pub fn tables(&self, sources: impl IntoIterator<Item = SourceId>) -> String {
        sources.into_iter().map(|source| &self.table(source).name).sorted().dedup().join(", ")
    }

    /// A scalar of the query, for a message.
    pub fn show(&self, scalar: ScalarId) -> String {
        words::clip(&self.symbols().show(scalar).to_string(), words::PHRASE_WIDTH)
    }

    /// The statement as it is written.
    pub fn text(&self) -> &str {
        self.origin.statement.text()
    }

    /// An edited query as a fix, if its SQL may be offered.
    pub fn rewrite(&self, summary: impl Into<String>, query: &Query) -> Option<Fix> {
        Some(Fix::rewrite(summary, self.written().changed_into(query).ok()?))
    }

    /// The statement, for a fix to be written into.
    pub fn written(&self) -> WrittenStatement<'_> {
        let teradata = self.context.teradata;
        WrittenStatement { catalog: self.catalog, query: &self.graph.query, text: self.text(), teradata }
    }

    /// Other SQL for the statement as a fix, if it may be offered.
    pub fn offer(&self, summary: impl Into<String>, sql: String) -> Option<Fix> {
        admit(self.catalog, &self.graph.query, &sql).ok()?;
        Some(Fix::rewrite(summary, sql))
    }

    /// The SQL of a check or probe.
    pub fn inquiry(&self, select: &Query) -> Option<String> {
        /// The labels and counts around the rows that are asked about.
        const FRAME_BYTES: usize = 1_000;
        let sql = sql::inquiry(self.text(), select, self.catalog).ok()?;
        is_of_modest_size(&self.graph.query, sql.len().saturating_sub(FRAME_BYTES)).then_some(sql)
    }

    /// The same for a SELECT that is given as text.
    pub fn inquiry_of(&self, select: &str) -> Option<String> {
        sql::inquiry(select, &sql::query(self.catalog, select).ok()?, self.catalog).ok()
    }

    /// A fix that changes the result, with a query that counts the rows that the new statement returns or changes.
    pub fn changing_results(&self, fix: Fix, how: &str) -> Option<Fix> {
        let query = sql::read(self.catalog, &fix.sql).ok()?.queries.pop()?;
        let check = self.inquiry(&edit::counting(query))?;
        Some(fix.changing_rows().risking(format!("{how} The check counts the rows of the new statement."), check))
    }

    /// The elapsed time of the whole plan.
    pub fn seconds(&self) -> f64 {
        self.planned.physical.cost.elapsed()
    }
}
