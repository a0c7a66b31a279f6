//! How many rows each AMP has.

use super::operation::Amount;

/// The AMP for which a formula is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Amp {
    /// Its work times the number of AMPs gives CPU time and I/O.
    Mean,
    /// Its work gives the elapsed time, since a step ends when its slowest AMP does.
    Fullest,
}

/// Rows of one width, spread over AMPs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Volume {
    /// The rows on the mean AMP.
    pub mean: f64,
    /// The rows on the fullest AMP.
    pub fullest: f64,
    /// The bytes of a row.
    pub width: f64,
    /// The AMPs that hold them.
    pub amps: f64,
}

impl Volume {
    /// So many rows on each of `amps` AMPs.
    pub fn even(rows: f64, width: f64, amps: f64) -> Volume {
        Volume { mean: rows, fullest: rows, width, amps }
    }

    pub fn rows(&self, amp: Amp) -> f64 {
        match amp {
            Amp::Mean => self.mean,
            Amp::Fullest => self.fullest,
        }
    }

    pub fn on(&self, amp: Amp) -> Amount {
        Amount::new(self.rows(amp), self.width)
    }

    /// A multiple, or a part, of these rows.
    pub fn times(&self, factor: f64) -> Volume {
        Volume { mean: self.mean * factor, fullest: self.fullest * factor, ..*self }
    }

    /// The rows on all AMPs together.
    pub fn total(&self) -> f64 {
        self.mean * self.amps
    }
}
