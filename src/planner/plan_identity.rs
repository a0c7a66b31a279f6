//! What makes two plans of a statement the same plan.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;

use rustc_hash::FxHasher;
use spoolcast_model::physical::{Destination, Operator, Route, Rows};

use super::planning::Planned;

/// The order of the parts counts.
fn digest(parts: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    parts.hash(&mut hasher);
    // Digests are added up where order must not count, so their bits have to be well mixed. The factor
    // is 2^64 over the golden ratio, and the rotation brings its best bits down to the low end.
    let hash = hasher.finish();
    (hash ^ hash >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

impl Planned {
    /// A number that two plans of one statement share if they read, move, join and group its tables in the same way.
    /// Estimates do not count, nor does the order of steps or of a join's inputs.
    pub fn identity(&self) -> u64 {
        let plan = &self.physical;
        let symbols = &self.space.symbols;
        let mut spools = vec![0u64; plan.spools.len()];
        let mut whole = 0u64;
        for step in plan.steps.iter().filter(|step| !matches!(step.operator, Operator::Lock | Operator::End)) {
            let inputs = step.inputs.iter().map(|input| match &input.rows {
                Rows::Spool(spool) => spools[spool.0 as usize],
                Rows::Table(read) => digest((read.source, read.access)),
                rows => digest(discriminant(rows)),
            });
            let manner = match &step.operator {
                Operator::Join(join) => digest((join.method, join.kind)),
                Operator::Sum { global, .. } | Operator::Window { global, .. } => digest(global),
                _ => 0,
            };
            let mut own = digest((discriminant(&step.operator), manner, inputs.fold(0, u64::wrapping_add)));
            if let Destination::Spool(spool) = step.destination {
                let route = &plan[spool].route;
                let keys = if let Route::Hashed(keys) = route { &keys[..] } else { &[] };
                let columns = keys.iter().flat_map(|&key| symbols[key].columns.iter());
                let hashed = columns.map(|column| digest(&symbols[column].name)).fold(0, u64::wrapping_add);
                own = digest((own, discriminant(route), hashed));
                spools[spool.0 as usize] = spools[spool.0 as usize].wrapping_add(own);
            }
            whole = whole.wrapping_add(own);
        }
        whole
    }

    /// Whether the statement reads a table of this name or alias.
    pub fn reads(&self, name: &str) -> bool {
        self.space.symbols.sources().iter().any(|source| source.label().is(name) || source.name.name.is(name))
    }
}
