//! Values that are known before the rest of a plan runs.
//!
//! A subquery of one row is set apart to run first, and parameters take the place of its columns. Conditions on those
//! then move, derive others and reach indexes and partitions as conditions on constants do.

use spoolcast_algebra::{Binding, ColumnSet, Dispatched, Id, JoinKind, Name, Op, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::context::properties::InnerJoins;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "run-subquery-first",
        "Runs an uncorrelated scalar subquery first, and hands its value to later steps as a parameter.",
        On::SINGLE,
        Rewrite::Normalize(run_subquery_first),
    )
    .teradata()
    .example(
        "SELECT id FROM sale WHERE item >= (SELECT MAX(size) FROM shop)",
        "SELECT id FROM sale, (SELECT MAX(size) AS most FROM shop) run_first WHERE item >= most",
    )
    .shapes(&[
        "SELECT a.k, (SELECT $total(b) FROM $rel b) FROM $rel a",
        "SELECT $out(a b) FROM $pair(a b) WHERE a.{i|k} {=|<} (SELECT {MAX(c.j)|c.j} FROM $table c $where(c))",
        "SELECT a.k FROM $table a WHERE a.i = (SELECT MIN(b.j) FROM $table b WHERE b.k {>|=} (SELECT MIN(c.k) FROM \
             $table c))",
        "SELECT a.k, (SELECT COUNT(*) FROM $table b WHERE b.i = a.i) FROM $table a",
    ]),
    Rule::new(
        "feed-back-single-row",
        "Fetches a single row first where its values can eliminate partitions of a large table, as incremental \
         planning does.",
        On::INNER,
        Rewrite::LastResort(feed_back_single_row),
    )
    .teradata()
    .example(
        "SELECT v.shop FROM visit v JOIN sale s ON v.seen >= s.sold WHERE s.id = 2",
        "SELECT shop FROM visit WHERE seen >= (SELECT sold FROM sale WHERE id = 2)",
    )
    .shapes(&[
        "SELECT $out(a b) FROM $table a, $table b WHERE b.k {=|<} 1 AND {a.i {=|<} b.j|a.i < COALESCE(b.j, 3)}",
        "SELECT a.k, b.m FROM $table a, (SELECT MAX(c.j) AS m FROM $rel c) b WHERE a.i {=|<} b.m",
        "SELECT a.k FROM $table a JOIN $table b ON b.k = a.i WHERE a.i = (SELECT MAX(c.j) FROM $table c)",
        "SELECT a.k, b.i, c.k FROM $table b, $table c, $table a WHERE b.k = 1 AND a.i <= b.j AND $link(a c)",
    ]),
];

/// Manual, p. 68.
fn run_subquery_first(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, rows, subquery) = cx.as_join(id)?;
    let wanted = &cx.needed & cx.columns(subquery);
    if on != ScalarId::TRUE || wanted.is_empty() || !cx.facts(subquery).outer.is_empty() {
        return None;
    }
    let values = dispatch(cx, subquery, &wanted)?;
    Some(cx.project(rows, values))
}

/// Manual, p. 69. Without its row the join returns nothing, and so does a condition on parameters that are all NULL.
fn feed_back_single_row(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, ..) = cx.as_join(id)?;
    cx.dispatched.as_ref()?;
    cx.worthwhile(|cx| cx.catalog.system.plans_incrementally() && !partitioning_columns(cx, on).is_empty())?;
    let InnerJoins { inputs, terms } = cx.inner_joins(id);
    if inputs.len() < 2 || inputs.iter().any(|&input| !cx.facts(input).outer.is_empty()) {
        return None;
    }
    for &row in &inputs {
        if !cx.reads(on, row) || !cx.is_unique(row, &ColumnSet::new()) {
            continue;
        }
        cx.guard("the condition fails without the row", cx.symbols.rejects(on, cx.columns(row)))?;
        cx.worthwhile(|cx| eliminates_partitions(cx, on, row, &inputs))?;
        let read = terms.iter().fold(cx.needed.clone(), |read, &term| &read | &cx.symbols[term].columns);
        let values = dispatch(cx, row, &(&read & cx.columns(row)))?;
        return replace_input(cx, id, row, &values);
    }
    None
}

/// Sets a subquery apart, and gives bindings of these of its columns to its parameters.
fn dispatch(cx: &mut Context, subquery: Id, columns: &ColumnSet) -> Option<Vec<Binding>> {
    let earlier: usize = cx.dispatched.as_ref()?.iter().map(|subquery| subquery.values.len()).sum();
    let (root, renaming) = cx.moved(subquery);
    let mut bindings = Vec::new();
    for (column, number) in columns.iter().zip(earlier + 1..) {
        let name = Name::new(format!("{}{number}", Dispatched::PREFIX));
        bindings.push(Binding { column, scalar: cx.symbols.add(Op::Parameter(name), &[], cx.symbols[column].ty) });
    }
    let values = bindings.iter().map(|binding| (binding.scalar, renaming.column(binding.column))).collect();
    cx.dispatched.as_mut()?.push(Dispatched { root, values, definitions_before: 0 });
    Some(bindings)
}

/// Those that a condition reads.
fn partitioning_columns(cx: &Context, condition: ScalarId) -> ColumnSet {
    let is_partitioning = |&column: &_| {
        let Some((source, position)) = cx.symbols.position(column) else { return false };
        let partitions = &cx.catalog.entry(cx.symbols[source].table).partitions;
        partitions.as_ref().is_some_and(|partitions| partitions.columns.contains(&position))
    };
    cx.symbols[condition].columns.iter().filter(is_partitioning).collect()
}

/// Whether `on` compares `row` with a partitioning column of a large one of `inputs`.
fn eliminates_partitions(cx: &mut Context, on: ScalarId, row: Id, inputs: &[Id]) -> bool {
    let mut compared = ColumnSet::new();
    for term in cx.symbols.conjuncts(on) {
        if cx.symbols.comparison(term).is_some() && cx.reads(term, row) {
            compared |= &(&partitioning_columns(cx, term) - cx.columns(row));
        }
    }
    let least_rows = cx.catalog.system.incremental_planning_rows;
    inputs.iter().any(|&input| cx.columns(input).intersects(&compared) && cx.rows(input) >= least_rows)
}

/// The inner joins at `id` with `values` in place of their input `row`. `None` if that is not one of their inputs.
#[recursive::recursive]
fn replace_input(cx: &mut Context, id: Id, row: Id, values: &[Binding]) -> Option<Id> {
    let Some((JoinKind::Inner, on, left, right)) = cx.as_join(id) else { return None };
    for (own, other) in [(left, right), (right, left)] {
        if own == row {
            let with_values = cx.project(other, values.iter().copied());
            return Some(cx.filter(with_values, [on]));
        }
        if let Some(new) = replace_input(cx, own, row, values) {
            return Some(cx.with_input_replaced(id, own, new));
        }
    }
    None
}
