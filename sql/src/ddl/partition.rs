//! PARTITION BY.

use bumpalo::Bump;
use itertools::Itertools;
use jiff::civil::Date;
use spoolcast_algebra::{Collation, DataType, Symbols, TableId, Value};
use spoolcast_catalog::{Catalog, Level, Partitioning, RangeSpec, Rest, System, Table};

use crate::ast::{self, Expr, Ident, ObjectName};
use crate::bind::{Binder, Listing};
use crate::error::{Result, Span};
use crate::{parse, print};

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
    let mut binder = binder_over(catalog, &arena, table)?;
    let mut bound = Vec::new();
    for level in levels {
        bound.push(match *level {
            ast::Level::Column => continue,
            ast::Level::Expression(ref expr) => Level::Expression(binder.row_value(expr)?),
            ast::Level::Cases { conditions, rest } => Level::Case {
                conditions: conditions.iter().map(|condition| binder.row_condition(condition)).try_collect()?,
                rest,
            },
            ast::Level::Ranges { ref value, ranges, rest } => {
                let subject = binder.row_value(value)?;
                let ty = binder.symbols[subject].ty;
                let ranges = range_specs(&mut binder, catalog, ranges, ty)?;
                check_order(&ranges, ty.collation(ty), value.span)?;
                Level::Range { subject, ranges, rest }
            }
        });
    }
    if bound.is_empty() {
        return Ok(None);
    }
    Ok(Some(Partitioning { text: text.into(), symbols: binder.symbols, levels: bound }))
}

/// A binder in which the table's columns can be named. The table need not be in the catalog.
pub(super) fn binder_over<'a>(catalog: &'a Catalog, arena: &'a Bump, table: &'a Table) -> Result<Binder<'a>> {
    let mut binder = Binder::new(catalog, arena);
    let name = ObjectName { database: None, name: Ident { text: table.name.name.as_str(), span: Span::default() } };
    const NOT_IN_CATALOG: TableId = TableId(u32::MAX);
    binder.scan(NOT_IN_CATALOG, table, &name, None, Listing::InFrom)?;
    Ok(binder)
}

/// The ranges of a RANGE_N over a value of the type `ty`.
pub(super) fn range_specs<'a>(
    binder: &mut Binder<'a>,
    catalog: &Catalog,
    ranges: &[ast::PartitionRange<'a>],
    ty: DataType,
) -> Result<Vec<RangeSpec>> {
    let today = catalog.system.current_date();
    let mut value_of = |expr: Option<Expr<'a>>, ty| expr.map(|expr| range_value(binder, &expr, ty, today)).transpose();
    let mut specs = Vec::new();
    for range in ranges {
        let start = value_of(range.start, ty)?;
        let end = value_of(range.end, ty)?;
        let each = value_of(range.each, DataType::Unknown)?;
        let is_positive = each.as_ref().and_then(Value::position).is_some_and(|step| step > 0.0);
        if let Some(step) = range.each
            && !is_positive
        {
            return Err(step.span.mismatch("EACH takes a number or interval above zero"));
        }
        specs.push(RangeSpec { start, end, each });
    }
    Ok(specs)
}

/// A bound in the type `ty`, or a step as it is. Text is not converted either, which could cut it.
fn range_value<'a>(binder: &mut Binder<'a>, expr: &Expr<'a>, ty: DataType, today: Date) -> Result<Value> {
    let mut scalar = binder.constant(expr)?;
    if ty.text().is_none() {
        scalar = binder.assign(scalar, None, ty, expr.span)?;
    }
    let value = match (binder.symbols.eval_constant(scalar, Some(today)), expr.kind) {
        // A literal with a time zone is bound as opaque.
        (Err(_), ast::ExprKind::Temporal(_, text)) => Value::text(text).cast(ty),
        (value, _) => value,
    };
    match value {
        Ok(Value::Null) => Err(expr.span.mismatch("a range cannot have NULL in it")),
        Ok(value) => Ok(value),
        Err(error) => Err(expr.span.mismatch(error.to_string())),
    }
}

pub(super) fn check_order(ranges: &[RangeSpec], collation: Collation, span: Span) -> Result<()> {
    let bounds = ranges.iter().flat_map(|range| range.start.iter().chain(&range.end));
    match bounds.tuple_windows().find(|(a, b)| a.compare(b, collation).is_gt()) {
        Some((a, b)) => Err(span.mismatch(format!("the ranges of RANGE_N must ascend, but {b} follows {a}"))),
        None if ranges.is_empty() => Err(span.mismatch("RANGE_N needs a range")),
        None => Ok(()),
    }
}

/// One level of a partitioning whose scalars are in `symbols`, as SQL.
pub fn level_text(level: &Level, symbols: &Symbols, system: &System) -> String {
    let show = |scalar| print::scalar(symbols, scalar, system);
    match level {
        Level::Expression(scalar) => show(*scalar),
        Level::Case { conditions, rest } => {
            let conditions = conditions.iter().map(|&condition| show(condition)).join(", ");
            format!("CASE_N({conditions}{})", rest_text(rest, "CASE"))
        }
        Level::Range { subject, ranges, rest } => {
            format!("RANGE_N({} BETWEEN {}{})", show(*subject), ranges_text(ranges), rest_text(rest, "RANGE"))
        }
    }
}

fn ranges_text(ranges: &[RangeSpec]) -> String {
    let bound = |value: &Option<Value>| value.as_ref().map_or("*".to_owned(), Value::to_string);
    let mut texts = Vec::new();
    for (index, range) in ranges.iter().enumerate() {
        let mut text = bound(&range.start);
        // Any other range without an end stops where the next starts.
        if range.end.is_some() || index + 1 == ranges.len() {
            text += &format!(" AND {}", bound(&range.end));
        }
        if let Some(each) = &range.each {
            text += &format!(" EACH {each}");
        }
        texts.push(text);
    }
    texts.join(", ")
}

/// The partitions for the rows that fit no CASE or RANGE.
fn rest_text(rest: &Rest, word: &str) -> String {
    match (rest.no_match, rest.unknown) {
        (true, true) if rest.merged => format!(", NO {word} OR UNKNOWN"),
        (true, true) => format!(", NO {word}, UNKNOWN"),
        (true, false) => format!(", NO {word}"),
        (false, true) => ", UNKNOWN".to_owned(),
        (false, false) => String::new(),
    }
}
