//! The steps that keep a changed table's join indexes up to date (manual, pp. 346 to 355).
//!
//! The rows that leave or enter an index are spooled on its primary index before the table changes, and afterwards
//! deleted from it or merged into it. Where an index of the join index finds them, one step changes them in place.

use spoolcast_algebra::{Effect, SourceId, Upkeep};

use super::change::spools_for;
use super::fast_paths::fast_delete;
use super::maintenance::{Maintenance, RowChange};
use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::{Destination, Operator};
use crate::physical::row_set::{RowSet, Storage};

/// Carries out one of the statement's [`Upkeep`]s. Its last input is all that the statement does before.
#[derive(Clone, Copy, Debug)]
struct KeepUp {
    number: usize,
    way: Way,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    /// From its first input, which is a spool or a row of constants.
    Merging,
    /// As it reads its first input, which is the index.
    InPlace,
    /// By the fast path, since the table is emptied by that.
    Emptying,
}

/// An ending of the statement, followed by the upkeep of each join index. `None` if one has no plan.
pub(super) fn followed_by_upkeep<'a>(
    memo: &mut impl Memo<'a>,
    mut ending: &'a Candidate<'a>,
) -> Option<&'a Candidate<'a>> {
    let costing = memo.costing();
    let empties_table = matches!(fast_delete(costing.prepared, costing.system), Some(Ok(levels)) if levels.is_empty());
    let mut each = costing.prepared.space().upkeep.iter().enumerate();
    while let Some((number, upkeep)) = each.next() {
        let keep_up = |way, inputs: &[&'a Candidate<'a>]| Candidate::new(costing, KeepUp { number, way }, inputs);
        let candidates = memo.winners(upkeep.root, Required::Nothing);
        ending = if empties_table {
            keep_up(Way::Emptying, &[ending])
        } else if let Some(found) = candidates.iter().find(|it| is_found_by_index(costing, upkeep, &it.rows)) {
            if upkeep.effect == Effect::Replace {
                each.next();
            }
            keep_up(Way::InPlace, &[found, ending])
        } else if let Some(constants) = candidates.iter().find(|it| it.rows.storage == Storage::Constants) {
            keep_up(Way::Merging, &[constants, ending])
        } else {
            let spools = spools_for(memo, upkeep.root, costing.query.symbols[upkeep.index].table, &upkeep.values);
            keep_up(Way::Merging, &[memo.best_of(spools.into_iter()).first()?, ending])
        };
    }
    Some(ending)
}

/// Whether rows that leave a join index are read from it by its primary or a secondary index (manual, p. 351).
fn is_found_by_index(costing: &Costing, upkeep: &Upkeep, rows: &RowSet) -> bool {
    let symbols = costing.query.symbols;
    let is_of_index = |source: SourceId| symbols[source].table == symbols[upkeep.index].table;
    let is_looked_up = costing.path_of(rows).is_some_and(|path| path.values > 0.0 && is_of_index(path.read.source));
    is_looked_up && upkeep.effect != Effect::Add
}

impl KeepUp {
    /// What the step does to each row that it takes.
    fn effect(self, upkeep: &Upkeep) -> Effect {
        if upkeep.effect == Effect::Replace && self.way != Way::InPlace { Effect::Remove } else { upkeep.effect }
    }
}

impl Algorithm for KeepUp {
    fn role(&self) -> Role {
        Role::Action
    }

    fn output(&self, _: &Costing, inputs: &[&RowSet]) -> RowSet {
        *inputs[inputs.len() - 1]
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let upkeep = &costing.prepared.space().upkeep[self.number];
        let maintenance = Maintenance::of(costing, &costing.query.sources[upkeep.index.0 as usize]);
        if self.way == Way::Emptying {
            costing.start_step_on_all_amps(meter);
            return maintenance.empty(meter);
        }
        let rows = inputs[0];
        let change = match self.effect(upkeep) {
            Effect::Remove => RowChange::DELETE,
            Effect::Replace => RowChange::update(&[]),
            Effect::Add => RowChange::INSERT,
        };
        costing.start_step_reading(meter, rows);
        match rows.table() {
            Some(path) => maintenance.as_it_reads(costing.stored(path)).change(meter, change, &rows.volume),
            None => maintenance.change(meter, change, &rows.volume),
        }
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let upkeep = &builder.costing.prepared.space().upkeep[self.number];
        let [step] = charged.steps();
        let changed_rows = if self.way == Way::Emptying {
            builder.step(step).operator = Operator::FastDelete(Vec::new());
            builder.costing.query.table_rows(upkeep.index)
        } else {
            let [rows, _] = charged.take_inputs();
            builder.attach(step, rows.source);
            rows.rows.volume.total()
        };
        builder.step(step).changed_rows = Some(changed_rows);
        builder.step(step).destination = Destination::JoinIndex { upkeep: self.number, effect: self.effect(upkeep) };
        Source::step(step)
    }
}
