//! CHECK constraints as conditions.

use std::sync::Arc;

use bumpalo::Bump;
use spoolcast_algebra::{ScalarId, Symbols};
use spoolcast_catalog::{Catalog, Table};

use super::partition::binder_over;
use crate::error::Result;
use crate::parse;

/// The condition that no row of a table makes FALSE, over symbols whose only source is that table.
pub fn checks(catalog: &Catalog, table: &Table) -> Result<(Symbols, ScalarId)> {
    let arena = Bump::new();
    let mut binder = binder_over(catalog, &arena, table)?;
    let mut conditions = Vec::new();
    for constraint in &table.constraints {
        let condition = parse::whole(&arena, constraint, parse::Parser::check)?;
        conditions.push(binder.row_condition(&condition)?);
    }
    let all = binder.symbols.and(conditions);
    Ok((binder.symbols, all))
}

/// Binds the checks that plans may rely on. Those that are in doubt or cannot be read are left out, which is safe.
pub(super) fn bind(catalog: &Catalog, table: &Table) -> Option<Arc<(Symbols, ScalarId)>> {
    let trusted = table.constraints.get(table.checks.in_doubt..).filter(|trusted| !trusted.is_empty())?;
    let arena = Bump::new();
    let mut binder = binder_over(catalog, &arena, table).ok()?;
    let mut conditions = Vec::new();
    for constraint in trusted {
        let condition = parse::whole(&arena, constraint, parse::Parser::check);
        conditions.extend(condition.and_then(|condition| binder.row_condition(&condition)));
    }
    let all = binder.symbols.and(conditions);
    Some(Arc::new((binder.symbols, all)))
}
