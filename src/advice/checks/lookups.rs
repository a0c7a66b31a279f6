//! Look-ups of a few rows that no index serves.

use itertools::Itertools;
use spoolcast_algebra::{Name, ObjectName, Op, Rel, SourceId};
use spoolcast_catalog::Lifetime;
use spoolcast_model::steps::Access;
use spoolcast_report::words;
use spoolcast_sql::TableTraits;

use crate::advice::case::TuningCase;
use crate::advice::code::Code;
use crate::advice::fault::Fault;
use crate::advice::query::{Conjunct, edit};
use crate::advice::thresholds::{LARGE_SHARE, LEAST_SAVING, MANY_ROWS};
use crate::whatif::{Change, TableChange};

/// A look-up finds at most this many rows (assumed).
const FEW_ROWS: f64 = 1e4;
/// It finds at most this share of its table, so that an index spares most blocks (assumed).
const SMALL_SHARE: f64 = 1e-3;
/// A join index of more columns is a second table.
const MOST_COPIED_COLUMNS: usize = 16;

/// However quick the statement: a look-up runs often, and a scan keeps every AMP busy.
pub(super) fn unindexed(case: &TuningCase) -> Vec<Fault> {
    let fault = |(item, source): (usize, SourceId)| {
        // A table that the plan does not read has a join index scanned in its place.
        let is_scanned = case.read_of(source).is_none_or(|(step, read)| {
            matches!(read.access, Access::AllRows | Access::Partitions)
                && step.cost.elapsed() >= LEAST_SAVING * case.seconds()
        });
        if !is_scanned || case.rows(source) < MANY_ROWS || case.table(source).lifetime != Lifetime::Permanent {
            return None;
        }
        let (columns, rows) = sought(case, item, source).or_else(|| joined_to_a_lookup(case, item, source))?;
        // A part of an index is a finding of its own.
        let is_indexed = case.table(source).indexes().any(|index| columns.iter().all(|at| index.columns.contains(at)));
        if is_indexed || rows > SMALL_SHARE * case.rows(source) {
            None
        } else {
            Some(lookup(case, source, &columns, rows))
        }
    };
    case.graph.tables().filter_map(fault).collect()
}

fn lookup(case: &TuningCase, source: SourceId, columns: &[usize], rows: f64) -> Fault {
    let table = case.table(source);
    let names = case.column_names(source, columns);
    let cause = case.columns(source, columns);
    let message = format!(
        "The statement looks up about {} by {cause}, which no index has. So every AMP scans for them, each time that \
         it runs.",
        words::rows(rows.max(1.0))
    );
    let scan = case.read_of(source).map(|(step, _)| case.describe_scan(step, source));
    Fault::new(Code::UnindexedLookup, cause, message)
        .evidence(scan)
        .cure([Change::index(&table.name, &names)])
        .cure(case.looks_unique(source, columns).then(|| Change::unique_index(&table.name, &names)))
        .cure(covering_copy(case, source, columns))
        .only_if_saving(LARGE_SHARE)
}

/// A single-table join index that is hashed on the columns, and so lets one AMP answer.
fn covering_copy(case: &TuningCase, source: SourceId, hashed: &[usize]) -> Option<Change> {
    let table = case.table(source);
    let space = &case.planned.space;
    let needed = space.rels.ids().filter(|&class| space.rels.members(class).contains(&Rel::Scan(source)));
    let needed = needed.flat_map(|class| space.rels[class].needed.iter());
    let positions = needed.filter_map(|column| space.symbols.position(column)).map(|(_, at)| at).sorted().collect_vec();
    if positions.is_empty() || positions.len() > MOST_COPIED_COLUMNS || TableTraits::of(table).is_temporal {
        return None;
    }
    let stem = format!("ji_{}_{}", table.name.name, table.columns[hashed[0]].name);
    let is_free = |name: &Name| {
        let name = ObjectName { name: name.clone(), ..table.name.clone() };
        case.context.last_catalog.find(&name).is_err()
    };
    let change = TableChange::JoinIndex {
        name: edit::numbered_names(&stem).find(is_free)?.to_string(),
        columns: case.column_names(source, &positions),
        primary_index: case.column_names(source, hashed),
    };
    Some(Change::table(&table.name, change))
}

/// The columns with statistics that an item's terms give values for and that find the fewest rows, with those rows.
fn sought(case: &TuningCase, item: usize, source: SourceId) -> Option<(Vec<usize>, f64)> {
    let fixed = case.graph.filters(item).filter_map(|term| fixed_column(case, term)).collect_vec();
    fewest_rows(case, source, &fixed)
}

/// The same for the columns on which an item is joined to a few rows that are looked up in another.
fn joined_to_a_lookup(case: &TuningCase, item: usize, source: SourceId) -> Option<(Vec<usize>, f64)> {
    let sides = case.graph.join_keys().flat_map(|(term, [a, b])| [(term, a, b), (term, b, a)]);
    let joined = sides.filter_map(|(term, own, other)| {
        let (_, position) = own.column.filter(|&(of, _)| of == source && own.plain == own.converted)?;
        let &other_item = term.items.iter().find(|&&it| it != item)?;
        let (_, rows) = sought(case, other_item, other.column?.0)?;
        Some((position, rows))
    });
    fewest_rows(case, source, &joined.collect_vec())
}

/// `fixed` has positions, each with the number of values that are sought in it.
fn fewest_rows(case: &TuningCase, source: SourceId, fixed: &[(usize, f64)]) -> Option<(Vec<usize>, f64)> {
    let values = |position: &usize| fixed.iter().find(|(at, _)| at == position).map(|&(_, values)| values);
    let counted = case.statistics(source).collected.iter().filter_map(|it| Some((&it.positions[..], it.distinct?)));
    let keys = case.table(source).keys().map(|key| (key, case.rows(source)));
    let found =
        counted.chain(keys).filter(|(positions, _)| !positions.is_empty()).filter_map(|(positions, distinct)| {
            let sought: f64 = positions.iter().map(values).product::<Option<f64>>()?;
            Some((positions.to_vec(), sought * case.rows(source) / distinct.max(1.0)))
        });
    found.filter(|&(_, rows)| rows <= FEW_ROWS).min_by(|a, b| a.1.total_cmp(&b.1))
}

/// The position of the column that a term equates with constants, and how many those are.
fn fixed_column(case: &TuningCase, term: &Conjunct) -> Option<(usize, f64)> {
    let symbols = case.symbols();
    let test = &symbols[term.scalar];
    let (subject, values) = match symbols.ranges(term.scalar) {
        // The count of distinct values says nothing of how many are NULL.
        Some((_, ranges)) if ranges.has_null() => return None,
        Some((subject, ranges)) => (subject, ranges.points()?),
        None if test.op == Op::In || symbols.equality(term.scalar).is_some() => {
            let subject = test.args.iter().filter(|&&arg| !symbols[arg].columns.is_empty()).exactly_one().ok()?;
            (*subject, test.args.len() - 1)
        }
        None => return None,
    };
    let operand = case.graph.operand(subject);
    operand.column.filter(|_| operand.plain == subject).map(|(_, position)| (position, values as f64))
}
