//! FORMAT and TITLE, which follow a value through aliases and derived tables.

use smol_str::SmolStr;
use spoolcast_algebra::ScalarId;

use super::Binder;
use super::resolve::Referent;
use super::scope::{ColumnAddress, RangeColumns};
use crate::ast::{Call, Expr, ExprKind, SelectItem};
use crate::language::formats::Formats;

/// How many aliases of aliases a FORMAT is followed through. Aliases may name each other, so there has to be an end.
const MOST_ALIASES: usize = 8;

#[derive(Default)]
pub(super) struct Presentation {
    pub format: Option<SmolStr>,
    pub title: Option<SmolStr>,
}

impl<'a> Binder<'a> {
    /// That of an item of a select list, which may repeat another by its alias.
    pub(super) fn item_presentation(&self, expr: &Expr<'a>) -> Presentation {
        self.presentation(expr, 1)
    }

    /// What a query gives to an expression, or gave to the column that it names.
    #[recursive::recursive]
    fn presentation(&self, expr: &Expr<'a>, aliases_left: usize) -> Presentation {
        if !self.has_presentation {
            return Presentation::default();
        }
        match expr.kind {
            ExprKind::Cast(operand, attributes) => {
                let inner = self.presentation(operand, aliases_left);
                let kept_format = if attributes.data_type.is_none() { inner.format } else { None };
                Presentation {
                    format: attributes.format.map(SmolStr::new).or(kept_format),
                    title: attributes.title.map(SmolStr::new).or(inner.title),
                }
            }
            ExprKind::Column(table, name) => match self.referent(table, &name) {
                Ok(Some(referent)) => self.presentation_of_name(referent, aliases_left),
                _ => Presentation::default(),
            },
            ExprKind::Call(Call { name: "MIN" | "MAX", arguments: [argument], .. }) => {
                Presentation { title: None, ..self.presentation(argument, aliases_left) }
            }
            ExprKind::Call(call) => {
                Presentation { format: self.passed_formats.get(&std::ptr::from_ref(call)).cloned(), title: None }
            }
            _ => Presentation::default(),
        }
    }

    fn presentation_of_name(&self, referent: Referent, aliases_left: usize) -> Presentation {
        match referent {
            Referent::Column(ColumnAddress { level, range, position }) => {
                match &self.scopes[level].ranges[range].columns {
                    RangeColumns::Fields(fields) => {
                        Presentation { format: fields[position].format.clone(), title: fields[position].title.clone() }
                    }
                    RangeColumns::Table { .. } => Presentation::default(),
                }
            }
            Referent::Alias { level, item } => match &self.scopes[level].items[item] {
                SelectItem::Value(value, _) if aliases_left > 0 => {
                    Presentation { title: None, ..self.presentation(value, aliases_left - 1) }
                }
                _ => Presentation::default(),
            },
        }
    }

    /// ZEROIFNULL and NULLIFZERO have their argument's FORMAT, which the COALESCE and NULLIF that stand for them lack
    /// (documented).
    pub(super) fn pass_on_format(&mut self, call: &Call<'a>, argument: ScalarId) {
        if let Some(format) = self.format_of(&call.arguments[0]).or_else(|| self.inherited_format(argument)) {
            self.passed_formats.insert(std::ptr::from_ref(call), format);
            self.has_presentation = true;
        }
    }

    /// The FORMAT by which an expression turns into text, if the query gives one.
    pub(super) fn format_of(&self, expr: &Expr<'a>) -> Option<SmolStr> {
        self.presentation(expr, MOST_ALIASES).format
    }

    /// The FORMAT that a value has from its table.
    pub(super) fn inherited_format(&self, scalar: ScalarId) -> Option<SmolStr> {
        Formats { table_of: &|source| self.tables[source.0 as usize], symbols: &self.symbols, tree: &self.tree }
            .inherited(scalar)
    }
}
