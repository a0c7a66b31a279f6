//! The rules, one family to a file. Within a stage they are tried in the order given here.

mod aggregation;
mod columns;
mod conditions;
mod domain;
mod elimination;
mod join_keys;
mod join_kinds;
mod join_order;
mod pushdown;
mod sargable;
mod scalars;
mod subqueries;
mod transitive;
mod unions;

use spoolcast_catalog::nearest;

use crate::rule::set::RuleSet;
use crate::rule::{Rule, Status};

const FAMILIES: &[(&str, &[Rule])] = &[
    ("scalars", scalars::RULES),
    ("indexable", sargable::RULES),
    ("columns", columns::RULES),
    ("subqueries", subqueries::RULES),
    ("subqueries", domain::RULES),
    ("joins", join_kinds::RULES),
    ("joins", elimination::RULES),
    ("pushdown", pushdown::RULES),
    ("conditions", conditions::RULES),
    ("derived predicates", transitive::RULES),
    ("join order", join_order::RULES),
    ("aggregation", aggregation::RULES),
    ("unions", unions::RULES),
    ("join keys", join_keys::RULES),
];

/// Every rule that comes with spoolcast.
pub fn library() -> impl Iterator<Item = Rule> {
    FAMILIES.iter().flat_map(|&(family, rules)| rules.iter().map(move |&rule| Rule { family, ..rule }))
}

/// Which of the library's rules are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Only what is needed to get a plan at all.
    None,
    /// The rewrites that Teradata makes itself.
    Teradata,
    /// Those, and the ones that are beyond Teradata.
    All,
}

/// A name that is no rule's.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("there is no rule `{name}`{}", .nearest.map_or(String::new(), |near| format!("; did you mean `{near}`?")))]
pub struct UnknownRule {
    /// As it was given.
    pub name: String,
    /// The rule that it may be a slip for.
    pub nearest: Option<&'static str>,
}

impl RuleSet {
    /// A selection of the library.
    pub fn new(selection: Selection) -> Self {
        Self::of(library().filter(|rule| match (rule.status, selection) {
            (Status::Required, _) | (Status::Default, Selection::All) => true,
            (Status::Default, Selection::Teradata) => rule.teradata,
            (Status::Default, Selection::None) | (Status::Optional, _) => false,
        }))
    }

    /// The library's rule with this name.
    pub fn named(name: &str) -> Result<Rule, UnknownRule> {
        let unknown = || UnknownRule { name: name.into(), nearest: nearest(name, library().map(|rule| rule.name)) };
        library().find(|rule| rule.name == name).ok_or_else(unknown)
    }
}
