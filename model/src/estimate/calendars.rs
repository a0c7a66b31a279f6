//! Calendars: the system's, and date dimensions. All of this is assumed.
//!
//! A calendar has far more days than the tables that are joined to it. A condition that names a *period*, such as a
//! year, is taken to name days that those tables have, so it narrows the calendar's key as a range of dates would. One
//! that names a part of a *cycle*, such as a weekday, keeps the same fraction of any table's days.

use jiff::ToSpan;
use jiff::civil::{Date, date};
use spoolcast_algebra::{Cut, DataType, Purity, Ranges, Row, ScalarId, SourceId, Span, Value};
use spoolcast_catalog::calendar;

use super::conditions::SelectivityEstimator;
use super::context::QueryContext;
use super::derivation::Derivation;
use super::extrapolation::NEARLY_UNIQUE;
use super::selectivity::Selectivity;

/// Days this far apart have another weekday, month and day of the month, so no cycle seems to rise over them.
const DAYS_BETWEEN_PROBES: usize = 1951;
/// The cycles of the system calendar are counted over this year.
const SAMPLE_YEAR: Date = date(2023, 1, 1);
const DAYS_IN_SAMPLE_YEAR: usize = 365;
/// The values of a flag, and of the quarter, weekday, month, day of the month, week and day of the year.
const CYCLES: [f64; 10] = [2.0, 4.0, 7.0, 12.0, 31.0, 52.0, 53.0, 54.0, 365.0, 366.0];
/// A column names periods if none of its values has more days than a year of 53 weeks.
const MOST_DAYS_IN_A_PERIOD: f64 = 371.0;
/// A table with more rows than this, some eight centuries of days, is no date dimension.
const MOST_DAYS: f64 = 300_000.0;

/// An expression of the system calendar's date, such as one of its view's columns.
struct CalendarExpression<'q> {
    query: QueryContext<'q>,
    expression: ScalarId,
    column: ScalarId,
}

impl<'q> CalendarExpression<'q> {
    fn of(query: QueryContext<'q>, expression: ScalarId) -> Option<Self> {
        let source = query.source_of(expression)?;
        if query.symbols[source].table != calendar::DATES || query.symbols[expression].purity != Purity::Pure {
            return None;
        }
        let column = query.symbols.read(query.symbols.table_column(source, 0)?);
        Some(CalendarExpression { query, expression, column })
    }

    fn on(&self, day: Date) -> Option<Value> {
        self.query.symbols.eval(self.expression, Row { column: &|_| Value::Date(day), today: None }).ok()
    }

    /// The first day whose value lies after a cut, by bisection. The expression must rise.
    fn first_day_after(&self, cut: &Cut, ranges: &Ranges) -> Option<Cut> {
        if cut.value().is_none() {
            return Some(cut.clone());
        }
        let later = Ranges::between(cut.clone(), Cut::Top, self.query.symbols[self.expression].ty, ranges.collation);
        let mut candidates = 0..calendar::day_count();
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            if later.contains(&self.on(calendar::day(middle))?) {
                candidates.end = middle;
            } else {
                candidates.start = middle + 1;
            }
        }
        Some(Cut::Below(Value::Date(calendar::day(candidates.start))))
    }

    fn rises(&self) -> bool {
        let probes = (0..calendar::day_count()).step_by(DAYS_BETWEEN_PROBES);
        let positions: Option<Vec<f64>> = probes.map(|number| self.on(calendar::day(number))?.position()).collect();
        positions.is_some_and(|positions| positions.is_sorted_by(|earlier, later| earlier < later))
    }
}

/// The system calendar's date, and the days on which an expression of it that names periods lies in the ranges.
pub(super) fn calendar_preimage(query: QueryContext, subject: ScalarId, ranges: &Ranges) -> Option<(ScalarId, Ranges)> {
    let expression = CalendarExpression::of(query, subject).filter(CalendarExpression::rises)?;
    let between = |low, high| Ranges::between(low, high, DataType::Date, ranges.collation);
    let days_of = |Span { low, high }: &Span| {
        Some(between(expression.first_day_after(low, ranges)?, expression.first_day_after(high, ranges)?))
    };
    let periods: Vec<Ranges> = ranges.spans.iter().map(days_of).collect::<Option<_>>()?;
    Some((expression.column, between(Cut::Top, Cut::Top).union(&periods)))
}

impl SelectivityEstimator<'_, '_> {
    /// For any other expression of the system calendar's date: the fraction of a year's days that lie in the ranges.
    pub fn of_calendar_cycle(&self, subject: ScalarId, ranges: &Ranges) -> Option<Selectivity> {
        let expression = CalendarExpression::of(self.query, subject)?;
        let mut passing = 0usize;
        for day in SAMPLE_YEAR.series(1.day()).take(DAYS_IN_SAMPLE_YEAR) {
            passing += usize::from(ranges.contains(&expression.on(day)?));
        }
        // If no day passes, the expression may tell years apart.
        (passing > 0).then(|| Selectivity::sure(passing as f64 / DAYS_IN_SAMPLE_YEAR as f64))
    }
}

impl Derivation<'_> {
    /// If `column` names periods of a date dimension, narrows that table's keys to the fraction of rows that it kept.
    pub fn narrow_days(&mut self, column: ScalarId, kept_rows: f64) {
        let query = self.query;
        let Some((source, restricted)) = query.table_position(column) else { return };
        let days = query.table_rows(source);
        let columns = &query.table(source).columns;
        let is_unique_date =
            |position: usize| columns[position].ty == DataType::Date && is_unique(query, source, position);
        if days > MOST_DAYS || !(0..columns.len()).any(is_unique_date) {
            return;
        }
        let Some(distinct) = query.statistic(column).and_then(|statistic| statistic.distinct) else { return };
        if CYCLES.contains(&distinct) || days / distinct > MOST_DAYS_IN_A_PERIOD {
            return;
        }
        for key in (0..columns.len()).filter(|&position| position != restricted && is_unique(query, source, position)) {
            self.bound_column(source, key, days * kept_rows, days * kept_rows);
        }
    }
}

fn is_unique(query: QueryContext, source: SourceId, position: usize) -> bool {
    let distinct = query.statistics(source).on(&[position]).and_then(|statistic| statistic.distinct);
    distinct.is_some_and(|distinct| distinct >= NEARLY_UNIQUE * query.table_rows(source))
        || query.table(source).keys().any(|key| key == [position])
}
