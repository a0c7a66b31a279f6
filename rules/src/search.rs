//! A search from a query to its plan space.

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id, PlanSpace, Query};
use spoolcast_catalog::Catalog;

use crate::egraph::budget::Budget;
use crate::egraph::explorer::Explorer;
use crate::egraph::record::Outcome;
use crate::normalize::Rewriter;
use crate::rule::context::{Context, Probe, Sizes};
use crate::rule::set::RuleSet;

/// Whether the result is to be printed as SQL, which may run on another day and under any collation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Printing {
    /// It is only planned, for the catalog's date and collation.
    No,
    /// Views stay in place, and only Teradata's own rewrites happen inside them.
    KeepingViews,
    /// The bodies of views take their places.
    OpeningViews,
}

/// Why a query has no plan space.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SearchError {
    #[error(
        "a correlated subquery could not be turned into a join: it samples, takes a TOP percentage, or is \
         correlated to rows that can differ between evaluations"
    )]
    /// A subquery still reads the columns of the query around it.
    Correlated,
    /// A fault of the rule with this name, never of the statement.
    #[error("rule `{0}` lost a needed column or read one that is not there")]
    BrokenRule(&'static str),
}

/// How to search.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    /// The tables that the query was bound to.
    pub catalog: &'a Catalog,
    /// The rules that are on.
    pub rules: &'a RuleSet,
    /// Estimates, for the rules that ask for them and for blocks with too many join orders.
    pub sizes: &'a dyn Sizes,
    /// When to stop.
    pub budget: Budget,
    /// What the rules may assume.
    pub printing: Printing,
    /// Whether to record each firing.
    pub trace: bool,
}

/// What one rule did to a query.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The whole query just after the rule fired, or with one of the rule's alternatives in it. `None` if it did not
    /// fire. Subqueries in it may still be correlated.
    pub rewritten: Result<Option<Query>, SearchError>,
    /// The guards that the rule consulted.
    pub guards: Vec<&'static str>,
}

impl<'a> Search<'a> {
    /// A search for plans that are not to be printed, within the default budget and without a trace.
    pub fn new(catalog: &'a Catalog, rules: &'a RuleSet, sizes: &'a dyn Sizes) -> Self {
        Self { catalog, rules, sizes, budget: Budget::DEFAULT, printing: Printing::No, trace: false }
    }

    /// The query after the rules that always help.
    pub fn normalize(&self, mut query: Query) -> Result<Query, SearchError> {
        let mut rewriter = self.take_operators(&mut query);
        rewriter.rewrite_roots(&mut query);
        finish_tree(rewriter, query)
    }

    /// The query's plan space.
    pub fn run(&self, mut query: Query) -> Result<Outcome, SearchError> {
        let mut rewriter = self.take_operators(&mut query);
        let needed = rewriter.rewrite_roots(&mut query);
        explore(&mut Explorer::new(rewriter, self.budget), query, &needed)
    }

    /// Tests the first of the rules, with `dropped_guard` taken as met. `choice` picks among its alternatives.
    pub fn trial(&self, mut query: Query, dropped_guard: Option<&str>, choice: u64) -> Trial {
        let mut rewriter = self.take_operators(&mut query);
        rewriter.cx.probe = Some(Probe { dropped_guard: dropped_guard.map(Into::into), ..Probe::default() });
        let needed = rewriter.rewrite_roots(&mut query);
        let take_guards = |rewriter: &mut Rewriter| rewriter.cx.probe.take().unwrap_or_default().guards;
        match self.rules.rules().first() {
            Some(rule) if rule.explores() => {
                let mut explorer = Explorer::new(rewriter, self.budget);
                let outcome = explore(&mut explorer, query, &needed);
                let rewritten = outcome.map(|outcome| outcome.plan_using(rule.name, choice));
                Trial { rewritten, guards: take_guards(&mut explorer.rewriter) }
            }
            _ => {
                let guards = take_guards(&mut rewriter);
                let has_fired = rewriter.has_stopped;
                let rewritten = finish_tree(rewriter, query).map(|query| has_fired.then_some(query));
                Trial { rewritten, guards }
            }
        }
    }

    /// Moves a query's operators and symbols into a rewriter. The query keeps its roots, which now point into that.
    fn take_operators(&self, query: &mut Query) -> Rewriter<'a> {
        let symbols = std::mem::take(&mut query.symbols);
        let tree = std::mem::take(&mut query.rels);
        let mut cx = Context::new(symbols, tree, self.catalog, self.sizes);
        if self.printing != Printing::No {
            cx.today = None;
            cx.orders_text_as_ascii = false;
        }
        let mut rewriter = Rewriter::new(cx, self.rules, self.budget.firings);
        rewriter.keep_views = self.printing == Printing::KeepingViews;
        rewriter.trace = self.trace.then(Vec::new);
        rewriter
    }
}

#[recursive]
fn is_correlated(cx: &Context, id: Id) -> bool {
    !cx.facts(id).outer.is_empty() || cx[id].inputs().iter().any(|&input| is_correlated(cx, input))
}

fn check_rules(rewriter: &Rewriter) -> Result<(), SearchError> {
    match rewriter.broken_rule {
        Some(rule) => Err(SearchError::BrokenRule(rule)),
        None => Ok(()),
    }
}

/// The statement over the rewriter's operators, without those that rules have replaced.
fn finish_tree(rewriter: Rewriter, statement: Query) -> Result<Query, SearchError> {
    check_rules(&rewriter)?;
    let query = Query { symbols: rewriter.cx.symbols, rels: rewriter.cx.tree, ..statement };
    Ok(PlanSpace::from(query).extract(|_| 0))
}

/// Puts a normalized statement into the e-graph, given the columns needed of each root, and freezes that.
fn explore(explorer: &mut Explorer, statement: Query, needed: &[ColumnSet]) -> Result<Outcome, SearchError> {
    check_rules(&explorer.rewriter)?;
    if statement.roots().any(|root| is_correlated(&explorer.rewriter.cx, root)) {
        return Err(SearchError::Correlated);
    }
    let roots: Vec<Id> = statement.roots().zip(needed).map(|(root, needed)| explorer.insert(root, needed)).collect();
    explorer.saturate();
    check_rules(&explorer.rewriter)?;
    Ok(explorer.freeze(statement, &roots))
}
