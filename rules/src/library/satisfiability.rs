//! Parts of a condition that the types of columns, or its other terms, have settled (manual, pp. 44, 50 to 55). Under
//! a filter or join, FALSE and UNKNOWN are alike.

use spoolcast_algebra::{Arithmetic, Cut, DataType, Id, Op, Ranges, ScalarId, Scalars, Span};

use crate::context::Context;
use crate::context::kinds::On;
use crate::library::conditions::condition_for;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "drop-literals-outside-type",
        "Settles comparisons with numbers that a column's type cannot hold.",
        On::FILTER,
        Rewrite::LastResort(drop_literals_outside_type),
    )
    .teradata()
    .example("SELECT id FROM shop WHERE size IN (7, 90000)", "SELECT id FROM shop WHERE size = 7")
    .shapes(&[
        "SELECT a.k FROM $table a WHERE a.{h|m|i} {$is {|-}{99999|3000000000}|{|NOT }IN (1, 2, -3000000000)}",
        "SELECT a.k FROM $table a WHERE a.{x: h|i} $is {|-}{32767|32768|2147483647} OR a.$x {IS NULL|$is $number}",
    ]),
    Rule::new(
        "prune-or",
        "Drops the sides of an OR that other terms rule out or another side contains, and an OR that they imply.",
        On::CONDITION,
        Rewrite::LastResort(prune_or),
    )
    .teradata()
    .example(
        "SELECT id FROM sale WHERE item > 5 AND (item < 2 OR shop = 1)",
        "SELECT id FROM sale WHERE item > 5 AND shop = 1",
    )
    .shapes(&[
        "SELECT a.k FROM $table a WHERE a.{x: i|m} $is $number AND (a.$x {$is $number|IS NULL} OR $test(a))",
        "SELECT a.k FROM $table a WHERE a.{x: i|m} $is $number OR (a.$x {$is $number|IS NULL} AND $test(a))",
        "SELECT a.k, b.k FROM (SELECT [c.#] FROM $rel c WHERE c.i $is $number) a $join $table b ON $link(a b) AND \
         (a.i $is $number OR $test(b))",
        "SELECT a.k FROM $table a WHERE a.{x: s|x} $is $letter AND (a.$x $is $letter OR $test(a))",
        "SELECT a.k FROM $table a WHERE a.s = 'a' AND (a.s <> 'a' (CASESPECIFIC) OR a.n = 9)",
    ]),
    Rule::new(
        "substitute-constants",
        "Puts the literal that a column equals into `column + 1` and `EXTRACT(MONTH FROM column)`, where compared.",
        On::CONDITION,
        Rewrite::LastResort(substitute_constants),
    )
    .teradata()
    .example(
        "SELECT id FROM sale WHERE sold = DATE '2026-05-01' AND EXTRACT(MONTH FROM sold) > 2",
        "SELECT id FROM sale WHERE sold = DATE '2026-05-01'",
    )
    .shapes(&[
        "SELECT a.k FROM $table a WHERE a.{x: i|m|h} = $number AND a.$x {+|-} $number $is a.{j|n}{| + 1}",
        "SELECT a.k FROM $table a WHERE a.d = $day AND EXTRACT({MONTH|DAY} FROM a.d) $is {$number|a.i}",
        "SELECT a.k, b.k FROM (SELECT [c.#] FROM $rel c WHERE c.i = $number) a $join $rel b ON a.i + 1 $is b.j",
    ]),
];

/// The tests of a scalar against literals that hold of each row, or pair of rows, that passes the condition at `id`.
/// Other terms are left out, since one that is being rewritten must not vouch for itself.
fn known_terms(cx: &Context, id: Id, terms: &[ScalarId]) -> Vec<ScalarId> {
    let mut known = terms.to_vec();
    for &input in cx[id].inputs() {
        cx.add_implied(input, &mut known);
    }
    known.retain(|&term| cx.symbols.ranges(term).is_some());
    known
}

fn drop_literals_outside_type(cx: &mut Context, id: Id) -> Option<Id> {
    let mut terms = cx.symbols.conjuncts(cx[id].condition()?);
    let (at, (subject, ranges)) =
        terms.iter().enumerate().find_map(|(at, &term)| Some((at, within_type(cx, term)?)))?;
    terms[at] = condition_for(cx, subject, &ranges);
    Some(cx.with_terms(id, terms))
}

/// The column that a term tests and the values that pass, without those bounds that lie outside the column's type.
/// `None` if none does.
fn within_type(cx: &Context, term: ScalarId) -> Option<(ScalarId, Ranges)> {
    let (subject, ranges) = cx.symbols.ranges(term)?;
    let ty = cx.symbols[subject].ty;
    ty.digits()?;
    // The type of a computed column may be a guess.
    cx.symbols.position(cx.symbols.column(subject)?)?;
    let end_passed = |cut: &Cut| {
        let outside = cut.value().filter(|value| value.cast(ty).is_err())?;
        Some(if outside.position()? < 0.0 { Cut::Bottom } else { Cut::Top })
    };
    let outermost = [ranges.spans.first()?, ranges.spans.last()?];
    outermost.iter().flat_map(|span| [&span.low, &span.high]).find_map(end_passed)?;

    let clamped = |cut: &Cut| end_passed(cut).unwrap_or_else(|| cut.clone());
    let spans = ranges.spans.iter().map(|span| Span { low: clamped(&span.low), high: clamped(&span.high) });
    let mut within = ranges.clone();
    within.spans = spans.filter(|span| span.low != Cut::Top && span.high != Cut::Bottom).collect();
    Some((subject, within))
}

/// Each side of an OR is held against each other. Teradata seeks duplicates among as many (manual, p. 55).
const MOST_SIDES: usize = 100;

fn prune_or(cx: &mut Context, id: Id) -> Option<Id> {
    let mut terms = cx.symbols.conjuncts(cx[id].condition()?);
    // An OR on one subject is left to `merge-ranges`.
    let is_mixed_or = |cx: &Context, term: ScalarId| {
        cx.symbols[term].op == Op::Or && cx.symbols[term].args.len() <= MOST_SIDES && cx.symbols.ranges(term).is_none()
    };
    let first = terms.iter().position(|&term| is_mixed_or(cx, term))?;
    let known = known_terms(cx, id, &terms);
    let mut changed = false;
    for term in &mut terms[first..] {
        if is_mixed_or(cx, *term) && cx.is_pure(*term) {
            let pruned = pruned(cx, *term, &known);
            changed |= pruned != *term;
            *term = pruned;
        }
    }
    changed.then(|| cx.with_terms(id, terms))
}

/// A condition that passes the same rows as `or`, among those that pass the `known` terms.
fn pruned(cx: &mut Context, or: ScalarId, known: &[ScalarId]) -> ScalarId {
    let mut sides = cx.symbols[or].args.clone();
    if sides.iter().any(|&side| known.iter().any(|&term| implies(cx, term, side))) {
        return ScalarId::TRUE;
    }
    // One side goes at a time, since two may each contain the other.
    for at in (0..sides.len()).rev() {
        let side = sides[at];
        let is_contained = sides.iter().any(|&other| other != side && implies(cx, side, other));
        if is_contained || known.iter().any(|&term| excludes(cx, term, side)) {
            sides.remove(at);
        }
    }
    cx.symbols.or(sides)
}

/// If `test` only compares a scalar with literals: the values of that which pass it, and those which can pass `other`.
fn on_one_subject<'a>(cx: &'a Context, test: ScalarId, other: ScalarId) -> Option<(&'a Ranges, Ranges)> {
    let (subject, ranges) = cx.symbols.ranges(test).filter(|&(subject, _)| cx.knows_order(subject))?;
    Some((ranges, cx.symbols.ranges_of(subject, other)?))
}

fn implies(cx: &Context, narrow: ScalarId, wide: ScalarId) -> bool {
    on_one_subject(cx, wide, narrow).is_some_and(|(wide, narrow)| narrow.implies(wide))
}

fn excludes(cx: &mut Context, test: ScalarId, other: ScalarId) -> bool {
    let Some((own, others)) = on_one_subject(cx, test, other) else { return false };
    let are_alike = own.collation == others.collation;
    // `x = 'a'` does not rule out `x (CASESPECIFIC) <> 'a'`.
    own.intersection([&others]).is_empty() && cx.passes_guard("the terms compare alike", are_alike)
}

fn substitute_constants(cx: &mut Context, id: Id) -> Option<Id> {
    let mut terms = cx.symbols.conjuncts(cx[id].condition()?);
    let is_comparison = |cx: &Context, term: ScalarId| matches!(cx.symbols[term].op, Op::Compare(_) | Op::In);
    let is_open = |&term: &ScalarId| {
        is_comparison(cx, term) && cx.symbols[term].args.iter().take(2).any(|&side| operand_column(cx, side).is_some())
    };
    if !terms.iter().any(is_open) {
        return None;
    }
    let known = known_terms(cx, id, &terms);
    let mut changed = false;
    for term in &mut terms {
        if is_comparison(cx, *term) {
            let sides = cx.symbols[*term].args.clone();
            let sides: Scalars = sides.into_iter().map(|side| known_value(cx, side, &known).unwrap_or(side)).collect();
            let substituted = cx.symbols.with_args(*term, &sides);
            changed |= substituted != *term;
            *term = substituted;
        }
    }
    changed.then(|| cx.with_terms(id, terms))
}

/// The column in `column + literal`, `column - literal` or `EXTRACT(field FROM column)`, if its equal values are the
/// same.
fn operand_column(cx: &Context, scalar: ScalarId) -> Option<ScalarId> {
    let operand = match (&cx.symbols[scalar].op, &cx.symbols[scalar].args[..]) {
        (Op::Extract(_), &[operand]) => operand,
        (Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract), &[operand, step]) => {
            cx.symbols.value(step).and(Some(operand))?
        }
        _ => return None,
    };
    let ty = cx.symbols[operand].ty;
    (cx.symbols.column(operand).is_some() && (ty == DataType::Date || ty.digits().is_some())).then_some(operand)
}

/// The literal that `scalar` is, where one of the `known` terms fixes its column.
fn known_value(cx: &mut Context, scalar: ScalarId, known: &[ScalarId]) -> Option<ScalarId> {
    let column = operand_column(cx, scalar)?;
    let ty = cx.symbols[column].ty;
    let value = known.iter().find_map(|&term| {
        let (_, ranges) = cx.symbols.ranges(term).filter(|&(subject, _)| subject == column)?;
        let [span] = &ranges.spans[..] else { return None };
        ranges.point(span).filter(|_| !ranges.has_null())?.cast_exactly(ty)
    })?;
    let mut args = cx.symbols[scalar].args.clone();
    args[0] = cx.symbols.literal(value, ty);
    let of_literals = cx.symbols.with_args(scalar, &args);
    cx.fold(of_literals)
}
