//! The model, from SQL to plans.

mod cases;
mod estimates;
mod hooks;
mod plans;
mod properties;
mod published;
mod search;

use spoolcast_catalog::Catalog;
use spoolcast_model::Plan;
use spoolcast_model::steps::{Join, Output};

use self::cases::{catalog, prepare, space, system};

fn plan(catalog: &Catalog, sql: &str, settings: &str) -> Plan {
    let (prepared, system) = (prepare(catalog, sql), system(settings));
    prepared.describe(&prepared.extract(&system).unwrap(), &system)
}

fn joins(plan: &Plan) -> Vec<&Join> {
    plan.steps.iter().filter_map(|step| step.join.as_ref()).collect()
}

fn spools(plan: &Plan) -> Vec<&Output> {
    plan.steps.iter().flat_map(|step| step.outputs()).collect()
}
