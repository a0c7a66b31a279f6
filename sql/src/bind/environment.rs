//! What a statement is bound against.

use bumpalo::Bump;
use spoolcast_catalog::{Catalog, Stored};

use super::Binder;
use crate::ast::{ColumnDefinition, Expr, Request};
use crate::error::Result;

/// The catalog, and the macros inside which a statement runs.
pub(crate) struct Environment<'a> {
    pub catalog: &'a Catalog,
    pub arena: &'a Bump,
    /// The outermost first.
    pub macro_calls: Vec<MacroCall<'a>>,
}

/// A macro that is running.
pub(crate) struct MacroCall<'a> {
    pub stored: &'a Stored,
    pub arguments: Vec<Argument<'a>>,
}

/// A named parameter. Those of a macro have values; those of USING get theirs at run time.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'a> {
    pub parameter: &'a ColumnDefinition<'a>,
    pub value: Option<&'a Expr<'a>>,
}

impl<'a> Environment<'a> {
    /// A binder that knows the request's parameters, locks and views.
    pub fn binder(&self, request: &Request<'a>) -> Result<Binder<'a>> {
        let mut binder = Binder::new(self.catalog, self.arena);
        for call in &self.macro_calls {
            binder.declare(call.arguments.iter().copied())?;
            binder.use_database(call.stored.database.as_ref());
        }
        binder.begin(request)?;
        Ok(binder)
    }
}
