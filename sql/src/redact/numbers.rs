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

/// Numbers are held in billionths.
const SCALE: u8 = 9;
const ONE: i128 = 10_i128.pow(SCALE as u32);
/// Where no column gives a number its meaning, one up to this is taken for an ordinal, a rank, a count or a flag.
const LARGEST_PLAIN: i128 = 9_999 * ONE;
const LARGEST: i128 = 10_i128.pow(27) * ONE;

/// What a value is a value of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Key {
    /// Every column, alias and parameter of this name.
    Named(Name),
    /// The subject of a table's partitioning level.
    Level(Name, usize),
    Year,
    Nothing,
}

#[derive(Clone, Debug, Default)]
struct Domain {
    types: Vec<DataType>,
    is_year: bool,
    /// Whether partitions divide it, so that the distances between all its values count.
    is_divided: bool,
    /// Each number, and whether it is a bound.
    numbers: BTreeMap<i128, bool>,
    replacements: FxHashMap<i128, i128>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Numbers {
    places: FxHashMap<Key, usize>,
    /// A forest, each of whose roots has the domain of its tree.
    parents: Vec<usize>,
    domains: Vec<Domain>,
}

/// A number's text in billionths. One beyond any account or amount is the largest.
pub(super) fn parse(text: &str) -> Option<i128> {
    let exact = Decimal::parse(text).and_then(|it| it.rescale(SCALE)).map(|it| it.units);
    let rough = || text.parse::<f64>().ok().filter(|it| it.is_finite()).map(|it| (it * ONE as f64) as i128);
    exact.or_else(rough).map(|units| units.clamp(-LARGEST, LARGEST))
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

    fn place(&mut self, key: &Key) -> usize {
        let at = *self.places.entry(key.clone()).or_insert_with(|| {
            self.parents.push(self.domains.len());
            let is_year = *key == Key::Year;
            let is_divided = matches!(key, Key::Level(..));
            self.domains.push(Domain { is_year, is_divided, ..Domain::default() });
            self.domains.len() - 1
        });
        self.parents[at] = self.root(at);
        self.parents[at]
    }

    fn domain(&self, key: &Key) -> Option<&Domain> {
        self.places.get(key).map(|&at| &self.domains[self.root(at)])
    }

    pub fn declare(&mut self, key: &Key, ty: DataType) {
        let at = self.place(key);
        if !self.domains[at].types.contains(&ty) {
            self.domains[at].types.push(ty);
        }
    }

    /// Makes two domains one. All are joined before any number is learned.
    pub fn join(&mut self, a: &Key, b: &Key) {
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

    pub fn learn(&mut self, key: &Key, number: i128, is_bound: bool) {
        let at = self.place(key);
        *self.domains[at].numbers.entry(number).or_default() |= is_bound;
    }

    pub fn holds_dates(&self, key: &Key) -> bool {
        self.domain(key).is_some_and(Domain::holds_dates)
    }

    /// Whether a text that meets the domain is read as a number.
    pub fn holds_numbers(&self, key: &Key) -> bool {
        self.domain(key)
            .is_some_and(|it| it.is_year || (!it.types.is_empty() && it.types.iter().all(|ty| ty.is_numeric())))
    }

    /// Draws the replacements, once every number has been learned. Dates move by `years`.
    pub fn settle(&mut self, years: i128, random: &mut Pcg64) {
        for domain in self.domains.iter_mut().filter(|domain| !domain.numbers.is_empty()) {
            // A number that the domain's type cannot hold is no value of it, and would show through a shift.
            let (fitting, others): (BTreeMap<_, _>, _) =
                domain.numbers.iter().partition(|&(&it, _)| domain.can_hold(it));
            let others = Domain { numbers: others, ..Domain::default() };
            domain.numbers = fitting;
            let numbers = domain.numbers.keys().copied();
            domain.replacements = if domain.is_year {
                numbers.map(|it| (it, it % ONE + moved_year(it / ONE, years) * ONE)).collect()
            } else if domain.holds_dates() {
                numbers.map(|it| (it, moved_date(it / ONE, years) * ONE)).collect()
            } else {
                domain.draw(random)
            };
            domain.replacements.extend(others.draw(random));
        }
    }

    /// What stands for a number; 0 for one that was never learned.
    pub fn replace(&self, key: &Key, number: i128) -> i128 {
        self.domain(key).and_then(|domain| domain.replacements.get(&number).copied()).unwrap_or(0)
    }
}

/// Teradata's integer for a date counts years from 1900 in ten thousands.
fn moved_date(date: i128, years: i128) -> i128 {
    let year = 1_900 + date.div_euclid(10_000);
    if date == 0 { 0 } else { date + (moved_year(year, years) - year) * 10_000 }
}

/// A number without any digit beyond as many as [`LARGEST_PLAIN`] has.
fn first_digits(number: i128) -> i128 {
    let unit = 10_i128.pow(number.unsigned_abs().checked_ilog10().unwrap_or(0).saturating_sub(3));
    number - number % unit
}

/// The largest number of a type, and the step between its numbers.
fn extent(ty: DataType) -> Option<(i128, i128)> {
    Some(match ty {
        DataType::ByteInt => (i128::from(i8::MAX) * ONE, ONE),
        DataType::SmallInt => (i128::from(i16::MAX) * ONE, ONE),
        DataType::Integer => (i128::from(i32::MAX) * ONE, ONE),
        DataType::BigInt => (i128::from(i64::MAX) * ONE, ONE),
        DataType::Decimal { precision, scale } => {
            let step = ONE / 10_i128.pow(scale.min(SCALE).into());
            (10_i128.pow((precision - scale).min(27).into()) * ONE - step, step)
        }
        DataType::Float | DataType::Number => (LARGEST, ONE / 100),
        _ => return None,
    })
}

impl Domain {
    fn holds_dates(&self) -> bool {
        self.types.iter().any(|&ty| crate::language::types::is_datetime(ty))
    }

    /// The largest number and the step that all of its types have.
    fn declared(&self) -> Option<(i128, i128)> {
        self.types.iter().filter_map(|&ty| extent(ty)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    fn can_hold(&self, number: i128) -> bool {
        /// The integer of 9999-12-31, or that date without its dashes.
        const LAST_DATE: i128 = 99_991_231 * ONE;
        let limit = match self.declared() {
            _ if self.is_year => LARGEST_PLAIN,
            _ if self.holds_dates() => LAST_DATE,
            // A small number beyond the type tells nothing, and may well be a bound of the column.
            Some((limit, _)) => (limit + ONE).max(LARGEST_PLAIN),
            None => LARGEST,
        };
        number.abs() <= limit
    }

    fn draw(&self, random: &mut Pcg64) -> FxHashMap<i128, i128> {
        if self.numbers.is_empty() {
            return FxHashMap::default();
        }
        let declared = self.declared();
        let (limit, step) = declared.unwrap_or((LARGEST, ONE));
        let (least, most) = self.numbers.keys().fold((i128::MAX, i128::MIN), |(a, b), &it| (a.min(it), b.max(it)));
        let size = least.abs().max(most.abs()).max(10 * ONE);
        let above = (limit - most).clamp(0, size);
        let below = (limit + least).clamp(0, size);
        let (sign, room) = if above >= size / 8 || above >= below { (1, above / step) } else { (-1, below / step) };
        let shift =
            if declared.is_some() { sign * random.random_range(room.min(room / 4 + 1)..=room) * step } else { 0 };

        let is_fixed = |number: i128, is_bound: bool| match declared {
            Some(_) => is_bound || self.is_divided || number % step != 0 || number.abs() > limit,
            None => number.abs() <= LARGEST_PLAIN,
        };
        let mut all: BTreeMap<i128, bool> =
            self.numbers.iter().map(|(&it, &bound)| (it, is_fixed(it, bound))).collect();
        if declared.is_none() {
            // Fences keep each number as long as it was and of its type, as arithmetic on it needs.
            let nines = (4..27).map(|digits| (10_i128.pow(digits) - 1) * ONE);
            for fence in nines.chain([i128::from(i32::MAX) * ONE]).flat_map(|fence| [fence, -fence]) {
                all.entry(fence).or_insert(true);
            }
        }
        let mut replacements = FxHashMap::default();
        let mut free = Vec::new();
        let floor = if least >= 0 { (least + shift).min(0) } else { (least + shift - size).max(-limit) };
        let mut low = floor.min(least + shift) - step;
        let ceiling = (most + shift + size).min(limit) + step;
        for (number, fixed) in all.into_iter().map(|(it, fixed)| (Some(it), fixed)).chain([(None, true)]) {
            if !fixed {
                free.extend(number);
                continue;
            }
            let high = number.map_or(ceiling, |it| it + shift);
            let first = low.div_euclid(step) + 1;
            let last = ((high - 1).div_euclid(step) + 1 - free.len() as i128).max(first);
            let drawn = free.iter().map(|_| random.random_range(first..=last)).sorted().collect_vec();
            replacements.extend(free.drain(..).zip(drawn).zip(0..).map(|((old, new), nth)| (old, (new + nth) * step)));
            replacements.extend(number.map(|it| (it, if declared.is_some() { high } else { first_digits(high) })));
            low = high;
        }
        replacements
    }
}
