//! The partition that a row belongs in.

use spoolcast_algebra::{self as algebra, Cut, DataType, EvalError, Ranges, ScalarId, Symbols, Value};
use spoolcast_catalog::{Level, Partitioning};

use crate::oracle::answer::Row;

/// The value in one of a table's rows of a scalar from its definition.
pub fn value_in(symbols: &Symbols, scalar: ScalarId, row: &Row) -> Result<Value, EvalError> {
    let column = |column| symbols.position(column).map_or(Value::Null, |(_, at)| row[at].clone());
    symbols.eval(scalar, algebra::Row { column: &column, today: None })
}

/// The number of a row's partition at one level; `None` if it fits none.
pub fn partition(by: &Partitioning, level: &Level, row: &Row) -> Result<Option<u64>, EvalError> {
    let value = |scalar| value_in(&by.symbols, scalar, row);
    match level {
        Level::Range { subject, .. } => {
            let known = only_value(value(*subject)?, by.symbols[*subject].ty);
            Ok(by.surviving(level, &|_| Some(known.clone())).0.first().map(|run| run.start))
        }
        Level::Case { conditions, rest } => {
            let count = conditions.len() as u64;
            for (number, &condition) in (0..).zip(conditions) {
                match value(condition)?.truth() {
                    Some(true) => return Ok(Some(number)),
                    Some(false) => {}
                    None => return Ok(rest.unknown.then_some(rest.unknown_partition(count))),
                }
            }
            Ok(rest.no_match.then_some(count))
        }
        Level::Expression(scalar) => {
            let Some(number_from_one) = value(*scalar)?.exact() else { return Ok(None) };
            let all = by.surviving(level, &|_| None);
            Ok(u64::try_from(number_from_one.whole() - 1).ok().filter(|&number| all.contains(number)))
        }
    }
}

fn only_value(value: Value, ty: DataType) -> Ranges {
    let collation = ty.collation(ty);
    if value.is_null() {
        let mut only_null = Ranges::empty(ty, collation);
        only_null.when_null = Some(true);
        return only_null;
    }
    Ranges::between(Cut::Below(value.clone()), Cut::Above(value), ty, collation)
}
