//! The keys of each join, and what its inputs need before they can be hashed on them.

use std::ops::Range;

use smallvec::SmallVec;
use spoolcast_algebra::{Id, JoinKind, Op, Rel, ScalarId, Scalars};

use super::{Member, NullKeys, Prepared};
use crate::estimate::{Equality, Nulls, QueryContext, split_equalities};

/// A join hashes on at most this many keys, as an index does; the rest are compared.
const MOST_KEYS: usize = 64;

impl Prepared {
    pub(super) fn join(
        &mut self,
        query: QueryContext,
        conditions: &mut Conditions,
        kind: JoinKind,
        on: ScalarId,
        inputs: [Id; 2],
    ) -> Member {
        let (mut member, start) = (Member::default(), self.keys.len());
        let equalities = conditions.equalities(query, on);
        let mut null_aware = SmallVec::<[[ScalarId; 2]; 2]>::new();
        let equalities = &conditions.equalities[equalities];
        for &Equality { mut terms, nulls } in equalities {
            if terms.iter().any(|&term| conditions.translations(term) > 0) {
                terms = in_primary_indexes(query, terms, equalities).unwrap_or(terms);
            }
            if !query.returns(inputs[0], terms[0]) {
                terms.reverse();
            }
            if !query.returns(inputs[0], terms[0]) || !query.returns(inputs[1], terms[1]) {
                continue;
            }
            let key = [0, 1].map(|side| self.estimates.canonical(inputs[side], terms[side]));
            let never_null =
                |side: usize| query.symbols.is_never_null(terms[side], &query.classes[inputs[side]].facts.not_null);
            if nulls == Nulls::MatchAll && !(never_null(0) && never_null(1)) {
                null_aware.push(key);
            } else if !self.keys[start..].contains(&key) {
                self.keys.push(key);
            }
            for (count, term) in member.translations.iter_mut().zip(terms) {
                *count = count.saturating_add(conditions.translations(term));
            }
            if self.keys.len() - start == MOST_KEYS {
                break;
            }
        }
        if kind == JoinKind::Anti && self.keys.len() == start && !null_aware.is_empty() {
            let is_alone =
                query.symbols.operand(on, &Op::NotFalse).is_some_and(|term| query.symbols.equality(term).is_some());
            member.null_keys = if is_alone { NullKeys::Checked } else { NullKeys::Everywhere };
            self.keys.extend(null_aware);
        }
        if !kind.returns_right() && !self.distinct.contains_key(&inputs[1]) && !self.is_distinct(query, inputs[1]) {
            let columns: Scalars = query.classes[inputs[1]].needed.iter().map(|c| query.symbols.read(c)).collect();
            self.distinct.insert(inputs[1], self.estimates.groups(query, inputs[1], &columns));
        }
        Member { keys: start as u32..self.keys.len() as u32, ..member }
    }

    /// Whether the needed columns of a class are known to hold a key.
    fn is_distinct(&self, query: QueryContext, mut class: Id) -> bool {
        let top = class;
        let is_kept = |term: ScalarId| self.estimates.representative(query, top, term).is_some();
        if let Some(base) = self.base(class) {
            return base.lookups.iter().any(|index| index.unique && index.terms.iter().all(|&term| is_kept(term)));
        }
        loop {
            class = match query.classes.members(class)[0] {
                Rel::Aggregate { ref grouping, .. } => {
                    return grouping.keys.iter().all(|key| is_kept(query.symbols.read(key)));
                }
                Rel::Filter { input, .. }
                | Rel::Project { input, .. }
                | Rel::Keep { input, .. }
                | Rel::View { input, .. } => input,
                _ => return false,
            };
        }
    }
}

/// The columns that an equality compares across character sets, if it is one of those that equate the whole primary
/// indexes of two tables. Since 16.20 Feature Update 1, Teradata joins such tables in place (documented).
fn in_primary_indexes(query: QueryContext, terms: [ScalarId; 2], all: &[Equality]) -> Option<[ScalarId; 2]> {
    let untranslated = |term: ScalarId| match query.symbols[term].op {
        Op::Translate { implicit: true, .. } => query.symbols[term].args[0],
        _ => term,
    };
    let place = |term: ScalarId| query.symbols.position(query.symbols.column(untranslated(term))?);
    let [own, other] = [place(terms[0])?, place(terms[1])?];
    let index_of = |source| Some(&query.table(source).primary_index.as_ref()?.columns);
    let (own_index, other_index) = (index_of(own.0)?, index_of(other.0)?);
    let is_in_other = |term| place(term).is_some_and(|(source, at)| source == other.0 && other_index.contains(&at));
    let is_equated = |&position: &usize| {
        let mut sides = all.iter().flat_map(|&Equality { terms: [a, b], .. }| [(a, b), (b, a)]);
        sides.any(|(a, b)| place(a) == Some((own.0, position)) && is_in_other(b))
    };
    let are_indexed = own_index.contains(&own.1) && other_index.contains(&other.1);
    if are_indexed && own_index.len() == other_index.len() && own_index.iter().all(is_equated) {
        return Some(terms.map(untranslated));
    }
    None
}

/// What has been worked out about each scalar. Many joins share one condition.
pub(super) struct Conditions {
    translations: Vec<u8>,
    /// For each scalar, its place in `equalities` once it has been split.
    places: Vec<Option<(u32, u32)>>,
    equalities: Vec<Equality>,
}

impl Conditions {
    pub fn new(query: QueryContext) -> Conditions {
        let mut translations = vec![0u8; query.symbols.scalar_count()];
        let mut any = false;
        for id in 0..translations.len() {
            let scalar = &query.symbols[ScalarId(id as u32)];
            let own = matches!(scalar.op, Op::Translate { .. }) && !scalar.columns.is_empty();
            any |= own;
            if any {
                translations[id] =
                    scalar.args.iter().map(|arg| translations[arg.0 as usize]).fold(own.into(), u8::saturating_add);
            }
        }
        Conditions { places: vec![None; translations.len()], translations, equalities: Vec::new() }
    }

    pub fn translations(&self, scalar: ScalarId) -> u8 {
        self.translations[scalar.0 as usize]
    }

    fn equalities(&mut self, query: QueryContext, condition: ScalarId) -> Range<usize> {
        let (start, end) = *self.places[condition.0 as usize].get_or_insert_with(|| {
            let start = self.equalities.len() as u32;
            self.equalities.extend(split_equalities(query, condition).0);
            (start, self.equalities.len() as u32)
        });
        start as usize..end as usize
    }
}
