//! A proof as its reader sees it: the rules from each statement to where the two meet.

use itertools::Itertools;
use serde::Serialize;
use spoolcast_algebra::Query;
use spoolcast_rules::{Firing, Printing, Rule, RuleSet, Search, Stage};

use crate::verify::Pair;
use crate::verify::prove::{NoProof, prove};

/// However hard the first attempts are, there is fuel for this many.
const ATTEMPTS_AT_LEAST: usize = 3;

/// Why two statements give the same values on any rows.
#[derive(Clone, Debug, Serialize)]
pub struct Proof {
    /// The optimizer's rules on the old statement, then on the new one, then the prover's own on both.
    pub steps: Vec<ProofStep>,
    /// What the steps take on trust, besides the tables' definitions.
    pub assumptions: Vec<String>,
}

/// One rule of a proof.
#[derive(Clone, Debug, Serialize)]
pub struct ProofStep {
    /// The rule's name.
    pub rule: &'static str,
    /// `old`, `new` or `both`.
    pub statement: &'static str,
    /// What the rule says, or what it changed.
    pub summary: String,
}

impl Proof {
    /// Tries the statements as they are written, then after the rules for scalars, then after all that always help.
    pub(crate) fn seek(pair: Pair, search: Search, mut fuel: usize) -> Result<Self, NoProof> {
        if !pair.setup.is_empty() {
            return Err(NoProof::Construct("a script of several statements"));
        }
        let rule_sets =
            [RuleSet::of([]), search.rules.only(|rule| rule.rewrite.stage() == Stage::Scalar), search.rules.clone()];
        let most_for_one = fuel / ATTEMPTS_AT_LEAST;
        let mut why = NoProof::NotFound;
        let mut firings_before = None;
        for rules in &rule_sets {
            // The statements may run on another day and under any collation.
            let search = Search { rules, printing: Printing::OpeningViews, ..search };
            let normalized = |query: &Query| match rules.rules() {
                [] => Some((query.clone(), Vec::new())),
                _ => search.normalize_explained(query.clone()).ok(),
            };
            let Some(((old, old_firings), (new, new_firings))) = normalized(pair.old).zip(normalized(pair.new)) else {
                continue;
            };
            let firings = [old_firings, new_firings];
            if firings_before.replace(firings.clone()).is_some_and(|before| before == firings) {
                continue;
            }
            match prove(pair.catalog, [&old, &new], &mut fuel, most_for_one) {
                Ok(laws) => {
                    let mut proof = Self::of_firings(rules, firings);
                    proof.steps.extend(laws.iter().map(|law| {
                        let (rule, summary) = law.described();
                        ProofStep { rule, statement: "both", summary: summary.into() }
                    }));
                    proof.assumptions.extend(laws.iter().filter_map(|law| law.assumption()).map(String::from));
                    return Ok(proof);
                }
                Err(reason) => why = why.max(reason),
            }
        }
        Err(why)
    }

    fn of_firings(rules: &RuleSet, firings: [Vec<Firing>; 2]) -> Self {
        let has_fired = |rule: &&Rule| firings.iter().flatten().any(|firing| firing.rule == rule.name);
        let assumed = |rule: &Rule| match rule.assumes {
            _ if rule.is_own() => Some(format!("your rule `{}` is sound", rule.name)),
            assumption => assumption.map(String::from),
        };
        let assumptions = rules.rules().iter().filter(has_fired).filter_map(assumed).unique().collect();
        let steps = firings.into_iter().zip(["old", "new"]).flat_map(|(firings, statement)| {
            firings.into_iter().map(move |Firing { rule, before, after }| ProofStep {
                rule,
                statement,
                summary: format!("{before} becomes {after}"),
            })
        });
        Self { steps: steps.collect(), assumptions }
    }
}
