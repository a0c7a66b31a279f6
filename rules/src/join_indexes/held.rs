//! What a join index holds, in a query's terms.

use recursive::recursive;
use spoolcast_algebra::{ColumnId, ColumnSet, Op, ScalarId, Scalars};

use super::block::Block;
use super::definition::IndexDefinition;
use super::matching::{Match, are_interchangeable};
use super::premises::Premises;
use crate::context::Context;

/// The query's scalars that are at hand, in the index or in rows that are joined back to it.
pub(super) struct Held {
    /// Each with the scalar that reads it.
    pub values: Vec<(ScalarId, ScalarId)>,
    /// What holds of the index's rows.
    pub premises: Premises,
    /// The columns of an index that groups. Each holds just one of the values that were equal in its group.
    pub representatives: ColumnSet,
    /// The calls that such an index has the results of, each with its column.
    pub totals: Vec<(ScalarId, ColumnId)>,
    /// Its columns that it is grouped by, if it holds them all.
    pub keys: Option<ColumnSet>,
}

impl Held {
    /// `columns` are those of the query's reference to the index.
    pub fn new(cx: &Context, index: &IndexDefinition, block: &Block, found: &Match, columns: &[ColumnId]) -> Held {
        let premises = Premises::new(cx, &block.inner, found.terms.iter().copied());
        let mut held =
            Held { values: Vec::new(), premises, representatives: ColumnSet::new(), totals: Vec::new(), keys: None };
        let is_grouped = block.keys.is_some();
        for ((&own, &value), &column) in index.values.iter().zip(&found.values).zip(columns) {
            let Some(value) = value else { continue };
            // What an index computes from a group's keys is not what each of the group's rows would give.
            if is_grouped && index.keys().all(|key| key != own) {
                held.totals.push((value, column));
            } else {
                held.values.push((value, cx.symbols.read(column)));
            }
        }
        if is_grouped {
            held.representatives = columns.iter().copied().collect();
            held.keys =
                index.keys().map(|key| Some(columns[index.values.iter().position(|&own| own == key)?])).collect();
        }
        held
    }

    /// A scalar of the query over what is at hand.
    #[recursive]
    pub fn express(&self, cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
        if let Some(held) = self.find(cx, scalar) {
            return Some(held);
        }
        if matches!(cx.symbols[scalar].op, Op::Column(_) | Op::Aggregate { .. }) {
            return None;
        }
        let args = cx.symbols[scalar].args.clone().into_iter().map(|arg| self.express(cx, arg));
        let args = args.collect::<Option<Scalars>>()?;
        Some(cx.symbols.with_args(scalar, &args))
    }

    /// The same, if it has one value for all the rows that a row of the index stands for.
    pub fn express_for_group(&self, cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
        let expressed = self.express(cx, scalar)?;
        let is_column = cx.symbols.column(expressed).is_some();
        (is_column || cx.respects_equality(expressed, &self.representatives)).then_some(expressed)
    }

    fn find(&self, cx: &Context, scalar: ScalarId) -> Option<ScalarId> {
        let reader = |wanted| self.values.iter().find(|&&(value, _)| value == wanted).map(|&(_, reader)| reader);
        reader(scalar).or_else(|| {
            let column = cx.symbols.column(scalar)?;
            let is_same =
                |&other: &ScalarId| cx.symbols.column(other).is_some_and(|it| are_interchangeable(cx, column, it));
            self.premises.equals(scalar).iter().copied().filter(is_same).find_map(reader)
        })
    }

    /// Adds the columns that keep a scalar from being expressed.
    #[recursive]
    pub fn add_missing(&self, cx: &Context, scalar: ScalarId, missing: &mut ColumnSet) {
        if self.find(cx, scalar).is_none() {
            missing.extend(cx.symbols.column(scalar));
            for &arg in &cx.symbols[scalar].args {
                self.add_missing(cx, arg, missing);
            }
        }
    }
}
