//! Rules that see every member of a class. Each match is shown to its rule as a small tree, so that all rules are
//! written the same way.

use recursive::recursive;
use rustc_hash::FxHashMap;
use spoolcast_algebra::Id;

use crate::egraph::budget::StopReason;
use crate::egraph::explorer::Explorer;
use crate::egraph::record::mark;
use crate::normalize::Inputs;
use crate::rule::Stage;
use crate::rule::kinds::On;

/// Room for the classes under the groupings of a query of a few joins.
const USUAL_CLASSES_MET: usize = 48;

/// Trees that stand for classes.
#[derive(Default)]
struct StandIns {
    tree_of_class: FxHashMap<Id, Id>,
    class_of_tree: FxHashMap<Id, Id>,
}

/// A node, with one member of the class that is its input at `position`.
#[derive(Clone, Copy)]
struct NodeOverMember {
    node: Id,
    position: usize,
    member: Id,
}

impl<'a> Explorer<'a> {
    /// Applies the saturating rules until they add nothing or the budget is spent.
    pub fn saturate(&mut self) {
        let mut stand_ins = StandIns::default();
        // Matches among the nodes before this one have been tried.
        let mut first_new = 0;
        while first_new < self.graph.node_count() {
            let count = self.graph.node_count();
            let nodes: Vec<Id> = (0..count).map(Id::from).filter(|&node| !self.rules_for(node).is_empty()).collect();
            if nodes.is_empty() {
                return;
            }
            // A class that is met gets one tree, and each match another.
            stand_ins.tree_of_class.reserve(count.min(USUAL_CLASSES_MET));
            stand_ins.class_of_tree.reserve(count.min(2 * USUAL_CLASSES_MET));
            for found in self.new_matches(&nodes, first_new) {
                if self.graph.node_count() >= self.budget.nodes {
                    self.cut_short(StopReason::NodeLimit);
                    return;
                }
                self.try_match(found, &mut stand_ins);
            }
            self.graph.rebuild();
            first_new = count;
        }
    }

    fn rules_for(&self, node: Id) -> &'a [usize] {
        self.rewriter.rules.matching(Stage::Saturate, On::of_rel(self.graph.egraph.id_to_node(node)))
    }

    /// Each of `nodes` over each member of each of its inputs, where one of the two is no older than `first_new`.
    fn new_matches(&self, nodes: &[Id], first_new: usize) -> Vec<NodeOverMember> {
        let members = self.graph.members();
        let mut matches = Vec::new();
        for &node in nodes {
            for (position, &input) in self.graph.egraph.id_to_node(node).inputs().iter().enumerate() {
                for member in members.of(self.graph.egraph.find(input)) {
                    if usize::from(node.max(member)) >= first_new {
                        matches.push(NodeOverMember { node, position, member });
                    }
                }
            }
        }
        matches
    }

    fn try_match(&mut self, found: NodeOverMember, stand_ins: &mut StandIns) {
        let NodeOverMember { node, position, member } = found;
        let rel = self.graph.egraph.id_to_node(node).clone();
        let facts = self.graph.facts(node).clone();
        let mut inputs: Inputs = rel.inputs().iter().map(|&input| self.tree_for_class(input, stand_ins)).collect();
        inputs[position] = self.tree_for_node(member, stand_ins);
        let mut inputs = inputs.into_iter();
        let tree = self.rewriter.cx.add_known(rel.map_inputs(|old| inputs.next().unwrap_or(old)), facts.clone());
        stand_ins.class_of_tree.insert(tree, node);
        for &rule in self.rules_for(node) {
            if let Some(new) = self.rewriter.apply(rule, tree, &facts.columns) {
                self.graph.adding_for = mark(rule);
                let class = self.class_for_tree(new, stand_ins);
                let class = self.narrowed(class, &facts.columns);
                self.graph.union(node, class);
            }
        }
    }

    fn tree_for_node(&mut self, node: Id, stand_ins: &mut StandIns) -> Id {
        let rel = self.graph.egraph.id_to_node(node).clone().map_inputs(|input| self.tree_for_class(input, stand_ins));
        let tree = self.rewriter.cx.add_known(rel, self.graph.facts(node).clone());
        stand_ins.class_of_tree.insert(tree, node);
        tree
    }

    /// A node's inputs are older than it is, so following them ends.
    #[recursive]
    fn tree_for_class(&mut self, class: Id, stand_ins: &mut StandIns) -> Id {
        if let Some(&tree) = stand_ins.tree_of_class.get(&class) {
            return tree;
        }
        let tree = self.tree_for_node(class, stand_ins);
        stand_ins.tree_of_class.insert(class, tree);
        tree
    }

    #[recursive]
    fn class_for_tree(&mut self, tree: Id, stand_ins: &StandIns) -> Id {
        if let Some(&class) = stand_ins.class_of_tree.get(&tree) {
            return class;
        }
        let rel = self.rewriter.cx[tree].clone().map_inputs(|input| self.class_for_tree(input, stand_ins));
        self.graph.add_known(rel, self.rewriter.cx.facts(tree).clone())
    }
}
