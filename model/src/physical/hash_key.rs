//! What rows are hashed on, in a form that is cheap to copy and compare.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use spoolcast_algebra::{ScalarId, Scalars};

/// The scalars that rows are hashed on, in no order, since Teradata's hash of several is commutative.
///
/// Of scalars that are equal in every row of a class, a key names the representative. So two keys of one class are
/// equal if they put its rows on the same AMPs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HashKey {
    One(ScalarId),
    Several(ListId),
    /// No scalar at all, which hashes every row to the same AMP.
    Empty,
}

/// A place in [`KeyLists`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ListId(u32);

/// The scalars of each key that has several.
#[derive(Clone, Debug, Default)]
pub(super) struct KeyLists {
    lists: Vec<Scalars>,
    ids: FxHashMap<Scalars, ListId>,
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
            [] => HashKey::Empty,
            [term] => HashKey::One(term),
            _ => {
                terms.sort_unstable();
                let KeyLists { lists, ids } = &mut *self.0.borrow_mut();
                let id = ids.entry(terms).or_insert_with_key(|terms| {
                    lists.push(terms.clone());
                    ListId(lists.len() as u32 - 1)
                });
                HashKey::Several(*id)
            }
        }
    }

    pub fn terms(&self, key: HashKey) -> Scalars {
        match key {
            HashKey::One(term) => Scalars::from_slice(&[term]),
            HashKey::Several(list) => Scalars::from_slice(&self.0.borrow().lists[list.0 as usize]),
            HashKey::Empty => Scalars::new(),
        }
    }

    /// The key with each of its scalars replaced, if each has a replacement.
    pub fn map(&self, key: HashKey, replace: impl Fn(ScalarId) -> Option<ScalarId>) -> Option<HashKey> {
        if let HashKey::One(term) = key {
            return replace(term).map(HashKey::One);
        }
        let old = self.terms(key);
        let new: Scalars = old.iter().copied().map(replace).collect::<Option<_>>()?;
        Some(if new == old { key } else { self.of(new) })
    }

    /// Whether each scalar of a key passes a test.
    pub fn all(&self, key: HashKey, test: impl Fn(ScalarId) -> bool) -> bool {
        match key {
            HashKey::One(term) => test(term),
            HashKey::Several(_) | HashKey::Empty => self.terms(key).into_iter().all(test),
        }
    }
}
