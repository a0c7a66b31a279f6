//! Other plans of a planned statement, and its plan under other assumptions.

use std::sync::Arc;

use spoolcast_catalog::Catalog;
use spoolcast_model::{Cardinalities, CostModel, Estimator, Force, Physical};

use super::planning::{Planned, Planner};
use super::recost::{Reuse, has_table, tables_of};
use crate::input::{Error, ErrorKind, Result};

/// Each class of a space keeps this many plans, so memory grows with the product of the two.
const MOST_ALTERNATIVES: usize = 10_000;

impl Planner {
    /// This planner with row estimates from outside. The budget of a large join search still goes by its own.
    pub fn with_estimator(self, estimator: impl Estimator + 'static) -> Self {
        Self { estimator: Some(Arc::new(estimator)), ..self }
    }

    /// This planner with other cost formulas.
    pub fn with_cost_model(mut self, model: impl CostModel + 'static) -> Self {
        self.options.model = Some(Arc::new(model));
        self
    }

    /// This planner with one more thing that its plans must do.
    pub fn forcing(mut self, force: Force) -> Self {
        self.options.forced.push(force);
        self
    }

    /// The cheapest plan in the space of `planned`, by this planner's estimator, cost model and forced choices.
    pub fn choose_again(&self, planned: &Planned) -> Result<Planned> {
        self.reuse(planned, &planned.catalog, Reuse::Space)
    }

    /// The cheapest plan in the space of `planned` if joins have these rows, and the sets of aliases that match none.
    /// A set that matches several relations is an error.
    pub fn inject(&self, planned: &Planned, rows: &Cardinalities) -> Result<(Planned, Vec<Vec<String>>)> {
        let unmatched = planned.unmatched(rows)?;
        Ok((self.clone().with_estimator(rows.clone()).choose_again(planned)?, unmatched))
    }

    /// The `count` cheapest plans in the space of `planned`, or all if there are fewer.
    pub fn cheapest(&self, planned: &Planned, count: usize) -> Result<Vec<Planned>> {
        if count > MOST_ALTERNATIVES {
            let message = format!("{count} plans are past the limit of {MOST_ALTERNATIVES}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let plans = planned.prepared.cheapest(&planned.catalog.system, &self.options, count)?;
        Ok(plans.into_iter().map(|physical| planned.with_physical(physical)).collect())
    }

    /// The same steps, as they would run on `catalog` by this planner's estimator and cost model. Statistics and the
    /// system may differ from those that the plan was chosen on; columns, primary indexes and partitioning may not.
    pub fn price(&self, planned: &Planned, catalog: &Catalog) -> Result<Planned> {
        for id in tables_of(&planned.space) {
            let old = planned.catalog.table(id);
            if !has_table(catalog, &planned.catalog, id) || catalog.table(id).columns != old.columns {
                let message = format!("the plan cannot be priced there: `{}` is not the same table", old.name);
                return Err(Error::usage(message));
            }
        }
        let prepared = self.prepare(&planned.space, catalog);
        let physical = planned.prepared.price(&planned.physical, &prepared, &catalog.system, &self.options)?;
        Ok(Planned { catalog: catalog.clone(), prepared, ..planned.with_physical(physical) })
    }
}

impl Planned {
    /// The sets of aliases in `rows` that match no relation here. One that matches several is an error.
    pub fn unmatched(&self, rows: &Cardinalities) -> Result<Vec<Vec<String>>> {
        match rows.ambiguous(&self.space) {
            Some(aliases) => Err(Error::usage(format!(
                "`{}` stands for more than one relation of the statement; give each table an alias of its own",
                aliases.join(", ")
            ))),
            None => Ok(rows.unmatched(&self.space)),
        }
    }

    /// A plan drawn at random from this one's space, whatever it costs.
    pub fn sample(&self, seed: u64) -> Result<Self> {
        Ok(self.with_physical(self.prepared.sample(&self.catalog.system, seed)?))
    }

    fn with_physical(&self, physical: Physical) -> Self {
        Self {
            catalog: self.catalog.clone(),
            space: self.space.clone(),
            prepared: self.prepared.clone(),
            physical,
            record: self.record.clone(),
            seconds: self.seconds,
        }
    }
}
