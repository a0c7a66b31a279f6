//! LIKE, and comparisons through the functions that do not hide a column's histogram (manual, pp. 147-148). The manual
//! lists those functions. The formulas are assumed.

use std::borrow::Cow;

use itertools::Itertools;
use spoolcast_algebra::{Arithmetic, Collation, Cut, Function, Op, Purity, Ranges, Row, Scalar, ScalarId, Value};

use super::conditions::SelectivityEstimator;
use super::histogram::Histogram;
use super::restrictions::Restriction;
use super::selectivity::{Selectivity, fraction_of};
use crate::steps::Confidence;

impl<'q> SelectivityEstimator<'_, 'q> {
    /// `text LIKE 'prefix%'` as the range of texts with that prefix.
    pub fn restriction_to_prefix(&self, term: ScalarId) -> Option<Restriction<'q>> {
        let symbols = self.query.symbols;
        let Scalar { op: Op::Like, args, .. } = &symbols[term] else { return None };
        let column = match &symbols[args[0]] {
            Scalar { op: Op::Function(Function::Upper | Function::Lower), args, .. } => args[0],
            _ => args[0],
        };
        self.detailed_histogram(column)?;
        let (subject, ranges) = symbols.prefix_ranges(term)?;
        Some(self.restriction_to_ranges(subject, Cow::Owned(ranges)))
    }

    /// The selectivity of `subject` lying in the ranges, if it is such a function of a column with statistics.
    pub fn through_function(&self, subject: ScalarId, ranges: &Ranges) -> Option<Selectivity> {
        let Scalar { op, args, .. } = &self.query.symbols[subject];
        if let (Op::NullIf, &[argument, hidden]) = (op, &args[..]) {
            return self.through_null_if(argument, self.query.symbols.value(hidden)?, ranges);
        }
        if ranges.has_null() || ranges.is_unbounded() {
            return None;
        }
        match op {
            Op::Function(Function::Upper | Function::Lower) => {
                let mut in_any_case = ranges.clone();
                in_any_case.collation = Collation::CaseBlind;
                self.by_histogram(&(self.values_of)(args[0]), &in_any_case)
            }
            Op::Function(Function::Substring) => {
                self.through_prefix(args, ranges).or_else(|| self.through_frequent_values(subject, ranges))
            }
            Op::Arithmetic(Arithmetic::Mod) | Op::Concat => self.through_frequent_values(subject, ranges),
            _ => None,
        }
    }

    /// NULLIF moves the rows of one value to the NULLs.
    fn through_null_if(&self, argument: ScalarId, hidden: &Value, ranges: &Ranges) -> Option<Selectivity> {
        let values = (self.values_of)(argument);
        let ty = self.query.symbols[argument].ty;
        let hidden = Ranges::between(Cut::Below(hidden.clone()), Cut::Above(hidden.clone()), ty, ranges.collation);
        let mut selectivity = self.by_histogram(&values, ranges)?;
        selectivity.fraction -= self.by_histogram(&values, &hidden.intersection([ranges]))?.fraction;
        if ranges.has_null() {
            selectivity.fraction += values.nulls + self.by_histogram(&values, &hidden)?.fraction;
        }
        Some(Selectivity { fraction: selectivity.fraction.clamp(0.0, 1.0), ..selectivity })
    }

    /// The first letters of a text, equated with as many.
    fn through_prefix(&self, args: &[ScalarId], ranges: &Ranges) -> Option<Selectivity> {
        let symbols = self.query.symbols;
        let &[text, start, length] = args else { return None };
        let (Value::Integer(1), &Value::Integer(length)) = (symbols.value(start)?, symbols.value(length)?) else {
            return None;
        };
        self.detailed_histogram(text)?;
        let with_prefix = |span| {
            let prefix = ranges.point(span)?.as_str().filter(|prefix| prefix.chars().count() as i64 == length)?;
            Ranges::around_prefix(prefix, symbols[text].ty, ranges.collation)
        };
        let each: Vec<Ranges> = ranges.spans.iter().map(with_prefix).collect::<Option<_>>()?;
        self.by_histogram(&(self.values_of)(text), &each.first()?.union(&each))
    }

    /// A function of one column is evaluated for each frequent value. The other rows pass as if there were no histogram.
    fn through_frequent_values(&self, subject: ScalarId, ranges: &Ranges) -> Option<Selectivity> {
        let symbols = self.query.symbols;
        let column = symbols.read(symbols[subject].columns.iter().exactly_one().ok()?);
        let histogram = self.detailed_histogram(column)?;
        if symbols[subject].purity != Purity::Pure || histogram.statistic.frequent.is_empty() {
            return None;
        }
        let mut passing = 0.0;
        for (value, share) in histogram.frequent_shares() {
            let result = symbols.eval(subject, Row { column: &|_| value.clone(), today: None }).ok()?;
            if ranges.contains(&result) {
                passing += share;
            }
        }
        let values = (self.values_of)(subject);
        let others = histogram.other_share() * self.by_heuristics(subject, &values, ranges).fraction;
        let confidence = if histogram.other_share() > 0.0 { Confidence::Low } else { Confidence::High };
        Some(Selectivity { fraction: fraction_of(passing + others, values.applied_selectivity), confidence })
    }

    /// The histogram of a column, if it has intervals or frequent values.
    fn detailed_histogram(&self, column: ScalarId) -> Option<Histogram<'q>> {
        Histogram::of(self.query, (self.values_of)(column).origin?).filter(Histogram::is_detailed)
    }
}
