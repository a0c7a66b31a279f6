//! Names that are neither a listed column nor an alias: built-in values, PARTITION, derived periods and their like.

use spoolcast_algebra::{Column, DataType, Function, Op, Origin, Purity, ScalarId};
use spoolcast_catalog::Table;

use super::Binder;
use super::scope::RangeColumns;
use super::temporal::periods;
use crate::ast::{Ident, ObjectName};
use crate::error::Result;
use crate::language::functions;

impl<'a> Binder<'a> {
    pub(super) fn special_name(&mut self, table: Option<&ObjectName<'a>>, name: Ident<'a>) -> Result<Option<ScalarId>> {
        if table.is_none()
            && let Some(value) = self.built_in_value(name)
        {
            return Ok(Some(value));
        }
        let tables = self.visible_tables(table);
        if let Some(level) = functions::partition_level(name.text) {
            match tables[..] {
                [] => {}
                [(range, table)] => return Ok(Some(self.partition(range, table, level))),
                _ => return Err(name.span.name(format!("`{}` is ambiguous: name its table", name.text))),
            }
        }
        for (range, table) in tables {
            if let Some(period) = periods(table).find(|period| name.is(&period.name)) {
                let bounds = self.read_at(range, &period.positions);
                let ty = functions::period_of(self.ty(bounds[0]));
                return Ok(Some(self.opaque("PERIOD({}, {})", &bounds, ty, Purity::Pure)));
            }
        }
        if self.widen_function(table, name) { self.resolve(table, name) } else { Ok(None) }
    }

    /// The stored tables of the current block that a qualifier, or its absence, may mean. Each comes with its range.
    fn visible_tables(&self, qualifier: Option<&ObjectName>) -> Vec<(usize, &'a Table)> {
        let mut tables = Vec::new();
        for (range, variable) in self.scope().visible() {
            if let RangeColumns::Table { table, .. } = variable.columns
                && qualifier.is_none_or(|qualifier| variable.is_called(qualifier))
            {
                tables.push((range, table));
            }
        }
        tables
    }

    pub(super) fn today(&mut self) -> ScalarId {
        self.symbols.add(Op::Function(Function::CurrentDate), &[], DataType::Date)
    }

    /// CURRENT_DATE, USER, SAMPLEID and their like, and the alias of EXPAND ON.
    fn built_in_value(&mut self, name: Ident) -> Option<ScalarId> {
        if let Some((_, value)) = self.scope().expansion.filter(|(alias, _)| alias.is(name.text)) {
            return Some(value);
        }
        let is_quoted = name.span.range().len() != name.text.len();
        if is_quoted {
            return None;
        }
        let word = name.text.to_ascii_uppercase();
        if matches!(word.as_str(), "DATE" | "CURRENT_DATE") {
            return Some(self.today());
        }
        if word == "SAMPLEID" && self.scope().has_sample {
            let new = Column { name: name.name(), ty: DataType::Integer, origin: Origin::Derived };
            let column = self.scope().sample_id.unwrap_or_else(|| self.symbols.add_column(new));
            self.scope_mut().sample_id = Some(column);
            // Like a window function, it has no value yet in WHERE, GROUP BY or HAVING.
            self.scope_mut().windowed.insert(column);
            return Some(self.symbols.read(column));
        }
        let ty = self.result_type(functions::session_value(&word)?, &[]);
        Some(self.opaque(&word, &[], ty, Purity::Pure))
    }
}
