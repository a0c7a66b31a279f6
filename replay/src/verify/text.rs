//! A verdict and its grounds as text.

use std::fmt;

use itertools::Itertools;
use spoolcast_report::words;

use crate::oracle::answer::Answer;
use crate::oracle::error::Error;
use crate::verify::{Counterexample, Difference, OVERRULED, Proof, Tried, Verdict, Verification};

const EQUIVALENT: &str = "Equivalent: the two give the same result on any rows";

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let headline = match (&self.counterexample, &self.proof) {
            (Some(found), _) => format!("Different: {}.", found.difference),
            (None, Some(proof)) if proof.assumptions.is_empty() => format!("{EQUIVALENT}."),
            (None, Some(_)) => format!("{EQUIVALENT}, under the assumptions below."),
            (None, None) => "Unknown: there is no proof, and no rows were found that tell the two apart.".into(),
        };
        let mut paragraphs = vec![headline];
        if !self.type_differences.is_empty() {
            paragraphs.push(format!("Types:\n  {}", self.type_differences.iter().format("\n  ")));
        }
        let rows = self.counterexample.as_ref().filter(|found| found.difference != Difference::Types);
        match (&self.proof, rows) {
            (_, Some(found)) if self.no_proof.as_deref() == Some(OVERRULED) => {
                paragraphs.push(format!("{found}\n\nA proof: {OVERRULED}."));
            }
            (_, Some(found)) => paragraphs.push(found.to_string()),
            (Some(proof), None) if self.verdict == Verdict::Different => {
                paragraphs.push(format!("Their values are the same. {proof}"));
            }
            (Some(proof), None) => paragraphs.push(proof.to_string()),
            (None, None) => {
                let proof = self.no_proof.iter().map(|why| format!("\n  A proof: {why}.")).join("");
                paragraphs.push(format!("Tried:{proof}\n  {}", self.tried));
            }
        }
        paragraphs.iter().map(|paragraph| paragraph.trim_end()).format("\n\n").fmt(f)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Rows => "on these rows the two give other results",
            Self::Ties => "on these rows one of the two has a choice among rows that tie, and may give another result",
            Self::Failure => "on these rows only one of the two fails",
            Self::Blanks => "on these rows the two give texts with other trailing blanks",
            Self::Types => "the results have other types",
            Self::Order => "on these rows the two may give their results in other orders",
        })
    }
}

impl fmt::Display for Tried {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { databases, with_rows, obstacle } = self;
        write!(
            f,
            "Rows: both ran on {} of rows, of which {with_rows} gave a result.",
            words::plural(*databases, "set")
        )?;
        obstacle.iter().try_for_each(|obstacle| write!(f, "\n  Others could not be tried: {obstacle}."))
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const WIDTH: usize = 88;
        writeln!(f, "Proof:")?;
        let widest = self.steps.iter().map(|step| step.rule.len()).max().unwrap_or(0);
        for step in &self.steps {
            writeln!(f, "  {:4}  {:widest$}  {}", step.statement, step.rule, words::clip(&step.summary, WIDTH))?;
        }
        if self.assumptions.is_empty() {
            return Ok(());
        }
        write!(f, "\nAssumes that:\n  {}", self.assumptions.iter().format("\n  "))
    }
}

/// A script that makes the rows, then both outcomes.
impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.inserts()[..] {
            [] => writeln!(f, "-- All tables are empty.")?,
            inserts => writeln!(f, "{}", inserts.iter().format("\n"))?,
        }
        self.today.iter().try_for_each(|today| writeln!(f, "-- CURRENT_DATE is {today}."))?;
        self.parameters.iter().try_for_each(|(name, value)| writeln!(f, "-- {name} is {value}."))?;
        let show = |outcome: &Result<Answer, Error>| match outcome {
            Ok(answer) => answer.to_string().replace('\n', "\n  "),
            Err(error) => format!("fails: {error}"),
        };
        write!(f, "\nOld:\n  {}\nNew:\n  {}", show(&self.old), show(&self.new))
    }
}
