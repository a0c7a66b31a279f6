//! Simpler conditions that pass the same rows. Under a filter or join, FALSE and UNKNOWN are alike.

use std::cmp::Ordering;

use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{
    Collation, ColumnSet, Comparison, Cut, DataType, Id, JoinKind, Op, Ranges, Rel, ScalarId, Scalars, TextType, Value,
};

use crate::{Context, On, Rewrite, Rule};

pub const RULES: &[Rule] = &[
    Rule::new(
        "drop-null-checks",
        "Settles IS NULL, COALESCE and the NULL cases of NOT IN for columns that cannot be NULL.",
        On::CONDITION,
        Rewrite::Normalize(drop_null_checks),
    )
    .teradata()
    .shapes(&[
        "SELECT $out(a b) FROM $pair(a b) WHERE {$int(a b) IS {|NOT }NULL|COALESCE(b.n, 1) = a.i|{x: \
             $column(a)} $is $x}",
        "SELECT a.k FROM $table a WHERE a.{n|i} NOT IN (SELECT b.{k|j} FROM $rel b)",
        "SELECT a.{n|i} FROM $rel a {INTERSECT|EXCEPT} SELECT b.{k|j} FROM $rel b",
    ]),
    Rule::new(
        "merge-ranges",
        "Merges the ranges and lists on one column, and finds contradictions.",
        On::CONDITION,
        Rewrite::Normalize(merge_ranges),
    )
    .teradata()
    .shapes(&[
        "SELECT a.k FROM $table a WHERE a.{x: i|m} $is $number {AND|OR} {a.$x $is $number|a.$x IN (1, 2{|, \
             NULL})|a.$x IS NULL}",
        "SELECT a.k FROM $table a WHERE {x: $word(a)} $is $letter {AND|AND|OR} $x $is $letter",
    ]),
    Rule::new(
        "propagate-empty",
        "Skips the work on, or against, a relation that has no rows.",
        On::any(&[On::JOIN, On::PROJECT, On::AGGREGATE, On::WINDOW, On::TOP]),
        Rewrite::Normalize(propagate_empty),
    )
    .teradata()
    .shapes(&[
        "SELECT $out(a b) FROM $rel a {LEFT|FULL|RIGHT} JOIN {$rel b ON 1 = 0|(SELECT [c.#] FROM $rel c WHERE \
             1 = 0) b ON $on(a b)}",
        "SELECT a.k FROM $rel a WHERE a.i {|NOT }IN (SELECT {b.i|$total(b)} FROM $rel b WHERE 1 = 0)",
        "SELECT $total(a) FROM $pair(a b) WHERE 1 = 0{| GROUP BY a.i}",
    ]),
];

fn drop_null_checks(cx: &mut Context, id: Id) -> Option<Id> {
    let condition = cx[id].condition()?;
    let not_null = cx[id].inputs().iter().fold(ColumnSet::new(), |all, &input| &all | &cx.facts(input).not_null);
    let settled = settle_nulls(cx, condition, &not_null)?;
    (settled != condition).then(|| cx.with_condition(id, settled))
}

/// A condition that is TRUE for the same rows.
#[recursive]
fn settle_nulls(cx: &mut Context, condition: ScalarId, not_null: &ColumnSet) -> Option<ScalarId> {
    let never_null =
        |cx: &mut Context, scalar| cx.guard("it cannot be NULL", cx.symbols.is_never_null(scalar, not_null));
    let node = &cx.symbols[condition];
    match (&node.op, &node.args[..]) {
        (Op::And | Op::Or, _) => {
            let terms: Scalars =
                node.args.clone().into_iter().map(|term| settle_nulls(cx, term, not_null).unwrap_or(term)).collect();
            Some(cx.symbols.with_args(condition, &terms))
        }
        (Op::Not, &[test]) => never_null(cx, cx.symbols.operand(test, &Op::IsNull)?).map(|()| ScalarId::TRUE),
        (Op::IsNull, &[tested]) => never_null(cx, tested).map(|()| ScalarId::FALSE),
        (Op::NotFalse, &[test]) => never_null(cx, test).map(|()| test),
        (Op::Same, &[a, b]) => never_null(cx, a).or_else(|| never_null(cx, b)).map(|()| cx.symbols.equal(a, b)),
        (Op::Compare(comparison), &[a, b]) if a == b && cx.is_pure(a) => {
            Some(if comparison.holds(Ordering::Equal) { cx.symbols.is_not_null(a) } else { ScalarId::FALSE })
        }
        (Op::Compare(_), &[a, b]) => {
            let sides = [a, b].map(|side| match cx.symbols.operand(side, &Op::Coalesce) {
                Some(head) if never_null(cx, head).is_some() => cx.retyped(head, cx.symbols[side].ty),
                _ => side,
            });
            Some(cx.symbols.with_args(condition, &sides))
        }
        _ => (condition == ScalarId::UNKNOWN).then_some(ScalarId::FALSE),
    }
}

fn merge_ranges(cx: &mut Context, id: Id) -> Option<Id> {
    let mut terms = cx.symbols.conjuncts(cx[id].condition()?);
    let subject_of = |&term: &ScalarId| cx.symbols.ranges(term).map(|(subject, _)| (subject, term));
    let mut tests: SmallVec<[(ScalarId, ScalarId); 8]> = terms.iter().filter_map(subject_of).collect();
    tests.sort_unstable();
    let mut changed = false;
    for group in tests.chunk_by(|a, b| a.0 == b.0) {
        let group: Scalars = group.iter().map(|&(_, term)| term).collect();
        if let Some(merged) = merged(cx, &group) {
            terms.retain(|term| group.binary_search(term).is_err());
            terms.push(merged);
            changed = true;
        }
    }
    changed.then(|| {
        let condition = cx.symbols.and(terms);
        cx.with_condition(id, condition)
    })
}

/// One shorter condition for terms on one subject, if there is one.
fn merged(cx: &mut Context, terms: &[ScalarId]) -> Option<ScalarId> {
    let (subject, first) = cx.symbols.ranges(terms[0]).filter(|&(subject, _)| cx.knows_order(subject))?;
    if terms.len() == 1 && cx.symbols[terms[0]].op != Op::Or {
        return first.is_empty().then_some(ScalarId::FALSE);
    }
    let others = || terms[1..].iter().filter_map(|&term| Some(cx.symbols.ranges(term)?.1));
    let (ranges, alike) = (first.intersection(others()), others().all(|other| other.collation == first.collation));
    // `x = 'a' AND x (CASESPECIFIC) <> 'A'` is no contradiction.
    cx.guard("the terms compare alike", alike)?;
    let size: u32 = terms.iter().map(|&term| cx.symbols[term].size).sum();
    // Two bounds that leave more than one value are as short as they get.
    if terms.len() == 2 && ranges.spans.len() == 1 && ranges.points().is_none() && size <= 6 {
        let span = &ranges.spans[0];
        span.low.value().zip(span.high.value()).map_or(Some(()), |_| None)?;
    }
    Some(condition_for(cx, subject, &ranges)).filter(|&merged| cx.symbols[merged].size < size)
}

/// A condition that is TRUE for just these values of `subject`.
pub fn condition_for(cx: &mut Context, subject: ScalarId, ranges: &Ranges) -> ScalarId {
    let like = match cx.symbols[subject].ty {
        // The literal decides the collation only for a column that is not case-specific.
        DataType::Text(text) if !text.case_specific => {
            DataType::Text(TextType { case_specific: ranges.collation == Collation::CaseSpecific, ..text })
        }
        ty => ty,
    };
    let (mut list, mut sides) = (Scalars::from_slice(&[subject]), Scalars::new());
    for span in &ranges.spans {
        if let Some(point) = ranges.point(span) {
            list.push(cx.constant(point.clone(), like));
            continue;
        }
        let mut bound = |cut: &Cut, below: Comparison, above: Comparison| {
            let literal = cx.constant(Value::clone(cut.value()?), like);
            Some(cx.symbols.compare(subject, if matches!(cut, Cut::Below(_)) { below } else { above }, literal))
        };
        let bounds =
            [bound(&span.low, Comparison::Ge, Comparison::Gt), bound(&span.high, Comparison::Lt, Comparison::Le)];
        sides.push(if ranges.is_unbounded() {
            cx.symbols.is_not_null(subject)
        } else {
            cx.symbols.and(bounds.into_iter().flatten())
        });
    }
    match list[..] {
        [_] => {}
        [_, only] => sides.push(cx.symbols.equal(subject, only)),
        _ => sides.push(cx.symbols.test(Op::In, &list)),
    }
    if ranges.has_null() {
        sides.push(cx.symbols.is_null(subject));
    }
    cx.symbols.or(sides)
}

fn propagate_empty(cx: &mut Context, id: Id) -> Option<Id> {
    let is_empty = |cx: &Context, at: usize| cx[id].inputs().get(at).is_some_and(|&input| cx.is_empty(input));
    let never_matches = is_empty(cx, 1) || cx[id].condition() == Some(ScalarId::FALSE);
    if !is_empty(cx, 0) && !never_matches {
        return None;
    }
    match cx[id] {
        Rel::Join { kind: JoinKind::Anti, inputs: [left, _], .. } => return Some(left),
        Rel::Join { kind, inputs: [left, right], .. } if kind.pads_right() => {
            // A full join also returns the right rows.
            cx.guard("no right row is preserved", kind != JoinKind::Full || is_empty(cx, 1))?;
            return Some(cx.pad(left, &(cx.columns(right) & &cx.needed)));
        }
        // COUNT(*) of no rows is a row.
        Rel::Aggregate { ref grouping, .. } => cx.guard("there are keys", !grouping.keys.is_empty())?,
        _ => {}
    }
    let unfiltered = |input| cx.as_filter(input).filter(|_| cx.is_empty(input)).map_or(input, |(_, below)| below);
    let rel = cx[id]
        .map_inputs(unfiltered)
        .map_scalars(|scalar| if cx[id].condition() == Some(scalar) { ScalarId::TRUE } else { scalar });
    let input = cx.add(rel);
    Some(cx.add(Rel::Filter { condition: ScalarId::FALSE, input }))
}
