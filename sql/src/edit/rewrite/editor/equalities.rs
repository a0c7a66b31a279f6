//! The columns that a block's terms make equal. A print joins them in the order of its plan, by any of the pairs.

use rustc_hash::FxHashMap;

use crate::edit::rewrite::outline::{Key, Outline, TermId};

/// For each column, one that stands for all those that it equals.
pub struct EqualColumns(FxHashMap<Key, Key>);

/// The two columns of a term that equates them in all rows.
pub fn equated(outline: &Outline, term: TermId) -> Option<[Key; 2]> {
    let [left, right] = outline.terms[term].node.sides_of_equality()?;
    (left.is_column() && right.is_column() && outline.padded_by(term).is_none()).then_some([left.key, right.key])
}

impl EqualColumns {
    pub fn of(outline: &Outline, terms: &[TermId]) -> Self {
        let mut classes = Self(FxHashMap::default());
        terms.iter().filter_map(|&term| equated(outline, term)).for_each(|pair| classes.add(pair));
        classes
    }

    pub fn add(&mut self, pair: [Key; 2]) {
        let [kept, merged] = pair.map(|column| *self.0.entry(column).or_insert(column));
        self.0.values_mut().filter(|class| **class == merged).for_each(|class| *class = kept);
    }

    pub fn has(&self, [left, right]: [Key; 2]) -> bool {
        self.0.get(&left).is_some_and(|class| self.0.get(&right) == Some(class))
    }
}
