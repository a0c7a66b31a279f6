//! The model, from SQL to plans.

mod cases;
mod estimates;
mod hooks;
mod plans;
mod properties;
mod published;

use std::sync::{Arc, LazyLock};

use spoolcast_algebra::{Id, PlanSpace, Symbols, Tree};
use spoolcast_catalog::{Catalog, System};
use spoolcast_import::Importer;
use spoolcast_model::steps::{Join, Output};
use spoolcast_model::{Plan, Prepared, rows_of};
use spoolcast_rules::{RuleSet, Search, Selection};

const HEADER: &str =
    "TableName,ColumnName,RowCount,UniqueValueCount,NullCount,HighModeFreq,ModeValue,MinValue,MaxValue";

/// A catalog from DDL and rows of statistics, whose empty last cells may be left out.
fn catalog(ddl: &str, statistics: &str) -> Catalog {
    let mut catalog = spoolcast_sql::catalog(ddl).unwrap_or_else(|error| panic!("{error}: {ddl}"));
    let padded = statistics.lines().map(str::trim).filter(|row| !row.is_empty()).map(|row| {
        let commas = row.split('"').step_by(2).map(|part| part.matches(',').count()).sum::<usize>();
        format!("{row}{}\n", ",".repeat(8 - commas))
    });
    let text = format!("{HEADER}\n{}", padded.collect::<String>());
    Importer::default().read(&mut catalog, "stats.csv", &text).unwrap();
    catalog
}

/// The plans of a statement under Teradata's own rules.
fn space(catalog: &Catalog, sql: &str) -> Arc<PlanSpace> {
    static RULES: LazyLock<RuleSet> = LazyLock::new(|| RuleSet::new(Selection::Teradata));
    let query = spoolcast_sql::query(catalog, sql).unwrap_or_else(|error| panic!("{error}: {sql}"));
    let sizes = |symbols: &Symbols, tree: &Tree, id: Id| rows_of(catalog, symbols, tree, id);
    Arc::new(Search::new(catalog, &RULES, &sizes).run(query).unwrap().space)
}

fn prepare(catalog: &Catalog, sql: &str) -> Prepared {
    Prepared::new(space(catalog, sql), catalog)
}

/// The default system with settings such as `amps=4 joins.hash=false`.
fn system(settings: &str) -> System {
    let mut system = System::default();
    for (key, value) in settings.split_whitespace().map(|setting| setting.split_once('=').unwrap()) {
        system.set(key, value).unwrap();
    }
    system
}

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
