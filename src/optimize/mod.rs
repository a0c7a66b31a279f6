//! SQL that Teradata would plan better than the SQL as written.
//!
//! A search with all rules finds the plan to aim for. Its SQL is printed, read again and planned with Teradata's own
//! rules, and only that second plan is reported: nobody can hand Teradata a plan.

use itertools::Itertools;
use spoolcast_algebra::{Action, Query, Rel};
use spoolcast_catalog::{Catalog, Search, TransactionMode};
use spoolcast_model::Options;
use spoolcast_rules::{Printing, Rewrite, Rule, tidy};
use spoolcast_sql::Dialect;

use crate::{Planned, Planner, Result};

/// A rewrite must save this share of the cost to be worth a change of SQL.
const LEAST_GAIN: f64 = 0.01;
/// Opening a view must save this share more than keeping it.
const LEAST_GAIN_OF_OPENING: f64 = 0.1;

/// The best SQL found for a statement.
#[derive(Clone)]
pub struct Optimized {
    pub as_written: Planned,
    /// The plan of `sql`.
    pub best: Planned,
    /// The statement as written, unless a rewrite is predicted to be cheaper.
    pub sql: String,
    /// The rules that led to a rewritten statement; empty for the one as written.
    pub rules: Vec<&'static str>,
    /// What must hold for the rewritten statement to be equivalent.
    pub assumptions: Vec<String>,
    pub notes: Vec<String>,
}

impl Optimized {
    /// The predicted share of the cost saved, from 0 to 1.
    pub fn gain(&self) -> f64 {
        if self.is_rewritten() { 1.0 - self.best.cost() / self.as_written.cost() } else { 0.0 }
    }

    pub fn is_rewritten(&self) -> bool {
        !self.rules.is_empty()
    }
}

impl Planner {
    /// Looks for better SQL than `text`, with this planner's rules.
    pub fn optimize_text(&self, catalog: &Catalog, text: &str) -> Result<Optimized> {
        self.optimize(catalog, &crate::planner::bind(catalog, text)?, text)
    }

    /// Looks for better SQL than `text`, which was bound on `catalog` as `query`.
    pub fn optimize(&self, catalog: &Catalog, query: &Query, text: &str) -> Result<Optimized> {
        let teradata = self.keeping(|rule| rule.teradata);
        let as_written = teradata.plan(catalog, query.clone())?;
        let mut found = Optimized {
            best: as_written.clone(),
            as_written,
            sql: text.into(),
            rules: Vec::new(),
            assumptions: Vec::new(),
            notes: Vec::new(),
        };
        let views = views_of(query);
        self.improve(&mut found, &teradata, query, Printing::KeepingViews, LEAST_GAIN);
        if !views.is_empty()
            && self.improve(&mut found, &teradata, query, Printing::OpeningViews, LEAST_GAIN_OF_OPENING)
        {
            found.notes.push(format!(
                "the rewrite opens the views {}: it needs rights on their tables, and will not follow changes to them",
                views.iter().map(|view| format!("`{view}`")).join(", ")
            ));
        }
        if found.is_rewritten() && !survives_greedy_search(&found) {
            found.notes.push("the gain does not survive Teradata's greedy search for a join order".into());
        }
        Ok(found)
    }

    fn keeping(&self, keep: impl Fn(&Rule) -> bool) -> Self {
        Self { rules: self.rules.only(keep).into(), ..self.clone() }
    }

    /// Replaces `found` by a rewrite that saves the share `least` of its cost, and tells whether there was one.
    fn improve(&self, found: &mut Optimized, teradata: &Self, query: &Query, printing: Printing, least: f64) -> bool {
        let catalog = &found.as_written.catalog;
        // Teradata will find its own alternatives again, so they need not disturb the user's SQL.
        let mut aiming =
            self.keeping(|rule| !(rule.teradata && rule.explores()) || matches!(rule.rewrite, Rewrite::JoinOrders));
        aiming.options = Options { sees_hidden_skew: true, ..aiming.options };
        let run =
            |search: spoolcast_rules::Search| Ok(spoolcast_rules::Search { printing, ..search }.run(query.clone())?);
        let Ok(aim) = aiming.plan_with(catalog, run) else { return false };
        let rules = aim.record.rules_behind(&aim.space, |class| aim.physical.member(class)).collect_vec();
        if rules.iter().all(|rule| rule.teradata) {
            return false;
        }
        match replan(teradata, catalog, query, &tidy(aim.chosen())) {
            Ok((sql, best)) if best.cost() < (1.0 - least) * found.best.cost() => {
                let mode = if catalog.system.mode == TransactionMode::Ansi { "ANSI" } else { "Teradata (BTET)" };
                let own = rules.iter().filter_map(|rule| rule.assumes).map(String::from);
                found.assumptions =
                    [format!("the session runs in {mode} mode")].into_iter().chain(own).unique().collect();
                found.rules = rules.iter().sorted_by_key(|rule| rule.teradata).map(|rule| rule.name).collect();
                (found.sql, found.best) = (sql, best);
                return true;
            }
            Err(why) if aim.cost() < (1.0 - least) * found.best.cost() => {
                found.notes.push(format!("a cheaper plan was found, but no SQL for it: {why}"));
            }
            _ => {}
        }
        false
    }
}

/// The SQL of `chosen`, and the plan that it gets.
fn replan(teradata: &Planner, catalog: &Catalog, original: &Query, chosen: &Query) -> Result<(String, Planned)> {
    let sql = spoolcast_sql::print(chosen, catalog, Dialect::Teradata)?;
    let reread = spoolcast_sql::read(catalog, &sql)?.queries.into_iter().exactly_one().ok();
    let Some(reread) = reread.filter(|reread| result_of(reread) == result_of(original)) else {
        return Err(crate::Error::new(crate::ErrorKind::Unsupported, "its result would have other names or types"));
    };
    Ok((sql, teradata.plan(catalog, reread)?))
}

/// What a statement's caller sees, apart from the rows.
fn result_of(query: &Query) -> impl PartialEq + use<> {
    let outputs = if let Action::Select { outputs, .. } = &query.action { &outputs[..] } else { &[] };
    let columns = outputs.iter().map(|output| (output.name.clone(), query.symbols[output.column].ty)).collect_vec();
    (std::mem::discriminant(&query.action), matches!(query.action, Action::Insert { creates: true, .. }), columns)
}

fn views_of(query: &Query) -> Vec<String> {
    let inline =
        query.rels.0.iter().filter_map(|rel| if let Rel::View { view, .. } = rel { Some(&view.name) } else { None });
    let shared = query.definitions.iter().filter(|definition| definition.is_view).map(|definition| &definition.name);
    inline.chain(shared).unique().map(ToString::to_string).collect()
}

fn survives_greedy_search(found: &Optimized) -> bool {
    let mut catalog = found.best.catalog.clone();
    catalog.system_mut().search = Search::Greedy;
    let cost = |planned: &Planned| {
        let physical = planned.prepared.extract(&catalog.system).ok()?;
        Some(Planned { physical, ..planned.clone() }.cost())
    };
    cost(&found.best).zip(cost(&found.as_written)).is_none_or(|(best, written)| best < (1.0 - LEAST_GAIN) * written)
}
