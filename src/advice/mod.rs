//! The tuner's process: name what is wrong with each statement, try the fixes, and keep those that pay.
//!
//! Each check looks at one planned query, and reports faults with remedies. No remedy is trusted: it becomes a fix
//! only if planning it saves time, for its statement and over the whole run.

// A query becomes a `case`, in which the `checks` find faults. Its `diagnosis` prices their remedies, and `run` then
// weighs those against the other statements, and `ranking` makes one finding of each fault.
// `checks/mod.rs` says how to add a finding.
mod actuals;
mod case;
mod checks;
mod code;
mod conditional;
mod diagnosis;
mod dml;
mod fault;
mod finding;
mod measured;
mod optimizer_rewrite;
mod plain_joins;
mod plan_reading;
mod printable;
mod probes;
mod query;
mod ranking;
mod redesign;
mod run;
mod session;
mod thresholds;
mod trial;
mod view;

use rayon::prelude::*;
use spoolcast_rules::Selection;
use spoolcast_sql::Reading;

use crate::input::{RealPlan, Result};
use crate::planner::{Planner, Statement};
pub use actuals::Actuals;
use case::{RunContext, TuningCase};
pub use code::Code;
use diagnosis::Diagnosis;
pub use finding::{Advice, Cause, Cure, Finding, Fix, FixKind, Probe, WorkloadEffect, causes};
pub use query::query_map;
use session::SessionPosition;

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
        let Some(last) = statements.last() else { return Vec::new() };
        let teradata = self.planner.with_teradata_rules_only();
        let context = RunContext {
            optimizer: &self.planner,
            teradata: &teradata,
            actuals: &self.actuals,
            real_plans: &self.real_plans,
            spool_limit: self.spool_limit,
            last_catalog: last.after(),
        };
        let readings: Vec<Result<Reading>> = statements.par_iter().map(Statement::read).collect();
        let positions = session::positions(statements, &readings);
        let mut diagnoses: Vec<Vec<Result<Diagnosis>>> = (statements, positions, readings)
            .into_par_iter()
            .map(|(statement, position, reading)| diagnose(&context, statement, position, reading))
            .collect();

        let mut workload: Vec<&mut Diagnosis> = diagnoses.iter_mut().flatten().flatten().collect();
        run::review(&teradata, statements, &mut workload);
        let finish = |diagnosis: Result<Diagnosis>| diagnosis.map(Diagnosis::finish);
        diagnoses.into_iter().map(|queries| queries.into_iter().map(finish).collect()).collect()
    }
}

/// The diagnosis of each query of a statement.
fn diagnose(
    context: &RunContext,
    statement: &Statement,
    position: SessionPosition,
    reading: Result<Reading>,
) -> Vec<Result<Diagnosis>> {
    let Ok(reading) = reading else { return Vec::new() };
    let catalog = reading.catalog.as_ref().unwrap_or(&statement.catalog);
    let mut diagnoses = Vec::new();
    for (nth, query) in reading.queries.into_iter().enumerate() {
        let case = TuningCase::new(context, statement, position, nth, catalog, query);
        diagnoses.push(case.map(|case| Diagnosis::of(&case)));
    }
    diagnoses
}
