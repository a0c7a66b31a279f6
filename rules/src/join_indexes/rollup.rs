//! A query's groups from those of a join index, which are the same or finer.

use spoolcast_algebra::{Aggregate, Arithmetic, Binding, ColumnSet, DataType, Id, Op, ScalarId};

use super::block::Block;
use super::held::Held;
use crate::context::Context;

/// `rows` are those of the index that pass the block's conditions.
pub(super) fn roll_up(cx: &mut Context, block: &Block, held: &Held, rows: Id, needed: &ColumnSet) -> Option<Id> {
    let key_columns = block.keys.as_ref()?;
    // An index without keys has its one row even if no rows went into it.
    let has_keys = held.keys.as_ref().is_none_or(|keys| !keys.is_empty());
    if !has_keys && !key_columns.is_empty() {
        return None;
    }
    let mut keys = Vec::new();
    for column in key_columns.iter() {
        keys.push(Binding { column, scalar: held.express_for_group(cx, block.value(cx, column))? });
    }
    let kept_keys: ColumnSet = keys.iter().filter_map(|key| cx.symbols.column(key.scalar)).collect();
    let rows = cx.project(rows, keys);

    let finish = |cx: &mut Context, is_regrouped| {
        let mut rollup = Rollup { held, has_keys, is_regrouped, calls: Vec::new() };
        let mut results = Vec::new();
        for column in (needed - key_columns).iter() {
            results.push(Binding { column, scalar: rollup.result(cx, block.value(cx, column))? });
        }
        let groups = if is_regrouped { cx.aggregate(rows, key_columns.clone(), rollup.calls) } else { rows };
        Some(cx.project(groups, results))
    };
    let has_same_groups = has_keys && held.keys.as_ref().is_some_and(|keys| keys.is_subset(&kept_keys));
    if has_same_groups && let Some(as_stored) = finish(cx, false) {
        return Some(as_stored);
    }
    finish(cx, true)
}

struct Rollup<'h> {
    held: &'h Held,
    has_keys: bool,
    /// Whether several rows of the index may make one group.
    is_regrouped: bool,
    /// What is computed of those.
    calls: Vec<Binding>,
}

impl Rollup<'_> {
    /// What one of the query's calls gives for a group.
    fn result(&mut self, cx: &mut Context, call: ScalarId) -> Option<ScalarId> {
        let Op::Aggregate { function, distinct } = cx.symbols[call].op else { return None };
        let argument = cx.symbols[call].args.first().copied();
        let ty = cx.symbols[call].ty;
        if cx.ignores_duplicates(call)
            && self.has_keys
            && self.is_regrouped
            && let Some(of_keys) = self.held.express_for_group(cx, argument?)
        {
            let call = cx.symbols.with_args(call, &[of_keys]);
            return Some(self.call(cx, call));
        }
        let result = match function {
            Aggregate::Min | Aggregate::Max => self.total(cx, function, argument, ty)?,
            _ if distinct => return None,
            Aggregate::Sum => self.total(cx, function, argument, ty)?,
            // The sum of no counts is NULL, but the count of no rows is 0.
            Aggregate::Count => {
                let counts = self.total(cx, function, argument, ty)?;
                let args = [cx.retyped(counts, ty), cx.integer(0)];
                cx.symbols.add(Op::Coalesce, &args, ty)
            }
            Aggregate::Avg if ty == DataType::Float && cx.symbols[argument?].ty.is_numeric() => {
                let args =
                    [self.total(cx, Aggregate::Sum, argument, ty)?, self.total(cx, Aggregate::Count, argument, ty)?];
                cx.symbols.add(Op::Arithmetic(Arithmetic::Divide), &args, ty)
            }
            _ => return None,
        };
        Some(cx.retyped(result, ty))
    }

    /// A group's sum, count or extreme from those that the index holds, as a `ty` or a FLOAT.
    fn total(
        &mut self,
        cx: &mut Context,
        function: Aggregate,
        argument: Option<ScalarId>,
        ty: DataType,
    ) -> Option<ScalarId> {
        let wanted = self.essence(cx, function, argument);
        let &(_, column) = self.held.totals.iter().find(|&&(total, _)| {
            let is_additive = matches!(function, Aggregate::Sum | Aggregate::Count);
            let call = &cx.symbols[if is_additive { unwidened(cx, total) } else { total }];
            call.op == Op::Aggregate { function, distinct: false }
                && self.essence(cx, function, call.args.first().copied()) == wanted
        })?;
        let ty = if cx.symbols[column].ty == DataType::Float { DataType::Float } else { ty };
        let stored = cx.retyped(cx.symbols.read(column), ty);
        if !self.is_regrouped {
            return Some(stored);
        }
        let function = if function == Aggregate::Count { Aggregate::Sum } else { function };
        let call = cx.symbols.add(Op::Aggregate { function, distinct: false }, &[stored], ty);
        Some(self.call(cx, call))
    }

    /// As much of a call's argument as bears on its result.
    fn essence(&self, cx: &Context, function: Aggregate, argument: Option<ScalarId>) -> Option<ScalarId> {
        match function {
            Aggregate::Sum => Some(unwidened(cx, argument?)),
            Aggregate::Count => argument.filter(|&it| !cx.symbols.is_never_null(it, &self.held.premises.not_null)),
            _ => argument,
        }
    }

    /// The scalar that reads a call's result.
    fn call(&mut self, cx: &mut Context, call: ScalarId) -> ScalarId {
        let known = self.calls.iter().find(|known| known.scalar == call).copied();
        let binding = known.unwrap_or_else(|| *self.calls.push_mut(cx.bind(call)));
        cx.symbols.read(binding.column)
    }
}

/// A number without its conversion to a wider type. Teradata keeps an index's sums and counts as FLOATs, and answers
/// exact queries from them.
fn unwidened(cx: &Context, scalar: ScalarId) -> ScalarId {
    let outer = &cx.symbols[scalar];
    let (Op::Cast { .. }, &[inner]) = (&outer.op, &outer.args[..]) else { return scalar };
    let from = cx.symbols[inner].ty;
    let is_widened = from.is_numeric() && outer.ty.is_numeric() && (outer.ty == DataType::Float || from.fits(outer.ty));
    if is_widened { inner } else { scalar }
}
