//! Views, projections and the columns that nobody reads.

use std::sync::Arc;

use spoolcast_algebra::{Binding, ColumnId, Id, JoinKind, Reader, Rel, Rollup, ScalarId, Union, Window};

use crate::{Context, On, Rewrite, Rule};

pub const RULES: &[Rule] = &[
    Rule::new("fold-view", "Puts a view's body in its place.", On::VIEW, Rewrite::Normalize(fold_view))
        .teradata()
        .shapes(&["SELECT $out(a b) FROM v1 a $join $rel b ON $on(a b)"]),
    Rule::new(
        "prune-columns",
        "Stops computing the columns that nobody reads.",
        On::any(&[On::PROJECT, On::KEEP, On::AGGREGATE, On::ROLLUP, On::WINDOW, On::UNION, On::SHARED]),
        Rewrite::Normalize(prune_columns),
    )
    .teradata()
    .shapes(&["SELECT {a.i|a.j|COUNT(*)|1} FROM ($rows) a"]),
    Rule::new(
        "merge-projections",
        "Computes the columns of a derived table and of its reader at once.",
        On::PROJECT,
        Rewrite::Normalize(merge_projections),
    )
    .teradata()
    .shapes(&["SELECT $int(a), a.i + a.j, $text(a) FROM ($projected) a"]),
    Rule::new(
        "pull-projection-above-join",
        "Folds a derived table into the joins around it, by computing its columns after them.",
        On::JOIN,
        Rewrite::Normalize(pull_projection_above_join),
    )
    .teradata()
    .shapes(&[
        "SELECT a.i, b.i, b.j FROM {($projected)|$table} a $join ($projected) b ON $on(a b)",
        "SELECT a.i FROM ($projected) a WHERE a.i {|NOT }IN (SELECT $int(b) FROM $table b)",
    ]),
];

/// The operators that inlining one column may repeat. Columns that each use the last one twice would otherwise grow a
/// scalar, and its SQL, exponentially.
const MOST_REPEATED: u32 = 60;

/// Whether `scalar` may have the columns of `bindings` replaced by what they compute.
pub fn can_inline(cx: &Context, scalar: ScalarId, bindings: &[Binding]) -> bool {
    let mut used = bindings.iter().filter(|binding| cx.symbols[scalar].columns.contains(binding.column));
    used.all(|binding| {
        let added = cx.symbols[binding.scalar].size - 1;
        let repeats = || uses(cx, scalar, binding.column) - 1;
        cx.is_pure(binding.scalar)
            && (added == 0 || cx.is_within_limit(added.saturating_mul(repeats()) <= MOST_REPEATED))
    })
}

/// How often a scalar reads a column.
#[recursive::recursive]
fn uses(cx: &Context, scalar: ScalarId, column: ColumnId) -> u32 {
    match &cx.symbols[scalar] {
        node if !node.columns.contains(column) => 0,
        node if node.args.is_empty() => 1,
        node => node.args.iter().map(|&arg| uses(cx, arg, column)).sum(),
    }
}

fn fold_view(cx: &mut Context, id: Id) -> Option<Id> {
    cx[id].inputs().first().copied()
}

fn prune_columns(cx: &mut Context, id: Id) -> Option<Id> {
    let is_needed = |column: ColumnId| cx.needed.contains(column);
    match &cx[id] {
        Rel::Keep { input, .. } => return Some(*input),
        Rel::Shared(reader) if !reader.columns.iter().all(|&(own, _)| is_needed(own)) => {
            let columns = reader.columns.iter().copied().filter(|&(own, _)| is_needed(own)).collect();
            return Some(cx.add(Rel::Shared(Arc::new(Reader { columns, ..(**reader).clone() }))));
        }
        Rel::UnionAll { union, inputs } if !union.outputs.iter().all(|&output| is_needed(output)) => {
            let kept = |columns: &Vec<ColumnId>| {
                columns
                    .iter()
                    .zip(&union.outputs)
                    .filter(|(_, output)| is_needed(**output))
                    .map(|(&column, _)| column)
                    .collect()
            };
            let union =
                Arc::new(Union { outputs: kept(&union.outputs), branches: union.branches.iter().map(kept).collect() });
            return Some(cx.add(Rel::UnionAll { union, inputs: inputs.clone() }));
        }
        rel if rel.bindings().iter().all(|binding| is_needed(binding.column)) => return None,
        _ => {}
    }
    let calls: Vec<Binding> = cx[id].bindings().iter().copied().filter(|binding| is_needed(binding.column)).collect();
    Some(match cx[id].clone() {
        Rel::Aggregate { grouping, .. } if grouping.keys.is_empty() && calls.is_empty() => cx.add(Rel::Unit),
        Rel::Aggregate { grouping, input } => cx.aggregate(input, grouping.keys.clone(), calls),
        Rel::Rollup { rollup, input } => {
            cx.add(Rel::Rollup { rollup: Arc::new(Rollup { calls, ..(*rollup).clone() }), input })
        }
        Rel::Window { window, input } if !calls.is_empty() => {
            cx.add(Rel::Window { window: Arc::new(Window { calls, ..(*window).clone() }), input })
        }
        rel => cx.project(rel.inputs()[0], calls),
    })
}

fn merge_projections(cx: &mut Context, id: Id) -> Option<Id> {
    let Rel::Project { bindings: inner, input } = &cx[cx[id].inputs()[0]] else { return None };
    if !cx[id].bindings().iter().all(|binding| can_inline(cx, binding.scalar, inner)) {
        return None;
    }
    let (inner, input) = (inner.clone(), *input);
    let outer = cx[id].clone().map_scalars(|scalar| cx.inline(scalar, &inner));
    Some(cx.project(input, inner.iter().chain(outer.bindings()).copied()))
}

fn pull_projection_above_join(cx: &mut Context, id: Id) -> Option<Id> {
    let (kind, on, left, right) = cx.as_join(id)?;
    [left, right].into_iter().find_map(|side| {
        let Rel::Project { bindings, input } = &cx[side] else { return None };
        let (bindings, input) = (bindings.clone(), *input);
        let is_pure = bindings.iter().all(|binding| cx.is_pure(binding.scalar));
        if !is_pure || cx[input] == Rel::Unit || !can_inline(cx, on, &bindings) || cx.is_dependent(left, right) {
            return None;
        }
        // A constant of the padded side is NULL in an unmatched row, but not if it is computed after the join.
        cx.guard("the side is not padded", kind != JoinKind::Full && (side == left || !kind.pads_right()))?;
        let on = cx.inline(on, &bindings);
        let join = if side == left { cx.join(kind, input, right, [on]) } else { cx.join(kind, left, input, [on]) };
        Some(if side == left || kind.returns_right() { cx.project(join, bindings.iter().copied()) } else { join })
    })
}
