//! What `replay` says of one query.

use itertools::Itertools;
use serde::{Serialize, Serializer};
use serde_json::json;
use spoolcast_algebra::Value;
use spoolcast_model::Plan;
use spoolcast_model::physical::SpoolId;
use spoolcast_replay::{Answer, Measured, Replayed};

use crate::planner::planning::Planned;

/// A plan, and what running it gave. It serializes as `replay`'s JSON, and prints as its text.
#[derive(Default, Serialize)]
pub struct ReplayedPlan {
    /// `None` for a statement that has no result and changes no rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<Plan>,
    /// Rows returned or changed.
    pub actual_rows: usize,
    /// One for each of the plan's spools.
    pub actual_spools: Vec<ActualSpool>,
    /// The rows returned.
    #[serde(rename = "result", serialize_with = "serialize_exactly", skip_serializing_if = "has_no_columns")]
    pub answer: Answer,
}

/// What a spool held.
#[derive(Serialize)]
pub struct ActualSpool {
    /// Its number in the plan.
    pub spool: u32,
    /// Counting every copy.
    pub rows: usize,
    /// Rows on the fullest AMP over the mean.
    pub skew: f64,
}

impl ReplayedPlan {
    pub(super) fn new(planned: &Planned, Replayed { answer, spools }: Replayed) -> Self {
        let mut actual_spools = Vec::new();
        for (id, Measured { rows, skew }) in (0..).zip(spools) {
            actual_spools.push(ActualSpool { spool: planned.physical.spool_number(SpoolId(id)), rows, skew });
        }
        Self { plan: Some(planned.plan()), actual_rows: answer.rows.len() + answer.changed, actual_spools, answer }
    }
}

/// A value as a data file has it: without quotes or the name of its type, unless it is an interval.
pub(super) fn cell(value: &Value) -> String {
    if matches!(value, Value::Months(_) | Value::Microseconds(_)) { value.to_string() } else { format!("{value:#}") }
}

fn has_no_columns(answer: &Answer) -> bool {
    answer.columns.is_empty()
}

/// Decimals are strings, since most readers of JSON would round them to a float.
fn serialize_exactly<S: Serializer>(answer: &Answer, serializer: S) -> Result<S::Ok, S::Error> {
    let exact = |value: &Value| match *value {
        Value::Null => json!(null),
        Value::Integer(number) => json!(number),
        Value::Float(number) => json!(number.0),
        _ => json!(cell(value)),
    };
    let columns = answer.columns.iter().map(|(name, _)| name.as_str()).collect_vec();
    let rows = answer.rows.iter().map(|row| row.iter().map(exact).collect_vec()).collect_vec();
    json!({ "columns": columns, "rows": rows }).serialize(serializer)
}
