//! The product join: every row of the second input is compared with a buffer of rows of the first. It suits any
//! condition.

use spoolcast_algebra::JoinKind;

use super::method::{InputOrder, JoinAlgorithm, Pair};
use crate::cost::{Amp, Meter, Operation};
use crate::prepare::Side;
use crate::steps::JoinMethod;

#[derive(Debug)]
pub(crate) struct ProductJoin;

impl JoinAlgorithm for ProductJoin {
    fn method(&self) -> JoinMethod {
        JoinMethod::Product
    }

    fn input_order(&self) -> InputOrder {
        InputOrder::Any
    }

    fn applies(&self, pair: &Pair) -> bool {
        pair.first.is_spool()
    }

    fn charge(&self, pair: &Pair, meter: &mut Meter) {
        pair.read_second_table(meter);
        charge_comparisons(pair, meter, Narrowing { pairs: 1.0, second_input: 1.0 });
    }
}

/// The shares of a product that are left once partitions have been eliminated.
pub(super) struct Narrowing {
    /// Of all pairs of rows.
    pub pairs: f64,
    /// Of the second input, in each pass over it.
    pub second_input: f64,
}

/// All the work after the first pass over the second input has been read.
#[inline]
pub(super) fn charge_comparisons(pair: &Pair, meter: &mut Meter, narrowing: Narrowing) {
    let amps = pair.amp_count();
    let (first, second) = (&pair.first.volume, &pair.second.volume);
    let compared = share_compared(pair) * narrowing.pairs;
    meter.charge(amps, |amp| Operation::ProductJoin { comparisons: first.rows(amp) * second.rows(amp) * compared });

    // The condition is evaluated for every pair of rows, and its translations with it.
    if pair.join.translations != [0, 0] {
        let translations: f64 = pair.join.translations.into_iter().map(f64::from).sum();
        meter.charge(amps, |amp| Operation::Translate {
            values: second.rows(amp) * (first.rows(amp) * compared - 1.0).max(0.0) * translations,
        });
    }

    let buffers = |amp| first.on(amp).bytes / pair.costing.system.memory.product_buffer_bytes;
    if buffers(Amp::Fullest) > 1.0 {
        meter.charge(amps, |amp| Operation::Reread {
            stored: pair.stored(pair.second).on(amp),
            times: narrowing.second_input * (buffers(amp) - 1.0).max(0.0),
        });
    }
}

/// In an inclusion or exclusion join a left row stops at its first match, halfway through the others on average.
fn share_compared(pair: &Pair) -> f64 {
    let returned = || (pair.result_rows() / pair.costing.prepared.rows(pair.join.inputs[Side::Left])).min(1.0);
    match pair.join.kind {
        JoinKind::Semi => 1.0 - returned() / 2.0,
        JoinKind::Anti => (1.0 + returned()) / 2.0,
        JoinKind::Inner | JoinKind::Left | JoinKind::Single | JoinKind::Full => 1.0,
    }
}
