//! Properties that only some rules ask for, worked out when they do.

use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{
    Collation, ColumnSet, Comparison, DataType, Function, Id, JoinKind, Op, Purity, Rel, Scalar, ScalarId, SourceId,
    Value,
};
use spoolcast_catalog::Table;

use crate::Context;

/// A tree of inner joins, flattened.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub inputs: SmallVec<[Id; 8]>,
    pub terms: SmallVec<[ScalarId; 16]>,
}

impl<'a> Context<'a> {
    /// The table that a source reads.
    pub fn table(&self, source: SourceId) -> &'a Table {
        self.catalog.table(self.symbols[source].table)
    }

    /// The source of a scan, perhaps under filters.
    pub fn scanned(&self, mut id: Id) -> Option<SourceId> {
        loop {
            match self[id] {
                Rel::Scan(source) => return Some(source),
                Rel::Filter { input, .. } | Rel::View { input, .. } => id = input,
                _ => return None,
            }
        }
    }

    pub fn is_pure(&self, scalar: ScalarId) -> bool {
        self.symbols[scalar].purity == Purity::Pure
    }

    /// Whether a scalar may be evaluated at another place, and so for other rows.
    pub fn is_movable(&self, scalar: ScalarId) -> bool {
        self.symbols[scalar].purity != Purity::Volatile
    }

    /// The value of an operator on literals, unless that fails or hangs on an order of texts that is not known.
    pub fn evaluate(&self, scalar: ScalarId) -> Option<Value> {
        let Scalar { op, args, .. } = &self.symbols[scalar];
        let orders = match op {
            Op::Compare(comparison) => !matches!(comparison, Comparison::Eq | Comparison::Ne),
            _ => matches!(op, Op::Function(Function::Greatest | Function::Least)),
        };
        if orders && !self.knows_order(args[0]) {
            return None;
        }
        self.symbols.eval_constant(scalar, self.today).ok()
    }

    /// Whether rules may reason on the order of a scalar's values. That of texts is the session's collation.
    pub fn knows_order(&self, scalar: ScalarId) -> bool {
        self.orders_text_as_ascii || self.symbols[scalar].ty.text().is_none()
    }

    /// Whether an operator is the empty relation.
    pub fn is_empty(&self, id: Id) -> bool {
        matches!(self[id], Rel::Filter { condition: ScalarId::FALSE, .. })
    }

    /// Whether the right input of a join reads the left's columns.
    pub fn is_dependent(&self, left: Id, right: Id) -> bool {
        self.facts(right).outer.intersects(self.columns(left))
    }

    /// The inner joins at `id`, flattened; any other operator is a block of one input.
    pub fn block(&self, id: Id) -> Block {
        let (mut block, mut rest) = (Block::default(), SmallVec::<[Id; 16]>::from_slice(&[id]));
        while let Some(id) = rest.pop() {
            match self.as_join(id) {
                Some((JoinKind::Inner, on, left, right)) if self.is_movable(on) => {
                    block.terms.extend(self.symbols.conjuncts(on));
                    rest.extend([right, left]);
                }
                _ => block.inputs.push(id),
            }
        }
        block
    }

    /// The sides of an equality, the one that reads `left` and not `right` first, the other reading no more of `left`.
    pub fn join_keys(&self, term: ScalarId, left: Id, right: Id) -> Option<(ScalarId, ScalarId)> {
        let (a, b) = self.symbols.equality(term)?;
        let oriented = |&(l, r): &(_, _)| self.reads(l, left) && !self.reads(l, right) && !self.reads(r, left);
        [(a, b), (b, a)].into_iter().find(oriented)
    }

    /// Whether `a = b` holds only for values that each side would also take as equal among its own.
    pub fn is_exact_equality(&self, a: ScalarId, b: ScalarId) -> bool {
        let (a, b) = (self.symbols[a].ty, self.symbols[b].ty);
        a.hash_family() == b.hash_family() && a.collation(a) == b.collation(b) && a != DataType::Unknown
    }

    /// Whether a scalar gives one result for values of `columns` that are equal but not the same, as `'a'` and `'A '`.
    #[recursive]
    pub fn respects_equality(&self, scalar: ScalarId, columns: &ColumnSet) -> bool {
        let node = &self.symbols[scalar];
        if !node.columns.iter().any(|column| columns.contains(column) && self.symbols[column].ty.has_loose_equality()) {
            return true;
        }
        let compared = |collation: Option<Collation>, mut operand: ScalarId| {
            while matches!(self.symbols[operand].op, Op::Translate { .. } | Op::Function(Function::Upper)) {
                operand = self.symbols[operand].args[0];
            }
            match self.symbols.column(operand) {
                Some(column) if columns.contains(column) => {
                    collation.is_none_or(|c| c == self.symbols.collation(operand, operand))
                }
                _ => self.respects_equality(operand, columns),
            }
        };
        match node.op {
            Op::Column(_) => false,
            Op::IsNull => compared(None, node.args[0]),
            Op::Compare(_) | Op::Same | Op::In => {
                let collation = self.symbols.collation(node.args[0], node.args[1]);
                node.args.iter().all(|&operand| compared(Some(collation), operand))
            }
            _ => node.args.iter().all(|&arg| self.respects_equality(arg, columns)),
        }
    }

    /// Whether an operator returns exactly one row.
    pub fn is_one_row(&self, mut id: Id) -> bool {
        loop {
            match &self[id] {
                Rel::Project { input, .. } | Rel::Keep { input, .. } | Rel::View { input, .. } => id = *input,
                Rel::Aggregate { grouping, .. } => return grouping.keys.is_empty(),
                rel => return *rel == Rel::Unit,
            }
        }
    }

    /// Whether two evaluations of an operator are sure to return the same rows.
    #[recursive]
    pub fn is_repeatable(&self, id: Id) -> bool {
        let rel = &self[id];
        let settled = |order: &[spoolcast_algebra::SortKey], more: &ColumnSet, input: Id| {
            self.is_unique(input, &(more | &order.iter().map(|key| key.column).collect()))
        };
        let own = match rel {
            Rel::Sample { .. } => false,
            Rel::Top { top, input } => top.with_ties || settled(&top.order, &ColumnSet::new(), *input),
            Rel::Window { window, input } => {
                let ignores_ties = |scalar: ScalarId| {
                    use spoolcast_algebra::WindowFunction::{Aggregate, DenseRank, Rank};
                    matches!(
                        self.symbols[scalar].op,
                        Op::Window { function: Rank | DenseRank | Aggregate(_), frame: None }
                    )
                };
                window.calls.iter().all(|call| ignores_ties(call.scalar))
                    || settled(&window.order, &window.partition, *input)
            }
            _ => true,
        };
        let mut scalars = rel.condition().into_iter().chain(rel.bindings().iter().map(|binding| binding.scalar));
        own && scalars.all(|scalar| self.is_pure(scalar)) && rel.inputs().iter().all(|&input| self.is_repeatable(input))
    }

    /// Adds the pure conditions that every row of an operator has passed. Some may read columns that it has dropped.
    #[recursive]
    pub fn add_implied(&self, id: Id, terms: &mut Vec<ScalarId>) {
        let mut add =
            |condition| terms.extend(self.symbols.conjuncts(condition).into_iter().filter(|&t| self.is_pure(t)));
        match self[id] {
            Rel::Filter { condition, input } => {
                add(condition);
                self.add_implied(input, terms);
            }
            Rel::Join { kind: JoinKind::Inner | JoinKind::Semi, on, inputs } => {
                add(on);
                inputs.iter().for_each(|&input| self.add_implied(input, terms));
            }
            Rel::Join { kind: JoinKind::Left | JoinKind::Anti | JoinKind::Single, inputs: [input, _], .. }
            | Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::Window { input, .. }
            | Rel::Top { input, .. }
            | Rel::Sample { input, .. } => self.add_implied(input, terms),
            // SQL that names a view must not repeat what its body says today.
            Rel::View { ref view, .. } => add(view.pushed),
            Rel::Aggregate { ref grouping, input } if !grouping.keys.is_empty() => self.add_implied(input, terms),
            _ => {}
        }
    }
}
