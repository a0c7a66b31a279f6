//! One finding in words.

use itertools::Itertools;
use spoolcast_model::steps::Plan;

use crate::page::Note;
use crate::words;

/// One thing wrong with a statement.
#[derive(Clone, Debug)]
pub struct FindingView<'a> {
    /// Such as `charset-mismatch`.
    pub code: &'a str,
    /// The fault. The findings for the several cures of one fault have the same.
    pub message: &'a str,
    /// What the plan shows.
    pub evidence: &'a [String],
    /// The share of the statement's time that the fix saves.
    pub saving: Option<f64>,
    /// The same in seconds.
    pub saving_s: Option<f64>,
    /// The cure, if there is one.
    pub fix: Option<FixView<'a>>,
}

/// A cure that is ready to run.
#[derive(Clone, Debug)]
pub struct FixView<'a> {
    /// What it does, in a few words.
    pub summary: &'a str,
    /// What to run.
    pub sql: &'a str,
    /// The steps that make the change to a table with rows in it.
    pub migration: &'a [String],
    /// What to check first.
    pub risks: Vec<RiskView<'a>>,
    /// What it does to all the statements that it affects.
    pub workload: Option<WorkloadEffectView>,
    /// The statement's plan with the fix.
    pub plan: Option<&'a Plan>,
}

/// How a change could do harm.
#[derive(Clone, Copy, Debug)]
pub struct RiskView<'a> {
    /// A sentence or two.
    pub message: &'a str,
    /// The query that shows whether it would.
    pub check: &'a str,
}

/// What a fix does to all the statements that it affects.
#[derive(Clone, Copy, Debug)]
pub struct WorkloadEffectView {
    /// How many those are.
    pub statements: usize,
    /// How many of them it slows down.
    pub slower: usize,
    /// Over one run of each.
    pub saving_s: f64,
}

impl FindingView<'_> {
    /// The finding in full, as the `number`th of its statement.
    pub fn note(&self, number: usize) -> Note {
        self.note_after(number, &[])
    }

    /// The same, but pointing to the statement's `earlier` findings for what those have said already.
    pub(super) fn note_after(&self, number: usize, earlier: &[FindingView]) -> Note {
        let mut note = Note { heading: format!("{number}. {}", self.code), ..Note::default() };
        if let (Some(share), Some(seconds)) = (self.saving, self.saving_s) {
            note.heading += &format!(": saves {} ({})", words::seconds(seconds), words::percent(share));
        }
        if let Some(index) = earlier.iter().position(|other| other.message == self.message) {
            note.paragraphs.push(format!("Another cure for finding {}.", index + 1));
        } else {
            note.paragraphs.push(self.message.into());
            note.paragraphs.extend_from_slice(self.evidence);
        }

        let Some(fix) = &self.fix else { return note };
        fix.add_to(&mut note);
        let has_this_fix = |other: &FindingView| other.fix.as_ref().is_some_and(|other| other.sql == fix.sql);
        if let Some(index) = earlier.iter().position(has_this_fix) {
            note.listings.clear();
            note.paragraphs.push(format!("The fix of finding {} cures this too.", index + 1));
        }
        note
    }
}

impl FixView<'_> {
    fn add_to(&self, note: &mut Note) {
        if let Some(WorkloadEffectView { statements, slower, saving_s }) = self.workload
            && statements > 1
        {
            note.paragraphs.push(format!(
                "Over the {statements} statements that it affects the fix saves {}, and slows {slower} of them.",
                words::seconds(saving_s)
            ));
        }
        note.paragraphs.extend(self.risks.iter().map(|risk| format!("Risk: {}", risk.message)));
        note.listings.push((format!("Fix ({})", self.summary), self.sql.into()));
        let checks = self.risks.iter().map(|risk| risk.check).unique().join("\n");
        if !checks.is_empty() {
            note.listings.push(("Check first".into(), checks));
        }

        let migration = self.migration.join("\n");
        // The migration of a volatile table is the fix itself, after a comment that says where it belongs.
        if let Some(comment) = migration.strip_suffix(self.sql).and_then(|before| before.strip_prefix("-- ")) {
            note.paragraphs.push(comment.trim_end().into());
        } else if !migration.is_empty() && migration != self.sql {
            note.listings.push(("Migration".into(), migration));
        }
    }
}
