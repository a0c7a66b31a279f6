//! What the helpers of the vocabulary give. A helper may have an answer here where the real one has none, which only
//! asks more of the rule.

use spoolcast_algebra::{Arithmetic, Comparison, DataType, Decimal};

use crate::language::typing::takes;
use crate::pattern::vocabulary::{HelperWord, is_one_to_one};
use crate::smt::arithmetic::{arithmetic, converted};
use crate::smt::calendar::{is_year, new_year};
use crate::smt::formula::{FALSE, TRUE, and, not};
use crate::smt::path::{Path, Result, Stop};
use crate::smt::symbolic::{Form, Scalar, Symbolic, by_comparison, position_of};

pub fn build(path: &mut Path, word: &HelperWord, args: &[Symbolic]) -> Result<Symbolic> {
    let stand_ins = path.stand_ins(args);
    give_up_unless(takes(path.cx, word.arguments, &stand_ins))?;
    path.read_types(word.name, args);
    let scalar = match (word.name, args) {
        ("negated", [comparison]) => return Ok(mapped(comparison, Comparison::negated)),
        ("flipped", [comparison]) => return Ok(mapped(comparison, Comparison::flipped)),
        ("not-true", [Symbolic::Scalar(condition)]) => {
            Scalar { null: FALSE.into(), value: not(&condition.is_true()), form: Form::Any, ..condition.clone() }
        }
        ("fold", [Symbolic::Scalar(scalar)]) => evaluated(path, scalar.clone())?,
        ("exactly", [Symbolic::Scalar(value), to]) => {
            let form = if to.ty().is_numeric() { Form::NarrowestLiteral } else { Form::Literal };
            exactly(path, value, to.ty())?.into_literal(form)
        }
        ("retyped", [Symbolic::Scalar(value), to]) => {
            give_up_unless(value.ty.common(to.ty()).is_some())?;
            converted(path, value, to.ty())
        }
        ("undo-add", [result, step, to]) => {
            undone(path, result.scalar(), Arithmetic::Subtract, step.scalar(), to.ty())?
        }
        ("undo-subtract", [result, step, to]) => {
            undone(path, result.scalar(), Arithmetic::Add, step.scalar(), to.ty())?
        }
        ("new-year", [Symbolic::Scalar(year)]) => {
            give_up_unless(year.ty.is_integer())?;
            require_value(path, year)?;
            path.require(&is_year(&year.value))?;
            Scalar::literal(DataType::Date, new_year(path, &year.value))
        }
        ("compare-to-days", [comparison, moment, first, next]) => {
            compare_to_days(path, comparison.comparison(), moment.scalar(), first.scalar(), next.scalar())?
        }
        (name, _) => return Err(Stop::Untranslated(format!("`{name}`"))),
    };
    Ok(Symbolic::Scalar(path.define(word.name, scalar)))
}

fn give_up_unless(applies: bool) -> Result<()> {
    if applies { Ok(()) } else { Err(Stop::GivenUp) }
}

/// The scalar must be a literal other than NULL.
fn require_value(path: &mut Path, scalar: &Scalar) -> Result<()> {
    let is_literal = path.is_literal(scalar);
    path.require(&and([is_literal, not(&scalar.null)]))
}

fn mapped(comparison: &Symbolic, map: fn(Comparison) -> Comparison) -> Symbolic {
    Symbolic::Comparison(by_comparison(comparison.comparison(), |comparison| position_of(map(comparison))))
}

fn evaluated(path: &mut Path, scalar: Scalar) -> Result<Scalar> {
    path.require(&not(&scalar.fails))?;
    Ok(scalar.into_literal(Form::Literal))
}

fn exactly(path: &mut Path, value: &Scalar, ty: DataType) -> Result<Scalar> {
    if value.ty.common(ty).is_none() {
        return Ok(path.untranslated(format!("`exactly` from {} to {ty}", value.ty), ty));
    }
    let is_literal = path.is_literal(value);
    let cast = converted(path, value, ty);
    path.require(&and([is_literal, cast.is_same(value)]))?;
    evaluated(path, cast)
}

/// The literal `result back step`, to be compared with a value of the type `ty`.
fn undone(path: &mut Path, result: &Scalar, back: Arithmetic, step: &Scalar, ty: DataType) -> Result<Scalar> {
    give_up_unless(is_one_to_one(ty, step.ty) && result.ty.is_numeric() == ty.is_numeric())?;
    require_value(path, result)?;
    if !ty.is_numeric() {
        let moment = exactly(path, result, ty)?;
        return evaluated(path, arithmetic(back, &moment, step, ty).expect("a moment takes a step"));
    }
    require_value(path, step)?;
    let (result, step, scale) = result.aligned(step);
    let sign = if back == Arithmetic::Add { '+' } else { '-' };
    let widest = DataType::Decimal { precision: Decimal::MAX_DIGITS, scale };
    Ok(Scalar::literal(widest, format!("({sign} {result} {step})")).into_literal(Form::NarrowestLiteral))
}

fn compare_to_days(
    path: &mut Path,
    comparison: &str,
    moment: &Scalar,
    first: &Scalar,
    next: &Scalar,
) -> Result<Scalar> {
    give_up_unless(moment.ty != DataType::Unknown)?;
    let mut is_before = |day: &Scalar| {
        give_up_unless(day.ty == DataType::Date)?;
        require_value(path, day)?;
        Ok(format!("(< {} {})", moment.value, converted(path, day, moment.ty).value))
    };
    let before_first = is_before(first)?;
    let before_next = is_before(next)?;
    let is_within = and([&not(&before_first), &before_next]);
    let holds = by_comparison(comparison, |comparison| match comparison {
        Comparison::Lt => before_first.clone(),
        Comparison::Ge => not(&before_first),
        Comparison::Le => before_next.clone(),
        Comparison::Gt => not(&before_next),
        Comparison::Eq => is_within.clone(),
        Comparison::Ne => not(&is_within),
    });
    Ok(Scalar::strict(DataType::Boolean, &[moment], TRUE, holds))
}
