//! A workload's script as it runs without any change.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Action, ObjectName};
use spoolcast_catalog::Catalog;
use spoolcast_sql::{Reading, Verb};

use crate::planner::{Script, Statement, is_costed};

/// A script keeps at most this many of the plans that estimated its DML's rows. A load may have millions of INSERTs,
/// and comparing it a statement at a time must not take a plan's memory for each.
const MOST_KEPT_PLANS: usize = 1000;

/// The statements of a script, and what a run under changes has to know of each before it gets there.
pub(crate) struct ScriptOutline {
    /// The catalog before the first statement.
    pub first_catalog: Catalog,
    /// The number of the first statement that is costed. Those before it only set the catalog up.
    pub first_costed: usize,
    pub statements: Arc<[Statement]>,
    /// One for each statement.
    pub roles: Vec<StatementRole>,
    /// The objects that are created from `first_costed` on.
    pub late_objects: Vec<ObjectName>,
}

/// What one statement is to its script.
#[derive(Default)]
pub(crate) struct StatementRole {
    pub is_select: bool,
    /// The places of its costed queries among all of its own.
    pub costed_parts: Vec<usize>,
    pub creates: Option<ObjectName>,
    /// The target of a MERGE or upsert.
    pub merges_into: Option<ObjectName>,
    pub fails: bool,
}

/// Statements that have run, each cut down to what cannot be had again cheaply.
#[derive(Default)]
pub(super) struct RanStatements {
    statements: Vec<Statement>,
    kept_plans: usize,
}

impl ScriptOutline {
    /// Runs a script to its end.
    pub fn of(script: &mut Script) -> Self {
        let first_catalog = script.catalog().clone();
        let mut roles = Vec::new();
        let mut ran = RanStatements::default();
        for statement in script {
            roles.push(StatementRole::of(&statement));
            ran.push(statement);
        }
        let first_costed = roles.iter().position(StatementRole::is_costed).unwrap_or(roles.len());
        let late_objects = roles[first_costed..].iter().filter_map(|role| role.creates.clone()).unique().collect();
        Self { first_catalog, first_costed, statements: ran.statements.into(), roles, late_objects }
    }

    /// The catalog that the first costed statement meets.
    pub fn catalog_at_start(&self) -> &Catalog {
        self.statements[..self.first_costed].last().map_or(&self.first_catalog, Statement::after)
    }
}

impl StatementRole {
    fn of(statement: &Statement) -> Self {
        match statement.early() {
            None => Self { is_select: true, costed_parts: vec![0], ..Self::default() },
            Some(Ok(reading)) => Self {
                costed_parts: reading.queries.iter().positions(is_costed).collect(),
                creates: created_by(reading, statement.text()),
                merges_into: reading.queries.iter().find_map(|query| match query.action {
                    Action::Merge { target, .. } => Some(query.symbols[target].name.clone()),
                    _ => None,
                }),
                ..Self::default()
            },
            Some(Err(_)) => Self { fails: true, ..Self::default() },
        }
    }

    pub fn is_costed(&self) -> bool {
        !self.costed_parts.is_empty()
    }
}

fn created_by(reading: &Reading, text: &str) -> Option<ObjectName> {
    let catalog = reading.catalog.as_ref()?;
    match spoolcast_sql::subject(text)? {
        (Verb::CreateTable | Verb::Store, name) => Some(catalog.qualified(name)),
        _ => None,
    }
}

impl RanStatements {
    pub fn push(&mut self, mut statement: Statement) {
        statement.forget_reading();
        self.kept_plans += statement.kept_plan_count();
        if self.kept_plans > MOST_KEPT_PLANS {
            statement.forget_plans();
        }
        self.statements.push(statement);
    }

    /// The statements, of which the last leaves `end`.
    pub fn ending_in(mut self, end: &Catalog) -> Arc<[Statement]> {
        if let Some(last) = self.statements.pop() {
            self.statements.push(last.leaving(end));
        }
        self.statements.into()
    }
}
