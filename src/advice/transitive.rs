//! Conditions that hold for the other side of a join too, and that Teradata does not carry over.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, JoinKind, Op, Rel};

use super::case::{Case, MANY_ROWS};
use super::edit;
use super::finding::{Code, Fault};
use super::shape::Term;

pub(super) fn missing_terms(case: &Case) -> Vec<Fault> {
    let symbols = case.symbols();
    let mut faults = Vec::new();
    for (join, [a, b]) in
        case.shape.keys().filter(|(term, _)| symbols.equality(term.written).is_some() && term.scalar == term.written)
    {
        for (from, to) in [(a, b), (b, a)] {
            let Some((known, (source, position))) = symbols.column(from.converted).zip(to.column) else { continue };
            // Only equal values that are also interchangeable, unlike 'a' and 'A ', pass the same tests.
            let ty = symbols[from.converted].ty;
            let alike = ty == symbols[to.plain].ty && to.plain == to.converted && !ty.has_loose_equality();
            let in_region = |&item: &usize| case.shape.items[item].scope.region == join.scope.region;
            let preserved = join.kind != JoinKind::Full && case.shape.items_of(from.converted).iter().all(in_region);
            if !alike || !preserved || join.scope.in_view || case.rows(source) < MANY_ROWS {
                continue;
            }
            let holds = |term: &&Term| {
                let test = &symbols[term.scalar];
                let is_plain = symbols.ranges(term.scalar).is_some_and(|(subject, _)| subject == from.converted);
                let is_own = test.columns == ColumnSet::of(known)
                    && symbols.is_safe_to_copy(term.scalar)
                    && !matches!(test.op, Op::Not | Op::IsNull);
                is_own
                    && term.kind == JoinKind::Inner
                    && term.scope.region == join.scope.region
                    && !(is_plain && is_filtered(case, to.plain))
            };
            let mut query = case.shape.query.clone();
            let stated = case.shape.terms.iter().filter(holds).map(|term| term.scalar).collect_vec();
            let copies = stated
                .iter()
                .map(|&term| query.symbols.substitute(term, &ColumnSet::of(known), &|_, _| to.plain))
                .collect_vec();
            if copies.iter().all(|&copy| case.shape.terms.iter().any(|term| term.scalar == copy)) {
                continue;
            }
            let added = copies.iter().map(|&copy| query.symbols.show(copy).to_string()).join(" AND ");
            let added = spoolcast_report::words::clip(&added, 160);
            let message = format!("{} implies {added}, which Teradata does not derive.", case.show(join.scalar));
            let fix = case.rewrite(
                "state the implied term",
                &edit::change_terms(&query, join.node, |_, terms| terms.extend(&copies)),
            );
            faults.push(
                Fault::new(Code::MissingTransitiveTerm, case.columns(source, &[position]), message)
                    .cure(fix)
                    .only_if_cured(),
            );
        }
    }
    faults
}

/// Whether Teradata's own rules left a range of values on a column.
fn is_filtered(case: &Case, column: spoolcast_algebra::ScalarId) -> bool {
    let symbols = &case.planned.space.symbols;
    let filters = case
        .planned
        .space
        .rels
        .members
        .iter()
        .filter(|rel| matches!(rel, Rel::Filter { .. }))
        .filter_map(Rel::condition);
    filters
        .flat_map(|condition| symbols.conjuncts(condition))
        .any(|term| symbols.ranges(term).is_some_and(|(subject, ranges)| subject == column && !ranges.is_unbounded()))
}
