//! The search for duplicate rows: by DISTINCT, and by a SET table without a unique index, which compares each new row
//! with all others of its row hash.

use itertools::Itertools;
use spoolcast_algebra::{Action, Matched};
use spoolcast_catalog::{Statistics, Table};
use spoolcast_report::words;
use spoolcast_sql::ColumnTraits;

use crate::advice::case::TuningCase;
use crate::advice::code::Code;
use crate::advice::conditional::without_distinct;
use crate::advice::fault::Fault;
use crate::advice::query::{TableWrite, column_list};
use crate::advice::thresholds::{LARGE_SHARE, LEAST_SAVING, NOTABLE_SECONDS};
use crate::advice::trial;
use crate::whatif::{Change, TableChange};

/// Of the sets of columns with more values than the primary index, this many are tried in its place.
const MOST_PRIMARY_INDEXES: usize = 3;
/// No query could give a value for each column of a wider primary index (assumed).
const MOST_HASHED_COLUMNS: usize = 6;

/// DISTINCT and UNION where statistics suggest that no row repeats.
pub(super) fn needless_distinct(case: &TuningCase) -> Vec<Fault> {
    if case.seconds() < NOTABLE_SECONDS {
        return Vec::new();
    }
    let cause = case.tables(case.graph.tables().map(|(_, source)| source));
    let message = "DISTINCT or UNION moves and sorts all its rows to find duplicates, yet they hold a column that is \
                   unique in its table.";
    let fault =
        |remedy| Fault::new(Code::NeedlessDistinct, &cause, message.into()).cure([remedy]).only_if_saving(LARGE_SHARE);
    (0..case.graph.query.rels.0.len()).filter_map(|node| without_distinct(case, node.into())).map(fault).collect()
}

pub(super) fn row_checks(case: &TuningCase) -> Vec<Fault> {
    costly_checks(case).into_iter().collect()
}

fn costly_checks(case: &TuningCase) -> Option<Fault> {
    let write = TableWrite::of(case.catalog, &case.graph.query)?;
    let table = case.catalog.table(write.table);
    if table.multiset || table.keys().next().is_some() || case.seconds() < NOTABLE_SECONDS {
        return None;
    }
    let index = &table.primary_index.as_ref()?.columns;
    let multiset = Change::table(&table.name, TableChange::Multiset(true));
    let checking_seconds = case.seconds() - trial::of_changes(case, std::slice::from_ref(&multiset))?.seconds;
    if checking_seconds < NOTABLE_SECONDS.max(LEAST_SAVING * case.seconds()) {
        return None;
    }

    let message = format!(
        "{} is a SET table without a unique index, so each row written is compared with every other of its primary \
         index {} to find duplicates.",
        table.name,
        column_list(table, index)
    );
    let mut fault = Fault::new(Code::DuplicateRowChecks, &table.name, message)
        .evidence([format!("The duplicate-row checks take {}.", case.share(checking_seconds))]);
    let statistics = case.catalog.statistics(write.table);
    let index_values =
        statistics.on(&index.iter().copied().sorted().collect_vec()).and_then(|statistic| statistic.distinct);
    if let (Some(rows), Some(values)) = (statistics.row_count(), index_values)
        && rows > values
    {
        fault = fault.evidence([format!("The table has {} for each value.", words::rows(rows / values.max(1.0)))]);
    }
    fault = if write.kind.inserts() {
        fault.cure([multiset])
    } else {
        fault.evidence(["The rows are not known to stay distinct, so the checks may be what keeps them so.".into()])
    };
    // A row whose primary index is updated has to move to another AMP.
    let updated = match &case.graph.query.action {
        Action::Update { assignments, .. } | Action::Merge { matched: Matched::Update(assignments), .. } => {
            &assignments[..]
        }
        _ => &[],
    };
    let mut indexes = finer_primary_indexes(table, statistics, index_values);
    indexes.retain(|index| updated.iter().all(|assignment| !index.contains(&assignment.position)));
    let rehash =
        |index: Vec<usize>| Change::primary_index(&table.name, index.iter().map(|&at| &table.columns[at].name));
    Some(fault.cure(indexes.into_iter().map(rehash)))
}

/// With more values than `index_values` the table keeps its guarantee, and has fewer rows to compare.
fn finer_primary_indexes(table: &Table, statistics: &Statistics, index_values: Option<f64>) -> Vec<Vec<usize>> {
    let finer = statistics
        .collected
        .iter()
        .filter(|statistic| !statistic.positions.is_empty() && statistic.distinct > index_values);
    let finest = finer.sorted_by(|a, b| b.distinct.unwrap_or(0.0).total_cmp(&a.distinct.unwrap_or(0.0)));
    let mut indexes = finest.take(MOST_PRIMARY_INDEXES).map(|statistic| statistic.positions.clone()).collect_vec();
    // Hashed on all its columns, a SET table has one row for each value.
    let is_compressed = table.columns.iter().any(|column| ColumnTraits::of(column).is_compressed());
    if table.columns.len() <= MOST_HASHED_COLUMNS && !is_compressed {
        indexes.push((0..table.columns.len()).collect());
    }
    indexes
}
