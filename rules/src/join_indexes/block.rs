//! Filters, inner joins, left joins and a grouping as lists, so that the order in which they were written is lost.

use recursive::recursive;
use spoolcast_algebra::{Binding, ColumnId, ColumnSet, Id, JoinKind, Rel, ScalarId, SourceId};

use crate::context::Context;

/// The most operators in a scalar once all that it reads is written out. Projections can double that at each level.
const LARGEST_SCALAR: u32 = 2_000;

/// The product of `inner`, left-joined to each of `outer` in turn, filtered by `terms`, and perhaps grouped. Its
/// scalars read only the columns of its tables.
#[derive(Default)]
pub(crate) struct Block {
    pub inner: Vec<SourceId>,
    pub outer: Vec<OuterJoin>,
    pub terms: Vec<ScalarId>,
    /// The columns that it is grouped by, if it is.
    pub keys: Option<ColumnSet>,
    /// The columns that projections and the grouping bind.
    computed: Vec<Binding>,
}

/// A table on the padded side of a left join.
pub(crate) struct OuterJoin {
    pub source: SourceId,
    pub scan: Id,
    /// With the conditions that the table is filtered by first.
    pub on: Vec<ScalarId>,
}

impl Block {
    /// `None` if the operator has another form, or reads a table that `accepts` refuses.
    pub fn of(cx: &mut Context, id: Id, accepts: &dyn Fn(&Context, SourceId) -> bool) -> Option<Block> {
        let mut block = Block::default();
        let mut top = id;
        while let Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } = cx[top] {
            top = input;
        }
        block.add(cx, id, top, accepts)?;
        Some(block)
    }

    pub fn sources(&self) -> impl Iterator<Item = SourceId> {
        self.inner.iter().copied().chain(self.outer.iter().map(|join| join.source))
    }

    /// What one of its columns holds. That of an aggregate is the call itself.
    pub fn value(&self, cx: &Context, column: ColumnId) -> ScalarId {
        let binding = self.computed.iter().find(|binding| binding.column == column);
        binding.map_or(cx.symbols.read(column), |binding| binding.scalar)
    }

    /// `top` is the one operator that may group.
    #[recursive]
    fn add(&mut self, cx: &mut Context, id: Id, top: Id, accepts: &dyn Fn(&Context, SourceId) -> bool) -> Option<()> {
        match cx[id].clone() {
            Rel::Scan(source) if accepts(cx, source) => self.inner.push(source),
            Rel::Keep { input, .. } | Rel::View { input, .. } => self.add(cx, input, top, accepts)?,
            Rel::Filter { condition, input } if condition != ScalarId::FALSE => {
                self.add(cx, input, top, accepts)?;
                self.terms.extend(self.terms_of(cx, condition)?);
            }
            Rel::Project { bindings, input } => {
                self.add(cx, input, top, accepts)?;
                self.bind(cx, &bindings)?;
            }
            Rel::Aggregate { grouping, input } if id == top => {
                self.add(cx, input, top, accepts)?;
                self.bind(cx, &grouping.calls)?;
                self.keys = Some(grouping.keys.clone());
            }
            Rel::Join { kind: JoinKind::Inner, on, inputs: [left, right] } => {
                self.add(cx, left, top, accepts)?;
                self.add(cx, right, top, accepts)?;
                self.terms.extend(self.terms_of(cx, on)?);
            }
            Rel::Join { kind: JoinKind::Left, on, inputs: [left, right] } => {
                self.add(cx, left, top, accepts)?;
                let mut padded = Block::default();
                padded.add(cx, right, top, accepts)?;
                // What the padded side computes would be NULL in a padded row, whatever it is computed from.
                let (&[source], [], []) = (&padded.inner[..], &padded.outer[..], &padded.computed[..]) else {
                    return None;
                };
                padded.terms.extend(self.terms_of(cx, on)?);
                let mut scan = right;
                while let &[input] = cx[scan].inputs() {
                    scan = input;
                }
                self.outer.push(OuterJoin { source, scan, on: padded.terms });
            }
            _ => return None,
        }
        Some(())
    }

    fn bind(&mut self, cx: &mut Context, bindings: &[Binding]) -> Option<()> {
        for binding in bindings {
            let scalar = self.inlined(cx, binding.scalar)?;
            self.computed.push(Binding { scalar, ..*binding });
        }
        Some(())
    }

    fn terms_of(&self, cx: &mut Context, condition: ScalarId) -> Option<Vec<ScalarId>> {
        let condition = self.inlined(cx, condition)?;
        Some(cx.symbols.conjuncts(condition).to_vec())
    }

    fn inlined(&self, cx: &mut Context, scalar: ScalarId) -> Option<ScalarId> {
        let inlined = cx.inline(scalar, &self.computed);
        (cx.is_pure(inlined) && cx.symbols[inlined].size <= LARGEST_SCALAR).then_some(inlined)
    }
}
