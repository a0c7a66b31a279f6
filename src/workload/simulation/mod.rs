//! Workloads for the simulator, from scripts with rates or from a query log.

mod logged;
pub mod plot;
mod rates;

use std::sync::Arc;

pub use logged::LoggedWorkload;
pub use rates::{Mix, Rate, priority_named, seconds_of};
use spoolcast_model::simulate::Request;

use crate::input::{Error, ErrorKind, Result};
use crate::planner::{Planner, Statement};

/// What a statement asks of the system. An ALTER TABLE has no steps here, but spoils its table.
fn request_of(planner: &Planner, name: &str, statement: &Statement) -> Result<Request> {
    let plans = planner.plans_of(statement)?;
    let requests = plans.iter().map(|plan| Request::of_plan(name, plan, &statement.catalog.system));
    let mut request =
        requests.reduce(Request::then).unwrap_or_else(|| Request { name: name.into(), ..Request::default() });
    let starts_with =
        |word: &str| statement.text().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    request.cacheable &= !["COLLECT", "CREATE", "CT ", "ALTER"].into_iter().any(starts_with);
    if starts_with("ALTER")
        && request.spoils.is_empty()
        && let Some(after) = statement.read()?.catalog
    {
        let altered = statement.catalog.tables().filter(|(id, table)| !Arc::ptr_eq(table, after.table(*id)));
        request.spoils.extend(altered.map(|(_, table)| table.name.to_string()));
    }
    Ok(request)
}

impl From<spoolcast_model::simulate::TooLarge> for Error {
    fn from(error: spoolcast_model::simulate::TooLarge) -> Self {
        Self::new(ErrorKind::Limit, error)
    }
}
