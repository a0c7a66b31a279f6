//! The rows of a spool as operators that can be printed.
//!
//! A plan has the current date in place of CURRENT_DATE, and rests on the ASCII order of texts. SQL must not, so it
//! comes from a second search.

use std::mem::discriminant;

use spoolcast_algebra::{ColumnId, Id, PlanSpace, Query, ScalarId};
use spoolcast_model::physical::SpoolId;
use spoolcast_rules::{Printing, Search};

use super::case::TuningCase;
use super::query::edit;

/// A statement's operators, and the one among them whose rows a spool holds.
pub(super) struct Subtree {
    pub query: Query,
    pub node: Id,
    /// The columns of `node` that the rest of the statement reads.
    pub needed: Vec<ColumnId>,
}

impl TuningCase<'_> {
    fn printable_space(&self) -> Option<&PlanSpace> {
        let search =
            |search: Search| Search { printing: Printing::OpeningViews, ..search }.run(self.graph.query.clone());
        self.printable.get_or_init(|| Some(self.context.teradata.search(self.catalog, search).ok()?.space)).as_ref()
    }

    /// `None` if the second search has nothing like the spool.
    pub fn subtree(&self, spool: SpoolId) -> Option<Subtree> {
        let space = self.printable_space()?;
        let planned = &self.planned.space.rels;
        let spooled = self.planned.physical[spool].class;
        // The two spaces number their classes differently, so one is known by its columns and its kind of operator.
        let is_counterpart = |&other: &Id| {
            space.rels[other].facts.columns == planned[spooled].facts.columns
                && discriminant(&space.rels.members(other)[0]) == discriminant(&planned.members(spooled)[0])
        };
        let class = space.rels.ids().find(is_counterpart)?;

        // For each class, the first member through which the spool's class is reached.
        let mut leading: Vec<Option<usize>> = Vec::new();
        for id in space.rels.ids() {
            let reaches = |&input: &Id| input == class || leading[usize::from(input)].is_some();
            leading.push(space.rels.members(id).iter().position(|member| member.inputs().iter().any(reaches)));
        }
        // Extraction asks about a class before its inputs, and so meets the operators from the top down.
        let mut asked = Vec::new();
        let query = space.extract(|id| {
            asked.push(id);
            leading[usize::from(id)].unwrap_or(0)
        });
        let order = query.roots().flat_map(|root| edit::top_down(&query.rels, root));
        let (node, _) = order.zip(asked).find(|&(_, asked)| asked == class)?;
        Some(Subtree { query, node, needed: space.rels[class].needed.iter().collect() })
    }
}

impl Subtree {
    /// The counterpart here of a scalar of the plan, if that holds no folded date.
    pub fn counterpart(&self, case: &TuningCase, scalar: ScalarId) -> Option<ScalarId> {
        let symbols = &self.query.symbols;
        let exists = |column: ColumnId| ((column.0 as usize) < symbols.column_count()).then_some(column);
        symbols.find(&case.planned.space.symbols, scalar, &exists)
    }
}
