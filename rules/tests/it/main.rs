//! The rules and the search, through their public interface. `spoolcast-replay` tests that results stay the same.

mod egraph;
mod files;
mod golden;
mod proofs;
mod specification;

use spoolcast_algebra::{Id, Symbols, Tree};

/// Every table has a thousand rows, and each filter leaves a tenth.
fn sizes(_: &Symbols, tree: &Tree, id: Id) -> f64 {
    if tree[id].condition().is_some() { 100.0 } else { 1_000.0 }
}
