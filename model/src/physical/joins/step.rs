//! The step that joins a pair of inputs: all that does not depend on the method.

use spoolcast_algebra::{JoinKind, Scalars};

use super::dynamic_hash::fits_in_memory;
use super::method::{InputOrder, JoinAlgorithm, Pair};
use super::null_check;
use crate::cost::{Meter, StepId};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Built, Charged, Source};
use crate::physical::choices::ChoiceId;
use crate::physical::costing::Costing;
use crate::physical::placement::Placement;
use crate::physical::plan::{Join, Operator, SpoolId};
use crate::physical::reading::translate;
use crate::physical::row_set::{RowSet, Storage};
use crate::prepare::{LogicalJoin, MemberId, NullKeys, Side};
use crate::steps::{Amps, JoinMethod, Order};

/// Its inputs are the logical join's, left first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct JoinStep {
    pub member: MemberId,
    pub method: &'static dyn JoinAlgorithm,
    /// The input that is [`Pair::first`].
    pub first: Side,
}

/// Where the result of a pair lies: on the AMPs where its inputs met.
#[inline(always)]
pub(super) fn result_placement(pair: &Pair) -> Placement {
    if pair.first.placement.is_duplicated() {
        let staying = &pair.second.placement;
        let met = Placement::new(staying.key(), Amps::All, staying.hot_share()).with_target(staying.is_with_target());
        return pair.costing.carry(met, pair.join.class);
    }
    let [left, right] = pair.first_side.pair(&pair.first.placement, &pair.second.placement);
    let met = Placement::new(None, pair.amps(), left.hot_share().max(right.hot_share() * share_from_right(pair)))
        .with_target(left.is_with_target() || right.is_with_target());
    let by_key_of = |input: &Placement| pair.costing.carry(met.renamed(input.key(), met.hot_share()), pair.join.class);
    // An outer join pads an input's key with NULLs, so the result is not hashed on that key.
    match pair.join.kind {
        JoinKind::Full => met,
        JoinKind::Inner => match by_key_of(left) {
            placement if placement.key().is_some() => placement,
            _ => by_key_of(right),
        },
        JoinKind::Left | JoinKind::Single | JoinKind::Semi | JoinKind::Anti => by_key_of(left),
    }
}

/// How much of the result lies as the right input does. Left rows without a match lie as their own input does.
#[inline(always)]
fn share_from_right(pair: &Pair) -> f64 {
    match pair.join.kind {
        JoinKind::Inner | JoinKind::Semi => 1.0,
        JoinKind::Anti => 0.0,
        JoinKind::Left | JoinKind::Single | JoinKind::Full => {
            (pair.costing.prepared.rows(pair.join.inputs[Side::Right]) / pair.result_rows()).min(1.0)
        }
    }
}

/// The order of the result, if the method keeps that of its inputs. Beside a duplicated input that is no order of
/// the result's own hash key.
pub(super) fn kept_order(pair: &Pair) -> Option<Order> {
    if pair.first.placement.is_duplicated() { None } else { Some(Order::RowHash) }
}

/// The most useful state in which any method could leave the result.
#[inline(always)]
pub(super) fn most_useful_storage(pair: &Pair) -> Storage {
    let can_probe =
        || pair.first.placement.is_duplicated() && pair.join.kind == JoinKind::Inner && fits_in_memory(pair);
    match pair.second.table() {
        Some(path) if can_probe() => Storage::Probing(path),
        _ => Storage::Piped,
    }
}

/// The work that comes before any method's own.
#[inline(always)]
pub(super) fn charge_start(pair: &Pair, meter: &mut Meter) {
    let Pair { costing, join, first, second, first_side } = *pair;
    if join.null_keys != NullKeys::Ordinary {
        null_check::charge(costing, meter, first_side.pair(first, second)[Side::Right]);
    }
    costing.start_step_on(meter, pair.amps(), pair.amp_count());
    costing.read(meter, first);
    if second.is_spool() {
        costing.read(meter, second);
    }
    if join.translations != [0, 0] {
        translate(meter, &first.volume, join.translations[first_side]);
        translate(meter, &second.volume, join.translations[first_side.other()]);
    }
}

impl JoinStep {
    /// The result, given its [`result_placement`].
    #[inline]
    pub(super) fn result(&self, pair: &Pair, placement: Placement) -> RowSet {
        let order = if self.method.keeps_order() { kept_order(pair) } else { None };
        let storage = if self.method.starts_n_way_join() { most_useful_storage(pair) } else { Storage::Piped };
        pair.costing.row_set(pair.join.class, storage, placement).ordered(order)
    }

    fn pair<'a>(&self, costing: &'a Costing, join: &'a LogicalJoin, inputs: &[&'a RowSet]) -> Pair<'a> {
        Pair::new(costing, join, [inputs[0], inputs[1]], self.first)
    }

    /// Makes a step this join of two stored inputs.
    pub(super) fn assign(
        &self,
        builder: &mut Builder,
        step: StepId,
        choice: ChoiceId,
        inputs: [Built; 2],
        null_check: Option<SpoolId>,
    ) {
        let costing = builder.costing;
        let logical = costing.prepared.join(self.member);
        let pair = Pair::new(costing, &logical, [&inputs[0].rows, &inputs[1].rows], self.first);
        let mut join = Join { null_check, ..Join::new(self.method.method(), logical.kind, logical.on) };
        self.method.annotate(&pair, &mut join);
        if pair.amps() == Amps::Group {
            join.on_amps_of = pair.group_side().map(|side| side as usize);
        }

        // Beside a duplicated input, spools are sorted on the join's keys, whatever they are hashed on.
        let sorts_by_join_keys =
            self.method.input_order() == InputOrder::Sorted && pair.first.placement.is_duplicated();
        for side in Side::BOTH.into_iter().filter(|&side| inputs[side].rows.is_new_spool()) {
            let spool = builder.spool(inputs[side].source.spool());
            spool.hash_partitions = join.hash_partitions;
            if sorts_by_join_keys && spool.sort.is_some() {
                spool.sort = Some((Order::RowHash, logical.keys_of(side)));
            } else if join.dynamic_elimination && join.method == JoinMethod::Product {
                spool.sort = Some((Order::RowKey, Scalars::new()));
            }
        }
        builder.assign(step, choice, Operator::Join(join), inputs);
    }
}

impl Algorithm for JoinStep {
    fn role(&self) -> Role {
        Role::Join(self.method.method())
    }

    fn refinement(&self) -> Option<&'static str> {
        self.method.refinement()
    }

    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let join = costing.prepared.join(self.member);
        let pair = self.pair(costing, &join, inputs);
        self.result(&pair, result_placement(&pair))
    }

    /// Add no work here: `pairing.rs` prices these two parts by themselves, since the first is the same for all methods.
    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], _: &RowSet) {
        let join = costing.prepared.join(self.member);
        let pair = self.pair(costing, &join, inputs);
        charge_start(&pair, meter);
        self.method.charge(&pair, meter);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let join = builder.costing.prepared.join(self.member);
        let [left, mut right] = charged.take_inputs();
        let mut null_check = None;
        if join.null_keys != NullKeys::Ordinary {
            let [checking, _] = charged.steps();
            null_check = Some(null_check::build(builder, checking, &mut right, join.keys[0][Side::Right]));
        }
        let [step] = charged.steps();
        self.assign(builder, step, charged.choice, [left, right], null_check);
        Source::step(step)
    }
}
