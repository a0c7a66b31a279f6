//! A table that a script has filled, as the rows that were put into it.

use itertools::Itertools;
use spoolcast_algebra::{Action, Query, SourceId, TableId};
use spoolcast_catalog::Lifetime;
use spoolcast_sql::ColumnTraits;

use crate::verify::laws::Law;
use crate::verify::logic::block::Block;
use crate::verify::logic::{Branch, Columns, Translator};

impl Translator<'_> {
    pub(super) fn is_filled_by_setup(&self, table: TableId) -> bool {
        self.setup.iter().any(|step| step.target() == Some(table))
    }

    pub(super) fn filled_rows(&mut self, source: SourceId, outer: &Columns) -> Vec<Branch> {
        let symbols = &self.query.symbols;
        let table = self.catalog.table(symbols[source].table);
        self.laws.extend([Law::Setup, Law::Computing]);
        if table.lifetime != Lifetime::Permanent && !table.preserve_rows {
            self.inexact = Some("a table without ON COMMIT PRESERVE ROWS");
        }
        if table.columns.iter().any(|column| ColumnTraits::of(column).is_uppercase) {
            self.inexact = Some("a new table with an UPPERCASE column");
        }
        let steps = self.setup.iter().enumerate().filter(|(_, step)| step.target() == Some(symbols[source].table));
        let mut blocks = steps.flat_map(|(at, step)| self.inserted(at, step, table.columns.len())).collect_vec();
        if !table.multiset && !blocks.is_empty() {
            blocks = vec![self.distinct(&blocks, &table.columns.iter().map(|column| column.ty).collect_vec())];
        }
        let branch = |block: Block| {
            let own = symbols[source].columns.iter().filter_map(|column| Some((column, symbols.position(column)?.1)));
            let columns =
                outer.clone().into_iter().chain(own.map(|(column, at)| (column, block.outputs[at]))).collect();
            Branch { block: block.with_outputs(Vec::new()), columns }
        };
        blocks.into_iter().map(branch).collect()
    }

    /// The rows that one statement of the setup inserts, with a value for each column.
    fn inserted(&mut self, at: usize, query: &Query, width: usize) -> Vec<Block> {
        let values = match &query.action {
            Action::Insert { values, .. } if values.len() == width => values,
            _ => {
                self.inexact = Some("a new table that is changed, or filled in part");
                return Vec::new();
            }
        };
        let (laws, inexact) = (std::mem::take(&mut self.laws), self.inexact.or(query.symbols.approximated));
        let (catalog, setup) = (self.catalog, &self.setup[..at]);
        let mut step = Translator { terms: self.terms, catalog, query, setup, last_top: None, laws, inexact };
        let branches = step.rows(query.root, &Columns::default());
        let in_order = values.iter().sorted_by_key(|value| value.position).collect_vec();
        let blocks = branches.iter().map(|Branch { block, columns }| {
            block.with_outputs(in_order.iter().map(|value| step.column(value.value, columns)).collect())
        });
        let blocks = blocks.collect();
        (self.laws, self.inexact) = (step.laws, step.inexact);
        blocks
    }
}
