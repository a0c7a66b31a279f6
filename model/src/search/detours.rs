//! Passing over a join that is done a dear way for the sake of where it leaves its rows.
//!
//! Such a candidate is kept because a later join may use its placement or order. But the cheapest candidate's rows could
//! be brought to any placement and order in one more step, so a candidate that costs more than that seldom repays. It
//! can only where the later join has many more rows to move, since no plan moves rows ahead of need.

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
            self.cost_limit = self.cost_limit.min(cost + self.costing.cost_of_rearranging(rows));
        }
    }
}
