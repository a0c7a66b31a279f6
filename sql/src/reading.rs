//! What one statement does.

use spoolcast_algebra::Query;
use spoolcast_catalog::Catalog;

use crate::error::Error;
use crate::script::flow::Flow;

/// The effect of one statement.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The catalog after the statement, if it is DDL or statistics. The queries refer to this one.
    pub catalog: Option<Catalog>,
    /// What there is to plan: several for a macro, and an INSERT for CREATE TABLE AS.
    pub queries: Vec<Query>,
    /// What was assumed, or is not planned.
    pub notes: Vec<String>,
    /// What Teradata is documented to refuse, though it can be planned. Each is among the notes too.
    pub refusals: Vec<Error>,
    /// Those of the notes that tell of code which runs on Teradata and is not among the queries.
    pub unplanned: Vec<String>,
    /// Whether it stands under EXPLAIN, and so has a plan but no effect.
    pub is_explained: bool,
    /// Whether it creates a table under a name that had one already.
    pub replaces_table: bool,
    /// How it bears on the statements after it.
    pub flow: Flow,
}

impl Reading {
    pub(crate) fn leave_unplanned(&mut self, why: &str) {
        self.notes.push(why.to_owned());
        self.unplanned.push(why.to_owned());
    }

    /// Whether the statement has no plan and no effect on one.
    pub fn is_skipped(&self) -> bool {
        self.catalog.is_none() && self.queries.is_empty()
    }
}
