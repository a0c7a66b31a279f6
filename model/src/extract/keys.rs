//! Hash geographies as small numbers.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use spoolcast_algebra::{ScalarId, Scalars};

use crate::estimate::QueryContext;

/// What a class's rows are hashed on: an unordered collection of its leaders.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key(u32);

/// Marks a place in [`Keys::lists`]; without it a key is its one scalar's id.
const LIST: u32 = 1 << 31;
/// Marks a list that has a constant.
const CONSTANT: u32 = 1 << 30;

impl Key {
    /// The rows lie anywhere, or are hashed on something that no reader can name.
    pub const ANY: Key = Key(!CONSTANT);
    /// The rows lie on the one AMP that no keys hash to.
    pub const NONE: Key = Key(!CONSTANT - 1);

    #[inline]
    pub fn has_constant(self) -> bool {
        self.0 & CONSTANT != 0
    }

    /// A key of one scalar that is no constant.
    #[inline]
    pub fn single(self) -> Option<ScalarId> {
        (self.0 & LIST == 0).then_some(ScalarId(self.0))
    }
}

/// The keys that are not one scalar, or are a constant.
#[derive(Clone, Debug, Default)]
pub(crate) struct Keys {
    /// Where each list is in `terms`.
    lists: Vec<Range<usize>>,
    terms: Vec<ScalarId>,
    /// By the hash of a list, or by the next free one where two collide.
    found: FxHashMap<u64, Key>,
}

impl Keys {
    #[inline]
    pub fn one(&mut self, query: QueryContext, term: ScalarId) -> Key {
        if query.is_constant(term) { self.list(query, &[term]) } else { Key(term.0) }
    }

    pub fn of(&mut self, query: QueryContext, mut terms: Scalars) -> Key {
        match terms[..] {
            [] => Key::NONE,
            [term] => self.one(query, term),
            _ => {
                terms.sort_unstable();
                self.list(query, &terms)
            }
        }
    }

    /// The key that has a replacement for each scalar of `key`, if each has one.
    #[inline]
    pub fn map(
        &mut self,
        query: QueryContext,
        key: Key,
        replace: impl Fn(ScalarId) -> Option<ScalarId>,
    ) -> Option<Key> {
        if let Some(term) = key.single() {
            return Some(self.one(query, replace(term)?));
        }
        let (old, mut new) = (self.listed(key), Scalars::new());
        for &term in old {
            new.push(replace(term)?);
        }
        Some(if old.iter().eq(&new) { key } else { self.of(query, new) })
    }

    fn list(&mut self, query: QueryContext, terms: &[ScalarId]) -> Key {
        let mut hash = FxBuildHasher.hash_one(terms);
        while let Some(&key) = self.found.get(&hash) {
            if self.listed(key).iter().eq(terms) {
                return key;
            }
            hash = hash.wrapping_add(1);
        }
        let constant = if terms.iter().any(|&term| query.is_constant(term)) { CONSTANT } else { 0 };
        let key = Key(LIST | constant | self.lists.len() as u32);
        self.lists.push(self.terms.len()..self.terms.len() + terms.len());
        self.terms.extend_from_slice(terms);
        self.found.insert(hash, key);
        key
    }

    fn listed(&self, key: Key) -> &[ScalarId] {
        self.lists.get((key.0 & !(LIST | CONSTANT)) as usize).map_or(&[], |range| &self.terms[range.clone()])
    }

    /// Gives `read` the scalars of a key; none for [`Key::ANY`].
    #[inline]
    pub fn with<T>(&self, key: Key, read: impl FnOnce(&[ScalarId]) -> T) -> T {
        match key.single() {
            Some(term) => read(&[term]),
            None => read(self.listed(key)),
        }
    }

    #[inline]
    pub fn all(&self, key: Key, test: impl Fn(ScalarId) -> bool) -> bool {
        self.with(key, |terms| terms.iter().all(|&term| test(term)))
    }

    #[inline]
    pub fn terms(&self, key: Key) -> Scalars {
        self.with(key, |terms| terms.iter().copied().collect())
    }
}
