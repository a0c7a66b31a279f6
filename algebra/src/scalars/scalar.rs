//! Scalar operators. A scalar is one value under full three-valued logic.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;
use smol_str::SmolStr;

use crate::column_set::ColumnSet;
use crate::ids::{ColumnId, ScalarId};
use crate::name::Name;
use crate::scalars::functions::{Aggregate, Frame, Function, WindowFunction};
use crate::values::ranges::Ranges;
use crate::values::types::{DataType, Unit};
use crate::values::value::Value;

/// A short list of scalars.
pub type Scalars = SmallVec<[ScalarId; 4]>;

/// An operator applied to its arguments.
#[derive(Clone, Debug)]
pub struct Scalar {
    /// The operator at the top.
    pub op: Op,
    /// Its arguments, in the order that [`Op`] gives for it.
    pub args: Scalars,
    /// The type of the result.
    pub ty: DataType,
    /// The columns read, at any depth.
    pub columns: ColumnSet,
    /// The operators in the expression, each use counted.
    pub size: u32,
    /// The worst of any operator in the expression.
    pub purity: Purity,
    /// What [`Symbols::ranges`](crate::Symbols::ranges) has found, once it was asked.
    pub(crate) ranges: OnceLock<Option<Box<(ScalarId, Ranges)>>>,
}

impl Scalar {
    /// The arms of a CASE in order, each as its condition and its result. The last is the ELSE, which has no condition.
    pub fn case_arms(&self) -> impl Iterator<Item = (Option<ScalarId>, ScalarId)> + Clone {
        self.args.chunks(2).map(|arm| match *arm {
            [condition, result] => (Some(condition), result),
            _ => (None, arm[0]),
        })
    }
}

/// How far a scalar can be trusted to give the same value again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Purity {
    /// The same arguments always give the same value.
    Pure,
    /// A function that we do not know: it may move, but is never copied or reasoned about.
    Unknown,
    /// Such as RANDOM: it stays where it was written.
    Volatile,
}

/// What a scalar computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The value of a column.
    Column(ColumnId),
    /// A constant.
    Literal(Value),
    /// A value supplied at run time, by its text: `:name`, or `?` followed by its number.
    Parameter(Name),
    /// Two or more terms, sorted, none of them an AND.
    And,
    /// Two or more terms, sorted, none of them an OR.
    Or,
    /// NOT, which leaves UNKNOWN as it is.
    Not,
    /// TRUE unless the argument is FALSE: how NOT IN matches a row.
    NotFalse,
    /// IS NULL. IS NOT NULL is a `Not` of this.
    IsNull,
    /// Case-blind only if neither side is case-specific.
    Compare(Comparison),
    /// Equality under which NULL equals NULL, as in INTERSECT and EXCEPT.
    Same,
    /// The first argument equals one of the others, which all compare with it under one collation.
    In,
    /// Text, pattern and, optionally, the escape character.
    Like,
    /// Of two numbers, dates, times or intervals.
    Arithmetic(Arithmetic),
    /// Unary minus.
    Negate,
    /// `||`, of two or more texts.
    Concat,
    /// Pairs of condition and result, then always the ELSE.
    Case,
    /// The first argument that is not NULL.
    Coalesce,
    /// The first argument, or NULL if it equals the second.
    NullIf,
    /// A conversion to the scalar's type.
    Cast {
        /// The FORMAT by which a text is read or written.
        format: Option<SmolStr>,
        /// Whether Teradata adds it by itself.
        implicit: bool,
    },
    /// A conversion to the character set of the scalar's type.
    Translate {
        /// WITH ERROR: a letter that the set lacks becomes a substitute, and is no error.
        with_error: bool,
        /// Whether Teradata adds it by itself.
        implicit: bool,
    },
    /// One field of a date, time or timestamp.
    Extract(Unit),
    /// A function that we evaluate.
    Function(Function),
    /// A construct that is planned but not evaluated.
    Opaque {
        /// Its SQL, with a gap for each argument between two pieces.
        pieces: Arc<[SmolStr]>,
        /// What is known of it.
        purity: Purity,
    },
    /// Only as the top of an aggregation's binding. COUNT(*) has no argument.
    Aggregate {
        /// Which aggregate.
        function: Aggregate,
        /// Whether equal arguments count once.
        distinct: bool,
    },
    /// Only as the top of a window's binding.
    Window {
        /// What it computes.
        function: WindowFunction,
        /// The rows that it sees. Without a frame an aggregate sees its whole partition.
        frame: Option<Frame>,
    },
}

impl Op {
    /// Whether it is CURRENT_TIMESTAMP, to any precision. Its day is CURRENT_DATE.
    pub fn is_current_timestamp(&self) -> bool {
        let Self::Opaque { pieces, .. } = self else { return false };
        let after_name = pieces[0].strip_prefix("CURRENT_TIMESTAMP");
        let is_precision = |text: &str| text.chars().all(|letter| letter.is_ascii_digit() || "()".contains(letter));
        pieces.len() == 1 && after_name.is_some_and(is_precision)
    }

    /// Whether two operators are of one kind, whatever they hold. Far cheaper than `==`.
    #[inline]
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// Whether the result is NULL exactly when an argument is.
    pub fn is_strict(&self) -> bool {
        matches!(
            self,
            Self::Not
                | Self::Compare(_)
                | Self::Like
                | Self::Arithmetic(_)
                | Self::Negate
                | Self::Concat
                | Self::Extract(_)
                | Self::Function(_)
                | Self::Cast { .. }
                | Self::Translate { .. }
        )
    }
}

/// A test of two values, which is UNKNOWN if either is NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Comparison {
    /// `=`
    Eq,
    /// `<>`
    Ne,
    /// `<`
    Lt,
    /// `<=`
    Le,
    /// `>`
    Gt,
    /// `>=`
    Ge,
}

impl Comparison {
    /// The same test with its operands swapped.
    pub fn flipped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            symmetric => symmetric,
        }
    }

    /// The test that is TRUE where this one is FALSE.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            Self::Ge => Self::Lt,
        }
    }

    /// Whether operands in this order pass.
    pub fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::Ne => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::Le => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::Ge => order.is_ge(),
        }
    }

    /// The operator in SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "=",
            Self::Ne => "<>",
            Self::Lt => "<",
            Self::Le => "<=",
            Self::Gt => ">",
            Self::Ge => ">=",
        }
    }
}

/// A binary arithmetic operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Arithmetic {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, which truncates if both sides are integers.
    Divide,
    /// `MOD`: the remainder, with the sign of the dividend.
    Mod,
    /// `**`, whose result is a FLOAT.
    Power,
}

impl Arithmetic {
    /// The operator in SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Mod => "MOD",
            Self::Power => "**",
        }
    }
}
