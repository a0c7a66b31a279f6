//! Taking out of a plan what would only clutter its SQL.

use std::sync::Arc;

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, Query, Rel, ScalarId, Symbols};

/// The query without the IS NOT NULL tests that a later condition makes anyway, as Teradata derives them again, and
/// without the bounds on a view that others have narrowed.
pub fn tidy(mut query: Query) -> Query {
    for rel in &mut query.rels.0 {
        if let Rel::View { view, .. } = rel {
            Arc::make_mut(view).pushed = without_wider_bounds(&mut query.symbols, view.pushed);
        }
    }
    for root in query.roots().collect::<Vec<_>>() {
        drop_null_tests(&mut query, root, ColumnSet::new());
    }
    query
}

/// Rules merge the ranges within a view's body, and not in the record of what was pushed there.
fn without_wider_bounds(symbols: &mut Symbols, condition: ScalarId) -> ScalarId {
    let mut terms = symbols.conjuncts(condition);
    for at in (0..terms.len()).rev() {
        // The order of texts is the session's.
        let bound = symbols.ranges(terms[at]).filter(|&(subject, _)| symbols[subject].ty.text().is_none());
        let Some((subject, own)) = bound else { continue };
        let mut others = terms.iter().filter(|&&other| other != terms[at]).filter_map(|&other| symbols.ranges(other));
        if others.any(|(tested, narrower)| tested == subject && narrower.intersection([own]) == *narrower) {
            terms.remove(at);
        }
    }
    symbols.and(terms)
}

/// Rows of `id` with a NULL in any of `rejected` are dropped further up.
#[recursive]
fn drop_null_tests(query: &mut Query, id: Id, mut rejected: ColumnSet) {
    let symbols = &mut query.symbols;
    let mut without_tests = |condition: ScalarId, rejected: &ColumnSet| {
        let tested = |term| symbols.column(symbols.tested_for_not_null(term)?);
        let mut terms = symbols.conjuncts(condition);
        terms.retain(|term| !tested(*term).is_some_and(|column| rejected.contains(column)));
        symbols.and(terms)
    };
    match &mut query.rels.0[usize::from(id)] {
        Rel::Filter { condition, .. } => *condition = without_tests(*condition, &rejected),
        Rel::View { view, .. } => {
            let pushed = without_tests(view.pushed, &rejected);
            Arc::make_mut(view).pushed = pushed;
            return;
        }
        Rel::Aggregate { grouping, .. } => rejected = &rejected & &grouping.keys,
        Rel::Project { bindings, .. } => {
            let renamed = bindings.iter().filter(|binding| rejected.contains(binding.column));
            rejected |= &renamed.filter_map(|binding| symbols.column(binding.scalar)).collect();
        }
        Rel::Keep { .. } | Rel::Join { .. } => {}
        _ => rejected = ColumnSet::new(),
    }
    let rel = query.rels[id].clone();
    let mut rejected_here = ColumnSet::new();
    if let Some(condition) = rel.condition() {
        query.symbols.add_rejected(condition, &mut rejected_here);
    }
    for (at, &input) in rel.inputs().iter().enumerate() {
        let below = match (&rel, at) {
            // A join's condition drops no row of a preserved side, and dropping one of its other side can add a row.
            (Rel::Join { kind: JoinKind::Full, .. }, _) => ColumnSet::new(),
            (Rel::Join { kind: JoinKind::Left | JoinKind::Anti | JoinKind::Single, .. }, 0) => rejected.clone(),
            (Rel::Join { kind: JoinKind::Left | JoinKind::Anti | JoinKind::Single, .. }, _) => rejected_here.clone(),
            _ => &rejected | &rejected_here,
        };
        drop_null_tests(query, input, below);
    }
}
