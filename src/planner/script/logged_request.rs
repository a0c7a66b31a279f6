//! Planning the text of a logged request.

use spoolcast_catalog::Catalog;
use spoolcast_model::Plan;

use super::Script;
use crate::input::{Inputs, Result};
use crate::planner::planning::Planner;

/// The statements of a logged request, on the catalog and in the default database that it ran with.
pub fn script_of(catalog: &Catalog, database: Option<&str>, text: &str) -> Result<Script> {
    let mut catalog = catalog.clone();
    catalog.database = database.map(Into::into).or(catalog.database);
    Script::new(catalog, Inputs::default().with_text("(log)", text))
}

impl Planner {
    /// The plans of all the statements of a logged request.
    pub fn plans_of_request(&self, catalog: &Catalog, database: Option<&str>, text: &str) -> Result<Vec<Plan>> {
        let mut plans = Vec::new();
        for statement in script_of(catalog, database, text)? {
            plans.extend(self.plans_of(&statement)?);
        }
        Ok(plans)
    }
}
