//! What `log` says of a query log: its totals, its worst shapes with advice, or how it differs from a baseline.

use jiff::civil::DateTime;
use serde::Serialize;
use spoolcast_catalog::Catalog;
use spoolcast_model::Cost;
use spoolcast_report::{Symptom, read_explain, symptoms};

use super::baseline::{ShapeChange, compare};
use super::ranking::Ranking;
use super::shape::{Elapsed, FlaggedRuns, Measure, RequestShape};
use crate::advice::{Advisor, Finding};
use crate::input::{Error, ErrorKind, Log, Result};
use crate::planner::script_of;

/// A whole log in figures.
#[derive(Clone, Debug, Serialize)]
pub struct LogTotals {
    /// The requests that the filter kept.
    pub rows: u64,
    /// Those that it did not.
    pub filtered_out: u64,
    /// How many shapes the kept ones have.
    pub shapes: usize,
    /// The first and the last start time.
    pub period: Option<(DateTime, DateTime)>,
    /// AMPCPUTime, summed.
    pub cpu_s: f64,
    /// TotalIOCount, summed.
    pub io: f64,
    /// `None` if the log has no elapsed times.
    pub elapsed: Option<Elapsed>,
    /// The requests that cannot be taken at face value.
    pub flags: FlaggedRuns,
}

/// All the shapes of a log, worst first.
#[derive(Clone, Debug)]
pub struct RankedLog {
    /// Of all shapes together.
    pub totals: LogTotals,
    /// What they are ranked by.
    pub by: Measure,
    /// Worst first.
    pub shapes: Vec<RequestShape>,
}

/// The worst shapes of a log. It serializes as `log`'s JSON, and prints as its text.
#[derive(Serialize)]
pub struct WorstShapes {
    /// Of the whole log.
    pub totals: LogTotals,
    /// What the shapes are ranked by.
    pub by: Measure,
    /// Worst first.
    pub shapes: Vec<DiagnosedShape>,
}

/// A shape, and what planning its worst run shows.
#[derive(Serialize)]
pub struct DiagnosedShape {
    /// Its figures in the log.
    #[serde(flatten)]
    pub shape: RequestShape,
    /// The cost of the worst run's plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub predicted: Option<Cost>,
    /// Why that run, or a statement of it, has no plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_planned: Option<String>,
    /// The advice on that run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// What its real plan in DBQLExplainTbl shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub symptoms: Vec<Symptom>,
}

/// A log beside one of a good period. It serializes as the JSON of `log --baseline`, and prints as its text.
#[derive(Serialize)]
pub struct ComparedPeriods {
    /// Of the good period.
    pub baseline: LogTotals,
    /// Of the log.
    pub totals: LogTotals,
    /// The log's elapsed time less the baseline's.
    pub change: Elapsed,
    /// Those that lost most elapsed time.
    pub shapes: Vec<ShapeChange>,
}

impl RankedLog {
    /// Ranks the requests that `ranking` has had from `log`. It is an error if there were none, or if they are to be
    /// ranked by times that they lack.
    pub fn new(ranking: Ranking, log: &Log, by: Measure) -> Result<Self> {
        log.require_rows()?;
        let Ranking { period, flags, .. } = ranking;
        let shapes = ranking.ranked(by);
        let totals = LogTotals {
            rows: log.kept,
            filtered_out: log.rows - log.kept,
            shapes: shapes.len(),
            period,
            cpu_s: shapes.iter().map(|shape| shape.cpu_s).sum(),
            io: shapes.iter().map(|shape| shape.io).sum(),
            elapsed: shapes.iter().filter_map(|shape| shape.elapsed).reduce(|a, b| a + b),
            flags,
        };
        if by == Measure::Elapsed {
            totals.required_elapsed()?;
        }
        Ok(Self { totals, by, shapes })
    }

    /// The `count` worst shapes. If the catalog has tables, the worst run of each is planned and advised on; together
    /// those are the workload that prices a change to a table.
    pub fn worst(self, count: usize, catalog: &Catalog) -> Result<WorstShapes> {
        let mut shapes: Vec<_> = self.shapes.into_iter().take(count).map(DiagnosedShape::new).collect();
        if catalog.tables().next().is_some() {
            advise(&mut shapes, catalog)?;
        }
        Ok(WorstShapes { totals: self.totals, by: self.by, shapes })
    }

    /// The `count` shapes that lost most elapsed time against a good period. Both logs must have elapsed times.
    pub fn against(self, baseline: Self, count: usize) -> Result<ComparedPeriods> {
        let change = self.totals.required_elapsed()? - baseline.totals.required_elapsed()?;
        let mut shapes = compare(&baseline.shapes, &self.shapes);
        shapes.truncate(count);
        Ok(ComparedPeriods { baseline: baseline.totals, totals: self.totals, change, shapes })
    }
}

impl LogTotals {
    fn required_elapsed(&self) -> Result<Elapsed> {
        let message =
            "a log has no elapsed times; export ElapsedTime, TotalFirstRespTime, or StartTime and FirstRespTime";
        self.elapsed.ok_or_else(|| Error::new(ErrorKind::Input, message))
    }
}

impl DiagnosedShape {
    fn new(shape: RequestShape) -> Self {
        let real_plans = shape.worst.explain.iter().filter_map(|text| read_explain(text).ok()).flatten();
        let symptoms = real_plans.flat_map(|plan| symptoms(&plan)).collect();
        Self { shape, predicted: None, not_planned: None, findings: Vec::new(), symptoms }
    }
}

fn advise(shapes: &mut [DiagnosedShape], catalog: &Catalog) -> Result<()> {
    let mut statements = Vec::new();
    // For each statement, the index of its shape.
    let mut owners = Vec::new();
    for (index, diagnosed) in shapes.iter_mut().enumerate() {
        let run = &diagnosed.shape.worst;
        if !run.whole {
            diagnosed.not_planned = Some("no run of it is whole".into());
            continue;
        }
        for statement in script_of(catalog, run.database.as_deref(), &run.text)? {
            if let Err(error) = statement.read() {
                diagnosed.not_planned.get_or_insert(error.message);
            }
            statements.push(statement);
            owners.push(index);
        }
    }
    for (owner, queries) in owners.into_iter().zip(Advisor::default().advise(&statements)) {
        let diagnosed = &mut shapes[owner];
        for advice in queries {
            match advice {
                Ok(advice) => {
                    diagnosed.predicted = Some(diagnosed.predicted.unwrap_or_default() + advice.plan.cost);
                    diagnosed.findings.extend(advice.findings);
                }
                Err(error) => diagnosed.not_planned = Some(error.message),
            }
        }
    }
    Ok(())
}
