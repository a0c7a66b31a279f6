//! The operations of each kind of step, and the sizes that they work on. Extraction and pricing both go through these.

mod joins;
mod operators;

use spoolcast_algebra::{Id, ScalarId};
use spoolcast_catalog::System;

use crate::access::Path;
use crate::estimate::{KeySpread, QueryContext};
use crate::formulas::{Amount, Operation, larger, smaller};
use crate::meter::{Meter, Size};
use crate::prepare::Prepared;
use crate::steps::{Access, Amps, SkewCause, Tasks};
pub(crate) use joins::{JoinWay, Joined, LEAST_SPLIT_SKEW, Side, join_amps, preserves};
pub(crate) use operators::Summing;

/// Less skew than this is taken as none.
const LEAST_SKEW: f64 = 1.25;

const WORK_NEW: Tasks = Tasks { work_new: 1, work_one: 0, work_two: 0 };
const WORK_ONE: Tasks = Tasks { work_new: 0, work_one: 1, work_two: 0 };
const WORK_TWO: Tasks = Tasks { work_new: 0, work_one: 0, work_two: 1 };

/// The state that a class's rows are in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Coming out of a step that has yet to write them.
    Piped,
    /// To be read from a spool that holds this class.
    Spool(Id),
    /// To be read from a table, by this one of [`Prepared::paths`].
    Table(u32),
    /// One row of constants, or none.
    Values,
}

/// The rows of a class in some state.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow {
    pub class: Id,
    pub form: Form,
    pub amps: Amps,
    /// The share of the rows that their hash key puts on the fullest AMP; 0 where it spreads them evenly.
    pub lump: f64,
}

/// How rows get from the step that makes them to their spool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Travel {
    Stay,
    Sent,
    Copied,
}

/// A prepared space on one system.
pub(crate) struct Costing<'a> {
    pub prepared: &'a Prepared,
    pub query: QueryContext<'a>,
    pub system: &'a System,
    pub amps: f64,
    per_amp: f64,
    /// `n` values hashed at random put about `n / amps + scatter * sqrt(n)` on the fullest AMP.
    scatter: f64,
    /// Whether skew from expressions and outer-join padding is seen.
    hidden: bool,
    /// For each path, the rows in the partitions that it reads.
    stored: Vec<Size>,
}

impl<'a> Costing<'a> {
    pub fn new(prepared: &'a Prepared, system: &'a System, hidden: bool) -> Self {
        let amps = f64::from(system.amps.max(1));
        let scatter = (2.0 * amps.ln() / amps).sqrt();
        let query = prepared.query();
        let mut costing =
            Costing { prepared, query, system, amps, per_amp: 1.0 / amps, scatter, hidden, stored: Vec::new() };
        let stored = |path: &Path| costing.spread(path.stored_rows, path.width, costing.placement(path).0);
        costing.stored = prepared.paths.iter().map(stored).collect();
        costing
    }

    /// The same with all skew in view, as plans are priced.
    pub fn seeing_all(self) -> Self {
        Costing { hidden: true, ..self }
    }

    #[inline]
    pub fn path(&self, path: u32) -> &'a Path {
        &self.prepared.paths[path as usize]
    }

    /// How unevenly a table's own rows lie.
    pub fn placement(&self, path: &Path) -> (f64, SkewCause) {
        match self.query.statistics(path.read.source).skew.filter(|_| path.read.join_index.is_none()) {
            Some(measured) => (self.notable(measured * self.per_amp), SkewCause::Inherited),
            None => (self.lump(path.placement), path.placement.cause),
        }
    }

    fn lump(&self, KeySpread { hot, values, .. }: KeySpread) -> f64 {
        self.notable(larger(hot + (1.0 - hot) * self.per_amp, self.per_amp + self.scatter / values.sqrt()))
    }

    fn notable(&self, share: f64) -> f64 {
        if share * self.amps < LEAST_SKEW { 0.0 } else { smaller(share, 1.0) }
    }

    /// How unevenly the rows of a class lie when hashed on `keys`.
    pub fn key_lump(&self, class: Id, keys: &[ScalarId]) -> (f64, SkewCause) {
        let clumping = self.prepared.estimates.key_spread(
            self.query,
            class,
            keys,
            if self.hidden { crate::estimate::HiddenSkew::Seen } else { crate::estimate::HiddenSkew::Ignored },
        );
        (self.lump(clumping), clumping.cause)
    }

    #[inline(always)]
    fn sized(&self, rows: f64, root: f64, width: f64, lump: f64) -> Size {
        let mean = rows * self.per_amp;
        let fullest = smaller(larger(larger(mean + self.scatter * root, rows * lump), 1.0), rows);
        Size { per_amp: [mean, fullest], width, amps: self.amps }
    }

    /// Rows hashed over all AMPs.
    #[inline]
    pub fn spread(&self, rows: f64, width: f64, lump: f64) -> Size {
        self.sized(rows, rows.sqrt(), width, lump)
    }

    /// Rows of which every AMP has a copy.
    #[inline]
    pub fn copies(&self, rows: f64, width: f64) -> Size {
        Size { per_amp: [rows; 2], width, amps: self.amps }
    }

    /// The rows of a class as a spool holds them.
    #[inline(always)]
    pub fn size(&self, class: Id, amps: Amps, lump: f64) -> Size {
        let shape = self.prepared.shape(class);
        match amps {
            Amps::One | Amps::Two => Size { per_amp: [shape.rows; 2], width: shape.width, amps: 1.0 },
            Amps::All => self.sized(shape.rows, shape.root, shape.width, lump),
            Amps::Group => {
                let (all, amps) = (self.sized(shape.rows, shape.root, shape.width, lump), self.group_size(class));
                Size { per_amp: [shape.rows / amps, larger(all.per_amp[1], shape.rows / amps)], amps, ..all }
            }
        }
    }

    #[inline(always)]
    pub fn size_of(&self, flow: &Flow) -> Size {
        self.size(flow.class, flow.amps, flow.lump)
    }

    /// The AMPs of a group that holds the rows of a class.
    fn group_size(&self, class: Id) -> f64 {
        smaller(self.prepared.rows(class), self.amps)
    }

    /// Starts a step on the AMPs that hold the rows of a class.
    #[inline(always)]
    pub fn dispatch(&self, meter: &mut impl Meter, amps: Amps, class: Id) {
        let count = match amps {
            Amps::One => 1.0,
            Amps::Two => 2.0,
            Amps::Group => self.group_size(class),
            Amps::All => self.amps,
        };
        meter.charge(count, |_| Operation::Dispatch { alone: amps == Amps::One });
        meter.hold(WORK_NEW);
    }

    /// Starts a step on all AMPs.
    #[inline(always)]
    pub fn dispatch_to_all(&self, meter: &mut impl Meter) {
        self.dispatch(meter, Amps::All, self.prepared.space().root);
    }

    /// Reads rows that are not piped.
    #[inline(always)]
    pub fn read(&self, meter: &mut impl Meter, flow: &Flow) {
        match flow.form {
            Form::Piped | Form::Values => {}
            Form::Spool(stored) => self.read_spool(meter, &self.size(stored, flow.amps, flow.lump)),
            Form::Table(path) => self.read_table(meter, path),
        }
    }

    #[inline(always)]
    pub fn read_spool(&self, meter: &mut impl Meter, size: &Size) {
        meter.charge(size.amps, |amp| Operation::ReadSpool(size.on(amp)));
    }

    /// Makes rows piped: a RETRIEVE step, unless they already are.
    #[inline(always)]
    pub fn retrieve(&self, meter: &mut impl Meter, flow: &Flow) {
        if flow.form != Form::Piped {
            self.dispatch(meter, flow.amps, flow.class);
            self.read(meter, flow);
        }
    }

    #[inline]
    fn read_table(&self, meter: &mut impl Meter, number: u32) {
        let (path, stored) = (self.path(number), &self.stored[number as usize]);
        if path.is_scan() {
            return meter.charge(self.amps, |amp| {
                let found = stored.on(amp);
                Operation::ReadTable { found, places: f64::MAX, stored_bytes: found.bytes }
            });
        }
        self.read_index(meter, path, stored);
    }

    fn read_index(&self, meter: &mut impl Meter, path: &Path, stored: &Size) {
        let (amps, found) = match path.amps {
            Amps::All => (self.amps, self.spread(path.rows, path.width, 0.0)),
            _ => {
                let amps = smaller(path.values, self.amps);
                (amps, Size { per_amp: [path.rows / amps; 2], width: path.width, amps })
            }
        };
        let values = if path.amps == Amps::All { path.values } else { path.values / amps };
        match path.read.access {
            Access::PrimaryIndex => meter.charge(amps, |amp| {
                let partitions = smaller(path.partitions, larger(stored.rows(amp), 1.0));
                Operation::Probe { probes: values * partitions, found: found.on(amp) }
            }),
            Access::UniqueIndex => {
                meter.charge(amps, |amp| Operation::Probe { probes: 2.0 * values, found: found.on(amp) })
            }
            _ => {
                let index_rows = self.query.table_rows(path.read.source) * self.per_amp;
                meter.charge(amps, |amp| Operation::ReadTable {
                    found: Amount::new(found.rows(amp), path.index_width),
                    places: if values > 0.0 { values } else { f64::MAX },
                    stored_bytes: index_rows * path.index_width,
                });
                if !path.read.covering {
                    meter.charge(amps, |amp| Operation::Fetch { rows: found.rows(amp) });
                    meter.charge(amps, |amp| {
                        let found = found.on(amp);
                        Operation::ReadTable { found, places: found.rows, stored_bytes: stored.on(amp).bytes }
                    });
                }
            }
        }
    }

    /// Sends piped rows on their way.
    #[inline(always)]
    pub fn leave(&self, meter: &mut impl Meter, from: &Size) {
        meter.charge(from.amps, |amp| Operation::Send(from.on(amp)));
        meter.hold(WORK_ONE);
    }

    /// Takes rows in and writes their spool.
    #[inline(always)]
    pub fn arrive(&self, meter: &mut impl Meter, travel: Travel, to: &Size) {
        match travel {
            Travel::Stay => {}
            Travel::Sent => meter.charge(to.amps, |amp| Operation::Receive(to.on(amp))),
            Travel::Copied => meter.charge(to.amps, |amp| Operation::ReceiveCopies(to.on(amp))),
        }
        meter.charge(to.amps, |amp| Operation::WriteSpool(to.on(amp)));
    }

    /// Writes piped rows to a spool.
    #[inline(always)]
    pub fn write(&self, meter: &mut impl Meter, from: &Size, travel: Travel, to: &Size) {
        if travel != Travel::Stay {
            self.leave(meter, from);
        }
        self.arrive(meter, travel, to);
    }

    #[inline(always)]
    pub fn sort(&self, meter: &mut impl Meter, size: &Size) {
        self.sort_to(meter, size, size);
    }

    /// A sort that eliminates duplicates.
    #[inline(always)]
    pub fn sort_to(&self, meter: &mut impl Meter, size: &Size, kept: &Size) {
        meter.charge(size.amps, |amp| Operation::Sort { rows: size.rows(amp), kept: kept.on(amp) });
    }

    /// What is left of a spool once only so many distinct rows are.
    pub fn without_duplicates(&self, size: &Size, rows: f64) -> Size {
        let fullest = smaller(self.spread(rows, size.width, 0.0).per_amp[1], size.per_amp[1]);
        Size { per_amp: [rows / size.amps, larger(fullest, rows / size.amps)], ..*size }
    }

    /// Converts so many values of each row to another character set.
    #[inline(always)]
    pub fn translate(&self, meter: &mut impl Meter, size: &Size, values: u8) {
        if values > 0 {
            meter.charge(size.amps, |amp| Operation::Translate { values: size.rows(amp) * f64::from(values) });
        }
    }
}
