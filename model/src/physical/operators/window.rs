//! The STAT FUNCTION step, which computes window functions over a sorted spool of its own.

use std::sync::Arc;

use spoolcast_algebra::{ColumnSet, Id, Rel, Window};

use crate::cost::{Amount, Meter, Operation};
use crate::estimate::HiddenSkew;
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::enforcers::{charge_sort, charge_writing, moved};
use crate::physical::memo::{Memo, Required};
use crate::physical::plan::Operator;
use crate::physical::reading::read_spool;
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::policy::FixedChoices;
use crate::prepare::MemberId;
use crate::steps::Geography;

#[derive(Clone, Copy, Debug)]
pub(crate) struct WindowStep {
    pub member: MemberId,
    /// Whether a partition's rows are spread over AMPs by ranges of values, and do not lie together.
    pub is_global: bool,
}

/// Rows stay where they are if each partition lies together. They may also be hashed on the PARTITION BY, or spread by
/// ranges of values.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, input: Id, partition: &ColumnSet) {
    let costing = memo.costing();
    let key = costing.key_of(input, partition);
    for &local in memo.winners(input, Required::Local) {
        if costing.lie_together(&local.rows.placement, key) {
            memo.propose(WindowStep { member, is_global: false }, &[local]);
        }
    }
    let terms = costing.keys.terms(key);
    let partitions = costing.prepared.estimates.key_spread(costing.query, input, &terms, HiddenSkew::Ignored).values;
    let has_few_partitions = partitions < costing.amps;
    let goes_by_partitions = memo.fixed_choices().contains(FixedChoices::SPREAD_FEW_PARTITIONS);
    for (route, is_global) in [(Route::Hashed(key), false), (Route::Scattered, true)] {
        if goes_by_partitions && is_global != has_few_partitions {
            continue;
        }
        for &spool in moved(memo, input, route) {
            memo.propose(WindowStep { member, is_global }, &[spool]);
        }
    }
}

impl WindowStep {
    fn window<'a>(&self, costing: &'a Costing) -> &'a Arc<Window> {
        let Rel::Window { window, .. } = costing.prepared.rel(self.member) else {
            unreachable!("the member is a window")
        };
        window
    }
}

impl Algorithm for WindowStep {
    fn role(&self) -> Role {
        Role::Step("from")
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let class = costing.prepared.class_of(self.member);
        costing.row_set(class, Storage::Piped, costing.carry(inputs[0].placement, class))
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let rows = &inputs[0].volume;
        costing.start_step_reading(meter, inputs[0]);
        charge_writing(meter, Geography::Local, rows);
        charge_sort(meter, rows, rows);
        read_spool(meter, rows);
        let functions = self.window(costing).calls.len() as f64;
        meter.charge(rows.amps, |amp| Operation::Window { rows: rows.rows(amp), functions });
        if self.is_global {
            // One more pass finds the ranges of values, and each AMP passes its totals on to the next.
            read_spool(meter, rows);
            meter.charge(rows.amps, |_| Operation::Receive(Amount::default()));
        }
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let operator = Operator::Window {
            window: Arc::clone(self.window(builder.costing)),
            calls: builder.needed_bindings(self.member),
            global: self.is_global,
        };
        let [step] = charged.steps();
        builder.assign(step, charged.choice, operator, charged.take_inputs::<1>());
        Source::step(step)
    }
}
