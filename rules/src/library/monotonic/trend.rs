//! How an expression moves as its one column rises, from the operators that it is made of.

use recursive::recursive;
use spoolcast_algebra::{Arithmetic, DataType, Function, Op, Scalar, ScalarId, Symbols, Unit, Value};

use super::fields::first_of_month;

/// A stretch of the calendar, the shortest first. Each lies within one of the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Period {
    Day,
    Month,
    Quarter,
    Year,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    /// It never falls.
    Rising,
    /// It never rises.
    Falling,
}

/// What holds of an expression's values, wherever it has one.
#[derive(Clone, Copy)]
pub(super) struct Trend {
    pub direction: Direction,
    /// The period at whose end it may turn back, as the month does after a year.
    pub restarts: Option<Period>,
    /// The period that it names: until it restarts, it changes exactly when the column enters another.
    pub names: Option<Period>,
}

impl Trend {
    pub const RISING: Self = Self { direction: Direction::Rising, restarts: None, names: None };

    fn reversed(self) -> Self {
        let direction = if self.direction == Direction::Rising { Direction::Falling } else { Direction::Rising };
        Self { direction, ..self }
    }

    /// That of a function of it which keeps the order, but may make one value of several.
    fn coarsened(self) -> Self {
        Self { names: None, ..self }
    }
}

/// What a range rests on that the statement does not say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Premise {
    Nothing,
    TimeZone,
    IsoDates,
}

/// The study of expressions of one column.
pub(super) struct Study<'s> {
    pub symbols: &'s Symbols,
    pub column: ScalarId,
    /// What the answers so far rest on.
    pub premise: Premise,
}

impl<'s> Study<'s> {
    /// `None` unless the expression reads one column, and is more than that column.
    pub fn of(symbols: &'s Symbols, expression: ScalarId) -> Option<Self> {
        let columns = &symbols[expression].columns;
        let column = symbols.read(columns.iter().next()?);
        if columns.len() > 1 || column == expression {
            return None;
        }
        let premise = match symbols[column].ty {
            DataType::Timestamp { zoned: false, .. } => Premise::TimeZone,
            ty if ty.is_discrete() => Premise::Nothing,
            _ => return None,
        };
        Some(Self { symbols, column, premise })
    }

    #[recursive]
    pub fn trend(&mut self, expression: ScalarId) -> Option<Trend> {
        let Scalar { op, args, ty, .. } = &self.symbols[expression];
        if expression == self.column {
            return Some(Trend { names: (*ty == DataType::Date).then_some(Period::Day), ..Trend::RISING });
        }
        if ty.text().is_some() {
            let layout = self.layout(expression)?;
            return self.trend_of_layout(&layout);
        }
        if let Some(trend) = self.trend_of_fields(expression) {
            return Some(trend);
        }
        match (op, &args[..]) {
            (&Op::Arithmetic(operator), &[left, right]) => self.trend_of_arithmetic(operator, [left, right], *ty),
            (Op::Negate, &[value]) => self.trend(value).map(Trend::reversed),
            (Op::Cast { .. }, &[value]) => self.trend_of_cast(value, *ty),
            (Op::Extract(Unit::Hour), &[moment]) if moment == self.column => {
                Some(Trend { restarts: Some(Period::Day), ..Trend::RISING })
            }
            (&Op::Function(function), &[value, ref rest @ ..])
                if rest.iter().all(|&arg| self.symbols.value(arg).is_some()) =>
            {
                self.trend_of_call(function, expression, value)
            }
            _ => None,
        }
    }

    /// Whether a scalar is the column, or the day of it.
    pub fn is_own_day(&self, scalar: ScalarId) -> bool {
        let Scalar { op, args, ty, .. } = &self.symbols[scalar];
        let is_timestamp = self.premise == Premise::TimeZone;
        scalar == self.column
            || (is_timestamp && *ty == DataType::Date && matches!(op, Op::Cast { .. }) && args[0] == self.column)
    }

    /// The trend of a function of `moment`, from the one that it has as `moment` itself rises.
    pub fn through(&mut self, moment: ScalarId, outer: Trend) -> Option<Trend> {
        if self.is_own_day(moment) {
            return Some(outer);
        }
        let inner = self.trend(moment)?.coarsened();
        if outer.restarts.is_some() {
            return None;
        }
        Some(if outer.direction == Direction::Rising { inner } else { inner.reversed() })
    }

    /// Only exact arithmetic: how Teradata rounds is not confirmed, and the bounds would hang on it.
    fn trend_of_arithmetic(
        &mut self,
        operator: Arithmetic,
        [left, right]: [ScalarId; 2],
        ty: DataType,
    ) -> Option<Trend> {
        let (varying, literal) = if self.symbols.value(left).is_some() { (right, left) } else { (left, right) };
        let literal = self.symbols.value(literal)?;
        let is_exact = match ty {
            DataType::Date => matches!(literal, Value::Integer(_) | Value::Date(_)) || literal.keeps_time_of_day(),
            DataType::Timestamp { zoned, .. } => !zoned,
            _ => ty.digits().is_some(),
        };
        let trend = self.trend(varying).filter(|_| is_exact)?;
        let scaled = || match literal.exact()?.units.signum() {
            1 => Some(trend),
            -1 => Some(trend.reversed()),
            _ => None,
        };
        match operator {
            Arithmetic::Subtract if varying == right => Some(trend.reversed()),
            Arithmetic::Add | Arithmetic::Subtract => Some(trend),
            Arithmetic::Multiply => scaled(),
            Arithmetic::Divide if varying == left && ty.is_integer() => {
                let drops_day = self.is_encoded_column(varying) && *literal == Value::Integer(100);
                Some(Trend { names: drops_day.then_some(Period::Month), ..scaled()? })
            }
            _ => None,
        }
    }

    /// Whether a scalar is the integer that Teradata stores for the column's day, whose last two digits are the day.
    fn is_encoded_column(&self, scalar: ScalarId) -> bool {
        let Scalar { op, args, .. } = &self.symbols[scalar];
        matches!(op, Op::Cast { .. }) && self.symbols[args[0]].ty == DataType::Date && self.is_own_day(args[0])
    }

    fn trend_of_cast(&mut self, value: ScalarId, to: DataType) -> Option<Trend> {
        let from = self.symbols[value].ty;
        match (from, to) {
            (DataType::Text(_), _) if to.is_numeric() => {
                let layout = self.layout(value).filter(|layout| layout.is_short_number())?;
                self.trend_of_layout(&layout)
            }
            (DataType::Timestamp { zoned: false, .. }, DataType::Date) => {
                self.through(value, Trend { names: Some(Period::Day), ..Trend::RISING })
            }
            (DataType::Date, DataType::Timestamp { zoned: false, .. }) => self.trend(value),
            // The integer of a date rises with it, also before 1900. A whole number converts exactly, or not at all.
            _ if from.is_discrete() && (to == DataType::Date || to.digits().is_some()) => self.trend(value),
            _ if from.is_numeric() && from.fits(to) => self.trend(value),
            _ if from.digits().is_some() && to.is_integer() => self.trend(value).map(Trend::coarsened),
            _ => None,
        }
    }

    fn trend_of_call(&mut self, function: Function, call: ScalarId, value: ScalarId) -> Option<Trend> {
        let names = match function {
            // 30 January at noon and 31 January at dawn change places on 28 February.
            Function::AddMonths if self.symbols[value].ty != DataType::Date => return None,
            Function::AddMonths | Function::OaddMonths | Function::NextDay => None,
            Function::Floor | Function::Ceiling if self.symbols[value].ty.digits().is_some() => None,
            Function::LastDay | Function::TdMonthEnd | Function::TdMonthOfCalendar => Some(Period::Month),
            Function::TdQuarterOfYear => {
                let quarter = Trend { restarts: Some(Period::Year), names: Some(Period::Quarter), ..Trend::RISING };
                return self.through(value, quarter);
            }
            Function::TdQuarterEnd => Some(Period::Quarter),
            Function::TdYearEnd => Some(Period::Year),
            Function::Trunc | Function::TdMonthBegin | Function::TdQuarterBegin | Function::TdYearBegin => {
                first_day_of(self.symbols, call).map(|(period, _)| period)
            }
            _ => return None,
        };
        self.through(value, Trend { names, ..Trend::RISING })
    }
}

/// The period and the moment in it, if a scalar is the first day of that.
pub(super) fn first_day_of(symbols: &Symbols, scalar: ScalarId) -> Option<(Period, ScalarId)> {
    let Scalar { op, args, ty, .. } = &symbols[scalar];
    let period = match (op, &args[..]) {
        _ if *ty != DataType::Date => return None,
        (Op::Function(Function::TdMonthBegin), _) => Period::Month,
        (Op::Function(Function::TdQuarterBegin), _) => Period::Quarter,
        (Op::Function(Function::TdYearBegin), _) => Period::Year,
        (Op::Function(Function::Trunc), [_]) => Period::Day,
        (Op::Cast { .. }, &[moment]) if matches!(symbols[moment].ty, DataType::Timestamp { .. }) => Period::Day,
        (Op::Function(Function::Trunc), &[_, unit]) => match &*symbols.value(unit)?.as_str()?.to_ascii_uppercase() {
            "DDD" | "DD" | "J" => Period::Day,
            "MONTH" | "MON" | "MM" | "RM" => Period::Month,
            "Q" => Period::Quarter,
            "SYYYY" | "YYYY" | "SYEAR" | "YEAR" | "YYY" | "YY" | "Y" => Period::Year,
            _ => return None,
        },
        (Op::Arithmetic(_), _) => return first_of_month(symbols, scalar).map(|day| (Period::Month, day)),
        _ => return None,
    };
    Some((period, args[0]))
}
