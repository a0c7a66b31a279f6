//! Writing piped rows to a new spool.

use spoolcast_algebra::Id;

use super::retrieve::piped;
use super::send::{charge_sending, sent};
use super::sort::charge_sort;
use crate::cost::{Meter, Operation, Volume};
use crate::physical::algorithm::{Algorithm, Role};
use crate::physical::builder::{Builder, Charged, Source};
use crate::physical::candidate::Candidate;
use crate::physical::costing::Costing;
use crate::physical::hash_key::HashKey;
use crate::physical::placement::Placement;
use crate::physical::plan::{Destination, Rows};
use crate::physical::reading::read_spool;
use crate::physical::route::Route;
use crate::physical::row_set::{RowSet, Storage};
use crate::steps::{Amps, Geography, SkewCause};

/// Unless the route is local, the rows must have been sent.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WriteSpool(pub Route<HashKey>);

/// The rows in a new spool on the AMPs where they are.
pub(crate) fn local_spool<'a>(costing: &'a Costing, input: &'a Candidate<'a>) -> &'a Candidate<'a> {
    Candidate::new(costing, WriteSpool(Route::Local), &[piped(costing, input)])
}

/// The rows in a new spool by any route.
pub(crate) fn spooled<'a>(costing: &'a Costing, input: &'a Candidate<'a>, route: Route<HashKey>) -> &'a Candidate<'a> {
    match route {
        Route::Local => local_spool(costing, input),
        _ => Candidate::new(costing, WriteSpool(route), &[sent(costing, input)]),
    }
}

/// Takes rows in and writes them.
#[inline]
pub(crate) fn charge_writing(meter: &mut Meter, geography: Geography, spool: &Volume) {
    match geography {
        Geography::Local => {}
        Geography::Redistributed => meter.charge(spool.amps, |amp| Operation::Receive(spool.on(amp))),
        Geography::Duplicated => meter.charge(spool.amps, |amp| Operation::ReceiveCopies(spool.on(amp))),
    }
    meter.charge(spool.amps, |amp| Operation::WriteSpool(spool.on(amp)));
}

impl Costing<'_> {
    /// What it takes to have piped rows hashed on another key, sorted, and read by a further step.
    pub fn cost_of_rearranging(&self, rows: &Volume) -> f64 {
        self.price(|meter| {
            charge_sending(meter, rows);
            charge_writing(meter, Geography::Redistributed, rows);
            charge_sort(meter, rows, rows);
            self.start_step_on_all_amps(meter);
            read_spool(meter, rows);
        })
    }

    /// No spool of all the rows of a class costs less to write and read, wherever they lie.
    pub fn least_cost_of_spooling(&self, class: Id) -> f64 {
        // By other formulas, the parts of a spool might cost less than the whole.
        if self.rates.has_own_formulas() {
            return 0.0;
        }
        // Totals are least with all rows on one AMP, and elapsed time with an even part on each.
        let size = self.prepared.class(class);
        let spool = Volume { mean: size.rows, fullest: size.rows / self.amps, width: size.width, amps: 1.0 };
        self.price(|meter| {
            charge_writing(meter, Geography::Local, &spool);
            read_spool(meter, &spool);
        })
    }
}

impl Algorithm for WriteSpool {
    fn role(&self) -> Role {
        Role::Enforcer
    }

    #[inline]
    fn output(&self, costing: &Costing, inputs: &[&RowSet]) -> RowSet {
        let input = inputs[0];
        let storage = Storage::NewSpool(self.0.geography());
        match self.0 {
            Route::Local => RowSet { storage, ..*input },
            Route::Hashed(key) => {
                let hot_share = costing.redistribution_skew(input.class, key).hot_share;
                let amps = if costing.reaches_few_amps(input) { Amps::Group } else { Amps::All };
                costing.row_set(input.class, storage, Placement::new(Some(key), amps, hot_share))
            }
            Route::Listed { lists, .. } => {
                let rows = input.volume.total() * costing.combinations(&costing.keys.terms(lists));
                let volume = costing.spread(rows, input.volume.width, 0.0);
                RowSet { volume, ..costing.row_set(input.class, storage, Placement::ANYWHERE) }
            }
            Route::Duplicated if input.is_deduplicated => {
                let volume = costing.copies(input.volume.total(), input.volume.width);
                RowSet { storage, placement: Placement::DUPLICATED, order: None, volume, ..*input }
            }
            Route::Duplicated => costing.row_set(input.class, storage, Placement::DUPLICATED),
            Route::Scattered => costing.row_set(input.class, storage, Placement::ANYWHERE),
            Route::Owner { .. } => costing.row_set(input.class, storage, Placement::WITH_TARGET),
        }
    }

    #[inline]
    fn charge(&self, _: &Costing, meter: &mut Meter, inputs: &[&RowSet], output: &RowSet) {
        if let Route::Listed { .. } = self.0 {
            // Each row has been sent once already.
            let sent = &inputs[0].volume;
            meter.charge(sent.amps, |amp| {
                Operation::Send(sent.on(amp).times(output.volume.total() / sent.total() - 1.0))
            });
        }
        charge_writing(meter, self.0.geography(), &output.volume);
    }

    fn build(&self, builder: &mut Builder, mut charged: Charged) -> Source {
        let [input] = charged.take_inputs();
        let costing = builder.costing;
        let rows = &charged.output;
        let spool = builder.add_spool(rows.class, self.0.map_key(|key| costing.keys.terms(key)), &rows.volume);
        if builder.is_skewed(spool, rows) {
            builder.spool(spool).skew_cause = Some(match self.0 {
                Route::Hashed(key) => costing.redistribution_skew(rows.class, key).cause,
                _ => SkewCause::Inherited,
            });
        }
        builder.spool(spool).is_on_few_amps = self.0 != Route::Local && rows.placement.amps() == Amps::Group;
        builder.direct(&input.source, Destination::Spool(spool));
        Source::stored(Rows::Spool(spool))
    }
}
