//! The relational algebra of spoolcast, with Teradata's scalar semantics.
//!
//! A [`Query`] is a tree of [`Rel`] operators over typed columns and scalars, which live in its [`Symbols`]. A
//! [`PlanSpace`] is the same with a class of equivalent operators at each place. Nothing here knows of SQL syntax,
//! statistics, rules or costs.

mod cast;
mod column;
mod column_set;
mod decimal;
mod display;
mod eval;
mod facts;
mod format;
mod logic;
mod name;
mod outline;
mod query;
mod ranges;
mod rel;
mod scalar;
mod space;
mod symbols;
mod totality;
mod types;
mod typing;
mod value;

pub use column::{Column, ColumnId, Origin, Source, SourceId, TableId};
pub use column_set::ColumnSet;
pub use decimal::Decimal;
pub use display::{Override, Precedence};
pub use egg::Id;
pub use eval::{Accumulator, EvalError, Row};
pub use facts::Facts;
pub use name::{Name, ObjectName};
pub use query::{
    Action, Assignment, Definition, DefinitionId, Lock, LockLevel, Matched, Output, Query, Recursion, Tree,
};
pub use ranges::{Cut, Ranges, Span};
pub use rel::{Binding, Grouping, JoinKind, Reader, Rel, Rollup, Sample, Size, SortKey, Top, Union, View, Window};
pub use scalar::{
    Aggregate, Arithmetic, Comparison, Frame, FrameBound, Function, Op, Purity, Scalar, ScalarId, WindowFunction,
};
pub use space::{Class, Classes, PlanSpace};
pub use symbols::{NamedBlock, Scalars, Symbols};
pub use types::{Charset, Collation, DataType, HashFamily, Large, PeriodOf, TextType, Unit};
pub use value::Value;
