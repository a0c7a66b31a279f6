//! PARTITION BY.

use bumpalo::Bump;
use itertools::Itertools;
use jiff::civil::{Date, date};
use spoolcast_algebra::{Collation, DataType, Symbols, TableId, Value};
use spoolcast_catalog::{Catalog, Level, Partitioning, RangeSpec, Rest, System, Table};

use crate::ast::{self, Expr, Ident, ObjectName};
use crate::bind::{Binder, Listing};
use crate::error::{Result, Span};
use crate::{parse, print};

/// What CURRENT_DATE is in the bounds of a range, unless the system has a date.
pub(super) const ASSUMED_TODAY: Date = date(2025, 1, 1);

/// Binds what would follow PARTITION BY against a table's columns. `None` if it has no level but COLUMN.
pub fn partitioning(catalog: &Catalog, table: &Table, text: &str) -> Result<Option<Partitioning>> {
    let arena = Bump::new();
    let levels = parse::whole(&arena, text, parse::Parser::levels)?;
    bind(catalog, table, levels, text)
}

pub(super) fn bind(
    catalog: &Catalog,
    table: &Table,
    levels: &[ast::Level],
    text: &str,
) -> Result<Option<Partitioning>> {
    let arena = Bump::new();
    let mut binder = over(catalog, &arena, table)?;
    let mut bound = Vec::new();
    for level in levels {
        bound.push(match *level {
            ast::Level::Column => continue,
            ast::Level::Expression(ref expr) => Level::Expression(binder.row_value(expr)?),
            ast::Level::Cases { conditions, rest } => {
                Level::Case { conditions: conditions.iter().map(|it| binder.row_condition(it)).try_collect()?, rest }
            }
            ast::Level::Ranges { ref value, ranges, rest } => {
                let subject = binder.row_value(value)?;
                let ty = binder.symbols[subject].ty;
                let ranges = specs(&mut binder, catalog, ranges, ty)?;
                check_order(&ranges, ty.collation(ty), value.span)?;
                Level::Range { subject, ranges, rest }
            }
        });
    }
    Ok((!bound.is_empty()).then(|| Partitioning { text: text.into(), symbols: binder.symbols, levels: bound }))
}

/// A binder in which the table's columns can be named. The table need not be in the catalog.
fn over<'a>(catalog: &'a Catalog, arena: &'a Bump, table: &'a Table) -> Result<Binder<'a>> {
    let mut binder = Binder::new(catalog, arena);
    let name = ObjectName { database: None, name: Ident { text: table.name.name.as_str(), span: Span::default() } };
    binder.scan(TableId(u32::MAX), table, &name, None, Listing::InFrom)?;
    Ok(binder)
}

fn specs<'a>(
    binder: &mut Binder<'a>,
    catalog: &Catalog,
    ranges: &[ast::PartitionRange<'a>],
    ty: DataType,
) -> Result<Vec<RangeSpec>> {
    let mut value = |expr: &Option<Expr<'a>>, ty: DataType| {
        let Some(expr) = expr else { return Ok(None) };
        let scalar = binder.constant(expr)?;
        let scalar = if ty.text().is_some() { scalar } else { binder.assign(scalar, None, ty, expr.span)? };
        let value =
            binder.symbols.eval_constant(scalar, catalog.system.today.or(Some(ASSUMED_TODAY))).or_else(|error| {
                match expr.kind {
                    ast::ExprKind::Temporal(_, text) => Value::text(text).cast(ty),
                    _ => Err(error),
                }
            });
        match value {
            Ok(Value::Null) => Err(expr.span.mismatch("a range cannot have NULL in it")),
            Ok(value) => Ok(Some(value)),
            Err(error) => Err(expr.span.mismatch(error.to_string())),
        }
    };
    let spec = |range: &ast::PartitionRange<'a>| {
        let start = value(&range.start, ty)?;
        let end = value(&range.end, ty)?;
        let each = value(&range.each, DataType::Unknown)?;
        match range.each.filter(|_| !each.as_ref().and_then(Value::position).is_some_and(|step| step > 0.0)) {
            Some(step) => Err(step.span.mismatch("EACH takes a number or interval above zero")),
            None => Ok(RangeSpec { start, end, each }),
        }
    };
    ranges.iter().map(spec).collect()
}

fn check_order(ranges: &[RangeSpec], collation: Collation, span: Span) -> Result<()> {
    let bounds = ranges.iter().flat_map(|range| range.start.iter().chain(&range.end));
    match bounds.tuple_windows().find(|(a, b)| a.compare(b, collation).is_gt()) {
        Some((a, b)) => Err(span.mismatch(format!("the ranges of RANGE_N must ascend, but {b} follows {a}"))),
        None if ranges.is_empty() => Err(span.mismatch("RANGE_N needs a range")),
        None => Ok(()),
    }
}

/// ADD RANGE or DROP RANGE at one level.
pub(super) fn change_ranges(
    catalog: &Catalog,
    table: &Table,
    (level, written, spare): (usize, &[ast::PartitionRange], Rest),
    added: bool,
    span: Span,
) -> Result<Partitioning> {
    let missing = || span.mismatch(format!("level {} of `{}` is not partitioned by RANGE_N", level + 1, table.name));
    let mut partitioning = table.partitioning.clone().ok_or_else(missing)?;
    let Some(Level::Range { subject, ranges, rest }) = partitioning.levels.get_mut(level) else {
        return Err(missing());
    };
    let ty = partitioning.symbols[*subject].ty;
    let arena = Bump::new();
    let collation = ty.collation(ty);
    let changed = specs(&mut over(catalog, &arena, table)?, catalog, written, ty)?;
    let toggled = |old: bool, named: bool| if named { added } else { old };
    rest.no_match = toggled(rest.no_match, spare.no_match);
    rest.unknown = toggled(rest.unknown, spare.unknown);
    rest.merged = (rest.merged || spare.merged) && rest.no_match && rest.unknown;
    if added {
        ranges.extend(changed);
        let start = |range: &RangeSpec| range.start.clone().unwrap_or(Value::Null);
        ranges.sort_by(|a, b| start(a).compare(&start(b), collation));
    } else {
        for dropped in changed {
            let parts: Option<Vec<_>> = ranges.iter().map(|range| without(range, &dropped, collation)).collect();
            *ranges = parts
                .ok_or_else(|| span.unsupported("dropping part of a range that is not of integers or dates"))?
                .concat();
        }
    }
    check_order(ranges, collation, span)?;
    let levels = partitioning.levels.iter().map(|level| level_text(level, &partitioning.symbols, &catalog.system));
    let levels = table.column_partitioned.then(|| "COLUMN".to_owned()).into_iter().chain(levels).collect_vec();
    partitioning.text = if let [only] = &levels[..] { only.into() } else { format!("({})", levels.join(", ")).into() };
    Ok(partitioning)
}

/// What is left of a range before and after another.
fn without(range: &RangeSpec, dropped: &RangeSpec, collation: Collation) -> Option<Vec<RangeSpec>> {
    let before =
        |a: &Option<Value>, b: &Option<Value>| a.as_ref().zip(b.as_ref()).map(|(a, b)| a.compare(b, collation).is_lt());
    if before(&range.end, &dropped.start) == Some(true) || before(&dropped.end, &range.start) == Some(true) {
        return Some(vec![range.clone()]);
    }
    let next = |value: &Option<Value>, step: i64| match value.as_ref()? {
        Value::Integer(integer) => integer.checked_add(step).map(Value::Integer),
        Value::Date(date) => date.checked_add(jiff::Span::new().days(step)).ok().map(Value::Date),
        _ => None,
    };
    let mut parts = Vec::new();
    if before(&range.start, &dropped.start).unwrap_or(dropped.start.is_some()) {
        parts.push(RangeSpec { end: Some(next(&dropped.start, -1)?), ..range.clone() });
    }
    if before(&dropped.end, &range.end).unwrap_or(dropped.end.is_some()) {
        parts.push(RangeSpec { start: Some(next(&dropped.end, 1)?), ..range.clone() });
    }
    Some(parts)
}

/// One level of a partitioning whose scalars are in `symbols`, as SQL.
pub fn level_text(level: &Level, symbols: &Symbols, system: &System) -> String {
    let show = |scalar| print::scalar(symbols, scalar, system, false);
    let spare = |rest: &Rest, word: &str| match (rest.no_match, rest.unknown) {
        (true, true) => format!(", NO {word}{} UNKNOWN", if rest.merged { " OR" } else { "," }),
        (true, false) => format!(", NO {word}"),
        (false, true) => ", UNKNOWN".to_owned(),
        (false, false) => String::new(),
    };
    match level {
        Level::Expression(scalar) => show(*scalar),
        Level::Case { conditions, rest } => {
            format!("CASE_N({}{})", conditions.iter().map(|&it| show(it)).join(", "), spare(rest, "CASE"))
        }
        Level::Range { subject, ranges, rest } => {
            let bound = |value: &Option<Value>| value.as_ref().map_or("*".to_owned(), Value::to_string);
            let mut texts = ranges.iter().enumerate().map(|(at, range)| {
                let end =
                    (range.end.is_some() || at + 1 == ranges.len()).then(|| format!(" AND {}", bound(&range.end)));
                let each = range.each.as_ref().map(|each| format!(" EACH {each}"));
                format!("{}{}{}", bound(&range.start), end.unwrap_or_default(), each.unwrap_or_default())
            });
            format!("RANGE_N({} BETWEEN {}{})", show(*subject), texts.join(", "), spare(rest, "RANGE"))
        }
    }
}
