//! UNION, INTERSECT and EXCEPT.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Id, JoinKind, Name, Op, Rel, SortKey};

use super::Printer;
use super::block::{Block, Entry, Place};
use super::layout::list;
use crate::error::Result;

/// One SELECT of a set operation: the keyword before it, its rows, and its column for each column of the result.
type Operand = (&'static str, Id, Vec<(ColumnId, ColumnId)>);

impl<'q> Printer<'q> {
    /// The query as a set operation, if the operators are one and the entries and order are its columns.
    pub(super) fn set_operation(&mut self, id: Id, entries: &[Entry<'q>], order: &[SortKey]) -> Result<Option<String>> {
        let columns: Option<Vec<_>> = entries.iter().map(|entry| self.symbols.column(entry.scalar)).collect();
        let Some((operands, columns)) = columns.and_then(|it| Some((self.operands(id, &it)?, it))) else {
            return Ok(None);
        };
        let position = |key: &SortKey| columns.iter().position(|&column| column == key.column);
        let sorted: Option<Vec<_>> =
            order.iter().map(|key| Some(self.sort_key((position(key)? + 1).to_string(), key))).collect();
        let Some(sorted) = sorted else { return Ok(None) };
        let mut text = String::new();
        for (keyword, input, own) in operands {
            let own: rustc_hash::FxHashMap<_, _> = own.into_iter().collect();
            let entry = |(entry, column): (&Entry<'q>, &ColumnId)| match text.is_empty() {
                // The first SELECT gives the types even where the result as a whole is converted.
                true => Entry { scalar: self.symbols.read(own[column]), place: Place::Result, ..entry.clone() },
                false => self.entry(own[column], Name::default(), Place::Branch),
            };
            let select = self.operand(input, entries.iter().zip(&columns).map(entry).collect())?;
            text = if text.is_empty() { select } else { text + "\n" + keyword + "\n" + &select };
        }
        Ok(Some(if sorted.is_empty() { text } else { format!("{text}\nORDER BY {}", list(&sorted)) }))
    }

    fn operands(&self, mut id: Id, columns: &[ColumnId]) -> Option<Vec<Operand>> {
        let mut keyword = "UNION ALL";
        loop {
            match self.rel(id) {
                Rel::Keep { input, .. } => id = *input,
                Rel::Aggregate { grouping, input }
                    if !columns.is_empty() && grouping.keys == columns.iter().copied().collect() =>
                {
                    if let Some(operands) = self.comparisons(id) {
                        return Some(operands);
                    }
                    id = *input;
                    keyword = "UNION";
                }
                Rel::UnionAll { union, inputs } if inputs.len() > 1 || (inputs.len() == 1 && keyword != "UNION") => {
                    let paired =
                        |branch: &Vec<ColumnId>| union.outputs.iter().copied().zip(branch.iter().copied()).collect();
                    let operands =
                        inputs.iter().zip(&union.branches).map(|(&input, branch)| (keyword, input, paired(branch)));
                    return columns.iter().all(|it| union.outputs.contains(it)).then(|| operands.collect());
                }
                _ => return None,
            }
        }
    }

    /// The operands, if this is DISTINCT over searches for rows that are the same in all its keys. As EXISTS, with its
    /// tests for NULL, such a search would be a product join.
    pub(super) fn comparisons(&self, id: Id) -> Option<Vec<Operand>> {
        let Rel::Aggregate { grouping, input: mut id } = self.rel(id).clone() else { return None };
        let mut operands: Vec<Operand> = Vec::new();
        while let &Rel::Join { kind: kind @ (JoinKind::Semi | JoinKind::Anti), on, inputs: [left, right] } =
            self.rel(id)
        {
            let pair = |&term: &_| {
                let term: &spoolcast_algebra::Scalar = &self.symbols[term];
                let (a, b) = term
                    .args
                    .iter()
                    .flat_map(|&it| self.symbols.column(it))
                    .collect_tuple()
                    .filter(|_| term.op == Op::Same)?;
                let (key, other) = if grouping.keys.contains(a) { (a, b) } else { (b, a) };
                (self.facts(right).columns.contains(other) && self.symbols[a].ty == self.symbols[b].ty)
                    .then_some((key, other))
            };
            let pairs: Option<Vec<_>> = self.symbols.conjuncts(on).iter().map(pair).collect();
            let keyword = if kind == JoinKind::Semi { "INTERSECT" } else { "EXCEPT" };
            // INTERSECT binds more tightly than EXCEPT, so a chain has one of them only.
            let fits = operands.last().is_none_or(|last| last.0 == keyword) && self.facts(right).outer.is_empty();
            let covers =
                |pairs: &Vec<(ColumnId, ColumnId)>| pairs.iter().map(|it| it.0).sorted().eq(grouping.keys.iter());
            let Some(pairs) = pairs.filter(|pairs| fits && !pairs.is_empty() && covers(pairs)) else { break };
            operands.push((keyword, right, pairs));
            id = left;
        }
        operands.push(("", id, grouping.keys.iter().map(|key| (key, key)).collect()));
        operands.reverse();
        (operands.len() > 1 && grouping.calls.is_empty()).then_some(operands)
    }

    /// One SELECT of a set operation. Teradata wants it to have a FROM, and no TOP or SAMPLE.
    pub(super) fn operand(&mut self, id: Id, mut entries: Vec<Entry<'q>>) -> Result<String> {
        let needed = self.reads(&entries);
        let mut block = self.block(id, &needed)?;
        if block.top.is_some() || !block.sample.is_empty() {
            block = self.wrap(block, &needed)?;
        }
        block = self.keep_aggregated(block, &entries, &needed)?;
        if block.tables.is_empty() && !self.is_portable() {
            block.tables = self.wrap(Block::default(), &needed)?.tables;
        }
        if entries.is_empty() {
            entries.push(Entry { name: "filler".into(), ..self.filler(&block) });
        }
        let text = self.render(&block, &entries, &[])?;
        self.release(&block);
        Ok(text)
    }
}
