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
    /// The fault.
    pub message: &'a str,
    /// What the plan shows.
    pub evidence: &'a [String],
    /// The best first.
    pub cures: Vec<CureView<'a>>,
}

/// A fix with its price, if it has one.
#[derive(Clone, Debug)]
pub struct CureView<'a> {
    /// The share of the statement's time that the fix saves.
    pub saving: Option<f64>,
    /// The same in seconds.
    pub saving_s: Option<f64>,
    /// What to run.
    pub fix: FixView<'a>,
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
        note.heading.extend(self.cures.first().and_then(CureView::price).map(|price| format!(": {price}")));
        note.paragraphs.push(self.message.into());
        note.paragraphs.extend_from_slice(self.evidence);
        for (cure, letter) in self.cures.iter().zip('A'..) {
            let label = if self.cures.len() > 1 { format!(" {letter}") } else { String::new() };
            if !label.is_empty() {
                let price = cure.price().map_or(String::new(), |price| format!(" {price}"));
                note.paragraphs.push(format!("Fix{label}{price}: {}.", cure.fix.summary));
            }
            let has_this_fix = |other: &FindingView| other.cures.iter().any(|other| other.fix.sql == cure.fix.sql);
            match earlier.iter().position(has_this_fix) {
                Some(index) => note.paragraphs.push(format!("The fix of finding {} cures this too.", index + 1)),
                None => cure.fix.add_to(&mut note, &label),
            }
        }
        note
    }
}

impl CureView<'_> {
    fn price(&self) -> Option<String> {
        Some(format!("saves {} ({})", words::seconds(self.saving_s?), words::percent(self.saving?)))
    }
}

impl FixView<'_> {
    /// `label` tells it from the finding's other fixes, and is empty if there are none.
    fn add_to(&self, note: &mut Note, label: &str) {
        let of_this_fix = if label.is_empty() { String::new() } else { format!(", for fix{label}") };
        if let Some(WorkloadEffectView { statements, slower, saving_s }) = self.workload
            && statements > 1
        {
            note.paragraphs.push(format!(
                "Over the {statements} statements that it affects the fix saves {}, and slows {slower} of them.",
                words::seconds(saving_s)
            ));
        }
        note.paragraphs.extend(self.risks.iter().map(|risk| format!("Risk: {}", risk.message)));
        // The migration of a volatile table or a join index is the fix itself, after a comment that belongs with it.
        let migration = self.migration.join("\n");
        let is_comment = |before: &str| before.lines().all(|line| line.starts_with("--"));
        let is_the_fix = migration.strip_suffix(self.sql).is_some_and(is_comment);
        let sql = if is_the_fix { &migration } else { self.sql };
        note.listings.push((format!("Fix{label} ({})", self.summary), sql.into()));
        let checks = self.risks.iter().map(|risk| risk.check).unique().join("\n");
        if !checks.is_empty() {
            note.listings.push((format!("Check first{of_this_fix}"), checks));
        }
        if !migration.is_empty() && !is_the_fix {
            note.listings.push((format!("Migration{of_this_fix}"), migration));
        }
    }
}
