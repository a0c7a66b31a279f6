//! The scalar, aggregate and window functions that have a name of their own.

use strum::{EnumString, IntoStaticStr};

/// The scalar functions that we evaluate. Each is NULL if an argument is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum Function {
    /// A number without its sign.
    Abs,
    /// A date or timestamp, then a count of months. It stops at the last day of a shorter month.
    AddMonths,
    /// The least whole number that is no less.
    Ceiling,
    /// The letters of a text, trailing blanks included. Of a string of bytes it is their count, written BYTES.
    #[strum(serialize = "CHARACTER_LENGTH")]
    CharLength,
    /// Today. It has no arguments.
    CurrentDate,
    /// The power of e.
    Exp,
    /// The greatest whole number that is no greater.
    Floor,
    /// The greatest of its arguments.
    Greatest,
    /// A text, then what to look for: its position from 1, or 0.
    Index,
    /// The last day of a date's month.
    LastDay,
    /// The least of its arguments.
    Least,
    /// A text, then how many of its first letters to keep.
    Left,
    /// The natural logarithm.
    Ln,
    /// The logarithm to base 10.
    Log,
    /// A text in lower case.
    Lower,
    /// As [`Trim`](Self::Trim), at the start only.
    #[strum(serialize = "LTRIM")]
    LeftTrim,
    /// As [`Trim`](Self::Trim), at the end only.
    #[strum(serialize = "RTRIM")]
    RightTrim,
    /// A date, then the name of a day of the week: the first such day after it.
    NextDay,
    /// As [`AddMonths`](Self::AddMonths), but the last day of a month gives the last day of another.
    OaddMonths,
    /// A number and, optionally, the places to keep. Halves go away from zero.
    Round,
    /// -1, 0 or 1.
    Sign,
    /// The square root.
    Sqrt,
    /// A text, a position from 1 and, optionally, a length.
    #[strum(serialize = "SUBSTR")]
    Substring,
    /// The day of a date's month, from 1.
    TdDayOfMonth,
    /// The day of a date's week, from 1 for Sunday.
    TdDayOfWeek,
    /// The first day of a date's month.
    TdMonthBegin,
    /// The last day of its month.
    TdMonthEnd,
    /// Its month's number, from 1 for January 1900.
    TdMonthOfCalendar,
    /// Its month, from 1.
    TdMonthOfYear,
    /// The first day of its quarter.
    TdQuarterBegin,
    /// The last day of its quarter.
    TdQuarterEnd,
    /// Its quarter, from 1.
    TdQuarterOfYear,
    /// The Sunday that begins its week.
    TdWeekBegin,
    /// The first day of its year.
    TdYearBegin,
    /// The last day of its year.
    TdYearEnd,
    /// Its year.
    TdYearOfCalendar,
    /// A date or timestamp, then the format by which it is written as digits.
    ToChar,
    /// A text and, optionally, the format by which it is read as a date.
    ToDate,
    /// 0 if a text can be had in LATIN, else the position of the first letter that cannot.
    #[strum(serialize = "TRANSLATE_CHK")]
    TranslateCheck,
    /// A text and, optionally, the characters to take off both its ends.
    Trim,
    /// A date or timestamp and, optionally, a unit such as `'MM'`: the first day of that unit.
    Trunc,
    /// A text in upper case.
    Upper,
}

impl Function {
    /// The name in Teradata SQL.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The function with this name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// Whether it is one of Teradata's library of date functions, of which we evaluate only the usual uses.
    pub fn is_of_dates(self) -> bool {
        use Function::*;
        matches!(self, NextDay | OaddMonths | ToChar | ToDate | Trunc | TdWeekBegin)
            || self.is_calendar_number()
            || matches!(self, TdMonthBegin | TdMonthEnd | TdQuarterBegin | TdQuarterEnd | TdYearBegin | TdYearEnd)
    }

    /// Whether it is one of those that number a date's day, month, quarter or year.
    pub fn is_calendar_number(self) -> bool {
        use Function::*;
        matches!(
            self,
            TdDayOfMonth | TdDayOfWeek | TdMonthOfCalendar | TdMonthOfYear | TdQuarterOfYear | TdYearOfCalendar
        )
    }
}

/// Aggregate functions. All ignore NULLs. Those from `Corr` on are planned like a sum, but not evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum Aggregate {
    /// The mean.
    Avg,
    /// The values that are not NULL or, without an argument, the rows. Of no rows it is 0, not NULL.
    Count,
    /// 1 where a rollup's row does not group by the argument, one of its input keys.
    Grouping,
    /// The greatest value.
    Max,
    /// The least value.
    Min,
    /// The standard deviation of a population.
    StddevPop,
    /// The standard deviation of a sample.
    StddevSamp,
    /// The total.
    Sum,
    /// The variance of a population.
    VarPop,
    /// The variance of a sample.
    VarSamp,
    /// Pearson's correlation of two arguments.
    Corr,
    /// The covariance of a population.
    CovarPop,
    /// The covariance of a sample.
    CovarSamp,
    /// The weight of a distribution's tails.
    Kurtosis,
    /// The middle value.
    Median,
    /// Stands for XMLAGG, a percentile or their like, which its argument spells out.
    #[strum(serialize = "AGGREGATE OF")]
    Opaque,
    /// The mean of x, in a regression of y on x.
    #[strum(serialize = "REGR_AVGX")]
    RegrAvgX,
    /// The mean of y.
    #[strum(serialize = "REGR_AVGY")]
    RegrAvgY,
    /// The pairs without a NULL. Of no rows it is 0, not NULL.
    RegrCount,
    /// Where the fitted line meets the y axis.
    RegrIntercept,
    /// The coefficient of determination.
    #[strum(serialize = "REGR_R2")]
    RegrR2,
    /// The slope of the fitted line.
    RegrSlope,
    /// The sum of the squared deviations of x.
    RegrSxx,
    /// The sum of the products of the deviations of x and y.
    RegrSxy,
    /// The sum of the squared deviations of y.
    RegrSyy,
    /// The asymmetry of a distribution.
    Skew,
}

impl Aggregate {
    /// The name in Teradata SQL.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The aggregate with this name, in any case.
    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }
}

/// What a window computes for each row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum WindowFunction {
    /// An aggregate over the row's frame.
    Aggregate(Aggregate),
    /// The row's place in its partition, from 1. Ties are settled in any way.
    RowNumber,
    /// One more than the rows that sort before it.
    Rank,
    /// One more than the distinct keys that sort before it.
    DenseRank,
    /// Its rank, scaled to lie between 0 and 1.
    PercentRank,
    /// The share of rows that do not sort after it.
    CumeDist,
    /// The argument in an earlier row.
    Lag,
    /// The argument in a later row.
    Lead,
    /// The argument in the frame's first row.
    FirstValue,
    /// The argument in the frame's last row.
    LastValue,
}

impl WindowFunction {
    /// The name in SQL.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aggregate(aggregate) => aggregate.name(),
            _ => self.into(),
        }
    }
}

/// `ROWS BETWEEN start AND end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The first row that is in the frame.
    pub start: FrameBound,
    /// The last row that is in it.
    pub end: FrameBound,
}

/// Rows after the current one (before it if negative), or `None` for unbounded.
pub type FrameBound = Option<i32>;
