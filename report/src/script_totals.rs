//! The cost of a whole script.

use spoolcast_model::Cost;

use crate::words;

/// A line on the sum of the statements' costs. It is empty for a single statement, whose plan says the same.
pub fn script_total(costs: &[Cost]) -> String {
    if costs.len() <= 1 {
        return String::new();
    }
    let total: Cost = costs.iter().copied().sum();
    format!(
        "Predicted for all {} statements: {} elapsed, {} CPU, {} I/Os, {} peak spool.\n",
        costs.len(),
        words::seconds(total.elapsed()),
        words::seconds(total.cpu()),
        words::short(total.ios()),
        words::bytes(total.spool())
    )
}

/// The same for rewritten statements, and a line on what they took as written.
pub fn rewritten_script_total(rewritten: &[Cost], as_written: Cost) -> String {
    let total = script_total(rewritten);
    if total.is_empty() {
        return total;
    }
    format!("{total}As written they take {}.\n", words::seconds(as_written.elapsed()))
}
