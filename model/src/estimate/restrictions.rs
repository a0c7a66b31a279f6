//! Comparisons of one scalar with constants: by statistics where there are some, or else by `heuristics`.

use std::borrow::Cow;

use recursive::recursive;
use spoolcast_algebra::{Function, Op, Ranges, ScalarId, Value};

use super::calendars::calendar_preimage;
use super::column_groups::confidence_in;
use super::conditions::SelectivityEstimator;
use super::context::{QueryContext, case_arms};
use super::histogram::Histogram;
use super::joint::by_leading_column;
use super::preimage::preimage;
use super::selectivity::{EQUALITY, FURTHER_EQUALITY, IS_NULL, Selectivity, fraction_of};
use super::values::Values;
use crate::steps::Confidence;

/// What the terms of a conjunction say of one scalar.
pub(super) struct Restriction<'q> {
    pub subject: ScalarId,
    pub selectivity: Selectivity,
    /// How many values qualify, if they are listed singly, as by `=` and IN.
    pub listed_values: Option<f64>,
    /// The ranges that qualify, if the constants are literals.
    pub ranges: Option<Cow<'q, Ranges>>,
    /// IS NOT NULL, which rules derive freely: it does not count as a predicate.
    pub only_rejects_nulls: bool,
}

impl Restriction<'_> {
    /// Leaves of the subject's values those in the rows that qualify.
    pub fn narrow_values(&self, query: QueryContext, values: &mut Values) {
        let selectivity = self.selectivity.fraction;
        // Distinct values shrink to those listed, or else as the rows that are not NULL do.
        let of_values = fraction_of(selectivity, 1.0 - values.nulls);
        let remaining = |distinct: f64| match self.listed_values {
            Some(listed) => listed.min(distinct).max(1.0),
            None => (distinct * of_values).max(1.0),
        };
        if values.has_counted_member() {
            values.counted_distinct = remaining(values.counted_distinct);
        }
        if values.has_uncounted_member() {
            values.uncounted_rows = (values.uncounted_rows * of_values).max(1.0);
        }
        // A closed range has no more values than fit in it, with or without statistics (manual, p. 140).
        let fitting = self.ranges.as_ref().and_then(|ranges| query.fitting_values(self.subject, ranges));
        values.present = match fitting {
            Some(fitting) if self.listed_values.is_none() => remaining(values.present).min(fitting.max(1.0)),
            _ => remaining(values.present),
        };
        values.applied_selectivity *= selectivity;

        // NULLs and a frequent value that qualify are a larger part of the fewer rows.
        let keeps_nulls = self.ranges.as_ref().is_some_and(|ranges| ranges.has_null());
        values.nulls = if keeps_nulls { fraction_of(values.nulls, selectivity) } else { 0.0 };
        if values.mode > 0.0 {
            match self.keeps_mode(query, values) {
                Some(true) => values.mode = fraction_of(values.mode, selectivity),
                Some(false) => values.mode = 0.0,
                None => {}
            }
        }
    }

    /// Whether the most frequent value qualifies, or `None` if that cannot be told.
    fn keeps_mode(&self, query: QueryContext, values: &Values) -> Option<bool> {
        let ranges = self.ranges.as_ref()?;
        match query.mode_value(values) {
            Some(mode) => Some(ranges.contains(mode)),
            None if self.only_rejects_nulls => Some(true),
            None => None,
        }
    }

    fn is_guessed_equality(&self) -> bool {
        self.listed_values == Some(1.0) && self.selectivity.is_guess() && self.selectivity.fraction == EQUALITY
    }
}

/// The selectivity of restrictions on different scalars. They are independent, except that n equalities without
/// statistics give [`EQUALITY`] × [`FURTHER_EQUALITY`]^(n − 1) (documented).
pub(super) struct RestrictionProduct {
    pub selectivity: Selectivity,
    has_guessed_equality: bool,
}

impl RestrictionProduct {
    pub fn starting_from(selectivity: Selectivity) -> Self {
        RestrictionProduct { selectivity, has_guessed_equality: false }
    }

    pub fn include(&mut self, restriction: &Restriction) {
        let mut factor = restriction.selectivity;
        if restriction.is_guessed_equality() {
            if self.has_guessed_equality {
                factor = Selectivity::guess(FURTHER_EQUALITY);
            }
            self.has_guessed_equality = true;
        }
        self.selectivity = self.selectivity.and(factor);
    }
}

impl<'q> SelectivityEstimator<'_, 'q> {
    /// The term as a restriction, if it compares one scalar with literals, equates it with other constants, or is a
    /// LIKE that a histogram can estimate.
    pub fn restriction(&self, term: ScalarId) -> Option<Restriction<'q>> {
        match self.query.symbols.ranges(term) {
            Some((subject, ranges)) => Some(self.restriction_to_ranges(subject, Cow::Borrowed(ranges))),
            None => self.restriction_to_unknown_values(term).or_else(|| self.restriction_to_prefix(term)),
        }
    }

    /// Adds to a restriction a second one of the same subject. Together they keep no more than either does.
    pub fn intersect(&self, restriction: &mut Restriction<'q>, second: Restriction<'q>) {
        let least = restriction.selectivity.fraction.min(second.selectivity.fraction);
        if let (Some(ours), Some(theirs)) = (&restriction.ranges, &second.ranges)
            && ours.collation == theirs.collation
        {
            let common = ours.intersection([theirs.as_ref()]);
            *restriction = self.restriction_to_ranges(restriction.subject, Cow::Owned(common));
        } else if second.listed_values.is_some() || restriction.only_rejects_nulls {
            *restriction = second;
        }
        restriction.selectivity.fraction = restriction.selectivity.fraction.min(least);
    }

    /// selectivity = that of the values in the ranges + that of NULL, if it qualifies.
    pub fn restriction_to_ranges(&self, subject: ScalarId, ranges: Cow<'q, Ranges>) -> Restriction<'q> {
        let is_expression = self.query.symbols.column(subject).is_none();
        if is_expression
            && self.query.statistic(subject).is_none()
            && let Some(restriction) = self.restriction_by_parts(subject, &ranges)
        {
            return restriction;
        }
        let values = (self.values_of)(subject);
        let only_rejects_nulls = ranges.is_unbounded();
        let mut selectivity = if only_rejects_nulls {
            Selectivity::sure(1.0 - values.nulls)
        } else if ranges.spans.is_empty() {
            Selectivity::NONE
        } else {
            self.by_computation(subject, &values, &ranges)
                .or_else(|| self.by_histogram(&values, &ranges))
                .unwrap_or_else(|| self.by_heuristics(subject, &values, &ranges))
        };
        if ranges.has_null() {
            let of_nulls = self.is_null(subject, &values);
            selectivity.fraction = (selectivity.fraction + of_nulls.fraction).min(1.0);
            selectivity.confidence = selectivity.confidence.min(of_nulls.confidence);
        }
        let listed_values = ranges.points().map(|count| count as f64);
        Restriction { subject, selectivity, listed_values, ranges: Some(ranges), only_rejects_nulls }
    }

    /// selectivity = the statistic's fraction in the ranges / the selectivity already applied to these values. An
    /// earlier restriction is thus taken to contain this one, as a derived copy of it does (assumed).
    pub fn by_histogram(&self, values: &Values, ranges: &Ranges) -> Option<Selectivity> {
        let origin = values.origin?;
        let own = Histogram::of(self.query, origin).and_then(|histogram| {
            Some(Selectivity {
                fraction: histogram.fraction_in(ranges)?,
                confidence: confidence_in(histogram.statistic),
            })
        });
        let in_table = own.or_else(|| by_leading_column(self.query, origin, ranges))?;
        let fraction = fraction_of(in_table.fraction, values.applied_selectivity).min(1.0 - values.nulls);
        Some(Selectivity { fraction, ..in_table })
    }

    /// The selectivity of `subject IS NULL`.
    fn is_null(&self, subject: ScalarId, values: &Values) -> Selectivity {
        let query = self.query;
        // The join formula often finds a match for every row, but a statement that asks expects some without.
        if let Some(&input) = self.inputs.iter().find(|&&input| query.returns(input, subject))
            && let Some(padded) = self.estimates.padded_fraction_at_least(query, input, subject, IS_NULL)
        {
            return Selectivity { fraction: padded.max(values.nulls), confidence: Confidence::Low };
        }
        let null_count = values.origin.and_then(|origin| query.statistic(origin)?.nulls);
        if null_count.is_some() || values.confidence >= Confidence::Low {
            Selectivity::sure(values.nulls)
        } else {
            Selectivity::guess(IS_NULL)
        }
    }

    /// The restriction of an expression by what is known of its parts. A rewrite can spell those out, and must not
    /// seem to keep fewer rows for it.
    #[recursive]
    fn restriction_by_parts(&self, subject: ScalarId, ranges: &Ranges) -> Option<Restriction<'q>> {
        let symbols = self.query.symbols;
        if let Some((argument, argument_ranges)) =
            preimage(symbols, subject, ranges).or_else(|| calendar_preimage(self.query, subject, ranges))
        {
            return Some(self.restriction_to_ranges(argument, Cow::Owned(argument_ranges)));
        }
        let selectivity = match symbols[subject].op {
            // A column that is compared with LATIN text is taken to hold LATIN text (assumed).
            Op::Function(Function::TranslateCheck) if ranges.contains(&Value::Integer(0)) => Selectivity::ALL,
            Op::Case => self.case_within_ranges(&symbols[subject].args, ranges)?,
            _ => self.of_calendar_cycle(subject, ranges).or_else(|| self.through_function(subject, ranges))?,
        };
        let listed_values = ranges.points().filter(|_| !selectivity.is_guess()).map(|count| count as f64);
        let ranges = Some(Cow::Owned(ranges.clone()));
        Some(Restriction { subject, selectivity, listed_values, ranges, only_rejects_nulls: false })
    }

    /// For a CASE whose results are literals: the OR, over the arms whose result lies in `ranges`, of the arm's
    /// condition and of no earlier arm with another result being taken.
    fn case_within_ranges(&self, args: &[ScalarId], ranges: &Ranges) -> Option<Selectivity> {
        let mut qualifying = Selectivity::NONE;
        let mut not_rejected = Selectivity::ALL;
        for (condition, result) in case_arms(args) {
            let result = self.query.symbols.value(result)?;
            let taken = condition.map_or(Selectivity::ALL, |condition| self.condition(condition));
            if ranges.contains(result) {
                qualifying = qualifying.or(not_rejected.and(taken));
            } else {
                not_rejected = not_rejected.and(taken.complement());
            }
        }
        Some(Selectivity::guess(qualifying.fraction))
    }
}
