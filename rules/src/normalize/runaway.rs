//! Stopping a user's rule that rewrites its own results without end. The library's rules are known to stop.

use spoolcast_algebra::ScalarId;

use crate::context::Context;
use crate::rule::Rule;

/// A user's rules may fire this often, add this many operators, and build a scalar of this size...
const LEAST_ALLOWANCE: usize = 5_000;
/// ...and so much more for each operator and scalar that the statement started with.
const ALLOWANCE_A_PART: usize = 20;

pub(super) struct Runaway {
    allowance: usize,
    /// The firings of a user's rules that replace what they match, and the operators that those have added.
    spent: usize,
    /// How many operators and scalars there were after the last firing of any rule.
    operators: usize,
    scalars: usize,
}

impl Runaway {
    pub fn new(cx: &Context) -> Self {
        let operators = cx.tree.0.len();
        let scalars = cx.symbols.scalar_count();
        Self { allowance: LEAST_ALLOWANCE + ALLOWANCE_A_PART * (operators + scalars), spent: 0, operators, scalars }
    }

    /// Starts afresh on what a costed rule is about to offer.
    pub fn reset(&mut self, cx: &Context) {
        *self = Self { allowance: self.allowance, ..Self::new(cx) };
    }

    /// Takes note of a firing, and tells whether it was one too many.
    #[inline]
    pub fn has_run_away(&mut self, rule: &Rule, cx: &Context) -> bool {
        let operators_before = std::mem::replace(&mut self.operators, cx.tree.0.len());
        let scalars_before = std::mem::replace(&mut self.scalars, cx.symbols.scalar_count());
        if !rule.is_own() {
            return false;
        }
        // The e-graph has limits of its own, and many fair places for one rule.
        if !rule.explores() {
            self.spent += 1 + self.operators - operators_before;
        }
        let is_huge = |index: usize| cx.symbols[ScalarId(index as u32)].size as usize > self.allowance;
        self.spent > self.allowance || (scalars_before..self.scalars).any(is_huge)
    }
}
