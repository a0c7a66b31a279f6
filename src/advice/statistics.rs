//! What the statistics lack, and what they reveal about a table.

use itertools::Itertools;
use spoolcast_algebra::{Op, SourceId};
use spoolcast_catalog::Subject;
use spoolcast_model::steps::Access;
use spoolcast_report::words;

use super::case::{Case, MANY_ROWS};
use super::finding::{Code, Fault, FixKind};
use super::redesign;
use crate::whatif::Change;

/// Of a table that is known to be smaller than this, the row count says enough.
const FEW_ROWS: f64 = 1000.0;
/// Statistics are stale once the table has changed by this share.
const STALE: f64 = 0.1;
/// A table is skewed from this ratio of its fullest AMP to the mean.
const SKEWED: f64 = 1.5;

pub(super) fn faults(case: &Case) -> Vec<Fault> {
    let mut faults = Vec::new();
    // A lookup by a unique value or the primary index is planned the same whatever the statistics say.
    let is_chosen = |source| {
        case.read_of(source).is_some_and(|(_, read)| !matches!(read.access, Access::PrimaryIndex | Access::UniqueIndex))
    };
    let joins = case.shape.items.len() > 1;
    for (item, source) in
        case.shape.tables().filter(|&(_, source)| is_chosen(source) || joins && case.read_of(source).is_some())
    {
        let sets = tested_columns(case, item, source);
        faults.extend(
            missing(case, source, &sets)
                .into_iter()
                .chain(stale(case, source, &sets))
                .chain(skewed(case, source, &sets)),
        );
    }
    faults
}

/// The columns that each join of a table is on, then each column that is compared with constants.
fn tested_columns(case: &Case, item: usize, source: SourceId) -> Vec<Vec<usize>> {
    let keys = case.shape.keys().flat_map(|(term, sides)| sides.map(|side| (term, side)));
    let own = keys.filter_map(|(term, side)| Some((&term.items, side.column.filter(|(owner, _)| *owner == source)?.1)));
    let joined =
        own.into_group_map().into_values().map(|columns| columns.into_iter().sorted().dedup().collect_vec()).sorted();
    let symbols = case.symbols();
    let filtered = case.shape.filters(item).filter_map(|term| {
        let like = || (symbols[term.scalar].op == Op::Like).then(|| symbols[term.scalar].args[0]);
        let compared = || {
            symbols
                .comparison(term.scalar)
                .filter(|(.., other)| symbols[*other].columns.is_empty())
                .map(|(subject, ..)| subject)
        };
        let subject = symbols.ranges(term.scalar).map(|(subject, _)| subject).or_else(compared).or_else(like)?;
        Some(vec![symbols.position(symbols.column(subject)?)?.1])
    });
    joined.chain(filtered).unique().collect()
}

fn collect(case: &Case, mut fault: Fault, source: SourceId, sets: &[Vec<usize>]) -> Fault {
    let changes =
        sets.iter().map(|set| Change::collect_statistics(&case.table(source).name, case.names(source, set))).collect();
    fault.finding.fix = redesign::fix(case, FixKind::Statistics, changes).ok();
    fault
}

fn missing(case: &Case, source: SourceId, sets: &[Vec<usize>]) -> Option<Fault> {
    let (table, statistics) = (case.table(source), case.statistics(source));
    let is_known =
        |set: &[usize]| statistics.on(set).is_some() || table.keys().any(|key| key.iter().all(|at| set.contains(at)));
    let lacking =
        sets.iter().filter(|set| !is_known(set) && !set.iter().all(|&at| is_known(&[at]))).cloned().collect_vec();
    let columns = lacking.iter().flatten().copied().sorted().dedup().collect_vec();
    columns.first().filter(|_| statistics.row_count().is_none_or(|rows| rows >= FEW_ROWS))?;
    let message = format!(
        "{} has no statistics, though the query joins or filters on it. Teradata guesses how many rows pass, and \
         cannot see skew.",
        case.columns(source, &columns)
    );
    Some(collect(case, Fault::new(Code::MissingStatistics, case.columns(source, &columns), message), source, &lacking))
}

fn stale(case: &Case, source: SourceId, sets: &[Vec<usize>]) -> Option<Fault> {
    let (statistics, now) = (case.statistics(source), case.rows(source));
    let used = statistics.collected.iter().filter(|it| {
        matches!(it.subject, Subject::Columns(_)) && sets.iter().flatten().any(|at| it.positions.contains(at))
    });
    let old =
        used.filter(|statistic| statistic.rows.is_some_and(|then| (now - then).abs() > STALE * then)).collect_vec();
    let evidence = old.iter().map(|statistic| {
        let when = statistic.collected_at.map(|at| format!(" on {}", at.date())).unwrap_or_default();
        format!("({}) was collected{when} at {}.", statistic.subject, words::rows(statistic.rows.unwrap_or(0.0)))
    });
    let name = &case.table(source).name;
    let message = format!("{name} has {} now, which its statistics no longer describe.", words::rows(now));
    let sets = old.iter().map(|statistic| statistic.positions.clone()).collect_vec();
    (!old.is_empty())
        .then(|| collect(case, Fault::new(Code::StaleStatistics, name, message).evidence(evidence), source, &sets))
}

fn skewed(case: &Case, source: SourceId, sets: &[Vec<usize>]) -> Option<Fault> {
    let (table, statistics, rows) = (case.table(source), case.statistics(source), case.rows(source));
    let amps = f64::from(case.catalog.system.amps);
    let skew_on = |positions: &[usize]| {
        let statistic = statistics.on(&positions.iter().copied().sorted().collect_vec())?;
        let all = statistic.rows.unwrap_or(rows).max(1.0);
        let share = statistic.mode_frequency.unwrap_or(0.0).max(statistic.nulls.unwrap_or(0.0)) / all;
        Some(1.0 + share.max(1.0 / statistic.distinct.unwrap_or(all).max(1.0)) * (amps - 1.0))
    };
    let index = table.primary_index.as_ref().map(|index| &index.columns[..]);
    let skew = statistics.skew.or_else(|| skew_on(index?)).filter(|&skew| skew >= SKEWED && rows >= MANY_ROWS)?;
    let message = format!(
        "The fullest AMP holds {skew:.1} times its share of {}, and every scan of the table waits for it.",
        index.map_or_else(
            || table.name.to_string(),
            |index| format!("{}, whose primary index is {}", table.name, super::query_map::column_list(table, index))
        )
    );
    let collected = statistics
        .collected
        .iter()
        .filter(|it| !it.positions.is_empty())
        .sorted_by_key(|it| std::cmp::Reverse(it.distinct.map(|n| n as u64)));
    let candidates = sets
        .iter()
        .cloned()
        .chain(table.keys().map(<[usize]>::to_vec))
        .chain(collected.map(|it| it.positions.clone()))
        .unique();
    let is_even = |set: &Vec<usize>| table.keys().any(|key| key == set) || skew_on(set).is_some_and(|skew| skew < 1.1);
    let even =
        candidates.filter(is_even).take(3).map(|set| Change::primary_index(&table.name, case.names(source, &set)));
    Some(Fault::new(Code::SkewedTable, &table.name, message).cure(even))
}
