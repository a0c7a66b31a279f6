//! The optimizer's rewrite of a statement, had its tables declared what seems to hold of them.

use itertools::Itertools;
use spoolcast_rules::{Rule, RuleSet};
use spoolcast_sql as sql;

use super::undeclared_facts::UndeclaredFact;
use crate::advice::case::TuningCase;
use crate::advice::finding::Fix;
use crate::advice::thresholds::{LARGE_SHARE, LEAST_SAVING, NOTABLE_SECONDS};
use crate::advice::trial::{self, RemedyTrial};
use crate::planner::{Optimized, Planner};

/// The searches that may go into finding the facts that a rewrite does not need. Any left over only add a check.
const MOST_SEARCHES_WITHOUT_FACTS: usize = 16;
/// Teradata has this rule, but cannot use it on a key that it does not know. So the SQL has to do its work.
const NEEDS_A_DECLARED_KEY: &str = "eliminate-outer-join";

pub(in crate::advice) struct SupposedRewrite {
    facts: Vec<UndeclaredFact>,
    /// On the catalog that declares the facts.
    pub optimized: Optimized,
    /// On the real one.
    pub trial: RemedyTrial,
}

impl SupposedRewrite {
    /// One that takes clearly less time than the statement and its unconditional rewrite, on no more facts than it needs.
    pub fn find(case: &TuningCase) -> Option<Self> {
        let facts = UndeclaredFact::all(case);
        if facts.is_empty() {
            return None;
        }
        let unconditional = case.optimized.as_ref().and_then(|optimized| trial_of(case, optimized));
        let seconds_to_beat = unconditional.map_or(case.seconds(), |trial| trial.seconds.min(case.seconds()));
        if seconds_to_beat < NOTABLE_SECONDS {
            return None;
        }
        let optimizer = optimizer(case.context.optimizer);
        let bar = (1.0 - LARGE_SHARE) * seconds_to_beat;
        let mut best = Self::supposing(case, &optimizer, facts, bar)?;
        let bar = bar.min((1.0 + LEAST_SAVING) * best.trial.seconds);

        // Most facts are of no use, so they are dropped by halves.
        let mut to_drop = vec![best.facts.clone()];
        let mut searches = 0;
        while searches < MOST_SEARCHES_WITHOUT_FACTS
            && let Some(dropped) = to_drop.pop()
        {
            let kept = best.facts.iter().filter(|fact| !dropped.contains(fact)).cloned().collect_vec();
            searches += usize::from(!kept.is_empty());
            match Self::supposing(case, &optimizer, kept, bar) {
                Some(plainer) => best = plainer,
                None if dropped.len() > 1 => to_drop.extend(dropped.chunks(dropped.len().div_ceil(2)).map(Vec::from)),
                None => {}
            }
        }
        Some(best)
    }

    /// `None` unless it rests on some fact and takes less than `bar` seconds.
    fn supposing(case: &TuningCase, optimizer: &Planner, facts: Vec<UndeclaredFact>, bar: f64) -> Option<Self> {
        if facts.is_empty() {
            return None;
        }
        let mut catalog = case.catalog.clone();
        facts.iter().for_each(|fact| fact.declare(&mut catalog));
        // A bound query holds which of its columns can be NULL.
        let query = sql::read(&catalog, case.text()).ok()?.queries.into_iter().exactly_one().ok()?;
        let optimized = optimizer.optimize(&catalog, &query, case.text()).ok().filter(Optimized::is_rewritten)?;
        let trial = trial_of(case, &optimized)?;
        (trial.seconds < bar).then_some(Self { facts, optimized, trial })
    }

    /// The facts, as a sentence.
    pub fn evidence(&self, case: &TuningCase) -> String {
        let facts = self.facts.iter().map(|fact| fact.describe(case.catalog));
        format!("No constraint says that {}, but no statistic says otherwise.", facts.format(" and "))
    }

    pub fn fix(&self, case: &TuningCase) -> Option<Fix> {
        let rules = self.optimized.rules_beyond_teradata().format(", ");
        let summary = format!("a query that relies on facts about the data, by {rules}");
        let risks = self.facts.iter().map(|fact| fact.risk(case)).collect::<Option<_>>()?;
        Some(Fix {
            risks,
            conditions: self.optimized.conditions(),
            ..Fix::rewrite(summary, self.optimized.sql.clone())
        })
    }
}

/// Teradata's plan of a rewrite, on the real catalog.
fn trial_of(case: &TuningCase, optimized: &Optimized) -> Option<RemedyTrial> {
    trial::of_rewrite(case, &case.offer("", optimized.sql.clone())?)
}

fn optimizer(usual: &Planner) -> Planner {
    let rules = usual.rules.rules().iter();
    let rules = rules.map(|rule| Rule { teradata: rule.teradata && rule.name != NEEDS_A_DECLARED_KEY, ..*rule });
    Planner { rules: RuleSet::of(rules).into(), ..usual.clone() }
}
