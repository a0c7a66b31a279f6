//! Chains of equalities as classes of keys, so that any two of their inputs may be joined directly.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;
use spoolcast_algebra::{ScalarId, Symbols};

use crate::context::Context;
use crate::joins::input_set::{InputSet, is_single, lowest, only};
use crate::joins::join_graph::{JoinGraph, JoinTerm};

/// Three or more scalars, each of another input, that are all equal. One equality joins any two sets that have some.
pub struct EqualKeys {
    pub inputs: InputSet,
    /// In the order of their inputs.
    pub keys: Vec<ScalarId>,
    /// The equality of each two keys, once made.
    equalities: Vec<Option<ScalarId>>,
}

impl EqualKeys {
    /// The equality of the first key that each of two sets has, if both have one.
    #[inline]
    pub fn equality_between(&mut self, symbols: &mut Symbols, a: InputSet, b: InputSet) -> Option<JoinTerm> {
        if self.inputs & a == 0 || self.inputs & b == 0 {
            return None;
        }
        let left_input = only(lowest(self.inputs & a));
        let right_input = only(lowest(self.inputs & b));
        let left = self.key_index(left_input);
        let right = self.key_index(right_input);
        let made = &mut self.equalities[left * self.keys.len() + right];
        let condition = *made.get_or_insert_with(|| symbols.equal(self.keys[left], self.keys[right]));
        Some(JoinTerm { inputs: left_input | right_input, condition })
    }

    /// The key of an input comes after those of the inputs before it.
    #[inline]
    fn key_index(&self, input: InputSet) -> usize {
        (self.inputs & (input - 1)).count_ones() as usize
    }
}

/// One side of an equality, and the one input that it reads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct JoinKey {
    input: InputSet,
    scalar: ScalarId,
}

impl JoinGraph {
    /// Replaces the equalities that chain three or more keys together by classes.
    pub(super) fn gather_equal_keys(&mut self, cx: &Context) {
        let mut keys: Vec<JoinKey> = Vec::new();
        let mut index_of_key = FxHashMap::default();
        let mut classes = UnionFind::<usize>::new(2 * self.terms.len());
        // The inputs that each class has a key of, under the class's root.
        let mut inputs: Vec<InputSet> = Vec::new();
        let mut class_of_term = vec![None; self.terms.len()];
        for (at, &term) in self.terms.iter().enumerate() {
            let Some(sides) = self.keys_of(cx, term) else { continue };
            let [a, b] = sides.map(|key| {
                let index = *index_of_key.entry(key.scalar).or_insert(keys.len());
                if index == keys.len() {
                    keys.push(key);
                    inputs.push(key.input);
                }
                classes.find_mut(index)
            });
            // Two keys of one input would need an equality of their own, so such a term stays as it is.
            if a == b || inputs[a] & inputs[b] == 0 {
                classes.union(a, b);
                inputs[classes.find_mut(a)] = inputs[a] | inputs[b];
                class_of_term[at] = Some(a);
            }
        }

        let is_in_chain = |key: usize| inputs[classes.find(key)].count_ones() > 2;
        let mut class_of_term = class_of_term.into_iter();
        self.terms.retain(|_| !class_of_term.next().flatten().is_some_and(is_in_chain));
        for root in (0..keys.len()).filter(|&key| classes.find(key) == key && is_in_chain(key)) {
            let own = (0..keys.len()).filter(|&key| classes.find(key) == root).map(|key| keys[key]);
            let keys = own.sorted().map(|key| key.scalar).collect_vec();
            self.link(inputs[root]);
            self.equal_keys.push(EqualKeys { inputs: inputs[root], equalities: vec![None; keys.len().pow(2)], keys });
        }
    }

    /// The sides of an equality between two inner inputs, if equality is transitive among their types.
    fn keys_of(&self, cx: &Context, term: JoinTerm) -> Option<[JoinKey; 2]> {
        let (a, b) = cx.symbols.equality(term.condition)?;
        if term.inputs.count_ones() != 2 || !cx.is_pure(term.condition) || !cx.is_exact_equality(a, b) {
            return None;
        }
        let keys = [a, b].map(|scalar| JoinKey { input: self.inputs_read(cx, scalar, term.inputs), scalar });
        keys.iter().all(|key| is_single(key.input) && self.dependent(key.input).is_none()).then_some(keys)
    }
}
