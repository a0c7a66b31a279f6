//! What is said after the last statement: the findings by cause, and the code that was not examined.

use crate::grid::Grid;
use crate::words;

/// The characters of a cause in the table.
const CAUSE_WIDTH: usize = 60;
/// The places of one kind that are listed. JSON has them all.
const MOST_OF_A_KIND: usize = 20;

/// A whole run of `advise`.
#[derive(Clone, Debug)]
pub struct RunView<'a> {
    /// How many statements were planned.
    pub planned: usize,
    /// How many of those have no finding.
    pub clean: usize,
    /// The most seconds saved first.
    pub causes: Vec<CauseView<'a>>,
    /// Those of one kind next to each other.
    pub unread: Vec<UnreadView>,
}

/// The findings that share a code and a cause.
#[derive(Clone, Debug)]
pub struct CauseView<'a> {
    /// Such as `charset-mismatch`.
    pub code: &'a str,
    /// The tables or columns at fault.
    pub cause: &'a str,
    /// Where each statement starts.
    pub statements: &'a [String],
    /// With the best fix for each statement.
    pub saving_s: f64,
}

/// Code that was not examined.
#[derive(Clone, Debug)]
pub struct UnreadView {
    /// The word that `--allow-unread` takes for it.
    pub kind: String,
    /// Where it is, and why it was not examined.
    pub description: String,
}

impl RunView<'_> {
    /// Nothing, for a single statement that was examined whole.
    pub fn text(&self) -> String {
        let Self { planned, clean, .. } = *self;
        let mut text = String::new();
        if planned > 1 && !self.causes.is_empty() {
            text += "Findings by cause. Savings are predicted, and those of one statement do not add up.\n";
            text += &self.causes_table();
        }
        if !self.unread.is_empty() {
            text += &format!(
                "Not examined:\n{}Statements planned: {planned}, without a finding: {clean}. Places not examined: {}.\n",
                unread_list(&self.unread),
                self.unread.len()
            );
        } else if planned > 1 {
            text += &format!("{clean} of {} draw no advice.\n", words::plural(planned, "statement"));
        }
        text
    }

    fn causes_table(&self) -> String {
        let mut grid = Grid::new(&["finding", "cause", ">statements", ">saves", "first at"]);
        for &CauseView { code, cause, statements, saving_s } in &self.causes {
            let saving = if saving_s > 0.0 { words::seconds(saving_s) } else { String::new() };
            let first = statements.first().cloned().unwrap_or_default();
            grid.row([code.into(), words::clip(cause, CAUSE_WIDTH), statements.len().to_string(), saving, first]);
        }
        grid.to_string()
    }
}

/// A line for each place, up to a limit for each kind. Those of one kind must be next to each other.
pub fn unread_list(unread: &[UnreadView]) -> String {
    let mut text = String::new();
    for alike in unread.chunk_by(|a, b| a.kind == b.kind) {
        let kind = &alike[0].kind;
        for place in alike.iter().take(MOST_OF_A_KIND) {
            text += &format!("  [{kind}] {}\n", words::clip(&place.description, words::SENTENCE_WIDTH));
        }
        if alike.len() > MOST_OF_A_KIND {
            text += &format!("  [{kind}] and {} more\n", words::count((alike.len() - MOST_OF_A_KIND) as f64));
        }
    }
    text
}
