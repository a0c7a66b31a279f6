//! Turns the faults of one query into findings, by pricing their remedies on that query alone.

use spoolcast_algebra::TableId;
use spoolcast_sql::Decline;

use super::case::{QueryOrigin, TuningCase};
use super::code::Code;
use super::fault::{Fault, Remedy};
use super::finding::{Advice, Cure, Finding, Fix, FixKind};
use super::plain_joins::PlainJoin;
use super::query::TableWrite;
use super::ranking::{self, PricedFault};
use super::trial::RemedyTrial;
use super::{checks, optimizer_rewrite, probes, redesign, trial};
use crate::input::{Error, RealPlan};
use crate::planner::tables_of;
use crate::whatif::Change;

/// The remedies that are planned for one statement, which bounds the time that advice takes.
const MOST_TRIALS: usize = 60;

/// A query's advice, while the rest of the run may still change it.
pub(super) struct Diagnosis {
    pub origin: QueryOrigin,
    /// Without its findings.
    advice: Advice,
    pub faults: Vec<PricedFault>,
    pub joins: Vec<PlainJoin>,
    pub write: Option<TableWrite>,
    /// The tables that it reads or writes.
    pub tables: Vec<TableId>,
}

impl Diagnosis {
    pub fn of(case: &TuningCase) -> Self {
        let mut faults = checks::faults(case);
        optimizer_rewrite::add(case, &mut faults);
        faults.extend(optimizer_rewrite::on_undeclared_facts(case));
        let mut trials = 0;
        let measured = case.measured.wrong_estimate.iter().cloned();
        let measured = measured.map(|finding| PricedFault { finding, cures: Vec::new(), stands_alone: true });
        let mut faults: Vec<_> =
            measured.chain(faults.into_iter().map(|fault| price(case, fault, &mut trials))).collect();
        drop_outdone(&mut faults);
        drop_needless_conditions(&mut faults);
        checks::name_fixes_within_spool_limit(case, &mut faults);

        let mut caveats = [&case.measured.notes[..], &case.shortfalls].concat();
        if trials > MOST_TRIALS {
            caveats.push(format!("Of {trials} possible fixes, those past the limit of {MOST_TRIALS} were not tried."));
        }
        let advice = Advice {
            plan: case.plan.clone(),
            findings: Vec::new(),
            probes: probes::of(case),
            real: RealPlan::compare(case.context.real_plans, &case.plan),
            caveats,
            time_spent: spoolcast_report::time_spent(&case.plan, &case.catalog.system),
            map: case.graph.map(case.catalog),
        };
        Self {
            origin: case.origin.clone(),
            advice,
            faults,
            joins: PlainJoin::all_of(case),
            write: TableWrite::of(case.catalog, &case.graph.query),
            tables: tables_of(&case.graph.query).collect(),
        }
    }

    pub fn seconds(&self) -> f64 {
        self.advice.plan.cost.elapsed()
    }

    pub fn finish(self) -> Advice {
        let mut advice = Advice { findings: ranking::findings(self.faults), ..self.advice };
        if !advice.findings.is_empty() {
            advice.time_spent.clear();
        }
        if advice.real.as_ref().is_some_and(|real| !real.is_reproduced()) {
            advice.findings.iter_mut().for_each(Finding::withhold_savings);
        }
        advice
    }
}

/// The fault with those of its cures that pay. `trials` counts the statement's remedies, with those past the limit.
fn price(case: &TuningCase, fault: Fault, trials: &mut usize) -> PricedFault {
    let mut priced = PricedFault { finding: fault.finding, cures: Vec::new(), stands_alone: fault.stands_alone };
    for variants in fault.cures {
        *trials += variants.len();
        if *trials > MOST_TRIALS {
            continue;
        }
        match price_cure(case, variants, fault.least_saving) {
            CureOutcome::Pays(cure) => priced.cures.push(*cure),
            CureOutcome::Declined(change, decline) => {
                // Whoever can supply a table's text should hear that it is worth it.
                priced.stands_alone |= matches!(decline, Decline::LacksText(_));
                priced.finding.evidence.push(redesign::not_offered(&change, &decline));
            }
            CureOutcome::Withheld(why) => {
                priced.stands_alone = true;
                priced.finding.evidence.push(why);
            }
            CureOutcome::DoesNotPay => {}
        }
    }
    priced
}

enum CureOutcome {
    /// The mildest variant that does nearly as well as any that can be offered.
    Pays(Box<Cure>),
    /// None can be offered, and this is the first that would have paid.
    Declined(Change, Decline),
    /// The same, of a rewrite that proves to change the result. It holds the sentence that says so.
    Withheld(String),
    DoesNotPay,
}

fn price_cure(case: &TuningCase, variants: Vec<Remedy>, least_saving: f64) -> CureOutcome {
    let mut paying = Vec::new();
    let mut first_declined = None;
    for remedy in variants {
        let Some(RemedyTrial { seconds, plan }) = trial::of_remedy(case, &remedy) else { continue };
        let saving_s = case.seconds() - seconds;
        if saving_s <= least_saving * case.seconds() {
            continue;
        }
        let fix = match remedy {
            Remedy::Rewrite(fix) | Remedy::Informing(fix) => match refutation(case, &fix) {
                None => *fix,
                Some(why) => {
                    first_declined
                        .get_or_insert(CureOutcome::Withheld(format!("A fix ({}) was found, but {why}", fix.summary)));
                    continue;
                }
            },
            Remedy::Script { fix, .. } | Remedy::Definition(fix) => *fix,
            Remedy::Change(change) => match redesign::fix(case, FixKind::Ddl, redesign::completed(case, &change)) {
                Ok(fix) => fix,
                Err(decline) => {
                    first_declined.get_or_insert(CureOutcome::Declined(change, decline));
                    continue;
                }
            },
        };
        paying.push(Cure::new(Fix { plan: Some(plan), ..fix }, saving_s, case.seconds()));
    }
    match ranking::mildest_variant(&paying) {
        Some(mildest) => CureOutcome::Pays(Box::new(paying.swap_remove(mildest))),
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

/// A split, or a rewrite that names no fault, has to beat the plain rewrites that do.
fn drop_outdone(faults: &mut [PricedFault]) {
    let is_last_resort = |fault: &PricedFault| matches!(fault.finding.code, Code::VolatileSplit | Code::CheaperSql);
    let (last_resorts, named): (Vec<_>, Vec<_>) = faults.iter_mut().partition(|fault| is_last_resort(fault));
    let plain = named.iter().flat_map(|fault| &fault.cures).filter(|cure| cure.fix.is_unconditional_rewrite());
    for fault in last_resorts {
        fault.cures.retain(|cure| !plain.clone().any(|other| ranking::is_nearly_as_good(other, cure)));
    }
}

/// A rewrite that rests on a fact has to save more, or be shorter, than each that rests on none.
fn drop_needless_conditions(faults: &mut [PricedFault]) {
    let is_rewrite = |fix: &Fix| fix.kind == FixKind::Query && fix.keeps_rows && !fix.permanent;
    let cures = faults.iter().flat_map(|fault| &fault.cures);
    let sure = cures.filter(|cure| is_rewrite(&cure.fix) && cure.fix.risks.is_empty());
    let sure: Vec<_> = sure.map(|cure| (cure.saving_s, cure.fix.sql.len())).collect();
    for fault in faults {
        fault.cures.retain(|Cure { saving_s, fix, .. }| {
            let is_outdone = sure.iter().any(|&(other_s, length)| other_s >= *saving_s && length <= fix.sql.len());
            !(is_rewrite(fix) && !fix.risks.is_empty() && is_outdone)
        });
    }
}
