//! The ranges of a column in which a monotonic expression passes a test against literals.

use std::cmp::Ordering;

use itertools::Itertools;
use spoolcast_algebra::{Collation, Comparison, Op, Row, Scalar, ScalarId, Scalars, Symbols, Value};

use super::axis::{Axis, Stretch};
use super::trend::{Direction, Premise, Study, Trend};
use crate::context::Context;

/// Each literal takes two bisections in each period.
const MOST_SEARCHES: usize = 100;
/// Nobody would write more ranges than this in the place of one test.
const MOST_RANGES: usize = 12;

/// An expression against literals. It passes if it compares so with any of them, or else if `is_negated`.
struct Test {
    expression: ScalarId,
    comparison: Comparison,
    literals: Vec<Value>,
    /// For LIKE, how many letters are compared.
    prefix_length: Option<usize>,
    /// If it is not the whole expression that is compared with `literals`, the positions of the letters that are.
    positions: Option<Vec<usize>>,
    is_negated: bool,
}

impl Test {
    fn of(symbols: &Symbols, term: ScalarId) -> Option<Self> {
        let negated = symbols.operand(term, &Op::Not);
        let Scalar { op, args, .. } = &symbols[negated.unwrap_or(term)];
        let (&expression, others) = args.split_first()?;
        Study::of(symbols, expression)?;
        let literal = |&other: &ScalarId| symbols.value(other).filter(|value| !value.is_null()).cloned();
        let literals: Vec<Value> = others.iter().map(literal).collect::<Option<_>>()?;
        let equal = Self {
            expression,
            comparison: Comparison::Eq,
            literals,
            prefix_length: None,
            positions: None,
            is_negated: negated.is_some(),
        };
        match (op, &equal.literals[..]) {
            (&Op::Compare(comparison), _) => Some(Self { comparison, ..equal }),
            (Op::In, _) => Some(equal),
            (Op::Like, [Value::Text(pattern)]) => {
                let prefix = pattern.strip_suffix('%').filter(|prefix| !prefix.contains(['%', '_']))?;
                Some(Self { prefix_length: Some(prefix.chars().count()), literals: vec![Value::text(prefix)], ..equal })
            }
            _ => None,
        }
    }

    fn trend(&mut self, study: &mut Study) -> Option<Trend> {
        if study.symbols[self.expression].ty.text().is_none() {
            return if self.literals.iter().any(|value| value.as_str().is_some()) {
                None
            } else {
                study.trend(self.expression)
            };
        }
        let layout = study.layout(self.expression)?.cut(self.prefix_length.unwrap_or(usize::MAX));
        if !self.literals.iter().all(|literal| literal.as_str().is_some_and(|text| layout.is_followed_by(text))) {
            return None;
        }
        // Equal texts stay equal if the letters of both are put into an order that sorts, as those of '11/2026' do not.
        let is_whole = |literal: &Value| literal.as_str().is_some_and(|text| text.chars().count() == layout.width());
        if matches!(self.comparison, Comparison::Eq | Comparison::Ne) && self.literals.iter().all(is_whole) {
            let positions = self.positions.insert(layout.sorting_order());
            self.literals =
                self.literals.iter().map(|literal| letters_at(literal, positions)).collect::<Option<_>>()?;
            return study.trend_of_layout(&layout.picking(positions));
        }
        study.trend_of_layout(&layout)
    }
}

/// A condition on the bare column that is TRUE where `term` is, given the bounds that are `known` to hold.
pub(super) fn as_ranges(cx: &mut Context, term: ScalarId, known: &[ScalarId], premise: Premise) -> Option<ScalarId> {
    let mut test = Test::of(&cx.symbols, term)?;
    let mut study = Study::of(&cx.symbols, test.expression)?;
    let trend = test.trend(&mut study).filter(|_| study.premise == premise)?;
    let column = study.column;
    let axis = Axis(cx.symbols[column].ty);
    let parts = if cx.passes_guard("the expression does not start again", trend.restarts.is_none()) {
        vec![axis.all()?]
    } else {
        let bounds = cx.symbols.and(known.iter().copied());
        // Teradata puts a single value into the expression itself.
        let ranges = cx.symbols.ranges_of(column, bounds).filter(|ranges| ranges.points() != Some(1))?;
        axis.split(&ranges, trend.restarts?, MOST_SEARCHES)?
    };
    if parts.len() * test.literals.len() > MOST_SEARCHES {
        return None;
    }
    let search = Search { symbols: &cx.symbols, test: &test, axis, direction: trend.direction };
    let passing: Vec<Vec<Stretch>> = parts.into_iter().map(|part| search.passing(part)).collect::<Option<_>>()?;
    let stretches = merged(passing.concat());
    if stretches.len() > MOST_RANGES {
        return None;
    }
    let sides: Scalars = stretches.iter().map(|stretch| axis.condition(cx, column, stretch)).collect::<Option<_>>()?;
    Some(cx.symbols.or(sides))
}

struct Search<'s> {
    symbols: &'s Symbols,
    test: &'s Test,
    axis: Axis,
    direction: Direction,
}

impl Search<'_> {
    /// Where the test passes within a part in which the expression is monotonic.
    fn passing(&self, part: Stretch) -> Option<Vec<Stretch>> {
        let comparison = self.test.comparison;
        let comparison = if self.direction == Direction::Rising { comparison } else { comparison.flipped() };
        let mut passing = Vec::new();
        for literal in &self.test.literals {
            let reached = self.first_where(&part, literal, Ordering::is_ge)?;
            let passed = self.first_where(&part, literal, Ordering::is_gt)?;
            let thirds = [
                (Ordering::Less, part.start..reached),
                (Ordering::Equal, reached..passed),
                (Ordering::Greater, passed..part.end),
            ];
            passing.extend(thirds.into_iter().filter(|(order, _)| comparison.holds(*order)).map(|(_, third)| third));
        }
        let passing = merged(passing);
        if !self.test.is_negated {
            return Some(passing);
        }
        let ends = passing.iter().flat_map(|stretch| [stretch.start, stretch.end]);
        let gaps = [part.start].into_iter().chain(ends).chain([part.end]).tuples();
        Some(gaps.map(|(start, end)| start..end).collect())
    }

    /// The first value whose order against a literal `holds`, or the part's end.
    ///
    /// A value at which the expression fails is guessed to have overflowed. The answer counts only if the values on
    /// both its sides could be evaluated, and then monotonicity settles all others, whatever was guessed.
    fn first_where(&self, part: &Stretch, literal: &Value, holds: fn(Ordering) -> bool) -> Option<i128> {
        let holds_at = |number: i128| self.order_at(number, literal).map(holds);
        let Stretch { start: mut low, end: mut high } = *part;
        while low < high {
            let middle = low.midpoint(high).min(high - 1);
            if holds_at(middle).unwrap_or(middle > 0) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        let is_settled =
            (low == part.start || holds_at(low - 1) == Some(false)) && (low == part.end || holds_at(low) == Some(true));
        is_settled.then_some(low)
    }

    /// Whether the expression has yet to reach a literal at a value of the column, is at it, or is past it.
    fn order_at(&self, number: i128, literal: &Value) -> Option<Ordering> {
        let column = self.axis.value(number)?;
        let row = Row { column: &|_| column.clone(), today: None };
        let mut value = self.symbols.eval(self.test.expression, row).ok().filter(|value| !value.is_null())?;
        if let Some(positions) = &self.test.positions {
            value = letters_at(&value, positions)?;
        }
        let order = value.compare(literal, Collation::CaseSpecific);
        Some(if self.direction == Direction::Rising { order } else { order.reverse() })
    }
}

fn letters_at(text: &Value, positions: &[usize]) -> Option<Value> {
    let letters = text.as_str()?.chars().collect_vec();
    positions.iter().map(|&at| letters.get(at)).collect::<Option<String>>().map(Value::text)
}

/// In order, not empty and apart.
fn merged(stretches: Vec<Stretch>) -> Vec<Stretch> {
    let sorted = stretches.into_iter().filter(|stretch| !stretch.is_empty()).sorted_by_key(|stretch| stretch.start);
    sorted.coalesce(|a, b| if b.start <= a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }).collect()
}
