//! How often the model predicts the plans of a real system.
//!
//! ```
//! use spoolcast::{Inputs, Planner};
//!
//! let score = Planner::default().score(Inputs::read(["examples/score"])?)?;
//! println!("{} of {} plans are wholly right", score.total.plans.right, score.total.plans.of);
//! let shareable = score.redacted_misses().bundle.to_json();
//! # Ok::<(), spoolcast::Error>(())
//! ```

mod case;
mod definitions;
mod pairing;
mod redaction;
mod scopes;
mod tally;
mod text;

use itertools::Itertools;
use serde::Serialize;

pub use case::{Doubt, Obstacle, Origin, Scored, Unscored};
pub use redaction::RedactedMisses;
pub use tally::{ByJoins, Miss, MissKind, Tallies, Tally};

use crate::input::{Error, ErrorKind, Inputs, LeftOut, RealPlans, Result};
use crate::planner::Planner;

/// The model's plans, held to real ones.
#[derive(Clone, Debug, Serialize)]
pub struct Score {
    /// Over all the plans that were scored.
    pub total: Tallies,
    /// The same for the real plans with each number of joins.
    pub by_joins: Vec<ByJoins>,
    /// The wrong choices, the commonest kind first.
    pub misses: Vec<MissKind>,
    /// Each real plan that was compared with a prediction.
    pub scored: Vec<Scored>,
    /// Each that was not, and so counts neither as right nor as wrong.
    pub unscored: Vec<Unscored>,
    /// What was left out of the inputs, or is faulty in the definitions.
    pub warnings: Vec<String>,
}

impl Planner {
    /// Predicts the plan of each statement whose real plan is among the inputs, and counts the hits and misses.
    pub fn score(&self, mut inputs: Inputs) -> Result<Score> {
        inputs.add_plans_of_folders();
        let records = inputs.sources.extract_if(.., |source| source.holds_plans() || source.holds_logged_sql());
        let RealPlans { plans, faults, sessions } = RealPlans::read(&records.collect_vec());
        inputs.drop_foreign();
        let left_out = std::mem::take(&mut inputs.left_out);
        let faults = faults.into_iter().chain(left_out.iter().filter_map(LeftOut::error));
        let mut unscored = faults.map(Unscored::of_fault).collect_vec();
        if plans.is_empty() && unscored.is_empty() {
            let message =
                "no real plan is among the files; give EXPLAIN text, XML plans or an export of DBQL with them";
            return Err(Error::new(ErrorKind::Input, message));
        }

        let mut warnings = LeftOut::warnings(&left_out);
        let mut scored = Vec::new();
        for scope in scopes::split(plans, &sessions, &inputs) {
            let outcome = scope.score(self)?;
            warnings.extend(outcome.warnings);
            scored.extend(outcome.scored);
            unscored.extend(outcome.unscored);
        }
        Ok(Score {
            total: Tallies::of(&scored),
            by_joins: ByJoins::of(&scored),
            misses: MissKind::of(&scored),
            scored,
            unscored,
            warnings: warnings.into_iter().unique().collect(),
        })
    }
}

impl Score {
    /// Whether some plan was scored, and every file of plans could be read.
    pub fn is_success(&self) -> bool {
        !self.scored.is_empty() && self.unscored.iter().all(|unscored| unscored.obstacle != Obstacle::Unreadable)
    }
}
