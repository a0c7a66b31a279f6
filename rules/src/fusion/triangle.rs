//! The condition of a triangular join, which pairs each row with all that come before it or after it, or with a band
//! of those.

use itertools::Itertools;
use spoolcast_algebra::{ColumnId, Comparison, Frame, Id, ScalarId};

use crate::context::Context;
use crate::context::sequences::has_nothing_between;

/// How far a frame may reach from its row (documented).
const MOST_FRAME_ROWS: i64 = 4096;

/// Pairs of a column of the current row and one of the rows that it sums.
pub struct Triangle {
    /// Those that must be equal, and last the one that gives the order.
    pub pairs: Vec<(ColumnId, ColumnId)>,
    extent: Extent,
}

/// Which rows of the order are summed.
#[derive(Clone, Copy)]
enum Extent {
    /// All that compare so with the current one.
    Open(Comparison),
    /// Those whose day or number is from `first` to `last` more than its own.
    Band { first: i32, last: i32 },
}

/// `other comparison own + offset`.
#[derive(Clone, Copy)]
struct Bound {
    own: ColumnId,
    other: ColumnId,
    comparison: Comparison,
    offset: i64,
}

impl Triangle {
    /// `None` unless each term compares a column of `current` with one that it does not have.
    pub fn of(cx: &Context, terms: &[ScalarId], current: Id) -> Option<Self> {
        let bounds: Vec<Bound> = terms.iter().map(|&term| Bound::of(cx, term, current)).collect::<Option<_>>()?;
        let (keys, limits): (Vec<_>, Vec<_>) =
            bounds.into_iter().partition(|bound| bound.comparison == Comparison::Eq && bound.offset == 0);
        let extent = match limits[..] {
            [Bound { comparison, offset: 0, .. }] if comparison != Comparison::Ne => Extent::Open(comparison),
            [a, b] if (a.own, a.other) == (b.own, b.other) && has_nothing_between(cx.symbols[a.own].ty) => {
                Extent::between(a, b).or_else(|| Extent::between(b, a))?
            }
            _ => return None,
        };
        let pairs = keys.iter().chain(&limits[..1]).map(|bound| (bound.own, bound.other)).collect_vec();
        pairs.iter().flat_map(|&(own, other)| [own, other]).all_unique().then_some(Self { pairs, extent })
    }

    /// Whether it has two ends. Only where no day or number is missing are those a fixed count of rows away.
    pub fn is_band(&self) -> bool {
        matches!(self.extent, Extent::Band { .. })
    }

    pub fn includes_current(&self) -> bool {
        match self.extent {
            Extent::Open(comparison) => matches!(comparison, Comparison::Le | Comparison::Ge),
            Extent::Band { first, last } => (first..=last).contains(&0),
        }
    }

    /// Whether the frame is one of the descending order.
    pub fn is_descending(&self) -> bool {
        matches!(self.extent, Extent::Open(Comparison::Gt | Comparison::Ge))
    }

    /// The summed rows, where none tie.
    pub fn frame(&self) -> Frame {
        match self.extent {
            Extent::Open(_) => Frame { start: None, end: Some(if self.includes_current() { 0 } else { -1 }) },
            Extent::Band { first, last } => Frame { start: Some(first), end: Some(last) },
        }
    }
}

impl Extent {
    fn between(lower: Bound, upper: Bound) -> Option<Self> {
        let first = match lower.comparison {
            Comparison::Ge => lower.offset,
            Comparison::Gt => lower.offset + 1,
            _ => return None,
        };
        let last = match upper.comparison {
            Comparison::Le => upper.offset,
            Comparison::Lt => upper.offset - 1,
            _ => return None,
        };
        let fits = -MOST_FRAME_ROWS <= first && first <= last && last <= MOST_FRAME_ROWS;
        fits.then_some(Self::Band { first: first as i32, last: last as i32 })
    }
}

impl Bound {
    fn of(cx: &Context, term: ScalarId, current: Id) -> Option<Self> {
        let (a, comparison, b) = cx.symbols.comparison(term).filter(|&(a, _, b)| cx.is_exact_equality(a, b))?;
        let (other, comparison, own) =
            if cx.reads(b, current) { (a, comparison, b) } else { (b, comparison.flipped(), a) };
        if !cx.reads(own, current) || cx.reads(other, current) {
            return None;
        }
        let (own, own_offset) = cx.with_offset(own)?;
        let (other, other_offset) = cx.with_offset(other)?;
        Some(Self { own, other, comparison, offset: own_offset - other_offset })
    }
}
