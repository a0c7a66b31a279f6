//! Whether a result is the only one that a statement may give. Teradata settles ties in any way, and the oracle in one.

use std::ops::Range;

use itertools::Itertools;
use spoolcast_algebra::{
    Action, Binding, Collation, ColumnId, Frame, Id, Name, Op, Output, Query, Rel, Size, SortKey, Value, WindowFunction,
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
        let unsettled = (0..self.query.rels.0.len())
            .map(Id::from)
            .filter(|&id| self.is_settled(id) != Some(true) || !self.spells_alike(id));
        let chance = |id| if Some(id) == last_top(self.query) { Chance::WhichRows } else { Chance::Anything };
        unsettled.map(chance).max().unwrap_or(Chance::Nothing)
    }

    /// The places of the first rows of a SELECT that its ORDER BY leaves in any order. `None` if that is not known.
    pub fn open_run(&self) -> Option<Option<Range<usize>>> {
        let Action::Select { outputs, order } = &self.query.action else { return None };
        let runs = self.runs(self.query.root, order, outputs.iter().map(|output| output.column).collect())?;
        Some(runs.iter().position(|run| !run.iter().all_equal()).map(|at| {
            let start = runs[..at].iter().map(Vec::len).sum();
            start..start + runs[at].len()
        }))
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

    /// Whether the equal texts of which an operator returns any one are spelled alike.
    fn spells_alike(&self, id: Id) -> bool {
        let Query { rels, symbols, .. } = self.query;
        let keys = match &rels[id] {
            Rel::Aggregate { grouping, .. } => grouping.keys.iter().collect(),
            Rel::Rollup { rollup, .. } => rollup.keys.iter().map(|&(_, key)| key).collect(),
            Rel::Window { .. } => Vec::new(),
            _ => return true,
        };
        let calls = rels[id].scalars().filter(|&call| symbols[call].ty.text().is_some());
        let picked = keys
            .into_iter()
            .map(|key| symbols.read(key))
            .chain(calls.flat_map(|call| symbols[call].args.first().copied()));
        picked.filter(|&text| symbols[text].ty.text().is_some()).all(|text| {
            let mut query = self.query.clone();
            let column = query.symbols.add_computed(Name::default(), text);
            let root = query
                .rels
                .add(Rel::Project { bindings: [Binding { column, scalar: text }].into(), input: rels[id].inputs()[0] });
            let order = [SortKey { column, descending: false, nulls_first: true }];
            match (Ties { query: &query, ..*self }).runs(root, &order, vec![column]) {
                Some(runs) => runs.iter().all(|run| run.iter().all_equal()),
                // A correlated input cannot be run alone.
                None => self.tables_spell_alike(),
            }
        })
    }

    /// Whether no two texts in the statement's tables are equal but for their case or their trailing blanks.
    fn tables_spell_alike(&self) -> bool {
        let rows = self.query.symbols.sources().iter().flat_map(|source| self.database.rows(source.table));
        let texts = rows.flatten().filter(|value| value.as_str().is_some()).unique();
        texts.map(|text| text.canonical(Collation::CaseBlind)).all_unique()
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
