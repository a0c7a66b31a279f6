//! The model, from SQL to plans.

mod cases;
mod derived_statistics;
mod elimination;
mod estimates;
mod hooks;
mod plans;
mod properties;
mod published;
mod search;
mod worked_examples;

use spoolcast_catalog::Catalog;
use spoolcast_model::Plan;
use spoolcast_model::steps::{Confidence, Join, Output};

use self::cases::{catalog, prepare, space, system};

fn plan(catalog: &Catalog, sql: &str, settings: &str) -> Plan {
    let (prepared, system) = (prepare(catalog, sql), system(settings));
    prepared.describe(&prepared.extract(&system).unwrap(), &system)
}

/// The estimated rows of a statement, rounded.
fn rows_in(catalog: &Catalog, sql: &str) -> f64 {
    let prepared = prepare(catalog, sql);
    prepared.rows(prepared.space().root).round()
}

/// The confidence in those rows.
fn confidence_in(catalog: &Catalog, sql: &str) -> Confidence {
    let prepared = prepare(catalog, sql);
    prepared.confidence(prepared.space().root)
}

/// How many partitions of the table `t` a condition leaves.
fn partitions_in(catalog: &Catalog, condition: &str) -> u64 {
    let plan = plan(catalog, &format!("SELECT * FROM t WHERE {condition}"), "");
    plan.steps.iter().flat_map(|step| &step.inputs).find_map(|input| input.partitions).unwrap()
}

fn joins(plan: &Plan) -> Vec<&Join> {
    plan.steps.iter().filter_map(|step| step.join.as_ref()).collect()
}

fn spools(plan: &Plan) -> Vec<&Output> {
    plan.steps.iter().flat_map(|step| step.outputs()).collect()
}
