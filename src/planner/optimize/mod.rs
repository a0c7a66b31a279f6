//! SQL that Teradata would plan better than the SQL as written.
//!
//! A search with all rules finds the plan to aim for. Its SQL is printed, read again and planned with Teradata's own
//! rules, and only that second plan is reported: nobody can hand Teradata a plan.

mod aiming;
mod candidate;
mod canonical;
mod conditions;
mod derivation;
mod dialect;
mod doubts;
mod edited;
mod gate;
mod printed;
mod rewritten;
mod same_rows;
mod search;
mod text;
mod views;

use spoolcast_algebra::Query;
use spoolcast_catalog::Catalog;
use spoolcast_model::Options;
use spoolcast_rules::Printing;

use super::planning::{Planned, Planner, bind};
use crate::input::Result;
use aiming::is_aimed_with;
use derivation::Aim;
pub(crate) use gate::{admit, is_of_modest_size, withstand_refuter};
pub(crate) use printed::WrittenStatement;
pub use rewritten::{FILLED_IN, RewriteOptions, Rewritten};
use search::SqlSearch;

/// The best SQL found for a statement.
#[derive(Clone)]
pub struct Optimized {
    /// The plan of the statement as it was given.
    pub as_written: Planned,
    /// The plan of `sql`.
    pub best: Planned,
    /// The statement as written, unless a rewrite is predicted to be cheaper.
    pub sql: String,
    /// The rules that led to a rewritten statement; empty for the one as written.
    pub rules: Vec<&'static str>,
    /// What must hold for the rewritten statement to be equivalent.
    pub assumptions: Vec<String>,
    /// What else to know before using it, and why a cheaper plan has no SQL.
    pub notes: Vec<String>,
    /// The wall time spent on trying a rewrite on rows and on proving its edit, which is no part of the search.
    pub gate_seconds: f64,
    /// Whether the refuter could not run the rewritten statement.
    is_untried: bool,
    /// The search that found a rewritten statement.
    aim: Option<Aim>,
}

impl Optimized {
    /// The predicted share of the cost saved, from 0 to 1.
    pub fn gain(&self) -> f64 {
        if self.is_rewritten() { 1.0 - self.best.cost() / self.as_written.cost() } else { 0.0 }
    }

    /// Whether `sql` is other than the statement as written.
    pub fn is_rewritten(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Those of `rules` that Teradata would not apply itself.
    pub(crate) fn rules_beyond_teradata(&self) -> impl Iterator<Item = &'static str> {
        let searched = self.aim.iter().flat_map(|aim| aim.planner.rules.rules());
        searched.filter(|rule| !rule.teradata && self.rules.contains(&rule.name)).map(|rule| rule.name)
    }
}

impl Planner {
    /// Looks for better SQL than `text`, with this planner's rules.
    pub fn optimize_text(&self, catalog: &Catalog, text: &str) -> Result<Optimized> {
        self.optimize(catalog, &bind(catalog, text)?, text)
    }

    /// Looks for better SQL than `text`, which was bound on `catalog` as `query`.
    pub fn optimize(&self, catalog: &Catalog, query: &Query, text: &str) -> Result<Optimized> {
        let teradata = self.with_teradata_rules_only();
        let as_written = teradata.plan(catalog, query.clone())?;
        Ok(self.improve_on(as_written, teradata, query, text))
    }

    /// `as_written` is the plan that `teradata` gives `query`.
    fn improve_on(&self, as_written: Planned, teradata: Planner, query: &Query, text: &str) -> Optimized {
        let found = Optimized {
            best: as_written.clone(),
            as_written,
            sql: text.into(),
            rules: Vec::new(),
            assumptions: Vec::new(),
            notes: Vec::new(),
            gate_seconds: 0.0,
            is_untried: false,
            aim: None,
        };
        let mut aiming = self.keeping(is_aimed_with);
        aiming.options = Options { sees_hidden_skew: true, ..aiming.options };

        let mut search = SqlSearch::new(query, text, teradata, found);
        search.improve(&aiming, Printing::KeepingViews);
        if views::may_be_opened(query) {
            search.improve(&aiming, Printing::OpeningViews);
        }
        search.finish()
    }
}
