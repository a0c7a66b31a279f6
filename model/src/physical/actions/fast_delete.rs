//! A DELETE that drops a whole table or whole partitions, without reading or journalling their rows. Partitions that
//! its condition covers in part are gone through row by row, in a step before that (manual, pp. 374 and 405).

use spoolcast_algebra::{Id, SourceId};
use spoolcast_catalog::Partitions;

use super::fast_paths::fast_delete;
use super::maintenance::{Maintenance, RowChange};
use crate::cost::{Meter, Volume};
use crate::physical::algorithm::{Algorithm, BoxedCopy, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::{Destination, Input, Operator, Rows};
use crate::physical::row_set::RowSet;
use crate::prepare::{AccessPath, Prepared, TableRead};

/// A partition that is covered in part is taken to lose this share of its rows (assumed).
const SHARE_OF_PARTLY_COVERED: f64 = 0.5;

#[derive(Clone, Copy, Debug)]
struct FastDelete {
    target: SourceId,
}

/// `None` if the fast path is not open. If it is, it is taken.
pub(super) fn endings<'a>(memo: &mut impl Memo<'a>, root: Id, target: SourceId) -> Option<Vec<&'a Candidate<'a>>> {
    let costing = memo.costing();
    fast_delete(costing.prepared, costing.system)?.ok()?;
    let is_scan = |path: &AccessPath| path.is_scan() && path.read.source == target;
    let mut candidates = memo.winners(root, Required::Nothing).iter();
    let scan = candidates.find(|input| costing.path_of(&input.rows).is_some_and(is_scan))?;
    Some(vec![Candidate::new(costing, FastDelete { target }, &[scan])])
}

/// The partitions that a DELETE reaches.
struct Coverage {
    levels: Vec<Partitions>,
    whole: u64,
    partial: u64,
}

impl Coverage {
    fn of(costing: &Costing, scan: &RowSet) -> Coverage {
        let levels = fast_delete(costing.prepared, costing.system).and_then(Result::ok).expect("the fast path is open");
        let reached = costing.path_of(scan).and_then(|path| path.read.partitions).unwrap_or(1);
        let covered = levels.iter().map(Partitions::count).reduce(u64::saturating_mul);
        let whole = covered.unwrap_or(reached).min(reached);
        Coverage { levels, whole, partial: reached - whole }
    }

    /// The share of the deleted rows that lie in partitions which are covered in part.
    fn share_by_the_row(&self) -> f64 {
        let partial = SHARE_OF_PARTLY_COVERED * self.partial as f64;
        partial / (partial + self.whole as f64).max(1.0)
    }
}

impl Algorithm for FastDelete {
    fn role(&self) -> Role {
        Role::Action
    }

    fn output(&self, _: &Costing, inputs: &[&RowSet]) -> RowSet {
        *inputs[0]
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let coverage = Coverage::of(costing, inputs[0]);
        let maintenance = Maintenance::of(costing, &costing.query.sources[self.target.0 as usize]);
        let deleted = Volume { width: maintenance.width(), ..inputs[0].volume };
        let by_the_row = coverage.share_by_the_row();
        if coverage.partial > 0 {
            let scanned = deleted.times(by_the_row / SHARE_OF_PARTLY_COVERED);
            costing.start_step_on_all_amps(meter);
            costing.scan(meter, self.target, &scanned);
            maintenance.as_it_reads(&scanned).change(meter, RowChange::DELETE, &deleted.times(by_the_row));
        }
        costing.start_step_on_all_amps(meter);
        if coverage.levels.is_empty() {
            return maintenance.empty(meter);
        }
        let dropped = deleted.times(1.0 - by_the_row);
        // A secondary index is not partitioned, so its entries are still found and deleted one by one.
        if !costing.query.table(self.target).secondary_indexes.is_empty() {
            costing.scan(meter, self.target, &dropped);
        }
        maintenance.drop_partitions(meter, &dropped);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [mut input] = charged.take_inputs();
        let coverage = Coverage::of(builder.costing, &input.rows);
        let deleted = input.rows.volume.total();
        let deleted_by_the_row = deleted * coverage.share_by_the_row();
        let Coverage { levels, whole, partial } = coverage;
        let scan = &builder.costing.path_of(&input.rows).expect("the input is a table").read;
        let of_partitions = |count| Rows::Table(TableRead { partitions: scan.partitions.and(Some(count)), ..*scan });
        if partial > 0 {
            let [by_the_row, _] = charged.steps();
            input.source.input().rows = of_partitions(partial);
            builder.attach(by_the_row, input.source);
            builder.step(by_the_row).destination = Destination::Action;
            builder.step(by_the_row).changed_rows = Some(deleted_by_the_row);
        }
        let [dropping] = charged.steps();
        let step = builder.step(dropping);
        step.operator = Operator::FastDelete(levels);
        step.inputs.push(Input::from(of_partitions(whole)));
        step.destination = Destination::Action;
        step.changed_rows = Some(deleted - deleted_by_the_row);
        Source::step(dropping)
    }

    fn carried_over(&self, _: &Prepared, new: &Costing) -> Option<Box<dyn Algorithm>> {
        fast_delete(new.prepared, new.system)?.ok().map(|_| self.boxed_copy())
    }
}
