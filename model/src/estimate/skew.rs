//! How rows clump together when they are hashed on some keys.

use recursive::recursive;
use spoolcast_algebra::{Id, JoinKind, Op, Rel, Scalar, ScalarId, Value};

use super::{Estimates, QueryContext, Values};
use crate::steps::SkewCause;

/// The rows that hash alike, whatever the number of AMPs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KeySpread {
    /// The share of rows with the most frequent key.
    pub hot: f64,
    pub cause: SkewCause,
    /// The distinct keys.
    pub values: f64,
}

/// Whether to count the skew that Teradata's optimizer does not see: the NULLs of outer-join padding, and the NULLs
/// and defaults of expressions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HiddenSkew {
    Ignored,
    Seen,
}

impl<'a> QueryContext<'a> {
    /// The most frequent value, if the statistics name it.
    pub(crate) fn mode_value(self, values: &Values) -> Option<&'a Value> {
        let statistic = self.statistic(values.subject?)?;
        let most = statistic.frequent.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(value, _)| value);
        statistic.mode.as_ref().or(most)
    }
}

impl Estimates {
    /// How the rows of a class clump on `keys`. With `hidden`, this includes what Teradata's optimizer does not see:
    /// the NULLs of outer-join padding, and the NULLs and defaults of expressions.
    pub(crate) fn key_spread(
        &self,
        query: QueryContext,
        class: Id,
        keys: &[ScalarId],
        hidden: HiddenSkew,
    ) -> KeySpread {
        let hidden = hidden == HiddenSkew::Seen;
        let mut all = KeySpread { hot: 1.0, cause: SkewCause::FewValues, values: 1.0 };
        // Columns that one outer join pads are NULL together.
        let mut padded = if hidden && !keys.is_empty() { 1.0f64 } else { 0.0 };
        for &key in keys.iter().filter(|&&key| !query.is_constant(key)) {
            let mut values = self.values(query, class, key);
            if let Some(key) =
                hidden.then(|| self.defined(query, class, key)).filter(|&key| query.symbols[key].size > 1)
            {
                self.look_into(query, class, key, &mut values);
            }
            if padded > 0.0 {
                padded = padded.min(self.padding(query, class, key).unwrap_or(0.0));
            }
            let mode = values.mode;
            let (mut hot, mut cause) = (1.0 / values.present, SkewCause::FewValues);
            if mode > hot {
                (hot, cause) = (mode, if mode > 2.0 * hot { SkewCause::FrequentValue } else { cause });
            }
            if values.nulls > hot {
                (hot, cause) = (values.nulls, SkewCause::NullKeys);
            }
            if hot < all.hot || all.values == 1.0 {
                all.cause = cause;
            }
            (all.hot, all.values) = (all.hot * hot, all.values * values.present);
        }
        if padded > all.hot {
            let also_null = if all.cause == SkewCause::NullKeys { all.hot * (1.0 - padded) } else { 0.0 };
            (all.hot, all.cause) = (padded + also_null, SkewCause::OuterJoinPadding);
        }
        all
    }

    /// The expression that a column holds, if the class computes it.
    fn defined(&self, query: QueryContext, class: Id, key: ScalarId) -> ScalarId {
        let mut bindings =
            if let Rel::Project { bindings, .. } = query.first(class) { bindings.iter() } else { [].iter() };
        bindings.find(|binding| query.symbols.read(binding.column) == key).map_or(key, |binding| binding.scalar)
    }

    /// Adds the NULLs and the constants that CASE, COALESCE and NULLIF produce.
    #[recursive]
    fn look_into(&self, query: QueryContext, class: Id, key: ScalarId, values: &mut Values) {
        let Scalar { op, args, size, .. } = &query.symbols[query.unconverted(key)];
        let of = |arg| {
            let mut values = self.values(query, class, arg);
            self.look_into(query, class, arg, &mut values);
            values.mode = values.mode.max((1.0 - values.nulls) / values.present);
            values
        };
        let (mut reached, mut nulls, mut mode) = (1.0, 0.0, 0.0f64);
        match op {
            _ if *size > 500 => return,
            Op::Case => {
                for arm in args.chunks(2) {
                    let taken = if let [when, _] = *arm {
                        self.share(query, class, &query.symbols.conjuncts(when))
                    } else {
                        1.0
                    };
                    let result = of(arm[arm.len() - 1]);
                    (nulls, mode) = (nulls + reached * taken * result.nulls, mode.max(reached * taken * result.mode));
                    reached *= 1.0 - taken;
                }
            }
            Op::Coalesce => {
                for &arg in args {
                    let (result, padded) = (of(arg), self.padding(query, class, arg).unwrap_or(0.0));
                    mode = mode.max(reached * (1.0 - padded) * result.mode);
                    reached *= padded + (1.0 - padded) * result.nulls;
                }
                nulls = reached;
            }
            Op::NullIf => {
                let value = of(args[0]);
                let is_mode = query.mode_value(&value).zip(query.symbols.value(args[1])).is_some_and(|(a, b)| a == b);
                (nulls, mode) = if is_mode { (value.nulls + value.mode, 0.0) } else { (value.nulls, value.mode) };
            }
            _ => return,
        }
        (values.nulls, values.mode) = (nulls.min(1.0), mode);
    }

    /// The share of a class's rows in which an outer join has made `term` NULL, if one can have.
    #[recursive]
    pub(super) fn padding(&self, query: QueryContext, class: Id, term: ScalarId) -> Option<f64> {
        let (columns, facts) = (&query.symbols[term].columns, &query.classes[class].facts);
        if columns.is_subset(&facts.not_null) || !query.symbols.is_null_when(term, columns) {
            return None;
        }
        let rel = query.first(class);
        if let Some(binding) = rel.bindings().iter().find(|binding| query.symbols.read(binding.column) == term) {
            return self.padding(query, rel.inputs()[0], binding.scalar);
        }
        let side = rel.inputs().iter().position(|&input| query.returns(input, term))?;
        let below = self.padding(query, rel.inputs()[side], term);
        match *rel {
            Rel::Join { kind, .. } if kind == JoinKind::Full || (side == 1 && kind.pads_right()) => {
                let here = self[class].padded[side];
                Some(here + (1.0 - here) * below.unwrap_or(0.0))
            }
            // A padded row matches nothing, so it is not multiplied as the others are.
            Rel::Join { on, .. } if query.symbols[on].columns.intersects(columns) => {
                below.map(|share| share * (self[rel.inputs()[side]].rows() / self[class].rows()).min(1.0))
            }
            Rel::Aggregate { .. } => None,
            _ => below,
        }
    }

    /// Where the skew on `key` hangs on a frequent value that the statistics do not name: the table column that has
    /// it, and the share of rows with the most frequent key if it is, and if it is not, the one that matters.
    pub(crate) fn skew_doubt(&self, query: QueryContext, class: Id, key: ScalarId) -> Option<(ScalarId, f64, f64)> {
        let unnamed = |term: ScalarId| {
            let values = self.values(query, class, term);
            let frequent = values.mode * values.known.max(1.0) > 2.0 && query.mode_value(&values).is_none();
            Some((values.subject.filter(|_| frequent)?, values))
        };
        let seen = self.key_spread(query, class, &[key], HiddenSkew::Seen).hot;
        let expression = &query.symbols[query.unconverted(self.defined(query, class, key))];
        if matches!(expression.op, Op::Case | Op::NullIf) {
            let tested = expression.columns.iter().filter_map(|column| unnamed(query.symbols.read(column)));
            let (column, values) = tested.max_by(|a, b| a.1.mode.total_cmp(&b.1.mode))?;
            return Some((column, seen.min(1.0 / values.domain()), values.mode.max(seen)));
        }
        // A condition on the key may or may not have removed its frequent value.
        let (column, values) = unnamed(key)?;
        let nulls = query.statistic(column).and_then(|s| Some(s.nulls? / s.rows?.max(1.0))).unwrap_or(0.0);
        (values.kept < 0.999_999 * (1.0 - nulls))
            .then(|| (column, 1.0 / values.present, (values.mode / values.kept).min(1.0)))
    }
}
