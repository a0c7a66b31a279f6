//! A real plan with its symptoms, as text and as a section of a page.

use itertools::Itertools;
use spoolcast_model::steps::Plan;

use crate::compare::differences;
use crate::page::{Note, Section};
use crate::picture::Diagram;
use crate::prose::prose;
use crate::side_by_side::side_by_side;
use crate::symptoms::Symptom;
use crate::table::{summary, table};

/// A plan that was read from EXPLAIN text.
#[derive(Clone, Debug)]
pub struct RealPlanView<'a> {
    /// Where it was read from.
    pub title: String,
    /// Its steps.
    pub plan: &'a Plan,
    /// What those give away.
    pub symptoms: &'a [Symptom],
    /// The plan and another, in the order in which they are compared, and a heading for each.
    pub comparison: Option<([&'a Plan; 2], [&'a str; 2])>,
}

impl RealPlanView<'_> {
    /// For a terminal: the steps, the symptoms and the comparison.
    pub fn text(&self) -> String {
        let mut parts = vec![format!("-- {}\n{}", self.title, table(self.plan))];
        parts.extend(self.notes().iter().map(Note::text));
        parts.extend(self.comparison.map(|([before, after], headings)| side_by_side(before, after, headings)));
        parts.join("\n")
    }

    /// For a page: the same, with pictures.
    pub fn section(&self) -> Section {
        let mut sentences = vec![summary(self.plan)];
        sentences.extend_from_slice(&self.plan.notes);
        let plans = match self.comparison {
            Some(([before, after], headings)) => {
                sentences.extend(differences(before, after).iter().map(|difference| format!("Differs: {difference}")));
                Diagram::of_pair(before, after, headings)
            }
            None => vec![Diagram::of_plan(self.plan, "Real plan")],
        };
        Section {
            title: self.title.clone(),
            summary: sentences,
            notes: self.notes(),
            plans,
            query: None,
            listings: vec![("Steps".into(), table(self.plan)), ("EXPLAIN".into(), prose(self.plan))],
        }
    }

    fn notes(&self) -> Vec<Note> {
        let note = |(symptom, number): (&Symptom, usize)| Note {
            heading: format!("{number}. {} at step {}", symptom.code, symptom.step),
            paragraphs: vec![symptom.message.clone()],
            listings: Vec::new(),
        };
        self.symptoms.iter().zip(1..).map(note).collect_vec()
    }
}
