//! Whether a result is the only one that a statement may give. Teradata settles ties in any way, and the oracle in one.

use itertools::Itertools;
use spoolcast_algebra::{
    Action, ColumnId, Frame, Id, Name, Op, Output, Query, Rel, Size, SortKey, Value, WindowFunction,
};
use spoolcast_catalog::Catalog;

use crate::oracle::answer::{Row, canonical};
use crate::oracle::database::Database;
use crate::verify::logic::statement::last_top;

/// How much of a statement's result on some rows is left to chance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Chance {
    Nothing,
    /// Which rows its last TOP takes, but not how many.
    WhichRows,
    Anything,
}

pub struct Ties<'a> {
    pub catalog: &'a Catalog,
    pub database: &'a Database,
    pub query: &'a Query,
}

impl Ties<'_> {
    pub fn chance(&self) -> Chance {
        let unsettled = (0..self.query.rels.0.len()).map(Id::from).filter(|&id| self.is_settled(id) != Some(true));
        let chance = |id| if Some(id) == last_top(self.query) { Chance::WhichRows } else { Chance::Anything };
        unsettled.map(chance).max().unwrap_or(Chance::Nothing)
    }

    /// Whether ORDER BY leaves the rows of a SELECT only one order.
    pub fn is_order_settled(&self) -> Option<bool> {
        let Action::Select { outputs, order } = &self.query.action else { return Some(true) };
        let runs = self.runs(self.query.root, order, outputs.iter().map(|output| output.column).collect())?;
        Some(runs.iter().all(|run| run.iter().all_equal()))
    }

    fn is_settled(&self, id: Id) -> Option<bool> {
        let runs = |input: Id, order: &[SortKey]| {
            let facts = self.query.rels.facts(&self.query.symbols).swap_remove(input.into());
            facts.outer.is_empty().then(|| self.runs(input, order, facts.columns.iter().collect()))?
        };
        match &self.query.rels[id] {
            Rel::Top { top, input } if !top.with_ties => {
                let runs = runs(*input, &top.order)?;
                let mut left = taken(top.size, runs.iter().map(Vec::len).sum());
                let cut = runs.iter().find(|run| left.checked_sub(run.len()).map(|rest| left = rest).is_none());
                Some(left == 0 || cut.is_none_or(|run| run.iter().all_equal()))
            }
            Rel::Window { window, input }
                if window.calls.iter().any(|call| minds_ties(&self.query.symbols[call.scalar].op)) =>
            {
                let partition =
                    window.partition.iter().map(|column| SortKey { column, descending: false, nulls_first: true });
                let order = partition.chain(window.order.iter().copied()).collect_vec();
                Some(runs(*input, &order)?.iter().all(|run| run.iter().all_equal()))
            }
            Rel::Sample { sample, input } => {
                let rows = runs(*input, &[])?.concat().len();
                Some(
                    matches!(sample.sizes[..], [Size::Rows(size)] if size as usize >= rows) && !sample.with_replacement,
                )
            }
            _ => Some(true),
        }
    }

    /// Some columns of an operator's rows in an order, in runs of those that tie.
    fn runs(&self, root: Id, order: &[SortKey], columns: Vec<ColumnId>) -> Option<Vec<Vec<Row>>> {
        let output = |column| Output { name: Name::default(), column, format: None, title: None };
        let outputs = order.iter().map(|key| key.column).chain(columns).map(output).collect();
        let query = Query { root, action: Action::Select { outputs, order: order.into() }, ..self.query.clone() };
        let rows = self.database.evaluate(self.catalog, &query).ok()?.rows;
        let sort_key = |row: &Row| -> Vec<Value> {
            order.iter().zip(row).map(|(key, value)| canonical(value, query.symbols[key.column].ty)).collect()
        };
        let runs = rows.into_iter().chunk_by(sort_key);
        Some(runs.into_iter().map(|(_, run)| run.map(|row| row[order.len()..].to_vec()).collect()).collect())
    }
}

/// How many of some rows a TOP takes.
fn taken(size: Size, rows: usize) -> usize {
    match size {
        Size::Rows(count) => count as usize,
        Size::Fraction(share) => {
            (share.units as u128 * rows as u128).div_ceil(10_u128.pow(share.scale.into())) as usize
        }
    }
}

/// Whether a window function tells apart rows that tie in its order.
fn minds_ties(call: &Op) -> bool {
    use WindowFunction::{Aggregate, CumeDist, DenseRank, PercentRank, Rank};
    !matches!(
        call,
        Op::Window { function: Rank | DenseRank | PercentRank | CumeDist, .. }
            | Op::Window { function: Aggregate(_), frame: None | Some(Frame { start: None, end: None }) }
    )
}
