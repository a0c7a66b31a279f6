//! What a change to a table does to all the statements that use it.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;
use spoolcast_algebra::TableId;
use spoolcast_catalog::{Catalog, Table};
use spoolcast_report::words;

use super::finding::{Fix, FixKind, WorkloadEffect};
use super::pricing::{Diagnosis, key};
use super::retyping::{computes_with, retyped};
use crate::planner::{Planner, UnreadCode};
use crate::whatif::Change;

fn table_of(change: &Change, catalog: &Catalog) -> Option<TableId> {
    let Change::Table { table, .. } = change else { return None };
    catalog.find_table(&table.as_str().into()).ok()
}

/// Plans every statement that uses a table with each change proposed for it, and withdraws those that do not pay.
pub(super) fn weigh(planner: &Planner, workload: &mut [&mut Diagnosis], unread: &UnreadCode) {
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
        .map(|(ddl, (changes, table))| (ddl, effect(planner, workload, unread, &changes, table)))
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
                Err(harm) => harm.clone(),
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

/// What a change does to the workload, or how it would harm a statement.
fn effect(
    planner: &Planner,
    workload: &[&mut Diagnosis],
    unread: &UnreadCode,
    changes: &[Change],
    table: TableId,
) -> Result<WorkloadEffect, String> {
    let users = workload.iter().filter(|found| found.tables.contains(&table)).collect_vec();
    // The statement that creates the table has nothing to change yet.
    let changed = |found: &Diagnosis| {
        let mut catalog = found.subject.statement.catalog.clone();
        changes.iter().try_for_each(|change| change.apply(&mut catalog)).ok()?;
        Some(catalog)
    };
    if let Some((found, after)) = users.iter().find_map(|found| Some((found, changed(found)?))) {
        check_unread(unread, found.subject.statement.catalog.table(table), after.table(table))?;
    }
    let savings = users.par_iter().filter_map(|found| Some(saving(planner, found, &changed(found)?, table)));
    let savings: Vec<(f64, f64)> = savings.collect::<Vec<_>>().into_iter().try_collect()?;
    Ok(WorkloadEffect {
        statements: savings.len(),
        slower: savings.iter().filter(|(saving, seconds)| -saving > 0.01 * seconds).count(),
        saving_s: savings.iter().map(|(saving, _)| saving).sum(),
    })
}

/// The seconds that a statement saves on the catalog `after`, and those that it took before.
fn saving(planner: &Planner, found: &Diagnosis, after: &Catalog, table: TableId) -> Result<(f64, f64), String> {
    let statement = &found.subject.statement;
    let place = statement.file_and_line();
    let planned =
        found.subject.plan_on(planner, after).ok_or_else(|| format!("the statement at {place} would no longer run"))?;
    let columns = retyped(statement.catalog.table(table), after.table(table));
    if !columns.is_empty() {
        let readings = [&statement.catalog, after].map(|catalog| spoolcast_sql::read(catalog, statement.text()));
        let mut queries = readings.iter().flatten().flat_map(|reading| &reading.queries);
        if queries.any(|query| computes_with(query, table, &columns)) {
            return Err(format!("the statement at {place} computes with the column, and could give other results"));
        }
    }
    Ok((found.seconds() - planned.physical.cost.elapsed(), found.seconds()))
}

fn check_unread(unread: &UnreadCode, before: &Table, after: &Table) -> Result<(), String> {
    let name = before.name.name.as_str();
    let is_rehashed = before.primary_index != after.primary_index || before.partitioning != after.partitioning;
    if is_rehashed && let Some(statement) = unread.merging_into(before) {
        return Err(format!("the code at {} is not planned, and may merge into the table", statement.file_and_line()));
    }
    let naming = |at: usize| unread.naming(&[name, before.columns[at].name.as_str()]);
    match retyped(before, after).into_iter().find_map(naming) {
        Some(statement) => {
            Err(format!("the code at {} is not planned, and names the column", statement.file_and_line()))
        }
        None => Ok(()),
    }
}
