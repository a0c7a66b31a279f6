//! Partition elimination: which partitions can hold the rows that have some known values.

use std::cmp::Ordering;
use std::ops::Range;

use itertools::Itertools;
use spoolcast_algebra::{Cut, Ranges, Row, ScalarId, SourceId, Symbols, Value};

use crate::known::{KnownValues, narrowed, rises};
use crate::partitioning::{Known, Level, MOST_TWO_BYTE_PARTITIONS, Partitioning, Partitions, RangeSpec, Rest};

/// Which kinds of row that fit no range or condition there may be.
struct Strays {
    no_match: bool,
    unknown: bool,
}

impl Partitioning {
    /// Static elimination: the partitions of a level that can hold rows of `source` which pass `condition`.
    pub fn passing(&self, level: &Level, query: &Symbols, source: SourceId, condition: ScalarId) -> Partitions {
        self.passing_all(level, query, source, &query.conjuncts(condition))
    }

    /// The same for rows which pass all of `terms`.
    pub fn passing_all(&self, level: &Level, query: &Symbols, source: SourceId, terms: &[ScalarId]) -> Partitions {
        let known = KnownValues { own: &self.symbols, query, source, terms };
        let Level::Range { subject, ranges, rest } = level else {
            return self.surviving(level, &|scalar| known.of(scalar));
        };
        // Only RANGE_N is sure to eliminate by a prefix (manual, pp. 197-198).
        let with_prefix = terms.iter().filter_map(|&term| {
            let (text, around_prefix) = query.prefix_ranges(term)?;
            (self.counterpart(*subject, query, source) == Some(text)).then_some(around_prefix)
        });
        let mut values = known.of(*subject).into_iter().chain(with_prefix).reduce(narrowed);
        values.take_if(|values| has_star(ranges) && values.points().is_none());
        self.surviving_ranges(*subject, ranges, *rest, values)
    }

    /// Whether a level is a RANGE_N that a range of its column eliminates partitions of.
    pub fn serves_ranges(&self, level: &Level) -> bool {
        let Level::Range { subject, ranges, .. } = level else { return false };
        !has_star(ranges) && (self.symbols.column(*subject).is_some() || rises(&self.symbols, *subject))
    }

    /// The partitions of a level that can hold rows with the known values.
    pub fn surviving(&self, level: &Level, known: Known) -> Partitions {
        match level {
            Level::Range { subject, ranges, rest } => self.surviving_ranges(*subject, ranges, *rest, known(*subject)),
            Level::Case { conditions, rest } => self.surviving_cases(conditions, *rest, known),
            Level::Expression(scalar) => match self.numbers(*scalar, known) {
                Some(numbers) => {
                    Partitions(numbers.into_iter().sorted().dedup().map(|number| number..number + 1).collect())
                }
                None => Partitions(std::iter::once(0..MOST_TWO_BYTE_PARTITIONS).collect()),
            },
        }
    }

    fn surviving_ranges(
        &self,
        subject: ScalarId,
        specs: &[RangeSpec],
        rest: Rest,
        values: Option<Ranges>,
    ) -> Partitions {
        let ty = self.symbols[subject].ty;
        let collation = ty.collation(ty);
        let values = values.filter(|values| values.collation == collation);
        let mut partitions = Partitions::default();
        // The number of the first partition of the range at hand.
        let mut first = 0u64;
        let mut covered = Vec::new();
        for (at, spec) in specs.iter().enumerate() {
            let (low, high) = spec.bounds(specs.get(at + 1));
            let whole = Ranges::between(low, high, ty, collation);
            let reached = values.as_ref().map(|values| whole.intersection([values]));
            for span in &reached.as_ref().unwrap_or(&whole).spans {
                let start = first.saturating_add(spec.partition_after(&span.low));
                let last = first.saturating_add(spec.partition_before(&span.high));
                partitions.push(start..last.saturating_add(1));
            }
            if let Some(span) = whole.spans.first() {
                first = first.saturating_add(spec.partition_before(&span.high)).saturating_add(1);
            }
            if rest.no_match {
                covered.push(whole);
            }
        }
        let strays = Strays {
            no_match: rest.no_match && values.as_ref().is_none_or(|values| has_value_outside(values, &covered)),
            unknown: values.as_ref().is_none_or(Ranges::has_null),
        };
        // A count that has saturated must still leave numbers for the two partitions of the rest.
        partitions.push_rest(first.min(u64::MAX - 2), rest, strays);
        partitions
    }

    fn surviving_cases(&self, conditions: &[ScalarId], rest: Rest, known: Known) -> Partitions {
        // What remains possible of each tested scalar once the conditions so far have been FALSE, the latest last.
        let mut remaining: Vec<(ScalarId, Ranges)> = Vec::new();
        let mut partitions = Partitions::default();
        let mut strays = Strays { no_match: true, unknown: false };
        for (number, &condition) in (0..).zip(conditions) {
            let possible_values = |subject: ScalarId, passing: &Ranges| {
                let values = match remaining.iter().rfind(|(tested, _)| *tested == subject) {
                    Some((_, left)) => left.clone(),
                    None => known(subject)?,
                };
                (values.collation == passing.collation).then_some(values)
            };
            let can_pass = |test: ScalarId| {
                let Some((subject, passing)) = self.symbols.ranges(test) else { return true };
                possible_values(subject, passing).is_none_or(|values| !values.intersection([passing]).is_empty())
            };
            if can_pass(condition) && self.symbols.conjuncts(condition).into_iter().all(can_pass) {
                partitions.push(number..number + 1);
            }
            if let Some((subject, passing)) = self.symbols.ranges(condition)
                && let Some(values) = possible_values(subject, passing)
            {
                strays.unknown |= values.has_null();
                let left = values.intersection([&passing.complement()]);
                if left.is_empty() {
                    strays.no_match = false;
                    break;
                }
                remaining.push((subject, left));
            } else {
                strays.unknown = true;
            }
        }
        partitions.push_rest(conditions.len() as u64, rest, strays);
        partitions
    }

    /// The partitions that an expression of one column gives for its known values, if they are named singly.
    fn numbers(&self, scalar: ScalarId, known: Known) -> Option<Vec<u64>> {
        let column = self.symbols[scalar].columns.iter().exactly_one().ok()?;
        let values = known(self.symbols.read(column))?;
        let number = |value: &Value| {
            let result = self.symbols.eval(scalar, Row { column: &|_| value.clone(), today: None }).ok()?;
            u64::try_from(result.exact()?.whole() - 1).ok()
        };
        values.spans.iter().map(|span| number(values.point(span)?)).collect()
    }
}

/// With `*` at either end of a RANGE_N, only equalities eliminate (manual, p. 198).
fn has_star(ranges: &[RangeSpec]) -> bool {
    ranges.first().is_some_and(|first| first.start.is_none()) || ranges.last().is_some_and(|last| last.end.is_none())
}

fn has_value_outside(values: &Ranges, covered: &[Ranges]) -> bool {
    let Some(first) = covered.first() else { return true };
    let outside = first.union(covered).complement();
    !values.intersection([&outside]).spans.is_empty()
}

impl Partitions {
    /// Adds a run that starts no earlier than the last.
    fn push(&mut self, run: Range<u64>) {
        match self.0.last_mut() {
            Some(last) if run.start <= last.end => last.end = last.end.max(run.end),
            _ => self.0.push(run),
        }
    }

    /// Adds the partitions that stray rows go to, whose numbers start at `first`.
    fn push_rest(&mut self, first: u64, rest: Rest, strays: Strays) {
        if rest.no_match && strays.no_match {
            self.push(first..first + 1);
        }
        if rest.unknown && strays.unknown {
            let number = rest.unknown_partition(first);
            self.push(number..number + 1);
        }
    }
}

impl RangeSpec {
    /// Where the range starts and ends, given the one after it.
    fn bounds(&self, next: Option<&Self>) -> (Cut, Cut) {
        let low = self.start.clone().map_or(Cut::Bottom, Cut::Below);
        let high = match (&self.end, next.and_then(|next| next.start.as_ref())) {
            (Some(end), _) => Cut::Above(end.clone()),
            (None, Some(next_start)) => Cut::Below(next_start.clone()),
            (None, None) => Cut::Top,
        };
        (low, high)
    }

    /// Which of this range's partitions, from 0, holds the first value of a span that starts at `low`.
    fn partition_after(&self, low: &Cut) -> u64 {
        self.steps_to(low).map_or(0, |steps| steps as u64)
    }

    /// Which holds the last value of a span that ends at `high`.
    fn partition_before(&self, high: &Cut) -> u64 {
        let Some(steps) = self.steps_to(high) else { return 0 };
        let ends_where_a_partition_starts = matches!(high, Cut::Below(_)) && steps.fract() == 0.0;
        if ends_where_a_partition_starts { (steps as u64).saturating_sub(1) } else { steps as u64 }
    }

    fn steps_to(&self, cut: &Cut) -> Option<f64> {
        steps_between(self.start.as_ref()?, cut.value()?, self.each.as_ref()?)
    }
}

/// How many steps lead from `start` to `value`; fractional unless `value` starts a step.
fn steps_between(start: &Value, value: &Value, each: &Value) -> Option<f64> {
    let moment = |value: &Value| match *value {
        Value::Date(date) => Some(date.into()),
        Value::Timestamp(moment) => Some(moment),
        _ => None,
    };
    let distance = match (moment(start).zip(moment(value)), each) {
        (Some((from, to)), Value::Months(_)) => {
            let months = 12 * i32::from(to.year() - from.year()) + i32::from(to.month() - from.month());
            // Months differ in length, so half a month stands for any part of one.
            let part_of_a_month = match (to.day(), to.time()).cmp(&(from.day(), from.time())) {
                Ordering::Less => -0.5,
                Ordering::Equal => 0.0,
                Ordering::Greater => 0.5,
            };
            f64::from(months) + part_of_a_month
        }
        (Some((from, to)), Value::Microseconds(_)) => to.duration_since(from).as_micros() as f64,
        _ => value.position()? - start.position()?,
    };
    Some(distance / each.position().filter(|&each| each > 0.0)?)
}
