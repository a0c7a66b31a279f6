//! Terms that the condition of a join implies. Filtering an input by one makes that input smaller, but not the join.

use std::hash::{Hash, Hasher};

use recursive::recursive;
use rustc_hash::FxHasher;
use smallvec::SmallVec;
use spoolcast_algebra::{ColumnId, Id, JoinKind, Op, Purity, Rel, Scalar, ScalarId, Scalars, Symbols};

use super::context::QueryContext;
use super::derivation::Derivation;
use super::preimage::preimage;

/// A term of more nodes is not compared with others: it is hardly written twice, and the walk takes time.
const LARGEST_REPEATED_TERM: u32 = 200;

/// A term of a filter under a join.
#[derive(Clone, Copy)]
struct AppliedTerm {
    term: ScalarId,
    filter: Id,
}

/// A term that reads one column, as that column and the rest.
#[derive(Clone, Copy)]
struct ColumnTerm {
    column: ColumnId,
    /// A hash that two terms share if they differ only in their column.
    pattern: u64,
}

/// Watches for the same term on two joined columns. Most statements have none, and their joins then skip the search.
#[derive(Default)]
pub(super) struct RepeatedTerms {
    seen: Vec<ColumnTerm>,
    found: bool,
}

impl RepeatedTerms {
    /// Looks at the condition of one more filter.
    pub fn note(&mut self, query: QueryContext, condition: ScalarId) {
        for term in query.symbols.conjuncts(condition) {
            if self.found {
                return;
            }
            let Some(new) = ColumnTerm::of(query.symbols, term) else { continue };
            let is_repeated = self.seen.iter().any(|old| old.pattern == new.pattern && old.column != new.column);
            self.found = is_repeated && query.is_joined(new.column);
            self.seen.push(new);
        }
    }
}

impl Derivation<'_> {
    /// The selectivity of the terms that have been applied to `inputs` and that their join implies. The join divides
    /// by it, so that they count once. Its equalities must have been applied; `other_terms` are its other terms.
    pub fn implied_selectivity(&self, other_terms: &[ScalarId], inputs: [Id; 2]) -> f64 {
        let symbols = self.query.symbols;
        let disjunctions: Scalars = other_terms.iter().copied().filter(|&term| symbols[term].op == Op::Or).collect();
        if disjunctions.is_empty() && !self.repeated_terms.found {
            return 1.0;
        }
        let [left, right] = inputs.map(|input| {
            let mut applied = Vec::new();
            add_applied_terms(self.query, input, &mut applied);
            applied
        });
        let mut selectivity = 1.0;

        // `(a = 1 AND b = 2) OR (a = 3 AND b = 4)` implies `a = 1 OR a = 3`.
        for &applied in left.iter().chain(&right) {
            if disjunctions.iter().any(|&disjunction| implies(symbols, disjunction, applied.term)) {
                selectivity *= self.marginal_selectivity(applied);
            }
        }

        // `a MOD 2 = 1 AND b MOD 2 = 1 AND a = b` keeps half, not a quarter. A side may have the term many times.
        let mut done = Scalars::new();
        for applied in &left {
            if done.contains(&applied.term) {
                continue;
            }
            let Some(original) = ColumnTerm::of(symbols, applied.term) else { continue };
            let is_repetition = |other: &&AppliedTerm| self.repeats(other.term, original);
            let least_in = |side: &[AppliedTerm]| {
                side.iter().filter(is_repetition).map(|&other| self.marginal_selectivity(other)).reduce(f64::min)
            };
            if let Some(in_right) = least_in(&right)
                && let Some(in_left) = least_in(&left)
            {
                selectivity *= in_left.max(in_right);
                done.extend(left.iter().filter(is_repetition).map(|other| other.term));
            }
        }
        selectivity.max(f64::MIN_POSITIVE)
    }

    /// Whether `term` is `original` on a column of the same equivalence class.
    fn repeats(&self, term: ScalarId, original: ColumnTerm) -> bool {
        let symbols = self.query.symbols;
        let equivalence_of = |column| self.equivalences.find(symbols.read(column));
        let Some(equivalence) = equivalence_of(original.column) else { return false };
        ColumnTerm::of(symbols, term)
            .is_some_and(|other| other.pattern == original.pattern && equivalence_of(other.column) == Some(equivalence))
    }

    /// The selectivity of a term's filter / that of the same filter without the term.
    fn marginal_selectivity(&self, AppliedTerm { term, filter }: AppliedTerm) -> f64 {
        let query = self.query;
        let &Rel::Filter { condition, input } = query.first_member(filter) else {
            unreachable!("applied terms come from filters")
        };
        let mut terms = query.symbols.conjuncts(condition);
        let with = self.estimates.selectivity(query, input, &terms);
        terms.retain(|other| *other != term);
        let without = self.estimates.selectivity(query, input, &terms);
        if with > 0.0 && without > 0.0 { (with / without).min(1.0) } else { 1.0 }
    }
}

/// Adds the terms of the filters that hold for every row of a class, but for ranges of columns.
#[recursive]
fn add_applied_terms(query: QueryContext, class: Id, applied: &mut Vec<AppliedTerm>) {
    let rel = query.first_member(class);
    if let Rel::Filter { condition, .. } = *rel {
        for term in query.symbols.conjuncts(condition) {
            if !is_range_of_column(query.symbols, term) {
                applied.push(AppliedTerm { term, filter: class });
            }
        }
    }
    let inputs_in_every_row = match rel {
        Rel::Join { kind: JoinKind::Full, .. } | Rel::UnionAll { .. } => &[],
        Rel::Join { kind: JoinKind::Inner, inputs, .. } => &inputs[..],
        Rel::Join { inputs, .. } => &inputs[..1],
        _ => rel.inputs(),
    };
    for &input in inputs_in_every_row {
        add_applied_terms(query, input, applied);
    }
}

/// Such a term narrows what is known of its column's values, and so is not counted a second time anyway.
fn is_range_of_column(symbols: &Symbols, term: ScalarId) -> bool {
    let Some((subject, ranges)) = symbols.ranges(term) else { return false };
    let restricted = preimage(symbols, subject, ranges).map_or(subject, |(argument, _)| argument);
    symbols.column(restricted).is_some()
}

/// Whether each side of `disjunction` has all the terms of some side of `term`.
fn implies(symbols: &Symbols, disjunction: ScalarId, term: ScalarId) -> bool {
    let sides_of_term = symbols.disjuncts(term);
    symbols[disjunction].args.iter().all(|&side| {
        let given = symbols.conjuncts(side);
        sides_of_term.iter().any(|&implied| symbols.conjuncts(implied).iter().all(|part| given.contains(part)))
    })
}

impl ColumnTerm {
    fn of(symbols: &Symbols, term: ScalarId) -> Option<ColumnTerm> {
        let Scalar { purity, size, columns, .. } = &symbols[term];
        let is_comparable = *purity == Purity::Pure && *size <= LARGEST_REPEATED_TERM && columns.len() == 1;
        if !is_comparable || is_range_of_column(symbols, term) {
            return None;
        }
        Some(ColumnTerm { column: columns.iter().next()?, pattern: hash_without_columns(symbols, term) })
    }
}

#[recursive]
fn hash_without_columns(symbols: &Symbols, scalar: ScalarId) -> u64 {
    let mut hasher = FxHasher::default();
    let args = symbols[scalar].args.iter().map(|&arg| hash_without_columns(symbols, arg));
    match &symbols[scalar].op {
        Op::Column(_) => {}
        // Their terms are ordered by id, which differs from column to column. A sum ignores the order.
        op @ (Op::And | Op::Or) => (op, args.fold(0, u64::wrapping_add)).hash(&mut hasher),
        op => (op, args.collect::<SmallVec<[u64; 4]>>()).hash(&mut hasher),
    }
    hasher.finish()
}
