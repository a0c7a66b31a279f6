//! Sums of a date and its fields, such as `year * 100 + month` and `d - day + 1`.

use recursive::recursive;
use spoolcast_algebra::{Arithmetic, DataType, Function, Op, Scalar, ScalarId, Symbols, Unit, Value};

use super::trend::{Direction, Period, Study, Trend};

/// How far the day of the month falls when a month ends: at least, and at most.
const DAYS_BACK: [i128; 2] = [27, 30];
/// How far the month falls when a year ends.
const MONTHS_BACK: i128 = 11;

/// A sum of multiples. The factors are 64 bits wide, so that sums of them cannot overflow.
#[derive(Clone, Copy, Default, PartialEq)]
struct FieldSum {
    /// The one date or timestamp that it reads.
    moment: Option<ScalarId>,
    /// The factor of the date itself, as a count of days.
    date: i64,
    year: i64,
    month: i64,
    day: i64,
    constant: i64,
}

impl FieldSum {
    #[recursive]
    fn of(symbols: &Symbols, scalar: ScalarId) -> Option<Self> {
        let Scalar { op, args, ty, .. } = &symbols[scalar];
        if !ty.is_discrete() {
            return None;
        }
        let of_moment = |moment: ScalarId| Self { moment: Some(moment), ..Self::default() };
        match (op, &args[..]) {
            (&Op::Literal(Value::Integer(constant)), _) => Some(Self { constant, ..Self::default() }),
            (Op::Extract(Unit::Year) | Op::Function(Function::TdYearOfCalendar), &[moment]) => {
                Some(Self { year: 1, ..of_moment(moment) })
            }
            (Op::Extract(Unit::Month) | Op::Function(Function::TdMonthOfYear), &[moment]) => {
                Some(Self { month: 1, ..of_moment(moment) })
            }
            (Op::Extract(Unit::Day) | Op::Function(Function::TdDayOfMonth), &[moment]) => {
                Some(Self { day: 1, ..of_moment(moment) })
            }
            (&Op::Arithmetic(operator), &[left, right])
                if let (Some(left), Some(right)) = (Self::of(symbols, left), Self::of(symbols, right)) =>
            {
                match operator {
                    Arithmetic::Add => left.plus(right, 1),
                    Arithmetic::Subtract => left.plus(right, -1),
                    Arithmetic::Multiply if right.moment.is_none() => Self::default().plus(left, right.constant),
                    Arithmetic::Multiply if left.moment.is_none() => Self::default().plus(right, left.constant),
                    _ => None,
                }
            }
            _ if *ty == DataType::Date => Some(Self { date: 1, ..of_moment(scalar) }),
            (Op::Cast { .. }, &[number]) if symbols[number].ty.is_integer() => Self::of(symbols, number),
            _ => None,
        }
    }

    fn plus(self, other: Self, times: i64) -> Option<Self> {
        if self.moment.zip(other.moment).is_some_and(|(own, other)| own != other) {
            return None;
        }
        let sum = |own: i64, other: i64| own.checked_add(other.checked_mul(times)?);
        Some(Self {
            moment: self.moment.or(other.moment),
            date: sum(self.date, other.date)?,
            year: sum(self.year, other.year)?,
            month: sum(self.month, other.month)?,
            day: sum(self.day, other.day)?,
            constant: sum(self.constant, other.constant)?,
        })
    }

    /// Its trend, if it rises from each day to the next at least within a month.
    fn rising_trend(self) -> Option<Trend> {
        let [date, year, month, day] = [self.date, self.year, self.month, self.day].map(i128::from);
        let daily = date + day;
        let [after_short_month, after_long_month] = DAYS_BACK.map(|back| date + month - back * day);
        let monthly = after_short_month.min(after_long_month);
        let yearly = date + year - MONTHS_BACK * month - DAYS_BACK[1] * day;
        let restarts = match (daily, monthly, yearly) {
            (..0, ..) => return None,
            (_, ..0, _) => Some(Period::Month),
            (_, _, ..0) => Some(Period::Year),
            _ => None,
        };
        let names = match (daily, monthly, yearly) {
            (1.., 1.., 1..) => Some(Period::Day),
            (0, 1.., _) if yearly != 0 => Some(Period::Month),
            (0, 0, 1..) if after_short_month == after_long_month => Some(Period::Year),
            _ => None,
        };
        Some(Trend { direction: Direction::Rising, restarts, names })
    }
}

impl Study<'_> {
    /// `None` also where the expression takes no field of a date.
    pub(super) fn trend_of_fields(&mut self, expression: ScalarId) -> Option<Trend> {
        let sum = FieldSum::of(self.symbols, expression).filter(|sum| [sum.year, sum.month, sum.day] != [0; 3])?;
        let trend = sum.rising_trend()?;
        self.through(sum.moment?, trend)
    }
}

/// The date `d`, if a scalar is `d - EXTRACT(DAY FROM d) + 1` in any spelling.
pub(super) fn first_of_month(symbols: &Symbols, scalar: ScalarId) -> Option<ScalarId> {
    let sum = FieldSum::of(symbols, scalar)?;
    if sum == (FieldSum { moment: sum.moment, date: 1, year: 0, month: 0, day: -1, constant: 1 }) {
        sum.moment
    } else {
        None
    }
}
