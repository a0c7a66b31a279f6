//! From a rewrite printed in full to an edit of the user's text that is shown to mean the same.

use std::time::Instant;

use spoolcast_algebra::Query;
use spoolcast_rules::{Printing, tidy};

use super::aiming::is_aimed_with;
use super::canonical::have_one_form;
use super::gate::{admit, is_proved_equal};
use super::printed::{Printed, WrittenStatement};
use super::{Optimized, views};
use crate::input::Result;
use crate::planner::planning::{Planned, Planner};

/// The share by which two plans of the same work may differ in cost, as their estimates multiply in another order.
const ROUNDING: f64 = 1e-4;
/// The prover's work on each form of an edit. It settles most, which differ from the print in little but their spelling.
const FUEL_FOR_EACH_FORM: usize = 20_000;
/// That of its last attempt at a statement's first edit. Each later edit is nearer to the print, and gets a quarter.
const FUEL_FOR_A_HARD_PROOF: usize = 500_000;

/// A rewrite as it is handed over.
struct Edited {
    /// `None` if no edit could be shown to be as good as the full print.
    edit: Option<Printed>,
    /// The wall time of the proofs.
    proof_seconds: f64,
}

impl WrittenStatement<'_> {
    /// Turns the SQL that the optimizer has printed into an edit.
    pub(super) fn hand_over(&self, found: &mut Optimized) {
        let Ok(query) = admit(self.catalog, self.query, &found.sql) else { return };
        let full = Printed { sql: found.sql.clone(), query, planned: found.best.clone() };
        let aiming = found.aim.as_ref().map_or(self.teradata, |aim| &aim.planner);
        let base =
            self.in_join_order(aiming, self.query).and_then(|aim| self.text_of(&aim, Printing::KeepingViews).ok());
        let Edited { edit, proof_seconds } = self.edited(base.as_deref(), &full);
        found.gate_seconds += proof_seconds;
        let Some(Printed { sql, query, planned }) = edit else {
            found.sql = self.printed_anew(&full);
            found.notes.push("the statement is printed anew, as no smaller edit was shown to be as good".into());
            return;
        };
        found.sql = sql;
        // The print may open a view for the sake of a term that an edit can as well put outside it.
        if let Some(aim) = &mut found.aim {
            aim.opened.retain(|view| views::readings(&query, view) < views::readings(self.query, view));
        }
        let priced = self.teradata.price_on_rows_of(&found.as_written, planned).ok();
        if let Some(priced) = priced.filter(|priced| is_no_dearer(priced, &found.best)) {
            found.best = priced;
        }
    }

    /// The SQL of a query that was made of the statement's own, as an edit if one is found.
    pub fn changed_into(&self, query: &Query) -> Result<String> {
        let full = self.read_back(spoolcast_sql::rewritten(self.text, query, self.catalog)?)?;
        let base = spoolcast_sql::rewritten(self.text, self.query, self.catalog).ok();
        Ok(match self.edited(base.as_deref(), &full).edit {
            Some(edit) => edit.sql,
            None => self.printed_anew(&full),
        })
    }

    /// The full print with the statement's comments, and with better names where those are shown to change nothing.
    fn printed_anew(&self, full: &Printed) -> String {
        let named = spoolcast_sql::with_telling_names(self.text, &full.sql).filter(|named| {
            let query = admit(self.catalog, self.query, named);
            query.is_ok_and(|query| self.mean_the_same([&full.query, &query], FUEL_FOR_EACH_FORM))
        });
        spoolcast_sql::with_comments(self.text, named.as_ref().unwrap_or(&full.sql))
    }

    /// The smallest edit that means what `full` means and whose plan costs no more. `base` is the statement as `full`
    /// would be printed without the rewrite.
    fn edited(&self, base: Option<&str>, full: &Printed) -> Edited {
        let mut proof_seconds = 0.0;
        let mut spare_fuel = FUEL_FOR_A_HARD_PROOF;
        let edit = spoolcast_sql::find_edit(self.catalog, self.text, base, &full.sql, |sql| {
            let edit = self.read_back(sql).ok()?;
            if !is_no_dearer(&edit.planned, &full.planned) {
                let priced = self.teradata.price_on_rows_of(&full.planned, edit.planned.clone()).ok()?;
                if !is_no_dearer(&priced, &full.planned) {
                    return None;
                }
            }
            let start = Instant::now();
            let is_same = self.mean_the_same([&full.query, &edit.query], spare_fuel);
            spare_fuel /= 4;
            proof_seconds += start.elapsed().as_secs_f64();
            is_same.then_some(edit)
        });
        Edited { edit, proof_seconds }
    }

    /// Whether two queries are shown to be equivalent: Teradata's rules make one form or one text of both, or there is a
    /// proof.
    fn mean_the_same(&self, queries: [&Query; 2], spare_fuel: usize) -> bool {
        if have_one_form(queries) {
            return true;
        }
        let is_proved = |[old, new]: [&Query; 2], fuel: usize| is_proved_equal(self.catalog, old, new, fuel);
        let are_alike = |pair: [&Query; 2]| {
            let [old, new] = pair.map(|query| spoolcast_sql::rewritten(self.text, query, self.catalog).ok());
            (old.is_some() && old == new) || is_proved(pair, FUEL_FOR_EACH_FORM)
        };
        // Nothing may be concluded from today's date or the collation, as nothing is for SQL that is to be printed.
        let normalized = queries.map(|query| {
            let normalized = self.teradata.normalize_to_print(self.catalog, query.clone(), Printing::KeepingViews);
            normalized.unwrap_or_else(|_| query.clone())
        });
        if have_one_form(normalized.clone().map(tidy).each_ref()) {
            return true;
        }
        if are_alike(normalized.each_ref()) || is_proved(queries, FUEL_FOR_EACH_FORM) {
            return true;
        }
        // One order of joins leaves the prover no tables to pair off.
        if let [Some(old), Some(new)] = queries.map(|query| self.in_join_order(self.teradata, query))
            && are_alike([&old.chosen(), &new.chosen()])
        {
            return true;
        }
        is_proved(normalized.each_ref(), spare_fuel)
    }

    /// The plan of a query under those of a planner's rules that are Teradata's, and that the optimizer aims with.
    fn in_join_order(&self, planner: &Planner, query: &Query) -> Option<Planned> {
        let aiming = planner.keeping(|rule| rule.teradata && is_aimed_with(rule));
        aiming.plan_to_print(self.catalog, query.clone(), Printing::KeepingViews).ok()
    }
}

fn is_no_dearer(planned: &Planned, than: &Planned) -> bool {
    planned.cost() <= (1.0 + ROUNDING) * than.cost()
}
