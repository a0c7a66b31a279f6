//! Tests of a monotonic expression of one column, turned into ranges of the bare column, which partitions, indexes and
//! statistics can serve.
//!
//! `trend.rs` shows from its structure that an expression is monotonic, with `fields.rs` for sums of a date's fields
//! and `layout.rs` for dates as text. Against literals, `bisection.rs` then finds the bounds on the column's `axis.rs`.
//! Against today's date or a parameter, `periods.rs` writes them as expressions, and `present.rs` says
//! where that needs no assumption.

mod axis;
mod bisection;
mod fields;
mod layout;
mod periods;
mod present;
mod trend;

use recursive::recursive;
use spoolcast_algebra::{Id, Op, ScalarId, Scalars};

use crate::context::Context;
use crate::context::kinds::On;
use crate::rule::Rule;
use crate::rule::rewrite::Rewrite;
use trend::Premise;

pub const RULES: &[Rule] = &[
    Rule::new(
        "turn-function-into-range",
        "Turns a test of any monotonic function of a date or an integer into a range of it.",
        On::CONDITION,
        Rewrite::Normalize(|cx, id| turn_into_ranges(cx, id, Premise::Nothing)),
    )
    .example(
        "SELECT id FROM sale WHERE TO_CHAR(sold, 'YYYYMM') = '202611'",
        "SELECT id FROM sale WHERE sold >= DATE '2026-11-01' AND sold < DATE '2026-12-01'",
    )
    .shapes(&[
        "SELECT a.k FROM $table a WHERE {TO_CHAR(a.d, 'YYYYMM')|CAST(CAST(a.d AS FORMAT 'YYYYMMDD') AS CHAR(6))|\
         SUBSTR(TO_CHAR(a.d - 1, 'YYYYMMDD'), 1, 6)|TO_CHAR(a.d, 'YYYYDD')|TO_CHAR(a.d, 'MMYYYY')} \
         {$is '{202401|202412|2024|000101|999912}'|{|NOT }IN ('202312', '202402')|{|NOT }LIKE '{2024|20240}%'}{| OR $test(a)}",
        "SELECT a.k FROM $table a WHERE {TO_CHAR(a.d, 'MM/YYYY') {$is|{|NOT }LIKE} '{01/2024|12/2023|13/2024|01/%}'|\
         TO_CHAR(a.d, 'DD.MM.YYYY') {=|<>|<} '{29.02.2024|01.01.2024|30.02.2024}'}",
        "SELECT a.k FROM $table a WHERE {TD_MONTH_OF_CALENDAR(a.d) $is 1490|TD_YEAR_OF_CALENDAR(a.d) = 2024{| AND \
         TD_{QUARTER|MONTH}_OF_YEAR(a.d) $is {1|2}}}",
        "SELECT a.k FROM $table a WHERE {TRUNC(a.d, '{MM|Q|YYYY|IW}')|LAST_DAY(a.d)|ADD_MONTHS(a.d, {1|-2|12})|\
         TD_YEAR_END(a.d)|a.d - EXTRACT(DAY FROM a.d) + 1|CAST(a.d / 100 * 100 + 1 AS DATE)|NEXT_DAY(a.d, 'MON')} $is $day",
        "SELECT a.k FROM $table a WHERE EXTRACT(YEAR FROM a.d) * {100 + EXTRACT(MONTH FROM a.d) $is 202402|\
         12 + EXTRACT(MONTH FROM a.d) $is 24300|5 + EXTRACT(MONTH FROM a.d) $is 10122}",
        "SELECT a.k FROM $table a WHERE {a.d / 100 $is 12402|a.d / 10000 $is {124|0|-1899}|$day - a.d $is $number}",
        "SELECT a.k FROM $table a WHERE {a.d BETWEEN DATE '2023-06-15' AND DATE '2025-01-01'|EXTRACT(YEAR FROM a.d) = 2024} \
         AND {EXTRACT(MONTH FROM a.d) {$is {1|2|12}|IN (1, 12)}|EXTRACT(DAY FROM a.d) $is 29|TO_CHAR(a.d, 'Q') $is '4'}",
        "SELECT a.k FROM $table a WHERE EXTRACT({MONTH|DAY} FROM a.d) $is {2|12}",
        "SELECT a.k FROM $pair(a b) WHERE {a.{i|h|g} / {2|3|-2}|{2|-3} * a.i|(1 - a.i) / 2} {$is $number|IN (0, 1)}",
    ]),
    Rule::new(
        "turn-timestamp-function-into-range",
        "The same for a timestamp.",
        On::CONDITION,
        Rewrite::Normalize(|cx, id| turn_into_ranges(cx, id, Premise::TimeZone)),
    )
    .assumes("the session's time zone is the one in which timestamp literals are read")
    .example(
        "SELECT id FROM sale WHERE TRUNC(logged, 'MM') >= DATE '2026-03-01'",
        "SELECT id FROM sale WHERE logged >= TIMESTAMP '2026-03-01 00:00:00'",
    )
    .shapes(&[
        "SELECT a.k FROM $table a WHERE TRUNC({a.z|a.z + INTERVAL '12' HOUR|ADD_MONTHS(a.z, 1)}{|, 'MM'}) $is $day",
        "SELECT a.k FROM $table a WHERE TO_CHAR(a.z, 'YYYY-MM-DD HH24') {$is '2024-01-01 {00|23}'|LIKE '2024-01-01%'}",
        "SELECT a.k FROM $table a WHERE CAST(a.z AS CHAR(10)) $is '2024-01-01'",
        "SELECT a.k FROM $table a WHERE {|CAST(a.z AS DATE) = DATE '2024-01-01' AND }EXTRACT(HOUR FROM a.z) $is {0|12|23}",
        "SELECT a.k FROM $table a WHERE {|EXTRACT(YEAR FROM a.z) = 2024 AND }EXTRACT(MONTH FROM a.z) $is {1|12}",
    ]),
    Rule::new(
        "turn-date-text-into-range",
        "The same for a date that turns into text without a FORMAT.",
        On::CONDITION,
        Rewrite::Normalize(|cx, id| turn_into_ranges(cx, id, Premise::IsoDates)),
    )
    .assumes("a date without a FORMAT turns into text as YYYY-MM-DD")
    .example(
        "SELECT id FROM sale WHERE CAST(sold AS CHAR(10)) LIKE '2026-11%'",
        "SELECT id FROM sale WHERE sold >= DATE '2026-11-01' AND sold < DATE '2026-12-01'",
    )
    .shapes(&[
        "SELECT a.k FROM $table a WHERE {CAST(a.d AS CHAR({10|12}))|SUBSTR(CAST(a.d AS VARCHAR(10)), 1, 7)|LEFT(CAST(a.d AS CHAR(10)), 4)} \
         {$is '{2024-01|2024-02-29|2024}'|LIKE '2024{|-|-0|-12}%'}",
        "SELECT a.k FROM $table a WHERE SUBSTR(CAST(a.d AS CHAR(10)), 6, 2) $is '{02|12}'",
    ]),
    Rule::new(
        "turn-current-period-into-range",
        "Turns a test of a date's day, month, quarter or year against today's into a range of it.",
        On::CONDITION,
        Rewrite::Normalize(|cx, id| turn_periods_into_ranges(cx, id, present::has_only_present_dates)),
    )
    .example(
        "SELECT id FROM sale WHERE TO_CHAR(sold, 'YYYYMM') = TO_CHAR(CURRENT_DATE, 'YYYYMM')",
        "SELECT id FROM sale WHERE sold >= TRUNC(CURRENT_DATE, 'MM') \
         AND sold < ADD_MONTHS(TRUNC(CURRENT_DATE, 'MM'), 1)",
    )
    .shapes(PERIOD_SHAPES),
    Rule::new(
        "turn-period-into-range",
        "The same for a timestamp, or against any other date that is no literal, such as a parameter.",
        On::CONDITION,
        Rewrite::Normalize(|cx, id| turn_periods_into_ranges(cx, id, |_, _| true)),
    )
    .assumes("no bound lies at an end of the calendar, and days begin in the session's time zone")
    .example(
        "SELECT id FROM sale WHERE CAST(logged AS DATE) = CURRENT_DATE",
        "SELECT id FROM sale WHERE logged >= CAST(CURRENT_DATE AS TIMESTAMP(0)) \
         AND logged < CAST(CURRENT_DATE + 1 AS TIMESTAMP(0))",
    )
    .shapes(PERIOD_SHAPES),
];

/// ROUND is never folded, so these dates stand for today and for parameters.
const PERIOD_SHAPES: &[&str] = &[
    "SELECT a.k FROM $table a WHERE TO_CHAR(a.{d|z}, {f: '{YYYYMM|YYYY|YYYYQ|YYYY-MM-DD|MM}'}) $is \
     TO_CHAR(CAST(ROUND({1240101|1231231|1240229}) AS DATE), $f)",
    "SELECT a.k FROM $table a WHERE {TRUNC(a.{d|z}, '{MM|Q|YYYY}')|CAST(a.z AS DATE)|a.d - EXTRACT(DAY FROM a.d) + 1} \
     $is {day: CAST(ROUND({1240101|1231231|1240201}) AS DATE)}{| OR $test(a)}",
    "SELECT a.k FROM $table a WHERE TRUNC(a.d, '{MM|YYYY}') $is \
     ADD_MONTHS(TRUNC(CAST(ROUND({1240229|1250131}) AS DATE), '{MM|Q|YYYY}'), {-1|0|-12})",
    "SELECT a.k FROM $table a WHERE EXTRACT(YEAR FROM a.{c: d|z}) {=|=|$is} \
     EXTRACT(YEAR FROM {day: CAST(ROUND({1240101|1241231|1250229 - 1}) AS DATE)}){| - 1} \
     AND EXTRACT(MONTH FROM a.$c) {=|=|$is} EXTRACT(MONTH FROM $day)",
    "SELECT a.k FROM $table a WHERE {day: CAST(ROUND({1240101|1240301}) AS DATE)} - a.d $is $number",
    "SELECT a.k FROM $table a WHERE ADD_MONTHS(a.d, {2|-1|-10}) $is CAST(ROUND({1240229|1241130|1240301}) AS DATE)",
    "SELECT a.k FROM $table a WHERE a.d / 100 $is CAST(ROUND({1240101|1231215}) AS DATE) / 100",
];

fn turn_into_ranges(cx: &mut Context, id: Id, premise: Premise) -> Option<Id> {
    in_each_conjunction(cx, id, &|cx, terms, known| {
        for term in terms {
            *term = bisection::as_ranges(cx, *term, known, premise).unwrap_or(*term);
        }
    })
}

fn turn_periods_into_ranges(cx: &mut Context, id: Id, takes: periods::TermFilter) -> Option<Id> {
    in_each_conjunction(cx, id, &|cx, terms, _| periods::turn_into_ranges(cx, terms, takes))
        .or_else(|| periods::add_bounds_before_months(cx, id, takes))
}

/// Changes the terms of one AND, given the bounds on bare columns that hold there. It may put FALSE for UNKNOWN.
type TermRewrite<'r> = &'r dyn Fn(&mut Context, &mut Scalars, &[ScalarId]);

/// Rewrites an operator's condition through AND and OR, under which only TRUE counts.
fn in_each_conjunction(cx: &mut Context, id: Id, rewrite: TermRewrite) -> Option<Id> {
    let condition = cx[id].condition()?;
    if !tests_an_expression(cx, condition) {
        return None;
    }
    let rewritten = rewrite_conjunction(cx, condition, &[], rewrite);
    (rewritten != condition).then(|| cx.with_condition(id, rewritten))
}

/// Most conditions compare bare columns, and need no further look.
#[recursive]
fn tests_an_expression(cx: &Context, condition: ScalarId) -> bool {
    let is_expression = |&side: &ScalarId| cx.symbols[side].columns.len() == 1 && cx.symbols.column(side).is_none();
    let args = &cx.symbols[condition].args;
    match cx.symbols[condition].op {
        Op::And | Op::Or | Op::Not => args.iter().any(|&term| tests_an_expression(cx, term)),
        Op::Compare(_) => args.iter().any(is_expression),
        Op::In | Op::Like => is_expression(&args[0]),
        _ => false,
    }
}

#[recursive]
fn rewrite_conjunction(cx: &mut Context, condition: ScalarId, around: &[ScalarId], rewrite: TermRewrite) -> ScalarId {
    let written = cx.symbols.conjuncts(condition);
    let bounds = written.iter().filter(|&&term| tests_a_column(cx, term));
    let known: Scalars = around.iter().chain(bounds).copied().collect();
    let mut terms = written.clone();
    rewrite(cx, &mut terms, &known);
    for term in &mut terms {
        if cx.symbols[*term].op == Op::Or && tests_an_expression(cx, *term) {
            let sides =
                cx.symbols.disjuncts(*term).into_iter().map(|side| rewrite_conjunction(cx, side, &known, rewrite));
            let sides: Scalars = sides.collect();
            *term = cx.symbols.or(sides);
        }
    }
    if terms == written { condition } else { cx.symbols.and(terms) }
}

/// Whether a condition only bounds one bare column. No rule here changes such a term, so the others can rely on it.
fn tests_a_column(cx: &Context, condition: ScalarId) -> bool {
    cx.symbols.ranges(condition).is_some_and(|(subject, _)| cx.symbols.column(subject).is_some())
}
