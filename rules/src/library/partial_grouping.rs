//! Partial GROUP BY: rows are grouped before they are joined or united, so that fewer move and meet (manual, pp. 29,
//! 236 to 242). Whether statistics allow it, and whether it pays, is for the cost model to say.

use std::sync::Arc;

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{Aggregate, Binding, ColumnId, ColumnSet, Grouping, Id, JoinKind, Rel, ScalarId, Union};

use crate::context::Context;
use crate::context::copy::Renaming;
use crate::context::kinds::On;
use crate::library::two_stages::{
    EarlyInput, Split, combined, combining_function, has_parts, partial, without_averages,
};
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "group-before-join",
        "Groups either input of a join, or both, by its join and grouping columns first.",
        On::AGGREGATE,
        Rewrite::SaturateEach(group_before_join),
    )
    .over(On::any(&[On::INNER, On::LEFT]))
    .teradata()
    .example(
        "SELECT size, SUM(amount) FROM sale JOIN shop ON shop.id = sale.shop GROUP BY size",
        "SELECT size, SUM(part) FROM (SELECT shop, SUM(amount) AS part FROM sale GROUP BY shop) s JOIN shop ON id \
         = s.shop GROUP BY size",
    )
    .shapes(&[
        "SELECT {key: $column({a|b})}, $aggregate(a){|, $aggregate(b)} FROM $rel a {|LEFT }JOIN $rel b ON $on(a b) \
         GROUP BY $key",
        "SELECT {COUNT(*)|$aggregate(a)}{|, $total(b)} FROM $table a {|LEFT }JOIN $table b ON {$link(a b)|a.s = b.x|b.n \
         = 1}",
        "SELECT a.{key: i|k}, $total(b), {COUNT(*)|$total(a)|SUM(COALESCE(b.j, 1))} FROM $table a {|LEFT }JOIN $table \
         b ON a.$key = b.i GROUP BY a.$key",
        "SELECT {|b.n, }AVG(a.{i|m|g|r}){|, AVG(b.j)} FROM $table b {|LEFT }JOIN $table a ON $link(a b) GROUP BY b.n",
        "SELECT DISTINCT $column(a), $column({a|b}) FROM $rel a {|LEFT }JOIN $rel b ON $on(a b)",
        "SELECT b.n, $aggregate(a) FROM $table a, $table b GROUP BY b.n",
    ]),
    Rule::new(
        "group-before-all-joins",
        "Groups the one input that the aggregates read before any of several joins, or before a computed key.",
        On::AGGREGATE,
        Rewrite::Saturate(group_before_all_joins),
    )
    .over(On::empty())
    .teradata()
    .example(
        "SELECT h.size, SUM(amount) FROM sale s JOIN shop h ON h.id = s.shop JOIN shop g ON g.id = s.item GROUP BY 1",
        "SELECT h.size, SUM(part) FROM (SELECT shop, item, SUM(amount) AS part FROM sale GROUP BY 1, 2) s JOIN shop \
         h ON h.id = s.shop JOIN shop g ON g.id = s.item GROUP BY 1",
    )
    .shapes(&[
        "SELECT {key: $column({a|b|c})}, $aggregate(a){|, COUNT(*)} FROM $table a {|LEFT }JOIN $table b ON $on(a b) \
         {|LEFT }JOIN $table c ON {$link(a c)|$link(b c)|a.s = c.x} GROUP BY $key",
        "SELECT b.n, {SUM|MAX}(a.j) FROM $table a JOIN $table b ON a.n = b.n JOIN $table c ON c.n = a.i GROUP BY b.n",
        "SELECT {key: {a|b}.n + 1|COALESCE(b.j, a.i)|CHARACTER_LENGTH(a.s)}, {SUM|COUNT}(a.j) FROM $table a {|LEFT }JOIN \
         $table b ON $link(a b) GROUP BY $key",
        "SELECT $total(a), COUNT(*) FROM $table a, $table b, $table c WHERE {$link(a b)|b.n = 1} AND $link(b c)",
        "SELECT b.n, {SUM|COUNT}(a.i) FROM $table a, $table b, $table c WHERE b.n = c.n GROUP BY b.n",
        "SELECT SUM(a.n) FROM $table a JOIN $table b ON a.s = b.x JOIN $table c ON c.n = b.n",
    ]),
    Rule::new(
        "group-union-branches",
        "Groups each branch of a UNION ALL first.",
        On::AGGREGATE,
        Rewrite::Saturate(group_union_branches),
    )
    .over(On::UNION)
    .teradata()
    .example(
        "SELECT item, COUNT(*) FROM (SELECT item FROM sale UNION ALL SELECT item FROM upload) u GROUP BY item",
        "SELECT item, SUM(n) FROM (SELECT item, COUNT(*) AS n FROM sale GROUP BY item UNION ALL SELECT item, \
         COUNT(*) FROM upload GROUP BY item) u GROUP BY item",
    )
    .shapes(&[
        "SELECT {key: $column(a)}, $aggregate(a){|, $aggregate(a)} FROM ($union) a GROUP BY $key",
        "SELECT $aggregate(a) FROM ($union) a",
    ]),
];

/// The grouping at `id` and its input, if it has not been split yet and may be.
fn as_splittable(cx: &Context, id: Id) -> Option<(Arc<Grouping>, Id)> {
    let Rel::Aggregate { grouping, input } = &cx[id] else { return None };
    // Grouping again what was grouped early would reach nearly every set of tables.
    let is_split = grouping.is_partial
        || grouping.calls.iter().any(|call| cx.reads_introduced(call.scalar))
        || cx[*input].inputs().iter().any(|&below| is_partial(cx, below));
    (!is_split && grouping.calls.iter().all(|call| has_parts(cx, call))).then(|| (grouping.clone(), *input))
}

fn is_partial(cx: &Context, id: Id) -> bool {
    matches!(&cx[id], Rel::Aggregate { grouping, .. } if grouping.is_partial)
}

fn group_before_join(cx: &mut Context, id: Id) -> Vec<Id> {
    let Some((grouping, join)) = as_splittable(cx, id) else { return Vec::new() };
    let Some((kind, on, left, right)) = cx.as_join(join) else { return Vec::new() };
    let read = columns_read(cx, &grouping);
    let mut inputs: SmallVec<[EarlyInput; 2]> = SmallVec::new();
    for side in [left, right] {
        if cx.worthwhile(|cx| cx.as_join(side).is_none() || is_promising_join(cx, side, on, &read)).is_some() {
            inputs.extend(EarlyInput::of(cx, &grouping, side, &[on], kind == JoinKind::Left && side == right));
        }
    }
    let both = (inputs.len() == 2).then_some(&inputs[..]);
    let mut alternatives = Vec::new();
    for early in inputs.chunks(1).chain(both) {
        let Some(split) = Split::of(cx, &grouping, early) else { continue };
        let sides = [left, right].map(|side| split.in_place_of(side));
        let joined = cx.with_inputs(join, &sides);
        alternatives.push(split.finish(cx, &grouping, joined));
    }
    alternatives
}

/// Whether it is worth grouping `join` before it is joined further on `on`, for calls that read some columns. Each order
/// of a block has such joins, and most cannot repay the step (assumed): only to count their rows gains little, and
/// keys of several tables multiply, so that hardly any rows merge.
fn is_promising_join(cx: &Context, join: Id, on: ScalarId, read: &ColumnSet) -> bool {
    let join_keys = &cx.symbols[on].columns & cx.columns(join);
    let mut tables = join_keys.iter().map(|key| cx.symbols.position(key).map(|(table, _)| table));
    (read.is_empty() || read.intersects(cx.columns(join))) && tables.all_equal()
}

/// The joins keep one order, which matters little once their largest input has shrunk.
fn group_before_all_joins(cx: &mut Context, id: Id) -> Option<Id> {
    let (grouping, top) = as_splittable(cx, id)?;
    let read = columns_read(cx, &grouping);
    // The operators that the grouping goes below, from the top down, and their scalars.
    let mut passed = SmallVec::<[Id; 8]>::new();
    let mut scalars = SmallVec::<[ScalarId; 8]>::new();
    let mut input = top;
    // A key such as `EXTRACT(YEAR FROM sold)` is computed after the joins, so the early key is its column.
    if let Rel::Project { ref bindings, input: joins } = cx[top] {
        passed.push(top);
        scalars.extend(bindings.iter().map(|binding| binding.scalar));
        input = joins;
    }
    while let Some((kind @ (JoinKind::Inner | JoinKind::Left), on, left, right)) = cx.as_join(input) {
        passed.push(input);
        scalars.push(on);
        let unpadded = if kind == JoinKind::Inner { &[left, right][..] } else { &[left] };
        input = unpadded.iter().copied().find(|&side| read.is_subset(cx.columns(side)))?;
    }
    // A lone join is left to `group-before-join`.
    if read.is_empty() || passed.len() < 2 {
        return None;
    }
    let early = EarlyInput::of(cx, &grouping, input, &scalars, false)?;
    let split = Split::of(cx, &grouping, &[early])?;
    let mut rebuilt = split.in_place_of(input);
    for above in passed.into_iter().rev() {
        rebuilt = cx.with_input_replaced(above, input, rebuilt);
        input = above;
    }
    Some(split.finish(cx, &grouping, rebuilt))
}

fn columns_read(cx: &Context, grouping: &Grouping) -> ColumnSet {
    grouping.calls.iter().flat_map(|call| cx.symbols[call.scalar].columns.iter()).collect()
}

/// A branch without keys gives a row even if it is empty, so no count is lost.
fn group_union_branches(cx: &mut Context, id: Id) -> Option<Id> {
    let (grouping, input) = as_splittable(cx, id)?;
    let Rel::UnionAll { union, inputs } = cx[input].clone() else { return None };
    let has_types_of_whole = |columns: &Vec<ColumnId>| {
        columns.iter().zip(&union.outputs).all(|(&own, &output)| cx.symbols[own].ty == cx.symbols[output].ty)
    };
    // A UNION loses its duplicates in the one spool that all branches write.
    if grouping.calls.is_empty() || !union.branches.iter().all(has_types_of_whole) {
        return None;
    }
    let (calls, averages) = without_averages(cx, &grouping.calls)?;
    let functions: Vec<Aggregate> =
        calls.iter().map(|call| combining_function(cx, call.scalar)).collect::<Option<_>>()?;

    let mut of_groups = Union { outputs: grouping.keys.iter().collect(), branches: Vec::new() };
    let mut last_calls = Vec::new();
    for (call, function) in calls.iter().zip(functions) {
        let part = *of_groups.outputs.push_mut(cx.twin(call.column));
        last_calls.push(combined(cx, call, function, cx.symbols.read(part)));
    }
    let mut branches = Vec::new();
    for (&branch, columns) in inputs.iter().zip(&union.branches) {
        let renaming: Renaming = union.outputs.iter().copied().zip(columns.iter().copied()).collect();
        let in_branch = |call: &Binding| {
            let scalar = renaming.scalar(&mut cx.symbols, call.scalar);
            cx.bind(scalar)
        };
        let own_calls: Vec<Binding> = calls.iter().map(in_branch).collect();
        let keys = grouping.keys.iter().map(|key| renaming.column(key));
        of_groups.branches.push(keys.chain(own_calls.iter().map(|call| call.column)).collect());
        branches.push(partial(cx, branch, renaming.columns(&grouping.keys), own_calls));
    }
    let united = cx.add(Rel::UnionAll { union: Arc::new(of_groups), inputs: branches.into() });
    let totals = cx.aggregate(united, grouping.keys.clone(), last_calls);
    Some(cx.project(totals, averages))
}
