//! How to extract, besides what the system says.

use std::fmt;
use std::sync::Arc;

use spoolcast_catalog::System;

use super::forced::Force;
use crate::cost::CostModel;
use crate::estimate::HiddenSkew;
use crate::physical::Costing;
use crate::policy::{CAUTION, FixedChoices};
use crate::prepare::Prepared;

/// How to extract, besides what the system says.
#[derive(Clone, Default)]
pub struct Options {
    /// Choose with the skew of expression keys and outer-join padding in view. Teradata's optimizer does not see it;
    /// the price of a plan always includes it.
    /// Nor is it cautious of estimates without confidence, so it sees each plan as that will be priced.
    pub sees_hidden_skew: bool,
    /// Formulas in place of the built-in ones.
    pub model: Option<Arc<dyn CostModel>>,
    /// What the plan must do.
    pub forced: Vec<Force>,
}

impl Options {
    /// The costing by which plans are chosen.
    pub(crate) fn costing<'a>(&self, prepared: &'a Prepared, system: &'a System) -> Costing<'a> {
        let fixed = FixedChoices::from(system.policy);
        let is_overlooked = fixed.contains(FixedChoices::OVERLOOK_HIDDEN_SKEW) && !self.sees_hidden_skew;
        let hidden_skew = if is_overlooked { HiddenSkew::Ignored } else { HiddenSkew::Seen };
        let mut costing = Costing::new(prepared, system, self.model.clone(), hidden_skew);
        if fixed.contains(FixedChoices::DUPLICATE_WITH_CAUTION) && !self.sees_hidden_skew {
            costing.caution = CAUTION;
        }
        costing
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Options")
            .field("sees_hidden_skew", &self.sees_hidden_skew)
            .field("model", &self.model.is_some())
            .field("forced", &self.forced)
            .finish()
    }
}
