//! A search from a query to its plan space.

use recursive::recursive;
use spoolcast_algebra::{ColumnSet, Id, PlanSpace, Query, Rel, ScalarId, Scalars};
use spoolcast_catalog::Catalog;

use crate::context::Probe;
use crate::explore::Explorer;
use crate::normalize::Rewriter;
use crate::record::mark;
use crate::rule::Stage;
use crate::{Context, Outcome, Record, Renaming, RuleSet, Sizes, StopReason};

/// Limits on a search. They count work, never time, so that every run gives the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// Pairs of sets in one block of joins. A block with more gets a subspace of its orders.
    pub pairs: usize,
    /// Nodes in the e-graph, past which no more alternatives are added.
    pub nodes: usize,
    /// Rule firings, past which only required rules run.
    pub firings: usize,
}

impl Budget {
    pub const DEFAULT: Self = Self { pairs: 10_000, nodes: 30_000, firings: 200_000 };
    /// As much as fits in a few gigabytes.
    pub const EXHAUSTIVE: Self = Self { pairs: 2_000_000, nodes: 4_000_000, ..Self::DEFAULT };
}

/// Whether the result is to be printed as SQL, which may run on another day and under any collation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Printing {
    No,
    /// Views stay in place, and only Teradata's own rewrites happen inside them.
    KeepingViews,
    OpeningViews,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SearchError {
    #[error(
        "a correlated subquery could not be turned into a join: it samples, takes a TOP percentage, or is \
         correlated to rows that can differ between evaluations"
    )]
    Correlated,
    #[error("rule `{0}` lost a needed column or read one that is not there")]
    BrokenRule(&'static str),
}

/// How to search.
#[derive(Clone, Copy)]
pub struct Search<'a> {
    pub catalog: &'a Catalog,
    pub rules: &'a RuleSet,
    pub sizes: &'a dyn Sizes,
    pub budget: Budget,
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
    pub fn new(catalog: &'a Catalog, rules: &'a RuleSet, sizes: &'a dyn Sizes) -> Self {
        Self { catalog, rules, sizes, budget: Budget::DEFAULT, printing: Printing::No, trace: false }
    }

    /// The query after the rules that always help.
    pub fn normalize(&self, query: Query) -> Result<Query, SearchError> {
        let (mut rewriter, mut frame) = self.start(query, None);
        normalize_all(&mut rewriter, &mut frame);
        finish_tree(rewriter, frame)
    }

    /// The query's plan space.
    pub fn run(&self, query: Query) -> Result<Outcome, SearchError> {
        let (mut rewriter, mut frame) = self.start(query, None);
        let needed = normalize_all(&mut rewriter, &mut frame);
        self.explore(&mut Explorer::new(rewriter, self.budget), frame, &needed)
    }

    /// Tests the first of the rules, with `dropped_guard` taken as met. `choice` picks among its alternatives.
    pub fn trial(&self, query: Query, dropped_guard: Option<&str>, choice: u64) -> Trial {
        let probe = Probe { dropped: dropped_guard.map(Into::into), ..Probe::default() };
        let (mut rewriter, mut frame) = self.start(query, Some(probe));
        let needed = normalize_all(&mut rewriter, &mut frame);
        let guards = |rewriter: &mut Rewriter| rewriter.cx.probe.take().unwrap_or_default().guards;
        let Some(rule) = self.rules.rules().first().filter(|rule| rule.explores()) else {
            let (guards, fired) = (guards(&mut rewriter), rewriter.stopped);
            return Trial { guards, rewritten: finish_tree(rewriter, frame).map(|query| fired.then_some(query)) };
        };
        let mut explorer = Explorer::new(rewriter, self.budget);
        let rewritten =
            self.explore(&mut explorer, frame, &needed).map(|outcome| outcome.plan_using(rule.name, choice));
        Trial { rewritten, guards: guards(&mut explorer.rewriter) }
    }

    fn start(&self, mut query: Query, probe: Option<Probe>) -> (Rewriter<'a>, Query) {
        let symbols = std::mem::take(&mut query.symbols);
        let mut cx = Context::new(symbols, std::mem::take(&mut query.rels), self.catalog, self.sizes);
        if self.printing != Printing::No {
            cx.today = None;
            cx.orders_text_as_ascii = false;
        }
        cx.probe = probe;
        let mut rewriter = Rewriter::new(cx, self.rules, self.budget.firings);
        rewriter.keep_views = self.printing == Printing::KeepingViews;
        rewriter.trace = self.trace.then(Vec::new);
        (rewriter, query)
    }

    fn explore(&self, explorer: &mut Explorer, mut frame: Query, needed: &[ColumnSet]) -> Result<Outcome, SearchError> {
        explorer.rewriter.fault.take().map_or(Ok(()), Err)?;
        if frame.roots().any(|root| is_correlated(&explorer.rewriter.cx, root)) {
            return Err(SearchError::Correlated);
        }
        let roots: Vec<Id> = frame.roots().zip(needed).map(|(root, needed)| explorer.insert(root, needed)).collect();
        explorer.saturate();
        let Explorer { rewriter, graph, exhaustive, stop_reason, .. } = explorer;
        rewriter.fault.take().map_or(Ok(()), Err)?;
        let (classes, roots, origins) = graph.freeze(&roots);
        std::mem::swap(&mut frame.symbols, &mut rewriter.cx.symbols);
        let mut roots = roots.into_iter();
        let mut space = frame.with_rels(classes, |old| roots.next().unwrap_or(old));
        space.mark_needed();
        let fired = || self.rules.rules().iter().zip(&rewriter.fired).enumerate().filter(|(_, (_, times))| **times > 0);
        let record = Record {
            stop_reason: match *stop_reason {
                _ if rewriter.fuel == 0 => StopReason::FiringLimit,
                StopReason::Saturated if rewriter.cx.met_size_limit.get() => StopReason::SizeLimit,
                reason => reason,
            },
            exhaustive: *exhaustive,
            read_sizes: rewriter.cx.read_sizes,
            fired: fired().map(|(_, (rule, &times))| (*rule, times)).collect(),
            marks: fired().map(|(index, _)| mark(index)).collect(),
            origins,
            trace: rewriter.trace.take().unwrap_or_default(),
        };
        Ok(Outcome { space, record })
    }
}

/// Normalizes each root, readers before what they read, and returns the columns needed of each in the roots' order.
fn normalize_all(rewriter: &mut Rewriter, frame: &mut Query) -> Vec<ColumnSet> {
    let mut needed = vec![frame.action.reads()];
    frame.root = rewriter.rewrite(frame.root, &needed[0]);
    let mut demands = vec![Demand::default(); frame.definitions.len()];
    if !frame.definitions.is_empty() {
        add_demands(&mut rewriter.cx, frame.root, ScalarId::TRUE, &mut demands);
    }
    for (at, definition) in frame.definitions.iter_mut().enumerate().rev() {
        rewriter.in_view = rewriter.keep_views && definition.is_view;
        let Demand { mut columns, conditions } = std::mem::take(&mut demands[at]);
        if definition.recursion.is_some() {
            columns = definition.columns.iter().map(|&(_, column)| column).collect();
        } else {
            rewriter.cx.readers = conditions;
            definition.root =
                rewriter.apply_first(Stage::Definition, definition.root, &columns).unwrap_or(definition.root);
        }
        let step = definition.recursion.as_mut().map(|step| (&mut step.root, step.columns.iter().copied().collect()));
        for (root, columns) in step.into_iter().chain([(&mut definition.root, columns)]) {
            *root = rewriter.rewrite(*root, &columns);
            add_demands(&mut rewriter.cx, *root, ScalarId::TRUE, &mut demands);
            needed.push(columns);
        }
    }
    rewriter.in_view = false;
    needed.reverse();
    needed
}

/// What its readers ask of a definition, in terms of its own columns.
#[derive(Clone, Default)]
struct Demand {
    columns: ColumnSet,
    /// One for each reader.
    conditions: Scalars,
}

/// Adds what the readers under `id` ask. `filter` is the condition just above it.
#[recursive]
fn add_demands(cx: &mut Context, id: Id, filter: ScalarId, demands: &mut [Demand]) {
    if let Rel::Shared(reader) = cx[id].clone() {
        let (demand, mut renaming) = (&mut demands[reader.definition.0 as usize], Renaming::default());
        reader.columns.iter().for_each(|&(own, read)| renaming.insert(own, read));
        let (terms, _) = cx.split(filter, |cx, term| {
            cx.symbols.is_safe_to_copy(term) && cx.symbols[term].columns.is_subset(cx.columns(id))
        });
        let condition = cx.symbols.and(terms);
        demand.columns.extend(reader.columns.iter().map(|&(_, read)| read));
        demand.conditions.push(renaming.scalar(&mut cx.symbols, condition));
    }
    let filter = cx.as_filter(id).map_or(ScalarId::TRUE, |(condition, _)| condition);
    for at in 0..cx[id].inputs().len() {
        add_demands(cx, cx[id].inputs()[at], filter, demands);
    }
}

#[recursive]
fn is_correlated(cx: &Context, id: Id) -> bool {
    !cx.facts(id).outer.is_empty() || cx[id].inputs().iter().any(|&input| is_correlated(cx, input))
}

fn finish_tree(rewriter: Rewriter, frame: Query) -> Result<Query, SearchError> {
    let Rewriter { cx, fault, .. } = rewriter;
    fault.map_or(Ok(PlanSpace::from(Query { symbols: cx.symbols, rels: cx.tree, ..frame }).extract(|_| 0)), Err)
}
