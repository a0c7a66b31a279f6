//! Indexes that do not suit the query.

use itertools::Itertools;
use spoolcast_algebra::{ScalarId, SourceId};
use spoolcast_model::physical::{Route, Rows};
use spoolcast_model::steps::Access;
use spoolcast_report::words;

use super::case::{Case, MANY_ROWS};
use super::finding::{Code, Fault};
use super::query_map::column_list;
use crate::whatif::Change;

/// The ratio of rows that makes a join one of a large table to a small one.
const LARGE_TO_SMALL: f64 = 100.0;

/// An index of several columns, of which the query fixes or joins only some.
pub(super) fn partly_used(case: &Case) -> Vec<Fault> {
    let fault = |(item, source): (usize, SourceId)| {
        let (table, (step, read)) = (case.table(source), case.read_of(source)?);
        (case.rows(source) >= MANY_ROWS && read.access == Access::AllRows).then_some(())?;
        let is_constant = |scalar: ScalarId| case.symbols()[scalar].columns.is_empty();
        let equalities = case.shape.filters(item).filter_map(|term| case.shape.sides(term));
        let fixed = equalities
            .filter(|[a, b]| a.plain == a.converted && is_constant(b.plain))
            .filter_map(|[a, _]| Some(a.column?.1))
            .collect_vec();
        let moved = case
            .spool_of(source)
            .and_then(|(id, _)| Some((id, hashed_columns(case, source, id)?)))
            .filter(|(id, _)| case.rows_in(*id) >= MANY_ROWS);
        let part_of = |columns: &[usize], used: &[usize]| {
            Some(columns.iter().copied().filter(|at| used.contains(at)).collect_vec())
                .filter(|part| (1..columns.len()).contains(&part.len()))
        };
        let by_join = table.primary_index.as_ref().zip(moved).and_then(|(index, (spool, keys))| {
            Some((index, part_of(&index.columns, &keys).filter(|part| part.len() == keys.len())?, Some(spool)))
        });
        let (index, part, spool) = by_join
            .or_else(|| table.indexes().find_map(|index| Some((index, part_of(&index.columns, &fixed)?, None))))?;
        let message = format!(
            "The query {} {} but not the rest of the index {}. An index is hashed on all its columns, so a part of \
             it is of no use.",
            if spool.is_some() { "joins on" } else { "fixes" },
            case.columns(source, &part),
            column_list(table, &index.columns)
        );
        let (fault, names) = (
            Fault::new(Code::PartlyUsedIndex, case.columns(source, &index.columns), message),
            case.names(source, &part),
        );
        let rehashed =
            (table.primary_index.as_ref() == Some(index)).then(|| Change::primary_index(&table.name, &names));
        Some(match spool {
            Some(spool) => fault.evidence(case.describe(spool)).cure(rehashed),
            None => {
                let evidence = format!(
                    "Step {} scans {} in {}.",
                    step.number,
                    words::rows(case.rows(source)),
                    case.share(step.cost.elapsed())
                );
                // A part that selects many rows is better scanned for anyway.
                fault
                    .evidence([evidence])
                    .cure([Change::index(&table.name, &names)].into_iter().chain(rehashed))
                    .only_if_cured()
            }
        })
    };
    case.shape.tables().filter_map(fault).collect()
}

/// The table's columns that a spool is redistributed on, if all its keys are such.
fn hashed_columns(case: &Case, source: SourceId, spool: spoolcast_model::physical::SpoolId) -> Option<Vec<usize>> {
    let (symbols, Route::Hashed(keys)) = (&case.planned.space.symbols, &case.planned.physical[spool].route) else {
        return None;
    };
    let position =
        |&key| symbols.position(symbols.column(key)?).filter(|(owner, _)| *owner == source).map(|(_, at)| at);
    keys.iter().map(position).collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())
}

/// A large table that is redistributed or duplicated for a join with a far smaller input.
pub(super) fn large_tables_moved(case: &Case) -> Vec<Fault> {
    let sides = case
        .joins()
        .filter(|(step, _)| step.inputs.len() == 2)
        .flat_map(|(step, _)| [(&step.inputs[0], &step.inputs[1]), (&step.inputs[1], &step.inputs[0])]);
    let fault = |(large, small)| {
        let (&spoolcast_model::physical::Input { rows: Rows::Spool(spool), .. }, rows, few) =
            (large, case.rows_of(large), case.rows_of(small))
        else {
            return None;
        };
        let &[source] = case.sources_in(spool) else { return None };
        (rows >= 10.0 * MANY_ROWS
            && rows >= LARGE_TO_SMALL * few
            && case.planned.physical[spool].route != Route::Local)
            .then_some(())?;
        let (table, columns) = (case.table(source), hashed_columns(case, source, spool));
        let message = format!(
            "{} of {} are moved to meet {} of {}.",
            words::rows(rows),
            table.name,
            words::rows(few),
            case.tables(case.sources_of(small))
        );
        let cause = columns.as_ref().map_or_else(|| table.name.to_string(), |columns| case.columns(source, columns));
        let rehashed = columns.map(|columns| Change::primary_index(&table.name, case.names(source, &columns)));
        Some(Fault::new(Code::LargeTableMoved, cause, message).evidence(case.describe(spool)).cure(rehashed))
    };
    sides.filter_map(fault).collect()
}
