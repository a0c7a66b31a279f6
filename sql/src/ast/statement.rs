//! Statements.

use spoolcast_catalog::Rest;

use super::{
    Approximation, Attributes, Candidates, Expr, Ident, NamedQuery, ObjectName, Query, Source, TemporalQualifiers,
};
use crate::error::Span;

/// A statement with its modifiers.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub parameters: &'a [ColumnDefinition<'a>],
    /// The USING clause that declares them.
    pub using: Option<Span>,
    pub locks: &'a [Lock<'a>],
    pub statement: Statement<'a>,
    /// Each mention of a table, view or WITH query that is read or written.
    pub references: &'a [ObjectName<'a>],
    pub approximations: &'a [Approximation],
    pub times: TemporalQualifiers<'a>,
    pub load_options: LoadOptions<'a>,
    /// Where USING and LOCKING start, after any EXPLAIN.
    pub modifiers: u32,
    /// What follows EXPLAIN, USING and LOCKING.
    pub body: Span,
    pub span: Span,
}

impl Request<'_> {
    pub fn is_explained(&self) -> bool {
        self.modifiers > self.span.start
    }
}

/// The clauses of a DML statement that have no bearing on its plan, as written.
#[derive(Clone, Copy, Debug, Default)]
pub struct LoadOptions<'a> {
    /// WITH ISOLATED LOADING or its like.
    pub isolation: Option<&'a str>,
    pub error_logging: Option<&'a str>,
}

/// One LOCKING modifier.
#[derive(Clone, Copy, Debug)]
pub struct Lock<'a> {
    /// ROW, TABLE, VIEW or DATABASE.
    pub level: &'a str,
    pub object: Option<ObjectName<'a>>,
    /// ACCESS, READ, WRITE and so on.
    pub severity: &'a str,
    pub no_wait: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Statement<'a> {
    Select(&'a Query<'a>),
    Insert(&'a Insert<'a>),
    Update(&'a Update<'a>),
    Delete(&'a DmlTarget<'a>),
    Merge(&'a Merge<'a>),
    CreateTable(&'a CreateTable<'a>),
    CreateView(&'a CreateView<'a>),
    /// A hash index is one too; it has `row_ids` without asking.
    CreateJoinIndex {
        name: ObjectName<'a>,
        query: &'a Query<'a>,
        design: &'a [DesignClause<'a>],
        row_ids: bool,
    },
    CreateMacro(&'a CreateMacro<'a>),
    /// CREATE MAP, which makes a sparse one.
    CreateMap {
        name: Ident<'a>,
        amps: u32,
    },
    /// ALTER TABLE, CREATE INDEX and DROP INDEX.
    Alter {
        table: ObjectName<'a>,
        changes: &'a [Alteration<'a>],
    },
    Drop {
        /// TABLE, VIEW or MACRO; or INDEX, for a join or hash index.
        kind: &'a str,
        name: ObjectName<'a>,
    },
    Rename {
        from: ObjectName<'a>,
        to: ObjectName<'a>,
    },
    Database(Ident<'a>),
    /// SET SESSION COLLATION.
    Collation(Ident<'a>),
    /// SET SESSION CALENDAR.
    Calendar(Ident<'a>),
    Statistics(&'a Statistics<'a>),
    Execute {
        name: ObjectName<'a>,
        /// Each with its parameter, if it names one.
        arguments: &'a [(Option<Ident<'a>>, Expr<'a>)],
    },
    /// Has no plan and no effect on one.
    Inert,
    /// May run statements that are not seen here: says what.
    NotPlanned(&'a str),
}

#[derive(Clone, Copy, Debug)]
pub struct Insert<'a> {
    pub table: ObjectName<'a>,
    pub columns: &'a [Ident<'a>],
    /// No values at all stands for DEFAULT VALUES.
    pub rows: Candidates<'a>,
}

/// The rows that an UPDATE or DELETE changes.
#[derive(Clone, Copy, Debug)]
pub struct DmlTarget<'a> {
    pub table: ObjectName<'a>,
    pub alias: Option<Ident<'a>>,
    pub from: &'a [Source<'a>],
    pub filter: Option<&'a Expr<'a>>,
}

pub type Assignment<'a> = (Ident<'a>, Expr<'a>);

#[derive(Clone, Copy, Debug)]
pub struct Update<'a> {
    pub target: DmlTarget<'a>,
    pub assignments: &'a [Assignment<'a>],
    /// The ELSE INSERT of an upsert.
    pub otherwise: Option<&'a Insert<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Merge<'a> {
    pub table: ObjectName<'a>,
    pub alias: Option<Ident<'a>>,
    pub source: Source<'a>,
    pub on: Expr<'a>,
    /// Empty without WHEN MATCHED THEN UPDATE.
    pub update: &'a [Assignment<'a>],
    pub delete: bool,
    pub insert: Option<&'a Insert<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct CreateTable<'a> {
    pub name: ObjectName<'a>,
    /// `None` leaves it to the transaction mode.
    pub multiset: Option<bool>,
    pub volatile: bool,
    pub global_temporary: bool,
    pub columns: &'a [ColumnDefinition<'a>],
    pub design: &'a [DesignClause<'a>],
    pub copy: Option<TableCopy<'a>>,
}

/// The AS clause of CREATE TABLE.
#[derive(Clone, Copy, Debug)]
pub struct TableCopy<'a> {
    pub source: Source<'a>,
    /// WITH DATA.
    pub data: bool,
    /// AND STATISTICS.
    pub statistics: bool,
}

/// A column of a table, or a parameter.
#[derive(Clone, Copy, Debug)]
pub struct ColumnDefinition<'a> {
    pub name: Ident<'a>,
    pub attributes: Attributes<'a>,
    pub not_null: Option<bool>,
    /// The DEFAULT, and its text.
    pub default: Option<(&'a Expr<'a>, &'a str)>,
    pub identity: bool,
    /// WITH DEFAULT: zero, a blank or the present.
    pub system_default: bool,
    /// The attributes that have no bearing on plans, as written.
    pub others: &'a str,
    /// All of it, from its name on.
    pub text: &'a str,
}

/// What a span of a table's DDL is. Only an editor has the parser record these.
#[derive(Clone, Copy, Debug)]
pub enum DdlPart<'a> {
    /// SET or MULTISET.
    Kind,
    /// The columns and constraints, without their parentheses.
    Elements,
    /// A column's type, or one of its attributes or constraints.
    Attribute,
    /// The query of CREATE TABLE AS, with its parentheses.
    Query,
    /// From the table's name to where its indexes may start.
    Head,
    /// A constraint, an index or PARTITION BY.
    Clause(DesignClause<'a>),
    /// One level of a partitioning.
    Level(Level<'a>),
}

/// One element of a table's physical design.
#[derive(Clone, Copy, Debug)]
pub enum DesignClause<'a> {
    Fallback(bool),
    /// MAP, with the name after COLOCATE USING.
    Map(Ident<'a>, Option<Ident<'a>>),
    /// Any other table option, as written.
    Option(&'a str),
    /// A CHECK or a derived period, as written.
    Check(&'a str),
    PreserveRows,
    PrimaryIndex(Index<'a>),
    NoPrimaryIndex,
    Index(Index<'a>),
    PrimaryKey(Index<'a>),
    Unique(Index<'a>),
    ForeignKey {
        columns: &'a [Ident<'a>],
        parent: ObjectName<'a>,
        keys: &'a [Ident<'a>],
        checking: Checking,
    },
    /// The levels and their text. No levels stands for NOT PARTITIONED.
    Partitioning(&'a [Level<'a>], &'a str),
}

/// How a foreign key is enforced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checking {
    Standard,
    /// WITH CHECK OPTION.
    Batch,
    /// WITH NO CHECK OPTION.
    Soft,
}

#[derive(Clone, Copy, Debug)]
pub struct Index<'a> {
    pub name: Option<Ident<'a>>,
    pub unique: bool,
    pub columns: &'a [Ident<'a>],
    /// The column of ORDER BY VALUES.
    pub ordered_by: Option<Ident<'a>>,
}

/// One level of PARTITION BY: RANGE_N, CASE_N, COLUMN or any other expression.
#[derive(Clone, Copy, Debug)]
pub enum Level<'a> {
    Ranges { value: Expr<'a>, ranges: &'a [PartitionRange<'a>], rest: Rest },
    Cases { conditions: &'a [Expr<'a>], rest: Rest },
    Column,
    Expression(Expr<'a>),
}

/// `None` for a start or end is `*`, or an end that the next range gives.
#[derive(Clone, Copy, Debug)]
pub struct PartitionRange<'a> {
    pub start: Option<Expr<'a>>,
    pub end: Option<Expr<'a>>,
    pub each: Option<Expr<'a>>,
}

/// One change that ALTER TABLE, CREATE INDEX or DROP INDEX makes.
#[derive(Clone, Copy, Debug)]
pub enum Alteration<'a> {
    /// Adds a column, or changes the one of that name.
    Column(ColumnDefinition<'a>),
    DropColumn(Ident<'a>),
    RenameColumn(Ident<'a>, Ident<'a>),
    Add(DesignClause<'a>),
    /// An index or constraint, by name or by columns.
    DropIndex(Index<'a>),
    DropForeignKey(&'a [Ident<'a>]),
    /// MODIFY PRIMARY INDEX. What is left out stays as it was.
    PrimaryIndex {
        unique: Option<bool>,
        index: Index<'a>,
    },
    Ranges(RangeChange<'a>),
    /// Changes the table in a way that has no bearing on plans.
    Other,
}

/// ADD RANGE or DROP RANGE.
#[derive(Clone, Copy, Debug)]
pub struct RangeChange<'a> {
    pub adds: bool,
    /// From 0.
    pub level: usize,
    pub ranges: &'a [PartitionRange<'a>],
    /// The partitions for the other rows that are added or dropped too.
    pub rest: Rest,
}

#[derive(Clone, Copy, Debug)]
pub struct CreateView<'a> {
    pub definition: NamedQuery<'a>,
    pub name: ObjectName<'a>,
    pub locks: &'a [Lock<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct CreateMacro<'a> {
    pub name: ObjectName<'a>,
    pub parameters: &'a [ColumnDefinition<'a>],
    pub body: &'a [Request<'a>],
}

/// COLLECT or DROP STATISTICS.
#[derive(Clone, Copy, Debug)]
pub struct Statistics<'a> {
    pub table: ObjectName<'a>,
    /// The columns or expressions of each statistic. Empty: all that the table has.
    pub targets: &'a [&'a [Expr<'a>]],
    /// Statistics named by their index.
    pub indexes: &'a [Ident<'a>],
    pub action: StatisticsAction<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum StatisticsAction<'a> {
    Collect {
        summary: bool,
    },
    CopyFrom(ObjectName<'a>),
    /// The output of SHOW STATISTICS VALUES.
    Values,
    Drop,
}
