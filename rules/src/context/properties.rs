//! Properties that only some rules ask for, worked out when they do.

use itertools::Itertools;
use recursive::recursive;
use smallvec::SmallVec;
use spoolcast_algebra::{
    Aggregate, Collation, ColumnId, ColumnSet, DataType, Function, Id, JoinKind, Op, Purity, Ranges, Rel, ScalarId,
    SortKey, SourceId, WindowFunction,
};
use spoolcast_catalog::Table;

use crate::context::Context;

/// The most operators in an expression that a rule writes several times over.
pub const LARGEST_REPEATED_EXPRESSION: u32 = 8;

/// A tree of inner joins, flattened.
#[derive(Clone, Debug, Default)]
pub struct InnerJoins {
    /// The operators that are joined, from left to right.
    pub inputs: SmallVec<[Id; 8]>,
    /// The terms of all the joins' conditions.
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

    /// Whether the statement has a definition or names a table twice, without which there is nothing to fuse.
    pub(crate) fn reads_a_source_twice(&self) -> bool {
        !self.definitions.is_empty() || !self.symbols.sources().iter().map(|source| source.table).all_unique()
    }

    /// Whether a scalar may be copied and reasoned about: it calls neither RANDOM nor a function that we do not know.
    pub fn is_pure(&self, scalar: ScalarId) -> bool {
        self.symbols[scalar].purity == Purity::Pure
    }

    /// Whether a scalar may be evaluated at another place, and so for other rows.
    pub fn is_movable(&self, scalar: ScalarId) -> bool {
        self.symbols[scalar].purity != Purity::Volatile
    }

    /// Whether an aggregate gives the same result however often each row comes.
    pub fn ignores_duplicates(&self, call: ScalarId) -> bool {
        use Aggregate::{Max, Min};
        matches!(
            self.symbols[call].op,
            Op::Aggregate { function: Min | Max, .. } | Op::Aggregate { distinct: true, .. }
        )
    }

    /// Whether a call is a COUNT, which is 0 of no rows where other aggregates are NULL.
    pub(crate) fn is_count(&self, call: ScalarId) -> bool {
        matches!(self.symbols[call].op, Op::Aggregate { function: Aggregate::Count, .. })
    }

    /// Whether an aggregate is NULL for no rows, as all are but those that count.
    pub(crate) fn is_null_of_no_rows(&self, call: ScalarId) -> bool {
        !matches!(self.symbols[call].op, Op::Aggregate { function: Aggregate::Count | Aggregate::RegrCount, .. })
    }

    /// Whether an operator is the empty relation.
    pub fn is_empty(&self, id: Id) -> bool {
        matches!(self[id], Rel::Filter { condition: ScalarId::FALSE, .. })
    }

    /// Whether the right input of a join reads the left's columns.
    pub fn is_dependent(&self, left: Id, right: Id) -> bool {
        self.facts(right).outer.intersects(self.columns(left))
    }

    /// Whether a new operator can stand within what replaces `replaced`: it reads no column that is not there, and
    /// no two of its inputs or bindings have a column in common.
    pub(crate) fn is_well_formed(&self, id: Id, replaced: Id) -> bool {
        let mut columns: ColumnSet = self[id].bindings().iter().map(|binding| binding.column).collect();
        for &input in self[id].inputs() {
            if columns.intersects(self.columns(input)) {
                return false;
            }
            columns |= self.columns(input);
        }
        self.facts(id).outer.is_subset(&self.facts(replaced).outer)
    }

    /// The inner joins at `id`, flattened; any other operator is their only input.
    pub fn inner_joins(&self, id: Id) -> InnerJoins {
        let mut joins = InnerJoins::default();
        let mut pending = SmallVec::<[Id; 16]>::from_slice(&[id]);
        while let Some(id) = pending.pop() {
            match self.as_join(id) {
                Some((JoinKind::Inner, on, left, right)) if self.is_movable(on) => {
                    joins.terms.extend(self.symbols.conjuncts(on));
                    pending.extend([right, left]);
                }
                _ => joins.inputs.push(id),
            }
        }
        joins
    }

    /// The sides of an equality, the one that reads `left` and not `right` first, the other reading no more of `left`.
    pub fn join_keys(&self, term: ScalarId, left: Id, right: Id) -> Option<(ScalarId, ScalarId)> {
        let (a, b) = self.symbols.equality(term)?;
        [(a, b), (b, a)].into_iter().find(|&(left_key, right_key)| {
            self.reads(left_key, left) && !self.reads(left_key, right) && !self.reads(right_key, left)
        })
    }

    /// Whether `a = b` holds only for values that each side would also take as equal among its own.
    pub fn is_exact_equality(&self, a: ScalarId, b: ScalarId) -> bool {
        let a = self.symbols[a].ty;
        let b = self.symbols[b].ty;
        a.hash_family() == b.hash_family() && a.collation(a) == b.collation(b) && a != DataType::Unknown
    }

    /// The sides of a term, if it is such an equality.
    pub(crate) fn exact_equality(&self, term: ScalarId) -> Option<(ScalarId, ScalarId)> {
        self.symbols.equality(term).filter(|&(a, b)| self.is_pure(term) && self.is_exact_equality(a, b))
    }

    /// Whether no row can pass both conditions, by the values that they let through of some scalar.
    pub(crate) fn exclude_each_other(&self, a: ScalarId, b: ScalarId) -> bool {
        let symbols = &self.symbols;
        let is_usable = |term: &ScalarId| self.knows_ranges(symbols, *term);
        let ranges = |condition| {
            symbols.conjuncts(condition).into_iter().filter(is_usable).filter_map(|term| symbols.ranges(term))
        };
        ranges(a).any(|(subject, own)| {
            ranges(b).any(|(other_subject, other)| subject == other_subject && are_disjoint(own, other))
        })
    }

    /// Whether a scalar gives one result for values of `columns` that are equal but not the same, as `'a'` and `'A '`.
    #[recursive]
    pub fn respects_equality(&self, scalar: ScalarId, columns: &ColumnSet) -> bool {
        let node = &self.symbols[scalar];
        let is_loose = |column: ColumnId| columns.contains(column) && self.symbols[column].ty.has_loose_equality();
        if !node.columns.iter().any(is_loose) {
            return true;
        }
        match node.op {
            Op::Column(_) => false,
            Op::IsNull => self.is_tested_alike(node.args[0], None, columns),
            Op::Compare(_) | Op::Same | Op::In => {
                let collation = self.symbols.collation(node.args[0], node.args[1]);
                node.args.iter().all(|&operand| self.is_tested_alike(operand, Some(collation), columns))
            }
            _ => node.args.iter().all(|&arg| self.respects_equality(arg, columns)),
        }
    }

    /// Whether equal values of `columns` fare alike as this operand of a comparison under `collation`, or of IS NULL
    /// if there is none.
    fn is_tested_alike(&self, mut operand: ScalarId, collation: Option<Collation>, columns: &ColumnSet) -> bool {
        // These two keep equal texts equal.
        while matches!(self.symbols[operand].op, Op::Translate { .. } | Op::Function(Function::Upper)) {
            operand = self.symbols[operand].args[0];
        }
        match self.symbols.column(operand) {
            Some(column) if columns.contains(column) => {
                collation.is_none_or(|collation| collation == self.symbols.collation(operand, operand))
            }
            _ => self.respects_equality(operand, columns),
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
        self.leaves_nothing_to_chance(rel)
            && rel.scalars().all(|scalar| self.is_pure(scalar))
            && rel.inputs().iter().all(|&input| self.is_repeatable(input))
    }

    /// Whether an operator neither draws rows at random nor depends on how ties are settled.
    fn leaves_nothing_to_chance(&self, rel: &Rel) -> bool {
        let has_no_ties = |input: Id, partition: &ColumnSet, order: &[SortKey]| {
            let sorted_by: ColumnSet = order.iter().map(|key| key.column).collect();
            self.is_unique(input, &(partition | &sorted_by))
        };
        let ignores_ties = |call: ScalarId| {
            use WindowFunction::{Aggregate, DenseRank, Rank};
            matches!(self.symbols[call].op, Op::Window { function: Rank | DenseRank | Aggregate(_), frame: None })
        };
        match rel {
            Rel::Sample { .. } => false,
            Rel::Top { top, input } => top.with_ties || has_no_ties(*input, &ColumnSet::new(), &top.order),
            Rel::Window { window, input } => {
                rel.scalars().all(ignores_ties) || has_no_ties(*input, &window.partition, &window.order)
            }
            _ => true,
        }
    }

    /// Adds the pure conditions that every row of an operator has passed. Some may read columns that it has dropped.
    #[recursive]
    pub fn add_implied(&self, id: Id, terms: &mut Vec<ScalarId>) {
        let mut add =
            |condition| terms.extend(self.symbols.conjuncts(condition).into_iter().filter(|&term| self.is_pure(term)));
        match self[id] {
            Rel::Filter { condition, input } => {
                add(condition);
                self.add_implied(input, terms);
            }
            Rel::Join { kind: JoinKind::Inner | JoinKind::Semi, on, inputs: [left, right] } => {
                add(on);
                self.add_implied(left, terms);
                self.add_implied(right, terms);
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

/// Whether no value, nor NULL, is in both.
pub(crate) fn are_disjoint(a: &Ranges, b: &Ranges) -> bool {
    a.collation == b.collation && a.intersection([b]).spans.is_empty() && !(a.has_null() && b.has_null())
}
