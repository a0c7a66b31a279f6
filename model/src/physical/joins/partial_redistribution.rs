//! Partial redistribution and partial duplication, for a join key with a frequent value that the statistics name.
//!
//! Each input is split in two as it is written. Rows with other values are redistributed as usual. Those with the
//! frequent value stay where they are in the skewed input, and are duplicated in the other. Two hash joins then feed
//! one result.

use smallvec::smallvec;
use spoolcast_algebra::{Id, JoinKind, ScalarId, Scalars, Value};
use spoolcast_catalog::{Feature, Statistic};

use super::hash::HashJoin;
use super::step::JoinStep;
use crate::cost::{Meter, StepShare, Volume};
use crate::physical::algorithm::{Algorithm, BoxedCopy, Role};
use crate::physical::builder::{Builder, Built, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::enforcers::{WriteSpool, charge_writing, sent};
use crate::physical::hash_key::HashKey;
use crate::physical::memo::{Memo, Required};
use crate::physical::placement::Placement;
use crate::physical::plan::{Destination, Rows, Split};
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::policy::FixedChoices;
use crate::prepare::{LogicalJoin, MemberId, NullKeys, Prepared, Side};
use crate::steps::{Amps, Geography, JoinMethod};

/// A value is split off if it has this many AMPs' share of the rows (assumed).
const LEAST_SPLIT_SKEW: f64 = 2.0;
/// It must also have this many times the rows of the mean value, or the key merely has few values (assumed).
const LEAST_FREQUENCY: f64 = 2.0;

/// The join of two [`SplitSpools`], left first.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PartialJoin {
    member: MemberId,
    skewed: Side,
    /// For each input, its rows without the frequent value.
    ordinary: [Volume; 2],
    /// For each input, its rows with it.
    frequent: [Volume; 2],
}

/// Writes the two spools of one input, whose rows have been sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SplitSpools {
    pub join: PartialJoin,
    pub side: Side,
}

/// It needs an inner join, or a left join whose preserved input is the skewed one, on one key.
pub(super) fn propose<'a>(memo: &mut impl Memo<'a>, member: MemberId, join: &LogicalJoin) {
    let costing = memo.costing();
    let settings = &costing.system.joins;
    let &[key] = join.keys else { return };
    let is_allowed =
        settings.partial_redistribution && settings.hash && costing.system.release.has(Feature::PartialRedistribution);
    if !is_allowed || !costing.prepared.names_frequent_values || join.null_keys != NullKeys::Ordinary {
        return;
    }
    let sides: &[Side] = match join.kind {
        JoinKind::Inner => &Side::BOTH,
        JoinKind::Left => &[Side::Left],
        JoinKind::Full | JoinKind::Single | JoinKind::Semi | JoinKind::Anti => &[],
    };
    let keys = key.map(HashKey::one);
    for &skewed in sides {
        // This is known from the other methods, and rules out most joins quickly.
        let redistributed = memo.winners(join.inputs[skewed], Required::Redistributed(keys[skewed]));
        if !redistributed.iter().any(|spool| spool.rows.placement.hot_share() * costing.amps >= LEAST_SPLIT_SKEW) {
            continue;
        }
        let needs_survivors = memo.fixed_choices().contains(FixedChoices::SPLIT_SURVIVING_VALUE);
        if needs_survivors && !shows_surviving_values(costing, join.inputs[skewed], key[skewed]) {
            continue;
        }
        let Some(partial) = PartialJoin::new(costing, member, skewed) else { continue };
        let split = |side, sent| Candidate::new(costing, SplitSpools { join: partial, side }, &[sent]);

        // Rows that lie by this very key would stay on their hot AMP.
        let candidates = memo.winners(join.inputs[skewed], Required::Nothing).iter();
        let lying_otherwise = candidates.filter(|input| input.rows.placement.key() != Some(keys[skewed]));
        for &own in memo.best_of(lying_otherwise.map(|input| sent(costing, input))) {
            for &other in memo.winners(join.inputs[skewed.other()], Required::Sent) {
                memo.propose(partial, &skewed.pair(split(skewed, own), split(skewed.other(), other)));
            }
        }
    }
}

/// Whether statistics show which values of `key` a class has left: it is a table, and each column that its conditions
/// test is the key's or shares a statistic with it.
fn shows_surviving_values(costing: &Costing, class: Id, key: ScalarId) -> bool {
    let Some(table) = costing.prepared.table(class) else { return false };
    let symbols = costing.query.symbols;
    let positions =
        |scalar: ScalarId| symbols[scalar].columns.iter().filter_map(|column| Some(symbols.position(column)?.1));
    let is_with_key = |tested: usize| {
        let has_both =
            |statistic: &Statistic| positions(key).chain([tested]).all(|it| statistic.positions.contains(&it));
        positions(key).any(|own| own == tested) || costing.query.statistics(table.source).collected.iter().any(has_both)
    };
    // The NOT NULL that a join adds for each of its keys is no reason to doubt the statistics.
    let mut conditions = table.conditions.iter().filter(|&&term| symbols.tested_for_not_null(term).is_none());
    conditions.all(|&term| positions(term).all(is_with_key))
}

impl PartialJoin {
    /// `None` unless the statistics name a value that skews the input `skewed`.
    pub fn new(costing: &Costing, member: MemberId, skewed: Side) -> Option<PartialJoin> {
        let Costing { prepared, query, .. } = *costing;
        let join = prepared.join(member);
        let values_of = |side: Side| prepared.estimates.values(query, join.inputs[side], join.keys[0][side]);
        let own_values = values_of(skewed);
        if own_values.mode * costing.amps < LEAST_SPLIT_SKEW || own_values.mode * own_values.present <= LEAST_FREQUENCY
        {
            return None;
        }
        let value = query.mode_value(&own_values)?;
        let other_values = values_of(skewed.other());
        let known_share = if query.mode_value(&other_values) == Some(value) { other_values.mode } else { 0.0 };
        let matching_share = known_share.max(1.0 / other_values.domain());

        let own = prepared.class(join.inputs[skewed]);
        let other = prepared.class(join.inputs[skewed.other()]);
        let by_chance = |values: f64| costing.if_notable(costing.share_by_chance(values));
        let own_hot_share = by_chance(own_values.present).max(costing.if_notable(own_values.nulls));
        let ordinary = skewed.pair(
            costing.spread((own.rows * (1.0 - own_values.mode)).max(1.0), own.width, own_hot_share),
            costing.spread(other.rows, other.width, by_chance(other_values.present)),
        );
        let frequent = skewed.pair(
            costing.spread(own.rows * own_values.mode, own.width, 0.0),
            costing.copies((other.rows * matching_share).max(1.0), other.width),
        );
        Some(PartialJoin { member, skewed, ordinary, frequent })
    }

    fn frequent_value(&self, costing: &Costing) -> Value {
        let join = costing.prepared.join(self.member);
        let values =
            costing.prepared.estimates.values(costing.query, join.inputs[self.skewed], join.keys[0][self.skewed]);
        costing.query.mode_value(&values).expect("the statistics name the value").clone()
    }

    /// Each of its two joins.
    fn hash_join(&self) -> JoinStep {
        JoinStep { member: self.member, method: &HashJoin, first: self.skewed.other() }
    }

    /// The rows with the frequent value, given those without it.
    fn frequent_rows(&self, side: Side, ordinary: &RowSet) -> RowSet {
        let placement = if side == self.skewed { Placement::ANYWHERE } else { Placement::DUPLICATED };
        RowSet { placement, volume: self.frequent[side], ..*ordinary }
    }

    /// Under other statistics or on another system, the value may no longer be frequent.
    fn estimated_again(&self, costing: &Costing) -> Option<PartialJoin> {
        PartialJoin::new(costing, self.member, self.skewed)
    }
}

impl Algorithm for PartialJoin {
    fn role(&self) -> Role {
        Role::Join(JoinMethod::Hash)
    }

    fn refinement(&self) -> Option<&'static str> {
        Some("with partial redistribution")
    }

    fn output(&self, costing: &Costing, _: &[&RowSet]) -> RowSet {
        costing.row_set(costing.prepared.class_of(self.member), Storage::Piped, Placement::ANYWHERE)
    }

    fn charge(&self, costing: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet) {
        let frequent = Side::BOTH.map(|side| self.frequent_rows(side, inputs[side as usize]));
        self.hash_join().charge(costing, meter, inputs, output);
        self.hash_join().charge(costing, meter, &frequent.each_ref(), output);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let ordinary: [Built; 2] = charged.take_inputs();
        let frequent = Side::BOTH.map(|side| {
            let Built { choice, rows, source } = &ordinary[side];
            let split = builder.plan[source.spool()].split.as_ref().expect("the input was split");
            Built {
                choice: *choice,
                rows: self.frequent_rows(side, rows),
                source: Source::stored(Rows::Spool(split.spool)),
            }
        });
        let [ordinary_step, frequent_step] = charged.steps();
        self.hash_join().assign(builder, ordinary_step, charged.choice, ordinary, None);
        self.hash_join().assign(builder, frequent_step, charged.choice, frequent, None);

        let ordinary_rows = self.ordinary[self.skewed].total();
        let frequent_rows = self.frequent[self.skewed].total();
        let all_rows = ordinary_rows + frequent_rows;
        Source::Steps(smallvec![
            StepShare::even(ordinary_step, ordinary_rows / all_rows),
            StepShare::even(frequent_step, frequent_rows / all_rows)
        ])
    }

    fn carried_over(&self, _: &Prepared, new: &Costing) -> Option<Box<dyn Algorithm>> {
        Some(match self.estimated_again(new) {
            Some(partial) => partial.boxed_copy(),
            None => self.hash_join().boxed_copy(),
        })
    }
}

impl SplitSpools {
    fn key(&self, costing: &Costing) -> ScalarId {
        costing.prepared.join(self.join.member).keys[0][self.side]
    }

    /// That of the rows with the frequent value.
    fn frequent_route(&self) -> Route {
        if self.side == self.join.skewed { Route::Local } else { Route::Duplicated }
    }
}

impl Algorithm for SplitSpools {
    fn role(&self) -> Role {
        Role::Enforcer
    }

    /// The spool of ordinary rows.
    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        RowSet {
            storage: Storage::NewSpool(Geography::Redistributed),
            placement: Placement::new(Some(HashKey::one(self.key(costing))), Amps::All, 0.0),
            order: None,
            volume: self.join.ordinary[self.side],
            ..*inputs[0]
        }
    }

    fn charge(&self, _: &Costing, meter: &mut Meter, _: &[&RowSet], output: &RowSet) {
        charge_writing(meter, Geography::Redistributed, &output.volume);
        charge_writing(meter, self.frequent_route().geography(), &self.join.frequent[self.side]);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        let class = input.rows.class;
        let key = self.key(builder.costing);
        let value = self.join.frequent_value(builder.costing);
        let ordinary = builder.add_spool(class, Route::Hashed(Scalars::from_slice(&[key])), &charged.output.volume);
        let frequent = builder.add_spool(class, self.frequent_route(), &self.join.frequent[self.side]);
        builder.spool(ordinary).split = Some(Split { key, value, spool: frequent });
        builder.direct(&input.source, Destination::Spool(ordinary));
        Source::stored(Rows::Spool(ordinary))
    }

    fn carried_over(&self, _: &Prepared, new: &Costing) -> Option<Box<dyn Algorithm>> {
        Some(match self.join.estimated_again(new) {
            Some(join) => SplitSpools { join, ..*self }.boxed_copy(),
            None => WriteSpool(Route::Hashed(HashKey::one(self.key(new)))).boxed_copy(),
        })
    }
}
