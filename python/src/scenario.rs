//! `Scenario`.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;
use spoolcast::rules::Selection;
use spoolcast::{Axis, Comparison, DesignOptions, Difference, Inputs, Planned, Sweep, Workload};

use crate::catalog::Catalog;
use crate::change::{Change, changes};
use crate::convert::{
    Object, Raise, from_json, from_package, items, refuse, result, text_of, to_json, to_python, warn,
};
use crate::plan::Plan;
use crate::planner::Engine;
use crate::run::Length;

/// A weighted workload with its plans. It never changes: `with_changes` makes another.
#[pyclass(frozen, module = "spoolcast")]
pub struct Scenario {
    scenario: Arc<spoolcast::Scenario>,
    origin: Arc<Origin>,
}

/// What a scenario was made from, which is what its pickle holds.
struct Origin {
    catalog: Py<Catalog>,
    planner: Option<Py<PyAny>>,
    engine: Engine,
    inputs: Inputs,
    weights: Vec<(String, f64)>,
}

type Pickled = (Py<Catalog>, Option<Py<PyAny>>, String);

impl Scenario {
    fn plan(
        catalog: Bound<Catalog>,
        planner: Option<Object>,
        inputs: Inputs,
        weights: Vec<(String, f64)>,
    ) -> PyResult<Self> {
        let py = catalog.py();
        let engine = Engine::new(planner.as_ref(), Selection::Teradata)?;
        let origin = Arc::new(Origin {
            catalog: catalog.unbind(),
            planner: planner.map(Bound::unbind),
            engine,
            inputs,
            weights,
        });
        let own = origin.clone();
        let scenario = origin.engine.run(py, Length::Long, move |planner, _| {
            let workload = Workload::on(&own.catalog.get().catalog, own.inputs.clone())?.with_planner(planner);
            workload.weigh_all(&own.weights)?.plan()
        })?;
        Ok(Self { scenario: scenario.into(), origin })
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python,
        length: Length,
        work: impl FnOnce(&spoolcast::Scenario, spoolcast::Progress) -> spoolcast::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let scenario = self.scenario.clone();
        // The library's threads must be those of our pool, which a forked child starts anew.
        let uses_threads = self.__len__() >= spoolcast::Scenario::FEWEST_FOR_THREADS;
        let length = if uses_threads { Length::Long } else { length };
        self.origin.engine.run(py, length, move |_, progress| work(&scenario, progress))
    }

    fn changed(&self, py: Python, changes: Vec<spoolcast::Change>) -> PyResult<Self> {
        Ok(Self {
            scenario: self.run(py, Length::Short, |scenario, _| scenario.with(changes))?.into(),
            origin: self.origin.clone(),
        })
    }

    fn by_name<'py>(&self, py: Python<'py>, plans: impl Iterator<Item = Arc<Planned>>) -> PyResult<Bound<'py, PyDict>> {
        let dict = PyDict::new(py);
        for (member, planned) in self.scenario.members().iter().zip(plans) {
            dict.set_item(&member.name, Plan::new(planned, &self.origin.engine))?;
        }
        Ok(dict)
    }
}

fn comparison<'py>(py: Python<'py>, comparison: &Comparison) -> PyResult<Object<'py>> {
    let totals = comparison.totals();
    let names = |statements: &[&Difference]| statements.iter().map(|it| it.name.clone()).collect::<Vec<_>>();
    let fields = json!({
        "before": totals.before,
        "after": totals.after,
        "winners": names(&totals.winners),
        "losers": names(&totals.losers),
        "statements": comparison.statements,
        "text": comparison.to_string(),
    });
    result(py, "Comparison", fields)
}

fn axis((key, values): &(Object, Object)) -> PyResult<Axis> {
    let key: String = key.extract()?;
    match values.extract::<String>() {
        Ok(text) => Axis::parse(&key, &text).raise(values.py()),
        Err(_) => Ok(Axis { key, values: values.try_iter()?.map(|value| text_of(&value?)).collect::<PyResult<_>>()? }),
    }
}

/// The fields of the package's `Sweep`.
fn sweep_fields(sweep: &Sweep) -> serde_json::Value {
    let key_and_values = |axis: &Axis| match axis.numbers() {
        Some(numbers) => json!([axis.key, numbers]),
        None => json!([axis.key, axis.values]),
    };
    let axes: Vec<_> = [&sweep.x].into_iter().chain(&sweep.y).map(key_and_values).collect();
    let whole = json!(sweep);
    json!({
        "axes": axes,
        "costs": whole["cost"],
        "plans": whole["plan"],
        "regions": whole["regions"],
        "flips": sweep.flips,
        "text": sweep.to_string(),
        "svg": sweep.svg(),
    })
}

#[pymethods]
impl Scenario {
    #[new]
    #[pyo3(signature = (catalog, sql=None, *, files=None, weights=None, planner=None))]
    fn new(
        catalog: Bound<Catalog>,
        sql: Option<&Object>,
        files: Option<Vec<PathBuf>>,
        weights: Option<&Object>,
        planner: Option<Object>,
    ) -> PyResult<Self> {
        let py = catalog.py();
        let inputs = catalog.get().statements(py, sql, files)?;
        let weights = items(weights)?.into_iter().map(|(name, weight)| Ok((name.extract()?, weight.extract()?)));
        let planned = Self::plan(catalog, planner, inputs, weights.collect::<PyResult<_>>()?)?;
        planned.origin.catalog.get().warn_of_new(py, planned.scenario.workload().warnings())?;
        Ok(planned)
    }

    /// The scenario with changes made, and then settings given by keyword. Only what they touch is planned again.
    #[pyo3(signature = (*changes, **settings))]
    fn with_changes(&self, py: Python, changes: Vec<Change>, settings: Option<&Object>) -> PyResult<Self> {
        let changed = self.changed(py, self::changes(changes, settings)?)?;
        warn(py, changed.scenario.notes().iter().skip(self.scenario.notes().len()))?;
        Ok(changed)
    }

    /// The weighted sum of the plans' costs, in the unit of the objective.
    #[getter]
    fn cost(&self) -> f64 {
        self.scenario.cost()
    }

    /// All the changes so far.
    #[getter]
    fn changes(&self) -> Vec<Change> {
        self.scenario.changes().iter().cloned().map(Change).collect()
    }

    /// Each statement's plan by its name.
    #[getter]
    fn plans<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        self.by_name(py, self.scenario.iter().map(|(_, planned)| planned.clone()))
    }

    /// One row for each statement, with its weight and costs.
    fn to_pandas<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        let rows = self.scenario.iter().map(|(member, planned)| {
            let cost = planned.physical.cost;
            (&member.name, member.weight, planned.physical.rows, cost.elapsed(), cost.cpu(), cost.ios(), cost.spool())
        });
        from_package(py, "scenario_frame")?.call1((rows.collect::<Vec<_>>(),))
    }

    /// Each statement here beside the one of its name in `after`.
    fn compare<'py>(&self, py: Python<'py>, after: &Self) -> PyResult<Object<'py>> {
        comparison(py, &self.scenario.compare(&after.scenario))
    }

    /// This scenario's plans, step for step, at what they would cost in another of the same workload.
    fn priced_in<'py>(&self, py: Python<'py>, other: &Self) -> PyResult<Bound<'py, PyDict>> {
        let other = other.scenario.clone();
        self.by_name(
            py,
            self.run(py, Length::Short, move |scenario, _| scenario.priced_in(&other))?.into_iter().map(Arc::new),
        )
    }

    /// Costs and plans over one or two keys of `Change`, each with its values or a range such as "1..1e4:50".
    fn sweep<'py>(&self, py: Python<'py>, axes: &Object) -> PyResult<Object<'py>> {
        let (x, y) = match &items(Some(axes))?[..] {
            [x] => (axis(x)?, None),
            [x, y] => (axis(x)?, Some(axis(y)?)),
            _ => return refuse(py, "a sweep varies one or two settings"),
        };
        let fields = self
            .run(py, Length::Long, |scenario, progress| Ok(sweep_fields(&scenario.sweep_watched(x, y, progress)?)))?;
        result(py, "Sweep", fields)
    }

    /// Searches for the physical design under which the workload and its loads cost least.
    #[pyo3(signature = (**options))]
    fn design<'py>(&self, py: Python<'py>, options: Option<&Object<'py>>) -> PyResult<Object<'py>> {
        let options: DesignOptions = match options {
            Some(given) => from_json(py, &py.import("json")?.call_method1("dumps", (given,))?.extract::<String>()?)?,
            None => DesignOptions::default(),
        };
        let design =
            self.run(py, Length::Long, move |scenario, progress| scenario.design_watched(&options, progress))?;
        let fields = json!({
            "proposals": design.proposals,
            "loads": design.loads,
            "storage": design.storage,
            "exhaustive": design.exhaustive,
            "notes": design.notes,
            "text": design.report(),
        });
        let changes: Vec<_> = design.changes.iter().cloned().map(Change).collect();
        let parts = (changes, comparison(py, &design.comparison)?, result(py, "Migration", json!(design.migration))?);
        from_package(py, "Design")?.call(parts, Some(to_python(py, &fields)?.cast()?))
    }

    #[staticmethod]
    fn _restore(catalog: Bound<Catalog>, planner: Option<Object>, state: &str) -> PyResult<Self> {
        let py = catalog.py();
        let (inputs, weights, changes) = from_json(py, state)?;
        Self::plan(catalog, planner, inputs, weights)?.changed(py, changes)
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<(Object<'py>, Pickled)> {
        let py = this.py();
        let Self { scenario, origin } = this.get();
        let state = to_json(&(&origin.inputs, &origin.weights, scenario.changes()));
        let planner = origin.planner.as_ref().map(|planner| planner.clone_ref(py));
        Ok((this.get_type().getattr("_restore")?, (origin.catalog.clone_ref(py), planner, state)))
    }

    fn __getitem__(&self, py: Python, name: &str) -> PyResult<Plan> {
        Ok(Plan::new(self.scenario.planned(name).raise(py)?.clone(), &self.origin.engine))
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, pyo3::types::PyIterator>> {
        self.plans(py)?.try_iter()
    }

    fn __len__(&self) -> usize {
        self.scenario.members().len()
    }

    fn __repr__(&self) -> String {
        let counted = spoolcast::report::words::plural;
        format!(
            "<Scenario of {} with {}>",
            counted(self.__len__(), "statement"),
            counted(self.scenario.changes().len(), "change")
        )
    }
}
