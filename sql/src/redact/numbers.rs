//! Numbers, replaced within each domain: the columns and aliases whose values meet.
//!
//! Estimates depend on the distances between bounds, so a domain's bounds all move by one secret amount. Of any other
//! value they need only its order, so it is drawn anew between its neighbours and cannot be worked out again.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::RngExt;
use rand_pcg::Pcg64;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{DataType, Decimal, Name};

use super::dates::moved_year;
use crate::language::types::is_datetime;

/// Numbers are held in billionths.
pub(super) const SCALE: u8 = 9;
const ONE: i128 = 10_i128.pow(SCALE as u32);
/// Where no column gives a number its meaning, one of so many digits is taken for a rank, a count or a flag.
const PLAIN_DIGITS: u32 = 4;
const LARGEST_PLAIN: i128 = (10_i128.pow(PLAIN_DIGITS) - 1) * ONE;
/// With the scale, and room for a shift, numbers of this many whole digits fit a decimal.
const MOST_DIGITS: u32 = 27;
const LARGEST: i128 = 10_i128.pow(MOST_DIGITS) * ONE;

/// What estimates need of a literal. Of one that is used both ways, they need the more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LiteralRole {
    /// Only its order among the other values.
    #[default]
    Point,
    /// Also its distance from them.
    Bound,
}

/// What a value is a value of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum DomainKey {
    /// Every column, alias and parameter of this name.
    Named(Name),
    /// The subject of a table's partitioning level.
    Level(Name, usize),
    /// An expression that has a statistic, as SQL.
    Expression(String),
    /// The year of any date.
    Year,
    /// A literal that meets no column.
    Nothing,
}

#[derive(Clone, Debug, Default)]
struct NumberDomain {
    types: Vec<DataType>,
    is_year: bool,
    /// Whether partitions divide it, so that the distances between all its values count.
    is_divided: bool,
    numbers: BTreeMap<i128, LiteralRole>,
    replacements: FxHashMap<i128, i128>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Numbers {
    /// The index of each key in `parents` and `domains`.
    places: FxHashMap<DomainKey, usize>,
    /// A forest, each of whose roots has the domain of its tree.
    parents: Vec<usize>,
    domains: Vec<NumberDomain>,
}

/// A number's text in billionths. One beyond any account or amount is the largest.
pub(super) fn parse(text: &str) -> Option<i128> {
    let units = match Decimal::parse(text).and_then(|decimal| decimal.rescale(SCALE)) {
        Some(exact) => exact.units,
        None => {
            let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
            (float * ONE as f64) as i128
        }
    };
    Some(units.clamp(-LARGEST, LARGEST))
}

pub(super) fn decimal(units: i128) -> Decimal {
    Decimal { units, scale: SCALE }.trimmed()
}

impl Numbers {
    fn root(&self, mut at: usize) -> usize {
        while self.parents[at] != at {
            at = self.parents[at];
        }
        at
    }

    /// The index of a key's domain, which is made if the key is new.
    fn place(&mut self, key: &DomainKey) -> usize {
        let at = *self.places.entry(key.clone()).or_insert_with(|| {
            self.parents.push(self.domains.len());
            let is_year = *key == DomainKey::Year;
            let is_divided = matches!(key, DomainKey::Level(..));
            self.domains.push(NumberDomain { is_year, is_divided, ..NumberDomain::default() });
            self.domains.len() - 1
        });
        self.parents[at] = self.root(at);
        self.parents[at]
    }

    fn domain(&self, key: &DomainKey) -> Option<&NumberDomain> {
        self.places.get(key).map(|&at| &self.domains[self.root(at)])
    }

    /// Records the type of a column or parameter.
    pub fn declare(&mut self, key: &DomainKey, ty: DataType) {
        let at = self.place(key);
        if !self.domains[at].types.contains(&ty) {
            self.domains[at].types.push(ty);
        }
    }

    /// Gives a type to the subject of a statistic if no definition has, as for the SUM of a join index. Its numbers are
    /// data, and without a type the small ones would pass for counts and flags, and stay.
    pub fn declare_by_values(&mut self, key: &DomainKey, numbers: &[i128]) {
        let at = self.place(key);
        let domain = &mut self.domains[at];
        if *key != DomainKey::Nothing && domain.declared().is_none() && !domain.is_year && !domain.holds_dates() {
            let are_whole = numbers.iter().all(|number| number % ONE == 0);
            domain.types.push(if are_whole { DataType::BigInt } else { DataType::Number });
        }
    }

    /// Makes two domains one. All are joined before any number is learned.
    pub fn join(&mut self, a: &DomainKey, b: &DomainKey) {
        let a = self.place(a);
        let b = self.place(b);
        let kept = a.min(b);
        let merged = a.max(b);
        if kept != merged {
            self.parents[merged] = kept;
            let merged = std::mem::take(&mut self.domains[merged]);
            let kept = &mut self.domains[kept];
            kept.types = kept.types.iter().copied().chain(merged.types).unique().collect();
            kept.is_year |= merged.is_year;
            kept.is_divided |= merged.is_divided;
        }
    }

    pub fn learn(&mut self, key: &DomainKey, number: i128, role: LiteralRole) {
        let at = self.place(key);
        let known = self.domains[at].numbers.entry(number).or_default();
        *known = role.max(*known);
    }

    pub fn holds_dates(&self, key: &DomainKey) -> bool {
        self.domain(key).is_some_and(NumberDomain::holds_dates)
    }

    /// Whether a text that meets the domain is read as a number.
    pub fn holds_numbers(&self, key: &DomainKey) -> bool {
        let Some(domain) = self.domain(key) else { return false };
        domain.is_year || (!domain.types.is_empty() && domain.types.iter().all(|ty| ty.is_numeric()))
    }

    /// Draws the replacements, once every number has been learned. Dates move by `years`.
    pub fn settle(&mut self, years: i128, random: &mut Pcg64) {
        for domain in self.domains.iter_mut().filter(|domain| !domain.numbers.is_empty()) {
            // A number that the domain's type cannot hold is no value of it, and would show through a shift.
            let (fitting, others): (BTreeMap<_, _>, _) =
                domain.numbers.iter().partition(|&(&number, _)| domain.can_hold(number));
            let others = NumberDomain { numbers: others, ..NumberDomain::default() };
            domain.numbers = fitting;
            let numbers = domain.numbers.keys().copied();
            domain.replacements = if domain.is_year {
                numbers.map(|year| (year, year % ONE + moved_year(year / ONE, years) * ONE)).collect()
            } else if domain.holds_dates() {
                numbers.map(|date| (date, moved_date(date / ONE, years) * ONE)).collect()
            } else {
                domain.draw(random)
            };
            domain.replacements.extend(others.draw(random));
        }
    }

    /// What stands for a number; 0 for one that was never learned.
    pub fn replace(&self, key: &DomainKey, number: i128) -> i128 {
        self.domain(key).and_then(|domain| domain.replacements.get(&number).copied()).unwrap_or(0)
    }
}

/// Teradata's integer for a date counts years from 1900 in ten thousands.
fn moved_date(date: i128, years: i128) -> i128 {
    const FIRST_YEAR: i128 = 1_900;
    const PER_YEAR: i128 = 10_000;
    // Zero stands for no date.
    if date == 0 {
        return 0;
    }
    let year = FIRST_YEAR + date.div_euclid(PER_YEAR);
    date + (moved_year(year, years) - year) * PER_YEAR
}

/// A number with zeros for all but its first [`PLAIN_DIGITS`] digits.
fn first_digits(number: i128) -> i128 {
    let digits = number.unsigned_abs().checked_ilog10().unwrap_or(0) + 1;
    let unit = 10_i128.pow(digits.saturating_sub(PLAIN_DIGITS));
    number - number % unit
}

/// The numbers that a type holds: the multiples of `step`, up to `limit` on either side of zero.
#[derive(Clone, Copy)]
struct NumberGrid {
    limit: i128,
    step: i128,
}

impl NumberGrid {
    fn of(ty: DataType) -> Option<Self> {
        let whole = |largest: i64| Self { limit: i128::from(largest) * ONE, step: ONE };
        Some(match ty {
            DataType::ByteInt => whole(i8::MAX.into()),
            DataType::SmallInt => whole(i16::MAX.into()),
            DataType::Integer => whole(i32::MAX.into()),
            DataType::BigInt => whole(i64::MAX),
            DataType::Decimal { precision, scale } => {
                let step = ONE / 10_i128.pow(scale.min(SCALE).into());
                let whole_digits = u32::from(precision - scale).min(MOST_DIGITS);
                Self { limit: 10_i128.pow(whole_digits) * ONE - step, step }
            }
            // They mostly hold amounts, which go by hundredths.
            DataType::Float | DataType::Number => Self { limit: LARGEST, step: ONE / 100 },
            _ => return None,
        })
    }

    /// So many distinct numbers in ascending order, above `low` and, as far as there is room, below `high`.
    fn draw_between(self, low: i128, high: i128, count: usize, random: &mut Pcg64) -> Vec<i128> {
        let first = low.div_euclid(self.step) + 1;
        // Each is moved up by its rank to make it distinct, so the draws leave room for that.
        let last = ((high - 1).div_euclid(self.step) + 1 - count as i128).max(first);
        let drawn = (0..count).map(|_| random.random_range(first..=last)).sorted();
        drawn.zip(0..).map(|(steps, rank)| (steps + rank) * self.step).collect()
    }

    /// By how much the numbers from `least` to `most` move: by up to `size`, and not out of the grid.
    fn draw_shift(self, least: i128, most: i128, size: i128, random: &mut Pcg64) -> i128 {
        let above = (self.limit - most).clamp(0, size);
        let below = (self.limit + least).clamp(0, size);
        // Upwards keeps positive numbers positive, so it is taken unless there is next to no room.
        let goes_up = above >= size / 8 || above >= below;
        let room = if goes_up { above } else { below } / self.step;
        // At least a quarter of the room, so that no number stays near to what it was.
        let distance = random.random_range(room.min(room / 4 + 1)..=room) * self.step;
        if goes_up { distance } else { -distance }
    }
}

/// Whether a number moves with the others, or is drawn anew between its neighbours.
#[derive(Clone, Copy, PartialEq)]
enum Treatment {
    Shifted,
    Drawn,
}

impl NumberDomain {
    fn holds_dates(&self) -> bool {
        self.types.iter().any(|&ty| is_datetime(ty))
    }

    /// The numbers that all of its types hold; `None` if it has no numeric type.
    fn declared(&self) -> Option<NumberGrid> {
        let grids = self.types.iter().filter_map(|&ty| NumberGrid::of(ty));
        grids.reduce(|a, b| NumberGrid { limit: a.limit.min(b.limit), step: a.step.max(b.step) })
    }

    fn can_hold(&self, number: i128) -> bool {
        /// The integer of 9999-12-31, or that date without its dashes.
        const LAST_DATE: i128 = 99_991_231 * ONE;
        let limit = match self.declared() {
            _ if self.is_year => LARGEST_PLAIN,
            _ if self.holds_dates() => LAST_DATE,
            // A small number beyond the type tells nothing, and may well be a bound of the column.
            Some(grid) => (grid.limit + ONE).max(LARGEST_PLAIN),
            None => LARGEST,
        };
        number.abs() <= limit
    }

    /// A replacement for each number, in the same order.
    fn draw(&self, random: &mut Pcg64) -> FxHashMap<i128, i128> {
        /// Even a domain of zeros and ones gets room to move.
        const LEAST_SIZE: i128 = 10 * ONE;
        let mut replacements = FxHashMap::default();
        let Some((&least, &most)) = self.numbers.keys().next().zip(self.numbers.keys().next_back()) else {
            return replacements;
        };
        let declared = self.declared();
        let grid = declared.unwrap_or(NumberGrid { limit: LARGEST, step: ONE });
        let size = least.abs().max(most.abs()).max(LEAST_SIZE);
        let shift = declared.map_or(0, |grid| grid.draw_shift(least, most, size, random));
        let floor = if least >= 0 { (least + shift).min(0) } else { (least + shift - size).max(-grid.limit) };
        let ceiling = (most + shift + size).min(grid.limit) + grid.step;

        // The numbers between two shifted ones are drawn between where those two go.
        let mut low = floor.min(least + shift) - grid.step;
        let mut between = Vec::new();
        for (number, treatment) in self.treatments(declared) {
            if treatment == Treatment::Drawn {
                between.push(number);
                continue;
            }
            let shifted = number + shift;
            let drawn = grid.draw_between(low, shifted, between.len(), random);
            replacements.extend(between.drain(..).zip(drawn));
            replacements.insert(number, if declared.is_some() { shifted } else { first_digits(shifted) });
            low = shifted;
        }
        let drawn = grid.draw_between(low, ceiling, between.len(), random);
        replacements.extend(between.into_iter().zip(drawn));
        replacements
    }

    fn treatments(&self, declared: Option<NumberGrid>) -> BTreeMap<i128, Treatment> {
        let mut treatments = BTreeMap::new();
        for (&number, &role) in &self.numbers {
            let is_shifted = match declared {
                Some(grid) => {
                    role == LiteralRole::Bound
                        || self.is_divided
                        || number % grid.step != 0
                        || number.abs() > grid.limit
                }
                None => number.abs() <= LARGEST_PLAIN,
            };
            treatments.insert(number, if is_shifted { Treatment::Shifted } else { Treatment::Drawn });
        }
        if declared.is_none() {
            // Fences keep each number as long as it was and of its type, as arithmetic on it needs.
            let nines = (PLAIN_DIGITS..MOST_DIGITS).map(|digits| (10_i128.pow(digits) - 1) * ONE);
            for fence in nines.chain([i128::from(i32::MAX) * ONE]).flat_map(|fence| [fence, -fence]) {
                treatments.entry(fence).or_insert(Treatment::Shifted);
            }
        }
        treatments
    }
}
