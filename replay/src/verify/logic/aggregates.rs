//! GROUP BY as a block that counts its keys. Each aggregate is a subquery over the rows with those keys.

use itertools::Itertools;
use recursive::recursive;
use spoolcast_algebra::{Aggregate, Arithmetic, Binding, ColumnId, ColumnSet, DataType, Id, Op, ScalarId};

use crate::verify::laws::Law;
use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Args, Head, Reducer, Term, Terms};
use crate::verify::logic::{Branch, Columns, Translator};

/// An aggregate is taken apart into no more blocks than this.
const MOST_PARTS: usize = 32;

impl Translator<'_> {
    /// The groups by one set of keys. `keys` are the result's columns, each with the input's column that it holds.
    pub(super) fn group(
        &mut self,
        input: Id,
        keys: &[(ColumnId, ColumnId)],
        set: &ColumnSet,
        calls: &[Binding],
        outer: &Columns,
    ) -> Branch {
        self.laws.insert(Law::Grouping);
        let types = set.iter().map(|key| self.query.symbols[key].ty).collect_vec();
        let mut group = Block::UNIT;
        if !set.is_empty() {
            let rows = self.rows(input, outer);
            let keyed =
                |row: &Branch| row.block.with_outputs(set.iter().map(|key| self.column(key, &row.columns)).collect());
            let keyed = rows.iter().map(keyed).collect_vec();
            group = self.distinct(&keyed, &types);
        }
        let mut columns = outer.clone();
        for (key, value) in set.iter().zip(std::mem::take(&mut group.outputs)) {
            columns.extend(keys.iter().filter(|&&(_, read)| read == key).map(|&(own, _)| (own, value)));
        }
        let members =
            if calls.is_empty() { Vec::new() } else { self.rows_with_keys(input, set, &group.counted, outer) };
        for call in calls {
            let scalar = &self.query.symbols[call.scalar];
            let value = match scalar.op {
                Op::Aggregate { function: Aggregate::Grouping, .. } => {
                    self.terms.number(usize::from(!self.query.symbols[scalar.args[0]].columns.is_subset(set)))
                }
                Op::Aggregate { function, distinct } => {
                    self.aggregate(function, distinct, call.scalar, &members, !set.is_empty())
                }
                _ => unreachable!("a grouping calls only aggregates"),
            };
            columns.insert(call.column, value);
        }
        Branch { block: group, columns }
    }

    pub(super) fn distinct(&mut self, rows: &[Block], types: &[DataType]) -> Block {
        if types.iter().any(|ty| ty.has_loose_equality()) {
            self.laws.insert(Law::TextKeys);
        }
        self.terms.distinct(rows, types)
    }

    pub(super) fn keys(&mut self, keys: &ColumnSet, columns: &Columns) -> Vec<Term> {
        keys.iter().map(|key| self.key(key, columns)).collect()
    }

    /// The rows of one group or partition.
    pub(super) fn rows_with_keys(
        &mut self,
        input: Id,
        keys: &ColumnSet,
        values: &[Term],
        outer: &Columns,
    ) -> Vec<Branch> {
        let mut rows = self.rows(input, outer);
        for Branch { block, columns } in &mut rows {
            let own = self.keys(keys, columns);
            let is_member = self.terms.all_same(&own, values);
            *block = block.filtered(self.terms, is_member);
        }
        rows
    }

    /// The value of `call` over some rows, of which there is at least one if `has_rows`.
    pub(super) fn aggregate(
        &mut self,
        function: Aggregate,
        distinct: bool,
        call: ScalarId,
        rows: &[Branch],
        mut has_rows: bool,
    ) -> Term {
        let symbols = &self.query.symbols;
        let arguments = &symbols[call].args;
        let types = arguments.iter().map(|&argument| symbols[argument].ty).collect_vec();
        let ty = types.first().copied().unwrap_or(DataType::Integer);
        let mut blocks = Vec::new();
        for Branch { block, columns } in rows {
            let values = arguments.iter().map(|&argument| self.value(argument, columns)).collect_vec();
            let known = if function == Aggregate::Opaque { Term::TRUE } else { self.terms.known(&values) };
            has_rows &= known == Term::TRUE;
            blocks.push(block.filtered(self.terms, known).with_outputs(values));
        }
        match function {
            Aggregate::Min => return self.extreme(Reducer::Least, &blocks, ty),
            Aggregate::Max => return self.extreme(Reducer::Greatest, &blocks, ty),
            Aggregate::Opaque => _ = self.laws.insert(Law::Calling),
            _ => {}
        }
        if distinct {
            blocks = vec![self.terms.distinct(&blocks, &types)];
            blocks.retain(|block| block.condition != Term::FALSE);
        }
        let value = match function {
            Aggregate::Count => return self.terms.count(&blocks),
            Aggregate::Sum if ty.is_numeric() => self.terms.aggregate(Reducer::Total, &blocks),
            Aggregate::Avg if ty.is_numeric() => {
                let parts = [self.terms.aggregate(Reducer::Total, &blocks), self.terms.count(&blocks)];
                let types = [DataType::Float, DataType::BigInt];
                let divide = self.terms.template(Op::Arithmetic(Arithmetic::Divide), types, DataType::Float);
                self.terms.apply(Head::Call(divide), &parts)
            }
            _ => {
                let template =
                    self.terms.template(Op::Aggregate { function, distinct: false }, types, symbols[call].ty);
                return self.terms.aggregate(Reducer::Other(template), &blocks);
            }
        };
        self.laws.insert(Law::Computing);
        let has_rows = if has_rows { Term::TRUE } else { self.terms.any_row(&blocks) };
        self.terms.choose(has_rows, value, Term::NULL)
    }

    /// The least or greatest of some values.
    fn extreme(&mut self, reducer: Reducer, values: &[Block], ty: DataType) -> Term {
        let keys =
            values.iter().map(|own| own.with_outputs(vec![self.terms.collated(own.outputs[0], ty, ty)])).collect_vec();
        let extreme = self.terms.aggregate(reducer, &keys);
        if !ty.has_loose_equality() {
            return extreme;
        }
        self.laws.insert(Law::TextKeys);
        let spellings = values.iter().zip(keys).map(|(own, key)| {
            let is_extreme = self.terms.same(key.outputs[0], extreme);
            own.filtered(self.terms, is_extreme)
        });
        let spellings = spellings.collect_vec();
        self.terms.representative(extreme, &spellings, ty)
    }
}

impl Terms {
    /// The number of rows in some blocks.
    pub fn count(&mut self, blocks: &[Block]) -> Term {
        self.aggregate(Reducer::Total, &blocks.iter().map(|block| block.with_outputs(vec![Term::ONE])).collect_vec())
    }

    /// An aggregate of the outputs of some blocks. For a total or an extreme, no output is NULL.
    pub fn aggregate(&mut self, reducer: Reducer, blocks: &[Block]) -> Term {
        let mut parts = Vec::new();
        for block in blocks {
            match reducer {
                Reducer::Total | Reducer::Least | Reducer::Greatest | Reducer::Any => {
                    self.take_apart(reducer, block, &mut parts)
                }
                Reducer::Only | Reducer::PlaceAmongTies | Reducer::Other(_) => parts.push(block.clone()),
            }
        }
        if reducer.ignores_duplicates() {
            parts.iter_mut().for_each(|part| part.counted.clear());
        }
        let closed: Args = parts.iter().map(|part| self.close(part)).sorted().collect();
        match reducer.of_no_rows() {
            Some(value) if closed.is_empty() => value,
            _ => self.intern(Head::Aggregate(reducer), &closed),
        }
    }

    /// Adds to `parts` blocks with the same aggregate as `block`, whose values are no CASEs and no aggregates of that
    /// kind. A total of totals is one total, even where they are multiplied, and so is an extreme of extremes.
    #[recursive]
    fn take_apart(&mut self, reducer: Reducer, block: &Block, parts: &mut Vec<Block>) {
        let value = block.outputs[0];
        if block.condition == Term::FALSE || value == Term::NULL || Some(value) == reducer.of_no_rows() {
            return;
        }
        if let (Reducer::Any, Head::Representative { .. }) = (reducer, &self[value].head) {
            return self.take_apart(reducer, &block.with_outputs(vec![self[value].args[1]]), parts);
        }
        let is_total = reducer == Reducer::Total;
        let mut factors = if is_total { self.operands(&Head::Multiply, value) } else { Args::from_slice(&[value]) };
        let compound = factors.iter().position(|&factor| match self[factor].head {
            Head::Aggregate(inner) => inner == reducer,
            Head::Add => is_total,
            Head::If => true,
            _ => false,
        });
        let Some(at) = compound.filter(|_| parts.len() < MOST_PARTS && !self.is_spent()) else {
            return parts.push(block.clone());
        };
        let pieces = match (&self[factors[at]].head, self[factors[at]].args.clone()) {
            (Head::If, args) => [(args[0], args[1]), (self.not(args[0]), args[2])]
                .map(|(condition, arm)| Block { condition, outputs: vec![arm], ..Block::UNIT })
                .into(),
            (Head::Add, addends) => addends.iter().map(|&addend| Block::UNIT.with_outputs(vec![addend])).collect_vec(),
            (_, blocks) => blocks.iter().map(|&inner| self.open(inner)).collect(),
        };
        for piece in pieces {
            factors[at] = piece.outputs[0];
            let value = if is_total { self.apply(Head::Multiply, &factors) } else { factors[0] };
            let part = block.joined(self, &piece).with_outputs(vec![value]);
            self.take_apart(reducer, &part, parts);
        }
    }
}

impl Reducer {
    pub fn ignores_duplicates(self) -> bool {
        matches!(self, Self::Least | Self::Greatest | Self::Any)
    }

    pub fn is_never_null(self) -> bool {
        matches!(self, Self::Total | Self::PlaceAmongTies)
    }

    /// Its value for no rows, if we know it. Of one row, these give that row's value.
    pub fn of_no_rows(self) -> Option<Term> {
        match self {
            Self::Total => Some(Term::ZERO),
            Self::Least | Self::Greatest | Self::Any | Self::Only => Some(Term::NULL),
            Self::PlaceAmongTies | Self::Other(_) => None,
        }
    }
}
