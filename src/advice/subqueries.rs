//! NOT IN on columns that can be NULL.

use itertools::Itertools;
use spoolcast_algebra::{Aggregate, ColumnSet, Facts, Id, JoinKind, Name, Op, Rel, ScalarId, Symbols};

use super::case::Case;
use super::edit;
use super::finding::{Code, Fault};

pub(super) fn nullable_not_in(case: &Case) -> Vec<Fault> {
    let (query, symbols) = (&case.shape.query, case.symbols());
    let is_anti = |rel: &Rel| matches!(rel, Rel::Join { kind: JoinKind::Anti, .. });
    if !query.rels.0.iter().any(is_anti) {
        return Vec::new();
    }
    let facts = query.rels.facts(symbols);
    let fault = |(at, rel): (usize, &Rel)| {
        let mut not_null =
            rel.inputs().iter().fold(Default::default(), |known, &input| &known | &facts[usize::from(input)].not_null);
        // A WHERE clause may rule out NULLs on either side of its subquery.
        let terms = case.shape.terms.iter().filter(|term| usize::from(term.node) == at).collect_vec();
        let beside = case.shape.terms.iter().filter(|term| {
            term.kind == JoinKind::Inner && terms.first().is_some_and(|own| own.scope.region == term.scope.region)
        });
        beside.for_each(|term| symbols.add_rejected(term.written, &mut not_null));
        let tests = terms.iter().filter_map(|term| symbols.operand(term.written, &Op::NotFalse));
        let operands = tests.flat_map(|test| symbols[test].args.iter().copied());
        let operands = operands.filter(|&operand| !symbols.is_never_null(operand, &not_null)).collect_vec();
        let nullable = operands.iter().map(|&operand| case.shape.operand(operand)).collect_vec();
        nullable.first()?;
        let names = nullable.iter().map(|operand| case.show(operand.plain)).unique().join(" and ");
        let message = format!(
            "NOT IN compares {names}, which can be NULL. One NULL in the subquery empties the result, and the plan \
             must allow for that. NOT EXISTS does not."
        );
        let strict = |symbols: &mut Symbols, terms: &mut Vec<ScalarId>| {
            terms.iter_mut().for_each(|term| *term = symbols.operand(*term, &Op::NotFalse).unwrap_or(*term));
        };
        let fix = case.rewrite("use NOT EXISTS", &edit::change_terms(query, Id::from(at), strict));
        let columns = nullable.iter().filter_map(|operand| operand.column).sorted().dedup().collect_vec();
        let risk = "Where the columns do hold NULLs, NOT EXISTS returns rows that NOT IN drops.";
        let fix = fix.and_then(|fix| match count_nulls(case, &facts, rel, &operands) {
            Some(check) => Some(fix.risking(format!("{risk} While the check counts none, the two agree."), check)),
            None => case.changing_results(fix, risk),
        });
        let cause = columns.iter().map(|&(source, position)| case.columns(source, &[position])).sorted().join(", ");
        let cause = if cause.is_empty() { names } else { cause };
        Some(Fault::new(Code::NotInNullable, cause, message).cure(fix))
    };
    query.rels.0.iter().enumerate().filter(|(_, rel)| is_anti(rel)).filter_map(fault).collect()
}

/// Counts the rows of each input of an exclusion join in which one of `operands` is NULL. Those are not the rows of a
/// table: an outer join pads them. `None` if an input cannot be asked about on its own.
fn count_nulls(case: &Case, facts: &[Facts], join: &Rel, operands: &[ScalarId]) -> Option<String> {
    let mut query = case.shape.query.clone();
    let mut unplaced = operands.to_vec();
    let mut counts = Vec::new();
    for (&input, name) in join.inputs().iter().zip(["null_values", "nulls_in_subquery"]) {
        let Facts { columns, outer, .. } = &facts[usize::from(input)];
        let own = unplaced.extract_if(.., |operand| query.symbols[*operand].columns.is_subset(columns)).collect_vec();
        if own.is_empty() {
            continue;
        }
        if !outer.is_empty() {
            return None;
        }
        let tests = own.into_iter().map(|operand| query.symbols.is_null(operand)).collect_vec();
        let condition = query.symbols.or(tests);
        let nulls = query.rels.add(Rel::Filter { condition, input });
        let count = edit::call(&mut query, Aggregate::Count, &[]);
        let count = edit::bind(&mut query, (name, count));
        counts
            .push((edit::aggregate(&mut query, nulls, ColumnSet::new(), vec![count]), (Name::new(name), count.column)));
    }
    if !unplaced.is_empty() {
        return None;
    }
    let (rows, outputs): (Vec<Id>, Vec<_>) = counts.into_iter().unzip();
    let beside = |a, b| query.rels.add(Rel::Join { kind: JoinKind::Inner, on: ScalarId::TRUE, inputs: [a, b] });
    let root = rows.into_iter().reduce(beside)?;
    case.inquiry(&edit::select(&query, root, outputs))
}
