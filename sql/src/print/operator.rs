//! Each operator as a change to the block of its input.

use itertools::Itertools;
use spoolcast_algebra::{Binding, ColumnId, ColumnSet, Id, Name, Origin, Purity, Rel, Sample, ScalarId, Size, View};

use super::block::{Conjunct, SelectBlock, SelectStage, ValueUsage};
use super::{SqlPrinter, cannot};
use crate::error::Result;
use crate::text::names::object_name;

/// The operators that writing out computed columns in one scalar may repeat, so that text cannot grow exponentially.
const MOST_REPEATED: u32 = 100;

impl<'q> SqlPrinter<'q> {
    /// The block that gives the `needed` columns of an operator.
    #[recursive::recursive]
    pub(super) fn block(&mut self, id: Id, needed: &ColumnSet) -> Result<SelectBlock<'q>> {
        if let Some(construct) = self.symbols.approximated {
            return Err(cannot(format_args!("a statement with {construct}, which is only approximated,")));
        }
        let rel = self.rel(id);
        let below = needed | &rel.reads(&self.symbols, Some(needed));
        let wanted = || rel.bindings().iter().filter(|binding| needed.contains(binding.column)).copied().collect_vec();
        match rel {
            Rel::Unit => Ok(SelectBlock::default()),
            Rel::Scan(source) => {
                self.scanned.push(*source);
                let symbols = &self.query.symbols;
                let source = &symbols[*source];
                let columns = source.columns.iter().map(|column| (column, symbols[column].name.clone()));
                Ok(self.table(&object_name(&source.name), Some(&source.name.name), source.label(), columns))
            }
            Rel::View { view, input } => self.view(view, *input, needed),
            Rel::Shared(reader) => self.shared(reader),
            Rel::Keep { input, .. } => self.block(*input, needed),
            Rel::Filter { condition, input } => {
                let block = self.block(*input, &below)?;
                self.filter(block, *condition, needed)
            }
            Rel::Project { input, .. } => {
                let block = self.block(*input, &below)?;
                self.project(block, &wanted(), &below)
            }
            &Rel::Join { kind, on, inputs } => self.join(kind, on, inputs, needed),
            Rel::Aggregate { grouping, .. } if self.intersect_or_except(id).is_some() => {
                self.as_derived(id, &grouping.keys)
            }
            Rel::Aggregate { grouping, input } => self.aggregate(*input, &grouping.keys, &wanted()),
            Rel::Rollup { rollup, input } => self.rollup(*input, rollup, &wanted()),
            Rel::Window { window, input } => {
                let block = self.block(*input, &below)?;
                self.window(block, window, &wanted(), &below)
            }
            Rel::Top { top, input }
                if self.engine().is_some() && (top.with_ties || matches!(top.size, Size::Fraction(_))) =>
            {
                let block = self.block(*input, &below)?;
                self.ranked_top(block, top, &below)
            }
            Rel::Top { top, input } => {
                let block = self.block(*input, &below)?;
                let block = self.wrap_if_fused(block, &below)?;
                // Teradata has no TOP beside QUALIFY, nor on the order of a window function.
                let stage = if self.is_portable() { SelectStage::Windowed } else { SelectStage::Grouped };
                Ok(SelectBlock {
                    top: Some(top),
                    stage: SelectStage::Closed,
                    ..self.wrap_if_past(stage, block, &below)?
                })
            }
            Rel::Sample { sample, input } => {
                let block = self.block(*input, &below)?;
                let block = self.wrap_if_past(SelectStage::Qualified, block, &below)?;
                self.sample(block, sample)
            }
            Rel::UnionAll { inputs, .. } if inputs.is_empty() => Err(cannot("a union of nothing")),
            Rel::UnionAll { .. } => self.as_derived(id, &(needed & &self.facts(id).columns)),
        }
    }

    /// A view is printed by its name, with what rules have pushed into it as a condition outside.
    fn view(&mut self, view: &View, input: Id, needed: &ColumnSet) -> Result<SelectBlock<'q>> {
        let mut columns = view.columns.iter().map(|(name, column)| (*column, name.clone())).collect_vec();
        for column in self.facts(input).columns.iter() {
            if matches!(self.symbols[column].origin, Origin::RowId(_)) {
                columns.push((column, Name::default()));
            }
        }
        let alias = view.alias.as_ref().unwrap_or(&view.name.name);
        let block = self.table(&object_name(&view.name), Some(&view.name.name), alias, columns);
        self.filter(block, view.pushed, needed)
    }

    /// A set operation, as a derived table.
    fn as_derived(&mut self, id: Id, columns: &ColumnSet) -> Result<SelectBlock<'q>> {
        let entries = self.derived_table_entries(columns)?;
        let query = self.select(id, &entries, &[])?;
        Ok(self.derived(&query, columns, &entries))
    }

    pub(super) fn filter(
        &mut self,
        block: SelectBlock<'q>,
        condition: ScalarId,
        needed: &ColumnSet,
    ) -> Result<SelectBlock<'q>> {
        if condition == ScalarId::TRUE {
            return Ok(block);
        }
        let below = needed | &self.symbols[condition].columns;
        let last_stage = if self.is_portable() { SelectStage::Grouped } else { SelectStage::Qualified };
        let mut block = self.wrap_if_past(last_stage, block, &below)?;
        let inlined = self.inline(condition);
        let reads = &self.symbols[inlined].columns;
        // QUALIFY needs a window function in its block, and HAVING an aggregate or a key.
        let suits_clause = match block.stage {
            SelectStage::From => true,
            SelectStage::Grouped => !reads.is_empty(),
            _ => !reads.is_subset(&block.table_columns()),
        };
        if self.repeats_too_much(condition) || !suits_clause {
            block = self.wrap(block, &below)?;
        }
        block.is_random |= self.symbols[inlined].purity == Purity::Volatile;
        for term in self.symbols.conjuncts(condition) {
            let term = self.term(term)?;
            match block.stage {
                SelectStage::From => block.terms.push(term),
                SelectStage::Grouped => block.having.push(term.text),
                _ => {
                    block.qualify.push(term.text);
                    block.stage = SelectStage::Qualified;
                }
            }
        }
        Ok(block)
    }

    fn term(&mut self, condition: ScalarId) -> Result<Conjunct> {
        let inlined = self.inline(condition);
        let columns = &self.symbols[inlined].columns;
        let reads = if columns.intersects(&self.subqueries) { None } else { Some(columns.clone()) };
        Ok(Conjunct { text: self.conjunct(condition)?, reads })
    }

    pub(super) fn project(
        &mut self,
        mut block: SelectBlock<'q>,
        bindings: &[Binding],
        needed: &ColumnSet,
    ) -> Result<SelectBlock<'q>> {
        if bindings.iter().any(|binding| self.symbols.column(binding.scalar).is_none()) {
            block = self.wrap_if_fused(block, needed)?;
        }
        let repeats = bindings.iter().any(|binding| self.repeats_too_much(binding.scalar));
        if repeats || !bindings.is_empty() && block.stage == SelectStage::Closed {
            block = self.wrap(block, needed)?;
        }
        for binding in bindings {
            let scalar = self.inline(binding.scalar);
            self.expressions.insert(binding.column, scalar);
            self.computed.insert(binding.column);
            block.columns.insert(binding.column);
            if self.symbols[scalar].purity != Purity::Pure {
                block.stage = SelectStage::Closed;
            }
        }
        Ok(block)
    }

    /// Whether the computed columns that a scalar reads should get names in a derived table first.
    fn repeats_too_much(&mut self, scalar: ScalarId) -> bool {
        let computed = &self.symbols[scalar].columns & &self.computed;
        let once: u32 = computed.iter().map(|column| self.symbols[self.expressions[&column]].size).sum();
        let inlined = self.inline(scalar);
        self.symbols[inlined].size > self.symbols[scalar].size + once + MOST_REPEATED
    }

    /// Gives a column a text of its own.
    pub(super) fn define(&mut self, block: &mut SelectBlock, column: ColumnId, text: String) {
        self.texts.insert(column, text);
        self.computed.remove(column);
        block.columns.insert(column);
    }

    pub(super) fn column_texts(&mut self, columns: impl IntoIterator<Item = ColumnId>) -> Result<Vec<String>> {
        columns.into_iter().map(|column| self.text(self.symbols.read(column), ValueUsage::Operand)).collect()
    }

    fn sample(&mut self, mut block: SelectBlock<'q>, sample: &Sample) -> Result<SelectBlock<'q>> {
        if self.is_portable() {
            return Err(cannot("SAMPLE for another engine"));
        }
        let replacement = if sample.with_replacement { "WITH REPLACEMENT " } else { "" };
        let allocation = if sample.randomized { "RANDOMIZED ALLOCATION " } else { "" };
        let mut sizes = sample.sizes.iter().map(Size::to_string);
        block.sample = format!("{replacement}{allocation}{}", sizes.join(", "));
        if let Some(id) = sample.id {
            self.define(&mut block, id, "SAMPLEID".to_owned());
        }
        Ok(SelectBlock { stage: SelectStage::Closed, ..block })
    }
}
