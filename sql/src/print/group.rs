//! GROUP BY, with ROLLUP and GROUPING SETS.

use itertools::Itertools;
use spoolcast_algebra::{Binding, ColumnSet, Id, Purity, Rollup};

use super::SqlPrinter;
use super::block::{GroupBy, SelectBlock, SelectStage, ValueUsage};
use super::layout::list;
use super::lowering::converted;
use crate::error::Result;

/// What a GROUP BY clause can take as keys.
#[derive(Clone, Copy, PartialEq)]
enum KeyForm {
    Expressions,
    /// Two keys of a rollup that hold one value are NULL in different rows, so each needs a name.
    DistinctColumns,
}

impl<'q> SqlPrinter<'q> {
    pub(super) fn aggregate(&mut self, input: Id, keys: &ColumnSet, calls: &[Binding]) -> Result<SelectBlock<'q>> {
        let mut block = self.grouped_input(input, keys, calls, KeyForm::Expressions)?;
        // A key has to be written the same way wherever it is used, so its conversion cannot be left out there.
        for key in keys.iter() {
            let scalar = self.inline_column(key);
            if converted(&self.symbols, scalar).is_some() && !self.symbols[scalar].columns.is_empty() {
                let text = self.text(scalar, ValueUsage::Operand)?;
                self.define(&mut block, key, text);
            }
        }
        let scalars = keys.iter().map(|key| self.inline_column(key)).collect_vec();
        // A constant would be read as a position, and splits no group.
        let varying = keys.iter().zip(&scalars).filter(|&(_, &scalar)| !self.symbols[scalar].columns.is_empty());
        let text = list(&self.column_texts(varying.map(|(key, _)| key).collect_vec())?);
        let distinct = calls.is_empty().then_some(scalars);
        let mut block = self.grouped(block, GroupBy { text, distinct, is_fused: self.fuses_blocks(calls) }, calls)?;
        block.columns |= keys;
        Ok(block)
    }

    pub(super) fn rollup(&mut self, input: Id, rollup: &Rollup, calls: &[Binding]) -> Result<SelectBlock<'q>> {
        let keys = rollup.keys.iter().map(|&(_, key)| key).collect_vec();
        let block = self.grouped_input(input, &keys.iter().copied().collect(), calls, KeyForm::DistinctColumns)?;
        let prefixes = (0..=keys.len()).rev().map(|length| keys[..length].iter().copied().collect::<ColumnSet>());
        let text = if prefixes.eq(rollup.sets.iter().cloned()) {
            format!("ROLLUP ({})", list(&self.column_texts(keys)?))
        } else {
            let mut sets = Vec::new();
            for set in &rollup.sets {
                sets.push(format!("({})", self.column_texts(set.iter())?.join(", ")));
            }
            format!("GROUPING SETS ({})", list(&sets))
        };
        let block = self.grouped(block, GroupBy { text, distinct: None, is_fused: false }, calls)?;
        let outputs = rollup.keys.iter().map(|&(column, key)| Binding { column, scalar: self.symbols.read(key) });
        self.project(block, &outputs.collect_vec(), &ColumnSet::new())
    }

    /// The input of an aggregation, as a block in which the keys and calls can be written out.
    fn grouped_input(
        &mut self,
        input: Id,
        keys: &ColumnSet,
        calls: &[Binding],
        form: KeyForm,
    ) -> Result<SelectBlock<'q>> {
        let needed = calls.iter().fold(keys.clone(), |all, call| &all | &self.symbols[call.scalar].columns);
        let block = self.block(input, &needed)?;
        let block = self.wrap_if_past(SelectStage::From, block, &needed)?;
        let stored = block.table_columns();
        if self.can_write_keys(keys, form, &stored) && self.can_write_calls(calls, &stored) {
            Ok(block)
        } else {
            self.wrap(block, &needed)
        }
    }

    fn can_write_keys(&mut self, keys: &ColumnSet, form: KeyForm, stored: &ColumnSet) -> bool {
        let keys = keys.iter().map(|key| self.inline_column(key)).collect_vec();
        let scalars = || keys.iter().map(|&key| &self.symbols[key]);
        // An unknown function may differ between two calls.
        let are_repeatable = scalars().all(|key| key.columns.is_subset(stored) && key.purity == Purity::Pure);
        // Constants are left out, and with no key left, no rows would still make one group.
        let are_all_constant = !keys.is_empty() && scalars().all(|key| key.columns.is_empty());
        let have_form = match form {
            KeyForm::Expressions => true,
            KeyForm::DistinctColumns => {
                keys.iter().all(|&key| self.symbols.column(key).is_some()) && keys.iter().all_unique()
            }
        };
        are_repeatable && !are_all_constant && have_form
    }

    /// An aggregate of outer columns alone would belong to the outer query.
    fn can_write_calls(&mut self, calls: &[Binding], stored: &ColumnSet) -> bool {
        calls.iter().all(|call| {
            let scalar = self.inline(call.scalar);
            let reads = &self.symbols[scalar].columns;
            reads.is_empty() || reads.intersects(stored)
        })
    }

    fn grouped(&mut self, block: SelectBlock<'q>, group: GroupBy, calls: &[Binding]) -> Result<SelectBlock<'q>> {
        let mut block =
            SelectBlock { stage: SelectStage::Grouped, group: Some(group), columns: ColumnSet::new(), ..block };
        for call in calls {
            let text = self.text(call.scalar, ValueUsage::Operand)?;
            self.define(&mut block, call.column, text);
            self.aggregates.insert(call.column);
        }
        Ok(block)
    }
}
