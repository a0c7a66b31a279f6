//! `Catalog`.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use serde_json::json;
use spoolcast::import::AmpCount;
use spoolcast::{Inputs, Migration, System};

use crate::change::{Change, changes};
use crate::convert::{Object, Raise, from_json, inputs, pairs, result, to_json, to_python, warn};
use crate::run::{Length, run};

/// Tables, views, statistics and the system. It never changes.
#[pyclass(frozen, module = "spoolcast")]
pub struct Catalog {
    pub catalog: spoolcast::Catalog,
    /// A pickle holds the texts and the changes, so that it needs no files where it is read.
    pub inputs: Arc<Inputs>,
    changes: Vec<spoolcast::Change>,
    amp_count: Option<AmpCount>,
    /// Whether the number of AMPs was given, and so overrules any exports among the statements run on it.
    sets_amps: bool,
}

impl Catalog {
    fn load(py: Python, inputs: Inputs) -> PyResult<(Self, Vec<String>)> {
        let inputs = Arc::new(inputs);
        run(py, Length::Long, move |_| {
            let mut script = Inputs::clone(&inputs).script()?;
            script.run_to_end()?;
            let catalog = Self {
                catalog: script.catalog().clone(),
                inputs,
                changes: Vec::new(),
                amp_count: script.amp_count().cloned(),
                sets_amps: script.sets_amps(),
            };
            Ok((catalog, script.warnings()))
        })
    }

    fn changed(&self, py: Python, more: Vec<spoolcast::Change>) -> PyResult<Self> {
        let catalog = py.detach(|| spoolcast::Change::apply_all(&more, &self.catalog)).raise(py)?;
        let moves_amps = catalog.system.amps != self.catalog.system.amps;
        Ok(Self {
            inputs: self.inputs.clone(),
            changes: [&self.changes[..], &more].concat(),
            amp_count: if moves_amps { None } else { self.amp_count.clone() },
            sets_amps: self.sets_amps || moves_amps || more.iter().any(spoolcast::Change::sets_amps),
            catalog,
        })
    }

    /// Statements to run on this catalog, with its script variables.
    pub fn statements(&self, py: Python, sql: Option<&Object>, files: Option<Vec<PathBuf>>) -> PyResult<Inputs> {
        let inputs = Inputs { variables: self.inputs.variables.clone(), ..inputs(py, files.unwrap_or_default(), sql)? };
        // A script takes any other number of AMPs for one that was given.
        let amps = self.catalog.system.amps;
        if self.sets_amps && amps == System::default().amps {
            return Ok(inputs.with_setting("amps", amps));
        }
        Ok(inputs)
    }

    /// Gives the warnings of statements that ran on this catalog, but for those that it has given itself.
    pub fn warn_of_new(&self, py: Python, warnings: &[String]) -> PyResult<()> {
        let known = self.catalog.unmatched_statistics();
        warn(py, warnings.iter().filter(|warning| !known.contains(warning)))
    }
}

#[pymethods]
impl Catalog {
    #[new]
    #[pyo3(signature = (*files, sql=None, amps=None, settings=None, variables=None))]
    fn new(
        py: Python,
        files: Vec<PathBuf>,
        sql: Option<&Object>,
        amps: Option<u32>,
        settings: Option<&Object>,
        variables: Option<&Object>,
    ) -> PyResult<Self> {
        let mut inputs = inputs(py, files, sql)?;
        inputs.settings.extend(pairs(settings)?);
        if let Some(amps) = amps {
            inputs = inputs.with_setting("amps", amps);
        }
        inputs.variables.extend(pairs(variables)?);
        let (catalog, warnings) = Self::load(py, inputs)?;
        warn(py, warnings)?;
        Ok(catalog)
    }

    /// The catalog with changes made, and then settings given by keyword.
    #[pyo3(signature = (*changes, **settings))]
    fn with_changes(&self, py: Python, changes: Vec<Change>, settings: Option<&Object>) -> PyResult<Self> {
        self.changed(py, self::changes(changes, settings)?)
    }

    /// The DDL of some changes, the steps that make them on a real system, and what to check first.
    /// Raises where a table has to be rebuilt and its own CREATE TABLE is not known, or something could be lost.
    #[pyo3(signature = (*changes))]
    fn migration<'py>(&self, py: Python<'py>, changes: Vec<Change>) -> PyResult<Object<'py>> {
        result(py, "Migration", json!(Migration::of(&self.catalog, &self::changes(changes, None)?).raise(py)?))
    }

    /// Each table's rows by its name; None where they are unknown.
    #[getter]
    fn tables<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let rows = self
            .catalog
            .tables()
            .map(|(id, table)| (table.name.to_string(), json!(self.catalog.statistics(id).row_count())));
        to_python(py, &rows.collect::<serde_json::Map<_, _>>())
    }

    /// Every system setting by its key.
    #[getter]
    fn settings<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let value = |toml: Option<String>| toml.and_then(|toml| serde_json::from_str(&toml).ok()).unwrap_or_default();
        let settings = self.catalog.system.settings().into_iter().map(|(key, toml)| (key, value(toml)));
        to_python(py, &settings.collect::<serde_json::Map<_, _>>())
    }

    /// A table's own CREATE TABLE, with the changes since written into it. Where there is none, a comment says why,
    /// and a sketch follows.
    fn ddl(&self, py: Python, table: &str) -> PyResult<String> {
        let table = self.catalog.table(self.catalog.find_table(&table.into()).raise(py)?);
        Ok(spoolcast::sql::TableDefinition::sql_or_sketch(&self.catalog, table))
    }

    #[staticmethod]
    fn _restore(py: Python, state: &str) -> PyResult<Self> {
        let (inputs, changes) = from_json(py, state)?;
        Self::load(py, inputs)?.0.changed(py, changes)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Object<'py>, (String,))> {
        Ok((this.get_type().getattr("_restore")?, (to_json(&(&this.get().inputs, &this.get().changes)),)))
    }

    fn __repr__(&self) -> String {
        let source = self.amp_count.as_ref().map_or(String::new(), |count| format!(", by {}", count.source()));
        format!("<Catalog of {} tables on {} AMPs{source}>", self.catalog.tables().count(), self.catalog.system.amps)
    }
}
