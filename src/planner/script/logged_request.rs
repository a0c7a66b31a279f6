//! Planning the text of a logged request.

use spoolcast_catalog::{Catalog, Statistics, System};
use spoolcast_model::Plan;

use super::Script;
use crate::input::{Inputs, Request, Result};
use crate::planner::planning::Planner;

/// The statements of a logged request, on the catalog and in the default database that it ran with.
pub fn script_of(catalog: &Catalog, database: Option<&str>, text: &str) -> Result<Script> {
    let mut catalog = catalog.clone();
    catalog.database = database.map(Into::into).or(catalog.database);
    Script::new(catalog, Inputs::default().with_text("(log)", text))
}

impl Script {
    /// The statements of a real plan's request, on a catalog of this script. What the request says of its system and
    /// its tables fills in what this script's inputs leave open, and the definitions of such tables come first.
    pub fn of_request(&self, catalog: &Catalog, request: &Request) -> Result<Script> {
        let mut catalog = catalog.clone();
        catalog.database = request.database.as_deref().map(Into::into).or(catalog.database);
        let mut inputs = Inputs::default();
        if let Some(amps) = request.amps.filter(|_| !self.sets_amps()) {
            inputs = inputs.with_setting("amps", amps);
        }
        if let Some(release) = request.release.filter(|_| catalog.system.release == System::default().release) {
            inputs = inputs.with_setting("release", release);
        }
        for table in &request.tables {
            let known = catalog.find_table(&table.name).ok();
            if known.is_none() {
                inputs = inputs.with_text("(DDL of the plan)", &table.ddl);
            }
            if table.rows.is_some() && known.is_none_or(|id| catalog.statistics(id).row_count().is_none()) {
                catalog.add_statistics(&table.name, &Statistics { rows: table.rows, ..Statistics::default() });
            }
        }
        Ok(Script::new(catalog, inputs.with_text("(SQL of the plan)", &request.sql))?.explaining_dml())
    }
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
