//! The operators on scalars, under three-valued logic.

use itertools::Itertools;
use spoolcast_algebra::{Arithmetic, Comparison, DataType, Unit};

use crate::language::meaning::Meaning;
use crate::language::operator::{Operator, Sort};
use crate::smt::arithmetic::{arithmetic, converted, function, negated};
use crate::smt::calendar::year;
use crate::smt::formula::{FALSE, Formula, TRUE, and, if_else, not, or};
use crate::smt::path::{Path, Result, Stop};
use crate::smt::symbolic::{Scalar, Symbolic, any_fails, by_comparison, position_of};

/// An operator on its arguments. The rule is given up if it does not take their types.
pub fn apply(path: &mut Path, operator: Operator, args: &[Symbolic]) -> Result<Scalar> {
    let name = operator.name();
    let takes_text = operator.signature().is_some_and(|signature| signature.arguments.sort(0) == Some(Sort::Text));
    if takes_text || operator.is_relational() {
        return Err(Stop::Untranslated(format!("`{name}`")));
    }
    let stand_ins = path.stand_ins(args);
    let ty = Meaning::of(path.cx, operator, &stand_ins).and_then(|call| call.ty(path.cx)).ok_or(Stop::GivenUp)?;
    if ty != DataType::Boolean {
        path.read_types(name, args);
    }
    let scalars = args.iter().filter(|arg| matches!(arg, Symbolic::Scalar(_))).map(Symbolic::scalar).collect_vec();
    let result = match (operator, &scalars[..]) {
        (Operator::Compare, [a, b]) => Some(compared(args[0].comparison(), a, b)),
        _ => result_of(path, operator, &scalars, ty),
    };
    let result = result.unwrap_or_else(|| {
        let types = scalars.iter().map(|scalar| scalar.ty).join(" and ");
        path.untranslated(format!("`{name}` of {types}"), ty)
    });
    // Folding leaves alone what may round.
    let folds = match operator {
        Operator::Cast | Operator::Arithmetic(Arithmetic::Divide) => FALSE.into(),
        _ => and(scalars.iter().map(|scalar| &scalar.folds).chain([&not(&result.fails)])),
    };
    Ok(path.define(name, Scalar { folds, ..result }))
}

fn result_of(path: &mut Path, operator: Operator, args: &[&Scalar], ty: DataType) -> Option<Scalar> {
    let never_unknown = |value: Formula| Scalar::new(ty, any_fails(args), FALSE.into(), value);
    let has_bare_null = args.iter().any(|arg| arg.ty == DataType::Unknown);
    Some(match (operator, args) {
        (Operator::And, _) => connective(args, false),
        (Operator::Or, _) => connective(args, true),
        (Operator::Not, [condition]) => Scalar::strict(ty, args, TRUE, not(&condition.value)),
        (Operator::NotFalse, [condition]) => never_unknown(not(&condition.is_false())),
        (Operator::IsNull, [value]) => never_unknown(value.null.clone()),
        (Operator::Same, [a, b]) => never_unknown(a.is_same(b)),
        (Operator::In, [tested, items @ ..]) => {
            let equalities =
                items.iter().map(|item| compared(&position_of(Comparison::Eq), tested, item)).collect_vec();
            Scalar { fails: any_fails(args), ..connective(&equalities.iter().collect_vec(), true) }
        }
        (Operator::NullIf, [a, b]) => Scalar::new(ty, any_fails(args), or([&a.null, &a.is_same(b)]), a.value.clone()),
        (Operator::Case, [arms @ .., otherwise]) => {
            arms.chunks(2).rfold(converted(path, otherwise, ty), |later, arm| {
                let taken = either(&arm[0].is_true(), &converted(path, arm[1], ty), &later);
                Scalar { fails: or([&arm[0].fails, &taken.fails]), ..taken }
            })
        }
        (Operator::Coalesce, _) => args.iter().rfold(Scalar::null(ty), |later, arg| {
            either(&or([&arg.fails, &not(&arg.null)]), &converted(path, arg, ty), &later)
        }),
        (Operator::Cast, [value, ..]) => converted(path, value, ty),
        _ if has_bare_null => Scalar::new(ty, any_fails(args), TRUE.into(), "0".into()),
        (Operator::Arithmetic(operator), [a, b]) => arithmetic(operator, a, b, ty)?,
        (Operator::Negate, [number]) => negated(number, ty),
        (Operator::Extract(Unit::Year), [moment]) => year(path, moment),
        (Operator::Function(called), [number]) => function(called, number, ty)?,
        _ => return None,
    })
}

fn compared(comparison: &str, a: &Scalar, b: &Scalar) -> Scalar {
    let (left, right, _) = a.aligned(b);
    let holds = by_comparison(comparison, |comparison| match comparison {
        Comparison::Ne => format!("(distinct {left} {right})"),
        _ => format!("({} {left} {right})", comparison.symbol()),
    });
    Scalar::strict(DataType::Boolean, &[a, b], TRUE, holds)
}

/// AND or OR. A term that is `decisive` settles the result, and hides the errors of the others.
fn connective(terms: &[&Scalar], decisive: bool) -> Scalar {
    let settles = |term: &&Scalar| and([not(&term.fails), if decisive { term.is_true() } else { term.is_false() }]);
    let is_open = not(&or(terms.iter().map(settles)));
    let fails = and([&is_open, &any_fails(terms)]);
    let null = and([&is_open, &or(terms.iter().map(|term| &term.null))]);
    Scalar::new(DataType::Boolean, fails, null, if decisive { not(&is_open) } else { is_open })
}

/// Only the one that is taken is evaluated.
fn either(condition: &str, then: &Scalar, otherwise: &Scalar) -> Scalar {
    let part = |of: fn(&Scalar) -> &str| if_else(condition, of(then), of(otherwise));
    Scalar::new(then.ty, part(|it| &it.fails), part(|it| &it.null), part(|it| &it.value))
}
