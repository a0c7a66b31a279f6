//! Work counted by kind.

use std::ops::Index;

use spoolcast_catalog::Work;

/// Takes note of work. Cost formulas write to one of these.
pub trait Tally {
    /// Counts `units` more of one kind of work.
    fn add(&mut self, work: Work, units: f64);
}

/// What one unit of each kind of work is worth, indexed by [`Work`].
pub(crate) type Weights = [f64; Work::COUNT];

/// How much there is of each kind of work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts([f64; Work::COUNT]);

impl Counts {
    /// Adds `factor` times the counts of `other`.
    pub fn add_scaled(&mut self, other: &Counts, factor: f64) {
        for (count, more) in self.0.iter_mut().zip(&other.0) {
            *count += factor * more;
        }
    }

    /// Multiplies every count.
    pub fn scale(&mut self, factor: f64) {
        for count in &mut self.0 {
            *count *= factor;
        }
    }

    /// The sum of each count times its weight.
    pub(crate) fn weighed(&self, weights: &Weights) -> f64 {
        self.0.iter().zip(weights).map(|(count, weight)| count * weight).sum()
    }

    /// Each kind with its count.
    pub fn iter(&self) -> impl Iterator<Item = (Work, f64)> + '_ {
        Work::ALL.iter().copied().zip(self.0.iter().copied())
    }
}

impl Tally for Counts {
    fn add(&mut self, work: Work, units: f64) {
        self.0[work as usize] += units;
    }
}

impl Index<Work> for Counts {
    type Output = f64;

    fn index(&self, work: Work) -> &f64 {
        &self.0[work as usize]
    }
}
