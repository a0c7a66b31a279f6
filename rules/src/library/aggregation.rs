//! Grouping left out, or done early.

use spoolcast_algebra::{Aggregate, Binding, ColumnSet, DataType, Id, JoinKind, Op, Rel, ScalarId};

use super::domain::supplier;
use crate::{Context, On, Rewrite, Rule};

pub const RULES: &[Rule] = &[
    Rule::new(
        "drop-grouping-by-key",
        "Leaves out DISTINCT or GROUP BY where each group is one row.",
        On::AGGREGATE,
        Rewrite::LastResort(drop_grouping_by_key),
    )
    .teradata()
    .shapes(&[
        "SELECT a.k, $aggregate(a) FROM $rel a GROUP BY a.k",
        "SELECT DISTINCT a.k, {b.k|b.i} FROM $pair(a b)",
        "SELECT {DISTINCT a.i|COUNT(*)} FROM $rel a WHERE a.k = $number",
    ]),
    Rule::new(
        "group-before-join",
        "Sums one input of a join by its join and grouping columns first.",
        On::AGGREGATE,
        Rewrite::Saturate(group_before_join),
    )
    .teradata()
    .shapes(&[
        "SELECT {key: $column({a|b})}, $aggregate(a) FROM $rel a JOIN $rel b ON $on(a b) GROUP BY $key",
        "SELECT {COUNT(*)|$aggregate(a)} FROM $table a JOIN $table b ON {$link(a b)|a.s = b.x|b.n = 1}",
        "SELECT b.n, $aggregate(a) FROM $table a, $table b GROUP BY b.n",
    ]),
    Rule::new(
        "drop-distinct-by-key",
        "Leaves out the DISTINCT of an aggregate whose argument cannot repeat within a group.",
        On::AGGREGATE,
        Rewrite::LastResort(drop_distinct_by_key),
    )
    .teradata()
    .shapes(&["SELECT {COUNT|SUM}(DISTINCT a.{k|k|i}) FROM $rel a{| GROUP BY a.n}"]),
    Rule::new(
        "group-only-joined-keys",
        "Groups only the rows whose key the filtered table that the groups are joined to has.",
        On::any(&[On::INNER, On::LEFT, On::FULL, On::SEMI, On::ANTI]),
        Rewrite::Explore(group_only_joined_keys),
    )
    .shapes(&[
        "SELECT a.k, b.j FROM (SELECT [c.#] FROM $table c WHERE $test(c)) a $join ($grouped) b ON a.{i|n} = \
             b.{i|k}",
        "SELECT a.k, b.j FROM (SELECT c.k, c.x FROM $table c WHERE c.n > 0) a $join (SELECT y.s, COUNT(*) AS \
             j FROM $table y GROUP BY y.s) b ON a.x = b.s",
        "SELECT a.k, (SELECT $total(b) FROM $rel b WHERE $link(a b)) FROM $table a WHERE $test(a)",
    ]),
];

/// Whether a call gives the same result however often each row comes.
pub fn ignores_duplicates(cx: &Context, call: ScalarId) -> bool {
    use Aggregate::{Max, Min};
    matches!(cx.symbols[call].op, Op::Aggregate { function: Min | Max, .. } | Op::Aggregate { distinct: true, .. })
}

fn drop_grouping_by_key(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Aggregate { grouping, input } = cx[id].clone() else { return None };
    // Without keys an empty input still gives a row.
    cx.guard("there are keys", !grouping.keys.is_empty())?;
    cx.guard("each group is one row", cx.is_unique(input, &grouping.keys))?;
    let of_one_row = |call: &Binding| {
        let (Op::Aggregate { function, .. }, ty) = (&cx.symbols[call.scalar].op, cx.symbols[call.scalar].ty) else {
            return None;
        };
        let scalar = match (*function, cx.symbols[call.scalar].args.first().copied()) {
            (Aggregate::Count, None) => cx.integer(1),
            (Aggregate::Count, Some(arg)) => {
                let args = [cx.symbols.is_null(arg), cx.integer(0), cx.integer(1)];
                cx.symbols.add(Op::Case, &args, DataType::Integer)
            }
            (Aggregate::Min | Aggregate::Max | Aggregate::Sum | Aggregate::Avg, Some(arg)) => arg,
            _ => return None,
        };
        Some(Binding { scalar: cx.retyped(scalar, ty), ..*call })
    };
    let bindings: Vec<Binding> = grouping.calls.iter().map(of_one_row).collect::<Option<_>>()?;
    Some(cx.project(input, bindings))
}

fn drop_distinct_by_key(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Aggregate { grouping, input } = cx[id].clone() else { return None };
    let plain = |call: ScalarId| {
        let Op::Aggregate { function, distinct: true } = cx.symbols[call].op else { return None };
        let (argument, ty) = (cx.symbols[call].args[0], cx.symbols[call].ty);
        let columns = &grouping.keys | &ColumnSet::of(cx.symbols.column(argument)?);
        cx.guard("no value repeats", cx.is_unique(input, &columns))?;
        Some(cx.symbols.add(Op::Aggregate { function, distinct: false }, &[argument], ty))
    };
    let plain = grouping.calls.iter().map(|call| call.scalar).map(plain);
    let calls: Vec<Binding> = grouping
        .calls
        .iter()
        .zip(plain)
        .map(|(call, plain)| Binding { scalar: plain.unwrap_or(call.scalar), ..*call })
        .collect();
    (calls != grouping.calls).then(|| cx.aggregate(input, grouping.keys.clone(), calls))
}

/// Fewer rows then move and meet.
fn group_before_join(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Aggregate { grouping, input } = &cx[id] else { return None };
    let (JoinKind::Inner, on, left, right) = cx.as_join(*input)? else { return None };
    // Grouping again what was grouped early would reach nearly every set of tables.
    if cx.is_introduced(grouping.calls.first()?) || !cx.is_pure(on) {
        return None;
    }
    let (grouping, is_own) = (grouping.clone(), |side| {
        grouping
            .calls
            .iter()
            .all(|call| cx.is_pure(call.scalar) && cx.symbols[call.scalar].columns.is_subset(cx.columns(side)))
    });
    let sides = [left, right].map(|side| is_own(side).then_some(side));
    let (side, keys) = sides.into_iter().flatten().find_map(|side| {
        let keys: ColumnSet = &(&cx.symbols[on].columns | &grouping.keys) & cx.columns(side);
        // Without keys an empty input would give a row to join.
        cx.guard("the early grouping has keys", !keys.is_empty())?;
        (!cx.is_unique(side, &keys)).then_some((side, keys))
    })?;
    // A case-specific join would tell apart what the early grouping merges.
    cx.guard("equal keys join alike", cx.respects_equality(on, &keys))?;
    let (mut early, mut late, mut counts) = (Vec::new(), Vec::new(), Vec::new());
    for call in &grouping.calls {
        let (&Op::Aggregate { function, distinct }, ty) = (&cx.symbols[call.scalar].op, cx.symbols[call.scalar].ty)
        else {
            return None;
        };
        let function = match function {
            Aggregate::Min | Aggregate::Max => function,
            // The same value can be in two early groups.
            Aggregate::Sum | Aggregate::Count => cx.guard("no call is DISTINCT", !distinct).map(|()| Aggregate::Sum)?,
            _ => return None,
        };
        let partial = *early.push_mut(cx.bind_once(call.scalar, call.column));
        let total = cx.symbols.add(Op::Aggregate { function, distinct: false }, &[cx.symbols.read(partial.column)], ty);
        let counts_rows = matches!(cx.symbols[call.scalar].op, Op::Aggregate { function: Aggregate::Count, .. });
        // The sum of no counts is NULL, but the count of no rows is 0.
        if cx.guard("a count cannot be of no rows", !counts_rows || !grouping.keys.is_empty()).is_some() {
            late.push(Binding { scalar: total, ..*call });
        } else {
            let args = [late.push_mut(cx.bind_once(total, call.column)).column].map(|sum| cx.symbols.read(sum));
            let zero = cx.integer(0);
            counts.push(Binding { scalar: cx.symbols.add(Op::Coalesce, &[args[0], zero], ty), ..*call });
        }
    }

    let grouped = cx.aggregate(side, keys, early);
    let joined = cx.join(JoinKind::Inner, grouped, if side == left { right } else { left }, [on]);
    let totals = cx.aggregate(joined, grouping.keys.clone(), late);
    Some(cx.project(totals, counts))
}

/// A filter that leaves more than this share of a table saves too little grouping to pay for reading it twice.
const MOST_KEYS_LEFT: f64 = 0.25;

/// An unnested aggregate subquery is otherwise computed for every key, though few are asked for.
fn group_only_joined_keys(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    [(right, left), (left, right)].into_iter().find_map(|(grouped, other)| {
        let restricted = restricted_to_keys(cx, grouped, on, other)?;
        // The groups without a match are returned too.
        let is_preserved = kind == JoinKind::Full || grouped == left && matches!(kind, JoinKind::Left | JoinKind::Anti);
        cx.guard("the groups are not preserved", !is_preserved)?;
        Some(cx.with_inputs(id, &if grouped == left { [restricted, right] } else { [left, restricted] }))
    })
}

/// The grouping at or just under `id` without groups that `on` cannot match with a row of `other`.
#[recursive::recursive]
fn restricted_to_keys(cx: &mut Context, id: Id, on: ScalarId, other: Id) -> Option<Id> {
    let input = match cx[id] {
        Rel::Filter { input, .. } | Rel::Project { input, .. } => restricted_to_keys(cx, input, on, other)?,
        Rel::Aggregate { ref grouping, input } if !matches!(cx.as_join(input), Some((JoinKind::Semi, ..))) => {
            let keys = grouping.keys.clone();
            let (term, rows) = cx.symbols.conjuncts(on).into_iter().find_map(|term| {
                let (key, value) = cx.join_keys(term, id, other).filter(|_| cx.symbols.is_safe_to_copy(term))?;
                let value = cx.symbols[value].columns.clone();
                let is_of_other = !value.is_empty() && value.is_subset(cx.columns(other));
                (is_of_other && cx.symbols[key].columns.is_subset(&keys)).then_some(())?;
                let rows = supplier(cx, other, &value)?;
                let (_, table) = cx.as_filter(rows)?;
                cx.worthwhile(|cx| cx.rows(rows) < MOST_KEYS_LEFT * cx.rows(table)).map(|()| (term, rows))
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
