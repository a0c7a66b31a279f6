//! The package's `Planner`, as the library's.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use spoolcast::catalog::{Memory, Work};
use spoolcast::model::{CostModel, Counts, Estimator, Force, Operation, Relation, Tally};
use spoolcast::rules::Selection;
use spoolcast::{Planner, PlannerOptions, Progress};

use crate::convert::{Object, Raise, choice, items, names, refuse, to_python};
use crate::run::{Length, run};

/// A planner, and the first exception that its callbacks have raised.
#[derive(Clone)]
pub struct Engine {
    pub planner: Planner,
    raised: Arc<Mutex<Option<PyErr>>>,
    /// Of planning one statement.
    length: Length,
}

/// Those of the package's `Planner`.
#[derive(FromPyObject)]
struct Fields<'py> {
    rules: Option<String>,
    rules_files: Vec<PathBuf>,
    enable: Object<'py>,
    disable: Object<'py>,
    exhaustive: bool,
    order: Object<'py>,
    together: Vec<Object<'py>>,
    methods: Object<'py>,
    geographies: Object<'py>,
    estimator: Option<Py<PyAny>>,
    cost_model: Option<Py<PyAny>>,
}

impl Engine {
    /// `default` is the rules where the planner names none.
    pub fn new(given: Option<&Object>, default: Selection) -> PyResult<Self> {
        let raised = Arc::default();
        let Some(given) = given else {
            return Ok(Self { planner: Planner::new(default), raised, length: Length::Short });
        };
        let py = given.py();
        let fields: Fields = given.extract()?;
        let mut planner = fields.options(py)?.planner(default).raise(py)?;
        planner.options.forced = fields.forces(py)?;
        let callback = |function| Callback { function, raised: Arc::clone(&raised) };
        if let Some(function) = fields.estimator {
            planner = planner.with_estimator(callback(function));
        }
        if let Some(function) = fields.cost_model {
            planner = planner.with_cost_model(callback(function));
        }
        let length = if fields.exhaustive { Length::Long } else { Length::Short };
        Ok(Self { planner, raised, length })
    }

    /// See [`run`]. An exception in a callback is raised from here.
    pub fn run<T: Send + 'static>(
        &self,
        py: Python,
        length: Length,
        work: impl FnOnce(Planner, Progress) -> spoolcast::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let planner = self.planner.clone();
        let result = run(py, length.max(self.length), move |progress| work(planner, progress));
        match self.raised.lock().unwrap_or_else(PoisonError::into_inner).take() {
            Some(exception) => Err(exception),
            None => result,
        }
    }
}

impl Fields<'_> {
    fn options(&self, py: Python) -> PyResult<PlannerOptions> {
        Ok(PlannerOptions {
            rules: self.rules.as_ref().map(|word| choice(py, word)).transpose()?,
            rules_files: self.rules_files.clone(),
            enable: names(&self.enable)?,
            disable: names(&self.disable)?,
            exhaustive: self.exhaustive,
        })
    }

    fn forces(&self, py: Python) -> PyResult<Vec<Force>> {
        let mut forces = Vec::new();
        let order = names(&self.order)?;
        if !order.is_empty() {
            forces.push(Force::Order(order));
        }
        for aliases in &self.together {
            forces.push(Force::Together(names(aliases)?));
        }
        for (aliases, method) in items(Some(&self.methods))? {
            forces.push(Force::Method(names(&aliases)?, choice(py, &method.extract::<String>()?)?));
        }
        for (aliases, geography) in items(Some(&self.geographies))? {
            forces.push(Force::Geography(names(&aliases)?, choice(py, &geography.extract::<String>()?)?));
        }
        Ok(forces)
    }
}

/// A Python function at one of the library's extension points.
struct Callback {
    function: Py<PyAny>,
    raised: Arc<Mutex<Option<PyErr>>>,
}

impl Callback {
    /// After an exception the function is left alone, and the built-in figures stand in until the call ends.
    fn call<T>(&self, call: impl FnOnce(&Object) -> PyResult<Option<T>>) -> Option<T> {
        let raised = || self.raised.lock().unwrap_or_else(PoisonError::into_inner);
        if raised().is_some() {
            return None;
        }
        match Python::try_attach(|py| call(self.function.bind(py)))? {
            Ok(answer) => answer,
            Err(exception) => {
                *raised() = Some(exception);
                None
            }
        }
    }
}

fn checked(py: Python, what: &str, figure: f64) -> PyResult<f64> {
    if figure >= 0.0 && figure.is_finite() {
        Ok(figure)
    } else {
        refuse(py, format!("{what} must be 0 or more, not {figure}"))
    }
}

pub fn checked_rows(py: Python, rows: f64) -> PyResult<f64> {
    checked(py, "a number of rows", rows)
}

impl Estimator for Callback {
    fn rows(&self, relation: &Relation, estimate: f64) -> Option<f64> {
        if !relation.is_join {
            return None;
        }
        self.call(|function| {
            let aliases = PyTuple::new(function.py(), relation.aliases.iter().map(|alias| alias.as_str()))?;
            let rows: Option<f64> = function.call1((aliases, estimate))?.extract()?;
            rows.map(|rows| checked_rows(function.py(), rows)).transpose()
        })
    }
}

impl CostModel for Callback {
    fn count(&self, operation: &Operation, memory: &Memory, work: &mut Counts) {
        let mut usual = Counts::default();
        operation.count(memory, &mut usual);
        let given = self.call(|function| {
            let py = function.py();
            let tagged = serde_json::json!(operation);
            let Some((name, inputs)) = tagged.as_object().and_then(|it| it.iter().next()) else { return Ok(None) };
            let counts: HashMap<_, _> =
                usual.iter().filter(|it| it.1 > 0.0).map(|(kind, count)| (kind.name(), count)).collect();
            let given: Option<HashMap<String, f64>> =
                function.call1((name, to_python(py, inputs)?, counts))?.extract()?;
            let Some(given) = given else { return Ok(None) };
            let mut own = Counts::default();
            for (kind, count) in given {
                own.add(choice::<Work>(py, &kind)?, checked(py, "a count of work", count)?);
            }
            Ok(Some(own))
        });
        work.add_scaled(&given.unwrap_or(usual), 1.0);
    }
}
