//! Scalars in the SQL that DuckDB and SQLite share.

use spoolcast_algebra::{Arithmetic, DataType, Function, Op, ScalarId, Scalars, Symbols, Unit, Value};
use spoolcast_catalog::System;

use super::cannot;
use super::scalar::template;
use crate::error::Result;
use crate::language::types::is_datetime;

/// Dates are written as ISO text, which SQLite compares as it is and DuckDB converts.
#[recursive::recursive]
pub(super) fn lower(symbols: &mut Symbols, scalar: ScalarId, system: &System) -> Result<ScalarId> {
    let op = symbols[scalar].op.clone();
    let ty = symbols[scalar].ty;
    if is_datetime(ty)
        && let Ok(value) = symbols.eval_constant(scalar, system.today)
    {
        let text = if value.is_null() { value } else { Value::text(format!("{value:#}")) };
        return Ok(symbols.literal(text, ty));
    }
    let written = symbols[scalar].args.clone();
    let has_moment = written.iter().any(|&arg| is_datetime(symbols[arg].ty));
    let mut args: Scalars = written.iter().map(|&arg| lower(symbols, arg, system)).collect::<Result<_>>()?;
    let lacks = |symbols: &Symbols| Err(cannot(format_args!("{} in portable SQL", symbols.show(scalar))));
    let text = match op {
        Op::Literal(Value::Bytes(_) | Value::Months(_) | Value::Microseconds(_)) => return lacks(symbols),
        Op::Arithmetic(_) | Op::Function(Function::AddMonths | Function::LastDay) if has_moment => {
            return lacks(symbols);
        }
        Op::Cast { format: Some(_), .. } | Op::Function(Function::TranslateCheck) => return lacks(symbols),
        Op::Translate { with_error: true, .. } | Op::Function(Function::Greatest | Function::Least) => {
            return lacks(symbols);
        }
        Op::Translate { .. } => return Ok(args[0]),
        Op::Cast { .. } => match (symbols[written[0]].ty, ty) {
            (DataType::Text(from), DataType::Text(to)) if from.length <= to.length => return Ok(args[0]),
            (from, to) if from.is_numeric() && to != DataType::Float && from.fits(to) => return Ok(args[0]),
            (DataType::Unknown, _) => return Ok(args[0]),
            (_, DataType::Text(to)) => format!("SUBSTR(CAST({{}} AS TEXT), 1, {})", to.length),
            _ if has_moment || !ty.is_numeric() => return lacks(symbols),
            (_, DataType::Decimal { scale, .. }) => format!("ROUND(CAST({{}} AS DOUBLE), {scale})"),
            (from, _) if ty.is_integer() && from.is_numeric() && !from.is_integer() => {
                args.push(args[0]);
                "CAST(ROUND({} - 0.4999999999 * SIGN({})) AS BIGINT)".to_owned()
            }
            _ => format!("CAST({{}} AS {})", if ty.is_integer() { "BIGINT" } else { "DOUBLE" }),
        },
        Op::Same => "({} IS NOT DISTINCT FROM {})".to_owned(),
        Op::Arithmetic(Arithmetic::Divide) if ty.is_integer() => {
            args = Scalars::from_slice(&[args[0], args[0], args[1], args[1]]);
            "CAST((({}) - ({}) % ({})) / ({}) AS BIGINT)".to_owned()
        }
        Op::Arithmetic(Arithmetic::Divide) => "(CAST({} AS DOUBLE) / ({}))".to_owned(),
        Op::Arithmetic(Arithmetic::Mod) if ty.is_integer() => "(({}) % ({}))".to_owned(),
        Op::Arithmetic(Arithmetic::Mod) => "MOD({}, {})".to_owned(),
        Op::Arithmetic(Arithmetic::Power) => "POWER({}, {})".to_owned(),
        Op::Extract(unit) if unit <= Unit::Day => {
            let (start, length) = [(1, 4), (6, 2), (9, 2)][unit as usize];
            format!("CAST(SUBSTR(CAST({{}} AS TEXT), {start}, {length}) AS INTEGER)")
        }
        Op::Extract(_) => return lacks(symbols),
        Op::Function(Function::CharLength) => "LENGTH({})".to_owned(),
        Op::Function(Function::Index) => "INSTR({}, {})".to_owned(),
        Op::Function(Function::Trim) if args.len() == 2 => "TRIM({}, {})".to_owned(),
        _ => return Ok(symbols.with_args(scalar, &args)),
    };
    // Some templates repeat their arguments.
    if args.iter().any(|&arg| symbols[arg].size as usize > crate::limits::EXPRESSION_NODES) {
        return Err(cannot("so large an expression in portable SQL"));
    }
    Ok(template(symbols, &text, &args, ty))
}
