//! What follows from `<` and `<=`: a bound on the difference of each two values.

use rustc_hash::FxHashMap;
use spoolcast_algebra::Value;
use spoolcast_rules::egg::Id;

/// Differences are counted in units so small that `<` can take one off, however many are chained.
const ONE: i128 = 10_i128.pow(18);
/// The digits of a constant's fraction that are kept, and of its whole part. Longer constants are just values.
const SCALE: u8 = 12;
const MOST_WHOLE: i128 = 10_i128.pow(17);

/// What a place is measured from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchor {
    Class(Id),
    Zero,
    FirstDay,
}

/// An anchor, and an offset from it.
pub type Place = (Anchor, i128);

/// Where a class lies, given its value if that is a constant.
pub fn place(class: Id, constant: Option<&Value>) -> Place {
    let origin = if let Some(Value::Date(_)) = constant { Anchor::FirstDay } else { Anchor::Zero };
    constant.and_then(offset).map_or((Anchor::Class(class), 0), |offset| (origin, offset))
}

/// A number, or a date by its days.
pub fn offset(value: &Value) -> Option<i128> {
    match value {
        Value::Date(_) => Some(value.position()? as i128 * ONE),
        _ => {
            let number = value.exact().filter(|number| number.scale <= SCALE && number.whole().abs() < MOST_WHOLE)?;
            Some(number.units * (ONE / 10_i128.pow(number.scale.into())))
        }
    }
}

/// The least that `<` adds.
pub fn gap(whole: bool) -> i128 {
    if whole { ONE } else { 1 }
}

/// The least that one place is known to lie above another, for each pair. It stays closed under transitivity.
#[derive(Clone, Default)]
pub struct Order {
    above: FxHashMap<Anchor, FxHashMap<Anchor, i128>>,
    pub is_impossible: bool,
    /// The steps that it has taken to keep it closed.
    pub work: usize,
}

impl Order {
    /// The least that `high - low` can be, if it is bounded.
    pub fn least_difference(&self, low: Place, high: Place) -> Option<i128> {
        let between = if low.0 == high.0 { 0 } else { *self.above.get(&low.0)?.get(&high.0)? };
        Some(between.saturating_add(high.1 - low.1))
    }

    /// Learns that `high - low >= gap`.
    pub fn add(&mut self, low: Place, high: Place, gap: i128) {
        if self.least_difference(low, high).is_some_and(|known| known >= gap) {
            return;
        }
        if self.least_difference(high, low).is_some_and(|back| back.saturating_add(gap) > 0) {
            self.is_impossible = true;
            return;
        }
        let step = gap + low.1 - high.1;
        let under = self.above.iter().filter_map(|(&from, row)| Some((from, *row.get(&low.0)?)));
        let under: Vec<_> = under.chain([(low.0, 0)]).collect();
        let over = self.above.get(&high.0).into_iter().flatten().map(|(&to, &distance)| (to, distance));
        let over: Vec<_> = over.chain([(high.0, 0)]).collect();
        for &(from, first) in &under {
            for &(to, last) in over.iter().filter(|&&(to, _)| to != from) {
                let distance = first.saturating_add(step).saturating_add(last);
                let known = self.above.entry(from).or_default().entry(to).or_insert(distance);
                *known = distance.max(*known);
            }
        }
        self.work += under.len() * over.len();
    }

    /// Whether the bounds leave two places one value.
    pub fn meet(&self, a: Place, b: Place) -> bool {
        [(a, b), (b, a)].iter().all(|&(low, high)| self.least_difference(low, high).is_some_and(|least| least >= 0))
    }
}
