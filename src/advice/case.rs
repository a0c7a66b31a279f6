//! One query under examination, and what the families ask of it.

use std::cell::OnceCell;

use itertools::Itertools;
use spoolcast_algebra::{PlanSpace, Query, ScalarId, SourceId, Symbols};
use spoolcast_catalog::{Catalog, Statistics, Table};
use spoolcast_model::Plan;
use spoolcast_model::physical::{Destination, Input, Join, Operator, Route, Rows, Spool, SpoolId, Step, TableRead};
use spoolcast_report::words;
use spoolcast_sql as sql;

use super::finding::Fix;
use super::query_map::column_list;
use super::session::Position;
use super::shape::Shape;
use super::{Advisor, actuals, edit};
use crate::input::Result;
use crate::planner::{Optimized, Planned, Planner, Statement, admit, is_of_modest_size};

/// Below this many rows, how a table is read or moved does not matter.
pub(super) const MANY_ROWS: f64 = 1e5;

pub(super) struct Case<'a> {
    pub advisor: &'a Advisor,
    pub subject: Subject,
    /// Plans with Teradata's own rules.
    pub teradata: &'a Planner,
    pub catalog: &'a Catalog,
    /// The catalog after the last statement of the run.
    pub end: &'a Catalog,
    pub shape: Shape,
    /// As Teradata would choose it, and priced with the actuals.
    pub planned: Planned,
    pub plan: Plan,
    pub measured: actuals::Measured,
    /// The optimizer's rewrite, if it has one.
    pub optimized: Option<Optimized>,
    /// What the search for that rewrite left out because of a limit.
    pub shortfall: Option<String>,
    /// The space that SQL for a part of the plan is printed from, once that is asked for.
    pub printable: OnceCell<Option<PlanSpace>>,
    /// For each spool, the tables whose rows are in it.
    contents: Vec<Vec<SourceId>>,
}

/// What it takes to plan a query again.
#[derive(Clone)]
pub(super) struct Subject {
    pub statement: Statement,
    pub position: Position,
    /// Its place among the statement's queries.
    pub nth: usize,
    /// Knows the measured rows, if there are any.
    pub truth: Option<Planner>,
}

impl Subject {
    /// The plan of the query on another catalog, unless it no longer runs there, as a MERGE on another primary index.
    pub fn plan_on(&self, planner: &Planner, catalog: &Catalog) -> Option<Planned> {
        let reading = sql::read(catalog, self.statement.text()).ok()?;
        if !reading.refusals.is_empty() && self.statement.read().ok()?.refusals.is_empty() {
            return None;
        }
        let query = reading.queries.into_iter().nth(self.nth)?;
        Some(self.priced(planner.plan(reading.catalog.as_ref().unwrap_or(catalog), query).ok()?))
    }

    /// A plan that was chosen on estimates, at the cost that the measured rows give it.
    pub fn priced(&self, planned: Planned) -> Planned {
        self.truth.as_ref().and_then(|truth| truth.price(&planned, &planned.catalog).ok()).unwrap_or(planned)
    }
}

impl<'a> Case<'a> {
    pub fn new(
        advisor: &'a Advisor,
        teradata: &'a Planner,
        (statement, position): (&'a Statement, Position),
        nth: usize,
        [catalog, end]: [&'a Catalog; 2],
        query: Query,
    ) -> Result<Self> {
        let optimized = advisor.planner.optimize(catalog, &query, statement.text())?;
        let measured = advisor.actuals.of(statement, &optimized.as_written.plan());
        let subject = Subject {
            statement: statement.clone(),
            position,
            nth,
            truth: measured.truth.clone().map(|truth| teradata.clone().with_estimator(truth)),
        };
        let planned = subject.priced(optimized.as_written.clone());
        let shortfall = optimized.best.search().shortfall();
        let optimized = Some(optimized).filter(Optimized::is_rewritten);
        let (plan, contents) = (planned.plan(), contents(&planned));
        Ok(Self {
            advisor,
            subject,
            teradata,
            catalog,
            end,
            shape: Shape::new(query),
            planned,
            plan,
            measured,
            optimized,
            shortfall,
            printable: OnceCell::new(),
            contents,
        })
    }

    /// The optimizer's rewrite as a case of its own, to see which faults it still has.
    pub fn rewritten(&self) -> Option<Case<'a>> {
        let optimized = self.optimized.as_ref()?;
        let query = sql::read(&self.subject.statement.catalog, &optimized.sql).ok()?.queries.pop()?;
        let planned = self.subject.priced(optimized.best.clone());
        let (plan, contents, subject) = (planned.plan(), contents(&planned), self.subject.clone());
        Some(Case {
            subject,
            shape: Shape::new(query),
            planned,
            plan,
            measured: Default::default(),
            optimized: None,
            shortfall: None,
            printable: OnceCell::new(),
            contents,
            ..*self
        })
    }

    pub fn symbols(&self) -> &Symbols {
        self.shape.symbols()
    }

    /// The plan may have more sources than the query, as rules copy them.
    pub fn table(&self, source: SourceId) -> &Table {
        self.catalog.table(self.planned.space.symbols[source].table)
    }

    pub fn statistics(&self, source: SourceId) -> &Statistics {
        self.catalog.statistics(self.planned.space.symbols[source].table)
    }

    pub fn rows(&self, source: SourceId) -> f64 {
        self.statistics(source).row_count().unwrap_or(self.catalog.system.default_rows)
    }

    /// `sale (id, sold_on)`.
    pub fn columns(&self, source: SourceId, positions: &[usize]) -> String {
        format!("{} {}", self.table(source).name, column_list(self.table(source), positions))
    }

    pub fn names(&self, source: SourceId, positions: &[usize]) -> Vec<String> {
        positions.iter().map(|&at| self.table(source).columns[at].name.to_string()).collect()
    }

    /// The names of some tables, in an order that does not depend on the query.
    pub fn tables(&self, sources: impl IntoIterator<Item = SourceId>) -> String {
        sources.into_iter().map(|source| &self.table(source).name).sorted().dedup().join(", ")
    }

    /// A scalar of the query, for a message.
    pub fn show(&self, scalar: ScalarId) -> String {
        words::clip(&self.symbols().show(scalar).to_string(), 160)
    }

    pub fn text(&self) -> &str {
        self.subject.statement.text()
    }

    /// An edited query as a fix, if its SQL may be offered.
    pub fn rewrite(&self, summary: impl Into<String>, query: &Query) -> Option<Fix> {
        self.offer(summary, sql::rewritten(self.text(), query, self.catalog).ok()?)
    }

    /// Other SQL for the statement as a fix, if it may be offered.
    pub fn offer(&self, summary: impl Into<String>, sql: String) -> Option<Fix> {
        admit(self.catalog, &self.shape.query, &sql).ok()?;
        Some(Fix::rewrite(summary, sql))
    }

    /// The SQL of a check or probe.
    pub fn inquiry(&self, select: &Query) -> Option<String> {
        /// The labels and counts around the rows that are asked about.
        const FRAME_BYTES: usize = 1_000;
        let sql = sql::inquiry(self.text(), select, self.catalog).ok()?;
        is_of_modest_size(&self.shape.query, sql.len().saturating_sub(FRAME_BYTES)).then_some(sql)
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

    /// The first step that reads a table, and how.
    pub fn read_of(&self, source: SourceId) -> Option<(&Step, &TableRead)> {
        self.planned.physical.steps.iter().find_map(|step| {
            step.inputs.iter().find_map(|input| match &input.rows {
                Rows::Table(read) if read.source == source => Some((step, read)),
                _ => None,
            })
        })
    }

    pub fn joins(&self) -> impl Iterator<Item = (&Step, &Join)> {
        let steps = self.planned.physical.steps.iter();
        steps.filter_map(|step| if let Operator::Join(join) = &step.operator { Some((step, join)) } else { None })
    }

    pub fn spools(&self) -> impl Iterator<Item = (SpoolId, &Spool)> {
        (0..).map(SpoolId).zip(&self.planned.physical.spools)
    }

    pub fn writer(&self, spool: SpoolId) -> Option<&Step> {
        self.planned.physical.steps.iter().find(|step| step.destination == Destination::Spool(spool))
    }

    pub fn sources_in(&self, spool: SpoolId) -> &[SourceId] {
        &self.contents[spool.0 as usize]
    }

    pub fn sources_of(&self, input: &Input) -> Vec<SourceId> {
        sources_of(&self.contents, input)
    }

    /// The rows of one copy of a spool.
    pub fn rows_in(&self, spool: SpoolId) -> f64 {
        let spool = &self.planned.physical[spool];
        if spool.route == Route::Duplicated { spool.rows / f64::from(self.catalog.system.amps) } else { spool.rows }
    }

    /// The rows of an input: for a table that is read in place, all of them.
    pub fn rows_of(&self, input: &Input) -> f64 {
        match &input.rows {
            Rows::Spool(spool) => self.rows_in(*spool),
            Rows::Table(read) => self.rows(read.source),
            Rows::Unit | Rows::Empty(_) => 1.0,
        }
    }

    /// The largest spool that holds one table's rows alone.
    pub fn spool_of(&self, source: SourceId) -> Option<(SpoolId, &Spool)> {
        let own = self
            .spools()
            .filter(|&(id, _)| self.sources_in(id) == [source] && Some(id) != self.planned.physical.result);
        own.max_by(|a, b| a.1.rows.total_cmp(&b.1.rows))
    }

    /// What the plan says of a spool, as a sentence.
    pub fn describe(&self, spool: SpoolId) -> Option<String> {
        let number = self.planned.physical.spool_number(spool);
        let (step, output) = self
            .plan
            .steps
            .iter()
            .find_map(|step| Some((step, step.outputs().find(|output| output.spool == number)?)))?;
        let place = words::geography(output).map(|place| words::clip(&place, 120));
        let facts = [output.rows.map(words::rows), output.bytes.map(words::bytes), place]
            .into_iter()
            .flatten()
            .chain(words::arrangement(output));
        Some(format!(
            "Step {} writes Spool {number} in {}: {}.",
            words::number(step),
            self.share(step.cost.elapsed()),
            facts.format(", ")
        ))
    }

    /// `12.0 s of 30.5 s`.
    pub fn share(&self, seconds: f64) -> String {
        format!("{} of {}", words::seconds(seconds), words::seconds(self.seconds()))
    }

    pub fn seconds(&self) -> f64 {
        self.planned.physical.cost.elapsed()
    }
}

fn sources_of(contents: &[Vec<SourceId>], input: &Input) -> Vec<SourceId> {
    match &input.rows {
        Rows::Spool(spool) => contents[spool.0 as usize].clone(),
        Rows::Table(read) => vec![read.source],
        Rows::Unit | Rows::Empty(_) => Vec::new(),
    }
}

fn contents(planned: &Planned) -> Vec<Vec<SourceId>> {
    let physical = &planned.physical;
    let mut contents = vec![Vec::new(); physical.spools.len()];
    for step in &physical.steps {
        let Destination::Spool(spool) = step.destination else { continue };
        let read = step.inputs.iter().flat_map(|input| sources_of(&contents, input)).collect_vec();
        for written in [spool].into_iter().chain(physical[spool].split.as_ref().map(|split| split.spool)) {
            let sources = &mut contents[written.0 as usize];
            sources.extend(&read);
            sources.sort();
            sources.dedup();
        }
    }
    contents
}
