//! Tests of a column's day, month, quarter or year against a date that is known only when the statement runs.

use recursive::recursive;
use spoolcast_algebra::{
    Arithmetic, Comparison, DataType, Function, Id, MONTHS_A_YEAR, Op, Scalar, ScalarId, Scalars, Symbols, Unit, Value,
};

use super::trend::{Direction, Period, Premise, Study, first_day_of};
use crate::context::Context;
use crate::pattern::vocabulary::compare_to_span;

/// A greater step from a date of our time could leave the calendar, and so make the new bound fail.
const MOST_YEARS: i64 = 1_000;
const MOST_MONTHS: i64 = MONTHS_A_YEAR * MOST_YEARS;
const MOST_DAYS: i64 = 365 * MOST_YEARS;

/// `f(column) comparison f(day)`, where `f` names a period.
#[derive(Clone, Copy)]
struct PeriodTest {
    column: ScalarId,
    comparison: Comparison,
    period: Period,
    /// As in [`Trend`](super::trend::Trend).
    restarts: Option<Period>,
    day: ScalarId,
    /// What is added to the year of `day`.
    years_later: i64,
}

/// Which terms a rule takes.
pub(super) type TermFilter = fn(&Symbols, ScalarId) -> bool;

pub(super) fn turn_into_ranges(cx: &mut Context, terms: &mut Scalars, takes: TermFilter) {
    let test_of = |&term: &ScalarId| PeriodTest::of(&cx.symbols, term).filter(|_| takes(&cx.symbols, term));
    let mut tests: Vec<_> = terms.iter().map(test_of).collect();
    // The month of the year names one month, beside a test of the year.
    for at in 0..tests.len() {
        let Some(part) = tests[at].filter(|test| test.restarts == Some(Period::Year)) else { continue };
        let is_its_year = |year: &PeriodTest| {
            (year.period, year.comparison, year.column, year.day)
                == (Period::Year, Comparison::Eq, part.column, part.day)
        };
        let Some(year) = tests.iter().position(|test| test.as_ref().is_some_and(is_its_year)) else { continue };
        // Not every year has a 29 February.
        if part.comparison == Comparison::Eq && part.period != Period::Day {
            tests[at] = tests[year].take().map(|year| PeriodTest { period: part.period, ..year });
            terms[year] = ScalarId::TRUE;
        }
    }
    for (term, test) in terms.iter_mut().zip(tests) {
        let range = match test {
            _ if !takes(&cx.symbols, *term) => None,
            Some(test) if cx.passes_guard("the periods do not start again", test.restarts.is_none()) => {
                Some(test.as_range(cx))
            }
            _ => first_day_as_range(cx, *term).or_else(|| age_as_range(cx, *term)),
        };
        *term = range.unwrap_or(*term);
    }
}

/// A comparison of an expression of columns, which comes first, with a value that is neither that nor a literal.
fn against_bound(symbols: &Symbols, term: ScalarId) -> Option<(ScalarId, Comparison, ScalarId)> {
    let (a, comparison, b) = symbols.comparison(term)?;
    let readings = [(a, comparison, b), (b, comparison.flipped(), a)];
    readings.into_iter().find(|&(.., bound)| is_bound(symbols, bound))
}

fn is_bound(symbols: &Symbols, scalar: ScalarId) -> bool {
    symbols[scalar].columns.is_empty() && symbols.value(scalar).is_none() && symbols.is_safe_to_copy(scalar)
}

impl PeriodTest {
    fn of(symbols: &Symbols, term: ScalarId) -> Option<Self> {
        let (expression, comparison, mut bound) = against_bound(symbols, term)?;
        let mut study = Study::of(symbols, expression)?;
        let trend = study.trend(expression).filter(|trend| trend.direction == Direction::Rising)?;
        // For a first day, `first_day_as_range` keeps the user's own bound.
        if study.premise == Premise::IsoDates || first_day_of(symbols, expression).is_some() {
            return None;
        }
        let mut years_later = 0;
        if symbols[expression].op == Op::Extract(Unit::Year)
            && let Some((year, step)) = stepped(symbols, bound).filter(|(_, step)| step.abs() <= MOST_YEARS)
        {
            (bound, years_later) = (year, step);
        }
        let day = in_place_of_column(&study, expression, bound)?;
        Some(Self {
            column: study.column,
            comparison,
            period: trend.names?,
            restarts: trend.restarts,
            day,
            years_later,
        })
    }

    fn as_range(self, cx: &mut Context) -> ScalarId {
        if self.period == Period::Day && cx.symbols[self.column].ty == DataType::Date {
            return cx.symbols.compare(self.column, self.comparison, self.day);
        }
        let mut first = first_day(cx, self.period, self.day);
        if self.years_later != 0 {
            first = add_months(cx, first, self.years_later * MONTHS_A_YEAR);
        }
        let next = period_later(cx, self.period, first);
        compare_to_days(cx, self.column, self.comparison, [first, next])
    }
}

/// The parts of `value + 1` or `value - 1`.
pub(super) fn stepped(symbols: &Symbols, sum: ScalarId) -> Option<(ScalarId, i64)> {
    let (&Op::Arithmetic(operator), &[value, step]) = (&symbols[sum].op, &symbols[sum].args[..]) else { return None };
    match (operator, symbols.value(step)?) {
        (Arithmetic::Add, &Value::Integer(step @ 0..)) => Some((value, step)),
        (Arithmetic::Subtract, &Value::Integer(step @ 0..)) => Some((value, -step)),
        _ => None,
    }
}

/// The date that makes `other` of `expression` when it is put for the column.
#[recursive]
fn in_place_of_column(study: &Study, expression: ScalarId, other: ScalarId) -> Option<ScalarId> {
    let symbols = study.symbols;
    if study.is_own_day(expression) {
        return (symbols[other].ty == DataType::Date).then_some(other);
    }
    let Scalar { op, args, ty, .. } = &symbols[expression];
    if (op, ty, args.len()) != (&symbols[other].op, &symbols[other].ty, symbols[other].args.len()) {
        return None;
    }
    let mut found = None;
    for (&own, &theirs) in args.iter().zip(&symbols[other].args) {
        if own != theirs {
            let day = in_place_of_column(study, own, theirs)?;
            if *found.get_or_insert(day) != day {
                return None;
            }
        }
    }
    found
}

/// `TRUNC(column, 'MM') >= bound`, where the bound need not be the first of a month.
fn first_day_as_range(cx: &mut Context, term: ScalarId) -> Option<ScalarId> {
    let (expression, comparison, bound) = against_bound(&cx.symbols, term)?;
    let study = Study::of(&cx.symbols, expression)?;
    let (period, _) = first_day_of(&cx.symbols, expression).filter(|&(_, moment)| study.is_own_day(moment))?;
    let column = study.column;
    if cx.symbols[bound].ty != DataType::Date {
        return None;
    }
    let days = if cx.passes_guard("the bound starts a period", starts_period(&cx.symbols, bound, period)) {
        [bound, period_later(cx, period, bound)]
    } else {
        [add_days(cx, bound, -1), bound].map(|day| {
            let first = first_day(cx, period, day);
            period_later(cx, period, first)
        })
    };
    Some(compare_to_days(cx, column, comparison, days))
}

#[recursive]
fn starts_period(symbols: &Symbols, day: ScalarId, period: Period) -> bool {
    if period == Period::Day {
        return true;
    }
    match months_added(symbols, day) {
        Some((from, months)) => months % months_in(period) == 0 && starts_period(symbols, from, period),
        None => first_day_of(symbols, day).is_some_and(|(own, _)| own >= period),
    }
}

/// `today - column < 30`.
fn age_as_range(cx: &mut Context, term: ScalarId) -> Option<ScalarId> {
    let (age, comparison, days) = cx.symbols.comparison(term)?;
    let &Value::Integer(days) = cx.symbols.value(days)? else { return None };
    let (Op::Arithmetic(Arithmetic::Subtract), &[a, b]) = (&cx.symbols[age].op, &cx.symbols[age].args[..]) else {
        return None;
    };
    if !(-MOST_DAYS..=MOST_DAYS).contains(&days) || [a, b].iter().any(|&side| cx.symbols[side].ty != DataType::Date) {
        return None;
    }
    let readings = [(b, comparison.flipped(), a, -days), (a, comparison, b, days)];
    let (day, comparison, bound, step) = readings
        .into_iter()
        .find(|&(day, _, bound, _)| is_bound(&cx.symbols, bound) && !cx.symbols[day].columns.is_empty())?;
    let bound = add_days(cx, bound, step);
    Some(cx.symbols.compare(day, comparison, bound))
}

/// Adds what `ADD_MONTHS(column, 3) >= bound` implies. The last days of a month may all give one day, so the test stays.
pub(super) fn add_bounds_before_months(cx: &mut Context, id: Id, takes: TermFilter) -> Option<Id> {
    let terms = cx.symbols.conjuncts(cx[id].condition()?);
    let taken: Scalars = terms.iter().copied().filter(|&term| takes(&cx.symbols, term)).collect();
    let bounds: Scalars = taken.iter().filter_map(|&term| bounds_before_months(cx, term, &terms)).collect();
    (!bounds.is_empty()).then(|| cx.with_terms(id, terms.into_iter().chain(bounds)))
}

fn bounds_before_months(cx: &mut Context, term: ScalarId, terms: &[ScalarId]) -> Option<ScalarId> {
    let (sum, comparison, bound) = against_bound(&cx.symbols, term)?;
    let (column, months) = months_added(&cx.symbols, sum)?;
    if cx.symbols.column(column).is_none() || cx.symbols[bound].ty != DataType::Date {
        return None;
    }
    // A column that has a bound gets no other, so the rule comes to an end.
    let bounds_column = |&other: &ScalarId| {
        let test = &cx.symbols[other];
        test.columns.len() == 1 && matches!(test.op, Op::Compare(_) | Op::In) && test.args.contains(&column)
    };
    if terms.iter().any(bounds_column) {
        return None;
    }
    let earliest = add_months(cx, bound, -months);
    let latest = cx.symbols.add(Op::Function(Function::LastDay), &[earliest], DataType::Date);
    let lower = cx.symbols.compare(column, Comparison::Ge, earliest);
    let upper = cx.symbols.compare(column, Comparison::Le, latest);
    match comparison {
        Comparison::Gt | Comparison::Ge => Some(lower),
        Comparison::Lt | Comparison::Le => Some(upper),
        Comparison::Eq => Some(cx.symbols.and([lower, upper])),
        Comparison::Ne => None,
    }
}

fn months_in(period: Period) -> i64 {
    match period {
        Period::Day => unreachable!("a day is no count of months"),
        Period::Month => 1,
        Period::Quarter => 3,
        Period::Year => MONTHS_A_YEAR,
    }
}

fn first_day(cx: &mut Context, period: Period, day: ScalarId) -> ScalarId {
    let unit = Value::text(match period {
        _ if starts_period(&cx.symbols, day, period) => return day,
        Period::Day => "DD",
        Period::Month => "MM",
        Period::Quarter => "Q",
        Period::Year => "YYYY",
    });
    let ty = unit.literal_type(cx.symbols.ansi_mode);
    let unit = cx.symbols.literal(unit, ty);
    cx.symbols.add(Op::Function(Function::Trunc), &[day, unit], DataType::Date)
}

fn period_later(cx: &mut Context, period: Period, first: ScalarId) -> ScalarId {
    if period == Period::Day { add_days(cx, first, 1) } else { add_months(cx, first, months_in(period)) }
}

/// A step that the day already has takes this one in.
fn add_days(cx: &mut Context, day: ScalarId, days: i64) -> ScalarId {
    let stepped = stepped(&cx.symbols, day).filter(|(_, step)| step.abs() <= MOST_DAYS);
    let (day, days) = stepped.map_or((day, days), |(from, step)| (from, step + days));
    if days == 0 {
        return day;
    }
    let operator = if days < 0 { Arithmetic::Subtract } else { Arithmetic::Add };
    let step = cx.integer(days.abs());
    cx.symbols.add(Op::Arithmetic(operator), &[day, step], DataType::Date)
}

/// From the first of a month, two steps are one.
fn add_months(cx: &mut Context, day: ScalarId, months: i64) -> ScalarId {
    let earlier = months_added(&cx.symbols, day).filter(|&(from, _)| starts_period(&cx.symbols, from, Period::Month));
    let (day, months) = earlier.map_or((day, months), |(from, step)| (from, step + months));
    if months == 0 {
        return day;
    }
    let months = cx.integer(months);
    cx.symbols.add(Op::Function(Function::AddMonths), &[day, months], DataType::Date)
}

/// The parts of `ADD_MONTHS(date, 3)`.
pub(super) fn months_added(symbols: &Symbols, sum: ScalarId) -> Option<(ScalarId, i64)> {
    let Scalar { op: Op::Function(Function::AddMonths), args, ty: DataType::Date, .. } = &symbols[sum] else {
        return None;
    };
    let &Value::Integer(months) = symbols.value(args[1])? else { return None };
    (-MOST_MONTHS..=MOST_MONTHS).contains(&months).then_some((args[0], months))
}

/// A date or timestamp against the days from one up to, but without, another.
fn compare_to_days(cx: &mut Context, column: ScalarId, comparison: Comparison, days: [ScalarId; 2]) -> ScalarId {
    let ty = cx.symbols[column].ty;
    let midnight = Op::Cast { format: None, implicit: false };
    let bounds = days.map(|day| if ty == DataType::Date { day } else { cx.symbols.add(midnight.clone(), &[day], ty) });
    compare_to_span(cx, column, comparison, bounds)
}
