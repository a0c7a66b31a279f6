//! Comparisons of an expression with literals, turned into ones of the bare column, which indexes, partitions and
//! statistics can serve.

use jiff::civil::Date;
use smallvec::SmallVec;
use spoolcast_algebra::{Arithmetic, Comparison, DataType, Decimal, Id, Op, ScalarId, Scalars, Unit, Value};

use crate::library::scalars::LARGEST_REPEATED_EXPRESSION;
use crate::rule::context::Context;
use crate::rule::kinds::On;
use crate::rule::{Rewrite, Rule};

/// The scalars that compare one expression with others.
const TESTS: On = On::any(&[On::COMPARE, On::IN]);

pub const RULES: &[Rule] = &[
    Rule::new(
        "drop-widening-cast",
        "Compares a number with literals in its own type, where the cast loses nothing.",
        TESTS,
        Rewrite::Scalar(drop_widening_cast),
    )
    .teradata()
    .shapes(&["SELECT a.k FROM $table a WHERE CAST(a.{h|i|m|g} AS {BIGINT|FLOAT|DECIMAL(20,1)|DECIMAL(20,0)}) {$is \
             {1|2|1.5}|IN (1, 2)}"]),
    Rule::new(
        "move-constant-across",
        "Turns `x + 1 > 5` into `x > 4`, for exact numbers, dates and timestamps.",
        On::COMPARE,
        Rewrite::Scalar(move_constant_across),
    )
    .teradata()
    .shapes(&[
        "SELECT a.k FROM $table a WHERE {a.{i|m} {+|-} {1|0.5}|{1|3} {+|-} a.i} $is {$number|1.5}",
        "SELECT a.k FROM $table a WHERE a.d {+|-} {1|60|INTERVAL '1' DAY|INTERVAL '12' MONTH} $is $day",
        "SELECT a.k FROM $table a WHERE a.z {+|-} INTERVAL '12' HOUR $is TIMESTAMP '2024-01-01 12:00:00'",
    ]),
    Rule::new(
        "move-constant-into-list",
        "Turns `x + 1 IN (2, 3)` into `x IN (1, 2)`.",
        On::IN,
        Rewrite::Scalar(move_constant_across),
    )
    .shapes(&["SELECT a.k FROM $table a WHERE {a.{i|m} {+|-} {1|0.5}|{1|3} {+|-} a.i} {|NOT }IN (1, 2)"]),
    Rule::new(
        "turn-year-into-range",
        "Turns a test of EXTRACT(YEAR FROM d) into a range of dates.",
        TESTS,
        Rewrite::Scalar(turn_year_into_range),
    )
    .shapes(&["SELECT a.k FROM $table a WHERE {|NOT }EXTRACT({YEAR|YEAR|MONTH} FROM a.{d|z}) {$is {2024|2023|12}|IN \
             (2023, 2025)}"]),
    Rule::new(
        "turn-day-into-range",
        "Turns a test of CAST(t AS DATE) into a range of timestamps.",
        TESTS,
        Rewrite::Scalar(turn_day_into_range),
    )
    .assumes("the session's time zone is the one in which timestamp literals are read")
    .shapes(&["SELECT a.k FROM $table a WHERE {|NOT }CAST(a.z AS DATE) {$is $day|IN ($day, $day)}"]),
    Rule::new(
        "unwrap-tested-coalesce",
        "Turns `COALESCE(x, 0) = 5` into a test of `x` and of its being NULL.",
        TESTS,
        Rewrite::Scalar(unwrap_tested_coalesce),
    )
    .shapes(&[
        "SELECT a.k FROM $rel a WHERE {|NOT }COALESCE(a.{i|h|m}, {$number|1.5}) {$is $number|IN (1, 2)}",
        "SELECT a.k FROM $table a WHERE {|NOT }COALESCE($word(a), $letter) $is $letter",
    ]),
    Rule::new(
        "unwrap-tested-case",
        "Turns a test of a CASE of literals into the conditions of the arms that pass it.",
        On::CONDITION,
        Rewrite::Normalize(unwrap_tested_case),
    )
    .shapes(&[
        "SELECT a.k FROM $pair(a b) WHERE CASE WHEN $test(a b) THEN $number {|WHEN $test(a) THEN \
             {$number|NULL} }{|ELSE $number }END {$is $number|IN (1, 2)}",
        "SELECT a.k FROM $table a WHERE CASE WHEN $test(a) THEN $letter ELSE $letter END $is $letter",
    ]),
];

/// A comparison or IN list of an expression with literals, none of them NULL.
struct LiteralTest {
    expression: ScalarId,
    /// The arguments of the expression's operator.
    operands: Scalars,
    values: Vec<Value>,
}

impl LiteralTest {
    /// `None` unless `is_wanted` accepts the operator of the tested expression.
    fn of(cx: &Context, test: ScalarId, is_wanted: impl Fn(&Op) -> bool) -> Option<Self> {
        let (&expression, items) = cx.symbols[test].args.split_first()?;
        if !is_wanted(&cx.symbols[expression].op) {
            return None;
        }
        let values = items.iter().map(|&item| cx.symbols.value(item).filter(|value| !value.is_null()).cloned());
        let values = values.collect::<Option<_>>()?;
        Some(Self { expression, operands: cx.symbols[expression].args.clone(), values })
    }
}

/// The same test of `subject` against other values.
fn retest(cx: &mut Context, test: ScalarId, subject: ScalarId, values: Vec<Value>) -> ScalarId {
    let ty = cx.symbols[subject].ty;
    let args: Scalars = [subject].into_iter().chain(values.into_iter().map(|value| cx.constant(value, ty))).collect();
    cx.symbols.with_args(test, &args)
}

fn drop_widening_cast(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    let LiteralTest { expression: cast, operands, values } =
        LiteralTest::of(cx, test, |op| matches!(op, Op::Cast { .. }))?;
    let narrow = cx.symbols[operands[0]].ty;
    let wide = cx.symbols[cast].ty;
    let is_exact_number = narrow.digits().is_some();
    if !is_exact_number {
        return None;
    }
    // CAST(1.5 AS INTEGER) = 1, but 1.5 is not.
    cx.guard("the cast loses nothing", narrow.fits(wide))?;
    let values = values.iter().map(|value| value.cast_exactly(narrow)).collect::<Option<_>>()?;
    Some(retest(cx, test, operands[0], values))
}

fn move_constant_across(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    let LiteralTest { expression: sum, operands, values } =
        LiteralTest::of(cx, test, |op| matches!(op, Op::Arithmetic(Arithmetic::Add | Arithmetic::Subtract)))?;
    let adds = cx.symbols[sum].op == Op::Arithmetic(Arithmetic::Add);
    let constant_first = cx.symbols.value(operands[0]).is_some();
    let (subject, constant) = if constant_first { (operands[1], operands[0]) } else { (operands[0], operands[1]) };
    let ty = cx.symbols[subject].ty;
    let step = cx.symbols.value(constant)?.clone();
    // Rounding makes the sum of FLOATs no longer one to one, as it does that of a date and some hours.
    let is_one_to_one = match (ty, cx.symbols[constant].ty) {
        (DataType::Date, DataType::Interval { trailing, .. }) => trailing <= Unit::Day,
        (DataType::Date, days) => days.is_integer(),
        (DataType::Timestamp { zoned: false, .. }, DataType::Interval { .. }) => true,
        (subject, constant) => subject.digits().is_some() && constant.digits().is_some(),
    };
    if !is_one_to_one {
        return None;
    }
    // `5 - x > 1` is `x < 4`.
    cx.guard("the constant is not subtracted from", adds || !constant_first)?;
    let moved = |value: &Value| match value {
        Value::Date(_) | Value::Timestamp(_) if ty.digits().is_none() => {
            let moment = cx.symbols.literal(value.cast_exactly(ty)?, ty);
            let back = if adds { Arithmetic::Subtract } else { Arithmetic::Add };
            let difference = cx.symbols.add(Op::Arithmetic(back), &[moment, constant], ty);
            cx.evaluate(difference)
        }
        Value::Integer(_) | Value::Decimal(_) if ty.digits().is_some() => {
            let back = if adds { -step.exact()? } else { step.exact()? };
            let sum = value.exact()?.checked_add(back).filter(|sum| sum.precision() <= Decimal::MAX_DIGITS)?;
            Some(Value::Decimal(sum).canonical(ty.collation(ty)))
        }
        _ => None,
    };
    let values = values.iter().map(moved).collect::<Option<_>>()?;
    Some(retest(cx, test, subject, values))
}

/// What a test gives where its expression has the literal `value`: TRUE, FALSE or NULL. `None` if that is not known.
fn outcome_at(cx: &mut Context, test: ScalarId, value: ScalarId) -> Option<Value> {
    let mut args = cx.symbols[test].args.clone();
    let ty = cx.symbols[args[0]].ty;
    let value = cx.symbols.value(value)?.cast(ty).ok()?;
    args[0] = cx.symbols.literal(value, ty);
    let constant = cx.symbols.with_args(test, &args);
    cx.evaluate(constant)
}

fn unwrap_tested_coalesce(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    let LiteralTest { expression: coalesce, operands, .. } = LiteralTest::of(cx, test, |op| *op == Op::Coalesce)?;
    let [subject, default] = operands[..] else { return None };
    let ty = cx.symbols[coalesce].ty;
    let own = cx.symbols[subject].ty;
    let default_passes = outcome_at(cx, test, default)?.truth()?;
    // The test for NULL repeats the subject.
    if !cx.is_pure(subject) || cx.symbols[subject].size > LARGEST_REPEATED_EXPRESSION {
        return None;
    }
    // A case-specific default makes the whole comparison so.
    cx.guard("the value compares as the result does", own.fits(ty))?;
    let mut args = cx.symbols[test].args.clone();
    args[0] = subject;
    let bare = cx.symbols.with_args(test, &args);
    let is_null = cx.symbols.is_null(subject);
    Some(if default_passes {
        cx.symbols.or([bare, is_null])
    } else {
        let is_known = cx.symbols.not(is_null);
        cx.symbols.and([bare, is_known])
    })
}

/// The result is FALSE where the test was UNKNOWN, so it is right only as a term of a filter or join.
fn unwrap_tested_case(cx: &mut Context, id: Id) -> Option<Id> {
    let mut terms = cx.symbols.conjuncts(cx[id].condition()?);
    let mut changed = false;
    for term in &mut terms {
        if let Some(arms) = passing_arms(cx, *term) {
            *term = arms;
            changed = true;
        }
    }
    changed.then(|| cx.with_terms(id, terms))
}

/// Each arm repeats the conditions before it.
const MOST_ARMS: usize = 4;

/// The condition under which a tested CASE takes an arm that passes.
fn passing_arms(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    if !matches!(cx.symbols[test].op, Op::Compare(_) | Op::In) || !cx.is_pure(test) {
        return None;
    }
    let case = LiteralTest::of(cx, test, |op| *op == Op::Case)?;
    let arms: SmallVec<[_; MOST_ARMS]> = cx.symbols[case.expression].case_arms().collect();
    let has_literal_results = arms.iter().all(|&(_, result)| cx.symbols.value(result).is_some());
    // Only the first condition was sure to be evaluated.
    if !has_literal_results || !case.operands[1..].iter().all(|&part| cx.symbols.cannot_fail(part)) {
        return None;
    }
    if !cx.is_within_limit(arms.len() <= MOST_ARMS) {
        return None;
    }
    let mut sides = Scalars::new();
    let mut passed_over = Scalars::new();
    for (condition, result) in arms {
        if outcome_at(cx, test, result)?.truth() == Some(true) {
            sides.push(cx.symbols.and(passed_over.iter().copied().chain(condition)));
        } else if let Some(condition) = condition {
            passed_over.push(cx.not_true(condition));
        }
    }
    Some(cx.symbols.or(sides))
}

fn turn_year_into_range(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    let LiteralTest { expression: extract, operands, values } =
        LiteralTest::of(cx, test, |op| matches!(op, Op::Extract(_)))?;
    // A month comes round every year.
    cx.guard("the field is the year", cx.symbols[extract].op == Op::Extract(Unit::Year))?;
    let days = |value: &Value| {
        // The year after it must be one that a DATE can have.
        let Value::Integer(year @ 1..=9998) = *value else { return None };
        Date::new(year as i16, 1, 1).ok().zip(Date::new(year as i16 + 1, 1, 1).ok())
    };
    within_days(cx, test, operands[0], values.iter().map(days).collect::<Option<_>>()?)
}

fn turn_day_into_range(cx: &mut Context, test: ScalarId) -> Option<ScalarId> {
    let LiteralTest { expression: cast, operands, values } =
        LiteralTest::of(cx, test, |op| matches!(op, Op::Cast { .. }))?;
    let day = |value: &Value| if let Value::Date(date) = *value { Some((date, date.tomorrow().ok()?)) } else { None };
    if cx.symbols[cast].ty != DataType::Date {
        return None;
    }
    let days = values.iter().map(day).collect::<Option<_>>()?;
    within_days(cx, test, operands[0], days)
}

/// The test, of a date or timestamp against spans of days that each stand for one of its literals.
fn within_days(cx: &mut Context, test: ScalarId, subject: ScalarId, spans: Vec<(Date, Date)>) -> Option<ScalarId> {
    let ty = cx.symbols[subject].ty;
    // Each bound repeats the subject.
    if !matches!(ty, DataType::Date | DataType::Timestamp { zoned: false, .. }) || !cx.is_pure(subject) {
        return None;
    }
    let comparison = cx.symbols.comparison(test).map_or(Comparison::Eq, |(_, comparison, _)| comparison);
    let mut sides = Scalars::new();
    for (first, next) in spans {
        let mut bound = |comparison, day| {
            let literal = cx.symbols.literal(Value::Date(day).cast(ty).ok()?, ty);
            Some(cx.symbols.compare(subject, comparison, literal))
        };
        match comparison {
            Comparison::Lt | Comparison::Ge => sides.push(bound(comparison, first)?),
            Comparison::Le => sides.push(bound(Comparison::Lt, next)?),
            Comparison::Gt => sides.push(bound(Comparison::Ge, next)?),
            Comparison::Ne => sides.extend([bound(Comparison::Lt, first)?, bound(Comparison::Ge, next)?]),
            Comparison::Eq => {
                let both = [bound(Comparison::Ge, first)?, bound(Comparison::Lt, next)?];
                sides.push(cx.symbols.and(both));
            }
        }
    }
    Some(cx.symbols.or(sides))
}
