//! Packing a whole run into a [`Bundle`], and redacting one.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use itertools::Itertools;
use spoolcast_algebra::{ObjectName, TableId};
use spoolcast_catalog::{Statistics, System, Table};
use spoolcast_import::read_values;
use spoolcast_model::{Cost, depends_on_today};
use spoolcast_sql::{Redaction, Verb};

pub use crate::input::{Bundle, VERSION};
use crate::input::{Inputs, Place, Result, Source};
use crate::planner::{Planner, Script, Statement};

/// Redaction keeps plans, but not every digit of an estimate. A cost that moves by more than this share is worth a word.
const REDACTION_TOLERANCE: f64 = 0.01;

/// The warning for a redacted bundle that has the setting `today`.
pub(super) const TODAY_SHOWS: &str = "a plan depends on the current date, so the bundle has it, moved like all dates: \
    whoever knows when the bundle was made can work out every real date";

/// Bundles inputs whose system files and exports can be read. Faulty SQL is kept: it may be the bug to report.
pub fn pack(mut inputs: Inputs) -> Result<Bundle> {
    inputs.drop_foreign();
    inputs.require_readable()?;
    let mut script = inputs.clone().script()?;
    let mut system = BTreeMap::new();
    let settings = script.catalog().system.settings();
    for ((key, value), (_, default)) in settings.into_iter().zip(System::default().settings()) {
        // A number of AMPs that was set overrules the exports, even if it is the default. One that an export shows
        // is found there again.
        let is_kept =
            if key == "amps" { script.sets_amps() || !inputs.amp_counts.is_empty() } else { value != default };
        if is_kept && let Some(value) = value {
            system.insert(key, value);
        }
    }
    let today = script.catalog().system.current_date();
    if script.any(|statement| needs_today(&statement)) {
        system.insert("today".into(), format!("\"{today}\""));
    }
    let texts = inputs.sources.iter().filter(|source| !source.has_extension("toml"));
    Ok(Bundle::new(system, texts.map(|source| inputs.prepare(source.clone())).collect()))
}

/// Whether any query of a statement may be planned otherwise on another day.
pub(super) fn needs_today(statement: &Statement) -> bool {
    statement.read().is_ok_and(|reading| {
        let catalog = reading.catalog.as_ref().unwrap_or(&statement.catalog);
        reading.queries.iter().any(|query| {
            // Only folding shows whether the day of a CURRENT_TIMESTAMP is taken.
            let folded = Planner::default().normalize(catalog, query.clone());
            depends_on_today(catalog, &folded.as_ref().unwrap_or(query).symbols)
        })
    })
}

/// The same run with other names and literals, and without comments or file names. Each call draws a new secret.
pub fn redact(mut bundle: Bundle) -> Result<Bundle> {
    let script = bundle.inputs().script()?;
    let texts = script.sources().map(|it| it.text.clone()).filter(|text| !text.trim().is_empty()).collect_vec();
    let system = System::clone(&script.catalog().system);
    let amps = script.amp_count().map(|count| ("amps".to_owned(), count.amps.to_string()));
    if !bundle.inputs().script()?.any(|statement| needs_today(&statement)) {
        bundle.system.remove("today");
    }
    let statistics = given_statistics(script, &texts);
    let scripts = texts.iter().map(String::as_str).collect_vec();
    let redaction = Redaction::new(&scripts, &statistics, RandomState::new().hash_one(()));
    let saved = redaction.system(&system).settings().into_iter().filter(|(key, _)| bundle.system.contains_key(key));
    bundle.system = saved.filter_map(|(key, value)| Some((key, value?))).chain(amps).collect();
    let statistics = statistics.iter().map(|(table, known)| redaction.statistics(table, known)).join("\n");
    let redacted = [statistics].into_iter().chain(scripts.iter().map(|text| redaction.script(text)));
    bundle.sources = redacted.zip(0..).map(|(text, n)| Source::new(format!("{n}.sql"), text)).collect();
    Ok(bundle)
}

/// The statistics that exports and the `texts` of a script give each table, without any that its DML implies.
///
/// Only a column's type tells a text from a number. So each table is defined once more, on the catalog as the exports
/// left it.
fn given_statistics(mut script: Script, texts: &[String]) -> Vec<(ObjectName, Statistics)> {
    let mut exported = script.catalog().clone();
    for statement in texts.iter().flat_map(|text| spoolcast_sql::statements(text)) {
        if matches!(spoolcast_sql::subject(statement.text), Some((Verb::Statistics, _))) {
            // Most of these have no VALUES, and a faulty one is dropped like any other.
            _ = read_values(&mut exported, statement.text);
        }
    }
    let mut statistics = Vec::new();
    let mut tables_seen = 0;
    while script.next().is_some() {
        let catalog = script.catalog();
        for table in (tables_seen..catalog.created()).map(|id| catalog.table(TableId(id))) {
            if exported.stored(&table.name).is_none() {
                let id = exported.put_table(Table::clone(table));
                statistics.push((table.name.clone(), Statistics::clone(exported.statistics(id))));
            }
        }
        tables_seen = catalog.created();
    }
    statistics
}

/// A warning for each query whose predicted cost redaction has moved by more than 1%, and one if the redacted bundle
/// gives its dates away.
pub fn redaction_warnings(original: &Bundle, redacted: &Bundle) -> Result<Vec<String>> {
    let before = costs(original)?;
    let after = costs(redacted)?;
    let mut warnings = Vec::from_iter(redacted.system.contains_key("today").then(|| TODAY_SHOWS.to_owned()));
    if before.len() != after.len() {
        warnings.push(format!("{} queries can be planned before redaction, and {} after", before.len(), after.len()));
        return Ok(warnings);
    }
    for ((place, before), (_, after)) in before.iter().zip(after) {
        if (after.elapsed() - before.elapsed()).abs() > REDACTION_TOLERANCE * before.elapsed() {
            warnings.push(format!("{}:{}: redaction changes the predicted cost of this query", place.file, place.line));
        }
    }
    Ok(warnings)
}

/// The predicted cost of each query that can be planned, with its place.
pub fn costs(bundle: &Bundle) -> Result<Vec<(Place, Cost)>> {
    let of_statement = |statement: Statement| {
        let plans = Planner::default().plans_of(&statement).unwrap_or_default();
        plans.into_iter().map(move |plan| (statement.place(0..0), plan.cost))
    };
    Ok(bundle.inputs().script()?.flat_map(of_statement).collect())
}
