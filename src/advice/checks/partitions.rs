//! Partitioning that works against the query.

use itertools::Itertools;
use spoolcast_algebra::{Name, Op, ScalarId, SourceId, Symbols};
use spoolcast_catalog::Table;
use spoolcast_model::steps::Access;
use spoolcast_report::words;
use spoolcast_sql as sql;

use crate::advice::case::TuningCase;
use crate::advice::code::Code;
use crate::advice::conditional::{CalendarPeriod, FollowingDate};
use crate::advice::fault::Fault;
use crate::advice::finding::Fix;
use crate::advice::query::{Conjunct, column_list, edit};
use crate::advice::thresholds::{LARGE_SHARE, MANY_ROWS};
use crate::planner::WrittenStatement;
use crate::whatif::{Change, coarser_partitionings};

/// Probing up to this many partitions is cheap (documented).
const FEW_PARTITIONS: u64 = 100;
/// The coarser partitionings that are tried, the finest first.
const MOST_PARTITIONINGS: usize = 4;

/// Primary index access that has to look in every partition.
pub(super) fn probing(case: &TuningCase) -> Vec<Fault> {
    case.graph.tables().filter_map(|(item, source)| probed_table(case, item, source)).collect()
}

fn probed_table(case: &TuningCase, item: usize, source: SourceId) -> Option<Fault> {
    let (step, read) = case.read_of(source)?;
    let partitions = read.partitions?;
    if read.access != Access::PrimaryIndex || partitions <= FEW_PARTITIONS {
        return None;
    }
    let table = case.table(source);
    let index = &table.primary_index.as_ref()?.columns;
    let partitioning = table.partitioning.as_ref()?.columns();
    let message = format!(
        "The lookup by the primary index of {} does not fix {}, so one AMP probes each of {} partitions in turn.",
        table.name,
        column_list(table, &partitioning),
        words::count(partitions as f64)
    );
    let names = case.column_names(source, index);
    let coarser = coarser_partitionings(case.catalog, case.symbols()[source].table);
    let fault = Fault::new(Code::PartitionProbing, case.columns(source, index), message)
        .evidence([format!("Step {} takes {}.", step.number, case.share(step.cost.elapsed()))])
        .cure(passing_the_partition(case, item, index, &partitioning))
        .cure(case.looks_unique(source, index).then(|| Change::unique_index(&table.name, &names)))
        .cure([Change::index(&table.name, &names)])
        .cure(coarser.into_iter().take(MOST_PARTITIONINGS));
    Some(fault)
}

/// The query with a parameter for each partitioning column.
fn passing_the_partition(case: &TuningCase, item: usize, index: &[usize], partitioning: &[usize]) -> Option<Fix> {
    let item = &case.graph.items[item];
    if item.nesting.is_in_view {
        return None;
    }
    let source = item.source?;
    let table = case.table(source);
    let mut query = case.graph.query.clone();
    let mut parameters = Vec::new();
    let mut terms = Vec::new();
    for &position in partitioning {
        let column = &table.columns[position];
        let stored = edit::read_column(&mut query.symbols, case.catalog, source, position);
        let passed = query.symbols.add(Op::Parameter(Name::new(format!(":{}", column.name))), &[], column.ty);
        terms.push(query.symbols.equal(stored, passed));
        parameters.push((column.name.clone(), column.ty));
    }
    let condition = query.symbols.and(terms);
    let declared = sql::declaring(case.text(), &parameters).ok()?;
    let written = WrittenStatement { text: &declared, ..case.written() };
    let text = written.changed_into(&edit::filter(&query, item.node, condition)).ok()?;

    let columns = sql::column_list(table, partitioning);
    let fix = case.offer(format!("pass {columns} too"), text)?;
    let risk = format!(
        "The caller must know {columns}, and rows with another value are no longer returned. The check lists the keys \
         that have several."
    );
    Some(fix.changing_rows().risking(risk, case.inquiry_of(&keys_in_several_partitions(table, index, partitioning))?))
}

/// A SELECT of the primary index values that have more than one value of the partitioning columns.
fn keys_in_several_partitions(table: &Table, index: &[usize], partitioning: &[usize]) -> String {
    let keys = sql::column_list(table, index);
    let both = sql::column_list(table, &index.iter().chain(partitioning).copied().unique().collect_vec());
    let name = sql::object_name(&table.name);
    format!(
        "SELECT {keys} FROM (SELECT DISTINCT {both} FROM {name}) AS d GROUP BY {keys} HAVING CAST(COUNT(*) AS BIGINT) > 1"
    )
}

/// Conditions that hide a partitioning column in an expression. The optimizer's rules supply the cure.
pub(super) fn lost_elimination(case: &TuningCase) -> Vec<Fault> {
    case.graph.tables().filter_map(|(item, source)| scanned_table(case, item, source)).collect()
}

fn scanned_table(case: &TuningCase, item: usize, source: SourceId) -> Option<Fault> {
    let table = case.table(source);
    let partitioning = table.partitioning.as_ref()?;
    let (step, read) = case.read_of(source)?;
    let reads_all = read.access == Access::AllRows && read.partitions >= Some(partitioning.count());
    if !reads_all || case.rows(source) < MANY_ROWS {
        return None;
    }
    let columns = partitioning.columns();
    let mut terms = case.graph.filters(item).map(|term| term.scalar);
    let (term, expression) = terms.find_map(|term| Some((term, hiding_expression(case.symbols(), term, &columns)?)))?;
    let message = format!(
        "{} hides the partitioning column inside {}, so all {} partitions of {} are read. Compare the column itself \
         with a range.",
        case.show(term),
        case.show(expression),
        words::count(partitioning.count() as f64),
        table.name
    );
    let fault = Fault::new(Code::LostPartitionElimination, case.columns(source, &columns), message);
    Some(fault.evidence([case.describe_scan(step, source)]))
}

/// What a term compares with constants, if that is an expression of the partitioning columns alone.
fn hiding_expression(symbols: &Symbols, term: ScalarId, partitioning: &[usize]) -> Option<ScalarId> {
    let test = &symbols[term];
    let (Op::Compare(_) | Op::In | Op::Like) = test.op else { return None };
    let (&subject, others) = test.args.split_first()?;
    let is_partitioning = |column| symbols.position(column).is_some_and(|(_, at)| partitioning.contains(&at));
    let hides = symbols.column(subject).is_none() && symbols[subject].columns.iter().all(is_partitioning);
    let are_constants = others.iter().all(|&other| symbols[other].columns.is_empty());
    (hides && are_constants).then_some(subject)
}

/// Large tables whose partitioning column no term restricts, although the query is about a period.
pub(super) fn unrestricted(case: &TuningCase) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (item, source) in case.graph.tables().filter(|&(_, source)| case.rows(source) >= MANY_ROWS) {
        let Some(partitioning) = &case.table(source).partitioning else { continue };
        for position in partitioning.columns() {
            let column = case.symbols().table_column(source, position);
            let reads_it = |term: &Conjunct| column.is_some_and(|it| case.symbols()[term.scalar].columns.contains(it));
            if !case.graph.filters(item).any(reads_it) {
                faults.extend(period_elsewhere(case, item, source, position));
            }
        }
    }
    faults
}

fn period_elsewhere(case: &TuningCase, item: usize, source: SourceId, position: usize) -> Option<Fault> {
    let mut places = Vec::new();
    let mut cures = Vec::new();
    for date in FollowingDate::all(case, item, source, position) {
        places.push(case.columns(date.follower.0, &[date.follower.1]));
        cures.push(Vec::from_iter(date.remedy()));
    }
    let sides = case.graph.join_keys().flat_map(|(join, [a, b])| [(join, [a, b]), (join, [b, a])]);
    let on_it = sides.filter(|(_, [own, _])| case.graph.stored_columns(own.plain).contains(&(source, position)));
    for period in on_it.filter_map(|(join, sides)| CalendarPeriod::of(case, join, sides)) {
        places.push(case.table(period.source).name.to_string());
        cures.push(period.remedies());
    }
    if places.is_empty() {
        return None;
    }
    let column = case.columns(source, &[position]);
    let message = format!(
        "The period is named only on {}, and not on the partitioning column {column}. So Teradata cannot tell from the \
         statement which partitions to read.",
        places.iter().unique().format(" and ")
    );
    let scan = case
        .read_of(source)
        .map(|(step, _)| format!("Step {} takes {}.", step.number, case.share(step.cost.elapsed())));
    let fault = Fault::new(Code::UnrestrictedPartitions, column, message).evidence(scan).only_if_saving(LARGE_SHARE);
    Some(cures.into_iter().fold(fault, Fault::cure))
}
