//! The optimizer's rewrite as a cure, and the fault that it shows where no check has found one.

use std::collections::HashSet;

use itertools::Itertools;
use spoolcast_model::Plan;
use spoolcast_rules::Rule;

use super::case::TuningCase;
use super::checks;
use super::code::Code;
use super::conditional::SupposedRewrite;
use super::fault::Fault;
use super::finding::Fix;
use super::ranking::is_symptom;
use super::thresholds::{LARGE_SHARE, LEAST_SAVING};
use crate::planner::Optimized;

/// The differences between two plans that are given as evidence.
const MOST_DIFFERENCES: usize = 3;
/// A rewrite that cures no fault of a check must save these seconds (assumed).
const LEAST_SECONDS: f64 = 0.1;
/// It must save this share if its rules name the fault, and else a large one (assumed).
const LEAST_SHARE_IF_NAMED: f64 = 0.1;

/// The fault that a rule cures, by its name or else its family. Of several rules, the first in this list names it.
const FAULTS_BY_RULE: &[(&str, Code, &str)] = &[
    ("keep-null-keys-apart", Code::SkewedRedistribution, PILED_KEYS),
    ("keep-default-keys-apart", Code::SkewedRedistribution, PILED_KEYS),
    ("no product", Code::LargeProductJoin, "A join has no equality to hash on, so it compares every pair of rows."),
    ("windows", Code::SelfJoin, "Rows are joined to their own table for what a window function gets in one pass."),
    ("read once", Code::RepeatedScan, "The same rows are read several times for what one pass would give."),
    ("reduce first", Code::LateReduction, LATE_REDUCTION),
    ("aggregation", Code::LateReduction, LATE_REDUCTION),
    ("indexable", Code::HiddenColumn, "An expression hides a column from its index, partitioning or statistics."),
    ("join keys", Code::JoinExpression, "A join key cannot be hashed as it is stored."),
    ("eliminate-outer-join", Code::RedundantTable, "A table is joined that neither adds a column nor changes a row."),
];
const LATE_REDUCTION: &str = "Many rows are moved, sorted or joined that could be dropped or grouped first.";
const PILED_KEYS: &str = "Redistributing on the join key would send all the rows of its NULL or default value to one \
                          AMP, so the plan takes a costly way round. They need not move.";

/// The optimizer's rewrite is a cure for each fault that it no longer has. If those are at most symptoms of what its
/// rules cure, and it saves much, that is a finding of its own.
pub(super) fn add(case: &TuningCase, faults: &mut Vec<Fault>) {
    let (Some(optimized), Some(rewritten)) = (&case.optimized, case.rewritten()) else { return };
    let own_rules = optimized.rules_beyond_teradata();
    let fix = Fix::rewrite(format!("an equivalent query, by {}", own_rules.format(", ")), optimized.sql.clone());
    let fix = Fix { conditions: optimized.conditions(), ..fix };
    let caveats = caveats(optimized);

    let remaining: HashSet<_> = checks::faults(&rewritten).iter().map(|fault| fault.finding.fault_id()).collect();
    let is_cured = |Fault { finding, least_saving, .. }: &Fault| {
        // A finding that has its fix needs no other, and one that is only worth a large saving is no more than a hint.
        let takes_a_cure = !finding.code.names_a_remedy() && finding.fix.is_none() && *least_saving <= LEAST_SAVING;
        takes_a_cure && !remaining.contains(&finding.fault_id())
    };
    let mut cured = Vec::new();
    for fault in faults.iter_mut().filter(|fault| is_cured(fault)) {
        cured.push(fault.finding.code);
        fault.cures.insert(0, vec![fix.clone().into()]);
        fault.finding.evidence.extend_from_slice(&caveats);
    }
    let behind = fault_behind(case, optimized);
    let explains_symptoms = matches!(behind.finding.code, Code::SelfJoin | Code::RepeatedScan | Code::LateReduction);
    let is_named_already = cured.iter().any(|&code| !(explains_symptoms && is_symptom(code)));
    if is_named_already || case.seconds() - rewritten.seconds() < LEAST_SECONDS {
        return;
    }
    faults.push(behind.evidence(differences(case, &rewritten.plan)).evidence(caveats).cure([fix]));
}

/// The fault that the optimizer could cure, or cure better, if the tables declared what seems to hold of them.
pub(super) fn on_undeclared_facts(case: &TuningCase) -> Option<Fault> {
    let supposed = SupposedRewrite::find(case)?;
    let fault = fault_behind(case, &supposed.optimized).evidence([supposed.evidence(case)]);
    let fault = fault.evidence(differences(case, &supposed.trial.plan)).evidence(caveats(&supposed.optimized));
    Some(fault.cure([supposed.fix(case)?]))
}

fn differences(case: &TuningCase, rewritten: &Plan) -> Vec<String> {
    let differences = spoolcast_report::differences(&case.plan, rewritten);
    differences.into_iter().take(MOST_DIFFERENCES).map(|difference| difference + ".").collect()
}

fn caveats(optimized: &Optimized) -> Vec<String> {
    // The first assumption is the session's mode, which all advice shares.
    let assumptions =
        optimized.assumptions.iter().skip(1).map(|assumption| format!("The rewrite assumes that {assumption}."));
    assumptions.chain(optimized.notes.iter().map(|note| format!("Note: {note}."))).collect()
}

/// What is wrong with a statement whose rewrite cures no fault that a check has found.
fn fault_behind(case: &TuningCase, optimized: &Optimized) -> Fault {
    let cause = case.tables(case.graph.tables().map(|(_, source)| source));
    let names = optimized.rules_beyond_teradata().collect_vec();
    let rules = case.context.optimizer.rules.rules().iter().filter(|rule| names.contains(&rule.name)).collect_vec();
    let is_meant = |key: &str, rule: &Rule| key == rule.name || key == rule.family;
    let fault = match FAULTS_BY_RULE.iter().find(|(key, ..)| rules.iter().any(|rule| is_meant(key, rule))) {
        Some(&(_, code, message)) => Fault::new(code, cause, message.into()).only_if_saving(LEAST_SHARE_IF_NAMED),
        None => {
            let message = "Equivalent SQL gets a plan that Teradata does not find from the statement as written.";
            Fault::new(Code::CheaperSql, cause, message.into()).only_if_saving(LARGE_SHARE)
        }
    };
    fault.evidence(rules.iter().map(|rule| format!("{}: {}", rule.name, rule.summary)))
}
