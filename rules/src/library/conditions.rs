//! Simpler conditions that pass the same rows. Under a filter or join, FALSE and UNKNOWN are alike.

use std::cmp::Ordering;

use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{
    Collation, ColumnSet, Comparison, Cut, DataType, Id, JoinKind, Op, Ranges, Rel, ScalarId, Scalars, TextType,
};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;

pub const RULES: &[Rule] = &[
    Rule::new(
        "drop-null-checks",
        "Settles IS NULL, COALESCE and the NULL cases of NOT IN for columns that cannot be NULL.",
        On::CONDITION,
        Rewrite::Normalize(drop_null_checks),
    )
    .teradata()
    .example("SELECT item FROM sale WHERE id IS NULL OR shop = 1", "SELECT item FROM sale WHERE shop = 1")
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
    .example("SELECT id FROM sale WHERE item > 1 AND item IN (1, 2)", "SELECT id FROM sale WHERE item = 2")
    .shapes(&[
        "SELECT a.k FROM $table a WHERE a.{x: i|m} $is $number {AND|OR} {a.$x $is $number|a.$x IN (1, 2{|, \
             NULL})|a.$x IS NULL}",
        "SELECT a.k FROM $table a WHERE a.{x: i|m} BETWEEN 0 AND 1 OR a.$x {BETWEEN 2 AND 3|> 1|>= 2}",
        "SELECT a.k FROM $table a WHERE {x: $word(a)} $is $letter {AND|AND|OR} $x $is $letter",
    ]),
    Rule::new(
        "propagate-empty",
        "Skips the work on, or against, a relation that has no rows.",
        On::any(&[On::JOIN, On::PROJECT, On::AGGREGATE, On::WINDOW, On::TOP]),
        Rewrite::Normalize(propagate_empty),
    )
    .teradata()
    .example("SELECT amount, size FROM sale LEFT JOIN shop ON 1 = 0", "SELECT amount, CAST(NULL AS SMALLINT) FROM sale")
    .shapes(&[
        "SELECT $out(a b) FROM $rel a {LEFT|FULL|RIGHT} JOIN {$rel b ON 1 = 0|(SELECT [c.#] FROM $rel c WHERE \
             1 = 0) b ON $on(a b)}",
        "SELECT a.k FROM $rel a WHERE a.i {|NOT }IN (SELECT {b.i|$total(b)} FROM $rel b WHERE 1 = 0)",
        "SELECT $total(a) FROM $pair(a b) WHERE 1 = 0{| GROUP BY a.i}",
    ]),
];

fn drop_null_checks(cx: &mut Context, id: Id) -> Option<Id> {
    let condition = cx[id].condition()?;
    let mut not_null = ColumnSet::new();
    for &input in cx[id].inputs() {
        not_null |= &cx.facts(input).not_null;
    }
    let settled = settle_nulls(cx, condition, &not_null);
    (settled != condition).then(|| cx.with_condition(id, settled))
}

/// A condition that is TRUE for the same rows.
#[recursive]
fn settle_nulls(cx: &mut Context, condition: ScalarId, not_null: &ColumnSet) -> ScalarId {
    let is_never_null =
        |cx: &mut Context, scalar| cx.passes_guard("it cannot be NULL", cx.symbols.is_never_null(scalar, not_null));
    let node = &cx.symbols[condition];
    match (&node.op, &node.args[..]) {
        (Op::And | Op::Or, terms) => {
            let mut terms = Scalars::from_slice(terms);
            for term in &mut terms {
                *term = settle_nulls(cx, *term, not_null);
            }
            cx.symbols.with_args(condition, &terms)
        }
        (Op::Not, _) if let Some(tested) = cx.symbols.tested_for_not_null(condition) => {
            if is_never_null(cx, tested) {
                ScalarId::TRUE
            } else {
                condition
            }
        }
        (Op::IsNull, &[tested]) => {
            if is_never_null(cx, tested) {
                ScalarId::FALSE
            } else {
                condition
            }
        }
        (Op::NotFalse, &[test]) => {
            if is_never_null(cx, test) {
                test
            } else {
                condition
            }
        }
        (Op::Same, &[a, b]) => {
            if is_never_null(cx, a) || is_never_null(cx, b) {
                cx.symbols.equal(a, b)
            } else {
                condition
            }
        }
        (Op::Compare(comparison), &[a, b]) if a == b && cx.is_pure(a) => {
            if comparison.holds(Ordering::Equal) {
                cx.symbols.is_not_null(a)
            } else {
                ScalarId::FALSE
            }
        }
        (Op::Compare(_), &[a, b]) => {
            let sides = [a, b].map(|side| match cx.symbols.operand(side, &Op::Coalesce) {
                Some(first) if is_never_null(cx, first) => cx.retyped(first, cx.symbols[side].ty),
                _ => side,
            });
            cx.symbols.with_args(condition, &sides)
        }
        _ if condition == ScalarId::UNKNOWN => ScalarId::FALSE,
        _ => condition,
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
        if let Some(merged) = shorter_condition(cx, &group) {
            terms.retain(|term| group.binary_search(term).is_err());
            terms.push(merged);
            changed = true;
        }
    }
    changed.then(|| cx.with_terms(id, terms))
}

/// The operators in `x > 1` and `x < 9` together.
const SIZE_OF_TWO_BOUNDS: u32 = 6;

/// One shorter condition for terms on one subject, if there is one.
fn shorter_condition(cx: &mut Context, terms: &[ScalarId]) -> Option<ScalarId> {
    let (subject, first) = cx.symbols.ranges(terms[0])?;
    if !cx.knows_order(subject) {
        return None;
    }
    if terms.len() == 1 && cx.symbols[terms[0]].op != Op::Or {
        return first.is_empty().then_some(ScalarId::FALSE);
    }
    let others = terms[1..].iter().filter_map(|&term| cx.symbols.ranges(term)).map(|(_, ranges)| ranges);
    let are_alike = others.clone().all(|other| other.collation == first.collation);
    let mut ranges = first.intersection(others);
    // No whole number lies between `x <= 3` and `x >= 4`, so their complement has no gap to give back (manual, p. 52).
    // A list stays as it is, for an index to look up.
    if ranges.spans.len() > 1 && ranges.points().is_none() {
        ranges = ranges.complement().complement();
    }
    // `x = 'a' AND x (CASESPECIFIC) <> 'A'` is no contradiction.
    cx.guard("the terms compare alike", are_alike)?;
    let size: u32 = terms.iter().map(|&term| cx.symbols[term].size).sum();
    // Two bounds that leave more than one value are as short as they get.
    if terms.len() == 2 && size <= SIZE_OF_TWO_BOUNDS && is_one_bounded_range(&ranges) {
        return None;
    }
    let merged = condition_for(cx, subject, &ranges);
    (cx.symbols[merged].size < size).then_some(merged)
}

fn is_one_bounded_range(ranges: &Ranges) -> bool {
    let [span] = &ranges.spans[..] else { return false };
    span.low.value().is_some() && span.high.value().is_some() && ranges.point(span).is_none()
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
    let mut list = Scalars::from_slice(&[subject]);
    let mut sides = Scalars::new();
    for span in &ranges.spans {
        if let Some(point) = ranges.point(span) {
            list.push(cx.constant(point.clone(), like));
            continue;
        }
        if ranges.is_unbounded() {
            sides.push(cx.symbols.is_not_null(subject));
            continue;
        }
        let lower_bound = match &span.low {
            Cut::Below(value) => Some((Comparison::Ge, value)),
            Cut::Above(value) => Some((Comparison::Gt, value)),
            Cut::Bottom | Cut::Top => None,
        };
        let upper_bound = match &span.high {
            Cut::Below(value) => Some((Comparison::Lt, value)),
            Cut::Above(value) => Some((Comparison::Le, value)),
            Cut::Bottom | Cut::Top => None,
        };
        let mut bounds = Scalars::new();
        for (comparison, value) in lower_bound.into_iter().chain(upper_bound) {
            let literal = cx.constant(value.clone(), like);
            bounds.push(cx.symbols.compare(subject, comparison, literal));
        }
        sides.push(cx.symbols.and(bounds));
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
    // The operator stays only to give the empty relation its columns. Its own FALSEs must go, or this would fire again.
    let mut rel = cx[id].map_inputs(|input| match cx.as_filter(input) {
        Some((ScalarId::FALSE, unfiltered)) => unfiltered,
        _ => input,
    });
    if let Rel::Join { on, .. } = &mut rel {
        *on = ScalarId::TRUE;
    }
    let input = cx.add(rel);
    Some(cx.add(Rel::Filter { condition: ScalarId::FALSE, input }))
}
