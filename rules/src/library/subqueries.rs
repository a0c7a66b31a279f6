//! Subqueries turned into plain joins, by moving their correlated conditions up into the join.

use recursive::recursive;
use spoolcast_algebra::{
    Aggregate, Binding, ColumnSet, Comparison, DataType, Id, JoinKind, Op, Rel, ScalarId, Scalars,
};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::rewrite::Rewrite;
use crate::rule::{Rule, Status};

/// The joins that subqueries are bound as.
pub const SUBQUERY: On = On::any(&[On::SEMI, On::ANTI, On::SINGLE]);

pub const RULES: &[Rule] = &[
    Rule::new(
        "unnest-subquery",
        "Makes a subquery's correlated conditions the condition of its join.",
        SUBQUERY,
        Rewrite::LastResort(unnest_subquery),
    )
    .teradata()
    .status(Status::Required)
    .example(
        "SELECT id FROM shop WHERE EXISTS (SELECT 1 FROM sale WHERE sale.shop = shop.id)",
        "SELECT id FROM shop WHERE id IN (SELECT shop FROM sale)",
    )
    .shapes(&[
        "SELECT $out(a) FROM $rel a WHERE $subquery(a)",
        "SELECT a.k FROM $table a WHERE {|NOT }EXISTS (SELECT 1 FROM $rel b WHERE $on(a b))",
        "SELECT a.k FROM $table a WHERE a.i {|NOT }IN (SELECT $total(b) FROM $table b WHERE $link(a b){| \
             GROUP BY b.n})",
        "SELECT a.k FROM $table a WHERE a.i IN (SELECT COUNT(*) FROM $table b WHERE a.x = b.s GROUP BY b.n)",
        "SELECT a.k FROM $table a WHERE {|NOT }EXISTS (SELECT 1 FROM $table b JOIN $table c ON b.i = a.i AND \
             $link(b c) {LEFT|FULL} JOIN $table y ON y.j = b.j)",
    ]),
    Rule::new(
        "unnest-aggregate-subquery",
        "Groups a correlated aggregate by the correlation's keys, and left-joins to the groups.",
        SUBQUERY,
        Rewrite::LastResort(unnest_aggregate_subquery),
    )
    .teradata()
    .status(Status::Required)
    .example(
        "SELECT (SELECT MAX(amount) FROM sale WHERE sale.shop = shop.id) FROM shop",
        "SELECT most FROM shop LEFT JOIN (SELECT shop, MAX(amount) AS most FROM sale GROUP BY shop) s ON s.shop = \
         id",
    )
    .shapes(&[
        "SELECT a.k, (SELECT $total(b){| + a.n} FROM $rel b WHERE $on(a b){| | HAVING COUNT(*) > 1}) FROM $rel \
             a",
        "SELECT a.k, (SELECT COUNT(*) FROM $table b JOIN $table c ON b.i = a.i AND b.k = c.k {LEFT|FULL} JOIN \
             $table y ON y.j = b.j) FROM $table a",
        "SELECT a.k, (SELECT SUM(c.j) FROM (SELECT COUNT(*) AS j FROM $table b WHERE b.i = a.i{| GROUP BY b.n}) c) \
             FROM $table a",
        "SELECT a.k, (SELECT $total(b) FROM $table b WHERE $word(a) = $word(b){| HAVING COUNT(*) > 1}) FROM \
             $table a",
        "SELECT a.k FROM $table a WHERE a.i {|NOT }IN (SELECT $total(b) FROM $rel b WHERE $link(a b){| HAVING \
             $total(b) > 1})",
    ]),
    Rule::new(
        "turn-not-in-into-not-exists",
        "Turns NOT IN on columns that can be NULL into a NOT EXISTS on the key, and others for the NULLs.",
        On::ANTI,
        Rewrite::Explore(turn_not_in_into_not_exists),
    )
    .example(
        "SELECT id FROM shop WHERE id NOT IN (SELECT shop FROM sale)",
        "SELECT id FROM shop WHERE NOT EXISTS (SELECT 1 FROM sale WHERE sale.shop = shop.id) AND NOT EXISTS \
         (SELECT 1 FROM sale WHERE sale.shop IS NULL)",
    )
    .shapes(&["SELECT a.k FROM $rel a WHERE {a.i|a.n|$int(a)} NOT IN (SELECT {b.j|b.k} FROM $rel b $correlated(a \
             b))"]),
    Rule::new(
        "compare-with-extreme",
        "Turns `< ANY`, `> ALL` and their like into a comparison with the subquery's least or greatest value.",
        On::any(&[On::SEMI, On::ANTI]),
        Rewrite::Explore(compare_with_extreme),
    )
    .example(
        "SELECT id FROM shop WHERE size < ANY (SELECT item FROM sale)",
        "SELECT id FROM shop, (SELECT MAX(item) AS most FROM sale) s WHERE size < most",
    )
    .shapes(&[
        "SELECT a.k FROM $rel a WHERE {$int(a) {<|<=|>|>=} {ANY|ALL} (SELECT $int(b)|$word(a) {<|>=} \
             {ANY|ALL} (SELECT $word(b)} FROM $rel b)",
        "SELECT a.k FROM $table a WHERE {|NOT }EXISTS (SELECT 1 FROM $rel b WHERE a.{i|m} {<|>} b.{j|r})",
    ]),
];

/// The parts of a join whose right input reads the left's columns.
pub fn as_correlated_join(cx: &Context, id: Id) -> Option<(JoinKind, ScalarId, Id, Id)> {
    cx.as_join(id).filter(|&(_, _, left, right)| cx.is_dependent(left, right))
}

/// The operators at `id` without the conditions that read `outer`, which are added to `pulled`.
#[recursive]
pub fn pull_up(cx: &mut Context, id: Id, outer: &ColumnSet, pulled: &mut Scalars) -> Option<Id> {
    if !cx.facts(id).outer.intersects(outer) {
        return Some(id);
    }
    let is_correlated = |cx: &mut Context, scalar: ScalarId| cx.symbols[scalar].columns.intersects(outer);
    let pull_correlated = |cx: &mut Context, condition, pulled: &mut Scalars| {
        let (correlated, own) = cx.split(condition, is_correlated);
        pulled.extend(correlated);
        own
    };
    match cx[id].clone() {
        Rel::Filter { condition, input } => {
            let own = pull_correlated(cx, condition, pulled);
            let input = pull_up(cx, input, outer, pulled)?;
            Some(cx.filter(input, own))
        }
        Rel::Keep { input, .. } => pull_up(cx, input, outer, pulled),
        Rel::Join { kind: JoinKind::Inner, on, inputs: [left, right] } => {
            let own = pull_correlated(cx, on, pulled);
            let left = pull_up(cx, left, outer, pulled)?;
            let right = pull_up(cx, right, outer, pulled)?;
            Some(cx.join(JoinKind::Inner, left, right, own))
        }
        Rel::Aggregate { grouping, input } => {
            // Without keys an empty input still gives a row.
            cx.guard("there are keys", !grouping.keys.is_empty())?;
            let (input, keys) = pull_through_grouping(cx, &grouping.calls, input, outer, pulled)?;
            Some(cx.aggregate(input, &keys | &grouping.keys, grouping.calls.clone()))
        }
        rel if rel.reads(&cx.symbols, None).intersects(outer) => None,
        Rel::Project { input, .. } => pull_up(cx, input, outer, pulled).map(|input| cx.with_inputs(id, &[input])),
        Rel::Join { kind, inputs: [left, right], .. } if !cx.facts(right).outer.intersects(outer) => {
            // A full join would bring back, padded, the right rows that matched the rows filtered out.
            cx.guard("the left side is not padded", kind != JoinKind::Full)?;
            pull_up(cx, left, outer, pulled).map(|left| cx.with_inputs(id, &[left, right]))
        }
        _ => None,
    }
}

/// The input of an aggregation without its correlated conditions, and the keys that it must also be grouped by.
fn pull_through_grouping(
    cx: &mut Context,
    calls: &[Binding],
    input: Id,
    outer: &ColumnSet,
    pulled: &mut Scalars,
) -> Option<(Id, ColumnSet)> {
    if calls.iter().any(|call| cx.symbols[call.scalar].columns.intersects(outer)) {
        return None;
    }
    let mut terms = Scalars::new();
    let input = pull_up(cx, input, outer, &mut terms)?;
    let mut keys = ColumnSet::new();
    let mut computed = Vec::new();
    for term in terms {
        if !cx.reads(term, input) {
            pulled.push(term);
            continue;
        }
        let (own, comparison, other) = comparison_from(cx, term, |side| cx.reads_only(side, input))?;
        if !cx.is_pure(term) || cx.reads(other, input) {
            return None;
        }
        // An outer row must select one whole group: `<` selects several, and a case-specific `=` part of one.
        cx.guard("the condition is an equality", cx.symbols.equality(term).is_some())?;
        cx.guard("it compares as grouping does", cx.symbols.collation(own, other) == cx.symbols.collation(own, own))?;
        let key = cx.column_for(own, &mut computed);
        keys.insert(key);
        pulled.push(cx.symbols.compare(cx.symbols.read(key), comparison, other));
    }
    Some((cx.project(input, computed), keys))
}

/// The parts of a comparison, turned so that its first side is one that `is_first` accepts.
fn comparison_from(
    cx: &Context,
    term: ScalarId,
    is_first: impl Fn(ScalarId) -> bool,
) -> Option<(ScalarId, Comparison, ScalarId)> {
    let (a, comparison, b) = cx.symbols.comparison(term)?;
    [(a, comparison, b), (b, comparison.flipped(), a)].into_iter().find(|&(first, ..)| is_first(first))
}

fn unnest_subquery(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, mut on, left, mut right) = as_correlated_join(cx, id)?;
    // Only the join's condition reads the columns of an IN subquery.
    while !kind.returns_right()
        && let Rel::Project { bindings, input } = cx[right].clone()
    {
        if !bindings.iter().all(|binding| cx.is_movable(binding.scalar)) {
            return None;
        }
        on = cx.inline(on, &bindings);
        right = input;
    }
    let mut pulled = Scalars::from_slice(&[on]);
    let right = pull_up(cx, right, &cx.columns(left).clone(), &mut pulled)?;
    Some(cx.join(kind, left, right, pulled))
}

/// Calls under new columns for the right of a left join, and bindings that give the old columns their values after it:
/// where no group matched, COUNT is 0 and not NULL.
pub fn padded_calls(cx: &mut Context, calls: &[Binding]) -> (Vec<Binding>, Vec<Binding>) {
    let mut calls = calls.to_vec();
    let mut restored = Vec::new();
    for call in &mut calls {
        if !cx.passes_guard("the aggregate of no rows is NULL", cx.is_null_of_no_rows(call.scalar)) {
            let column = call.column;
            *call = cx.bind(call.scalar);
            restored.push(Binding { column, scalar: cx.zero_if_null(call.column, cx.symbols[column].ty) });
        }
    }
    (calls, restored)
}

fn unnest_aggregate_subquery(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, mut right) = as_correlated_join(cx, id)?;
    let mut projections = Vec::new();
    let mut tests = Scalars::from_slice(&[on]);
    let (grouping, input) = loop {
        match cx[right].clone() {
            Rel::Project { bindings, .. } => projections.push(bindings),
            Rel::Filter { condition, .. } => tests.push(condition),
            Rel::Keep { .. } => {}
            Rel::Aggregate { grouping, input } if grouping.keys.is_empty() => break (grouping, input),
            _ => return None,
        }
        right = cx[right].inputs()[0];
    };
    let test = cx.symbols.and(tests);
    // A scalar subquery whose HAVING fails is NULL, not a reason to drop the row.
    cx.guard("the subquery always has its row", kind != JoinKind::Single || test == ScalarId::TRUE)?;
    let mut pulled = Scalars::new();
    let (input, keys) = pull_through_grouping(cx, &grouping.calls, input, &cx.columns(left).clone(), &mut pulled)?;
    let (calls, restored) = padded_calls(cx, &grouping.calls);
    let groups = cx.aggregate(input, keys, calls);
    let joined = cx.join(JoinKind::Left, left, groups, pulled);
    let mut rows = cx.project(joined, restored);
    for bindings in projections.iter().rev() {
        rows = cx.project(rows, bindings.iter().copied());
    }
    let test = if kind == JoinKind::Anti { cx.not_true(test) } else { test };
    Some(cx.filter(rows, [test]))
}

/// A row matches if its key equals the other's or either is NULL. Only the first of the three needs the rows to meet.
fn turn_not_in_into_not_exists(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    let (lenient, others) = cx.split(on, |cx, term| cx.symbols[term].op == Op::NotFalse);
    let [lenient] = lenient[..] else { return None };
    let equality = cx.symbols[lenient].args[0];
    let (own, other) = cx.join_keys(equality, left, right)?;
    if !cx.is_pure(on) || !cx.is_repeatable(right) {
        return None;
    }
    let mut rows = cx.join(kind, left, right, others.iter().copied().chain([equality]));
    for (name, key, side) in [("the subquery has no NULL", other, right), ("the tested value is not NULL", own, left)] {
        if !cx.passes_guard(name, cx.symbols.is_never_null(key, &cx.facts(side).not_null)) {
            let is_null = cx.symbols.is_null(key);
            let (copy, renaming) = cx.copy(right);
            let terms: Scalars =
                others.iter().chain([&is_null]).map(|&term| renaming.scalar(&mut cx.symbols, term)).collect();
            rows = cx.join(kind, rows, copy, terms);
        }
    }
    Some(rows)
}

/// One row then takes the place of the subquery in a product join.
fn compare_with_extreme(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    let test = cx.symbols.operand(on, &Op::NotFalse).unwrap_or(on);
    let (own, comparison, other) = comparison_from(cx, test, |side| !cx.reads(side, right))?;
    let function = match comparison {
        Comparison::Lt | Comparison::Le => Aggregate::Max,
        Comparison::Gt | Comparison::Ge => Aggregate::Min,
        Comparison::Eq | Comparison::Ne => return None,
    };
    if !cx.is_pure(on) || !cx.reads(other, right) || cx.reads(other, left) {
        return None;
    }
    let is_one_row_already = cx.is_unique(right, &ColumnSet::new());
    if is_one_row_already {
        return None;
    }
    // Case-blind, 'B' is the greater of 'a' and 'B'; case-specific, it is the less.
    cx.guard("it compares as MIN and MAX do", cx.symbols.collation(own, other) == cx.symbols.collation(other, other))?;
    let mut calls = Vec::new();
    let mut add_call = |cx: &mut Context, function, args: &[ScalarId], ty| {
        let scalar = cx.symbols.add(Op::Aggregate { function, distinct: false }, args, ty);
        let column = cx.column_for(scalar, &mut calls);
        cx.symbols.read(column)
    };
    let ty = cx.symbols[other].ty;
    let extreme = add_call(cx, function, &[other], ty);
    let mut matches = cx.symbols.compare(own, comparison, extreme);
    // `x > ALL (...)` fails for any NULL in the subquery, and holds even for a NULL `x` if it has no rows.
    if !cx.passes_guard("NULLs do not match", test == on) {
        let rows = add_call(cx, Aggregate::Count, &[], DataType::BigInt);
        let values = add_call(cx, Aggregate::Count, &[other], DataType::BigInt);
        let zero = cx.integer(0);
        let may_pass_extreme = cx.symbols.test(Op::NotFalse, &[matches]);
        let has_null = cx.symbols.compare(rows, Comparison::Gt, values);
        let may_match = cx.symbols.or([may_pass_extreme, has_null]);
        let has_rows = cx.symbols.compare(rows, Comparison::Gt, zero);
        matches = cx.symbols.and([may_match, has_rows]);
    }
    let summary = cx.aggregate(right, ColumnSet::new(), calls);
    let passes = if kind == JoinKind::Anti { cx.not_true(matches) } else { matches };
    Some(cx.join(JoinKind::Inner, left, summary, [passes]))
}
