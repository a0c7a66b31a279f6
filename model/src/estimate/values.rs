//! What is known of the values of one column or expression.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{
    Aggregate, Arithmetic, Binding, ColumnId, Comparison, DataType, Op, Origin, Purity, Rel, Scalar, ScalarId,
    SourceId, Unit, Value,
};
use spoolcast_catalog::Statistic;

use super::{Draft, Estimates, QueryContext};
use crate::steps::Confidence;

/// The values of a scalar, or of a set of scalars that are equal in every row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Values {
    /// The distinct values that a join key draws from, by statistics or a unique index; 0 if none says.
    /// Conditions on other columns leave it alone.
    pub known: f64,
    /// The rows of the largest relation behind `known`.
    pub known_rows: f64,
    /// The rows of the largest relation whose column has no statistics; 0 if there is none.
    pub guessed: f64,
    /// At most this many distinct values occur.
    pub present: f64,
    /// The share of rows that are NULL, without outer-join padding.
    pub nulls: f64,
    /// The share of rows with the most frequent other value; 0 if unknown.
    pub mode: f64,
    /// The share of the statistic's rows that conditions on this very scalar have kept.
    pub kept: f64,
    /// The table column or expression whose statistic describes the values.
    pub subject: Option<ScalarId>,
    /// What every row holds, if it hashes alike.
    pub constant: Option<ScalarId>,
    /// High with statistics, low by a key or by derivation, index join with only a non-unique index.
    pub confidence: Confidence,
}

impl Values {
    /// Values of which nothing is known but the rows that hold them.
    pub fn guessed(rows: f64) -> Values {
        let rows = rows.max(1.0);
        Values {
            known: 0.0,
            known_rows: 0.0,
            guessed: rows,
            present: rows,
            nulls: 0.0,
            mode: 0.0,
            kept: 1.0,
            subject: None,
            constant: None,
            confidence: Confidence::No,
        }
    }

    fn counted(distinct: f64, rows: f64, confidence: Confidence) -> Values {
        let known = distinct.max(1.0);
        Values { known, known_rows: rows, guessed: 0.0, present: known, confidence, ..Values::guessed(rows) }
    }

    pub(super) fn of_column(query: QueryContext, column: ColumnId) -> Values {
        let (source, position) = match query.symbols[column].origin {
            Origin::Table { source, position, .. } => (source, position),
            Origin::RowId(source) => {
                let rows = query.table_rows(source);
                return Values::counted(rows, rows, Confidence::High);
            }
            _ => return Values::guessed(query.catalog.system.default_rows),
        };
        let (rows, statistics) = (query.table_rows(source), query.statistics(source));
        let mut values = Values::described(query, query.symbols.read(column), statistics.on(&[position]), rows);
        if values.confidence == Confidence::High {
            return values;
        }
        let indexes = || query.table(source).indexes().filter(|index| index.columns == [position]);
        if indexes().any(|index| index.unique) {
            return Values {
                nulls: values.nulls,
                subject: values.subject,
                ..Values::counted(rows, rows, Confidence::Low)
            };
        }
        if indexes().next().is_some() {
            values.confidence = Confidence::IndexJoin;
        }
        // Where a join is on all the columns of a statistic or key, each gets an equal part of its values.
        let counted =
            statistics.collected.iter().filter_map(|statistic| Some((&statistic.positions[..], statistic.distinct?)));
        let together = counted.chain(query.table(source).keys().map(|key| (key, rows)));
        let is_joined =
            |&at: &usize| query.symbols.table_column(source, at).is_some_and(|column| query.is_joined(column));
        let parts = together.filter(|(columns, _)| columns.contains(&position) && columns.iter().all(is_joined));
        if let Some((columns, distinct)) =
            parts.map(|(columns, distinct)| (columns.len(), distinct)).min_by_key(|part| part.0)
        {
            (values.known, values.known_rows, values.guessed) =
                (distinct.max(1.0).powf(1.0 / columns as f64), rows, 0.0);
            values.present = values.present.min(distinct.max(1.0));
        }
        values
    }

    /// From a statistic, extrapolated to the table's present rows.
    fn described(query: QueryContext, subject: ScalarId, statistic: Option<&Statistic>, rows: f64) -> Values {
        let Some(statistic) = statistic else { return Values { subject: Some(subject), ..Values::guessed(rows) } };
        let then = statistic.rows.unwrap_or(rows).max(1.0);
        let share = |count: Option<f64>| (count.unwrap_or(0.0) / then).clamp(0.0, 1.0);
        let values = statistic.distinct.map_or(Values::guessed(rows), |distinct| {
            // Dates and nearly unique columns gain values as a table grows; others gain rows for each value.
            let dated = matches!(query.symbols[subject].ty, DataType::Date | DataType::Timestamp { .. });
            let growth = if dated || distinct >= 0.95 * then { (rows / then).max(1.0) } else { 1.0 };
            Values::counted((distinct * growth).min(rows), rows, Confidence::High)
        });
        let most = statistic.frequent.iter().map(|&(_, rows)| rows).chain(statistic.mode_frequency).reduce(f64::max);
        Values {
            nulls: share(statistic.nulls),
            mode: share(most.filter(|&most| most > 1.0)),
            subject: Some(subject),
            ..values
        }
    }

    /// The distinct values that an equality picks one of.
    pub fn domain(&self) -> f64 {
        if self.known > 0.0 { self.known } else { self.guessed.max(1.0) }
    }

    /// The same values in a relation of this many rows, under another name.
    pub(super) fn within(self, rows: f64) -> Values {
        Values { present: self.present.min(rows.max(1.0)), constant: None, ..self }
    }

    /// The values of two branches of a union, each with its rows. Known values are taken to overlap.
    pub(super) fn appended((a, a_rows): (Values, f64), (b, b_rows): (Values, f64)) -> (Values, f64) {
        let rows = a_rows + b_rows;
        let mean = |a: f64, b: f64| (a * a_rows + b * b_rows) / rows;
        let constants = a.subject.is_none() && b.subject.is_none();
        let combine = |a: f64, b: f64| if constants { a + b } else { a.max(b) };
        let values = if a.known > 0.0 && b.known > 0.0 {
            Values::counted(combine(a.known, b.known), rows, a.confidence.min(b.confidence).min(Confidence::Low))
        } else {
            Values::guessed(rows)
        };
        let subject = a.subject.filter(|_| a.confidence == Confidence::High || a.known > 0.0);
        let (nulls, mode) = (mean(a.nulls, b.nulls), mean(a.mode, b.mode));
        (Values { present: (a.present + b.present).min(values.present), nulls, mode, subject, ..values }, rows)
    }
}

impl<'a> QueryContext<'a> {
    /// The one table whose columns a scalar reads.
    pub(crate) fn source_of(self, scalar: ScalarId) -> Option<SourceId> {
        let sources = self.symbols[scalar].columns.iter().map(|column| Some(self.symbols.position(column)?.0));
        sources.dedup().exactly_one().ok()?
    }

    /// The statistic on a table's column, or on an expression of its columns.
    pub(crate) fn statistic(self, subject: ScalarId) -> Option<&'a Statistic> {
        match self.symbols.column(subject) {
            Some(column) => self.symbols.position(column).and_then(|(source, at)| self.statistics(source).on(&[at])),
            None => self.statistics(self.source_of(subject)?).on_expression(self.symbols, subject),
        }
    }

    /// Whether the statement equates a column with another anywhere.
    pub(super) fn is_joined(self, column: ColumnId) -> bool {
        self.symbols.scalars().any(|Scalar { op, args, columns, .. }| {
            matches!(op, Op::Compare(Comparison::Eq) | Op::Same)
                && columns.contains(column)
                && !self.is_constant(args[1])
        })
    }

    /// The scalar under any conversions.
    pub(crate) fn unconverted(self, mut scalar: ScalarId) -> ScalarId {
        while matches!(self.symbols[scalar].op, Op::Cast { .. } | Op::Translate { .. }) {
            scalar = self.symbols[scalar].args[0];
        }
        scalar
    }

    /// Whether a scalar has one value throughout the statement.
    #[inline]
    pub(crate) fn is_constant(self, scalar: ScalarId) -> bool {
        self.symbols[scalar].columns.is_empty() && self.symbols[scalar].purity != Purity::Volatile
    }
}

impl Estimates {
    /// The values of a scalar, given those of the scalars that `linked` knows.
    #[inline]
    pub(super) fn values_by(
        &self,
        query: QueryContext,
        term: ScalarId,
        linked: &impl Fn(ScalarId) -> Option<Values>,
    ) -> Values {
        linked(term).unwrap_or_else(|| match query.symbols.column(term) {
            Some(column) => self.columns.get(&column).copied().unwrap_or_else(|| Values::of_column(query, column)),
            None => self.of_expression(query, term, linked),
        })
    }

    #[recursive]
    fn of_expression(
        &self,
        query: QueryContext,
        term: ScalarId,
        linked: &dyn Fn(ScalarId) -> Option<Values>,
    ) -> Values {
        let Scalar { op, args, size, .. } = &query.symbols[term];
        let of = |arg: ScalarId| self.values_by(query, arg, &linked);
        let few = |distinct: f64| Values::counted(distinct, distinct, Confidence::Low);
        if query.is_constant(term) {
            let nulls = if query.symbols.value(term).is_some_and(Value::is_null) { 1.0 } else { 0.0 };
            return Values { nulls, ..few(1.0) };
        }
        if let Some((source, statistic)) = query.source_of(term).zip(query.statistic(term)) {
            return Values::described(query, term, Some(statistic), query.table_rows(source));
        }
        let varying = || args.iter().copied().filter(|&arg| !query.is_constant(arg));
        let converted = |arg| Values { subject: None, constant: None, kept: 1.0, ..of(arg) };
        // An expression hides its argument's statistics, but cannot have more values.
        let hidden = |arg| Values { confidence: Confidence::No, mode: 0.0, ..converted(arg) };
        let bounded = |arg, most: f64| {
            let from = of(arg);
            Values { nulls: from.nulls, ..few(from.present.min(most)) }
        };
        match op {
            // Shared parts could make a walk of a large expression take exponential time.
            _ if *size > 500 => Values::guessed(query.catalog.system.default_rows),
            Op::Cast { .. } | Op::Translate { .. } | Op::Negate => converted(args[0]),
            Op::Extract(Unit::Year) => bounded(args[0], years(query, &of(args[0]))),
            Op::Extract(unit) => bounded(args[0], [0.0, 12.0, 31.0, 24.0, 60.0, 60.0][*unit as usize]),
            Op::Arithmetic(Arithmetic::Mod)
                if let Some(&Value::Integer(divisor @ 1..)) = query.symbols.value(args[1]) =>
            {
                bounded(args[0], divisor as f64)
            }
            Op::Case => {
                let results = args.chunks(2).map(|arm| of(arm[arm.len() - 1]));
                let (present, all_few) =
                    results.fold((0.0, true), |(sum, all), v| (sum + v.present, all && v.present <= 1.0));
                match query.symbols[term].columns.iter().exactly_one() {
                    _ if all_few => few(present),
                    // Such as a conversion under a test that it can be made.
                    Ok(column) => hidden(query.symbols.read(column)),
                    Err(_) => Values::guessed(present),
                }
            }
            _ if let Ok(arg) = varying().exactly_one() => hidden(arg),
            _ => {
                let rows = |values: &Values| values.guessed.max(values.known_rows);
                let (present, most) = varying()
                    .map(of)
                    .fold((1.0, 1.0f64), |(product, most), v| (product * v.present, most.max(rows(&v))));
                let volatile = query.symbols[term].purity == Purity::Volatile;
                Values::guessed(if volatile { super::MOST_ROWS } else { most.min(present) })
            }
        }
    }

    /// Records the values of a column that `rel` computes in each of its `rows`.
    pub(super) fn bind(&mut self, query: QueryContext, draft: &mut Draft, rel: &Rel, binding: Binding, rows: f64) {
        let Scalar { op, args, purity, .. } = &query.symbols[binding.scalar];
        let of = |scalar| draft.values(self, query, scalar);
        let values = match op {
            Op::Aggregate { function: Aggregate::Min | Aggregate::Max, .. } => Values { mode: 0.0, ..of(args[0]) },
            Op::Aggregate { function: Aggregate::Grouping, .. } => Values::counted(2.0, rows, Confidence::Low),
            Op::Aggregate { .. } | Op::Window { .. } => Values::guessed(rows),
            _ => of(binding.scalar),
        };
        self.define(query, draft, binding.column, values.within(rows));
        if matches!(rel, Rel::Project { .. }) && *purity == Purity::Pure {
            draft.name(self, query, binding);
        }
    }
}

/// The years that a date's values span: by its least and greatest value, or else assumed.
fn years(query: QueryContext, dates: &Values) -> f64 {
    let span = || {
        let statistic = query.statistic(dates.subject?)?;
        Some(statistic.max.as_ref()?.position()? - statistic.min.as_ref()?.position()?)
    };
    span().map_or(10.0, |days| (days * dates.kept / 365.25).ceil().max(1.0))
}
