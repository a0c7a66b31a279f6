//! Rows that come from no table: the one row of a SELECT without FROM, or none under a condition that is FALSE.

use spoolcast_algebra::Rel;

use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::hash_key::HashKey;
use crate::physical::memo::Memo;
use crate::physical::placement::Placement;
use crate::physical::plan::Rows;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::MemberId;
use crate::steps::Amps;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Constants(pub MemberId);

pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId) {
    memo.propose(Constants(member), &[]);
}

impl Constants {
    fn has_a_row(&self, costing: &Costing) -> bool {
        matches!(costing.prepared.rel(self.0), Rel::Unit)
    }
}

impl Algorithm for Constants {
    fn role(&self) -> Role {
        Role::Constants
    }

    fn output(&self, costing: &Costing, _: &[&RowSet]) -> RowSet {
        let class = costing.prepared.class_of(self.0);
        let key = self.has_a_row(costing).then_some(HashKey::EMPTY);
        costing.row_set(class, Storage::Constants, costing.carry(Placement::new(key, Amps::One, 0.0), class))
    }

    fn charge(&self, _: &Costing, _: &mut Meter, _: &[&RowSet], _: &RowSet) {}

    fn build(&self, builder: &mut Builder, charged: Charged) -> Source {
        if self.has_a_row(builder.costing) {
            return Source::stored(Rows::Unit);
        }
        Source::stored(Rows::Empty(builder.costing.query.classes[charged.output.class].needed.clone()))
    }
}
