//! From a physical plan to numbered steps.

use itertools::Itertools;
use spoolcast_algebra::Action;
use spoolcast_catalog::{Feature, System};

use super::describer::Describer;
use crate::physical::{self, Destination, Physical};
use crate::prepare::Prepared;
use crate::steps::{Cost, Counted, Op, Plan, Step};

/// A change to this share of a table's rows spoils its entries in the dictionary cache (documented).
const SPOILING_SHARE: f64 = 0.1;
/// The map of a table that names none.
const DEFAULT_MAP: &str = "TD_MAP1";

impl Prepared {
    /// A plan that was extracted or priced with this on `system`, as people and programs read it.
    pub fn describe(&self, physical: &Physical, system: &System) -> Plan {
        let describer = Describer::new(self, physical, system);
        describer.plan(describer.steps())
    }
}

impl Describer<'_> {
    /// One for each physical step.
    pub(super) fn steps(&self) -> Vec<Step> {
        let mut steps: Vec<Step> = (0..self.physical.steps.len()).map(|index| self.step(index)).collect();
        for group in steps.chunk_by_mut(|a, b| a.number == b.number).filter(|group| group.len() > 1) {
            for (step, place) in group.iter_mut().zip(1..) {
                step.parallel = Some(place);
            }
        }
        steps
    }

    pub(super) fn plan(&self, mut steps: Vec<Step>) -> Plan {
        self.add_spoiling(&mut steps);
        steps.splice(0..0, self.proxy_lock_steps());
        Plan {
            rows: Some(self.physical.rows),
            cost: self.physical.cost,
            steps,
            amp_count: Some(self.physical.map.as_ref().map_or(self.system.amps, |map| map.amps)),
            map: self.system.release.has(Feature::Maps).then(|| self.working_map()),
            result_spool: self.physical.result.map(|spool| self.physical.spool_number(spool)),
            notes: self.plan_notes(),
        }
    }

    fn working_map(&self) -> String {
        let named = self.physical.map.as_ref().and_then(|map| map.name.as_ref());
        named.map_or(DEFAULT_MAP.to_owned(), ToString::to_string)
    }

    /// The map of the one table that a step reads or changes, unless the plan works in that.
    fn other_map(&self, step: &physical::Step) -> Option<String> {
        let table = self.locking().tables_used(step).unique().exactly_one().ok()?;
        let map = self.query.catalog.table(table).map.as_ref()?;
        let has_spool_to_join = step.inputs.len() > 1;
        (!has_spool_to_join && !map.is(&self.working_map())).then(|| map.to_string())
    }

    fn step(&self, index: usize) -> Step {
        let physical = &self.physical.steps[index];
        let work = physical.total.iter().filter(|&(_, total)| total > 0.0);
        let mut outputs = self.physical.writes(physical).map(|spool| self.output(spool));
        let mut step = Step {
            number: physical.number,
            amps: Some(physical.amps),
            map: self.other_map(physical),
            inputs: physical.inputs.iter().filter_map(|input| self.input(index, input)).collect(),
            condition: self.condition(&physical.stages),
            output: outputs.next(),
            more_outputs: outputs.collect(),
            cost: physical.cost,
            repeats: (physical.repeats != 1.0).then_some(physical.repeats),
            goes_back_to: self.start_of_loop_ending_at(index),
            wait_s: Some(physical.wait),
            tasks: Some(physical.tasks),
            work: work.map(|(kind, total)| Counted { kind, total, fullest: physical.fullest[kind] }).collect(),
            locks: self.locks(physical),
            notes: self.step_notes(index),
            ..Step::default()
        };
        if physical.reads_cylinder_index {
            step.inputs[0].cylinder_index = true;
        }
        self.describe_more_joins(&physical.more_joins, &mut step);
        self.describe_operator(&physical.operator, &mut step);
        match physical.destination {
            Destination::Action => self.describe_action(physical, &mut step),
            Destination::JoinIndex { upkeep, effect } => self.describe_upkeep(physical, upkeep, effect, &mut step),
            Destination::Spool(_) | Destination::None => {}
        }
        step
    }

    fn start_of_loop_ending_at(&self, index: usize) -> Option<u32> {
        let recursion = self.physical.loops.iter().find(|recursion| recursion.steps.end == index + 1)?;
        Some(self.physical.steps[recursion.steps.start].number)
    }

    /// Adds the step that spoils the dictionary cache, after new statistics or a large change.
    fn add_spoiling(&self, steps: &mut Vec<Step>) {
        let Some(table) = self.target() else { return };
        if steps.first().is_none_or(|first| first.op != Op::Lock) {
            return;
        }
        let table_rows = self.query.catalog.statistics(table).row_count().unwrap_or(0.0);
        let collects = matches!(self.prepared.space().action, Action::CollectStatistics { .. });
        if !collects && self.physical.rows < SPOILING_SHARE * table_rows {
            return;
        }
        let end = steps.pop_if(|step| step.op == Op::Other && step.target.is_none());
        let number = steps.last().map_or(0, |last| last.number) + 1;
        let target = Some(self.table_name(table));
        steps.push(Step { number, detail: Some("SPOIL".into()), target, cost: Cost::FREE, ..Step::default() });
        steps.extend(end.map(|end| Step { number: number + 1, ..end }));
    }
}
