//! Comparing a workload before and after some changes, a statement at a time.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Serialize;
use spoolcast_catalog::Catalog;
use spoolcast_model::Plan;

use super::change::Change;
use super::changed_script::ChangedScript;
use super::comparison::{Comparison, Difference};
use super::workload::Workload;
use crate::input::Result;
use crate::planner::ScriptQuery;

/// A workload under changes without its plans, so that one of any size can be compared a statement at a time. A
/// [`Scenario`](super::Scenario) holds all its plans.
///
/// ```
/// use spoolcast::{Change, Inputs, Workload};
///
/// let inputs = Inputs::read(["examples/case-key"])?;
/// let rerun = Workload::new(inputs.clone())?.as_it_is().with([Change::amps(1000)])?;
/// let mut differences = Vec::new();
/// for statement in inputs.script()? {
///     for query in statement.queries()? {
///         differences.extend(rerun.compare(query)?.difference);
///     }
/// }
/// assert_eq!(rerun.comparison(differences).winners().len(), 1);
/// # Ok::<(), spoolcast::Error>(())
/// ```
#[derive(Clone)]
pub struct Rerun {
    workload: Arc<Workload>,
    unchanged: ChangedScript,
    changed: ChangedScript,
    /// Those with a changed selectivity that a query compared so far reads.
    read_aliases: Arc<Mutex<HashSet<String>>>,
}

/// One query before and after the changes. It serializes as `whatif`'s JSON, and prints as its text.
#[derive(Serialize)]
pub struct BeforeAndAfter {
    /// The plan without any change.
    pub before: Plan,
    /// The plan with all changes.
    pub after: Plan,
    /// From the one to the other, in words.
    pub differences: Vec<String>,
    /// Its costs; `None` for COLLECT STATISTICS, which is no member of a workload.
    #[serde(skip)]
    pub difference: Option<Difference>,
    #[serde(skip)]
    is_only_member: bool,
}

impl Workload {
    /// The statements before any change, and before any is planned.
    pub fn as_it_is(&self) -> Rerun {
        let unchanged = ChangedScript::new(self.outline.clone());
        Rerun { workload: self.clone().into(), changed: unchanged.clone(), unchanged, read_aliases: Arc::default() }
    }
}

impl Rerun {
    /// The same statements with more changes.
    pub fn with(&self, changes: impl IntoIterator<Item = Change>) -> Result<Self> {
        Ok(Self {
            workload: self.workload.clone(),
            unchanged: self.unchanged.clone(),
            changed: self.changed.with(changes)?,
            read_aliases: Arc::default(),
        })
    }

    /// All the changes so far, in order.
    pub fn changes(&self) -> &[Change] {
        self.changed.changes()
    }

    /// What the changes gave cause to say, such as that one can have no effect.
    pub fn notes(&self) -> &[String] {
        self.changed.notes()
    }

    /// The catalog once all statements have run.
    pub fn catalog(&self) -> &Catalog {
        self.changed.catalog()
    }

    /// Plans a query without the changes and with them. It must come from a script of the workload's own inputs.
    pub fn compare(&self, query: ScriptQuery) -> Result<BeforeAndAfter> {
        let planner = &self.workload.planner;
        let member = self.workload.member_at((query.statement.number, query.part));
        let old = planner.plan_query(query)?;
        for (alias, _) in self.changed.selectivities().filter(|(alias, _)| old.reads(alias)) {
            self.read_aliases().insert(alias.to_owned());
        }
        let replanned = match member {
            Some(member) => self.changed.replan(planner, member.place, &self.unchanged, &old)?,
            None => None,
        };
        let new = replanned.as_ref().unwrap_or(&old);
        let before = old.plan();
        let after = new.plan();
        Ok(BeforeAndAfter {
            differences: spoolcast_report::differences(&before, &after),
            difference: member.map(|member| Difference::new(member, &old, new)),
            is_only_member: member.is_some() && self.workload.members().len() == 1,
            before,
            after,
        })
    }

    /// The winners and losers among the queries that were compared.
    pub fn comparison(&self, statements: Vec<Difference>) -> Comparison {
        Comparison { objective: self.unchanged.catalog().system.objective, statements }
    }

    /// Once all queries are compared, refuses a selectivity for an alias that none of them read.
    pub fn check_aliases(&self) -> Result<()> {
        let read = self.read_aliases();
        self.changed.check_aliases(|alias| read.contains(alias))
    }

    fn read_aliases(&self) -> MutexGuard<'_, HashSet<String>> {
        self.read_aliases.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl BeforeAndAfter {
    /// Whether a reader would want to see both plans: they differ, or the workload has no others.
    pub fn is_worth_showing(&self) -> bool {
        self.before != self.after || self.is_only_member
    }
}
