//! FORMAT and TITLE, which follow a value through aliases and derived tables.

use smol_str::SmolStr;
use spoolcast_algebra::ScalarId;

use super::Binder;
use super::scope::{Columns, Meaning, Place};
use crate::ast::{Call, Expr, ExprKind, Item};
use crate::language::formats::Formats;

impl<'a> Binder<'a> {
    /// The FORMAT and TITLE that a query gives to an expression, or gave to the column that it names.
    #[recursive::recursive]
    pub(super) fn presentation(&self, expr: &Expr<'a>, aliases: usize) -> (Option<SmolStr>, Option<SmolStr>) {
        match expr.kind {
            _ if !self.has_presentation => (None, None),
            ExprKind::Cast(inner, attributes) => {
                let (format, title) = self.presentation(inner, aliases);
                let kept = format.filter(|_| attributes.data_type.is_none());
                (attributes.format.map(SmolStr::new).or(kept), attributes.title.map(SmolStr::new).or(title))
            }
            ExprKind::Column(table, name) => match self.meaning(table, &name) {
                Ok(Some(Meaning::Column(Place { level, range, position }))) => {
                    let Columns::Fields(fields) = &self.scopes[level].ranges[range].columns else {
                        return (None, None);
                    };
                    (fields[position].format.clone(), fields[position].title.clone())
                }
                Ok(Some(Meaning::Alias(level, item))) if aliases > 0 => match &self.scopes[level].items[item] {
                    Item::Value(value, _) => (self.presentation(value, aliases - 1).0, None),
                    Item::Star(..) => (None, None),
                },
                _ => (None, None),
            },
            ExprKind::Call(call) if matches!((call.name, call.arguments), ("MIN" | "MAX", [_])) => {
                (self.presentation(&call.arguments[0], aliases).0, None)
            }
            ExprKind::Call(call) => (self.passed_formats.get(&std::ptr::from_ref(call)).cloned(), None),
            _ => (None, None),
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
        /// How many aliases of aliases are followed.
        const ALIASES: usize = 8;
        self.presentation(expr, ALIASES).0
    }

    /// The FORMAT that a value has from its table.
    pub(super) fn inherited_format(&self, scalar: ScalarId) -> Option<SmolStr> {
        Formats { catalog: self.catalog, symbols: &self.symbols, tree: &self.tree }.inherited(scalar)
    }
}
