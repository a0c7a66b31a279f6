//! Grouping left out, or kept to the groups that are wanted.

use recursive::recursive;
use spoolcast_algebra::{Aggregate, Binding, ColumnSet, DataType, Id, JoinKind, Op, Rel, Rollup, ScalarId};

use crate::context::Context;
use crate::context::kinds::On;
use crate::library::domain::supplier;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "drop-grouping-by-key",
        "Leaves out DISTINCT or GROUP BY where each group is one row.",
        On::AGGREGATE,
        Rewrite::LastResort(drop_grouping_by_key),
    )
    .teradata()
    .example("SELECT DISTINCT id, item FROM sale", "SELECT id, item FROM sale")
    .shapes(&[
        "SELECT a.k, $aggregate(a) FROM $rel a GROUP BY a.k",
        "SELECT DISTINCT a.k, {b.k|b.i} FROM $pair(a b)",
        "SELECT {DISTINCT a.i|COUNT(*)} FROM $rel a WHERE a.k = $number",
    ]),
    Rule::new(
        "drop-distinct-by-key",
        "Leaves out the DISTINCT of an aggregate whose argument cannot repeat within a group.",
        On::AGGREGATE,
        Rewrite::LastResort(drop_distinct_by_key),
    )
    .teradata()
    .example("SELECT COUNT(DISTINCT id) FROM sale", "SELECT COUNT(id) FROM sale")
    .shapes(&["SELECT {COUNT|SUM}(DISTINCT a.{k|k|i}) FROM $rel a{| GROUP BY a.n}"]),
    Rule::new(
        "group-only-joined-keys",
        "Groups only the rows whose key the filtered table that the groups are joined to has.",
        On::any(&[On::INNER, On::LEFT, On::FULL, On::SEMI, On::ANTI]),
        Rewrite::Explore(group_only_joined_keys),
    )
    .example(
        "SELECT n FROM shop JOIN (SELECT shop, COUNT(*) AS n FROM sale GROUP BY shop) s ON id = s.shop WHERE size \
         = 1",
        "SELECT n FROM shop JOIN (SELECT shop, COUNT(*) AS n FROM sale WHERE shop IN (SELECT id FROM shop WHERE \
         size = 1) GROUP BY shop) s ON id = s.shop WHERE size = 1",
    )
    .shapes(&[
        "SELECT a.k, b.j FROM (SELECT [c.#] FROM $table c WHERE $test(c)) a $join ($grouped) b ON a.{i|n} = \
             b.{i|k}",
        "SELECT a.k, b.j FROM (SELECT c.k, c.x FROM $table c WHERE c.n > 0) a $join (SELECT y.s, COUNT(*) AS \
             j FROM $table y GROUP BY y.s) b ON a.x = b.s",
        "SELECT a.k, (SELECT $total(b) FROM $rel b WHERE $link(a b)) FROM $table a WHERE $test(a)",
    ]),
];

fn drop_grouping_by_key(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Aggregate { grouping, input } = cx[id].clone() else { return None };
    // Without keys an empty input still gives a row.
    cx.guard("there are keys", !grouping.keys.is_empty())?;
    cx.guard("each group is one row", cx.is_unique(input, &grouping.keys))?;
    as_projection(cx, &grouping.calls, input)
}

/// The calls of a grouping in which each row of `input` is a group.
pub fn as_projection(cx: &mut Context, calls: &[Binding], input: Id) -> Option<Id> {
    let mut bindings = calls.to_vec();
    for binding in &mut bindings {
        binding.scalar = aggregate_of_one_row(cx, binding.scalar)?;
    }
    Some(cx.project(input, bindings))
}

/// What a call gives for a group of one row, as a scalar of that row.
pub fn aggregate_of_one_row(cx: &mut Context, call: ScalarId) -> Option<ScalarId> {
    let Op::Aggregate { function, .. } = cx.symbols[call].op else { return None };
    let value = match (function, cx.symbols[call].args.first().copied()) {
        (Aggregate::Count, None) => cx.integer(1),
        (Aggregate::Count, Some(argument)) => {
            let arms = [cx.symbols.is_null(argument), cx.integer(0), cx.integer(1)];
            cx.symbols.add(Op::Case, &arms, DataType::Integer)
        }
        (Aggregate::Min | Aggregate::Max | Aggregate::Sum | Aggregate::Avg, Some(argument)) => argument,
        _ => return None,
    };
    Some(cx.retyped(value, cx.symbols[call].ty))
}

fn drop_distinct_by_key(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Aggregate { grouping, input } = cx[id].clone() else { return None };
    let mut calls = grouping.calls.clone();
    for call in &mut calls {
        let Op::Aggregate { function, distinct: true } = cx.symbols[call.scalar].op else { continue };
        let argument = cx.symbols[call.scalar].args[0];
        let Some(column) = cx.symbols.column(argument) else { continue };
        let keys_and_argument = &grouping.keys | &ColumnSet::of(column);
        if cx.passes_guard("no value repeats", cx.is_unique(input, &keys_and_argument)) {
            let ty = cx.symbols[call.scalar].ty;
            call.scalar = cx.symbols.add(Op::Aggregate { function, distinct: false }, &[argument], ty);
        }
    }
    (calls != grouping.calls).then(|| cx.aggregate(input, grouping.keys.clone(), calls))
}

/// An unnested aggregate subquery is otherwise computed for every key, though few are asked for.
fn group_only_joined_keys(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    [(right, left), (left, right)].into_iter().find_map(|(grouped, other)| {
        let restricted = restricted_to_keys(cx, grouped, on, other)?;
        // The groups without a match are returned too.
        let is_preserved =
            kind == JoinKind::Full || (grouped == left && matches!(kind, JoinKind::Left | JoinKind::Anti));
        cx.guard("the groups are not preserved", !is_preserved)?;
        Some(cx.with_input_replaced(id, grouped, restricted))
    })
}

/// The grouping at or just under `id` without groups that `on` cannot match with a row of `other`.
#[recursive]
fn restricted_to_keys(cx: &mut Context, id: Id, on: ScalarId, other: Id) -> Option<Id> {
    let input = match cx[id] {
        Rel::Filter { input, .. } | Rel::Project { input, .. } => restricted_to_keys(cx, input, on, other)?,
        Rel::Aggregate { ref grouping, input } if !is_restricted(cx, input) => {
            // An early grouping has the order that joins first as its rival already.
            if grouping.is_partial {
                return None;
            }
            let keys = grouping.keys.clone();
            let (term, rows) = cx.symbols.conjuncts(on).into_iter().find_map(|term| {
                let (key, value) = cx.join_keys(term, id, other)?;
                if !cx.symbols.is_safe_to_copy(term) || !cx.symbols[key].columns.is_subset(&keys) {
                    return None;
                }
                Some((term, filtered_supplier(cx, value, other)?))
            })?;
            // A case-specific match would keep only part of a group.
            cx.guard("equal keys join alike", cx.respects_equality(term, &keys))?;
            let (copy, renaming) = cx.copy(rows);
            let term = renaming.scalar(&mut cx.symbols, term);
            cx.join(JoinKind::Semi, input, copy, [term])
        }
        _ => return None,
    };
    Some(cx.with_inputs(id, &[input]))
}

/// Whether the joins at `id`, in whichever order, have a restriction of this rule's already.
#[recursive]
fn is_restricted(cx: &Context, id: Id) -> bool {
    let is_copy = |id: Id| cx.scanned(id).is_some_and(|source| cx.symbols[source].is_copy);
    match cx[id] {
        Rel::Join { kind: JoinKind::Semi, inputs: [_, searched], .. } if is_copy(searched) => true,
        Rel::Join { .. } | Rel::Filter { .. } => cx[id].inputs().iter().any(|&input| is_restricted(cx, input)),
        _ => false,
    }
}

/// A filtered table within `id` that has every value which `scalar` takes there.
fn filtered_supplier(cx: &mut Context, scalar: ScalarId, id: Id) -> Option<Id> {
    let columns = cx.symbols[scalar].columns.clone();
    if columns.is_empty() || !cx.reads_only(scalar, id) {
        return None;
    }
    supplier(cx, id, &columns).filter(|&rows| cx.as_filter(rows).is_some())
}

/// The calls of a rollup: those of GROUPING, which tell its sets apart, and the aggregates.
pub fn flags_and_aggregates(cx: &Context, rollup: &Rollup) -> (Vec<Binding>, Vec<Binding>) {
    let is_flag =
        |call: &Binding| matches!(cx.symbols[call.scalar].op, Op::Aggregate { function: Aggregate::Grouping, .. });
    rollup.calls.iter().copied().partition(is_flag)
}
