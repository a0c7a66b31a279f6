//! Each operator as a change to the block of its input.

use itertools::Itertools;
use spoolcast_algebra::{
    Binding, ColumnId, ColumnSet, Id, Name, Op, Purity, Rel, Rollup, Sample, ScalarId, Size, Window, WindowFunction,
};

use super::block::{Block, Group, Place, Stage, Term};
use super::layout::list;
use super::{Printer, cannot};
use crate::error::Result;
use crate::language::functions::IGNORE_NULLS;
use crate::text::names::object_name;

/// The operators that writing out computed columns in one scalar may repeat, so that text cannot grow exponentially.
const MOST_REPEATED: u32 = 100;

impl<'q> Printer<'q> {
    /// The block that gives the `needed` columns of an operator.
    #[recursive::recursive]
    pub(super) fn block(&mut self, id: Id, needed: &ColumnSet) -> Result<Block<'q>> {
        if let Some(construct) = self.symbols.approximated {
            return Err(cannot(format_args!("a statement with {construct}, which is only approximated,")));
        }
        let rel = self.rel(id);
        let below = needed | &rel.reads(&self.symbols, Some(needed));
        let wanted = || rel.bindings().iter().filter(|binding| needed.contains(binding.column)).copied().collect_vec();
        match rel {
            Rel::Unit => Ok(Block::default()),
            Rel::Scan(source) => {
                self.scanned.push(*source);
                let symbols = &self.query.symbols;
                let source = &symbols[*source];
                let columns = source.columns.iter().map(|column| (column, symbols[column].name.clone()));
                Ok(self.table(&object_name(&source.name), Some(&source.name.name), source.label(), columns))
            }
            Rel::View { view, input } => {
                let is_row_id = |&it: &ColumnId| matches!(self.symbols[it].origin, spoolcast_algebra::Origin::RowId(_));
                let row_ids =
                    self.facts(*input).columns.iter().filter(is_row_id).map(|it| (it, Name::default())).collect_vec();
                let columns = view.columns.iter().map(|(name, column)| (*column, name.clone())).chain(row_ids);
                let alias = view.alias.as_ref().unwrap_or(&view.name.name);
                let block = self.table(&object_name(&view.name), Some(&view.name.name), alias, columns);
                self.filter(block, view.pushed, needed)
            }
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
            Rel::Aggregate { grouping, .. } if self.comparisons(id).is_some() => self.as_derived(id, &grouping.keys),
            Rel::Aggregate { grouping, input } => {
                let block = self.grouped_input(*input, &grouping.keys, &wanted(), false)?;
                self.aggregate(block, &grouping.keys, &wanted())
            }
            Rel::Rollup { rollup, input } => {
                let block =
                    self.grouped_input(*input, &rollup.keys.iter().map(|key| key.1).collect(), &wanted(), true)?;
                self.rollup(block, rollup, &wanted())
            }
            Rel::Window { window, input } => {
                let block = self.block(*input, &below)?;
                self.window(block, window, &wanted(), &below)
            }
            Rel::Top { top, input } => {
                let block = self.block(*input, &below)?;
                // Teradata has no TOP beside QUALIFY, nor on the order of a window function.
                let stage = if self.is_portable() { Stage::Windowed } else { Stage::Grouped };
                Ok(Block { top: Some(top), stage: Stage::Closed, ..self.at_most(stage, block, &below)? })
            }
            Rel::Sample { sample, input } => {
                let block = self.block(*input, &below)?;
                let block = self.at_most(Stage::Qualified, block, &below)?;
                self.sample(block, sample)
            }
            Rel::UnionAll { inputs, .. } if inputs.is_empty() => Err(cannot("a union of nothing")),
            Rel::UnionAll { .. } => self.as_derived(id, &(needed & &self.facts(id).columns)),
        }
    }

    fn as_derived(&mut self, id: Id, columns: &ColumnSet) -> Result<Block<'q>> {
        let entries = self.exports(columns)?;
        let query = self.select(id, &entries, &[])?;
        Ok(self.derived(&query, columns, &entries))
    }

    pub(super) fn filter(&mut self, block: Block<'q>, condition: ScalarId, needed: &ColumnSet) -> Result<Block<'q>> {
        if condition == ScalarId::TRUE {
            return Ok(block);
        }
        let last = if self.is_portable() { Stage::Grouped } else { Stage::Qualified };
        let mut block = self.at_most(last, block, &(needed | &self.symbols[condition].columns))?;
        // QUALIFY needs a window function in its block, and HAVING an aggregate or a key.
        let inlined = self.inline(condition);
        let is_stored = self.symbols[inlined].columns.is_subset(&block.stored());
        if self.repeats_too_much(condition)
            || block.stage >= Stage::Windowed && is_stored
            || block.stage == Stage::Grouped && self.symbols[inlined].columns.is_empty()
        {
            block = self.wrap(block, &(needed | &self.symbols[condition].columns))?;
        }
        block.draws |= self.symbols[inlined].purity == Purity::Volatile;
        for term in self.symbols.conjuncts(condition) {
            let term = self.term(term)?;
            match block.stage {
                Stage::From => block.terms.push(term),
                Stage::Grouped => block.having.push(term.text),
                _ => {
                    block.qualify.push(term.text);
                    block.stage = Stage::Qualified;
                }
            }
        }
        Ok(block)
    }

    pub(super) fn term(&mut self, condition: ScalarId) -> Result<Term> {
        let inlined = self.inline(condition);
        let reads = Some(self.symbols[inlined].columns.clone()).filter(|reads| !reads.intersects(&self.subqueries));
        Ok(Term { text: self.conjunct(condition)?, reads })
    }

    pub(super) fn project(
        &mut self,
        mut block: Block<'q>,
        bindings: &[Binding],
        needed: &ColumnSet,
    ) -> Result<Block<'q>> {
        let repeats = bindings.iter().any(|binding| self.repeats_too_much(binding.scalar));
        if repeats || !bindings.is_empty() && block.stage == Stage::Closed {
            block = self.wrap(block, needed)?;
        }
        for binding in bindings {
            let scalar = self.inline(binding.scalar);
            self.expressions.insert(binding.column, scalar);
            self.computed.insert(binding.column);
            block.columns.insert(binding.column);
            if self.symbols[scalar].purity != Purity::Pure {
                block.stage = Stage::Closed;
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
    pub(super) fn define(&mut self, block: &mut Block, column: ColumnId, text: String) {
        self.texts.insert(column, text);
        self.computed.remove(column);
        block.columns.insert(column);
    }

    /// The input of an aggregation, as a block in which the keys and calls can be written out.
    fn grouped_input(&mut self, input: Id, keys: &ColumnSet, calls: &[Binding], plain_keys: bool) -> Result<Block<'q>> {
        let needed = calls.iter().fold(keys.clone(), |all, call| &all | &self.symbols[call.scalar].columns);
        let block = self.block(input, &needed)?;
        let block = self.at_most(Stage::From, block, &needed)?;
        let stored = block.stored();
        let mut is_awkward = false;
        let mut all_constant = !keys.is_empty();
        let mut written = Vec::new();
        for key in keys.iter() {
            let scalar = self.inline(self.symbols.read(key));
            let reads = &self.symbols[scalar].columns;
            // An unknown function may differ between two calls.
            is_awkward |= !reads.is_subset(&stored) || self.symbols[scalar].purity != Purity::Pure;
            // Two keys of a rollup that hold one value are NULL in different rows, so each needs a name.
            is_awkward |= plain_keys && (self.symbols.column(scalar).is_none() || written.contains(&scalar));
            written.push(scalar);
            all_constant &= reads.is_empty();
        }
        for call in calls {
            // An aggregate of outer columns alone would belong to the outer query.
            let scalar = self.inline(call.scalar);
            is_awkward |= !self.symbols[scalar].columns.is_empty() && !self.symbols[scalar].columns.intersects(&stored);
        }
        if is_awkward || all_constant { self.wrap(block, &needed) } else { Ok(block) }
    }

    fn column_texts(&mut self, columns: impl IntoIterator<Item = ColumnId>) -> Result<Vec<String>> {
        columns.into_iter().map(|column| self.text(self.symbols.read(column), Place::Operand)).collect()
    }

    fn grouped(&mut self, block: Block<'q>, group: Group, calls: &[Binding]) -> Result<Block<'q>> {
        let mut block = Block { stage: Stage::Grouped, group: Some(group), columns: ColumnSet::new(), ..block };
        for call in calls {
            let text = self.text(call.scalar, Place::Operand)?;
            self.define(&mut block, call.column, text);
            self.aggregates.insert(call.column);
        }
        Ok(block)
    }

    fn aggregate(&mut self, mut block: Block<'q>, keys: &ColumnSet, calls: &[Binding]) -> Result<Block<'q>> {
        // A key has to be written the same way wherever it is used, so its conversion cannot be left out there.
        for key in keys.iter() {
            let scalar = self.inline(self.symbols.read(key));
            let converts = matches!(
                self.symbols[scalar].op,
                Op::Cast { implicit: true, .. } | Op::Translate { implicit: true, .. }
            );
            if converts && !self.symbols[scalar].columns.is_empty() {
                let text = self.text(scalar, Place::Operand)?;
                self.define(&mut block, key, text);
            }
        }
        let scalars = keys.iter().map(|key| self.inline(self.symbols.read(key))).collect_vec();
        // A constant would be read as a position, and splits no group.
        let varying = keys.iter().zip(&scalars).filter(|&(_, &it)| !self.symbols[it].columns.is_empty());
        let text = list(&self.column_texts(varying.map(|(key, _)| key).collect_vec())?);
        let distinct = calls.is_empty().then_some(scalars);
        Ok(Block {
            columns: keys.iter().chain(calls.iter().map(|it| it.column)).collect(),
            ..self.grouped(block, Group { text, distinct }, calls)?
        })
    }

    fn rollup(&mut self, block: Block<'q>, rollup: &Rollup, calls: &[Binding]) -> Result<Block<'q>> {
        let inputs = rollup.keys.iter().map(|&(_, input)| input).collect_vec();
        let prefixes = (0..=inputs.len()).rev().map(|length| inputs[..length].iter().copied().collect::<ColumnSet>());
        let text = if prefixes.eq(rollup.sets.iter().cloned()) {
            format!("ROLLUP ({})", list(&self.column_texts(inputs)?))
        } else {
            let sets = rollup.sets.iter().map(|set| Ok(format!("({})", self.column_texts(set.iter())?.join(", "))));
            format!("GROUPING SETS ({})", list(&sets.collect::<Result<Vec<_>>>()?))
        };
        let mut block = self.grouped(block, Group { text, distinct: None }, calls)?;
        let copies = rollup.keys.iter().map(|&(column, input)| Binding { column, scalar: self.symbols.read(input) });
        block = self.project(block, &copies.collect_vec(), &ColumnSet::new())?;
        Ok(block)
    }

    fn window(
        &mut self,
        block: Block<'q>,
        window: &Window,
        calls: &[Binding],
        needed: &ColumnSet,
    ) -> Result<Block<'q>> {
        if calls.is_empty() {
            return Ok(block);
        }
        let keys = window.partition.iter().chain(window.order.iter().map(|key| key.column));
        let mut reads = ColumnSet::new();
        for scalar in keys.map(|key| self.symbols.read(key)).chain(calls.iter().map(|it| it.scalar)).collect_vec() {
            let inlined = self.inline(scalar);
            reads |= &self.symbols[inlined].columns;
        }
        let nests = !(&(&reads - &block.stored()) - &self.aggregates).is_empty();
        let mut block = self.at_most(if nests { Stage::Grouped } else { Stage::Windowed }, block, needed)?;
        let partition = self.column_texts(window.partition.iter())?;
        let texts = self.column_texts(window.order.iter().map(|key| key.column))?;
        let order = texts.into_iter().zip(&window.order).map(|(text, key)| self.sort_key(text, key)).join(", ");
        for call in calls {
            let Op::Window { function, frame } = self.symbols[call.scalar].op else {
                return Err(cannot("this window"));
            };
            let ranks = !matches!(function, WindowFunction::Aggregate(_));
            // Teradata ranks only by an order. All rows tie on their partition's key, or on a constant.
            let order = if order.is_empty() && ranks && !self.is_portable() {
                partition.first().map_or("1", String::as_str)
            } else {
                &order
            };
            let whole = (!ranks && !order.is_empty() && self.is_portable())
                .then_some(spoolcast_algebra::Frame { start: None, end: None });
            let parts = [
                (!partition.is_empty()).then(|| format!("PARTITION BY {}", partition.join(", "))),
                (!order.is_empty()).then(|| format!("ORDER BY {order}")),
                frame.or(whole).map(|frame| frame.to_string()),
            ];
            let text = format!(
                "{} OVER ({})",
                self.window_call(call.scalar, function)?,
                parts.into_iter().flatten().join(" ")
            );
            self.define(&mut block, call.column, text);
        }
        block.stage = Stage::Windowed;
        Ok(block)
    }

    fn window_call(&mut self, call: ScalarId, function: WindowFunction) -> Result<String> {
        let mut args = self.symbols[call].args.clone();
        let wraps =
            |op: &Op| matches!(op, Op::Opaque { pieces, .. } if pieces.last().is_some_and(|it| it == IGNORE_NULLS));
        let ignores = args.first().is_some_and(|&first| wraps(&self.symbols[first].op));
        if !ignores {
            return self.text(call, Place::Operand);
        }
        args[0] = self.symbols[args[0]].args[0];
        let call = self.symbols.with_args(call, &args);
        let text = self.text(call, Place::Operand)?;
        Ok(match function {
            WindowFunction::Lag | WindowFunction::Lead if !self.is_portable() => text + IGNORE_NULLS,
            _ => format!("{}{IGNORE_NULLS})", text.strip_suffix(')').unwrap_or(&text)),
        })
    }

    fn sample(&mut self, mut block: Block<'q>, sample: &Sample) -> Result<Block<'q>> {
        if self.is_portable() {
            return Err(cannot("SAMPLE in portable SQL"));
        }
        let replacement = if sample.with_replacement { "WITH REPLACEMENT " } else { "" };
        let allocation = if sample.randomized { "RANDOMIZED ALLOCATION " } else { "" };
        let mut sizes = sample.sizes.iter().map(Size::to_string);
        block.sample = format!("{replacement}{allocation}{}", sizes.join(", "));
        if let Some(id) = sample.id {
            self.define(&mut block, id, "SAMPLEID".to_owned());
        }
        Ok(Block { stage: Stage::Closed, ..block })
    }
}
