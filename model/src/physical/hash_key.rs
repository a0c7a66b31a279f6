//! What rows are hashed on, in a form that is cheap to copy and compare.

use std::cell::RefCell;
use std::num::NonZeroI32;

use rustc_hash::FxHashMap;
use spoolcast_algebra::{ScalarId, Scalars};

/// The scalars that rows are hashed on, in no order, since Teradata's hash of several is commutative.
///
/// Of scalars that are equal in every row of a class, a key names the representative. So two keys of one class are
/// equal if they put its rows on the same AMPs.
///
/// Comparing keys is the search's inner loop, so a key is one number: positive for one scalar, and negative for a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HashKey(NonZeroI32);

impl HashKey {
    /// No scalar at all, which hashes every row to the same AMP.
    pub const EMPTY: HashKey = HashKey(NonZeroI32::MIN);

    pub fn one(term: ScalarId) -> HashKey {
        HashKey(NonZeroI32::new(term.0 as i32 + 1).expect("the number is positive"))
    }

    fn list(place: usize) -> HashKey {
        HashKey(NonZeroI32::new(-1 - place as i32).expect("the number is negative"))
    }

    /// Its scalar, if it has exactly one.
    pub fn only_term(self) -> Option<ScalarId> {
        self.0.is_positive().then(|| ScalarId(self.0.get() as u32 - 1))
    }

    /// The place in [`KeyLists`] of a key that has several scalars.
    fn place(self) -> usize {
        (-1 - self.0.get()) as usize
    }
}

/// The scalars of each key that has several.
#[derive(Clone, Debug, Default)]
pub(super) struct KeyLists {
    lists: Vec<Scalars>,
    keys: FxHashMap<Scalars, HashKey>,
}

/// Makes keys, and tells their scalars.
#[derive(Default)]
pub(crate) struct HashKeys(RefCell<KeyLists>);

impl HashKeys {
    /// Goes on from the keys of an earlier extraction.
    pub(super) fn continuing(lists: &KeyLists) -> HashKeys {
        HashKeys(RefCell::new(lists.clone()))
    }

    pub(super) fn lists(&self) -> KeyLists {
        self.0.borrow().clone()
    }

    pub fn of(&self, mut terms: Scalars) -> HashKey {
        match terms[..] {
            [] => HashKey::EMPTY,
            [term] => HashKey::one(term),
            _ => {
                terms.sort_unstable();
                let KeyLists { lists, keys } = &mut *self.0.borrow_mut();
                *keys.entry(terms).or_insert_with_key(|terms| {
                    lists.push(terms.clone());
                    HashKey::list(lists.len() - 1)
                })
            }
        }
    }

    /// Calls `read` with the scalars of a key.
    #[inline]
    pub fn with_terms<T>(&self, key: HashKey, read: impl FnOnce(&[ScalarId]) -> T) -> T {
        match key.only_term() {
            Some(term) => read(&[term]),
            None if key == HashKey::EMPTY => read(&[]),
            None => read(&self.0.borrow().lists[key.place()]),
        }
    }

    pub fn terms(&self, key: HashKey) -> Scalars {
        self.with_terms(key, Scalars::from_slice)
    }

    /// The key with each of its scalars replaced, if each has a replacement.
    pub fn map(&self, key: HashKey, replace: impl Fn(ScalarId) -> Option<ScalarId>) -> Option<HashKey> {
        if let Some(term) = key.only_term() {
            return replace(term).map(HashKey::one);
        }
        let mut terms = self.terms(key);
        let mut is_unchanged = true;
        for term in &mut terms {
            let replacement = replace(*term)?;
            is_unchanged &= replacement == *term;
            *term = replacement;
        }
        Some(if is_unchanged { key } else { self.of(terms) })
    }

    /// Whether each scalar of a key passes a test.
    pub fn all(&self, key: HashKey, test: impl Fn(ScalarId) -> bool) -> bool {
        self.with_terms(key, |terms| terms.iter().copied().all(test))
    }
}
