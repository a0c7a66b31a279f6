//! Proving patterns of scalars with Z3.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde::Serialize;
use spoolcast_rules::pattern::{Case, Pattern};
use spoolcast_rules::smt::{self, SolverError, Verdict, Z3};
use spoolcast_rules::{Rule, library};

use super::evidence::is_listed_as_proved;
use crate::input::{Error, ErrorKind, Result};
use crate::planner::rule_files::rule_named;

/// What to prove, and with what.
#[derive(Clone, Debug, Default)]
pub struct ProveOptions {
    /// Rules. Empty for each of the library's patterns of scalars.
    pub names: Vec<String>,
    /// A user's rules. If there are any, they are what an empty list of names stands for.
    pub own_rules: Vec<Rule>,
    /// Whether to try each proved case without each of its `if` guards too.
    pub guards: bool,
    /// The solver and its time limit.
    pub z3: Z3,
}

/// The result of proving. It serializes as the JSON of `rules prove`, and prints as its text.
#[derive(Debug, Serialize)]
pub struct RuleProofs {
    /// In the order in which they were named.
    pub rules: Vec<RuleProof>,
}

/// What is known of one rule.
#[derive(Debug, Serialize)]
pub struct RuleProof {
    /// The rule's name.
    pub name: &'static str,
    /// Whether every case is.
    pub proved: bool,
    /// Whether `rules list` says so.
    pub listed_as_proved: bool,
    /// One for each `match`, or just one if the rule is code.
    pub cases: Vec<CaseProof>,
}

/// What is known of one `match` and its replacement.
#[derive(Debug, Serialize)]
pub struct CaseProof {
    /// `None` if the rule is code.
    pub pattern: Option<&'static str>,
    /// With all its guards.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// Empty without [`ProveOptions::guards`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guards: Vec<GuardProof>,
}

/// What is known of a case without one of its guards.
#[derive(Debug, Serialize)]
pub struct GuardProof {
    /// As it was written.
    pub dropped_guard: &'static str,
    /// A refutation shows that the guard is needed.
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl ProveOptions {
    /// The queries, as one script for any solver. An unknown name is an error.
    pub fn smt_lib(&self) -> Result<String> {
        let mut script = String::from(smt::PRELUDE);
        for rule in self.rules()? {
            if rule.pattern().is_none() {
                script += &format!("\n; {}\n; Not translated: {CODE}\n", rule.name);
            }
            for case in cases(&rule) {
                script += &format!("\n; {}: {}\n{}", rule.name, case.text, smt::script(case));
            }
        }
        Ok(script)
    }

    fn rules(&self) -> Result<Vec<Rule>> {
        match (&self.names[..], &self.own_rules[..]) {
            ([], []) => Ok(library().filter(|rule| rule.pattern().is_some_and(Pattern::is_scalar)).collect()),
            ([], own) => Ok(own.into()),
            (names, own) => names.iter().map(|name| Ok(rule_named(name, own)?)).collect(),
        }
    }
}

const CODE: &str = "a rule in code";

fn cases(rule: &Rule) -> &'static [Case] {
    rule.pattern().map_or(&[], |pattern| &pattern.cases)
}

impl RuleProofs {
    /// Proves on rayon's current pool, whose threads tell `progress` how many cases of how many have ended. An unknown
    /// name is an error, and so is a Z3 that is missing or broken.
    pub fn run(options: &ProveOptions, progress: impl Fn(usize, usize) + Sync) -> Result<Self> {
        let rules = options.rules()?;
        let total = rules.iter().map(|rule| cases(rule).len()).sum();
        let ended = AtomicUsize::new(0);
        let prove_rule = |rule: &Rule| {
            let proofs = cases(rule).par_iter().map(|case| CaseProof::run(case, options));
            let proofs = proofs.inspect(|_| progress(ended.fetch_add(1, Ordering::Relaxed) + 1, total));
            Ok(RuleProof::new(rule, proofs.collect::<Result<_>>()?))
        };
        Ok(Self { rules: rules.par_iter().with_max_len(1).map(prove_rule).collect::<Result<_>>()? })
    }

    /// Whether no rule was refuted, and each that `rules list` calls proved was.
    pub fn passed(&self) -> bool {
        self.rules.iter().all(|rule| !rule.is_refuted() && (rule.proved || !rule.listed_as_proved))
    }
}

impl RuleProof {
    fn new(rule: &Rule, mut cases: Vec<CaseProof>) -> Self {
        if rule.pattern().is_none() {
            let verdict = Verdict::NotTranslated { reason: CODE.into() };
            cases.push(CaseProof { pattern: None, verdict, guards: Vec::new() });
        }
        let proved = cases.iter().all(|case| matches!(case.verdict, Verdict::Proved { .. }));
        Self { name: rule.name, proved, listed_as_proved: is_listed_as_proved(rule), cases }
    }

    /// Whether some case is.
    pub fn is_refuted(&self) -> bool {
        self.cases.iter().any(|case| matches!(case.verdict, Verdict::Refuted { .. }))
    }
}

impl CaseProof {
    fn run(case: &'static Case, options: &ProveOptions) -> Result<Self> {
        let prove = |dropped_guard| smt::prove(&options.z3, case, dropped_guard).map_err(solver_error);
        let verdict = prove(None)?;
        let mut guards = Vec::new();
        if options.guards && matches!(verdict, Verdict::Proved { .. }) {
            for dropped_guard in case.soundness_guards() {
                guards.push(GuardProof { dropped_guard, verdict: prove(Some(dropped_guard))? });
            }
        }
        Ok(Self { pattern: Some(&case.text), verdict, guards })
    }
}

fn solver_error(error: SolverError) -> Error {
    match error {
        SolverError::NotInstalled(_) => {
            Error::usage(format!("{error}, and `--format smt` prints the queries without it"))
        }
        _ => Error::new(ErrorKind::Input, error),
    }
}
