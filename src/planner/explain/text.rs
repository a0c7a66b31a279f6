//! An explained plan as text, and as a part of a page.

use std::fmt;

use itertools::Itertools;
use spoolcast_report::{self as report, Section, words};

use super::Explained;

/// The characters shown of each side of a rule's firing, which may be a whole statement.
const FIRING_WIDTH: usize = 200;

impl fmt::Display for Explained {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(report::table(&self.plan).trim_end())?;
        if let Some(shortfall) = self.search.shortfall() {
            write!(f, "\nNote: the search was cut short: {shortfall}.")?;
        }
        let mut paragraphs = Vec::new();
        if self.detail.why {
            paragraphs.push(report::why(&self.plan, &self.planned.catalog.system));
        }
        if self.detail.prose {
            paragraphs.push(report::prose(&self.plan));
        }
        if self.is_traced {
            paragraphs.push(self.trace());
        }
        for paragraph in paragraphs {
            write!(f, "\n{}", format!("\n{paragraph}").trim_end())?;
        }
        Ok(())
    }
}

impl Explained {
    /// The plan as a part of a page, without a title. `sql` is its statement.
    pub fn section(&self, sql: &str) -> Section {
        let mut section = Section::of_plan(&self.plan);
        section.summary.extend_from_slice(&self.plan.notes);
        section.listings = vec![("SQL".into(), sql.into()), ("EXPLAIN".into(), report::prose(&self.plan))];
        section
    }

    fn trace(&self) -> String {
        let record = &self.planned.record;
        let firings = record.trace.iter().map(|firing| {
            let before = words::clip(&firing.before, FIRING_WIDTH);
            let after = words::clip(&firing.after, FIRING_WIDTH);
            format!("{}: {before}\n    => {after}", firing.rule)
        });
        let counts = record.fired.iter().map(|(rule, times)| format!("{} x{times}", rule.name));
        format!("{}\nFired: {}", firings.format("\n"), counts.format(", "))
    }
}
