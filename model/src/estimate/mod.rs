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
//! | The selectivities used without statistics | `selectivity`, `heuristics`, `partitioning_columns` |
//! | AND, OR, NOT and comparisons of columns | `conditions`, `bands` |
//! | A comparison with constants | `restrictions`, `histogram`, `preimage`, `functions`, `parameters` |
//! | Several columns of one table | `column_groups`, `covers`, `multi_column`, `joint`, `hierarchies` |
//! | HAVING and QUALIFY | `computations`, `having`, `qualify`, `tails` |
//! | Join keys | `equalities` finds them, `equijoins` estimates them; `latest_rows`, `calendars` |
//! | Terms that must not count twice | `implied` |
//! | What join indexes and their tables lend each other | `join_indexes` |
//! | Distinct values, NULLs and frequent values | `values`, `expressions`, `extrapolation` |
//! | Confidence | `confidence` |
//! | Skew | `skew`, `padding` |
//! | Estimates from outside | `estimator`, `relations`, `cardinalities` |
//! | What goes in, the state on the way, and what comes out | `context`; `derivation`, `equivalence`; `estimates` |

mod bands;
mod calendars;
mod cardinalities;
mod column_groups;
mod computations;
mod conditions;
mod confidence;
mod context;
mod covers;
mod derivation;
mod equalities;
mod equijoins;
mod equivalence;
mod estimates;
mod estimator;
mod expressions;
mod extrapolation;
mod functions;
mod groups;
mod having;
mod heuristics;
mod hierarchies;
mod histogram;
mod implied;
mod join_indexes;
mod joins;
mod joint;
mod latest_rows;
mod multi_column;
mod operators;
mod padding;
mod parameters;
mod partitioning_columns;
mod preimage;
mod qualify;
mod relations;
mod restrictions;
mod selectivity;
mod skew;
mod tails;
mod today;
mod values;

pub use cardinalities::Cardinalities;
pub(crate) use cardinalities::key_name;
pub(crate) use column_groups::ROWS_PER_PRIMARY_VALUE;
pub(crate) use context::{QueryContext, source_entries};
pub(crate) use equalities::{Equality, Nulls, split_equalities};
pub(crate) use estimates::Estimates;
pub use estimator::Estimator;
pub use operators::rows_of;
pub use relations::{Relation, Relations};
pub(crate) use relations::{alias_set, aliases_by_class};
pub(crate) use skew::{HiddenSkew, KeySpread};
pub use today::depends_on_today;
