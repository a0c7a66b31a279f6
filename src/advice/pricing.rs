//! Prices remedies by planning them: first for their own statement, then over the workload.

use std::collections::{BTreeMap, HashSet};

use itertools::Itertools;
use rayon::prelude::*;
use spoolcast_algebra::{Action, TableId};
use spoolcast_catalog::Lifetime;
use spoolcast_report::words;
use spoolcast_sql::Decline;

use super::case::{Case, Subject};
use super::duplicates::Write;
use super::finding::{Code, Fault, Finding, Fix, FixKind, Remedy, WorkloadEffect};
use super::{Advice, faults, prejoin, probes, redesign, spools};
use crate::{Catalog, Change, Inputs, Plan, Planned, Planner, RealPlan, Script};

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
    tables: Vec<TableId>,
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
        let written = match case.shape.query.action {
            Action::Insert { table, .. } => Some(table),
            Action::Update { target, .. } | Action::Delete { target, .. } | Action::Merge { target, .. } => {
                Some(case.symbols()[target].table)
            }
            Action::Select { .. } | Action::CollectStatistics { .. } => None,
        };
        let advice = Advice {
            plan: case.plan.clone(),
            findings,
            probes: probes::of(case),
            real: RealPlan::compare(&case.advisor.real_plans, &case.plan),
            caveats,
            map: case.shape.map(case.catalog),
        };
        let tables = case.symbols().sources().iter().map(|source| source.table).chain(written).collect();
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

fn key(finding: &Finding) -> (Code, String) {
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
        filled.iter().try_for_each(|rows| rows.apply(&mut catalog)).ok()?;
        for query in reading.queries {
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

fn table_of(change: &Change, catalog: &Catalog) -> Option<TableId> {
    let Change::Table { table, .. } = change else { return None };
    catalog.find_table(&table.as_str().into()).ok()
}

/// Plans every statement that uses a table with each change proposed for it, and withdraws those that do not pay.
pub(super) fn weigh_table_changes(planner: &Planner, workload: &mut [&mut Diagnosis]) {
    let is_ddl = |fix: &Fix| fix.kind == FixKind::Ddl;
    let mut proposed: BTreeMap<String, (Vec<Change>, TableId)> = BTreeMap::new();
    for found in workload.iter() {
        for fix in found.advice.findings.iter().filter_map(|finding| finding.fix.as_ref()).filter(|fix| is_ddl(fix)) {
            let table = table_of(&fix.changes[0], &found.subject.statement.catalog);
            proposed.extend(table.map(|table| (fix.sql.clone(), (fix.changes.clone(), table))));
        }
    }
    let effects: BTreeMap<_, _> = proposed
        .into_par_iter()
        .map(|(ddl, (changes, table))| (ddl, effect(planner, workload, &changes, table)))
        .collect();
    for found in workload {
        let mut refused = Vec::new();
        found.advice.findings.retain_mut(|finding| {
            let subject = key(finding);
            let Some((fix, effect)) = finding
                .fix
                .as_mut()
                .filter(|fix| is_ddl(fix))
                .and_then(|fix| effects.get(&fix.sql).map(|it| (fix, it)))
            else {
                return true;
            };
            let why = match effect {
                Ok(effect) if effect.saving_s > 0.0 => {
                    fix.workload = Some(*effect);
                    return true;
                }
                Ok(effect) => format!(
                    "it adds {} over the {} statements that use the table",
                    words::seconds(-effect.saving_s),
                    effect.statements
                ),
                Err(place) => format!("the statement at {place} would no longer run"),
            };
            refused.push((subject, format!("Not offered: {}. It helps here, but {why}.", fix.summary)));
            false
        });
        for (subject, why) in refused {
            found
                .advice
                .findings
                .iter_mut()
                .filter(|finding| key(finding) == subject)
                .for_each(|finding| finding.evidence.push(why.clone()));
        }
    }
}

/// What a change does to the workload, or the place of a statement that it breaks.
fn effect(
    planner: &Planner,
    workload: &[&mut Diagnosis],
    changes: &[Change],
    table: TableId,
) -> Result<WorkloadEffect, String> {
    let saving = |found: &&mut Diagnosis| {
        let statement = &found.subject.statement;
        let mut catalog = statement.catalog.clone();
        // The statement that creates the table has nothing to change yet.
        changes.iter().try_for_each(|change| change.apply(&mut catalog)).ok()?;
        let planned =
            found.subject.plan_on(planner, &catalog).ok_or_else(|| format!("{}:{}", statement.file(), statement.line));
        Some(planned.map(|planned| (found.seconds() - planned.physical.cost.elapsed(), found.seconds())))
    };
    let savings: Vec<_> =
        workload.par_iter().filter(|found| found.tables.contains(&table)).filter_map(saving).collect();
    let savings: Vec<(f64, f64)> = savings.into_iter().try_collect()?;
    Ok(WorkloadEffect {
        statements: savings.len(),
        slower: savings.iter().filter(|(saving, seconds)| -saving > 0.01 * seconds).count(),
        saving_s: savings.iter().map(|(saving, _)| saving).sum(),
    })
}
