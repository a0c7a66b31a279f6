//! A window in place of a triangular join, which pairs each row with all that came before it.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{
    Aggregate, Binding, ColumnId, ColumnSet, Id, JoinKind, Op, Rel, ScalarId, SortKey, Window, WindowFunction,
};

use crate::context::Context;
use crate::context::kinds::On;
use crate::fusion::stand_in::StandIn;
use crate::fusion::summary::{Fused, Summary};
use crate::fusion::triangle::Triangle;
use crate::library::two_stages::{combining_function, count_columns, widened, without_averages};
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[Rule::new(
    "window-for-running-total",
    "Turns an aggregate of earlier or later rows of a table, by a join to itself, into a running or moving one.",
    On::AGGREGATE,
    Rewrite::Explore(window_for_running_total),
)
.over(On::any(&[On::INNER, On::LEFT]))
.example(
    "SELECT a.id, SUM(b.amount) FROM sale a JOIN sale b ON b.id <= a.id GROUP BY a.id",
    "SELECT id, SUM(amount) OVER (ORDER BY id ROWS UNBOUNDED PRECEDING) FROM sale",
)
.shapes(&[
    "SELECT a.o, a.n, $aggregate(b) FROM (SELECT DISTINCT q.{key: i|i|s} AS o, q.n FROM {t: $table} q $where(q)) a {|LEFT \
     }JOIN $t b ON b.$key = a.o AND b.n {<|<=|>|>=} a.n{| AND $test(b)} GROUP BY 1, 2",
    "SELECT a.k, a.j, $aggregate(b) FROM {t: $table} a {|LEFT }JOIN $t b ON b.{x: k|j|d} {<|<=|>|>=} a.$x{| AND b.i = \
     a.i} GROUP BY 1, 2",
    "SELECT a.k, (SELECT $aggregate(b) FROM {t: $table} b WHERE b.{key: i|s} = a.$key AND b.{x: j|n} {<|<=|>} a.$x) FROM \
     $t a",
    "SELECT a.n, {SUM|COUNT}({b.j|COALESCE(b.j, 1)}) FROM (SELECT DISTINCT q.i, q.n FROM {t: $table} q) a {|LEFT }JOIN $t \
     b ON {b.n <= a.n|b.j <= a.n|b.i = a.n AND b.n <= a.i} GROUP BY a.n{|, a.i}",
    "WITH u AS (SELECT q.i, q.j, {ROW_NUMBER() OVER (PARTITION BY q.i ORDER BY q.j)|q.n} AS n FROM $table q) SELECT a.i, \
     a.n, {SUM|COUNT|MAX|AVG}(b.j) FROM u a {|LEFT }JOIN u b ON b.i = a.i AND b.n BETWEEN a.n - {1|2} AND a.n{| - 1| + 1} GROUP BY \
     1, 2",
])];

fn window_for_running_total(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Aggregate { grouping, input } = cx[id].clone() else { return None };
    let (kind, on, left, right) = cx.as_join(input)?;
    let is_reversed = kind == JoinKind::Inner && !grouping.keys.is_subset(cx.columns(left));
    let (current, summed) = if is_reversed { (right, left) } else { (left, right) };
    let triangle = Triangle::of(cx, &cx.symbols.conjuncts(on), current)?;
    let has_sides = triangle.pairs.iter().all(|&(_, other)| cx.columns(summed).contains(other))
        && grouping.keys.is_subset(cx.columns(current))
        && grouping.calls.iter().all(|call| cx.reads_only(call.scalar, summed));
    if !has_sides || grouping.keys.is_empty() || grouping.calls.is_empty() {
        return None;
    }
    // The window takes in rows that no current row sums, such as the last.
    if !grouping.calls.iter().all(|call| cx.symbols.can_only_overflow(call.scalar)) {
        return None;
    }
    if kind == JoinKind::Left {
        let is_null = |&argument: &ScalarId| cx.symbols.is_null_when(argument, cx.columns(summed));
        let adds_nothing = grouping.calls.iter().all(|call| cx.symbols[call.scalar].args.first().is_some_and(is_null));
        cx.guard("a padded row adds nothing", adds_nothing)?;
    }
    let (calls, averages) = without_averages(cx, &grouping.calls)?;
    let (mut rows, mut totals) = running_totals(cx, kind, &triangle, [current, summed], &calls)?;
    if !cx.passes_guard("each group is one current row", cx.is_unique(current, &grouping.keys)) {
        let mut last_calls = Vec::new();
        for (total, call) in totals.iter_mut().zip(&calls) {
            let function = combining_function(cx, call.scalar)?;
            let last = cx.call(function, &[total.scalar], cx.symbols[total.scalar].ty);
            total.scalar = cx.bind_among(&mut last_calls, &cx.symbols[call.column].name.clone(), last);
        }
        rows = cx.aggregate(rows, grouping.keys.clone(), last_calls);
    }
    let counts = count_columns(cx, &calls);
    for total in &mut totals {
        if counts.contains(total.column) {
            total.scalar = cx.zero_if_null(cx.symbols.column(total.scalar)?, cx.symbols[total.scalar].ty);
        }
        total.scalar = cx.retyped(total.scalar, cx.symbols[total.column].ty);
    }
    let rows = cx.project(rows, totals);
    Some(cx.project(rows, averages))
}

/// The current rows that the join keeps, and a column of them for each of `calls`, which is NULL where nothing is summed.
fn running_totals(
    cx: &mut Context,
    kind: JoinKind,
    triangle: &Triangle,
    [current, summed]: [Id; 2],
    calls: &[Binding],
) -> Option<(Id, Vec<Binding>)> {
    let (own_keys, summed_keys): (Vec<_>, Vec<_>) = triangle.pairs.iter().copied().unzip();
    let (own, is_whole) = summary_of_current(cx, current, &own_keys)?;
    let mut parts = Vec::new();
    for call in calls {
        let part = widened(cx, call.scalar);
        parts.push(cx.bind(part));
    }
    let not_null = summed_keys.iter().filter(|&&key| !cx.facts(summed).not_null.contains(key)).copied().collect_vec();
    let not_null = not_null.into_iter().map(|key| cx.symbols.is_not_null(cx.symbols.read(key))).collect_vec();
    let summed = cx.filter(summed, not_null);
    let never_null = cx.facts(summed).not_null.clone();
    let summed = Summary::new(cx, summed, summed_keys, parts.clone())?;

    // Rows that tie are one group, so that each sees all the others.
    let Fused { rows, keys, stand_ins } = Fused::of(cx, &[summed, own])?;
    let [summed, own]: [StandIn; 2] = stand_ins.try_into().ok()?;
    let key_of =
        |stand_in: &StandIn, column| stand_in.keys.iter().find(|key| key.column == column).map(|key| key.scalar);
    let are_same = triangle.pairs.iter().all(|&(a, b)| key_of(&own, a) == key_of(&summed, b));
    cx.guard("each column is compared with itself", are_same)?;

    let frame = Some(triangle.frame());
    let mut running = Vec::new();
    let mut run = |cx: &mut Context, name: &str, function, part: ScalarId| {
        let op = Op::Window { function: WindowFunction::Aggregate(function), frame };
        let call = cx.symbols.add(op, &[part], cx.symbols[part].ty);
        cx.bind_among(&mut running, &name.into(), call)
    };
    let mut totals = Vec::new();
    for (call, part) in calls.iter().zip(parts) {
        let function = combining_function(cx, call.scalar)?;
        let part = cx.inline(cx.symbols.read(part.column), &summed.values);
        let name = cx.symbols[call.column].name.to_string();
        totals.push(Binding { scalar: run(cx, &name, function, part), ..*call });
    }
    let mut kept = own.conditions.clone();
    kept.push(own.exists);
    let always_matches = triangle.includes_current() && summed.exists == ScalarId::TRUE;
    if kind == JoinKind::Inner && !cx.passes_guard("every row has a match", always_matches) {
        // A total of values that are never NULL shows by itself whether it has any.
        let has_values = |call: &Binding| {
            let argument = cx.symbols[call.scalar].args.first().and_then(|&argument| cx.symbols.column(argument));
            !cx.is_count(call.scalar) && argument.is_some_and(|column| never_null.contains(column))
        };
        let any_found = match calls.iter().position(has_values) {
            Some(at) => totals[at].scalar,
            None => {
                let one = cx.integer(1);
                let found = cx.only_if(summed.exists, one);
                run(cx, "has_rows", Aggregate::Max, found)
            }
        };
        kept.push(cx.symbols.is_not_null(any_found));
    }
    let (&sequence, partition) = keys.split_last()?;
    let partition: ColumnSet = partition.iter().copied().collect();
    cx.guard("no number is missing", !triangle.is_band() || cx.is_gapless(rows, &partition, sequence))?;
    let descending = triangle.is_descending();
    // A row without a place in the order must see no others.
    let nulls_first = !descending || !cx.facts(rows).not_null.contains(sequence);
    let order = vec![SortKey { column: sequence, descending, nulls_first }];
    let window = Arc::new(Window { partition, order, calls: running });
    let rows = cx.add(Rel::Window { window, input: rows });
    let rows = cx.filter(rows, kept);
    if is_whole {
        return Some((cx.project(rows, own.values), totals));
    }
    let on = own.keys.iter().map(|key| cx.symbols.equal(cx.symbols.read(key.column), key.scalar)).collect_vec();
    Some((cx.join(kind, current, rows, on), totals))
}

/// The values that `keys` have in the current rows, and whether that is all there is to those rows.
fn summary_of_current(cx: &mut Context, current: Id, keys: &[ColumnId]) -> Option<(Summary, bool)> {
    let key_set: ColumnSet = keys.iter().copied().collect();
    if let Rel::Aggregate { grouping, input } = cx[current].clone()
        && grouping.calls.is_empty()
    {
        return Some((Summary::new(cx, input, keys.to_vec(), Vec::new())?, grouping.keys == key_set));
    }
    if cx.is_unique(current, &key_set)
        && let Some(whole) = Summary::of_unique_rows(cx, current, keys.to_vec())
    {
        return Some((whole, true));
    }
    Some((Summary::new(cx, current, keys.to_vec(), Vec::new())?, false))
}
