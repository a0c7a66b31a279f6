//! Incremental planning: Teradata runs a subquery, and plans the rest with its value as a literal (manual, p. 69).
//!
//! That pays where the value bounds a partitioning column. No subquery is run here, so the value is the one that
//! statistics give for a MIN or MAX. Failing that, the bound is taken to leave the share of the partitions that it
//! leaves of the rows.

use itertools::Itertools;
use spoolcast_algebra::{Aggregate, Comparison, Dispatched, Id, Op, PlanSpace, Rel, Row, ScalarId, Symbols, Value};

use crate::estimate::QueryContext;

/// The expression of dispatched values by which a term bounds a partitioning column, if the system would plan again
/// for that.
pub(super) fn fed_back_bound(query: QueryContext, term: ScalarId) -> Option<ScalarId> {
    let system = &query.catalog.system;
    let (column, comparison, value) = query.symbols.comparison(term)?;
    if matches!(comparison, Comparison::Eq | Comparison::Ne) || !query.symbols.is_dispatched(value) {
        return None;
    }
    let (source, position) = query.symbols.position(query.symbols.column(query.unconverted(column))?)?;
    let is_worthwhile = system.plans_incrementally() && query.table_rows(source) >= system.incremental_planning_rows;
    let partitioning = query.table(source).partitioning.as_ref()?;
    let mut levels = partitioning.levels.iter().zip(&query.partitions(source)?.levels);
    let is_bounded = levels.any(|(level, summary)| summary.columns == [position] && partitioning.serves_ranges(level));
    (is_worthwhile && is_bounded).then_some(value)
}

/// The values that statistics give for such bounds.
pub(super) fn likely_bounds(space: &PlanSpace, query: QueryContext) -> Vec<(ScalarId, Value)> {
    if space.dispatched.is_empty() {
        return Vec::new();
    }
    let conditions = space.rels.members.iter().filter_map(Rel::condition);
    let terms = conditions.flat_map(|condition| query.symbols.conjuncts(condition));
    let bounds = terms.filter_map(|term| fed_back_bound(query, term)).sorted().dedup().collect_vec();
    if bounds.is_empty() {
        return Vec::new();
    }
    let mut symbols = space.symbols.clone();
    for Dispatched { root, values, .. } in &space.dispatched {
        for &(parameter, column) in values {
            if let Some(value) = likely_value(query, *root, query.symbols.read(column)) {
                symbols.supply(parameter, value);
            }
        }
    }
    let today = query.catalog.system.today;
    bounds.into_iter().filter_map(|bound| Some((bound, symbols.eval_constant(bound, today).ok()?))).collect()
}

/// A statement's symbols with those values in them.
pub(super) fn with_values(symbols: &Symbols, values: &[(ScalarId, Value)]) -> Symbols {
    let mut symbols = symbols.clone();
    for (scalar, value) in values {
        symbols.supply(*scalar, value.clone());
    }
    symbols
}

/// The value of a scalar in a class's one row, if it rests on the MIN or MAX of a whole column.
fn likely_value(query: QueryContext, class: Id, scalar: ScalarId) -> Option<Value> {
    let rel = &query.classes.members(class)[0];
    let binding = rel.bindings().iter().find(|binding| query.symbols.read(binding.column) == scalar);
    match (rel, binding) {
        (Rel::Aggregate { grouping, input }, Some(call)) if grouping.keys.is_empty() => {
            extreme(query, *input, call.scalar)
        }
        (&Rel::Project { input, .. }, Some(computed)) => {
            let mut columns = query.symbols[computed.scalar].columns.iter();
            let (Some(column), None) = (columns.next(), columns.next()) else { return None };
            let value = likely_value(query, input, query.symbols.read(column))?;
            query.symbols.eval(computed.scalar, Row { column: &|_| value.clone(), today: None }).ok()
        }
        (&Rel::Project { input, .. } | &Rel::Keep { input, .. } | &Rel::View { input, .. }, None) => {
            likely_value(query, input, scalar)
        }
        _ => None,
    }
}

fn extreme(query: QueryContext, mut input: Id, call: ScalarId) -> Option<Value> {
    while let Rel::Keep { input: below, .. } | Rel::View { input: below, .. } = query.classes.members(input)[0] {
        input = below;
    }
    let Rel::Scan(_) = query.classes.members(input)[0] else { return None };
    let call = &query.symbols[call];
    let statistic = query.statistic(*call.args.first()?)?;
    match call.op {
        Op::Aggregate { function: Aggregate::Min, .. } => statistic.min.clone(),
        Op::Aggregate { function: Aggregate::Max, .. } => statistic.max.clone(),
        _ => None,
    }
}
