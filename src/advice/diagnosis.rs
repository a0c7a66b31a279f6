//! Turns the faults of one query into findings, by pricing their remedies on that query alone.

use std::collections::HashSet;

use itertools::Itertools;
use spoolcast_algebra::TableId;
use spoolcast_sql::Decline;

use super::case::{QueryOrigin, TuningCase};
use super::fault::{Fault, Remedy};
use super::finding::{Advice, Code, FaultId, Finding, Fix, FixKind};
use super::plain_joins::PlainJoin;
use super::query::TableWrite;
use super::thresholds::{LEAST_SAVING, large_saving};
use super::trial::RemedyTrial;
use super::{checks, probes, redesign, trial};
use crate::input::{Error, RealPlan};
use crate::planner::{Optimized, tables_of};
use crate::whatif::Change;

/// A milder remedy is preferred if it gets this share of the best one's saving.
const NEARLY_AS_GOOD: f64 = 0.9;
/// The remedies that are planned for one statement, which bounds the time that advice takes.
const MOST_TRIALS: usize = 60;
/// The differences between two plans that are given as evidence.
const MOST_DIFFERENCES: usize = 3;

/// A query's advice, while the rest of the run may still change it.
pub(super) struct Diagnosis {
    pub origin: QueryOrigin,
    /// Each fault is there without a fix too, in case all of its fixes are withdrawn.
    pub advice: Advice,
    pub joins: Vec<PlainJoin>,
    pub write: Option<TableWrite>,
    /// The tables that it reads or writes.
    pub tables: Vec<TableId>,
    /// The faults that are reported even with no fix.
    standing: HashSet<FaultId>,
}

impl Diagnosis {
    pub fn of(case: &TuningCase) -> Self {
        let mut faults = checks::faults(case);
        add_optimizer_rewrite(case, &mut faults);
        let mut pricing = Pricing::default();
        if let Some(finding) = &case.measured.wrong_estimate {
            pricing.standing.insert(finding.fault_id());
            pricing.findings.push(finding.clone());
        }
        for fault in faults {
            pricing.add(case, fault);
        }
        let Pricing { mut findings, standing, trials } = pricing;
        drop_outdone(&mut findings);
        checks::name_fixes_within_spool_limit(case, &mut findings);

        let mut caveats = case.measured.notes.clone();
        if let Some(shortfall) = &case.shortfall {
            caveats.push(format!("The search was cut short: {shortfall}."));
        }
        if trials > MOST_TRIALS {
            caveats.push(format!("Of {trials} possible fixes, those past the limit of {MOST_TRIALS} were not tried."));
        }
        let advice = Advice {
            plan: case.plan.clone(),
            findings,
            probes: probes::of(case),
            real: RealPlan::compare(case.context.real_plans, &case.plan),
            caveats,
            time_spent: spoolcast_report::time_spent(&case.plan, &case.catalog.system),
            map: case.graph.map(case.catalog),
        };
        Self {
            origin: case.origin.clone(),
            advice,
            joins: PlainJoin::all_of(case),
            write: TableWrite::of(case.catalog, &case.graph.query),
            tables: tables_of(&case.graph.query).collect(),
            standing,
        }
    }

    pub fn seconds(&self) -> f64 {
        self.advice.plan.cost.elapsed()
    }

    /// Keeps the findings that are worth reporting, in their order.
    pub fn finish(self) -> Advice {
        let Self { mut advice, standing, .. } = self;
        let is_priced = |finding: &Finding| finding.saving.is_some();
        let cured: HashSet<_> =
            advice.findings.iter().filter(|finding| is_priced(finding)).map(Finding::fault_id).collect();
        let stands_uncured = |id: FaultId| standing.contains(&id) && !cured.contains(&id);
        advice.findings = advice
            .findings
            .into_iter()
            .filter(|finding| is_priced(finding) || stands_uncured(finding.fault_id()))
            .unique_by(|finding| (finding.fault_id(), finding.fix.as_ref().map(|fix| fix.sql.clone())))
            .collect();
        if !advice.findings.is_empty() {
            advice.time_spent.clear();
        }
        let seconds = |finding: &Finding| finding.saving_s.unwrap_or(0.0);
        advice
            .findings
            .sort_by(|a, b| Precedence::of(a).cmp(&Precedence::of(b)).then(seconds(b).total_cmp(&seconds(a))));
        if advice.real.as_ref().is_some_and(|real| !real.is_reproduced()) {
            advice.findings.iter_mut().for_each(withhold_savings);
        }
        advice
    }
}

/// The groups in which findings are listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    QueryOrVolatileTable,
    PermanentTable,
    Unpriced,
}

impl Precedence {
    fn of(finding: &Finding) -> Self {
        match (finding.saving, &finding.fix) {
            (None, _) => Self::Unpriced,
            (Some(_), Some(fix)) if fix.permanent => Self::PermanentTable,
            (Some(_), _) => Self::QueryOrVolatileTable,
        }
    }
}

fn withhold_savings(finding: &mut Finding) {
    finding.saving = None;
    finding.saving_s = None;
    if let Some(fix) = &mut finding.fix {
        fix.workload = None;
    }
}

/// The findings of the faults that have been priced so far.
#[derive(Default)]
struct Pricing {
    findings: Vec<Finding>,
    standing: HashSet<FaultId>,
    /// With those past the limit.
    trials: usize,
}

impl Pricing {
    /// Adds a finding for each cure that pays, and one without a fix.
    fn add(&mut self, case: &TuningCase, fault: Fault) {
        let Fault { mut finding, cures, mut stands_alone } = fault;
        let mut fixes = Vec::new();
        for variants in cures {
            self.trials += variants.len();
            if self.trials > MOST_TRIALS {
                continue;
            }
            match price_cure(case, variants) {
                CureOutcome::Pays { fix, saving_s } => fixes.push((fix, saving_s)),
                CureOutcome::Declined(change, decline) => {
                    // Whoever can supply a table's text should hear that it is worth it.
                    stands_alone |= matches!(decline, Decline::LacksText(_));
                    finding.evidence.push(redesign::not_offered(&change, &decline));
                }
                CureOutcome::Withheld(why) => {
                    stands_alone = true;
                    finding.evidence.push(why);
                }
                CureOutcome::DoesNotPay => {}
            }
        }
        if stands_alone {
            self.standing.insert(finding.fault_id());
        }
        for (fix, saving_s) in fixes {
            self.findings.push(finding.clone().fixed_by(*fix, saving_s, case.seconds()));
        }
        self.findings.push(finding);
    }
}

enum CureOutcome {
    /// The mildest variant that does nearly as well as any that can be offered.
    Pays {
        fix: Box<Fix>,
        saving_s: f64,
    },
    /// None can be offered, and this is the first that would have paid.
    Declined(Change, Decline),
    /// The same, of a rewrite that proves to change the result. It holds the sentence that says so.
    Withheld(String),
    DoesNotPay,
}

fn price_cure(case: &TuningCase, variants: Vec<Remedy>) -> CureOutcome {
    let mut paying = Vec::new();
    let mut first_declined = None;
    for remedy in variants {
        let Some(RemedyTrial { seconds, plan }) = trial::of_remedy(case, &remedy) else { continue };
        let saving_s = case.seconds() - seconds;
        if saving_s <= LEAST_SAVING * case.seconds() {
            continue;
        }
        let fix = match remedy {
            Remedy::Rewrite(fix) => match refutation(case, &fix) {
                None => *fix,
                Some(why) => {
                    first_declined
                        .get_or_insert(CureOutcome::Withheld(format!("A fix ({}) was found, but {why}", fix.summary)));
                    continue;
                }
            },
            Remedy::Change(change) => match redesign::fix(case, FixKind::Ddl, redesign::completed(case, &change)) {
                Ok(fix) => fix,
                Err(decline) => {
                    first_declined.get_or_insert(CureOutcome::Declined(change, decline));
                    continue;
                }
            },
        };
        paying.push((Fix { plan: Some(plan), ..fix }, saving_s));
    }
    let best = paying.iter().map(|&(_, saving_s)| saving_s).fold(0.0, f64::max);
    match paying.into_iter().find(|&(_, saving_s)| saving_s > NEARLY_AS_GOOD * best) {
        Some((fix, saving_s)) => CureOutcome::Pays { fix: Box::new(fix), saving_s },
        None => first_declined.unwrap_or(CureOutcome::DoesNotPay),
    }
}

/// Why a rewrite that is offered as equivalent without conditions is not. The optimizer has checked its own.
fn refutation(case: &TuningCase, fix: &Fix) -> Option<Error> {
    let is_optimizers = case.optimized.as_ref().is_some_and(|optimized| optimized.sql == fix.sql);
    if !fix.keeps_rows || !fix.risks.is_empty() || is_optimizers {
        return None;
    }
    trial::refutation(&case.origin.statement.catalog, &case.graph.query, &fix.sql)
}

/// The optimizer's rewrite is a cure for each fault that it no longer has. If there is none, and it saves much, it is
/// a finding of its own.
fn add_optimizer_rewrite(case: &TuningCase, faults: &mut Vec<Fault>) {
    let (Some(optimized), Some(rewritten)) = (&case.optimized, case.rewritten()) else { return };
    let own_rules = optimized.rules_beyond_teradata();
    let fix = Fix::rewrite(format!("an equivalent query, by {}", own_rules.format(", ")), optimized.sql.clone());
    let caveats = rewrite_caveats(optimized);

    let remaining: HashSet<_> = checks::faults(&rewritten).iter().map(|fault| fault.finding.fault_id()).collect();
    let is_cured = |finding: &Finding| {
        // These two name a remedy and not a fault, and a finding that has its fix needs no other.
        let takes_a_cure =
            !matches!(finding.code, Code::VolatileSplit | Code::MissingTransitiveTerm) && finding.fix.is_none();
        takes_a_cure && !remaining.contains(&finding.fault_id())
    };
    let mut cures_any = false;
    for fault in faults.iter_mut().filter(|fault| is_cured(&fault.finding)) {
        cures_any = true;
        fault.cures.insert(0, vec![fix.clone().into()]);
        fault.finding.evidence.extend_from_slice(&caveats);
    }
    if !cures_any && case.seconds() - rewritten.seconds() >= large_saving(case.seconds()) {
        faults.push(fault_behind(case, optimized, &rewritten).evidence(caveats).cure([fix]).only_if_cured());
    }
}

fn rewrite_caveats(optimized: &Optimized) -> Vec<String> {
    // The first assumption is the session's mode, which all advice shares.
    let assumptions =
        optimized.assumptions.iter().skip(1).map(|assumption| format!("The rewrite assumes that {assumption}."));
    assumptions.chain(optimized.notes.iter().map(|note| format!("Note: {note}."))).collect()
}

/// What is wrong with a statement whose rewrite cures no fault that a check has found.
fn fault_behind(case: &TuningCase, optimized: &Optimized, rewritten: &TuningCase) -> Fault {
    let cause = case.tables(case.graph.tables().map(|(_, source)| source));
    let fault = if optimized.rules.contains(&"keep-null-keys-apart") {
        let message = "Redistributing on the join key would send all its NULLs to one AMP, so the plan takes a costly \
                       way round. They match nothing, and need not move.";
        Fault::new(Code::SkewedRedistribution, cause, message.into())
    } else {
        let message = "Equivalent SQL gets a plan that Teradata does not find from the statement as written.";
        Fault::new(Code::CheaperSql, cause, message.into())
    };
    let differences = spoolcast_report::differences(&case.plan, &rewritten.plan);
    fault.evidence(differences.into_iter().take(MOST_DIFFERENCES).map(|difference| difference + "."))
}

/// A split, or a rewrite that names no fault, has to beat the plain rewrites that do.
fn drop_outdone(findings: &mut Vec<Finding>) {
    let is_last_resort = |finding: &Finding| matches!(finding.code, Code::VolatileSplit | Code::CheaperSql);
    let is_plain = |fix: &Fix| fix.kind == FixKind::Query && fix.risks.is_empty();
    let plain =
        findings.iter().filter(|finding| !is_last_resort(finding) && finding.fix.as_ref().is_some_and(is_plain));
    let best = plain.filter_map(|finding| finding.saving_s).fold(0.0, f64::max);
    findings.retain(|finding| !is_last_resort(finding) || finding.saving_s > Some(best / NEARLY_AS_GOOD));
}
