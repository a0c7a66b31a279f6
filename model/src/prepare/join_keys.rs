//! The keys of each join, and what its inputs need before they can be hashed on them.

use std::ops::Range;

use smallvec::SmallVec;
use spoolcast_algebra::{Id, JoinKind, Op, ScalarId, SourceId};
use spoolcast_catalog::Feature;

use super::logical_join::{NullKeys, Side};
use super::prepared::{Prepared, PreparedMember};
use crate::estimate::{Equality, Nulls, QueryContext, split_equalities};

/// A join hashes on at most this many keys, as an index does (documented); the rest are compared.
const MOST_KEYS: usize = 64;

/// What has been worked out about each scalar. Many joins share one condition.
pub(super) struct Conditions {
    /// For each scalar, the values that evaluating it converts to another character set.
    translations: Vec<u8>,
    /// For each scalar that has been split, where its equalities are.
    places: Vec<Option<Range<u32>>>,
    equalities: Vec<Equality>,
}

impl Conditions {
    pub fn new(query: QueryContext) -> Conditions {
        let count = query.symbols.scalar_count();
        let scalar = |id: usize| &query.symbols[ScalarId(id as u32)];
        let translates = |id: usize| matches!(scalar(id).op, Op::Translate { .. }) && !scalar(id).columns.is_empty();
        let mut translations = vec![0u8; count];
        // A scalar comes after its arguments, so those before the first TRANSLATE have none.
        for id in (0..count).skip_while(|&id| !translates(id)) {
            let in_arguments = scalar(id).args.iter().map(|argument| translations[argument.0 as usize]);
            translations[id] = in_arguments.fold(u8::from(translates(id)), u8::saturating_add);
        }
        Conditions { translations, places: vec![None; count], equalities: Vec::new() }
    }

    pub fn translations(&self, scalar: ScalarId) -> u8 {
        self.translations[scalar.0 as usize]
    }

    /// Adds the keys of a join to `prepared`, and says in `member` where they are and what they need.
    pub fn find_keys(
        &mut self,
        query: QueryContext,
        prepared: &mut Prepared,
        member: &mut PreparedMember,
        kind: JoinKind,
        on: ScalarId,
        inputs: [Id; 2],
    ) {
        let Prepared { estimates, join_keys, .. } = prepared;
        let first_key = join_keys.len();
        let mut null_matching_keys = SmallVec::<[[ScalarId; 2]; 2]>::new();
        let place = self.split(query, on);
        let equalities = &self.equalities[place];
        for &Equality { mut terms, nulls } in equalities {
            let is_translated = terms.iter().any(|&term| self.translations(term) > 0);
            if is_translated && query.catalog.system.release.has(Feature::JoinAcrossCharacterSets) {
                terms = as_primary_index_columns(query, terms, equalities).unwrap_or(terms);
            }
            let Some(from_left) = terms.iter().position(|&term| query.returns(inputs[0], term)) else { continue };
            terms.swap(0, from_left);
            if !query.returns(inputs[1], terms[1]) {
                continue;
            }
            let key = Side::BOTH.map(|side| estimates.canonical(inputs[side], terms[side]));
            let may_be_null =
                |side: Side| !query.symbols.is_never_null(terms[side], &query.classes[inputs[side]].facts.not_null);
            if nulls == Nulls::MatchAll && Side::BOTH.into_iter().any(may_be_null) {
                null_matching_keys.push(key);
            } else if !join_keys[first_key..].contains(&key) {
                join_keys.push(key);
            }
            for (count, term) in member.translations.iter_mut().zip(terms) {
                *count = count.saturating_add(self.translations(term));
            }
            if join_keys.len() - first_key == MOST_KEYS {
                break;
            }
        }
        let has_no_other_keys = join_keys.len() == first_key;
        if kind == JoinKind::Anti && has_no_other_keys && !null_matching_keys.is_empty() {
            let tested = query.symbols.operand(on, &Op::NotFalse);
            let is_the_only_term = tested.is_some_and(|term| query.symbols.equality(term).is_some());
            member.null_keys = if is_the_only_term { NullKeys::MatchAfterCheck } else { NullKeys::MatchEverywhere };
            join_keys.extend(null_matching_keys);
        }
        member.keys = first_key as u32..join_keys.len() as u32;
    }

    /// Where the equalities of a condition are in `self.equalities`.
    fn split(&mut self, query: QueryContext, condition: ScalarId) -> Range<usize> {
        let place = self.places[condition.0 as usize].get_or_insert_with(|| {
            let start = self.equalities.len() as u32;
            self.equalities.extend(split_equalities(query, condition).0);
            start..self.equalities.len() as u32
        });
        place.start as usize..place.end as usize
    }
}

/// The columns that an equality compares across character sets, if it is one of those that equate the whole primary
/// indexes of two tables. Since 16.20 Feature Update 1, Teradata joins such tables in place (documented).
fn as_primary_index_columns(query: QueryContext, terms: [ScalarId; 2], all: &[Equality]) -> Option<[ScalarId; 2]> {
    let untranslated = |term: ScalarId| match query.symbols[term].op {
        Op::Translate { implicit: true, .. } => query.symbols[term].args[0],
        _ => term,
    };
    let table_column = |term: ScalarId| query.symbols.position(query.symbols.column(untranslated(term))?);
    let primary_index = |source: SourceId| Some(&query.table(source).primary_index.as_ref()?.columns);

    let (own_table, own_position) = table_column(terms[0])?;
    let (other_table, other_position) = table_column(terms[1])?;
    let own_index = primary_index(own_table)?;
    let other_index = primary_index(other_table)?;
    if !own_index.contains(&own_position) || !other_index.contains(&other_position) {
        return None;
    }
    let is_in_other_index = |term| {
        table_column(term).is_some_and(|(table, position)| table == other_table && other_index.contains(&position))
    };
    let is_equated = |&position: &usize| {
        let mut both_ways = all.iter().flat_map(|&Equality { terms: [a, b], .. }| [(a, b), (b, a)]);
        both_ways.any(|(own, other)| table_column(own) == Some((own_table, position)) && is_in_other_index(other))
    };
    if own_index.len() != other_index.len() || !own_index.iter().all(is_equated) {
        return None;
    }
    Some(terms.map(untranslated))
}
