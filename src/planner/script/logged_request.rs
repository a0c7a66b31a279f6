//! Planning the text of a logged request.

use spoolcast_catalog::Catalog;
use spoolcast_model::Plan;

use super::{Script, Statement};
use crate::input::{Inputs, Result};
use crate::planner::planning::Planner;

/// The statements of a logged request, on the catalog and in the default database that it ran with.
pub fn script_of(catalog: &Catalog, database: Option<&str>, text: &str) -> Result<Script> {
    let mut catalog = catalog.clone();
    catalog.database = database.map(Into::into).or(catalog.database);
    Script::new(catalog, Inputs::default().with_text("(log)", text))
}

impl Planner {
    /// The plan of each query of a statement: none for most DDL, several for a macro.
    pub fn plans_of(&self, statement: &Statement) -> Result<Vec<Plan>> {
        let reading = statement.read()?;
        let catalog = reading.catalog.as_ref().unwrap_or(&statement.catalog);
        reading.queries.into_iter().map(|query| Ok(self.plan(catalog, query)?.plan())).collect()
    }

    /// The plans of all the statements of a logged request.
    pub fn plans_of_request(&self, catalog: &Catalog, database: Option<&str>, text: &str) -> Result<Vec<Plan>> {
        let each = script_of(catalog, database, text)?.map(|statement| self.plans_of(&statement));
        itertools::Itertools::flatten_ok(each).collect()
    }
}
