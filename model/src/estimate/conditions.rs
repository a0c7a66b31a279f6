//! The share of rows that pass a condition: by statistics where there are some, or else by Teradata's heuristics.

use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{Comparison, Function, Id, Op, Ranges, Scalar, ScalarId, SourceId, Value};
use spoolcast_catalog::Level;

use super::histogram::{Histogram, count, gaps};
use super::preimage::preimage;
use super::{Estimates, QueryContext, Values};
use crate::steps::Confidence;

/// One equality without statistics (documented).
const EQUALITY: f64 = 0.1;
/// Each further such equality (documented).
const FURTHER_EQUALITY: f64 = 0.75;
/// Ranges, and a list of several values (assumed).
const RANGE: f64 = 0.2;
/// LIKE, and a condition of any other kind (assumed).
const OTHER: f64 = 0.1;
/// An inequality between two columns (assumed).
const INEQUALITY: f64 = 1.0 / 3.0;
/// The rows for each value of a non-unique primary index without statistics (assumed; Teradata samples an AMP).
pub(crate) const ROWS_PER_PRIMARY_VALUE: f64 = 10.0;

/// The share of rows that pass.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Passing {
    pub share: f64,
    pub confidence: Confidence,
}

impl Passing {
    pub(super) const ALL: Passing = Passing { share: 1.0, confidence: Confidence::High };

    fn guess(share: f64) -> Passing {
        Passing { share, confidence: Confidence::No }
    }

    pub(super) fn and(self, other: Passing) -> Passing {
        Passing { share: self.share * other.share, confidence: self.confidence.min(other.confidence) }
    }
}

/// What the terms of a conjunction say of one scalar.
pub(super) struct Test {
    pub subject: ScalarId,
    pub passing: Passing,
    /// How many values pass, if they are named singly.
    pub points: Option<f64>,
    /// The ranges that pass, if the terms compare the subject with literals.
    pub ranges: Option<Ranges>,
    /// IS NOT NULL, which rules derive freely: it is not counted as a predicate.
    only_drops_nulls: bool,
}

/// Estimates conditions on the rows of some classes.
pub(super) struct Tester<'a> {
    pub all: &'a Estimates,
    pub query: QueryContext<'a>,
    pub inputs: &'a [Id],
    pub values: &'a dyn Fn(ScalarId) -> Values,
}

impl Tester<'_> {
    /// The share that passes all of `terms`, and what they say of single scalars.
    pub fn conjunction(&self, terms: &[ScalarId]) -> (Passing, SmallVec<[Test; 2]>) {
        let (mut tests, mut others, mut predicates) = (SmallVec::<[Test; 2]>::new(), Passing::ALL, 0);
        for &term in terms {
            match self.test(term) {
                Some(test) => match tests.iter_mut().find(|earlier| earlier.subject == test.subject) {
                    Some(earlier) => self.narrow(earlier, test),
                    None => tests.push(test),
                },
                None => (others, predicates) = (others.and(self.other(term)), predicates + 1),
            }
        }
        let mut rest: SmallVec<[&Test; 8]> = tests.iter().collect();
        let mut passing = others;
        while let Some(together) = self.take_composite(&mut rest) {
            (passing, predicates) = (passing.and(together), predicates + 1);
        }
        let mut guessed_equalities = 0;
        for test in rest {
            passing = passing.and(test.after(&mut guessed_equalities));
            predicates += usize::from(!test.only_drops_nulls);
        }
        if predicates > 1 {
            passing.confidence = passing.confidence.min(Confidence::Low);
        }
        (passing, tests)
    }

    /// The share that passes any condition.
    #[recursive]
    pub fn share(&self, condition: ScalarId) -> Passing {
        self.conjunction(&self.query.symbols.conjuncts(condition)).0
    }

    fn test(&self, term: ScalarId) -> Option<Test> {
        if let Some((subject, ranges)) = self.query.symbols.ranges(term) {
            return Some(self.ranges(subject, ranges.clone()));
        }
        let Scalar { op, args, .. } = &self.query.symbols[term];
        let (&subject, constants) = args.split_first()?;
        let fixed = !self.query.is_constant(subject) && constants.iter().all(|&arg| self.query.is_constant(arg));
        if !fixed || !matches!(op, Op::Compare(Comparison::Eq) | Op::Same | Op::In) {
            return None;
        }
        let (values, count) = ((self.values)(subject), constants.len() as f64);
        let mut passing = any_of(&values, count);
        if passing.confidence == Confidence::No {
            passing.share = passing.share.min(self.partition_share(&values, None).map_or(1.0, |each| each * count));
        }
        Some(Test { subject, passing, points: Some(count), ranges: None, only_drops_nulls: false })
    }

    /// Adds a second test of the same subject. Together they pass no more than either does.
    fn narrow(&self, test: &mut Test, more: Test) {
        let least = test.passing.share.min(more.passing.share);
        match (&test.ranges, &more.ranges) {
            (Some(a), Some(b)) if a.collation == b.collation => *test = self.ranges(test.subject, a.intersection([b])),
            _ if more.points.is_some() || test.only_drops_nulls => *test = more,
            _ => {}
        }
        test.passing.share = test.passing.share.min(least);
    }

    fn ranges(&self, subject: ScalarId, ranges: Ranges) -> Test {
        let query = self.query;
        if query.symbols.column(subject).is_none()
            && query.statistic(subject).is_none()
            && let Some(test) = self.through_expression(subject, &ranges)
        {
            return test;
        }
        let values = (self.values)(subject);
        let described = values.subject.and_then(|subject| Some((subject, query.source_of(subject)?)));
        let statistic = described.and_then(|(subject, _)| query.statistic(subject));
        let by_statistic = || {
            let (subject, source) = described?;
            let share =
                Histogram::new(statistic?, query.table_rows(source), query.symbols[subject].ty).share(&ranges)?;
            // An earlier test of the same values is taken to overlap this one, as a derived copy of it does.
            Some(Passing {
                share: (share / values.kept.max(1e-300)).min(1.0 - values.nulls),
                confidence: Confidence::High,
            })
        };
        let mut passing = if ranges.is_unbounded() {
            Passing { share: 1.0 - values.nulls, ..Passing::ALL }
        } else if ranges.spans.is_empty() {
            Passing { share: 0.0, ..Passing::ALL }
        } else {
            by_statistic().unwrap_or_else(|| self.heuristic(subject, &values, &ranges))
        };
        if ranges.has_null() {
            let padded = self.inputs.iter().find(|&&input| query.returns(input, subject));
            let padded = padded.and_then(|&input| self.all.padding(query, input, subject));
            let counted =
                statistic.is_some_and(|statistic| statistic.nulls.is_some()) || values.confidence >= Confidence::Low;
            let nulls = match padded {
                Some(padded) => Passing { share: padded.max(values.nulls).max(EQUALITY), confidence: Confidence::Low },
                None if counted => Passing { share: values.nulls, ..Passing::ALL },
                None => Passing::guess(EQUALITY),
            };
            passing = Passing { share: (passing.share + nulls.share).min(1.0), ..passing.and(nulls) };
        }
        let (points, only_drops_nulls) = (ranges.points().map(|count| count as f64), ranges.is_unbounded());
        Test { subject, passing, points, ranges: Some(ranges), only_drops_nulls }
    }

    /// The test of an expression by what is known of its parts. A rewrite can spell those out, and must not seem to
    /// keep fewer rows for it.
    #[recursive]
    fn through_expression(&self, subject: ScalarId, ranges: &Ranges) -> Option<Test> {
        let symbols = self.query.symbols;
        if let Some((inner, inner_ranges)) = preimage(symbols, subject, ranges) {
            return Some(self.ranges(inner, inner_ranges));
        }
        let passing = match symbols[subject].op {
            // A column that is compared with LATIN text is taken to hold LATIN text (assumed).
            Op::Function(Function::TranslateCheck) if ranges.contains(&Value::Integer(0)) => Passing::ALL,
            Op::Case => Passing::guess(self.share_of_arms(&symbols[subject].args, ranges)?),
            _ => return None,
        };
        Some(Test { subject, passing, points: None, ranges: Some(ranges.clone()), only_drops_nulls: false })
    }

    /// The share of rows for which a CASE of literals takes an arm whose result lies in `ranges`.
    fn share_of_arms(&self, arms: &[ScalarId], ranges: &Ranges) -> Option<f64> {
        let mut passing = Passing { share: 0.0, ..Passing::ALL };
        let mut not_passed_over = Passing::ALL;
        for arm in arms.chunks(2) {
            let (&result, condition) = arm.split_last()?;
            let passes = ranges.contains(self.query.symbols.value(result)?);
            let taken = condition.first().map_or(Passing::ALL, |&condition| self.share(condition));
            if passes {
                passing = either(passing, not_passed_over.and(taken));
            } else {
                not_passed_over = not_passed_over.and(Passing { share: 1.0 - taken.share, ..taken });
            }
        }
        Some(passing.share)
    }

    fn heuristic(&self, subject: ScalarId, values: &Values, ranges: &Ranges) -> Passing {
        let within = |ranges: &Ranges| match (ranges.points(), count(ranges, self.query.symbols[subject].ty)) {
            (Some(_), Some(count)) => any_of(values, count),
            (None, Some(count)) if values.confidence >= Confidence::Low && count < RANGE * values.domain() => {
                Passing { confidence: Confidence::Low, ..any_of(values, count) }
            }
            _ => Passing::guess(RANGE),
        };
        let mut passing = match gaps(ranges).map(|gaps| within(&gaps)) {
            Some(excluded) => Passing { share: (1.0 - values.nulls - excluded.share).max(0.0), ..excluded },
            None => within(ranges),
        };
        if passing.confidence == Confidence::No {
            let partitions = self.partition_share(values, Some(ranges)).unwrap_or(1.0);
            passing.share = (passing.share.min(partitions) / values.kept.max(1e-300)).min(1.0);
        }
        passing
    }

    /// The share of a table's partitions that hold these ranges of a column, or one value of it, if the table is
    /// partitioned on that column.
    fn partition_share(&self, values: &Values, ranges: Option<&Ranges>) -> Option<f64> {
        let source = self.query.source_of(values.subject?)?;
        let by = self.query.table(source).partitioning.as_ref()?;
        let is_column = |scalar| by.counterpart(scalar, self.query.symbols, source) == values.subject;
        let level =
            by.levels.iter().find(|level| matches!(level, Level::Range { subject, .. } if is_column(*subject)))?;
        let reached = ranges.map_or(1, |ranges| by.surviving(level, &|_| Some(ranges.clone())).count());
        Some(reached as f64 / by.surviving(level, &|_| None).count().max(1) as f64)
    }

    /// Takes from `tests` the most equalities that one multi-column statistic, unique index or primary index speaks
    /// for, and gives their share.
    fn take_composite(&self, tests: &mut SmallVec<[&Test; 8]>) -> Option<Passing> {
        let query = self.query;
        let place = |test: &Test| test.points.and(query.symbols.position(query.symbols.column(test.subject)?));
        let places: SmallVec<[_; 8]> = tests.iter().map(|test| place(test)).collect();
        let mut best: Option<(usize, SourceId, &[usize], f64, Confidence)> = None;
        for (at, &(source, _)) in places.iter().enumerate().filter_map(|(at, place)| Some((at, place.as_ref()?))) {
            if places[..at].iter().flatten().any(|earlier| earlier.0 == source) {
                continue;
            }
            let (table, rows) = (query.table(source), query.table_rows(source));
            let counted = query.statistics(source).collected.iter().filter(|statistic| statistic.positions.len() > 1);
            let counted = counted.filter_map(|s| Some((&s.positions[..], s.distinct?, Confidence::High)));
            let unique = table.keys().map(|key| (key, rows, Confidence::High));
            let unknown = |index: &&spoolcast_catalog::Index| {
                let tested = |(test, place): (&&Test, &Option<(SourceId, usize)>)| {
                    place.is_some_and(|(s, p)| s == source && index.columns.contains(&p))
                        && test.passing.confidence == Confidence::No
                };
                tests.iter().zip(&places).any(tested)
            };
            let primary = table.primary_index.iter().filter(unknown);
            let primary = primary.map(|index| (&index.columns[..], rows / ROWS_PER_PRIMARY_VALUE, Confidence::Low));
            for (columns, distinct, confidence) in counted.chain(unique).chain(primary) {
                let covered = columns.iter().filter(|&&position| places.contains(&Some((source, position)))).count();
                let rank = 2 * covered + usize::from(covered == columns.len());
                let enough = covered == columns.len() || (covered > 1 && confidence == Confidence::High);
                if enough && best.is_none_or(|best| rank > best.0) {
                    best = Some((rank, source, columns, distinct, confidence));
                }
            }
        }
        let (rank, source, columns, distinct, confidence) = best?;
        let (mut at, mut product, mut least, mut points, mut guessed) = (0, Passing::ALL, 1.0f64, 1.0, 0);
        tests.retain(|test| {
            let taken = places[at].is_some_and(|(s, position)| s == source && columns.contains(&position));
            at += 1;
            if taken {
                product = product.and(test.after(&mut guessed));
                (least, points) = (least.min(test.passing.share), points * test.points.unwrap_or(1.0));
            }
            !taken
        });
        // Some of the columns pass at least as many rows as all do, so a further equality never raises the estimate.
        let together = (points / distinct.max(1.0)).min(least);
        Some(match rank % 2 {
            1 => Passing { share: together, confidence },
            _ => Passing { share: product.share.max(together), confidence: product.confidence.min(Confidence::Low) },
        })
    }

    fn other(&self, term: ScalarId) -> Passing {
        let Scalar { op, args, size, .. } = &self.query.symbols[term];
        let equal = || {
            let (a, b) = ((self.values)(args[0]), (self.values)(args[1]));
            Passing { share: 1.0 / a.divisor(&b), confidence: a.join_confidence(&b) }
        };
        match op {
            _ if term == ScalarId::FALSE || term == ScalarId::UNKNOWN => Passing { share: 0.0, ..Passing::ALL },
            // Shared parts could make a walk of a huge condition take exponential time.
            _ if *size > 1_000_000 => Passing::guess(OTHER),
            Op::Or => args.iter().map(|&arg| self.share(arg)).fold(Passing { share: 0.0, ..Passing::ALL }, either),
            Op::Not => {
                let passing = self.share(args[0]);
                Passing { share: 1.0 - passing.share, ..passing }
            }
            Op::NotFalse => self.share(args[0]),
            Op::Compare(Comparison::Eq) | Op::Same => equal(),
            Op::Compare(Comparison::Ne) => Passing { share: (1.0 - equal().share).max(0.5), ..equal() },
            Op::Compare(_) if self.query.is_constant(args[1]) => Passing::guess(RANGE),
            Op::Compare(_) => Passing::guess(INEQUALITY),
            _ => Passing::guess(OTHER),
        }
    }
}

/// Equality with any of `count` values, of which nothing else is known.
fn any_of(values: &Values, count: f64) -> Passing {
    if values.confidence < Confidence::Low {
        return Passing::guess((EQUALITY * count).min(RANGE));
    }
    Passing { share: (1.0 - values.nulls) * (count / values.domain()).min(1.0), confidence: values.confidence }
}

/// Guesses add up, as Teradata's do; estimates from statistics are taken to be independent.
fn either(a: Passing, b: Passing) -> Passing {
    let confidence = a.confidence.min(b.confidence).min(Confidence::Low);
    let both = if confidence == Confidence::No { 0.0 } else { a.share * b.share };
    Passing { share: (a.share + b.share - both).min(1.0), confidence }
}

impl Test {
    /// The share that passes after so many equalities without statistics, which this may add to.
    fn after(&self, guessed_equalities: &mut usize) -> Passing {
        let is_guessed =
            self.points == Some(1.0) && (self.passing.confidence, self.passing.share) == (Confidence::No, EQUALITY);
        *guessed_equalities += usize::from(is_guessed);
        if is_guessed && *guessed_equalities > 1 { Passing::guess(FURTHER_EQUALITY) } else { self.passing }
    }

    /// What is left of the subject's values in the rows that pass.
    pub(super) fn restrict(&self, query: QueryContext, values: &mut Values) {
        let (share, keeps_nulls) = (self.passing.share, self.ranges.as_ref().is_some_and(Ranges::has_null));
        let of_values = (share / (1.0 - values.nulls).max(1e-300)).min(1.0);
        let left = |distinct: f64| self.points.map_or(distinct * of_values, |points| points.min(distinct)).max(1.0);
        if values.known > 0.0 {
            values.known = left(values.known);
        }
        if values.guessed > 0.0 {
            values.guessed = (values.guessed * of_values).max(1.0);
        }
        values.present = left(values.present);
        values.kept *= share;
        values.nulls = if keeps_nulls { (values.nulls / share.max(1e-300)).min(1.0) } else { 0.0 };
        let passes = || Some(self.ranges.as_ref()?.contains(query.mode_value(values)?));
        values.mode = match passes() {
            Some(true) => (values.mode / share.max(1e-300)).min(1.0),
            Some(false) => 0.0,
            None if self.only_drops_nulls => (values.mode / share.max(1e-300)).min(1.0),
            None => values.mode,
        };
    }
}

impl Estimates {
    /// The share of a class's rows that pass all of `terms`.
    pub(crate) fn share(&self, query: QueryContext, class: Id, terms: &[ScalarId]) -> f64 {
        let tester = Tester { all: self, query, inputs: &[class], values: &|term| self.values(query, class, term) };
        tester.conjunction(terms).0.share
    }
}
