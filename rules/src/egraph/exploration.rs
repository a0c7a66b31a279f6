//! The e-graph of one statement, from its normal form to its plan space.

use egg::{Analysis, EGraph, Language, Runner, SimpleScheduler};
use spoolcast_algebra::{Id, PlanSpace, Query};

use crate::egraph::analysis::{PlanAnalysis, PlanGraph};
use crate::egraph::budget::StopReason;
use crate::egraph::costed::{apply_once, costed_rewrites, would_any_fire};
use crate::egraph::derivation::Prover;
use crate::egraph::freeze::{Frozen, freeze};
use crate::egraph::insert::{Inserter, Orders};
use crate::egraph::join_indexes::add_join_indexes;
use crate::egraph::record::{Outcome, Record};
use crate::error::SearchError;
use crate::join_indexes::definition::IndexDefinition;
use crate::language::node::Node;

/// In each round, rules see what the round before has added, so no chain of rewrites is longer than this.
const MOST_ROUNDS: usize = 12;

/// A statement in an e-graph, from [`Search::open`](crate::Search::open).
pub struct Exploration<'a> {
    runner: Runner<Node, PlanAnalysis<'a>>,
    /// Its operators and symbols are the analysis's for now.
    statement: Query,
    /// Those that may give the rows of its classes.
    join_indexes: Vec<IndexDefinition<'a>>,
}

impl<'a> Exploration<'a> {
    /// Adds a normalized statement and its join orders to an empty runner.
    pub(crate) fn new(mut runner: Runner<Node, PlanAnalysis<'a>>, statement: Query) -> Self {
        let keeps_views = runner.egraph.analysis.context().keeps_views;
        for root in statement.roots() {
            let is_view =
                statement.definitions.iter().any(|definition| definition.is_view && definition.has_root(root));
            runner.egraph.analysis.members.origin.in_view = keeps_views && is_view;
            runner.roots.push(Inserter { egraph: &mut runner.egraph, orders: Orders::Statement }.insert(root));
        }
        Self { runner, statement, join_indexes: Vec::new() }
    }

    /// The same, with the join indexes that are offered once the rules are done.
    pub(crate) fn with_join_indexes(self, join_indexes: Vec<IndexDefinition<'a>>) -> Self {
        Self { join_indexes, ..self }
    }

    /// The e-graph as it stands. [`saturate`](Self::saturate) leaves it rebuilt, ready to be searched.
    pub fn egraph(&self) -> &PlanGraph<'a> {
        &self.runner.egraph
    }

    /// The same, to add terms or ask for explanations.
    pub fn egraph_mut(&mut self) -> &mut PlanGraph<'a> {
        &mut self.runner.egraph
    }

    /// The classes of the statement's shared definitions, and last that of the statement.
    pub fn roots(&self) -> &[Id] {
        &self.runner.roots
    }

    /// Runs the search's costed rules together with `rewrites`, until they add nothing or meet a limit.
    pub fn saturate(self, rewrites: &[egg::Rewrite<Node, PlanAnalysis<'a>>]) -> Self {
        let own = costed_rewrites(self.egraph(), 0);
        self.run(own.iter().chain(rewrites), MOST_ROUNDS)
    }

    /// Runs the search's costed rules alone. A `Runner` rebuilds the whole e-graph before a run and after each round,
    /// even an idle one. Most statements have one round of work or none, and freezing needs no rebuild, so it is
    /// started only for a second.
    pub(crate) fn saturate_as_needed(mut self) -> Self {
        let first_new = self.egraph().nodes().len();
        apply_once(self.egraph_mut());
        if !would_any_fire(self.egraph_mut(), first_new) {
            return self;
        }
        let rewrites = costed_rewrites(self.egraph(), first_new);
        self.run(&rewrites, MOST_ROUNDS - 1)
    }

    /// Notes any limit that ends the run.
    fn run<'r>(
        mut self,
        rewrites: impl IntoIterator<Item = &'r egg::Rewrite<Node, PlanAnalysis<'a>>>,
        rounds: usize,
    ) -> Self
    where
        'a: 'r,
    {
        let most_nodes = self.egraph().analysis.limits.budget.nodes;
        self.runner.stop_reason = None;
        self.runner.iterations.clear();
        let runner = self.runner.with_scheduler(SimpleScheduler).with_iter_limit(rounds).with_node_limit(most_nodes);
        self.runner = without_time(|| runner.run(rewrites));
        let limits = &mut self.runner.egraph.analysis.limits;
        match self.runner.stop_reason {
            Some(egg::StopReason::NodeLimit(_)) => limits.cut_short(StopReason::NodeLimit),
            Some(egg::StopReason::IterationLimit(_)) => limits.cut_short(StopReason::CombinationLimit),
            _ => {}
        }
        self
    }

    /// The same nodes and classes under another analysis, with the classes of the [`roots`](Self::roots) there.
    pub fn with_analysis<Other: Analysis<Node>>(&self, analysis: Other) -> (EGraph<Node, Other>, Vec<Id>) {
        let own = self.egraph();
        let mut other = EGraph::new(analysis);
        // The children of a node are older than it is.
        let mut ids: Vec<Id> = Vec::new();
        for node in own.nodes() {
            ids.push(other.add(node.clone().map_children(|child| ids[usize::from(child)])));
        }
        for (index, &id) in ids.iter().enumerate() {
            other.union(id, ids[usize::from(own.find(index.into()))]);
        }
        without_time(|| other.rebuild());
        let roots = self.roots().iter().map(|&root| other.find(ids[usize::from(root)])).collect();
        (other, roots)
    }

    /// The plan space, to be costed. An error names a rule that equated terms which cannot be equal.
    pub fn finish(self) -> Result<Outcome, SearchError> {
        Ok(self.finish_with_prover()?.0)
    }

    pub(crate) fn finish_with_prover(self) -> Result<(Outcome, Prover<'a>), SearchError> {
        let Self { runner: Runner { mut egraph, roots, .. }, statement, join_indexes } = self;
        egraph.analysis.rewriter.check_rules()?;
        if let Some(rule) = egraph.analysis.mismatch.get() {
            return Err(SearchError::Mismatch(rule));
        }
        if !join_indexes.is_empty() {
            let (mut space, nodes) = plan_space(&mut egraph, &roots, statement.clone());
            std::mem::swap(&mut space.symbols, &mut egraph.analysis.rewriter.cx.symbols);
            add_join_indexes(&mut egraph, &space, &nodes, &join_indexes);
        }
        let (space, nodes) = plan_space(&mut egraph, &roots, statement);
        let record = Record::new(&mut egraph.analysis, &nodes);
        Ok((Outcome { space, record }, Prover { egraph, roots, normalizing: Vec::new() }))
    }
}

/// The e-graph's plan space, which takes its symbols, and the node that each member was.
fn plan_space(egraph: &mut PlanGraph, roots: &[Id], mut statement: Query) -> (PlanSpace, Vec<Id>) {
    let Frozen { classes, roots: places, nodes } = freeze(egraph, roots);
    std::mem::swap(&mut statement.symbols, &mut egraph.analysis.rewriter.cx.symbols);
    let mut space = statement.with_roots(classes, places);
    space.mark_needed();
    (space, nodes)
}

/// egg times its work, and a real clock would first spin for milliseconds to calibrate itself. This one stands still,
/// so that no limit of time is met and every run gives the same result.
fn without_time<T>(work: impl FnOnce() -> T) -> T {
    quanta::with_clock(&quanta::Clock::mock().0, work)
}
