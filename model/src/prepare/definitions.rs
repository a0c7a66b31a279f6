//! WITH queries and views that have several readers.

use spoolcast_algebra::{Id, Purity, Reader, Rel, ScalarId, Scalars};

use crate::estimate::{Estimates, QueryContext};

/// A reader's names for some scalars of its definition: for each, the column that reads it or the constant that it is.
pub(crate) fn as_read_by(
    query: QueryContext,
    estimates: &Estimates,
    reader: &Reader,
    terms: &[ScalarId],
) -> Option<Scalars> {
    let root = query.definitions[reader.definition.0 as usize].root;
    let renamed = |&term: &ScalarId| {
        let term = estimates.canonical(root, term);
        let reading =
            reader.columns.iter().find(|&&(_, read)| estimates.canonical(root, query.symbols.read(read)) == term);
        match reading {
            Some(&(own, _)) => Some(query.symbols.read(own)),
            None if query.is_constant(term) => Some(term),
            None => None,
        }
    };
    terms.iter().map(renamed).collect()
}

/// Whether a class is a chain of operators on a table that gives the same rows each time.
pub(super) fn is_repeatable(query: QueryContext, mut class: Id) -> bool {
    loop {
        let [rel] = query.classes.members(class) else { return false };
        let mut scalars = rel.condition().into_iter().chain(rel.bindings().iter().map(|binding| binding.scalar));
        if scalars.any(|scalar| query.symbols[scalar].purity != Purity::Pure) {
            return false;
        }
        match *rel.inputs() {
            [input] => class = input,
            _ => return matches!(rel, Rel::Scan(_)),
        }
    }
}
