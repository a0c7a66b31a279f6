//! UNION ALL: fewer branches, or more where each can be joined better than the whole.

use std::sync::Arc;

use spoolcast_algebra::{Binding, ColumnId, Id, JoinKind, Op, Rel, ScalarId, Union};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "eliminate-branches",
        "Drops the branches of a UNION ALL that have no rows.",
        On::UNION,
        Rewrite::Normalize(eliminate_branches),
    )
    .teradata()
    .example("SELECT item FROM sale UNION ALL SELECT item FROM upload WHERE 1 = 0", "SELECT item FROM sale")
    .shapes(&["SELECT a.i FROM $rel a {|WHERE 1 = 0 }UNION ALL SELECT b.j FROM $rel b WHERE 1 = 0{| UNION ALL \
             SELECT c.n FROM $rel c}"]),
    Rule::new(
        "push-join-into-union",
        "Joins to each branch of a UNION ALL, so that each stays where it is.",
        On::any(&[On::INNER, On::SEMI]),
        Rewrite::Explore(push_join_into_union),
    )
    .over(On::UNION)
    .teradata()
    .example(
        "SELECT size FROM (SELECT item FROM sale UNION ALL SELECT item FROM upload) u JOIN shop ON id = item",
        "SELECT size FROM sale JOIN shop ON shop.id = item UNION ALL SELECT size FROM upload JOIN shop ON id = \
         item",
    )
    .shapes(&[
        "SELECT $out(a b) FROM ($union) a JOIN $table b ON $on(a b)",
        "SELECT a.k FROM {($union)|$table} a WHERE a.i IN (SELECT b.j FROM {$table|($union)} b)",
    ]),
    Rule::new(
        "split-or-join",
        "Turns a join on ORed equalities, which is a product, into a UNION ALL of joins on each.",
        On::INNER,
        Rewrite::Explore(split_or_join),
    )
    .example(
        "SELECT size FROM sale s JOIN shop h ON h.id = s.shop OR h.id = s.item",
        "SELECT size FROM sale s JOIN shop h ON h.id = s.shop UNION ALL SELECT size FROM sale s JOIN shop h ON \
         h.id = s.item AND (h.id <> s.shop OR s.shop IS NULL)",
    )
    .shapes(&["SELECT $out(a b) FROM $rel a JOIN $rel b ON $link(a b) OR $link(a b){| OR (a.n = b.j AND $test(a \
             b))}"]),
];

/// Each branch copies the other input, so more would cost more than they can save.
const MOST_BRANCHES: usize = 8;

/// A branch with the union's columns.
fn as_whole(cx: &mut Context, branch: Id, columns: &[ColumnId], outputs: &[ColumnId]) -> Id {
    let bindings: Vec<Binding> =
        outputs.iter().zip(columns).map(|(&column, &own)| Binding { column, scalar: cx.symbols.read(own) }).collect();
    cx.project(branch, bindings)
}

fn eliminate_branches(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::UnionAll { union, inputs } = &cx[id] else { return None };
    if !inputs.iter().any(|&input| cx.is_empty(input)) {
        return None;
    }
    let union = union.clone();
    let inputs = inputs.clone();
    let kept: Vec<usize> = (0..inputs.len()).filter(|&at| !cx.is_empty(inputs[at])).collect();
    if let [] | [_] = kept[..] {
        let only = kept.first().copied().unwrap_or(0);
        return Some(as_whole(cx, inputs[only], &union.branches[only], &union.outputs));
    }
    let branches = kept.iter().map(|&at| union.branches[at].clone()).collect();
    let union = Arc::new(Union { outputs: union.outputs.clone(), branches });
    Some(cx.add(Rel::UnionAll { union, inputs: kept.iter().map(|&at| inputs[at]).collect() }))
}

fn push_join_into_union(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    let (whole, other) =
        [(left, right), (right, left)].into_iter().find(|&(side, _)| matches!(cx[side], Rel::UnionAll { .. }))?;
    let Rel::UnionAll { union, inputs } = cx[whole].clone() else { return None };
    cx.worthwhile(|cx| {
        on != ScalarId::TRUE && cx.scanned(other).is_some() && cx.is_within_limit(inputs.len() <= MOST_BRANCHES)
    })?;
    // A row that matches in two branches would be included twice.
    cx.guard("the union's rows are returned", kind == JoinKind::Inner || whole == left)?;
    if !cx.is_repeatable(other) || !cx.is_pure(on) {
        return None;
    }
    let joined = |(&branch, columns): (&Id, &Vec<ColumnId>)| {
        let branch = as_whole(cx, branch, columns, &union.outputs);
        cx.with_input_replaced(id, whole, branch)
    };
    let branches: Vec<Id> = inputs.iter().zip(&union.branches).map(joined).collect();
    cx.union_of(&branches, &cx.needed.clone())
}

fn split_or_join(cx: &mut Context, id: Id) -> Option<Id> {
    let (_, on, left, right) = cx.as_join(id)?;
    let (ors, others) = cx.split(on, |cx, term| cx.symbols[term].op == Op::Or);
    let has_key = |cx: &Context, terms: &[ScalarId]| {
        terms.iter().any(|&term| cx.join_keys(term, left, right).is_some_and(|(_, key)| cx.reads(key, right)))
    };
    let has_key_on_every_side =
        |&or: &ScalarId| cx.symbols[or].args.iter().all(|&side| has_key(cx, &cx.symbols.conjuncts(side)));
    let or = ors.into_iter().find(has_key_on_every_side)?;
    cx.worthwhile(|cx| !has_key(cx, &others) && cx.is_within_limit(cx.symbols[or].args.len() <= MOST_BRANCHES))?;
    if !cx.is_repeatable(id) {
        return None;
    }
    let (_, mut terms) = cx.split(on, |_, term| term == or);
    let mut branches = Vec::new();
    for side in cx.symbols.disjuncts(or) {
        branches.push(cx.join(JoinKind::Inner, left, right, terms.iter().copied().chain([side])));
        // A pair that passes two sides would be returned twice.
        if !cx.is_guard_dropped("the sides exclude each other") {
            terms.push(cx.not_true(side));
        }
    }
    cx.union_of(&branches, &cx.needed.clone())
}
