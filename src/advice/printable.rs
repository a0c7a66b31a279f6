//! The rows of a spool as operators that can be printed.
//!
//! A plan has the current date in place of CURRENT_DATE, and rests on the ASCII order of texts. SQL must not, so it
//! comes from a second search.

use spoolcast_algebra::{ColumnId, Id, PlanSpace, Query, ScalarId};
use spoolcast_model::physical::SpoolId;
use spoolcast_rules::{Printing, Search};

use super::case::Case;
use super::edit;

/// A statement's operators, and the one among them whose rows a spool holds.
pub(super) struct Subtree {
    pub query: Query,
    pub node: Id,
    /// The columns of `node` that the rest of the statement reads.
    pub needed: Vec<ColumnId>,
}

impl Case<'_> {
    fn printable_space(&self) -> Option<&PlanSpace> {
        let search =
            |search: Search| Search { printing: Printing::OpeningViews, ..search }.run(self.shape.query.clone());
        self.printable.get_or_init(|| Some(self.teradata.search(self.catalog, search).ok()?.space)).as_ref()
    }

    pub fn subtree(&self, spool: SpoolId) -> Option<Subtree> {
        let space = self.printable_space()?;
        let (planned, class) = (&self.planned.space.rels, self.planned.physical[spool].class);
        let is_same = |&other: &Id| {
            space.rels[other].facts.columns == planned[class].facts.columns
                && std::mem::discriminant(&space.rels.members(other)[0])
                    == std::mem::discriminant(&planned.members(class)[0])
        };
        let class = space.rels.ids().find(is_same)?;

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
    pub fn counterpart(&self, case: &Case, scalar: ScalarId) -> Option<ScalarId> {
        let symbols = &self.query.symbols;
        let exists = |column: ColumnId| Some(column).filter(|column| (column.0 as usize) < symbols.column_count());
        symbols.find(&case.planned.space.symbols, scalar, &exists)
    }
}
