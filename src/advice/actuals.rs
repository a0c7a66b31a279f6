//! What was measured on the real system: the answers of probes, and logged steps.

use itertools::Itertools;
use spoolcast_import::Fault as ExportFault;
use spoolcast_import::tabular::{Header, Reader};
use spoolcast_model::steps::{Geography, Op, Output, Step};
use spoolcast_model::{Cardinalities, Plan};
use spoolcast_report::words;

use super::finding::{Code, Fault, Finding};
use crate::input::{Error, Result, Source};
use crate::planner::Statement;

/// An estimate has gone wrong when it is off by this factor, and by this many rows.
const WRONG_FACTOR: f64 = 3.0;
const WRONG_ROWS: f64 = 1000.0;

/// DBQL's names of the steps that write a spool.
const STEP_NAMES: [(&str, Op); 5] =
    [("RET", Op::Retrieve), ("JIN", Op::Join), ("SUM", Op::Sum), ("STATFN", Op::Stat), ("SAMP", Op::Sample)];

/// Measured rows and skew.
#[derive(Clone, Debug, Default)]
pub struct Actuals {
    answers: Vec<Answer>,
    /// The steps of each logged query, in order.
    logged: Vec<Vec<Logged>>,
}

/// The row that a probe returns.
#[derive(Clone, Debug)]
struct Answer {
    place: String,
    spool: u32,
    rows: f64,
    fullest: Option<f64>,
}

/// A row of `DBC.QryLogStepsV`.
#[derive(Clone, Debug)]
struct Logged {
    number: [u32; 2],
    op: Op,
    estimate: Option<f64>,
    rows: f64,
    /// The fullest AMP's share of the spool.
    fullest_share: Option<f64>,
}

/// What the actuals say of one statement.
#[derive(Default)]
pub(super) struct Measured {
    pub truth: Option<Cardinalities>,
    pub wrong_estimate: Option<Finding>,
    /// The spool that it is about.
    pub first_wrong: Option<u32>,
    pub notes: Vec<String>,
}

/// One spool of the plan, as it really was.
struct Seen<'a> {
    step: &'a Step,
    output: &'a Output,
    /// Teradata's estimate if that is known, and else ours. Both counts are of one copy.
    estimate: f64,
    rows: f64,
    skew: Option<f64>,
}

/// How a probe names its statement: by the file's own name, so that the folder may move.
pub(super) fn place(statement: &Statement) -> String {
    format!("{}:{}", statement.file().rsplit(['/', '\\']).next().unwrap_or_default(), statement.line)
}

impl Actuals {
    /// Adds the tables of a file: answers of probes, or an export of `DBC.QryLogStepsV`.
    pub fn read(&mut self, source: &Source) -> Result<()> {
        match self.read_tables(&source.text).map_err(|fault| Error::of_fault(&source.name, fault))? {
            0 => Err(Error::in_file(
                &source.name,
                "no rows under the titles spool_no and total_rows (a probe's answer) or StepLev1Num, StepName and \
                 RowCount (QryLogStepsV)",
            )),
            _ => Ok(()),
        }
    }

    /// The places that probes name and that none of the statements has.
    pub fn unmatched(&self, statements: &[Statement]) -> Vec<&str> {
        let places: std::collections::HashSet<String> = statements.iter().map(place).collect();
        self.answers
            .iter()
            .map(|answer| &*answer.place)
            .filter(|own| !places.iter().any(|place| place.eq_ignore_ascii_case(own)))
            .unique()
            .collect()
    }

    fn read_tables(&mut self, text: &str) -> std::result::Result<usize, ExportFault> {
        let mut reader =
            Reader::new(text.as_bytes(), |header: &Header| header.has("spool_no") || header.has("StepLev1Num"));
        let (mut count, mut steps) = (0, Vec::new());
        while let Some(header) = reader.seek()? {
            let is_probe = header.has("spool_no");
            let [label, number, rows] = if is_probe {
                ["statement_at", "spool_no", "total_rows"]
            } else {
                ["StepName", "StepLev1Num", "RowCount"]
            }
            .map(|title| header.require(title));
            let (label, number, rows) = (label?, number?, rows?);
            let [fullest, query, branch, estimate, spool, most] =
                ["max_rows_per_amp", "QueryID", "StepLev2Num", "EstRowCount", "SpoolUsage", "MaxAMPSpool"]
                    .map(|title| header.find(title));
            reader.learn_notation([Some(rows), fullest, estimate, spool, most].into_iter().flatten());
            while let Some(row) = reader.next_row()? {
                count += 1;
                let (label, rows) = (row.cell(label).text().unwrap_or_default(), row.cell(rows).count()?);
                let number = row.cell(number).count()?.ok_or_else(|| row.cell(number).unfit("is no number"))? as u32;
                if is_probe {
                    // The sum over no AMPs is NULL.
                    let none = (row.cell(header.find("total_amps")).count()? == Some(0.0)).then_some(0.0);
                    let rows = rows
                        .or(none)
                        .ok_or_else(|| row.cell(header.find("total_rows")).fault("the count is missing"))?;
                    self.answers.push(Answer {
                        place: label.into(),
                        spool: number,
                        rows,
                        fullest: row.cell(fullest).count()?,
                    });
                } else if let Some((&(_, op), rows)) =
                    STEP_NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(label)).zip(rows)
                {
                    let sizes =
                        row.cell(most).quantity()?.zip(row.cell(spool).quantity()?).filter(|(_, all)| *all > 0.0);
                    let number = [number, row.cell(branch).count()?.unwrap_or(0.0) as u32];
                    let logged = Logged {
                        number,
                        op,
                        estimate: row.cell(estimate).quantity()?,
                        rows,
                        fullest_share: sizes.map(|(most, all)| most / all),
                    };
                    steps.push((row.cell(query).text().map(str::to_owned), logged));
                }
            }
        }
        let queries = steps.into_iter().into_group_map().into_iter().sorted_by(|a, b| a.0.cmp(&b.0));
        self.logged.extend(queries.map(|(_, steps)| steps.into_iter().sorted_by_key(|step| step.number).collect()));
        Ok(count)
    }

    pub(super) fn of(&self, statement: &Statement, plan: &Plan) -> Measured {
        let amps = f64::from(plan.amp_count.unwrap_or(1));
        let copies = |output: &Output| if output.geography == Some(Geography::Duplicated) { amps } else { 1.0 };
        let spools = plan.steps.iter().filter_map(|step| Some((step, step.output.as_ref()?))).collect_vec();
        let mut measured = Measured::default();
        let mut seen = Vec::new();
        for answer in self.answers.iter().filter(|answer| answer.place.eq_ignore_ascii_case(&place(statement))) {
            let Some(&(step, output)) = spools.iter().find(|(_, output)| output.spool == answer.spool) else {
                measured.notes.push(format!("The actuals name Spool {}, which this plan does not have.", answer.spool));
                continue;
            };
            let skew = answer.fullest.map(|fullest| fullest * amps / answer.rows.max(1.0));
            seen.push(Seen {
                step,
                output,
                estimate: output.rows.unwrap_or(0.0) / copies(output),
                rows: answer.rows,
                skew,
            });
        }
        // Logged steps carry no table names, so they are this statement's if they are the same operations in order.
        let alike = self
            .logged
            .iter()
            .filter(|logged| logged.iter().map(|step| step.op).eq(spools.iter().map(|(step, _)| step.op)));
        let distance = |logged: &&Vec<Logged>| {
            let ratios = logged
                .iter()
                .zip(&spools)
                .filter_map(|(step, (_, output))| Some(step.estimate?.max(1.0) / output.rows?.max(1.0)));
            ratios.map(|ratio| ratio.ln().abs()).sum::<f64>()
        };
        match alike.min_by(|a, b| distance(a).total_cmp(&distance(b))) {
            Some(logged) => seen.extend(logged.iter().zip(&spools).map(|(logged, &(step, output))| Seen {
                step,
                output,
                estimate: logged.estimate.or(output.rows).unwrap_or(0.0) / copies(output),
                rows: logged.rows / copies(output),
                skew: logged.fullest_share.map(|share| share * amps),
            })),
            None if self.logged.is_empty() || spools.is_empty() => {}
            None => measured.notes.push(self.unlike_the_log()),
        }
        if seen.is_empty() {
            return measured;
        }
        seen.sort_by_key(|seen| (seen.step.number, seen.step.parallel));
        let mut truth = Cardinalities::default();
        for seen in seen.iter().filter(|seen| holds_a_join(plan, seen)) {
            truth.set_rows(&seen.output.aliases, seen.rows);
            seen.skew
                .iter()
                .filter(|_| !seen.output.hash_by.is_empty())
                .for_each(|&skew| truth.set_skew(&seen.output.aliases, &seen.output.hash_by, skew.max(1.0)));
        }
        measured.truth = Some(truth);
        measured.notes.push(format!(
            "Priced with the measured rows of {}.",
            words::plural(seen.iter().unique_by(|seen| seen.output.spool).count(), "spool")
        ));
        let wrong = seen.iter().find_map(|seen| Some((seen.output.spool, seen.fault()?)));
        (measured.first_wrong, measured.wrong_estimate) = wrong.map(|(spool, fault)| (spool, fault.finding)).unzip();
        measured
    }

    fn unlike_the_log(&self) -> String {
        let mut note = "No logged query has the steps of this plan, so the log does not price it.".to_owned();
        if let [steps] = &self.logged[..]
            && let Some((step, estimate)) = steps
                .iter()
                .find_map(|step| Some((step, step.estimate.filter(|&estimate| is_wrong(estimate, step.rows))?)))
        {
            let number = step.number.iter().filter(|&&part| part > 0).join(".");
            note += &format!(
                " In the log, step {number} is the first to go wrong: {} estimated, {} found.",
                words::rows(estimate),
                words::count(step.rows)
            );
        }
        note
    }
}

fn is_wrong(estimate: f64, rows: f64) -> bool {
    estimate.max(rows) >= WRONG_FACTOR * estimate.min(rows) && (estimate - rows).abs() >= WRONG_ROWS
}

/// Measured rows are keyed by tables, so they say nothing once those tables' rows have been grouped or cut.
fn holds_a_join(plan: &Plan, seen: &Seen) -> bool {
    let reduces = |step: &Step| {
        !matches!(step.op, Op::Retrieve | Op::Join)
            || step.output.iter().any(|output| output.sort.as_ref().is_some_and(|sort| sort.distinct))
    };
    let so_far = plan.steps.iter().take_while_inclusive(|step| !std::ptr::eq(*step, seen.step));
    !so_far.filter(|step| step.output.as_ref().is_some_and(|output| output.aliases == seen.output.aliases)).any(reduces)
}

impl Seen<'_> {
    fn fault(&self) -> Option<Fault> {
        let predicted = self.output.skew.unwrap_or(1.0);
        let what = match self.skew.filter(|&skew| skew >= WRONG_FACTOR * predicted && self.rows >= 100.0 * WRONG_ROWS) {
            _ if is_wrong(self.estimate, self.rows) => {
                format!("was estimated at {} and has {}", words::rows(self.estimate), words::count(self.rows))
            }
            skew => format!("was predicted a skew of {predicted:.1} and has {:.1}", skew?),
        };
        let (step, spool, tables) = (words::number(self.step), self.output.spool, self.output.aliases.join(", "));
        let message = format!(
            "Step {step} is the first whose estimate went wrong: Spool {spool}, from {tables}, {what}. Every later \
             choice rests on it."
        );
        let conditions = self
            .step
            .inputs
            .iter()
            .filter_map(|input| input.condition.as_ref())
            .chain(self.step.join.iter().flat_map(|join| &join.condition));
        Some(
            Fault::new(Code::WrongEstimate, tables, message)
                .evidence(conditions.map(|condition| format!("It tests {}.", words::clip(condition, 200)))),
        )
    }
}
