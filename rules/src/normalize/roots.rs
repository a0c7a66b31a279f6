//! Normalizing a whole statement: its own relation, then each shared definition for what its readers ask of it.

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Dispatched, Id, Query, Rel, ScalarId, Scalars};

use crate::context::Context;
use crate::context::copy::Renaming;
use crate::normalize::Rewriter;
use crate::rule::rewrite::Stage;

/// What its readers ask of a definition, in terms of its own columns.
#[derive(Clone, Default)]
struct Demand {
    columns: ColumnSet,
    /// One for each reader.
    conditions: Scalars,
}

impl Rewriter<'_> {
    /// Normalizes each root of a statement whose operators this rewriter holds, readers before what they read.
    pub fn rewrite_roots(&mut self, statement: &mut Query) {
        let mut demands = vec![Demand::default(); statement.definitions.len()];
        statement.root = self.rewrite_root(statement.root, &statement.action.reads(), &mut demands);
        for upkeep in &mut statement.upkeep {
            upkeep.root = self.rewrite_root(upkeep.root, &upkeep.reads(), &mut demands);
        }
        self.rewrite_dispatched(&mut statement.dispatched, statement.definitions.len(), &mut demands);
        for (at, definition) in statement.definitions.iter_mut().enumerate().rev() {
            self.in_view = self.cx.keeps_views && definition.is_view;
            let Demand { mut columns, conditions } = std::mem::take(&mut demands[at]);
            if let Some(step) = &mut definition.recursion {
                // Each round reads the one before, so no column or row may go.
                columns = definition.columns.iter().map(|&(_, column)| column).collect();
                let step_columns = step.columns.iter().copied().collect();
                // A subquery within the step may read the round before, so it cannot run ahead of the loop.
                let dispatched = self.cx.dispatched.take();
                step.root = self.rewrite_root(step.root, &step_columns, &mut demands);
                self.cx.dispatched = dispatched;
            } else {
                self.cx.readers = conditions;
                if let Some(narrowed) = self.apply_first(Stage::Definition, definition.root, &columns) {
                    definition.root = narrowed;
                }
            }
            definition.root = self.rewrite_root(definition.root, &columns, &mut demands);
            self.rewrite_dispatched(&mut statement.dispatched, at, &mut demands);
        }
        self.in_view = false;
        // Each was found after those that use its values. No more can be added once the roots are in the e-graph.
        statement.dispatched.reverse();
        self.cx.dispatched = None;
    }

    fn rewrite_root(&mut self, root: Id, needed: &ColumnSet, demands: &mut [Demand]) -> Id {
        let root = self.rewrite(root, needed);
        if !demands.is_empty() {
            add_demands(&mut self.cx, root, ScalarId::TRUE, demands);
        }
        root
    }

    /// Normalizes the subqueries that rules have set apart since those in `done`, and any that this sets apart.
    fn rewrite_dispatched(&mut self, done: &mut Vec<Dispatched>, definitions_before: usize, demands: &mut [Demand]) {
        while let Some(subquery) = self.cx.dispatched.as_ref().and_then(|all| all.get(done.len())).cloned() {
            let root = self.rewrite_root(subquery.root, &subquery.columns(), demands);
            done.push(Dispatched { root, definitions_before, ..subquery });
        }
    }
}

/// Adds what the readers under `id` ask. `filter` is the condition just above it.
#[recursive]
fn add_demands(cx: &mut Context, id: Id, filter: ScalarId, demands: &mut [Demand]) {
    if let Rel::Shared(reader) = cx[id].clone() {
        let renaming: Renaming = reader.columns.iter().copied().collect();
        let (terms, _) = cx.split(filter, |cx, term| cx.symbols.is_safe_to_copy(term) && cx.reads_only(term, id));
        let condition = cx.symbols.and(terms);
        let demand = &mut demands[reader.definition.0 as usize];
        demand.columns.extend(reader.columns.iter().map(|&(_, read)| read));
        demand.conditions.push(renaming.scalar(&mut cx.symbols, condition));
    }
    let filter = cx.as_filter(id).map_or(ScalarId::TRUE, |(condition, _)| condition);
    for at in 0..cx[id].inputs().len() {
        add_demands(cx, cx[id].inputs()[at], filter, demands);
    }
}
