//! Adding to each class the join indexes that can give its rows.

use spoolcast_algebra::{Action, ColumnSet, Id, PlanSpace, Rel, SourceId};

use crate::context::Context;
use crate::egraph::analysis::PlanGraph;
use crate::egraph::insert::{Inserter, Orders};
use crate::join_indexes::block::Block;
use crate::join_indexes::definition::IndexDefinition;
use crate::join_indexes::grouping_sets::over_finest_groups;
use crate::join_indexes::rows_from;

/// What an explanation calls the step from a class to its index.
const REASON: &str = "read-join-index";

/// An index seldom has all the columns of a class, so this goes by a frozen `space`, which knows those that are read.
/// `nodes` are that space's members. Each alternative has tables of its own, and so makes no other column needed.
pub(super) fn add_join_indexes(egraph: &mut PlanGraph, space: &PlanSpace, nodes: &[Id], indexes: &[IndexDefinition]) {
    if matches!(space.action, Action::CollectStatistics { .. }) {
        return;
    }
    let target = space.action.changed_source();
    let is_indexed =
        |cx: &Context, source: SourceId| Some(source) != target && !cx.table(source).join_indexes.is_empty();
    // A condition is better applied to an index by the class that has it, which may find an access path for it.
    let mut is_filtered = vec![false; space.rels.classes.len()];
    for member in &space.rels.members {
        if let Rel::Filter { input, .. } = *member {
            is_filtered[usize::from(input)] = matches!(space.rels.members(input), [Rel::Scan(_)]);
        }
    }
    for class in space.rels.ids().filter(|&class| !is_filtered[usize::from(class)]) {
        let node = nodes[space.rels[class].members.start];
        let operator = egraph.analysis.members[node].operator;
        let cx = &mut egraph.analysis.rewriter.cx;
        let columns = &space.rels[class].facts.columns;
        for rows in stand_ins(cx, operator, &space.rels[class].needed, indexes, &is_indexed) {
            let cx = &mut egraph.analysis.rewriter.cx;
            let unread = columns - cx.columns(rows);
            let rows = cx.pad(rows, &unread);
            let mut inserter = Inserter { egraph, orders: Orders::AsWritten };
            let wide = inserter.insert(rows);
            let alternative = inserter.add(Rel::Keep { columns: columns.clone().into(), input: wide });
            egraph.union_trusted(node, alternative, REASON);
        }
    }
}

/// An operator for each index that can give the `needed` columns of the one at `id`.
fn stand_ins(
    cx: &mut Context,
    id: Id,
    needed: &ColumnSet,
    indexes: &[IndexDefinition],
    is_indexed: &dyn Fn(&Context, SourceId) -> bool,
) -> Vec<Id> {
    match cx[id].clone() {
        Rel::Keep { .. } | Rel::View { .. } => Vec::new(),
        Rel::Rollup { rollup, input } => {
            let from = |index| {
                over_finest_groups(cx, &rollup, input, |cx, groups| {
                    let block = Block::of(cx, groups, is_indexed)?;
                    rows_from(cx, index, &block, &cx.columns(groups).clone())
                })
            };
            indexes.iter().filter_map(from).collect()
        }
        rel => {
            let Some(block) = Block::of(cx, id, is_indexed) else { return Vec::new() };
            // The class below a projection does as well, unless the index holds what the projection computes.
            let of_use =
                indexes.iter().filter(|index| !matches!(rel, Rel::Project { .. }) || index.holds_expressions());
            of_use.filter_map(|index| rows_from(cx, index, &block, needed)).collect()
        }
    }
}
