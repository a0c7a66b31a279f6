//! The tuner's process: name what is wrong with each statement, try the fixes, and keep those that pay.
//!
//! Each family of faults has a file that looks at a [`Case`](case::Case) and proposes remedies. None is trusted: it
//! becomes a fix only if planning it saves time, for its statement and over the whole workload.

mod actuals;
mod case;
mod duplicates;
mod edit;
mod finding;
mod indexes;
mod join_keys;
mod partitions;
mod prejoin;
mod pricing;
mod printable;
mod probes;
mod products;
mod query_map;
mod redesign;
mod retyping;
mod session;
mod shape;
mod spools;
mod statistics;
mod subqueries;
mod table_changes;
mod tables;
mod transitive;

use rayon::prelude::*;
use serde::Serialize;
use spoolcast_algebra::Action;
use spoolcast_catalog::System;
use spoolcast_model::Plan;
use spoolcast_report::{QueryMap, TimeSpent};
use spoolcast_rules::Selection;
use spoolcast_sql::Reading;

use crate::input::{RealPlan, Reproduction, Result};
use crate::planner::{Planner, Statement, UnreadCode};
pub use actuals::Actuals;
use case::Case;
use finding::Fault;
pub use finding::{Cause, Code, Finding, Fix, FixKind, WorkloadEffect, causes};
use pricing::Diagnosis;
pub use probes::Probe;
pub use query_map::query_map;
use session::Position;

/// Every family of faults that one statement can show.
const FAMILIES: [fn(&Case) -> Vec<Fault>; 18] = [
    tables::forgotten_aliases,
    products::cartesian,
    products::large,
    join_keys::mismatches,
    join_keys::unquoted_numbers,
    join_keys::expressions,
    spools::skewed,
    spools::over_limit,
    spools::splits,
    partitions::probing,
    partitions::lost_elimination,
    indexes::partly_used,
    indexes::large_tables_moved,
    subqueries::nullable_not_in,
    transitive::missing_terms,
    tables::redundant,
    statistics::faults,
    duplicates::checks,
];

/// Diagnoses statements.
///
/// ```
/// use spoolcast::Inputs;
/// use spoolcast::advice::{Advisor, Code};
///
/// let sql = "CREATE TABLE sale (id INTEGER, shop INTEGER); SELECT s.id FROM sale s WHERE sale.shop = 5;";
/// let statements: Vec<_> = Inputs::default().with_text("slip.sql", sql).script()?.collect();
/// let advice = Advisor::default().advise(&statements).pop().unwrap().remove(0)?;
/// let slip = advice.findings.iter().find(|finding| finding.code == Code::AliasMisuse).unwrap();
/// assert!(slip.fix.as_ref().unwrap().sql.contains("WHERE s.shop = 5"));
/// # Ok::<(), spoolcast::Error>(())
/// ```
#[derive(Clone)]
pub struct Advisor {
    /// Its rules find the rewrites; those that Teradata has itself plan and price them.
    pub planner: Planner,
    /// The user's spool space, in bytes over all AMPs.
    pub spool_limit: Option<f64>,
    /// What was measured on the real system.
    pub actuals: Actuals,
    /// A statement that has one of these plans gets savings only if the model reproduces it.
    pub real_plans: Vec<RealPlan>,
}

/// All that is said of one query.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    /// As written, and priced with the actuals if there are any.
    pub plan: Plan,
    /// Fixes to the query or a volatile table, then to permanent tables, each by seconds saved; then the unpriced.
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub probes: Vec<Probe>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub real: Option<Reproduction>,
    /// How the actuals were used, and what was left unpriced.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    #[serde(skip)]
    pub map: QueryMap,
}

impl Advice {
    /// The dearest steps of a slow statement that has no finding. `system` is the one that it was planned on.
    pub fn time_spent(&self, system: &System) -> Vec<TimeSpent> {
        if self.findings.is_empty() { spoolcast_report::time_spent(&self.plan, system) } else { Vec::new() }
    }
}

impl Default for Advisor {
    fn default() -> Self {
        Self {
            planner: Planner::new(Selection::All),
            spool_limit: None,
            actuals: Actuals::default(),
            real_plans: Vec::new(),
        }
    }
}

impl Advisor {
    /// For each statement, the advice on each of its queries: none for DDL or a statement that cannot be read, several
    /// for a macro. The statements are the workload over which a change to a table is priced.
    pub fn advise(&self, statements: &[Statement]) -> Vec<Vec<Result<Advice>>> {
        let teradata = Planner { rules: self.planner.rules.only(|rule| rule.teradata).into(), ..self.planner.clone() };
        let Some(end) = statements.last().map(Statement::after) else { return Vec::new() };
        let readings: Vec<Result<Reading>> = statements.par_iter().map(Statement::read).collect();
        let positions = session::positions(statements, &readings);
        let diagnose = |(statement, position, reading): (&Statement, Position, Result<Reading>)| {
            let Ok(reading) = reading else { return Vec::new() };
            let catalog = reading.catalog.as_ref().unwrap_or(&statement.catalog);
            let cases = reading
                .queries
                .into_iter()
                .enumerate()
                .map(|(nth, query)| Case::new(self, &teradata, (statement, position), nth, [catalog, end], query));
            cases.map(|case| case.map(|case| Diagnosis::of(&case))).collect()
        };
        let mut all: Vec<Vec<Result<Diagnosis>>> =
            (statements, positions, readings).into_par_iter().map(diagnose).collect();
        let mut workload: Vec<&mut Diagnosis> = all.iter_mut().flatten().flatten().collect();
        let unread = UnreadCode::of(statements);
        duplicates::withdraw_unless_distinct(&mut workload, &unread);
        table_changes::weigh(&teradata, &mut workload, &unread);
        prejoin::add_findings(&teradata, &mut workload);
        all.into_iter().map(|queries| queries.into_iter().map(|found| found.map(Diagnosis::finish)).collect()).collect()
    }
}

/// The faults of a statement, each with its remedies untried.
fn faults(case: &Case) -> Vec<Fault> {
    match case.shape.query.action {
        Action::CollectStatistics { .. } => Vec::new(),
        _ => FAMILIES.iter().flat_map(|family| family(case)).collect(),
    }
}
