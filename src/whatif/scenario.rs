//! A workload with its plans under some changes.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;
use spoolcast_catalog::{Catalog, Objective};
use spoolcast_model::Cost;

use super::change::Change;
use super::changed_script::ChangedScript;
use super::comparison::{Comparison, Difference};
use super::workload::{Member, Workload};
use crate::input::{Error, ErrorKind, Result};
use crate::planner::Planned;

/// A planned workload. It never changes: [`Scenario::with`] makes another, which shares all that the changes leave
/// alone. Its plans are those that a fresh run on the changed catalog gives.
#[derive(Clone)]
pub struct Scenario {
    workload: Arc<Workload>,
    pub(crate) script: ChangedScript,
    /// One for each member. The catalog of one that no change touched is an earlier one, alike in all that it reads.
    pub(crate) plans: Vec<Arc<Planned>>,
}

/// Maps items in order, on all cores unless they are too few to pay for that.
pub(crate) fn each<T: Sync, R: Send>(items: &[T], map: impl Fn(usize, &T) -> R + Sync) -> Vec<R> {
    if items.len() < Scenario::FEWEST_FOR_THREADS {
        return items.iter().enumerate().map(|(at, item)| map(at, item)).collect();
    }
    items.par_iter().enumerate().with_max_len(1).map(|(at, item)| map(at, item)).collect()
}

impl Workload {
    /// Plans every statement. The first fault is an error.
    pub fn plan(self) -> Result<Scenario> {
        let (scenario, faults) = self.plan_the_sound();
        match faults.into_iter().next() {
            Some(fault) => Err(fault),
            None => Ok(scenario),
        }
    }

    /// Plans the statements that can be planned, and returns the faults of the others.
    pub fn plan_the_sound(mut self) -> (Scenario, Vec<Error>) {
        let script = ChangedScript::new(self.outline.clone());
        let results = each(&self.members, |_, member| script.plan(&self.planner, member.place));
        let mut faults = self.faults();
        let mut plans = Vec::new();
        for (member, result) in std::mem::take(&mut self.members).into_iter().zip(results) {
            match result {
                Ok(planned) => {
                    self.members.push(member);
                    plans.push(Arc::new(planned));
                }
                Err(error) => faults.push(error),
            }
        }
        (Scenario { workload: Arc::new(self), script, plans }, faults)
    }
}

impl Scenario {
    /// From this many statements on, planning uses rayon's threads. They cost more than a query or two take to plan.
    pub const FEWEST_FOR_THREADS: usize = 4;

    /// The scenario with more changes, made in order. A change of the system costs each plan space again; one of
    /// statistics estimates it again; one of a definition plans from the text. Other statements keep their plans.
    pub fn with(&self, changes: impl IntoIterator<Item = Change>) -> Result<Self> {
        let script = self.script.with(changes)?;
        script.check_aliases(|alias| self.plans.iter().any(|planned| planned.reads(alias)))?;
        let replan = |at: usize, _: &Member| self.replan(&script, at);
        let plans = each(self.members(), replan).into_iter().collect::<Result<_>>()?;
        Ok(Self { workload: self.workload.clone(), script, plans })
    }

    /// The plan of the member at an index, under the changes of `script`.
    pub(crate) fn replan(&self, script: &ChangedScript, at: usize) -> Result<Arc<Planned>> {
        let planned = script.replan(&self.workload.planner, self.members()[at].place, &self.script, &self.plans[at])?;
        Ok(planned.map_or_else(|| self.plans[at].clone(), Arc::new))
    }

    /// The statements that could be planned, and their planner.
    pub fn workload(&self) -> &Workload {
        &self.workload
    }

    /// Those of its workload.
    pub fn members(&self) -> &[Member] {
        self.workload.members()
    }

    /// All the changes since the workload was planned, in order.
    pub fn changes(&self) -> &[Change] {
        self.script.changes()
    }

    /// What the changes gave cause to say, such as that one can have no effect.
    pub fn notes(&self) -> &[String] {
        self.script.notes()
    }

    /// The catalog once all statements have run.
    pub fn catalog(&self) -> &Catalog {
        self.script.catalog()
    }

    /// Each member with its plan.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Member, &Arc<Planned>)> {
        self.members().iter().zip(&self.plans)
    }

    /// The plan of the one statement that a name stands for; see [`Workload::weigh`].
    pub fn planned(&self, name: &str) -> Result<&Arc<Planned>> {
        if let Some(at) = self.members().iter().position(|member| member.name == name) {
            return Ok(&self.plans[at]);
        }
        let found = self.workload.find(name)?;
        if found.len() > 1 {
            let first = &self.members()[found[0]].name;
            let message = format!("`{name}` stands for {} statements, such as `{first}`", found.len());
            return Err(Error::new(ErrorKind::Name, message));
        }
        Ok(&self.plans[found[0]])
    }

    /// What extraction minimises, and [`Scenario::cost`] adds up.
    pub fn objective(&self) -> Objective {
        self.catalog().system.objective
    }

    /// The weighted sum of the plans' costs, in the unit of the objective.
    pub fn cost(&self) -> f64 {
        self.iter().map(|(member, planned)| member.weight * planned.cost()).sum()
    }

    /// The weighted sums of time and I/O, and the highest peak of spool.
    pub fn total(&self) -> Cost {
        let weighted = |(member, planned): (&Member, &Arc<Planned>)| {
            let cost = planned.physical.cost;
            let times = |figure: Option<f64>| figure.map(|figure| figure * member.weight);
            Cost { elapsed_s: times(cost.elapsed_s), cpu_s: times(cost.cpu_s), io: times(cost.io), ..cost }
        };
        self.iter().map(weighted).sum()
    }

    /// What each plan of this scenario would cost in another of the same workload, step for step: the price of planning
    /// on the wrong statistics or for the wrong system. The tables must have the same design in both.
    pub fn priced_in(&self, other: &Self) -> Result<Vec<Planned>> {
        let is_same = |(a, b): (&Member, &Member)| (&a.name, a.place) == (&b.name, b.place);
        if self.members().len() != other.members().len() || !self.members().iter().zip(other.members()).all(is_same) {
            return Err(Error::usage("plans can be priced only in a scenario of the same workload"));
        }
        let price = |at: usize, member: &Member| {
            let catalog = other.script.catalog_of(member.place.0);
            let planner = self.workload.planner.with_selectivities(other.script.selectivities(), catalog);
            planner.price(&self.plans[at], catalog)
        };
        each(self.members(), price).into_iter().collect()
    }

    /// Each statement here beside the one of its name in `after`.
    pub fn compare(&self, after: &Self) -> Comparison {
        let others: HashMap<_, _> = after.iter().map(|(member, it)| (&member.name, it)).collect();
        let pair = |(member, before): (&Member, &Arc<Planned>)| {
            Some(Difference::new(member, before, others.get(&member.name)?))
        };
        Comparison { objective: self.objective(), statements: self.iter().filter_map(pair).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Inputs;
    use crate::planner::count_searches;

    #[test]
    fn dml_is_planned_once_for_a_scenario_and_once_for_a_change() {
        let tables = "CREATE TABLE sale (id INTEGER, shop INTEGER); CREATE TABLE archive (id INTEGER, shop INTEGER);";
        let catalog = Inputs::default().with_text("tables.sql", tables).catalog().unwrap();
        let workload = || Workload::of_text(&catalog, "INSERT INTO archive SELECT * FROM sale;").unwrap();
        let (base, searches) = count_searches(|| workload().plan().unwrap());
        assert_eq!(searches, 1);
        let (moved, searches) = count_searches(|| base.with([Change::primary_index("archive", ["shop"])]).unwrap());
        assert_eq!(searches, 1);
        assert!(moved.cost() > base.cost());
    }
}
