//! A proof as its reader sees it: the rules from each statement to where the two meet.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;
use spoolcast_algebra::Query;
use spoolcast_rules::{Firing, Printing, Rule, RuleSet, Search, Stage};

use crate::verify::laws::Law;
use crate::verify::pair::Pair;
use crate::verify::prove::{NoProof, prove};

/// An attempt may take one in so many parts of the fuel, round by round. The first round finds whatever is easy in any form.
const PARTS_OF_FUEL: [usize; 2] = [50, 3];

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

/// Both statements after some of the optimizer's rules.
struct Form {
    rules: RuleSet,
    queries: [Query; 2],
    firings: [Vec<Firing>; 2],
}

impl Proof {
    /// Tries the statements as they are written, after the rules for scalars, and after all that always help.
    pub(crate) fn seek(pair: Pair, search: Search, mut fuel: usize) -> Result<Self, NoProof> {
        let written =
            Form { rules: RuleSet::of([]), queries: [pair.old.clone(), pair.new.clone()], firings: Default::default() };
        let rule_sets = [search.rules.only(|rule| rule.rewrite.stage() == Stage::Scalar), search.rules.clone()];
        let normalized = rule_sets.into_iter().filter_map(|rules| Form::after(rules, pair, search));
        let mut forms = [written].into_iter().chain(normalized).dedup_by(|a, b| a.firings == b.firings).collect_vec();
        let mut why = NoProof::NotFound;
        for most_for_one in PARTS_OF_FUEL.map(|parts| fuel / parts) {
            for form in std::mem::take(&mut forms) {
                match prove(Pair { old: &form.queries[0], new: &form.queries[1], ..pair }, &mut fuel, most_for_one) {
                    Ok(laws) => return Ok(form.proof(&laws)),
                    Err(NoProof::Limit) => forms.push(form),
                    Err(reason) => why = why.max(reason),
                }
            }
        }
        Err(if forms.is_empty() { why } else { NoProof::Limit })
    }
}

impl Form {
    fn after(rules: RuleSet, pair: Pair, search: Search) -> Option<Self> {
        // The statements may run on another day and under any collation.
        let search = Search { rules: &rules, printing: Printing::OpeningViews, ..search };
        let (old, old_firings) = search.normalize_explained(pair.old.clone()).ok()?;
        let (new, new_firings) = search.normalize_explained(pair.new.clone()).ok()?;
        Some(Self { rules, queries: [old, new], firings: [old_firings, new_firings] })
    }

    /// The firings that led to this form, then the laws that prove it.
    fn proof(self, laws: &BTreeSet<Law>) -> Proof {
        let has_fired = |rule: &&Rule| self.firings.iter().flatten().any(|firing| firing.rule == rule.name);
        let assumed = |rule: &Rule| match rule.assumes {
            _ if rule.is_own() => Some(format!("your rule `{}` is sound", rule.name)),
            assumption => assumption.map(String::from),
        };
        let of_rules = self.rules.rules().iter().filter(has_fired).filter_map(assumed).unique();
        let assumptions = of_rules.chain(laws.iter().filter_map(|law| law.assumption()).map(String::from)).collect();

        let mut steps = Vec::new();
        for (firings, statement) in self.firings.into_iter().zip(["old", "new"]) {
            let step = |Firing { rule, before, after }| ProofStep {
                rule,
                statement,
                summary: format!("{before} becomes {after}"),
            };
            steps.extend(firings.into_iter().map(step));
        }
        let described = laws.iter().map(|law| law.described());
        steps.extend(described.map(|(rule, summary)| ProofStep { rule, statement: "both", summary: summary.into() }));
        Proof { steps, assumptions }
    }
}
