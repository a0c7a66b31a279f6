//! Writing each order of a block of joins into the e-graph, with one class for each set of its inputs.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use spoolcast_algebra::{ColumnSet, Facts, Id, JoinKind, Rel, ScalarId};

use crate::egraph::explorer::Explorer;
use crate::egraph::record::mark;
use crate::joins::beam::promising_pairs;
use crate::joins::input_set::{InputSet, only};
use crate::joins::join_graph::JoinGraph;
use crate::joins::pairs::all_pairs;
use crate::rule::Stage;
use crate::rule::kinds::On;

/// Once the e-graph is full, each further block still gets this many pairs, which is a narrow beam.
const FEWEST_PAIRS: usize = 1_000;

/// A guess at the pairs that give one set, to size the table of classes.
const USUAL_PAIRS_A_SET: usize = 4;

impl Explorer<'_> {
    /// Adds the join orders of the block at `id`. `None` if the enumerator is off, or cannot order this block.
    pub(crate) fn enumerate(&mut self, id: Id, needed: &ColumnSet) -> Option<Id> {
        let &rule = self.rewriter.rules.matching(Stage::JoinOrders, On::INNER).first()?;
        let Some(mut joins) = JoinGraph::of(&mut self.rewriter.cx, id) else {
            self.exhaustive = false;
            return None;
        };
        let pairs = self.pairs_within_budget(&mut joins)?;

        let wanted = needed | &joins.reads;
        let mut classes: FxHashMap<InputSet, (Id, Rc<Facts>)> = FxHashMap::default();
        classes.reserve(joins.inputs.len() + pairs.len() / USUAL_PAIRS_A_SET);
        for (at, input) in joins.inputs.iter().enumerate() {
            let class = self.insert(input.id, &(&wanted & self.rewriter.cx.columns(input.id)));
            classes.insert(only(at), (class, self.graph.facts(class).clone()));
        }
        let outside = self.graph.adding_for;
        if pairs.len() > 1 {
            self.rewriter.fired[rule] += 1;
            self.graph.adding_for |= mark(rule);
        }
        for (a, b) in pairs {
            let Some((left_set, right_set)) = joins.oriented(a, b) else { continue };
            let Some(&(left, _)) = classes.get(&left_set) else { continue };
            let Some(&(right, _)) = classes.get(&right_set) else { continue };
            let symbols = &mut self.rewriter.cx.symbols;
            let between = joins.condition(symbols, left_set, right_set);
            let inputs = [left, right];
            let rel = match joins.dependent(right_set) {
                None => Rel::Join { kind: JoinKind::Inner, on: between, inputs },
                Some(&(kind, on)) if between == ScalarId::TRUE => Rel::Join { kind, on, inputs },
                // Terms that waited for a dependent input filter its join's result, and are no part of its ON.
                Some(&(kind, on)) => {
                    let join = self.graph.add(Rel::Join { kind, on, inputs }, symbols);
                    Rel::Filter { condition: between, input: join }
                }
            };
            if let Some((class, facts)) = classes.get(&(a | b)) {
                let member = self.graph.add_known(rel, facts.clone());
                self.graph.union(*class, member);
            } else {
                let class = self.graph.add(rel, symbols);
                classes.insert(a | b, (class, self.graph.facts(class).clone()));
            }
        }
        self.graph.adding_for = outside;
        classes.get(&joins.all()).map(|&(class, _)| class)
    }

    /// Every pair of sets that may be joined or, if those are too many, the promising ones.
    fn pairs_within_budget(&mut self, joins: &mut JoinGraph) -> Option<Vec<(InputSet, InputSet)>> {
        let nodes_left = self.budget.nodes.saturating_sub(self.graph.node_count());
        let budget = self.budget.pairs.min(nodes_left.max(FEWEST_PAIRS));
        if let Some(all) = all_pairs(&joins.neighbours, budget) {
            return Some(all);
        }
        self.exhaustive = false;
        promising_pairs(&mut self.rewriter.cx, joins, budget)
    }
}
