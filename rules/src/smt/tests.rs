//! The translation of each operator and helper against the optimizer's own, on values at the edges of each type.

use itertools::Itertools;
use spoolcast_algebra::{DataType, Id, Symbols, Tree, Value};
use spoolcast_catalog::Catalog;

use crate::context::Context;
use crate::language::meaning::Meaning;
use crate::language::operator::{Arguments, OPERATORS, Sort};
use crate::language::typing::takes;
use crate::pattern::vocabulary::{Given, HELPERS};
use crate::smt::calendar::is_real;
use crate::smt::formula::integer;
use crate::smt::path::{Choices, Path, Result, Stop};
use crate::smt::symbolic::{COMPARISONS, Scalar, Symbolic, position_of};
use crate::smt::types::{DAY, TYPES, value_of};
use crate::smt::z3::{Solver, Z3};
use crate::smt::{PRELUDE, helpers, operators};

/// Of the ways to give one word its arguments, about so many are tried.
const MOST_CALLS: usize = 3_000;
/// 2024-12-31, the last day of a leap year.
const SOME_DAY: i128 = 739_250;
const LAST_DAY: i128 = 3_652_058;

fn units_of(ty: DataType) -> Vec<i128> {
    match ty {
        DataType::Decimal { precision, scale } => {
            let one = 10_i128.pow(scale.into());
            vec![0, -one / 2, 5 * one / 2, -7 * one, 150, 10_i128.pow(precision.into()) - 1]
        }
        DataType::Date => vec![0, SOME_DAY, SOME_DAY + 1, LAST_DAY],
        DataType::Timestamp { .. } => vec![0, SOME_DAY * DAY, (SOME_DAY + 1) * DAY - 1, LAST_DAY * DAY + 1],
        DataType::Interval { leading, trailing, .. } if leading == trailing => vec![DAY, -9_999 * DAY],
        DataType::Interval { .. } => vec![1, -3 * DAY / 2],
        _ => {
            let half = 1 << (8 * ty.max_bytes() - 1);
            vec![0, -1, 2, -7, 101, -half, half - 1]
        }
    }
}

/// Arguments of a sort, each as the optimizer has it and as a proof does.
fn samples(cx: &mut Context, sort: Sort) -> Vec<(Meaning, Symbolic)> {
    let mut scalars = Vec::new();
    match sort {
        Sort::Type => return TYPES.iter().map(|&ty| (Meaning::Type(ty), Symbolic::Type(ty))).collect(),
        Sort::Comparison => {
            return COMPARISONS.map(|it| (Meaning::Comparison(it), Symbolic::Comparison(position_of(it)))).into();
        }
        _ => {}
    }
    scalars.push((Value::Null, Scalar::null(DataType::Boolean)));
    scalars.extend([true, false].map(|it| (Value::Boolean(it), Scalar::literal(DataType::Boolean, it.to_string()))));
    for &ty in TYPES {
        scalars.push((Value::Null, Scalar::null(ty)));
        scalars.extend(units_of(ty).iter().map(|&it| (value_of(it, ty).unwrap(), Scalar::literal(ty, integer(it)))));
    }
    let pair = |(value, scalar): (_, Scalar)| {
        (Meaning::Scalar(cx.symbols.literal(value, scalar.ty)), Symbolic::Scalar(scalar))
    };
    let mut samples = scalars.into_iter().map(pair).collect_vec();
    let sort = Arguments::at_least(&[], sort);
    samples.retain(|&(meaning, _)| takes(cx, sort, &[meaning]));
    samples
}

/// Compares a word's two meanings wherever the optimizer's has one. Returns how often that was.
fn compare(
    name: &str,
    arguments: Arguments,
    real: impl Fn(&mut Context, &[Meaning]) -> Option<Meaning>,
    translated: impl Fn(&mut Path, &[Symbolic]) -> Result<Symbolic>,
) -> usize {
    let catalog = Catalog::default();
    let no_sizes = |_: &Symbols, _: &Tree, _: Id| 0.0;
    let mut cx = Context::new(Symbols::default(), Tree::default(), &catalog, &no_sizes);
    let mut solver = Solver::start(&Z3::default()).unwrap();
    solver.tell(PRELUDE).unwrap();

    let sorts = (0..arguments.first.len().max(3)).map_while(|position| arguments.sort(position));
    let samples = sorts.map(|sort| samples(&mut cx, sort)).collect_vec();
    let calls = samples.iter().multi_cartesian_product().filter_map(|args| {
        Some((real(&mut cx, &args.iter().map(|(meaning, _)| *meaning).collect_vec())?.scalar()?, args))
    });
    let calls = calls.collect_vec();
    let mut compared = 0;
    for (call, args) in calls.iter().step_by(calls.len() / MOST_CALLS + 1) {
        let shown = format!("{name}: {}", cx.symbols.show(*call));
        let expected = cx.symbols.eval_constant(*call, None).ok();
        let args = args.iter().map(|(_, symbolic)| symbolic.clone()).collect_vec();
        let mut choices = Choices::default();
        let mut path = Path::new(&mut cx, &mut choices);
        let scalar = match translated(&mut path, &args) {
            Ok(scalar) if path.gap.is_none() => scalar.scalar().clone(),
            Ok(_) | Err(Stop::Untranslated(_)) => continue,
            Err(Stop::GivenUp) => panic!("{shown} is given up"),
        };
        solver.tell(&format!("(push 1)\n{}", path.text)).unwrap();
        // The years of the samples.
        let years = [1, 2, 101, 127, 2024, 2025, 9999].into_iter().flat_map(|year| [year, year + 1]);
        for year in years.filter(|_| !path.years.is_empty()) {
            solver.tell(&format!("(assert {})", is_real(&year.to_string(), year))).unwrap();
            path.years
                .iter()
                .for_each(|other| solver.tell(&format!("(assert (are-in-order {year} {other}))")).unwrap());
        }
        assert!(solver.is_satisfiable().unwrap(), "{shown} has no answer");
        let found = solver.value_of(&scalar).unwrap();
        solver.tell("(pop 1)").unwrap();

        // The evaluator also fails where a step on the way to a result has more than 128 bits.
        let is_wide = |arg: &Symbolic| matches!(arg, Symbolic::Scalar(it) if it.ty.digits() > Some((19, 0)));
        match (&expected, &found) {
            (Some(a), Some(b)) if a.compare(b, scalar.ty.collation(scalar.ty)).is_eq() => compared += 1,
            (None, None) => compared += 1,
            (None, Some(_)) if args.iter().any(is_wide) => {}
            _ => panic!("{shown} is {expected:?}, but its translation is {found:?}"),
        }
    }
    compared
}

#[test]
#[ignore = "needs Z3"]
fn operators_are_translated_as_they_are_evaluated() {
    let mut translated = OPERATORS.iter().filter(|signature| !signature.operator.is_relational()).collect_vec();
    translated.retain(|signature| {
        let real = |cx: &mut Context, args: &[Meaning]| Meaning::of(cx, signature.operator, args);
        let apply =
            |path: &mut Path, args: &[_]| operators::apply(path, signature.operator, args).map(Symbolic::Scalar);
        compare(signature.name, signature.arguments, real, apply) > 0
    });
    assert_eq!(
        translated.iter().map(|signature| signature.name).join(" "),
        "and or not not-false is-null compare same in + - * / mod negate case coalesce nullif cast year abs sign floor \
         ceiling"
    );
}

#[test]
#[ignore = "needs Z3"]
fn helpers_are_translated_as_they_are_built() {
    let mut translated = HELPERS.iter().filter(|word| word.result.is_scalar()).collect_vec();
    translated.retain(|word| {
        let real = |cx: &mut Context, args: &[Meaning]| (word.build)(cx, Given(args));
        compare(word.name, word.arguments, real, |path, args| helpers::build(path, word, args)) > 0
    });
    assert_eq!(
        translated.iter().map(|word| word.name).join(" "),
        "not-true fold exactly retyped undo-add undo-subtract new-year compare-to-days"
    );
}
