//! When the guards of the vocabulary hold.
//!
//! Most ask how a scalar is written, and say yes only where they can show it. So the answer is an unknown between two
//! bounds: where it is sure to be yes, and what a yes means for the values.

use spoolcast_algebra::DataType;

use crate::language::operator::Sort;
use crate::pattern::vocabulary::{Given, GuardWord};
use crate::smt::formula::{FALSE, Formula, TRUE, and, equal, not, or};
use crate::smt::path::{Path, Result, Stop};
use crate::smt::symbolic::{Scalar, Symbolic};

pub fn holds(path: &mut Path, word: &GuardWord, args: &[Symbolic]) -> Result<Formula> {
    match args {
        _ if word.arguments.first.iter().all(|&sort| sort == Sort::Type) => {
            path.read_types(word.name, args);
            let stand_ins = path.stand_ins(args);
            Ok((word.holds)(path.cx, Given(&stand_ins)).to_string())
        }
        [first, others @ ..] if word.name == "is" => {
            path.read_types(word.name, args);
            Ok(or(others.iter().map(|other| is(path, first, other))))
        }
        [Symbolic::Scalar(scalar)] => of_scalar(path, word.name, scalar),
        _ => Err(Stop::Untranslated(format!("`{}`", word.name))),
    }
}

fn of_scalar(path: &mut Path, guard: &str, scalar: &Scalar) -> Result<Formula> {
    let Scalar { fails, null, .. } = scalar;
    let is_literal = path.is_literal(scalar);
    let (sure, meaning) = match guard {
        "literal" => return Ok(and([is_literal, not(null)])),
        "holds" if scalar.ty != DataType::Boolean => return Ok(FALSE.into()),
        "holds" => (and([&scalar.folds, &scalar.is_true()]), and([not(fails), scalar.is_true()])),
        "constant" | "small" | "pure" => (is_literal, TRUE.into()),
        "column" => (FALSE.into(), not(&of_scalar(path, "constant", scalar)?)),
        "cannot-fail" => (is_literal, not(fails)),
        "not-null" => (and([is_literal, not(null)]), or([fails, &not(null)])),
        "always-null" => (and([&is_literal, null]), or([fails, null])),
        _ => return Err(Stop::Untranslated(format!("`{guard}`"))),
    };
    Ok(between(path, format!("{}.{guard}", scalar.name), &sure, &meaning))
}

fn is(path: &mut Path, first: &Symbolic, second: &Symbolic) -> Formula {
    match (first, second) {
        (Symbolic::Comparison(a), Symbolic::Comparison(b)) => equal(a, b),
        (Symbolic::Type(a), Symbolic::Type(b)) => (a == b).to_string(),
        (Symbolic::Scalar(a), Symbolic::Scalar(b)) if a.ty == b.ty => {
            let agree = and([equal(&a.fails, &b.fails), or([&a.fails, &a.is_same(b)])]);
            // 1.5 and 1.50 are two literals.
            let has_one_spelling = !matches!(a.ty, DataType::Decimal { .. });
            let sure = and([has_one_spelling.to_string(), path.is_literal(a), path.is_literal(b), agree.clone()]);
            between(path, format!("{}.is.{}", a.name, b.name), &sure, &agree)
        }
        _ => FALSE.into(),
    }
}

fn between(path: &mut Path, name: String, sure: &str, meaning: &str) -> Formula {
    let answer = path.declare(name, "Bool");
    path.assert(&or([&not(sure), &answer]));
    path.assert(&or([&not(&answer), meaning]));
    answer
}
