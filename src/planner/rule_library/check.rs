//! Running random statements on SQLite before and after each rule, and before and after the whole optimizer.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::Serialize;
use spoolcast_replay::{Counterexample, Harness, Property, Verdict, WRONG_RULES};
use spoolcast_rules::{Rule, library};

use crate::input::Result;
use crate::planner::rule_files::rule_named;

/// What to check, and how hard.
#[derive(Clone, Debug)]
pub struct CheckOptions {
    /// Rules and properties. Empty for all.
    pub names: Vec<String>,
    /// A user's rules. If there are any, they are what an empty list of names stands for.
    pub own_rules: Vec<Rule>,
    /// The statements to try for each.
    pub cases: u32,
    /// Another seed gives other statements.
    pub seed: u64,
    /// Whether to test the tests too, on [`Mutant`]s.
    pub guards: bool,
    /// Whether to make the counterexamples to mutants small, which takes most of their time.
    pub shrink_mutants: bool,
}

/// How far one phase of a check has come.
#[derive(Clone, Copy, Debug)]
pub struct CheckProgress {
    /// The phase, such as "Checking rules".
    pub doing: &'static str,
    /// Its tests that have ended.
    pub done: usize,
    /// All its tests.
    pub total: usize,
}

/// A rule that is wrong on purpose, and the case that shows it.
#[derive(Serialize)]
pub struct Mutant {
    /// The rule's name.
    pub rule: &'static str,
    /// `None` for one of the classic wrong rules.
    pub dropped_guard: Option<&'static str>,
    /// `None` if the tests missed the fault.
    pub counterexample: Option<Counterexample>,
}

/// The result of a check. It serializes as the JSON of `rules check`, and prints as its text.
#[derive(Serialize)]
pub struct RuleCheck {
    /// Of each rule alone.
    pub rules: Vec<Verdict>,
    /// Of the whole optimizer.
    pub properties: Vec<Verdict>,
    /// Empty without [`CheckOptions::guards`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mutants: Vec<Mutant>,
}

impl Mutant {
    pub(super) fn is_caught(&self) -> bool {
        self.counterexample.is_some()
    }
}

impl RuleCheck {
    /// Runs the tests on rayon's current pool, whose threads call `progress`. An unknown name is an error.
    pub fn run(options: &CheckOptions, progress: impl Fn(CheckProgress) + Sync) -> Result<Self> {
        let harness = Harness { cases: options.cases, seed: options.seed, ..Harness::default() };
        let (rules, properties) = named(&options.names, &options.own_rules)?;
        let verdicts = test_each("Checking rules", &rules, &progress, |&rule| harness.check(rule));
        let properties = test_each("Checking properties", &properties, &progress, |&it| harness.check_property(it));

        let mut mutations = Vec::new();
        if options.guards {
            for (&rule, verdict) in rules.iter().zip(&verdicts).filter(|(_, verdict)| verdict.passed()) {
                mutations.extend(verdict.guards.iter().map(|&guard| (rule, Some(guard))));
            }
            if options.names.is_empty() && options.own_rules.is_empty() {
                mutations.extend(WRONG_RULES.iter().map(|&rule| (rule, None)));
            }
        }
        let harness = Harness { shrink: options.shrink_mutants, ..harness };
        let mutants = test_each("Dropping guards", &mutations, &progress, |&(rule, dropped_guard)| {
            let counterexample = match dropped_guard {
                Some(guard) => harness.check_without(rule, guard),
                None => harness.check(rule).counterexample,
            };
            Mutant { rule: rule.name, dropped_guard, counterexample }
        });
        Ok(Self { rules: verdicts, properties, mutants })
    }

    /// Whether every rule and property held, and every mutant was caught.
    pub fn passed(&self) -> bool {
        self.verdicts().all(Verdict::passed) && self.mutants.iter().all(Mutant::is_caught)
    }

    pub(super) fn verdicts(&self) -> impl Iterator<Item = &Verdict> {
        self.rules.iter().chain(&self.properties)
    }
}

fn named(names: &[String], own: &[Rule]) -> Result<(Vec<Rule>, Vec<Property>)> {
    if names.is_empty() {
        return Ok(if own.is_empty() { (library().collect(), Property::ALL.into()) } else { (own.into(), Vec::new()) });
    }
    let mut rules = Vec::new();
    let mut properties = Vec::new();
    for name in names {
        match Property::ALL.into_iter().find(|property| property.name() == name) {
            Some(property) => properties.push(property),
            None => rules.push(rule_named(name, own)?),
        }
    }
    Ok((rules, properties))
}

fn test_each<T: Sync, R: Send>(
    doing: &'static str,
    items: &[T],
    progress: &(impl Fn(CheckProgress) + Sync),
    test: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let ended = AtomicUsize::new(0);
    let tell = |done| progress(CheckProgress { doing, done, total: items.len() });
    tell(0);
    let results = items.par_iter().with_max_len(1).map(&test);
    results.inspect(|_| tell(ended.fetch_add(1, Ordering::Relaxed) + 1)).collect()
}
