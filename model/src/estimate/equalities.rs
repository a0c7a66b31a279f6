//! Finding the terms of a condition that rows can be hashed on: equalities between columns.

use smallvec::SmallVec;
use spoolcast_algebra::{Op, ScalarId, Scalars};

use super::context::QueryContext;

/// What an equality does with NULLs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nulls {
    /// NULL matches nothing, as with `=`.
    Rejected,
    /// NULL equals NULL, as in INTERSECT and EXCEPT.
    MatchEachOther,
    /// NULL matches anything, as in NOT IN.
    MatchAll,
}

/// Two scalars that both read columns, and hash alike when equal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Equality {
    /// In no particular order.
    pub terms: [ScalarId; 2],
    pub nulls: Nulls,
}

impl Equality {
    /// The term as an equality, if it is one. `nulls` is what a plain `=` does with them where the term stands.
    fn of(query: QueryContext, term: ScalarId, nulls: Nulls) -> Option<Equality> {
        let scalar = &query.symbols[term];
        let equality = match (&scalar.op, &scalar.args[..]) {
            (Op::Same, &[first, second]) => Equality { terms: [first, second], nulls: Nulls::MatchEachOther },
            _ => Equality { terms: query.symbols.equality(term)?.into(), nulls },
        };
        let [first, second] = equality.terms;
        if query.is_constant(first) || query.is_constant(second) || !query.hash_alike(first, second) {
            return None;
        }
        Some(equality)
    }
}

/// The equalities among a condition's terms, and the other terms.
///
/// The comparisons of a NOT IN are one term. If only some of them are equalities, the whole term is among the others
/// as well.
pub(crate) fn split_equalities(query: QueryContext, condition: ScalarId) -> (SmallVec<[Equality; 4]>, Scalars) {
    let mut equalities = SmallVec::new();
    let mut other_terms = Scalars::new();
    for term in query.symbols.conjuncts(condition) {
        let Some(comparisons) = query.symbols.operand(term, &Op::NotFalse) else {
            match Equality::of(query, term, Nulls::Rejected) {
                Some(equality) => equalities.push(equality),
                None => other_terms.push(term),
            }
            continue;
        };
        let mut are_all_equalities = true;
        for comparison in query.symbols.conjuncts(comparisons) {
            match Equality::of(query, comparison, Nulls::MatchAll) {
                Some(equality) => equalities.push(equality),
                None => are_all_equalities = false,
            }
        }
        if !are_all_equalities {
            other_terms.push(term);
        }
    }
    (equalities, other_terms)
}
