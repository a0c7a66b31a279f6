//! Columns that count days or whole numbers: what is added to one, and whether it skips none.

use recursive::recursive;
use spoolcast_algebra::{
    Arithmetic, ColumnId, ColumnSet, DataType, Id, MICROSECONDS_A_DAY, Op, Rel, ScalarId, Value, WindowFunction,
};

use crate::context::Context;

/// Whether a type has no value between one and that plus 1.
pub fn has_nothing_between(ty: DataType) -> bool {
    ty.is_integer() || ty == DataType::Date
}

impl Context<'_> {
    /// A column, and the whole number or days that a scalar adds to it. Only a column of those types can have any.
    pub(crate) fn with_offset(&self, scalar: ScalarId) -> Option<(ColumnId, i64)> {
        let node = &self.symbols[scalar];
        let sign = match node.op {
            Op::Column(column) => return Some((column, 0)),
            Op::Arithmetic(Arithmetic::Add) => 1,
            Op::Arithmetic(Arithmetic::Subtract) => -1,
            _ => return None,
        };
        let offset = match *self.symbols.value(node.args[1])? {
            Value::Integer(offset) => i32::try_from(offset).ok()?.into(),
            Value::Microseconds(length) if length % MICROSECONDS_A_DAY == 0 => length / MICROSECONDS_A_DAY,
            _ => return None,
        };
        let column =
            self.symbols.column(node.args[0]).filter(|&column| has_nothing_between(self.symbols[column].ty))?;
        Some((column, sign * offset))
    }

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
