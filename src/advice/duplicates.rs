//! Duplicate-row checks: a SET table without a unique index compares each new row with all others of its row hash.

use std::collections::HashMap;

use itertools::Itertools;
use spoolcast_algebra::{Action, Assignment, ColumnId, Id, Op, Origin, Query, Rel, TableId};
use spoolcast_catalog::{Catalog, Lifetime};
use spoolcast_report::words;
use spoolcast_sql::ColumnTraits;

use super::case::Case;
use super::finding::{Code, Fault, Finding};
use super::pricing::{Diagnosis, LEAST_SAVING};
use super::query_map::column_list;
use super::session::Position;
use crate::planner::{UnreadCode, target_of};
use crate::whatif::{Change, TableChange};

/// Checks that take less than this are not worth a finding.
const LEAST_SECONDS: f64 = 1.0;
/// Of the sets of columns with more values than the primary index, this many are tried in its place.
const MOST_PRIMARY_INDEXES: usize = 3;
/// No query could give a value for each column of a wider primary index (assumed).
const MOST_HASHED_COLUMNS: usize = 6;

/// What a statement does to its table, as far as duplicate rows go.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Write {
    /// Inserts rows of which no two are the same.
    InsertsDistinct,
    /// Creates the table with such rows.
    CreatesDistinct,
    DeletesAll,
    DeletesSome,
    /// Anything that could make one row equal another.
    Other,
}

impl Write {
    pub fn of(catalog: &Catalog, query: &Query) -> Self {
        match &query.action {
            Action::Insert { table, values, creates, .. } if inserts_distinct_rows(catalog, query, *table, values) => {
                if *creates {
                    Self::CreatesDistinct
                } else {
                    Self::InsertsDistinct
                }
            }
            Action::Delete { .. } if matches!(query.rels[query.root], Rel::Scan(_)) => Self::DeletesAll,
            Action::Delete { .. } => Self::DeletesSome,
            _ => Self::Other,
        }
    }
}

pub(super) fn checks(case: &Case) -> Vec<Fault> {
    fault(case).into_iter().collect()
}

fn fault(case: &Case) -> Option<Fault> {
    let id = target_of(&case.shape.query)?;
    let table = case.catalog.table(id);
    if table.multiset || table.keys().next().is_some() || case.seconds() < LEAST_SECONDS {
        return None;
    }
    let index = &table.primary_index.as_ref()?.columns;
    let multiset = Change::table(&table.name, TableChange::Multiset(true));
    let (seconds, _) = super::pricing::try_changes(case, std::slice::from_ref(&multiset))?;
    let spent = case.seconds() - seconds;
    if spent < LEAST_SECONDS.max(LEAST_SAVING * case.seconds()) {
        return None;
    }
    let message = format!(
        "{} is a SET table without a unique index, so each row written is compared with every other of its primary \
         index {} to find duplicates.",
        table.name,
        column_list(table, index)
    );
    let mut evidence = vec![format!("The duplicate-row checks take {}.", case.share(spent))];
    let statistics = case.catalog.statistics(id);
    let values = statistics.on(&index.iter().copied().sorted().collect_vec()).and_then(|it| it.distinct);
    if let Some((rows, values)) = statistics.row_count().zip(values).filter(|(rows, values)| rows > values) {
        evidence.push(format!("The table has {} for each value.", words::rows(rows / values.max(1.0))));
    }

    let mut cures = Vec::new();
    match Write::of(case.catalog, &case.shape.query) {
        Write::InsertsDistinct | Write::CreatesDistinct => cures.push(multiset),
        _ => evidence.push("The rows are not known to be distinct, so the checks may be what keeps them so.".into()),
    }
    // With more values the table keeps its guarantee, and has fewer rows to compare.
    let finer = statistics.collected.iter().filter(|it| !it.positions.is_empty() && it.distinct > values);
    let finest = finer.sorted_by(|a, b| b.distinct.unwrap_or(0.0).total_cmp(&a.distinct.unwrap_or(0.0)));
    let mut indexes = finest.take(MOST_PRIMARY_INDEXES).map(|statistic| statistic.positions.clone()).collect_vec();
    // Hashed on all its columns, a SET table has one row for each value.
    let is_compressed = table.columns.iter().any(|column| ColumnTraits::of(column).is_compressed());
    if table.columns.len() <= MOST_HASHED_COLUMNS && !is_compressed {
        indexes.push((0..table.columns.len()).collect());
    }
    let rehashed = indexes
        .iter()
        .map(|positions| Change::primary_index(&table.name, positions.iter().map(|&at| &table.columns[at].name)));
    Some(Fault::new(Code::DuplicateRowChecks, &table.name, message).evidence(evidence).cure(cures).cure(rehashed))
}

/// Withdraws MULTISET for each table unless the whole run only ever puts distinct rows into it while it is empty.
pub(super) fn withdraw_unless_distinct(workload: &mut [&mut Diagnosis], unread: &UnreadCode) {
    // For each table that has been written, the stretch of the script in which it is known to be empty.
    let mut empty_in: HashMap<TableId, Option<usize>> = HashMap::new();
    let mut doubts: HashMap<TableId, String> = HashMap::new();
    for found in workload.iter() {
        let Some(id) = found.written else { continue };
        let place = found.subject.statement.file_and_line();
        let Position { stretch, runs_once, .. } = found.subject.position;
        let starts_empty = found.written_lifetime != Lifetime::Permanent;
        let was_empty = empty_in.get(&id).map_or(starts_empty, |&known| known == Some(stretch));
        let doubt = match found.write {
            Write::InsertsDistinct if !(was_empty && runs_once) => {
                Some(format!("the statement at {place} could repeat rows that are in the table already"))
            }
            Write::Other => Some(format!("the statement at {place} could write duplicates")),
            _ => None,
        };
        if let Some(doubt) = doubt {
            doubts.entry(id).or_insert(doubt);
        }
        let is_empty = match found.write {
            Write::DeletesAll => runs_once || was_empty,
            Write::DeletesSome => was_empty,
            _ => false,
        };
        empty_in.insert(id, is_empty.then_some(stretch));
    }
    for found in workload {
        let findings = &mut found.advice.findings;
        let Some((id, at)) = found.written.zip(findings.iter().position(makes_multiset)) else { continue };
        let unseen = || {
            let name = &found.subject.statement.catalog.table(id).name.name;
            let writer = unread.naming(&[name.as_str()]).or_else(|| unread.calling())?;
            Some(format!("the code at {} is not planned, and may load the table", writer.file_and_line()))
        };
        let Some(doubt) = doubts.get(&id).cloned().or_else(unseen) else { continue };
        findings.remove(at);
        for finding in findings.iter_mut().filter(|finding| finding.code == Code::DuplicateRowChecks) {
            finding.evidence.push(format!("Not offered: MULTISET. It would end the checks, but {doubt}."));
        }
    }
}

fn makes_multiset(finding: &Finding) -> bool {
    let mut changes = finding.fix.iter().flat_map(|fix| &fix.changes);
    changes.any(|change| matches!(change, Change::Table { change: TableChange::Multiset(true), .. }))
}

/// Whether the stored columns hold a key of the query's rows, none of it rounded, cut or folded to capitals.
fn inserts_distinct_rows(catalog: &Catalog, query: &Query, table: TableId, values: &[Assignment]) -> bool {
    let columns = &catalog.table(table).columns;
    let intact = values.iter().filter(|assignment| !ColumnTraits::of(&columns[assignment.position]).is_uppercase);
    let stored = intact.flat_map(|assignment| copied_from(query, assignment.value)).collect_vec();
    is_unique(catalog, query, query.root, &stored)
}

/// A column, and each that it copies without loss.
fn copied_from(query: &Query, column: ColumnId) -> impl Iterator<Item = ColumnId> {
    let symbols = &query.symbols;
    std::iter::successors(Some(column), |&column| {
        let Origin::Computed(mut scalar) = symbols[column].origin else { return None };
        while let Op::Cast { .. } | Op::Translate { .. } = symbols[scalar].op
            && symbols[symbols[scalar].args[0]].ty.fits(symbols[scalar].ty)
        {
            scalar = symbols[scalar].args[0];
        }
        symbols.column(scalar).filter(|&read| read != column)
    })
}

/// Knows of GROUP BY, DISTINCT, UNION and the keys of one table, but of no join.
fn is_unique(catalog: &Catalog, query: &Query, mut at: Id, columns: &[ColumnId]) -> bool {
    loop {
        match &query.rels[at] {
            Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::Filter { input, .. }
            | Rel::View { input, .. }
            | Rel::Window { input, .. }
            | Rel::Top { input, .. } => at = *input,
            Rel::Aggregate { grouping, .. } => return grouping.keys.iter().all(|key| columns.contains(&key)),
            &Rel::Scan(source) => {
                let is_stored = |at| query.symbols.table_column(source, at).is_some_and(|it| columns.contains(&it));
                return catalog.table(query.symbols[source].table).is_unique_on(is_stored);
            }
            _ => return false,
        }
    }
}
