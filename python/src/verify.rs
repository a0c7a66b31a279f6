//! `verify`.

use pyo3::prelude::*;
use serde_json::json;
use spoolcast::rules::Selection;
use spoolcast::{Source, VerifyOptions};

use crate::catalog::Catalog;
use crate::convert::{Object, refuse, result};
use crate::planner::Engine;
use crate::run::Length;

/// Says whether two statements are equivalent, with a proof or with rows that tell them apart. `effort` multiplies the
/// work that it does before giving up.
#[pyfunction]
#[pyo3(signature = (catalog, old, new, *, planner=None, effort=1))]
pub fn verify<'py>(
    py: Python<'py>,
    catalog: &Catalog,
    old: String,
    new: String,
    planner: Option<&Object>,
    effort: u16,
) -> PyResult<Object<'py>> {
    if effort == 0 {
        return refuse(py, "the effort must be 1 or more");
    }
    let options = VerifyOptions { effort, variables: catalog.inputs.variables.clone() };
    let catalog = catalog.catalog.clone();
    let fields = Engine::new(planner, Selection::All)?.run(py, Length::Long, move |planner, _| {
        let verified = planner.verify(&catalog, Source::new("old", old), Source::new("new", new), &options)?;
        let mut fields = json!(verified);
        fields["text"] = verified.to_string().into();
        Ok(fields)
    })?;
    result(py, "Verified", fields)
}
