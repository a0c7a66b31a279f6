//! Whether a join index has all the rows of a block, each once.
//!
//! It may have more tables than the block, if those neither add nor drop a row: the parents of foreign keys, and tables
//! that are left-joined on a key (manual, pp. 343 and 344).

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, ColumnSet, Origin, ScalarId, SourceId};
use spoolcast_catalog::{ForeignKey, Object};

use super::block::{Block, OuterJoin};
use super::definition::{IndexDefinition, counterpart, source_of};
use super::premises::Premises;
use crate::context::Context;

/// Only a table that is joined to itself can be paired in several ways. Past this many, the rest are not tried.
const MOST_PAIRINGS: usize = 24;

/// Some of the definition's tables, each with the query's reference that it stands for.
pub(super) type Pairing = Vec<(SourceId, SourceId)>;

/// The ways to give each table of a block a table of the definition.
pub(super) fn pairings(cx: &Context, index: &IndexDefinition, block: &Block) -> Vec<Pairing> {
    let mut pairings = vec![Pairing::new()];
    for wanted in block.sources() {
        let is_same_table = |&own: &SourceId| index.cx.symbols[own].table == cx.symbols[wanted].table;
        let candidates = index.block.sources().filter(is_same_table).collect_vec();
        let extended = pairings.iter().cartesian_product(candidates).filter_map(|(pairing, own)| {
            let is_free = pairing.iter().all(|&(taken, _)| taken != own);
            is_free.then(|| pairing.iter().copied().chain([(own, wanted)]).collect())
        });
        pairings = extended.take(MOST_PAIRINGS).collect();
    }
    pairings
}

/// How a join index holds a block's rows. Scalars are the query's.
pub(super) struct Match {
    /// What holds of the index's rows, once those in which a witness is NULL are left out.
    pub terms: Vec<ScalarId>,
    /// Positions of columns of the index. Each is NULL just where the index pads a table that the query does not.
    pub witnesses: Vec<usize>,
    /// What each column of the index holds, if the query has a name for it.
    pub values: Vec<Option<ScalarId>>,
    /// The block's tables whose ROWIDs the index holds, each with that column's position.
    pub row_ids: Vec<(SourceId, usize)>,
}

impl Match {
    pub fn of(cx: &mut Context, index: &IndexDefinition, block: &Block, pairing: &Pairing) -> Option<Match> {
        let mut matcher = Matcher { index, pairing, parent_keys: Vec::new() };
        let mut terms = Vec::new();
        let (own_terms, references) = matcher.without_parents()?;
        for term in own_terms {
            terms.push(matcher.translate(cx, term)?);
        }
        // A row whose reference is NULL has no parent, and so is not in the index.
        for reference in references.iter().filter(|&column| is_nullable(index, column)) {
            let reference = matcher.translate(cx, index.cx.symbols.read(reference))?;
            terms.push(cx.symbols.is_not_null(reference));
        }
        if block.outer.iter().any(|join| index.block.inner.iter().any(|&own| matcher.partner(own) == Some(join.source)))
        {
            return None;
        }

        let mut witnesses = Vec::new();
        for own in &index.block.outer {
            let Some(partner) = matcher.partner(own.source) else {
                if !matcher.matches_once(own) {
                    return None;
                }
                continue;
            };
            let on: Vec<ScalarId> = own.on.iter().map(|&term| matcher.translate(cx, term)).collect::<Option<_>>()?;
            match block.outer.iter().find(|join| join.source == partner) {
                Some(theirs) if pad_alike(cx, block, theirs, &on) => {}
                Some(_) => return None,
                None => {
                    witnesses.push(witness(index, own)?);
                    terms.extend(on);
                }
            }
        }
        let known = Premises::new(cx, &block.inner, block.terms.iter().copied());
        if !terms.iter().all(|&term| known.imply(cx, term)) {
            return None;
        }
        let values = index.values.iter().map(|&value| matcher.translate(cx, value)).collect();
        Some(Match { terms, witnesses, values, row_ids: matcher.row_ids() })
    }
}

struct Matcher<'m, 'a> {
    index: &'m IndexDefinition<'a>,
    pairing: &'m Pairing,
    /// Key columns of the parents that the query lacks, each with the child's column that has the same value.
    parent_keys: Vec<(ColumnId, ColumnId)>,
}

/// The join of a foreign key's child to its parent, in the definition.
struct Reference {
    /// For each column of the key: the parent's, the child's, and the term that equates them.
    pairs: Vec<(ColumnId, ColumnId, ScalarId)>,
}

impl Matcher<'_, '_> {
    fn partner(&self, own: SourceId) -> Option<SourceId> {
        self.pairing.iter().find(|&&(paired, _)| paired == own).map(|&(_, partner)| partner)
    }

    /// `None` if the scalar reads a table or column that the query does not.
    fn translate(&self, cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
        let own = &self.index.cx.symbols;
        self.index.translate(scalar, &mut cx.symbols, &|symbols, mut column| {
            while let Some(&(_, in_child)) = self.parent_keys.iter().find(|&&(key, _)| key == column) {
                column = in_child;
            }
            let partner = self.partner(source_of(own, column)?)?;
            Some(symbols.read(counterpart(symbols, partner, &own[column])?))
        })
    }

    /// The definition's terms without those that join the tables which the query lacks, and the columns that refer to
    /// those. `None` unless foreign keys lead to each of them from the query's tables.
    fn without_parents(&mut self) -> Option<(Vec<ScalarId>, ColumnSet)> {
        let own = &self.index.cx;
        let inner = self.index.block.inner.iter().copied();
        let (mut reached, mut lacking): (Vec<_>, Vec<_>) = inner.partition(|&source| self.partner(source).is_some());
        let mut terms = self.index.block.terms.clone();
        let mut references = ColumnSet::new();
        while !lacking.is_empty() {
            let mut candidates = reached.iter().cartesian_product(&lacking);
            let (parent, Reference { pairs }) =
                candidates.find_map(|(&child, &parent)| Some((parent, reference(own, &terms, child, parent)?)))?;
            for (key, column, equality) in pairs {
                terms.retain(|&term| term != equality);
                references.insert(column);
                if are_interchangeable(own, key, column) {
                    self.parent_keys.push((key, column));
                }
            }
            lacking.retain(|&source| source != parent);
            reached.push(parent);
        }
        Some((terms, references))
    }

    /// Whether a left join of the definition finds at most one row for each.
    fn matches_once(&self, join: &OuterJoin) -> bool {
        let own = &self.index.cx;
        let pinned = join.on.iter().map(|&term| own.pinned_columns(term, own.columns(join.scan)));
        own.is_unique(join.scan, &pinned.fold(ColumnSet::new(), |all, next| &all | &next))
    }

    fn row_ids(&self) -> Vec<(SourceId, usize)> {
        let own = &self.index.cx.symbols;
        let row_id_of = |(position, &value): (usize, &ScalarId)| match own[own.column(value)?].origin {
            Origin::RowId(source) => Some((self.partner(source)?, position)),
            _ => None,
        };
        self.index.values.iter().enumerate().filter_map(row_id_of).collect()
    }
}

/// Whether two columns that are equal have the same value. Equal texts may differ in case, and times in zone.
pub(super) fn are_interchangeable(cx: &Context, a: ColumnId, b: ColumnId) -> bool {
    cx.symbols[a].ty == cx.symbols[b].ty && !cx.symbols[a].ty.has_loose_equality()
}

fn is_nullable(index: &IndexDefinition, column: ColumnId) -> bool {
    matches!(index.cx.symbols[column].origin, Origin::Table { nullable: true, .. })
}

/// A foreign key of `child` to a key of `parent`, on all of whose columns some of `terms` join the two.
fn reference(cx: &Context, terms: &[ScalarId], child: SourceId, parent: SourceId) -> Option<Reference> {
    let symbols = &cx.symbols;
    let joined_by = |key: &ForeignKey| {
        let named = cx.catalog.find_in(&key.parent, cx.table(child).name.database.as_ref());
        if !matches!(named, Some((_, &Object::Table(id))) if id == symbols[parent].table) {
            return None;
        }
        let referenced = key.referenced(cx.table(parent)).filter(|referenced| referenced.len() == key.columns.len())?;
        if !cx.table(parent).is_unique_on(|position| referenced.contains(&position)) {
            return None;
        }
        let pair = |(&in_parent, &in_child)| {
            let key = symbols.table_column(parent, in_parent)?;
            let column = symbols.table_column(child, in_child)?;
            let sides = [symbols.read(key), symbols.read(column)];
            let equates =
                |&term: &ScalarId| symbols.equality(term).is_some_and(|(a, b)| [a, b] == sides || [b, a] == sides);
            let equality = terms.iter().copied().find(equates)?;
            cx.is_exact_equality(sides[0], sides[1]).then_some((key, column, equality))
        };
        Some(Reference { pairs: referenced.iter().zip(&key.columns).map(pair).collect::<Option<_>>()? })
    };
    cx.table(child).foreign_keys.iter().find_map(joined_by)
}

/// Whether a left join of the query finds the same matches as one on the terms `on`, for each row that the query keeps.
fn pad_alike(cx: &Context, block: &Block, join: &OuterJoin, on: &[ScalarId]) -> bool {
    let is_unpadded = |column| source_of(&cx.symbols, column).is_some_and(|source| block.inner.contains(&source));
    let kept = block.terms.iter().copied().filter(|&term| cx.symbols[term].columns.iter().all(is_unpadded));
    let present = block.inner.iter().copied().chain([join.source]).collect_vec();
    [(on, &join.on[..]), (&join.on[..], on)].into_iter().all(|(given, wanted)| {
        let premises = Premises::new(cx, &present, kept.clone().chain(given.iter().copied()));
        wanted.iter().all(|&term| premises.imply(cx, term))
    })
}

/// The position of a column of the index that is NULL just where a left join of its definition finds no match.
fn witness(index: &IndexDefinition, join: &OuterJoin) -> Option<usize> {
    let own = &index.cx;
    let matched = Premises::new(own, &[join.source], join.on.iter().copied());
    let tells = |column| source_of(&own.symbols, column) == Some(join.source) && matched.not_null.contains(column);
    index.values.iter().position(|&value| own.symbols.column(value).is_some_and(tells))
}
