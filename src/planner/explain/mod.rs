//! What `explain` says of one query.

mod text;

use serde::{Deserialize, Serialize, Serializer};
use spoolcast_model::Plan;

use super::planning::{Planned, Planner, SearchSummary};
use super::script::ScriptQuery;
use crate::input::Result;

/// How much to say of a plan, beyond its table of steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detail {
    /// The plan in the numbered prose of EXPLAIN.
    pub prose: bool,
    /// Each step's work, and the best alternatives that lost.
    pub why: bool,
}

/// A plan with the search that found it. It serializes as `explain`'s JSON, and prints as its text.
#[derive(Serialize)]
pub struct Explained {
    /// The steps. They have their counts of work only with [`Detail::why`].
    pub plan: Plan,
    /// The size and result of the search.
    pub search: SearchSummary,
    #[serde(rename = "trace", serialize_with = "serialize_trace", skip_serializing_if = "has_no_trace")]
    planned: Planned,
    #[serde(skip)]
    detail: Detail,
    /// Whether the planner recorded the firings of rules. It may have recorded none.
    #[serde(skip)]
    is_traced: bool,
}

impl Planner {
    /// Plans a query of a script, and describes its plan.
    pub fn explain(&self, query: ScriptQuery, detail: Detail) -> Result<Explained> {
        self.describe(self.plan_query(query)?, detail)
    }

    /// `planned` must be this planner's.
    pub(super) fn describe(&self, planned: Planned, detail: Detail) -> Result<Explained> {
        let plan = if detail.why {
            planned.prepared.why(&planned.physical, &planned.catalog.system, &self.options)?
        } else {
            without_work(planned.plan())
        };
        Ok(Explained { plan, search: planned.search(), planned, detail, is_traced: self.trace })
    }
}

/// The counts of work are half of a plan's JSON.
fn without_work(mut plan: Plan) -> Plan {
    for step in &mut plan.steps {
        step.work.clear();
    }
    plan
}

fn has_no_trace(planned: &Planned) -> bool {
    planned.record.trace.is_empty()
}

fn serialize_trace<S: Serializer>(planned: &Planned, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    planned.record.trace.serialize(serializer)
}
