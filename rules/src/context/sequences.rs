//! Which columns run through their values without a gap.

use recursive::recursive;
use spoolcast_algebra::{ColumnId, ColumnSet, Id, Op, Rel, WindowFunction};

use crate::context::Context;

impl Context<'_> {
    /// Whether the rows that agree on `partition` have in `column` every day or number from their least to their
    /// greatest, and no NULL.
    #[recursive]
    pub(crate) fn is_gapless(&self, id: Id, partition: &ColumnSet, column: ColumnId) -> bool {
        match &self[id] {
            &Rel::Scan(source) => self.table(source).sequences.iter().any(|sequence| {
                let at = |&position: &usize| self.symbols.table_column(source, position);
                at(&sequence.position) == Some(column)
                    && self.facts(id).not_null.contains(column)
                    && sequence.partition.iter().map(at).collect::<Option<ColumnSet>>().as_ref() == Some(partition)
            }),
            Rel::Window { window, .. } if let Some(call) = window.calls.iter().find(|call| call.column == column) => {
                matches!(self.symbols[call.scalar].op, Op::Window { function: WindowFunction::RowNumber, .. })
                    && window.partition == *partition
            }
            // It must take or leave each partition whole.
            &Rel::Filter { condition, input } => {
                self.symbols[condition].columns.is_subset(partition)
                    && self.respects_equality(condition, partition)
                    && self.is_gapless(input, partition, column)
            }
            Rel::Aggregate { input, .. }
            | Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. }
            | Rel::Window { input, .. } => self.is_gapless(*input, partition, column),
            Rel::Shared(reader) => {
                let read = |own| reader.columns.iter().find(|&&(it, _)| it == own).map(|&(_, read)| read);
                let definition = self.definitions.get(reader.definition.0 as usize);
                match (definition, partition.iter().map(read).collect(), read(column)) {
                    (Some(definition), Some(partition), Some(column)) if definition.recursion.is_none() => {
                        self.is_gapless(definition.root, &partition, column)
                    }
                    _ => false,
                }
            }
            _ => false,
        }
    }
}
