//! The distinct values of several columns, from those of sets that cover them (manual, pp. 149-153).

use smallvec::SmallVec;

/// Every choice among the sets is tried, so only this many are looked at.
const MOST_SETS: usize = 8;

/// Some of the columns in question, as one bit for each, and their distinct combinations.
#[derive(Clone, Copy)]
struct CountedSet {
    columns: u64,
    values: f64,
}

/// What is known of the distinct values of some columns.
#[derive(Default)]
pub(super) struct Covers {
    /// Of each column alone, if it has a count.
    singles: SmallVec<[Option<f64>; 8]>,
    sets: SmallVec<[CountedSet; 4]>,
}

impl Covers {
    pub fn new(singles: impl Iterator<Item = Option<f64>>) -> Covers {
        Covers { singles: singles.collect(), sets: SmallVec::new() }
    }

    /// Records that the columns which `has` accepts, by their place, have at most so many combinations.
    pub fn add_set(&mut self, values: f64, has: impl Fn(usize) -> bool) {
        let places = 0..self.singles.len().min(u64::BITS as usize);
        let columns = places.filter(|&place| has(place)).fold(0, |bits, place| bits | 1 << place);
        if columns != 0 && self.sets.len() < MOST_SETS {
            self.sets.push(CountedSet { columns, values });
        }
    }

    /// BestVals, for joins: of the choices of disjoint sets that cover the most columns, the least product. Columns
    /// without a count are left out.
    pub fn best_values(&self) -> f64 {
        let disjoint = self.choices().filter(|choice| !choice.overlaps);
        let best = disjoint.min_by(|a, b| a.uncovered.cmp(&b.uncovered).then(a.product.total_cmp(&b.product)));
        best.map_or(1.0, |choice| choice.product)
    }

    /// MaxVals, for groups and skew: the least product of sets that cover all columns, whether or not they overlap.
    pub fn max_values(&self) -> f64 {
        let complete = self.choices().filter(|choice| choice.uncovered == 0);
        complete.map(|choice| choice.product).fold(f64::INFINITY, f64::min)
    }

    /// Each choice among the sets, with the counts of single columns for what it leaves.
    fn choices(&self) -> impl Iterator<Item = Choice> {
        (0..1u32 << self.sets.len()).map(|chosen| {
            let mut choice = Choice { product: 1.0, uncovered: 0, overlaps: false };
            let mut covered = 0u64;
            for (_, set) in self.sets.iter().enumerate().filter(|(at, _)| chosen >> at & 1 == 1) {
                choice.overlaps |= covered & set.columns != 0;
                choice.product *= set.values;
                covered |= set.columns;
            }
            for (place, single) in (0..).zip(&self.singles) {
                let is_covered = covered.checked_shr(place).is_some_and(|bits| bits & 1 == 1);
                match single {
                    _ if is_covered => {}
                    Some(values) => choice.product *= values,
                    None => choice.uncovered += 1,
                }
            }
            choice
        })
    }
}

struct Choice {
    product: f64,
    /// How many columns have no count in it.
    uncovered: usize,
    overlaps: bool,
}
