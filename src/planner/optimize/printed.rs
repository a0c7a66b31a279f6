//! From a plan to aim for to the SQL that gets it.

use std::sync::{Arc, LazyLock};

use spoolcast_algebra::{Action, Query};
use spoolcast_catalog::Catalog;
use spoolcast_rules::{Printing, RENESTING, RuleSet, library, tidy};

use super::gate::admit;
use crate::input::Result;
use crate::planner::planning::{Planned, Planner};

/// The rules that put a plan into a form that SQL can have.
static BEFORE_PRINTING: LazyLock<Arc<RuleSet>> =
    LazyLock::new(|| RuleSet::of(library().filter(|rule| rule.name == "prune-columns").chain([RENESTING])).into());

/// The statement that a rewrite replaces.
#[derive(Clone, Copy)]
pub(crate) struct WrittenStatement<'a> {
    pub catalog: &'a Catalog,
    /// As it was bound on `catalog`.
    pub query: &'a Query,
    pub text: &'a str,
    /// Plans with Teradata's own rules.
    pub teradata: &'a Planner,
}

/// SQL for a rewrite.
pub(super) struct Printed {
    pub sql: String,
    /// What `sql` is read as.
    pub query: Query,
    /// The plan that Teradata gives it.
    pub planned: Planned,
}

impl WrittenStatement<'_> {
    /// The statement with the operators of `aim`.
    pub(super) fn reprinted(&self, aim: &Planned, printing: Printing) -> Result<Printed> {
        // A rewrite could make a statement run that Teradata has been refusing.
        spoolcast_sql::read_strictly(self.catalog, self.text)?;
        self.read_back(self.text_of(aim, printing)?)
    }

    /// Other SQL for the statement, if it passes the gate.
    pub(super) fn read_back(&self, sql: String) -> Result<Printed> {
        let query = admit(self.catalog, self.query, &sql)?;
        let planned = self.teradata.plan(self.catalog, query.clone())?;
        Ok(Printed { sql, query, planned })
    }

    pub(super) fn text_of(&self, aim: &Planned, printing: Printing) -> Result<String> {
        let query = self.with_formats_kept(self.without_clutter(aim, printing)?);
        Ok(spoolcast_sql::rewritten(self.text, &query, self.catalog)?)
    }

    /// A column that now passes through a CASE or a window is given the FORMAT that it had from its table.
    fn with_formats_kept(&self, mut query: Query) -> Query {
        let [old, new] = [self.query, &query].map(|query| spoolcast_sql::result_columns(query, self.catalog));
        if let Action::Select { outputs, .. } = &mut query.action {
            for ((output, old), new) in outputs.iter_mut().zip(old).zip(new) {
                if new.format != old.format {
                    output.format = old.format;
                }
            }
        }
        query
    }

    /// The chosen plan, to be printed. A rule in the e-graph keeps all the columns of its class, whoever reads them.
    fn without_clutter(&self, aim: &Planned, printing: Printing) -> Result<Query> {
        let pruning = Planner { rules: BEFORE_PRINTING.clone(), ..self.teradata.clone() };
        Ok(tidy(pruning.normalize_to_print(self.catalog, aim.chosen(), printing)?))
    }
}
