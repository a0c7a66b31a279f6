//! The habits of one attempt. Attempts differ in these, so that each kind of slip has some that suit it.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rand_pcg::Pcg64Mcg;

/// One attempt in so many has values that other engines may treat differently.
const UNUSUAL_ONE_IN: usize = 5;

/// The fractions are how often something is done.
pub struct Style {
    /// How many values a cell has to choose from, where no condition has a say. With few, rows repeat and match.
    pub variety: u64,
    pub nulls: f64,
    /// Of such a cell taking a value near one of the statements' literals.
    pub literals: f64,
    /// Of a comparison being met on its very boundary.
    pub boundaries: f64,
    /// Of a group getting one more row than it needs.
    pub members: f64,
    /// Of such a row, or one of a subquery, breaking one condition.
    pub near_misses: f64,
    /// Of a row being one that is there already.
    pub reuse: f64,
    /// How many rows of a result are built.
    pub results: usize,
    /// How many blind changes follow.
    pub changes: usize,
    /// Whether there are extreme values, and texts that differ only in case or trailing blanks.
    pub is_unusual: bool,
}

impl Style {
    pub fn draw(attempt: usize, random: &mut Pcg64Mcg) -> Self {
        fn pick<T: Copy + Default>(random: &mut Pcg64Mcg, options: &[T]) -> T {
            options.choose(random).copied().unwrap_or_default()
        }
        Self {
            variety: pick(random, &[1, 2, 3, 9, 50, 50]),
            nulls: pick(random, &[0.0, 0.0, 0.0, 0.2]),
            literals: pick(random, &[0.0, 0.0, 0.3]),
            boundaries: pick(random, &[0.2, 0.5, 0.9]),
            members: pick(random, &[0.0, 0.3, 0.6]),
            near_misses: pick(random, &[0.0, 0.0, 0.3]),
            reuse: pick(random, &[0.0, 0.0, 0.0, 0.4]),
            results: pick(random, &[1, 1, 1, 2, 2, 3]),
            changes: if random.random_bool(0.4) { random.random_range(1..=3) } else { 0 },
            is_unusual: attempt % UNUSUAL_ONE_IN == UNUSUAL_ONE_IN - 1,
        }
    }
}
