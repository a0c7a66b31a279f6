//! The operations of join steps. Reading a spool is charged where it is supplied; reading a table is charged here.

use spoolcast_algebra::{Id, JoinKind, ScalarId, Value};

use super::{Costing, Travel, WORK_ONE};
use crate::access::{Base, Lookup};
use crate::formulas::{Amount, Operation, hash_partitions, larger, smaller};
use crate::meter::{Amp, Meter, Size};
use crate::prepare::{Member, SPOOL_OVERHEAD};
use crate::steps::{Amps, JoinMethod};

/// A partial redistribution is considered for a value with this many AMPs' share of the rows (assumed).
pub(crate) const LEAST_SPLIT_SKEW: f64 = 2.0;

/// The bytes of a ROWID in a spool.
const ROW_ID_BYTES: f64 = 10.0;

/// One join operator.
#[derive(Clone, Copy)]
pub(crate) struct Joined<'a> {
    pub class: Id,
    pub kind: JoinKind,
    pub inputs: [Id; 2],
    pub member: &'a Member,
}

/// How a join is done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct JoinWay {
    pub method: JoinMethod,
    /// The input that is built into a hash table, buffered, or read in full to find rows of the other.
    pub first: u8,
    /// For a nested join, the place of its index among the table's [`Base::lookups`].
    pub lookup: u8,
    /// For a nested join, that it is a remote one. For a product join, that it eliminates partitions dynamically.
    /// For a hash join, that the other input than `first` has a skewed value split off.
    pub special: bool,
}

impl JoinWay {
    #[inline(always)]
    pub fn new(method: JoinMethod, first: usize) -> JoinWay {
        JoinWay { method, first: first as u8, lookup: 0, special: false }
    }
}

/// An input of a join.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Side {
    /// The rows that take part, after the input's conditions.
    pub size: Size,
    /// The path, if it is a table read in place.
    pub table: Option<u32>,
    pub amps: Amps,
}

/// The spools of a partial redistribution: the skewed input's first.
#[derive(Clone, Copy)]
pub(crate) struct SplitSizes<'a> {
    pub value: &'a Value,
    pub hashed: [Size; 2],
    /// Those of the skewed input stay where they are, and those of the other are duplicated.
    pub skewed: [Size; 2],
}

/// Whether a join returns the rows of one input that have no match.
#[inline]
pub(crate) fn preserves(kind: JoinKind, side: usize) -> bool {
    kind == JoinKind::Full || (side == 0 && !matches!(kind, JoinKind::Inner | JoinKind::Semi))
}

/// The AMPs of a join that is not nested. Two inputs that each lie on one AMP need not lie on the same. Then no rows
/// match, and only a full join returns rows from both AMPs.
#[inline(always)]
pub(crate) fn join_amps(kind: JoinKind, sides: [&Side; 2]) -> Amps {
    let are_both_on_one = sides[0].amps == Amps::One && sides[1].amps == Amps::One;
    if are_both_on_one && kind != JoinKind::Full { Amps::One } else { Amps::All }
}

impl<'a> Costing<'a> {
    /// A merge, hash or product join, once its step has started.
    #[inline(always)]
    pub fn join(&self, meter: &mut impl Meter, join: &Joined, way: JoinWay, sides: [&Side; 2]) {
        let (first, second) = if way.first == 0 { (sides[0], sides[1]) } else { (sides[1], sides[0]) };
        let count = if join_amps(join.kind, sides) == Amps::One { 1.0 } else { self.amps };
        if let Some(path) = first.table {
            self.read_table(meter, path);
        }
        if join.member.translations != [0; 2] {
            (0..2).for_each(|side| self.translate(meter, &sides[side].size, join.member.translations[side]));
        }
        match way.method {
            JoinMethod::Hash | JoinMethod::DynamicHash => {
                if let Some(path) = second.table {
                    self.read_table(meter, path);
                }
                let is_dynamic = way.method == JoinMethod::DynamicHash && self.fits_dynamic_hash(&first.size);
                if way.method == JoinMethod::DynamicHash && !is_dynamic {
                    self.fall_back(meter, &second.size);
                }
                let partitions = if is_dynamic { 1.0 } else { self.partitions(join, way, sides) };
                meter.charge(count, |amp| Operation::HashJoin {
                    build: first.size.on(amp),
                    probe: second.size.on(amp),
                    partitions,
                });
            }
            JoinMethod::Product => self.product(meter, join, way, first, second, count),
            _ => self.merge(meter, join, way, first, second, count),
        }
    }

    /// Whether a dynamic hash join can hold a duplicated spool.
    #[inline(always)]
    pub fn fits_dynamic_hash(&self, copies: &Size) -> bool {
        copies.on(Amp::Mean).bytes <= self.system.memory.dynamic_hash_bytes
    }

    /// A dynamic hash join that was chosen for fewer rows than it gets spools its table, as a classic one does.
    #[cold]
    fn fall_back(&self, meter: &mut impl Meter, table: &Size) {
        self.dispatch_to_all(meter);
        self.arrive(meter, Travel::Stay, table);
        self.read_spool(meter, table);
    }

    /// The partitions of a classic hash join, sized on the hash table's input, or on the outer one of an inclusion or
    /// exclusion join (assumed, from a published plan).
    #[inline(always)]
    pub fn partitions(&self, join: &Joined, way: JoinWay, sides: [&Side; 2]) -> f64 {
        let sizing = if join.kind.returns_right() && way.first == 1 { sides[1] } else { sides[0] };
        hash_partitions(sizing.size.on(Amp::Mean).bytes, &self.system.memory)
    }

    /// What reading an input once more reads.
    #[inline(always)]
    fn stored(&self, side: &Side, amp: Amp) -> Amount {
        side.table.map_or(&side.size, |path| &self.stored[path as usize]).on(amp)
    }

    #[inline(always)]
    fn product(&self, meter: &mut impl Meter, join: &Joined, way: JoinWay, first: &Side, second: &Side, count: f64) {
        let mut compared = 1.0;
        if !join.kind.returns_right() {
            // A left row stops at its first match, halfway through the others on average.
            let kept = smaller(self.prepared.rows(join.class) / self.prepared.rows(join.inputs[0]), 1.0);
            compared = if join.kind == JoinKind::Semi { 1.0 - kept / 2.0 } else { (1.0 + kept) / 2.0 };
        }
        let mut read = 1.0;
        match second.table {
            Some(path) if way.special => {
                // Each partition that some left row names is read, and compared with those rows only.
                let partitions = self.path(path).partitions;
                let reached = smaller(first.size.rows(Amp::Mean), partitions);
                (read, compared) = (reached / partitions, compared / partitions);
                meter.charge(count, |amp| {
                    let stored = self.stored(second, amp);
                    Operation::ReadTable { found: stored.times(read), places: reached, stored_bytes: stored.bytes }
                });
            }
            Some(path) => self.read_table(meter, path),
            None => {}
        }
        meter.charge(count, |amp| Operation::ProductJoin {
            comparisons: first.size.rows(amp) * second.size.rows(amp) * compared,
        });
        let translations = f64::from(join.member.translations[0]) + f64::from(join.member.translations[1]);
        if translations > 0.0 {
            // The condition is evaluated for every pair of rows, and its translations with it.
            meter.charge(count, |amp| Operation::Translate {
                values: second.size.rows(amp) * larger(first.size.rows(amp) * compared - 1.0, 0.0) * translations,
            });
        }
        let buffers = |amp| first.size.on(amp).bytes / self.system.memory.product_buffer_bytes;
        if buffers(Amp::Fullest) > 1.0 {
            meter.charge(count, |amp| Operation::Reread {
                stored: self.stored(second, amp),
                times: read * larger(buffers(amp) - 1.0, 0.0),
            });
        }
    }

    #[inline(always)]
    fn merge(&self, meter: &mut impl Meter, join: &Joined, way: JoinWay, first: &Side, second: &Side, count: f64) {
        let sliding = way.method == JoinMethod::SlidingWindowMerge;
        let skips =
            second.table.filter(|&path| self.path(path).is_scan() && !preserves(join.kind, 1 - usize::from(way.first)));
        // A RowHash match scan reads only the blocks and rows that the other input's row hashes lead to.
        let found = |amp| match skips {
            Some(path) => {
                smaller(first.size.rows(amp) * self.path(path).rows_per_value / self.stored(second, amp).rows, 1.0)
            }
            None => 1.0,
        };
        match (skips, second.table) {
            (Some(path), _) => meter.charge(count, |amp| {
                let (stored, partitions) =
                    (self.stored(second, amp), if sliding { self.path(path).partitions } else { 1.0 });
                Operation::ReadTable {
                    found: stored.times(found(amp)),
                    places: first.size.rows(amp) * partitions,
                    stored_bytes: stored.bytes,
                }
            }),
            (None, Some(path)) => self.read_table(meter, path),
            (None, None) => {}
        }
        meter.charge(count, |amp| Operation::MergeJoin {
            rows: [first.size.rows(amp), second.size.rows(amp) * found(amp)],
            in_place: second.table.is_some(),
        });
        if sliding {
            // Each input is read once for each window of the other's partitions.
            for (side, other) in [(first, second), (second, first)] {
                let again = self.contexts(other).map_or(0.0, |(_, windows)| windows - 1.0);
                if again > 0.0 {
                    meter.charge(count, |amp| Operation::Reread { stored: self.stored(side, amp), times: again });
                    meter.charge(count, |amp| Operation::MergeJoin {
                        rows: [side.size.rows(amp) * again, 0.0],
                        in_place: true,
                    });
                }
            }
        }
    }

    /// The partitions that a sliding window holds open, and the windows that it takes.
    pub fn contexts(&self, side: &Side) -> Option<(f64, f64)> {
        let path = Some(self.path(side.table?)).filter(|path| path.is_partitioned())?;
        let contexts = smaller(path.partitions.ceil(), f64::from(self.system.memory.contexts));
        Some((contexts, (path.partitions / contexts).ceil()))
    }

    /// A remote nested join: one row finds its matches by a primary or unique index.
    pub fn remote_nested(&self, meter: &mut impl Meter, first: &Side, table: &Base, index: &Lookup) -> Amps {
        let scan = &self.prepared.paths[table.paths.start];
        let amps = if index.number.is_some() { Amps::Two } else { first.amps };
        self.dispatch(meter, amps, table.scan);
        if let Some(path) = first.table {
            self.read_table(meter, path);
            // The row goes to the AMP of its matches.
            meter.charge(1.0, |_| Operation::Receive(first.size.on(Amp::Mean)));
        }
        let (probes, rows) = if index.number.is_some() { (2.0, 1.0) } else { (scan.partitions, scan.rows_per_value) };
        meter.charge(1.0, |_| Operation::Probe { probes, found: Amount::new(rows, scan.width) });
        amps
    }

    /// The rows that a local nested join's index finds, before the table's other conditions, as a spool of ROWIDs.
    pub fn row_ids(&self, join: &Joined, first: usize, table: &Base, index: &Lookup) -> Size {
        let [left, right] = [first, 1 - first].map(|side| self.prepared.shape(join.inputs[side]));
        let rows = self.query.table_rows(table.source);
        let joined = self.prepared.rows(join.class) * rows / right.rows;
        let found = index.rows_per_value.map_or(joined, |each| left.rows * each);
        self.spread(larger(found, 1.0), left.width + ROW_ID_BYTES, 0.0)
    }

    /// The first step of a local nested join: from the index to a sorted spool of ROWIDs.
    pub fn probe_index(&self, meter: &mut impl Meter, first: &Size, table: &Base, index: &Lookup, row_ids: &Size) {
        self.dispatch_to_all(meter);
        let stored_bytes = self.query.table_rows(table.source) * index.width / self.amps;
        meter.charge(self.amps, |amp| {
            let found = Amount::new(first.rows(amp) + row_ids.rows(amp), index.width);
            Operation::ReadTable { found, places: first.rows(amp), stored_bytes }
        });
        meter.charge(self.amps, |amp| Operation::Fetch { rows: first.rows(amp) });
        self.write(meter, row_ids, if index.unique { Travel::Sent } else { Travel::Stay }, row_ids);
        self.sort(meter, row_ids);
    }

    /// The second step: from the ROWIDs to the table's rows.
    pub fn fetch_rows(&self, meter: &mut impl Meter, table: &Base, row_ids: &Size) {
        self.dispatch_to_all(meter);
        self.read_spool(meter, row_ids);
        meter.charge(self.amps, |amp| Operation::Fetch { rows: row_ids.rows(amp) });
        let stored = &self.stored[table.paths.start];
        meter.charge(self.amps, |amp| {
            let places = row_ids.rows(amp);
            Operation::ReadTable {
                found: Amount::new(places, stored.width),
                places,
                stored_bytes: stored.on(amp).bytes,
            }
        });
    }

    /// The step that looks for NULLs in the subquery of a NOT IN.
    pub fn null_check(&self, meter: &mut impl Meter, subquery: &Side) -> Size {
        let summary = Size { per_amp: [1.0; 2], width: SPOOL_OVERHEAD + 8.0, amps: 1.0 };
        self.dispatch_to_all(meter);
        match subquery.table {
            Some(path) => self.read_table(meter, path),
            None => self.read_spool(meter, &subquery.size),
        }
        meter.charge(self.amps, |amp| Operation::Aggregate { rows: subquery.size.rows(amp), groups: summary.on(amp) });
        meter.hold(WORK_ONE);
        self.arrive(meter, Travel::Sent, &summary);
        summary
    }

    /// How a join on one key splits, if the statistics name a value that skews its input `skewed`.
    pub fn split_sizes(&self, join: &Joined, skewed: usize, keys: [ScalarId; 2]) -> Option<SplitSizes<'a>> {
        let sides = [skewed, 1 - skewed];
        let [hot, other] = sides.map(|side| self.prepared.estimates.values(self.query, join.inputs[side], keys[side]));
        let is_frequent = hot.mode * self.amps >= LEAST_SPLIT_SKEW && hot.mode * hot.present > 2.0;
        let value = is_frequent.then(|| self.query.mode_value(&hot))??;
        let theirs = if self.query.mode_value(&other) == Some(value) { other.mode } else { 0.0 };
        let [ours, rest] = sides.map(|side| self.prepared.shape(join.inputs[side]));
        let lump = |values: f64| self.notable(self.per_amp + self.scatter / values.sqrt());
        Some(SplitSizes {
            value,
            hashed: [
                self.spread(
                    larger(ours.rows * (1.0 - hot.mode), 1.0),
                    ours.width,
                    lump(hot.present).max(self.notable(hot.nulls)),
                ),
                self.spread(rest.rows, rest.width, lump(other.present)),
            ],
            skewed: [
                self.spread(ours.rows * hot.mode, ours.width, 0.0),
                self.copies(larger(rest.rows * larger(theirs, 1.0 / other.domain()), 1.0), rest.width),
            ],
        })
    }

    /// Writes the two spools of one input of a partial redistribution: 0 is the skewed one.
    pub fn write_split(&self, meter: &mut impl Meter, from: &Size, sizes: &SplitSizes, side: usize) {
        self.write(meter, from, Travel::Sent, &sizes.hashed[side]);
        self.arrive(meter, [Travel::Stay, Travel::Copied][side], &sizes.skewed[side]);
    }

    /// One of its two joins, on spools given with the skewed input's first.
    pub fn join_part(&self, meter: &mut impl Meter, join: &Joined, way: JoinWay, spools: [Size; 2]) -> [Side; 2] {
        self.dispatch_to_all(meter);
        spools.iter().for_each(|spool| self.read_spool(meter, spool));
        let mut sides = spools.map(|size| Side { size, table: None, amps: Amps::All });
        if way.first == 0 {
            sides.reverse();
        }
        self.join(meter, join, way, [&sides[0], &sides[1]]);
        sides
    }
}
