//! The join back from a join index to one of its tables (manual, p. 311). The index's rows go to the AMPs that their
//! ROWIDs name, are sorted by those, and fetch the table's rows.

use spoolcast_algebra::{ColumnId, JoinKind, Origin, Rel, SourceId};

use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::enforcers::{Sort, moved};
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::plan::{Join, Operator, Rows};
use crate::physical::reading::fetch_rows;
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::{LogicalJoin, MemberId, Side, TableRead};
use crate::steps::{Access, Amps, JoinMethod, Order};

#[derive(Clone, Copy, Debug)]
struct RowIdJoin {
    member: MemberId,
}

/// Proposes the join if it is such a join back, and tells whether it is. No other method is then of use.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, join: &LogicalJoin) -> bool {
    let costing = memo.costing();
    let Some((source, row_id)) = joined_back(costing, join) else { return false };
    let tables = memo.winners(join.inputs[Side::Right], Required::Nothing);
    let Some(&table) = tables.iter().find(|table| costing.path_of(&table.rows).is_some_and(|path| path.is_scan()))
    else {
        return false;
    };
    for &spool in moved(memo, join.inputs[Side::Left], Route::Owner { source, row: Some(row_id) }) {
        memo.propose(RowIdJoin { member }, &[Sort::by(Order::RowId).apply(costing, spool), table]);
    }
    true
}

/// The table on the right, and the index's column that holds its ROWID.
#[inline]
fn joined_back(costing: &Costing, join: &LogicalJoin) -> Option<(SourceId, ColumnId)> {
    let symbols = costing.query.symbols;
    let [Rel::Scan(source)] = *costing.query.classes.members(join.inputs[Side::Right]) else { return None };
    if !symbols[source].is_copy || join.kind != JoinKind::Inner {
        return None;
    }
    let (held, address) = symbols.equality(join.on)?;
    let (held, address) = (symbols.column(held)?, symbols.column(address)?);
    let is_of_index = costing.query.table(symbols.position(held)?.0).defined_as.is_some();
    (is_of_index && symbols[address].origin == Origin::RowId(source)).then_some((source, held))
}

impl Algorithm for RowIdJoin {
    fn role(&self) -> Role {
        Role::Join(JoinMethod::RowId)
    }

    fn output(&self, costing: &Costing, _: &[&RowSet]) -> RowSet {
        costing.row_set(costing.prepared.class_of(self.member), Storage::Piped, Placement::ANYWHERE)
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let table = inputs[1].table().expect("the table is in place");
        costing.start_step(meter, Amps::All, inputs[0].class);
        costing.read(meter, inputs[0]);
        fetch_rows(meter, &inputs[0].volume, costing.stored(table));
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let join = builder.costing.prepared.join(self.member);
        let [step] = charged.steps();
        let [spool, mut table] = charged.take_inputs();
        let scan = &builder.costing.path_of(&table.rows).expect("the table is in place").read;
        table.source.input().rows = Rows::Table(TableRead { access: Access::RowId, ..*scan });
        let operator = Operator::Join(Join::new(JoinMethod::RowId, join.kind, join.on));
        builder.assign(step, charged.choice, operator, [spool, table]);
        Source::step(step)
    }
}
