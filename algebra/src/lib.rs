//! The relational algebra of spoolcast, with Teradata's scalar semantics.
//!
//! A [`Query`] is a tree of [`Rel`] operators over typed columns and scalars, which live in its [`Symbols`]. A
//! [`PlanSpace`] is the same with a class of equivalent operators at each place. Nothing here knows of SQL syntax,
//! statistics, rules or costs.
//!
//! ```
//! use spoolcast_algebra::{Column, Comparison, DataType, Origin, Row, Symbols, Value};
//!
//! let mut symbols = Symbols::default();
//! let column = symbols.add_column(Column { name: "age".into(), ty: DataType::Integer, origin: Origin::Derived });
//! let age = symbols.read(column);
//! let eighteen = symbols.literal(Value::Integer(18), DataType::Integer);
//! let is_adult = symbols.compare(eighteen, Comparison::Le, age);
//!
//! // A scalar has one form, however it was written.
//! assert_eq!(symbols.show(is_adult).to_string(), "age >= 18");
//! // It can be evaluated, and reasoned about.
//! let row = Row { column: &|_| Value::Integer(30), today: None };
//! assert_eq!(symbols.eval(is_adult, row), Ok(Value::Boolean(true)));
//! assert!(symbols.rejects(is_adult, &symbols[age].columns), "no row with a NULL age passes");
//! ```

#![warn(missing_docs)]

// Imports run one way: `relations` uses `scalars`, which uses `values`. The loose files serve all three.
mod column_set;
mod ids;
mod name;
mod relations;
mod scalars;
mod values;

pub use column_set::ColumnSet;
pub use egg::Id;
pub use ids::{ColumnId, DefinitionId, ScalarId, SourceId, TableId};
pub use name::{Name, ObjectName};
pub use relations::action::{Action, Assignment, Lock, LockLevel, Matched, Output};
pub use relations::dispatched::Dispatched;
pub use relations::facts::Facts;
pub use relations::query::{Definition, Query, Recursion, Tree};
pub use relations::rel::{
    Binding, Grouping, JoinKind, Reader, Rel, Rollup, Sample, Size, SortKey, Top, Union, View, Window,
};
pub use relations::space::{Class, Classes, PlanSpace};
pub use relations::upkeep::{Effect, Upkeep};
pub use scalars::column::{Column, Origin, Source};
pub use scalars::display::{Override, Precedence};
pub use scalars::eval::Row;
pub use scalars::eval::aggregates::Accumulator;
pub use scalars::functions::{Aggregate, Frame, FrameBound, Function, WindowFunction};
pub use scalars::scalar::{Arithmetic, Comparison, Op, Purity, Scalar, Scalars};
pub use scalars::symbols::{NamedBlock, Symbols};
pub use values::decimal::Decimal;
pub use values::error::EvalError;
pub use values::ranges::{Cut, Ranges, Span};
pub use values::time::{MICROSECONDS_A_DAY, MONTHS_A_YEAR};
pub use values::types::{Charset, Collation, DataType, HashFamily, Large, PeriodOf, TextType, Unit};
pub use values::value::Value;
