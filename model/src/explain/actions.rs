//! The steps that act on a table, in EXPLAIN's terms.

use spoolcast_algebra::{Action, Effect};

use super::describer::Describer;
use crate::physical::actions::fast_paths::{fast_delete, fast_insert};
use crate::physical::{self, Operator};
use crate::steps::{Op, Step};

impl Describer<'_> {
    /// Makes a step the one that acts on the target.
    pub(super) fn describe_action(&self, physical: &physical::Step, step: &mut Step) {
        let space = self.prepared.space();
        let reads_a_spool = physical.reads().next().is_some();
        let (op, detail) = match space.action {
            Action::Insert { .. } if step.inputs.is_empty() => (Op::Merge, Some("INSERT")),
            Action::Insert { .. } => (Op::Merge, None),
            Action::Update { .. } if reads_a_spool => (Op::Update, Some("MERGE UPDATE")),
            Action::Update { .. } => (Op::Update, None),
            Action::Delete { .. } if reads_a_spool => (Op::Delete, Some("MERGE DELETE")),
            Action::Delete { .. } => (Op::Delete, None),
            Action::Merge { upsert: true, .. } => (Op::Update, Some("UPSERT")),
            Action::Merge { .. } => (Op::Merge, Some("MERGE INTO")),
            Action::CollectStatistics { .. } => (Op::Other, Some("COLLECT STATISTICS")),
            Action::Select { .. } => unreachable!("a SELECT acts on no table"),
        };
        step.op = op;
        step.detail = detail.map(String::from);
        step.condition = step.join.take().and_then(|join| join.condition).or(step.condition.take());
        step.target = self.target().map(|table| self.table_name(table));
        step.fast_path = matches!(physical.operator, Operator::FastDelete(_));
        step.rows = Some(physical.changed_rows.unwrap_or(self.physical.rows));
        step.confidence = Some(self.prepared.estimates[space.root].confidence);
        step.notes.extend(self.note_on_fast_path(physical));
    }

    /// Makes a step one that changes a join index.
    pub(super) fn describe_upkeep(&self, physical: &physical::Step, upkeep: usize, effect: Effect, step: &mut Step) {
        let upkeep = &self.prepared.space().upkeep[upkeep];
        let reads_a_spool = physical.reads().next().is_some();
        let (op, detail) = match effect {
            Effect::Remove => (Op::Delete, reads_a_spool.then_some("MERGE DELETE")),
            Effect::Replace => (Op::Update, None),
            Effect::Add => (Op::Merge, (!reads_a_spool).then_some("INSERT")),
        };
        step.op = op;
        step.detail = detail.map(String::from);
        step.target = Some(self.query.table(upkeep.index).name.to_string());
        step.rows = physical.changed_rows;
        step.confidence = Some(self.prepared.estimates[upkeep.root].confidence);
    }

    fn note_on_fast_path(&self, step: &physical::Step) -> Option<String> {
        if let Operator::FastDelete(levels) = &step.operator {
            let what = if levels.is_empty() { "The table is emptied" } else { "Whole partitions are dropped" };
            return Some(format!(
                "{what} by the fast path, with no journal. That assumes that the request ends its transaction."
            ));
        }
        let obstacle = match fast_insert(self.prepared) {
            Some(Ok(())) => return Some("The target is empty, so the fast path fills it with no journal.".into()),
            Some(Err(obstacle)) => obstacle,
            None => fast_delete(self.prepared, self.system)?.err()?,
        };
        Some(format!("The fast path is not taken: {obstacle}."))
    }
}
