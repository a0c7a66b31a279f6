//! The rules, one family to a file: patterns in a `.rules` file, and code in the module of the same name.

pub mod aggregation;
mod columns;
mod conditions;
mod constraints;
mod date_keys;
mod definitions;
mod distinct;
mod domain;
mod early_grouping;
mod elimination;
mod fused_branches;
mod grouped_joins;
mod join_kinds;
mod join_order;
mod monotonic;
mod neighbours;
mod or_joins;
mod ordered_subqueries;
mod parameters;
mod partial_grouping;
mod periods;
mod pushdown;
mod read_once;
mod reduction;
mod repeats;
mod running_totals;
mod sargable;
mod satisfiability;
mod scalars;
mod subqueries;
mod transitive;
pub mod two_stages;
mod unions;
mod windows;

use std::sync::LazyLock;

use spoolcast_catalog::nearest;

use crate::rule::file::parse_rules;
use crate::rule::set::RuleSet;
use crate::rule::{Rule, Status};

enum Source {
    Code(&'static [Rule]),
    Patterns(&'static str),
}

/// Within a stage, rules are tried in this order.
const FAMILIES: &[(&str, Source)] = &[
    ("scalars", Source::Code(scalars::RULES)),
    ("scalars", Source::Patterns(include_str!("scalars.rules"))),
    ("indexable", Source::Patterns(include_str!("sargable.rules"))),
    ("indexable", Source::Code(sargable::RULES)),
    ("indexable", Source::Code(date_keys::RULES)),
    ("indexable", Source::Code(monotonic::RULES)),
    ("columns", Source::Patterns(include_str!("columns.rules"))),
    ("columns", Source::Code(columns::RULES)),
    ("subqueries", Source::Code(parameters::RULES)),
    ("subqueries", Source::Code(subqueries::RULES)),
    ("subqueries", Source::Patterns(include_str!("subqueries.rules"))),
    ("windows", Source::Code(ordered_subqueries::RULES)),
    ("subqueries", Source::Code(domain::RULES)),
    ("joins", Source::Code(join_kinds::RULES)),
    ("joins", Source::Patterns(include_str!("join_kinds.rules"))),
    ("joins", Source::Patterns(include_str!("elimination.rules"))),
    ("joins", Source::Code(elimination::RULES)),
    ("pushdown", Source::Patterns(include_str!("pushdown.rules"))),
    ("pushdown", Source::Code(pushdown::RULES)),
    ("conditions", Source::Code(conditions::RULES)),
    ("conditions", Source::Code(constraints::RULES)),
    ("conditions", Source::Code(satisfiability::RULES)),
    ("derived predicates", Source::Code(transitive::RULES)),
    ("join order", Source::Code(join_order::RULES)),
    ("join order", Source::Patterns(include_str!("join_order.rules"))),
    ("aggregation", Source::Code(aggregation::RULES)),
    ("aggregation", Source::Code(partial_grouping::RULES)),
    ("unions", Source::Code(unions::RULES)),
    ("read once", Source::Code(read_once::RULES)),
    ("read once", Source::Code(fused_branches::RULES)),
    ("read once", Source::Code(repeats::RULES)),
    ("windows", Source::Code(windows::RULES)),
    ("windows", Source::Code(neighbours::RULES)),
    ("windows", Source::Code(running_totals::RULES)),
    ("reduce first", Source::Patterns(include_str!("reduction.rules"))),
    ("reduce first", Source::Code(reduction::RULES)),
    ("reduce first", Source::Code(definitions::RULES)),
    ("reduce first", Source::Code(early_grouping::RULES)),
    ("reduce first", Source::Code(distinct::RULES)),
    ("no product", Source::Code(or_joins::RULES)),
    ("no product", Source::Code(periods::RULES)),
    ("join keys", Source::Patterns(include_str!("join_keys.rules"))),
];

static LIBRARY: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let mut all = Vec::new();
    for &(family, ref source) in FAMILIES {
        let rules = match *source {
            Source::Code(rules) => rules.to_vec(),
            Source::Patterns(text) => parse_rules(text).unwrap_or_else(|error| panic!("{family}, {error}")),
        };
        all.extend(rules.into_iter().map(|rule| Rule { family, ..rule }));
    }
    all
});

/// Every rule that comes with spoolcast.
pub fn library() -> impl Iterator<Item = Rule> {
    LIBRARY.iter().copied()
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
        Self::named_among(name, library())
    }

    /// The first of some rules with this name.
    pub fn named_among(name: &str, rules: impl IntoIterator<Item = Rule>) -> Result<Rule, UnknownRule> {
        let rules: Vec<Rule> = rules.into_iter().collect();
        let unknown = || UnknownRule { name: name.into(), nearest: nearest(name, rules.iter().map(|rule| rule.name)) };
        rules.iter().copied().find(|rule| rule.name == name).ok_or_else(unknown)
    }
}
