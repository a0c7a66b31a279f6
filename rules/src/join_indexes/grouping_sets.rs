//! ROLLUP, CUBE and GROUPING SETS over an aggregate index. Every set can be made of the groups by all the keys, and the
//! index may give those.

use std::sync::Arc;

use spoolcast_algebra::{Id, Rel, Rollup};

use crate::context::Context;
use crate::library::aggregation::flags_and_aggregates;
use crate::library::two_stages::{
    combined, combining_function, count_columns, has_parts, without_averages, zero_counts,
};

/// The rows of a rollup, over what `stand_in` gives for its finest groups.
pub(crate) fn over_finest_groups(
    cx: &mut Context,
    rollup: &Rollup,
    input: Id,
    stand_in: impl FnOnce(&mut Context, Id) -> Option<Id>,
) -> Option<Id> {
    let (mut last_calls, calls) = flags_and_aggregates(cx, rollup);
    if !calls.iter().all(|call| has_parts(cx, call)) {
        return None;
    }
    let (calls, averages) = without_averages(cx, &calls)?;
    let mut early_calls = Vec::new();
    for call in &calls {
        let function = combining_function(cx, call.scalar)?;
        let part = early_calls.push_mut(cx.bind(call.scalar)).column;
        last_calls.push(combined(cx, call, function, cx.symbols.read(part)));
    }
    let finest = cx.aggregate(input, rollup.keys.iter().map(|&(_, key)| key).collect(), early_calls);
    let input = stand_in(cx, finest)?;

    let counts = count_columns(cx, &calls);
    let zeroed = zero_counts(cx, &mut last_calls, &counts);
    let totals = cx.add(Rel::Rollup { rollup: Arc::new(Rollup { calls: last_calls, ..rollup.clone() }), input });
    let totals = cx.project(totals, zeroed);
    Some(cx.project(totals, averages))
}
