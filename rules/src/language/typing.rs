//! Scalars put together from the operators of the language, with their types.

use spoolcast_algebra::{Charset, DataType, Op, ScalarId, Scalars, Value};

use crate::context::Context;
use crate::language::meaning::Meaning;
use crate::language::operator::{Arguments, Operator, Sort};

/// An operator on these arguments. `None` if it takes others, or would need a conversion that SQL leaves implicit.
pub(super) fn typed_call(cx: &mut Context, operator: Operator, parts: &[Meaning]) -> Option<ScalarId> {
    if !takes(cx, operator.signature()?.arguments, parts) {
        return None;
    }
    let mut args: Scalars = parts.iter().filter_map(|part| part.scalar()).collect();
    let type_at = |position: usize| Some(cx.symbols[*args.get(position)?].ty);
    let test = |op: Op| common_type(cx, &args).map(|_| (op, DataType::Boolean));
    let (op, ty) = match (operator, parts) {
        (Operator::And, _) => return Some(cx.symbols.and(args)),
        (Operator::Or, _) => return Some(cx.symbols.or(args)),
        (Operator::IsNull, _) => return Some(cx.symbols.is_null(*args.first()?)),
        (Operator::Case | Operator::Coalesce | Operator::Concat, [only]) => return only.scalar(),
        (Operator::Case | Operator::Coalesce, _) => return choice(cx, operator, args),
        (Operator::In, [_]) => return Some(ScalarId::FALSE),
        (Operator::Not, _) => test(Op::Not)?,
        (Operator::NotFalse, _) => test(Op::NotFalse)?,
        (Operator::Compare, &[Meaning::Comparison(comparison), ..]) => test(Op::Compare(comparison))?,
        (Operator::Same, _) => test(Op::Same)?,
        (Operator::In, _) => test(Op::In)?,
        (Operator::Like, _) => test(Op::Like)?,
        (Operator::Arithmetic(arithmetic), _) => {
            (Op::Arithmetic(arithmetic), arithmetic.result(type_at(0)?, type_at(1)?)?)
        }
        (Operator::Negate, _) => (Op::Negate, type_at(0)?.negated()),
        (Operator::Concat, _) => (Op::Concat, cx.symbols.concatenation_type(&args)?),
        (Operator::NullIf, _) => (Op::NullIf, common_type(cx, &args).and(type_at(0))?),
        (Operator::Cast, [_, to]) if converts(type_at(0)?, to.ty(cx)?) => {
            args.truncate(1);
            (Op::Cast { format: None, implicit: false }, to.ty(cx)?)
        }
        (Operator::Translate, [_, to]) => {
            let mut text = type_at(0)?.text()?;
            text.charset = to.ty(cx)?.text()?.charset;
            args.truncate(1);
            (Op::Translate { with_error: false, implicit: text.charset == Charset::Unicode }, DataType::Text(text))
        }
        (Operator::Extract(unit), _) => (Op::Extract(unit), DataType::Integer),
        (Operator::Function(function), _) => (Op::Function(function), cx.symbols.function_type(function, &args)),
        _ => return None,
    };
    (!args.is_empty()).then(|| cx.symbols.add(op, &args, ty))
}

/// Whether the scalars among `parts` are of the types that an operator or a helper asks for.
pub(crate) fn takes(cx: &Context, arguments: Arguments, parts: &[Meaning]) -> bool {
    let has_sort = |(position, part): (usize, &Meaning)| match (arguments.sort(position), part) {
        (Some(sort), &Meaning::Scalar(scalar)) => is_of_sort(cx.symbols[scalar].ty, sort),
        (sort, Meaning::Type(_)) => sort == Some(Sort::Type),
        (sort, Meaning::Comparison(_)) => sort == Some(Sort::Comparison),
        (sort, Meaning::Relation(_)) => sort == Some(Sort::Relation),
        _ => false,
    };
    arguments.allow(parts.len()) && parts.iter().enumerate().all(has_sort)
}

/// Whether CAST takes a value from one type to the other.
fn converts(from: DataType, to: DataType) -> bool {
    let is_day = |ty: DataType| ty.is_integer() || matches!(ty, DataType::Timestamp { .. });
    from.common(to).is_some()
        || from.text().or(to.text()).is_some()
        || (from == DataType::Date && is_day(to))
        || (to == DataType::Date && is_day(from))
}

fn is_of_sort(ty: DataType, sort: Sort) -> bool {
    match (sort, ty) {
        (Sort::Scalar, _) => true,
        (Sort::Condition, _) => ty == DataType::Boolean,
        (Sort::Value | Sort::Type, _) => ty != DataType::Boolean,
        (Sort::Number | Sort::Text | Sort::Moment, DataType::Unknown) => true,
        (Sort::Number, _) => ty.is_numeric(),
        (Sort::Text, _) => ty.text().is_some(),
        (Sort::Moment, _) => matches!(ty, DataType::Date | DataType::Timestamp { .. }),
        _ => false,
    }
}

fn common_type<'s>(cx: &Context, scalars: impl IntoIterator<Item = &'s ScalarId>) -> Option<DataType> {
    scalars.into_iter().try_fold(DataType::Unknown, |common, &scalar| common.common(cx.symbols[scalar].ty))
}

/// A CASE or COALESCE, whose bare NULLs take the type of its other results.
fn choice(cx: &mut Context, operator: Operator, mut args: Scalars) -> Option<ScalarId> {
    let count = args.len();
    let op = if operator == Operator::Case { Op::Case } else { Op::Coalesce };
    let is_result = |position: usize| op == Op::Coalesce || position % 2 == 1 || position + 1 == count;
    let is_in_place = |position: usize| is_result(position) != (cx.symbols[args[position]].ty == DataType::Boolean);
    let is_complete = if op == Op::Case { count % 2 == 1 } else { count > 0 };
    if !is_complete || !(0..count).all(is_in_place) {
        return None;
    }
    let ty = common_type(cx, (0..count).filter(|&position| is_result(position)).map(|position| &args[position]))?;
    for arg in &mut args {
        if cx.symbols[*arg].ty == DataType::Unknown && cx.symbols.value(*arg).is_some() {
            *arg = cx.symbols.literal(Value::Null, ty);
        }
    }
    Some(cx.symbols.add(op, &args, ty))
}
