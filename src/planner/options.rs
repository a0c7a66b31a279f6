//! The choice of rules and budget, as the command line and Python give it.

use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use spoolcast_rules::{Budget, Selection, Status};

use super::planning::Planner;
use super::rule_files::{read_rules, rule_named};
use crate::input::Result;

/// Which rules a [`Planner`] has, by their names, and how far it searches.
///
/// ```
/// use spoolcast::PlannerOptions;
/// use spoolcast::rules::Selection;
///
/// let options: PlannerOptions = serde_json::from_str(r#"{"rules": "all", "disable": ["move-translate"]}"#)?;
/// let planner = options.planner(Selection::Teradata)?;
/// assert!(planner.rules.rules().iter().all(|rule| rule.name != "move-translate"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlannerOptions {
    /// The rules to start from. `None` leaves that to the task.
    pub rules: Option<Rules>,
    /// Rule files. Their rules are added, but for the optional ones, and replace any of the same name.
    pub rules_files: Vec<PathBuf>,
    /// Rules to add.
    pub enable: Vec<String>,
    /// Rules to take away, even if they are among those added.
    pub disable: Vec<String>,
    /// Whether to lift the budget of the join search.
    pub exhaustive: bool,
}

/// A [`Selection`] of rules, as an option spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Rules {
    /// Only what is needed to get a plan at all.
    None,
    /// The rewrites that Teradata makes itself.
    Teradata,
    /// Also those that only other SQL can bring about.
    All,
}

impl PlannerOptions {
    /// The planner, with the rules `default` where these options name none. An unknown rule is an error, as is a
    /// mistake in a rule file.
    pub fn planner(&self, default: Selection) -> Result<Planner> {
        let mut planner = Planner::new(match self.rules {
            Some(Rules::None) => Selection::None,
            Some(Rules::Teradata) => Selection::Teradata,
            Some(Rules::All) => Selection::All,
            None => default,
        });
        let own = read_rules(&self.rules_files)?;
        if !own.is_empty() {
            let unless_optional = own.iter().copied().filter(|rule| rule.status != Status::Optional).collect_vec();
            planner.rules = planner.rules.with_all(&unless_optional).into();
        }
        for name in &self.enable {
            planner.rules = planner.rules.with(rule_named(name, &own)?).into();
        }
        for name in &self.disable {
            let disabled = rule_named(name, &own)?;
            planner = planner.keeping(|rule| rule.name != disabled.name);
        }
        if self.exhaustive {
            planner.budget = Budget::EXHAUSTIVE;
        }
        Ok(planner)
    }
}
