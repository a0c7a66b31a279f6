//! The search for one statement's best SQL: which rules to aim with, and what to make of their result.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use spoolcast_algebra::Query;
use spoolcast_catalog::TransactionMode;
use spoolcast_rules::{Printing, Record, Rule, Stage, Status};

use super::Optimized;
use super::candidate::{Candidate, Price};
use super::conditions::soundness_if_own;
use super::derivation::Aim;
use super::doubts;
use super::gate::withstand_refuter;
use super::printed::WrittenStatement;
use super::views;
use crate::input::Error;
use crate::planner::planning::{Planned, Planner};

/// A rewrite must save this share of the cost to be worth a reviewer's time, and one that opens views this share more
/// than one that keeps them (assumed).
const LEAST_GAIN: f64 = 0.1;
/// One that is this many times as long as the statement must save more (assumed).
const MUCH_LONGER: usize = 3;
const LEAST_GAIN_IF_MUCH_LONGER: f64 = 0.25;
/// The searches that may go into finding the rules that a rewrite does not need.
const MOST_SEARCHES_WITHOUT_A_RULE: usize = 8;
/// The same for the views that it need not open.
const MOST_SEARCHES_WITH_A_VIEW: usize = 6;

pub(super) struct SqlSearch<'a> {
    query: &'a Query,
    text: &'a str,
    teradata: Planner,
    found: Optimized,
    /// Of each search for a plan to aim for.
    records: Vec<Arc<Record>>,
}

/// A plan to aim for whose SQL is not offered.
struct Withheld {
    why: Error,
    /// The rules beyond Teradata's that led to it.
    rules: Vec<&'static str>,
}

impl<'a> SqlSearch<'a> {
    /// `found` has the statement as written.
    pub fn new(query: &'a Query, text: &'a str, teradata: Planner, found: Optimized) -> Self {
        Self { query, text, teradata, found, records: Vec::new() }
    }

    /// Takes a rewrite that is worth it beside the best so far.
    pub fn improve(&mut self, aiming: &Planner, printing: Printing) {
        let opened = if printing == Printing::OpeningViews { views::all(self.query) } else { Vec::new() };
        let aim = Aim { planner: aiming.clone(), printing, query: Arc::new(self.query.clone()), opened };
        let Err(Withheld { why, rules }) = self.attempt(&aim) else { return };
        // One rule at fault should not cost the gain of the others.
        let in_place = aiming.keeping(|rule| rule.status == Status::Required || rule.rewrite.stage() == Stage::Scalar);
        for fewer in rules.iter().map(|name| aim.without(name)).chain([Aim { planner: in_place, ..aim.clone() }]) {
            _ = self.attempt(&fewer);
        }
        self.note(format!("a cheaper plan was found, but no SQL for it: {why}"));
    }

    fn note(&mut self, note: String) {
        if !self.found.notes.contains(&note) {
            self.found.notes.push(note);
        }
    }

    /// The best cost so far, over that of the statement as written.
    fn ratio(&self) -> f64 {
        1.0 - self.found.gain()
    }

    /// The ratio that a rewrite must be under.
    fn bar(&self) -> f64 {
        (1.0 - LEAST_GAIN) * self.ratio()
    }

    fn attempt(&mut self, aim: &Aim) -> Result<(), Withheld> {
        let Some(first) = self.candidate(aim)? else { return Ok(()) };
        let plainest = self.without_needless_rules(first);
        if plainest.price.ratio >= self.bar() {
            return Ok(());
        }
        let plainest = self.with_fewest_views_opened(plainest);
        let plainest = self.without_derived_terms(plainest);
        let is_long = plainest.printed.sql.len() > MUCH_LONGER * self.text.len();
        if is_long && plainest.price.ratio > 1.0 - LEAST_GAIN_IF_MUCH_LONGER {
            return Ok(());
        }
        self.take(plainest)
    }

    /// The SQL of the cheapest plan under some rules. `None` if Teradata finds that plan itself.
    fn candidate(&mut self, aim: &Aim) -> Result<Option<Candidate>, Withheld> {
        let as_written = &self.found.as_written;
        let catalog = &as_written.catalog;
        let printing = aim.printing;
        let aimed = match aim.planner.plan_to_print(catalog, Query::clone(&aim.query), printing) {
            Ok(aimed) => aimed,
            Err(why) => {
                self.note(format!("the search for a rewrite failed: {why}"));
                return Ok(None);
            }
        };
        self.records.push(aimed.record.clone());
        let rules =
            aimed.record.rules_behind(&aimed.space, |class| aimed.physical.member(class)).copied().collect_vec();
        let beyond = rules.iter().filter(|rule| !rule.teradata).map(|rule| rule.name).collect_vec();
        if beyond.is_empty() {
            return Ok(None);
        }
        let written = WrittenStatement { catalog, query: self.query, text: self.text, teradata: &self.teradata };
        let printed = match written.reprinted(&aimed, printing) {
            Ok(printed) => printed,
            Err(why) if aimed.cost() < self.bar() * as_written.cost() => return Err(Withheld { why, rules: beyond }),
            Err(_) => return Ok(None),
        };
        let price = Price::of(&self.teradata, as_written, &printed.planned, 1.0 - LEAST_GAIN);
        Ok(price.ok().map(|price| Candidate { aim: aim.clone(), rules, printed, price }))
    }

    /// Searches again without each rule in turn. That leaves out what the gain does not need, and lets a plainer cure
    /// be found, or a better one that a rule which always fires was in the way of.
    fn without_needless_rules(&mut self, mut best: Candidate) -> Candidate {
        let mut tried = Vec::new();
        while tried.len() < MOST_SEARCHES_WITHOUT_A_RULE {
            let Some(&rule) = best.rules_beyond_teradata().find(|rule| !tried.contains(&rule.name)) else { break };
            let is_hopeless = best.price.ratio >= self.bar()
                && best.rules_beyond_teradata().count() == 1
                && rule.rewrite.stage() != Stage::Statement;
            if is_hopeless {
                break;
            }
            tried.push(rule.name);
            if let Some(other) = self.doing_without(&best, rule.name)
                && other.is_better_than(&best)
                && (other.price.ratio < self.bar() || best.price.ratio >= self.bar())
            {
                best = other;
            }
        }
        best
    }

    /// The candidate without a rule, and without any other that makes the same SQL in its place.
    fn doing_without(&mut self, best: &Candidate, rule: &str) -> Option<Candidate> {
        let mut other = self.candidate(&best.aim.without(rule)).ok()??;
        while other.printed.sql == best.printed.sql
            && let Some(stand_in) = other.rule_that_is_not_of(best)
        {
            other = self.candidate(&other.aim.without(stand_in)).ok()??;
        }
        Some(other)
    }

    /// Keeps the views closed that only show a table, and then each other one that the gain does not need open.
    fn with_fewest_views_opened(&mut self, mut best: Candidate) -> Candidate {
        if best.aim.opened.is_empty() {
            return best;
        }
        let mut opened = views::with_logic(self.query);
        let to_close = opened.clone().into_iter().rev().take(MOST_SEARCHES_WITH_A_VIEW).map(Some);
        for closed in [None].into_iter().chain(to_close) {
            let fewer = opened.iter().filter(|&view| Some(view) != closed.as_ref()).cloned().collect_vec();
            if fewer.is_empty() {
                continue;
            }
            let query = Arc::new(views::opening(self.query, &fewer));
            let aim = Aim { printing: Printing::KeepingViews, query, opened: fewer.clone(), ..best.aim.clone() };
            if let Ok(Some(other)) = self.candidate(&aim)
                && other.is_nearly_as_cheap_as(&best)
                && other.price.ratio < self.bar()
                && views::keeps_locks(self.query, &other.printed.query)
            {
                best = other;
                opened = fewer;
            }
        }
        best
    }

    /// The terms that Teradata derives help to find a rewrite, but would only clutter its SQL.
    fn without_derived_terms(&mut self, best: Candidate) -> Candidate {
        let derives = |rule: &Rule| rule.teradata && rule.rewrite.stage() == Stage::Derive;
        if !best.rules.iter().any(derives) {
            return best;
        }
        let aim = Aim { planner: best.aim.planner.keeping(|rule| !derives(rule)), ..best.aim.clone() };
        match self.candidate(&aim) {
            Ok(Some(other)) if other.is_better_than(&best) && other.price.ratio < self.bar() => other,
            _ => best,
        }
    }

    /// Makes a candidate the best so far, unless some rows tell it from the statement.
    fn take(&mut self, candidate: Candidate) -> Result<(), Withheld> {
        let beyond = candidate.rules_beyond_teradata().map(|rule| rule.name).collect();
        let Candidate { aim, rules, printed, price } = candidate;
        let catalog = &self.found.as_written.catalog;
        let mode = if catalog.system.mode == TransactionMode::Ansi { "ANSI" } else { "Teradata (BTET)" };
        let start = Instant::now();
        let withstood = withstand_refuter(catalog, self.query, &[], &printed.query);
        self.found.gate_seconds += start.elapsed().as_secs_f64();
        let caveat = withstood.map_err(|why| Withheld { why, rules: beyond })?;
        self.found.is_untried = caveat.is_some();
        if let Some(caveat) = caveat {
            self.note(caveat);
        }
        if let Some(surer) = price.on_surer_rows {
            self.found.as_written = surer;
            self.note("both plans have the rewrite's row estimates, which rest on better statistics".into());
        }
        self.found.assumptions = vec![format!("the session runs in {mode} mode")];
        self.found.assumptions.extend(rules.iter().filter_map(|rule| rule.assumes).unique().map(String::from));
        self.found.assumptions.extend(rules.iter().filter_map(soundness_if_own));
        self.found.rules = rules.iter().sorted_by_key(|rule| rule.teradata).map(|rule| rule.name).collect();
        self.found.sql = printed.sql;
        self.found.best = price.rewritten;
        self.found.aim = Some(aim);
        Ok(())
    }

    /// The result, whose record tells of any limit that one of the searches met.
    pub fn finish(self) -> Optimized {
        let Self { mut found, records, query, text, teradata } = self;
        if found.is_rewritten() {
            let catalog = &found.as_written.catalog.clone();
            WrittenStatement { catalog, query, text, teradata: &teradata }.hand_over(&mut found);
        }
        for record in records.iter().chain([&found.as_written.record]) {
            let best = &found.best.record;
            if record.stop_reason > best.stop_reason || (best.exhaustive && !record.exhaustive) {
                let own = Arc::make_mut(&mut found.best.record);
                own.stop_reason = own.stop_reason.max(record.stop_reason);
                own.exhaustive &= record.exhaustive;
            }
        }
        if let Some(Aim { opened, .. }) = found.aim.as_ref().filter(|aim| !aim.opened.is_empty()) {
            found.notes.push(format!(
                "the rewrite opens the views {}: it needs rights on what they read, and will not follow changes to them",
                opened.iter().map(|view| format!("`{view}`")).join(", ")
            ));
        }
        found.notes.extend(doubts::of(&found.rules));
        if found.is_rewritten() && !survives_greedy_search(&found) {
            found.notes.push("the gain does not survive Teradata's greedy search for a join order".into());
        }
        found
    }
}

fn survives_greedy_search(found: &Optimized) -> bool {
    let mut catalog = found.best.catalog.clone();
    catalog.system_mut().search = spoolcast_catalog::Search::Greedy;
    let cost = |planned: &Planned| {
        let physical = planned.prepared.extract(&catalog.system).ok()?;
        Some(Planned { physical, ..planned.clone() }.cost())
    };
    match (cost(&found.best), cost(&found.as_written)) {
        (Some(best), Some(as_written)) => best < as_written,
        _ => true,
    }
}
