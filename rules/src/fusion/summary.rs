//! Relations that have one row for each value of their keys, and one grouping that gives the rows of several.

use itertools::Itertools;
use spoolcast_algebra::{Aggregate, Binding, ColumnId, ColumnSet, Comparison, DataType, Id, Op, Rel, ScalarId, Value};

use crate::context::Context;
use crate::fusion::absence::Absent;
use crate::fusion::calls::Calls;
use crate::fusion::common::{CommonSource, Counterparts};
use crate::fusion::reading::Reading;
use crate::fusion::stand_in::StandIn;

/// A grouping, with the filters and projections over it.
#[derive(Clone)]
pub struct Summary {
    /// The rows that are grouped.
    pub source: Reading,
    pub keys: Vec<ColumnId>,
    pub calls: Vec<Binding>,
    having: Vec<ScalarId>,
    computed: Vec<Binding>,
    /// Whether it has its one row even if the source has none.
    is_total: bool,
}

impl Summary {
    /// The groups of `source`, which has the `keys`, with these calls.
    pub fn new(cx: &mut Context, source: Id, keys: Vec<ColumnId>, calls: Vec<Binding>) -> Option<Self> {
        if !cx.is_repeatable(source) || !calls.iter().all(|call| can_be_masked(cx, call.scalar)) {
            return None;
        }
        let source = Reading::of(cx, source);
        Some(Self { source, keys, calls, having: Vec::new(), computed: Vec::new(), is_total: false })
    }

    /// The grouping at or just under `id`.
    pub fn of_grouping(cx: &mut Context, id: Id) -> Option<Self> {
        let mut below = id;
        while let Rel::Filter { input, .. } | Rel::Project { input, .. } | Rel::Keep { input, .. } = cx[below] {
            below = input;
        }
        let Rel::Aggregate { grouping, input } = cx[below].clone() else { return None };
        let Reading { leaves, terms, computed } = Reading::of(cx, id);
        if grouping.is_partial || leaves != [below] {
            return None;
        }
        // A key that has one value tells no groups apart, and may have another in each of several summaries.
        let mut implied = Vec::new();
        cx.add_implied(input, &mut implied);
        let equalities = implied.iter().filter_map(|&term| cx.exact_equality(term));
        let pinned: ColumnSet = equalities
            .filter(|&(_, b)| cx.symbols[b].columns.is_empty())
            .filter_map(|(a, _)| cx.symbols.column(a))
            .collect();
        let mut calls = grouping.calls.clone();
        for key in (&grouping.keys & &pinned).iter() {
            calls.push(only_value(cx, key)?);
        }
        let keys = (&grouping.keys - &pinned).iter().collect();
        Some(Self { having: terms, computed, is_total: grouping.keys.is_empty(), ..Self::new(cx, input, keys, calls)? })
    }

    /// The rows of `id`, of which no two may agree on `keys`, as groups of one.
    pub fn of_unique_rows(cx: &mut Context, id: Id, keys: Vec<ColumnId>) -> Option<Self> {
        let others = cx.columns(id) - &keys.iter().copied().collect();
        let calls = others.iter().map(|column| only_value(cx, column)).collect::<Option<_>>()?;
        Self::new(cx, id, keys, calls)
    }

    /// Tells it that its keys are joined on, so that no group with a NULL among them matters.
    pub fn joined_on_keys(mut self, cx: &Context) -> Self {
        self.source.drop_null_tests(cx, &self.keys.iter().copied().collect());
        self
    }

    /// Its row in terms of groups of a common source, whose `keys` are those of its own, in their order. Its own rows
    /// there are those that pass `condition`.
    pub fn stand_in(
        &self,
        cx: &mut Context,
        counterparts: &Counterparts,
        condition: ScalarId,
        keys: &[ScalarId],
        calls: &mut Calls,
    ) -> Option<StandIn> {
        let mut own_calls = self.calls.clone();
        let mut values = Vec::new();
        let mut null_if_absent = ColumnSet::new();
        let keys = self.keys.iter().zip(keys).map(|(&column, &scalar)| Binding { column, scalar }).collect_vec();
        for key in &keys {
            // The group of 'a' and 'A' may go by a spelling that these rows do not have.
            let has_own_spelling = condition == ScalarId::TRUE && matches!(calls, Calls::Grouping(_));
            if !has_own_spelling && cx.symbols[key.column].ty.has_loose_equality() {
                own_calls.push(only_value(cx, key.column)?);
            } else {
                values.push(*key);
            }
        }
        let mut count_of_rows = None;
        for call in own_calls {
            let mut scalar = counterparts.scalar(cx, call.scalar);
            let counts_rows = cx.is_count(scalar) && cx.symbols[scalar].args.is_empty();
            // Of no rows a sum of ones is NULL, as the count of a group that does not exist is after an outer join.
            if counts_rows && !self.is_total && condition != ScalarId::TRUE {
                let ty = cx.symbols[scalar].ty;
                let one = cx.symbols.literal(Value::Integer(1), ty);
                scalar = cx.call(Aggregate::Sum, &[one], ty);
            }
            let name = cx.symbols[call.column].name.clone();
            let value = calls.add(cx, &name, scalar, condition)?;
            if counts_rows {
                count_of_rows = Some(value);
            }
            if !cx.is_count(scalar) {
                null_if_absent.insert(call.column);
            }
            values.push(Binding { scalar: value, ..call });
        }
        let exists = if self.is_total || (condition == ScalarId::TRUE && !keys.is_empty()) {
            ScalarId::TRUE
        } else {
            has_rows(cx, count_of_rows, condition, calls)?
        };
        let mut stand_in = StandIn { keys, values, exists, null_if_absent, conditions: Vec::new() };
        for call in &self.calls {
            self.shield(cx, &mut stand_in, call.column)?;
        }
        stand_in.conditions = self.having.iter().map(|&term| cx.inline(term, &stand_in.values)).collect();
        for binding in &self.computed {
            if cx.symbols.is_null_when(binding.scalar, &stand_in.null_if_absent) {
                stand_in.null_if_absent.insert(binding.column);
            }
            stand_in.values.push(Binding { scalar: cx.inline(binding.scalar, &stand_in.values), ..*binding });
            self.shield(cx, &mut stand_in, binding.column)?;
        }
        Some(stand_in)
    }

    /// Makes a column NULL where the group does not exist, if something could fail on what it would be there. `None`
    /// if something could fail on that NULL too.
    fn shield(&self, cx: &mut Context, stand_in: &mut StandIn, column: ColumnId) -> Option<()> {
        if stand_in.exists == ScalarId::TRUE {
            return Some(());
        }
        let own = || self.having.iter().copied().chain(self.computed.iter().map(|binding| binding.scalar));
        if !stand_in.null_if_absent.contains(column) && Absent::Zero(column).is_harmful(cx, own()) {
            for value in stand_in.values.iter_mut().filter(|value| value.column == column) {
                value.scalar = cx.only_if(stand_in.exists, value.scalar);
            }
            stand_in.null_if_absent.insert(column);
        }
        let could_fail = stand_in.null_if_absent.contains(column) && Absent::Null(column).is_harmful(cx, own());
        (!could_fail).then_some(())
    }
}

/// Whether a group has any row that passes `condition`.
fn has_rows(cx: &mut Context, count: Option<ScalarId>, condition: ScalarId, calls: &mut Calls) -> Option<ScalarId> {
    let witness = match count {
        Some(count) => count,
        // Unlike a new count, this cannot overflow.
        None => {
            let one = cx.integer(1);
            let greatest = cx.call(Aggregate::Max, &[one], DataType::Integer);
            calls.add(cx, &"has_rows".into(), greatest, condition)?
        }
    };
    let zero = cx.integer(0);
    Some(cx.symbols.compare(witness, Comparison::Gt, zero))
}

/// A call that gives a column's value in a group whose rows agree on it.
fn only_value(cx: &mut Context, column: ColumnId) -> Option<Binding> {
    let ty = cx.symbols[column].ty;
    let has_order = !matches!(
        ty,
        DataType::Large(_) | DataType::Period(_) | DataType::RowId { .. } | DataType::Unknown | DataType::Boolean
    );
    has_order.then(|| Binding { column, scalar: cx.call(Aggregate::Max, &[cx.symbols.read(column)], ty) })
}

/// Whether a call passes over the rows in which its argument is NULL.
pub fn can_be_masked(cx: &Context, call: ScalarId) -> bool {
    use Aggregate::*;
    let Op::Aggregate { function, .. } = cx.symbols[call].op else { return false };
    matches!(function, Avg | Count | Max | Min | Sum | StddevPop | StddevSamp | VarPop | VarSamp) && cx.is_pure(call)
}

/// One grouping that gives the rows of several summaries.
pub struct Fused {
    pub rows: Id,
    /// In the order of the first summary's.
    pub keys: Vec<ColumnId>,
    /// One for each summary.
    pub stand_ins: Vec<StandIn>,
}

impl Fused {
    /// `None` unless the summaries group a common source by the same keys.
    pub fn of(cx: &mut Context, summaries: &[Summary]) -> Option<Self> {
        let readings = summaries.iter().map(|summary| summary.source.clone()).collect();
        let CommonSource { rows, conditions, mut counterparts } = CommonSource::of(cx, readings)?;
        let mut computed = Vec::new();
        let keys = summaries.iter().map(|summary| counterparts.columns_for(cx, summary.keys.clone(), &mut computed));
        let keys = keys.collect_vec();
        let key_set = keys.iter().map(|own| own.iter().copied().collect::<ColumnSet>()).all_equal_value().ok()?;
        let mut calls = Vec::new();
        let mut stand_ins = Vec::new();
        for ((summary, condition), keys) in summaries.iter().zip(conditions).zip(&keys) {
            let keys = keys.iter().map(|&key| cx.symbols.read(key)).collect_vec();
            stand_ins.push(summary.stand_in(cx, &counterparts, condition, &keys, &mut Calls::Grouping(&mut calls))?);
        }
        if key_set.is_empty() && calls.is_empty() {
            return None;
        }
        let rows = cx.project(rows, computed);
        Some(Self { rows: cx.aggregate(rows, key_set, calls), keys: keys[0].clone(), stand_ins })
    }
}
