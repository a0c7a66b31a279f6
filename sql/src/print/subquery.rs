//! Joins that return one side only, as subqueries.

use itertools::Itertools;
use spoolcast_algebra::{ColumnSet, Comparison, Id, JoinKind, Name, Op, Rel, ScalarId};

use super::SqlPrinter;
use super::block::{Conjunct, ListEntry, SelectBlock, SelectStage, ValueUsage};
use super::layout::nested;
use crate::error::Result;

/// A term that IN, ANY or ALL can say: `outer comparison inner`, where only `inner` reads the subquery's rows.
#[derive(Clone, Copy)]
struct SearchKey {
    outer: ScalarId,
    comparison: Comparison,
    inner: ScalarId,
}

impl<'q> SqlPrinter<'q> {
    /// A semijoin or antijoin. It is IN or ANY where comparisons alone tie the sides; NOT IN or ALL where NULLs match;
    /// and else EXISTS.
    pub(super) fn search(
        &mut self,
        mut block: SelectBlock<'q>,
        kind: JoinKind,
        on: ScalarId,
        inputs: [Id; 2],
    ) -> Result<SelectBlock<'q>> {
        let (keys, rest) = self.search_keys(kind, on, inputs);
        let mut tested = Vec::new();
        let mut entries = Vec::new();
        for key in &keys {
            let outer = self.inline(key.outer);
            let [outer, inner] = self.without_conversions([outer, key.inner]);
            tested.push(self.compared(outer)?);
            entries.push(ListEntry { scalar: inner, name: Name::default(), usage: ValueUsage::Operand, output: None });
        }
        let query = self.subquery_text(inputs[1], rest, entries)?;
        let not = if kind == JoinKind::Anti { "NOT " } else { "" };
        let operator = match keys.first().map(|key| key.comparison) {
            None => format!("{not}EXISTS"),
            Some(Comparison::Eq) => format!("{not}IN"),
            Some(other) if kind == JoinKind::Anti => format!("{} ALL", other.negated().symbol()),
            Some(other) => format!("{} ANY", other.symbol()),
        };
        let text = match &tested[..] {
            [] => format!("{operator} {query}"),
            [value] => format!("{value} {operator} {query}"),
            values => format!("({}) {operator} {query}", values.join(", ")),
        };
        block.terms.push(Conjunct { text, reads: None });
        Ok(block)
    }

    /// The terms of `on` that stand in front of the subquery, and the condition that is left for its WHERE.
    fn search_keys(&mut self, kind: JoinKind, on: ScalarId, [left, right]: [Id; 2]) -> (Vec<SearchKey>, ScalarId) {
        let terms = self.symbols.conjuncts(on);
        // Rows of several values can only be equal, and SQLite has neither ANY nor ALL.
        let can_say_any = terms.len() == 1 && !self.is_portable();
        let mut keys = Vec::new();
        let mut rest = Vec::new();
        for &term in &terms {
            match self.search_key(kind, term, right) {
                Some(key) if key.comparison == Comparison::Eq || can_say_any => keys.push(key),
                _ => rest.push(term),
            }
        }
        let rest = self.symbols.and(rest);
        let read_inside = &self.symbols[rest].columns | &self.facts(right).outer;
        let is_correlated = read_inside.intersects(&self.facts(left).columns);
        if (kind == JoinKind::Semi && is_correlated) || (keys.len() > 1 && self.is_portable()) {
            return (Vec::new(), on);
        }
        (keys, rest)
    }

    fn search_key(&self, kind: JoinKind, term: ScalarId, subquery: Id) -> Option<SearchKey> {
        // NOT IN and ALL also drop a row whose comparison is UNKNOWN.
        let test = if kind == JoinKind::Anti { self.symbols.operand(term, &Op::NotFalse)? } else { term };
        let (a, comparison, b) = self.symbols.comparison(test)?;
        let own_columns = &self.facts(subquery).columns;
        let readings = [
            SearchKey { outer: a, comparison, inner: b },
            SearchKey { outer: b, comparison: comparison.flipped(), inner: a },
        ];
        readings.into_iter().find(|key| {
            let inner = &self.symbols[key.inner].columns;
            !self.symbols[key.outer].columns.intersects(own_columns)
                && !inner.is_empty()
                && inner.is_subset(own_columns)
        })
    }

    pub(super) fn scalar_subquery(
        &mut self,
        mut block: SelectBlock<'q>,
        on: ScalarId,
        right: Id,
        needed: &ColumnSet,
    ) -> Result<SelectBlock<'q>> {
        let columns = needed & &self.facts(right).columns;
        let text =
            |column| self.subquery_text(right, on, vec![self.entry(column, Name::default(), ValueUsage::Result)]);
        // Printing one subquery names the other columns again, so all get their text at the end.
        let texts: Vec<String> = columns.iter().map(text).try_collect()?;
        for (column, text) in columns.iter().zip(texts) {
            self.define(&mut block, column, text);
            self.aggregates.remove(column);
            self.subqueries.insert(column);
        }
        Ok(block)
    }

    fn subquery_text(&mut self, id: Id, on: ScalarId, mut entries: Vec<ListEntry<'q>>) -> Result<String> {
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
        self.release_labels(&block);
        Ok(nested(&text))
    }

    /// The block of a subquery whose matches pass `on`. Teradata has no TOP, SAMPLE or window right in one.
    fn subquery(&mut self, id: Id, on: ScalarId, needed: &ColumnSet) -> Result<SelectBlock<'q>> {
        let below = needed | &self.symbols[on].columns;
        let block = self.block(id, &below)?;
        let block = self.wrap_if_past(SelectStage::Grouped, block, &below)?;
        self.filter(block, on, needed)
    }

    fn is_union(&self, id: Id) -> bool {
        match self.rel(id) {
            Rel::Aggregate { grouping, input } if grouping.calls.is_empty() => {
                matches!(self.rel(*input), Rel::UnionAll { .. })
            }
            rel => matches!(rel, Rel::UnionAll { .. }),
        }
    }
}
