//! The other forms of a block that exploring rules offer. Every subset of the places where rules apply would be too
//! many, so these are: each place alone, each rule everywhere, and all rules everywhere.

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id};

use crate::egraph::budget::StopReason;
use crate::egraph::explorer::Explorer;
use crate::egraph::record::{Marks, mark};
use crate::normalize::Inputs;
use crate::rule::Stage;
use crate::rule::kinds::On;

/// The most places in one block at which a rule is applied alone.
const MOST_PLACES_ALONE: usize = 4;
/// The most at which it is applied together.
const MOST_PLACES_TOGETHER: usize = 16;

/// Up to this many places, each alone and all together are every subset.
const PLACES_COVERED: usize = 2;

/// A block as the rule with this index rewrites it at one place.
type Rewritten = (usize, Id);

impl Explorer<'_> {
    /// The normalized alternatives to the block at `id`, each with the rules that made it.
    pub(crate) fn alternatives(&mut self, id: Id, needed: &ColumnSet) -> Vec<(Marks, Id)> {
        let mut found = Vec::new();
        self.apply_in_block(id, needed, &|rule, found| places_of(rule, found) < MOST_PLACES_ALONE, &mut found);
        if found.len() > PLACES_COVERED {
            self.cut_short(StopReason::CombinationLimit);
        }
        found.sort_by_key(|&(rule, _)| rule);
        let mut alternatives = Vec::new();
        // The rules so far, and the block with each of them applied everywhere.
        let mut combined: Option<(Marks, Id)> = None;
        for places in found.chunk_by(|(a, _), (b, _)| a == b) {
            let (rule, _) = places[0];
            let mut everywhere = id;
            for &(_, new) in places {
                everywhere = self.rewriter.rewrite(new, needed);
                alternatives.push((mark(rule), everywhere));
            }
            // If the search for places stopped at its limit, there may be more.
            let count = if places.len() < MOST_PLACES_ALONE { places.len() } else { MOST_PLACES_TOGETHER };
            if let Some(more) = self.apply_again(rule, everywhere, needed, count - 1) {
                everywhere = more;
                alternatives.push((mark(rule), everywhere));
            }
            let Some((rules, earlier)) = combined else {
                combined = Some((mark(rule), everywhere));
                continue;
            };
            if let Some(with_this_rule) = self.apply_again(rule, earlier, needed, count) {
                let all = (rules | mark(rule), with_this_rule);
                alternatives.push(all);
                combined = Some(all);
            }
        }
        alternatives
    }

    /// No alternatives, for a block that lies too deep within others. The search says so if it has any.
    pub(crate) fn pass_over(&mut self, id: Id, needed: &ColumnSet) -> Vec<(Marks, Id)> {
        if self.stop_reason < StopReason::CombinationLimit {
            let mut found = Vec::new();
            self.apply_in_block(id, needed, &|_, found| found.is_empty(), &mut found);
            if !found.is_empty() {
                self.cut_short(StopReason::CombinationLimit);
            }
        }
        Vec::new()
    }

    /// The block after up to `count` applications of a rule; `None` if there was not one.
    fn apply_again(&mut self, rule: usize, id: Id, needed: &ColumnSet, count: usize) -> Option<Id> {
        let mut latest = None;
        for _ in 0..count {
            let mut found = Vec::new();
            self.apply_in_block(
                latest.unwrap_or(id),
                needed,
                &|other, found| other == rule && found.is_empty(),
                &mut found,
            );
            let Some(&(_, new)) = found.first() else { break };
            latest = Some(self.rewriter.rewrite(new, needed));
        }
        latest
    }

    /// Adds the block at `id` as each exploring rule that is still `wanted` rewrites it at each of its operators.
    #[recursive]
    fn apply_in_block(
        &mut self,
        id: Id,
        needed: &ColumnSet,
        wanted: &dyn Fn(usize, &[Rewritten]) -> bool,
        found: &mut Vec<Rewritten>,
    ) {
        let inputs = Inputs::from_slice(self.rewriter.cx[id].inputs());
        // From the bottom up, so that the first places found are those with the least beneath them to copy.
        for (at, &input) in inputs.iter().enumerate() {
            if self.is_in_block(id, input) {
                let start = found.len();
                let below = &self.rewriter.needed_of_inputs(id, needed) & self.rewriter.cx.columns(input);
                self.apply_in_block(input, &below, wanted, found);
                for (_, new) in &mut found[start..] {
                    let mut changed = inputs.clone();
                    changed[at] = *new;
                    *new = self.rewriter.cx.with_inputs(id, &changed);
                }
            }
        }
        for &rule in self.rewriter.rules.matching(Stage::Explore, On::of_rel(&self.rewriter.cx[id])) {
            if self.rewriter.cx.tree.0.len() > self.most_operators {
                self.cut_short(StopReason::NodeLimit);
            } else if wanted(rule, found) {
                found.extend(self.rewriter.apply(rule, id, needed).map(|new| (rule, new)));
            }
        }
    }
}

fn places_of(rule: usize, found: &[Rewritten]) -> usize {
    found.iter().filter(|(other, _)| *other == rule).count()
}
