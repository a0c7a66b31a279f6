//! Terms that the condition of a join implies. Filtering an input by one makes that input smaller, but not the join.

use std::hash::{Hash, Hasher};

use recursive::recursive;
use rustc_hash::FxHasher;
use spoolcast_algebra::{ColumnId, Id, JoinKind, Op, Purity, Rel, ScalarId, Scalars, Symbols};

use super::preimage::preimage;
use super::{Draft, Estimates, QueryContext};

/// A term of a filter under a join.
#[derive(Clone, Copy)]
struct Applied {
    term: ScalarId,
    filter: Id,
}

/// The terms on one column met so far, to find those that two columns have.
#[derive(Clone, Debug, Default)]
pub(super) struct Twins {
    forms: Vec<(u64, ColumnId)>,
    /// Whether any two are the same test of two columns that are joined. Most statements have none, and pay nothing.
    pub are_there: bool,
}

impl Twins {
    pub fn note(&mut self, query: QueryContext, condition: ScalarId) {
        for term in query.symbols.conjuncts(condition) {
            let Some((form, column)) = form_of(query.symbols, term) else { continue };
            let is_twin = |&(other_form, other): &(u64, ColumnId)| other_form == form && other != column;
            self.are_there |= self.forms.iter().any(is_twin) && query.is_joined(column);
            self.forms.push((form, column));
        }
    }
}

impl Estimates {
    /// The share of the pairs of `inputs` that has been lost to terms which the join implies. `others` are its terms
    /// that are no equalities, and `draft` knows which columns it equates.
    pub(super) fn implied_share(
        &self,
        query: QueryContext,
        draft: &Draft,
        others: &[ScalarId],
        inputs: [Id; 2],
    ) -> f64 {
        let alternatives: Scalars = others.iter().copied().filter(|&term| query.symbols[term].op == Op::Or).collect();
        if alternatives.is_empty() && !self.twins.are_there {
            return 1.0;
        }
        let [left, right] = inputs.map(|input| {
            let mut applied = Vec::new();
            add_applied(query, input, &mut applied);
            applied
        });
        let mut share = 1.0;
        for applied in left.iter().chain(&right).filter(|applied| !tests_a_range(query.symbols, applied.term)) {
            if alternatives.iter().any(|&or| is_implied_by(query.symbols, applied.term, or)) {
                share *= self.own_share(query, *applied);
            }
        }
        // `a MOD 2 = 1 AND b MOD 2 = 1 AND a = b` keeps half, not a quarter. A side may have the test many times.
        let mut counted = Vec::new();
        for ours in &left {
            let Some((form, column)) = form_of(query.symbols, ours.term) else { continue };
            let equal: Scalars = draft.members(query.symbols.read(column)).collect();
            let is_twin = |other: &&Applied| {
                form_of(query.symbols, other.term)
                    .is_some_and(|(its_form, its)| its_form == form && equal.contains(&query.symbols.read(its)))
            };
            let least = |side: &[Applied]| {
                side.iter().filter(is_twin).map(|twin| self.own_share(query, *twin)).reduce(f64::min)
            };
            if let (false, Some(ours_kept), Some(theirs_kept)) =
                (counted.contains(&ours.term), least(&left), least(&right))
            {
                share *= ours_kept.max(theirs_kept);
                counted.extend(left.iter().filter(is_twin).map(|twin| twin.term));
            }
        }
        share.max(f64::MIN_POSITIVE)
    }

    /// The share that a term keeps of the rows that the other terms of its filter do.
    fn own_share(&self, query: QueryContext, Applied { term, filter }: Applied) -> f64 {
        let &Rel::Filter { condition, input } = query.first(filter) else { unreachable!("the class is a filter") };
        let mut terms = query.symbols.conjuncts(condition);
        let with = self.share(query, input, &terms);
        terms.retain(|other| *other != term);
        let without = self.share(query, input, &terms);
        if with > 0.0 && without > 0.0 { (with / without).min(1.0) } else { 1.0 }
    }
}

/// Adds the terms of the filters that every row of a class has passed.
#[recursive]
fn add_applied(query: QueryContext, class: Id, applied: &mut Vec<Applied>) {
    let rel = query.first(class);
    let inputs = match rel {
        Rel::Join { kind: JoinKind::Full, .. } | Rel::UnionAll { .. } => &[],
        Rel::Join { kind: JoinKind::Inner, inputs, .. } => &inputs[..],
        Rel::Join { inputs, .. } => &inputs[..1],
        _ => rel.inputs(),
    };
    if let Rel::Filter { condition, .. } = *rel {
        applied.extend(query.symbols.conjuncts(condition).into_iter().map(|term| Applied { term, filter: class }));
    }
    inputs.iter().for_each(|&input| add_applied(query, input, applied));
}

/// Such a term narrows what is known of its column's values, and so is not counted a second time anyway.
fn tests_a_range(symbols: &Symbols, term: ScalarId) -> bool {
    symbols.ranges(term).is_some_and(|(subject, ranges)| {
        symbols.column(preimage(symbols, subject, ranges).map_or(subject, |(inner, _)| inner)).is_some()
    })
}

/// Whether each side of `or` has all the terms of some side of `term`.
fn is_implied_by(symbols: &Symbols, term: ScalarId, or: ScalarId) -> bool {
    let sides = symbols.disjuncts(term);
    symbols[or].args.iter().all(|&narrow| {
        let narrow = symbols.conjuncts(narrow);
        sides.iter().any(|&wide| symbols.conjuncts(wide).iter().all(|part| narrow.contains(part)))
    })
}

/// A number that two tests of one column each share if they differ only in that column.
fn form_of(symbols: &Symbols, term: ScalarId) -> Option<(u64, ColumnId)> {
    /// Larger terms are not worth the walk.
    const LARGEST: u32 = 200;
    #[recursive]
    fn form(symbols: &Symbols, scalar: ScalarId) -> u64 {
        let mut hasher = FxHasher::default();
        let args = symbols[scalar].args.iter().map(|&arg| form(symbols, arg));
        match &symbols[scalar].op {
            Op::Column(_) => {}
            // The order of their terms goes by ids.
            op @ (Op::And | Op::Or) => (op, args.fold(0, u64::wrapping_add)).hash(&mut hasher),
            op => (op, args.collect::<smallvec::SmallVec<[u64; 4]>>()).hash(&mut hasher),
        }
        hasher.finish()
    }
    let scalar = &symbols[term];
    if scalar.purity != Purity::Pure
        || scalar.size > LARGEST
        || scalar.columns.len() != 1
        || tests_a_range(symbols, term)
    {
        return None;
    }
    Some((form(symbols, term), scalar.columns.iter().next()?))
}
