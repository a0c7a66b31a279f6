//! One file for a whole run.
//!
//! A bundle holds texts rather than the catalog's types, so it stays readable while those change, and a person can
//! see what they are about to send.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use spoolcast_algebra::TableId;
use spoolcast_catalog::{Statistics, System, Table};
use spoolcast_import::read_values;
use spoolcast_model::Cost;
use spoolcast_sql::{Redaction, Verb};

use crate::{Error, Inputs, LeftOut, Place, Planner, Result, Source, Statement};

/// The version that is written. Every earlier one is read.
pub const VERSION: u32 = 1;

/// Definitions, statistics, system and queries.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bundle {
    #[serde(rename = "spoolcast_bundle")]
    version: u32,
    /// The release that wrote it.
    pub written_by: String,
    /// The settings that differ from the defaults, as TOML values.
    pub system: BTreeMap<String, String>,
    /// Scripts and exports, with variables filled in and passwords taken out.
    pub sources: Vec<Source>,
}

impl Bundle {
    /// Bundles inputs whose system files and exports can be read. Faulty SQL is kept: it may be the bug to report.
    pub fn of(mut inputs: Inputs) -> Result<Self> {
        inputs.drop_foreign();
        inputs.left_out.iter().find_map(LeftOut::error).map_or(Ok(()), Err)?;
        let script = inputs.clone().script()?;
        let mut system = BTreeMap::new();
        for ((key, value), (_, default)) in
            script.catalog().system.settings().into_iter().zip(System::default().settings())
        {
            // A number of AMPs that was set overrules the exports, even if it is the default. One that an export shows
            // is found there again.
            let is_kept =
                if key == "amps" { script.sets_amps() || !inputs.amp_counts.is_empty() } else { value != default };
            system.extend(value.filter(|_| is_kept).map(|value| (key, value)));
        }
        let texts = inputs.sources.iter().filter(|source| !source.has_extension("toml"));
        Ok(Self {
            version: VERSION,
            written_by: concat!("spoolcast ", env!("CARGO_PKG_VERSION")).into(),
            system,
            sources: texts.map(|source| source.clone().prepared(&inputs)).collect(),
        })
    }

    /// The same run with other names and literals, and without comments or file names. Each call draws a new secret.
    pub fn redacted(mut self) -> Result<Self> {
        let mut script = self.inputs().script()?;
        let texts = script.sources().map(|it| it.text.clone()).filter(|text| !text.trim().is_empty()).collect_vec();
        self.system.extend(script.amp_count().map(|count| ("amps".to_owned(), count.amps.to_string())));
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
        self.system.entry("today".into()).and_modify(|today| *today = redaction.date(today));
        let statistics = statistics.iter().map(|(table, known)| redaction.statistics(table, known)).join("\n");
        let redacted = [statistics].into_iter().chain(scripts.iter().map(|text| redaction.script(text)));
        Ok(Self { sources: redacted.zip(0..).map(|(text, n)| Source::new(format!("{n}.sql"), text)).collect(), ..self })
    }

    /// The predicted cost of each query that can be planned, with its place.
    pub fn costs(&self) -> Result<Vec<(Place, Cost)>> {
        let of_statement = |statement: Statement| {
            let plans = Planner::default().plans_of(&statement).unwrap_or_default();
            plans.into_iter().map(move |plan| (statement.place(0..0), plan.cost))
        };
        Ok(self.inputs().script()?.flat_map(of_statement).collect())
    }

    /// The run, as inputs.
    pub fn inputs(&self) -> Inputs {
        Inputs { sources: self.clone().into_sources().collect(), ..Inputs::default() }
    }

    /// The bundle in a file, if that is what the file is.
    pub fn read(source: &Source) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct Head {
            spoolcast_bundle: u32,
        }
        if !(source.text.trim_start().starts_with('{') && source.text.contains("\"spoolcast_bundle\"")) {
            return Ok(None);
        }
        let damaged = |error| Error::in_file(&source.name, format!("the bundle is damaged: {error}"));
        match serde_json::from_str::<Head>(&source.text).map_err(damaged)?.spoolcast_bundle {
            VERSION => {
                // Earlier releases removed only the passwords of .LOGON.
                let bundle: Self = serde_json::from_str(&source.text).map_err(damaged)?;
                Ok(Some(Self {
                    sources: bundle.sources.into_iter().map(Source::without_passwords).collect(),
                    ..bundle
                }))
            }
            other => Err(Error::in_file(
                &source.name,
                format!("the bundle has version {other}, and this release reads up to version {VERSION}"),
            )),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a bundle has only string keys") + "\n"
    }

    /// The files that it stands for. Its system is one of them, so that later files and settings override it.
    pub fn into_sources(self) -> impl Iterator<Item = Source> {
        let system: String = self.system.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        [Source::new("(bundle).toml", system)].into_iter().chain(self.sources)
    }
}
