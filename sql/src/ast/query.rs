//! Queries and their sources.

use super::{ColumnDefinition, Expr, Ident, ObjectName, OrderKey};
use crate::error::Span;

#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    pub with: &'a [NamedQuery<'a>],
    pub body: QueryBody<'a>,
    pub order: &'a [OrderKey<'a>],
    pub span: Span,
}

impl<'a> Query<'a> {
    /// A SELECT with neither WITH nor ORDER BY.
    pub fn of(select: &'a Select<'a>) -> Self {
        Self { with: &[], body: QueryBody::Select(select), order: &[], span: select.span }
    }

    /// A query around another, so that each can have a WITH and an ORDER BY.
    pub fn around(inner: &'a Query<'a>) -> Self {
        Self { with: &[], body: QueryBody::Nested(inner), order: &[], span: inner.span }
    }
}

/// A WITH query, or the query of a view.
#[derive(Clone, Copy, Debug)]
pub struct NamedQuery<'a> {
    pub name: Ident<'a>,
    pub columns: &'a [Ident<'a>],
    pub query: &'a Query<'a>,
    pub recursive: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum QueryBody<'a> {
    Select(&'a Select<'a>),
    /// Two or more operands, applied from the left.
    Set {
        operator: SetOperator,
        all: bool,
        operands: &'a [Query<'a>],
    },
    /// A query in parentheses that has a WITH or ORDER BY of its own.
    Nested(&'a Query<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Select<'a> {
    pub distinct: bool,
    pub normalize: Option<Normalize>,
    pub top: Option<Top<'a>>,
    pub items: &'a [SelectItem<'a>],
    pub from: &'a [Source<'a>],
    pub filter: Option<&'a Expr<'a>>,
    pub group: Option<&'a [Grouping<'a>]>,
    pub having: Option<&'a Expr<'a>>,
    pub qualify: Option<&'a Expr<'a>>,
    /// The size of each sample: a count or a fraction.
    pub sample: &'a [Expr<'a>],
    pub with_replacement: bool,
    pub randomized: bool,
    pub strata: Option<Strata<'a>>,
    /// The period of EXPAND ON, and its alias.
    pub expand: Option<&'a (Expr<'a>, Ident<'a>)>,
    /// What NAMED gives a name inside any expression of the block.
    pub named: &'a [SelectItem<'a>],
    pub times: TemporalQualifiers<'a>,
    pub span: Span,
}

impl Select<'_> {
    /// Whether DISTINCT or NORMALIZE makes one row of several.
    pub fn merges_rows(&self) -> bool {
        self.distinct || self.normalize.is_some()
    }
}

/// Which periods NORMALIZE joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Normalize {
    Overlaps,
    MeetsOrOverlaps,
}

/// The WHEN clauses of a stratified sample.
#[derive(Clone, Copy, Debug)]
pub struct Strata<'a> {
    /// Their conditions, joined by OR.
    pub any_stratum: &'a Expr<'a>,
    /// Whether an ELSE takes the other rows.
    pub has_else: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Top<'a> {
    pub count: &'a Expr<'a>,
    pub percent: bool,
    pub ties: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum SelectItem<'a> {
    /// `*` or `table.*`.
    Star(Option<&'a ObjectName<'a>>, Span),
    /// With its alias.
    Value(Expr<'a>, Option<Ident<'a>>),
}

/// One element of GROUP BY.
#[derive(Clone, Copy, Debug)]
pub enum Grouping<'a> {
    /// One key, or a row of them.
    Keys(Expr<'a>),
    Rollup(&'a [Expr<'a>]),
    Cube(&'a [Expr<'a>]),
    Sets(&'a [Grouping<'a>]),
}

/// An entry of FROM. `columns` is the list of names that may follow an alias.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A table, view or WITH query.
    Named {
        name: ObjectName<'a>,
        alias: Option<Ident<'a>>,
        columns: &'a [Ident<'a>],
    },
    Derived {
        query: &'a Query<'a>,
        alias: Option<Ident<'a>>,
        columns: &'a [Ident<'a>],
    },
    Join {
        kind: JoinKind,
        sides: &'a [Source<'a>; 2],
        on: Option<&'a Expr<'a>>,
    },
    /// A table with temporal qualifiers of its own.
    Timed(&'a Source<'a>, TemporalQualifiers<'a>),
    Function(&'a TableFunction<'a>),
    Pivot(&'a Pivoted<'a, Pivot<'a>>),
    Unpivot(&'a Pivoted<'a, Unpivot<'a>>),
}

/// Which rows of temporal tables are read, where that is said.
#[derive(Clone, Copy, Debug, Default)]
pub struct TemporalQualifiers<'a> {
    pub valid: Option<TemporalQualifier<'a>>,
    /// Transaction time, or ANSI's system time.
    pub transaction: Option<TemporalQualifier<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub enum TemporalQualifier<'a> {
    Current,
    /// At any time from the first moment to the second; AS OF has one moment twice.
    During(&'a [Expr<'a>; 2]),
    /// All rows, whatever their periods.
    Ever,
}

/// `TABLE (f(...))`, or a table operator: `f(ON ...)`.
#[derive(Clone, Copy, Debug)]
pub struct TableFunction<'a> {
    pub name: ObjectName<'a>,
    pub arguments: &'a [Expr<'a>],
    /// What follows each ON.
    pub inputs: &'a [Source<'a>],
    pub returns: &'a [ColumnDefinition<'a>],
    pub alias: Option<Ident<'a>>,
    pub columns: &'a [Ident<'a>],
}

/// A source under PIVOT or UNPIVOT.
#[derive(Clone, Copy, Debug)]
pub struct Pivoted<'a, How> {
    pub source: Source<'a>,
    pub how: How,
    pub alias: Option<Ident<'a>>,
    pub columns: &'a [Ident<'a>],
    pub span: Span,
}

/// Each new column as an aggregate of the rows that have its value.
pub type Pivot<'a> = &'a [(&'a str, Expr<'a>)];

#[derive(Clone, Copy, Debug)]
pub struct Unpivot<'a> {
    pub include_nulls: bool,
    /// The new columns for the values, and the one for the label.
    pub values: &'a [Ident<'a>],
    pub label: Ident<'a>,
    /// The old columns that make each new row, with its label.
    pub rows: &'a [(&'a [Ident<'a>], &'a str)],
}

/// A construct that is planned by a stand-in. The two parts make the note "`construct` is planned `how`".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Approximation {
    pub construct: &'static str,
    pub how: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}
