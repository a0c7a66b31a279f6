//! The columns, table references and scalars of one query. Scalars are hash-consed and never change.

use std::hash::BuildHasher;
use std::ops::Index;
use std::sync::OnceLock;

use hashbrown::HashTable;
use recursive::recursive;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::column_set::ColumnSet;
use crate::ids::{ColumnId, ScalarId, SourceId};
use crate::name::Name;
use crate::scalars::column::{Column, Origin, Source};
use crate::scalars::functions::Function;
use crate::scalars::scalar::{Comparison, Op, Purity, Scalar, Scalars};
use crate::values::types::DataType;
use crate::values::value::Value;

/// Room for a query of a few joins, so that binding and rewriting it seldom grow a table.
const USUAL_SCALARS: usize = 112;
const USUAL_COLUMNS: usize = 40;
const USUAL_SOURCES: usize = 8;

/// Everything that a query's operators refer to by id. Index it with a [`ScalarId`], [`ColumnId`] or [`SourceId`].
#[derive(Clone, Debug)]
pub struct Symbols {
    scalars: Vec<Scalar>,
    /// Each scalar that may be shared, with its hash.
    interned: HashTable<(u64, ScalarId)>,
    /// Each column with the scalar that reads it.
    columns: Vec<(Column, ScalarId)>,
    sources: Vec<Source>,
    /// The user's derived tables and WITH queries, inner ones first, so that printed SQL can keep their names.
    pub blocks: Vec<NamedBlock>,
    /// A construct whose cost the operators stand in for without giving its rows. Such a query can be planned, but
    /// neither replayed nor printed.
    pub approximated: Option<&'static str>,
    /// Whether the statement runs in ANSI mode, where a conversion that cuts a text fails.
    pub ansi_mode: bool,
}

/// What a query calls one of its blocks, and the block's columns.
#[derive(Clone, Debug)]
pub struct NamedBlock {
    /// Its alias, or the name that WITH gives it.
    pub name: Name,
    /// Each with the name that readers use.
    pub columns: Vec<(Name, ColumnId)>,
    /// Whether it only joins, filters and projects, and so merges into its reader.
    pub merges: bool,
}

impl Default for Symbols {
    fn default() -> Self {
        let mut symbols = Self {
            scalars: Vec::with_capacity(USUAL_SCALARS),
            interned: HashTable::with_capacity(USUAL_SCALARS),
            columns: Vec::with_capacity(USUAL_COLUMNS),
            sources: Vec::with_capacity(USUAL_SOURCES),
            blocks: Vec::new(),
            approximated: None,
            ansi_mode: false,
        };
        // These get the ids `ScalarId::TRUE`, `FALSE` and `UNKNOWN`.
        for truth in [Some(true), Some(false), None] {
            symbols.literal(truth.into(), DataType::Boolean);
        }
        symbols
    }
}

impl Symbols {
    /// Adds a reference to a table; [`Symbols::add_column`] fills in its columns.
    pub fn add_source(&mut self, source: Source) -> SourceId {
        self.sources.push(source);
        SourceId(self.sources.len() as u32 - 1)
    }

    /// Adds a column that is distinct from all others.
    pub fn add_column(&mut self, column: Column) -> ColumnId {
        let id = ColumnId(self.columns.len() as u32);
        if let Origin::Table { source, .. } | Origin::RowId(source) = column.origin {
            self.sources[source.0 as usize].columns.insert(id);
        }
        let reader = self.push(Op::Column(id), &[], column.ty);
        self.columns.push((column, reader));
        id
    }

    /// Adds a column to hold `scalar`.
    pub fn add_computed(&mut self, name: Name, scalar: ScalarId) -> ColumnId {
        self.add_column(Column { name, ty: self[scalar].ty, origin: Origin::Computed(scalar) })
    }

    /// The id of a source's column at `position` in its table, if the query names it.
    pub fn table_column(&self, source: SourceId, position: usize) -> Option<ColumnId> {
        self[source].columns.iter().find(|&column| self.position(column) == Some((source, position)))
    }

    /// The source and the position in its table, of a table's column.
    pub fn position(&self, column: ColumnId) -> Option<(SourceId, usize)> {
        if let Origin::Table { source, position, .. } = self[column].origin { Some((source, position)) } else { None }
    }

    /// All table references, indexed by [`SourceId`].
    pub fn sources(&self) -> &[Source] {
        &self.sources
    }

    /// One more than the greatest [`ColumnId`].
    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// One more than the greatest [`ScalarId`]. A scalar's id is greater than those of its arguments.
    pub fn scalar_count(&self) -> usize {
        self.scalars.len()
    }

    /// Every scalar that has been made, whether or not the query still uses it.
    pub fn scalars(&self) -> impl Iterator<Item = &Scalar> {
        self.scalars.iter()
    }

    /// Whether CURRENT_DATE is among the scalars, or was before it was folded.
    pub fn has_current_date(&self) -> bool {
        let op = Op::Function(Function::CurrentDate);
        let args: &[ScalarId] = &[];
        self.lookup(FxBuildHasher.hash_one((&op, args)), &op, args, DataType::Date).is_some()
    }

    /// The scalar that reads a column.
    pub fn read(&self, column: ColumnId) -> ScalarId {
        self.columns[column.0 as usize].1
    }

    /// A constant.
    pub fn literal(&mut self, value: Value, ty: DataType) -> ScalarId {
        self.intern(Op::Literal(value), &[], ty)
    }

    /// Gives a parameter, or an expression of some, its value in every scalar that has it. No id changes, so this is
    /// for a copy of the symbols on which a finished plan is estimated or run, and not for rewriting.
    pub fn supply(&mut self, constant: ScalarId, value: Value) {
        let (own, later) = self.scalars[constant.0 as usize..].split_first_mut().expect("the constant is a scalar");
        own.op = Op::Literal(value);
        own.args.clear();
        for scalar in later {
            scalar.ranges = OnceLock::new();
        }
    }

    /// Any scalar, in canonical form: AND and OR flat and sorted, a comparison's operands in a fixed order.
    pub fn add(&mut self, op: Op, args: &[ScalarId], ty: DataType) -> ScalarId {
        match (&op, args) {
            (Op::Column(column), _) => self.read(*column),
            (Op::And, _) => self.and(args.iter().copied()),
            (Op::Or, _) => self.or(args.iter().copied()),
            (Op::Compare(comparison), &[a, b]) if self.operand_order(a) > self.operand_order(b) => {
                self.intern(Op::Compare(comparison.flipped()), &[b, a], ty)
            }
            (Op::Same, &[a, b]) if self.operand_order(a) > self.operand_order(b) => self.intern(op, &[b, a], ty),
            _ => self.intern(op, args, ty),
        }
    }

    /// Orders the operands of a comparison: constants go on the right, and literals to the right of other constants.
    fn operand_order(&self, scalar: ScalarId) -> (bool, bool, ScalarId) {
        (self[scalar].columns.is_empty(), self.value(scalar).is_some(), scalar)
    }

    /// A condition.
    pub fn test(&mut self, op: Op, args: &[ScalarId]) -> ScalarId {
        self.add(op, args, DataType::Boolean)
    }

    /// `a comparison b`.
    pub fn compare(&mut self, a: ScalarId, comparison: Comparison, b: ScalarId) -> ScalarId {
        self.test(Op::Compare(comparison), &[a, b])
    }

    /// `a = b`.
    pub fn equal(&mut self, a: ScalarId, b: ScalarId) -> ScalarId {
        self.compare(a, Comparison::Eq, b)
    }

    /// `NOT condition`.
    pub fn not(&mut self, condition: ScalarId) -> ScalarId {
        self.test(Op::Not, &[condition])
    }

    /// `scalar IS NULL`.
    pub fn is_null(&mut self, scalar: ScalarId) -> ScalarId {
        match self.value(scalar) {
            Some(Value::Null) => ScalarId::TRUE,
            Some(_) => ScalarId::FALSE,
            None => self.test(Op::IsNull, &[scalar]),
        }
    }

    /// `scalar IS NOT NULL`.
    pub fn is_not_null(&mut self, scalar: ScalarId) -> ScalarId {
        let is_null = self.is_null(scalar);
        self.not(is_null)
    }

    /// The conjunction; TRUE of no terms.
    pub fn and(&mut self, terms: impl IntoIterator<Item = ScalarId>) -> ScalarId {
        self.connect(Op::And, ScalarId::TRUE, ScalarId::FALSE, terms)
    }

    /// The disjunction; FALSE of no terms.
    pub fn or(&mut self, terms: impl IntoIterator<Item = ScalarId>) -> ScalarId {
        self.connect(Op::Or, ScalarId::FALSE, ScalarId::TRUE, terms)
    }

    /// An AND or OR, in which a `neutral` term changes nothing and a `decisive` one settles the result.
    fn connect(
        &mut self,
        op: Op,
        neutral: ScalarId,
        decisive: ScalarId,
        terms: impl IntoIterator<Item = ScalarId>,
    ) -> ScalarId {
        let mut flat = SmallVec::<[ScalarId; 16]>::new();
        for term in terms {
            match &self[term] {
                _ if term == decisive => return decisive,
                _ if term == neutral => {}
                nested if nested.op.is_like(&op) => flat.extend_from_slice(&nested.args),
                _ => flat.push(term),
            }
        }
        flat.sort_unstable();
        // Two calls of an unknown function may differ.
        flat.dedup_by(|a, b| a == b && self[*a].purity == Purity::Pure);
        match flat[..] {
            [] => neutral,
            [term] => term,
            _ => self.intern(op, &flat, DataType::Boolean),
        }
    }

    /// The same operator on other arguments.
    pub fn with_args(&mut self, scalar: ScalarId, args: &[ScalarId]) -> ScalarId {
        match &self[scalar] {
            same if same.args[..] == *args => scalar,
            Scalar { op, ty, .. } => self.add(op.clone(), args, *ty),
        }
    }

    /// `scalar` with each of `columns` replaced by what `by` gives for it, which must be of the same type.
    #[recursive]
    pub fn substitute(
        &mut self,
        scalar: ScalarId,
        columns: &ColumnSet,
        by: &dyn Fn(&Self, ColumnId) -> ScalarId,
    ) -> ScalarId {
        if !self[scalar].columns.intersects(columns) {
            return scalar;
        }
        if let Op::Column(column) = self[scalar].op {
            return by(self, column);
        }
        let mut args = self[scalar].args.clone();
        for arg in &mut args {
            *arg = self.substitute(*arg, columns, by);
        }
        self.with_args(scalar, &args)
    }

    /// The counterpart here of a scalar of `other`, such as a table's partitioning expression, if there is one.
    #[recursive]
    pub fn find(
        &self,
        other: &Self,
        scalar: ScalarId,
        column: &dyn Fn(ColumnId) -> Option<ColumnId>,
    ) -> Option<ScalarId> {
        let Scalar { op, args, ty, .. } = &other[scalar];
        if let Op::Column(theirs) = op {
            return column(*theirs).map(|ours| self.read(ours));
        }
        let args = args.iter().map(|&arg| self.find(other, arg, column)).collect::<Option<Scalars>>()?;
        self.lookup(FxBuildHasher.hash_one((op, &args[..])), op, &args, *ty)
    }

    fn lookup(&self, hash: u64, op: &Op, args: &[ScalarId], ty: DataType) -> Option<ScalarId> {
        let same = |scalar: &Scalar| scalar.args[..] == *args && scalar.op == *op && scalar.ty == ty;
        self.interned.find(hash, |&(_, id)| same(&self[id])).map(|&(_, id)| id)
    }

    fn intern(&mut self, op: Op, args: &[ScalarId], ty: DataType) -> ScalarId {
        // Two calls of RANDOM are two values.
        if matches!(op, Op::Opaque { purity: Purity::Volatile, .. }) {
            return self.push(op, args, ty);
        }
        let hash = FxBuildHasher.hash_one((&op, args));
        self.lookup(hash, &op, args, ty).unwrap_or_else(|| {
            let id = self.push(op, args, ty);
            self.interned.insert_unique(hash, (hash, id), |&(hash, _)| hash);
            id
        })
    }

    fn push(&mut self, op: Op, args: &[ScalarId], ty: DataType) -> ScalarId {
        let mut columns = if let Op::Column(column) = op { ColumnSet::of(column) } else { ColumnSet::new() };
        let mut purity = if let Op::Opaque { purity, .. } = op { purity } else { Purity::Pure };
        let mut size = 1u32;
        for arg in args.iter().map(|&arg| &self[arg]) {
            columns |= &arg.columns;
            purity = purity.max(arg.purity);
            size = size.saturating_add(arg.size);
        }
        self.scalars.push(Scalar {
            op,
            args: Scalars::from_slice(args),
            ty,
            columns,
            size,
            purity,
            ranges: OnceLock::new(),
        });
        ScalarId(self.scalars.len() as u32 - 1)
    }
}

impl Index<ScalarId> for Symbols {
    type Output = Scalar;

    #[inline]
    fn index(&self, id: ScalarId) -> &Scalar {
        &self.scalars[id.0 as usize]
    }
}

impl Index<ColumnId> for Symbols {
    type Output = Column;

    #[inline]
    fn index(&self, id: ColumnId) -> &Column {
        &self.columns[id.0 as usize].0
    }
}

impl Index<SourceId> for Symbols {
    type Output = Source;

    #[inline]
    fn index(&self, id: SourceId) -> &Source {
        &self.sources[id.0 as usize]
    }
}
