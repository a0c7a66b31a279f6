//! A calibration as text: an account of it, and a system file.

use itertools::Itertools;
use spoolcast_model::calibrate::Verdict;
use spoolcast_report::{Grid, words};

use super::{Calibration, Fitted, RowUsage};

/// The characters shown of an error, which may quote a long name or literal.
const ERROR_WIDTH: usize = 200;

impl Calibration {
    /// The fitted system as a `.toml` file, with the [account](Self::account) as its comment.
    pub fn system_file(&self) -> String {
        let comment = self.account().lines().map(|line| format!("# {line}").trim_end().to_owned()).join("\n");
        format!("{comment}\n\n{}", self.system.to_toml())
    }

    /// Which rows were used, what was fitted and how well, and what was left alone.
    pub fn account(&self) -> String {
        let mut paragraphs = Vec::new();
        if let Some(cpu) = &self.cpu {
            paragraphs.push(rows_used(&self.rows));
            if let Some(message) = &self.rows.first_planning_error {
                paragraphs.push(format!("The first that could not be planned: {}", words::clip(message, ERROR_WIDTH)));
            }
            paragraphs.push(self.account_of("CPU", cpu));
        }
        if let Some(io) = &self.io {
            paragraphs.push(self.account_of("I/O", io));
        }
        paragraphs.extend(self.notes.iter().map(|note| format!("Note: {note}.")));
        paragraphs.iter().map(|paragraph| paragraph.trim_end()).join("\n\n") + "\n"
    }

    fn account_of(&self, title: &str, Fitted { settings, before, fit }: &Fitted) -> String {
        let mut grid = Grid::new(&["Setting", ">Before", ">Fitted", ">Standard error"]);
        let mut unused = Vec::new();
        let mut confounded = Vec::new();
        for (key, before, after, verdict) in itertools::izip!(settings, before, &fit.coefficients, &fit.verdicts) {
            match verdict {
                Verdict::Fitted { standard_error } => grid.row([
                    key.clone(),
                    format!("{before:.2e}"),
                    format!("{after:.2e}"),
                    format!("{standard_error:.1e}"),
                ]),
                Verdict::Unused => unused.push(key),
                Verdict::Confounded => confounded.push(key),
            }
        }
        let mut text = format!(
            "{title}: fitted to {} measurements, {} of them outliers. On {} of other statements, predictions are off \
             by a\nmedian factor of {:.2} before and {:.2} after (95th percentile: {:.2} and {:.2}).\n",
            fit.fitted_runs,
            fit.outliers,
            fit.held_out_runs,
            fit.error_before.p50,
            fit.error_after.p50,
            fit.error_before.p95,
            fit.error_after.p95
        );
        if fit.improves {
            text += &grid.to_string();
        } else {
            text += "That is no better, so nothing is changed.\n";
        }
        if !unused.is_empty() {
            text += &format!("Left alone, as the log has too little of this work: {}.\n", unused.iter().format(", "));
        }
        if !confounded.is_empty() {
            let fate = if self.scaled_rest { "Scaled together" } else { "Left alone" };
            text += &format!("{fate}, as the log cannot tell them apart: {}.\n", confounded.iter().format(", "));
        }
        if let Some(factor) = fit.rest_factor {
            let hint = if self.scaled_rest { "" } else { "; --scale-rest applies that factor" };
            text += &format!("Together those explain {factor:.2} times what they predicted{hint}.\n");
        }
        text
    }
}

fn rows_used(rows: &RowUsage) -> String {
    let reasons = [
        (rows.left_out.cut_off, "cut off"),
        (rows.left_out.aborted, "aborted"),
        (rows.left_out.calls, "CALL"),
        (rows.unplanned, "without a plan"),
        (rows.surplus, "surplus"),
    ];
    let listed = reasons.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}")).join(", ");
    let left_out = if listed.is_empty() { "none" } else { &listed };
    format!("{} requests used, {} of them step by step. Left out: {left_out}.", rows.used, rows.by_step)
}
