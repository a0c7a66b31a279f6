//! Cardinality estimation: the rows of each class of the plan space, and what is known of their values.
//!
//! Classes are estimated inputs first, each from its first member. An estimate is the rows of the inputs times a
//! *selectivity*: the fraction of rows, or of pairs of rows, for which a condition holds. Scalars that are equal in
//! every row form an *equivalence class*, which has one set of distinct values and one *representative*. A bare
//! "class" is always one of the plan space.
//!
//! Each number that shapes an estimate is marked *documented* (Teradata is described as using it), *fitted* (set to
//! reproduce a published figure) or *assumed*. `docs/estimates.md` has the formulas as tables.
//!
//! | For | See |
//! |---|---|
//! | The rows of each operator. Start here | `operators`, `joins`, `groups` |
//! | The selectivities used without statistics | `selectivity` |
//! | AND, OR, NOT and comparisons of two columns | `conditions` |
//! | A comparison with constants | `restrictions`, `histogram`, `preimage` |
//! | Equalities on several columns of one table | `multi_column` |
//! | Join keys | `equalities` finds them, `equijoins` estimates them |
//! | Terms that must not count twice | `implied` |
//! | Distinct values, NULLs and frequent values | `values`, `expressions` |
//! | What join indexes and their tables lend each other | `join_indexes` |
//! | Skew | `skew`, `padding` |
//! | Estimates from outside | `estimator`, `relations`, `cardinalities` |
//! | What goes in, the state on the way, and what comes out | `context`; `derivation`, `equivalence`; `estimates` |

mod cardinalities;
mod conditions;
mod context;
mod derivation;
mod equalities;
mod equijoins;
mod equivalence;
mod estimates;
mod estimator;
mod expressions;
mod groups;
mod histogram;
mod implied;
mod join_indexes;
mod joins;
mod multi_column;
mod operators;
mod padding;
mod preimage;
mod relations;
mod restrictions;
mod selectivity;
mod skew;
mod values;

pub use cardinalities::Cardinalities;
pub(crate) use cardinalities::key_name;
pub(crate) use context::{QueryContext, source_entries};
pub(crate) use equalities::{Equality, Nulls, split_equalities};
pub(crate) use estimates::Estimates;
pub use estimator::Estimator;
pub(crate) use join_indexes::counting_by_sparse_indexes;
pub(crate) use multi_column::ROWS_PER_PRIMARY_VALUE;
pub use operators::rows_of;
pub(crate) use relations::alias_set;
pub use relations::{Relation, Relations};
pub(crate) use skew::{HiddenSkew, KeySpread};
