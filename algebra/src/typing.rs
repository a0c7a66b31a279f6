//! The types of results. The precisions of decimal results are assumed; their scales follow the manual.

use crate::{Aggregate, Arithmetic, DataType, Decimal, TextType, Unit};

impl DataType {
    /// The narrowest type that holds the values of both, as for CASE and COALESCE; `None` if they do not mix.
    pub fn common(self, other: Self) -> Option<Self> {
        use DataType::*;
        Some(match (self, other) {
            _ if self == other => self,
            (Unknown, known) | (known, Unknown) => known,
            _ if self.is_integer() && other.is_integer() => self.max(other),
            (Float, number) | (number, Float) if number.is_numeric() => Float,
            (Number, number) | (number, Number) if number.is_numeric() => Number,
            (Text(a), Text(b)) => Text(TextType {
                length: a.length.max(b.length),
                varying: a.varying || b.varying,
                charset: a.charset.max(b.charset),
                case_specific: a.case_specific || b.case_specific,
            }),
            (Bytes { length: a, .. }, Bytes { length: b, .. }) => Bytes { length: a.max(b), varying: true },
            (Time { .. }, Time { .. }) | (Timestamp { .. }, Timestamp { .. }) => self.max(other),
            (Interval { leading: a, trailing: c, .. }, Interval { leading: b, trailing: d, .. })
                if (a <= Unit::Month) == (b <= Unit::Month) =>
            {
                Interval { leading: a.min(b), trailing: c.max(d), precision: 4 }
            }
            _ => {
                let ((p, s), (q, t)) = (self.digits()?, other.digits()?);
                decimal((p - s).max(q - t) + s.max(t), s.max(t))
            }
        })
    }

    /// Whether every value of this type is a value of `wider`, compared the same way.
    pub fn fits(self, wider: Self) -> bool {
        match (self, wider) {
            (Self::Text(a), Self::Text(b)) => {
                a.length <= b.length && a.charset <= b.charset && a.case_specific == b.case_specific
            }
            (_, Self::Float) => self == wider || self.digits().is_some_and(|(precision, _)| precision <= 15),
            (_, Self::Number) => self == wider || self.digits().is_some(),
            (_, Self::Decimal { precision, scale }) => {
                self.digits().is_some_and(|(p, s)| s <= scale && p - s <= precision - scale)
            }
            _ if self.is_integer() && wider.is_integer() => self <= wider,
            (Self::Decimal { precision, scale: 0 }, _) if wider.is_integer() => {
                wider.digits().is_some_and(|(digits, _)| precision < digits)
            }
            _ => self == wider,
        }
    }
}

fn decimal(precision: u8, scale: u8) -> DataType {
    DataType::Decimal { precision: precision.min(Decimal::MAX_DIGITS), scale: scale.min(Decimal::MAX_DIGITS) }
}

impl Arithmetic {
    /// The type of `left op right`; `None` if the operator does not take them without a conversion.
    pub fn result(self, left: DataType, right: DataType) -> Option<DataType> {
        use {Arithmetic::*, DataType::*};
        Some(match (self, left, right) {
            (_, Unknown, _) | (_, _, Unknown) if left != Date => Unknown,
            (Subtract, Date, Date) => Integer,
            (Add | Subtract, Date, days) | (Add, days, Date) if days.is_numeric() || days == Unknown => Date,
            (Add | Subtract, moment @ (Date | Time { .. } | Timestamp { .. }), Interval { .. })
            | (Add, Interval { .. }, moment @ (Date | Time { .. } | Timestamp { .. })) => moment,
            (Add | Subtract, Interval { .. }, Interval { .. }) => left.common(right)?,
            (Multiply | Divide, span @ Interval { .. }, factor) | (Multiply, factor, span @ Interval { .. })
                if factor.is_numeric() =>
            {
                span
            }
            _ if !left.is_numeric() || !right.is_numeric() => return None,
            (Power, ..) | (_, Float, _) | (_, _, Float) => Float,
            (_, Number, _) | (_, _, Number) => Number,
            _ if left.is_integer() && right.is_integer() => left.max(right).max(Integer),
            _ => {
                let ((p, s), (q, t)) = (left.digits()?, right.digits()?);
                match self {
                    Multiply => decimal(p + q, s + t),
                    Divide => decimal((p - s + t + s.max(t)).max(15), s.max(t)),
                    _ => decimal((p - s).max(q - t) + s.max(t) + 1, s.max(t)),
                }
            }
        })
    }
}

impl Aggregate {
    /// The type of this aggregate over an argument of type `argument`.
    pub fn result(self, argument: DataType) -> DataType {
        match (self, argument) {
            (Self::Count | Self::Grouping, _) => DataType::Integer,
            (Self::Sum, DataType::Decimal { precision, scale }) => decimal(if precision > 18 { 38 } else { 18 }, scale),
            (Self::Sum, _) if argument.is_integer() => argument.max(DataType::Integer),
            (Self::Sum | Self::Min | Self::Max | Self::Opaque, _)
            | (Self::Avg, DataType::Date | DataType::Interval { .. }) => argument,
            _ => DataType::Float,
        }
    }
}
