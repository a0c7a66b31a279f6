//! From a query to its cheapest plan: search, freeze, extract.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use serde::Serialize;
use spoolcast_algebra::{Id, PlanSpace, Query, Symbols, Tree};
use spoolcast_catalog::Catalog;
use spoolcast_model::{Estimator, Options, Physical, Plan, Prepared};
use spoolcast_rules::{Budget, Outcome, Record, Rule, RuleSet, Search, Selection, StopReason};

use crate::input::{Error, ErrorKind, Place, Result, TextPosition};

/// How to plan. The default plans SQL as written, with the rewrites that Teradata makes itself.
#[derive(Clone)]
pub struct Planner {
    /// The rewrites that the search may make.
    pub rules: Arc<RuleSet>,
    /// The limits on the search.
    pub budget: Budget,
    /// Whether to record each firing of a rule.
    pub trace: bool,
    /// How the cheapest plan is chosen.
    pub options: Options,
    /// What overrules the built-in row estimates.
    pub estimator: Option<Arc<dyn Estimator>>,
}

/// A query's plan space and its cheapest plan.
#[derive(Clone)]
pub struct Planned {
    /// The catalog that it was planned on.
    pub catalog: Catalog,
    /// Every logical plan that the search found.
    pub space: Arc<PlanSpace>,
    /// The space with its estimates, to extract from again under another system.
    pub prepared: Arc<Prepared>,
    /// The steps that were chosen. [`Planned::plan`] puts them into words.
    pub physical: Physical,
    /// What the rules did.
    pub record: Arc<Record>,
    /// The wall time that planning took.
    pub seconds: f64,
}

/// The size and result of a search.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SearchSummary {
    /// The sets of equivalent relations in the plan space.
    pub classes: usize,
    /// The operators in all of those.
    pub nodes: usize,
    /// Whether the rules ran out of matches, or met a limit.
    pub stop_reason: StopReason,
    /// False where the budget cut the join enumeration short.
    pub exhaustive: bool,
    /// The additive cost that extraction minimised.
    pub objective: f64,
    /// The wall time from text to plan.
    pub seconds: f64,
}

impl SearchSummary {
    /// What the search left out because of a limit, in words.
    pub fn shortfall(&self) -> Option<String> {
        let mut limits = Vec::new();
        if !self.exhaustive {
            limits.push("only the most promising join orders were costed (--exhaustive costs them all)");
        }
        limits.extend(self.stop_reason.limit());
        if limits.is_empty() { None } else { Some(limits.join(", and ")) }
    }
}

// These are built once. A planner that shares one is also known to have just those rules.
static TERADATA_RULES: LazyLock<Arc<RuleSet>> = LazyLock::new(|| RuleSet::new(Selection::Teradata).into());
static ALL_RULES: LazyLock<Arc<RuleSet>> = LazyLock::new(|| RuleSet::new(Selection::All).into());

impl Default for Planner {
    fn default() -> Self {
        Self::new(Selection::Teradata)
    }
}

impl Planner {
    /// A planner with a selection of the library's rules.
    pub fn new(selection: Selection) -> Self {
        Self::sharing(match selection {
            Selection::None => RuleSet::new(selection).into(),
            Selection::Teradata => TERADATA_RULES.clone(),
            Selection::All => ALL_RULES.clone(),
        })
    }

    /// A planner with any rules, such as the library's and one of your own.
    pub fn with_rules(rules: RuleSet) -> Self {
        Self::sharing(Arc::new(rules))
    }

    fn sharing(rules: Arc<RuleSet>) -> Self {
        Self { rules, budget: Budget::DEFAULT, trace: false, options: Options::default(), estimator: None }
    }

    /// This planner with only some of its rules.
    pub(crate) fn keeping(&self, keep: impl Fn(&Rule) -> bool) -> Self {
        Self { rules: self.rules.only(keep).into(), ..self.clone() }
    }

    /// This planner with only those of its rules that Teradata has itself.
    pub(crate) fn with_teradata_rules_only(&self) -> Self {
        if Arc::ptr_eq(&self.rules, &ALL_RULES) || Arc::ptr_eq(&self.rules, &TERADATA_RULES) {
            return Self { rules: TERADATA_RULES.clone(), ..self.clone() };
        }
        self.keeping(|rule| rule.teradata)
    }

    /// Whether it is sure to make the plans of [`Planner::default`].
    pub(crate) fn is_default(&self) -> bool {
        // Every field is named, so that a new one cannot be forgotten here.
        let Self { rules, budget, trace, options: Options { sees_hidden_skew, model, forced }, estimator } = self;
        Arc::ptr_eq(rules, &TERADATA_RULES)
            && *budget == Budget::DEFAULT
            && !trace
            && !sees_hidden_skew
            && model.is_none()
            && forced.is_empty()
            && estimator.is_none()
    }

    /// Plans one SELECT or DML statement.
    pub fn plan_text(&self, catalog: &Catalog, text: &str) -> Result<Planned> {
        let start = Instant::now();
        let planned = self.plan(catalog, bind(catalog, text)?)?;
        Ok(Planned { seconds: start.elapsed().as_secs_f64(), ..planned })
    }

    /// Plans a query that was bound on `catalog`.
    pub fn plan(&self, catalog: &Catalog, query: Query) -> Result<Planned> {
        self.plan_with(catalog, |search| Ok(search.run(query)?))
    }

    /// The query after the rules that always help: unnested, with its conditions pushed down.
    pub fn normalize(&self, catalog: &Catalog, query: Query) -> Result<Query> {
        self.search(catalog, |search| Ok(search.normalize(query)?))
    }

    /// Gives `run` the search that this planner would make.
    pub fn search<T>(&self, catalog: &Catalog, run: impl FnOnce(Search) -> T) -> T {
        let sizes = |symbols: &Symbols, tree: &Tree, id: Id| spoolcast_model::rows_of(catalog, symbols, tree, id);
        run(Search { budget: self.budget, trace: self.trace, ..Search::new(catalog, &self.rules, &sizes) })
    }

    pub(crate) fn prepare(&self, space: &Arc<PlanSpace>, catalog: &Catalog) -> Arc<Prepared> {
        Arc::new(match &self.estimator {
            Some(estimator) => Prepared::with_estimator(space.clone(), catalog, estimator.clone()),
            None => Prepared::new(space.clone(), catalog),
        })
    }

    /// The cheapest plan in the space that `run` makes of this planner's search, as by [`Search::open`].
    pub fn plan_with(&self, catalog: &Catalog, run: impl FnOnce(Search) -> Result<Outcome>) -> Result<Planned> {
        #[cfg(test)]
        SEARCHES.set(SEARCHES.get() + 1);
        let start = Instant::now();
        let Outcome { space, record } = self.search(catalog, run)?;
        let space = Arc::new(space);
        let prepared = self.prepare(&space, catalog);
        let physical = prepared.extract_with(&catalog.system, &self.options)?;
        let seconds = start.elapsed().as_secs_f64();
        Ok(Planned { catalog: catalog.clone(), space, prepared, physical, record: Arc::new(record), seconds })
    }
}

/// Binds a text that is in no file, and calls it `query` in an error.
pub(crate) fn bind(catalog: &Catalog, text: &str) -> Result<Query> {
    spoolcast_sql::query(catalog, text).map_err(|error| {
        // Only an error quotes the text, so only then is it searched for passwords.
        let text = spoolcast_sql::hide_passwords(text);
        let error = spoolcast_sql::query(catalog, &text).err().unwrap_or(error);
        let place = Place::of("query", &text, TextPosition::START, error.span.clone());
        Error::from(error).at(place)
    })
}

impl Planned {
    /// The plan's steps, with names and conditions.
    pub fn plan(&self) -> Plan {
        self.prepared.describe(&self.physical, &self.catalog.system)
    }

    /// The logical plan that was chosen.
    pub fn chosen(&self) -> Query {
        self.space.extract(|class| self.physical.member(class))
    }

    /// The names of the rules that led to the chosen plan.
    pub fn rules(&self) -> Vec<&'static str> {
        self.record.rules_behind(&self.space, |class| self.physical.member(class)).map(|rule| rule.name).collect()
    }

    /// The plan's cost in the unit of the system's objective.
    pub fn cost(&self) -> f64 {
        self.physical.cost.of(self.catalog.system.objective)
    }

    /// The size and result of the search.
    pub fn search(&self) -> SearchSummary {
        SearchSummary {
            classes: self.space.rels.classes.len(),
            nodes: self.space.rels.members.len(),
            stop_reason: self.record.stop_reason,
            exhaustive: self.record.exhaustive,
            objective: self.physical.objective,
            seconds: self.seconds,
        }
    }
}

impl From<spoolcast_model::PlanError> for Error {
    fn from(error: spoolcast_model::PlanError) -> Self {
        Self::new(ErrorKind::Unsupported, error)
    }
}

impl From<spoolcast_rules::SearchError> for Error {
    fn from(error: spoolcast_rules::SearchError) -> Self {
        Self::new(ErrorKind::Unsupported, error)
    }
}

impl From<spoolcast_rules::UnknownRule> for Error {
    fn from(error: spoolcast_rules::UnknownRule) -> Self {
        Self::new(ErrorKind::Usage, error)
    }
}

#[cfg(test)]
thread_local! {
    static SEARCHES: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

/// The result of some work, and how many queries it planned from scratch on this thread.
#[cfg(test)]
pub(crate) fn count_searches<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = SEARCHES.get();
    let result = work();
    (result, SEARCHES.get() - before)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shared_teradata_rules_are_those_of_all_rules_that_teradata_has() {
        let names = |planner: Planner| planner.rules.rules().iter().map(|rule| rule.name).collect::<Vec<_>>();
        for planner in [Planner::new(Selection::All), Planner::default()] {
            assert_eq!(names(planner.with_teradata_rules_only()), names(planner.keeping(|rule| rule.teradata)));
        }
    }
}
