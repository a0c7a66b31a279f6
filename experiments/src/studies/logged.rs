//! The model beside a real system's log of TPC-H, and the fit of its CPU coefficients to that log and two tuning studies.

use anyhow::Result;
use serde::Deserialize;
use spoolcast::catalog::Work;
use spoolcast::{Change, Inputs, Plan, Planner, System};

use super::published;
use crate::harness::stats::{above, factor, median, rank_correlation};
use crate::harness::{Basis::Published, Experiment, Findings, Plot, PlotAxis, Setup, Table, row};

pub const EXPERIMENT: Experiment = Experiment {
    name: "logged",
    question: "How close are predictions to a real system's log, and which coefficients fit it?",
    uses_costs: true,
    run,
};

const STATISTICS: &str = include_str!("../../inputs/tpch-log/stats.csv");
const LOG: &[u8] = include_bytes!("../../inputs/tpch-log/figures.csv");
/// Smaller spools are mostly the slack in their blocks.
const LEAST_SPOOL_BYTES: f64 = 2e6;

/// The CPU seconds of the tuning studies' plans.
const STUDIES: [(&str, f64); 4] = [
    ("charset as written", 71_510.38),
    ("charset tuned", 2_916.23),
    ("CASE key as written", 178.46),
    ("CASE key tuned", 136.52),
];

/// Fourteen figures cannot tell every coefficient apart, so those of a group keep their proportions. Each has the seconds
/// that were assumed for it before the fit.
const GROUPS: [&[(Work, f64)]; 7] = [
    &[(Work::ReadRow, 0.35e-6)],
    &[(Work::ReadByte, 4e-9)],
    &[(Work::WriteRow, 1.2e-6), (Work::SpoolByte, 4e-9), (Work::SendRow, 0.8e-6), (Work::DuplicateRow, 2.5e-6)],
    &[(Work::Compare, 0.3e-6), (Work::HashBuild, 0.9e-6), (Work::HashProbe, 0.45e-6)],
    &[(Work::SortCompare, 0.12e-6)],
    &[(Work::Aggregate, 0.7e-6)],
    &[(Work::Translate, 7e-6)],
];
/// Moving a group from what was assumed counts as this much of a measurement that is missed by the same factor.
const WEIGHT_OF_ASSUMPTION: f64 = 0.25;

/// The factor by which a measurement of the right plan may be missed.
const USUAL_MISS: f64 = 1.5;

/// The factor by which each group's coefficients differ from those assumed.
type Factors = [f64; GROUPS.len()];

#[derive(Deserialize)]
struct Logged {
    query: usize,
    cpu_s: f64,
    io: f64,
    spool_bytes: f64,
}

/// A plan's measured CPU seconds, and those that its work takes at the assumed coefficients.
#[derive(Clone)]
struct Observation {
    measured: f64,
    by_group: Factors,
    /// Of the work that is in no group.
    other: f64,
}

fn run(setup: &Setup, findings: &mut Findings) -> Result<()> {
    findings.input("experiments/inputs/tpch-log: TPC-H at scale factor 1 on 2 AMPs; and the two tuning studies");
    let log: Vec<Logged> = csv::Reader::from_reader(LOG).deserialize().collect::<Result<_, _>>()?;
    let plans = logged_plans(setup, &log)?;
    compare(&log, &plans, findings);

    let queries: Vec<_> =
        log.iter().zip(&plans).map(|(it, plan)| Observation::new(it.cpu_s, plan, &setup.system)).collect();
    let studied = published::plans(setup)?;
    let studies = STUDIES.map(|(case, cpu_s)| Observation::new(cpu_s, &studied[case], &setup.system));
    let fitted = fit(&queries, &studies);
    let mut table = Table::new(&["coefficient", "assumed", "fitted", "in use"]);
    for (group, factor) in GROUPS.into_iter().zip(fitted) {
        for &(work, assumed) in group {
            table.push(row![work.name(), assumed, assumed * factor, setup.system.cost[work]]);
        }
    }
    findings.table("coefficients", Published, &table);

    let miss_when_left_out = |place: usize, factors_of: &dyn Fn(&[Observation]) -> Factors| {
        let mut others = queries.clone();
        let left_out = others.remove(place);
        let factors = factors_of(&others);
        factor(left_out.ratio(&factors), hardware(&others, &factors))
    };
    let median_miss =
        |factors_of| median(&(0..queries.len()).map(|at| miss_when_left_out(at, factors_of)).collect::<Vec<_>>());
    let (fit_to_others, assumed) =
        (|others: &[Observation]| fit(others, &studies), |_: &[Observation]| [1.0; GROUPS.len()]);
    let (after, before) = (median_miss(&fit_to_others), median_miss(&assumed));
    let evidence = format!("the median miss is {after:.2} times, and {before:.2} with the assumed coefficients");
    findings.claim(
        Published,
        "A fit to the other queries predicts each one's CPU better than none",
        after < before,
        evidence,
    );
    Ok(())
}

/// The logged system seems to have had no column statistics. So plans are chosen on row counts, and priced with all.
fn logged_plans(setup: &Setup, log: &[Logged]) -> Result<Vec<Plan>> {
    let catalog = |statistics: &str| -> Result<_> {
        let inputs =
            Inputs::default().with_text("schema.sql", spoolcast_tpch::SCHEMA).with_text("stats.csv", statistics);
        Ok(Change::apply_all(&[Change::amps(2)], &setup.catalog(inputs)?)?)
    };
    let is_of_column = |line: &&str| line.split(',').nth(1).is_some_and(|column| column.contains('_'));
    let row_counts: Vec<&str> = STATISTICS.lines().filter(|line| !is_of_column(line)).collect();
    let (as_planned, as_run) = (catalog(&row_counts.join("\n"))?, catalog(STATISTICS)?);
    let (planner, queries) = (Planner::default(), spoolcast_tpch::queries());
    let plan = |logged: &Logged| {
        let planned = planner.plan_text(&as_planned, &queries[logged.query - 1])?;
        Ok(planner.price(&planned, &as_run)?.plan())
    };
    log.iter().map(plan).collect()
}

fn compare(log: &[Logged], plans: &[Plan], findings: &mut Findings) {
    let pairs = || log.iter().zip(plans);
    let hardware = median(&pairs().map(|(logged, plan)| plan.cost.cpu() / logged.cpu_s).collect::<Vec<_>>());
    let mut table = Table::new(&["query", "figure", "logged", "modelled", "ratio", "miss"]);
    for (logged, plan) in pairs() {
        for (figure, real, modelled) in [
            ("CPU", logged.cpu_s, plan.cost.cpu() / hardware),
            ("I/O", logged.io, plan.cost.ios()),
            ("spool", logged.spool_bytes.max(LEAST_SPOOL_BYTES), plan.cost.spool().max(LEAST_SPOOL_BYTES)),
        ] {
            table.push(row![
                format!("Q{}", logged.query),
                figure,
                real,
                modelled,
                modelled / real,
                factor(modelled, real)
            ]);
        }
    }
    for (figure, rows) in table.groups("figure") {
        let near = log.len() - above(&rows.numbers("miss"), 2.0);
        let ranks = rank_correlation(&rows.numbers("logged"), &rows.numbers("modelled"));
        let evidence = format!("{near} of {} are; rank correlation {ranks:.2}", log.len());
        findings.claim(
            Published,
            format!("{figure} is within a factor of 2 on 80% of the queries"),
            5 * near >= 4 * log.len(),
            evidence,
        );
    }
    findings.input(format!("CPU is divided by {hardware:.2} for the hardware"));
    let (x, y) = (PlotAxis::log("ratio", "modelled / logged"), PlotAxis::names("query"));
    findings.picture(
        "figures",
        Published,
        Plot { title: "Modelled against logged figures", x, y, series: "figure" }.points(&table),
    );
    findings.table("figures", Published, &table);
}

impl Observation {
    fn new(measured: f64, plan: &Plan, system: &System) -> Observation {
        let count = |work| {
            plan.steps.iter().flat_map(|step| &step.work).filter(|it| it.kind == work).map(|it| it.total).sum::<f64>()
        };
        let by_group = GROUPS.map(|group| group.iter().map(|&(work, assumed)| count(work) * assumed).sum());
        let grouped: f64 = GROUPS.into_iter().flatten().map(|&(work, _)| count(work) * system.cost[work]).sum();
        Observation { measured, by_group, other: plan.cost.cpu() - grouped }
    }

    /// Modelled over measured.
    fn ratio(&self, factors: &Factors) -> f64 {
        (self.by_group.iter().zip(factors).map(|(seconds, factor)| seconds * factor).sum::<f64>() + self.other)
            / self.measured
    }
}

/// How many times as fast as the studies' systems the logged one is.
fn hardware(queries: &[Observation], factors: &Factors) -> f64 {
    median(&queries.iter().map(|query| query.ratio(factors)).collect::<Vec<_>>())
}

fn deviation(ratio: f64) -> f64 {
    ratio.ln() / USUAL_MISS.ln()
}

/// Cauchy's loss. A large miss counts for little, since it means that the real plan was another, whatever work costs.
fn loss(ratio: f64) -> f64 {
    deviation(ratio).powi(2).ln_1p()
}

/// The factors with the least error, found by changing one at a time.
fn fit(queries: &[Observation], studies: &[Observation]) -> Factors {
    const ROUNDS: usize = 400;
    const STEP: f64 = 1.01;
    let error = |factors: &Factors| {
        let hardware = hardware(queries, factors);
        let of_queries = queries.iter().map(|query| loss(query.ratio(factors) / hardware));
        let of_studies = studies.iter().map(|study| loss(study.ratio(factors)));
        let of_assumptions = factors.iter().map(|&factor| WEIGHT_OF_ASSUMPTION * deviation(factor).powi(2));
        of_queries.chain(of_studies).chain(of_assumptions).sum::<f64>()
    };
    let mut best = [1.0; GROUPS.len()];
    for (group, step) in
        (0..ROUNDS * GROUPS.len()).flat_map(|turn| [STEP, 1.0 / STEP].map(|step| (turn % GROUPS.len(), step)))
    {
        let mut changed = best;
        changed[group] *= step;
        if error(&changed) < error(&best) {
            best = changed;
        }
    }
    best
}
