//! The local nested join, in two steps. The first looks each row of a spool up in a secondary index of a table, and
//! writes a sorted spool of ROWIDs. The second, a ROWID join, fetches those rows.

use spoolcast_algebra::{JoinKind, Scalars};

use super::indexed_input::{IndexValues, IndexedInput};
use crate::cost::{Amount, Meter, Operation, Volume};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::enforcers::{charge_sending, charge_sort, charge_writing, sorted_by_row_hash};
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::plan::{Destination, Input, Join, Operator, Probe, Rows};
use crate::physical::reading::{fetch_rows, read_spool, translate};
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::{LogicalJoin, MemberId, Side, TableRead};
use crate::steps::{Access, Amps, JoinMethod, Order};

/// The bytes of a ROWID in a spool (documented).
const ROW_ID_BYTES: f64 = 10.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct NestedJoin {
    pub member: MemberId,
    pub indexed: IndexedInput,
}

/// It needs an inner join that fixes every column of a secondary index, at least one by a row of the other input.
/// IN lists may fix some columns of a non-unique one (manual, p. 319).
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, join: &LogicalJoin) {
    if join.kind != JoinKind::Inner {
        return;
    }
    let costing = memo.costing();
    for side in Side::BOTH {
        for (indexed, index) in IndexedInput::each(costing, join, side).filter(|(_, index)| index.secondary.is_some()) {
            let Some(IndexValues { values, lists }) = indexed.values_and_lists(costing, join) else { continue };
            if index.is_unique && !lists.is_empty() {
                continue;
            }
            let Some(table) = indexed.table_in_place(memo, join) else { continue };
            let nested = NestedJoin { member, indexed };
            let outer_class = join.inputs[side.other()];
            // A unique index is hashed on its columns; a non-unique one is kept by each AMP for its own rows.
            if index.is_unique {
                for &outer in memo.winners(outer_class, Required::HashedAndSorted(costing.keys.of(values))) {
                    memo.propose(nested, &side.pair(table, outer));
                }
            } else {
                for &copy in memo.winners(outer_class, Required::Duplicated) {
                    memo.propose(nested, &side.pair(table, sorted_by_row_hash(costing, copy)));
                }
            }
        }
    }
}

impl NestedJoin {
    /// The index values that are looked up for each outer row.
    fn look_ups(&self, costing: &Costing, join: &LogicalJoin) -> f64 {
        self.indexed.values_and_lists(costing, join).map_or(1.0, |fixed| costing.combinations(&fixed.lists))
    }

    /// What the index finds before the table's other conditions are tested: each outer row with a ROWID.
    fn row_ids(&self, costing: &Costing, join: &LogicalJoin) -> Volume {
        let prepared = costing.prepared;
        let outer = prepared.class(join.inputs[self.indexed.side.other()]);
        let found = match self.indexed.index(costing, join).rows_per_value {
            Some(rows_per_value) => outer.rows * self.look_ups(costing, join) * rows_per_value,
            None => {
                let table_rows = costing.query.table_rows(self.indexed.table(costing, join).source);
                prepared.rows(join.class) * table_rows / prepared.rows(join.inputs[self.indexed.side])
            }
        };
        costing.spread(found.max(1.0), outer.width + ROW_ID_BYTES, 0.0)
    }

    /// How the ROWIDs reach the AMPs of their rows.
    fn route(&self, costing: &Costing, join: &LogicalJoin) -> Route {
        if self.indexed.index(costing, join).is_unique {
            Route::Owner { source: self.indexed.table(costing, join).source, row: None }
        } else {
            Route::Local
        }
    }
}

impl Algorithm for NestedJoin {
    fn role(&self) -> Role {
        Role::Join(JoinMethod::Nested)
    }

    /// Each result lies where its row of the table does.
    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let join = costing.prepared.join(self.member);
        let table = inputs[self.indexed.side as usize];
        let scan = costing.prepared.path(self.indexed.table(costing, &join).scan());
        let with_table = Placement::new(costing.table_key(table.class, scan), Amps::All, costing.table_hot_share(scan))
            .with_target(table.placement.is_with_target());
        costing.row_set(join.class, Storage::Piped, costing.carry(with_table, join.class))
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let join = costing.prepared.join(self.member);
        let outer = inputs[self.indexed.side.other() as usize];
        let table = self.indexed.table(costing, &join);
        let index = self.indexed.index(costing, &join);
        let row_ids = self.row_ids(costing, &join);
        let route = self.route(costing, &join);

        costing.start_step_on_all_amps(meter);
        costing.read(meter, outer);
        translate(meter, &outer.volume, join.translations[self.indexed.side.other()]);
        let index_bytes = costing.query.table_rows(table.source) * index.width / costing.amps;
        let look_ups = self.look_ups(costing, &join);
        meter.charge(costing.amps, |amp| Operation::ReadTable {
            found: Amount::new(outer.volume.rows(amp) * look_ups + row_ids.rows(amp), index.width),
            places: outer.volume.rows(amp) * look_ups,
            stored_bytes: index_bytes,
        });
        meter.charge(costing.amps, |amp| Operation::Fetch { rows: outer.volume.rows(amp) * look_ups });
        if route != Route::Local {
            charge_sending(meter, &row_ids);
        }
        charge_writing(meter, route.geography(), &row_ids);
        charge_sort(meter, &row_ids, &row_ids);

        costing.start_step_on_all_amps(meter);
        read_spool(meter, &row_ids);
        fetch_rows(meter, &row_ids, costing.stored(table.scan()));
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let costing = builder.costing;
        let join = costing.prepared.join(self.member);
        let [probing, fetching] = charged.steps();
        let [outer, table] = self.indexed.step_inputs(costing, &join, charged.take_inputs());

        let probe = if self.indexed.index(costing, &join).is_unique {
            Probe::Hashed(self.indexed.columns(costing, &join))
        } else {
            builder.spool(outer.source.spool()).sort = Some((Order::RowHash, join.keys_of(self.indexed.side.other())));
            Probe::Local
        };
        let operator = Operator::Join(Join { probe: Some(probe), ..Join::new(JoinMethod::Nested, join.kind, join.on) });
        builder.assign(probing, charged.choice, operator, [outer, table]);
        let row_ids = builder.add_spool(join.class, self.route(costing, &join), &self.row_ids(costing, &join));
        builder.spool(row_ids).sort = Some((Order::RowId, Scalars::new()));
        builder.step(probing).destination = Destination::Spool(row_ids);

        let scan = costing.prepared.path(self.indexed.table(costing, &join).scan());
        let by_row_id = Rows::Table(TableRead { access: Access::RowId, ..scan.read });
        builder.step(fetching).operator = Operator::RowIdJoin;
        builder.step(fetching).inputs.extend([Rows::Spool(row_ids), by_row_id].map(Input::from));
        Source::step(fetching)
    }
}
