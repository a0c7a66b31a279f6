//! The list of rules, and the result of checking them, as text.

use itertools::Itertools;
use spoolcast_report::Grid;
use spoolcast_rules::{Example, Rule, Status};

use super::{evidence, form, status_name};

/// Some rules, as a table for a terminal.
pub fn text(rules: &[Rule]) -> String {
    let mut grid = Grid::new(&["Rule", "Family", "Tag", "Form", "Evidence", "What it does"]);
    for rule in rules {
        let evidence = evidence::of(rule).join(", ");
        grid.row([rule.name.into(), rule.family.into(), tag(rule), form(rule).into(), evidence, summary(rule)]);
    }
    grid.to_string()
}

/// Some rules with their SQL before and after, as in the manual.
pub fn markdown(rules: &[Rule]) -> String {
    let mut page = String::new();
    // A rule that must be tried before those of another family stands apart from its own.
    let families = rules.iter().rev().map(|rule| rule.family).unique().collect_vec();
    for family in families.into_iter().rev() {
        let (initial, rest) = family.split_at(1);
        page += &format!("\n## {}{rest}\n", initial.to_uppercase());
        for rule in rules.iter().filter(|rule| rule.family == family) {
            let notes = [tag(rule), form(rule).into(), evidence::of(rule).join(" and ")];
            let notes = notes.iter().filter(|note| !note.is_empty()).join("; ");
            page += &format!("\n**`{}`** ({notes}). {}\n", rule.name, summary(rule));
            if let Some(Example { before, after }) = rule.example {
                page += &format!("\n```sql\n{before};\n-- becomes\n{after};\n```\n");
            }
        }
    }
    page.trim_start().into()
}

fn tag(rule: &Rule) -> String {
    let origin = if rule.teradata { "Teradata" } else { "beyond" };
    if rule.status == Status::Default { origin.into() } else { format!("{origin}, {}", status_name(rule.status)) }
}

fn summary(rule: &Rule) -> String {
    match rule.assumes {
        Some(assumption) => format!("{} Assumes that {assumption}.", rule.summary),
        None => rule.summary.into(),
    }
}

#[cfg(feature = "replay")]
mod of_check {
    use std::fmt;

    use spoolcast_report::Grid;

    use crate::planner::rule_library::{Mutant, RuleCheck};

    impl fmt::Display for RuleCheck {
        fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
            write!(f, "{}", self.verdict_grid())?;
            for verdict in self.verdicts() {
                if let Some(counterexample) = &verdict.counterexample {
                    writeln!(f, "\n-- A counterexample to {}\n{counterexample}", verdict.name)?;
                } else if verdict.fired == 0 && verdict.declines.is_empty() {
                    writeln!(
                        f,
                        "\n{} matched nothing. `explain --egraph` shows the form that rules see.",
                        verdict.name
                    )?;
                } else if verdict.fired == 0 {
                    writeln!(f, "\n{} gave up each match:\n  {}", verdict.name, verdict.declines.join("\n  "))?;
                }
            }
            let passed = self.verdicts().filter(|verdict| verdict.passed()).count();
            writeln!(f, "\n{passed} of {} passed.", self.verdicts().count())?;
            if !self.mutants.is_empty() {
                let caught = self.mutants.iter().filter(|mutant| mutant.is_caught()).count();
                writeln!(f, "\n{}", self.mutant_grid())?;
                writeln!(f, "{caught} of {} caught; --format json has each counterexample.", self.mutants.len())?;
                if caught < self.mutants.len() {
                    writeln!(
                        f,
                        "A guard survives if it is needless, if other guards or those that every pattern has imply it,"
                    )?;
                    writeln!(
                        f,
                        "or if the cases miss what it is for. One that is only there to say what is matched is a `where`."
                    )?;
                }
            }
            Ok(())
        }
    }

    impl RuleCheck {
        fn verdict_grid(&self) -> Grid {
            let mut grid = Grid::new(&["Rule or property", ">Fired", ">With rows", "Result"]);
            for verdict in self.verdicts() {
                let result = match &verdict.counterexample {
                    Some(_) => "COUNTEREXAMPLE",
                    None if verdict.passed() => "ok",
                    None => "NEVER FIRED ON ROWS",
                };
                let with_rows = verdict.fired_with_rows.to_string();
                grid.row([verdict.name.into(), verdict.fired.to_string(), with_rows, result.into()]);
            }
            grid
        }

        fn mutant_grid(&self) -> Grid {
            let mut grid = Grid::new(&["Rule", "Made wrong by", "Result"]);
            for mutant @ Mutant { rule, dropped_guard, .. } in &self.mutants {
                let how = dropped_guard.map_or("design".into(), |guard| format!("assuming that {guard}"));
                let result = if mutant.is_caught() { "caught" } else { "SURVIVED" };
                grid.row([rule.to_string(), how, result.into()]);
            }
            grid
        }
    }
}
