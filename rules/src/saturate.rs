//! Rules that see every member of a class. Each match is shown to its rule as a small tree, so that all rules are
//! written the same way.

use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::Id;

use crate::explore::Explorer;
use crate::normalize::Inputs;
use crate::record::mark;
use crate::rule::Stage;
use crate::{On, StopReason};

/// Trees that stand for classes.
#[derive(Default)]
struct Stand {
    tree_of_class: FxHashMap<Id, Id>,
    class_of_tree: FxHashMap<Id, Id>,
}

impl Explorer<'_> {
    /// Applies the saturating rules until they add nothing or the budget is spent.
    pub fn saturate(&mut self) {
        let (rules, mut stand) = (self.rewriter.rules, Stand::default());
        // Matches among the nodes before this one have been tried.
        let mut seen = 0;
        while seen < self.graph.egraph.nodes().len() {
            let count = self.graph.egraph.nodes().len();
            let rules_for =
                |this: &Self, node| rules.matching(Stage::Saturate, On::rel(this.graph.egraph.id_to_node(node)));
            let nodes: Vec<Id> = (0..count).map(Id::from).filter(|&node| !rules_for(self, node).is_empty()).collect();
            if nodes.is_empty() {
                return;
            }
            stand.tree_of_class.reserve(count.min(48));
            stand.class_of_tree.reserve(count.min(96));
            let members = self.graph.members();
            let mut matches = Vec::new();
            for node in nodes {
                for (at, &input) in self.graph.egraph.id_to_node(node).inputs().iter().enumerate() {
                    let below = members.of(self.graph.egraph.find(input));
                    matches.extend(
                        below.filter(|&below| usize::from(node.max(below)) >= seen).map(|below| (node, at, below)),
                    );
                }
            }
            for (node, at, below) in matches {
                if self.graph.egraph.nodes().len() >= self.budget.nodes {
                    self.cut_short(StopReason::NodeLimit);
                    return;
                }
                self.try_match(node, at, below, rules_for(self, node), &mut stand);
            }
            self.graph.rebuild();
            seen = count;
        }
    }

    fn try_match(&mut self, node: Id, at: usize, below: Id, rules: &[usize], stand: &mut Stand) {
        let (rel, facts) = (self.graph.egraph.id_to_node(node).clone(), self.graph.facts(node).clone());
        let mut inputs: Inputs = rel.inputs().iter().map(|&input| self.tree_for_class(input, stand)).collect();
        inputs[at] = self.tree_for_node(below, stand);
        let mut inputs = inputs.into_iter();
        let tree = self.rewriter.cx.add_known(rel.map_inputs(|old| inputs.next().unwrap_or(old)), facts.clone());
        stand.class_of_tree.insert(tree, node);
        for &rule in rules {
            if let Some(new) = self.rewriter.apply(rule, tree, &facts.columns) {
                self.graph.adding_for = mark(rule);
                let class = self.class_for_tree(new, stand);
                let class = self.narrowed(class, &facts.columns);
                self.graph.union(node, class);
            }
        }
    }

    fn tree_for_node(&mut self, node: Id, stand: &mut Stand) -> Id {
        let rel = self.graph.egraph.id_to_node(node).clone().map_inputs(|input| self.tree_for_class(input, stand));
        let tree = self.rewriter.cx.add_known(rel, self.graph.facts(node).clone());
        stand.class_of_tree.insert(tree, node);
        tree
    }

    /// A node's inputs are older than it is, so following them ends.
    #[recursive]
    fn tree_for_class(&mut self, class: Id, stand: &mut Stand) -> Id {
        stand.tree_of_class.get(&class).copied().unwrap_or_else(|| {
            let tree = self.tree_for_node(class, stand);
            stand.tree_of_class.insert(class, tree);
            tree
        })
    }

    #[recursive]
    fn class_for_tree(&mut self, tree: Id, stand: &Stand) -> Id {
        stand.class_of_tree.get(&tree).copied().unwrap_or_else(|| {
            let rel = self.rewriter.cx[tree].clone().map_inputs(|input| self.class_for_tree(input, stand));
            self.graph.add_known(rel, self.rewriter.cx.facts(tree).clone())
        })
    }
}
