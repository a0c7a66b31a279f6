//! The types of results. The precisions of decimal results are assumed; their scales follow the manual.

use crate::ids::ScalarId;
use crate::scalars::functions::{Aggregate, Function};
use crate::scalars::scalar::Arithmetic;
use crate::scalars::symbols::Symbols;
use crate::values::decimal::Decimal;
use crate::values::types::{Charset, DataType, TextType, Unit};

/// The most digits that an interval's leading field can have.
const MOST_INTERVAL_DIGITS: u8 = 4;
/// The fewest digits of a quotient. Assumed: Teradata's MaxDecimal setting is 15.
const DEFAULT_DECIMAL_DIGITS: u8 = 15;
/// The digits of the widest DECIMAL that takes eight bytes.
const EIGHT_BYTE_DIGITS: u8 = 18;
/// The length of what TO_CHAR gives (assumed).
const SPELLED_DATE_LENGTH: u32 = 64;

/// The digits of an exact type, before and after its point.
#[derive(Clone, Copy)]
struct Places {
    whole: u8,
    scale: u8,
}

impl Places {
    fn of(ty: DataType) -> Option<Self> {
        ty.digits().map(|(precision, scale)| Self { whole: precision - scale, scale })
    }

    /// The places that hold the values of both.
    fn widened(self, other: Self) -> Self {
        Self { whole: self.whole.max(other.whole), scale: self.scale.max(other.scale) }
    }

    fn precision(self) -> u8 {
        self.whole + self.scale
    }
}

impl DataType {
    /// The most characters or bytes of a text or byte string.
    pub const LONGEST: u32 = 64_000;
    /// The digits of a second's fraction that TIME and TIMESTAMP have at most, and by default.
    pub const FRACTION_DIGITS: u8 = 6;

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
            // Intervals of months do not mix with those of days.
            (Interval { leading, trailing, .. }, Interval { leading: other_leading, trailing: other_trailing, .. })
                if (leading <= Unit::Month) == (other_leading <= Unit::Month) =>
            {
                Interval {
                    leading: leading.min(other_leading),
                    trailing: trailing.max(other_trailing),
                    precision: MOST_INTERVAL_DIGITS,
                }
            }
            _ => {
                let both = Places::of(self)?.widened(Places::of(other)?);
                decimal(both.precision(), both.scale)
            }
        })
    }

    /// The type of a number's negation. A small integer widens as it would when multiplied by -1.
    pub fn negated(self) -> Self {
        if self.is_integer() { self.max(Self::Integer) } else { self }
    }

    /// Whether every value of this type is a value of `wider`, compared the same way.
    pub fn fits(self, wider: Self) -> bool {
        match (self, wider) {
            (Self::Text(a), Self::Text(b)) => {
                a.length <= b.length && a.charset <= b.charset && a.case_specific == b.case_specific
            }
            (_, Self::Float) => {
                self == wider || self.digits().is_some_and(|(precision, _)| u32::from(precision) <= f64::DIGITS)
            }
            (_, Self::Number) => self == wider || self.digits().is_some(),
            (_, Self::Decimal { precision, scale }) => {
                Places::of(self).is_some_and(|own| own.scale <= scale && own.whole <= precision - scale)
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
            _ => self.decimal_result(Places::of(left)?, Places::of(right)?),
        })
    }

    fn decimal_result(self, left: Places, right: Places) -> DataType {
        let both = left.widened(right);
        match self {
            Self::Multiply => decimal(left.precision() + right.precision(), left.scale + right.scale),
            // Dividing by the least fraction moves the point by all the divisor's scale.
            Self::Divide => decimal((left.whole + right.scale + both.scale).max(DEFAULT_DECIMAL_DIGITS), both.scale),
            // A sum may carry one digit.
            _ => decimal(both.precision() + 1, both.scale),
        }
    }
}

impl Aggregate {
    /// The type of this aggregate over an argument of type `argument`.
    pub fn result(self, argument: DataType) -> DataType {
        match (self, argument) {
            (Self::Count | Self::Grouping, _) => DataType::Integer,
            (Self::Sum, DataType::Decimal { precision: ..=EIGHT_BYTE_DIGITS, scale }) => {
                decimal(EIGHT_BYTE_DIGITS, scale)
            }
            (Self::Sum, DataType::Decimal { scale, .. }) => decimal(Decimal::MAX_DIGITS, scale),
            (Self::Sum, _) if argument.is_integer() => argument.max(DataType::Integer),
            (Self::Sum | Self::Min | Self::Max | Self::Opaque, _)
            | (Self::Avg, DataType::Date | DataType::Interval { .. }) => argument,
            _ => DataType::Float,
        }
    }
}

impl Symbols {
    /// The type of a function's result.
    pub fn function_type(&self, function: Function, args: &[ScalarId]) -> DataType {
        use Function::*;
        match (function, args.first().map_or(DataType::Unknown, |&first| self[first].ty)) {
            (Exp | Ln | Log | Sqrt, _) => DataType::Float,
            (CharLength | Index | Sign | TranslateCheck, _) => DataType::Integer,
            _ if function.is_calendar_number() => DataType::Integer,
            (CurrentDate | LastDay, _) => DataType::Date,
            (ToChar, _) => DataType::Text(TextType {
                length: SPELLED_DATE_LENGTH,
                varying: true,
                charset: Charset::Latin,
                case_specific: self.ansi_mode,
            }),
            _ if function.is_of_dates() => DataType::Date,
            (Left | LeftTrim | RightTrim | Trim | Substring, DataType::Text(text)) => {
                let asked_length = args.get(2).and_then(|&length| self.value(length)?.exact());
                let length = match asked_length.map(|length| length.split()) {
                    Some((whole, _)) => whole.clamp(1, text.length.max(1).into()) as u32,
                    None => text.length,
                };
                DataType::Text(TextType { length, varying: true, ..text })
            }
            // Rounding up may take one more digit.
            (Ceiling | Floor | Round, DataType::Decimal { precision, scale }) => {
                DataType::Decimal { precision: (precision + 1).min(Decimal::MAX_DIGITS), scale }
            }
            (_, first) => first,
        }
    }

    /// The type of `||` on texts of one character set; `None` if none of `args` is a text.
    pub fn concatenation_type(&self, args: &[ScalarId]) -> Option<DataType> {
        let texts = args.iter().filter_map(|&arg| self[arg].ty.text());
        let joined = texts.reduce(|a, b| TextType {
            length: (a.length + b.length).min(DataType::LONGEST),
            varying: a.varying || b.varying,
            case_specific: a.case_specific || b.case_specific,
            ..a
        });
        joined.map(DataType::Text)
    }
}
