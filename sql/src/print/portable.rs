//! Scalars in the SQL that DuckDB and SQLite share.

use spoolcast_algebra::{Arithmetic, DataType, Function, Op, ScalarId, Scalars, Symbols, Unit, Value};
use spoolcast_catalog::System;

use super::cannot;
use super::lowering::template;
use crate::error::Result;
use crate::language::types::is_datetime;
use crate::limits;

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
    let has_datetime = written.iter().any(|&arg| is_datetime(symbols[arg].ty));
    let mut args: Scalars = written.iter().map(|&arg| lower(symbols, arg, system)).collect::<Result<_>>()?;
    let operand_type = written.first().map_or(DataType::Unknown, |&first| symbols[first].ty);
    let spelling = match &op {
        Op::Arithmetic(_) | Op::Function(Function::AddMonths | Function::LastDay) if has_datetime => Spelling::Lacking,
        Op::Function(function) if function.is_of_dates() => Spelling::Lacking,
        Op::Cast { format: None, .. } => cast_spelling(operand_type, ty),
        op => spelling(op, ty, args.len()),
    };
    let text = match spelling {
        Spelling::Same => return Ok(symbols.with_args(scalar, &args)),
        Spelling::Operand => return Ok(args[0]),
        Spelling::Lacking => return Err(cannot(format_args!("{} in portable SQL", symbols.show(scalar)))),
        Spelling::Template(text) => text,
        Spelling::Doubling(text) => {
            args = args.iter().flat_map(|&arg| [arg, arg]).collect();
            text.to_owned()
        }
    };
    // Nested templates that double their arguments grow exponentially.
    if args.iter().any(|&arg| symbols[arg].size as usize > limits::EXPRESSION_NODES) {
        return Err(cannot("so large an expression in portable SQL"));
    }
    Ok(template(symbols, &text, &args, ty))
}

/// How portable SQL says what an operator does.
enum Spelling {
    /// As Teradata does.
    Same,
    /// By the operand alone.
    Operand,
    /// With `{}` for each argument.
    Template(String),
    /// With `{}` twice for each argument.
    Doubling(&'static str),
    Lacking,
}

fn spelling(op: &Op, ty: DataType, arguments: usize) -> Spelling {
    let text = match op {
        Op::Literal(Value::Bytes(_) | Value::Months(_) | Value::Microseconds(_))
        | Op::Cast { .. }
        | Op::Translate { with_error: true, .. }
        | Op::Function(Function::TranslateCheck | Function::Greatest | Function::Least) => return Spelling::Lacking,
        Op::Translate { .. } => return Spelling::Operand,
        Op::Same => "({} IS NOT DISTINCT FROM {})",
        // DuckDB divides integers as floats, so the remainder goes first.
        Op::Arithmetic(Arithmetic::Divide) if ty.is_integer() => {
            return Spelling::Doubling("CAST((({}) - ({}) % ({})) / ({}) AS BIGINT)");
        }
        Op::Arithmetic(Arithmetic::Divide) => "(CAST({} AS DOUBLE) / ({}))",
        Op::Arithmetic(Arithmetic::Mod) if ty.is_integer() => "(({}) % ({}))",
        Op::Arithmetic(Arithmetic::Mod) => "MOD({}, {})",
        Op::Arithmetic(Arithmetic::Power) => "POWER({}, {})",
        // The fields of `YYYY-MM-DD`.
        Op::Extract(Unit::Year) => "CAST(SUBSTR(CAST({} AS TEXT), 1, 4) AS INTEGER)",
        Op::Extract(Unit::Month) => "CAST(SUBSTR(CAST({} AS TEXT), 6, 2) AS INTEGER)",
        Op::Extract(Unit::Day) => "CAST(SUBSTR(CAST({} AS TEXT), 9, 2) AS INTEGER)",
        Op::Extract(_) => return Spelling::Lacking,
        Op::Function(Function::CharLength) => "LENGTH({})",
        Op::Function(Function::Index) => "INSTR({}, {})",
        Op::Function(Function::Trim) if arguments == 2 => "TRIM({}, {})",
        _ => return Spelling::Same,
    };
    Spelling::Template(text.to_owned())
}

fn cast_spelling(from: DataType, to: DataType) -> Spelling {
    match (from, to) {
        (DataType::Text(from), DataType::Text(to)) if from.length <= to.length => Spelling::Operand,
        _ if from.is_numeric() && to != DataType::Float && from.fits(to) => Spelling::Operand,
        (DataType::Unknown, _) => Spelling::Operand,
        (_, DataType::Text(to)) => Spelling::Template(format!("SUBSTR(CAST({{}} AS TEXT), 1, {})", to.length)),
        _ if is_datetime(from) || !to.is_numeric() => Spelling::Lacking,
        (_, DataType::Decimal { scale, .. }) => Spelling::Template(format!("ROUND(CAST({{}} AS DOUBLE), {scale})")),
        // Teradata cuts a fraction off, where DuckDB would round it.
        _ if to.is_integer() && from.is_numeric() && !from.is_integer() => {
            Spelling::Doubling("CAST(ROUND({} - 0.4999999999 * SIGN({})) AS BIGINT)")
        }
        _ if to.is_integer() => Spelling::Template("CAST({} AS BIGINT)".to_owned()),
        _ => Spelling::Template("CAST({} AS DOUBLE)".to_owned()),
    }
}
