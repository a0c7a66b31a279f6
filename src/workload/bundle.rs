//! Packing a whole run into a [`Bundle`], and redacting one.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use itertools::Itertools;
use spoolcast_algebra::TableId;
use spoolcast_catalog::{Statistics, System, Table};
use spoolcast_import::read_values;
use spoolcast_model::Cost;
use spoolcast_sql::{Redaction, Verb};

pub use crate::input::{Bundle, VERSION};
use crate::input::{Inputs, LeftOut, Place, Result, Source};
use crate::planner::{Planner, Statement};

/// Bundles inputs whose system files and exports can be read. Faulty SQL is kept: it may be the bug to report.
pub fn pack(mut inputs: Inputs) -> Result<Bundle> {
    inputs.drop_foreign();
    inputs.left_out.iter().find_map(LeftOut::error).map_or(Ok(()), Err)?;
    let script = inputs.clone().script()?;
    let mut system = BTreeMap::new();
    for ((key, value), (_, default)) in script.catalog().system.settings().into_iter().zip(System::default().settings())
    {
        // A number of AMPs that was set overrules the exports, even if it is the default. One that an export shows
        // is found there again.
        let is_kept =
            if key == "amps" { script.sets_amps() || !inputs.amp_counts.is_empty() } else { value != default };
        system.extend(value.filter(|_| is_kept).map(|value| (key, value)));
    }
    let texts = inputs.sources.iter().filter(|source| !source.has_extension("toml"));
    Ok(Bundle::new(system, texts.map(|source| source.clone().prepared(&inputs)).collect()))
}

/// The same run with other names and literals, and without comments or file names. Each call draws a new secret.
pub fn redact(mut bundle: Bundle) -> Result<Bundle> {
    let mut script = bundle.inputs().script()?;
    let texts = script.sources().map(|it| it.text.clone()).filter(|text| !text.trim().is_empty()).collect_vec();
    bundle.system.extend(script.amp_count().map(|count| ("amps".to_owned(), count.amps.to_string())));
    let mut exported = script.catalog().clone();
    for statement in texts.iter().flat_map(|text| spoolcast_sql::statements(text)) {
        if matches!(spoolcast_sql::subject(statement.text), Some((Verb::Statistics, _))) {
            // Most of these have no VALUES, and a faulty one is dropped like any other.
            read_values(&mut exported, statement.text).ok();
        }
    }

    // Only a column's type tells a text from a number. So each table is defined once more, on the catalog as the
    // exports left it, and its statistics are written out as SQL.
    let (mut statistics, mut seen) = (Vec::new(), 0);
    while script.next().is_some() {
        let new = std::mem::replace(&mut seen, script.catalog().created())..seen;
        for table in new.map(|id| script.catalog().table(TableId(id))) {
            if exported.stored(&table.name).is_none() {
                let id = exported.put_table(Table::clone(table));
                statistics.push((table.name.clone(), Statistics::clone(exported.statistics(id))));
            }
        }
    }
    let scripts = texts.iter().map(String::as_str).collect_vec();
    let redaction = Redaction::new(&scripts, &statistics, RandomState::new().hash_one(()));
    bundle.system.entry("today".into()).and_modify(|today| *today = redaction.date(today));
    let statistics = statistics.iter().map(|(table, known)| redaction.statistics(table, known)).join("\n");
    let redacted = [statistics].into_iter().chain(scripts.iter().map(|text| redaction.script(text)));
    bundle.sources = redacted.zip(0..).map(|(text, n)| Source::new(format!("{n}.sql"), text)).collect();
    Ok(bundle)
}

/// The predicted cost of each query that can be planned, with its place.
pub fn costs(bundle: &Bundle) -> Result<Vec<(Place, Cost)>> {
    let of_statement = |statement: Statement| {
        let plans = Planner::default().plans_of(&statement).unwrap_or_default();
        plans.into_iter().map(move |plan| (statement.place(0..0), plan.cost))
    };
    Ok(bundle.inputs().script()?.flat_map(of_statement).collect())
}
