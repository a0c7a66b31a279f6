//! Conditions that follow from others, added so that each table can be filtered before it moves.

use smallvec::SmallVec;
use spoolcast_algebra::{ColumnId, ColumnSet, Comparison, Cut, Id, JoinKind, Op, Ranges, ScalarId, Scalars};

use super::conditions::condition_for;
use crate::{Context, On, Rewrite, Rule};

const MATCHING: On = On::any(&[On::INNER, On::LEFT, On::SEMI, On::ANTI, On::SINGLE]);

pub const RULES: &[Rule] = &[
    Rule::new(
        "derive-from-or",
        "Filters a table by what every side of an OR over several tables asks of it.",
        MATCHING,
        Rewrite::Derive(derive_from_or),
    )
    .teradata()
    .shapes(&["SELECT $out(a b) FROM $rel a $join $rel b ON ($test(a) AND $test(b)) OR ($test({b|a}) AND \
             $test({b|a}))"]),
    Rule::new(
        "derive-transitive",
        "Carries conditions across equalities and inequalities: `a = 5 AND a = b` gives `b = 5`.",
        On::any(&[MATCHING, On::FILTER]),
        Rewrite::Derive(|cx, id| derive_transitive(cx, id, true)),
    )
    .teradata()
    .shapes(&[
        "SELECT $out(a b) FROM $table a {JOIN|LEFT JOIN} $table b ON a.{x: i|n|m|r} {=|$is} b.{j|k|m} WHERE \
             a.$x {$is {$number|1.5}|IN (1, 2)}",
        "SELECT a.k, b.k FROM $table a JOIN $table b ON {x: $word(a)} {=|=|$is} $word(b) WHERE $x $is $letter",
        "SELECT $out(a) FROM $rel a WHERE a.i $is $number AND {|NOT }EXISTS (SELECT 1 FROM $rel b WHERE b.j = \
             a.i)",
        "SELECT $out(a b) FROM (SELECT [c.#] FROM $rel c WHERE c.i $is $number) a $join $rel b ON a.i $is b.i",
    ]),
    Rule::new(
        "derive-transitive-expression",
        "Carries any other condition on one column across an equality: `a MOD 10 = 3 AND a = b` gives `b MOD 10 = 3`.",
        On::any(&[MATCHING, On::FILTER]),
        Rewrite::Derive(|cx, id| derive_transitive(cx, id, false)),
    )
    .shapes(&[
        "SELECT $out(a b) FROM $rel a {JOIN|LEFT JOIN} $rel b ON a.i = b.{j|k} WHERE {a.i MOD 2|a.i / \
             2|COALESCE(a.i, 1)} $is $number",
        "SELECT a.k, b.k FROM $table a JOIN $table b ON {x: $word(a)} = $word(b) WHERE {$x = $letter OR \
             UPPER($x) = 'B'|$x LIKE 'a'}",
    ]),
    Rule::new(
        "derive-not-null",
        "Drops the rows whose join key is NULL before they move.",
        MATCHING,
        Rewrite::Derive(derive_not_null),
    )
    .teradata()
    .shapes(&["SELECT $out(a b) FROM $pair(a b)", "SELECT $out(a) FROM $rel a WHERE $subquery(a)"]),
];

/// The inputs that a derived term may filter, and the conditions of the join or block of inner joins at `id`.
fn filterable(cx: &mut Context, id: Id) -> Option<crate::Block> {
    let (kind, on, left, right) = cx.as_join(id)?;
    if kind == JoinKind::Inner {
        return Some(cx.block(id));
    }
    let mut block = cx.block(right);
    block.terms = cx.symbols.conjuncts(on).into_iter().collect();
    if kind == JoinKind::Semi {
        block.inputs.extend(cx.block(left).inputs);
    }
    Some(block)
}

/// The filter or join at `id` with more terms; `None` if there are none.
fn with_terms(cx: &mut Context, id: Id, mut terms: Scalars) -> Option<Id> {
    terms.first()?;
    terms.extend(cx[id].condition());
    let condition = cx.symbols.and(terms);
    Some(cx.with_condition(id, condition))
}

fn derive_from_or(cx: &mut Context, id: Id) -> Option<Id> {
    let (block, mut derived) = (filterable(cx, id)?, Scalars::new());
    for &term in &block.terms {
        if cx.symbols[term].op != Op::Or {
            continue;
        }
        for &input in &block.inputs {
            let sides = cx.symbols[term].args.clone();
            let own_part = |side| {
                let (own, _) = cx.split(side, |cx, term| {
                    cx.symbols[term].columns.is_subset(cx.columns(input)) && cx.symbols.is_safe_to_copy(term)
                });
                Some(cx.symbols.and(own)).filter(|&own| own != ScalarId::TRUE)
            };
            let parts: Scalars = sides.iter().copied().filter_map(own_part).collect();
            if !parts.is_empty() && cx.guard("every side asks something of it", parts.len() == sides.len()).is_some() {
                derived.push(cx.symbols.or(parts));
            }
        }
    }
    with_terms(cx, id, derived)
}

fn derive_not_null(cx: &mut Context, id: Id) -> Option<Id> {
    let (block, mut derived) = (filterable(cx, id)?, Scalars::new());
    let mut keys = ColumnSet::new();
    for &term in &block.terms {
        let Some((a, b)) = cx.symbols.equality(term) else { continue };
        for side in [a, b] {
            let columns = cx.symbols[side].columns.clone();
            // COALESCE(x, 0) is a key even where x is NULL.
            if columns.len() == 1
                && cx.guard("the key is NULL with its column", cx.symbols.is_null_when(side, &columns)).is_some()
            {
                keys |= &columns;
            }
        }
    }
    for &input in &block.inputs {
        let nullable = &(&keys & cx.columns(input)) - &cx.facts(input).not_null;
        for column in nullable.iter() {
            derived.push(cx.symbols.is_not_null(cx.symbols.read(column)));
        }
    }
    with_terms(cx, id, derived)
}

/// Whether a term on one column compares it, as it is, with constants. Teradata is documented to carry only those.
fn is_bare(cx: &Context, term: ScalarId) -> bool {
    let compared = cx.symbols.comparison(term).filter(|&(.., other)| cx.symbols[other].columns.is_empty());
    let subject = compared.map(|(subject, ..)| subject).or_else(|| Some(cx.symbols.ranges(term)?.0));
    subject.is_some_and(|subject| cx.symbols.column(subject).is_some())
}

fn derive_transitive(cx: &mut Context, id: Id, bare: bool) -> Option<Id> {
    let mut known = Vec::with_capacity(16);
    let targets = match cx.as_join(id) {
        // The terms are added to the join's condition, which holds of the matching pairs of any kind of join.
        Some((JoinKind::Left | JoinKind::Anti | JoinKind::Single, on, left, right)) => {
            known.extend(cx.symbols.conjuncts(on).into_iter().filter(|&term| cx.is_pure(term)));
            [left, right].into_iter().for_each(|side| cx.add_implied(side, &mut known));
            cx.columns(right).clone()
        }
        // A filter links columns only by a term on two of them.
        None if cx.symbols.conjuncts(cx[id].condition()?).iter().all(|&term| link(cx, term).is_none()) => return None,
        _ => {
            cx.add_implied(id, &mut known);
            cx[id].inputs().iter().fold(ColumnSet::new(), |all, &input| &all | cx.columns(input))
        }
    };
    let links: Vec<_> = known
        .iter()
        .filter_map(|&term| link(cx, term))
        .flat_map(|(a, is, b)| [(a, is, b), (b, is.flipped(), a)])
        .collect();
    let linked: ColumnSet = links.iter().map(|link| link.0).collect();
    let is_null_test = |term| cx.symbols.operand(term, &Op::Not).is_some_and(|test| cx.symbols[test].op == Op::IsNull);
    known.retain(|&term| {
        cx.symbols[term].columns.len() == 1
            && cx.symbols[term].columns.is_subset(&linked)
            && !is_null_test(term)
            && is_bare(cx, term) == bare
    });
    let (mut next, mut derived) = (0, Scalars::new());
    // A cycle of strict inequalities would tighten its bounds for ever.
    let most = known.len() * (linked.len() + 1);
    while let Some(&term) = known.get(next).filter(|_| next < most) {
        next += 1;
        let from = cx.symbols[term].columns.iter().next()?;
        for &(_, comparison, to) in links.iter().filter(|link| link.0 == from) {
            if let Some(new) = carried(cx, term, from, comparison, to).filter(|&new| !is_implied(cx, new, &known)) {
                known.push(new);
                derived.extend(targets.contains(to).then_some(new));
            }
        }
    }
    with_terms(cx, id, derived)
}

/// The parts of a comparison between two columns.
fn link(cx: &Context, term: ScalarId) -> Option<(ColumnId, Comparison, ColumnId)> {
    let (a, comparison, b) = cx.symbols.comparison(term).filter(|&(_, comparison, _)| comparison != Comparison::Ne)?;
    Some((cx.symbols.column(a)?, comparison, cx.symbols.column(b)?))
}

fn is_implied(cx: &Context, term: ScalarId, known: &[ScalarId]) -> bool {
    let implies = |&other: &ScalarId| match (cx.symbols.ranges(other), cx.symbols.ranges(term)) {
        (Some((a, narrow)), Some((b, wide))) => a == b && narrow.implies(wide),
        _ => other == term,
    };
    known.iter().filter(|&&other| cx.symbols[other].columns == cx.symbols[term].columns).any(implies)
}

/// What a term on `from` says of `to`, given `from comparison to`.
fn carried(cx: &mut Context, term: ScalarId, from: ColumnId, comparison: Comparison, to: ColumnId) -> Option<ScalarId> {
    let (a, b, only) = (cx.symbols.read(from), cx.symbols.read(to), ColumnSet::of(from));
    let (from_type, to_type) = (cx.symbols[a].ty, cx.symbols[b].ty);
    if std::mem::discriminant(&from_type) != std::mem::discriminant(&to_type)
        && !(from_type.is_numeric() && to_type.is_numeric())
    {
        return None;
    }
    // With `a` case-blind and `b` not, `a = b AND a = 'x'` holds of a = b = 'X'.
    let are_alike = if is_bare(cx, term) { cx.is_exact_equality(a, b) } else { from_type == to_type };
    cx.guard("both columns compare alike", are_alike)?;
    // `a = b AND a LIKE 'x'` holds of a = 'x', b = 'x '.
    cx.guard("equal values pass alike", cx.respects_equality(term, &only))?;
    // `a = b AND 6 / a > 1` divides by no `b` that matches nothing.
    if !cx.symbols.is_safe_to_copy(term) {
        return None;
    }
    let ranges =
        cx.symbols.ranges(term).filter(|&(subject, _)| subject == a && cx.knows_order(a)).map(|(_, ranges)| ranges);
    if comparison == Comparison::Eq {
        return Some(cx.symbols.substitute(term, &only, &|_, _| b));
    }
    let (spans, collation): (SmallVec<_>, _) = ranges.map(|ranges| (ranges.spans.clone(), ranges.collation))?;
    let (low, high) = match (comparison, spans.first()?.low.clone(), spans.last()?.high.clone()) {
        (Comparison::Lt, Cut::Below(bound), _) => (Cut::Above(bound), Cut::Top),
        (Comparison::Lt | Comparison::Le, low, _) => (low, Cut::Top),
        (Comparison::Gt, _, Cut::Above(bound)) => (Cut::Bottom, Cut::Below(bound)),
        (_, _, high) => (Cut::Bottom, high),
    };
    let bounded = Some(Ranges::between(low, high, to_type, collation)).filter(|ranges| !ranges.is_unbounded())?;
    Some(condition_for(cx, b, &bounded))
}
