//! INSERT, UPDATE, DELETE and MERGE: bringing rows to the AMPs where their table changes.

use spoolcast_algebra::{Action, Assignment, ColumnId, Id, Matched, Scalars, SourceId, TableId};

use super::maintenance::{RowChange, charge_maintenance};
use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::enforcers::{Sort, local_spool, moved, piped, sorted_afresh};
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::Destination;
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::policy::FixedChoices;
use crate::steps::Order;

/// Changes the target within the step that makes or reads its input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChangeTable;

fn changing<'a>(costing: &'a Costing, input: &'a Candidate<'a>) -> &'a Candidate<'a> {
    Candidate::new(costing, ChangeTable, &[piped(costing, input)])
}

/// Rows go to a spool on the AMPs that the target's primary index hashes to, are sorted, and are merged in.
pub(super) fn insertions<'a>(
    memo: &mut impl Memo<'a>,
    root: Id,
    table: TableId,
    values: &[Assignment],
) -> Vec<&'a Candidate<'a>> {
    let costing = memo.costing();
    let candidates = memo.winners(root, Required::Nothing);
    if let Some(constants) = candidates.iter().find(|input| input.rows.storage == Storage::Constants) {
        return vec![changing(costing, constants)];
    }
    let table = costing.query.catalog.table(table);
    let Some(primary_index) = &table.primary_index else {
        return candidates.iter().map(|input| changing(costing, local_spool(costing, input))).collect();
    };
    let value_of = |&position: &usize| {
        let assignment = values.iter().find(|value| value.position == position)?;
        Some(costing.prepared.estimates.canonical(root, costing.query.symbols.read(assignment.value)))
    };
    let sort = Sort::by(if table.partitioning.is_some() { Order::RowKey } else { Order::RowHash });
    let Some(index_values) = primary_index.columns.iter().map(value_of).collect::<Option<Scalars>>() else {
        // A default or an identity column decides the AMP.
        let scattered = moved(memo, root, Route::Scattered).iter();
        return scattered.map(|spool| changing(costing, sort.apply(costing, spool))).collect();
    };
    let key = costing.keys.of(index_values);
    let spools = match sort.order {
        Order::RowHash => memo.winners(root, Required::HashedAndSorted(key)),
        _ => sorted_afresh(memo, root, key, sort),
    };
    spools.iter().map(|spool| changing(costing, spool)).collect()
}

/// A table under conditions is changed as it is read. So is the target of a MERGE as it is joined, if it can stay
/// where it is. Otherwise the ROWIDs in the column `row` go to their AMPs, sorted.
pub(super) fn changes_of_rows<'a>(
    memo: &mut impl Memo<'a>,
    root: Id,
    target: SourceId,
    row: ColumnId,
) -> Vec<&'a Candidate<'a>> {
    let costing = memo.costing();
    let is_merge = matches!(costing.prepared.space().action, Action::Merge { .. });
    let needs_no_spool = |rows: &RowSet| {
        rows.storage == Storage::Constants || (rows.placement.is_with_target() && (is_merge || rows.table().is_some()))
    };
    let candidates = memo.winners(root, Required::Nothing);
    let unspooled = candidates.iter().filter(|input| needs_no_spool(&input.rows));
    let mut endings: Vec<&Candidate> = unspooled.map(|input| changing(costing, input)).collect();
    if !endings.is_empty() && memo.fixed_choices().contains(FixedChoices::CHANGE_IN_PLACE) {
        return endings;
    }
    let with_target = candidates.iter().filter(|input| input.rows.placement.is_with_target());
    let staying = with_target.map(|input| local_spool(costing, input));
    let sent_back = moved(memo, root, Route::Owner { source: target, row: Some(row) }).iter().copied();
    endings
        .extend(staying.chain(sent_back).map(|spool| changing(costing, Sort::by(Order::RowId).apply(costing, spool))));
    endings
}

impl Algorithm for ChangeTable {
    fn role(&self) -> Role {
        Role::Action
    }

    fn output(&self, _: &Costing, inputs: &[&RowSet]) -> RowSet {
        *inputs[0]
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let table_of = |source: &SourceId| costing.query.symbols[*source].table;
        let (table, change) = match &costing.prepared.space().action {
            Action::Insert { table, .. } => (*table, RowChange::Insert),
            Action::Update { target, assignments, .. } => (table_of(target), RowChange::Update(assignments)),
            Action::Delete { target, .. } | Action::Merge { target, matched: Matched::Delete, .. } => {
                (table_of(target), RowChange::Delete)
            }
            Action::Merge { target, matched: Matched::Update(assignments), unmatched, .. } if unmatched.is_empty() => {
                (table_of(target), RowChange::Update(assignments))
            }
            // Any of its rows may be new.
            Action::Merge { target, .. } => (table_of(target), RowChange::Insert),
            Action::Select { .. } | Action::CollectStatistics { .. } => unreachable!("the statement changes rows"),
        };
        charge_maintenance(costing, meter, table, change, &inputs[0].volume);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        builder.direct(&input.source, Destination::Action);
        input.source
    }
}
