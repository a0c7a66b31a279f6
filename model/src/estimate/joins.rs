//! Equalities between columns, and the rows of joins.

use itertools::Itertools;
use smallvec::SmallVec;
use spoolcast_algebra::{DataType, Id, JoinKind, Op, Purity, ScalarId, Scalars, SourceId};

use super::conditions::{Passing, Tester};
use super::{Derived, Draft, Estimates, QueryContext, Values};
use crate::steps::Confidence;

/// The least share of rows that an exclusion join is taken to keep (assumed).
const LEAST_EXCLUDED: f64 = 0.1;

/// Joins on more keys than this are taken to have independent ones.
const MOST_COMPOSITE_KEYS: usize = 16;

impl Values {
    /// One in how many pairs of rows have equal values.
    ///
    /// Known values follow the containment rule: the larger count. Without statistics the smaller table is taken to
    /// hold a key of the larger. A set with both kinds has been divided by its `link` once, whichever met first.
    pub(super) fn divisor(&self, other: &Values) -> f64 {
        let both = |a: f64, b: f64, pick: fn(f64, f64) -> f64| if a > 0.0 && b > 0.0 { pick(a, b) } else { 1.0 };
        let within = both(self.known, other.known, f64::max) * both(self.guessed, other.guessed, f64::min);
        within * self.equated(other).link() / (self.link() * other.link())
    }

    fn link(&self) -> f64 {
        match (self.known > 0.0 && self.guessed > 0.0, self.guessed < self.known_rows) {
            (false, _) => 1.0,
            (true, true) => self.known.max(self.guessed),
            (true, false) => self.known,
        }
    }

    /// The values of two scalars in the rows where they are equal.
    fn equated(&self, other: &Values) -> Values {
        let known =
            if self.known > 0.0 && other.known > 0.0 { self.known.min(other.known) } else { self.known + other.known };
        let hotter = if (self.mode, self.confidence) >= (other.mode, other.confidence) { self } else { other };
        Values {
            known,
            known_rows: self.known_rows.max(other.known_rows),
            guessed: self.guessed.max(other.guessed),
            present: self.present.min(other.present),
            nulls: 0.0,
            constant: self.constant.or(other.constant),
            confidence: self.confidence.max(other.confidence),
            ..*hotter
        }
    }

    pub(super) fn join_confidence(&self, other: &Values) -> Confidence {
        match (self.confidence.max(other.confidence), self.confidence.min(other.confidence)) {
            (Confidence::High, _) | (_, Confidence::IndexJoin | Confidence::Low) => Confidence::Low,
            (Confidence::No, _) => Confidence::No,
            _ => Confidence::IndexJoin,
        }
    }
}

/// An equality between two inputs, with the table columns that equal each side.
struct Key {
    columns: [SmallVec<[(SourceId, usize); 2]>; 2],
    divisor: f64,
    is_known: bool,
}

impl Estimates {
    /// The share of the inputs' rows, or pairs of rows, that pass `condition`. Records in `draft` what holds of those.
    pub(super) fn apply(&self, query: QueryContext, draft: &mut Draft, condition: ScalarId, inputs: &[Id]) -> Passing {
        let (equalities, others) = split_equalities(query, condition);
        self.restrict(query, draft, &others, inputs).and(self.equate(query, draft, &equalities, inputs))
    }

    fn restrict(&self, query: QueryContext, draft: &mut Draft, terms: &[ScalarId], inputs: &[Id]) -> Passing {
        if terms.is_empty() {
            return Passing::ALL;
        }
        let tester = Tester { all: self, query, inputs, values: &|term| draft.values(self, query, term) };
        let (passing, tests) = tester.conjunction(terms);
        for test in tests.iter().filter(|test| query.symbols[test.subject].purity != Purity::Volatile) {
            let set = draft.set(self, query, test.subject);
            test.restrict(query, draft.of_set(set));
        }
        for (term, constant) in terms.iter().filter_map(|&term| query.symbols.equality(term)) {
            if query.is_constant(constant) && !query.is_constant(term) && query.hash_alike(term, constant) {
                let set = draft.set(self, query, term);
                draft.of_set(set).constant.get_or_insert(constant);
            }
        }
        passing
    }

    fn equate(&self, query: QueryContext, draft: &mut Draft, equalities: &[Equality], inputs: &[Id]) -> Passing {
        let composite = inputs.len() == 2 && (2..=MOST_COMPOSITE_KEYS).contains(&equalities.len());
        let (mut passing, mut keys) = (Passing::ALL, Vec::new());
        for &Equality { mut terms, nulls } in equalities {
            let [a, b] = terms.map(|term| draft.set(self, query, term));
            if a == b {
                continue;
            }
            let (left, right) = (*draft.of_set(a), *draft.of_set(b));
            let divisor = left.divisor(&right);
            let mut equated = left.equated(&right);
            let mut share = (1.0 - left.nulls) * (1.0 - right.nulls);
            if nulls != Nulls::Rejected {
                (share, equated.nulls) = (1.0, left.nulls.min(right.nulls));
                equated.constant = None;
            }
            if composite {
                if !query.returns(inputs[0], terms[0]) {
                    terms.reverse();
                }
                let column = |term| query.symbols.position(query.symbols.column(query.unconverted(term))?);
                let columns = terms.map(|term| draft.members(term).filter_map(column).collect());
                keys.push(Key { columns, divisor, is_known: equated.guessed == 0.0 });
            } else {
                share /= divisor;
            }
            passing = passing.and(Passing { share, confidence: left.join_confidence(&right) });
            if nulls != Nulls::MatchAll {
                draft.unite(a, b, equated);
            }
        }
        while !keys.is_empty() {
            passing.share /= take_composite(query, &mut keys);
        }
        passing
    }

    pub(super) fn join(
        &self,
        query: QueryContext,
        draft: &mut Draft,
        kind: JoinKind,
        on: ScalarId,
        inputs: [Id; 2],
    ) -> Derived {
        let [left, right] = inputs.map(|input| self[input].exact);
        inputs.iter().for_each(|&input| draft.load(self, input));
        let (equalities, others) = split_equalities(query, on);
        let passing = self.restrict(query, draft, &others, &inputs);
        let mut on_keys = self.equate(query, draft, &equalities, &inputs);
        on_keys.share /= self.implied_share(query, draft, &others, inputs);
        let confidence = inputs.iter().map(|&input| self[input].confidence).fold(Confidence::Low, Confidence::min);
        let confidence = confidence.min(passing.and(on_keys).confidence);
        let pairs = left * on_keys.share * right * passing.share;
        // The share of one input's rows that find a match: no more than find their key on the other side.
        let matched = |side: usize| {
            let theirs = |key: &Equality| key.terms.into_iter().find(|&term| query.returns(inputs[1 - side], term));
            let keys: Scalars = equalities.iter().filter_map(theirs).collect();
            let present = self.groups(query, inputs[1 - side], &keys) * on_keys.share;
            present.min(self[inputs[1 - side]].exact * on_keys.share * passing.share).min(1.0)
        };
        let (rows, padded) = match kind {
            JoinKind::Inner => return Derived::new(pairs, confidence),
            JoinKind::Semi => (left * matched(0), [0.0; 2]),
            // An uncorrelated NOT EXISTS passes all rows or none, and is taken to pass them.
            JoinKind::Anti if on == ScalarId::TRUE => (left, [0.0; 2]),
            // However many rows the other side has, only those rows go that meet their own condition.
            JoinKind::Anti if query.returns(inputs[0], on) => {
                (left * (1.0 - passing.share).max(LEAST_EXCLUDED), [0.0; 2])
            }
            JoinKind::Anti => (left * (1.0 - matched(0)).max(LEAST_EXCLUDED), [0.0; 2]),
            JoinKind::Single => (left, [0.0, left * (1.0 - matched(0))]),
            JoinKind::Left => (pairs.max(left), [0.0, left * (1.0 - matched(0))]),
            JoinKind::Full => {
                let unmatched = [right * (1.0 - matched(1)), left * (1.0 - matched(0))];
                ((pairs + unmatched[0] + unmatched[1]).max(left).max(right), unmatched)
            }
        };
        if kind != JoinKind::Semi {
            draft.clear();
            match kind {
                JoinKind::Full => draft.load_padded(self, query, inputs[0]),
                _ => draft.load(self, inputs[0]),
            }
            if kind.returns_right() {
                draft.load_padded(self, query, inputs[1]);
            }
        }
        Derived { rows, confidence, padded: padded.map(|unmatched| (unmatched / rows.max(1e-300)).min(1.0)) }
    }
}

/// Takes the last key, and the others between the same two tables, and gives their divisor together.
fn take_composite(query: QueryContext, keys: &mut Vec<Key>) -> f64 {
    let Some(last) = keys.last() else { return 1.0 };
    let joins =
        |key: &Key, sources: [SourceId; 2]| (0..2).all(|side| key.columns[side].iter().any(|c| c.0 == sources[side]));
    let pairs = last.columns[0].iter().cartesian_product(&last.columns[1]).map(|(left, right)| [left.0, right.0]);
    let shared = |&sources: &[SourceId; 2]| keys.iter().filter(|key| joins(key, sources)).count();
    let Some(sources) = pairs.max_by_key(shared).filter(|sources| shared(sources) > 1) else {
        return keys.pop().map_or(1.0, |key| key.divisor);
    };
    let group: Vec<Key> = keys.extract_if(.., |key| joins(key, sources)).collect();
    let independent: f64 = group.iter().map(|key| key.divisor).product();
    let strongest = group.iter().map(|key| key.divisor).fold(1.0, f64::max);
    let counted = |side: usize| {
        let source = sources[side];
        let is_key = |position: &usize| group.iter().any(|key| key.columns[side].contains(&(source, *position)));
        let statistics = query.statistics(source).collected.iter();
        let statistic =
            statistics.filter(|s| s.positions.len() == group.len()).find(|s| s.positions.iter().all(is_key));
        let unique = || query.table(source).keys().any(|key| key.iter().all(is_key)).then(|| query.table_rows(source));
        statistic.and_then(|statistic| statistic.distinct).or_else(unique)
    };
    let together = match (counted(0), counted(1)) {
        (Some(left), Some(right)) => left.max(right),
        (Some(one), None) | (None, Some(one)) => one,
        _ if group.iter().all(|key| key.is_known) => query.table_rows(sources[0]).max(query.table_rows(sources[1])),
        _ => strongest,
    };
    together.min(independent).max(strongest)
}

/// What an equality does with NULLs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nulls {
    Rejected,
    /// NULL equals NULL.
    MatchEachOther,
    /// NULL matches anything, as in NOT IN.
    MatchAll,
}

/// Two scalars that both read columns, and hash alike when equal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Equality {
    pub terms: [ScalarId; 2],
    pub nulls: Nulls,
}

impl QueryContext<'_> {
    fn hash_alike(self, a: ScalarId, b: ScalarId) -> bool {
        let (a, b) = (&self.symbols[a], &self.symbols[b]);
        let untyped = a.ty == DataType::Unknown || b.ty == DataType::Unknown;
        a.purity.max(b.purity) != Purity::Volatile
            && (a.ty == b.ty || untyped || a.ty.hash_family() == b.ty.hash_family())
    }
}

/// The equalities among a condition's terms, and the other terms.
pub(crate) fn split_equalities(query: QueryContext, condition: ScalarId) -> (SmallVec<[Equality; 4]>, Scalars) {
    let symbols = query.symbols;
    let (mut equalities, mut others) = (SmallVec::new(), Scalars::new());
    let mut add = |term: ScalarId, nulls| {
        let (sides, nulls) = match (&symbols[term].op, &symbols[term].args[..]) {
            (Op::Same, &[a, b]) => (Some((a, b)), Nulls::MatchEachOther),
            _ => (symbols.equality(term), nulls),
        };
        match sides.filter(|&(a, b)| !query.is_constant(a) && !query.is_constant(b) && query.hash_alike(a, b)) {
            Some((a, b)) => equalities.push(Equality { terms: [a, b], nulls }),
            None => return false,
        }
        true
    };
    for term in symbols.conjuncts(condition) {
        let whole = match symbols.operand(term, &Op::NotFalse) {
            Some(inner) => symbols.conjuncts(inner).iter().filter(|&&term| !add(term, Nulls::MatchAll)).count() == 0,
            None => add(term, Nulls::Rejected),
        };
        if !whole {
            others.push(term);
        }
    }
    (equalities, others)
}
