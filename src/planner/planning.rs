//! From a query to its cheapest plan: search, freeze, extract.

use std::sync::{Arc, LazyLock};
use std::time::Instant;

use serde::Serialize;
use spoolcast_algebra::{Id, PlanSpace, Query, Symbols, Tree};
use spoolcast_catalog::Catalog;
use spoolcast_model::{Estimator, Options, Physical, Plan, Prepared};
use spoolcast_rules::{Budget, Outcome, Record, RuleSet, Search, Selection, StopReason};

use crate::input::{Error, ErrorKind, Place, Result};

/// How to plan. The default plans SQL as written, with the rewrites that Teradata makes itself.
#[derive(Clone)]
pub struct Planner {
    pub rules: Arc<RuleSet>,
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
    pub catalog: Catalog,
    pub space: Arc<PlanSpace>,
    /// The space with its estimates, to extract from again under another system.
    pub prepared: Arc<Prepared>,
    pub physical: Physical,
    /// What the rules did.
    pub record: Arc<Record>,
    /// The wall time that planning took.
    pub seconds: f64,
}

/// The size and result of a search.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct SearchSummary {
    pub classes: usize,
    pub nodes: usize,
    pub stop_reason: StopReason,
    /// False where the budget cut the join enumeration short.
    pub exhaustive: bool,
    /// The additive cost that extraction minimised.
    pub objective: f64,
    pub seconds: f64,
}

impl SearchSummary {
    /// What the search left out because of a limit, in words.
    pub fn shortfall(&self) -> Option<String> {
        let orders = "only the most promising join orders were costed (--exhaustive costs them all)";
        let limits: Vec<&str> =
            (!self.exhaustive).then_some(orders).into_iter().chain(self.stop_reason.limit()).collect();
        (!limits.is_empty()).then(|| limits.join(", and "))
    }
}

impl Default for Planner {
    fn default() -> Self {
        static TERADATA: LazyLock<Planner> = LazyLock::new(|| Planner::new(Selection::Teradata));
        TERADATA.clone()
    }
}

impl Planner {
    /// A planner with a selection of the library's rules.
    pub fn new(selection: Selection) -> Self {
        Self::with_rules(RuleSet::new(selection))
    }

    pub fn with_rules(rules: RuleSet) -> Self {
        Self {
            rules: Arc::new(rules),
            budget: Budget::DEFAULT,
            trace: false,
            options: Options::default(),
            estimator: None,
        }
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

    pub(crate) fn plan_with(&self, catalog: &Catalog, run: impl FnOnce(Search) -> Result<Outcome>) -> Result<Planned> {
        let start = Instant::now();
        let Outcome { space, record } = self.search(catalog, run)?;
        let space = Arc::new(space);
        let prepared = self.prepare(&space, catalog);
        let physical = prepared.extract_with(&catalog.system, &self.options)?;
        let (catalog, record) = (catalog.clone(), Arc::new(record));
        Ok(Planned { catalog, space, prepared, physical, record, seconds: start.elapsed().as_secs_f64() })
    }
}

/// Binds a text that is in no file, and calls it `query` in an error.
pub(crate) fn bind(catalog: &Catalog, text: &str) -> Result<Query> {
    spoolcast_sql::query(catalog, text).map_err(|error| {
        // Only an error quotes the text, so only then is it searched for passwords.
        let text = spoolcast_sql::hide_passwords(text);
        let error = spoolcast_sql::query(catalog, &text).err().unwrap_or(error);
        let place = Place::of("query", &text, (0, 1), error.span.clone());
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
