//! Joins, as one flat FROM clause where they return both sides.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, Id, JoinKind, Purity, Rel, ScalarId};

use super::block::{Conjunct, FromEntry, SelectBlock, SelectStage};
use super::engines::Engine;
use super::layout::{conjunction, nested};
use super::render::from_clause;
use super::{SqlPrinter, cannot};
use crate::error::Result;

impl<'q> SqlPrinter<'q> {
    pub(super) fn join(
        &mut self,
        kind: JoinKind,
        on: ScalarId,
        [left, right]: [Id; 2],
        needed: &ColumnSet,
    ) -> Result<SelectBlock<'q>> {
        // A SELECT without FROM whose subqueries have become one is that one.
        let adds_nothing = |side: Id| matches!(self.rel(side), Rel::Unit);
        if kind == JoinKind::Inner && on == ScalarId::TRUE && (adds_nothing(left) || adds_nothing(right)) {
            return self.block(if adds_nothing(left) { right } else { left }, needed);
        }
        let correlated = &self.facts(right).outer & &self.facts(left).columns;
        let below = &(needed | &self.symbols[on].columns) | &correlated;
        let block = self.block(left, &below)?;
        // A subquery that reads nothing of the block can stand in any of its clauses.
        let is_independent = kind == JoinKind::Single && correlated.is_empty() && on == ScalarId::TRUE;
        let last_stage = if is_independent { SelectStage::Grouped } else { SelectStage::From };
        let block = self.wrap_if_past(last_stage, block, &below)?;
        match kind {
            JoinKind::Semi | JoinKind::Anti | JoinKind::Single if self.symbols[on].purity == Purity::Volatile => {
                Err(cannot("a subquery that is compared with a random number"))
            }
            JoinKind::Semi | JoinKind::Anti => self.search(block, kind, on, [left, right]),
            JoinKind::Single => self.scalar_subquery(block, on, right, needed),
            _ if !correlated.is_empty() => Err(cannot("a join whose right side reads its left")),
            JoinKind::Inner => {
                let [left, right] = self.join_sides(kind, block, right, &below)?;
                self.filter(cross_joined(left, right), on, needed)
            }
            JoinKind::Full if self.engine() == Some(Engine::PostgreSQL) && !self.has_join_key(on, [left, right]) => {
                Err(Engine::PostgreSQL.lacks("a full join without an equality"))
            }
            JoinKind::Left | JoinKind::Full => {
                let sides = self.join_sides(kind, block, right, &below)?;
                self.outer_join(kind, on, sides, needed, &below)
            }
        }
    }

    /// Whether a term equates a value of one side with a value of the other.
    fn has_join_key(&self, on: ScalarId, [left, right]: [Id; 2]) -> bool {
        let is_of = |value: ScalarId, side: Id| {
            let reads = &self.symbols[value].columns;
            !reads.is_empty() && reads.is_subset(&self.facts(side).columns)
        };
        let mut equalities = self.symbols.conjuncts(on).into_iter().filter_map(|term| self.symbols.equality(term));
        equalities.any(|(a, b)| (is_of(a, left) && is_of(b, right)) || (is_of(b, left) && is_of(a, right)))
    }

    /// Both sides as blocks that have nothing past FROM and WHERE.
    fn join_sides(
        &mut self,
        kind: JoinKind,
        mut left: SelectBlock<'q>,
        right: Id,
        below: &ColumnSet,
    ) -> Result<[SelectBlock<'q>; 2]> {
        let left_needs_wrapping = match kind {
            JoinKind::Full => !self.is_bare(&left, below),
            JoinKind::Left => left.tables.is_empty(),
            _ => false,
        };
        if left.is_random || left_needs_wrapping {
            left = self.wrap(left, below)?;
        }
        let mut right = self.block(right, below)?;
        if right.is_random || right.stage > SelectStage::From {
            right = self.wrap(right, below)?;
        }
        Ok([left, right])
    }

    /// The right side's own terms go into the ON clause, unless the side has to become a derived table.
    fn outer_join(
        &mut self,
        kind: JoinKind,
        on: ScalarId,
        [mut left, mut right]: [SelectBlock<'q>; 2],
        needed: &ColumnSet,
        below: &ColumnSet,
    ) -> Result<SelectBlock<'q>> {
        let can_stay = match kind {
            JoinKind::Full => self.is_bare(&right, below),
            _ => self.is_stored(&right, needed) && right.terms.iter().all(|term| term.reads.is_some()),
        };
        if !can_stay {
            right = self.wrap(right, below)?;
        }
        let right = parenthesized(right);
        let outer = Some((kind, conjunction(&self.on_terms(on, &right)?, "    ")));
        left.is_random = self.symbols[on].purity == Purity::Volatile;
        left.columns |= &right.columns;
        left.tables.extend(right.tables.into_iter().map(|table| FromEntry { outer: outer.clone(), ..table }));
        Ok(left)
    }

    /// The terms of an outer join's condition, and then those of the side that it pads.
    pub(super) fn on_terms(&mut self, on: ScalarId, padded: &SelectBlock) -> Result<Vec<String>> {
        let mut terms: Vec<String> =
            self.symbols.conjuncts(on).into_iter().map(|term| self.conjunct(term)).try_collect()?;
        terms.extend(padded.terms.iter().map(|term| term.text.clone()));
        Ok(terms)
    }

    /// Whether the needed columns come straight from the block's tables, and so are NULL when an outer join pads them.
    pub(super) fn is_stored(&self, block: &SelectBlock, needed: &ColumnSet) -> bool {
        !block.tables.is_empty() && (needed & &block.columns).is_subset(&block.table_columns())
    }

    /// Whether the block is one table as it is.
    pub(super) fn is_bare(&self, block: &SelectBlock, needed: &ColumnSet) -> bool {
        block.stage == SelectStage::From
            && block.tables.len() == 1
            && block.terms.is_empty()
            && self.is_stored(block, needed)
    }
}

fn cross_joined<'q>(mut left: SelectBlock<'q>, mut right: SelectBlock<'q>) -> SelectBlock<'q> {
    // A full join would pad the tables before it too.
    if right.tables.iter().any(|table| matches!(table.outer, Some((JoinKind::Full, _)))) {
        right = parenthesized(right);
    }
    left.columns |= &right.columns;
    left.tables.extend(right.tables);
    left.terms.extend(right.terms);
    left
}

/// A block's tables as one entry of FROM, with the terms that found no place in it.
fn parenthesized(block: SelectBlock) -> SelectBlock {
    if block.tables.len() <= 1 {
        return block;
    }
    let (from, rest) = from_clause(&block.tables, &block.terms);
    let labels = block.tables.iter().flat_map(|table| table.labels.clone()).collect();
    let tables = vec![FromEntry { text: nested(&from), labels, columns: block.table_columns(), outer: None }];
    SelectBlock { tables, terms: rest.into_iter().map(|text| Conjunct { text, reads: None }).collect(), ..block }
}
