//! The values of one scalar that pass a condition. Rules, estimates and partition elimination all read these.

use std::cmp::Ordering;

use smallvec::SmallVec;

use crate::values::truth;
use crate::values::types::{Collation, DataType};
use crate::values::value::Value;

/// A place between values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cut {
    /// Before every value.
    Bottom,
    /// Just before this value.
    Below(Value),
    /// Just after this value.
    Above(Value),
    /// After every value.
    Top,
}

impl Cut {
    /// The value next to the cut.
    pub fn value(&self) -> Option<&Value> {
        if let Self::Below(value) | Self::Above(value) = self { Some(value) } else { None }
    }

    fn compare(&self, other: &Self, collation: Collation) -> Ordering {
        let rank = |cut: &Self| match cut {
            Self::Bottom => 0,
            Self::Below(_) => 1,
            Self::Above(_) => 2,
            Self::Top => 3,
        };
        let by_value = self.value().zip(other.value()).map_or(Ordering::Equal, |(a, b)| a.compare(b, collation));
        by_value.then_with(|| rank(self).cmp(&rank(other)))
    }
}

/// The values between two cuts. For integers and dates both ends are inclusive: `> 2` starts below 3.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// Where it starts.
    pub low: Cut,
    /// Where it ends.
    pub high: Cut,
}

/// What a condition on one scalar is for each of its values: TRUE within the spans, FALSE outside them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ranges {
    /// Ascending, not empty and apart.
    pub spans: SmallVec<[Span; 1]>,
    /// The condition's truth for NULL; `None` is UNKNOWN.
    pub when_null: Option<bool>,
    /// How texts are compared with the cuts.
    pub collation: Collation,
    /// Whether the scalar's values are whole numbers or days.
    discrete: bool,
}

impl Ranges {
    /// No values of type `ty`.
    pub fn empty(ty: DataType, collation: Collation) -> Self {
        Self { spans: SmallVec::new(), when_null: None, collation, discrete: ty.is_discrete() }
    }

    /// The values of type `ty` between two cuts, without NULL.
    pub fn between(low: Cut, high: Cut, ty: DataType, collation: Collation) -> Self {
        let mut ranges = Self::empty(ty, collation);
        let span = ranges.with_inclusive_ends(Span { low, high });
        if ranges.is_before(&span.low, &span.high) {
            ranges.spans.push(span);
        }
        ranges
    }

    /// A range that holds every text with this prefix, and few others. `None` if it has no ASCII letter or digit.
    pub fn around_prefix(prefix: &str, ty: DataType, collation: Collation) -> Option<Self> {
        // The neighbours of a letter or digit sort beside it under either collation. Those of other characters may not.
        let (at, last) = prefix.char_indices().rfind(|(_, character)| character.is_ascii_alphanumeric())?;
        let head = &prefix[..at];
        let last = collation.fold(last) as u8;
        // Texts are padded with blanks, so one that goes on with a control character sorts before the prefix itself.
        let low = Value::text(format!("{head}{}{}", char::from(last - 1), char::MAX));
        let high = Value::text(format!("{head}{}", char::from(last + 1)));
        Some(Self::between(Cut::Above(low), Cut::Below(high), ty, collation))
    }

    /// Ranges of the same scalar from spans in any order, which may be empty or overlap.
    pub(crate) fn with_spans(&self, spans: impl IntoIterator<Item = Span>, when_null: Option<bool>) -> Self {
        let inclusive = spans.into_iter().map(|span| self.with_inclusive_ends(span));
        let mut spans: SmallVec<[Span; 1]> = inclusive.filter(|span| self.is_before(&span.low, &span.high)).collect();
        spans.sort_by(|a, b| a.low.compare(&b.low, self.collation));
        spans.dedup_by(|next, last| {
            let touches = !self.is_before(&last.high, &next.low);
            if touches && self.is_before(&last.high, &next.high) {
                last.high = next.high.clone();
            }
            touches
        });
        Self { spans, when_null, ..*self }
    }

    fn is_before(&self, a: &Cut, b: &Cut) -> bool {
        a.compare(b, self.collation).is_lt()
    }

    /// `2 < x < 9` as `3 <= x <= 8`, where values are discrete.
    fn with_inclusive_ends(&self, mut span: Span) -> Span {
        if !self.discrete {
            return span;
        }
        if let Cut::Above(value) = &span.low
            && let Some(next) = successor(value)
        {
            span.low = Cut::Below(next);
        }
        if let Cut::Below(value) = &span.high
            && let Some(previous) = predecessor(value)
        {
            span.high = Cut::Above(previous);
        }
        span
    }

    /// The ranges of NOT.
    pub fn complement(&self) -> Self {
        let lows = std::iter::once(Cut::Bottom).chain(self.spans.iter().map(|span| span.high.clone()));
        let highs = self.spans.iter().map(|span| span.low.clone()).chain([Cut::Top]);
        self.with_spans(lows.zip(highs).map(|(low, high)| Span { low, high }), truth::not(self.when_null))
    }

    /// The ranges of OR. All must have this one's collation.
    pub fn union<'a>(&'a self, others: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut spans = self.spans.clone();
        let mut when_null = self.when_null;
        for other in others {
            spans.extend(other.spans.iter().cloned());
            when_null = truth::or(when_null, other.when_null);
        }
        self.with_spans(spans, when_null)
    }

    /// The ranges of AND. All must have this one's collation.
    pub fn intersection<'a>(&self, others: impl IntoIterator<Item = &'a Self>) -> Self {
        others.into_iter().fold(self.clone(), |all, other| all.overlap(other))
    }

    /// Neighbouring values of a list stay single values, so that an index can still look each up.
    fn overlap(&self, other: &Self) -> Self {
        let mut spans = SmallVec::new();
        let mut ours = &self.spans[..];
        let mut theirs = &other.spans[..];
        while let (Some(a), Some(b)) = (ours.first(), theirs.first()) {
            let low = if self.is_before(&a.low, &b.low) { &b.low } else { &a.low };
            let high = if self.is_before(&a.high, &b.high) {
                ours = &ours[1..];
                &a.high
            } else {
                theirs = &theirs[1..];
                &b.high
            };
            let shared = self.with_inclusive_ends(Span { low: low.clone(), high: high.clone() });
            if self.is_before(&shared.low, &shared.high) {
                spans.push(shared);
            }
        }
        Self { spans, when_null: truth::and(self.when_null, other.when_null), ..*self }
    }

    /// Whether every row that passes this passes `other`.
    pub fn implies(&self, other: &Self) -> bool {
        let covered = |span: &Span| {
            let at = other.spans.partition_point(|wide| wide.high.compare(&span.high, self.collation).is_lt());
            other.spans.get(at).is_some_and(|wide| wide.low.compare(&span.low, self.collation).is_le())
        };
        self.collation == other.collation && self.spans.iter().all(covered) && (!self.has_null() || other.has_null())
    }

    /// Whether a row with this value passes.
    pub fn contains(&self, value: &Value) -> bool {
        if value.is_null() {
            return self.has_null();
        }
        let cut = Cut::Below(value.clone());
        let at = self.spans.partition_point(|span| span.high.compare(&cut, self.collation).is_le());
        self.spans.get(at).is_some_and(|span| span.low.compare(&cut, self.collation).is_le())
    }

    /// Whether NULL passes.
    pub fn has_null(&self) -> bool {
        self.when_null == Some(true)
    }

    /// Whether nothing passes.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty() && !self.has_null()
    }

    /// Whether every value but NULL passes.
    pub fn is_unbounded(&self) -> bool {
        self.spans[..] == [Span { low: Cut::Bottom, high: Cut::Top }]
    }

    /// The only value in one of these spans, if it holds just one.
    pub fn point<'a>(&self, span: &'a Span) -> Option<&'a Value> {
        let low = span.low.value()?;
        let high = span.high.value()?;
        low.compare(high, self.collation).is_eq().then_some(low)
    }

    /// How many values of type `ty` the spans hold, if each is one value or a bounded run of whole numbers or days.
    pub fn count(&self, ty: DataType) -> Option<f64> {
        let mut count = 0.0;
        for span in &self.spans {
            let (low, high) = span.low.value().zip(span.high.value())?;
            if self.point(span).is_some() {
                count += 1.0;
            } else if ty.is_discrete() {
                count += high.position()? - low.position()? + 1.0;
            } else {
                return None;
            }
        }
        Some(count)
    }

    /// How many values pass, NULL included, if each is named singly as in an IN list.
    pub fn points(&self) -> Option<usize> {
        let are_all_points = self.spans.iter().all(|span| self.point(span).is_some());
        are_all_points.then(|| self.spans.len() + usize::from(self.has_null()))
    }
}

fn successor(value: &Value) -> Option<Value> {
    match value {
        Value::Integer(integer) => integer.checked_add(1).map(Value::Integer),
        Value::Date(date) => date.tomorrow().ok().map(Value::Date),
        _ => None,
    }
}

fn predecessor(value: &Value) -> Option<Value> {
    match value {
        Value::Integer(integer) => integer.checked_sub(1).map(Value::Integer),
        Value::Date(date) => date.yesterday().ok().map(Value::Date),
        _ => None,
    }
}
