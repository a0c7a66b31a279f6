//! The steps of joins.

use smallvec::smallvec;
use spoolcast_algebra::{Rel, ScalarId, Scalars};

use super::{Body, Builder, Stream, Writing};
use crate::access::{Base, Lookup};
use crate::costing::{JoinWay, Joined, Side, join_amps};
use crate::extract::{Key, Move, Offer};
use crate::physical::{Destination, Input, Join, Operator, Probe, Route, Rows, Split, SpoolId, TableRead};
use crate::prepare::NullKeys;
use crate::steps::{Access, Amps, JoinMethod, Order, SkewCause};

/// The steps that a join's rows come out of, and the lump that they inherit.
type Made = (Body, (f64, Option<SkewCause>));

/// A chosen join.
struct Chosen<'a> {
    at: u32,
    offer: Offer,
    way: JoinWay,
    joined: Joined<'a>,
    join: Join,
    keys: &'a [[ScalarId; 2]],
}

fn spool_of(stream: &Stream) -> Option<SpoolId> {
    if let Body::Stored(Input { rows: Rows::Spool(spool), .. }, _) = stream.body { Some(spool) } else { None }
}

impl<'a> Builder<'a> {
    pub(super) fn join(&mut self, at: u32, member: usize, way: JoinWay) -> Made {
        let (offer, prepared) = (self.choices.offers[at as usize], self.costing.prepared);
        let Rel::Join { kind, on, inputs } = self.costing.query.classes.members[member] else {
            return (Body::Open(smallvec![]), (0.0, None));
        };
        let joined = Joined { class: offer.class, kind, inputs, member: &prepared.members[member] };
        let dynamic_elimination = way.method == JoinMethod::Product && way.special;
        let join = Join {
            method: way.method,
            kind,
            on,
            probe: None,
            null_check: None,
            hash_partitions: None,
            contexts: [None; 2],
            dynamic_elimination,
        };
        let chosen = Chosen { at, offer, way, joined, join, keys: prepared.keys(joined.member) };
        let table = prepared.base(inputs[1 - usize::from(way.first)]);
        match way.method {
            JoinMethod::Nested if let Some(base) = table => {
                self.nested(chosen, base, &base.lookups[usize::from(way.lookup)])
            }
            JoinMethod::Hash if way.special => self.split(chosen),
            _ => self.whole(chosen),
        }
    }

    /// The rows of one input, sorted on its keys if the feed sorts them.
    fn input(&mut self, chosen: &Chosen, side: usize) -> (Stream, Side) {
        let feed = chosen.offer.inputs[side];
        let is_hashed = feed.key != Key::ANY && feed.movement != Move::Deduplicated;
        let keys =
            if is_hashed { self.choices.terms(feed.key) } else { chosen.keys.iter().map(|key| key[side]).collect() };
        self.feed_side(
            feed,
            (if chosen.way.method == JoinMethod::RowkeyMerge { Order::RowKey } else { Order::RowHash }, keys),
        )
    }

    /// A merge, hash or product join in one step.
    fn whole(&mut self, mut chosen: Chosen) -> Made {
        let [(left, left_side), (right, right_side)] = [0, 1].map(|side| self.input(&chosen, side));
        let (sides, way, joined) = ([&left_side, &right_side], &chosen.way, &chosen.joined);
        let written = [(&left, 0), (&right, 1)]
            .map(|(stream, side)| spool_of(stream).filter(|_| chosen.offer.inputs[side].movement != Move::Direct));
        if way.method == JoinMethod::Hash {
            chosen.join.hash_partitions = self.fan_out(joined, *way, sides, written);
        }
        if way.method == JoinMethod::SlidingWindowMerge {
            chosen.join.contexts = sides.map(|side| self.costing.contexts(side).map(|(contexts, _)| contexts as u64));
        }
        if joined.member.null_keys != NullKeys::No {
            chosen.join.null_check = self.null_check(&right, &right_side, chosen.keys[0][1]);
        }
        let inherited = if left.flow.lump >= right.flow.lump {
            (left.flow.lump, left.cause)
        } else {
            (right.flow.lump, right.cause)
        };
        let step = self.start(Operator::Join(chosen.join.clone()), join_amps(joined.kind, sides), Some(chosen.at));
        self.count(step, |costing, meter| {
            costing.dispatch(meter, join_amps(joined.kind, sides), joined.class);
            costing.join(meter, joined, *way, sides);
        });
        self.attach(step, left, false);
        self.attach(step, right, false);
        (Body::Open(smallvec![(step, 1.0)]), inherited)
    }

    /// Fans the spools of a hash join out into its partitions.
    fn fan_out(
        &mut self,
        joined: &Joined,
        way: JoinWay,
        sides: [&Side; 2],
        spools: [Option<SpoolId>; 2],
    ) -> Option<u32> {
        let partitions = Some(self.costing.partitions(joined, way, sides).ceil() as u32);
        spools.into_iter().flatten().for_each(|spool| self.plan.spools[spool.0 as usize].hash_partitions = partitions);
        partitions
    }

    fn null_check(&mut self, subquery: &Stream, side: &Side, key: ScalarId) -> Option<SpoolId> {
        let Body::Stored(input, _) = &subquery.body else { return None };
        let step = self.start(Operator::NullCheck { key }, Amps::All, None);
        let size = self.count(step, |costing, meter| costing.null_check(meter, side));
        let spool =
            self.add_spool(subquery.flow.class, Writing { route: Route::Local, size, lump: (0.0, None), sort: None });
        self.plan.steps[step].inputs.push(input.clone());
        self.plan.steps[step].destination = Destination::Spool(spool);
        Some(spool)
    }

    /// A partial redistribution: each input goes to two spools, and two joins feed the result.
    fn split(&mut self, chosen: Chosen) -> Made {
        let Chosen { at, offer, way, joined, .. } = chosen;
        let skewed = 1 - usize::from(way.first);
        // Under other statistics the value may no longer be frequent.
        let Some(sizes) = self.costing.split_sizes(&joined, skewed, chosen.keys[0]) else { return self.whole(chosen) };
        let mut spools = [[SpoolId(0); 2]; 2];
        for (part, side) in [skewed, 1 - skewed].into_iter().enumerate() {
            let rows = self.stream(offer.inputs[side].offer, None);
            let (from, key) = (self.costing.size_of(&rows.flow), chosen.keys[0][side]);
            let steps = self.open(rows);
            self.share(&steps, |costing, meter| costing.write_split(meter, &from, &sizes, part));
            let mut spool = |route, size| {
                self.add_spool(joined.inputs[side], Writing { route, size, lump: (0.0, None), sort: None })
            };
            spools[0][side] = spool(Route::Hashed(Scalars::from_slice(&[key])), sizes.hashed[part]);
            spools[1][side] = spool(if part == 0 { Route::Local } else { Route::Duplicated }, sizes.skewed[part]);
            self.plan.spools[spools[0][side].0 as usize].split =
                Some(Split { key, value: sizes.value.clone(), spool: spools[1][side] });
            steps.iter().for_each(|&(step, _)| self.plan.steps[step].destination = Destination::Spool(spools[0][side]));
        }
        let all_rows = sizes.hashed[0].total() + sizes.skewed[0].total();
        let steps = [sizes.hashed, sizes.skewed].into_iter().zip(spools).map(|(sizes, spools)| {
            let step = self.start(Operator::Retrieve, Amps::All, Some(at));
            let sides = self.count(step, |costing, meter| costing.join_part(meter, &joined, way, sizes));
            let hash_partitions = self.fan_out(&joined, way, [&sides[0], &sides[1]], spools.map(Some));
            self.plan.steps[step].operator = Operator::Join(Join { hash_partitions, ..chosen.join.clone() });
            self.plan.steps[step]
                .inputs
                .extend(spools.map(|spool| Input { rows: Rows::Spool(spool), stages: Vec::new() }));
            (step, sizes[0].total() / all_rows)
        });
        (Body::Open(steps.collect()), (0.0, None))
    }

    /// A nested join, with the table as its right input. A local one ends in a ROWID join.
    fn nested(&mut self, mut chosen: Chosen, base: &Base, index: &Lookup) -> Made {
        let (Chosen { at, way, joined, .. }, driver) = (&chosen, usize::from(chosen.way.first));
        let (at, way, joined) = (*at, *way, *joined);
        let ((rows, side), (mut table, _)) = (self.input(&chosen, driver), self.input(&chosen, 1 - driver));
        let scan = &self.costing.prepared.paths[base.paths.start];
        let access = match (index.number, index.unique) {
            (None, _) => Access::PrimaryIndex,
            (Some(_), true) => Access::UniqueIndex,
            (Some(_), false) => Access::SecondaryIndex,
        };
        if let Body::Stored(input, _) = &mut table.body {
            input.rows = Rows::Table(TableRead { access, index: index.number, ..scan.read });
        }
        chosen.join.probe = Some(match index.unique {
            _ if way.special => Probe::Remote,
            true => Probe::Hashed(
                index
                    .terms
                    .iter()
                    .map(|&term| self.costing.prepared.estimates.canonical(joined.inputs[1 - driver], term))
                    .collect(),
            ),
            false => Probe::Local,
        });
        let step = self.start(Operator::Join(chosen.join), chosen.offer.amps, Some(at));
        self.attach(step, rows, false);
        self.attach(step, table, false);
        if way.special {
            self.count(step, |costing, meter| costing.remote_nested(meter, &side, base, index));
            return (Body::Open(smallvec![(step, 1.0)]), (0.0, None));
        }
        let size = self.costing.row_ids(&joined, driver, base, index);
        self.count(step, |costing, meter| costing.probe_index(meter, &side.size, base, index, &size));
        let route = if index.unique { Route::Owner { source: base.source, row: None } } else { Route::Local };
        let spool = self.add_spool(
            joined.class,
            Writing { route, size, lump: (0.0, None), sort: Some((Order::RowId, Scalars::new())) },
        );
        self.plan.steps[step].destination = Destination::Spool(spool);
        let fetch = self.start(Operator::RowIdJoin, Amps::All, None);
        self.count(fetch, |costing, meter| costing.fetch_rows(meter, base, &size));
        let inputs = [Rows::Spool(spool), Rows::Table(TableRead { access: Access::RowId, ..scan.read })];
        self.plan.steps[fetch].inputs.extend(inputs.map(|rows| Input { rows, stages: Vec::new() }));
        let (lump, cause) = self.costing.placement(scan);
        (Body::Open(smallvec![(fetch, 1.0)]), (lump, Some(cause)))
    }
}
