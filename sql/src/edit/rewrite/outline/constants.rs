//! The values of constant expressions, which a print has folded and the user's text has not.

use jiff::Span;
use jiff::civil::Date;
use spoolcast_algebra::Arithmetic;

use super::{Key, key_of};
use crate::ast::{BinaryOperator, Expr, ExprKind};

/// Deeper expressions are rare, and asking at each level would take quadratic time.
const DEEPEST: usize = 4;

#[derive(Clone, Copy)]
enum Constant {
    Number(f64),
    Day(Date),
    Months(f64),
}

/// The key of a number or a date, however it is written.
pub fn constant_key(expr: &Expr) -> Option<Key> {
    match constant(expr, DEEPEST)? {
        Constant::Number(number) => Some(number_key(number)),
        Constant::Day(day) => Some(key_of(day)),
        Constant::Months(_) => None,
    }
}

pub fn number_key(number: f64) -> Key {
    key_of(("number", number.to_bits()))
}

fn constant(expr: &Expr, depth: usize) -> Option<Constant> {
    let inner = |operand: &Expr| constant(operand, depth.checked_sub(1)?);
    Some(match expr.kind {
        ExprKind::Number(number) => Constant::Number(number.parse().ok()?),
        ExprKind::Text(text) | ExprKind::Temporal("DATE", text) if text.len() == "YYYY-MM-DD".len() => {
            Constant::Day(text.parse().ok()?)
        }
        ExprKind::Negate(operand) => match inner(operand)? {
            Constant::Number(number) => Constant::Number(0.0 - number),
            _ => return None,
        },
        ExprKind::Cast(operand, _) if matches!(inner(operand)?, Constant::Day(_)) => inner(operand)?,
        ExprKind::Interval(count, fields) => match (fields.first, count.parse::<f64>().ok()?) {
            ("DAY", days) => Constant::Number(days),
            ("MONTH", months) => Constant::Months(months),
            ("YEAR", years) => Constant::Months(12.0 * years),
            _ => return None,
        },
        ExprKind::Binary(BinaryOperator::Arithmetic(operator), [left, right]) => {
            let sign = match operator {
                Arithmetic::Add => 1.0,
                Arithmetic::Subtract => -1.0,
                _ => return None,
            };
            let later = |day: Date, span: Result<Span, _>| day.checked_add(span.ok()?).ok().map(Constant::Day);
            match (inner(left)?, inner(right)?) {
                (Constant::Number(left), Constant::Number(right)) => Constant::Number(left + sign * right),
                (Constant::Day(day), Constant::Number(days)) => later(day, Span::new().try_days((sign * days) as i64))?,
                (Constant::Day(day), Constant::Months(months)) => {
                    later(day, Span::new().try_months((sign * months) as i64))?
                }
                _ => return None,
            }
        }
        _ => return None,
    })
}
