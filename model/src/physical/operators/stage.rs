//! Filters, projections and views. They have no step of their own: whichever step handles a row applies them.

use spoolcast_algebra::{Id, Rel, ScalarId};

use crate::cost::Meter;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::Stage;
use crate::physical::reading::translate;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::MemberId;

#[derive(Clone, Copy, Debug)]
pub(crate) struct ApplyStage(pub MemberId);

pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, input: Id) {
    // A condition on a table gives it new access paths, which replace those of the input.
    let has_own_paths = memo.costing().prepared.table_read_by(member).is_some();
    for &candidate in memo.winners(input, Required::Nothing) {
        if !has_own_paths || !memo.costing().is_own_table(&candidate.rows) {
            memo.propose(ApplyStage(member), &[candidate]);
        }
    }
}

impl Algorithm for ApplyStage {
    fn role(&self) -> Role {
        Role::Stage
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let input = inputs[0];
        let class = costing.prepared.class_of(self.0);
        // A step applies its stages after all its joins.
        let storage = if input.is_piped() { Storage::Piped } else { input.storage };
        costing.row_set(class, storage, costing.carry(input.placement, class)).ordered(input.order)
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        translate(meter, &inputs[0].volume, costing.prepared.translations(self.0));
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [mut input] = charged.take_inputs();
        if let Some(stage) = self.stage(builder, charged.output.class) {
            builder.add_stage(&mut input.source, stage);
        }
        input.source
    }
}

impl ApplyStage {
    /// What is done to each row, if anything.
    fn stage(&self, builder: &Builder, class: Id) -> Option<Stage> {
        match builder.costing.prepared.rel(self.0) {
            Rel::Filter { condition: ScalarId::TRUE, .. } | Rel::Keep { .. } | Rel::View { .. } => None,
            Rel::Filter { condition, .. } => Some(Stage::Filter(*condition)),
            Rel::Project { .. } => {
                let bindings = builder.needed_bindings(self.0);
                if bindings.is_empty() { None } else { Some(Stage::Project(bindings)) }
            }
            Rel::Shared(reader) => {
                let needed = &builder.costing.query.classes[class].needed;
                Some(Stage::Rename(reader.columns.iter().copied().filter(|&(own, _)| needed.contains(own)).collect()))
            }
            _ => unreachable!("the operator works on one row at a time"),
        }
    }
}
