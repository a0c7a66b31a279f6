//! The condition of a triangular join, which pairs each row with all that come before it or after it.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Comparison, Frame, Id, ScalarId};

use crate::context::Context;

/// Pairs of a column of the current row and one of the rows that it sums.
pub struct Triangle {
    /// Those that must be equal, and last the one that gives the order.
    pub pairs: Vec<(ColumnId, ColumnId)>,
    /// How a summed row compares with the current one in that.
    comparison: Comparison,
}

impl Triangle {
    /// `None` unless each term compares a column of `current` with one that it does not have.
    pub fn of(cx: &Context, terms: &[ScalarId], current: Id) -> Option<Self> {
        let mut tests = Vec::new();
        for &term in terms {
            let (a, comparison, b) = cx.symbols.comparison(term).filter(|&(a, _, b)| cx.is_exact_equality(a, b))?;
            let (other, comparison, own) =
                if cx.reads(b, current) { (a, comparison, b) } else { (b, comparison.flipped(), a) };
            if !cx.reads(own, current) || cx.reads(other, current) {
                return None;
            }
            tests.push((comparison, (cx.symbols.column(own)?, cx.symbols.column(other)?)));
        }
        let (comparison, order) = tests.iter().copied().filter(|&(it, _)| it != Comparison::Eq).exactly_one().ok()?;
        let keys = tests.iter().filter(|&&(it, _)| it == Comparison::Eq).map(|&(_, pair)| pair);
        let pairs = keys.chain([order]).collect_vec();
        let are_distinct = pairs.iter().flat_map(|&(own, other)| [own, other]).all_unique();
        (comparison != Comparison::Ne && are_distinct).then_some(Self { pairs, comparison })
    }

    pub fn includes_current(&self) -> bool {
        matches!(self.comparison, Comparison::Le | Comparison::Ge)
    }

    /// Whether the summed rows come first in descending order.
    pub fn is_descending(&self) -> bool {
        matches!(self.comparison, Comparison::Gt | Comparison::Ge)
    }

    /// The summed rows, in that order and where none tie.
    pub fn frame(&self) -> Frame {
        Frame { start: None, end: Some(if self.includes_current() { 0 } else { -1 }) }
    }
}
