//! Relational operators.
//!
//! A relation is a bag of rows. A column id is bound by one operator, and the inputs of an operator share none.

use std::sync::Arc;

use egg::Id;

use crate::column_set::ColumnSet;
use crate::ids::{ColumnId, DefinitionId, ScalarId, SourceId};
use crate::name::{Name, ObjectName};
use crate::scalars::symbols::Symbols;
use crate::values::decimal::Decimal;

/// An operator, whose inputs are places in a tree or classes of equivalent operators.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Rel {
    /// The rows of a table.
    Scan(SourceId),
    /// The rows of a WITH query or view that is read more than once.
    Shared(Arc<Reader>),
    /// One row without columns.
    Unit,
    /// The rows for which a condition is TRUE.
    Filter {
        /// Under FALSE the filter is the empty relation, whose input is never read.
        condition: ScalarId,
        /// The rows that are tested.
        input: Id,
    },
    /// The input's columns and some more, each computed from the input's alone.
    Project {
        /// The new columns.
        bindings: Arc<[Binding]>,
        /// The rows that get them.
        input: Id,
    },
    /// Some of the input's columns. It costs nothing.
    Keep {
        /// Those that stay.
        columns: Arc<ColumnSet>,
        /// The rows that have them.
        input: Id,
    },
    /// Its input as it is, marked as the body of a user's view. It costs nothing.
    View {
        /// How the query names the view.
        view: Arc<View>,
        /// Its body.
        input: Id,
    },
    /// Until it is unnested, the right input may read the columns of the left, and is then evaluated for each row.
    Join {
        /// Which rows it returns.
        kind: JoinKind,
        /// The condition under which two rows match.
        on: ScalarId,
        /// The left, then the right.
        inputs: [Id; 2],
    },
    /// GROUP BY, or DISTINCT when there are no calls.
    Aggregate {
        /// Its keys and calls.
        grouping: Arc<Grouping>,
        /// The rows that are grouped.
        input: Id,
    },
    /// ROLLUP, CUBE and GROUPING SETS.
    Rollup {
        /// Its sets of keys, and its calls.
        rollup: Arc<Rollup>,
        /// The rows that are grouped.
        input: Id,
    },
    /// The input's columns and window functions of one specification.
    Window {
        /// The specification and its calls.
        window: Arc<Window>,
        /// The rows that they see.
        input: Id,
    },
    /// The first rows in some order.
    Top {
        /// How many, and in which order.
        top: Arc<Top>,
        /// The rows that they are taken from.
        input: Id,
    },
    /// Rows drawn at random.
    Sample {
        /// How many, and how.
        sample: Arc<Sample>,
        /// The rows that they are drawn from.
        input: Id,
    },
    /// All the rows of all its inputs, under columns of its own.
    UnionAll {
        /// Which column of each input goes where.
        union: Arc<Union>,
        /// The branches.
        inputs: Box<[Id]>,
    },
}

/// A new column and the scalar that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    /// The column, which no other operator binds.
    pub column: ColumnId,
    /// Its value, over the columns of the operator's input.
    pub scalar: ScalarId,
}

/// Which rows a join returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum JoinKind {
    /// Each pair of rows that match.
    Inner,
    /// Those, and each left row without a match. A right join is a left join with its inputs swapped.
    Left,
    /// Those, and each right row without a match too.
    Full,
    /// The left rows that have a match: Teradata's inclusion join.
    Semi,
    /// The left rows that have none: Teradata's exclusion join.
    Anti,
    /// A left join for a scalar subquery: a second match is an error.
    Single,
}

impl JoinKind {
    /// Whether the result has the right input's columns.
    pub fn returns_right(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti)
    }

    /// Whether left rows without a match are returned with NULLs for the right's columns.
    pub fn pads_right(self) -> bool {
        matches!(self, Self::Left | Self::Full | Self::Single)
    }
}

/// One reference to a shared definition.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reader {
    /// What it reads.
    pub definition: DefinitionId,
    /// What the query calls this reference.
    pub alias: Name,
    /// Each of this reader's columns, with the definition's column that it reads.
    pub columns: Vec<(ColumnId, ColumnId)>,
}

/// One reference to a view, kept so that printed SQL can name the view instead of its body.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct View {
    /// As the query spells it.
    pub name: ObjectName,
    /// The correlation name, if the query gives one.
    pub alias: Option<Name>,
    /// The view's columns. Those that nobody reads may be missing from the input.
    pub columns: Vec<(Name, ColumnId)>,
    /// A condition on those columns that was pushed into the body, and that SQL naming the view must apply itself.
    pub pushed: ScalarId,
}

/// The result is the keys and the calls. Without keys it is exactly one row, even of an empty input.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Grouping {
    /// Rows that agree on these, NULLs included, are one group.
    pub keys: ColumnSet,
    /// Each scalar is an [`Op::Aggregate`](crate::Op::Aggregate).
    pub calls: Vec<Binding>,
    /// Whether a rule has put it below a join or union, ahead of the statement's own grouping. Its rows are the same.
    pub is_partial: bool,
}

impl Grouping {
    /// One that is not partial.
    pub fn new(keys: ColumnSet, calls: Vec<Binding>) -> Self {
        Self { keys, calls, is_partial: false }
    }
}

/// The union of one aggregation for each set.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Rollup {
    /// Each key of the result, with the input column that it holds in sets that have it; it is NULL in the others.
    pub keys: Vec<(ColumnId, ColumnId)>,
    /// Of input columns.
    pub sets: Vec<ColumnSet>,
    /// The aggregates, computed for each group of each set.
    pub calls: Vec<Binding>,
}

/// Window functions that share one OVER clause, but for their frames.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Window {
    /// PARTITION BY.
    pub partition: ColumnSet,
    /// ORDER BY, within each partition.
    pub order: Vec<SortKey>,
    /// Each scalar is an [`Op::Window`](crate::Op::Window).
    pub calls: Vec<Binding>,
}

/// One item of an ORDER BY.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SortKey {
    /// What is sorted by.
    pub column: ColumnId,
    /// DESC.
    pub descending: bool,
    /// By default NULL is lowest: first when ascending.
    pub nulls_first: bool,
}

/// How many rows TOP or SAMPLE returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Size {
    /// This many, or all if there are fewer.
    Rows(u64),
    /// Of the input, from 0 to 1.
    Fraction(Decimal),
}

/// `TOP n`, with the ORDER BY of its SELECT.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Top {
    /// How many rows.
    pub size: Size,
    /// Without one, any rows will do.
    pub order: Vec<SortKey>,
    /// WITH TIES: the rows that sort with the last one come too.
    pub with_ties: bool,
}

/// A SAMPLE clause.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sample {
    /// One for each sample drawn.
    pub sizes: Vec<Size>,
    /// WITH REPLACEMENT: a row may be drawn again.
    pub with_replacement: bool,
    /// RANDOMIZED ALLOCATION: AMPs give random shares of the rows instead of proportional ones.
    pub randomized: bool,
    /// The column for SAMPLEID, if the query reads it.
    pub id: Option<ColumnId>,
}

/// The columns of a UNION ALL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Union {
    /// Those that it returns.
    pub outputs: Vec<ColumnId>,
    /// For each input, its column for each output, of exactly that output's type.
    pub branches: Vec<Vec<ColumnId>>,
}

impl Rel {
    /// The name of its variant, such as `join` or `union_all`.
    pub fn kind(&self) -> &'static str {
        self.into()
    }

    /// The condition of a filter or join.
    pub fn condition(&self) -> Option<ScalarId> {
        match *self {
            Self::Filter { condition, .. } | Self::Join { on: condition, .. } => Some(condition),
            _ => None,
        }
    }

    /// The operator's condition, or the scalars of its bindings.
    pub fn scalars(&self) -> impl Iterator<Item = ScalarId> {
        self.condition().into_iter().chain(self.bindings().iter().map(|binding| binding.scalar))
    }

    /// The columns that the operator computes, with their scalars.
    pub fn bindings(&self) -> &[Binding] {
        match self {
            Self::Project { bindings, .. } => bindings,
            Self::Aggregate { grouping, .. } => &grouping.calls,
            Self::Rollup { rollup, .. } => &rollup.calls,
            Self::Window { window, .. } => &window.calls,
            _ => &[],
        }
    }

    /// The columns that the operator reads in order to return `wanted`, or all its columns if that is `None`.
    /// Those that it only passes on are not among them.
    pub fn reads(&self, symbols: &Symbols, wanted: Option<&ColumnSet>) -> ColumnSet {
        if let Some(condition) = self.condition() {
            return symbols[condition].columns.clone();
        }
        let is_wanted = |column| wanted.is_none_or(|wanted| wanted.contains(column));
        let sorted = |order: &[SortKey]| order.iter().map(|key| key.column).collect::<ColumnSet>();
        let mut read = match self {
            Self::Aggregate { grouping, .. } => grouping.keys.clone(),
            Self::Rollup { rollup, .. } => rollup.keys.iter().map(|&(_, input)| input).collect(),
            Self::Window { window, .. } => &window.partition | &sorted(&window.order),
            Self::Top { top, .. } => sorted(&top.order),
            Self::UnionAll { union, .. } => {
                let pairs = union.branches.iter().flat_map(|branch| branch.iter().zip(&union.outputs));
                pairs.filter(|&(_, &output)| is_wanted(output)).map(|(&input, _)| input).collect()
            }
            _ => ColumnSet::new(),
        };
        for binding in self.bindings().iter().filter(|binding| is_wanted(binding.column)) {
            read |= &symbols[binding.scalar].columns;
        }
        read
    }

    /// The operator with each of its scalars replaced.
    pub fn map_scalars(&self, mut replace: impl FnMut(ScalarId) -> ScalarId) -> Self {
        let mut rel = self.clone();
        if let Self::Filter { condition, .. } | Self::Join { on: condition, .. } = &mut rel {
            *condition = replace(*condition);
        }
        for (index, binding) in self.bindings().iter().enumerate() {
            let scalar = replace(binding.scalar);
            match &mut rel {
                _ if scalar == binding.scalar => {}
                Self::Project { bindings, .. } => Arc::make_mut(bindings)[index].scalar = scalar,
                Self::Aggregate { grouping, .. } => Arc::make_mut(grouping).calls[index].scalar = scalar,
                Self::Rollup { rollup, .. } => Arc::make_mut(rollup).calls[index].scalar = scalar,
                Self::Window { window, .. } => Arc::make_mut(window).calls[index].scalar = scalar,
                _ => {}
            }
        }
        rel
    }
}

/// Expands to the inputs of an operator as a slice, shared or mutable.
macro_rules! inputs {
    ($rel:expr, $one:path, $($borrow:tt)+) => {
        match $rel {
            Rel::Scan(_) | Rel::Shared(_) | Rel::Unit => $($borrow)+ [],
            Rel::Join { inputs, .. } => inputs,
            Rel::UnionAll { inputs, .. } => inputs,
            Rel::Filter { input, .. }
            | Rel::Project { input, .. }
            | Rel::Keep { input, .. }
            | Rel::View { input, .. }
            | Rel::Aggregate { input, .. }
            | Rel::Rollup { input, .. }
            | Rel::Window { input, .. }
            | Rel::Top { input, .. }
            | Rel::Sample { input, .. } => $one(input),
        }
    };
}

impl Rel {
    /// The inputs whose columns an outer join fills with NULLs where they have no match.
    pub fn padded_inputs(&self) -> &[Id] {
        match self {
            Self::Join { kind: JoinKind::Full, inputs, .. } => inputs,
            Self::Join { kind, inputs, .. } if kind.pads_right() => &inputs[1..],
            _ => &[],
        }
    }

    /// The operator's inputs, left first.
    #[inline]
    pub fn inputs(&self) -> &[Id] {
        inputs!(self, std::slice::from_ref, &)
    }

    /// The same, to be changed.
    #[inline]
    pub fn inputs_mut(&mut self) -> &mut [Id] {
        inputs!(self, std::slice::from_mut, &mut)
    }

    /// The operator on these inputs, of which it has as many.
    pub fn with_inputs(&self, inputs: &[Id]) -> Self {
        let mut rel = self.clone();
        rel.inputs_mut().copy_from_slice(inputs);
        rel
    }

    /// The operator on other inputs.
    #[inline]
    pub fn map_inputs(&self, mut replace: impl FnMut(Id) -> Id) -> Self {
        match *self {
            // Nearly every operator of a large space is a join, which needs no general clone.
            Self::Join { kind, on, inputs } => Self::Join { kind, on, inputs: inputs.map(replace) },
            _ => {
                let mut rel = self.clone();
                rel.inputs_mut().iter_mut().for_each(|input| *input = replace(*input));
                rel
            }
        }
    }

    /// The operator without its inputs, which are all given the first id.
    pub fn without_inputs(&self) -> Self {
        self.map_inputs(|_| Id::from(0))
    }
}
