//! Running one operator on SQLite: once for each AMP, or once over the rows of all.

use std::sync::Arc;

use spoolcast_algebra::{DefinitionId, Facts, Id, Name, Reader, Rel, SortKey, Tree};

use crate::oracle::allowance::Allowance;
use crate::oracle::answer::Row;
use crate::oracle::error::Error;
use crate::oracle::relation::{Relation, pick, places};
use crate::oracle::sqlite::{Fragment, Sqlite};
use crate::steps::rows::PlacedRows;
use crate::steps::runner::PlanRunner;

/// How an operator that is given to [`PlanRunner::on_each_amp`] names its input at this position.
pub fn input_id(position: usize) -> Id {
    Id::from(position)
}

/// A leaf that stands for these rows. Its definition is never looked up.
fn leaf(rows: &PlacedRows) -> Rel {
    let columns = rows.columns.iter().map(|&column| (column, column)).collect();
    Rel::Shared(Arc::new(Reader { definition: DefinitionId(0), alias: Name::default(), columns }))
}

impl PlanRunner<'_> {
    /// Runs an operator once for each AMP that has rows, on those rows alone.
    pub fn on_each_amp(&mut self, rel: Rel, inputs: &[PlacedRows], order: &[SortKey]) -> Result<PlacedRows, Error> {
        let symbols = &self.symbols;
        let mut tree = Tree(inputs.iter().map(leaf).collect());
        let root = tree.add(rel);
        let facts = &tree.facts(symbols);
        let Facts { columns, outer, .. } = &facts[usize::from(root)];
        if let Some(column) = outer.iter().next() {
            return Err(Error::missing(symbols, column));
        }
        let columns: Vec<_> = columns.iter().collect();
        let fragment = Fragment { tree: &tree, facts, root, columns: &columns, order };
        let (by_amp, overmatched) =
            Sqlite::with(symbols, Some(self.catalog.system.current_date()), &Allowance::default(), |sqlite| {
                results_by_amp(inputs, |amp| {
                    sqlite.run(fragment, &mut |_, leaf, columns| {
                        let input = &inputs[usize::from(leaf)];
                        Ok(pick(input.seen_by(amp), &places(symbols, &input.columns, columns.iter().copied())?))
                    })
                })
            })?;
        self.overmatched |= overmatched;
        Ok(PlacedRows { columns, by_amp, duplicated: Vec::new() })
    }

    /// Runs an operator that sees the rows of all AMPs.
    pub fn on_all_rows<const N: usize>(
        &mut self,
        rel: Rel,
        inputs: [Relation; N],
        order: &[SortKey],
    ) -> Result<Relation, Error> {
        let on_one_amp =
            |Relation { columns, rows }| PlacedRows { columns, by_amp: vec![rows], duplicated: Vec::new() };
        Ok(self.on_each_amp(rel, &inputs.map(on_one_amp), order)?.gathered())
    }
}

/// What `run_on` gives for each AMP. It is called once for all those that have only duplicated rows, and not for
/// one of several that has no rows at all.
fn results_by_amp(
    inputs: &[PlacedRows],
    mut run_on: impl FnMut(usize) -> Result<Vec<Row>, Error>,
) -> Result<Vec<Vec<Row>>, Error> {
    let amps = inputs[0].by_amp.len();
    let mut result_without_own_rows = None;
    if amps > 1 && inputs.iter().all(|input| input.duplicated.is_empty()) {
        result_without_own_rows = Some(Vec::new());
    }
    let mut results = Vec::new();
    for amp in 0..amps {
        let has_own_rows = inputs.iter().any(|input| !input.by_amp[amp].is_empty());
        if has_own_rows {
            results.push(run_on(amp)?);
            continue;
        }
        if result_without_own_rows.is_none() {
            result_without_own_rows = Some(run_on(amp)?);
        }
        results.extend(result_without_own_rows.clone());
    }
    Ok(results)
}
