//! Joins: as one flat FROM clause where they return both sides, and as subqueries where they do not.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, Comparison, Id, JoinKind, Name, Op, Purity, Rel, ScalarId};

use super::block::{Block, Entry, Place, Stage, Table, Term};
use super::layout::{conjunction, nested};
use super::{Printer, cannot};
use crate::error::Result;

impl<'q> Printer<'q> {
    pub(super) fn join(
        &mut self,
        kind: JoinKind,
        on: ScalarId,
        [left, right]: [Id; 2],
        needed: &ColumnSet,
    ) -> Result<Block<'q>> {
        let correlated = &self.facts(right).outer & &self.facts(left).columns;
        let below = &(needed | &self.symbols[on].columns) | &correlated;
        let block = self.block(left, &below)?;
        // A subquery that reads nothing of the block can stand in any of its clauses.
        let is_apart = kind == JoinKind::Single && correlated.is_empty() && on == ScalarId::TRUE;
        let block = self.at_most(if is_apart { Stage::Grouped } else { Stage::From }, block, &below)?;
        match kind {
            JoinKind::Semi | JoinKind::Anti | JoinKind::Single if self.symbols[on].purity == Purity::Volatile => {
                return Err(cannot("a subquery that is compared with a random number"));
            }
            JoinKind::Semi | JoinKind::Anti => return self.search(block, kind, on, [left, right]),
            JoinKind::Single => return self.scalar_subquery(block, on, right, needed),
            _ if !correlated.is_empty() => return Err(cannot("a join whose right side reads its left")),
            _ => {}
        }
        let mut left = block;
        if left.draws
            || kind == JoinKind::Full && !self.is_bare(&left, &below)
            || kind == JoinKind::Left && left.tables.is_empty()
        {
            left = self.wrap(left, &below)?;
        }
        let right = self.block(right, &below)?;
        let mut right = if right.draws { self.wrap(right, &below)? } else { self.at_most(Stage::From, right, &below)? };
        if kind == JoinKind::Inner {
            if right.tables.iter().any(|table| matches!(table.outer, Some((JoinKind::Full, _)))) {
                right = parenthesized(right);
            }
            left.columns |= &right.columns;
            left.tables.extend(right.tables);
            left.terms.extend(right.terms);
            return self.filter(left, on, needed);
        }
        let can_stay = match kind {
            JoinKind::Full => self.is_bare(&right, &below),
            _ => self.is_stored(&right, needed) && right.terms.iter().all(|term| term.reads.is_some()),
        };
        let right = parenthesized(if can_stay { right } else { self.wrap(right, &below)? });
        let terms = self.symbols.conjuncts(on).into_iter().map(|term| self.conjunct(term));
        let terms: Vec<String> = terms.chain(right.terms.into_iter().map(|term| Ok(term.text))).try_collect()?;
        let outer = Some((kind, conjunction(&terms, "    ")));
        left.draws = self.symbols[on].purity == Purity::Volatile;
        left.columns |= &right.columns;
        left.tables.extend(right.tables.into_iter().map(|table| Table { outer: outer.clone(), ..table }));
        Ok(left)
    }

    /// Whether the needed columns come straight from the block's tables, and so are NULL when an outer join pads them.
    pub(super) fn is_stored(&self, block: &Block, needed: &ColumnSet) -> bool {
        !block.tables.is_empty() && (needed & &block.columns).is_subset(&block.stored())
    }

    /// Whether the block is one table as it is.
    pub(super) fn is_bare(&self, block: &Block, needed: &ColumnSet) -> bool {
        block.stage == Stage::From && block.tables.len() == 1 && block.terms.is_empty() && self.is_stored(block, needed)
    }

    /// The block of a subquery whose matches pass `on`. Teradata has no TOP, SAMPLE or window right in one.
    fn subquery(&mut self, id: Id, on: ScalarId, needed: &ColumnSet) -> Result<Block<'q>> {
        let below = needed | &self.symbols[on].columns;
        let block = self.block(id, &below)?;
        let block = self.at_most(Stage::Grouped, block, &below)?;
        self.filter(block, on, needed)
    }

    fn subquery_text(&mut self, id: Id, on: ScalarId, mut entries: Vec<Entry<'q>>) -> Result<String> {
        if on == ScalarId::TRUE && self.is_union(id) && !entries.is_empty() {
            return Ok(nested(&self.select(id, &entries, &[])?));
        }
        let needed = self.reads(&entries);
        let mut block = self.subquery(id, on, &needed)?;
        if entries.is_empty() {
            entries.push(self.filler(&block));
        } else {
            block = self.keep_aggregated(block, &entries, &needed)?;
        }
        let text = self.render(&block, &entries, &[])?;
        self.release(&block);
        Ok(nested(&text))
    }

    fn is_union(&self, id: Id) -> bool {
        match self.rel(id) {
            Rel::Aggregate { grouping, input } if grouping.calls.is_empty() => {
                matches!(self.rel(*input), Rel::UnionAll { .. })
            }
            rel => matches!(rel, Rel::UnionAll { .. }),
        }
    }

    fn scalar_subquery(
        &mut self,
        mut block: Block<'q>,
        on: ScalarId,
        right: Id,
        needed: &ColumnSet,
    ) -> Result<Block<'q>> {
        let columns = needed & &self.facts(right).columns;
        let text = |column| self.subquery_text(right, on, vec![self.entry(column, Name::default(), Place::Result)]);
        // Printing one subquery names the other columns again, so all get their text at the end.
        let texts: Vec<String> = columns.iter().map(text).try_collect()?;
        for (column, text) in columns.iter().zip(texts) {
            self.define(&mut block, column, text);
            self.aggregates.remove(column);
            self.subqueries.insert(column);
        }
        Ok(block)
    }

    /// IN or ANY where comparisons alone tie the sides; NOT IN or ALL where NULLs match; else EXISTS.
    fn search(
        &mut self,
        mut block: Block<'q>,
        kind: JoinKind,
        on: ScalarId,
        [left, right]: [Id; 2],
    ) -> Result<Block<'q>> {
        let mut keys = Vec::new();
        let mut rest = Vec::new();
        let inner = self.facts(right).columns.clone();
        let terms = self.symbols.conjuncts(on);
        for &term in &terms {
            let test = if kind == JoinKind::Anti { self.symbols.operand(term, &Op::NotFalse) } else { Some(term) };
            let is_key = |&(outer, comparison, own): &(ScalarId, Comparison, ScalarId)| {
                let outer = &self.symbols[outer];
                let own = &self.symbols[own];
                let can_be_said = comparison == Comparison::Eq || (terms.len() == 1 && !self.is_portable());
                can_be_said
                    && !outer.columns.intersects(&inner)
                    && own.columns.is_subset(&inner)
                    && !own.columns.is_empty()
            };
            let parts = test.and_then(|it| self.symbols.comparison(it));
            match parts.into_iter().flat_map(|(a, test, b)| [(a, test, b), (b, test.flipped(), a)]).find(is_key) {
                Some(key) => keys.push(key),
                None => rest.push(term),
            }
        }
        let mut rest = self.symbols.and(rest);
        let is_tied = (&self.symbols[rest].columns | &self.facts(right).outer).intersects(&self.facts(left).columns);
        if (kind == JoinKind::Semi && is_tied) || (keys.len() > 1 && self.is_portable()) {
            keys = Vec::new();
            rest = on;
        }
        let mut tested = Vec::new();
        let mut entries = Vec::new();
        let not = if kind == JoinKind::Anti { "NOT " } else { "" };
        let test = match keys.first().map(|key| key.1) {
            Some(Comparison::Eq) | None => format!("{not}IN"),
            Some(other) if kind == JoinKind::Anti => format!("{} ALL", other.negated().symbol()),
            Some(other) => format!("{} ANY", other.symbol()),
        };
        for (outer, _, own) in keys {
            let outer = self.inline(outer);
            let [outer, own] = self.without_conversions([outer, own]);
            tested.push(self.compared(outer)?);
            entries.push(Entry { scalar: own, name: Name::default(), place: Place::Operand, output: None });
        }
        let query = self.subquery_text(right, rest, entries)?;
        let text = match &tested[..] {
            [] => format!("{not}EXISTS {query}"),
            [value] => format!("{value} {test} {query}"),
            values => format!("({}) {test} {query}", values.join(", ")),
        };
        block.terms.push(Term { text, reads: None });
        Ok(block)
    }
}

/// A block's tables as one entry of FROM, with the terms that found no place in it.
fn parenthesized(block: Block) -> Block {
    if block.tables.len() <= 1 {
        return block;
    }
    let (from, rest) = from_clause(&block.tables, &block.terms);
    let labels = block.tables.iter().flat_map(|table| table.labels.clone()).collect();
    let tables = vec![Table { text: nested(&from), labels, columns: block.stored(), outer: None }];
    Block { tables, terms: rest.into_iter().map(|text| Term { text, reads: None }).collect(), ..block }
}

/// The text of FROM, in which each term that joins tables is in the first ON that can have it, and the other terms.
pub(super) fn from_clause(tables: &[Table], terms: &[Term]) -> (String, Vec<String>) {
    let joins =
        |term: &&Term| term.reads.as_ref().is_some_and(|reads| !tables.iter().any(|it| reads.is_subset(&it.columns)));
    let (mut joining, rest): (Vec<&Term>, Vec<&Term>) = terms.iter().partition(joins);
    let mut waiting = tables.iter().collect_vec();
    let mut placed = ColumnSet::new();
    let mut text = String::new();
    while !waiting.is_empty() {
        // Among inner joins, the next table is one that a term ties to those before.
        let movable = waiting.iter().take_while(|table| table.outer.is_none()).count();
        let completed_by = |term: &&Term| {
            let missing = term.reads.as_ref()? - &placed;
            waiting[..movable].iter().position(|table| missing.is_subset(&table.columns))
        };
        let table =
            waiting.remove(if text.is_empty() { 0 } else { joining.iter().find_map(completed_by).unwrap_or(0) });
        placed |= &table.columns;
        let is_complete = |term: &mut &Term| term.reads.as_ref().is_some_and(|reads| reads.is_subset(&placed));
        text += &match &table.outer {
            _ if text.is_empty() => table.text.clone(),
            Some((JoinKind::Full, on)) => format!("\nFULL OUTER JOIN {}\n  ON {on}", table.text),
            Some((_, on)) => format!("\nLEFT OUTER JOIN {}\n  ON {on}", table.text),
            None => match &joining.extract_if(.., is_complete).map(|term| term.text.clone()).collect_vec()[..] {
                [] => format!("\nCROSS JOIN {}", table.text),
                on => format!("\nINNER JOIN {}\n  ON {}", table.text, conjunction(on, "    ")),
            },
        };
    }
    (text, joining.into_iter().chain(rest).map(|term| term.text.clone()).collect())
}
