//! Passing over a join that is done a dear way for the sake of where it leaves its rows.
//!
//! Such a candidate is kept because a later join may use its placement, its order or its even spread. The most that this
//! can be expected to save is one step that moves and sorts the largest result still to come. So a candidate that costs
//! that much more than the cheapest is dropped.

use super::extractor::Extractor;
use super::keeping::Keeping;
use crate::physical::{Memo, RowSet};
use crate::policy::FixedChoices;

impl Extractor<'_> {
    /// Lowers the limit on the class being solved, now that a join gives its rows at this cost.
    pub(super) fn limit_detours(&mut self, rows: &RowSet, cost: f64) {
        // What is forced, or a change in place, may need one placement whatever it costs.
        let is_free = self.constraints.is_none() && self.costing.prepared.space().action.changed_source().is_none();
        if is_free && matches!(self.keeping, Keeping::Best) && self.fixed_choices().contains(FixedChoices::NO_DETOURS) {
            let largest_to_come = rows.volume.times(self.costing.prepared.class(rows.class).growth);
            self.cost_limit = self.cost_limit.min(cost + self.costing.cost_of_rearranging(&largest_to_come));
        }
    }
}
