//! Names that are neither a listed column nor an alias: built-in values, PARTITION, derived periods and their like.

use spoolcast_algebra::{Column, DataType, Function, Op, Origin, Purity, ScalarId};

use super::Binder;
use super::scope::Columns;
use super::temporal::periods;
use crate::ast::{Ident, ObjectName};
use crate::error::Result;
use crate::language::functions;

impl<'a> Binder<'a> {
    pub(super) fn unlisted(&mut self, table: Option<&ObjectName<'a>>, name: Ident<'a>) -> Result<Option<ScalarId>> {
        if let Some(value) = self.built_in_value(name).filter(|_| table.is_none()) {
            return Ok(Some(value));
        }
        let ranges = self.current().visible().filter(|(_, range)| table.is_none_or(|table| range.is_called(table)));
        let tables = ranges.filter_map(|(at, range)| match range.columns {
            Columns::Table { table, .. } => Some((at, table)),
            Columns::Fields(_) => None,
        });
        let tables: Vec<_> = tables.collect();
        match (functions::partition_level(name.text), &tables[..]) {
            (Some(level), &[(range, table)]) => return Ok(Some(self.partition(range, table, level))),
            (Some(_), [_, _, ..]) => {
                return Err(name.span.name(format!("`{}` is ambiguous: name its table", name.text)));
            }
            _ => {}
        }
        for (range, table) in tables {
            if let Some(period) = periods(table).find(|period| name.is(&period.name)) {
                let bounds = self.read_at(range, &period.positions);
                return Ok(Some(self.opaque(
                    "PERIOD({}, {})",
                    &bounds,
                    functions::period_of(self.ty(bounds[0])),
                    Purity::Pure,
                )));
            }
        }
        if self.widen_function(table, name) { self.resolve(table, name) } else { Ok(None) }
    }

    pub(super) fn today(&mut self) -> ScalarId {
        self.symbols.add(Op::Function(Function::CurrentDate), &[], DataType::Date)
    }

    /// CURRENT_DATE, USER, SAMPLEID and their like, and the alias of EXPAND ON.
    fn built_in_value(&mut self, name: Ident) -> Option<ScalarId> {
        if let Some((_, value)) = self.current().expansion.filter(|(alias, _)| alias.is(name.text)) {
            return Some(value);
        }
        let quoted = name.span.range().len() != name.text.len();
        let word = if quoted { String::new() } else { name.text.to_ascii_uppercase() };
        if matches!(word.as_str(), "DATE" | "CURRENT_DATE") {
            return Some(self.today());
        }
        if word == "SAMPLEID" && self.current().has_sample {
            let new = Column { name: name.name(), ty: DataType::Integer, origin: Origin::Derived };
            let column = self.current().sample_id.unwrap_or_else(|| self.symbols.add_column(new));
            self.scope().sample_id = Some(column);
            self.scope().windowed.insert(column);
            return Some(self.symbols.read(column));
        }
        let ty = self.result_type(functions::session_value(&word)?, &[]);
        Some(self.opaque(&word, &[], ty, Purity::Pure))
    }
}
