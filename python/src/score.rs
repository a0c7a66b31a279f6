//! `score`.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;
use spoolcast::rules::Selection;

use crate::convert::{Object, inputs, pairs, result};
use crate::planner::Engine;
use crate::run::Length;

/// Says how often the model predicts the real plans among some files and folders. With `redact`, the result also has a
/// redacted bundle of the misses.
#[pyfunction]
#[pyo3(signature = (*files, amps=None, settings=None, planner=None, redact=false))]
pub fn score<'py>(
    py: Python<'py>,
    files: Vec<PathBuf>,
    amps: Option<u32>,
    settings: Option<&Object>,
    planner: Option<&Object>,
    redact: bool,
) -> PyResult<Object<'py>> {
    let mut inputs = inputs(py, files, None)?;
    inputs.settings = pairs(settings)?;
    if let Some(amps) = amps {
        inputs = inputs.with_setting("amps", amps);
    }
    let fields = Engine::new(planner, Selection::Teradata)?.run(py, Length::Long, move |planner, _| {
        let mut score = planner.score(inputs)?;
        let mut bundle = None;
        if redact {
            let misses = score.redacted_misses();
            score.warnings.extend(misses.warnings);
            bundle = (!misses.bundle.sources.is_empty()).then(|| misses.bundle.to_json());
        }
        let mut fields = json!(score);
        fields["text"] = score.to_string().into();
        fields["bundle"] = bundle.into();
        Ok(fields)
    })?;
    result(py, "Score", fields)
}
