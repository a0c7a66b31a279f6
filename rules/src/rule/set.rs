//! The rules of one search, indexed by where each is tried.

use strum::EnumCount;

use crate::rule::kinds::On;
use crate::rule::{Rule, Stage};

/// The rules of a search, indexed by stage and operator. Build one once and share it.
#[derive(Clone, Debug)]
pub struct RuleSet {
    rules: Vec<Rule>,
    /// For each stage and kind of operator, the rules to try, in order.
    dispatch: Vec<Vec<usize>>,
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
                dispatch[slot(rule.stage(), kind)].push(index);
            }
        }
        Self { rules, dispatch }
    }

    /// These rules with one more, which is tried first and replaces any of its name.
    pub fn with(&self, rule: Rule) -> Self {
        Self::of([rule].into_iter().chain(self.rules.iter().copied().filter(|other| other.name != rule.name)))
    }

    /// Those of these rules that pass a test.
    pub fn only(&self, keep: impl Fn(&Rule) -> bool) -> Self {
        Self::of(self.rules.iter().copied().filter(keep))
    }

    /// The rules, in the order in which they are tried.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The indexes of the rules of a stage for one kind of operator.
    pub(crate) fn matching(&self, stage: Stage, kind: On) -> &[usize] {
        &self.dispatch[slot(stage, kind)]
    }
}
