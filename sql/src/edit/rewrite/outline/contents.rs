//! What a query or an entry holds, by which its like is found in another text.

use itertools::Itertools;

use super::Key;

/// The keys of all that is in a query or entry at any depth, sorted, by which to know it in another text.
#[derive(Clone, Default)]
pub struct Contents {
    pub tables: Vec<Key>,
    pub terms: Vec<Key>,
}

impl Contents {
    pub fn of<'c>(parts: impl IntoIterator<Item = &'c Self>) -> Self {
        let mut all = Self::default();
        for part in parts {
            all.tables.extend(&part.tables);
            all.terms.extend(&part.terms);
        }
        all.tables.sort_unstable();
        all.terms.sort_unstable();
        all
    }

    /// How alike two are: by their tables, and then by their terms. `None` if they share no table.
    pub fn likeness(&self, other: &Self) -> Option<(u32, u32)> {
        let tables = shared_percent(&self.tables, &other.tables);
        (tables > 0).then(|| (tables, shared_percent(&self.terms, &other.terms)))
    }
}

/// How much two sorted lists have in common.
pub fn shared_percent(ours: &[Key], theirs: &[Key]) -> u32 {
    let shared = ours.iter().merge_join_by(theirs, Ord::cmp).filter(|pair| pair.is_both()).count();
    (200 * shared).div_ceil((ours.len() + theirs.len()).max(1)) as u32
}

/// The first of the candidates that are most like `wanted`.
pub fn likest<'c>(wanted: &Contents, candidates: impl Iterator<Item = (usize, &'c Contents)>) -> Option<usize> {
    let scored = candidates.filter_map(|(id, contents)| Some((std::cmp::Reverse(contents.likeness(wanted)?), id)));
    scored.min_by_key(|&(score, _)| score).map(|(_, id)| id)
}
