//! The NULLs with which outer joins pad the rows that have no match.

use recursive::recursive;
use spoolcast_algebra::{Id, JoinKind, Rel, ScalarId};

use super::context::QueryContext;
use super::estimates::Estimates;
use super::selectivity::fraction_of;

impl Estimates {
    /// The fraction of a class's rows in which an outer join has made `term` NULL, or `None` if none can have.
    pub fn padded_fraction(&self, query: QueryContext, class: Id, term: ScalarId) -> Option<f64> {
        self.padded_fraction_at_least(query, class, term, 0.0)
    }

    /// The same, if each of those joins pads at least the share `least` of the rows that it preserves.
    #[recursive]
    pub fn padded_fraction_at_least(&self, query: QueryContext, class: Id, term: ScalarId, least: f64) -> Option<f64> {
        let columns = &query.symbols[term].columns;
        if columns.is_subset(&query.classes[class].facts.not_null) || !query.symbols.is_null_when(term, columns) {
            return None;
        }
        let rel = query.first_member(class);
        if let Some(binding) = rel.bindings().iter().find(|binding| query.symbols.read(binding.column) == term) {
            return self.padded_fraction_at_least(query, rel.inputs()[0], binding.scalar, least);
        }
        let side = rel.inputs().iter().position(|&input| query.returns(input, term))?;
        let input = rel.inputs()[side];
        let in_input = self.padded_fraction_at_least(query, input, term, least);
        let is_right_input = side == 1;
        match *rel {
            // The rows that this join pads, and of the others those that were padded before.
            Rel::Join { kind, .. } if kind == JoinKind::Full || (is_right_input && kind.pads_right()) => {
                let preserved = fraction_of(self[rel.inputs()[1 - side]].rows(), self[class].rows());
                let padded_here = self[class].padded[side].max(least * preserved);
                Some(padded_here + (1.0 - padded_here) * in_input.unwrap_or(0.0))
            }
            // A padded row matches nothing, so it is not multiplied as the others are.
            Rel::Join { on, .. } if query.symbols[on].columns.intersects(columns) => {
                Some(in_input? * (self[input].rows() / self[class].rows()).min(1.0))
            }
            // The padded rows fall into few groups.
            Rel::Aggregate { .. } => None,
            _ => in_input,
        }
    }
}
