//! `Change`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use spoolcast::{Inputs, TableChange};

use crate::convert::{Object, Raise, from_json, names, pairs, text_of, to_json, warn};

/// One change to the system, to a table or to what is known of it. `Change(key, value)` takes what `--change` does.
#[pyclass(frozen, eq, from_py_object, module = "spoolcast")]
#[derive(Clone, PartialEq)]
pub struct Change(pub spoolcast::Change);

fn of_table(table: &str, change: TableChange) -> Change {
    Change(spoolcast::Change::table(table, change))
}

/// Changes, then system settings given by keyword.
pub fn changes(given: Vec<Change>, settings: Option<&Object>) -> PyResult<Vec<spoolcast::Change>> {
    let settings = pairs(settings)?.into_iter().map(|(key, value)| spoolcast::Change::set(key, value));
    Ok(given.into_iter().map(|change| change.0).chain(settings).collect())
}

#[pymethods]
impl Change {
    #[new]
    fn new(key: &str, value: &Object) -> PyResult<Self> {
        let is_list = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
        let text = if is_list { names(value)?.join(",") } else { text_of(value)? };
        spoolcast::Change::parse(key, &text).map(Self).raise(value.py())
    }

    #[staticmethod]
    fn amps(amps: u32) -> Self {
        Self(spoolcast::Change::amps(amps))
    }

    /// Other work's utilisation of the AMP worker tasks, from 0 to below 1.
    #[staticmethod]
    fn load(awt_busy: f64) -> Self {
        Self(spoolcast::Change::load(awt_busy))
    }

    /// The table has this many rows, and its statistics follow.
    #[staticmethod]
    fn rows(table: &str, rows: f64) -> Self {
        of_table(table, TableChange::Rows(rows))
    }

    /// The same, by a factor.
    #[staticmethod]
    fn scale(table: &str, factor: f64) -> Self {
        of_table(table, TableChange::Scale(factor))
    }

    /// The conditions on a table or alias keep this share of its rows.
    #[staticmethod]
    fn selectivity(alias: String, share: f64) -> Self {
        Self(spoolcast::Change::Selectivity { alias, share })
    }

    /// A statistic says that the columns have this many distinct values.
    #[staticmethod]
    fn distinct(table: &str, columns: &Object, values: f64) -> PyResult<Self> {
        Ok(of_table(table, TableChange::Distinct(names(columns)?, values)))
    }

    /// This share of the rows has the most frequent value.
    #[staticmethod]
    fn skew(table: &str, columns: &Object, share: f64) -> PyResult<Self> {
        Ok(of_table(table, TableChange::Skew(names(columns)?, share)))
    }

    /// This share of the rows is NULL.
    #[staticmethod]
    fn nulls(table: &str, columns: &Object, share: f64) -> PyResult<Self> {
        Ok(of_table(table, TableChange::Nulls(names(columns)?, share)))
    }

    #[staticmethod]
    fn collect_statistics(table: &str, columns: &Object) -> PyResult<Self> {
        Ok(of_table(table, TableChange::CollectStatistics(names(columns)?)))
    }

    /// Of the whole table if no column is named.
    #[staticmethod]
    #[pyo3(signature = (table, columns=None))]
    fn drop_statistics(table: &str, columns: Option<&Object>) -> PyResult<Self> {
        Ok(of_table(table, TableChange::DropStatistics(columns.map(names).transpose()?.unwrap_or_default())))
    }

    /// Without columns, NO PRIMARY INDEX. A key that the old one enforced is kept.
    #[staticmethod]
    #[pyo3(signature = (table, columns, *, unique=false))]
    fn primary_index(table: &str, columns: &Object, unique: bool) -> PyResult<Self> {
        Ok(of_table(table, TableChange::PrimaryIndex { columns: names(columns)?, unique }))
    }

    /// What follows PARTITION BY, or None for none.
    #[staticmethod]
    fn partitioning(table: &str, by: Option<String>) -> Self {
        of_table(table, TableChange::Partitioning(by))
    }

    /// A secondary index.
    #[staticmethod]
    #[pyo3(signature = (table, columns, *, unique=false))]
    fn index(table: &str, columns: &Object, unique: bool) -> PyResult<Self> {
        Ok(of_table(table, TableChange::Index { columns: names(columns)?, unique }))
    }

    /// A secondary index is kept up, but no plan reads it.
    #[staticmethod]
    fn hide_index(table: &str, columns: &Object) -> PyResult<Self> {
        Ok(of_table(table, TableChange::HideIndex(names(columns)?)))
    }

    /// What changes about a column, as SQL: "BIGINT", "CHARACTER SET LATIN", "DATE NOT NULL".
    #[staticmethod]
    fn column(table: &str, column: &str, definition: &str) -> Self {
        Self(spoolcast::Change::column_type(table, column, definition))
    }

    /// DDL or statistics, as text. CREATE TABLE replaces a table and keeps its statistics.
    #[staticmethod]
    fn sql(text: &str) -> Self {
        Self(spoolcast::Change::sql(text))
    }

    /// The same from files, which may also be exports or a system description.
    #[staticmethod]
    #[pyo3(signature = (*files))]
    fn files(py: Python, files: Vec<PathBuf>) -> PyResult<Self> {
        let mut inputs = Inputs::read(files).raise(py)?;
        // They are given here, since a catalog takes a change without a word.
        warn(py, inputs.take_warnings())?;
        Ok(Self(spoolcast::Change::Script(inputs)))
    }

    #[staticmethod]
    fn _restore(py: Python, state: &str) -> PyResult<Self> {
        from_json(py, state).map(Self)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Object<'py>, (String,))> {
        Ok((this.get_type().getattr("_restore")?, (to_json(&this.get().0),)))
    }

    fn __hash__(&self) -> u64 {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        BuildHasherDefault::<DefaultHasher>::default().hash_one(self.0.to_string())
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        format!("<Change {}>", self.0)
    }
}
