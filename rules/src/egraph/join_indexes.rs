//! Adding to each class the join indexes that can give its rows.

use spoolcast_algebra::{Action, Id, PlanSpace, Rel, SourceId};

use crate::context::Context;
use crate::egraph::analysis::PlanGraph;
use crate::egraph::insert::{Inserter, Orders};
use crate::join_indexes::block::Block;
use crate::join_indexes::definition::IndexDefinition;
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
        let is_projection = matches!(cx[operator], Rel::Project { .. });
        if matches!(cx[operator], Rel::Keep { .. } | Rel::View { .. }) {
            continue;
        }
        let Some(block) = Block::of(cx, operator, &is_indexed) else { continue };
        // The class below a projection does as well, unless the index holds what the projection computes.
        for index in indexes.iter().filter(|index| !is_projection || index.holds_expressions()) {
            let cx = &mut egraph.analysis.rewriter.cx;
            let columns = &space.rels[class].facts.columns;
            let Some(rows) = rows_from(cx, index, &block, &space.rels[class].needed) else { continue };
            let unread = columns - cx.columns(rows);
            let rows = cx.pad(rows, &unread);

            let mut inserter = Inserter { egraph, orders: Orders::AsWritten };
            let wide = inserter.insert(rows);
            let alternative = inserter.add(Rel::Keep { columns: columns.clone().into(), input: wide });
            egraph.union_trusted(node, alternative, REASON);
        }
    }
}
