//! A proof as its reader sees it: the rules from each statement to where the two meet.

use std::time::{Duration, Instant};

use itertools::Itertools;
use serde::Serialize;
use spoolcast_algebra::Query;
use spoolcast_rules::{Firing, Printing, Rule, RuleSet, Search, Stage};

use crate::verify::Pair;
use crate::verify::prove::{NoProof, prove};

/// The work that one attempt at a proof may do for each second that all may take. Work is counted, so that whether an
/// attempt succeeds does not turn on the machine.
const FUEL_A_SECOND: f64 = 1e6;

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
    pub(super) fn seek(pair: Pair, search: Search, time: Duration) -> Result<Self, NoProof> {
        if !pair.setup.is_empty() {
            return Err(NoProof::Construct("a script of several statements"));
        }
        let rule_sets =
            [RuleSet::of([]), search.rules.only(|rule| rule.rewrite.stage() == Stage::Scalar), search.rules.clone()];
        let start = Instant::now();
        let fuel = (time.as_secs_f64() * FUEL_A_SECOND) as usize;
        let mut why = NoProof::NotFound;
        let mut firings_before = None;
        for rules in rule_sets.iter().take_while(|_| start.elapsed() <= time) {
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
            match prove(pair.catalog, [&old, &new], fuel) {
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
