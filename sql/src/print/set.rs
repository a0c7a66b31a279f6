//! UNION, INTERSECT and EXCEPT.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{ColumnId, ColumnSet, Id, JoinKind, Name, Op, Rel, ScalarId, SortKey};

use super::SqlPrinter;
use super::block::{ListEntry, SelectBlock, ValueUsage};
use super::layout::list;
use super::lowering::converted;
use crate::error::Result;

/// One SELECT of a set operation.
pub(super) struct SetBranch {
    /// The operator in front of it, unless it is the first.
    keyword: &'static str,
    rows: Id,
    /// Its own column for each column of the result.
    columns: FxHashMap<ColumnId, ColumnId>,
}

impl<'q> SqlPrinter<'q> {
    /// The query as a set operation, if the operators are one and the entries and order are its columns.
    pub(super) fn set_operation(
        &mut self,
        id: Id,
        entries: &[ListEntry<'q>],
        order: &[SortKey],
    ) -> Result<Option<String>> {
        let columns: Option<Vec<_>> = entries.iter().map(|entry| self.symbols.column(entry.scalar)).collect();
        let Some(columns) = columns else { return Ok(None) };
        if let Rel::Project { bindings, input } = self.rel(id) {
            let unconverted = entries.iter().zip(&columns).map(|(entry, &column)| {
                let binding = bindings.iter().find(|binding| binding.column == column);
                let scalar = binding.map_or(entry.scalar, |binding| self.without_conversion(binding.scalar));
                ListEntry { scalar, ..entry.clone() }
            });
            let is_stored = entries.iter().all(|entry| entry.usage == ValueUsage::Converted) && !self.is_portable();
            return if is_stored { self.set_operation(*input, &unconverted.collect_vec(), order) } else { Ok(None) };
        }
        let Some(branches) = self.branches(id, &columns) else { return Ok(None) };
        let mut order_by = Vec::new();
        for key in order {
            let Some(position) = columns.iter().position(|&column| column == key.column) else { return Ok(None) };
            order_by.push(self.order_key((position + 1).to_string(), key));
        }

        let first = &branches[0];
        // The first SELECT gives the types even where the result as a whole is converted.
        let first_entries = entries.iter().zip(&columns).map(|(entry, column)| ListEntry {
            scalar: self.symbols.read(first.columns[column]),
            usage: ValueUsage::Result,
            ..entry.clone()
        });
        let mut text = self.operand(first.rows, first_entries.collect())?;
        for branch in &branches[1..] {
            let entries =
                columns.iter().map(|column| self.entry(branch.columns[column], Name::default(), ValueUsage::Branch));
            let select = self.operand(branch.rows, entries.collect())?;
            text.extend(["\n", branch.keyword, "\n", &select]);
        }
        if !order_by.is_empty() {
            text.extend(["\nORDER BY ", &list(&order_by)]);
        }
        Ok(Some(text))
    }

    /// A value without the conversion that INSERT makes by itself. One to text stays, as it goes by a FORMAT.
    fn without_conversion(&self, scalar: ScalarId) -> ScalarId {
        let is_text = |value: ScalarId| self.symbols[value].ty.text().is_some();
        let is_translation = |value: ScalarId| matches!(self.symbols[value].op, Op::Translate { .. });
        match converted(&self.symbols, scalar).filter(|&value| is_text(value) || !is_text(scalar)) {
            Some(value) if is_translation(scalar) || is_translation(value) => self.without_conversion(value),
            Some(value) => value,
            None => scalar,
        }
    }

    /// The SELECTs of a set operation that gives just these columns, if the operators are one.
    fn branches(&self, mut id: Id, columns: &[ColumnId]) -> Option<Vec<SetBranch>> {
        let mut is_distinct = false;
        loop {
            match self.rel(id) {
                Rel::Keep { input, .. } => id = *input,
                Rel::Aggregate { grouping, input }
                    if !columns.is_empty() && grouping.keys == columns.iter().copied().collect() =>
                {
                    if let Some(branches) = self.intersect_or_except(id) {
                        return Some(branches);
                    }
                    id = *input;
                    is_distinct = true;
                }
                Rel::UnionAll { union, inputs } => {
                    // One SELECT alone has no UNION to drop its duplicates.
                    let fewest = if is_distinct { 2 } else { 1 };
                    if inputs.len() < fewest || !columns.iter().all(|column| union.outputs.contains(column)) {
                        return None;
                    }
                    let keyword = if is_distinct { "UNION" } else { "UNION ALL" };
                    let branches = inputs.iter().zip(&union.branches).map(|(&rows, own)| {
                        let columns = union.outputs.iter().copied().zip(own.iter().copied()).collect();
                        SetBranch { keyword, rows, columns }
                    });
                    return Some(branches.collect());
                }
                _ => return None,
            }
        }
    }

    /// The SELECTs, if this is DISTINCT over searches for rows that are the same in all its keys. As EXISTS, with its
    /// tests for NULL, such a search would be a product join.
    pub(super) fn intersect_or_except(&self, id: Id) -> Option<Vec<SetBranch>> {
        let Rel::Aggregate { grouping, input } = self.rel(id) else { return None };
        if !grouping.calls.is_empty() {
            return None;
        }
        let mut branches: Vec<SetBranch> = Vec::new();
        let mut rows = *input;
        while let Rel::Join { kind, on, inputs: [left, right] } = *self.rel(rows) {
            let keyword = match kind {
                JoinKind::Semi => "INTERSECT",
                JoinKind::Anti => "EXCEPT",
                _ => break,
            };
            // INTERSECT binds more tightly than EXCEPT, so a chain has one of them only.
            if branches.last().is_some_and(|later| later.keyword != keyword) {
                break;
            }
            let Some(columns) = self.matched_columns(&grouping.keys, on, right) else { break };
            branches.push(SetBranch { keyword, rows: right, columns });
            rows = left;
        }
        if branches.is_empty() {
            return None;
        }
        branches.push(SetBranch { keyword: "", rows, columns: grouping.keys.iter().map(|key| (key, key)).collect() });
        branches.reverse();
        Some(branches)
    }

    /// The column of `right` for each key, if `on` asks that each key be the same as one, and asks nothing else.
    fn matched_columns(&self, keys: &ColumnSet, on: ScalarId, right: Id) -> Option<FxHashMap<ColumnId, ColumnId>> {
        let facts = self.facts(right);
        if keys.is_empty() || !facts.outer.is_empty() {
            return None;
        }
        let mut pairs = Vec::new();
        for term in self.symbols.conjuncts(on) {
            let term = &self.symbols[term];
            let (Op::Same, &[a, b]) = (&term.op, &term.args[..]) else { return None };
            let a = self.symbols.column(a)?;
            let b = self.symbols.column(b)?;
            let (key, other) = if keys.contains(a) { (a, b) } else { (b, a) };
            if !facts.columns.contains(other) || self.symbols[a].ty != self.symbols[b].ty {
                return None;
            }
            pairs.push((key, other));
        }
        let covers_keys = pairs.iter().map(|&(key, _)| key).sorted().eq(keys.iter());
        covers_keys.then(|| pairs.into_iter().collect())
    }

    /// One SELECT of a set operation. Teradata wants it to have a FROM, and no TOP or SAMPLE.
    pub(super) fn operand(&mut self, id: Id, mut entries: Vec<ListEntry<'q>>) -> Result<String> {
        let needed = self.reads(&entries);
        let mut block = self.block(id, &needed)?;
        if block.top.is_some() || !block.sample.is_empty() {
            block = self.wrap(block, &needed)?;
        }
        block = self.keep_aggregated(block, &entries, &needed)?;
        if block.tables.is_empty() && !self.is_portable() {
            block.tables = self.wrap(SelectBlock::default(), &needed)?.tables;
        }
        if entries.is_empty() {
            entries.push(ListEntry { name: "filler".into(), ..self.filler(&block) });
        }
        let text = self.render(&block, &entries, &[])?;
        self.release_labels(&block);
        Ok(text)
    }
}
