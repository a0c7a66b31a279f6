//! Conversions and arithmetic, as the evaluator of `spoolcast-algebra` does them.

use spoolcast_algebra::{Arithmetic, DataType, Function};

use crate::smt::formula::{TRUE, and, equal, not, power_of_ten, shifted};
use crate::smt::path::Path;
use crate::smt::symbolic::Scalar;
use crate::smt::types::{DAY, is_in_range, scale};

/// CAST.
pub fn converted(path: &mut Path, scalar: &Scalar, to: DataType) -> Scalar {
    let units = &scalar.value;
    let with_value = |value| Scalar::strict(to, &[scalar], TRUE, value);
    let converted = match (scalar.ty, to) {
        (from, _) if from == to || to == DataType::Unknown => return scalar.clone(),
        (DataType::Unknown, _) => Scalar { fails: scalar.fails.clone(), ..Scalar::null(to) },
        (from, _) if from.digits().and(to.digits()).is_some() => number(to, &[scalar], TRUE, units, scale(from)),
        (DataType::Timestamp { .. }, DataType::Date) => with_value(format!("(div {units} {DAY})")),
        (DataType::Date, DataType::Timestamp { .. }) => with_value(format!("(* {units} {DAY})")),
        (DataType::Interval { .. }, DataType::Interval { .. }) => with_value(units.clone()),
        (from, _) => path.untranslated(format!("a conversion from {from} to {to}"), to),
    };
    path.define("cast", converted)
}

/// An exact result, which has `digits` after its point, as a value of `ty`. An integer drops the fraction, and a
/// DECIMAL rounds it.
fn number(ty: DataType, args: &[&Scalar], is_defined: &str, units: &str, digits: u8) -> Scalar {
    let value = match scale(ty).checked_sub(digits) {
        Some(more) => shifted(units, more),
        None if ty.is_integer() => format!("(truncated {units} {})", power_of_ten(digits)),
        None => format!("(rounded {units} {})", power_of_ten(digits - scale(ty))),
    };
    Scalar::strict(ty, args, &and([is_defined, &is_in_range(&value, ty)]), value)
}

/// `a operator b`, which is of the type `ty`; `None` if that has no translation.
pub fn arithmetic(operator: Arithmetic, a: &Scalar, b: &Scalar, ty: DataType) -> Option<Scalar> {
    if a.ty.digits().and(b.ty.digits()).is_none() {
        return on_the_calendar(operator, a, b, ty);
    }
    let (left, right, common) = a.aligned(b);
    let (units, digits) = match operator {
        Arithmetic::Add => (format!("(+ {left} {right})"), common),
        Arithmetic::Subtract => (format!("(- {left} {right})"), common),
        Arithmetic::Multiply => (format!("(* {} {})", a.value, b.value), scale(a.ty) + scale(b.ty)),
        Arithmetic::Divide if ty.is_integer() => (format!("(truncated {left} {right})"), 0),
        Arithmetic::Divide => (format!("(rounded {} {right})", shifted(&left, scale(ty))), scale(ty)),
        Arithmetic::Mod => (format!("(remainder {left} {right})"), common),
        Arithmetic::Power => return None,
    };
    let divides = matches!(operator, Arithmetic::Divide | Arithmetic::Mod);
    let is_defined = if divides { not(&equal(&b.value, "0")) } else { TRUE.into() };
    Some(number(ty, &[a, b], &is_defined, &units, digits))
}

fn on_the_calendar(operator: Arithmetic, a: &Scalar, b: &Scalar, ty: DataType) -> Option<Scalar> {
    let sign = match operator {
        Arithmetic::Add => '+',
        Arithmetic::Subtract => '-',
        _ => return None,
    };
    let step = match (a.ty, b.ty) {
        (DataType::Date, DataType::Date) | (DataType::Timestamp { .. }, _) => b.value.clone(),
        (DataType::Date, DataType::Interval { .. }) => format!("(truncated {} {DAY})", b.value),
        (DataType::Date, days) => format!("(truncated {} {})", b.value, power_of_ten(scale(days))),
        (_, DataType::Date | DataType::Timestamp { .. }) => return on_the_calendar(operator, b, a, ty),
        _ => b.value.clone(),
    };
    let value = format!("({sign} {} {step})", a.value);
    // The evaluator puts no bound on a sum of intervals.
    let is_defined = if matches!(ty, DataType::Interval { .. }) { TRUE.into() } else { is_in_range(&value, ty) };
    Some(Scalar::strict(ty, &[a, b], &is_defined, value))
}

pub fn negated(scalar: &Scalar, ty: DataType) -> Scalar {
    number(ty, &[scalar], TRUE, &format!("(- {})", scalar.value), scale(scalar.ty))
}

/// A function of one number; `None` for any other.
pub fn function(function: Function, scalar: &Scalar, ty: DataType) -> Option<Scalar> {
    let units = &scalar.value;
    let one = power_of_ten(scale(scalar.ty));
    let (result, digits) = match function {
        Function::Abs => (format!("(abs {units})"), scale(scalar.ty)),
        Function::Sign => (format!("(ite (> {units} 0) 1 (ite (< {units} 0) (- 1) 0))"), 0),
        Function::Floor => (format!("(div {units} {one})"), 0),
        Function::Ceiling => (format!("(- (div (- {units}) {one}))"), 0),
        _ => return None,
    };
    Some(number(ty, &[scalar], TRUE, &result, digits))
}
