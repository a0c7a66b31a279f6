//! A grouping or rollup of a block of joins, and how one input of those is grouped first.

use std::sync::Arc;

use itertools::Itertools;
use spoolcast_algebra::{Aggregate, Binding, ColumnSet, Id, Op, Rel, Rollup, Scalar, ScalarId, Value};

use crate::context::Context;
use crate::context::block::{Block, Input};
use crate::library::aggregation::flags_and_aggregates;
use crate::library::two_stages::{combining_function, count_columns, has_parts, widened, without_averages};

/// The arms of the CASE that a call aggregates. Any other argument is one arm, and COUNT(*) has none.
pub fn arms(cx: &Context, call: ScalarId) -> Vec<(Option<ScalarId>, ScalarId)> {
    match cx.symbols[call].args.first() {
        Some(&case) if cx.symbols[case].op == Op::Case => cx.symbols[case].case_arms().collect(),
        argument => argument.into_iter().map(|&result| (None, result)).collect(),
    }
}

pub fn is_constant(cx: &Context, scalar: ScalarId) -> bool {
    cx.symbols[scalar].columns.is_empty()
}

pub fn is_null(cx: &Context, scalar: ScalarId) -> bool {
    cx.symbols.value(scalar).is_some_and(Value::is_null)
}

/// A grouping or rollup of a block of joins.
#[derive(Clone)]
pub struct GroupedJoins {
    pub operator: Id,
    pub block: Block,
    /// The keys that are computed after the joins.
    pub computed: Vec<Binding>,
    /// With a sum and a count for each of the `averages`, and without those of GROUPING.
    pub calls: Vec<Binding>,
    pub averages: Vec<Binding>,
}

impl GroupedJoins {
    pub fn of(cx: &mut Context, operator: Id) -> Option<Self> {
        let calls = match &cx[operator] {
            Rel::Rollup { rollup, .. } => flags_and_aggregates(cx, rollup).1,
            Rel::Aggregate { grouping, .. } if !grouping.is_partial => grouping.calls.clone(),
            _ => return None,
        };
        let (computed, joins) = match cx[cx[operator].inputs()[0]] {
            Rel::Project { ref bindings, input } => (bindings.to_vec(), input),
            _ => (Vec::new(), cx[operator].inputs()[0]),
        };
        let block = Block::of(cx, joins);
        let can_split = |call: &Binding| has_parts(cx, call) && cx.can_inline(call.scalar, &computed);
        if block.inputs.len() < 2 || !calls.iter().all(can_split) || !computed.iter().all(|key| cx.is_pure(key.scalar))
        {
            return None;
        }
        let calls =
            calls.iter().map(|call| Binding { scalar: cx.inline(call.scalar, &computed), ..*call }).collect_vec();
        // An early grouping takes in rows that the joins drop.
        if !calls.iter().all(|call| cx.symbols.can_only_overflow(call.scalar)) {
            return None;
        }
        let (calls, averages) = without_averages(cx, &calls)?;
        let keys = keys_of(cx, operator);
        let computed = computed.into_iter().filter(|binding| keys.contains(binding.column)).collect();
        Some(Self { operator, block, computed, calls, averages })
    }

    /// The positions of the inner inputs that have all that is aggregated, and are not grouped yet.
    pub fn measured_inputs(&self, cx: &Context) -> Vec<usize> {
        let results = self.calls.iter().flat_map(|call| arms(cx, call.scalar)).map(|(_, result)| result).collect_vec();
        let is_grouped = |rows| matches!(cx[rows], Rel::Aggregate { .. });
        if self.block.inputs.iter().any(|input| {
            is_grouped(input.rows)
                && cx[input.rows].bindings().iter().any(|it| cx.reads_introduced(cx.symbols.read(it.column)))
        }) {
            return Vec::new();
        }
        let has_results = |input: &Input| results.iter().all(|&result| cx.reads_only(result, input.rows));
        self.block
            .inputs
            .iter()
            .positions(|input| input.is_inner() && !is_grouped(input.rows) && has_results(input))
            .collect()
    }

    /// What is evaluated after an early grouping of `early`, but for the aggregates.
    pub fn scalars_above(&self, cx: &Context, early: Id) -> Vec<ScalarId> {
        let divided = self.calls.iter().filter(|call| !cx.reads_only(call.scalar, early));
        let mut scalars =
            divided.flat_map(|call| arms(cx, call.scalar)).filter_map(|(condition, _)| condition).collect_vec();
        scalars.extend(self.computed.iter().map(|key| key.scalar));
        scalars.extend(self.block.inputs.iter().map(|input| input.on));
        scalars.extend(&self.block.terms);
        scalars
    }

    pub fn columns_above(&self, cx: &Context, early: Id) -> ColumnSet {
        let scalars = self.scalars_above(cx, early);
        scalars.iter().fold(keys_of(cx, self.operator), |all, &scalar| &all | &cx.symbols[scalar].columns)
    }

    /// With the inner inputs that are joined to nothing but the one at `position`, and are not read after that, as a
    /// part of it. `None` if there are none.
    pub fn with_filters_joined(mut self, cx: &mut Context, mut position: usize) -> Option<(Self, usize)> {
        let count = self.block.inputs.len();
        for at in (0..count).rev() {
            let (early, filter) = (self.block.inputs[position].rows, self.block.inputs[at]);
            let both = cx.columns(early) | cx.columns(filter.rows);
            let mut joined = self.clone();
            let joins =
                |term: &mut ScalarId| cx.reads(*term, filter.rows) && cx.symbols[*term].columns.is_subset(&both);
            let on = joined.block.terms.extract_if(.., joins).collect_vec();
            let is_read = joined.columns_above(cx, early).intersects(cx.columns(filter.rows));
            if at == position || !filter.is_inner() || on.is_empty() || is_read {
                continue;
            }
            joined.block.inputs[position.min(at)].rows = cx.join(filter.kind, early, filter.rows, on);
            joined.block.inputs.remove(position.max(at));
            position = position.min(at);
            self = joined;
        }
        (self.block.inputs.len() < count).then_some((self, position))
    }

    /// The statement's operator over an early grouping of the input at `position`.
    pub fn grouping_early(mut self, cx: &mut Context, position: usize) -> Option<Id> {
        let early = self.block.inputs[position].rows;
        let keys = &self.columns_above(cx, early) & cx.columns(early);
        if keys.is_empty() || cx.is_unique(early, &keys) {
            return None;
        }
        let respects_equality = self.scalars_above(cx, early).iter().all(|&scalar| cx.respects_equality(scalar, &keys));
        cx.guard("equal keys join alike", respects_equality)?;
        let mut parts = Vec::new();
        let mut totals = Vec::new();
        let mut finished = Vec::new();
        let counts = count_columns(cx, &self.calls);
        for call in &self.calls {
            let function = combining_function(cx, call.scalar)?;
            let part = part_of(cx, call, early, &mut parts)?;
            let total = cx.call(function, &[part], cx.symbols[part].ty);
            let total =
                totals.push_mut(Binding { column: cx.symbols.add_computed(Default::default(), total), scalar: total });
            let mut scalar = cx.symbols.read(total.column);
            // The sum of no counts is NULL.
            if counts.contains(call.column) && !has_a_count(cx, self.operator, part) {
                scalar = cx.zero_if_null(total.column, cx.symbols[scalar].ty);
            }
            finished.push(Binding { scalar: cx.retyped(scalar, cx.symbols[call.column].ty), ..*call });
        }
        let groups = cx.aggregate(early, keys, parts);
        cx.worthwhile(|cx| cx.rows(groups) <= LARGEST_SHARE_LEFT * cx.rows(early))?;
        self.block.inputs[position].rows = groups;
        let joined = self.block.finish(cx);
        let input = cx.project(joined, self.computed);
        let last = match cx[self.operator].clone() {
            Rel::Rollup { rollup, .. } => {
                totals.extend(flags_and_aggregates(cx, &rollup).0);
                cx.add(Rel::Rollup { rollup: Arc::new(Rollup { calls: totals, ..Rollup::clone(&rollup) }), input })
            }
            _ => cx.aggregate(input, keys_of(cx, self.operator), totals),
        };
        let last = cx.project(last, finished);
        Some(cx.project(last, self.averages))
    }
}

/// An early grouping that keeps more of its rows cannot repay its step (assumed).
pub const LARGEST_SHARE_LEFT: f64 = 0.5;

/// The columns of its input that a grouping or rollup groups by.
pub fn keys_of(cx: &Context, operator: Id) -> ColumnSet {
    cx[operator].reads(&cx.symbols, Some(&ColumnSet::new()))
}

/// Whether each of the operator's groups is sure to have a value of `part`, which is made of early counts.
fn has_a_count(cx: &Context, operator: Id, part: ScalarId) -> bool {
    matches!(&cx[operator], Rel::Aggregate { grouping, .. } if !grouping.keys.is_empty())
        && cx.symbols.column(part).is_some()
}

/// What a joined row gives to a call, in terms of the early grouping's `parts`, to which this adds.
fn part_of(cx: &mut Context, call: &Binding, early: Id, parts: &mut Vec<Binding>) -> Option<ScalarId> {
    let mut partial = |cx: &mut Context, scalar| {
        let scalar = widened(cx, scalar);
        let known = parts.iter().find(|part| part.scalar == scalar).copied();
        let part = known.unwrap_or_else(|| *parts.push_mut(cx.bind_once(scalar, call.column)));
        cx.symbols.read(part.column)
    };
    if cx.reads_only(call.scalar, early) {
        return Some(partial(cx, call.scalar));
    }
    let whole = widened(cx, call.scalar);
    let Scalar { op, ty, .. } = cx.symbols[whole].clone();
    let argument_type = cx.symbols[cx.symbols[call.scalar].args[0]].ty;
    let is_sum = matches!(op, Op::Aggregate { function: Aggregate::Sum, .. });
    let mut args = Vec::new();
    for (condition, result) in arms(cx, call.scalar) {
        // No CASE shields it any more.
        if !cx.symbols.is_safe_to_copy(result) {
            return None;
        }
        args.extend(condition);
        let is_zero = cx.symbols.value(result).and_then(Value::position) == Some(0.0);
        if is_null(cx, result) || (is_sum && is_zero) {
            args.push(cx.retyped(result, ty));
        } else {
            let result = cx.retyped(result, argument_type);
            let of_arm = cx.symbols.with_args(call.scalar, &[result]);
            args.push(partial(cx, of_arm));
        }
    }
    Some(cx.symbols.add(Op::Case, &args, ty))
}
