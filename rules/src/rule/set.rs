//! The rules of one search, indexed by where each is tried.

use std::sync::Arc;

use strum::EnumCount;

use crate::context::kinds::On;
use crate::pattern::shape::Shape;
use crate::rule::Rule;
use crate::rule::rewrite::Stage;

/// The rules of a search, indexed by stage and operator. Build one once and share it.
#[derive(Clone, Debug)]
pub struct RuleSet {
    rules: Vec<Rule>,
    /// For each stage and kind of operator, the rules to try, in order.
    dispatch: Vec<Vec<usize>>,
    /// The rules that egg runs, each with what it searches for.
    searched: Vec<(usize, Arc<[Shape]>)>,
}

/// How many kinds of operator there are.
const KINDS: usize = On::all().bits().count_ones() as usize;

/// The place in [`RuleSet::dispatch`] of a stage and one kind of operator.
fn slot(stage: Stage, kind: On) -> usize {
    stage as usize * KINDS + kind.bits().trailing_zeros() as usize
}

impl RuleSet {
    /// Exactly these rules, tried in this order.
    pub fn of(rules: impl IntoIterator<Item = Rule>) -> Self {
        let rules: Vec<Rule> = rules.into_iter().collect();
        let mut dispatch = vec![Vec::new(); Stage::COUNT * KINDS];
        for (index, rule) in rules.iter().enumerate() {
            for (_, kind) in rule.on.iter_names() {
                dispatch[slot(rule.rewrite.stage(), kind)].push(index);
            }
        }
        let is_searched = |&index: &usize| matches!(rules[index].rewrite.stage(), Stage::Explore | Stage::Saturate);
        let with_shapes = |index: usize| (index, rules[index].searched_shapes().into());
        let searched = (0..rules.len()).filter(is_searched).map(with_shapes).collect();
        Self { rules, dispatch, searched }
    }

    /// These rules with one more, which is tried first and replaces any of its name.
    pub fn with(&self, rule: Rule) -> Self {
        self.with_all(&[rule])
    }

    /// The same for several, such as those of a file, which keep their order.
    pub fn with_all(&self, rules: &[Rule]) -> Self {
        let is_kept = |old: &&Rule| rules.iter().all(|new| new.name != old.name);
        Self::of(rules.iter().chain(self.rules.iter().filter(is_kept)).copied())
    }

    /// Those of these rules that pass a test.
    pub fn only(&self, keep: impl Fn(&Rule) -> bool) -> Self {
        Self::of(self.rules.iter().copied().filter(keep))
    }

    /// The rules, in the order in which they are tried.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The indexes of the rules that egg runs, each with the shapes that it searches for.
    pub(crate) fn searched(&self) -> &[(usize, Arc<[Shape]>)] {
        &self.searched
    }

    /// The indexes of the rules of a stage for one kind of operator.
    pub(crate) fn matching(&self, stage: Stage, kind: On) -> &[usize] {
        &self.dispatch[slot(stage, kind)]
    }
}
