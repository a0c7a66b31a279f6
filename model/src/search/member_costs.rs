//! A cost for each member, for an extractor that adds costs up and knows nothing of where rows lie.

use itertools::Itertools;
use spoolcast_algebra::Id;
use spoolcast_catalog::System;

use super::error::PlanError;
use super::extractor::Extractor;
use super::keeping::Keeping;
use super::options::Options;
use crate::physical::enforcers::spooled;
use crate::physical::{Candidate, Route};
use crate::prepare::Prepared;

impl Prepared {
    /// A cost for each member of the space, such that the least sum picks in each class the member whose rows are
    /// cheapest to spool, and gives at a root about what that spool costs.
    ///
    /// A member costs what its class does beyond the member's inputs, plus what it loses by to the best member. It
    /// is infinite where no step can carry the member out.
    pub fn member_costs(&self, system: &System, options: &Options) -> Result<Vec<f64>, PlanError> {
        let costing = options.costing(self, system);
        let mut extractor = Extractor::new(&costing, Keeping::Best, &options.forced)?;
        extractor.solve_each_class();
        let classes = &self.space().rels;
        let mut class_costs: Vec<f64> = Vec::new();
        let mut member_costs = Vec::new();
        for class in classes.ids() {
            let candidates = self.members(class).map(|member| extractor.candidates(class, [member])).collect_vec();
            let when_spooled = |own: &[_]| {
                least(own.iter().map(|&candidate: &&Candidate| {
                    if candidate.rows.is_spool() {
                        candidate.cost
                    } else {
                        spooled(&costing, candidate, Route::Local).cost
                    }
                }))
            };
            let spooling = candidates.iter().map(|own| when_spooled(own)).collect_vec();
            let cheapest_spooling = least(spooling.iter().copied());
            // An input need not be spooled, and its reader pays for reading it: perhaps only a little, by an index.
            let class_cost = if self.space().roots().contains(&class) {
                cheapest_spooling
            } else {
                least(candidates.iter().flat_map(|own| own.iter().map(|candidate| candidate.cost)))
            };
            for (rel, spooling) in classes.members(class).iter().zip(spooling) {
                let inputs: f64 = rel.inputs().iter().map(|&input: &Id| class_costs[usize::from(input)]).sum();
                let cost = class_cost + (spooling - cheapest_spooling) - inputs;
                member_costs.push(if spooling.is_finite() { cost.max(0.0) } else { f64::INFINITY });
            }
            class_costs.push(class_cost);
        }
        Ok(member_costs)
    }
}

fn least(costs: impl Iterator<Item = f64>) -> f64 {
    costs.fold(f64::INFINITY, f64::min)
}
