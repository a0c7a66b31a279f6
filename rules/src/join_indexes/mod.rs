//! Join indexes: reading one in place of its tables, and keeping it up when they change.
//!
//! A class of the e-graph and an index's definition are each flattened to a [`Block`](block::Block). Nothing here knows
//! of the e-graph or of costs: [`rows_from`] says how an index gives an operator's rows, if it can.
//!
//! | For | See |
//! |---|---|
//! | The flat form of filters, joins and a grouping | `block` |
//! | An index's definition, and its scalars in a query's terms | `definition` |
//! | Which of its tables stand for which of the query's, and which make no difference | `matching` |
//! | Whether conditions imply another | `premises` |
//! | The query's scalars over the index's columns | `held` |
//! | The operators that read the index | `reading`, and `rollup` if it groups |
//! | ROLLUP, CUBE and GROUPING SETS | `grouping_sets` |
//! | The rows that DML takes out of it and puts in | `upkeep` |

pub mod block;
pub mod definition;
pub mod grouping_sets;
mod held;
mod matching;
mod premises;
mod reading;
mod rollup;
pub mod upkeep;

use spoolcast_algebra::{ColumnSet, Id};

use crate::context::Context;
use block::Block;
use definition::IndexDefinition;

/// An operator that reads `index` and gives the rows of `block`, with at least the columns that are `needed`.
pub(crate) fn rows_from(cx: &mut Context, index: &IndexDefinition, block: &Block, needed: &ColumnSet) -> Option<Id> {
    if index.block.keys.is_some() != block.keys.is_some() {
        return None;
    }
    matching::pairings(cx, index, block).into_iter().find_map(|pairing| {
        let found = matching::Match::of(cx, index, block, &pairing)?;
        reading::read(cx, index, block, &found, needed)
    })
}
