//! The firings of rules, in words.

use rustc_hash::FxHashSet;
use serde::Serialize;
use spoolcast_algebra::{Id, Rel, ScalarId, Symbols, Tree};

use crate::context::Context;

/// A copy of a large block would otherwise be shown whole.
const MOST_LINES: usize = 16;

/// One application of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Firing {
    /// The rule's name.
    pub rule: &'static str,
    /// What it matched.
    pub before: String,
    /// What it gave for that.
    pub after: String,
}

/// How much a firing shows of its operators.
#[derive(Clone, Copy)]
pub(crate) enum Depth {
    /// The one at the top, on one line.
    Top,
    /// All that the firing changed, as an outline.
    Changed,
}

pub(crate) struct Trace {
    depth: Depth,
    pub firings: Vec<Firing>,
}

impl Trace {
    pub fn new(depth: Depth) -> Self {
        Self { depth, firings: Vec::new() }
    }

    pub fn add_scalars(&mut self, rule: &'static str, cx: &Context, old: ScalarId, new: ScalarId) {
        let [before, after] = [old, new].map(|scalar| cx.symbols.show(scalar).to_string());
        self.firings.push(Firing { rule, before, after });
    }

    pub fn add_operators(&mut self, rule: &'static str, cx: &Context, old: Id, new: Id) {
        self.firings.push(match self.depth {
            Depth::Top => Firing { rule, before: cx.symbols.show_rel(&cx[old]), after: cx.symbols.show_rel(&cx[new]) },
            Depth::Changed => Firing::outlined(rule, &cx.symbols, &cx.tree, old, new),
        });
    }
}

impl Firing {
    /// With an outline of each side, down to the operators that both have.
    pub(crate) fn outlined(rule: &'static str, symbols: &Symbols, tree: &Tree, old: Id, new: Id) -> Self {
        let outline = |root: Id, other: Id| {
            let unchanged: FxHashSet<Id> = beneath(tree, other).collect();
            let mut lines = Vec::new();
            let mut pending = vec![(root, 0)];
            while let Some((id, depth)) = pending.pop() {
                let indent = "  ".repeat(depth);
                if lines.len() == MOST_LINES {
                    lines.push(format!("{indent}..."));
                    break;
                } else if unchanged.contains(&id) && !is_table(tree, id) {
                    lines.push(format!("{indent}(rows of {})", tables(symbols, tree, id)));
                } else {
                    lines.push(format!("{indent}{}", symbols.show_rel(&tree[id])));
                    pending.extend(tree[id].inputs().iter().rev().map(|&input| (input, depth + 1)));
                }
            }
            lines.join("\n")
        };
        Self { rule, before: outline(old, new), after: outline(new, old) }
    }
}

/// Whether an operator is a leaf, or a filter on one, which a step may rest on and takes only a line more to show.
fn is_table(tree: &Tree, id: Id) -> bool {
    match tree[id] {
        Rel::Filter { input, .. } => tree[input].inputs().is_empty(),
        ref rel => rel.inputs().is_empty(),
    }
}

/// An operator and all below it, from the left.
fn beneath(tree: &Tree, root: Id) -> impl Iterator<Item = Id> {
    let mut pending = vec![root];
    std::iter::from_fn(move || pending.pop().inspect(|&id| pending.extend(tree[id].inputs().iter().rev())))
}

fn tables(symbols: &Symbols, tree: &Tree, id: Id) -> String {
    let label = |id: Id| match &tree[id] {
        &Rel::Scan(source) => Some(symbols[source].label().as_str()),
        Rel::Shared(reader) => Some(reader.alias.as_str()),
        Rel::Unit => Some("no table"),
        _ => None,
    };
    beneath(tree, id).filter_map(label).collect::<Vec<_>>().join(", ")
}
