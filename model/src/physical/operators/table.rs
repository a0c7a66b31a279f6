//! A table that is read in place, by one of its access paths. Its reader pays for the reading.

use spoolcast_algebra::Id;

use super::stage::ApplyStage;
use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, BoxedCopy, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::plan::Rows;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::{MemberId, PathId, Prepared, TableRead};
use crate::steps::Order;

/// That of a scan has no input. That of a filter or a reader of a definition has the same table as its input, and
/// adds its stage to that one's and replaces its path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReadTable {
    pub member: MemberId,
    pub path: PathId,
}

/// Proposes each path of a member's table that the policy allows.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, inputs: &[&'a Candidate<'a>]) {
    let prepared = memo.costing().prepared;
    let table = prepared.table_read_by(member).expect("the member reads a table");
    let fixed = memo.fixed_choices();
    let is_always_taken = |path| fixed.always_takes(prepared.path(path));
    let is_free_choice = !table.paths().any(is_always_taken);
    let block_bytes = memo.costing().system.memory.block_bytes;
    let is_allowed = |path| is_free_choice && fixed.allows(prepared.path(path), block_bytes);
    for path in table.paths().filter(|&path| is_allowed(path) || is_always_taken(path)) {
        memo.propose(ReadTable { member, path }, inputs);
    }
}

/// The same for a filter, if it adds conditions to a table in place.
pub(super) fn propose_under_conditions<'a>(memo: &mut impl Memo<'a>, member: MemberId, input: Id) {
    let costing = memo.costing();
    if costing.prepared.table_read_by(member).is_none() {
        return;
    }
    if let Some(&table) = memo.winners(input, Required::Nothing).iter().find(|input| costing.is_own_table(&input.rows))
    {
        propose(memo, member, &[table]);
    }
}

impl Algorithm for ReadTable {
    fn role(&self) -> Role {
        Role::Stage
    }

    fn output(&self, costing: &Costing, _: &[&RowSet]) -> RowSet {
        let class = costing.prepared.class_of(self.member);
        let path = costing.prepared.path(self.path);
        let is_target = costing.prepared.space().action.changed_source() == Some(path.read.source);
        let placement = Placement::new(costing.table_key(class, path), path.amps, costing.table_hot_share(path))
            .with_target(is_target);
        let order = (path.is_in_hash_order() && !path.is_partitioned()).then_some(Order::RowHash);
        costing.row_set(class, Storage::Table(self.path), costing.carry(placement, class)).ordered(order)
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet) {
        if !inputs.is_empty() {
            ApplyStage(self.member).charge(costing, meter, inputs, output);
        }
    }

    fn build(&self, builder: &mut Builder, charged: Charged) -> Source {
        let rows = Rows::Table(builder.costing.prepared.path(self.path).read.clone());
        if charged.inputs.is_empty() {
            return Source::stored(rows);
        }
        let mut source = ApplyStage(self.member).build(builder, charged);
        source.input().rows = rows;
        source
    }

    /// A table that has gained an index has more paths, so the same path may have another id.
    fn carried_over(&self, old: &Prepared, new: &Costing) -> Option<Box<dyn Algorithm>> {
        let way = |read: &TableRead| (read.access, read.index);
        let mut paths = new.prepared.table_read_by(self.member)?.paths();
        let path = paths.find(|&path| way(&new.prepared.path(path).read) == way(&old.path(self.path).read))?;
        Some(ReadTable { path, ..*self }.boxed_copy())
    }
}
