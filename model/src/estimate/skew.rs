//! How unevenly rows fall when they are hashed on some keys, whatever the number of AMPs.

use recursive::recursive;
use spoolcast_algebra::{Id, Op, Scalar, ScalarId};

use super::context::{QueryContext, case_arms};
use super::estimates::Estimates;
use super::expressions::LARGEST_EXPRESSION;
use super::values::Values;
use crate::steps::SkewCause;

/// A value counts as frequent if it has more than this many times the rows of the average value (assumed).
const FREQUENT_OVER_AVERAGE: f64 = 2.0;

/// A selectivity above this keeps every row, but for rounding.
const ALL_BUT_ROUNDING: f64 = 0.999_999;

/// How the rows of a relation are spread over the values of some keys.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeySpread {
    /// The fraction of rows with the most frequent key, which all go to one AMP.
    pub hot: f64,
    /// Why that many have it.
    pub cause: SkewCause,
    /// The distinct keys.
    pub values: f64,
}

/// How far [`KeySpread::hot`] hangs on a frequent value that the statistics do not name.
pub(crate) struct SkewDoubt {
    /// The table column that has that value.
    pub column: ScalarId,
    pub least_hot: f64,
    pub most_hot: f64,
}

impl KeySpread {
    /// Without a key, all rows hash alike.
    const NO_KEY: KeySpread = KeySpread { hot: 1.0, cause: SkewCause::FewValues, values: 1.0 };

    /// hot = the greatest of 1 / the distinct values, the most frequent value's fraction and that of NULL.
    fn of_one_key(values: &Values) -> KeySpread {
        let average = 1.0 / values.present;
        let (hot, cause) = if values.nulls > average.max(values.mode) {
            (values.nulls, SkewCause::NullKeys)
        } else if values.mode > FREQUENT_OVER_AVERAGE * average {
            (values.mode, SkewCause::FrequentValue)
        } else {
            (average.max(values.mode), SkewCause::FewValues)
        };
        KeySpread { hot, cause, values: values.present }
    }

    /// With one more key. Keys are taken to be independent, and the cause is that of the side which spreads rows more.
    fn with(self, key: KeySpread) -> KeySpread {
        let cause = if key.hot < self.hot || self.values == 1.0 { key.cause } else { self.cause };
        KeySpread { hot: self.hot * key.hot, cause, values: self.values * key.values }
    }

    /// With a fraction of the rows NULL in all keys through padding. They hash as the keys' own NULLs do.
    fn with_padding(self, padded: f64) -> KeySpread {
        if padded <= self.hot {
            return self;
        }
        let own_nulls = if self.cause == SkewCause::NullKeys { self.hot * (1.0 - padded) } else { 0.0 };
        KeySpread { hot: padded + own_nulls, cause: SkewCause::OuterJoinPadding, values: self.values }
    }
}

/// Whether to count the skew that Teradata's optimizer does not see: the NULLs of outer-join padding, and the NULLs
/// and defaults of expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HiddenSkew {
    Ignored,
    Seen,
}

impl Estimates {
    /// How the rows of a class are spread over the values of `keys`.
    pub fn key_spread(&self, query: QueryContext, class: Id, keys: &[ScalarId], hidden: HiddenSkew) -> KeySpread {
        let mut spread = KeySpread::NO_KEY;
        // Columns that one outer join pads are NULL together, so this is the least over the keys, not the product.
        let mut padded = if hidden == HiddenSkew::Seen { 1.0_f64 } else { 0.0 };
        for &key in keys {
            if query.is_constant(key) {
                continue;
            }
            let mut values = self.values(query, class, key);
            if hidden == HiddenSkew::Seen {
                let definition = query.projected_from(class, key);
                if query.symbols.column(definition).is_none() {
                    self.reveal_defaults(query, class, definition, &mut values);
                }
            }
            if padded > 0.0 {
                padded = padded.min(self.padded_fraction(query, class, key).unwrap_or(0.0));
            }
            spread = spread.with(KeySpread::of_one_key(&values));
        }
        spread.with_padding(padded)
    }

    /// Puts into the `values` of a CASE, COALESCE or NULLIF the NULLs and the frequent value that it produces.
    #[recursive]
    fn reveal_defaults(&self, query: QueryContext, class: Id, expression: ScalarId, values: &mut Values) {
        let Scalar { op, args, size, .. } = &query.symbols[query.unconverted(expression)];
        if *size > LARGEST_EXPRESSION {
            return;
        }
        let mut nulls = 0.0;
        let mut mode = 0.0_f64;
        // The fraction of rows that no earlier arm or argument has settled.
        let mut remaining = 1.0;
        match op {
            Op::Case => {
                for (condition, result) in case_arms(args) {
                    let taken = match condition {
                        Some(condition) => self.selectivity(query, class, &query.symbols.conjuncts(condition)),
                        None => 1.0,
                    };
                    let result = self.revealed_values(query, class, result);
                    nulls += remaining * taken * result.nulls;
                    mode = mode.max(remaining * taken * result.mode);
                    remaining *= 1.0 - taken;
                }
            }
            Op::Coalesce => {
                for &arg in args {
                    let result = self.revealed_values(query, class, arg);
                    let padded = self.padded_fraction(query, class, arg).unwrap_or(0.0);
                    mode = mode.max(remaining * (1.0 - padded) * result.mode);
                    remaining *= padded + (1.0 - padded) * result.nulls;
                }
                nulls = remaining;
            }
            Op::NullIf => {
                let tested = self.revealed_values(query, class, args[0]);
                let nulled_value = query.symbols.value(args[1]);
                if nulled_value.is_some() && nulled_value == query.mode_value(&tested) {
                    nulls = tested.nulls + tested.mode;
                } else {
                    nulls = tested.nulls;
                    mode = tested.mode;
                }
            }
            _ => return,
        }
        values.nulls = nulls.min(1.0);
        values.mode = mode;
    }

    /// The values of an argument of such an expression. Its mode is at least an average value: 1 for a constant.
    fn revealed_values(&self, query: QueryContext, class: Id, arg: ScalarId) -> Values {
        let mut values = self.values(query, class, arg);
        self.reveal_defaults(query, class, arg, &mut values);
        values.mode = values.mode.max((1.0 - values.nulls) / values.present);
        values
    }

    /// Where the skew on `key` hangs on a frequent value that the statistics count but do not name: how far.
    pub fn skew_doubt(&self, query: QueryContext, class: Id, key: ScalarId) -> Option<SkewDoubt> {
        // A CASE or NULLIF may or may not single that value out.
        let expression = &query.symbols[query.unconverted(query.projected_from(class, key))];
        if matches!(expression.op, Op::Case | Op::NullIf) {
            let columns = expression.columns.iter().map(|column| query.symbols.read(column));
            let doubtful = columns.filter_map(|column| self.unnamed_mode(query, class, column));
            let (column, values) = doubtful.max_by(|(_, first), (_, second)| first.mode.total_cmp(&second.mode))?;
            let hot = self.key_spread(query, class, &[key], HiddenSkew::Seen).hot;
            return Some(SkewDoubt {
                column,
                least_hot: hot.min(1.0 / values.domain()),
                most_hot: hot.max(values.mode),
            });
        }

        // A condition on the key may or may not have removed it, unless it removed only NULLs.
        let (column, values) = self.unnamed_mode(query, class, key)?;
        let nulls = query.statistic(column).and_then(|statistic| Some(statistic.nulls? / statistic.rows?.max(1.0)));
        if values.applied_selectivity >= ALL_BUT_ROUNDING * (1.0 - nulls.unwrap_or(0.0)) {
            return None;
        }
        let most_hot = (values.mode / values.applied_selectivity).min(1.0);
        Some(SkewDoubt { column, least_hot: 1.0 / values.present, most_hot })
    }

    /// The table column behind `term` and its values, if one of them is frequent but the statistics do not say which.
    fn unnamed_mode(&self, query: QueryContext, class: Id, term: ScalarId) -> Option<(ScalarId, Values)> {
        let values = self.values(query, class, term);
        let is_frequent = values.mode * values.counted_distinct.max(1.0) > FREQUENT_OVER_AVERAGE;
        if !is_frequent || query.mode_value(&values).is_some() {
            return None;
        }
        Some((values.origin?, values))
    }
}
