//! What a statement asks of the system.

use std::sync::Arc;

use spoolcast_model::queue::simulate::Request;

use crate::input::Result;
use crate::planner::{Planner, Statement};

/// The openings of statements that have a plan, which a parsing engine does not keep.
const NEVER_CACHED: [&str; 4] = ["COLLECT", "CREATE", "CT ", "ALTER"];

/// The steps of a statement's plans, one plan after another. An ALTER TABLE has none here, but spoils its table.
pub(super) fn request_of(name: &str, statement: &Statement) -> Result<Request> {
    let plans = Planner::default().plans_of(statement)?;
    let requests = plans.iter().map(|plan| Request::of_plan(name, plan, &statement.catalog.system));
    let mut request =
        requests.reduce(Request::then).unwrap_or_else(|| Request { name: name.into(), ..Request::default() });
    let starts_with =
        |word: &str| statement.text().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    if NEVER_CACHED.into_iter().any(starts_with) {
        request.cacheable = false;
    }
    if starts_with("ALTER")
        && request.spoils.is_empty()
        && let Some(after) = statement.read()?.catalog
    {
        let altered = statement.catalog.tables().filter(|(id, table)| !Arc::ptr_eq(table, after.table(*id)));
        request.spoils.extend(altered.map(|(_, table)| table.name.to_string()));
    }
    Ok(request)
}
