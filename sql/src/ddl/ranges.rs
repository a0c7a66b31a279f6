//! ADD RANGE and DROP RANGE.

use bumpalo::Bump;
use spoolcast_algebra::{Collation, Value};
use spoolcast_catalog::{Catalog, Level, Partitioning, RangeSpec, Table};

use super::partition::{binder_over, check_order, level_text, range_specs};
use crate::ast::RangeChange;
use crate::error::{Result, Span};

pub(super) fn change_ranges(
    catalog: &Catalog,
    table: &Table,
    change: &RangeChange,
    span: Span,
) -> Result<Partitioning> {
    let missing =
        || span.mismatch(format!("level {} of `{}` is not partitioned by RANGE_N", change.level + 1, table.name));
    let mut partitioning = table.partitioning.clone().ok_or_else(missing)?;
    let Some(Level::Range { subject, ranges, rest }) = partitioning.levels.get_mut(change.level) else {
        return Err(missing());
    };
    let ty = partitioning.symbols[*subject].ty;
    let collation = ty.collation(ty);
    let arena = Bump::new();
    let changed = range_specs(&mut binder_over(catalog, &arena, table)?, catalog, change.ranges, ty)?;
    if change.rest.no_match {
        rest.no_match = change.adds;
    }
    if change.rest.unknown {
        rest.unknown = change.adds;
    }
    rest.merged = (rest.merged || change.rest.merged) && rest.no_match && rest.unknown;
    if change.adds {
        ranges.extend(changed);
        let start = |range: &RangeSpec| range.start.clone().unwrap_or(Value::Null);
        ranges.sort_by(|a, b| start(a).compare(&start(b), collation));
    } else {
        for dropped in &changed {
            let parts: Option<Vec<_>> = ranges.iter().map(|range| without(range, dropped, collation)).collect();
            let Some(parts) = parts else {
                return Err(span.unsupported("dropping part of a range that is not of integers or dates"));
            };
            *ranges = parts.concat();
        }
    }
    check_order(ranges, collation, span)?;
    partitioning.text = partitioning_text(&partitioning, table, catalog).into();
    Ok(partitioning)
}

fn partitioning_text(partitioning: &Partitioning, table: &Table, catalog: &Catalog) -> String {
    let mut levels = Vec::new();
    if table.column_partitioned {
        levels.push("COLUMN".to_owned());
    }
    levels.extend(partitioning.levels.iter().map(|level| level_text(level, &partitioning.symbols, &catalog.system)));
    if levels.len() == 1 { levels.remove(0) } else { format!("({})", levels.join(", ")) }
}

/// What is left of a range before and after another; `None` if a new bound is needed, and the type has no next value.
fn without(range: &RangeSpec, dropped: &RangeSpec, collation: Collation) -> Option<Vec<RangeSpec>> {
    // `None` where either bound is open.
    let is_below = |a: &Option<Value>, b: &Option<Value>| Some(a.as_ref()?.compare(b.as_ref()?, collation).is_lt());
    if is_below(&range.end, &dropped.start) == Some(true) || is_below(&dropped.end, &range.start) == Some(true) {
        return Some(vec![range.clone()]);
    }
    let mut parts = Vec::new();
    if let Some(first_dropped) = &dropped.start
        && is_below(&range.start, &dropped.start) != Some(false)
    {
        parts.push(RangeSpec { end: Some(neighbour(first_dropped, -1)?), ..range.clone() });
    }
    if let Some(last_dropped) = &dropped.end
        && is_below(&dropped.end, &range.end) != Some(false)
    {
        parts.push(RangeSpec { start: Some(neighbour(last_dropped, 1)?), ..range.clone() });
    }
    Some(parts)
}

fn neighbour(value: &Value, step: i64) -> Option<Value> {
    match value {
        Value::Integer(integer) => integer.checked_add(step).map(Value::Integer),
        Value::Date(date) => date.checked_add(jiff::Span::new().days(step)).ok().map(Value::Date),
        _ => None,
    }
}
