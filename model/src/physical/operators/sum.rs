//! The SUM step, which aggregates by keys or by grouping sets and writes its own spool.

use std::sync::Arc;

use spoolcast_algebra::{Binding, ColumnSet, Id, Rel};

use crate::cost::{Meter, Operation, SpawnedTask, Volume};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::costing::Costing;
use crate::physical::enforcers::charge_writing;
use crate::physical::hash_key::HashKey;
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::plan::{Destination, Operator, Rows};
use crate::physical::reading::read_spool;
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::policy::FixedChoices;
use crate::prepare::{MemberId, PathId};
use crate::steps::{Amps, Geography};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sum {
    pub member: MemberId,
    pub gathering: Gathering,
}

/// How a SUM step brings each group together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gathering {
    /// Each group already lies on one AMP.
    Local,
    /// Each AMP aggregates its rows, and the partial groups are redistributed.
    PartialGroups,
    /// The rows are redistributed as they are, which pays when few share a group.
    RawRows,
}

/// `keys` is `None` for grouping sets.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, input: Id, keys: Option<&ColumnSet>) {
    let costing = memo.costing();
    let key = keys.map(|keys| costing.key_of(input, keys));
    for &local in memo.winners(input, Required::Local) {
        let placement = &local.rows.placement;
        if key.is_some_and(|key| costing.lie_together(placement, key)) {
            memo.propose(Sum { member, gathering: Gathering::Local }, &[local]);
            if memo.fixed_choices().contains(FixedChoices::AGGREGATE_IN_PLACE) {
                continue;
            }
        }
        memo.propose(Sum { member, gathering: Gathering::PartialGroups }, &[local]);
        if key.is_some_and(|key| key != HashKey::EMPTY) {
            memo.propose(Sum { member, gathering: Gathering::RawRows }, &[local]);
        }
    }
}

impl Algorithm for Sum {
    fn role(&self) -> Role {
        Role::Step(match self.gathering {
            Gathering::Local => "local aggregation of",
            Gathering::PartialGroups => "global aggregation of",
            Gathering::RawRows => "global aggregation, without partial groups, of",
        })
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let input = &inputs[0].placement;
        let class = costing.prepared.class_of(self.member);
        let is_one_group =
            matches!(costing.prepared.rel(self.member), Rel::Aggregate { grouping, .. } if grouping.keys.is_empty());
        let placement = match (self.gathering, is_one_group) {
            (Gathering::Local, false) => Placement::new(input.key(), input.amps(), 0.0),
            // The lone row of an empty input has no key to lie by.
            (Gathering::Local, true) => Placement::new(None, input.amps(), 0.0),
            (_, true) => Placement::new(Some(HashKey::EMPTY), Amps::All, 0.0),
            // The result is hashed on its keys packed into one field, which no join can use (assumed, from published
            // plans that redistribute it by those very keys).
            (_, false) => Placement::ANYWHERE,
        };
        costing.row_set(class, Storage::Spool(class), costing.carry(placement, class))
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet) {
        costing.start_step(meter, output.placement.amps(), inputs[0].class);
        let rows = if let Some(path) = self.counted_by_cylinder(costing, inputs[0]) {
            meter.charge(costing.amps, |amp| Operation::CountRows { stored_bytes: costing.stored(path).on(amp).bytes });
            Volume::even(1.0, output.volume.width, costing.amps)
        } else {
            costing.read(meter, inputs[0]);
            self.charge_finer_groups(costing, meter, &inputs[0].volume)
        };
        charge_grouping(meter, self.gathering, &rows, &output.volume);
        if let [_, further @ ..] = costing.prepared.rel(self.member).bindings()
            && !further.is_empty()
        {
            meter.charge(rows.amps, |amp| Operation::Accumulate {
                rows: rows.rows(amp),
                functions: further.len() as f64,
            });
        }
        charge_writing(meter, Geography::Local, &output.volume);
        if self.gathering != Gathering::Local {
            meter.hold(SpawnedTask::WorkOne);
            meter.hold(SpawnedTask::WorkTwo);
        }
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let costing = builder.costing;
        let calls = builder.needed_bindings(self.member);
        let operator = match costing.prepared.rel(self.member) {
            Rel::Rollup { rollup, .. } => Operator::Rollup { rollup: Arc::clone(rollup), calls },
            Rel::Aggregate { grouping, .. } => {
                let global = self.gathering != Gathering::Local;
                Operator::Sum { keys: grouping.keys.clone(), calls, global, partial: grouping.is_partial }
            }
            _ => unreachable!("the member aggregates"),
        };
        let [step] = charged.steps();
        let [input] = charged.take_inputs();
        builder.step(step).reads_cylinder_index = self.counted_by_cylinder(costing, &input.rows).is_some();
        builder.assign(step, charged.choice, operator, [input]);

        let rows = &charged.output;
        let spool = builder.add_spool(rows.class, Route::Local, &rows.volume);
        if builder.is_skewed(spool, rows) {
            builder.spool(spool).skew_cause = rows.placement.key().map(|key| costing.key_skew(rows.class, key).cause);
        }
        builder.step(step).destination = Destination::Spool(spool);
        Source::stored(Rows::Spool(spool))
    }
}

impl Sum {
    /// The path of a table, if all that is wanted is the number of its rows. Its cylinder indexes have that (manual,
    /// p. 389).
    fn counted_by_cylinder(&self, costing: &Costing, input: &RowSet) -> Option<PathId> {
        let Costing { prepared, query, .. } = *costing;
        let path = input.table()?;
        let is_whole_table =
            matches!(query.classes.members(input.class)[0], Rel::Scan(_) | Rel::View { .. } | Rel::Keep { .. })
                && prepared.table(input.class)?.conditions.is_empty();
        let counts = |call: &Binding| query.symbols[call.scalar].args.is_empty();
        let rel = prepared.rel(self.member);
        let only_counts = matches!(rel, Rel::Aggregate { grouping, .. } if grouping.keys.is_empty())
            && rel.bindings().iter().all(counts);
        (only_counts && is_whole_table && prepared.path(path).is_scan()).then_some(path)
    }

    /// Forms and spools the groups that a DISTINCT aggregate or grouping sets need first. Gives the rows that are
    /// left to aggregate.
    fn charge_finer_groups(&self, costing: &Costing, meter: &mut Meter, input: &Volume) -> Volume {
        let Some(finer_groups) = costing.prepared.finer_groups.get(&self.member) else { return *input };
        let gathering = if self.gathering == Gathering::Local { Gathering::Local } else { Gathering::PartialGroups };
        for &count in finer_groups {
            let groups = costing.spread(count, input.width, 0.0);
            charge_grouping(meter, gathering, input, &groups);
            charge_writing(meter, Geography::Local, &groups);
            read_spool(meter, &groups);
        }
        let sets = match costing.prepared.rel(self.member) {
            Rel::Rollup { rollup, .. } => rollup.sets.len(),
            _ => 1,
        };
        costing.spread(finer_groups.iter().sum::<f64>() * sets as f64, input.width, 0.0)
    }
}

/// Brings rows together in their groups.
pub(in crate::physical) fn charge_grouping(meter: &mut Meter, gathering: Gathering, rows: &Volume, groups: &Volume) {
    let all_groups = groups.total();
    let sent = match gathering {
        Gathering::Local => return charge_aggregating(meter, rows, groups),
        Gathering::RawRows => Volume { width: groups.width, ..*rows },
        Gathering::PartialGroups => {
            let partial_groups = Volume {
                mean: rows.mean.min(all_groups),
                fullest: rows.fullest.min(all_groups),
                width: groups.width,
                amps: rows.amps,
            };
            charge_aggregating(meter, rows, &partial_groups);
            partial_groups
        }
    };
    // Each AMP receives its groups' share of what is sent.
    let received = Volume {
        mean: groups.mean / all_groups * sent.total(),
        fullest: groups.fullest / all_groups * sent.total(),
        ..*groups
    };
    meter.charge(sent.amps, |amp| Operation::Send(sent.on(amp)));
    meter.charge(received.amps, |amp| Operation::Receive(received.on(amp)));
    charge_aggregating(meter, &received, groups);
}

fn charge_aggregating(meter: &mut Meter, rows: &Volume, groups: &Volume) {
    meter.charge(rows.amps, |amp| Operation::Aggregate { rows: rows.rows(amp), groups: groups.on(amp) });
}
