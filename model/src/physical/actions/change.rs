//! INSERT, UPDATE, DELETE and MERGE: bringing rows to the AMPs where their table changes.

use spoolcast_algebra::{Action, Assignment, ColumnId, Id, Matched, Scalars, SourceId, TableId};
use spoolcast_catalog::Table;

use super::duplicate_checks::{NewRows, duplicate_checks};
use super::fast_paths::fast_insert;
use super::maintenance::{Maintenance, RowChange};
use super::reach::share_reached;
use crate::cost::{Meter, Volume};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::{Candidate, Winners};
use crate::physical::costing::Costing;
use crate::physical::enforcers::{Sort, local_spool, moved, piped, sorted_afresh};
use crate::physical::hash_key::HashKey;
use crate::physical::locks::Locking;
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::Destination;
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::policy::FixedChoices;
use crate::prepare::partitioned_alike;
use crate::steps::{Order, Severity};

/// Changes the target within the step that makes or reads its input.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChangeTable {
    /// Whether that step finds the rows in the target itself, so that each block is read and written once.
    reads_target: bool,
}

fn changing<'a>(costing: &'a Costing, input: &'a Candidate<'a>) -> &'a Candidate<'a> {
    let rows = &input.rows;
    let reads_target = rows.placement.is_with_target() && !rows.is_spool();
    Candidate::new(costing, ChangeTable { reads_target }, &[piped(costing, input)])
}

/// Rows go to a spool on the AMPs that the target's primary index hashes to, are sorted, and are merged in. Those of a
/// table that is stored as the target is need no sort, and whole rows of it no spool (manual, pp. 418 and 442).
pub(super) fn insertions<'a>(
    memo: &mut impl Memo<'a>,
    root: Id,
    table: TableId,
    values: &[Assignment],
) -> Vec<&'a Candidate<'a>> {
    let costing = memo.costing();
    let candidates = memo.winners(root, Required::Nothing);
    if let Some(constants) = candidates.iter().find(|input| input.rows.storage == Storage::Constants) {
        return vec![changing(costing, constants)];
    }
    let stored_alike =
        |&input: &&'a Candidate<'a>| Some((input, stored_as_target(costing, &input.rows, table, values)?));
    if let Some((input, source)) = candidates.iter().find_map(stored_alike) {
        let is_whole_row = values.len() == costing.query.table(source).columns.len()
            && values.iter().all(|value| costing.query.symbols.position(value.value) == Some((source, value.position)));
        let needs_spool = !is_whole_row
            || costing.query.symbols[source].table == table
            || may_change_between_passes(costing, source, table);
        return vec![changing(costing, if needs_spool { local_spool(costing, input) } else { input })];
    }
    spools_for(memo, root, table, values).into_iter().map(|spool| changing(costing, spool)).collect()
}

/// A target with more column partitions than contexts takes several passes over its source, and a source that is read
/// under an ACCESS lock may change between them (manual, p. 420).
fn may_change_between_passes(costing: &Costing, source: SourceId, target: TableId) -> bool {
    let target = costing.query.catalog.table(target);
    let locking = Locking { prepared: costing.prepared, steps: &[] };
    target.column_partitioned
        && target.columns.len() > costing.system.memory.contexts as usize
        && locking.severity(costing.query.symbols[source].table) == Severity::Access
}

/// The spools from which the rows of a class can be merged into a table.
pub(super) fn spools_for<'a>(
    memo: &mut impl Memo<'a>,
    class: Id,
    table: TableId,
    values: &[Assignment],
) -> Vec<&'a Candidate<'a>> {
    let costing = memo.costing();
    let table = costing.query.catalog.table(table);
    let is_in_other_map = costing.amps_of_other_map(table).is_some();
    let sort = Sort::by(if table.partitioning.is_some() { Order::RowKey } else { Order::RowHash });
    let sorted = |spools: Winners<'a>| spools.iter().map(|spool| sort.apply(costing, spool)).collect();
    match (&table.primary_index, primary_index_key(costing, class, table, values)) {
        (None, _) if is_in_other_map => moved(memo, class, Route::Scattered).to_vec(),
        (None, _) => memo.winners(class, Required::Nothing).iter().map(|input| local_spool(costing, input)).collect(),
        // A default or an identity column decides the AMP.
        (Some(_), None) => sorted(moved(memo, class, Route::Scattered)),
        (Some(_), Some(key)) if is_in_other_map => sorted(moved(memo, class, Route::Hashed(key))),
        (Some(_), Some(key)) if sort.order == Order::RowKey => sorted_afresh(memo, class, key, sort).to_vec(),
        (Some(_), Some(key)) => memo.winners(class, Required::HashedAndSorted(key)).to_vec(),
    }
}

/// The values that a class has for a table's primary index, if it has them all.
fn primary_index_key(costing: &Costing, class: Id, table: &Table, values: &[Assignment]) -> Option<HashKey> {
    let value_of = |&position: &usize| {
        let assignment = values.iter().find(|value| value.position == position)?;
        Some(costing.prepared.estimates.canonical(class, costing.query.symbols.read(assignment.value)))
    };
    let terms = table.primary_index.as_ref()?.columns.iter().map(value_of).collect::<Option<Scalars>>()?;
    Some(costing.keys.of(terms))
}

/// The table that these rows are scanned from, if they lie on the target's AMPs and in its order already.
fn stored_as_target(costing: &Costing, rows: &RowSet, target: TableId, values: &[Assignment]) -> Option<SourceId> {
    let query = costing.query;
    let source = costing.path_of(rows).filter(|path| path.is_scan())?.read.source;
    let ours = query.catalog.table(target);
    let theirs = query.table(source);
    let are_copied = |ours: &[usize], theirs: &[usize]| {
        let origin =
            |&position: &usize| query.symbols.position(values.iter().find(|it| it.position == position)?.value);
        ours.iter().map(origin).eq(theirs.iter().map(|&position| Some((source, position))))
    };
    let is_hashed_alike = match (&ours.primary_index, &theirs.primary_index) {
        (Some(ours), Some(theirs)) => are_copied(&ours.columns, &theirs.columns),
        (ours, _) => ours.is_none(),
    };
    let is_partitioned_alike = match (&ours.partitioning, &theirs.partitioning) {
        (Some(ours), Some(theirs)) => are_copied(&ours.columns(), &theirs.columns()) && partitioned_alike(ours, theirs),
        (Some(_), None) => false,
        (None, theirs) => theirs.is_none() || ours.primary_index.is_none(),
    };
    let is_in_one_map = costing.amps_of_other_map(ours).is_none() && costing.amps_of_other_map(theirs).is_none();
    (is_hashed_alike && is_partitioned_alike && is_in_one_map).then_some(source)
}

/// A table under conditions is changed as it is read. So is the target of a MERGE as it is joined, if it can stay
/// where it is. Otherwise the ROWIDs in the column `row` go to their AMPs, sorted.
pub(super) fn changes_of_rows<'a>(
    memo: &mut impl Memo<'a>,
    root: Id,
    target: SourceId,
    row: ColumnId,
) -> Vec<&'a Candidate<'a>> {
    let costing = memo.costing();
    let is_merge = matches!(costing.prepared.space().action, Action::Merge { .. });
    let needs_no_spool = |rows: &RowSet| {
        rows.storage == Storage::Constants || (rows.placement.is_with_target() && (is_merge || rows.table().is_some()))
    };
    let candidates = memo.winners(root, Required::Nothing);
    let unspooled = candidates.iter().filter(|input| needs_no_spool(&input.rows));
    let mut endings: Vec<&Candidate> = unspooled.map(|input| changing(costing, input)).collect();
    if !endings.is_empty() && memo.fixed_choices().contains(FixedChoices::CHANGE_IN_PLACE) {
        return endings;
    }
    let with_target = candidates.iter().filter(|input| input.rows.placement.is_with_target());
    let staying = with_target.map(|input| local_spool(costing, input));
    let sent_back = moved(memo, root, Route::Owner { source: target, row: Some(row) }).iter().copied();
    endings
        .extend(staying.chain(sent_back).map(|spool| changing(costing, Sort::by(Order::RowId).apply(costing, spool))));
    endings
}

/// What the statement does with its rows, and the values of those that it inserts.
fn row_change<'a>(costing: &Costing<'a>) -> (RowChange<'a>, &'a [Assignment]) {
    let space = costing.prepared.space();
    match &space.action {
        Action::Insert { values, .. } => (RowChange::INSERT, values),
        Action::Update { assignments, .. } => (RowChange::update(assignments), &[]),
        Action::Delete { .. } => (RowChange::DELETE, &[]),
        Action::Merge { row, matched, unmatched, .. } => {
            let row = costing.query.symbols.read(*row);
            let padded = costing.prepared.estimates.padded_fraction(costing.query, space.root, row).unwrap_or(0.0);
            let change = match matched {
                Matched::Nothing => RowChange::NOTHING,
                Matched::Update(assignments) => RowChange { updated: 1.0 - padded, ..RowChange::update(assignments) },
                Matched::Delete => RowChange { deleted: 1.0 - padded, ..RowChange::NOTHING },
            };
            let inserted = if unmatched.is_empty() { 0.0 } else { padded };
            (RowChange { inserted, ..change }, unmatched)
        }
        Action::Select { .. } | Action::CollectStatistics { .. } => unreachable!("the statement changes rows"),
    }
}

/// The target's rows in the partitions that its conditions leave.
fn rows_read(costing: &Costing) -> Volume {
    let references = costing.prepared.tables().iter();
    let of_target = references.filter(|table| costing.prepared.space().action.changed_source() == Some(table.source));
    let scans = of_target.map(|table| *costing.stored(table.scan()));
    scans.min_by(|a, b| a.mean.total_cmp(&b.mean)).unwrap_or(Volume::even(0.0, 0.0, costing.amps))
}

impl Algorithm for ChangeTable {
    fn role(&self) -> Role {
        Role::Action
    }

    fn output(&self, _: &Costing, inputs: &[&RowSet]) -> RowSet {
        *inputs[0]
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let space = costing.prepared.space();
        let table = space.target().expect("the statement changes rows");
        let rows = &inputs[0].volume;
        let (change, values) = row_change(costing);
        let is_load = fast_insert(costing.prepared) == Some(Ok(()));
        let stored_rows = if is_load { None } else { costing.query.catalog.statistics(table).row_count() };
        let new = NewRows { class: space.root, values, count: change.inserted * rows.total() };
        let checks = duplicate_checks(costing, table, stored_rows.unwrap_or(0.0), new);
        let reach = if is_load { None } else { share_reached(costing, table, change, values) };
        let maintenance = Maintenance::of(costing, costing.query.catalog.entry(table)).checking(checks).reaching(reach);
        if is_load {
            maintenance.load(meter, rows);
        } else if self.reads_target {
            maintenance.as_it_reads(&rows_read(costing)).change(meter, change, rows);
        } else {
            maintenance.change(meter, change, rows);
        }
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        builder.direct(&input.source, Destination::Action);
        input.source
    }
}
