//! Statements as formulas over the rows of tables, in which aliases, join order and nesting leave no trace.
//!
//! The prover reasons about these formulas, and the refuter builds rows that satisfy them.

mod aggregates;
pub mod block;
pub mod build;
mod relations;
mod scalars;
mod setup;
pub mod statement;
pub mod substitution;
pub mod term;
mod texts;
mod windows;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use spoolcast_algebra::{ColumnId, Id, Query};
use spoolcast_catalog::Catalog;

use crate::verify::laws::Law;
use crate::verify::logic::block::Block;
use crate::verify::logic::term::{Term, Terms};

/// The value of each column that is in scope.
type Columns = FxHashMap<ColumnId, Term>;

/// One block of a relation, with the values of its columns and of those around it.
#[derive(Clone)]
struct Branch {
    block: Block,
    columns: Columns,
}

/// Translates one statement.
struct Translator<'a> {
    terms: &'a mut Terms,
    catalog: &'a Catalog,
    query: &'a Query,
    /// The statements of its script that come before it.
    setup: &'a [Query],
    /// The statement's last TOP, which is compared by its input.
    last_top: Option<Id>,
    /// What the formula rests on.
    laws: BTreeSet<Law>,
    /// A construct that the formula only stands in for. Rows can be built from it, but nothing proved.
    inexact: Option<&'static str>,
}
