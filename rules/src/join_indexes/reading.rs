//! The operators that get a block's rows from a join index which has them all.
//!
//! The index is filtered by the block's further conditions. A column that it lacks is fetched from its table, if the
//! index holds that table's ROWID (manual, p. 311).

use std::collections::BTreeSet;

use spoolcast_algebra::{Binding, Column, ColumnId, ColumnSet, Id, JoinKind, Origin, Rel, ScalarId, Source, SourceId};

use super::block::Block;
use super::definition::{IndexDefinition, moved_to, source_of};
use super::held::Held;
use super::matching::Match;
use super::premises::Premises;
use super::rollup::roll_up;
use crate::context::Context;

pub(super) fn read(
    cx: &mut Context,
    index: &IndexDefinition,
    block: &Block,
    found: &Match,
    needed: &ColumnSet,
) -> Option<Id> {
    let (source, columns) = index.add_source(cx);
    let mut held = Held::new(cx, index, block, found, &columns);

    let mut filter: Vec<ScalarId> = Vec::new();
    for &position in &found.witnesses {
        filter.push(cx.symbols.is_not_null(cx.symbols.read(columns[position])));
    }
    let mut passed = Premises::new(cx, &block.inner, found.terms.iter().copied());
    let mut left_over = Vec::new();
    for &term in &block.terms {
        if held.premises.imply(cx, term) {
            continue;
        }
        match held.express_for_group(cx, term) {
            Some(expressed) => {
                filter.push(expressed);
                passed.add(cx, term);
            }
            None => left_over.push(term),
        }
    }
    left_over.retain(|&term| !passed.imply(cx, term));
    let scan = cx.add(Rel::Scan(source));
    let mut rows = cx.filter(scan, filter);
    if block.keys.is_some() {
        return if left_over.is_empty() { roll_up(cx, block, &held, rows, needed) } else { None };
    }

    let mut missing = ColumnSet::new();
    for scalar in left_over.iter().copied().chain(needed.iter().map(|column| block.value(cx, column))) {
        held.add_missing(cx, scalar, &mut missing);
    }
    let tables =
        missing.iter().map(|column| source_of(&cx.symbols, column).filter(|table| block.inner.contains(table)));
    for table in tables.collect::<Option<BTreeSet<_>>>()? {
        let &(_, position) = found.row_ids.iter().find(|&&(source, _)| source == table)?;
        let fetched = &missing & &cx.symbols[table].columns;
        rows = join_back(cx, rows, columns[position], table, &fetched, &mut held);
    }
    let residual = left_over.iter().map(|&term| held.express(cx, term)).collect::<Option<Vec<_>>>()?;
    let rows = cx.filter(rows, residual);
    let mut bindings = Vec::new();
    for column in needed.iter() {
        bindings.push(Binding { column, scalar: held.express(cx, block.value(cx, column))? });
    }
    Some(cx.project(rows, bindings))
}

/// Joins rows to a second reference to a table, by the ROWID that they hold, and so brings some of its columns to hand.
fn join_back(
    cx: &mut Context,
    rows: Id,
    row_id: ColumnId,
    table: SourceId,
    fetched: &ColumnSet,
    held: &mut Held,
) -> Id {
    let copy = Source { columns: ColumnSet::new(), is_copy: true, ..cx.symbols[table].clone() };
    let copy = cx.symbols.add_source(copy);
    for column in fetched.iter() {
        let own = cx.symbols.add_column(moved_to(&cx.symbols[column], copy));
        held.values.push((cx.symbols.read(column), cx.symbols.read(own)));
    }
    let address = Column { name: "ROWID".into(), ty: cx.symbols[row_id].ty, origin: Origin::RowId(copy) };
    let address = cx.symbols.add_column(address);
    let on = cx.symbols.equal(cx.symbols.read(row_id), cx.symbols.read(address));
    let scan = cx.add(Rel::Scan(copy));
    cx.join(JoinKind::Inner, rows, scan, [on])
}
