//! The ways to get plans out of a prepared space.

use spoolcast_catalog::System;

use super::error::PlanError;
use super::extractor::Extractor;
use super::keeping::Keeping;
use super::options::Options;
use crate::physical::{Physical, build};
use crate::prepare::Prepared;

impl Prepared {
    /// The cheapest plan on a system.
    pub fn extract(&self, system: &System) -> Result<Physical, PlanError> {
        self.extract_with(system, &Options::default())
    }

    /// The same, with options.
    pub fn extract_with(&self, system: &System, options: &Options) -> Result<Physical, PlanError> {
        Ok(self.search(system, options, Keeping::Best)?.swap_remove(0))
    }

    /// The `count` cheapest plans, in order. With `usize::MAX` nothing is pruned, which suits only a few tables.
    pub fn cheapest(&self, system: &System, options: &Options, count: usize) -> Result<Vec<Physical>, PlanError> {
        self.search(system, options, if count > 1 { Keeping::Cheapest(count) } else { Keeping::Best })
    }

    /// A plan drawn at random, whatever it costs: any member of each class, any method and any geography.
    pub fn sample(&self, system: &System, seed: u64) -> Result<Physical, PlanError> {
        let plan = self.search(system, &Options::default(), Keeping::at_random(seed))?.swap_remove(0);
        Ok(Physical { objective: plan.priced, ..plan })
    }

    /// Gives at least one plan, or says why there is none.
    fn search(&self, system: &System, options: &Options, keeping: Keeping) -> Result<Vec<Physical>, PlanError> {
        let costing = options.costing(self, system);
        let mut extractor = Extractor::new(&costing, keeping, &options.forced)?;
        extractor.solve_for_plans();
        let chosen = extractor.finish()?;
        let pricing = costing.seeing_all_skew();
        Ok(chosen.into_iter().map(|choices| build(&pricing, choices)).collect())
    }
}
