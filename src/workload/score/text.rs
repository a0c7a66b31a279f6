//! A score as text, and as a page.

use std::fmt;

use itertools::Itertools;
use spoolcast_report::{Aspect, Diagram, Grid, Note, Page, Section, differences, table, words};
use strum::VariantArray;

use super::Score;
use super::case::{Doubt, Scored};
use super::tally::{Miss, MissKind, Tallies, Tally};

/// The text shows this many misses of a kind, and as many plans with one reason for not being scored.
const MOST_EXAMPLES: usize = 5;
/// The page draws this many plans.
const MOST_PICTURES: usize = 50;

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", self.sentences().iter().map(|sentence| words::wrapped(sentence)).format("\n"))?;
        if !self.scored.is_empty() {
            write!(f, "\n{}", self.grid())?;
        }
        for note in self.notes() {
            write!(f, "\n{}", note.text())?;
        }
        Ok(())
    }
}

impl Score {
    /// The same as the text, and then each wrong plan beside the real one.
    pub fn page(&self) -> Page {
        let rates = Note {
            heading: "Hits".into(),
            listings: vec![("By joins".into(), self.grid().to_string())],
            ..Note::default()
        };
        let notes = [rates].into_iter().chain(self.notes()).collect();
        let overview = Section { title: "Score".into(), summary: self.sentences(), notes, ..Section::default() };
        let wrong = self.scored.iter().filter(|plan| !plan.is_right).take(MOST_PICTURES);
        Page::of_sections([overview].into_iter().chain(wrong.map(section)).collect())
    }

    fn sentences(&self) -> Vec<String> {
        let Tally { right, of } = self.total.plans;
        let mut first = format!("Wholly right: {right} of {} scored.", words::plural(of, "real plan"));
        if !self.unscored.is_empty() {
            first += &format!(" Not scored: {} more.", self.unscored.len());
        }
        let doubts = self.scored.iter().flat_map(|plan| &plan.doubts).sorted().dedup_with_count();
        let sentence = |(plans, doubt): (usize, &Doubt)| {
            let (lack, cure) = match doubt {
                Doubt::NoAmpCount => ("the number of AMPs is assumed", "give --amps"),
                Doubt::NoRowCount => ("a table's row count is assumed", "give its statistics"),
                Doubt::NoDdl => ("a table's columns and types are assumed", "give its DDL"),
            };
            format!("For {}, {lack}; {cure}.", words::plural(plans, "plan"))
        };
        [first].into_iter().chain(doubts.map(sentence)).collect()
    }

    fn grid(&self) -> Grid {
        let aspects = Aspect::VARIANTS.iter().map(|aspect| format!(">{aspect}"));
        let headings = ["joins".to_owned(), ">whole plan".to_owned()].into_iter().chain(aspects).collect_vec();
        let mut grid = Grid::new(&headings.iter().map(String::as_str).collect_vec());
        let mut add = |label: String, tallies: &Tallies, cell: fn(&Tally) -> String| {
            let all = [&tallies.plans].into_iter().chain(tallies.choices.values());
            grid.row(
                [label].into_iter().chain(all.map(|tally| if tally.of == 0 { String::new() } else { cell(tally) })),
            );
        };
        let fraction = |tally: &Tally| format!("{}/{}", tally.right, tally.of);
        for group in &self.by_joins {
            add(group.joins.to_string(), &group.tallies, fraction);
        }
        add("all".into(), &self.total, fraction);
        add(String::new(), &self.total, |tally| words::percent(tally.right as f64 / tally.of as f64));
        grid
    }

    /// One for each kind of miss, then one for the plans that were not scored.
    fn notes(&self) -> Vec<Note> {
        let mut notes = self.misses.iter().map(note_on).collect_vec();
        if !self.unscored.is_empty() {
            let of_obstacle = |obstacle| {
                let plans = self.unscored.iter().filter(|plan| plan.obstacle == obstacle);
                examples(plans.map(|plan| format!("{}: {}", plan.origin, plan.reason)).collect())
            };
            let paragraphs = self.unscored.iter().map(|plan| plan.obstacle).unique().flat_map(of_obstacle).collect();
            notes.push(Note {
                heading: format!("Not scored ({})", self.unscored.len()),
                paragraphs,
                ..Note::default()
            });
        }
        notes
    }
}

fn note_on(kind: &MissKind) -> Note {
    let MissKind { aspect, real, predicted, misses } = kind;
    let otherwise = if real == predicted { " otherwise" } else { "" };
    let far = match misses.iter().filter(|miss| miss.far_estimate.is_some()).count() {
        0 => String::new(),
        far => format!(", {far} with an estimate far from Teradata's"),
    };
    let line = |miss: &Miss| {
        let estimate = miss.far_estimate.as_ref().map(|far| format!(" Estimate: {far}.")).unwrap_or_default();
        format!("{}: {}: {} -> {}.{estimate}", miss.origin, miss.subject, miss.real, miss.predicted)
    };
    Note {
        heading: format!("Missed {aspect}: {real}, predicted {predicted}{otherwise} ({}{far})", misses.len()),
        paragraphs: examples(misses.iter().map(line).collect()),
        ..Note::default()
    }
}

fn examples(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MOST_EXAMPLES + 1 {
        let more = lines.drain(MOST_EXAMPLES..).len();
        lines.push(format!("and {more} more, which JSON lists"));
    }
    lines
}

fn section(plan: &Scored) -> Section {
    let (real, predicted) = (&plan.real, plan.predicted());
    Section {
        title: plan.origin.to_string(),
        summary: differences(real, predicted),
        plans: Diagram::of_pair(real, predicted, ["Real", "Predicted"]),
        listings: vec![
            ("SQL".into(), plan.case.statement.text().to_owned()),
            ("Real steps".into(), table(real)),
            ("Predicted steps".into(), table(predicted)),
        ],
        ..Section::default()
    }
}
