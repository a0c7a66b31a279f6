//! The ranges of values that a condition lets through.

use recursive::recursive;
use smallvec::SmallVec;

use crate::ids::ScalarId;
use crate::scalars::scalar::{Comparison, Op, Purity, Scalar};
use crate::scalars::symbols::Symbols;
use crate::values::ranges::{Cut, Ranges, Span};
use crate::values::types::DataType;
use crate::values::value::Value;

impl Symbols {
    /// The scalar that `condition` tests and the values that pass, if it only compares that scalar with literals.
    pub fn ranges(&self, condition: ScalarId) -> Option<(ScalarId, &Ranges)> {
        let found = self[condition].ranges.get_or_init(|| self.derive_ranges(condition).map(Box::new));
        found.as_deref().map(|(subject, ranges)| (*subject, ranges))
    }

    /// The values of `subject` that can pass `condition`, if its terms on `subject` alone say anything.
    #[recursive]
    pub fn ranges_of(&self, subject: ScalarId, condition: ScalarId) -> Option<Ranges> {
        if !self[subject].columns.is_subset(&self[condition].columns) {
            return None;
        }
        if let Some((tested, ranges)) = self.ranges(condition) {
            return (tested == subject).then(|| ranges.clone());
        }
        let of_terms = self[condition].args.iter().map(|&term| self.ranges_of(subject, term));
        match self[condition].op {
            // A term that is left out of an AND only lets more values through.
            Op::And => of_terms
                .flatten()
                .reduce(|all, next| if all.collation == next.collation { all.intersection([&next]) } else { all }),
            Op::Or => {
                let sides = of_terms.collect::<Option<Vec<_>>>()?;
                let (first, others) = sides.split_first()?;
                others.iter().all(|other| other.collation == first.collation).then(|| first.union(others))
            }
            _ => None,
        }
    }

    /// For `text LIKE 'prefix%'`: the text, and a range that holds every value that passes. It may hold others too.
    pub fn prefix_ranges(&self, condition: ScalarId) -> Option<(ScalarId, Ranges)> {
        let Scalar { op: Op::Like, args, .. } = &self[condition] else { return None };
        let &[text, pattern] = &args[..] else { return None };
        let prefix = self.value(pattern)?.as_str()?.strip_suffix('%')?;
        if prefix.contains(['%', '_']) || self[text].ty.text().is_none() {
            return None;
        }
        Some((text, Ranges::around_prefix(prefix, self[text].ty, self.collation(text, pattern))?))
    }

    #[recursive]
    fn derive_ranges(&self, condition: ScalarId) -> Option<(ScalarId, Ranges)> {
        let Scalar { op, args, purity, .. } = &self[condition];
        if *purity != Purity::Pure {
            return None;
        }
        let (&first, rest) = args.split_first()?;
        match op {
            Op::IsNull => {
                let mut only_null = Ranges::empty(self[first].ty, self.collation(first, first));
                only_null.when_null = Some(true);
                Some((first, only_null))
            }
            Op::Compare(comparison) => Some((first, self.ranges_of_comparison(first, *comparison, rest[0])?)),
            Op::In => Some((first, self.ranges_of_list(first, rest)?)),
            Op::Not => self.ranges(first).map(|(subject, ranges)| (subject, ranges.complement())),
            Op::And | Op::Or => {
                let (subject, head) = self.ranges(first)?;
                let mut others = SmallVec::<[&Ranges; 4]>::new();
                for &term in rest {
                    let (tested, ranges) = self.ranges(term)?;
                    if tested != subject || ranges.collation != head.collation {
                        return None;
                    }
                    others.push(ranges);
                }
                let all = if *op == Op::And { head.intersection(others) } else { head.union(others) };
                Some((subject, all))
            }
            _ => None,
        }
    }

    fn ranges_of_comparison(&self, subject: ScalarId, comparison: Comparison, literal: ScalarId) -> Option<Ranges> {
        let Span { low: below, high: above } = self.point_of(subject, literal)?;
        let between = |low, high| Ranges::between(low, high, self[subject].ty, self.collation(subject, literal));
        Some(match comparison {
            Comparison::Eq => between(below, above),
            Comparison::Ne => between(below, above).complement(),
            Comparison::Lt => between(Cut::Bottom, below),
            Comparison::Le => between(Cut::Bottom, above),
            Comparison::Gt => between(above, Cut::Top),
            Comparison::Ge => between(below, Cut::Top),
        })
    }

    fn ranges_of_list(&self, subject: ScalarId, items: &[ScalarId]) -> Option<Ranges> {
        let points = items.iter().map(|&item| self.point_of(subject, item)).collect::<Option<Vec<_>>>()?;
        let collation = self.collation(subject, *items.first().unwrap_or(&subject));
        Some(Ranges::empty(self[subject].ty, collation).with_spans(points, None))
    }

    /// The span of one literal among the values of `subject`.
    fn point_of(&self, subject: ScalarId, literal: ScalarId) -> Option<Span> {
        let value = self.value(literal)?;
        if !compares_exactly(self[subject].ty, value) {
            return None;
        }
        Some(Span { low: Cut::Below(value.clone()), high: Cut::Above(value.clone()) })
    }
}

/// Whether a literal is of the kind that a scalar of type `ty` holds, so that all such literals lie on one line.
fn compares_exactly(ty: DataType, value: &Value) -> bool {
    match value {
        Value::Integer(_) | Value::Decimal(_) => ty.is_numeric(),
        Value::Float(_) => ty == DataType::Float,
        Value::Text(_) => ty.text().is_some(),
        Value::Date(_) => ty == DataType::Date,
        Value::Time(_) => matches!(ty, DataType::Time { zoned: false, .. }),
        Value::Timestamp(_) => matches!(ty, DataType::Timestamp { zoned: false, .. }),
        Value::Bytes(_) => matches!(ty, DataType::Bytes { .. }),
        _ => false,
    }
}
