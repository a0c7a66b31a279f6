//! The remote nested join: one row goes to the AMP of its matches, and finds them by a primary or unique index.

use spoolcast_algebra::JoinKind;

use super::indexed_input::IndexedInput;
use crate::cost::{Amount, Amp, Meter, Operation};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::plan::{Join, Operator, Probe};
use crate::physical::reading::{PROBES_BY_UNIQUE_INDEX, translate};
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::{JoinableIndex, LogicalJoin, MemberId, NullKeys, Side};
use crate::steps::{Amps, JoinMethod};

#[derive(Clone, Copy, Debug)]
pub(crate) struct RemoteNestedJoin {
    pub member: MemberId,
    pub indexed: IndexedInput,
}

/// It needs an input that is sure to be one row, and a table that the join does not preserve.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, join: &LogicalJoin) {
    let costing = memo.costing();
    for side in Side::BOTH {
        let outer_class = join.inputs[side.other()];
        let may_be_probed = join.kind == JoinKind::Inner
            || (side == Side::Right && join.kind != JoinKind::Full && join.null_keys == NullKeys::Ordinary);
        if costing.prepared.rows(outer_class) != 1.0 || !may_be_probed {
            continue;
        }
        for (indexed, index) in IndexedInput::each(costing, join, side) {
            let is_hashed = index.is_unique || index.secondary.is_none();
            if !is_hashed || (indexed.values(costing, join).is_none() && !is_looked_up(costing, join, indexed, index)) {
                continue;
            }
            let Some(table) = indexed.table_in_place(memo, join) else { continue };
            for &outer in memo.winners(outer_class, Required::Nothing) {
                let is_one_row = costing.path_of(&outer.rows).is_some_and(|path| path.finds_at_most_one_row);
                if is_one_row || outer.rows.storage == Storage::Constants {
                    memo.propose(RemoteNestedJoin { member, indexed }, &side.pair(table, outer));
                }
            }
        }
    }
}

/// Whether the table's own conditions name one value of the index.
fn is_looked_up(costing: &Costing, join: &LogicalJoin, indexed: IndexedInput, index: &JoinableIndex) -> bool {
    let mut paths = indexed.table(costing, join).paths().map(|path| costing.prepared.path(path));
    paths.any(|path| path.values == 1.0 && path.read.index == index.secondary)
}

impl Algorithm for RemoteNestedJoin {
    fn role(&self) -> Role {
        Role::Join(JoinMethod::Nested)
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let join = costing.prepared.join(self.member);
        let [table, outer] = self.indexed.side.own_and_other([inputs[0], inputs[1]]);
        let is_secondary = self.indexed.index(costing, &join).secondary.is_some();
        let amps = if is_secondary { Amps::Two } else { outer.placement.amps() };
        let placement = Placement::new(None, amps, 0.0).with_target(table.placement.is_with_target());
        costing.row_set(join.class, Storage::Piped, placement)
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet) {
        let join = costing.prepared.join(self.member);
        let outer = inputs[self.indexed.side.other() as usize];
        costing.start_step(meter, output.placement.amps(), join.class);
        if outer.table().is_some() {
            costing.read(meter, outer);
            meter.charge(1.0, |_| Operation::Receive(outer.volume.on(Amp::Mean)));
        }
        translate(meter, &outer.volume, join.translations[self.indexed.side.other()]);
        let scan = costing.prepared.path(self.indexed.table(costing, &join).scan());
        let (probes, rows) = match self.indexed.index(costing, &join).secondary {
            Some(_) => (PROBES_BY_UNIQUE_INDEX, 1.0),
            None => (scan.partitions, scan.rows_per_value),
        };
        meter.charge(1.0, |_| Operation::Probe { probes, found: Amount::new(rows, scan.width) });
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let join = builder.costing.prepared.join(self.member);
        let [step] = charged.steps();
        let inputs = self.indexed.step_inputs(builder.costing, &join, charged.take_inputs());
        let remote = Join { probe: Some(Probe::Remote), ..Join::new(JoinMethod::Nested, join.kind, join.on) };
        builder.assign(step, charged.choice, Operator::Join(remote), inputs);
        Source::step(step)
    }
}
