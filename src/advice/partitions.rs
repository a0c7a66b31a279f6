//! Partitioning that works against the query.

use itertools::Itertools;
use spoolcast_algebra::{Name, Op, SourceId};
use spoolcast_model::steps::Access;
use spoolcast_report::words;
use spoolcast_sql as sql;

use super::case::{Case, MANY_ROWS};
use super::edit;
use super::finding::{Code, Fault, Fix};
use super::query_map::column_list;
use crate::whatif::{Change, coarser_partitionings};

/// Probing up to this many partitions is cheap (documented).
const FEW_PARTITIONS: u64 = 100;

/// Primary index access that has to look in every partition.
pub(super) fn probing(case: &Case) -> Vec<Fault> {
    let fault = |(item, source): (usize, SourceId)| {
        let (step, read) = case.read_of(source)?;
        let partitions = read.partitions.filter(|&n| n > FEW_PARTITIONS && read.access == Access::PrimaryIndex)?;
        let table = case.table(source);
        let (index, by) = (&table.primary_index.as_ref()?.columns, table.partitioning.as_ref()?.columns());
        let message = format!(
            "The lookup by the primary index of {} does not fix {}, so one AMP probes each of {} partitions in turn.",
            table.name,
            column_list(table, &by),
            words::count(partitions as f64)
        );
        let (names, statistic) =
            (case.names(source, index), case.statistics(source).on(&index.iter().copied().sorted().collect_vec()));
        let looks_unique =
            statistic.and_then(|statistic| statistic.distinct).is_some_and(|distinct| distinct >= case.rows(source));
        let coarser = coarser_partitionings(case.catalog, case.symbols()[source].table);
        Some(
            Fault::new(Code::PartitionProbing, case.columns(source, index), message)
                .evidence([format!("Step {} takes {}.", step.number, case.share(step.cost.elapsed()))])
                .cure(with_partition(case, item, index, &by))
                .cure(looks_unique.then(|| Change::unique_index(&table.name, &names)))
                .cure([Change::index(&table.name, &names)])
                .cure(coarser.into_iter().take(4)),
        )
    };
    case.shape.tables().filter_map(fault).collect()
}

/// The query with a parameter for each partitioning column.
fn with_partition(case: &Case, item: usize, index: &[usize], by: &[usize]) -> Option<Fix> {
    let item = Some(&case.shape.items[item]).filter(|item| !item.scope.in_view)?;
    let (source, mut query) = (item.source?, case.shape.query.clone());
    let (table, symbols) = (case.table(source), &mut query.symbols);
    let term = |&at: &usize| {
        let (column, name) = (edit::read_column(symbols, case.catalog, source, at), &table.columns[at].name);
        let value = symbols.add(Op::Parameter(Name::new(format!(":{name}"))), &[], table.columns[at].ty);
        symbols.equal(column, value)
    };
    let terms = by.iter().map(term).collect_vec();
    let condition = symbols.and(terms);
    let list = |positions: &[usize]| sql::column_list(table, positions);
    let (keys, name) = (list(index), sql::object_name(&table.name));
    let check = format!(
        "SELECT {keys} FROM (SELECT DISTINCT {} FROM {name}) AS d GROUP BY {keys} HAVING CAST(COUNT(*) AS BIGINT) > 1",
        list(&[index, by].concat().into_iter().unique().collect_vec())
    );
    let risk = format!(
        "The caller must know {}, and rows with another value are no longer returned. The check lists the keys that \
         have several.",
        list(by)
    );
    let parameters = by.iter().map(|&at| (table.columns[at].name.clone(), table.columns[at].ty)).collect_vec();
    let text = sql::declaring(case.text(), &parameters).ok()?;
    let text = sql::rewritten(&text, &edit::filter(&query, item.node, condition), case.catalog).ok()?;
    let fix = case.offer(format!("pass {} too", list(by)), text)?;
    Some(fix.changing_rows().risking(risk, case.inquiry_of(&check)?))
}

/// Conditions that hide a partitioning column in an expression. The optimizer's rules supply the cure.
pub(super) fn lost_elimination(case: &Case) -> Vec<Fault> {
    let symbols = case.symbols();
    let fault = |(item, source): (usize, SourceId)| {
        let partitioning = case.table(source).partitioning.as_ref()?;
        let (step, read) = case.read_of(source)?;
        (read.access == Access::AllRows
            && read.partitions >= Some(partitioning.count())
            && case.rows(source) >= MANY_ROWS)
            .then_some(())?;
        let by = partitioning.columns();
        let is_partitioning = |column| symbols.position(column).is_some_and(|(_, at)| by.contains(&at));
        let (term, wrapped) = case.shape.filters(item).find_map(|term| {
            let test = &symbols[term.scalar];
            let (&subject, rest) =
                test.args.split_first().filter(|_| matches!(test.op, Op::Compare(_) | Op::In | Op::Like))?;
            let hidden = symbols.column(subject).is_none() && symbols[subject].columns.iter().all(is_partitioning);
            (hidden && rest.iter().all(|&other| symbols[other].columns.is_empty())).then_some((term, subject))
        })?;
        let message = format!(
            "{} hides the partitioning column inside {}, so all {} partitions of {} are read. Compare the column \
             itself with a range.",
            case.show(term.scalar),
            case.show(wrapped),
            words::count(partitioning.count() as f64),
            case.table(source).name
        );
        let evidence = format!(
            "Step {} scans {} in {}.",
            step.number,
            words::rows(case.rows(source)),
            case.share(step.cost.elapsed())
        );
        Some(Fault::new(Code::LostPartitionElimination, case.columns(source, &by), message).evidence([evidence]))
    };
    case.shape.tables().filter_map(fault).collect()
}
