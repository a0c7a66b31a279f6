//! Prices remedies by planning their own statement with each.

use std::collections::HashSet;

use itertools::Itertools;
use spoolcast_algebra::{Action, TableId};
use spoolcast_catalog::{Catalog, Lifetime};
use spoolcast_model::Plan;
use spoolcast_sql::Decline;

use super::case::{Case, Subject};
use super::duplicates::Write;
use super::finding::{Code, Fault, Finding, Fix, FixKind, Remedy};
use super::{Advice, faults, prejoin, probes, redesign, spools};
use crate::input::{Inputs, RealPlan};
use crate::planner::{Planned, Planner, Script, tables_of, target_of};
use crate::whatif::Change;

/// A fix must save this share of its statement's time; one that cures no named fault, four times that and a second.
pub(super) const LEAST_SAVING: f64 = 0.05;
/// A milder variant is preferred if it gets this share of the best one's saving.
const NEARLY: f64 = 0.9;
/// Remedies planned for one statement.
const MOST_TRIALS: usize = 60;

/// A statement's advice, while the rest of the workload may still change it.
pub(super) struct Diagnosis {
    pub subject: Subject,
    pub advice: Advice,
    pub joins: Vec<prejoin::Use>,
    pub written: Option<TableId>,
    pub written_lifetime: Lifetime,
    pub write: Write,
    /// The tables that it reads or writes.
    pub tables: Vec<TableId>,
    /// The faults that are reported even with no fix.
    standing: HashSet<(Code, String)>,
}

impl Diagnosis {
    pub fn of(case: &Case) -> Self {
        let mut faults = faults(case);
        add_rewrite(case, &mut faults);
        let mut standing: HashSet<_> =
            faults.iter().filter(|fault| fault.stands_alone).map(|fault| key(&fault.finding)).collect();
        let (mut findings, mut trials) = (Vec::from_iter(case.measured.wrong_estimate.clone()), 0);
        for Fault { finding, cures, .. } in faults {
            let first = findings.len();
            let mut declined = Vec::new();
            for variants in cures {
                trials += variants.len();
                if trials <= MOST_TRIALS {
                    findings.extend(best_of(case, &finding, variants, &mut declined));
                }
            }
            // Whoever can supply a table's text should hear that it is worth it.
            if declined.iter().any(|(_, decline)| matches!(decline, Decline::LacksText(_))) {
                standing.insert(key(&finding));
            }
            findings.push(finding);
            for finding in &mut findings[first..] {
                finding.evidence.extend(declined.iter().map(|(change, why)| redesign::not_offered(change, why)));
            }
        }
        drop_outdone(&mut findings);
        spools::name_fixes_that_fit(case, &mut findings);
        let mut caveats = case.measured.notes.clone();
        caveats.extend(case.shortfall.iter().map(|what| format!("The search was cut short: {what}.")));
        caveats.extend(
            (trials > MOST_TRIALS)
                .then(|| format!("Of {trials} possible fixes, those past the limit of {MOST_TRIALS} were not tried.")),
        );
        let written = target_of(&case.shape.query);
        let advice = Advice {
            plan: case.plan.clone(),
            findings,
            probes: probes::of(case),
            real: RealPlan::compare(&case.advisor.real_plans, &case.plan),
            caveats,
            map: case.shape.map(case.catalog),
        };
        let tables = tables_of(&case.shape.query).collect();
        Self {
            subject: case.subject.clone(),
            advice,
            joins: prejoin::uses(case),
            written,
            written_lifetime: written.map(|id| case.catalog.table(id).lifetime).unwrap_or_default(),
            write: Write::of(case.catalog, &case.shape.query),
            tables,
            standing,
        }
    }

    pub fn seconds(&self) -> f64 {
        self.advice.plan.cost.elapsed()
    }

    pub fn finish(self) -> Advice {
        let Self { mut advice, standing, .. } = self;
        let cured: HashSet<_> = advice.findings.iter().filter(|finding| finding.saving.is_some()).map(key).collect();
        let stands = |finding: &Finding| {
            finding.code == Code::WrongEstimate || standing.contains(&key(finding)) && !cured.contains(&key(finding))
        };
        let findings = advice.findings.into_iter().filter(|finding| finding.saving.is_some() || stands(finding));
        let rank = |finding: &Finding| {
            (
                finding.saving.is_none(),
                finding.saving.is_some() && finding.fix.as_ref().is_some_and(|fix| fix.permanent),
            )
        };
        advice.findings = findings
            .unique_by(|finding| (key(finding), finding.fix.as_ref().map(|fix| fix.sql.clone())))
            .sorted_by(|a, b| {
                rank(a).cmp(&rank(b)).then(b.saving_s.unwrap_or(0.0).total_cmp(&a.saving_s.unwrap_or(0.0)))
            })
            .collect();
        if advice.real.as_ref().is_some_and(|real| !real.is_reproduced()) {
            for finding in &mut advice.findings {
                (finding.saving, finding.saving_s) = (None, None);
                finding.fix.iter_mut().for_each(|fix| fix.workload = None);
            }
        }
        advice
    }
}

pub(super) fn key(finding: &Finding) -> (Code, String) {
    (finding.code, finding.cause.clone())
}

/// The optimizer's rewrite is a cure for each fault that it no longer has.
fn add_rewrite(case: &Case, found: &mut Vec<Fault>) {
    let Some((optimized, rewritten)) = case.optimized.as_ref().zip(case.rewritten()) else { return };
    let left: HashSet<_> = faults(&rewritten).iter().map(|fault| key(&fault.finding)).collect();
    let rules =
        optimized.rules.iter().filter(|name| spoolcast_rules::RuleSet::named(name).is_ok_and(|rule| !rule.teradata));
    let fix = Fix::rewrite(format!("an equivalent query, by {}", rules.format(", ")), optimized.sql.clone());
    let caveats = optimized
        .assumptions
        .iter()
        .skip(1)
        .map(|it| format!("The rewrite assumes that {it}."))
        .chain(optimized.notes.iter().map(|it| format!("Note: {it}.")));
    let caveats = caveats.collect_vec();
    let is_cured = |fault: &&mut Fault| {
        !matches!(fault.finding.code, Code::VolatileSplit | Code::MissingTransitiveTerm)
            && fault.finding.fix.is_none()
            && !left.contains(&key(&fault.finding))
    };
    let mut cured = found.iter_mut().filter(is_cured).peekable();
    if cured.peek().is_some() {
        for fault in cured {
            fault.cures.insert(0, vec![fix.clone().into()]);
            fault.finding.evidence.extend(caveats.clone());
        }
    } else if case.seconds() - rewritten.seconds() >= f64::max(1.0, 4.0 * LEAST_SAVING * case.seconds()) {
        let (code, message) = match optimized.rules.contains(&"keep-null-keys-apart") {
            true => (
                Code::SkewedRedistribution,
                "Redistributing on the join key would send all its NULLs to one AMP, so the plan takes a costly way \
                 round. They match nothing, and need not move.",
            ),
            false => (
                Code::CheaperSql,
                "Equivalent SQL gets a plan that Teradata does not find from the statement as written.",
            ),
        };
        let differences =
            spoolcast_report::differences(&case.plan, &rewritten.plan).into_iter().take(3).map(|it| it + ".");
        let cause = case.tables(case.shape.tables().map(|(_, source)| source));
        found.push(
            Fault::new(code, cause, message.into()).evidence(differences.chain(caveats)).cure([fix]).only_if_cured(),
        );
    }
}

/// A split, or a rewrite that names no fault, has to beat the plain rewrites that do.
fn drop_outdone(findings: &mut Vec<Finding>) {
    let is_last_resort = |finding: &Finding| matches!(finding.code, Code::VolatileSplit | Code::CheaperSql);
    let is_plain = |fix: &Fix| fix.kind == FixKind::Query && fix.risks.is_empty();
    let plain =
        findings.iter().filter(|finding| !is_last_resort(finding) && finding.fix.as_ref().is_some_and(is_plain));
    let best = plain.filter_map(|finding| finding.saving_s).fold(0.0, f64::max);
    findings.retain(|finding| !is_last_resort(finding) || finding.saving_s > Some(best / NEARLY));
}

/// The mildest variant that does nearly as well as any that can be offered. If there is none, the first change that
/// would have paid goes to `declined`.
fn best_of(
    case: &Case,
    finding: &Finding,
    variants: Vec<Remedy>,
    declined: &mut Vec<(Change, Decline)>,
) -> Option<Finding> {
    let mut paying = Vec::new();
    let mut first_declined = None;
    for remedy in variants {
        let Some((seconds, plan)) = try_out(case, &remedy) else { continue };
        let saving_s = case.seconds() - seconds;
        if saving_s <= LEAST_SAVING * case.seconds() {
            continue;
        }
        match remedy {
            Remedy::Rewrite(fix) => paying.push((saving_s, Fix { plan: Some(plan), ..*fix })),
            Remedy::Change(change) => match redesign::fix(case, FixKind::Ddl, redesign::completed(case, &change)) {
                Ok(fix) => paying.push((saving_s, Fix { plan: Some(plan), ..fix })),
                Err(decline) => first_declined = first_declined.or(Some((change, decline))),
            },
        }
    }
    if paying.is_empty() {
        declined.extend(first_declined);
    }
    let best = paying.iter().map(|(saving_s, _)| *saving_s).fold(0.0, f64::max);
    let (saving_s, fix) = paying.into_iter().find(|(saving_s, _)| *saving_s > NEARLY * best)?;
    Some(Finding {
        saving: Some(saving_s / case.seconds()),
        saving_s: Some(saving_s),
        fix: Some(fix),
        ..finding.clone()
    })
}

/// The seconds that the statement takes with a remedy, and its plan.
fn try_out(case: &Case, remedy: &Remedy) -> Option<(f64, Plan)> {
    let catalog = &case.subject.statement.catalog;
    match remedy {
        Remedy::Rewrite(fix) => {
            let (before, last) = run_script(case.teradata, catalog, &fix.sql, |planned| case.subject.priced(planned))?;
            let pricing = case.subject.truth.as_ref().unwrap_or(case.teradata);
            let last = if fix.keeps_rows { pricing.price_on_rows_of(&case.planned, last).ok()? } else { last };
            Some((before + last.physical.cost.elapsed(), last.plan()))
        }
        Remedy::Change(change) => try_changes(case, &redesign::completed(case, change)),
    }
}

/// The same with changes to a table.
pub(super) fn try_changes(case: &Case, changes: &[Change]) -> Option<(f64, Plan)> {
    let mut catalog = case.subject.statement.catalog.clone();
    changes.iter().try_for_each(|change| change.apply(&mut catalog)).ok()?;
    let plan = case.subject.plan_on(case.teradata, &catalog)?.plan();
    Some((plan.cost.elapsed(), plan))
}

/// The plan of a script's last query, and the seconds that those before it take.
pub(super) fn run_script(
    planner: &Planner,
    catalog: &Catalog,
    script: &str,
    price: impl Fn(Planned) -> Planned,
) -> Option<(f64, Planned)> {
    let (mut seconds, mut last, mut filled) = (0.0, None::<Planned>, None::<Change>);
    for statement in Script::new(catalog.clone(), Inputs::default().with_text("fix", script)).ok()? {
        let reading = statement.read().ok().filter(|reading| reading.refusals.is_empty())?;
        let mut catalog = reading.catalog.unwrap_or(statement.catalog);
        for query in reading.queries {
            filled.iter().try_for_each(|rows| rows.apply(&mut catalog)).ok()?;
            let planned = price(planner.plan(&catalog, query).ok()?);
            // A table that the script creates has the rows that were measured, not those that were estimated.
            if let Action::Insert { name, creates: true, .. } = &planned.space.action {
                filled = Some(Change::rows(name, planned.physical.rows));
            }
            seconds += last.replace(planned).map_or(0.0, |earlier| earlier.physical.cost.elapsed());
        }
    }
    Some((seconds, last?))
}
