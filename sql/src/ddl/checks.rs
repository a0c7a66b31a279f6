//! CHECK constraints as conditions.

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
